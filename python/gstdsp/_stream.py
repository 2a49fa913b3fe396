"""Runs a line of stages on a signal that arrives block by block."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gstdsp import _core
from gstdsp._channels import Channels, Table, describe, table_of
from gstdsp._devices import BRIDGE, Backend, DeviceChoice
from gstdsp._gpu import GpuArrays, arrays_like, is_on_gpu
from gstdsp._lines import Line, for_core, names_of, stages_of, steps_of
from gstdsp._results import SAMPLE_TYPES, events_from, rows_from, sample_format
from gstdsp._sources import frames_by_channels, stored


class Blocks:
    """Checks the blocks of a stream, and numbers their frames. The first block decides how all are stored."""

    def __init__(self, channels: int) -> None:
        self.samples: str | None = None
        self.next_frame = 0
        self._channels = channels

    def take(self, block: ArrayLike, frame: int | None, gpu: GpuArrays | None = None) -> tuple[Any, int]:
        """The block as it is stored or lent, and its first frame."""
        frames = frames_by_channels(block, gpu)
        if frames.shape[1] != self._channels:
            raise ValueError(
                f"the block has the shape {tuple(np.shape(block))}, but must be frames by {self._channels} channels"
            )
        first = self.next_frame if frame is None else operator.index(frame)
        if first < self.next_frame:
            raise ValueError(f"frame={first} is before the end of the last block at frame {self.next_frame}")
        given = gpu.dtype_of(frames) if gpu else frames.dtype
        own = sample_format(given)
        dtype = SAMPLE_TYPES[self.samples or own]
        if dtype.kind != "f" and not np.can_cast(given, dtype):
            raise TypeError(f"the stream began with {dtype}, which cannot hold a block of {given}")
        samples = gpu.lend(gpu.stored(frames, dtype)) if gpu else stored(frames, dtype)
        if length := frames.shape[0]:
            self.samples, self.next_frame = self.samples or own, first + length
        return samples, first


class Stream:
    """Runs a line of stages on a signal that arrives block by block, on the calling thread.

    The arguments are those of `process`. If `live`, results come as early as they can, and the frames from which a
    stage learns give no output. Otherwise stages work in larger pieces, and those frames are held and processed too.
    """

    def __init__(
        self,
        line: Line,
        /,
        *,
        channels: Channels,
        rate: float,
        gain: ArrayLike | None = None,
        positions: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        live: bool = True,
        backend: Backend = "auto",
        device: int = 0,
        threads: int = 0,
        strict: bool = False,
        bridge: float = BRIDGE,
    ) -> None:
        steps = steps_of(line)
        self._stages = dict(zip(names_of(steps), (step.stage for step in steps), strict=True))
        self._input = rate, describe(channels, gain, positions, groups), live
        self._blocks = Blocks(len(self._input[1]))
        self._context = DeviceChoice(backend, device, threads, strict, bridge).open()
        self._chain = _core.Chain(stages_of(steps), self._context)
        self._gpu: GpuArrays | None = None
        self._configure("F32LE")
        output = self._chain.output
        self._fields, self._dtype = output.fields, SAMPLE_TYPES[output.samples]
        self._has_ended = False
        self.segments: list[tuple[int, int]] = []
        """The stretches that the latest result covers, each as its first frame and the frame after its last."""

    def _configure(self, samples: str) -> None:
        rate, table, live = self._input
        self._chain.configure(_core.Format(rate, table, samples, live))
        self._samples = samples

    def push(self, block: ArrayLike, frame: int | None = None) -> Any:
        """Takes the next frames, and returns the frames or events that are ready now, which may be none.

        If frames were lost before the block, `frame` gives the index of its first frame. A loss of up to `bridge`
        seconds is filled in. A longer one gets no rows, and `segments` says which frames the result has. The result
        is on the GPU if the latest block was there.
        """
        gpu = arrays_like(block, self._context) if is_on_gpu(block) else None
        samples, first = self._blocks.take(block, frame, gpu)
        self._gpu = gpu
        if self._blocks.samples not in (None, self._samples):
            self._configure(str(self._blocks.samples))
        return self._run(samples, first, False)

    def finish(self) -> Any:
        """Ends the stream, and returns what the stages still held."""
        return self._run(self._gpu.allocate(0)[1] if self._gpu else np.empty(0), 0, True)

    def _run(self, samples: Any, first: int, is_last: bool) -> Any:
        if self._has_ended:
            raise ValueError("the stream has been finished")
        self._has_ended = is_last
        if gpu := self._gpu:
            output = self._chain.push_lent(samples, first, is_last, gpu.allocate)
        else:
            output = self._chain.push(samples, first, is_last)
        packed, self.segments, width = output
        if self._fields:
            return events_from(packed, self._fields)
        return rows_from(packed, self._dtype, width, gpu)

    def set(self, stage: str, /, **options: Any) -> None:
        """Changes options from the next block on. `stage` is its `name`, or is numbered as in "dspiir0"."""
        if stage not in self._stages:
            raise ValueError(f"the line has no stage named {stage}, but only {', '.join(self._stages)}")
        self._chain.set([for_core(steps_of([(self._stages[stage], options)])[0], stage)])

    @property
    def latency(self) -> float:
        """The longest time by which the output trails the input, in seconds."""
        return self._chain.latency

    @property
    def output_rate(self) -> float:
        numerator, denominator = self._chain.output.rate
        return numerator / denominator

    @property
    def output_channels(self) -> Table:
        return table_of(self._chain.output)
