"""gst-dsp-align finds the sync line, pairs the pulses and fits the clocks. The truth is the simulated clocks' own."""

import subprocess
from pathlib import Path

import clock_rig as rig
import numpy as np
import pytest
from clock_rig import Clock, align, refusal, square

import lab_files
import real_data
import recordings
from project import ROOT

pytestmark = pytest.mark.usefixtures("folder")
SLOW, FAST = Clock(2500, -13), Clock(3000, 47)


def errors_s(source, target, true_s, words, **options):
    """How far from the truth the times are mapped, and the fit."""
    np.save("in.npy", source.own_s(true_s))
    report = align(words, "in.npy out.npy overwrite=true", **options)
    return np.abs(np.load("out.npy") - target.own_s(true_s)), report["fits"][0]


def frames_s(*streams):
    """The most by which an edge can mislead: half a frame of each stream."""
    return sum(0.5 / stream.clock.rate_hz for stream in streams)


@pytest.mark.parametrize(
    ("name", "make", "line"),
    [
        ("imec1.ap", lambda clock: rig.probe(1, clock, 5.002), "bit 6 of SY0"),
        ("nidq", lambda clock: rig.nidq(clock, 5.002), "bit 3 of XD1"),
        ("nidq", lambda clock: rig.nidq(clock, 5.002, analog=True), "XA3 at 1.1 V"),
        ("obx0.obx", lambda clock: rig.onebox(clock, 5.002), "bit 6 of SY0"),
    ],
    ids=["probe", "digital", "analog", "onebox"],
)
def test_the_header_tells_the_line(name, make, line):
    target, source = rig.probe(0, Clock(30000.39, -21)), make(Clock(25000, 37))
    errors, fit = errors_s(source, target, np.linspace(5, 17, 50), f"run from={name}")
    assert errors.max() < frames_s(source, target)
    assert (fit["to"], fit["from_line"], fit["pairs"], fit["jumps"]) == ("imec0.ap", line, 12, 0)
    assert fit["ppm"] == pytest.approx(58, abs=2e6 * frames_s(source, target) / 11)
    assert 0 < fit["rms_residual"] <= fit["max_residual"] < 1.5 * frames_s(source, target)


def test_without_inputs_it_prints_the_fit_of_each_stream_and_names_the_dead_one():
    rig.probe(0, Clock())
    rig.probe(1, Clock(ppm=500))
    rig.nidq(FAST, wave=lambda true_s: true_s < 0)
    done = rig.attempt("run")
    assert done.returncode == 1
    assert done.stdout.startswith("imec1.ap to imec0.ap: 12 pairs, +")
    assert float(done.stdout.split()[5]) == pytest.approx(500, abs=6)
    assert "nidq: bit 3 of XD1 has no pulse" in done.stderr


def test_many_edges_give_a_small_part_of_a_frame():
    target, source = rig.probe(0, Clock(2500, -131), seconds=300), rig.nidq(Clock(1000, 377), seconds=300)
    errors, _ = errors_s(source, target, np.linspace(5, 305, 999), "run from=nidq")
    # Each edge errs by 0.31 ms rms. The end of a line through 300 has 2 / sqrt(300) of that. Allow thrice as much.
    assert errors.max() < 3 * 0.31e-3 * 2 / np.sqrt(300)


def test_a_drift_that_changes_is_followed():
    target, source = rig.probe(0, Clock(5000, -31), seconds=300), rig.nidq(Clock(5000, 77, 5e-4), seconds=300)
    errors, fit = errors_s(source, target, np.linspace(5, 305, 999), "run from=nidq")
    assert errors.max() < frames_s(source, target) < 5e-4 / 2
    assert fit["jumps"] == 0


@pytest.mark.parametrize("later_s", [-3.6, 0.55, 2.0])
def test_the_headers_tell_which_pulses_belong_together(later_s):
    target, source = rig.probe(0, SLOW), rig.nidq(FAST, 5 + later_s)
    assert errors_s(source, target, [8, 10, 13], "run from=nidq")[0].max() < frames_s(source, target)


def test_hours_into_a_run_the_drift_of_more_than_a_period_is_allowed_for():
    target, source = rig.probe(0, Clock(10000, -50), 15000, 40), rig.nidq(Clock(10000, 45), 15000, 40)
    assert source.first_sample - target.first_sample > 1.4 * 10000
    assert errors_s(source, target, [15001, 15030], "run from=nidq")[0].max() < frames_s(source, target)


