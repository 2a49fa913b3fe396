"""dsplslsrc and dsplslsink against pylsl, and the examples that close a loop with them."""

import json
import time
from pathlib import Path

import numpy as np
import pytest

import recordings
import tables
from lsl_streams import PATIENCE_S, RATE_HZ, has_rows, offer, play, pull, stop, subscribe
from peers import report_missing
from pipelines import eventually
from project import ROOT

pytestmark = pytest.mark.own_network
EXAMPLES = ROOT / "examples/live"
PULSES = "dspcrossings level=0.5 ! dspeventsink location=o.npy"


@pytest.mark.parametrize("sample_format", ["float32", "int16"])
def test_samples_and_channels_arrive_from_pylsl(launch_on_cpu, lsl, sample_format):
    pylsl, counts = lsl(), recordings.spiking_counts(500, 4)
    counts[:, 3] = np.arange(500)
    channels = [
        ("C3", "EEG", "microvolts"),
        ("C4", "EEG", "millivolts"),
        ("Resp", "Misc", "a.u."),
        ("T", "Trigger", ""),
    ]
    outlet = offer(pylsl, channels, sample_format=sample_format)
    with launch_on_cpu.start("-e dsplslsrc stream-type=EEG timeout=60 ! dspfilesink location=o.npy") as run:
        assert outlet.wait_for_consumers(PATIENCE_S)
        play(pylsl, outlet, counts.astype(sample_format), pylsl.local_clock())
        eventually(has_rows("o.npy", 500))
        stop(run)
    np.testing.assert_array_equal(np.load("o.npy"), counts * [1, 1000, 1, 1])
    stream = tables.stream("o.npy")
    assert stream.rate == RATE_HZ
    assert [(c["name"], c["kind"], c["unit"], c["x"], c["y"]) for c in stream.channels] == [
        ("C3", "electrode", "uV", 0, -2500),
        ("C4", "electrode", "uV", 1000, -2500),
        ("Resp", "analog", "a.u.", 2000, -2500),
        ("T", "digital", "", None, None),
    ]


def test_samples_channels_and_time_stamps_reach_pylsl(launch_on_cpu, lsl):
    pylsl, recording = lsl(), recordings.neuropixels("run", recordings.spiking_counts(3000, 4), 1)
    with launch_on_cpu.start(
        f"{recording.source} is-live=true max-lag=99 ! dsplslsink stream-name=probe consumer-timeout=60"
    ) as run:
        inlet = subscribe(pylsl, "probe")
        info = inlet.info(PATIENCE_S)
        rows, stamps = pull(inlet, 3000)
        run.finish()
    np.testing.assert_allclose(rows, recording.samples, rtol=1e-6)
    assert np.median(np.diff(stamps)) == pytest.approx(1 / 30000, rel=1e-3)
    assert (info.nominal_srate(), info.type()) == (30000, "EEG")
    assert info.get_channel_labels() == ["AP0", "AP1", "AP2", "SY0"]
    assert info.get_channel_units()[:3] == ["microvolts"] * 3


def test_a_fractional_rate_survives_a_locale_with_a_decimal_comma(launch_on_cpu, lsl):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        report_missing("the package locales")
    launch_on_cpu("-i de_DE -f ISO-8859-1 ./de_DE", program=["localedef"])
    german = {"LOCPATH": str(Path.cwd()), "LC_ALL": "de_DE"}
    assert launch_on_cpu("decimal_point", program=["locale"], environment=german).stdout == ",\n"
    pylsl = lsl()
    outlet = offer(pylsl, [("Cz", "EEG", "microvolts")], rate_hz=512.5)
    with launch_on_cpu.start("dsplslsrc stream-name=rig timeout=60 ! dsplslsink stream-name=out", environment=german):
        assert outlet.wait_for_consumers(PATIENCE_S)
        outlet.push_sample([1])
        assert subscribe(pylsl, "out").info(PATIENCE_S).nominal_srate() == 512.5


