"""Times each recipe, from a cached file to a file, beside the package that it reproduces.

Our time is the whole script's, with its start and its learning, and is the median of three runs. The peer is handed
what ours learned, and batches of 60000 frames as floats in memory, on as many threads as there are cores; it writes
nothing, and its first call is not timed. CatGT, where it is on the PATH, goes from file to file and is timed as we are.
It is compared between the artefacts, on all channels, also those that it shifts wrongly.
"""

import argparse
import importlib.util
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np

import faulty_probe
import recipe_peers
from pipelines import Launcher
from report import CORES, print_header, print_host, print_row, usable_backends

SCRIPTS = Path(__file__).resolve().parents[2] / "examples/recipes"


def median_time(work, outputs):
    """Each run starts without the files that match `outputs`. Those of the last are left."""
    times = []
    for _ in range(3):
        for old in Path().glob(outputs):
            old.unlink()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def time_ours(backend, name):
    program = [str(SCRIPTS / name), faulty_probe.LOCATION, "out.npy"]
    return median_time(lambda: Launcher(backend)(program=program), "out.*")[0]


def run_catgt(counts, rate_hz):
    """Its time, and its difference from ours; None if it is not installed."""
    if not shutil.which("CatGT"):
        return None
    taken_s, (theirs, _) = median_time(lambda: recipe_peers.catgt_itself("faulty"), "*_tcat.*")
    ours = np.load("out.npy", mmap_mode="r")
    spans = [slice(first, first + rate_hz * 9 // 10) for first in range(rate_hz // 2, len(counts) - rate_hz, rate_hz)]
    return taken_s, f"{max(np.abs(ours[span] - theirs[span]).max() for span in spans)} counts"


def run_package(name, counts, rate_hz):
    """Its time, and its difference from ours; None if it is not installed."""
    peer, learned, package = recipe_peers.RECIPES[name]
    if not importlib.util.find_spec(package):
        return None
    given, ours = np.load(f"out.npy.{learned}.npy"), np.load("out.npy", mmap_mode="r")
    peer(faulty_probe.described(counts[:9000], rate_hz), given)
    taken_s, differences = 0, []
    for first in range(0, len(counts), 60000 * CORES):
        starts = range(first, min(first + 60000 * CORES, len(counts)), 60000)
        batches = [faulty_probe.described(counts[start : start + 60000], rate_hz) for start in starts]
        begun = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            results = list(pool.map(lambda batch: peer(batch, given), batches))
        taken_s += time.perf_counter() - begun
        columns, margin = (given != 3, 12000) if name == "ibl-lfp" else (slice(None), 3000)
        differences += [
            recipe_peers.relative_difference(ours[start : start + len(theirs), columns], theirs[:, columns], margin)
            for start, theirs in zip(starts, results, strict=True)
        ]
    return taken_s, f"{max(differences):.3%}"


def peer_cells(name, counts, rate_hz, ours_s):
    result = run_catgt(counts, rate_hz) if name == "catgt" else run_package(name, counts, rate_hz)
    if not result:
        return []
    taken_s, difference = result
    return [f"{len(counts) / rate_hz / taken_s:.2f}", f"{taken_s / ours_s:.1f}", difference]


def main():
    parser = argparse.ArgumentParser("tests/bench/run recipes", description=__doc__)
    parser.add_argument("--backends", default="cpu,cuda", help="the peers are compared with the last [%(default)s]")
    parser.add_argument("--seconds", type=int, default=60, help="of the spike band; the LFP has four times that [60]")
    parser.add_argument("--no-peers", action="store_true", help="time ours alone")
    options = parser.parse_args()
    print_host()
    backends = usable_backends(options.backends)
    print_header(
        "Recipe", *(f"Times real time, {backend}" for backend in backends), "The peer", "Times as fast", "Difference"
    )
    for names, seconds, rate_hz in [
        (["spikeinterface", "kilosort4", "ibl-ap", "catgt"], options.seconds, 30000),
        (["ibl-lfp"], 4 * options.seconds, 2500),
    ]:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            counts = faulty_probe.write(seconds, rate_hz)
            for name in names:
                times = [time_ours(backend, name) for backend in backends]
                peer = [] if options.no_peers else peer_cells(name, counts, rate_hz, times[-1])
                print_row(name, *(f"{seconds / one:.1f}" for one in times), *peer)


if __name__ == "__main__":
    main()
