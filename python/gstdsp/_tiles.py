"""Computes any part of a line's output.

The output is cut into tiles on a fixed grid. Each is computed by a chain of its own, from its input and a margin in
which the filters settle. So a sample does not depend on the slice that asks for it, nor on earlier slices.
"""

import bisect
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gstdsp import _core
from gstdsp._devices import DeviceChoice
from gstdsp._lines import STAGES, Step, stages_of
from gstdsp._results import SAMPLE_TYPES
from gstdsp._sources import Source

# Without its margins, the input of a tile is at least this many frames, and at most this many samples.
MIN_FRAMES, MAX_SAMPLES = 2**14, 2**26


class Tile(NamedTuple):
    """The output frames from `first` to before `end`, which lie in the segment with that index."""

    segment: int
    first: int
    end: int


def joined(spans: Sequence[tuple[int, int]], reach: int) -> list[tuple[int, int]]:
    """The spans, of which two become one if at most `reach` frames lie between them."""
    result: list[tuple[int, int]] = []
    for first, end in spans:
        result.append((result.pop()[0] if result and first - result[-1][1] <= reach else first, end))
    return result


class Tiles:
    def __init__(self, source: Source, steps: Sequence[Step], device: DeviceChoice) -> None:
        if saving := [step.stage for step in steps if step.options.get("save-file")]:
            raise ValueError(f"{saving[0]}: each copy of a lazy recording would write save-file; use gstdsp.process")
        self._source, self._stored, self._recorded = source, source.input.format, source.segments
        bridged = device.bridge * Fraction(*self._stored.rate) if steps and source.has_losses else -1
        self._inputs = joined(self._recorded, math.floor(bridged + 1e-9))
        self._context = device.open()
        self._last_finite_in: dict[tuple[int, int], NDArray[Any]] = {}
        chain = _core.Chain(stages_of(steps), self._context)
        chain.configure(self._stored)
        # Counts of events are a signal again, but whether an event occurs can depend on any time before it.
        if chain.output.fields or any(STAGES[step.stage].takes == "events" for step in steps):
            raise ValueError("the line gives events, and a recording is a signal; use gstdsp.process")
        if steps:
            chain.play(source.input, False, True)
        self._stages, self.output = chain.learned, chain.output
        self.rate, input_rate = Fraction(*self.output.rate), Fraction(*self._stored.rate)
        # The frames of input for each of output.
        self.ratio = input_rate / self.rate

        # The stages report the time in which their response to a step falls to 3e-4. In twice that, it is below 1e-7.
        settling_s, latency_s = chain.reach
        changes_rate = any(STAGES[step.stage].changes_rate for step in steps)
        self._after = math.ceil(latency_s * input_rate)
        self._before = math.ceil(2 * settling_s * input_rate) + self._after * changes_rate
        # Whole seconds suit SpikeInterface's chunks.
        seconds = math.ceil(max(4 * (self._before + self._after), MIN_FRAMES) / input_rate)
        samples_per_frame = max(len(self._stored.channels) * self.ratio, Fraction(len(self.output.channels)))
        whole_seconds = int(seconds * (int(self.rate) or self.rate))
        self._frames = max(min(whole_seconds, MAX_SAMPLES // samples_per_frame), 1)
        # Only floats can be lost samples, whose values come from their neighbours.
        self._needs_grid = bool(steps) or self._stored.samples.startswith("F")
        self.segments = [self._output_of(span) if changes_rate else span for span in self._inputs]

    def covering(self, first: int, end: int) -> Iterator[Tile]:
        for index, (start, stop) in enumerate(self.segments):
            low, high = max(first, start), min(end, stop)
            if low >= high:
                continue
            if self._needs_grid:
                low, high = low - (low - start) % self._frames, min(high + (start - high) % self._frames, stop)
            for frame in range(low, high, self._frames):
                yield Tile(index, frame, min(frame + self._frames, high))

    def compute(self, tile: Tile) -> NDArray[Any]:
        start, stop = self._inputs[tile.segment]
        margin_start = math.floor(tile.first * self.ratio) - self._before
        rows, first = self._run(
            max(margin_start, start),
            min(math.ceil(tile.end * self.ratio) + self._after, stop),
            self._ends_before(tile.segment, start - margin_start),
        )
        if tile.first < first or tile.end > first + len(rows):
            raise RuntimeError(f"the stages gave no output for some of the frames {tile.first} to {tile.end}")
        return rows[tile.first - first : tile.end - first]

    def _ends_before(self, segment: int, frames: int) -> list[tuple[int, int]]:
        """That many of the last frames before a segment. A stage that adapts remembers them across the gaps."""
        spans: list[tuple[int, int]] = []
        while frames > 0 and segment > 0:
            segment -= 1
            start, stop = self._inputs[segment]
            if start < stop:
                spans.append((max(start, stop - frames), stop))
            frames -= stop - start
        return spans[::-1]

    def _run(self, first: int, end: int, earlier: Sequence[tuple[int, int]] = ()) -> tuple[NDArray[Any], int]:
        """The output for those frames of input, and its first frame. The `earlier` spans only warm the stages up."""
        chain = _core.Chain(self._stages, self._context)
        chain.configure(self._stored)
        chain.note_faults(self._source.input, earlier[0][0] if earlier else first, end)
        for start, stop in earlier:
            self._push(chain, start, stop)
        outputs = self._push(chain, first, end)
        packed = outputs[0][0] if len(outputs) == 1 else np.concatenate([output[0] for output in outputs])
        rows = packed.view(SAMPLE_TYPES[self.output.samples]).reshape(-1, outputs[-1][2])
        return rows, next((spans[0][0] for _, spans, _ in outputs if spans), math.ceil(first / self.ratio))

    def _push(self, chain: _core.Chain, first: int, end: int) -> list[Any]:
        """Runs those frames as a stream. Where they begin or end within a loss, the frame beyond it comes too."""
        low = max(bisect.bisect_right(self._recorded, first, key=lambda span: span[0]) - 1, 0)
        high = bisect.bisect_left(self._recorded, end, key=lambda span: span[1])
        parts = [
            (min(max(first, start), stop - 1), max(min(end, stop), start + 1))
            for start, stop in self._recorded[low : high + 1]
        ]
        return [chain.push(self._read(*part), part[0], part == parts[-1]) for part in parts]

    def _read(self, first: int, end: int) -> NDArray[Any]:
        """A lost sample takes its channel's last finite value, which may lie before `first`."""
        stored = self._source.read(first, end)
        if not self._stored.samples.startswith("F"):
            return stored
        rows = self._rows_of(stored)
        is_lost = ~np.isfinite(rows[0])
        start = max(start for start, _ in self._recorded if start <= first)
        if first == start or not is_lost.any():
            return stored
        held = self._last_finite(start, first, is_lost)
        # A segment that begins with more than a second of lost samples holds 0 there.
        held[np.isnan(held) & (first - start >= self.ratio * self.rate)] = 0
        rows = rows.copy()
        rows[0, is_lost] = held[is_lost]
        return rows

    def _rows_of(self, stored: NDArray[Any]) -> NDArray[Any]:
        return stored.view(SAMPLE_TYPES[self._stored.samples]).reshape(-1, len(self._stored.channels))

    def _last_finite(self, start: int, end: int, is_wanted: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Of each wanted channel, in those frames. It is NaN if there is none."""
        held = np.full(len(is_wanted), np.nan)
        while end > start and np.isnan(held[is_wanted]).any():
            first = end - 1 - (end - 1 - start) % MIN_FRAMES
            if (first, end) not in self._last_finite_in:
                rows = self._rows_of(self._source.read(first, end))[::-1]
                last = rows[np.isfinite(rows).argmax(axis=0), np.arange(len(held))]
                self._last_finite_in[first, end] = np.where(np.isfinite(last), last, np.nan)
            held, end = np.where(np.isnan(held), self._last_finite_in[first, end], held), first
        return held

    def _output_of(self, segment: tuple[int, int]) -> tuple[int, int]:
        """Stages drop incomplete windows, so the ends of a segment are found by running them."""
        first, end = segment
        if first == end:
            return math.ceil(first / self.ratio), math.ceil(first / self.ratio)
        reach = self._before + self._after + 2 * math.ceil(self.ratio)
        _, output_first = self._run(first, min(first + reach, end))
        rows, tail_first = self._run(max(end - reach, first), end)
        return output_first, tail_first + len(rows)
