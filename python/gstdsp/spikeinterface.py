"""SpikeInterface's recordings as the input and the output of gst-dsp's stages."""

import csv
import dataclasses
import itertools
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spikeinterface.core import BaseRecording, BaseRecordingSegment, NumpySorting, read_python
from spikeinterface.preprocessing.basepreprocessor import BasePreprocessorSegment

from gstdsp import _core
from gstdsp._channels import Channel, Table, describe
from gstdsp._devices import Backend, DeviceChoice
from gstdsp._lines import Line, steps_of
from gstdsp._recording import Recording
from gstdsp._sources import SliceSource

__all__ = ["ProcessedRecording", "apply"]

# The fields of a channel that travel as properties, such as dsp_usable.
CARRIED = ("usable", "outside", "median_size", "whitened")
TIMES_AT_ONCE = 2**22
# Timestamps that go back by less than this are taken to jitter.
MAX_STEP_BACK_S = 0.05
MICROVOLTS_IN = {"V": 1e6, "mV": 1e3, "uV": 1.0, "µV": 1.0, "μV": 1.0, "nV": 1e-3}


def apply(
    recording: Any, line: Line, *, backend: Backend = "cpu", device: int = 0, threads: int = 0, strict: bool = False
) -> "ProcessedRecording":
    """The output of a line of stages, as a lazy SpikeInterface recording of float32 in µV.

    It keeps the channel ids, the probe, the properties, the segments and their times. Stages that learn do so now, from
    pieces spread over all segments.
    """
    return ProcessedRecording(recording, line, backend, device, threads, strict)


class ProcessedRecording(BaseRecording):  # type: ignore[misc]
    """What `apply` returns."""

    def __init__(
        self,
        recording: Any,
        line: Line,
        backend: Backend = "cpu",
        device: int = 0,
        threads: int = 0,
        strict: bool = False,
    ) -> None:
        if not isinstance(recording, BaseRecording):
            raise TypeError(f"this needs a SpikeInterface recording, not {type(recording).__name__}")
        options = {"backend": backend, "device": device, "threads": threads, "strict": strict}
        # The result has its parent's rows, and so none for a loss.
        steps, choice = steps_of(line), DeviceChoice(backend, device, threads, strict, bridge=0)
        has_times = any(step.options.keys() & {"times", "times-file", "events-file"} for step in steps)
        if has_times and recording.get_num_segments() > 1:
            raise ValueError(
                "the times of dspblank do not say which segment they are in; apply it to each part of "
                "split_recording, and join them with append_recordings"
            )
        source = source_of(recording)
        lazy = Recording._of(source, steps, choice)
        if (ratio := lazy._tiles.ratio.numerator) > 1 and recording.get_num_segments() > 1:
            # Each segment must begin at a frame that the output has too.
            lazy = Recording._of(source := source_of(recording, ratio), steps, choice)

        ids = dict(zip(map(str, recording.channel_ids), recording.channel_ids, strict=True))
        names = lazy.names
        is_unique = len(set(names)) == len(names)
        keeps_ids = is_unique and all(name in ids for name in names)
        new_ids = [ids[name] for name in names] if keeps_ids else names if is_unique else list(range(len(names)))
        is_same_rate = lazy._tiles.ratio == 1
        super().__init__(recording.sampling_frequency if is_same_rate else lazy.rate, new_ids, lazy.dtype)
        if keeps_ids:
            (recording if names == list(ids) else recording.select_channels(new_ids)).copy_metadata(self)
        elif not np.isnan(lazy.positions).any() and len(np.unique(lazy.positions[:, :2], axis=0)) == len(names):
            self.set_dummy_probe_from_locations(lazy.positions[:, :2])
        self._describe_channels(lazy.channels)
        if recording.is_filtered() or any(step.options.get("highpass") for step in steps):
            self.annotate(is_filtered=True)
        if choice.open().is_gpu:
            # A GPU that this process has opened cannot be used after a fork.
            self._preferred_mp_context = "spawn"

        starts, sliced = _starts_of(recording, ratio), list(zip(source.segments, lazy.segments, strict=True))
        for parent, offset in zip(recording.segments, starts, strict=True):
            stop = offset + parent.get_num_samples()
            parts = [output for (start, _), output in sliced if offset <= start <= stop]
            first, end = parts[0][0], parts[-1][1]
            same_times = is_same_rate and (first, end) == (offset, stop)
            segment = SameTimes(parent) if same_times else OwnTimes(**_times(parent, lazy, range(first, end), offset))
            segment.lazy, segment.frames = lazy, range(first, end)
            self.add_recording_segment(segment)
        self._parent = recording
        self._kwargs = {"recording": recording, "line": [list(step) for step in steps], **options}

    def _describe_channels(self, table: Table) -> None:
        for name in ("gain_to_uV", "offset_to_uV", "gain_to_physical_unit", "offset_to_physical_unit", "physical_unit"):
            if name in self.get_property_keys():
                self.delete_property(name)
        gains, offsets = [channel.gain for channel in table], [channel.offset for channel in table]
        self.set_channel_gains(gains)
        self.set_channel_offsets(offsets)
        if any(channel.unit != "uV" for channel in table):
            self.set_property("physical_unit", [channel.unit for channel in table])
            self.set_property("gain_to_physical_unit", gains)
            self.set_property("offset_to_physical_unit", offsets)
        if any(channel.delay for channel in table) or "inter_sample_shift" in self.get_property_keys():
            self.set_property("inter_sample_shift", [channel.delay * self.sampling_frequency for channel in table])
        groups = [channel.group for channel in table]
        if None not in groups and "group" not in self.get_property_keys():
            self.set_property("group", groups)
        # The next line of stages must know these.
        for name in CARRIED:
            values = [getattr(channel, name) for channel in table]
            if (
                any(value != getattr(Channel(""), name) for value in values)
                or f"dsp_{name}" in self.get_property_keys()
            ):
                self.set_property(f"dsp_{name}", values)


