"""Measures the time and the peak memory of a program."""

import contextlib
import re
import shutil
import subprocess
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
GPU_WATCH = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=200"]


class Timing(NamedTuple):
    stream_s: float
    start_up_s: float
    peak_bytes: int = 0
    device: str = ""


def stream_seconds(run):
    clock = re.search(r"Execution ended after (\d+):(\d+):([\d.]+)", run.stdout).groups()
    return np.dot([3600, 60, 1], np.array(clock, float))


@contextlib.contextmanager
def gpu_bytes(backend):
    """Gives a list that afterwards has readings of the memory in use, if that back end runs on NVIDIA's GPU."""
    readings = []
    if backend == "cpu" or not shutil.which(GPU_WATCH[0]):
        yield readings
        return
    with subprocess.Popen(GPU_WATCH, stdout=subprocess.PIPE) as watch:
        try:
            yield readings
        finally:
            watch.terminate()
        readings += [int(line) << 20 for line in watch.stdout]


def metered(launch, *chains):
    """For a pipeline with a dspcontext."""
    run = launch(*chains, program=[sys.executable, "-S", "-c", METER, "gst-launch-1.0", "--no-fault"])
    stream_s = stream_seconds(run)
    wall_s, peak_bytes = re.search(r"metered (\S+) (\d+)", run.stdout).groups()
    device = re.search(r'name=\(string\)(".*?"|[^,;]*)', run.stdout)[1].strip('"').replace("\\", "")
    return Timing(stream_s, float(wall_s) - stream_s, int(peak_bytes), device)
