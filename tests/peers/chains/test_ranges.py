"""Time ranges that are processed separately can be concatenated into the result of one whole run."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import expected
import recordings
from agreement import assert_close, assert_near, places
from peers import peer
from pipelines import SPIKE_CHAIN, eventually
from project import ROOT

EXAMPLES = ROOT / "examples"


def ranges(recording, seams_s, stage, margin_s=0.05):
    return [f"{recording.source} start={a} stop={b} margin={margin_s} ! {stage}" for a, b in pairwise([0, *seams_s, 0])]


def test_filtered_ranges_join_into_scipys_result(launch):
    recording = recordings.spiking(3, 12000)
    parts = launch.signals(*ranges(recording, [0.01, 0.2, 0.20003], "dspiir highpass=300 lowpass=6000 zero-phase=true"))
    assert [len(part) for part in parts] == [300, 5700, 1, 5999]
    assert_close(np.concatenate(parts), expected.iir(recording, 300, 6000, zero_phase=True), recording)


def test_resampled_ranges_share_no_frame_and_leave_none_out(launch):
    recording = recordings.npy("odd", recordings.spiking_counts(12000, 2), 30000.39)
    parts = launch.signals(*ranges(recording, [0.1, 0.20011, 0.3], "dspresample up=2 down=7"))
    assert_near(np.concatenate(parts), expected.resampled(recording.samples, 2, 7))


def test_no_event_is_lost_or_doubled_at_a_seam(launch):
    recording = recordings.spiking(64, 12000)
    learning = SPIKE_CHAIN.replace("dspwhiten", "dspwhiten save-file=matrix.npy") + " save-file=noise.npy"
    (whole,) = launch.events(f"{recording.source} ! {learning}")
    # Seams on an event, and on the frame after one.
    seams_s = [(whole["frame"][len(whole) * third // 3] + third - 1) / 30000 for third in (1, 2)]
    loading = SPIKE_CHAIN.replace("neighbours=32", "matrix-file=matrix.npy") + " noise-file=noise.npy"
    joined = np.concatenate(launch.events(*ranges(recording, seams_s, loading)))
    assert len(whole) > 100
    assert places(joined) == places(whole)
    np.testing.assert_allclose(joined["amplitude"], whole["amplitude"], atol=1e-3)


@pytest.mark.own_network
@pytest.mark.slow
def test_a_cluster_gives_the_events_of_one_run_though_a_worker_is_killed(launch_on_cpu):
    distributed = peer("distributed")
    made = [recordings.neuropixels(f"run{seed}", recordings.spiking_counts(90000, 16, seed=seed)) for seed in (1, 2)]
    wholes = launch_on_cpu.events(*(f"{recording.source} ! {SPIKE_CHAIN}" for recording in made))
    files = sorted(map(str, Path().glob("*.bin")))
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        ThreadPoolExecutor() as background,
    ):
        example = [sys.executable, str(EXAMPLES / "spikes_on_a_cluster.py"), "--scheduler", cluster.scheduler_address]
        run = background.submit(launch_on_cpu, "--range 0.1", *files, program=example)
        worker = next(iter(cluster.scheduler.workers.values()))
        eventually(lambda: len(worker.has_what) > 3 and worker.processing)
        os.kill(worker.pid, signal.SIGKILL)
        run.result()
        assert worker.address not in cluster.scheduler.workers
    for file, whole in zip(files, wholes, strict=True):
        assert len(whole) > 100
        assert places(np.load(Path(file).with_suffix(".spikes.npy"))) == places(whole)
