"""The default spike chain on recordings whose noise changes, and whose channels die, return or saturate.

False events must stay within three times those of steady noise, and 90% of the spikes in the sound parts be found.
"""

from dataclasses import dataclass, field

import numpy as np
import pytest

import recordings
from agreement import places
from pipelines import SPIKE_CHAIN

RATE, FRAMES, CHANNELS, NOISE, RAIL = 30000, 180000, 32, 6, 511
MIDDLE = slice(100003, None)
# A normal distribution passes 5 with a probability of 2.9e-7, so steady noise gives 1.7 events at most on average.
# Three times that is exceeded 12 times by less than 1 in 300.
MOST_FALSE_EVENTS = 12


@dataclass
class Case:
    """Each channel's noise, and where its samples are replaced by a constant."""

    gains: list = field(default_factory=list)
    constants: list = field(default_factory=list)
    common: float = 0


CASES = {
    "steady": Case(),
    "noise doubles": Case([(MIDDLE, ..., 2)]),
    "noise halves": Case([(MIDDLE, ..., 0.5)]),
    "noise doubles on a few": Case([(MIDDLE, slice(3, 7), 2)]),
    "noise doubles for a second": Case([(slice(90000, 120000), ..., 2)]),
    "quiet start": Case([(slice(0, 30000), ..., 0.5)]),
    "noisy start": Case([(slice(0, 66000), ..., 10)]),
    "dies": Case(constants=[(MIDDLE, 5, 0)], common=15),
    "returns": Case(constants=[(slice(0, 100003), 5, 0)]),
    "returns late": Case(constants=[(slice(0, 165000), 5, 0)], common=15),
    "saturates": Case(constants=[(MIDDLE, 5, RAIL)], common=15),
    "saturated at first": Case(constants=[(slice(0, 100003), 5, -RAIL - 1)], common=15),
    "all at the rail": Case(constants=[(slice(f, f + 600), ..., RAIL) for f in range(70000, 170000, 20001)]),
    "briefly at the rail": Case(constants=[(slice(f, f + 6), ..., RAIL) for f in range(70000, 170000, 20001)]),
    "most at the rail": Case(constants=[(slice(f, f + 90), slice(0, 20), RAIL) for f in range(70000, 170000, 20001)]),
    "flat start": Case(constants=[(slice(0, 75000), ..., 0)]),
}


def record(case):
    """The source, each spike of 10 sigma as (frame, channel), and whether each lies in a sound part."""
    random = np.random.default_rng(0)
    sigma, spoilt = np.full((FRAMES, CHANNELS), float(NOISE), "f4"), np.zeros((FRAMES, CHANNELS), bool)
    for frames, channels, gain in case.gains:
        sigma[frames, channels] *= gain
    x = sigma * random.standard_normal(sigma.shape, "f4")
    x += case.common * random.standard_normal((FRAMES, 1), "f4") + random.uniform(-40, 40, CHANNELS)
    spikes = [(frame, 5 if i % 3 == 0 else i % CHANNELS) for i, frame in enumerate(range(700, FRAMES - 700, 450))]
    for frame, channel in spikes:
        x[frame - 15 : frame + 16, channel] -= 10 * sigma[frame, channel] * np.exp(-(np.arange(-15, 16) ** 2) / 12)
    for frames, channels, value in case.constants:
        x[frames, channels], spoilt[frames, channels] = value, True
    # The filter rings for some 15 ms.
    is_sound = [not spoilt[frame - 600 : frame + 600, channel].any() for frame, channel in spikes]
    np.clip(x.round(), -32768, 32767).astype("<i2").tofile("in.bin")
    keys = recordings.np1_keys([500] * CHANNELS, sync_words=0)
    recordings.write_spikeglx("in.imec0.ap.bin", np.fromfile("in.bin", "<i2").reshape(x.shape), keys)
    return "dspfilesrc location=in.imec0.ap.bin", np.array(spikes), np.array(is_sound)


