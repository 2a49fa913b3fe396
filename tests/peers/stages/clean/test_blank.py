from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import gstdsp
import recordings
from agreement import assert_all_close, assert_close
from pipelines import TINY_SOURCE
from recordings import RATE_HZ


def gfix(recording, amplitude, slope, noise=None, reach=150):
    """Which frames CatGT's rule takes, with at least 2 before and 6 after each hit."""
    x = recording.samples[:, recording.active]
    passes = (np.abs(x) >= amplitude) & (np.abs(np.diff(x, axis=0, prepend=x[:1])) >= slope)
    is_blank = np.zeros(len(x), bool)
    for frame in np.flatnonzero(passes.mean(axis=1) >= 0.25):
        first = last = frame
        if noise:
            largest = x[:, np.argmax(np.abs(x[frame]) * passes[frame])]
            y = largest * np.sign(largest[frame])
            first = np.flatnonzero(y[:frame] <= noise)[-1] + 1
            crossing = frame + np.flatnonzero(y[frame:] <= 0)[0]
            last = crossing + np.flatnonzero(y[crossing + 1 :] >= -noise)[0]
        is_blank[max(min(first, frame - 2), frame - reach, 0) : min(max(last, frame + 6), frame + reach) + 1] = True
    return is_blank


def bridged(recording, is_blank, longest=300):
    x, frames = recording.samples.copy(), np.arange(len(is_blank))
    for (span,) in ndimage.find_objects(ndimage.label(is_blank)[0]):
        ends = [
            frame
            for frame in (span.start - 1, span.stop if span.stop - span.start <= longest else -1)
            if 0 <= frame < len(x)
        ]
        for channel in np.flatnonzero(recording.electrodes):
            x[span, channel] = np.interp(frames[span], ends, x[ends, channel]) if ends else 0
    return x


def with_artefacts(frames, channels):
    counts = np.random.default_rng(0).normal(0, 9, (frames, channels))
    swing = 900 * np.sin(np.linspace(0, 2 * np.pi, 40))[:, None] * np.linspace(0.5, 1, channels)
    for first in (100, 135, 700, 1290):
        counts[first : first + 40] += swing * (-1) ** first
    # Too few channels take part in this one.
    counts[400:440, : channels // 5] += swing[:, : channels // 5]
    return recordings.neuropixels("in", counts.round().astype("<i2"))


def test_bridges_what_the_gfix_rule_finds(launch, shape):
    recording = with_artefacts(shape.frames, shape.channels)
    is_blank = gfix(recording, 800, 150, 60)
    assert is_blank[[101, 150, 738, 1300]].all()
    assert not is_blank[400:440].any()
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{shape.source(recording)} ! dspblank amplitude=800 slope=150 settle=60",
                bridged(recording, is_blank),
            )
        ],
    )


@pytest.mark.parametrize("block_frames", [13, 5000])
def test_saturation_is_muted_or_held_however_long_it_lasts(launch, block_frames):
    counts = recordings.spiking_counts(4000, 7)
    for span in (np.s_[:20], np.s_[500:520], np.s_[1000:2500], np.s_[3990:]):
        counts[span, :4] = 32767
    recording = recordings.nidq("in", counts, electrodes=4, analog=2)
    is_blank, chain = (
        gfix(recording, 24000, 0),
        f"{recording.source} block-frames={block_frames} ! dspblank amplitude=24000",
    )
    muted = recording.samples * ~np.outer(is_blank, recording.electrodes)
    assert_all_close(
        launch, [(recording, chain, bridged(recording, is_blank)), (recording, f"{chain} mode=mute", muted)]
    )


def test_given_times_come_in_any_order_and_merge(launch):
    recording = recordings.spiking(3, 3000)
    frames = np.array([2000, 0, 500, 530, 2995, 90000])
    np.savetxt("times.txt", frames[1:] / RATE_HZ)
    is_blank = np.any([(np.arange(3000) >= frame - 3) & (np.arange(3000) <= frame + 30) for frame in frames], axis=0)
    stage = f"dspblank times={frames[0] / RATE_HZ} times-file=times.txt before=0.0001 after=0.001"
    assert_all_close(
        launch,
        [
            (recording, f"{recording.source} block-frames={size} ! {stage}", bridged(recording, is_blank))
            for size in (7, 3000)
        ],
    )


