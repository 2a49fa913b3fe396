"""The classical designs of dspiir, its notches and its given sections."""

import numpy as np
import pytest
from scipy import signal

import expected
import recordings
from agreement import assert_all_close, assert_close
from pipelines import Launcher, element
from recordings import RATE_HZ

DESIGNS = ["butter", "cheby1", "cheby2", "ellip", "bessel"]


def design(family, order, kind, corners, ripple=1, attenuation=40):
    """The element, and SciPy's sections."""
    names = ["highpass", "lowpass"] if kind == "bandpass" else [kind]
    values = [",".join(map(str, corners))] if kind == "bandstop" else np.atleast_1d(corners)
    levels = {"ripple": ripple} if family in ("cheby1", "ellip") else {}
    levels |= {"attenuation": attenuation} if family in ("cheby2", "ellip") else {}
    stage = element("dspiir", design=family, order=order, **levels, **dict(zip(names, values, strict=True)))
    return stage, signal.iirfilter(order, corners, ripple, attenuation, kind, ftype=family, output="sos", fs=RATE_HZ)


def notches(hz, q, harmonics):
    return np.array([np.concatenate(signal.iirnotch(hz * k, q, RATE_HZ)) for k in range(1, harmonics + 1)])


def check(launch, recording, filters):
    modes = [("", False), ("zero-phase=true", True)]
    cases = [
        (
            recording,
            f"{recording.source} block-frames=5003 ! {stage} {mode}",
            expected.cascade(recording, sections, is_twice),
        )
        for stage, sections in filters
        for mode, is_twice in modes
    ]
    assert_all_close(launch, cases)


@pytest.mark.parametrize("family", DESIGNS)
def test_each_family_equals_iirfilter_in_each_kind_of_band(launch, family):
    bands = [
        (1, "lowpass", 500),
        (4, "lowpass", 3000),
        (5, "highpass", 300),
        (3, "bandpass", (300, 6000)),
        (2, "bandstop", (900, 1500)),
        (3, "bandstop", (300, 6000)),
    ]
    filters = [design(family, *band) for band in bands] + [design(family, 10, "lowpass", 5000, 0.05, 80)]
    check(launch, recordings.spiking(3, 12000, offset=20000), filters)


def test_a_wide_band_stop_keeps_the_tolerance_on_a_long_offset(launch_on_cpu):
    """Just above a power of two, roundings are largest for a sample's size."""
    recording = recordings.npy("in", np.random.default_rng(0).normal(33000, 30, (2_000_000, 1)).astype("f4"))
    check(launch_on_cpu, recording, [design(family, 3, "bandstop", (300, 6000)) for family in DESIGNS])


def test_notches_and_given_sections_cascade_with_the_rest(launch):
    given = signal.cheby2(6, 50, 8000, fs=RATE_HZ, output="sos")
    np.savetxt("sos.csv", given * 2, delimiter=",", header="b0,b1,b2,a0,a1,a2", comments="")
    stage, high = design("butter", 2, "highpass", 1)
    stop = design("butter", 2, "bandstop", (48, 52))
    filters = [
        ("dspiir notch=50", notches(50, 30, 1)),
        ("dspiir notch=60 q=10 harmonics=5", notches(60, 10, 5)),
        ("dspiir notch=6000 harmonics=9", notches(6000, 30, 2)),
        stop,
        ("dspiir sos-file=sos.csv", given),
        (f"{stage} bandstop=48,52 notch=150 sos-file=sos.csv", np.vstack([given, high, stop[1], notches(150, 30, 1)])),
    ]
    check(launch, recordings.spiking(3, 60000, offset=20000), filters)


def sweep_points(is_full):
    corners = [1e-5, 1e-4, 1e-3, 1e-2, 0.1, 0.3, 0.49] if is_full else [1e-5, 1e-3, 0.49]
    for order in (1, 2, 3, 5, 8, 12, 20, 32) if is_full else (2, 8, 16):
        for corner in corners:
            hz = corner * RATE_HZ
            pair = (hz, min(4 * hz, 0.495 * RATE_HZ))
            yield from [
                (order, "lowpass", hz),
                (order, "highpass", hz),
                (order, "bandpass", pair),
                (order, "bandstop", pair),
            ]