def test_a_few_pulses_tell_too_little_of_the_drift_to_count_across_hours():
    for trigger, start_s in enumerate([5, 20005]):
        target = rig.probe(0, Clock(2500, -20), start_s, 4, trigger=trigger)
        source = rig.nidq(Clock(1000, 30), start_s, 4, trigger=trigger)
    assert "to count across it" in refusal("run")
    assert "cannot tell apart pulses" in refusal("run triggers=1")
    assert errors_s(source, target, [20007], "run triggers=1 from=nidq offset=0")[0].max() < frames_s(source, target)


def test_a_short_recording_is_not_placed_by_a_drift_that_is_only_rounding():
    """One edge falls a frame later than the others, which looks like 300 ppm, or most of a period by then."""
    for phase_s in np.arange(10) * 1e-4:

        def wave(true_s, phase_s=phase_s):
            return square(true_s + phase_s)

        target, source = rig.probe(0, Clock(10000), 2500, 5, wave), rig.nidq(Clock(1000, -60), 2500, 5, wave)
        assert errors_s(source, target, [2502], "run from=nidq")[0].max() < frames_s(source, target)


@pytest.mark.parametrize("seed", range(8))
def test_missing_pulses_and_glitches_do_no_harm(seed):
    random = np.random.default_rng(seed)

    def damaged(true_s):
        high = square(true_s) & ~np.isin(np.floor(true_s + 0.7), random.integers(6, 65, 4))
        for start in random.integers(len(high), size=20):
            high[start : start + random.choice([1, 2, 5, 60])] ^= True
        return high

    target = rig.probe(0, Clock(2500, random.uniform(-80, 80)), seconds=60, wave=damaged)
    source = rig.nidq(Clock(3000, random.uniform(-80, 80)), random.uniform(3, 7), 60, wave=damaged)
    errors, fit = errors_s(source, target, np.linspace(7, 63, 200), "run from=nidq")
    assert errors.max() < frames_s(source, target)
    assert fit["pairs"] >= 44


def test_a_cable_that_was_out_for_a_while_is_bridged():
    target = rig.probe(0, SLOW, seconds=60, wave=lambda true_s: square(true_s) & (np.abs(true_s - 35) > 20))
    source = rig.nidq(FAST, seconds=60)
    assert errors_s(source, target, [10, 35, 60], "run from=nidq")[0].max() < frames_s(source, target)


def test_frames_that_a_recorder_dropped_in_silence_are_found():
    target, source = rig.probe(0, SLOW, seconds=40), rig.nidq(FAST, seconds=40, fileSizeBytes=8 * (120000 - 12))
    counts = np.fromfile(source.path, "<i2").reshape(-1, 4)
    np.delete(counts, np.s_[60000:60012], 0).tofile(source.path)
    true_s = np.array([10, 24.2, 25.4, 40])
    np.save("in.npy", source.own_s(true_s) - (true_s > 25) * 12 / 3000)
    done = rig.attempt("run from=nidq in.npy out.npy")
    assert "jumps by" in done.stderr
    np.testing.assert_allclose(np.load("out.npy"), target.own_s(true_s), atol=frames_s(source, target))


@pytest.mark.parametrize("loser", ["source", "target"])
@pytest.mark.parametrize(
    ("at_s", "lost_s"), [(99, 0.05), (100, 0.4), (100, 0.7), (103, 0.005), (104, 0.05), (8, 0.05), (6, 0.005)]
)
def test_events_beyond_a_loss_near_an_end_are_refused(loser, at_s, lost_s):
    def wave(of):
        return lambda true_s: square(true_s + lost_s * (true_s > at_s) * (of == loser))

    target, source = rig.probe(0, SLOW, 5, 100, wave("target")), rig.nidq(FAST, 5, 100, wave("source"))
    done = rig.attempt("run from=nidq offset=0")
    assert "that disagree" in done.stdout
    assert "had lost frames" in done.stderr
    np.save("in.npy", source.own_s([50, 104.9 if at_s > 50 else 5.1]))
    assert "leave out the events there" in refusal("run from=nidq offset=0 reach=100 in.npy out.npy")

    shift_s = lost_s * (at_s < 50) * (1 if loser == "source" else -1)
    np.save("in.npy", source.own_s([10, 95]))
    align("run from=nidq offset=0 in.npy out.npy", warns=True)
    expected = target.own_s(np.array([10, 95]) + shift_s)
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=frames_s(source, target))


