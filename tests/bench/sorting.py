"""Sorts simulated recordings with gst-dsp-sort, and with SpikeInterface's Lupin, and scores both against the truth.

The cases still-N and drift-N come from SpikeInterface's generator: N sites of Neuropixels 1.0, with 80 units for 240 s
or 500 for 600 s, which stand still or zigzag by 20 µm to either side. The cases that start with cells- come from
dsptestsrc wave=cells, with bursts, far cells, coloured noise and positive spikes. A unit is well detected at an
accuracy of 0.8. Speed is that of the whole process, from a cached file. A GPU's memory is the most that nvidia-smi
shows in use, the driver's own included.
"""

import argparse
import itertools
import re
import shutil
import sys
import time
from pathlib import Path

import numpy as np

from meter import METER, gpu_bytes
from pipelines import Launcher
from report import CORES, print_header, print_row, run_in_scratch_folder, usable_backends
from sorting_scores import read_truth, score

RATE_HZ, UV_PER_COUNT = 30000, 2.34375
CELLS = {
    "cells-still": "channels=64",
    "cells-drift": "channels=64 drift=20 drift-period=200",
    "cells-jumps": "channels=64 drift=10 drift-period=200 jump=30 jump-interval=60 drift-gradient=0.3",
    "cells-384": "channels=384 drift=20 drift-period=200 drift-gradient=0.3",
    "cells-four-shanks": "probe=neuropixels-2 channels=128 drift=20 drift-period=200",
    "cells-ultra": "probe=neuropixels-ultra channels=384 drift=10 drift-period=200",
    "cells-linear": "probe=linear channels=32 rate=20000 drift=10 drift-period=200",
    "cells-tetrodes": "probe=tetrodes channels=32 rate=40000",
    "cells-utah": "probe=utah channels=32",
}


def make_generated(case, seed, seconds):
    """Returns the arguments that describe the recording, the true spikes, the length, and the recording for Lupin."""
    import probeinterface
    import spikeinterface.full as si

    channels = int(case.split("-")[1])
    is_long = channels > 128
    seconds = seconds or (600 if is_long else 240)
    rows, columns = np.divmod(np.arange(channels), 2)
    places = np.column_stack([32 * columns + 16 * (1 - rows % 2), 20 * rows]).astype(float)
    probe = probeinterface.Probe()
    probe.set_contacts(places, shapes="square", shape_params={"width": 12})
    probe.set_device_channel_indices(range(channels))
    zigzag = {
        "drift_mode": "zigzag",
        "period_s": 200,
        "t_start_drift": seconds / 10,
        "non_rigid_gradient": 0.5 if is_long else None,
    }
    *made, sorting = si.generate_drifting_recording(
        500 if is_long else 80,
        seconds,
        RATE_HZ,
        probe=probe,
        seed=seed,
        amplitude_std=0.1,
        generate_displacement_vector_kwargs={"drift_start_um": [0, 20], "drift_stop_um": [0, -20], "drift_step_um": 1}
        | {"motion_list": [zigzag]},
        generate_sorting_kwargs={"firing_rates": (0.5, 12.0), "refractory_period_ms": 4.0},
    )
    counts = si.astype(si.scale(made[case.startswith("drift")], 1 / UV_PER_COUNT), "int16", round=True)
    saved = counts.save(folder="recording", overwrite=True, n_jobs=CORES, progress_bar=False, verbose=False)
    probeinterface.write_probeinterface("probe.json", probe)
    spikes = sorting.to_spike_vector()
    arguments = f"channels={channels} rate={RATE_HZ} gain={UV_PER_COUNT} probe-file=probe.json"
    Path("signal.dat").unlink(missing_ok=True)
    Path("signal.dat").symlink_to("recording/traces_cached_seg0.raw")
    return (
        f"signal.dat sorted {arguments}",
        {"frame": spikes["sample_index"], "unit": spikes["unit_index"]},
        seconds,
        saved,
    )


def make_cells(case, seed, seconds):
    import spikeinterface.full as si

    seconds = seconds or 240
    Launcher("cpu")(
        f"dsptestsrc wave=cells {CELLS[case]} duration={seconds} seed={seed} truth-file=truth.csv overwrite=true",
        "! dspfilesink location=cells_g0_t0.imec0.ap.bin overwrite=true",
    )
    recording = si.read_spikeglx(".", stream_id="imec0.ap") if "probe=" not in CELLS[case] else None
    return "cells_g0_t0.imec0.ap.bin sorted", read_truth("truth.csv"), seconds, recording


def run_ours(backend, arguments):
    shutil.rmtree("sorted", ignore_errors=True)
    with gpu_bytes(backend) as readings:
        run = Launcher(backend)(arguments, program=[sys.executable, "-S", "-c", METER, "gst-dsp-sort"])
    wall_s, peak_bytes = re.search(r"metered (\S+) (\d+)", run.stdout).groups()
    found = {"frame": np.load("sorted/spike_frames.npy"), "unit": np.load("sorted/spike_clusters.npy")}
    return found, float(wall_s), int(peak_bytes), max(readings, default=np.nan)


def run_lupin(recording, drifts):
    import spikeinterface.full as si

    jobs = {"n_jobs": CORES, "progress_bar": False}
    # Its motion correction goes by the global settings.
    si.set_global_job_kwargs(**jobs)
    start = time.perf_counter()
    options = {"apply_motion_correction": drifts, "job_kwargs": jobs}
    spikes = si.run_sorter("lupin", recording, "lupin", remove_existing_folder=True, **options).to_spike_vector()
    return {"frame": spikes["sample_index"], "unit": spikes["unit_index"]}, time.perf_counter() - start, np.nan, np.nan


def benchmark(options):
    backends = usable_backends(options.backends)
    counts = "True units", "Well detected", "False or redundant"
    print_header("Case", "Length, s", "Sorter", *counts, "Times real time", "Host memory, GB", "GPU memory, GB")
    for case, length in itertools.product(options.cases.split(","), options.seconds):
        rate = re.search(r"rate=(\d+)", CELLS.get(case, ""))
        results = {}
        for seed in map(int, options.seeds.split(",")):
            make = make_cells if case in CELLS else make_generated
            arguments, truth, seconds, recording = make(case, seed, length)
            runs = {f"gst-dsp, {backend}": run_ours(backend, arguments) for backend in backends}
            if options.lupin and recording:
                runs["Lupin"] = run_lupin(recording, "still" not in case)
            for sorter, (found, wall_s, *memory) in runs.items():
                scored = score(truth, found, int(rate[1]) if rate else RATE_HZ)
                row = [len(scored.true), scored.well_detected, scored.junk, seconds / wall_s, *np.divide(memory, 1e9)]
                results.setdefault(sorter, []).append(row)
        for sorter, rows in results.items():
            print_row(case, f"{seconds:g}", sorter, *(f"{mean:.1f}" for mean in np.mean(rows, axis=0)))


def main():
    parser = argparse.ArgumentParser("tests/bench/run sorting", description=__doc__)
    parser.add_argument("--backends", default="cpu,cuda", help="[%(default)s]")
    parser.add_argument(
        "--cases", default="still-64,drift-64,cells-jumps", help=f"also N=384, {', '.join(CELLS)} [%(default)s]"
    )
    parser.add_argument("--seeds", default="1,2,3", help="the table has their means [%(default)s]")
    parser.add_argument("--seconds", type=float, nargs="+", default=[None], help="in place of each case's own length")
    parser.add_argument("--lupin", action="store_true", help="run Lupin too; it needs numba and PyTorch")
    run_in_scratch_folder(benchmark, parser)


if __name__ == "__main__":
    main()
