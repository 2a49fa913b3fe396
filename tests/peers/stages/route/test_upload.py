"""dspupload turns counts into physical units once, for all branches of a tee."""

import numpy as np

import recordings
from agreement import assert_close


def test_both_branches_get_the_physical_values(launch):
    recording = recordings.spiking(385, 200)
    sinks = (f"t. ! queue ! dspfilesink location={name}.npy" for name in "ab")
    launch(f"{recording.source} block-frames=70 ! dspupload ! tee name=t", *sinks)
    for name in "ab":
        assert_close(np.load(f"{name}.npy"), recording.samples, recording)
