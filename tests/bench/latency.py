"""Times blocks of 1 ms, paced in real time, from their push into an appsrc to their events in an appsink's callback.

The chain is causal, and is calibrated before the timing starts. The same pipeline without stages is timed for
comparison. The look-ahead is the signal that must follow a spike before it can be reported; it adds to these times.
The work is the part of a time after the operating system has woken the pipeline's thread.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pipelines import Launcher
from report import CORES, print_header, print_host, print_row, usable_backends

CHAIN = (
    "! dspphaseshift ! dspiir highpass=300 ! dspreference ! dspwhiten neighbours=32 calibration=0.2 "
    "! dspdetect exclude=0.0003 calibration=0.2"
)


def latency_cells(backend, channels, seconds, stages):
    run = Launcher(backend)(program=["bench-latency", str(channels), str(seconds), stages])
    device, look_ahead_s, events, *times_s = run.stdout.splitlines()
    whole_s, work_s = np.loadtxt(times_s).T
    percentiles = np.r_[np.percentile(whole_s, [50, 99, 99.9, 100]), np.percentile(work_s, [50, 99])] * 1e6
    name, *more = (
        [f"{backend}, {device}", f"{float(look_ahead_s) * 1e3:.2f} ms", events] if stages else ["No stages", "", ""]
    )
    return [name, str(channels), *(f"{value:.0f}" for value in percentiles), *more]


def main():
    parser = argparse.ArgumentParser("tests/bench/run latency", description=__doc__)
    parser.add_argument("--backends", default="cpu,vulkan,cuda", help="[%(default)s]")
    parser.add_argument("--channels", default="384", help="a list of counts [%(default)s]")
    parser.add_argument("--seconds", type=float, default=60, help="of each run [60]")
    options = parser.parse_args()
    print_host()
    backends = usable_backends(options.backends)
    print_header(
        "Pipeline", "Channels", "Median, µs", "99%", "99.9%", "Most", "Work, median", "99%", "Look-ahead", "Events"
    )
    for channels in map(int, options.channels.split(",")):
        # With cores to spare, the empty pipeline runs beside the first of the others.
        with ThreadPoolExecutor(1) as background:
            empty = background.submit(latency_cells, "cpu", channels, options.seconds, "")
            if CORES < 8:
                empty.result()
            for backend in backends:
                print_row(*latency_cells(backend, channels, options.seconds, CHAIN))
            print_row(*empty.result())


if __name__ == "__main__":
    main()
