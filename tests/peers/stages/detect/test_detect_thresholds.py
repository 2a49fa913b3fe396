"""A threshold means the same after any reference: pure noise fires about as rarely as it does unreferenced."""

import numpy as np
import pytest

import recordings

SAMPLES, THRESHOLD = 3_000_000, 4.2
FILTER = "dspiir highpass=300 lowpass=6000 zero-phase=true"


def check(launch, channels, references, deviations=10):
    """Unreferenced noise gives about 20 events, so chance alone stays within a factor of two."""
    counts = np.random.default_rng(channels).normal(0, deviations, (SAMPLES // channels, channels))
    source = recordings.neuropixels("in", counts.round()).source
    middles = ["", *(f"{reference} ! {more}" for reference in references for more in ("", "dspwhiten neighbours=32 !"))]
    plain, *others = map(
        len, launch.events(*(f"{source} ! {FILTER} ! {m} dspdetect threshold={THRESHOLD} radius=0" for m in middles))
    )
    assert plain >= 10
    assert dict(zip(middles[1:], others, strict=True)) == {
        m: pytest.approx(1.4 * plain, abs=1.3 * plain) for m in middles[1:]
    }


@pytest.mark.slow("vulkan")
@pytest.mark.parametrize("channels", [3, 4, 5, 8, 16, 33, 96])
def test_a_global_reference(launch, channels):
    check(launch, channels, ["dspreference", "dspreference statistic=mean"])


@pytest.mark.slow("vulkan")
def test_groups_and_rings(launch):
    rings = [f"dspreference scope=local inner={inner} outer={outer}" for inner, outer in [(0, 26), (0, 35), (30, 55)]]
    check(launch, 48, [*(f"dspchannels group-size={size} ! dspreference scope=group" for size in (3, 4)), *rings])


@pytest.mark.slow("vulkan")
@pytest.mark.parametrize("deviations", [1, [6, 10, 10, 14]], ids=["one count", "unequal"])
def test_a_tetrode_with_other_noise(launch, deviations):
    check(launch, 4, ["dspreference"], deviations)


@pytest.mark.slow("vulkan")
@pytest.mark.parametrize("channels", [12, 24])
@pytest.mark.parametrize("whitening", ["", "dspwhiten epsilon=1e-3 !"])
def test_an_interpolated_channel_fires_no_more_than_others(launch, channels, whitening):
    x = np.random.default_rng(channels).normal(0, 10, (600000, channels))
    np.savetxt("probe.txt", np.column_stack([np.zeros(channels), 20 * np.arange(channels)]))
    source = f"{recordings.npy('in', x).source} ! dspchannels probe-file=probe.txt"
    detect = f"dspdetect threshold={THRESHOLD} radius=0"
    plain, rebuilt = launch.events(
        f"{source} ! {FILTER} ! {detect}",
        f"{source} ! dspchannels unusable=3,9 ! {FILTER} ! dspinterpolate ! dspreference ! {whitening} {detect}",
    )
    assert np.isin(rebuilt["channel"], [3, 9]).sum() / 2 <= 2.7 * len(plain) / channels


def test_the_spikes_of_a_tetrode_are_still_found(launch):
    counts = np.random.default_rng(0).normal(0, 10, (90000, 4))
    frames = np.arange(500, 89000, 601)
    for frame in frames:
        counts[frame - 15 : frame + 16, frame % 4] -= 100 * np.exp(-(np.arange(-15, 16) ** 2) / 12)
    source = recordings.neuropixels("in", counts.round()).source
    [events] = launch.events(f"{source} ! {FILTER} ! dspreference ! dspwhiten ! dspdetect")
    assert np.mean(np.abs(np.subtract.outer(events["frame"], frames)).min(axis=0) <= 3) >= 0.95
