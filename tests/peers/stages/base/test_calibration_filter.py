"""Elements that calibrate leave flat stretches and artefacts out of the calibration."""

import numpy as np
import pytest

import real_data
import recordings
from agreement import assert_near, places, shared_fraction
from pipelines import SPIKE_CHAIN

UNSCREENED = "screen=false calibration=2"


def check_later_events(launch, counts, properties, rate_hz):
    """With zeros in front, or a burst in the first second."""
    burst = counts.astype(float)
    burst[rate_hz // 2 : rate_hz * 6 // 10] += np.random.default_rng(0).normal(
        0, 20 * np.diff(burst, axis=0).std(), (rate_hz // 10, counts.shape[1])
    )
    shifts = [0, 0, *(round(seconds * rate_hz) for seconds in (0.25, 1, 2.1))]
    for index, shift in enumerate(shifts):
        np.pad(burst.clip(-32768, 32767) if index == 1 else counts, [(shift, 0), (0, 0)]).astype("<i2").tofile(
            f"{index}.dat"
        )
    chains = [f"dspfilesrc location={index}.dat {properties} ! {SPIKE_CHAIN}" for index in range(len(shifts))]
    unscreened = chains[3].replace("dspwhiten", f"dspwhiten {UNSCREENED}") + f" {UNSCREENED}"
    clean, *spoilt, blind = (
        [(frame - shift, channel) for frame, channel in places(events) if frame - shift > rate_hz]
        for events, shift in zip(launch.events(*chains, unscreened), [*shifts, shifts[3]], strict=True)
    )
    assert len(clean) > 100
    assert min(shared_fraction(events, clean) for events in spoilt) >= 0.98
    assert shared_fraction(blind, clean) < 0.5


@pytest.mark.parametrize("file", real_data.STEREOTRODES)
@pytest.mark.slow("vulkan")
def test_zeros_or_a_burst_at_the_start_leave_the_later_events_of_a_real_recording(launch, file):
    real_data.stereotrodes(file)
    check_later_events(
        launch,
        np.fromfile(file, "<i2").reshape(-1, 16),
        "channels=16 rate=40000 gain=0.05 probe-file=probe.json",
        40000,
    )


@pytest.mark.slow("vulkan")
def test_zeros_or_a_burst_at_the_start_leave_the_later_events_of_the_test_signal(launch):
    launch("dsptestsrc channels=16 duration=5 ! filesink location=test.dat")
    check_later_events(
        launch, np.fromfile("test.dat", "<i2").reshape(-1, 16), "channels=16 rate=30000 gain=2.34", 30000
    )


@pytest.mark.parametrize("block_frames", [700, 100000])
def test_learning_goes_on_until_it_has_enough_that_is_not_flat_and_says_so(launch, block_frames):
    x = np.random.default_rng(0).normal(5, 2, (30000, 3))
    x[:6000], x[12000:13500] = 7, 20 * x[12000:13500]
    recording = recordings.npy("in", x)
    run = launch(
        f"{recording.source} block-frames={block_frames} ! dspmath operation=zscore calibration=0.5",
        "! dspfilesink location=out.npy",
    )
    sound = recording.samples[np.r_[7500:10500, 15000:21000]]
    assert_near(np.load("out.npy"), (recording.samples - sound.mean(axis=0)) / sound.std(axis=0))
    assert "0.2 s that were flat or saturated, and 0.2 s at or next to artefacts" in run.warnings[0]


def test_a_channel_that_entered_flat_never_fires_though_the_reference_gave_it_a_signal(launch):
    counts = recordings.spiking_counts(9000, 8)
    counts[500::1000] += 900
    counts[:, 3] = 40
    source = recordings.neuropixels("in", counts).source
    chain = f"{source} ! dspphaseshift ! dspiir highpass=300 ! dspreference ! queue ! dspwhiten ! dspdetect radius=0"
    screened, blind = launch.events(chain, f"{chain} screen=false")
    assert 3 in blind["channel"]
    assert places(screened) == [place for place in places(blind) if place[1] != 3]
