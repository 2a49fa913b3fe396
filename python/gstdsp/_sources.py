"""Where a recording's stored samples and its events come from: a file, an array, or an object of another package."""

import bisect
import functools
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gstdsp import _core
from gstdsp._channels import Table, table_of
from gstdsp._gpu import GpuArrays, is_on_gpu
from gstdsp._lines import Step, options_by_name, settled, values_of
from gstdsp._results import SAMPLE_TYPES, events_from, sample_format

FILE_OPTIONS = options_by_name(_core.file_options())


class Source:
    """It can be pickled, and any number of threads may read from it."""

    input: _core.Input
    # Whether frames that are missing between two segments were lost. Otherwise the segments are meant to be apart.
    has_losses = False

    def read(self, first: int, end: int) -> NDArray[Any]:
        """The stored samples of frames that lie in one segment."""
        return self.input.read(first, end)

    def adapt(self, steps: Sequence[Step]) -> list[Step]:
        """The steps, with the defaults that suit this kind of recording."""
        return list(steps)

    @property
    def segments(self) -> list[tuple[int, int]]:
        return [(first, end) for first, end in self.input.segments if first < end]


class FileSource(Source):
    has_losses = True

    def __init__(self, options: dict[str, Any], strict: bool) -> None:
        self._arguments = settled(FILE_OPTIONS, options), strict
        self.input = _core.Input.from_file(values_of(FILE_OPTIONS, self._arguments[0]), strict)

    def adapt(self, steps: Sequence[Step]) -> list[Step]:
        """A stage that takes the events of this recording, and names no stream, gets this one."""
        own = self._arguments[0]

        def is_own(file: object) -> bool:
            return isinstance(file, str) and os.path.realpath(file) == os.path.realpath(own["location"])

        named = {"events-stream": own["stream-name"]} if own.get("stream-name") else {}
        return [
            Step(stage, named | options if is_own(options.get("events-file")) else options) for stage, options in steps
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return FileSource, self._arguments


class SliceSource(Source):
    """Each segment is its first frame, and anything with `shape`, `dtype` and slices of frames by channels.

    `files` names for each segment a raw file that holds just the same, after `header_bytes`.
    """

    def __init__(
        self,
        segments: Sequence[tuple[int, Any]],
        rate: float,
        table: Table,
        files: Sequence[str] = (),
        header_bytes: int = 0,
    ) -> None:
        self._arguments = segments, rate, table, files, header_bytes
        samples = sample_format(segments[0][1].dtype)
        self._spans = [(first, first + int(frames.shape[0])) for first, frames in segments]
        # The core's reference to this function is hidden from the garbage collector, so it must not lead back here.
        self._read = functools.partial(_read_slice, list(segments), SAMPLE_TYPES[samples], threading.Lock())
        self.input = _core.Input.from_function(
            self._read, _core.Format(rate, table, samples), self._spans, list(map(os.fsencode, files)), header_bytes
        )

    def read(self, first: int, end: int) -> NDArray[Any]:
        return self._read(first, end)

    @property
    def segments(self) -> list[tuple[int, int]]:
        """Empty ones too, since they have a number in the other package."""
        return self._spans

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


class GpuSource(Source):
    """It can only be played from start to end."""

    def __init__(self, frames: Any, rate: float, table: Table, gpu: GpuArrays) -> None:
        samples = sample_format(gpu.dtype_of(frames))
        lent = gpu.lend(gpu.stored(frames, SAMPLE_TYPES[samples]))
        self.input = _core.Input.from_device(lent, _core.Format(rate, table, samples))


def _read_slice(
    segments: list[tuple[int, Any]], dtype: np.dtype[Any], lock: threading.Lock, first: int, end: int
) -> NDArray[Any]:
    start, frames = segments[bisect.bisect_right(segments, first, key=lambda segment: segment[0]) - 1]
    # Few readers of other packages can be used by several threads at once.
    with lock:
        samples = frames[first - start : end - start]
    return stored(samples, dtype)


def stored(samples: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """In C order and of that type, which takes no copy if they are already. Masked samples count as lost."""
    if type(samples) is not np.ndarray and np.ma.is_masked(samples):
        if dtype.kind != "f":
            raise ValueError("integers cannot mark the masked samples as lost; convert the array to floats")
        samples = samples.filled(np.nan)
    return np.ascontiguousarray(samples, dtype)


def frames_by_channels(x: Any, gpu: GpuArrays | None = None) -> Any:
    """Checks an array of samples. One that is read on demand, as from HDF5, Zarr or Dask, stays so."""
    if type(x) is not np.ndarray and not gpu:
        if is_on_gpu(x):
            raise TypeError("a Recording or a Pipeline takes no array in a GPU's memory; copy it to the host first")
        if not isinstance(getattr(x, "dtype", None), np.dtype) or len(x.shape) != 2:
            x = np.asanyarray(x)
    if len(x.shape) not in (1, 2):
        raise ValueError(f"the array has the shape {x.shape}, but must be frames by channels, or one channel")
    return x[:, None] if len(x.shape) == 1 else x


class RecordedEvents(np.recarray[Any, np.dtype[Any]]):
    """A record array of events that also knows what their frames and channels count. So does each slice of it."""

    rate: float
    """Of the frames, in Hz."""
    channels: Table
    """What the field `channel` counts: the lists of markers, or the channels of the signal."""
    searched: list[tuple[int, int]]
    """The spans of frames for which all events are known."""
    bridged: list[tuple[int, int, int | None]]
    """Each loss of samples: its first frame, the frame after its last, and its channel, or None for all."""
    blind: list[tuple[int, int, int | None]]
    """In the same form, each stretch in which the detector could give no event, as while a channel was flat."""
    start_time: float | None
    """The time of frame 0 on the recorder's clock, in seconds, if the file gives it."""

    @property
    def times(self) -> NDArray[np.float64]:
        """In seconds from frame 0."""
        return np.asarray(self["frame"] / self.rate)

    def __array_finalize__(self, parent: Any) -> None:
        super().__array_finalize__(parent)
        vars(self).update(getattr(parent, "__dict__", {}))

    def __reduce__(self) -> tuple[Any, ...]:
        return _described, (np.asarray(self), vars(self))


def _described(records: NDArray[Any], attributes: dict[str, Any]) -> RecordedEvents:
    events = records.view(RecordedEvents)
    vars(events).update(attributes)
    return events


def recorded_events(
    packed: NDArray[np.uint8],
    stream: _core.Format,
    searched: list[tuple[int, int]],
    losses: list[tuple[int, int, int | None, bool]],
    start_time: float | None,
) -> RecordedEvents:
    return _described(
        events_from(packed, stream.fields),
        {
            "rate": stream.rate[0] / stream.rate[1],
            "channels": table_of(stream),
            "searched": searched,
            "bridged": [(first, end, channel) for first, end, channel, is_blind in losses if not is_blind],
            "blind": [(first, end, channel) for first, end, channel, is_blind in losses if is_blind],
            "start_time": start_time,
        },
    )


def read_events(
    location: str | os.PathLike[str],
    *,
    stream_name: str = "",
    select: str = "",
    rate: float | None = None,
    time_column: str | int = "",
    frame_column: str | int = "",
    duration_column: str | int = "",
    code_column: str | int = "",
    text_column: str | int = "",
    strict: bool = False,
) -> RecordedEvents:
    """Reads all events of a file in any format of dspeventsrc, with that element's options.

    Markers have the fields `frame`, `channel`, `amplitude`, `code`, `duration` and `text`. Spikes and the files of
    dspeventsink keep their own fields. Events before the start of the recording have negative frames.

    Parameters
    ----------
    location
        A recording, a table such as BIDS's events.tsv, a file of dspeventsink, or a folder for Phy.
    stream_name
        The signal whose frames the events count, as for `read`.
    select
        The lists or lines to read, by name, pattern or index, with commas between them.
    rate
        The rate of the frames, in Hz, for a file that belongs to no signal. By default times are counted in µs.
    time_column, frame_column, duration_column, code_column, text_column
        A table's columns, by heading or by number from 1, where the headings do not tell.
    strict
        Whether lost data is an error instead of a warning.
    """
    if rate is not None and not rate > 0:
        raise ValueError(f"rate={rate} must be above 0")
    texts = {
        "location": os.fspath(location),
        "stream_name": stream_name,
        "select": select,
        "time_column": time_column,
        "frame_column": frame_column,
        "duration_column": duration_column,
        "code_column": code_column,
        "text_column": text_column,
    }
    packed, stream, searched, losses, start_time = _core.read_events(
        {name: os.fsencode(str(text)) for name, text in texts.items()}, rate or 0, strict
    )
    return recorded_events(packed, stream, searched, losses, start_time)