def check(events, spikes, is_sound, first_frame=0):
    apart = np.abs(np.subtract.outer(events["frame"], spikes[:, 0]))
    assert np.sum(apart.min(axis=1) > 30) <= MOST_FALSE_EVENTS
    is_found = ((apart <= 5) & np.equal.outer(events["channel"], spikes[:, 1])).any(axis=0)
    wanted = is_sound & (spikes[:, 0] > first_frame)
    assert is_found[wanted].mean() >= 0.9
    if (own := wanted & (spikes[:, 1] == 5)).any():
        assert is_found[own].mean() >= 0.9


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow("vulkan")
def test_from_a_file(launch, case):
    source, spikes, is_sound = record(CASES[case])
    from_start = SPIKE_CHAIN.replace("neighbours=32", "neighbours=32 calibration=2") + " calibration=2"
    for events in launch.events(f"{source} ! {SPIKE_CHAIN}", f"{source} ! {from_start}"):
        check(events, spikes, is_sound)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow("vulkan")
def test_live(launch, case):
    source, spikes, is_sound = record(CASES[case])
    chain = "dspphaseshift ! dspiir highpass=300 lowpass=6000 ! dspreference ! dspwhiten calibration=1 ! dspdetect"
    [events] = launch.events(f"{source} block-frames=300 is-live=true ! {chain} calibration=1 exclude=0.002")
    # The causal filter delays the trough, and follows it with a second one that `exclude` covers.
    events["frame"] -= 2
    check(events, spikes, is_sound, first_frame=140000 if case == "flat start" else 61000)


@pytest.mark.slow("vulkan")
def test_events_do_not_depend_on_the_blocks_or_on_queues(launch):
    gains = [(slice(60000, 90000), ..., 2), (slice(120000, None), slice(0, 9), 0.5)]
    source, _, _ = record(Case(gains, [(slice(30000, 50000), 5, RAIL), (slice(99000, 99300), ..., RAIL)]))
    chain = "dspmath factor=2 ! dspfir highpass=300 taps=63 ! dspreference ! dspdetect threshold=4"
    queued = chain.replace("!", "! queue !")
    whole, *cut = launch.events(
        *(f"{source} block-frames={n} ! {line}" for n, line in [(FRAMES, chain), (97, chain), (5000, queued)])
    )
    assert len(whole) > 300
    assert [places(events) for events in cut] == [places(whole)] * 2


@pytest.mark.slow("vulkan")
def test_faults_follow_their_channel_through_a_selection_and_a_merge(launch):
    source, _, _ = record(Case(constants=[(MIDDLE, 5, RAIL)], common=25))
    filtered = f"{source} ! dspiir highpass=300 ! dspreference"
    launch(
        f"{filtered} ! dspselect keep=6,5 ! m.sink_1  {filtered} ! dspselect keep=7-9 ! m.sink_0",
        "dspmerge name=m ! dspdetect radius=0 ! dspeventsink location=out.npy",
    )
    events = np.load("out.npy")
    assert set(events["channel"][events["frame"] < MIDDLE.start - 900]) == {0, 1, 2, 3, 4}
    assert set(events["channel"][events["frame"] > MIDDLE.start - 900]) == {0, 1, 2, 3}


@pytest.mark.slow("vulkan")
def test_a_saturating_probe_costs_another_no_spike_and_a_montage_no_false_one(launch):
    source, spikes, _ = record(Case(constants=[(slice(f, f + 90), ..., RAIL) for f in range(400, 170000, 4500)]))
    x = np.random.default_rng(0).normal(0, 1, (FRAMES, 1))
    x[spikes[:, 0]] = -30
    launch(
        f"{recordings.npy('other', x).source} ! dspiir highpass=300 ! m.sink_0  {source} ! m.sink_1",
        "dspmerge name=m ! dspiir highpass=300 ! dspdetect threshold=15 ! dspeventsink location=out.npy",
    )
    assert places(np.load("out.npy")) == [(frame, 0) for frame in spikes[:, 0]]

    source, _, _ = record(Case(constants=[(slice(f, f + 90), 5, RAIL) for f in range(700, 170000, 4500)]))
    chain = f"{source} ! dspiir highpass=300 ! dspmix montage=bipolar ! dspdetect threshold=15"
    screened, blind = launch.events(chain, f"{chain} screen=false")
    assert len(screened) == 0 < len(blind)


