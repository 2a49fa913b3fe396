"""dspfilesrc on recordings that are still being written, and at their true pace."""

import signal
import time
from pathlib import Path

import numpy as np
import pytest

import expected
import lab_files
import recordings
from agreement import assert_close
from pipelines import eventually

COUNTS = recordings.spiking_counts(6000, 9)
DATA = Path("run_g0_t0.imec0.ap.bin")


def frames_in(location):
    try:
        return len(np.load(location))
    except (OSError, ValueError, EOFError):
        return 0


def grow(path, stored, output):
    """In pieces that cut frames. Each must have come out before the next is written."""
    frame_bytes = len(stored) // len(COUNTS)
    for end in [*range(path.stat().st_size + 20011, len(stored), 20011), len(stored)]:
        with path.open("ab") as file:
            file.write(stored[file.tell() : end])
        eventually(lambda end=end: frames_in(output) == end // frame_bytes)


def begin_spikeglx(frames):
    return recordings.neuropixels("run", COUNTS[:frames], 1, fileSizeBytes=None)


def test_spikeglx_is_read_as_it_grows_and_ends_when_its_header_is_closed(launch_on_cpu):
    whole = recordings.neuropixels("run", COUNTS, 1)
    closed = DATA.with_suffix(".meta").read_text()
    begin_spikeglx(0)
    with launch_on_cpu.start(
        f"{whole.source} follow=true timeout=200 ! dspiir highpass=300 ! dspfilesink location=o.npy"
    ) as run:
        grow(DATA, COUNTS.tobytes(), "o.npy")
        DATA.with_suffix(".meta").write_text(closed)
        assert run.finish().warnings == []
    assert_close(np.load("o.npy"), expected.iir(whole, highpass=300), whole)


def test_open_ephys_is_read_as_it_grows_and_ends_with_a_warning_once_it_stands_still(launch_on_cpu):
    channels = [(f"CH{index}", 0.195, "uV") for index in range(9)]
    lab_files.open_ephys(Path("node"), COUNTS[:10], channels)
    with launch_on_cpu.start("dspfilesrc location=node follow=true timeout=3 ! dspfilesink location=o.npy") as run:
        grow(next(Path("node").rglob("continuous.dat")), COUNTS.tobytes(), "o.npy")
        ending, doubt = run.finish().warnings
    assert "has not grown for timeout=3 s, so it counts as ended after 6000 frames" in ending
    assert "sample_numbers.npy numbers 10 frames" in doubt
    np.testing.assert_allclose(np.load("o.npy"), COUNTS * 0.195, rtol=1e-6)


def test_a_recording_that_does_not_exist_yet_is_waited_for(launch):
    with launch.start(
        f"dspfilesrc location={DATA} select=all follow=true timeout=200 ! dspfilesink location=o.npy"
    ) as run:
        time.sleep(0.3)
        whole = recordings.neuropixels("run", COUNTS, 1)
        run.finish()
    np.testing.assert_allclose(np.load("o.npy"), whole.samples, rtol=1e-6)


def test_a_live_follower_begins_at_the_present_end_and_ctrl_c_ends_its_wait(launch_on_cpu):
    source = begin_spikeglx(1000).source
    line = f"-e {source} follow=true is-live=true timeout=200 ! dspcrossings bit=0 direction=both"
    with launch_on_cpu.start(line, "! dspeventsink location=o.npy") as run:
        run.await_words("Setting pipeline to PLAYING")
        with DATA.open("ab") as file:
            file.write(COUNTS[1000:].tobytes())
        edges = 1001 + np.flatnonzero(np.diff(COUNTS[1000:, -1] & 1))
        eventually(lambda: frames_in("o.npy") == len(edges))
        run.process.send_signal(signal.SIGINT)
        run.finish()
    np.testing.assert_array_equal(np.load("o.npy")["frame"], edges)


@pytest.mark.parametrize(
    ("damage", "words"), [(Path.unlink, "does not exist"), (lambda path: path.write_bytes(b""), "has shrunk")]
)
def test_a_recording_that_vanishes_is_an_error_and_what_came_is_kept(launch_on_cpu, damage, words):
    source = begin_spikeglx(1000).source
    with launch_on_cpu.start(f"{source} follow=true timeout=2 ! dspfilesink location=o.npy") as run:
        eventually(lambda: frames_in("o.npy") == 1000)
        damage(DATA)
        assert words in run.wait().error
    assert frames_in("o.npy") == 1000


def test_what_cannot_be_followed_is_refused(launch_on_cpu):
    assert "absent.bin does not exist" in launch_on_cpu.refusal(
        "dspfilesrc location=absent.bin follow=true timeout=0.1"
    )
    assert "cannot be followed" in launch_on_cpu.refusal("dspfilesrc location=a.dat follow=true layout=non-interleaved")
    assert "without follow=true" in launch_on_cpu.refusal("dspfilesrc location=a.dat timeout=1")
    assert "without is-live=true" in launch_on_cpu.refusal("dspfilesrc location=a.dat when-late=drop")


def test_a_replay_is_never_faster_than_the_recording_and_gives_its_frames(launch):
    whole = recordings.npy("slow", COUNTS, 5000)
    begun = time.monotonic()
    (replayed,) = launch.signals(f"{whole.source} is-live=true start=0.6 block-frames=50")
    assert time.monotonic() - begun >= 0.6
    np.testing.assert_array_equal(replayed, COUNTS[3000:])


def test_a_live_follower_that_falls_behind_drops_and_counts(launch_on_cpu):
    line = f"{begin_spikeglx(0).source} follow=true is-live=true when-late=drop max-lag=0.1 timeout=2"
    with launch_on_cpu.start(line, "! identity sleep-time=1000000 ! dspfilesink location=o.npy") as run:
        run.await_words("Setting pipeline to PLAYING")
        DATA.write_bytes(COUNTS[:100].tobytes())
        time.sleep(0.3)
        with DATA.open("ab") as file:
            file.write(COUNTS[100:].tobytes() + b"cut")
        warnings = run.finish().warnings
    assert "5900 frames were dropped" in warnings[0]
    assert "ends 3 bytes into a frame" in warnings[-1]
