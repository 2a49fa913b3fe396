"""Sorts the cases of the benchmark `sorting` as live streams, with no model, and scores their second halves.

The sorter of recordings runs on the same signal, for comparison. By default the stream comes in real time, in blocks of
1 ms. A block's work is the time of its push, and its lateness is how long after its due time that push returned. With
--fast the stream comes as fast as the sorter can learn from it, which gives the same result on any machine.
"""

import argparse
import gc
import itertools
import re
import resource
import time

import numpy as np

import gstdsp
from report import print_header, print_row, run_in_scratch_folder, usable_backends
from sorting import CELLS, RATE_HZ, UV_PER_COUNT, make_cells, make_generated, run_ours
from sorting_scores import score


def stored_signal(arguments):
    """The counts, their channel table and their rate."""
    location, _, *options = arguments.split()
    described = {key.replace("-", "_"): value for key, value in (option.split("=") for option in options)}
    recording = gstdsp.read(location, **described)
    counts = np.fromfile(location, "<i2").reshape(len(recording), -1)
    return counts[:, : recording.shape[1]], recording.channels, recording.rate


def run_live(backend, arguments, is_paced):
    """Returns the spikes, the look-ahead, and for each block its work and its lateness."""
    counts, channels, rate_hz = stored_signal(arguments)
    stream = gstdsp.Stream("dspsort", channels=channels, rate=rate_hz, gain=UV_PER_COUNT, backend=backend)
    frames = round(rate_hz * (0.001 if is_paced else 0.1))
    times_s, found = np.zeros((-(-len(counts) // frames), 2)), []
    # Python's collector would stop the stream for tens of milliseconds.
    gc.disable()
    start_s = time.perf_counter()
    for index, first in enumerate(range(0, len(counts), frames)):
        block, due_s = np.array(counts[first : first + frames]), start_s + (first + frames) / rate_hz
        if is_paced:
            time.sleep(max(due_s - time.perf_counter(), 0))
        began_s = time.perf_counter()
        spikes = stream.push(block)
        times_s[index] = time.perf_counter() - np.array([began_s, due_s])
        found.append(spikes[["frame", "unit"]].tolist())
    gc.enable()
    spikes = np.array(list(itertools.chain(*found)), [("frame", "i8"), ("unit", "i4")])
    return spikes, stream.latency, times_s


def from_frame(spikes, first):
    return {name: spikes[name][spikes["frame"] >= first] for name in ("frame", "unit")}


def benchmark(options):
    backends = usable_backends(options.backends)
    scores = "Well detected, offline", "Well detected, live", "False or redundant, live"
    timings = [] if options.fast else ["Work, median, µs", "99%", "Lateness, 99%, ms", "Most"]
    print_header("Case", "Seed", "Back end", "True units", *scores, "Look-ahead, ms", "Cores busy", *timings)
    for case, seed in itertools.product(options.cases.split(","), options.seeds.split(",")):
        arguments, truth, seconds, _ = (make_cells if case in CELLS else make_generated)(
            case, int(seed), options.seconds
        )
        rate_hz = int(rate[1]) if (rate := re.search(r"rate=(\d+)", CELLS.get(case, ""))) else RATE_HZ
        half = seconds * rate_hz / 2
        offline = score(from_frame(truth, half), from_frame(run_ours(backends[-1], arguments)[0], half), rate_hz)
        for backend in backends:
            before_s = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
            spikes, look_ahead_s, times_s = run_live(backend, arguments, not options.fast)
            cores = (sum(resource.getrusage(resource.RUSAGE_SELF)[:2]) - before_s) / seconds
            live = score(from_frame(truth, half), from_frame(spikes, half), rate_hz)
            work_s, lateness_s = times_s[int(len(times_s) * spikes["frame"][0] / (2 * half)) :].T
            timed = [*np.percentile(work_s, [50, 99]) * 1e6, *np.percentile(lateness_s, [99, 100]) * 1e3]
            counts = len(live.true), offline.well_detected, live.well_detected, live.junk
            figures = look_ahead_s * 1e3, cores, *timed[: len(timings)]
            print_row(case, seed, backend, *map(str, counts), *(f"{figure:.3g}" for figure in figures))


def main():
    parser = argparse.ArgumentParser("tests/bench/run live_sorting", description=__doc__)
    parser.add_argument("--backends", default="cpu,cuda", help="the last also sorts offline [%(default)s]")
    parser.add_argument("--cases", default="drift-64", help="[%(default)s]")
    parser.add_argument("--seeds", default="1", help="[%(default)s]")
    parser.add_argument("--seconds", type=float, help="in place of each case's own length")
    parser.add_argument("--fast", action="store_true")
    run_in_scratch_folder(benchmark, parser)


if __name__ == "__main__":
    main()
