"""Times the spike chain on a cached SpikeGLX file of 385 channels at 30 kHz, on each back end and in SpikeInterface.

Start-up is all that a process spends outside its stream: loading, opening the device, and closing again. Learning
the whitening matrix and the noise levels counts as part of our stream. SpikeInterface is given both, and its
imports and its compilation count as its start-up. Events are compared from 1 ms inside each end, and 99.5% must agree.
"""

import argparse
import importlib.metadata
import importlib.util
import os
import tempfile
import time
from contextlib import chdir

import numpy as np

import recordings
from agreement import places, shared_fraction
from meter import Timing, metered
from pipelines import SPIKE_CHAIN, Launcher
from report import CORES, check_agreement, print_header, print_host, print_row, usable_backends


def location(seconds):
    return f"{seconds}s/bench_g0_t0.imec0.ap.bin"


def make_recordings(short_s, long_s):
    """dsptestsrc's signal and a sync word, on a 1.0 probe. The long file repeats the short one."""
    Launcher("cpu")(f"dsptestsrc duration={short_s} ! filesink location=test.raw")
    counts = np.pad(np.fromfile("test.raw", "<i2").reshape(-1, 384), [(0, 0), (0, 1)])
    os.remove("test.raw")
    counts[:, -1] = np.arange(len(counts)) // (recordings.RATE_HZ // 2) % 2 * 64
    for seconds in (short_s, long_s):
        os.mkdir(f"{seconds}s")
        repeats = seconds // short_s
        keys = recordings.np1_keys([500] * 384, sync_words=1)
        recordings.write_spikeglx(location(seconds), counts, keys | {"fileSizeBytes": counts.nbytes * repeats})
        with open(location(seconds), "ab") as file:
            for _ in range(repeats - 1):
                counts.tofile(file)
    os.sync()


def run_ours(backend, seconds, chain=SPIKE_CHAIN):
    return metered(
        Launcher(backend),
        f"dspfilesrc location={location(seconds)} ! dspcontext backend={backend} ! {chain}",
        f"! dspeventsink location={backend}-{seconds}s.npy overwrite=true",
    )


def median_run(backend, seconds, runs):
    return sorted(run_ours(backend, seconds) for _ in range(runs))[runs // 2]


def run_spikeinterface(seconds):
    """Its version, its timing and its events."""
    learning = SPIKE_CHAIN.replace("dspwhiten", "dspwhiten save-file=matrix.npy") + " save-file=noise.npy"
    run_ours("cpu", seconds, learning)

    start = time.perf_counter()
    import spikeinterface.full as si
    from spikeinterface.sortingcomponents.peak_detection import detect_peaks

    stage = si.read_spikeglx(f"{seconds}s", stream_id="imec0.ap")
    stage = si.scale_to_uV(stage)
    stage = si.phase_shift(stage)
    stage = si.bandpass_filter(stage, 300, 6000)
    stage = si.common_reference(stage)
    stage = si.whiten(stage, W=np.load("matrix.npy").T.astype("f4"))

    def detect(recording, jobs):
        settings = {"noise_levels": np.load("noise.npy"), "detect_threshold": 5}
        return detect_peaks(
            recording, "locally_exclusive", settings, job_kwargs={"n_jobs": jobs, "progress_bar": False}
        )

    detect(stage.frame_slice(0, 1000), 1)
    ready = time.perf_counter()
    peaks = detect(stage, CORES)
    timing = Timing(time.perf_counter() - ready, ready - start)
    events = zip(peaks["sample_index"].tolist(), peaks["channel_index"].tolist(), strict=True)
    return importlib.metadata.version("spikeinterface"), timing, list(events)


def away_from_ends(events, seconds):
    """SpikeInterface also reports the filters' transients in the first and last frames, which `border` leaves out."""
    margin = recordings.RATE_HZ // 1000
    return [event for event in events if margin <= event[0] < seconds * recordings.RATE_HZ - margin]


def print_timing(name, seconds, timing):
    memory = f"{timing.peak_bytes / 1e6:.0f} MB" if timing.peak_bytes else ""
    speeds = [f"{seconds / taken_s:.1f}" for taken_s in (timing.stream_s, timing.stream_s + timing.start_up_s)]
    print_row(name, f"{seconds} s", speeds[0], f"{timing.start_up_s:.2f} s", speeds[1], memory)


def benchmark(backends, short_s, long_s, runs):
    make_recordings(short_s, long_s)
    print_header(
        "Back end", "Input", "Times real time", "Start-up", "Times real time, with start-up", "Peak host memory"
    )
    timings = {}
    for backend in backends:
        timing = timings[backend] = median_run(backend, short_s, runs)
        name = f"{backend} ({timing.device})"
        print_timing(name, short_s, timing)
        # Vulkan in software is there for tests, and would take many minutes.
        if "llvmpipe" not in timing.device:
            print_timing(name, long_s, median_run(backend, long_s, runs))

    events = {backend: places(np.load(f"{backend}-{short_s}s.npy")) for backend in backends}
    has_peer = importlib.util.find_spec("spikeinterface") is not None
    if has_peer:
        version, timings["SpikeInterface"], events["SpikeInterface"] = run_spikeinterface(short_s)
        print_timing(f"SpikeInterface {version}, {CORES} jobs, one run", short_s, timings["SpikeInterface"])
    else:
        print(f"\nSpikeInterface is not installed, so the peer is absent and the comparison is with {backends[0]}.")

    base = "SpikeInterface" if has_peer else backends[0]
    print_header(f"On {short_s} s", f"Times as fast as {base}", "Events", f"Same frame and channel as {base}")
    for name, timing in timings.items():
        same = shared_fraction(away_from_ends(events[name], short_s), away_from_ends(events[base], short_s))
        print_row(name, f"{timings[base].stream_s / timing.stream_s:.1f}", str(len(events[name])), f"{same:.2%}")
        check_agreement(f"The events of {name} and {base}", 1 - same, 0.005)


def main():
    parser = argparse.ArgumentParser("tests/bench/run spike_chain", description=__doc__)
    parser.add_argument("--backends", default="cpu,vulkan,cuda", help="[%(default)s]")
    parser.add_argument("--seconds", type=int, default=20, help="of the short file; the long has ten times that [20]")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is shown [3]")
    parser.add_argument("--folder", help="for the files, which take 5.5 GB by default [the temporary folder]")
    options = parser.parse_args()

    print_host()
    print(f"Each figure is the median of {options.runs}.")
    backends = usable_backends(options.backends)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, chdir(folder):
        benchmark(backends, options.seconds, 10 * options.seconds, options.runs)


if __name__ == "__main__":
    main()
