from functools import partial
from unittest import mock

import numpy as np
import pytest
from scipy import signal

import recordings
from agreement import assert_near, places
from pipelines import TINY_SOURCE, element

IN_SECONDS = {"distance", "width", "window"}
pytestmark = pytest.mark.filterwarnings("ignore:some peaks have")


def find_peaks(x, **options):
    """SciPy leaves equal peaks within the distance to an unstable sort. With a stable one, the later stays."""
    with mock.patch("numpy.argsort", partial(np.argsort, kind="stable")):
        return signal.find_peaks(x, **options)


def check(launch, recording, source, settings):
    """The settings count frames, as SciPy's do."""
    stages = [
        element(
            "dsppeaks", **{key: value / recording.rate_hz if key in IN_SECONDS else value for key, value in one.items()}
        )
        for one in settings
    ]
    for ours, one in zip(launch.events(*(f"{source} ! {stage}" for stage in stages)), settings, strict=True):
        options = {"wlen" if key == "window" else key: value for key, value in one.items()}
        is_measured = "prominence" in one or "width" in one
        wanted = []
        for channel, x in enumerate(recording.samples.T):
            frames, found = find_peaks(x, **({"width": 0} if is_measured else {}) | options)
            measures = [found["prominences"], found["widths"] / recording.rate_hz] if is_measured else []
            wanted += zip(frames, [channel] * len(frames), x[frames], *measures, strict=True)
        wanted.sort()
        assert places(ours) == [event[:2] for event in wanted] != [], one
        for index, field in enumerate(ours.dtype.names[2:], 2):
            assert_near(ours[field], np.array([event[index] for event in wanted]))


def ecg(frames, channels):
    """Beats and smaller waves at 360 Hz, on a wandering baseline with noise."""
    random, time = np.random.default_rng(channels), np.arange(frames)[:, None]
    phase = (time + random.uniform(0, 300, channels)) % random.uniform(250, 330, channels)
    waves = sum(
        height * np.exp(-(((phase - at) / width) ** 2)) for height, at, width in [(1000, 60, 5), (300, 150, 18)]
    )
    return waves + 150 * np.sin(time / 170) + random.normal(0, 15, (frames, channels))


def test_equals_find_peaks(launch, shape):
    recording = recordings.npy("in", ecg(shape.frames, shape.channels), 360)
    check(
        launch, recording, shape.source(recording), [{"height": 200, "distance": 60, "prominence": 150, "window": 720}]
    )


def test_each_condition_alone_and_all_together(launch):
    recording = recordings.npy("in", ecg(20000, 3), 360)
    conditions = [
        {},
        {"height": 0},
        {"distance": 2},
        {"distance": 40},
        {"distance": 20.4},
        {"prominence": 45},
        {"width": 9.5},
        {"height": 100, "distance": 30, "prominence": 100, "width": 15},
    ]
    check(
        launch,
        recording,
        f"{recording.source} block-frames=999",
        [one | {"window": 720} for one in conditions] + [{"prominence": 0, "window": 11}],
    )


def test_flat_tops_count_once_at_their_middle_and_not_at_the_ends(launch):
    recording = recordings.npy("in", np.clip(ecg(9000, 2), None, 250).round(-1)[60:], 360)
    check(
        launch, recording, f"{recording.source} block-frames=17", [{"window": 720}, {"prominence": 35, "window": 720}]
    )


def test_of_equal_peaks_within_the_distance_the_later_stays(launch):
    samples = np.zeros((2000, 1))
    samples[100::100] = samples[104::100] = 7
    (ours,) = launch.events(f"{recordings.npy('in', samples, 100).source} ! dsppeaks distance=0.1")
    assert places(ours) == [(frame, 0) for frame in range(104, 2000, 100)]


@pytest.mark.parametrize(
    ("properties", "cause"),
    [("window=10", "limit of 2 to 131072 frames"), ("distance=1.5", "more than half of window=2")],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dsppeaks {properties}")
