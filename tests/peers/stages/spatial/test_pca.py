"""dsppca against scikit-learn, and the saved matrix that it shares with dspica."""

from dataclasses import replace

import numpy as np
import pytest

import recordings
from agreement import assert_near
from peers import peer
from pipelines import TINY_SOURCE
from recordings import mixture


@pytest.fixture
def decomposition():
    return peer("sklearn.decomposition")


def test_pca_equals_scikit_learn(launch, decomposition, shape):
    # The host takes long over the eigenvectors of the widest shape, and no kernel depends on it.
    shape = replace(shape, channels=min(shape.channels, 385))
    count = min(shape.channels, 3)
    recording = recordings.neuropixels("in", mixture(shape.frames, shape.channels, count).astype("<i2"))
    [ours] = launch.signals(f"{shape.source(recording)} ! dsppca components={count} calibration=0.04")
    x = recording.samples[:, recording.active]
    assert_near(
        ours[:, :count],
        decomposition.PCA(count, svd_solver="arpack" if shape.channels > 99 else "full").fit(x[:1200]).transform(x),
    )
    np.testing.assert_array_equal(ours[:, count:], recording.samples[:, recording.digital])


@pytest.mark.parametrize("stage", ["dsppca", "dspica"])
def test_the_saved_matrix_gives_the_same_again_and_in_numpy(launch, stage):
    recording = recordings.npy("in", mixture(3000, 9, 3))
    [learned] = launch.signals(f"{recording.source} ! {stage} components=3 save-file=matrix.npy")
    loaded, fewer = launch.signals(
        *(f"{recording.source} ! {stage} matrix-file=matrix.npy {more}" for more in ("", "! audio/x-raw,channels=2"))
    )
    matrix = np.load("matrix.npy")
    np.testing.assert_array_equal(loaded, learned)
    assert_near(fewer, learned[:, :2])
    assert_near(learned, recording.samples @ matrix[:, :-1].T + matrix[:, -1])


@pytest.mark.parametrize(
    ("properties", "cause"),
    [("components=5", "more than the 4"), ("matrix-file=wrong.npy", "is 2 x 4, but 4 channels need N x 5")],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    np.save("wrong.npy", np.ones((2, 4)))
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dsppca {properties}")
