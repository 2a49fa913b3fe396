"""gstdsp.Stream, which needs no GStreamer, and gstdsp.Pipeline, which runs in it."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import signal

import gstdsp
import recordings
from agreement import assert_near

COUNTS = recordings.spiking_counts(9000, 4)
SIGNAL = {"channels": 4, "rate": 30000.39, "gain": 0.5}
HIGHPASS = signal.butter(5, 300, "highpass", fs=30000.39, output="sos")
CAUSAL = "dspiir highpass=300 initial=rest"


def blocks(x=COUNTS):
    """Of many sizes, empty ones too."""
    return np.split(x, np.sort(np.random.default_rng(0).integers(0, len(x), 60).repeat([2] + [1] * 59)))


def filtered(x):
    return signal.sosfilt(HIGHPASS, x / 2, axis=0)


def test_a_causal_stream_answers_each_block_at_once(backend):
    stream = gstdsp.Stream(CAUSAL, backend=backend, **SIGNAL)
    results = [stream.push(block) for block in blocks()]
    assert list(map(len, results)) == list(map(len, blocks()))
    assert (stream.latency, len(stream.finish())) == (0, 0)
    assert_near(np.concatenate(results), filtered(COUNTS))


def test_held_frames_come_within_the_latency_or_at_the_end():
    stream = gstdsp.Stream("dspiir highpass=300 zero-phase=true", **SIGNAL)
    results = [stream.push(block) for block in blocks()]
    assert 0 < len(COUNTS) - sum(map(len, results)) <= stream.latency * 30001
    assert_near(np.concatenate([*results, stream.finish()]), signal.sosfiltfilt(HIGHPASS, COUNTS / 2, axis=0))
    with pytest.raises(ValueError, match="finished"):
        stream.push(COUNTS)


@pytest.mark.parametrize(("live", "first_frame"), [(True, 3000), (False, 0)])
def test_only_a_live_stream_drops_the_frames_that_it_learns_from(live, first_frame):
    stream = gstdsp.Stream("dspmath operation=demean calibration=0.1", live=live, **SIGNAL)
    assert_near(stream.push(COUNTS), (COUNTS - COUNTS[:3000].mean(axis=0))[first_frame:] / 2)
    assert stream.segments == [(first_frame, len(COUNTS))]


def test_events_after_a_gap_keep_their_frames():
    stream = gstdsp.Stream("dspcrossings level=0.5", channels=1, rate=100)
    assert stream.push([0, 0, 1, 0]).frame.tolist() == [2]
    with pytest.warns(gstdsp.DspWarning, match="96 frames are missing"):
        assert stream.push([0, 1], frame=100).frame.tolist() == [101]


def test_options_change_from_the_next_block():
    stream = gstdsp.Stream("dspmath name=volume factor=2 ! dspresample down=1", channels=1, rate=100)
    assert stream.push([1.0]).tolist() == [[2]]
    stream.set("volume", factor=3)
    with pytest.raises(ValueError, match="dspresample0: down cannot change"):
        stream.set("dspresample0", down=2)
    assert stream.push([1.0]).tolist() == [[3]]


def test_a_bad_block_is_refused_and_the_stream_goes_on():
    stream = gstdsp.Stream(CAUSAL, **SIGNAL)
    first = stream.push(COUNTS[:100])
    for block, frame, cause in [(COUNTS.T, None, "frames by 4"), (COUNTS / 3, None, "int16"), (COUNTS, 50, "frame=50")]:
        with pytest.raises((TypeError, ValueError), match=cause):
            stream.push(block, frame)
    assert_near(np.concatenate([first, stream.push(COUNTS[100:])]), filtered(COUNTS))


def test_a_pipeline_feeds_each_branch_and_completes_its_files(folder):
    line = f"""{CAUSAL} ! tee name=t
        t. ! queue ! appsink name=signal
        t. ! queue ! dspcrossings level=-100 direction=falling ! appsink name=events
        t. ! queue ! dspfilesink location=out.npy"""
    got = {"signal": [], "events": []}
    with gstdsp.Pipeline(line, callback={name: got[name].append for name in got}, **SIGNAL) as pipeline:
        for block in blocks():
            pipeline.push(block)
    wanted = filtered(COUNTS)
    assert_near(np.concatenate(got["signal"]), wanted)
    assert_near(np.load("out.npy"), wanted)
    assert gstdsp.read("out.npy").rate == 30000.39
    frames, channels = np.nonzero((wanted[1:] < -100) & (wanted[:-1] >= -100))
    events = np.concatenate(got["events"])
    assert len(frames) > 10
    assert (events["frame"].tolist(), events["channel"].tolist()) == ((frames + 1).tolist(), channels.tolist())


def test_a_closed_loop_gets_its_answer_before_the_next_block():
    answers, has_answered = [], threading.Semaphore(0)

    def answer(y):
        answers.append((pipeline.first_frame, y.item()))
        pipeline.set("volume", factor=10)
        has_answered.release()

    with gstdsp.Pipeline("dspmath name=volume", channels=1, rate=100, callback=answer) as pipeline:
        for value in (1.0, 2.0):
            pipeline.push([value])
            assert has_answered.acquire(timeout=60)
        with pytest.raises(ValueError, match="volume: factor cannot be many"):
            pipeline.set("volume", factor="many")
    assert answers == [(0, 1), (1, 20)]


def test_a_pipeline_may_have_its_own_source():
    got = []
    with gstdsp.Pipeline("dsptestsrc channels=3 rate=1000 duration=2 wave=sine", callback=got.append) as pipeline:
        assert pipeline.wait(60)
    assert np.concatenate(got).shape == (2000, 3)


def test_a_pipelines_warnings_are_pythons():
    pipeline = gstdsp.Pipeline(f"{CAUSAL} ! fakesink", **SIGNAL)
    pipeline.push(COUNTS)
    with pytest.warns(gstdsp.DspWarning, match="dspiir.*1000 frames are missing"), pipeline:
        pipeline.push(COUNTS, frame=10000)


@pytest.mark.parametrize(
    ("line", "callback", "kind", "cause"),
    [
        ("dspnothing", print, ValueError, "dspnothing"),
        ("dspiir lowpass=20000", print, RuntimeError, "lowpass=20000 is not below half the rate"),
        (CAUSAL, lambda _: 1 / 0, ZeroDivisionError, "division"),
        (f"{CAUSAL} ! fakesink name=end", {"end": print}, ValueError, "end is no appsink"),
        (f"{CAUSAL} ! fakesink", {"end": print}, ValueError, "no element named end"),
        (CAUSAL, None, RuntimeError, "linked"),
    ],
)
def test_a_pipelines_failure_is_raised(line, callback, kind, cause):
    with pytest.raises(kind, match=cause), gstdsp.Pipeline(line, callback=callback, **SIGNAL) as pipeline:
        pipeline.push(COUNTS)


def run_python(program, **environment):
    command = [sys.executable, "-c", f"import gstdsp\n{program}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=60)


def test_a_pipeline_that_is_left_open_completes_its_file_at_exit(folder):
    run = run_python("gstdsp.Pipeline('dspfilesink location=out.npy', channels=1, rate=9).push([1.0, 2.0])")
    assert (run.returncode, run.stderr) == (0, "")
    assert gstdsp.read("out.npy")[:].tolist() == [[1], [2]]


def test_only_a_pipeline_needs_gstreamer(folder):
    program = """gstdsp.math([1.0], rate=1)