def test_events_between_two_losses_that_cancel_are_refused():
    target = rig.probe(0, SLOW, 5, 60, lambda true_s: square(true_s + 0.1 * (true_s > 34)))
    source = rig.nidq(FAST, 5, 60, lambda true_s: square(true_s + 0.1 * (true_s > 30)))
    np.save("in.npy", source.own_s([32]))
    assert "but between 24.3" in refusal("run from=nidq in.npy out.npy")
    assert errors_s(source, target, [32], "run from=nidq tolerance=0.11")[0].max() < frames_s(source, target)


@pytest.mark.parametrize(
    ("in_source", "in_target"),
    [((24.3, 24.32), (0, 0)), ((24.85, 24.87), (24.9, 24.92)), ((23.2, 23.9), (24.2, 24.9)), ((0, 0), (20, 30))],
    ids=["late edge", "glitches", "each lacks one", "unplugged"],
)
def test_glitches_and_missing_pulses_at_an_end_dispute_nothing(in_source, in_target):
    def wave(first_s, end_s):
        def damaged(true_s):
            within = (true_s >= first_s) & (true_s < end_s)
            return square(true_s) ^ within if end_s - first_s < 0.1 else square(true_s) & ~within

        return damaged

    target, source = rig.probe(0, SLOW, 5, 20, wave(*in_target)), rig.nidq(FAST, 5, 20, wave(*in_source))
    assert errors_s(source, target, [6, 24.9], "run from=nidq")[0].max() < frames_s(source, target)


def test_triggers_and_gates_lie_on_one_clock():
    starts = {(0, 0): 5, (0, 1): 12.4, (1, 0): 200.1, (1, 1): 210}
    targets = [rig.probe(0, SLOW, start, 5, gate=g, trigger=t) for (g, t), start in starts.items()]
    sources = [rig.nidq(FAST, start + 0.01, 5, gate=g, trigger=t) for (g, t), start in starts.items()]
    limit_s = frames_s(sources[0], targets[0])
    assert errors_s(sources[0], targets[0], [6, 11, 13, 201, 214], "run from=nidq")[0].max() < limit_s
    assert errors_s(sources[2], targets[2], [201, 214], "run gates=1 from=nidq")[0].max() < limit_s
    assert errors_s(sources[3], targets[0], [211, 214], f"run from={sources[3].path}")[0].max() < limit_s
    assert "choose the same gates and triggers" in refusal(targets[0].path, f"from={sources[1].path}")


def test_pulses_in_the_other_streams_pauses_are_not_missed():
    targets = [rig.probe(0, SLOW, 5 + 10 * trigger, 5, trigger=trigger) for trigger in range(4)]
    sources = [rig.nidq(FAST, 7 + 10 * trigger, 5, trigger=trigger) for trigger in range(4)]
    errors, fit = errors_s(sources[0], targets[0], [8, 21, 38], "run from=nidq")
    assert errors.max() < frames_s(sources[0], targets[0])
    assert fit["pairs"] == 12


def test_a_square_wave_is_found_from_a_few_frames_of_a_wide_file():
    target, source = rig.probe(0, Clock(ppm=-20), seconds=6), rig.nidq(Clock(25000, 30), seconds=6)
    narrow = align("run")["fits"]
    words = np.fromfile(target.path, "<i2")[1::2]
    counts = np.zeros((len(words), 33), "<i2")
    counts[:, -1] = words
    keys = {"firstSample": target.first_sample, "syncSourceIdx": 3, "syncSourcePeriod": 1}
    recordings.write_spikeglx(target.path, counts, recordings.np1_keys([500] * 32, 1) | keys)
    assert align("run")["fits"] == narrow
    assert errors_s(source, target, [6, 10], "run from=nidq")[0].max() < frames_s(source, target)


def test_short_pulses_are_found_where_the_header_promises_a_square_wave():
    def brief(true_s):
        return true_s % 1 < 0.002

    target, source = rig.probe(0, Clock(), 5.5, wave=brief), rig.nidq(Clock(ppm=40), 5.5, wave=brief)
    errors, fit = errors_s(source, target, [6, 10], "run from=nidq")
    assert errors.max() < frames_s(source, target)
    assert fit["pairs"] == 12


