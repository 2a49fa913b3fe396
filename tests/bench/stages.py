"""Times each stage on a block that is already on the device, and compares it with a plain copy and with a peer.

The peer is NumPy or SciPy on the CPU, and CuPy and PyTorch on a GPU, in float32, in whichever memory order is faster
for it. The reported difference is the largest between our output and the peer's, away from the ends, relative to the
peak. More than 1e-3 is an error.
"""

import argparse
import functools
import importlib
import re
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import recordings
from pipelines import Launcher
from report import check_agreement, print_header, print_host, print_row, usable_backends
from stage_case import Case
from stage_peers import peers_of, time_peer

LOCATION = "bench_g0_t0.imec0.ap.bin"


def make_block(channels, frames):
    """Noise on the first channels of a Neuropixels 1.0 probe: its source, and its samples. A 385th is a sync word."""
    counts = np.random.default_rng(1).standard_normal((frames, channels), "f4") * 20
    keys = recordings.np1_keys([500] * min(channels, 384), sync_words=int(channels == 385))
    recordings.write_spikeglx(LOCATION, counts.round(), keys)
    # The filter makes floats of the counts, without their ties.
    source = f"dspfilesrc location={LOCATION} select=all block-frames={frames} ! dspiir highpass=30 order=1"
    return source, Launcher("cpu").signals(source)[0]


def all_cases(channels):
    groups = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("*.py"))
    cases = [case for group in groups for case in importlib.import_module(f"cases.{group}").cases(channels)]
    # A stage that has no case with a peer is timed alone, on the typical line that the registry has for it.
    covered = {word for case in cases for word in case.stage.split()}
    # These need a whole recording or its templates. The benchmarks sorting and matching time them.
    covered |= {"dspmotion", "dspsort", "dspmatch"}
    usages = Launcher("cpu")(program=["bench-stages", "--usages"]).stdout.splitlines()
    return cases + [Case(name, stage) for name, stage in (row.split("\t") for row in usages) if name not in covered]


def difference(ours, theirs):
    frames = min(len(ours), len(theirs))
    middle, theirs = slice(frames // 4, frames - frames // 4), theirs.reshape(len(theirs), -1)
    return np.abs(ours[middle] - theirs[middle]).max() / np.abs(theirs[middle]).max()


def write_outputs(launch, source, cases):
    """Several share a process, since opening a GPU takes longer than they do."""
    files = {case.name: f"output{index}.npy" for index, case in enumerate(cases)}
    lines = [f"{source} ! {case.stage} ! dspfilesink location={files[case.name]} overwrite=true" for case in cases]
    for first in range(0, len(lines), 6):
        launch(*lines[first : first + 6])
    return files


def peer_cells(peer, case, samples, seconds, output):
    if not peer.prepare(case):
        return ["", "", ""]
    try:
        peer_s, theirs = time_peer(peer, case, samples)
    except (AttributeError, NotImplementedError, MemoryError) as lack:
        return [type(lack).__name__, "", ""]
    times = [f"{peer_s * 1e6:.0f}", f"{peer_s / seconds:.1f}"]
    if not output or peer.name in case.unlike:
        return [*times, ""]
    apart = difference(np.load(output, mmap_mode="r"), peer.to_numpy(theirs))
    check_agreement(f"{case.name}, beside {peer.name}", apart)
    return [*times, f"{apart:.0e}"]


def benchmark(backend, cases, block, has_peer):
    launch, peers = Launcher(backend), peers_of(backend) if has_peer else []
    source, samples = block
    run = launch(program=["bench-stages", source, *(case.stage for case in cases)])
    device, _, copy_s, *results = run.stdout.splitlines()
    copy_s = float(copy_s)
    title = "{}, {}, {} x {}".format(backend, device, *reversed(samples.shape))
    print_header(
        title, "µs", "Copies", *(cell for peer in peers for cell in (f"{peer.name}, µs", "Times as fast", "Difference"))
    )
    print_row("copy", f"{copy_s * 1e6:.0f}", "1.00")
    timed = []
    for case, result in zip(cases, results, strict=True):
        if result[0].isdigit():
            timed.append((case, float(result)))
        else:
            print_row(case.name, result)
    outputs = write_outputs(launch, source, [case for case, _ in timed if peers and case.peer and case.is_comparable])
    for case, seconds in timed:
        cells = [cell for peer in peers for cell in peer_cells(peer, case, samples, seconds, outputs.get(case.name))]
        print_row(case.name, f"{seconds * 1e6:.0f}", f"{seconds / copy_s:.2f}", *cells)


def main():
    parser = argparse.ArgumentParser("tests/bench/run stages", description=__doc__)
    parser.add_argument("--backends", default="cpu,vulkan,cuda", help="[%(default)s]")
    parser.add_argument("--shapes", default="384x60000,2x10000000", help="channels by frames [%(default)s]")
    parser.add_argument("--only", default="", help="a regular expression for the names of stages")
    parser.add_argument("--no-peers", action="store_true", help="time our stages alone")
    options = parser.parse_args()

    np.seterr(all="ignore")
    print_host()
    backends = usable_backends(options.backends)
    is_wanted = functools.partial(re.search, options.only)
    for shape in options.shapes.split(","):
        channels, frames = map(int, shape.split("x"))
        # The peers know nothing of sync words.
        has_peer = not options.no_peers and channels != 385
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            block = make_block(channels, frames)
            cases = [case for case in all_cases(channels) if is_wanted(case.name)]
            for backend in backends:
                benchmark(backend, cases, block, has_peer)


if __name__ == "__main__":
    main()
