"""Times the Python package beside the pipeline, SciPy and SpikeInterface, on 384 channels at 30 kHz.

Each figure is the best of several runs. The pipeline reads the same samples from a cached file, and its start-up is not
counted. Python's time includes making the chain and the result. So that both keep what they compute, the pipeline
writes its result to a cached file. SciPy and SpikeInterface get only the first 10 s. SpikeInterface and gst-dsp both
save float32 in µV, in chunks of one second.
"""

import argparse
import dataclasses
import functools
import importlib.util
import shutil
import tempfile
import time
from contextlib import chdir

import numpy as np
from scipy import signal

import gstdsp
from meter import stream_seconds
from pipelines import SPIKE_CHAIN, Launcher
from report import CORES, check_agreement, print_header, print_host, print_row, usable_backends

RATE_HZ, UV_PER_COUNT, FILE = 30000, 2.34375, "bench_g0_t0.imec0.ap.bin"
PEER_S = 10
BAND_PASS = "dspiir highpass=300 lowpass=6000 zero-phase=true"


def best(work, runs):
    """The shortest time, and the last result."""
    times_s = []
    for _ in range(runs):
        result, start = None, time.perf_counter()
        result = work()
        times_s.append(time.perf_counter() - start)
    return min(times_s), result


def difference(ours, theirs):
    return np.abs(ours - theirs).max() / np.abs(theirs).max()


def time_arrays(backend, seconds, runs):
    counts = np.fromfile(FILE, "<i2").reshape(seconds * RATE_HZ, -1)
    table = [dataclasses.replace(channel, gain=UV_PER_COUNT) for channel in gstdsp.read(FILE).channels]
    options = {"rate": RATE_HZ, "channels": table, "backend": backend, "progress": False}
    works = [("Spike chain", SPIKE_CHAIN, "dspeventsink"), ("Zero-phase band-pass", BAND_PASS, "dspfilesink")]
    for name, line, sink in works:
        launch = f"dspfilesrc location={FILE} ! {line} ! {sink} location={sink}.npy overwrite=true"
        pipeline_s = min(stream_seconds(Launcher(backend)(launch)) for _ in range(runs))
        ours_s, result = best(functools.partial(gstdsp.process, counts, line, **options), runs)
        on_gpu = scipy = ""
        if backend == "cuda" and importlib.util.find_spec("cupy"):
            work = functools.partial(gstdsp.process, importlib.import_module("cupy").asarray(counts), line, **options)
            on_gpu = f"{seconds / best(work, runs)[0]:.1f}"
        if line == BAND_PASS:
            sections = signal.butter(5, (300, 6000), "bandpass", fs=RATE_HZ, output="sos").astype("f4")
            rows = np.ascontiguousarray(counts[: PEER_S * RATE_HZ].T * np.float32(UV_PER_COUNT))
            scipy_s, wanted = best(functools.partial(signal.sosfiltfilt, sections, rows), 1)
            check_agreement(name, difference(result[:RATE_HZ], wanted.T[:RATE_HZ]))
            scipy = f"{rows.shape[1] / RATE_HZ / scipy_s:.1f}"
        speeds = (f"{seconds / ours_s:.1f}", f"{seconds / pipeline_s:.1f}", f"{pipeline_s / ours_s:.0%}")
        print_row(name, backend, *speeds, on_gpu, scipy)


def time_small_calls(backend):
    """A block of 1 ms through a causal band-pass, with its state kept."""
    block = np.random.default_rng(0).normal(0, 20, (30, 96)).astype("f4")
    stream = gstdsp.Stream("dspiir highpass=300 lowpass=6000", channels=96, rate=RATE_HZ, backend=backend)
    sections = signal.butter(5, (300, 6000), "bandpass", fs=RATE_HZ, output="sos").astype("f4")
    state = np.zeros((len(sections), 2, 96), "f4")
    medians_us = [
        np.median([best(call, 1)[0] for _ in range(2000)]) * 1e6
        for call in (lambda: stream.push(block), lambda: signal.sosfilt(sections, block, axis=0, zi=state))
    ]
    print_row(backend, *(f"{median:.0f}" for median in medians_us))


def time_saving(seconds, runs):
    import spikeinterface.full as si

    raw = si.read_spikeglx(".", stream_id="imec0.ap").frame_slice(0, seconds * RATE_HZ)

    def theirs():
        return si.common_reference(si.bandpass_filter(si.scale_to_uV(raw), 300, 6000))

    def save(make, jobs):
        shutil.rmtree("saved", ignore_errors=True)
        saved = make().save(folder="saved", n_jobs=jobs, chunk_duration="1s", progress_bar=False, verbose=False)
        return np.array(saved.get_traces(0, RATE_HZ + 5000, RATE_HZ + 10000))

    for jobs in (1, CORES):
        ours_s, ours = best(
            lambda jobs=jobs: save(lambda: gstdsp.spikeinterface.apply(raw, f"{BAND_PASS} ! dspreference"), jobs), runs
        )
        theirs_s, wanted = best(lambda jobs=jobs: save(theirs, jobs), 1)
        check_agreement("Saving", difference(ours, wanted))
        print_row(str(jobs), f"{seconds / ours_s:.1f}", f"{seconds / theirs_s:.1f}", f"{theirs_s / ours_s:.1f}")


def main():
    parser = argparse.ArgumentParser("tests/bench/run python", description=__doc__)
    parser.add_argument("--backends", default="cpu,cuda", help="[%(default)s]")
    parser.add_argument("--seconds", type=int, default=20, help="[%(default)s]")
    parser.add_argument("--runs", type=int, default=5, help="[%(default)s]")
    options = parser.parse_args()
    print_host()
    backends = usable_backends(options.backends)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Launcher("cpu")(f"dsptestsrc duration={options.seconds} ! dspfilesink location={FILE}")
        print_header("Times real time", "Back end", "`process`", "Pipeline", "Share", "On a CuPy array", "SciPy")
        for backend in backends:
            time_arrays(backend, options.seconds, options.runs)
        print_header("Back end", "`Stream.push`, µs", "SciPy's `sosfilt`, µs")
        for backend in backends:
            time_small_calls(backend)
        print_header("Jobs", "`apply(...).save()`, times real time", "SpikeInterface alone", "Times as fast")
        time_saving(min(options.seconds, PEER_S), options.runs)


if __name__ == "__main__":
    main()
