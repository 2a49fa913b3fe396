"""Measures the time and the peak memory of a run of gst-launch-1.0."""

import re
import sys
from typing import NamedTuple

import numpy as np

# A process inherits the peak memory of the one that starts it, so a small one does that.
METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("metered", time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


class Timing(NamedTuple):
    stream_s: float
    start_up_s: float
    peak_bytes: int = 0
    device: str = ""


def stream_seconds(run):
    clock = re.search(r"Execution ended after (\d+):(\d+):([\d.]+)", run.stdout).groups()
    return np.dot([3600, 60, 1], np.array(clock, float))


def metered(launch, *chains):
    """For a pipeline with a dspcontext."""
    run = launch(*chains, program=[sys.executable, "-S", "-c", METER, "gst-launch-1.0", "--no-fault"])
    stream_s = stream_seconds(run)
    wall_s, peak_bytes = re.search(r"metered (\S+) (\d+)", run.stdout).groups()
    device = re.search(r'name=\(string\)(".*?"|[^,;]*)', run.stdout)[1].strip('"').replace("\\", "")
    return Timing(stream_s, float(wall_s) - stream_s, int(peak_bytes), device)
