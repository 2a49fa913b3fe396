"""dspinterpolate against ibl-neuropixel."""

import numpy as np
import pytest

import recordings
from agreement import assert_all_close
from peers import peer


@pytest.fixture
def voltage():
    return peer("ibldsp.voltage")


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


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ("dspinterpolate", "needs positions, and 0 has none; give them with a probe-file"),
        ("dspchannels unusable=all ! dspinterpolate", "no electrode is usable"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, stages, cause):
    assert cause in launch_on_cpu.refusal(
        f"{recordings.npy('in', np.random.default_rng(0).normal(0, 99, (999, 4))).source} ! {stages}"
    )


@pytest.mark.parametrize("pitch_um", [50, 100])
def test_a_wide_probe_is_mended_as_by_spikeinterface(launch_on_cpu, pitch_um):
    si, preprocessing = peer("spikeinterface.core"), peer("spikeinterface.preprocessing")
    recording = recordings.npy("in", np.random.default_rng(0).normal(0, 99, (50, 16)))
    positions = np.column_stack([np.zeros(16), pitch_um * np.arange(16)])
    np.savetxt("probe.txt", positions)
    theirs = si.NumpyRecording(recording.samples.astype("f4"), 30000)
    theirs.set_dummy_probe_from_locations(positions)
    wanted = preprocessing.interpolate_bad_channels(theirs, [0, 7, 8]).get_traces()
    stages = "dspchannels probe-file=probe.txt unusable=0,7,8 ! dspinterpolate"
    assert_all_close(launch_on_cpu, [(recording, f"{recording.source} ! {stages}", wanted)])
