"""Times the spike chain on int16 blocks in pinned host memory, for several numbers of channels and of threads.

One block, of the size that a source would choose, is sent repeatedly, so no file is read. The stages are calibrated
before the timing starts. On a GPU, the upload alone is timed for comparison.
"""

import argparse
import os
from typing import NamedTuple

from pipelines import SPIKE_CHAIN, Launcher
from report import CORES, print_header, print_host, print_row, usable_backends
from stage_case import RATE_HZ

CHAIN = SPIKE_CHAIN.replace("dspwhiten", "dspwhiten calibration=0.05") + " calibration=0.05"


class Pace(NamedTuple):
    device: str
    frame_s: float
    upload_frame_s: float


def pace(backend, channels, threads=CORES):
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))
    program = ["taskset", "--cpu-list", cores, "bench-stages", f"dsptestsrc channels={channels} num-buffers=1", CHAIN]
    device, frames, upload_s, chain_s = Launcher(backend)(program=program).stdout.splitlines()
    return Pace(device, float(chain_s) / int(frames), float(upload_s) / int(frames))


def by_channels(backend, counts):
    paces = {channels: pace(backend, channels) for channels in counts}
    print_header(f"{backend}, {paces[counts[0]].device}", *(f"{channels} channels" for channels in counts))
    print_row("Times real time", *(f"{1 / RATE_HZ / one.frame_s:.1f}" for one in paces.values()))
    print_row("Picoseconds a sample", *(f"{one.frame_s / channels * 1e12:.0f}" for channels, one in paces.items()))
    if backend != "cpu":
        print_row("Of the upload's rate", *(f"{one.upload_frame_s / one.frame_s:.0%}" for one in paces.values()))


def by_threads():
    counts = sorted({CORES, *(2**power for power in range(CORES.bit_length()))})
    times = [pace("cpu", 384, threads).frame_s for threads in counts]
    print_header("Threads, at 384 channels", *map(str, counts))
    print_row("Times real time", *(f"{1 / RATE_HZ / frame_s:.1f}" for frame_s in times))
    print_row("Times one thread", *(f"{times[0] / frame_s:.1f}" for frame_s in times))


def main():
    parser = argparse.ArgumentParser("tests/bench/run scaling", description=__doc__)
    parser.add_argument("--backends", default="cpu,vulkan,cuda", help="[%(default)s]")
    parser.add_argument("--channels", default="64,384,385,1536,6144", help="[%(default)s]")
    options = parser.parse_args()
    print_host()
    for backend in usable_backends(options.backends):
        by_channels(backend, [int(count) for count in options.channels.split(",")])
        if backend == "cpu":
            by_threads()


if __name__ == "__main__":
    main()