class Traces:
    lazy: Recording
    frames: range

    def get_num_samples(self) -> int:
        return len(self.frames)

    def get_traces(self, start_frame: int | None, end_frame: int | None, channel_indices: Any) -> NDArray[Any]:
        wanted = self.frames[start_frame:end_frame]
        return self.lazy[wanted.start : wanted.stop, slice(None) if channel_indices is None else channel_indices]


class SameTimes(Traces, BasePreprocessorSegment):  # type: ignore[misc]
    pass


class OwnTimes(Traces, BaseRecordingSegment):  # type: ignore[misc]
    pass


def _times(parent: Any, lazy: Recording, frames: range, offset: int) -> dict[str, Any]:
    """The times of output frames. `offset` is the input frame at which the parent segment begins."""
    known, ratio = parent.get_times_kwargs(), float(lazy._tiles.ratio)
    if known.get("time_vector") is None:
        delay_s = (frames.start * ratio - offset) / (lazy.rate * ratio)
        has_start = known.get("t_start") is not None or delay_s
        return {
            "sampling_frequency": lazy.rate,
            "t_start": (known.get("t_start") or 0) + delay_s if has_start else None,
        }
    rows = np.arange(frames.start, frames.stop) * ratio - offset
    before = np.floor(rows).astype(np.int64)
    return {"time_vector": np.asarray(parent.get_times())[before] + (rows - before) / (lazy.rate * ratio)}


@dataclasses.dataclass
class SegmentFrames:
    """Part of a segment, as `SliceSource` takes it."""

    recording: Any
    index: int
    rows: range

    @property
    def dtype(self) -> Any:
        return self.recording.get_dtype()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.recording.get_num_channels()

    def __getitem__(self, frames: slice) -> Any:
        rows = self.rows[frames]
        return self.recording.get_traces(segment_index=self.index, start_frame=rows.start, end_frame=rows.stop)


def _table_of(recording: Any) -> Table:
    def column(name: str, default: Any) -> list[Any]:
        values = recording.get_property(name)
        return [default] * recording.get_num_channels() if values is None else list(values.tolist())

    if recording.has_probe():
        positions = recording.get_channel_locations(axes="xyz" if recording.has_3d_probe() else "xy")
    else:
        positions = recording.get_property("location")
    groups = recording.get_property("group")
    contacts = recording.get_probegroup().to_numpy(complete=True) if recording.has_probe() else None
    if contacts is not None and "shank_ids" in contacts.dtype.names:
        # SpikeInterface groups by probe unless it is told otherwise, but sites on two shanks are no neighbours.
        shanks = contacts[np.argsort(contacts["device_channel_indices"])]["shank_ids"]
        if len(set(shanks)) > 1:
            groups = np.unique(np.rec.fromarrays([groups, shanks]), return_inverse=True)[1]
    # Channels that are not in volts, such as whitened ones, have a unit and a scale of their own.
    gains, offsets, units = column("gain_to_uV", 1.0), column("offset_to_uV", 0.0), column("physical_unit", "uV")
    is_scaled = recording.get_property("gain_to_uV") is not None
    own_gains, own_offsets = column("gain_to_physical_unit", None), column("offset_to_physical_unit", 0.0)
    for index, unit in enumerate(units):
        if own_gains[index] is not None and (unit not in MICROVOLTS_IN or not is_scaled):
            factor = MICROVOLTS_IN.get(unit, 1.0)
            gains[index], offsets[index] = factor * own_gains[index], factor * own_offsets[index]
    table = describe(list(map(str, recording.channel_ids)), gains, positions, groups)

    shifts = column("inter_sample_shift", 0.0)
    slots = np.unique(shifts, return_inverse=True)[1].tolist() if any(shifts) else [None] * len(shifts)
    is_shifted = _is_shifted(recording)
    carried = {name: column(f"dsp_{name}", getattr(table[0], name)) for name in CARRIED}
    return tuple(
        dataclasses.replace(
            channel,
            offset=offsets[index],
            unit="uV" if units[index] in MICROVOLTS_IN else units[index],
            delay=0.0 if is_shifted else shifts[index] / recording.sampling_frequency,
            adc_slot=slots[index],
            **{name: values[index] for name, values in carried.items()},
        )
        for index, channel in enumerate(table)
    )


