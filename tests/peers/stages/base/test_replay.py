"""From a file, stages learn from pieces of the whole recording, as docs/concepts.md places them."""

from pathlib import Path

import numpy as np
import pytest

import expected
import recordings
from agreement import assert_near

FRAMES = 390000
DEMEAN = "dspmath operation=demean screen=false"


@pytest.fixture
def drifting(folder):
    random = np.random.default_rng(0)
    return recordings.npy("in", random.normal(0, 10, (FRAMES, 3)) * np.linspace(1, 3, FRAMES)[:, None])


def moments(samples):
    return np.array([samples.mean(axis=0), samples.std(axis=0)])


@pytest.mark.parametrize(
    ("properties", "between"),
    [
        ("", ""),
        ("start=1 stop=1.2", ""),
        ("block-frames=777", "queue ! tee ! dspcontext ! capsfilter ! queue !"),
    ],
)
@pytest.mark.slow("vulkan")
def test_the_pieces_are_the_same_whatever_is_processed(launch, drifting, properties, between):
    launch(f"{drifting.source} {properties} ! dspiir highpass=300 ! {between} {DEMEAN} save-file=out.npy ! fakesink")
    assert_near(
        np.load("out.npy"),
        moments(expected.calibration(drifting.holding(expected.iir(drifting, 300))).samples),
        tolerance=1e-4,
    )


@pytest.mark.parametrize("learner", [f"{DEMEAN} calibration=2", f"identity ! {DEMEAN}"])
@pytest.mark.slow("vulkan")
def test_calibration_or_a_stock_element_makes_it_learn_from_the_start(launch, drifting, learner):
    launch(f"{drifting.source} ! {learner} save-file=out.npy ! fakesink")
    assert_near(np.load("out.npy"), moments(drifting.samples[:60000]))


def test_a_later_stage_sees_what_the_earlier_has_learned_and_saved_once(launch, drifting):
    launch(
        f"{drifting.source} ! dspwhiten calibration=0.1 screen=false save-file=w.npy",
        f"! {DEMEAN} save-file=m.npy ! fakesink",
    )
    white = drifting.holding(drifting.samples @ expected.whitening_matrix(drifting, 3000).T)
    assert_near(np.load("m.npy"), moments(expected.calibration(white).samples))


def test_the_other_branch_of_a_tee_is_undisturbed(launch, drifting):
    launch(f"{drifting.source} ! tee name=t ! queue ! dspwhiten ! fakesink t. ! queue ! dspfilesink location=copy.npy")
    np.testing.assert_array_equal(np.load("copy.npy"), drifting.samples)


@pytest.mark.slow("vulkan")
def test_a_stage_after_a_change_of_rate_or_after_events_learns_from_the_whole_too(launch):
    x = np.random.default_rng(0).normal(0, 1, (FRAMES, 2))
    x[FRAMES // 2 + 150 :: 300] = -20
    source = recordings.npy("in", x).source
    launch(
        f"{source} ! dspstats measure=min window=0.1 ! {DEMEAN} save-file=minima.npy ! fakesink",
        f"{source} ! dspdetect threshold=8 ! dspbin window=0.1 ! {DEMEAN} save-file=counts.npy ! fakesink",
    )
    assert_near(np.load("minima.npy"), moments(x.reshape(130, -1, 2).min(axis=1)))
    assert_near(np.load("counts.npy"), np.full((2, 2), 5))


@pytest.mark.slow("vulkan")
def test_features_and_bad_channels_go_by_the_whole_recording(launch):
    counts = recordings.spiking_counts(FRAMES, 16, offset=0)
    counts[:66000, 7] += np.random.default_rng(0).normal(0, 200, 66000).astype("<i2")
    source = recordings.neuropixels("in", counts).source
    detect = "dspiir highpass=300 ! dspdetect before=0.0005 after=0.0005 ! dspfeatures"
    launch(
        *(
            f"{source} {part} ! {detect} save-file=f{i}.npy ! fakesink"
            for i, part in enumerate(["stop=0.1", "start=9"])
        ),
        f"{source} ! dspbadchannels density-above=1 save-file=whole.npy ! fakesink",
        f"{source} ! dspbadchannels density-above=1 calibration=2 save-file=start.npy ! fakesink",
    )
    assert Path("f0.npy").read_bytes() == Path("f1.npy").read_bytes()
    assert (np.load("whole.npy")[7], np.load("start.npy")[7]) == (0, 2)