def in_long_double(sections, x):
    """At the lowest corners SciPy's own recursion in float64 is too coarse to judge by.

    In SciPy's order, a wide band-stop loses even these digits between its sections. So low and high poles take turns.
    """
    rising = np.argsort(sections[:, 4])
    turns = np.column_stack([rising, rising[::-1]]).ravel()[: len(rising)]
    sections = sections[turns].astype(np.longdouble)
    at_dc = np.prod(sections[:, :3].sum(axis=1) / sections[:, 3:].sum(axis=1))
    return (signal.sosfilt(sections, (x - x[0]).astype(np.longdouble), axis=0) + at_dc * x[0]).astype(float)


@pytest.mark.parametrize("family", DESIGNS)
@pytest.mark.slow("vulkan")
def test_each_design_of_a_sweep_is_within_the_tolerance_or_refused(launch, family, request):
    is_full = request.config.getoption("full")
    steps = np.repeat([10000.0, 10300, 9800], 100000 if is_full else 20000)[:, None]
    recording = recordings.npy("offset", steps + np.random.default_rng(0).normal(0, 30, steps.shape))
    accepted = []
    for order, kind, corners in sweep_points(is_full):
        stage, sections = design(family, order, kind, corners)
        run = Launcher("cpu").attempt(f"dsptestsrc channels=1 duration=0.001 ! {stage} ! fakesink")
        if run.status == 0:
            accepted.append((stage, sections))
        else:
            assert "lower the order" in run.error or "unstable" in run.error, run.error
            assert not (family == "butter" and order <= 8), run.error
    assert len(accepted) > 12
    for ours, (stage, sections) in zip(
        launch.signals(*(f"{recording.source} ! {stage}" for stage, _ in accepted)), accepted, strict=True
    ):
        print(stage)
        assert_close(ours, in_long_double(sections, recording.samples), recording)


@pytest.mark.parametrize(
    ("properties", "text", "cause"),
    [
        ("", "", "set highpass, lowpass, bandstop, notch or sos-file"),
        ("sos-file=sos.txt", "1 0 0 1 -2.1 1.1", "section 0 of the filter is unstable"),
        ("sos-file=sos.txt", "1 0 0 1 0 0\n1 0 0 0 0 0", "has a0=0 in section 1"),
        ("sos-file=sos.txt", "1 0 0 1 0", "is 1 x 5, but sections need N x 6"),
        ("sos-file=sos.txt", "1 0 0 1 0 0\n" * 33, "33 sections, and the limit is 32"),
        ("bandstop=52,48", "", "bandstop=52,48 is not two rising frequencies"),
        ("bandstop=50", "", "bandstop=50 is not two frequencies"),
        ("notch=15000", "", "notch=15000 is not below half the rate"),
        ("lowpass=50 ripple=2", "", "ripple has no effect without design=cheby1 or ellip"),
        ("notch=50 q=0", "", "q=0"),
        ("lowpass=50 design=cheby1 ripple=0", "", "ripple=0 is not above 0"),
        ("lowpass=50 design=ellip attenuation=1", "", "attenuation=1 is not above ripple=1"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, folder, properties, text, cause):
    (folder / "sos.txt").write_text(text)
    assert cause in launch_on_cpu.refusal(f"dsptestsrc channels=2 duration=0.01 ! dspiir {properties}")


def test_a_design_near_the_tolerance_keeps_it_in_a_long_block_of_one_channel(launch):
    x = np.repeat([10000.0, 10300, 9800], 50000)[:, None] + np.random.default_rng(0).normal(0, 30, (150000, 1))
    recording = recordings.npy("offset", x)
    stage, sections = design("cheby2", 2, "bandstop", (30, 120))
    [ours] = launch.signals(f"{recording.source} block-frames=150000 ! {stage}")
    assert_close(ours, in_long_double(sections, recording.samples), recording)
