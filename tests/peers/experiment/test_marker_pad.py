"""Markers that reach a stage on its pad: from a file, from a branch of the signal, and live."""

import itertools
import json
import time
from pathlib import Path

import clock_rig
import numpy as np
import pytest

import gstdsp
import recordings
from pipelines import SYSTEM_PYTHON, eventually

RATE_HZ = 1000
CUT = "dspepoch name=cut before=0.02 after=0.05 baseline=false"


def ramp(frames):
    """The first channel counts the frames, and the second has pulses at random."""
    starts = np.sort(np.random.default_rng(frames).choice(np.arange(30, frames - 60, 10), frames // 100, replace=False))
    pulses = np.isin(np.arange(frames), starts[:, None] + np.arange(5))
    return recordings.npy("ramp", np.c_[np.arange(frames), pulses], RATE_HZ), starts


def assert_windows(epochs, frames):
    np.testing.assert_array_equal(epochs["frame"], frames)
    np.testing.assert_array_equal(epochs["data"][:, :, 0], np.add.outer(frames, np.arange(-20, 51)))


@pytest.mark.parametrize(("first", "second"), list(itertools.product(["", "queue !"], repeat=2)))
@pytest.mark.parametrize("order", [1, -1])
def test_a_branch_of_the_signal_gives_the_markers_wherever_the_queues_are(launch, first, second, order):
    recording, starts = ramp(20000)
    branches = [
        f"t. ! {first} {CUT} ! dspeventsink location=out.npy",
        f"t. ! {second} dspselect keep=1 ! dspcrossings level=0.5 min-duration=0.004 ! cut.events",
    ]
    assert launch(f"{recording.source} block-frames=17 ! tee name=t", *branches[::order]).warnings == []
    assert_windows(np.load("out.npy"), starts)


@pytest.mark.parametrize(("signal_block", "marker_block"), [(20000, 3), (3, 20000)])
def test_the_signal_waits_for_a_slower_source_of_markers_at_another_rate(launch, signal_block, marker_block):
    recording, starts = ramp(20000)
    lines = recordings.npy("lines", np.repeat(recording.samples[:, 1:], 3, axis=0), 3 * RATE_HZ)
    launch(
        f"{recording.source} block-frames={signal_block} ! {CUT} ! dspeventsink location=out.npy",
        f"{lines.source} block-frames={marker_block} ! dspcrossings level=0.5 ! cut.events",
    )
    assert_windows(np.load("out.npy"), starts)


@pytest.mark.parametrize("signal", ["", "start=0.5 stop=1.5 margin=0.1", "is-live=true"])
def test_a_file_of_events_keeps_its_texts_on_the_pad(launch, signal):
    recording, _ = ramp(2000)
    with open("events.tsv", "w", encoding="utf-8") as file:
        file.write("onset\ttrial_type\n0.5\tgrün\n0.75\t=1+1\n1.25\tgrün\n")
    run = launch(
        f"{recording.source} {signal} ! {CUT} ! dspeventsink location=out.npy",
        "dspeventsrc location=events.tsv ! cut.events",
    )
    assert_windows(np.load("out.npy"), [500, 750, 1250])
    assert np.load("out.npy")["text"].tolist() == ["grün", "=1+1", "grün"]
    assert run.warnings == []


def test_spikes_wait_for_their_markers_too(launch):
    recording, starts = ramp(20000)
    edges = "dspselect keep=1 ! dspcrossings level=0.5"
    launch(
        f"{recording.source} block-frames=99 ! tee name=t t. ! {edges} direction=falling",
        "! dsppsth name=psth before=0 after=0.01 bin=0.001 ! dspeventsink location=out.npy",
        f"t. ! {edges} min-duration=0.004 ! psth.events",
    )
    [mean] = np.load("out.npy")
    assert mean["count"] == len(starts)
    np.testing.assert_array_equal(mean["mean"][:, 0], RATE_HZ * (np.arange(10) == 5))


SEEKS_MARKERS = """
import faulthandler, gi, sys
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
faulthandler.dump_traceback_later(60, exit=True)
pipeline = Gst.parse_launch(" ".join(sys.argv[1:]))
pipeline.set_state(Gst.State.PAUSED)
assert pipeline.get_state(Gst.CLOCK_TIME_NONE)[1] == Gst.State.PAUSED
for _ in range(3):
    assert pipeline.get_by_name("markers").seek_simple(Gst.Format.TIME, Gst.SeekFlags.FLUSH, 0)
pipeline.set_state(Gst.State.PLAYING)
last = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
assert last.type == Gst.MessageType.EOS, last.parse_error()
pipeline.set_state(Gst.State.NULL)
"""


@pytest.mark.parametrize("marker_block", [10, 5000])
def test_the_source_of_the_markers_alone_can_seek_while_paused(launch_on_cpu, marker_block):
    """The first block has a marker whose window it does not complete, and that marker then comes again."""
    frames = [490, 750, 1250]
    Path("events.csv").write_text("frame\n" + "\n".join(map(str, frames)))
    launch_on_cpu(
        f"{ramp(2000)[0].source} block-frames=500 ! {CUT} ! tee name=t t. ! fakesink",
        "t. ! queue ! dspeventsink location=out.npy async=false",
        f"dspeventsrc name=markers location=events.csv rate=1000 block-frames={marker_block} ! cut.events",
        program=[SYSTEM_PYTHON, "-c", SEEKS_MARKERS],
    )
    assert_windows(np.load("out.npy"), frames)


def test_a_pad_and_a_list_together_are_refused(launch_on_cpu):
    source = ramp(2000)[0].source
    run = launch_on_cpu.attempt(f"{source} ! {CUT} times=1 ! fakesink {source} ! dspcrossings level=0.5 ! cut.events")
    assert "give only one" in run.error


@pytest.mark.filterwarnings("ignore:.*the stream goes back")
def test_inserted_markers_meet_a_live_signal_on_the_clock(folder, monkeypatch):
    monkeypatch.setenv("GST_DSP_BACKEND", "cpu")
    recording, _ = ramp(60000)
    line = (
        f"{recording.source} is-live=true block-frames=5 ! tee name=t t. ! dspfilesink location=signal.npy "
        f"t. ! {CUT} max-wait=30 ! dspeventsink location=out.npy dspmarkersrc max-delay=30 ! cut.events"
    )
    with gstdsp.Pipeline(line) as pipeline:
        eventually(lambda: Path("signal.npy").exists() and Path("signal.npy").stat().st_size > 8 * 500)
        now = time.monotonic()
        # They come late, and out of order.
        for code, age_s in enumerate([0.2, 0.35, 0.1]):
            pipeline.insert_marker(code, time=now - age_s)
        eventually(lambda: len(np.load("signal.npy", mmap_mode="r")) > 1000 and time.monotonic() > now + 0.2)
    epochs, clock = np.load("out.npy"), json.loads(Path("signal.npy.json").read_text())["clock"]
    epochs.sort(order="frame")
    assert epochs["code"].tolist() == [1, 0, 2]
    wanted = (now - np.array([0.35, 0.2, 0.1]) - clock["monotonic"]) * RATE_HZ + clock["frame"]
    np.testing.assert_allclose(epochs["frame"], wanted, atol=5)
    assert_windows(epochs, epochs["frame"])


def test_a_live_signal_goes_on_while_its_markers_are_silent(folder, monkeypatch):
    monkeypatch.setenv("GST_DSP_BACKEND", "cpu")
    silent = "appsrc is-live=true format=time ! blank.events"
    blank = "dspblank name=blank max-wait=0.05 ! dspfilesink location=out.npy"
    with gstdsp.Pipeline(f"{ramp(60000)[0].source} is-live=true ! {blank} {silent}"):
        eventually(lambda: Path("out.npy").exists() and Path("out.npy").stat().st_size > 8 * 200)
    out = np.load("out.npy")
    np.testing.assert_array_equal(out[:, 0], np.arange(len(out)))


@pytest.mark.parametrize(
    "markers", ["events-file=edges.csv ! fakesink", "! fakesink dspeventsrc location=edges.csv ! cut.events"]
)
def test_markers_on_the_clock_of_another_stream_are_refused(launch_on_cpu, markers):
    probes = [clock_rig.probe(index, clock_rig.Clock(), start_s, seconds=2) for index, start_s in enumerate([5, 5.01])]
    launch_on_cpu(
        f"dspfilesrc location={probes[0].path} select=all ! dspcrossings bit=6 ! dspeventsink location=edges.csv"
    )
    own, other = (
        launch_on_cpu.attempt(f"dspfilesrc location={probe.path} ! dspresample rate=1000 ! {CUT} {markers}")
        for probe in probes
    )
    assert (own.status, own.warnings) == (0, [])
    assert "convert them with gst-dsp-align" in other.error


def test_python_knows_a_pause_in_a_file_of_spikes_from_silence(launch_on_cpu):
    for trigger, start_s in enumerate([5, 8]):
        clock_rig.probe(
            0, clock_rig.Clock(), start_s, 2, trigger=trigger, signal=lambda time_s: (time_s + 1e-5) % 0.01 < 0.005
        )
    launch_on_cpu("dspfilesrc location=run ! dspcrossings level=1 ! dspeventsink location=spikes.npy")
    with pytest.warns(gstdsp.DspWarning, match="frames are missing"):
        found = gstdsp.crossings("run", level=1)
    for spikes, frames in [(gstdsp.read_events("spikes.npy"), None), (found, None), (found, 200000)]:
        with pytest.warns(gstdsp.DspWarning, match="1 events are left out"):
            [ours] = gstdsp.psth(spikes, frames=frames, events=[1.002, 2.5], before=0.1, after=0.1, bin=0.1)
        assert (ours["count"], ours["mean"].tolist()) == (1, [[100], [100]])
