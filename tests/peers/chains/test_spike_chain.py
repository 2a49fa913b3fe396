"""The whole chain, from a recording to its spikes."""

from pathlib import Path

import numpy as np
import pytest

import expected
import real_data
import recordings
from agreement import places, shared_fraction
from pipelines import SPIKE_CHAIN
from shapes import SHORT_LENGTHS


def events_in_float64(recording, noise):
    """Of a recording without ADC delays."""
    filtered = recording.holding(expected.iir(recording, 300, 6000, zero_phase=True))
    referenced = recording.holding(expected.reference(filtered))
    matrix = expected.whitening_matrix(expected.calibration(referenced), neighbours=32)
    return expected.events(recording.holding(referenced.samples @ matrix.T), noise)[0]


@pytest.mark.parametrize("file", real_data.STEREOTRODES)
def test_finds_the_events_that_scipy_finds_in_a_real_recording(launch, file):
    recording = real_data.stereotrodes(file)
    [ours] = launch.events(f"{recording.source} ! {SPIKE_CHAIN} save-file=noise.npy")
    assert len(ours) > 500
    assert shared_fraction(places(ours), events_in_float64(recording, np.load("noise.npy"))) >= 0.995


def test_events_do_not_depend_on_the_blocks(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    # A median of one channel leaves nothing, and a median of three leaves mostly exact zeros.
    chain = SPIKE_CHAIN if shape.channels > 3 else SPIKE_CHAIN.replace("dspreference statistic=median", "identity")
    ours, whole = launch.events(
        f"{shape.source(recording)} ! {chain}", f"{recording.source} block-frames={shape.frames} ! {chain}"
    )
    assert shared_fraction(places(ours), places(whole)) >= 0.995


def test_short_streams_end_cleanly_with_no_event_in_their_borders(launch):
    sources = [recordings.spiking(385, frames).source for frames in SHORT_LENGTHS]
    for frames, ours in zip(SHORT_LENGTHS, launch.events(*(f"{s} ! {SPIKE_CHAIN}" for s in sources)), strict=True):
        assert set(ours["frame"]) <= set(range(60, frames - 60))


def test_the_same_run_twice_gives_the_same_bytes(launch):
    source = recordings.spiking(385, 9000).source
    for run in (1, 2):
        launch(f"{source} ! {SPIKE_CHAIN} save-file=noise{run}.npy ! dspeventsink location=events{run}.npy")
    assert len(np.load("events1.npy")) > 500
    for name in ("events", "noise"):
        assert Path(f"{name}1.npy").read_bytes() == Path(f"{name}2.npy").read_bytes()


@pytest.mark.slow("vulkan")
def test_finds_98_percent_of_the_large_spikes_that_overlap_no_other(launch, request):
    size = "" if request.config.getoption("full") else "channels=128 duration=4"
    [ours] = launch.events(f"dsptestsrc {size} truth-file=truth.csv ! {SPIKE_CHAIN}")
    truth = np.genfromtxt("truth.csv", delimiter=",", names=True)

    def count_near(spikes, others, frames):
        """Within eight channels, which are four rows of sites."""
        close = [np.abs(np.subtract.outer(spikes[f], others[f])) <= n for f, n in [("frame", frames), ("channel", 8)]]
        return np.logical_and(*close).sum(axis=1)

    large = truth[(truth["sigma"] > 8) & (count_near(truth, truth, 60) == 1)]
    assert len(large) > 200
    assert np.mean(count_near(large, ours, 6) > 0) >= 0.98
    # Firing everywhere would find them too.
    assert np.mean(count_near(ours, truth, 60) > 0) >= 0.95
