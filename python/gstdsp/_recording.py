"""Recordings that are read, and processed, only where they are sliced."""

import functools
import operator
import os
import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gstdsp._channels import Channels, Table, describe, positions_in, table_of
from gstdsp._devices import BRIDGE, Backend, DeviceChoice
from gstdsp._gpu import GpuArrays
from gstdsp._lines import Line, Step, steps_of
from gstdsp._messages import warn
from gstdsp._results import SAMPLE_TYPES, unrecorded
from gstdsp._sources import FileSource, GpuSource, SliceSource, Source, frames_by_channels
from gstdsp._tiles import Tiles


class Recording:
    """A signal that is read, and processed, only where it is sliced: `recording[first:end, channels]`.

    Slices are float32 in physical units, and the same samples come however it is sliced. Row n is frame n of the
    recording, so the rows of a gap are NaN. It can be pickled, and several threads may slice it at once.

    `x` is a SpikeInterface recording, an MNE `Raw`, or an array of frames by channels, which may be on disk as with
    `np.memmap`, h5py or Zarr. The other arguments describe an array, as for `process`. `read` opens a file.
    """

    def __init__(
        self,
        x: Any,
        /,
        *,
        rate: float | None = None,
        gain: ArrayLike | None = None,
        positions: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        channels: Channels | None = None,
    ) -> None:
        self._open(*source_of(x, rate, gain, positions, groups, channels), DeviceChoice("cpu"))

    @classmethod
    def _of(cls, source: Source, steps: Sequence[Step], device: DeviceChoice) -> Self:
        recording = cls.__new__(cls)
        recording._open(source, steps, device)
        return recording

    def _open(self, source: Source, steps: Sequence[Step], device: DeviceChoice) -> None:
        self._source, self._steps, self._device = source, source.adapt(steps), device
        self._tiles = Tiles(source, self._steps, device)
        self._cached_tile = functools.lru_cache(3)(self._tiles.compute)
        self.rate: float = float(self._tiles.rate)
        """In Hz."""
        self.channels: Table = table_of(self._tiles.output)
        """The channel table."""
        self.segments: list[tuple[int, int]] = self._tiles.segments
        """The stretches that were recorded, each as its first frame and the frame after its last."""
        self.start_time: float | None = source.input.start_time
        """The time of frame 0 on the recorder's clock in seconds, if the file gives it."""
        self.dtype: np.dtype[Any] = SAMPLE_TYPES[self._tiles.output.samples]
        self.shape: tuple[int, int] = max((end for _, end in self.segments), default=0), len(self.channels)
        self.ndim = 2

    @property
    def gaps(self) -> list[tuple[int, int]]:
        """The stretches before and between the segments."""
        ends = [0, *(end for _, end in self.segments)]
        return [(end, first) for end, (first, _) in zip(ends, self.segments, strict=False) if end < first]

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def positions(self) -> NDArray[np.float64]:
        """Channels by x, y and z in µm, with NaN where the position is unknown."""
        return positions_in(self.channels)

    def apply(
        self,
        line: Line,
        *,
        backend: Backend = "cpu",
        device: int = 0,
        threads: int = 0,
        strict: bool = False,
        bridge: float = BRIDGE,
    ) -> "Recording":
        """The output of a line of stages, as another recording. Stages that learn do so now, from all of this one."""
        return self._of(
            self._source, self._steps + steps_of(line), DeviceChoice(backend, device, threads, strict, bridge)
        )

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        stages = "".join(f" ! {step.stage}" for step in self._steps)
        return f"<gstdsp.Recording{stages}: {len(self)} frames of {self.shape[1]} channels at {self.rate:.10g} Hz>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self._source, self._steps, self._device)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a recording has no array that could be shared")
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        if len(columns) > 1:
            raise IndexError("a recording has two axes, frames and channels")
        if isinstance(rows, slice) or rows is Ellipsis:
            wanted = range(len(self))[rows if isinstance(rows, slice) else slice(None)]
            low, high = sorted((wanted[0], wanted[-1])) if wanted else (0, -1)
            return self._gather(low, high + 1, abs(wanted.step), *columns)[:: 1 if wanted.step > 0 else -1]
        frame = range(len(self))[operator.index(rows)]
        row: NDArray[Any] = self._gather(frame, frame + 1, 1, *columns)[0]
        return row

    def _gather(self, first: int, end: int, step: int, columns: Any = slice(None)) -> NDArray[Any]:
        parts = [
            (tile, range(low + (first - low) % step, min(tile.end, end), step))
            for tile in self._tiles.covering(first, end)
            for low in [max(tile.first, first)]
        ]
        chosen = np.arange(self.shape[1])[columns]
        count = len(range(first, end, step))
        if len(parts) == 1 and parts[0][0][1:] == (first, end) and step == 1:
            return self._tiles.compute(parts[0][0])[:, columns]
        if sum(len(frames) for _, frames in parts) == count:
            result = np.empty((count, *chosen.shape), self.dtype)
        else:
            result = unrecorded(count, chosen.size, self.dtype).reshape(count, *chosen.shape)
        for tile, frames in parts:
            if frames:
                # A tile that is taken whole is unlikely to be wanted again.
                is_whole = first <= tile.first and tile.end <= end
                samples = (self._tiles.compute if is_whole else self._cached_tile)(tile)
                row = (frames.start - first) // step
                result[row : row + len(frames)] = samples[
                    frames.start - tile.first : frames.stop - tile.first : step, columns
                ]
        return result


