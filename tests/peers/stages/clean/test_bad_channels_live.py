"""dspbadchannels on a stream that cannot be read again, whose labels follow the channels as they fail and recover."""

import numpy as np
import pytest

import recordings
from agreement import assert_near, places

RATE, FRAMES, CHANNELS, PITCH_UM = 30000, 240000, 24, 20
LEARNED, CHANGE = 60000, 150003
BEFORE, AFTER = slice(0, CHANGE), slice(CHANGE, None)
# Three pieces must agree, one is judged every 0.25 s, and the first may have begun before the change.
NOTICED = CHANGE + 2 * 7500 + 7500 + 2048
RETURNS, QUIETENS, DIES, GETS_NOISY, DEAD = 3, 7, 11, 15, 19
PROBE = "dspchannels probe-file=probe.txt"


def failing(dead_noise=0.7, spikes=()):
    """Noise of 5 µV on a common wave, with spikes of 10 sigma, and with channels that fail or recover at CHANGE."""
    random = np.random.default_rng(0)
    x = random.normal(0, 5, (FRAMES, CHANNELS)) + 40 * np.sin(np.arange(FRAMES) / 100)[:, None]
    for frame, channel in spikes:
        x[frame - 15 : frame + 16, channel] -= 50 * np.exp(-(np.arange(-15, 16) ** 2) / 12)
    for channel, frames in [(RETURNS, BEFORE), (DIES, AFTER), (DEAD, slice(None))]:
        x[frames, channel] = random.normal(0, dead_noise, len(x[frames]))
    for channel, frames in [(QUIETENS, BEFORE), (GETS_NOISY, AFTER)]:
        x[frames, channel] += random.normal(0, 50, len(x[frames]))
    np.savetxt("probe.txt", np.column_stack([np.zeros(CHANNELS), PITCH_UM * np.arange(CHANNELS)]))
    return recordings.npy("in", x)


def live(recording, block_frames=300):
    return f"{recording.source} block-frames={block_frames} is-live=true ! {PROBE}"


def rebuilt(x, bad):
    """IBL's weights. The bad channels are too far apart to be each other's neighbours."""
    y = x.copy()
    for channel in bad:
        weights = np.exp(-(np.abs(np.arange(CHANNELS) - channel) ** 1.3))
        weights[(weights < 0.005) | (np.arange(CHANNELS) == channel)] = 0
        y[:, channel] = x @ weights / weights.sum()
    return y


def check_interpolation(ours, x, first_frame):
    early, late = slice(first_frame, CHANGE), slice(NOTICED, None)
    ours = np.concatenate([x[:first_frame], ours])
    assert_near(ours[early], rebuilt(x[early], [RETURNS, QUIETENS, DEAD]))
    assert_near(ours[late], rebuilt(x[late], [DIES, GETS_NOISY, DEAD]))
    # A channel has its own signal back within 1 ms if it was dead, and within 3 ms if it was noisy.
    np.testing.assert_array_equal(ours[CHANGE + 30 :, RETURNS], x[CHANGE + 30 :, RETURNS])
    np.testing.assert_array_equal(ours[CHANGE + 90 :, QUIETENS], x[CHANGE + 90 :, QUIETENS])
    sound = np.delete(np.arange(CHANNELS), [RETURNS, QUIETENS, DIES, GETS_NOISY, DEAD])
    np.testing.assert_array_equal(ours[:, sound], x[:, sound])


@pytest.mark.parametrize("dead_noise", [0, 0.7])
@pytest.mark.slow("vulkan")
def test_a_channel_is_rebuilt_for_just_as_long_as_it_is_bad(launch, dead_noise):
    recording = failing(dead_noise)
    ours, other = launch.signals(*(f"{live(recording, n)} ! dspbadchannels ! dspinterpolate" for n in (300, 7001)))
    check_interpolation(ours, recording.samples, LEARNED)
    assert_near(other, ours)


def test_labels_follow_behind_a_stock_element_and_pass_through_packets(launch_on_cpu):
    recording = failing()
    run = launch_on_cpu(
        f"{recording.source} ! {PROBE} ! identity ! dspbadchannels ! dsppay ! dspdepay ! queue ! dspinterpolate",
        "! dspfilesink location=out.npy",
    )
    check_interpolation(np.load("out.npy"), recording.samples, 0)
    assert [warning.split()[1] for warning in run.warnings] == ["[3,7,19]", "[15]", "[11]"]
    assert "s on, dead: [11,19]; noisy: [15]" in run.stdout


@pytest.mark.slow("vulkan")
def test_an_explicit_calibration_or_saved_labels_hold_for_the_whole_stream(launch):
    recording = failing()
    np.save("labels.npy", np.isin(np.arange(CHANNELS), [RETURNS, QUIETENS, DEAD]).astype(float))
    learned, loaded = launch.signals(
        *(
            f"{live(recording)} ! dspbadchannels {option} ! dspinterpolate"
            for option in ("calibration=2", "labels-file=labels.npy")
        )
    )
    wanted = rebuilt(recording.samples, [RETURNS, QUIETENS, DEAD])
    assert_near(learned, wanted[LEARNED:])
    assert_near(loaded, wanted)


