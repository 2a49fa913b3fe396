"""dspmix with a bias, lags and feedback."""

import numpy as np
import pytest
from scipy import linalg, signal
from sklearn.linear_model import Ridge

import gstdsp
import recordings
from agreement import assert_near

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(3, (3000, 12)).astype(float)


def with_history(x, lags):
    padded = np.pad(x, [(lags, 0), (0, 0)], "edge")
    return np.hstack([padded[lags - lag : len(padded) - lag] for lag in range(lags + 1)])


def saved(**arrays):
    for name, values in arrays.items():
        np.save(f"{name}.npy", values)
    return " ".join(f"{name}-file={name}.npy" for name in arrays)


@pytest.mark.parametrize(("lags", "outputs"), [(0, 2), (1, 1), (9, 2), (3, 12)])
def test_a_wiener_filter_predicts_what_scikit_learn_does(launch, lags, outputs):
    model = Ridge().fit(with_history(COUNTS, lags), RANDOM.normal(5, 1, (len(COUNTS), outputs)))
    mix = f"dspmix lags={lags} {saved(matrix=model.coef_, bias=model.intercept_)}"
    source = recordings.npy("x", COUNTS, 50).source
    for ours in launch.signals(*(f"{source} block-frames={frames} ! {mix}" for frames in (7, 3000))):
        assert_near(ours, model.predict(with_history(COUNTS, lags)).reshape(ours.shape))


def test_feedback_makes_a_steady_state_kalman_filter(launch):
    motion, tuning, baseline = np.array([[1, 0.02], [0, 0.9]]), RANDOM.normal(0, 1, (12, 2)), COUNTS.mean(axis=0)
    covariance = linalg.solve_discrete_are(motion.T, tuning.T, np.diag([1e-4, 0.1]), 3 * np.eye(12))
    gain = covariance @ tuning.T @ np.linalg.inv(tuning @ covariance @ tuning.T + 3 * np.eye(12))
    states = [np.zeros(2)]
    for counts in COUNTS:
        predicted = motion @ states[-1]
        states.append(predicted + gain @ (counts - baseline - tuning @ predicted))
    files = saved(matrix=gain, bias=-gain @ baseline, feedback=(np.eye(2) - gain @ tuning) @ motion)
    (ours,) = launch.signals(f"{recordings.npy('x', COUNTS, 50).source} block-frames=11 ! dspmix {files}")
    assert_near(ours, np.array(states[1:]))


def test_lags_and_feedback_together_leave_other_channels_alone(launch):
    x = np.c_[COUNTS[:, 0], np.arange(len(COUNTS))]
    x[0, 0] = 0
    files = saved(matrix=[[0.5, -0.2, 0.1]], feedback=[[0.95]])
    (ours,) = launch.signals(f"{recordings.npy('x', x, 50).source} ! dspchannels digital=1 ! dspmix lags=2 {files}")
    assert_near(ours[:, 0], signal.lfilter([0.5, -0.2, 0.1], [1, -0.95], x[:, 0]))
    np.testing.assert_array_equal(ours[:, 1], x[:, 1])


def test_new_weights_go_on_from_the_decoded_position(folder):
    stream = gstdsp.Stream(f"dspmix {saved(matrix=[[1.0]], feedback=[[1.0]])}", channels=1, rate=50)
    assert stream.push(np.ones(100))[-1] == 100
    stream.set("dspmix0", matrix_file=np.array([[2.0]]))
    assert stream.push(np.ones(100))[-1] == 300


@pytest.mark.parametrize(
    ("arrays", "more", "words"),
    [
        ({"matrix": np.ones((2, 12))}, "lags=1", "12 electrodes with lags=1 need N x 24"),
        ({"matrix": np.ones((2, 12)), "bias": np.ones(3)}, "", "the matrix has 2 rows"),
        ({"matrix": np.ones((2, 12)), "feedback": np.ones(4)}, "", "needs 2 x 2"),
        ({"matrix": np.ones((2, 12)), "feedback": 1.001 * np.eye(2)}, "", "would grow without end"),
        ({"matrix": np.ones((513, 12)), "feedback": np.eye(513)}, "", "the limit with feedback-file is 512"),
        ({"bias": np.ones(11)}, "montage=bipolar", "bias-file has no effect without matrix-file"),
    ],
)
def test_a_decoder_that_cannot_work_is_refused(launch_on_cpu, arrays, more, words):
    assert words in launch_on_cpu.refusal(f"{recordings.npy('x', COUNTS).source} ! dspmix {saved(**arrays)} {more}")
