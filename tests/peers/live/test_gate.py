"""dspgate on files, against a plain loop, and live. tests/core/gate plays random gaps, seeks, stalls and changes."""

import time

import numpy as np
import pytest

import gstdsp
import recordings

RATE_HZ = 1000


def pulses(frames=20000, channels=4, share=0.01):
    x = np.random.default_rng(0).random((frames, channels)) < share
    x[1::2] = x[0] = False
    return x.astype(float)


def limited(frames, refractory=0, count=np.inf, window=1000):
    passed = []
    for frame in frames:
        if (not passed or frame - passed[-1] >= refractory) and sum(frame - one < window for one in passed) < count:
            passed.append(frame)
    return passed


def test_the_limits_hold_over_all_channels(launch):
    x = pulses()
    detector = f"{recordings.npy('x', x, RATE_HZ).source} ! dspcrossings level=0.5"
    usual, slow, disarmed = launch.events(
        f"{detector} ! dspgate",
        f"{detector} ! dspgate settle=0 refractory=0.02 max-rate=2.5 window=2",
        f"{detector} ! dspgate armed=false",
    )
    frames = np.nonzero(x)[0]
    assert usual["frame"].tolist() == limited(frames[frames >= 500], 100)
    assert slow["frame"].tolist() == limited(frames, 20, 5, 2000)
    assert len(disarmed) == 0


@pytest.mark.parametrize("queue", ["", "queue !"])
def test_an_event_waits_for_its_enable_and_veto(launch, queue):
    random = np.random.default_rng(1)
    rhythm = np.repeat(random.random(200) < 0.6, 100) * 8.0
    muscle = (random.random(20000) < 0.004) * -3.0
    source = recordings.npy("x", np.c_[pulses(), rhythm, muscle], RATE_HZ).source
    launch(
        f"{source} block-frames=37 ! tee name=t",
        f"t. ! {queue} dspselect keep=index:0-3 ! dspcrossings level=0.5",
        "! dspgate name=gate settle=0.3 refractory=0.01 enable-level=5 veto-level=2 veto-hold=0.05",
        "! dspeventsink location=out.npy",
        f"t. ! {queue} dspselect keep=index:4 ! dspstats measure=mean window=0.1 ! gate.enable",
        f"t. ! {queue} dspselect keep=index:5 ! gate.veto",
    )
    is_vetoed = np.convolve(muscle != 0, np.ones(51))[:20000] > 0
    frames = [frame for frame in np.nonzero(pulses())[0] if frame >= 300 and rhythm[frame] and not is_vetoed[frame]]
    assert np.load("out.npy")["frame"].tolist() == limited(frames, 10)


def test_nothing_passes_once_a_veto_has_no_signal(launch_on_cpu):
    events, veto = recordings.npy("x", pulses(), RATE_HZ), recordings.npy("veto", np.zeros((5000, 1)), RATE_HZ)
    launch_on_cpu(
        f"{events.source} ! dspcrossings level=0.5 ! dspgate name=gate veto-level=1 ! dspeventsink location=out.npy",
        f"{veto.source} ! gate.veto",
    )
    frames = np.nonzero(pulses())[0]
    assert np.load("out.npy")["frame"].tolist() == limited(frames[(frames >= 500) & (frames < 5000)], 100)


