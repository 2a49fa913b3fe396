"""A fault outside a running pipeline gives an error or a warning with a count, and what was written is kept.

test_long_runs.py covers signal files on a full disk, and test_packets.py a sender or receiver that is killed.
"""

import os
from pathlib import Path

import numpy as np
import pytest

import recordings
from agreement import places
from pipelines import eventually, with_file_limit


def test_an_input_that_shrinks_is_an_error_and_the_frames_before_it_are_kept(launch_on_cpu):
    counts = np.random.default_rng(0).integers(1, 1000, (2_000_000, 4), "<i2")
    counts.tofile("in.dat")
    os.mkfifo("gate")
    line = (
        "dspfilesrc location=in.dat channels=4 rate=30000 block-frames=1000 ! tee name=t",
        "t. ! dspfilesink location=out.npy  t. ! filesink location=gate async=false",
    )
    with launch_on_cpu.start(*line) as running, open("gate", "rb") as gate:
        # The pipeline has begun, and cannot get far until the rest is read.
        gate.read(8)
        os.truncate("in.dat", counts.nbytes // 2 + 3)
        gate.read()
        run = running.wait()
    assert run.refused
    assert "in.dat was cut short" in run.error
    np.testing.assert_array_equal(np.load("out.npy"), counts[:1_000_000])


@pytest.mark.parametrize("extension", [".csv", ".npy"])
def test_events_on_a_full_disk_are_an_error_and_whole_ones_are_kept(launch_on_cpu, extension):
    line = "dsptestsrc channels=96 block-frames=1000 ! dspiir highpass=300 ! dspdetect threshold=3 calibration=0.1"
    [wanted] = launch_on_cpu.events(line)
    run = launch_on_cpu.attempt(f"{line} ! dspeventsink location=cut{extension}", program=with_file_limit(51200))
    assert f"cut{extension} cannot be written" in run.error
    kept = np.load("cut.npy") if extension == ".npy" else np.genfromtxt("cut.csv", delimiter=",", names=True)
    assert 0 < len(kept) < len(wanted)
    assert places(kept) == places(wanted[: len(kept)])
    np.testing.assert_allclose(kept["amplitude"], wanted["amplitude"][: len(kept)], rtol=1e-6)


def test_a_calibration_that_cannot_be_saved_is_an_error_and_the_earlier_one_is_kept(launch_on_cpu):
    np.save("matrix.npy", np.eye(2))
    line = "dsptestsrc channels=96 duration=0.5 ! dspwhiten save-file=matrix.npy overwrite=true ! fakesink"
    assert "matrix.npy cannot be written" in launch_on_cpu.attempt(line, program=with_file_limit(51200)).error
    np.testing.assert_array_equal(np.load("matrix.npy"), np.eye(2))
    assert os.listdir() == ["matrix.npy"]


def test_a_host_that_runs_out_of_memory_at_any_stage_gives_an_error(launch_on_cpu):
    recording = recordings.npy("in", recordings.spiking_counts(60000, 384))
    line = (
        f"{recording.source} block-frames=60000 ! dspcontext threads=2 ! dspiir highpass=300 zero-phase=true",
        "! dspreference ! dspwhiten neighbours=4 calibration=0.1 ! dspfir lowpass=5000 taps=5 ! fakesink",
    )
    failed = set()
    for megabytes in range(100, 3000, 50):
        run = launch_on_cpu.attempt(*line, program=["prlimit", f"--data={megabytes}000000", "gst-launch-1.0"])
        if run.status == 0:
            break
        assert run.refused, run.stdout + run.stderr
        assert "memory" in run.error
        failed.add(run.error.split(":")[0])
    assert run.status == 0
    assert failed >= {"dspiir0", "dspreference0", "dspwhiten0", "dspfir0"}


@pytest.mark.parametrize("policy", ["block", "drop"])
def test_a_stalled_consumer_costs_a_live_stream_only_the_frames_that_are_counted(launch_on_cpu, policy):
    recordings.npy("in", np.tile(np.arange(90000, dtype="f4")[:, None], 8))
    os.mkfifo("gate")
    line = (
        f"dspfilesrc location=in.npy rate=30000 is-live=true when-late={policy} max-lag=0.1 ! tee name=t",
        "t. ! dspfilesink location=out.npy  t. ! filesink location=gate async=false",
    )
    clock = "dsptestsrc channels=1 duration=1 is-live=true ! fakesink"
    with launch_on_cpu.start(*line) as running, open("gate", "rb") as gate:
        eventually(Path("out.npy").exists)
        launch_on_cpu(clock)
        gate.read()
        run = running.finish()
    kept = np.load("out.npy")[:, 0]
    assert np.all(np.diff(kept) > 0)
    if policy == "block":
        assert len(kept) == 90000
        assert any("behind" in warning for warning in run.warnings)
    else:
        assert 0 < 90000 - len(kept) == run.count_in_last_warning("dspfilesrc0")
