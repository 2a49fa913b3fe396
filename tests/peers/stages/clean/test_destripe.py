"""dspdestripe against ibl-neuropixel."""

from dataclasses import replace

import numpy as np
import pytest

import recordings
from agreement import assert_all_close
from peers import peer


@pytest.fixture
def voltage():
    return peer("ibldsp.voltage")


def k_filtered(voltage, recording, **options):
    wanted = recording.samples.copy()
    for group in np.unique(recording.groups[recording.active]):
        members = recording.active & (recording.groups == group)
        wanted[:, members] = voltage.kfilt(wanted[:, members].T.copy(), **options).T
    return wanted


def test_destriping_equals_the_k_filter(launch, voltage, shape):
    recording = recordings.spiking(max(shape.channels, 9), min(shape.frames, 5000), offset=0)
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{shape.source(recording)} ! dspdestripe window=0.01",
                k_filtered(voltage, recording, lagc=300, epsilon=0.01),
            )
        ],
    )


def test_destriping_takes_other_filters_and_no_automatic_gain(launch, voltage):
    recording = replace(recordings.npy("in", np.random.default_rng(0).normal(0, 9, (4000, 40))), groups=np.zeros(40))
    other = {"butter_kwargs": {"N": 2, "Wn": 0.2, "btype": "highpass"}, "ntr_pad": 5}
    assert_all_close(
        launch,
        [
            (recording, f"{recording.source} ! dspdestripe", k_filtered(voltage, recording, epsilon=0.01)),
            (
                recording,
                f"{recording.source} ! dspdestripe window=0 order=2 corner=0.2 padding=5",
                k_filtered(voltage, recording, lagc=None, **other),
            ),
        ],
    )


@pytest.mark.parametrize("channels", [128, 129, 384])
def test_large_stripes_are_removed_from_shanks_of_any_length(launch, voltage, channels):
    random = np.random.default_rng(0)
    samples = random.normal(0, 9, (1100, channels)) + random.normal(0, 100, (1100, 1))
    recording = replace(recordings.npy("in", samples), groups=np.zeros(channels))
    chain = f"{recording.source} ! dspdestripe window=0"
    assert_all_close(launch, [(recording, chain, k_filtered(voltage, recording, lagc=None))])


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ("dspchannels unusable=all ! dspdestripe", "no electrode is usable"),
        ("dspdestripe corner=1", "corner=1 is not between 0 and 1"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, stages, cause):
    assert cause in launch_on_cpu.refusal(
        f"{recordings.npy('in', np.random.default_rng(0).normal(0, 99, (999, 4))).source} ! {stages}"
    )