def test_irregular_pulses_need_no_start_times():
    rises_s = np.cumsum(np.random.default_rng(0).uniform(0.2, 1.5, 80))

    def irregular(true_s):
        return true_s - rises_s[np.searchsorted(rises_s, true_s) - 1] < 0.05

    target, source = rig.probe(0, SLOW, 5, 40, irregular), rig.open_ephys("A", FAST, 16.3, {4: irregular}, 40)
    assert errors_s(source, target, [17, 30, 44], "run from=node")[0].max() < frames_s(source, target)


def test_open_ephys_has_its_sync_among_the_ttl_lines():
    def licks(true_s):
        return true_s**2 % 7 < 1

    target = rig.open_ephys("A", Clock(30000, -9), 5, {1: square})
    source = rig.open_ephys("B", Clock(10000, 62), 5.02, {2: licks, 5: square})
    errors, fit = errors_s(source, target, [5.5, 16], "node to=A from=B")
    assert errors.max() < frames_s(source, target)
    assert fit["from_line"] == "Board-100.B.line5"
    assert "line 3 has no pulse" in refusal("node to=A from=B sync-line=3")
    assert "cannot be aligned" in refusal("node to=A from=B sync-line=2")

    align("node to=A from=B select=*B.line2 node licks.npy")
    true_s = np.sqrt(7 * np.arange(4, 42))
    np.testing.assert_allclose(np.load("licks.npy")["frame"][-38:], target.frames(true_s) + 1.5, atol=1.5 + 2 + 1)


def test_open_ephys_may_have_it_on_a_channel():
    target = rig.open_ephys("A", SLOW, 5, {1: square})
    first, true_s = rig.sampled(Clock(30000, 80), 5.1, 12)
    channels = [("CH1", 0.195, "uV"), ("AP_SYNC", 1, "uV")]
    folder = lab_files.open_ephys("node", np.column_stack([0 * true_s, square(true_s)]), channels, "B")
    data = next(folder.glob("continuous/*.B"))
    np.save(data / "sample_numbers.npy", first + np.arange(len(true_s)))
    np.save(data / "timestamps.npy", np.full(len(true_s), -1.0))
    source = rig.Stream(Clock(30000, 80), first, "")
    errors, fit = errors_s(source, target, [5.5, 16], "node to=A from=B")
    assert errors.max() < frames_s(source, target)
    assert fit["from_line"] == "bit 0 of AP_SYNC"


def test_a_compressed_file_gives_the_same_fit():
    target = rig.probe(0, Clock(ppm=-20), seconds=40)
    rig.nidq(FAST, seconds=40)
    plain = align("run")["fits"]
    lab_files.cbin(Path(target.path), 2)
    assert align("run")["fits"] == plain


def test_recorders_without_a_common_start_need_the_offset():
    target, source = rig.probe(0, SLOW), rig.open_ephys("A", FAST, 7.3, {1: square})
    assert "set offset" in refusal("run from=node")
    assert errors_s(source, target, [8, 16], "run from=node offset=2")[0].max() < frames_s(source, target)


def test_an_analog_line_without_a_header_gets_a_threshold_of_its_own():
    target = rig.probe(0, SLOW)
    first, true_s = rig.sampled(FAST, 5.1, 12)
    np.save("other.npy", np.column_stack([true_s, 2 + 0.3 * square(true_s)]).astype("<f4"))
    source = rig.Stream(FAST, first, "other.npy")
    words = "run from=other.npy rate=3000 sync-channel=1 together=true"
    assert errors_s(source, target, [6, 16], words)[0].max() < frames_s(source, target)


