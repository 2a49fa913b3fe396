from pathlib import Path

import numpy as np
import pytest

import recordings
from agreement import places
from pipelines import TINY_SOURCE, element
from recordings import RATE_HZ


def excursions(x, level, release):
    """(onset, end) of each, frame by frame."""
    found, is_high, onset = [], len(x) > 0 and x[0] >= level, None
    for frame, value in enumerate(x.tolist()):
        if not is_high and value >= level:
            is_high, onset = True, frame
        elif is_high and value < release:
            found += [] if onset is None else [(onset, frame)]
            is_high, onset = False, None
    return found + ([] if onset is None else [(onset, len(x))])


def wanted_events(
    samples, channels, level, release=None, direction="rising", min_duration=0, refractory=0, emit="onset"
):
    sign, events = -1 if direction == "falling" else 1, []
    for channel in channels:
        x, last = samples[:, channel], -np.inf
        for onset, end in excursions(sign * x, sign * level, sign * (level if release is None else release)):
            if end - onset < round(min_duration * RATE_HZ) or onset - last < round(refractory * RATE_HZ):
                continue
            last, peak = onset, onset + np.argmax(sign * x[onset:end])
            events.append(
                (onset, channel, x[onset])
                if emit == "onset"
                else (min(end, len(x) - 1), channel, x[peak], onset, end, peak)
            )
    return sorted(events)


def check(launch, recording, source, settings):
    [plain] = launch.signals(recording.source)
    for ours, one in zip(
        launch.events(*(f"{source} ! {element('dspcrossings', **one)}" for one in settings)), settings, strict=True
    ):
        wanted = wanted_events(plain, np.flatnonzero(recording.usable & ~recording.digital), **one)
        assert ours.tolist() == wanted != [], one