def with_pulses(seed):
    """A TTL line on bit 0 has pulses from 1 to 500 frames, some of which nearly touch."""
    random = np.random.default_rng(seed)
    edges = 20 + np.cumsum(random.choice([1, 2, 9, 12, 40, 280, 500], 30)).reshape(-1, 2)
    counts = recordings.spiking_counts(edges.max() + 50, 5)
    counts[:, -1] = 0
    is_blank = np.zeros(len(counts), bool)
    for first, end in edges:
        counts[first:end, -1] = 1
        is_blank[first - 2 : end + 7] = True
    return recordings.nidq("in", counts, electrodes=3, analog=1), edges, is_blank


@pytest.mark.parametrize("seed", range(3))
def test_each_pulse_is_blanked_from_its_own_start_to_its_own_end(launch, seed):
    recording, edges, is_blank = with_pulses(seed)
    np.savetxt(
        "pulses.csv", np.c_[edges[:, 0], np.diff(edges)] / RATE_HZ, "%.9f,%.9f", header="onset,duration", comments=""
    )
    launch(
        f"{recording.source} ! dspcrossings bit=0 emit=end ! dspeventsink location=ends.npy",
        f"{recording.source} ! dspcrossings bit=0 direction=both ! dspeventsink location=edges.csv",
    )
    stages = ["events-file=pulses.csv", "events-file=ends.npy", "events-file=edges.csv pulse-level=1"]
    wanted = bridged(recording, is_blank)
    assert_all_close(
        launch,
        [
            (recording, f"{recording.source} block-frames={size} ! dspblank {stage}", wanted)
            for size in (7, 9000)
            for stage in stages
        ],
    )


@pytest.mark.parametrize("source", ["block-frames=3", "block-frames=211", "block-frames=30 is-live=true"])
@pytest.mark.parametrize("queue", ["", "queue !"])
def test_pulses_may_come_on_the_pad(launch, source, queue):
    recording, _, is_blank = with_pulses(4)
    launch(
        f"{recording.source} {source} ! tee name=t t. ! dspblank name=b pulse-level=1 ! dspfilesink location=out.npy",
        f"t. ! {queue} dspcrossings bit=0 direction=both ! b.events",
    )
    assert_close(np.load("out.npy"), bridged(recording, is_blank), recording)


def test_pulses_that_the_pad_tells_only_at_their_end_are_refused(launch_on_cpu):
    run = launch_on_cpu.attempt(
        f"{with_pulses(0)[0].source} ! tee name=t t. ! dspblank name=b ! fakesink",
        "t. ! dspcrossings bit=0 emit=end ! b.events",
    )
    assert "use direction=both" in run.error


def test_a_pulse_without_an_end_never_blanks_the_rest_unnoticed(launch_on_cpu):
    blank = "dsptestsrc channels=2 duration=0.1 ! dspblank pulse-level=1"
    Path("two.csv").write_text("onset\n0.02\n0.05\n")
    Path("one.csv").write_text("onset\n0.02\n")
    assert "use direction=both" in launch_on_cpu.refusal(f"{blank} events-file=two.csv")
    [warning] = launch_on_cpu(f"{blank} events-file=one.csv ! fakesink").warnings
    assert "1 pulses had no end" in warning


def with_lines(*lines):
    counts = recordings.spiking_counts(len(lines[0]), 3)
    counts[:, -1] = sum(line << bit for bit, line in enumerate(lines))
    return recordings.nidq("in", counts, electrodes=2, analog=0)


