"""From a file, stages learn from pieces of the whole recording, as docs/concepts.md places them."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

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


def test_queues_between_learners_do_not_change_a_bit(launch_on_cpu, drifting):
    hops = ["", "queue !", "queue max-size-time=0 max-size-bytes=0 max-size-buffers=0 min-threshold-time=9000000000 !"]
    launch_on_cpu(
        *(
            f"{drifting.source} ! dspiir highpass=300 ! dspwhiten ! {hop} {DEMEAN} save-file={i}.npy ! fakesink"
            for i, hop in enumerate(hops)
        )
    )
    pieces = expected.calibration(drifting.holding(expected.iir(drifting, 300)))
    assert_near(np.load("0.npy"), moments(pieces.samples @ expected.whitening_matrix(pieces).T), tolerance=1e-4)
    assert len({Path(f"{i}.npy").read_bytes() for i in range(len(hops))}) == 1


@pytest.mark.slow("vulkan")
def test_a_stage_behind_a_merge_learns_from_the_time_that_all_inputs_have(launch, drifting):
    longer = recordings.npy("longer", np.arange(FRAMES + 50000)[:, None] / FRAMES * 20)
    launch(
        f"dspmerge name=m ! dspiir lowpass=3000 ! {DEMEAN} save-file=out.npy ! fakesink",
        f"{drifting.source} stop=0.1 ! dspiir highpass=300 ! queue ! m.sink_0 {longer.source} stop=0.1 ! m.sink_1",
    )
    joined = recordings.bare("", np.hstack([expected.iir(drifting, 300), longer.samples[:FRAMES]]))
    filtered = signal.sosfilt(signal.butter(5, 3000, fs=30000, output="sos"), joined.samples, axis=0)
    assert_near(np.load("out.npy"), moments(expected.calibration(joined.holding(filtered)).samples), tolerance=1e-4)


def test_a_merge_of_measures_is_replayed_and_one_with_a_stock_input_is_not(launch_on_cpu, drifting):
    windows = drifting.samples.reshape(130, -1, 3)
    both = np.hstack([windows.min(axis=1), windows.max(axis=1)])
    for hop, learned in [("", both), ("identity !", both[:20])]:
        launch_on_cpu(
            f"{drifting.source} ! tee name=t ! dspstats measure=min window=0.1 ! m.sink_0",
            f"t. ! dspstats measure=max window=0.1 ! {hop} m.sink_1",
            f"dspmerge name=m ! {DEMEAN} save-file=out.npy overwrite=true ! fakesink",
        )
        assert_near(np.load("out.npy"), moments(learned))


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


def test_a_stage_learns_from_the_channels_that_an_earlier_model_has_left(launch_on_cpu, folder):
    random = np.random.default_rng(0)
    x = random.normal(0, 5, (90000, 64)) + random.normal(0, 15, (90000, 1))
    x[:, 10] = 0
    source = recordings.npy("in", x).source
    launch_on_cpu(
        f"{source} ! dspbadchannels ! dspselect keep=usable ! dspiir highpass=300",
        f"! {DEMEAN} save-file=out.npy ! fakesink",
    )
    usable = recordings.bare("", np.delete(x, 10, axis=1))
    assert_near(np.load("out.npy"), moments(expected.iir(usable, 300)), tolerance=1e-4)
