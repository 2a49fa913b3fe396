"""The stages that mix channels leave out one that swings from rail to rail, if a detector or a file follows."""

import numpy as np
import pytest
from scipy import signal
from spikeinterface.preprocessing.preprocessing_tools import get_spatial_interpolation_kernel

from agreement import assert_near, places

RATE, SWINGING = 30000, 1
SWING_ONSETS = range(3000, 177000, 4663)
BAND = "dspiir highpass=300 lowpass=6000 zero-phase=true"


def record(channels, frames, swing, spike_on=()):
    """A linear probe with noise of 10 counts on offsets, spikes of 10 sigma, and clipped hum in the slice `swing`."""
    x = np.random.default_rng(0).normal(0, 10, (frames, channels)) + np.linspace(-900, 1500, channels)
    times = range(700, frames - 700, 450) if spike_on else []
    spikes = np.array([(frame, spike_on[i % len(spike_on)]) for i, frame in enumerate(times)])
    for frame, channel in spikes:
        x[frame - 15 : frame + 16, channel] -= 100 * np.exp(-(np.arange(-15, 16) ** 2) / 12)
    x[swing, SWINGING] += 45000 * np.sin(2 * np.pi * 50 / RATE * np.arange(len(x[swing])))
    x = np.clip(x.round(), -32768, 32767)
    np.save("in.npy", x.astype("<i2"))
    np.savetxt("probe.txt", np.column_stack([np.zeros(channels), 20 * np.arange(channels)]))
    return x, spikes


def source(block_frames=4000):
    return f"dspfilesrc location=in.npy rate={RATE} block-frames={block_frames} ! dspchannels probe-file=probe.txt"


def before_a_detector(launch, stages):
    """The output of the stages, from where the swing is known."""
    launch(
        f"{source()} ! {stages} ! tee name=t ! queue ! dspfilesink location=out.npy",
        "t. ! queue ! dspdetect ! fakesink",
    )
    return np.load("out.npy")[600:]


def check(events, spikes, swing, frames, most_false=3):
    """Steady noise gives 0.4 false events on average in 16 channels of 90000 frames."""
    apart = np.abs(np.subtract.outer(events["frame"], spikes[:, 0]))
    assert np.sum(apart.min(axis=1) > 30) <= most_false
    is_found = ((apart <= 5) & np.equal.outer(events["channel"], spikes[:, 1])).any(axis=0)
    first, end, _ = swing.indices(frames)
    inside = (spikes[:, 0] > first + 2400) & (spikes[:, 0] < end - 600)
    outside = (spikes[:, 0] < first - 2400) | (spikes[:, 0] > end + 2400)
    own = spikes[:, 1] == SWINGING
    for wanted in (inside & ~own, outside & ~own, outside & own):
        assert not wanted.any() or is_found[wanted].mean() >= 0.9


@pytest.mark.slow("vulkan")
def test_a_matrix_gives_its_weight_to_the_other_channels_of_that_sign(launch):
    x, _ = record(4, 6000, slice(None))
    np.save("matrix.npy", [[0.25, 0.25, 0.25, 0.25], [1, -0.25, -0.25, -0.5], [0, 1, -1, 0]])
    wanted = np.array([[1 / 3, 0, 1 / 3, 1 / 3], [1, 0, -1 / 3, -2 / 3], [0, 1, -1, 0]])
    ours = before_a_detector(launch, "dspmix matrix-file=matrix.npy")
    for output, weights in enumerate(wanted):
        assert_near(ours[:, output], x[600:] @ weights, peak=1500)


@pytest.mark.slow("vulkan")
def test_a_laplacian_takes_the_mean_of_its_neighbours_in_its_place(launch):
    x = record(8, 6000, slice(None))[0][600:]
    ours = before_a_detector(launch, "dspmix montage=laplacian nearest=2")
    assert_near(ours[:, 2], x[:, 2] - ((x[:, 0] + x[:, 2]) / 2 + x[:, 3]) / 2, peak=1500)


@pytest.mark.slow("vulkan")
def test_an_interpolation_uses_the_other_neighbours(launch):
    x = record(8, 6000, slice(None))[0][600:]
    weights = np.exp(-(np.abs(np.arange(8) - 2) ** 1.3)) * np.isin(np.arange(8), [0, 3, 4, 5])
    ours = before_a_detector(launch, "dspchannels unusable=2 ! dspinterpolate")
    assert_near(ours[:, 2], x @ weights / weights.sum())
    np.testing.assert_array_equal(np.delete(ours, 2, axis=1), np.delete(x, 2, axis=1))


@pytest.mark.parametrize("stage", ["dsppca", "dspica"])
@pytest.mark.slow("vulkan")
def test_components_give_it_no_weight(launch, stage):
    x = record(4, 6000, slice(None))[0][600:]
    matrix = np.random.default_rng(1).normal(size=(2, 5))
    np.save("matrix.npy", matrix)
    wanted = x[:, [0, 2, 3]] @ matrix[:, [0, 2, 3]].T + matrix[:, 4]
    assert_near(before_a_detector(launch, f"{stage} matrix-file=matrix.npy"), wanted, peak=1500)


@pytest.mark.slow("vulkan")
def test_a_drift_correction_interpolates_from_the_other_sites(launch):
    x = np.delete(record(8, 6000, slice(None))[0][600:], SWINGING, axis=1)
    xy = np.column_stack([np.zeros(8), 20.0 * np.arange(8)])
    weights = get_spatial_interpolation_kernel(np.delete(xy, SWINGING, axis=0), np.add(xy, [0, 7]), p=1, sigma_um=20)
    assert_near(before_a_detector(launch, "dspmotion displacement=7")[:, :7], (x @ weights)[:, :7], peak=1500)