def test_equals_a_trigger_that_goes_frame_by_frame(launch, shape):
    recording = recordings.spiking(shape.channels, min(shape.frames, 10**6 // shape.channels))
    check(
        launch,
        recording,
        shape.source(recording),
        [
            {"level": -400, "release": -100, "direction": "falling", "emit": "end"},
            {"level": 300, "min_duration": 2 / RATE_HZ},
        ],
    )


def test_durations_and_refractory_periods_count_frames_on_a_signal_with_ties(launch):
    walk = np.random.default_rng(0).integers(-1, 2, (6000, 3)).cumsum(axis=0)
    recording = recordings.npy("in", np.abs(walk % 16 - 8))
    options = [
        {},
        {"release": 2},
        {"min_duration": 0.0005},
        {"refractory": 0.003},
        {"release": 3, "min_duration": 0.001, "refractory": 0.004},
    ]
    check(
        launch,
        recording,
        f"{recording.source} block-frames=13",
        [{"level": 5, "emit": emit} | more for more in options for emit in ("onset", "end")],
    )


def test_both_directions_are_the_two_switches_of_one_trigger(launch):
    recording = recordings.npy("in", np.array([[3, 1, 3, 5, 4, 3, 6, 1, 3, 1, 9, 0, 0, 0]]).T)
    chain = f"{recording.source} ! dspcrossings direction=both level=5 release=2"
    every, lasting = launch.events(chain, f"{chain} min-duration={2 / RATE_HZ}")
    assert every.tolist() == [(3, 0, 5), (7, 0, 1), (10, 0, 9), (11, 0, 0)]
    assert lasting["frame"].tolist() == [3, 7, 11]


@pytest.mark.parametrize("level", [0, 90, 180, -180, -135, 400])
def test_a_phase_crosses_any_level_once_a_turn_and_never_by_wrapping(launch, level):
    unwrapped = np.arange(2000)[:, None] * [7.0, 13.0, -7.0] + 0.5
    recording = recordings.npy("in", (unwrapped + 180) % 360 - 180)
    [ours] = launch.events(f"{recording.source} block-frames=99 ! dspcrossings period=360 level={level}")
    frames, channels = np.nonzero(np.diff((unwrapped - level) // 360, axis=0) > 0)
    assert places(ours) == list(zip(frames + 1, channels, strict=True))


def test_gives_the_edges_of_a_bit(launch):
    counts = recordings.spiking_counts(3000, 4)
    counts[:, 3] = np.repeat(np.random.default_rng(0).integers(-32768, 32768, 100), 30)
    recording = recordings.nidq("in", counts, electrodes=2, analog=1)
    cases = [(bit, direction) for bit in (0, 6, 15) for direction in ("rising", "falling", "both")]
    outputs = launch.events(
        *(f"{recording.source} block-frames=70 ! dspcrossings bit={b} direction={d}" for b, d in cases)
    )
    for ours, (bit, direction) in zip(outputs, cases, strict=True):
        line = counts[:, 3] >> bit & 1
        steps = np.diff(line)
        frames = np.flatnonzero({"rising": steps > 0, "falling": steps < 0, "both": steps != 0}[direction]) + 1
        assert ours.tolist() == [(frame, 3, line[frame]) for frame in frames]


def with_gaps(*lines):
    """Each is a segment of 300 frames, of a TTL line and an electrode that follows it. They begin 1000 frames apart."""
    Path("run_g0").mkdir()
    for trigger, line in enumerate(lines):
        keys = recordings.np1_keys([500], 1) | {"firstSample": 1000 * trigger}
        counts = np.c_[1 + 100 * line, line].astype("<i2")
        recordings.write_spikeglx(Path(f"run_g0/run_g0_t{trigger}.imec0.ap.bin"), counts, keys)
    return "dspfilesrc location=run_g0 select=all block-frames=70"


FRAMES = np.arange(300)


@pytest.mark.parametrize(
    "options",
    [
        "bit=0 emit=end",
        "level=100 emit=end",
        "bit=0 duration-limit=1",
        "bits=0-1 duration-limit=1",
        "mask=3 duration-limit=1",
        "bit=0 direction=both",
        "bits=0-1 direction=both",
    ],
)
def test_a_pulse_that_is_under_way_is_told_of_or_begins_with_its_segment(launch, options):
    lines = [(FRAMES < 50) | (FRAMES // 20 == 5), FRAMES < 90, FRAMES < 0, FRAMES >= 0]
    source, are_edges = with_gaps(*lines), "both" in options
    run = launch(
        f"{source} ! dspcrossings name=plain {options} ! dspeventsink location=plain.npy",
        f"{source} ! dspcrossings name=all {options} initial-event=true ! dspeventsink location=all.npy",
    )
    [warning] = [warning for warning in run.warnings if "under way" in warning]
    assert warning.startswith("plain:")
    assert f"at frame {3000 if are_edges else 0}," in warning
    for name, wanted in [("plain", [100]), ("all", [0, 100, 1000, 3000])]:
        events = np.load(f"{name}.npy")
        assert events[events["amplitude"] > 0]["onset" if "end" in options else "frame"].tolist() == wanted
    blank = f"dspblank events-file=all.npy mode=mute before=0 after=0 {'pulse-level=1' * are_edges}"
    launch(f"{source} ! {blank} ! dspfilesink location=out.npy gaps=skip")
    # The frame of a falling edge is blanked too.
    wanted = np.concatenate([line | np.r_[False, line[:-1]] for line in lines])
    np.testing.assert_array_equal(np.load("out.npy")[:, 0] == 0, wanted)


@pytest.mark.parametrize(("choice", "is_low_later", "warnings"), [("0", False, 1), ("0-1", False, 0), ("0-1", True, 1)])
def test_a_line_without_edges_is_told_of_unless_it_is_idle_among_others(launch_on_cpu, choice, is_low_later, warnings):
    source = with_gaps(FRAMES >= 0, np.full(300, not is_low_later))
    run = launch_on_cpu(f"{source} ! dspcrossings bits={choice} direction=both ! fakesink")
    assert sum("under way at frame 0," in warning for warning in run.warnings) == warnings


@pytest.mark.parametrize("choice", ["bit=0", "bits=0"])
def test_a_low_line_is_the_initial_event_of_falling_edges(launch, choice):
    chain = f"{with_gaps(FRAMES >= 50, FRAMES < 90)} ! dspcrossings {choice} direction=falling"
    plain, initial = launch.events(chain, f"{chain} initial-event=true")
    assert (plain["frame"].tolist(), initial["frame"].tolist()) == ([1090], [0, 1090])


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("level=1 release=2", "release=2 must not lie above level=1"),
        ("bit=0", "no channel is digital"),
        ("direction=both emit=end", "choose a direction"),
        ("period=360 release=-200", "not within half"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspcrossings {properties}")
