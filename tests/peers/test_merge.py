import numpy as np

import expected
import recordings
from agreement import assert_near


def merged(launch, *inputs):
    run = launch(
        "dspmerge name=m ! dspfilesink location=merged.npy overwrite=true",
        *(f"{chain} ! m.sink_{i}" for i, chain in reversed(list(enumerate(inputs)))),
    )
    return np.load("merged.npy"), run.warnings


def test_joins_in_the_order_of_the_pads_whatever_the_blocks(launch, shape):
    wide, pair, single = (
        recordings.spiking(channels, shape.frames, seed=channels) for channels in (shape.channels, 2, 5)
    )
    ours, warnings = merged(launch, shape.source(wide), f"{pair.source} block-frames=501", single.source)
    np.testing.assert_array_equal(ours, np.hstack(launch.signals(wide.source, pair.source, single.source)))
    assert warnings == []


def test_a_branch_of_a_tee_may_hold_far_more_back_than_a_queue_does(launch_on_cpu):
    recording = recordings.npy("in", np.random.default_rng(0).normal(0, 1, (150000, 96)))
    x = recording.samples
    scores = (x - x[:120000].mean(axis=0)) / x[:120000].std(axis=0)
    for queue in ("! queue", ""):
        ours, _ = merged(
            launch_on_cpu,
            f"t. {queue} ! dspmath operation=zscore calibration=4",
            f"{recording.source} ! tee name=t {queue}",
        )
        assert_near(ours, np.hstack([scores, x]))


def test_a_source_that_is_far_ahead_of_another_waits_and_loses_nothing(launch_on_cpu):
    fast = recordings.npy("fast", np.random.default_rng(0).normal(0, 1, (150000, 96)))
    slow = recordings.npy("slow", fast.samples[:, :1])
    ours, _ = merged(launch_on_cpu, fast.source, f"{slow.source} block-frames=15000 ! identity sleep-time=50000")
    np.testing.assert_array_equal(ours, np.hstack([fast.samples, slow.samples]))


def test_measures_of_one_grid_join_and_frames_that_one_lacks_are_counted(launch):
    recording = recordings.spiking(3, 3000)
    ours, warnings = merged(
        launch,
        f"{recording.source} ! tee name=t ! queue ! dspstats window=0.01 hop=0.002 measure=max",
        "t. ! queue ! dspstats window=0.002 measure=min",
    )
    highs, lows = expected.windows(recording, 300, 60).max(axis=2), expected.windows(recording, 60, 60).min(axis=2)
    assert_near(ours, np.hstack([highs, lows[: len(highs)]]))
    assert warnings == ["m: 4 frames were dropped, since not every input has them"]


def test_two_rates_are_refused(launch_on_cpu):
    first, second = (recordings.npy(f"in{rate}", np.zeros((9, 1)), rate) for rate in (1000, 2500))
    error = launch_on_cpu.refusal(f"{first.source} ! m. {second.source} ! dspmerge name=m")
    assert all(word in error for word in ("1000 Hz", "2500 Hz", "dspresample"))