@pytest.mark.parametrize("stage", ["dspwhiten", "dspmath operation=zscore"])
@pytest.mark.parametrize("dead_share", [0.5, 0.8, 0.99])
@pytest.mark.slow("vulkan")
def test_a_channel_that_keeps_dropping_out_is_quiet_whenever_it_is_back(launch, stage, dead_share):
    counts = np.random.default_rng(0).normal(300, 10, (FRAMES, 8))
    counts[np.arange(FRAMES) % 60000 < dead_share * 60000, 1] = 0
    np.save("in.npy", counts.round().astype("<i2"))
    [events] = launch.events(
        f"dspfilesrc location=in.npy rate={RATE} ! dspiir highpass=300 zero-phase=true ! {stage} ! dspdetect"
    )
    assert len(events) <= MOST_FALSE_EVENTS


@pytest.mark.slow("vulkan")
def test_a_fast_burst_is_not_taken_for_noise(launch):
    x = np.random.default_rng(0).normal(0, 10, (FRAMES, 4))
    frames = np.arange(60000, 75000, 100)
    for frame in frames:
        x[frame - 15 : frame + 16, 0] -= 100 * np.exp(-(np.arange(-15, 16) ** 2) / 12)
    [events] = launch.events(f"{recordings.npy('in', x).source} ! {SPIKE_CHAIN}")
    assert np.mean(np.abs(np.subtract.outer(events["frame"], frames)).min(axis=0) <= 3) >= 0.9


def test_a_spike_whose_tip_is_clipped_is_still_a_spike(launch):
    counts = np.random.default_rng(0).normal(0, 6, (60000, 4))
    frames = np.arange(500, 59000, 1001)
    for frame in frames:
        counts[frame - 15 : frame + 16, :2] -= 800 * np.exp(-(np.arange(-15, 16)[:, None] ** 2) / 12)
    source = recordings.neuropixels("in", counts.round().clip(-512, 511)).source
    [events] = launch.events(f"{source} ! dspiir highpass=300 zero-phase=true ! dspdetect")
    assert np.abs(np.subtract.outer(events["frame"], frames)).min(axis=0).max() <= 2


@pytest.mark.parametrize("stage", ["dspwhiten", "dspmath operation=zscore"])
def test_a_channel_that_was_flat_while_learning_passes_once_it_returns(launch, stage):
    x = np.random.default_rng(0).normal(0, 10, (30000, 4))
    x[:20000, 2] = 0
    [ours] = launch.signals(f"{recordings.npy('in', x).source} ! {stage} calibration=0.5")
    np.testing.assert_allclose(ours[20000:, 2], x[20000:, 2] / 10, rtol=0.03)


BAND = "dspiir highpass=300 lowpass=6000 zero-phase=true"
MEAN = "dspreference statistic=mean"


def on_offsets(channels, frames=90000):
    """Noise of 10 counts on offsets of up to 1500, with spikes of 10 sigma on all channels but the second."""
    x = np.random.default_rng(0).normal(0, 10, (frames, channels)) + np.linspace(-900, 1500, channels)
    others = np.delete(np.arange(channels), 1)
    spikes = [(frame, others[i % len(others)]) for i, frame in enumerate(range(700, frames - 700, 450))]
    for frame, channel in spikes:
        x[frame - 15 : frame + 16, channel] -= 100 * np.exp(-(np.arange(-15, 16) ** 2) / 12)
    return x, np.array(spikes)


