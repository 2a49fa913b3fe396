"""The waveforms that dspdetect attaches to its events."""

import numpy as np
import pytest

import expected
import recordings
from agreement import places
from pipelines import TINY_SOURCE, WAVEFORM_DETECTOR


def test_waveforms_are_the_signal_around_each_event_across_block_borders(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames, offset=0)
    [plain] = launch.signals(recording.source)
    ours, bare = launch.events(
        f"{shape.source(recording)} ! {WAVEFORM_DETECTOR}", f"{recording.source} ! dspdetect calibration=0.04 border=0"
    )
    assert places(ours) == places(bare) != []
    near, padded = expected.neighbourhoods(recording, radius=75), expected.padded(plain, 15, 15, "nearest")
    for event in ours:
        sites = np.flatnonzero(near[event["channel"]])
        spare = len(event["sites"]) - len(sites)
        assert event["sites"].tolist() == [*sites, *[-1] * spare]
        np.testing.assert_array_equal(
            event["waveform"], np.pad(padded[event["frame"] :][:30, sites], [(0, 0), (0, spare)])
        )


def test_aligned_waveforms_are_the_same_wherever_the_peak_falls_between_frames(launch):
    def spike(frames):
        return -100 * np.exp(-((frames / 4) ** 2)) * np.array([[1], [0.5]])

    shifts = np.linspace(-0.45, 0.45, 7)
    recording = recordings.npy(
        "in", sum(spike(np.arange(800) - 100 * (k + 1) - shift) for k, shift in enumerate(shifts)).T
    )
    np.save("noise.npy", [1, 1])
    source = f"{recording.source} block-frames=33 ! dspchannels group-size=2"
    [ours] = launch.events(f"{source} ! {WAVEFORM_DETECTOR} noise-file=noise.npy align=true")
    np.testing.assert_allclose(ours["shift"], shifts, atol=0.01)
    for event, shift in zip(ours, shifts, strict=True):
        np.testing.assert_allclose(event["waveform"], spike(np.arange(-15, 15) + event["shift"] - shift).T, atol=0.02)


@pytest.mark.parametrize(
    ("chain", "cause"),
    [(f"{TINY_SOURCE} ! dspdetect after=100", "samples a waveform")],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, chain, cause):
    assert cause in launch_on_cpu.refusal(chain)
