"""dsppca and dspica, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import recordings
from agreement import assert_near
from pipelines import TINY_SOURCE


@pytest.fixture
def decomposition():
    return pytest.importorskip("sklearn.decomposition", reason="scikit-learn is not installed")


def mixture(frames, channels, sources):
    """Sources that are not Gaussian, of falling size, with offsets and a little noise."""
    random, time = np.random.default_rng(channels), np.arange(frames)
    waves = [np.sin(time / 7), signal.square(time / 11), signal.sawtooth(time / 5.3), random.laplace(0, 0.7, frames)]
    mixing = random.normal(0, 1, (sources, channels)) * 400 / 2.0 ** np.arange(sources)[:, None]
    return np.column_stack(waves[:sources]) @ mixing + random.normal(
        random.uniform(-100, 100, channels), 2, (frames, channels)
    )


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


@pytest.mark.parametrize("channels", [4, 64])
def test_ica_finds_the_sources_of_fastica(launch, decomposition, channels):
    recording = recordings.npy("in", mixture(6000, channels, 4))
    run = launch(f"{recording.source} ! dspica components=4 tolerance=1e-9 ! dspfilesink location=out.npy")
    ours = np.load("out.npy")
    theirs = decomposition.FastICA(4, tol=1e-12, random_state=0).fit_transform(recording.samples)
    # The order and the signs of sources mean nothing.
    pairing = np.round(theirs.T @ ours / len(ours))
    np.testing.assert_array_equal(np.abs(pairing).sum(axis=0), 1)
    assert_near(ours, theirs @ pairing, tolerance=1e-3)
    assert run.warnings == []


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


def test_ica_says_when_dimensions_are_missing_or_it_has_not_settled(launch):
    source = recordings.npy("in", mixture(3000, 4, 3)).source
    run = launch(f"{source} ! dspreference statistic=mean ! dspica ! dspfilesink location=out.npy")
    assert "span only 3 dimensions" in run.warnings[0]
    np.testing.assert_allclose(np.load("out.npy").std(axis=0), [1, 1, 1, 0], atol=1e-4)
    assert "not settled after iterations=1" in launch(f"{source} ! dspica iterations=1 ! fakesink").warnings[0]


@pytest.mark.parametrize(
    ("properties", "cause"),
    [("components=5", "more than the 4"), ("matrix-file=wrong.npy", "is 2 x 4, but 4 channels need N x 5")],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    np.save("wrong.npy", np.ones((2, 4)))
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dsppca {properties}")