def jittered(true_s):
    return square(true_s + np.random.default_rng(0).uniform(0, 0.006, 100)[true_s.astype(int)])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"wave": lambda true_s: square(true_s * 0.8)}, "different pulses, every 1.25 s and every 1 s"),
        ({"wave": lambda true_s: square(true_s * 2)}, "different pulses"),
        ({"wave": lambda true_s: (true_s + 0.7) % 1 < 0.1}, "differ in width"),
        ({"wave": lambda true_s: square(true_s - 0.1)}, "the pulses lie 0.100 s apart"),
        ({"wave": lambda true_s: ~square(true_s)}, "the pulses lie 0.500 s apart"),
        ({"wave": lambda true_s: square(true_s * 1.0015)}, "which no two crystals do"),
        ({"wave": lambda true_s: square(true_s * 1.004)}, "different pulses"),
        ({"wave": lambda true_s: true_s > 0}, "bit 3 of XD1 has no pulse"),
        ({"wave": lambda true_s: np.random.default_rng(0).random(len(true_s)) < 0.5}, "nidq"),
        ({"wave": jittered}, "raise tolerance"),
        ({"wave": lambda true_s: square(true_s + 0.3 * (true_s > 11))}, "different pulses"),
        ({"fileCreateTime": "2026-03-14T11:00:00"}, "different runs"),
        ({"analog": True, "syncNiChan": 2}, "analog channel 2, which was not saved"),
        ({"seconds": 0.5}, "fewer than two sync edges"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_bad_fit_is_refused(source, cause):
    rig.probe(0, SLOW)
    rig.nidq(FAST, **source)
    Path("in.txt").write_text("0.25\n")
    assert cause in refusal("run from=nidq in.txt out.txt")


def test_an_event_far_from_the_pulses_needs_reach():
    target, source = rig.probe(0, SLOW), rig.nidq(FAST, seconds=40)
    np.save("in.npy", source.own_s([40]))
    assert "set reach=24 or more" in refusal("run from=nidq in.npy out.npy")
    assert errors_s(source, target, [40], "run from=nidq reach=24")[0].max() < 5 * frames_s(source, target)


@pytest.mark.parametrize("header", real_data.find("spikeglx/neo-np2013-with-sync/*.nidq.meta"))
def test_the_headers_of_a_real_run_place_a_wave(header):
    """The files are cut to less than a period, so the wave is made up, at the headers' rates and starts."""
    streams = []
    for meta, sync in [(next(header.parent.glob("*/*.ap.meta")), 64), (header, 1)]:
        keys = dict(line.split("=", 1) for line in meta.read_text().splitlines())
        clock, first = Clock(float(keys.get("imSampRate") or keys["niSampRate"])), int(keys["firstSample"])
        counts = np.zeros((round(3 * clock.rate_hz), int(keys["nSavedChans"])), "<i2")
        counts[:, -1] = sync * square(clock.true_s(first + np.arange(len(counts))))
        recordings.write_spikeglx(meta.with_suffix(".bin").name, counts, keys | {"fileSizeBytes": counts.nbytes})
        streams.append(rig.Stream(clock, first, ""))
    target, source = streams
    assert errors_s(source, target, [17, 19], ". from=nidq")[0].max() < frames_s(source, target)
    assert "fewer than two sync edges" in refusal(str(header.parent))


def map_times(*words):
    return subprocess.run([ROOT / "examples/recipes/map-times", *words], capture_output=True, text=True)


def test_the_script_map_times_takes_streams_without_start_times(monkeypatch):
    def recording(name, true_rate_hz, start_s):
        true_s = start_s + np.arange(8 * 30000) / true_rate_hz
        counts = np.column_stack([true_s * 0, (true_s % 1 < 0.5) * 64]).astype("<i2")
        recordings.nidq(name, counts, electrodes=1, analog=0)
        return f"{name}_g0_t0.nidq.bin"

    # Only the second stream has the edge at 1 s.
    streams = [recording("from", 30003, 1.1), recording("to", 29996, 0.8)]
    times = np.array([0.01, 2.5, 7.9, 3.3])
    Path("events.csv").write_text("unit,time\r\n" + "".join(f"7,{time}\r\n" for time in times))
    assert map_times(*streams, "events.csv", "mapped.csv").returncode == 0
    mapped = np.genfromtxt("mapped.csv", delimiter=",", names=True)
    np.testing.assert_allclose(mapped["time"], (1.1 + times * 30000 / 30003 - 0.8) * 29996 / 30000, atol=2 / 30000)
    assert mapped["unit"].tolist() == [7] * 4
    assert "exists" in map_times(*streams, "events.csv", "mapped.csv").stderr
    monkeypatch.setenv("OVERWRITE", "1")
    assert map_times(*streams, "events.csv", "mapped.csv").returncode == 0
    assert "fewer than two sync edges" in map_times(*streams, "events.csv", "none.csv", "3").stderr
    assert not Path("none.csv").exists()
