import numpy as np
import pytest
from scipy import signal

import expected
import recordings
from agreement import assert_near
from pipelines import TINY_SOURCE


def welch(recording, frames, hop, segment, **options):
    """The frequencies, and windows by channels by bins."""
    return signal.welch(expected.windows(recording, frames, hop), recording.rate_hz, nperseg=segment, **options)


def case(recording, frames, hop, segment, properties="", source=None, **options):
    window_s, hop_s, segment_s = np.array([frames, hop, segment]) / recording.rate_hz
    chain = f"{source or recording.source} ! dspspectrum window={window_s} hop={hop_s} segment={segment_s} {properties}"
    return chain, welch(recording, frames, hop, segment, **options)[1]


def check(launch, cases):
    for ours, (chain, wanted) in zip(launch.signals(*(chain for chain, _ in cases)), cases, strict=True):
        print(chain)
        assert_near(ours, wanted.reshape(len(wanted), -1))


def test_equals_welch(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    check(
        launch, [case(recording, *grid, source=shape.source(recording)) for grid in [(400, 500, 64), (100, 300, 100)]]
    )


def test_any_length_of_segment_on_a_large_offset(launch):
    recording = recordings.npy("in", np.random.default_rng(0).normal(20000, 10, (70000, 3)))
    short = recordings.npy("short", recording.samples[:3000])
    check(
        launch,
        [case(short, 1100, 900, segment) for segment in (2, 3, 4, 8, 16, 33, 250, 256, 1000, 1024)]
        + [case(recording, length, 4000, length) for length in (30000, 65536)],
    )


def test_options_equal_those_of_welch(launch):
    recording = recordings.spiking(5, 3000)
    options = [
        ("overlap=0", {"noverlap": 0}),
        ("overlap=0.9", {"noverlap": 90}),
        ("detrend=false", {"detrend": False}),
        ("measure=power", {"scaling": "spectrum"}),
        ("taper=boxcar", {"window": "boxcar"}),
        ("taper=kaiser kaiser-beta=9", {"window": ("kaiser", 9)}),
    ]
    check(launch, [case(recording, 1000, 700, 100, properties, **theirs) for properties, theirs in options])


def test_magnitudes_equal_stft(launch):
    recording = recordings.spiking(5, 3000)
    theirs = signal.stft(recording.samples.T, nperseg=256, boundary=None, padded=False)[2]
    stage = f"dspspectrum window={256 / 30000} hop={128 / 30000} measure=magnitude detrend=false"
    check(launch, [(f"{recording.source} ! {stage}", np.abs(theirs).transpose(2, 0, 1))])


def test_bands_and_bins_are_named_after_their_channel(launch):
    recording = recordings.npy("in", np.random.default_rng(0).normal(0, 10, (2500, 2)), 250)
    hz, density = welch(recording, 1000, 250, 500)
    chain = f"{recording.source} ! dspchannels names=C3,C4 ! dspspectrum window=4 hop=1 segment=2"
    powers = [
        density[:, :, (hz >= lower) & (hz < upper)].sum(axis=2) * 0.5
        for lower, upper in [(8, 13), (13, 20.2), (0, 200)]
    ]
    bands = f"{chain} bands=alpha,low-beta:13-20.2,0-200"
    check(
        launch,
        [
            (bands, np.stack(powers, axis=2)),
            (f"{bands} ! dspselect keep=C4:alpha,*:low-beta", np.column_stack([powers[0][:, 1], powers[1]])),
            (f"{chain} min-frequency=1 max-frequency=40", density[:, :, (hz >= 1) & (hz <= 40)]),
            (f"{chain} ! dspselect keep=C4:10.5Hz", density[:, 1, hz == 10.5]),
        ],
    )


def test_gives_more_channels_than_a_recording_may_have(launch_on_cpu):
    recording = recordings.spiking(385, 1024)
    chain, wanted = case(recording, 512, 512, 512)
    check(launch_on_cpu, [(f"{chain} ! dspmath factor=2", 2 * wanted)])


@pytest.mark.parametrize("name", ["out.npy", "out.dat", "out.zarr"])
def test_so_many_channels_can_be_saved_and_read_again(launch_on_cpu, name):
    chain, wanted = case(recordings.spiking(257, 1024), 512, 512, 512)
    launch_on_cpu(f"{chain} ! dspfilesink location={name} format=F32LE")
    check(launch_on_cpu, [(f"dspfilesrc location={name}", wanted)])


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("window=10", "a transform takes 2 to 65536"),
        ("segment=2", "segment=2 is longer than window=1"),
        ("segment=0.1 overlap=1", "overlap=1"),
        ("bands=alpha:12-8", "not a list of rising ranges"),
        ("window=0.01 bands=alpha", "the band alpha has no bin"),
        ("min-frequency=20000", "no bin lies"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspspectrum {properties}")
