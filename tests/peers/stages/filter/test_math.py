import numpy as np
import pandas as pd
import pytest

import expected
import recordings
from agreement import assert_all_close, assert_near
from pipelines import TINY_SOURCE


def as_floats(launch, recording):
    """A logarithm near 0 would magnify the rounding of the source's gain."""
    return recording.holding(launch.signals(recording.source)[0])


def teager(x):
    wider = expected.padded(x, 1, 1, "nearest")
    return x**2 - wider[:-2] * wider[2:]


def test_each_operation_equals_numpy(launch, shape):
    recording = as_floats(launch, recordings.spiking(shape.channels, shape.frames))
    x, source = recording.samples, shape.source(recording)
    with np.errstate(all="ignore"):
        results = {
            "factor=-2.5 offset=7": x * -2.5 + 7,
            "operation=clamp minimum=-50 maximum=80": np.clip(x, -50, 80),
            "operation=sqrt": np.where(x >= 0, np.sqrt(x), 0),
            "operation=teager": teager(x),
            "operation=zscore calibration=0.04": (x - x[:1200].mean(axis=0)) / x[:1200].std(axis=0),
        }
        if shape.channels < 100:
            results |= {
                "operation=clamp maximum=0": np.minimum(x, 0),
                "operation=abs": np.abs(x),
                "operation=square": x**2,
                "operation=log10 factor=10": np.where(x >= 0, 10 * np.log10(np.maximum(x, 1e-37)), 0),
            }
    assert_all_close(
        launch,
        [(recording, f"{source} ! dspmath {stage}", wanted) for stage, wanted in results.items()],
        units_change=True,
    )


def test_factors_and_offsets_may_differ_by_channel(launch):
    recording = recordings.nidq("mixed", recordings.spiking_counts(500, 4), electrodes=2, analog=1)
    np.save("offsets.npy", [1, 2, 3, 4])
    wanted = recording.samples * [2, -4, 6, 8] + [11, 12, 13, 14]
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{recording.source} ! dspmath factor=2 factors=1,-2,3,4 offset=10 offsets-file=offsets.npy",
                wanted,
            )
        ],
    )


def test_a_large_offset_costs_teager_and_zscore_nothing_and_the_moments_load_again(launch):
    recording = recordings.npy("in", np.random.default_rng(0).normal(30000, 2, (3000, 3)))
    x = recording.samples
    scores = (x - x.mean(axis=0)) / x.std(axis=0)
    assert_all_close(
        launch,
        [
            (recording, f"{recording.source} ! dspmath operation=teager", teager(x)),
            (recording, f"{recording.source} ! dspmath operation=zscore save-file=moments.npy", scores),
        ],
        units_change=True,
    )
    np.testing.assert_allclose(np.load("moments.npy"), [x.mean(axis=0), x.std(axis=0)], rtol=1e-6)
    assert_all_close(
        launch,
        [(recording, f"{recording.source} ! dspmath operation=zscore moments-file=moments.npy", scores)],
        units_change=True,
    )


def test_results_that_are_not_finite_are_counted(launch):
    recording = recordings.npy("in", [[1, -1, 0], [-2, 1e30, 3]])
    for operation, count in [("sqrt", 2), ("log10", 2), ("square", 1)]:
        run = launch(f"{recording.source} ! dspmath operation={operation} ! fakesink")
        assert run.count_in_last_warning("dspmath0") == count


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("operation=clamp", "needs minimum, maximum or both"),
        ("maximum=1", "no other operation takes them"),
        ("operation=clamp minimum=2 maximum=1", "minimum=2 is above maximum=1"),
        ("factors=1,2", "2 numbers, but 4 channels"),
        ("save-file=a.npy", "belong to operation=zscore"),
        ("operation=zscore moments-file=wrong.npy", "is 2 x 3, but 4 channels need 2 x 4"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    np.save("wrong.npy", np.ones((2, 3)))
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspmath {properties}")


def test_a_factor_scales_the_counts_in_which_integers_are_stored(launch_on_cpu):
    counts = recordings.spiking_counts(100, 3)
    launch_on_cpu(
        f"{recordings.neuropixels('in', counts).source} ! dspmath factor=1e-6",
        "! dspfilesink location=out.npy format=S16LE",
    )
    np.testing.assert_array_equal(np.load("out.npy"), counts)


def test_an_adapting_zscore_equals_pandas(launch):
    x = np.random.default_rng(0).normal(1000, 1, (20000, 3)) + np.linspace(0, 20, 20000)[:, None]
    x = recordings.npy("x", x, 100).samples
    np.save("moments.npy", [x[0], np.ones(3)])
    weight = 1 - np.exp(-1 / 200)
    past = pd.DataFrame(np.vstack([x[0], x[:-1]])).ewm(alpha=weight, adjust=False)
    # pandas starts from a variance of 0, and what is left of the calibration's decays.
    variance = past.var(bias=True).to_numpy() + (1 - weight) ** np.arange(len(x))[:, None]
    adapting = "dspfilesrc location=x.npy rate=100 block-frames=77 ! dspmath adapt=2 moments-file=moments.npy"
    scores, rest = launch.signals(f"{adapting} operation=zscore factor=2", f"{adapting} operation=demean")
    assert_near(scores, 2 * (x - past.mean().to_numpy()) / np.sqrt(variance))
    assert_near(rest, x - past.mean().to_numpy())


def test_an_adapting_zscore_outlives_an_artefact_and_a_dead_stretch(launch):
    x = np.random.default_rng(0).normal(0, 5, (12000, 2))
    x[4000, 0], x[4000:10000, 1] = 1e6, 0
    (scores,) = launch.signals(
        f"{recordings.npy('x', x, 100).source} ! dspmath operation=zscore adapt=5 calibration=20"
    )
    assert scores[4001:4500, 0].std() > 0.85
    assert np.abs(scores[10000:, 1]).max() <= np.abs(x[10000:, 1]).max() / (0.09 * 5)
    assert scores[11500:, 1].std() == pytest.approx(1, abs=0.15)