@pytest.mark.slow("vulkan")
def test_a_spatial_high_pass_filters_the_other_channels(launch):
    x = np.delete(record(24, 6000, slice(None))[0][600:], SWINGING, axis=1)
    ours = before_a_detector(launch, "dspdestripe window=0 padding=0 corner=0.1")
    wanted = signal.sosfiltfilt(signal.butter(3, 0.1, "highpass", output="sos"), x)
    assert_near(np.delete(ours, SWINGING, axis=1), wanted, peak=1500)


@pytest.mark.slow("vulkan")
def test_the_median_of_a_tetrode_takes_the_mean_of_the_other_three_in_its_place(launch):
    x = record(4, 6000, slice(None))[0][600:]
    stand_in = x.copy()
    stand_in[:, SWINGING] = np.delete(x, SWINGING, axis=1).mean(axis=1)
    wanted = x - np.median(stand_in, axis=1, keepdims=True)
    assert_near(before_a_detector(launch, "dspreference")[:, [0, 2, 3]], wanted[:, [0, 2, 3]])


@pytest.mark.parametrize(
    "middle",
    [
        "dspmix montage=laplacian",
        "dspmix matrix-file=mean.npy",
        "dspdestripe",
        "dspdestripe window=0",
        "dspmotion displacement=2",
    ],
)
@pytest.mark.parametrize("swing", [slice(None), slice(30000, 60000)], ids=["always", "for a time"])
@pytest.mark.slow("vulkan")
def test_its_neighbours_keep_their_spikes(launch, middle, swing):
    _, spikes = record(16, 90000, swing, spike_on=[0, 2, 3])
    np.save("mean.npy", np.eye(16) - 1 / 16)
    whole, cut = launch.events(*(f"{source(n)} ! {BAND} ! {middle} ! dspdetect" for n in (90000, 211)))
    assert places(cut) == places(whole)
    check(whole, spikes, swing, 90000)


@pytest.mark.slow("vulkan")
def test_a_bipolar_pair_with_it_gives_no_events_and_hides_none(launch):
    swing = slice(30000, 60000)
    _, spikes = record(8, 90000, swing, spike_on=[2])
    [events] = launch.events(f"{source()} ! {BAND} ! dspmix montage=bipolar ! dspdetect")
    assert not np.any((events["channel"] < 2) & (events["frame"] > swing.start) & (events["frame"] < swing.stop))
    check(events, spikes, swing, 90000)


@pytest.mark.parametrize(
    "swing",
    [slice(None), slice(60000, 120000), slice(0, 130000)],
    ids=["always", "for a time", "for most of the time"],
)
@pytest.mark.slow("vulkan")
def test_the_rest_of_a_tetrode_keeps_its_spikes_and_so_does_the_channel_once_it_recovers(launch, swing):
    _, spikes = record(4, 180000, swing, spike_on=[0, 1, 2, 3])
    middles = ["dspreference", "dspreference ! dspwhiten", "dspreference statistic=mean ! dspwhiten"]
    for events in launch.events(*(f"{source()} ! {BAND} ! {middle} ! dspdetect" for middle in middles)):
        check(events, spikes, swing, 180000)


def with_frequent_swings(launch, middle):
    """The events, and the spikes, with six swings of 60 ms in each second."""
    x, spikes = record(16, 180000, slice(0), spike_on=[12])
    for first in SWING_ONSETS:
        x[first : first + 1800, SWINGING] += 45000 * np.sin(2 * np.pi * 50 / RATE * np.arange(1800))
    np.save("in.npy", np.clip(x, -32768, 32767).astype("<i2"))
    return launch.events(f"{source()} ! {BAND} ! {middle} dspdetect")[0], spikes


@pytest.mark.parametrize(
    "middle",
    [
        "",
        "dspchannels group-size=4 ! dspreference scope=group !",
        "dspchannels group-size=4 ! dspreference scope=group statistic=mean !",
        "dspreference !",
        "dspreference ! dspwhiten neighbours=5 !",
        "dspmix montage=laplacian nearest=2 !",
    ],
)
@pytest.mark.slow("vulkan")
def test_frequent_swings_cost_the_channels_that_it_is_not_mixed_into_no_spikes(launch, middle):
    events, spikes = with_frequent_swings(launch, middle)
    apart = np.abs(np.subtract.outer(events["frame"][events["channel"] == 12], spikes[:, 0]))
    assert np.mean(apart.min(axis=0) <= 5) >= 0.98


@pytest.mark.parametrize("middle", ["dspreference statistic=mean !", "dspwhiten !", "dspreference ! dspwhiten !"])
@pytest.mark.slow("vulkan")
def test_frequent_swings_cost_the_channels_that_it_is_mixed_into_only_the_spikes_at_each_onset(launch, middle):
    events, spikes = with_frequent_swings(launch, middle)
    apart = np.abs(np.subtract.outer(events["frame"], spikes[:, 0]))
    assert np.sum(apart.min(axis=1) > 30) <= 3
    # Until its third edge a swing is mixed in, and its ringing hides smaller events.
    is_sound = np.abs(np.subtract.outer(spikes[:, 0], np.add(SWING_ONSETS, 150))).min(axis=1) > 300
    assert np.mean(apart[:, is_sound].min(axis=0) <= 5) >= 0.95


@pytest.mark.slow("vulkan")
def test_it_has_no_part_in_a_waveform(launch):
    record(8, 30000, slice(None), spike_on=[2])
    [events] = launch.events(f"{source()} ! {BAND} ! dspdetect before=0.0005 after=0.001 align=true threshold=8")
    sizes = np.abs(events["waveform"]).max(axis=1)
    assert len(events) > 30
    np.testing.assert_array_equal(sizes == 0, np.isin(events["sites"], [SWINGING, -1]))
