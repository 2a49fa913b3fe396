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


def test_the_groups_of_two_sources_stay_apart_and_those_of_one_stay_together(launch_on_cpu):
    first, second = (
        recordings.npy(name, np.random.default_rng(seed).normal(0, 1, (50, 4))) for seed, name in enumerate("ab")
    )
    reference = "dspmerge name=m ! dspreference scope=group statistic=mean"
    apart = f"{first.source} ! dspchannels group-size=4 ! m. {second.source} ! dspchannels group-size=4 ! m."
    halves = (
        f"{first.source} ! dspchannels group-size=4 ! tee name=t ! dspselect keep=0-1 ! m. t. ! dspselect keep=2-3 ! m."
    )
    assert_near(
        launch_on_cpu.signals(f"{apart} {reference}")[0],
        np.hstack([expected.reference(one, "mean") for one in (first, second)]),
    )
    assert_near(launch_on_cpu.signals(f"{halves} {reference}")[0], expected.reference(first, "mean"))


def test_ends_with_its_shortest_input_though_another_never_does(launch_on_cpu):
    recording = recordings.npy("in", np.ones((500, 1)), 8000)
    ours, warnings = merged(
        launch_on_cpu, recording.source, "audiotestsrc is-live=true ! audio/x-raw,rate=8000,channels=1"
    )
    assert ours.shape == (500, 2)
    assert warnings == ["m: sink_0 has ended, so the later frames of the other inputs are dropped"]
