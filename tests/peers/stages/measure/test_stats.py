import re
from functools import partial

import numpy as np
import pytest
from scipy import stats

import expected
import recordings
from agreement import assert_near
from pipelines import TINY_SOURCE
from recordings import RATE_HZ

MEASURES = {
    "mean": np.mean,
    "std": np.std,
    "rms": lambda x, axis: np.sqrt(np.mean(x**2, axis)),
    "min": np.min,
    "max": np.max,
    "peak-to-peak": np.ptp,
    "noise": partial(stats.median_abs_deviation, scale="normal"),
    **{f"percentile percentile={q}": partial(np.percentile, q=q) for q in (0, 12.5, 50, 100)},
}
EXACT = {"min", "max", "percentile percentile=0", "percentile percentile=100"}


def check(launch, recording, source, cases):
    plain, *outputs = launch.signals(
        recording.source,
        *(
            f"{source} ! dspstats measure={measure} window={window / RATE_HZ} hop={hop / RATE_HZ}"
            for measure, window, hop in cases
        ),
    )
    for ours, (measure, window, hop) in zip(outputs, cases, strict=True):
        print(measure, window, hop)
        wanted = MEASURES[measure](expected.windows(recording.holding(plain), window, hop), axis=2)
        # The mean of two middle values is rounded at the size of the input.
        peak = np.abs(plain[:, ~recording.digital]).max() if measure == "noise" else 0
        assert_near(ours, wanted, peak, tolerance=0 if measure in EXACT else expected.TOLERANCE)


def test_equals_numpy(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    check(launch, recording, shape.source(recording), [("std", 300, 100), ("min", 37, 37), ("noise", 401, 1000)])


@pytest.mark.parametrize("channels", [2, 19])
@pytest.mark.parametrize(("frames", "grids"), [(180, [(1, 1), (5, 2), (17, 40)]), (9000, [(640, 160), (4099, 2000)])])
def test_each_measure_on_each_kind_of_grid_and_a_large_offset(launch, channels, frames, grids):
    recording = recordings.spiking(channels, frames, offset=20000)
    source = f"{recording.source} block-frames={frames * 5 // 18}"
    check(launch, recording, source, [(measure, *grid) for measure in MEASURES for grid in grids])


@pytest.mark.parametrize("channels", [1, 3, 6, 67])
def test_windows_around_the_lengths_at_which_a_level_is_added(launch, channels):
    recording = recordings.spiking(channels, 8200, offset=20000)
    windows = [15, 33, 255, 256, 257, 513, 4097]
    check(
        launch,
        recording,
        recording.source,
        [(m, w, w) for m in ("mean", "std", "rms", "peak-to-peak") for w in windows],
    )


def test_a_stream_shorter_than_a_window_gives_no_frame(launch):
    [ours] = launch.signals(f"{recordings.spiking(385, 10).source} ! dspstats")
    assert ours.shape == (0, 384)


def test_frames_are_also_messages(launch):
    recording = recordings.npy("in", np.arange(12).reshape(6, 2), 4)
    log = launch(f"-m {recording.source} ! dspstats measure=max window=0.5 post-messages=true ! fakesink").stdout
    messages = [
        re.findall(r"\)([\d.]+)|[ <]([\d.]+)(?=[, ])", line) for line in re.findall(r"\(element\): dspstats, (.*)", log)
    ]
    assert [[float("".join(number)) for number in message] for message in messages] == [
        [0, 0, 2, 3],
        [1, 0.5, 6, 7],
        [2, 1, 10, 11],
    ]


@pytest.mark.parametrize(
    ("properties", "cause"), [("window=1e-6", "shorter than one frame"), ("window=60000", "the limit is 4 GiB")]
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspstats {properties}")