def stored(x, dtype="<i2"):
    np.save("in.npy", np.clip(x.round(), -32768, 32767).astype(dtype))
    return f"dspfilesrc location=in.npy rate={RATE}"


def check_around(events, spikes, edges, most_false=3):
    """Steady noise gives 0.4 false events on average in 16 channels of 90000 frames."""
    apart = np.abs(np.subtract.outer(events["frame"], spikes[:, 0]))
    assert np.sum(apart.min(axis=1) > 30) <= most_false
    is_found = ((apart <= 5) & np.equal.outer(events["channel"], spikes[:, 1])).any(axis=0)
    assert is_found[np.abs(np.subtract.outer(spikes[:, 0], edges)).min(axis=1) > 600].mean() >= 0.9


@pytest.mark.parametrize("dtype", ["<i2", "<f4"])
@pytest.mark.slow("vulkan")
def test_a_dropout_that_was_filled_with_zeros_gives_no_events(launch, dtype):
    x, spikes = on_offsets(8)
    starts = 3001 + 7003 * np.arange(12)
    for start, length in zip(starts, [1, 2, 3, 5, 8, 9, 15, 16, 20, 31, 40, 100], strict=True):
        x[start : start + length] = 0
    source = stored(x, dtype)
    whole, cut, median = launch.events(
        f"{source} ! {BAND} ! dspdetect",
        f"{source} block-frames=101 ! {BAND} ! dspdetect",
        f"{source} ! {BAND} ! dspreference ! dspdetect",
    )
    assert places(cut) == places(whole)
    for events in (whole, median):
        check_around(events, spikes, starts)


@pytest.mark.parametrize("dtype", ["<i2", "<f4"])
@pytest.mark.slow("vulkan")
def test_zeros_that_small_noise_gives_by_chance_are_no_dropout(launch, dtype):
    x = np.random.default_rng(0).normal(0, 0.6, (60000, 2))
    frames = np.arange(500, 59000, 201)
    x[frames] -= 30
    [events] = launch.events(f"{stored(x, dtype)} ! dspdetect threshold=10 radius=0")
    # Both channels are 0 in a third of the frames.
    assert np.isin(frames, events["frame"]).mean() >= 0.9


@pytest.mark.parametrize("channels", [4, 8])
@pytest.mark.slow("vulkan")
def test_a_channel_that_dies_but_keeps_some_noise_is_quiet_at_each_death_and_return(launch, channels):
    x, spikes = on_offsets(channels)
    is_dead = np.arange(len(x)) % 22006 >= 11003
    x[is_dead, 1] = np.random.default_rng(1).normal(0, 0.7, is_dead.sum())
    source = stored(x)
    middles = ["", f"{MEAN} !", "dspreference ! dspwhiten !"]
    for events in launch.events(*(f"{source} ! {BAND} ! {middle} dspdetect" for middle in middles)):
        check_around(events, spikes, np.arange(1, 9) * 11003)


@pytest.mark.parametrize("channels", [8, 32])
@pytest.mark.parametrize("band", [BAND, "dspiir highpass=300 lowpass=6000"])
@pytest.mark.slow("vulkan")
def test_a_median_before_the_filter_gives_no_events_where_it_steps_between_offsets(launch, channels, band):
    x = np.random.default_rng(0).normal(0, 8, (90000, channels)) + np.linspace(-2000, 2000, channels)
    x[60000:70000, 0] = 32767
    lines = (f"{stored(x)} block-frames={n} ! dspreference ! {band} ! dspdetect threshold=6" for n in (90000, 211))
    whole, cut = launch.events(*lines)
    assert places(cut) == places(whole)
    assert not np.any(np.abs(np.subtract.outer(whole["frame"], [60000, 70000])) < 1500)