@pytest.mark.slow("vulkan")
def test_a_reference_and_a_detector_leave_a_channel_out_for_just_as_long_as_it_is_bad(launch):
    recording = failing()
    x, source = recording.samples, f"{live(recording)} ! dspbadchannels"
    [ours] = launch.signals(f"{source} ! dspreference statistic=mean")
    [events] = launch.events(f"{source} ! dspcrossings level=1 refractory=0.01")
    for first, end, bad in [(LEARNED, CHANGE, [RETURNS, QUIETENS, DEAD]), (NOTICED, FRAMES, [DIES, GETS_NOISY, DEAD])]:
        wanted = x[first:end] - np.delete(x[first:end], bad, axis=1).mean(axis=1, keepdims=True)
        assert_near(ours[first - LEARNED : end - LEARNED], wanted)
        firing = {channel for frame, channel in places(events) if first <= frame < end}
        assert firing == set(range(CHANNELS)) - set(bad)


@pytest.mark.parametrize(
    "middle",
    [
        "dspreference",
        "dspreference statistic=mean ! dspwhiten calibration=0.3",
        "dspinterpolate ! dspreference ! dspwhiten calibration=0.3",
        "dspinterpolate ! dspdestripe",
    ],
)
@pytest.mark.slow("vulkan")
def test_spikes_are_found_on_a_channel_that_has_recovered_and_on_its_neighbours(launch, middle):
    channels = [RETURNS, RETURNS + 1, QUIETENS, DIES + 1]
    spikes = np.array([(frame, channels[i % 4]) for i, frame in enumerate(range(NOTICED + 900, FRAMES - 700, 450))])
    chain = f"dspbadchannels ! dspiir highpass=300 lowpass=6000 ! {middle} ! dspdetect calibration=0.5 exclude=0.002"
    [events] = launch.events(f"{live(failing(spikes=spikes))} ! {chain}")
    apart = np.abs(np.subtract.outer(events["frame"], spikes[:, 0]))
    # The channel that gets noisy may fire until it has its label. Steady noise gives 1.1 events on average.
    assert np.sum(apart.min(axis=1)[events["channel"] != GETS_NOISY] > 30) <= 3
    is_found = ((apart <= 5) & np.equal.outer(events["channel"], spikes[:, 1])).any(axis=0)
    for channel in channels:
        assert is_found[spikes[:, 1] == channel].mean() >= 0.9


@pytest.mark.parametrize("change", ["none", "all get noisy", "all saturate"])
@pytest.mark.slow("vulkan")
def test_no_channel_is_erased_by_chance_or_for_what_strikes_all(launch, change):
    """With nothing in common, each slope of a short piece has a standard error of 0.2."""
    x = np.random.default_rng(0).normal(0, 5, (FRAMES, 128))
    x[AFTER] = {"none": x[AFTER], "all get noisy": 3.5 * x[AFTER], "all saturate": 1000}[change]
    np.savetxt("probe.txt", np.column_stack([np.zeros(128), PITCH_UM * np.arange(128)]))
    recording = recordings.npy("in", x)
    [ours] = launch.signals(f"{live(recording, 3000)} ! dspbadchannels ! dspinterpolate")
    np.testing.assert_array_equal(ours, recording.samples[LEARNED:])


@pytest.mark.parametrize(
    "middle",
    ["dspreference", "dspreference statistic=mean", "dspinterpolate ! dspreference", "dspmix matrix-file=m.npy"],
)
@pytest.mark.slow("vulkan")
def test_offsets_make_no_wave_where_a_label_changes(launch, middle):
    """EEG with offsets of up to 20 mV. Leaving one channel of 16 out would move their mean by about 1 mV."""
    random = np.random.default_rng(0)
    x = random.normal(0, 5, (15000, 16)) + 20 * np.sin(np.arange(15000) / 8)[:, None] + np.linspace(-2e4, 2e4, 16)
    x[5000:10000, 1] += random.normal(0, 100, 5000)
    np.savetxt("probe.txt", np.column_stack([np.zeros(16), PITCH_UM * np.arange(16)]))
    np.save("m.npy", np.eye(16) - 1 / 16)
    source = live(recordings.npy("in", x, 500), 25)
    [ours] = launch.signals(f"{source} ! dspbadchannels ! {middle} ! dspiir highpass=1")
    # The noise is at most 8 µV, and the common wave of 20 µV is gone.
    assert np.abs(ours[:, 4:]).max() < 50


def test_a_start_at_which_all_are_noisy_erases_nothing(launch_on_cpu):
    x = np.random.default_rng(0).normal(0, 5, (150000, 16)) + 40 * np.sin(np.arange(150000) / 100)[:, None]
    x[:75000] += np.random.default_rng(1).normal(0, 40, (75000, 16))
    np.savetxt("probe.txt", np.column_stack([np.zeros(16), PITCH_UM * np.arange(16)]))
    recording = recordings.npy("in", x)
    run = launch_on_cpu(
        f"{recording.source} ! {PROBE} ! identity ! dspbadchannels ! dspinterpolate ! dspfilesink location=o.npy"
    )
    np.testing.assert_array_equal(np.load("o.npy"), recording.samples)
    assert ["every electrode is bad" in warning for warning in run.warnings] == [True]


@pytest.mark.slow("vulkan")
def test_components_have_no_offset_while_a_channel_is_left_out(launch):
    x = failing().samples + np.linspace(5e3, 2e4, CHANNELS)
    [ours] = launch.signals(
        f"{live(recordings.npy('offsets', x))} ! dspbadchannels ! dsppca components=2 calibration=1"
    )
    assert np.abs(ours.mean(axis=0)).max() < 10
