"""Runs the scripts under examples/python."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import gstdsp
from peers import peer
from pipelines import eventually
from project import ROOT

EXAMPLES = ROOT / "examples/python"


def test_the_notebook_finds_most_of_ten_cells_and_plots_them(launch_on_cpu):
    run = launch_on_cpu(program=[sys.executable, str(EXAMPLES / "raw_to_units.py")], environment={"MPLBACKEND": "agg"})
    good, _, units = run.stdout.splitlines()[-1].split()[:3]
    assert 7 <= int(good) <= int(units) <= 11
    assert imread("units.png").shape[:2] == (400, 1400)


@pytest.mark.own_network
@pytest.mark.slow
def test_a_cluster_sorts_each_tetrode_as_one_process_does_though_a_worker_is_killed(launch_on_cpu):
    distributed = peer("distributed")
    launch_on_cpu("dsptestsrc wave=cells probe=tetrodes channels=16 duration=30 ! dspfilesink location=cells.dat")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        ThreadPoolExecutor() as background,
    ):
        example = [sys.executable, str(EXAMPLES / "sort_on_a_cluster.py"), "--scheduler", cluster.scheduler_address]
        run = background.submit(launch_on_cpu, "--threads 1 sorted cells.dat", program=example)
        worker = next(iter(cluster.scheduler.workers.values()))
        eventually(lambda: worker.executing)
        os.kill(worker.pid, signal.SIGKILL)
        run.result()
        assert worker.address not in cluster.scheduler.workers
    for shank in range(4):
        gstdsp.sort("cells.dat", f"alone{shank}", select=f"group:{shank}", threads=1, progress=False)
        for name in ("spike_frames.npy", "spike_clusters.npy"):
            wanted = np.load(Path(f"alone{shank}", name))
            assert len(wanted) > 100
            np.testing.assert_array_equal(np.load(Path(f"sorted/cells.dat/shank{shank}", name)), wanted)
