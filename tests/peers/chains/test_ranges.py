"""Time ranges that are processed separately can be concatenated into the result of one whole run."""

from itertools import pairwise

import numpy as np

import expected
import recordings
from agreement import assert_close, assert_near, places
from pipelines import SPIKE_CHAIN


def ranges(recording, seams_s, stage, margin_s=0.05):
    return [f"{recording.source} start={a} stop={b} margin={margin_s} ! {stage}" for a, b in pairwise([0, *seams_s, 0])]


def test_filtered_ranges_join_into_scipys_result(launch):
    recording = recordings.spiking(3, 12000)
    parts = launch.signals(*ranges(recording, [0.01, 0.2, 0.20003], "dspiir highpass=300 lowpass=6000 zero-phase=true"))
    assert [len(part) for part in parts] == [300, 5700, 1, 5999]
    assert_close(np.concatenate(parts), expected.iir(recording, 300, 6000, zero_phase=True), recording)


def test_resampled_ranges_share_no_frame_and_leave_none_out(launch):
    recording = recordings.npy("odd", recordings.spiking_counts(12000, 2), 30000.39)
    parts = launch.signals(*ranges(recording, [0.1, 0.20011, 0.3], "dspresample up=2 down=7"))
    assert_near(np.concatenate(parts), expected.resampled(recording.samples, 2, 7))


def test_no_event_is_lost_or_doubled_at_a_seam(launch):
    recording = recordings.spiking(64, 12000)
    learning = SPIKE_CHAIN.replace("dspwhiten", "dspwhiten save-file=matrix.npy") + " save-file=noise.npy"
    (whole,) = launch.events(f"{recording.source} ! {learning}")
    # Seams on an event, and on the frame after one.
    seams_s = [(whole["frame"][len(whole) * third // 3] + third - 1) / 30000 for third in (1, 2)]
    loading = SPIKE_CHAIN.replace("neighbours=32", "matrix-file=matrix.npy") + " noise-file=noise.npy"
    joined = np.concatenate(launch.events(*ranges(recording, seams_s, loading)))
    assert len(whole) > 100
    assert places(joined) == places(whole)
    np.testing.assert_allclose(joined["amplitude"], whole["amplitude"], atol=1e-3)
