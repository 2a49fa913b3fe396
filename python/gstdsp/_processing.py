"""Runs a line of stages over all of a signal, or over events."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gstdsp import _core
from gstdsp._channels import Channels, describe
from gstdsp._devices import BRIDGE, Backend, DeviceChoice
from gstdsp._gpu import open_for
from gstdsp._lines import Line, stages_of, steps_of
from gstdsp._recording import source_of
from gstdsp._results import SAMPLE_TYPES, fields_of, record_type, signal_from, with_plain_text
from gstdsp._sources import RecordedEvents, recorded_events


def process(
    x: Any,
    line: Line,
    /,
    *,
    rate: float | None = None,
    gain: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    channels: Channels | None = None,
    frames: int | None = None,
    backend: Backend = "auto",
    device: int = 0,
    threads: int = 0,
    strict: bool = False,
    bridge: float = BRIDGE,
    progress: bool = True,
) -> Any:
    """Runs a line of stages over all of `x`. Stages that learn do so from pieces spread over it.

    Parameters
    ----------
    x
        An array of frames by channels, of any real type and stride; a one-dimensional array is one channel. Or a
        `Recording`, the path of one, a SpikeInterface recording or an MNE `Raw`. Or events, as a record array.
        An array of CuPy or PyTorch on a GPU is processed there, and a signal comes out as one of its kind.
    line
        Stages in gst-launch's syntax: "dspiir highpass=300 ! dspdetect". Or a list of such texts and of pairs such as
        `("dspmix", {"matrix": m})`, whose options may be arrays.
    rate
        The sampling rate of an array, in Hz.
    gain
        The microvolts per unit of the array, for all channels or for each. By default 1.
    positions
        The electrodes' x and y, or x, y and z, in µm.
    groups
        Each channel's shank or tetrode.
    channels
        The channels' names, or a `Channel` for each. Events need these or their number, and `rate`, unless
        they come from `read_events` or from a detector.
    frames
        For events: the length of the signal that they are from. Unless they know it, it ends with the last one.
    backend, device, threads
        Where to compute, as with dspcontext.
    strict
        Whether lost or altered data is an error instead of a warning.
    bridge
        The longest loss of frames that is filled with a straight line, in seconds. A longer one is a gap.
    progress
        Whether to print the progress on standard error, once the work takes more than 2 s.

    Returns
    -------
    A float32 array of frames by channels, in which row n is frame n and the rows of a gap are NaN. If the line ends in
    a detector, `RecordedEvents`, with the fields `frame`, `channel` and `amplitude` and any that stages add.
    """
    context, gpu = open_for(x, DeviceChoice(backend, device, threads, strict, bridge))
    steps = steps_of(line)
    is_events = isinstance(x, np.ndarray) and bool(x.dtype.names)
    if isinstance(x, np.void):
        raise TypeError("x is a single event; give a slice, such as events[3:4] for events[3]")
    if hasattr(x, "get_unit_spike_train"):
        raise TypeError("x is a SpikeInterface sorting; give its spikes as gstdsp.read_events(FOLDER) reads them")
    if is_events:
        recorded = x if isinstance(x, RecordedEvents) else None
        if recorded is not None:
            rate, channels = rate or recorded.rate, recorded.channels if channels is None else channels
        if rate is None or channels is None:
            raise TypeError("events need rate= and channels= of the signal that they are from")
        chain, x = _core.Chain(stages_of(steps), context), with_plain_text(x)
        chain.configure(stream := _events_format(x, rate, describe(channels, gain, positions, groups)))
        output = _play_events(chain, x, stream.fields, recorded, frames)
        start_time = None if recorded is None else recorded.start_time
    elif frames is not None:
        raise TypeError("frames= is only for events; slice a signal instead")
    else:
        source, earlier = source_of(x, rate, gain, positions, groups, channels, gpu)
        if hasattr(x, "get_num_segments") and x.get_num_segments() > 1:
            raise ValueError(
                "the recording has several segments, whose frames each count from 0; choose one with select_segments, "
                "or use gstdsp.spikeinterface.apply"
            )
        chain = _core.Chain(stages_of(source.adapt(earlier + steps)), context)
        output = chain.play(source.input, progress, False, gpu.allocate if gpu else None)
        start_time = source.input.start_time
    stream = chain.output
    if stream.fields:
        return recorded_events(output[0], stream, output[1], chain.losses, start_time)
    signal = signal_from(output, SAMPLE_TYPES[stream.samples], gpu)
    is_one_channel = rate is not None and signal.shape[1] == 1 and np.ndim(x) == 1 and not is_events
    return signal[:, 0] if is_one_channel else signal


def _events_format(events: NDArray[Any], rate: float, table: Any) -> _core.Format:
    units = int(events["unit"].max(initial=0)) + 1 if "unit" in (events.dtype.names or ()) else 0
    return _core.Format(rate, table, fields=fields_of(events.dtype), units=units)


def _play_events(
    chain: _core.Chain, events: NDArray[Any], fields: str, recorded: RecordedEvents | None, frames: int | None
) -> Any:
    records = np.empty(len(events), record_type(fields))
    for name in records.dtype.names or ():
        records[name] = events[name]
    records = records[np.lexsort((records["channel"], records["frame"]))]
    end = int(records["frame"].max(initial=-1)) + 1
    if frames is not None and frames < end:
        raise ValueError(f"frames={frames} ends before the event at frame {end - 1}")
    if recorded is None:
        return chain.play_events(records.view(np.uint8), [(0, end if frames is None else frames)], [])
    searched = recorded.searched or [(0, 0)]
    # The last span grows to the signal's end, and the gaps before it stay.
    end = max(end, searched[-1][1]) if frames is None else frames
    searched = [(first, min(stop, end)) for first, stop in [*searched[:-1], (searched[-1][0], end)] if first < end]
    losses = [(*loss, False) for loss in recorded.bridged] + [(*loss, True) for loss in recorded.blind]
    return chain.play_events(records.view(np.uint8), searched, losses)