@pytest.mark.slow("vulkan")
def test_a_jump_of_a_few_times_the_noise_costs_no_spike_beside_it(launch):
    x, spikes = on_offsets(2, 30000)
    for index, frame in enumerate(spikes[:, 0]):
        x[frame + 150 :, 0] += 120 * (-1) ** index
    [events] = launch.events(f"{stored(x)} ! {BAND} ! dspdetect")
    assert np.mean(np.abs(np.subtract.outer(events["frame"], spikes[:, 0])).min(axis=0) <= 5) >= 0.9


@pytest.mark.parametrize(("first", "end", "dtype"), [(0, 90000, "<i2"), (30000, 60000, "<i2"), (30000, 90000, "<f4")])
@pytest.mark.slow("vulkan")
def test_a_channel_that_swings_from_rail_to_rail_spoils_no_other(launch, first, end, dtype):
    x, spikes = on_offsets(16)
    x[first:end, 1] += 45000 * np.sin(2 * np.pi * 50 / RATE * np.arange(end - first))
    source = stored(x, dtype)
    middles = [f"{BAND} ! {MEAN}", f"dspreference ! {BAND}", f"{BAND} ! {MEAN} ! dspwhiten", f"{BAND} ! dspwhiten"]
    *all_events, cut = launch.events(
        *(f"{source} ! {middle} ! dspdetect" for middle in middles),
        f"{source} block-frames=211 ! {middles[0]} ! dspdetect",
    )
    assert places(cut) == places(all_events[0])
    for events in all_events:
        check_around(events, spikes, [first, end])


@pytest.mark.slow("vulkan")
def test_a_swinging_channel_is_left_out_of_the_mean_only_for_a_detector_that_screens(launch):
    x, _ = on_offsets(8, 9000)
    x[:, 1] = 45000 * np.sin(2 * np.pi * 50 / RATE * np.arange(len(x)))
    source = stored(x)
    x = np.load("in.npy").astype(float) / 32768
    for screen, members in [("true", [0, 2, 3, 4, 5, 6, 7]), ("false", range(8))]:
        launch(
            f"{source} gain={1 / 32768} ! {MEAN} ! tee name=t ! queue ! dspfilesink location={screen}.npy screen=false",
            f"t. ! queue ! dspdetect screen={screen} ! fakesink",
        )
        expected = x - x[:, members].mean(axis=1, keepdims=True)
        np.testing.assert_allclose(np.load(f"{screen}.npy")[600:], expected[600:], atol=1e-5)


@pytest.mark.slow("vulkan")
def test_live_noise_that_doubles_on_one_channel_after_another_gives_few_events(launch):
    """Each of the 64 rises would give 1.5 events in the 10 ms that the level needs to follow."""
    x = np.random.default_rng(0).normal(0, 10, (45000, 64))
    for channel in range(64):
        x[12000 + 501 * channel :, channel] *= 2
    chain = "dspiir highpass=300 lowpass=6000 ! dspdetect calibration=0.3"
    [events] = launch.events(f"{stored(x)} block-frames=300 is-live=true ! {chain}")
    assert len(events) <= MOST_FALSE_EVENTS


@pytest.mark.slow("vulkan")
def test_live_spikes_just_above_the_threshold_are_not_taken_for_a_rise_of_the_noise(launch):
    x = np.random.default_rng(0).normal(0, 10, (45000, 8))
    time = np.arange(-15, 45)
    for frame in range(10000, 44000, 301):
        x[frame - 15 : frame + 45] += (22 * np.exp(-((time - 14) ** 2) / 100) - 70 * np.exp(-(time**2) / 16))[:, None]
    chain = "block-frames=300 is-live=true ! dspiir highpass=300 lowpass=6000 ! dspdetect calibration=0.3 radius=0"
    source = stored(x)
    screened, blind = launch.events(f"{source} {chain}", f"{source} {chain} screen=false")
    assert len(blind) > 500
    assert len(screened) >= 0.98 * len(blind)
