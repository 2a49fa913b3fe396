"""dsplocalize against SpikeInterface."""

import numpy as np
import pytest

import recordings
from agreement import assert_near
from peers import peer
from pipelines import TINY_SOURCE, WAVEFORM_DETECTOR


@pytest.mark.parametrize(("weight", "feature"), [("peak-to-peak", "ptp"), ("energy", "energy")])
def test_positions_equal_spikeinterface(launch_on_cpu, weight, feature):
    si = peer("spikeinterface.core")
    from spikeinterface.core.node_pipeline import base_peak_dtype
    from spikeinterface.sortingcomponents.peak_localization import localize_peaks

    recording = recordings.spiking(64, 6000, offset=0)
    [ours] = launch_on_cpu.events(
        f"{recording.source} ! {WAVEFORM_DETECTOR} border=0.002 ! dsplocalize weight={weight}"
    )
    wrapped = si.NumpyRecording([recording.samples[:, recording.active]], recording.rate_hz)
    wrapped.set_dummy_probe_from_locations(recording.positions_um[recording.active])
    peaks = np.zeros(len(ours), base_peak_dtype)
    peaks["sample_index"], peaks["channel_index"] = ours["frame"], recording.active.cumsum()[ours["channel"]] - 1
    theirs = localize_peaks(wrapped, peaks, "center_of_mass", {"feature": feature}, job_kwargs={"progress_bar": False})
    assert len(ours) > 50
    assert_near(np.array([ours["x"], ours["y"]]), np.array([theirs["x"], theirs["y"]]))


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        (f"{TINY_SOURCE} ! dspdetect ! dsplocalize", "set before and after on dspdetect"),
        (
            f"audiotestsrc num-buffers=1 ! {WAVEFORM_DETECTOR} ! dsplocalize",
            "needs positions, and 0 has none; give them with a probe-file",
        ),
        (f"{TINY_SOURCE} ! {WAVEFORM_DETECTOR} ! dsplocalize ! dsplocalize", "have x already"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, chain, cause):
    assert cause in launch_on_cpu.refusal(chain)