def test_one_unit_passes_with_its_fields(launch_on_cpu):
    shape = -np.exp(-(((np.arange(31) - 15) / 3) ** 2)) * 100
    templates = np.einsum("f,uc->ufc", shape, np.eye(2))
    x = np.random.default_rng(0).normal(0, 1, (30000, 2))
    trains = [np.arange(1000, 29000, 2000), np.arange(1500, 29000, 3000)]
    for template, train in zip(templates, trains, strict=True):
        x[train[:, None] + np.arange(-15, 16)] += template
    np.save("templates.npy", templates)
    (passed,) = launch_on_cpu.events(
        f"{recordings.npy('x', x).source} ! dspmatch templates-file=templates.npy ! dspgate unit=1 settle=0"
    )
    assert (passed["frame"].tolist(), set(passed["unit"])) == (trains[1].tolist(), {1})
    line = "dspfilesrc location=x.npy rate=30000 ! dspmatch templates-file=templates.npy ! dspgate unit=2"
    assert "all below 2" in launch_on_cpu.refusal(line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("dspgate veto-level=1", "veto is not linked, but veto-level is set"),
        ("dspgate name=gate ! fakesink dsptestsrc duration=0.1 ! gate.enable {tiny}", "enable-level is not set"),
        ("dspgate unit=3", "the events have no unit"),
        ("dspgate max-rate=0.2", "set window to at least 5"),
    ],
)
def test_a_gate_that_would_not_do_what_it_says_is_refused(launch_on_cpu, line, words):
    tiny = "dsptestsrc channels=2 duration=0.1"
    assert words in launch_on_cpu.refusal(f"{tiny} ! dspcrossings ! {line.format(tiny=tiny)}")


def test_a_change_upstream_closes_the_gate_for_a_while():
    passed = []
    line = """dspcrossings name=detector level=0.5
        ! dspgate settle=0 refractory=0 max-age=0 ! dspgate settle=0.2 refractory=0 max-age=0"""

    def note(events):
        passed.extend(events["frame"].tolist())
        if passed[-1] == 950:
            pipeline.set("detector", level=0.4)

    with gstdsp.Pipeline(line, channels=1, rate=RATE_HZ, callback=note) as pipeline:
        for _ in range(20):
            pipeline.push(np.arange(100) == 50)
    assert passed == [*range(250, 1000, 100), *range(1250, 2000, 100)]


def test_events_that_piled_up_in_a_stall_do_not_come_as_a_burst():
    pulses_s = []

    def stimulate(events):
        pulses_s.extend([time.monotonic()] * len(events))

    with gstdsp.Pipeline(
        "dspcrossings level=0.5 ! dspgate settle=0 refractory=60 max-age=0", channels=1, rate=1, callback=stimulate
    ) as pipeline:
        for _ in range(10):
            pipeline.push(np.arange(100) == 50)
    assert len(pulses_s) == 1


def test_an_event_that_comes_late_is_stopped():
    passed = []
    pipeline = gstdsp.Pipeline(
        "dspcrossings level=0.5 ! identity sleep-time=200000 ! dspgate settle=0 max-age=0.1",
        channels=1,
        rate=RATE_HZ,
        callback=passed.append,
    )
    with pytest.warns(gstdsp.DspWarning, match="frame 5 was stopped"), pipeline:
        pipeline.push(np.arange(10) == 5)
    assert passed == []


@pytest.mark.parametrize(("element", "change"), [("gate", {"veto_level": 1}), ("muscle", {"unusable": "0"})])
def test_a_veto_that_changes_stops_what_it_had_allowed(element, change):
    passed = []
    line = """tee name=t  t. ! dspselect keep=index:1 ! dspchannels name=muscle ! gate.veto
        t. ! dspselect keep=index:0 ! dspblock block-frames=500 ! dspcrossings level=0.5
        ! dspgate name=gate veto-level=10 settle=0 refractory=0 max-age=0"""

    def note(events):
        passed.extend(events["frame"].tolist())
        pipeline.set(element, **change)

    with gstdsp.Pipeline(line, channels=2, rate=RATE_HZ, callback=note) as pipeline:
        for _ in range(5):
            pipeline.push(np.c_[np.arange(400) % 100 == 50, np.full(400, 5)])
    # The veto is at frame 800 when the first events pass. A channel that was sound until then had allowed them.
    assert passed == list(range(50, 500 if element == "gate" else 800, 100))


def test_a_veto_that_ends_before_it_begins_keeps_the_gate_shut(launch_on_cpu):
    launch_on_cpu(
        f"{recordings.npy('x', pulses(), RATE_HZ).source} ! dspcrossings level=0.5 ! dspgate name=gate veto-level=1",
        "! dspeventsink location=out.npy fakesrc num-buffers=0 ! gate.veto",
    )
    assert len(np.load("out.npy")) == 0
