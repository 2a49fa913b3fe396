"""Times gst-launch-1.0 from its start to the spike chain's first event, on a cached file of 384 channels.

The chain either loads a saved calibration, or first learns from two seconds. A bare context is what the GPU's driver
takes to open the device in a program that does nothing else.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from pipelines import SPIKE_CHAIN, Launcher
from report import print_header, print_host, print_row, usable_backends


def chain_with(matrix, noise):
    return SPIKE_CHAIN.replace("neighbours=32", matrix) + f" {noise}"


def first_event_s(backend, chain):
    line = f"dspfilesrc location=test.dat ! dspcontext backend={backend} ! {chain} ! dspeventsink location=-"
    start = time.perf_counter()
    with subprocess.Popen(["gst-launch-1.0", "-q", *line.split()], stdout=subprocess.PIPE) as process:
        _, event = process.stdout.readline(), process.stdout.readline()
        seconds = time.perf_counter() - start
        process.kill()
    assert event[:1].isdigit()
    return seconds


def bare_context_s(backend):
    return float(
        subprocess.check_output(
            [sys.executable, "-S", Path(__file__).parent / "peer_programs/bare_context.py", backend]
        )
    )


def main():
    parser = argparse.ArgumentParser("tests/bench/run start_up", description=__doc__)
    parser.add_argument("--backends", default="cpu,vulkan,cuda", help="[%(default)s]")
    parser.add_argument("--runs", type=int, default=5, help="of which the median is shown [5]")
    options = parser.parse_args()

    def median_ms(measure, *arguments):
        return f"{statistics.median(measure(*arguments) for _ in range(options.runs)) * 1e3:.0f}"

    print_host()
    backends = usable_backends(options.backends)
    print_header("To the first event, ms", "Saved calibration", "Learning", "A bare context")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Launcher("cpu")("dsptestsrc duration=3 ! dspfilesink location=test.dat format=S16LE")
        saving = chain_with("neighbours=32 save-file=matrix.npy", "save-file=noise.npy")
        Launcher("cpu")(f"dspfilesrc location=test.dat ! {saving} ! fakesink")
        for backend in backends:
            print_row(
                backend,
                median_ms(first_event_s, backend, chain_with("matrix-file=matrix.npy", "noise-file=noise.npy")),
                median_ms(first_event_s, backend, SPIKE_CHAIN),
                "" if backend == "cpu" else median_ms(bare_context_s, backend),
            )


if __name__ == "__main__":
    main()
