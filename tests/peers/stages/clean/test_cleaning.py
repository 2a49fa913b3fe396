"""dspbadchannels, dspinterpolate and dspdestripe against ibl-neuropixel."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import faulty_probe
import recordings
from agreement import assert_all_close
from pipelines import TINY_SOURCE


@pytest.fixture
def voltage():
    return pytest.importorskip("ibldsp.voltage", reason="ibl-neuropixel is not installed")


def test_finds_the_injected_faults_as_ibl_does_and_hands_them_on(launch, voltage):
    recording = faulty_probe.described(faulty_probe.write(0.5))
    run = launch(
        f"{recording.source} ! dspbadchannels calibration=0.4 save-file=labels.npy",
        "! dspselect drop=unusable ! dspfilesink location=out.npy",
    )
    pieces = [recording.samples[first : first + 10000].T * 1e-6 for first in np.arange(0, 10, 3) * 2000 // 9]
    theirs = stats.mode([voltage.detect_bad_channels(piece, 30000)[0] for piece in pieces]).mode
    np.testing.assert_array_equal(np.load("labels.npy"), theirs)
    np.testing.assert_array_equal(theirs, faulty_probe.LABELS)
    np.testing.assert_allclose(np.load("out.npy"), recording.samples[:, theirs == 0], rtol=1e-6)
    assert "dead: [AP17,AP200]; noisy: [AP101]; outside the brain: [AP370," in run.stdout
    assert run.warnings == []


def test_takes_lists_or_labels_and_reports_them_in_a_message(launch_on_cpu):
    np.savetxt("labels.txt", [0, 2, 0, 0])
    log = launch_on_cpu(f"-m {TINY_SOURCE} ! dspbadchannels bad=0 outside=3 labels-file=labels.txt ! fakesink").stdout
    assert re.findall(r"\d", re.search(r"dspbadchannels, .*values=(.*)", log)[1]) == list("1203")


def test_interpolation_equals_ibl(launch, voltage, shape):
    recording = recordings.spiking(shape.channels, min(shape.frames, 3000))
    labels = np.where(recording.usable, 0, 1)[recording.electrodes]
    # Two bad neighbours, and a channel outside the brain that lends its signal but gets none.
    bad = "bad=1 outside=0" if shape.channels == 3 else "bad=6,7 outside=3" if shape.channels > 3 else "bad=unusable"
    labels[{3: [1], 1: []}.get(shape.channels, [6, 7])] = 1
    wanted = recording.samples.copy()
    x_um, y_um = recording.positions_um[recording.electrodes].T
    wanted[:, recording.electrodes] = voltage.interpolate_bad_channels(
        wanted[:, recording.electrodes].T, labels, x_um, y_um
    ).T
    assert_all_close(
        launch, [(recording, f"{shape.source(recording)} ! dspbadchannels {bad} ! dspinterpolate", wanted)]
    )


def k_filtered(voltage, recording, **options):
    wanted = recording.samples.copy()
    for group in np.unique(recording.groups[recording.active]):
        members = recording.active & (recording.groups == group)
        wanted[:, members] = voltage.kfilt(wanted[:, members].T.copy(), **options).T
    return wanted


def test_destriping_equals_the_k_filter(launch, voltage, shape):
    recording = recordings.spiking(max(shape.channels, 9), min(shape.frames, 5000), offset=0)
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{shape.source(recording)} ! dspdestripe window=0.01",
                k_filtered(voltage, recording, lagc=300, epsilon=0.01),
            )
        ],
    )


def test_destriping_takes_other_filters_and_no_automatic_gain(launch, voltage):
    recording = replace(recordings.npy("in", np.random.default_rng(0).normal(0, 9, (4000, 40))), groups=np.zeros(40))
    other = {"butter_kwargs": {"N": 2, "Wn": 0.2, "btype": "highpass"}, "ntr_pad": 5}
    assert_all_close(
        launch,
        [
            (recording, f"{recording.source} ! dspdestripe", k_filtered(voltage, recording, epsilon=0.01)),
            (
                recording,
                f"{recording.source} ! dspdestripe window=0 order=2 corner=0.2 padding=5",
                k_filtered(voltage, recording, lagc=None, **other),
            ),
        ],
    )


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ("dspbadchannels", "every electrode is bad (0 dead, 4 noisy, 0 outside); check the recording and its gain"),
        ("dspbadchannels labels-file=labels.txt", "holds 4, but a label is 0"),
        ("dspinterpolate", "needs positions, and 0 has none; give them with a probe-file"),
        ("dspchannels unusable=all ! dspinterpolate", "no electrode is usable"),
        ("dspchannels unusable=all ! dspdestripe", "no electrode is usable"),
        ("dspdestripe corner=1", "corner=1 is not between 0 and 1"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, stages, cause):
    np.savetxt("labels.txt", [0, 4, 0, 0])
    assert cause in launch_on_cpu.refusal(
        f"{recordings.npy('in', np.random.default_rng(0).normal(0, 99, (999, 4))).source} ! {stages}"
    )
