"""dspfeatures against scikit-learn."""

import numpy as np
import pytest

import recordings
from agreement import assert_near
from peers import peer
from pipelines import TINY_SOURCE, WAVEFORM_DETECTOR


def test_features_equal_scikit_learn_and_load_again(launch):
    decomposition = peer("sklearn.decomposition")
    source = recordings.spiking(64, 9000, offset=0).source
    chain = f"{source} block-frames=700 ! {WAVEFORM_DETECTOR} ! dsplocalize ! dspfeatures"
    [ours] = launch.events(f"{chain} calibration=0.2 save-file=axes.npy")
    own = ours["waveform"][np.arange(len(ours)), :, np.argmax(ours["sites"] == ours["channel"][:, None], axis=1)]
    model = decomposition.PCA(3, svd_solver="full").fit(own[ours["frame"] < ours["frame"][0] + 6000].astype(float))
    wanted = np.array([model.transform(waveform.T).T for waveform in ours["waveform"]]) * (ours["sites"] >= 0)[:, None]
    assert_near(ours["features"], wanted)
    assert launch.events(f"{chain} matrix-file=axes.npy")[0].tobytes() == ours.tobytes()


@pytest.mark.parametrize(
    ("chain", "cause"),
    [(f"{TINY_SOURCE} ! {WAVEFORM_DETECTOR} ! dspfeatures components=31", "these have 30")],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, chain, cause):
    assert cause in launch_on_cpu.refusal(chain)
