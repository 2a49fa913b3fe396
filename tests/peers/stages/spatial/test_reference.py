import numpy as np

import expected
import recordings
from agreement import assert_close
from shapes import SHORT_LENGTHS


def check(launch, streams):
    cases = [(recording, source, statistic) for recording, source in streams for statistic in ("median", "mean")]
    outputs = launch.signals(*(f"{source} ! dspreference statistic={statistic}" for _, source, statistic in cases))
    for ours, (recording, _, statistic) in zip(outputs, cases, strict=True):
        assert_close(ours, expected.reference(recording, statistic), recording)


def test_subtracts_the_median_or_mean_of_the_usable_electrodes(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    check(launch, [(recording, shape.source(recording))])


def test_short_streams_come_out_whole(launch):
    streams = [recordings.spiking(385, frames) for frames in SHORT_LENGTHS]
    check(launch, [(recording, recording.source) for recording in streams])


def test_the_median_is_exact_for_odd_and_even_counts_and_for_ties(launch):
    random = np.random.default_rng(0)
    streams = [
        recordings.npy(f"in{channels}-{spread}", random.integers(-spread, spread, (200, channels)))
        for channels in (2, 3, 33, 64, 384, 385, 1540)
        for spread in (3, 1 << 20)
    ]
    outputs = launch.signals(*(f"{recording.source} ! dspreference" for recording in streams))
    for ours, recording in zip(outputs, streams, strict=True):
        np.testing.assert_array_equal(ours, expected.reference(recording))


def test_leaves_analog_inputs_and_digital_words_out(launch):
    recording = recordings.nidq("mixed", recordings.spiking_counts(1000, 7), electrodes=4, analog=2)
    check(launch, [(recording, recording.source)])
