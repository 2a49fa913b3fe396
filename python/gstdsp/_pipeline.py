"""Runs any GStreamer pipeline live, with arrays going in and coming out."""

import atexit
import ctypes
import functools
import operator
import os
import threading
from collections.abc import Callable, Mapping
from time import monotonic
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gstdsp import _core, _gstreamer, _messages
from gstdsp._channels import Channels, describe
from gstdsp._results import SAMPLE_TYPES, events_from
from gstdsp._stream import Blocks

SOURCE, SINK = "gstdsp_input", "gstdsp_output"
# With more than this waiting, `push` waits too.
MAX_WAITING_BYTES = 2**26
MILLISECOND = 10**6


class Pipeline:
    """A GStreamer pipeline that runs on threads of its own. It needs GStreamer and the plugin.

    Parameters
    ----------
    line
        Anything that gst-launch-1.0 takes, with branches, files and stock elements.
    channels, rate, gain, positions, groups
        As for `process`, of the signal that `push` feeds into the start of the line. Without `channels`, the line has a
        source of its own.
    callback
        Is given each array of frames or of events that comes out at the line's end, unless that is empty. For several
        outputs, end each branch in `appsink name=NAME`, and give a dictionary of callbacks by name. They are called on
        the pipeline's threads. An exception in one stops the pipeline, and the next method raises it.

    Use it in a `with`, or call `close`, so that the last results come out and files are completed.
    """

    def __init__(
        self,
        line: str,
        /,
        *,
        channels: Channels | None = None,
        rate: float | None = None,
        gain: ArrayLike | None = None,
        positions: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        callback: Callable[[Any], object] | Mapping[str, Callable[[Any], object]] | None = None,
    ) -> None:
        self._gst = gst = _gstreamer.load()
        self._blocks: Blocks | None = None
        if channels is not None:
            if rate is None:
                raise TypeError("channels= needs rate=, the sampling rate in Hz")
            self._table = describe(channels, gain, positions, groups)
            self._rate, self._blocks = _core.Format(rate, self._table).rate, Blocks(len(self._table))
            line = f"appsrc name={SOURCE} is-live=true format=time ! {line}"
        elif any(value is not None for value in (rate, gain, positions, groups)):
            raise TypeError("rate, gain, positions and groups need channels=")
        if callable(callback):
            line, callback = f"{line} ! appsink name={SINK}", {SINK: callback}

        error = ctypes.POINTER(_gstreamer.Error)()
        pipeline = gst.gst_parse_launch_full(os.fsencode(line), None, _gstreamer.PARSE_FATAL_ERRORS, error)
        if error:
            raise ValueError(_gstreamer.words_of(error))
        self._pipeline = gst.gst_object_ref_sink(pipeline)
        self._bus = gst.gst_element_get_bus(pipeline)
        self._objects = [self._pipeline, self._bus]
        self._failure: BaseException | None = None
        self._has_ended = self._is_described = False
        self._handlers: list[Any] = []
        self._delivering = threading.local()
        # Keeps the elements alive while another thread inserts a marker.
        self._stopping = threading.Lock()
        try:
            if not self._bus:
                raise ValueError("the line is a single element; a pipeline needs a source and a sink")
            self._source = self._element(SOURCE) if self._blocks else 0
            self._marker_sources = _gstreamer.elements_made_by(pipeline, "dspmarkersrc")
            for name, function in (callback or {}).items():
                self._connect(name, function)
            RUNNING.add(self)
            has_failed = (
                gst.gst_element_set_state(pipeline, _gstreamer.STATE_PLAYING) == _gstreamer.STATE_CHANGE_FAILURE
            )
            self._poll()
            if has_failed:
                raise RuntimeError("the pipeline did not start")
        except BaseException:
            self._stop()
            raise

    def push(self, block: ArrayLike, frame: int | None = None) -> None:
        """Copies the next frames into the pipeline. After a loss, `frame` gives the first one's index."""
        self._check_running()
        if not self._blocks:
            raise TypeError("the pipeline has a source of its own; give channels= and rate= to feed it")
        samples, first = self._blocks.take(block, frame)
        if not len(samples):
            return
        if not self._is_described:
            self._describe(str(self._blocks.samples))
        buffer = self._gst.gst_buffer_new_memdup(samples.ctypes.data, samples.nbytes)
        buffer.contents.offset, buffer.contents.offset_end = first, first + len(samples)
        self._gst.gst_app_src_push_buffer(self._source, buffer)
        self._poll()
        while not self._has_ended and self._gst.gst_app_src_get_current_level_bytes(self._source) > MAX_WAITING_BYTES:
            self._poll(MILLISECOND)

    def insert_marker(
        self,
        code: int | None = None,
        text: str = "",
        *,
        duration: float = 0,
        time: float | None = None,
        element: str | None = None,
    ) -> None:
        """Has the line's `dspmarkersrc` output a marker. Any thread may call it, also a callback.

        Without a `code`, text that is a whole number is its code, and other texts get -1, -2... as they first appear.
        `duration` is in seconds. `time` is when it happened, by `time.monotonic()`; without it, that is now. If the
        line has several such sources, `element` names one.
        """
        if isinstance(code, str):
            raise TypeError(f"a marker's code is a whole number; write text={code!r}")
        if code is not None and abs(operator.index(code)) >= 2**63:
            raise ValueError(f"the code {code} does not fit 64 bits")
        if "\0" in text:
            raise ValueError("a marker's text cannot hold a null character")
        number = _gstreamer.CODE_FROM_TEXT if code is None else operator.index(code)
        error = ctypes.POINTER(_gstreamer.Error)()
        with self._stopping:
            self._check_running()
            sources = self._marker_sources if element is None else [self._element(element)]
            if len(sources) != 1:
                raise ValueError(f"the line has {len(sources)} of dspmarkersrc; it needs one, or element= to name one")
            self._gst.gst_dsp_insert_marker(sources[0], number, text.encode(), duration, time or 0, error)
            if error:
                raise ValueError(_gstreamer.words_of(error))
            # Stopping is left to the other methods, whose thread may be using the pipeline.
            self._read_bus()
        if self._failure:
            raise self._failure

    def set(self, element: str, /, **properties: object) -> None:
        """Changes properties of the element of that name. A value is written as for gst-launch-1.0."""
        self._check_running()
        found = self._element(element)
        for name, value in properties.items():
            _gstreamer.set_property(
                found, name.replace("_", "-"), str(value).lower() if isinstance(value, bool) else str(value)
            )
        self._poll()

    def wait(self, timeout: float = float("inf")) -> bool:
        """Waits until the pipeline's own source has ended, for at most `timeout` seconds. Returns whether it has."""
        self._check_running()
        self._refuse_in_callback()
        deadline = monotonic() + timeout
        while not self._has_ended and (left_s := deadline - monotonic()) > 0:
            self._poll(int(min(left_s * 1000, 50) * MILLISECOND))
        return self._has_ended

    @property
    def first_frame(self) -> int:
        """Within a callback: the frame at which its array begins."""
        if not hasattr(self._delivering, "frame"):
            raise RuntimeError("first_frame is known only within a callback")
        return int(self._delivering.frame)

    def close(self) -> None:
        """Ends the stream, waits for the last results, and stops."""
        if not self._objects:
            return
        self._refuse_in_callback()
        try:
            if self._source:
                # Unlike the pipeline's, this end comes after the blocks that still wait.
                self._gst.gst_app_src_end_of_stream(self._source)
                to_end = self._marker_sources + _gstreamer.elements_made_by(self._pipeline, "dsplslsrc")
            else:
                to_end = [] if self._has_ended else _gstreamer.sources_of(self._pipeline)
            # Sent to the pipeline, the event would hold the lock that a sink needs to start playing.
            for source in to_end:
                self._gst.gst_element_send_event(source, self._gst.gst_event_new_eos())
            self.wait()
        finally:
            self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _check_running(self) -> None:
        if not self._objects:
            raise ValueError("the pipeline has stopped")

    def _refuse_in_callback(self) -> None:
        if hasattr(self._delivering, "frame"):
            raise RuntimeError("a callback cannot wait for its own pipeline; raise an exception to stop it")

    def _element(self, name: str) -> int:
        element: int = self._gst.gst_bin_get_by_name(self._pipeline, name.encode())
        if not element:
            raise ValueError(f"the pipeline has no element named {name}")
        # The pipeline keeps it.
        self._gst.gst_object_unref(element)
        return element

    def _connect(self, name: str, callback: Callable[[Any], object]) -> None:
        sink = self._element(name)
        if not self._gst.g_type_check_instance_is_a(sink, self._gst.gst_app_sink_get_type()):
            raise ValueError(f"{name} is no appsink, so it can have no callback")
        for key, value in {"emit-signals": "true", "sync": "false", "async": "false"}.items():
            _gstreamer.set_property(sink, key, value)
        self._handlers.append(_gstreamer.SampleHandler(functools.partial(self._deliver, callback)))
        self._gst.g_signal_connect_data(sink, b"new-sample", self._handlers[-1], None, None, 0)

    def _describe(self, samples: str) -> None:
        numerator, denominator = self._rate
        _gstreamer.set_property(
            self._source,
            "caps",
            f"audio/x-raw,format={samples},layout=interleaved,channels={len(self._table)},"
            f"rate={max((2 * numerator + denominator) // (2 * denominator), 1)}"
            + f",exact-rate={numerator}/{denominator}" * (denominator > 1)
            + ",channel-mask=(bitmask)0" * (len(self._table) > 2),
        )
        self._gst.gst_element_send_event(self._source, _gstreamer.table_event(samples, self._table))
        self._is_described = True

    def _deliver(self, callback: Callable[[Any], object], sink: int, _data: None) -> int:
        gst = self._gst
        if not (sample := gst.gst_app_sink_pull_sample(sink)):
            return _gstreamer.FLOW_OK
        try:
            buffer = gst.gst_sample_get_buffer(sample)
            if size := gst.gst_buffer_get_size(buffer):
                packed = np.empty(size, np.uint8)
                gst.gst_buffer_extract(buffer, 0, packed.ctypes.data, size)
                self._delivering.frame = buffer.contents.offset
                callback(self._array_of(packed, gst.gst_caps_get_structure(gst.gst_sample_get_caps(sample), 0)))
        except BaseException as failure:
            self._failure = self._failure or failure
            return _gstreamer.FLOW_ERROR
        finally:
            vars(self._delivering).clear()
            gst.gst_mini_object_unref(sample)
        return _gstreamer.FLOW_OK

    def _array_of(self, packed: Any, caps: int) -> Any:
        """What is neither a signal nor events, such as a picture, stays bytes."""
        if fields := self._gst.gst_structure_get_string(caps, b"fields"):
            return events_from(packed, fields.decode())
        dtype = SAMPLE_TYPES.get((self._gst.gst_structure_get_string(caps, b"format") or b"").decode())
        channels = ctypes.c_int()
        if dtype is not None and self._gst.gst_structure_get_int(caps, b"channels", channels):
            return packed.view(dtype).reshape(-1, channels.value)
        return packed

    def _poll(self, timeout_ns: int = 0) -> None:
        """Like `_read_bus`, but a failure stops the pipeline."""
        self._read_bus(timeout_ns)
        if self._failure and not hasattr(self._delivering, "frame"):
            self._stop()
            raise self._failure

    def _read_bus(self, timeout_ns: int = 0) -> None:
        """Takes the bus's messages, after waiting that long for the first."""
        if hasattr(self._delivering, "frame"):
            return
        while not self._failure and (message := _gstreamer.pop_message(self._bus, timeout_ns)):
            timeout_ns, (kind, words) = 0, message
            if kind == _gstreamer.MESSAGE_ERROR:
                self._failure = self._failure or RuntimeError(words)
            elif kind == _gstreamer.MESSAGE_WARNING:
                _messages.warn(words)
            elif kind == _gstreamer.MESSAGE_INFO:
                _messages.inform(words)
            elif kind == _gstreamer.MESSAGE_EOS:
                self._has_ended = True

    def _stop(self) -> None:
        with self._stopping:
            objects, self._objects = self._objects, []
        if objects:
            self._gst.gst_element_set_state(self._pipeline, _gstreamer.STATE_NULL)
        for each in filter(None, objects):
            self._gst.gst_object_unref(each)
        RUNNING.discard(self)


# GStreamer's threads call into a pipeline until it stops, so it must be kept until then.
RUNNING: set[Pipeline] = set()


@atexit.register
def _close_all() -> None:
    for pipeline in list(RUNNING):
        pipeline.close()