def test_markers_have_the_senders_time_stamps_though_its_clock_drifts(launch_on_cpu, lsl):
    pylsl, true_rate_hz = lsl(), 1.02 * RATE_HZ
    outlet = offer(pylsl, [("Cz", "EEG", "microvolts")])
    pulses = (np.arange(2000) % 200 == 150).astype("f4")[:, None]
    line = "-e dsplslsrc stream-name=rig timeout=60 ! dspiir lowpass=490 order=1 ! dspcrossings level=0.5"
    with launch_on_cpu.start(line, "! dsplslsink stream-name=out") as run:
        inlet = subscribe(pylsl, "out")
        start_s = pylsl.local_clock()
        play(pylsl, outlet, pulses, start_s, true_rate_hz)
        markers, stamps = pull(inlet, 10)
        stop(run)
    frames = np.flatnonzero(pulses)
    assert [(marker["frame"], marker["name"]) for marker in (json.loads(text) for (text,) in markers)] == [
        (f, "Cz") for f in frames
    ]
    # By the nominal rate the last would be 38 ms late.
    assert np.median(np.abs(stamps - start_s - frames / true_rate_hz)) < 0.002


@pytest.mark.parametrize("source_id", ["amplifier", ""])
def test_a_stream_that_vanishes_and_returns_is_a_warning_and_a_gap(launch_on_cpu, lsl, source_id):
    pylsl, channels = lsl(), [("Cz", "EEG", "microvolts")]
    pulse = (np.arange(100) == 50).astype("f4")[:, None]
    outlet = offer(pylsl, channels, source_id=source_id)
    with launch_on_cpu.start(
        f"-e dsplslsrc stream-type=EEG timeout=60 gap-threshold=1000 ! tee name=t ! {PULSES}",
        # Its own output must not be taken for the stream.
        "t. ! dsplslsink",
    ) as run:
        assert outlet.wait_for_consumers(PATIENCE_S)
        start_s = pylsl.local_clock()
        play(pylsl, outlet, pulse, start_s)
        eventually(has_rows("o.npy", 1))
        del outlet
        run.await_words("has gone silent")
        outlet = offer(pylsl, channels, source_id=source_id)
        assert outlet.wait_for_consumers(PATIENCE_S)
        later = round((pylsl.local_clock() - start_s) * RATE_HZ)
        play(pylsl, outlet, pulse, start_s + later / RATE_HZ)
        eventually(has_rows("o.npy", 2))
        assert any("frames are missing" in warning for warning in stop(run).warnings)
    np.testing.assert_allclose(np.load("o.npy")["frame"], [50, later + 50], atol=1)


def test_later_frames_keep_their_indices_after_a_jump_in_the_time_stamps(launch_on_cpu, lsl):
    pylsl = lsl()
    outlet, pulse = offer(pylsl, [("Cz", "EEG", "microvolts")]), (np.arange(100) == 50).astype("f4")[:, None]
    with launch_on_cpu.start(f"-e dsplslsrc stream-name=rig timeout=60 ! {PULSES}") as run:
        assert outlet.wait_for_consumers(PATIENCE_S)
        start_s = pylsl.local_clock() - 5
        for first in (0, 1334):
            play(pylsl, outlet, pulse, start_s + first / RATE_HZ)
        eventually(has_rows("o.npy", 2))
        assert any("1234 frames are missing from frame 100" in warning for warning in stop(run).warnings)
    assert np.load("o.npy")["frame"].tolist() == [50, 1384]


def test_strict_makes_a_jump_in_the_time_stamps_an_error_and_keeps_what_came(launch_on_cpu, lsl):
    pylsl, ramp = lsl(), np.arange(100, dtype="f4")[:, None]
    outlet = offer(pylsl, [("Cz", "EEG", "microvolts")])
    line = "dsplslsrc stream-name=rig timeout=60 ! dspcontext strict=true ! dspfilesink location=o.npy"
    with launch_on_cpu.start(line) as running:
        assert outlet.wait_for_consumers(PATIENCE_S)
        start_s = pylsl.local_clock() - 5
        for first in (0, 1334):
            play(pylsl, outlet, ramp, start_s + first / RATE_HZ)
        assert "1234 frames are missing from frame 100" in running.wait().error
    np.testing.assert_array_equal(np.load("o.npy"), ramp)
    assert not json.loads(Path("o.npy.json").read_text())["complete"]