assert "libgst" not in open("/proc/self/maps").read()
gstdsp.Pipeline("fakesrc ! fakesink")"""
    run = run_python(program, GST_PLUGIN_PATH="", GST_PLUGIN_SYSTEM_PATH="", GST_REGISTRY="registry.bin")
    assert "RuntimeError: GStreamer does not find the plugin dsp" in run.stderr


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
def test_a_channel_that_swings_during_the_calibration_has_its_spikes_afterwards():
    x = np.random.default_rng(0).normal(0, 5, (180000, 4))
    x[1500::3000, 1] -= 100
    x[:90000, 1] = np.clip(1e5 * np.sin(2 * np.pi * 50 / 30000 * np.arange(90000)), -32768, 32767)
    stream = gstdsp.Stream("dspiir highpass=300 ! dspdetect threshold=8", channels=4, rate=30000)
    events = np.concatenate([stream.push(block) for block in np.split(x.round().astype("i2"), 60)])
    assert events["frame"][events["frame"] > 99000].tolist() == list(range(100500, 180000, 3000))


def test_a_stream_that_ends_during_its_calibration_says_so():
    stream = gstdsp.Stream("dspdetect", channels=2, rate=30000)
    stream.push(np.random.default_rng(0).normal(0, 5, (30000, 2)))
    with pytest.warns(gstdsp.DspWarning, match="ended during the calibration"):
        assert len(stream.finish()) == 0