@pytest.mark.parametrize("queue", ["", "queue !"])
def test_a_long_pulse_that_is_under_way_at_the_start_is_blanked(launch_on_cpu, queue):
    """A second line has a whole pulse meanwhile, and a third stays high."""
    frames = np.arange(9000)
    recording = with_lines(frames < 4000, frames // 100 == 3, frames >= 0)
    source, edges = f"{recording.source} block-frames=50", "dspcrossings bits=0-2 direction=both"
    blank = "dspblank name=b pulse-level=1"
    launch_on_cpu(f"{source} ! {edges} ! dspeventsink location=edges.csv")
    for line in [
        f"{source} ! tee name=t t. ! {queue} {edges} ! b.events t. ! {queue} fakesink t. ! {queue} {blank}",
        f"dspeventsrc location=edges.csv block-frames=99 ! {queue} b.events {source} ! {blank}",
        f"{source} ! {blank} events-file=edges.csv",
        f"{source} is-live=true max-lag=99 ! {blank} events-file=edges.csv",
    ]:
        assert launch_on_cpu(f"{line} ! dspfilesink location=out.npy overwrite=true").warnings == []
        assert_close(np.load("out.npy"), bridged(recording, frames < 4007), recording)
    ours = gstdsp.blank(np.ones(9000), rate=RATE_HZ, events=gstdsp.read_events("edges.csv"), pulse_level=1, mode="mute")
    np.testing.assert_array_equal(ours.ravel() == 0, frames < 4007)


def test_the_wait_of_a_file_for_a_pulse_under_way_is_no_latency(launch_on_cpu):
    frames = np.arange(9000)
    recording = with_lines(frames < 4000)
    launch_on_cpu(
        f"{recording.source} block-frames=50 ! dspcontext max-latency=0.02 ! tee name=t",
        "t. ! dspblank name=b pulse-level=1 ! dspfilesink location=out.npy",
        "t. ! dspcrossings bit=0 direction=both ! b.events",
    )
    assert_close(np.load("out.npy"), bridged(recording, frames < 4007), recording)


def blanked_around(frames, length):
    """Which frames go with the default margins of 2 before and 6 after."""
    return np.any([abs(np.arange(length) - frame - 2) <= 4 for frame in frames], axis=0)


@pytest.mark.parametrize("level", [1, 2.5])
@pytest.mark.parametrize("under_way", [0, 800])
def test_plain_times_never_pair_with_edges(launch_on_cpu, level, under_way):
    """The times lie before the first edge, within a pulse, and after the last edge."""
    frames, plain = np.arange(9000), np.array([500, 3500, 6000, 7000])
    recording = recordings.spiking(2, 9000)
    line = recordings.npy("line", 5.0 * ((frames < under_way) | (frames // 1000 == 3))[:, None])
    launch_on_cpu(f"{line.source} ! dspcrossings level={level} direction=both ! dspeventsink location=edges.csv")
    np.savetxt("times.txt", plain[2:] / RATE_HZ)
    times = f"times={plain[0] / RATE_HZ},{plain[1] / RATE_HZ} times-file=times.txt"
    blank = f"dspblank events-file=edges.csv pulse-level={level} {times}"
    assert launch_on_cpu(f"{recording.source} ! {blank} ! dspfilesink location=out.npy").warnings == []
    is_blank = blanked_around([*plain, *range(under_way + (under_way > 0)), *range(3000, 4001)], 9000)
    assert_close(np.load("out.npy"), bridged(recording, is_blank), recording)
    ours = gstdsp.blank(np.ones(9000), rate=RATE_HZ, events=plain / RATE_HZ, pulse_level=level, mode="mute")
    np.testing.assert_array_equal(ours.ravel() == 0, blanked_around(plain, 9000))


def run_with_line(*triggers):
    """Writes a run in which a trigger begins every 9000 frames, and returns its source."""
    Path("run_g0").mkdir()
    for trigger, line in enumerate(triggers):
        keys = recordings.np1_keys([500], 1) | {"firstSample": 9000 * trigger}
        counts = np.c_[np.ones(len(line)), line].astype("<i2")
        recordings.write_spikeglx(Path(f"run_g0/run_g0_t{trigger}.imec0.ap.bin"), counts, keys)
    return "dspfilesrc location=run_g0 select=all block-frames=70"


@pytest.mark.parametrize("markers", ["file", "pad", "table without gaps", "signal without gaps"])
@pytest.mark.parametrize("start", [6000, 9000, 9600, 10200, 10800, 18600])
def test_a_gap_ends_a_pulse_wherever_the_reading_starts(launch_on_cpu, markers, start):
    """The line is high at the end of the first two triggers, and low at the start of each."""
    frames = np.arange(21000)
    line = np.isin(frames // 500, [4, 5, 20, 23])
    source = run_with_line(line[:3000], line[9000:12000], line[18000:])
    launch_on_cpu(f"{source} ! dspcrossings bit=0 direction=both ! dspeventsink location=edges.csv")
    rows = [(2000, 0, 1), (10000, 0, 1), (10500, 0, -1), (11500, 0, 1)]
    np.save("table.npy", np.array(rows, [("frame", "<i8"), ("channel", "<i4"), ("amplitude", "<f4")]))
    blank = "dspblank name=b pulse-level=1 mode=mute before=0 after=0"
    kept = (frames >= start) & (frames % 9000 < 3000)
    if markers == "signal without gaps":
        # It covers a part of one trigger, so that only the edges know of the gaps before it.
        kept = (frames >= max(start, 9000)) & (frames < (12000 if start < 12000 else 21000))
        first, last = frames[kept][[0, -1]]
        source = f"{recordings.npy('ones', np.ones((last + 1, 1))).source} start={first / RATE_HZ}"
    else:
        source += f" start={start / RATE_HZ}"
    chain = {
        "pad": f"dspeventsrc location=edges.csv ! b.events {source} ! {blank}",
        "table without gaps": f"{source} ! {blank} events-file=table.npy events-rate={RATE_HZ}",
    }.get(markers, f"{source} ! {blank} events-file=edges.csv")
    [ours] = launch_on_cpu.signals(chain)
    np.testing.assert_array_equal(ours[:, 0] == 0, (line | (frames == 10500))[kept])


@pytest.mark.parametrize("markers", ["file", "pad"])
def test_a_pulse_that_began_in_a_gap_is_blanked_only_after_the_gap(launch_on_cpu, markers):
    source, edges = run_with_line(np.zeros(3000), np.arange(3000) < 1000), "dspcrossings bit=0 direction=both"
    launch_on_cpu(f"{source} ! {edges} ! dspeventsink location=edges.csv")
    blank = "dspblank name=b pulse-level=1 mode=mute"
    line = {
        "file": f"{source} ! {blank} events-file=edges.csv",
        "pad": f"{source} ! tee name=t t. ! {edges} ! b.events t. ! {blank}",
    }[markers]
    [ours] = launch_on_cpu.signals(line)
    np.testing.assert_array_equal(np.flatnonzero(ours[:, 0] == 0), np.arange(3000, 4007))
    events = gstdsp.read_events("edges.csv")
    with pytest.warns(gstdsp.DspWarning, match="beyond the end"):
        assert gstdsp.blank(np.ones(3000), rate=RATE_HZ, events=events, pulse_level=1, mode="mute").all()


def test_a_live_pulse_that_is_under_way_at_the_start_is_blanked_if_it_is_short_or_else_told_of(launch_on_cpu):
    recording = with_lines(np.arange(2000) < 400)
    edges = "dspcrossings bit=0 direction=both ! b.events"
    line = f"{recording.source} block-frames=50 is-live=true max-lag=99 ! tee name=t t. ! {edges} t. ! dspblank name=b"
    assert launch_on_cpu(f"{line} pulse-level=1 longest=0.02 ! dspfilesink location=out.npy").warnings == []
    assert_close(np.load("out.npy"), bridged(recording, np.arange(2000) < 407, 600), recording)
    assert "1 pulses began unseen" in launch_on_cpu(f"{line} pulse-level=1 ! fakesink").warnings[0]


def test_a_table_of_frames_counts_those_of_the_recording_after_a_change_of_rate(launch_on_cpu):
    Path("frames.csv").write_text("frame\n3000\n7500\n")
    source = recordings.npy("ones", np.ones((9000, 1))).source
    [ours] = launch_on_cpu.signals(f"{source} ! dspresample rate=1000 ! dspblank mode=mute times-file=frames.csv")
    assert np.flatnonzero(ours == 0).tolist() == [100, 250]


def test_python_takes_whole_pulses_from_read_events(launch_on_cpu):
    recording, _, is_blank = with_pulses(0)
    launch_on_cpu(f"{recording.source} ! dspcrossings bit=0 emit=end ! dspeventsink location=ends.npy")
    ours = gstdsp.blank(np.ones(len(is_blank)), rate=RATE_HZ, events=gstdsp.read_events("ends.npy"), mode="mute")
    np.testing.assert_array_equal(ours.ravel() == 0, is_blank)


def test_having_nothing_to_go_by_is_refused(launch_on_cpu):
    assert "set amplitude, times or events-file" in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspblank")


def test_times_beyond_the_end_are_counted_in_a_warning(launch_on_cpu):
    (warning,) = launch_on_cpu(
        "dsptestsrc channels=2 duration=0.1 ! dspblank times=0.05,3000,15000 ! fakesink"
    ).warnings
    assert "2 of the times lie beyond the end" in warning