@pytest.mark.parametrize("when_late", ["block", "drop"])
def test_frames_for_which_there_is_no_room_or_no_time_are_a_gap_of_their_number(launch_on_cpu, lsl, when_late):
    """At 10 Hz, 3600 frames can wait. The sender closes while the receiver is still behind."""
    pylsl, ramp = lsl(), np.arange(5000, dtype="f4")[:, None]
    outlet = offer(pylsl, [("Cz", "EEG", "microvolts")], rate_hz=10)
    source = f"-e dsplslsrc stream-name=rig timeout=60 gap-threshold=1e9 when-late={when_late} max-lag=2"
    with launch_on_cpu.start(
        source, "! identity sleep-time=1500000 ! dspcrossings level=4990.5 ! dspeventsink location=o.npy"
    ) as run:
        assert outlet.wait_for_consumers(PATIENCE_S)
        start_s = pylsl.local_clock()
        # With drop, the last frames are sent after the others have been dropped.
        cuts = [1, *range(500, 5000, 500), 4988]
        for piece in np.split(ramp, cuts):
            if when_late == "drop" and piece[0, 0] == cuts[-1]:
                run.await_words("were dropped")
            outlet.push_chunk(piece, start_s + float(piece[-1, 0]) / 10)
            time.sleep(0.05)
        del outlet
        eventually(has_rows("o.npy", 1))
        assert any("frames are missing" in warning for warning in stop(run).warnings)
    assert np.load("o.npy")["frame"].tolist() == [4991]


def test_what_cannot_be_received_is_an_error_that_says_why(launch_on_cpu, lsl, monkeypatch):
    pylsl, channels = lsl(), [("Cz", "EEG", "microvolts")]
    assert "set stream-name" in launch_on_cpu.refusal("dsplslsrc")
    assert "no LSL stream with name='absent'" in launch_on_cpu.refusal("dsplslsrc stream-name=absent timeout=0.1")
    for outlet, words in [
        (lambda: offer(pylsl, channels, sample_format="int64"), "64-bit integers"),
        (lambda: offer(pylsl, channels), "has sent nothing for timeout=2 s"),
    ]:
        offered = outlet()
        assert words in launch_on_cpu.refusal("dsplslsrc stream-name=rig timeout=2")
        del offered
    monkeypatch.setenv("GST_DSP_LSL_LIBRARY", "./absent.so")
    assert "GST_DSP_LSL_LIBRARY" in launch_on_cpu.refusal("dsplslsrc stream-name=rig")


def close_loop(launch, pylsl, example, samples, output):
    """The markers' times in the signal."""
    outlet = offer(pylsl, [("CA1", "LFP", "microvolts")])
    with launch.start(program=[str(EXAMPLES / example[0]), "rig", "CA1", *example[1:]]) as run:
        inlet = subscribe(pylsl, output)
        start_s = pylsl.local_clock()
        play(pylsl, outlet, samples.astype("f4")[:, None], start_s)
        stamps = list(iter(lambda: inlet.pull_sample(1)[1], None))
        assert run.interrupt_group().status == 0
    return np.array(stamps) - start_s


def test_the_ripple_trigger_marks_each_ripple_while_it_lasts(launch_on_cpu, lsl):
    time_s, onsets_s = np.arange(4000) / RATE_HZ, np.array([2.3, 2.9, 3.5])
    lfp = np.random.default_rng(0).normal(0, 10, 4000) + 200 * np.sin(2 * np.pi * 8 * time_s)
    for onset_s in onsets_s:
        lfp += 80 * np.sin(2 * np.pi * 170 * time_s) * ((time_s >= onset_s) & (time_s < onset_s + 0.06))
    marks_s = close_loop(launch_on_cpu, lsl(), ["ripple-trigger", "2"], lfp, "ripples")
    # A marker has the time of the first window of 8 ms that holds the ripple.
    np.testing.assert_allclose(marks_s, onsets_s, atol=0.01)


def test_the_theta_trigger_marks_the_chosen_phase(launch_on_cpu, lsl):
    lfp = 200 * np.cos(2 * np.pi * 7 * np.arange(4000) / RATE_HZ) + np.random.default_rng(0).normal(0, 10, 4000)
    marks_s = close_loop(launch_on_cpu, lsl(), ["theta-trigger", "90"], lfp, "theta")
    settled_s = marks_s[marks_s > 2]
    assert len(settled_s) == 14
    np.testing.assert_allclose(settled_s * 7 % 1 * 360, 90, atol=20)


def test_the_theta_trigger_is_silent_on_noise(launch_on_cpu, lsl):
    noise = np.random.default_rng(0).normal(0, 30, 3000)
    assert len(close_loop(launch_on_cpu, lsl(), ["theta-trigger"], noise, "theta")) == 0
