"""dspica against scikit-learn."""

import numpy as np
import pytest

import recordings
from agreement import assert_near
from peers import peer
from recordings import mixture


@pytest.fixture
def decomposition():
    return peer("sklearn.decomposition")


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


def test_ica_says_when_dimensions_are_missing_or_it_has_not_settled(launch):
    source = recordings.npy("in", mixture(3000, 4, 3)).source
    run = launch(f"{source} ! dspreference statistic=mean ! dspica ! dspfilesink location=out.npy")
    assert "span only 3 dimensions" in run.warnings[0]
    np.testing.assert_allclose(np.load("out.npy").std(axis=0), [1, 1, 1, 0], atol=1e-4)
    assert "not settled after iterations=1" in launch(f"{source} ! dspica iterations=1 ! fakesink").warnings[0]