def _is_shifted(recording: Any) -> bool:
    """SpikeInterface's phase_shift leaves the property inter_sample_shift as it was."""
    if type(recording).__name__ == "PhaseShiftRecording":
        return True
    if folder := recording._kwargs.get("folder_path"):
        return _core.was_saved_shifted(os.fsencode(folder))
    # Of recordings that were joined, the first speaks for all.
    arguments = (value[0] if isinstance(value, list) and value else value for value in recording._kwargs.values())
    parent = next((value for value in arguments if isinstance(value, BaseRecording)), None)
    return parent is not None and _is_shifted(parent)


def _starts_of(recording: Any, multiple: int = 1) -> list[int]:
    """The segments lie on one axis of frames, with at least one frame between two of them."""
    lengths = [recording.get_num_samples(index) for index in range(recording.get_num_segments() - 1)]
    return list(itertools.accumulate((math.ceil((length + 1) / multiple) * multiple for length in lengths), initial=0))


def _pauses_in(recording: Any, index: int) -> list[int]:
    """The rows that follow a jump in a segment's time vector, by the rule of the core's readers."""
    times = recording.segments[index].get_times_kwargs().get("time_vector")
    rows, excesses, jitter = [], [], 0.0
    for first in range(0, 0 if times is None else len(times) - 1, TIMES_AT_ONCE):
        steps_s = np.diff(np.asarray(times[first : first + TIMES_AT_ONCE + 1], float))
        excess, goes_back = steps_s * recording.sampling_frequency - 1, steps_s < -MAX_STEP_BACK_S
        excess[goes_back] = np.inf
        jitter = max(jitter, -excess.min())
        found = np.flatnonzero(excess > 0.5)
        rows += (first + 1 + found).tolist()
        excesses += excess[found].tolist()
    return [row for row, excess in zip(rows, excesses, strict=True) if excess > 2 * jitter]


def source_of(recording: Any, multiple: int = 1) -> SliceSource:
    """Each segment begins at a multiple of `multiple`. The two sides of a pause within one are processed apart."""
    segments = [
        (start + first, SegmentFrames(recording, index, range(first, end)))
        for index, start in enumerate(_starts_of(recording, multiple))
        for first, end in itertools.pairwise([0, *_pauses_in(recording, index), recording.get_num_samples(index)])
    ]
    files, header_bytes = [], 0
    if recording.binary_compatible_with(time_axis=0, file_paths_length=len(segments)):
        binary = recording.get_binary_description()
        files, header_bytes = [str(Path(path).absolute()) for path in binary["file_paths"]], int(binary["file_offset"])
    return SliceSource(segments, recording.sampling_frequency, _table_of(recording), files, header_bytes)


def sorting_in(folder: Path, recording: Any) -> Any:
    """The sorting that gst-dsp has written there. If `recording` is SpikeInterface's, it has the same segments."""
    is_theirs = isinstance(recording, BaseRecording)
    starts = _starts_of(recording) if is_theirs else [0]
    # As for read_phy, a file's spikes count its rows.
    frames = np.load(folder / ("spike_times.npy" if isinstance(recording, str | os.PathLike) else "spike_frames.npy"))
    cuts = np.searchsorted(frames, starts[1:])
    labels, metrics = _columns_of(folder / "cluster_group.tsv"), _columns_of(folder / "cluster_metrics.tsv")
    sorting = NumpySorting.from_samples_and_labels(
        [part - start for part, start in zip(np.split(frames, cuts), starts, strict=True)],
        np.split(np.load(folder / "spike_clusters.npy"), cuts),
        recording.sampling_frequency if is_theirs else read_python(str(folder / "params.py"))["sample_rate"],
        unit_ids=np.array(labels["cluster_id"], np.int64),
    )
    sorting.set_property("quality", np.array(labels["group"], str))
    sorting.set_property("label_reason", np.array(metrics.pop("label_reason"), str))
    for name, cells in metrics.items():
        if name != "cluster_id":
            sorting.set_property(name, np.array([cell or "nan" for cell in cells], float))
    sorting.annotate(phy_folder=str(folder.absolute()))
    if is_theirs:
        sorting.register_recording(recording)
    return sorting


def _columns_of(table: Path) -> dict[str, list[str]]:
    with table.open(encoding="utf-8", newline="") as file:
        return {name: cells for name, *cells in zip(*csv.reader(file, delimiter="\t"), strict=True)}