def source_of(
    x: Any,
    rate: float | None = None,
    gain: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    channels: Channels | None = None,
    gpu: GpuArrays | None = None,
) -> tuple[Source, list[Step]]:
    """The stored samples of anything that is a signal, and the stages that are still to be applied to them."""
    if known := _own_source_of(x):
        if any(value is not None for value in (rate, gain, positions, groups, channels)):
            raise TypeError(
                "rate, gain, positions, groups and channels describe an array, and a recording has its own; "
                "the stage dspchannels changes them"
            )
        return known
    frames = frames_by_channels(x, gpu)
    if rate is None:
        raise TypeError("an array needs rate=, its sampling rate in Hz")
    length, width = frames.shape
    table = describe(width if channels is None else channels, gain, positions, groups)
    if len(table) != width:
        raise ValueError(
            f"the array has {width} columns, but there are {len(table)} channels; it must be frames by channels"
        )
    if channels is None and positions is None and width > max(length, 1024):
        warn(f"the array is taken as {length} frames of {width} channels; if it is channels by frames, pass x.T")
    return GpuSource(frames, rate, table, gpu) if gpu else SliceSource([(0, frames)], rate, table), []


def _own_source_of(x: Any) -> tuple[Source, list[Step]] | None:
    if isinstance(x, Recording):
        return x._source, x._steps
    if isinstance(x, str | os.PathLike):
        return FileSource({"location": x}, strict=False), []
    # An object of one of these packages can exist only if that has been imported.
    if (core := sys.modules.get("spikeinterface.core")) and isinstance(x, core.BaseRecording):
        from gstdsp import spikeinterface

        return spikeinterface.source_of(x), []
    if (io := sys.modules.get("mne.io")) and isinstance(x, io.BaseRaw):
        from gstdsp import mne

        return mne.source_of(x), []
    return None


def read(location: str | os.PathLike[str], *, strict: bool = False, **options: Any) -> Recording:
    """Opens a recording in any format of dspfilesrc: its data file, its header file or its folder.

    The options are that element's: `stream_name` chooses among several streams, `select` the channels (by default the
    electrodes), and `probe_file` gives positions. A file without a header needs `channels` and `rate`, and may need
    `format`, `gain`, `zero`, `layout` and `header_bytes`. With `strict`, lost data is an error instead of a warning.
    """
    if unsuited := {"start", "stop", "margin", "follow", "timeout"} & options.keys():
        raise TypeError(f"read() takes no {min(unsuited)}; it opens all that the file holds, and a slice takes a part")
    return Recording._of(FileSource({"location": location, **options}, strict), [], DeviceChoice("cpu", strict=strict))
