import numpy as np
import pytest
from scipy import spatial

import recordings
from agreement import assert_all_close

CENTRES = {
    "statistic=median": lambda x: np.median(x, axis=1),
    "statistic=mean": lambda x: x.mean(axis=1),
    "even=lower": lambda x: np.quantile(x, 0.5, axis=1, method="lower"),
    "even=upper": lambda x: np.quantile(x, 0.5, axis=1, method="higher"),
}


def referenced(recording, draws_on, centre="statistic=median"):
    """`draws_on` is channels by channels."""
    x, wanted = recording.samples, recording.samples.copy()
    draws_on = draws_on & recording.electrodes[:, None]
    for members in np.unique(draws_on, axis=0):
        if members.any():
            wanted[:, (draws_on == members).all(axis=1)] -= CENTRES[centre](x[:, members])[:, None]
    return wanted


def alike(recording, values):
    return np.equal.outer(values, values) & recording.active


def ring(recording, inner, outer):
    distances = spatial.distance.cdist(recording.positions_um, recording.positions_um)
    return alike(recording, recording.groups) & (distances > inner) & (distances <= outer)


def test_groups_adcs_and_rings(launch, shape):
    recording = recordings.spiking(shape.channels, min(shape.frames, 5000))
    scopes = {"scope=group": alike(recording, recording.groups), "scope=local": ring(recording, 30, 55)}
    if shape.channels > 2:
        scopes["scope=adc"] = alike(recording, recording.delays_frames)
    assert_all_close(
        launch,
        [
            (recording, f"{shape.source(recording)} ! dspreference {scope}", referenced(recording, draws_on))
            for scope, draws_on in scopes.items()
        ],
    )


def test_each_statistic_in_sets_of_each_size(launch):
    recording = recordings.npy("in", np.random.default_rng(0).integers(-40, 40, (150, 840)))
    cases = []
    for size in (2, 3, 4, 7, 8, 30, 35, 140, 420, 840):
        groups = alike(recording, np.arange(840) // size)
        cases += [
            (
                recording,
                f"{recording.source} ! dspchannels group-size={size} ! dspreference scope=group {centre}",
                referenced(recording, groups, centre),
            )
            for centre in CENTRES
        ]
    assert_all_close(launch, cases)


def test_given_channels_serve_as_the_reference_usable_or_not(launch):
    recording = recordings.spiking(200, 300)
    listed = np.isin(np.arange(200), [5, 6, 100])
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{recording.source} ! dspreference reference-channels=AP5,6,100 statistic=mean",
                referenced(recording, np.tile(listed, (200, 1)), "statistic=mean"),
            ),
            (
                recording,
                f"{recording.source} ! dspreference reference-channels=5-6,100 scope=group",
                referenced(recording, np.equal.outer(recording.groups, recording.groups) & listed),
            ),
        ],
    )


def test_the_adcs_are_still_known_after_the_phase_shift(launch):
    recording = recordings.spiking(385, 300)
    shifted = recording.holding(launch.signals(f"{recording.source} ! dspphaseshift")[0])
    assert_all_close(
        launch,
        [
            (
                shifted,
                f"{recording.source} ! dspphaseshift ! dspreference scope=adc",
                referenced(shifted, alike(recording, recording.delays_frames)),
            )
        ],
    )


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("scope=group", "needs groups"),
        ("scope=adc", "no ADC delays"),
        ("scope=local", "needs positions"),
        ("scope=local inner=60", "inner=60 is not below outer=55"),
        ("reference-channels=M1", "no channel is M1"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(
        f"{recordings.npy('in', np.zeros((9, 4))).source} ! dspreference {properties}"
    )
