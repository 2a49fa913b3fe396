"""The waveforms that dspdetect attaches, and the elements that take events."""

import numpy as np
import pytest

import expected
import recordings
from agreement import assert_near, places
from pipelines import TINY_SOURCE

DETECTOR = "dspdetect calibration=0.04 border=0 before=0.0005 after=0.0005"


def test_waveforms_are_the_signal_around_each_event_across_block_borders(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames, offset=0)
    [plain] = launch.signals(recording.source)
    ours, bare = launch.events(
        f"{shape.source(recording)} ! {DETECTOR}", f"{recording.source} ! dspdetect calibration=0.04 border=0"
    )
    assert places(ours) == places(bare) != []
    near, padded = expected.neighbourhoods(recording, radius=75), expected.padded(plain, 15, 15, "nearest")
    for event in ours:
        sites = np.flatnonzero(near[event["channel"]])
        spare = len(event["sites"]) - len(sites)
        assert event["sites"].tolist() == [*sites, *[-1] * spare]
        np.testing.assert_array_equal(
            event["waveform"], np.pad(padded[event["frame"] :][:30, sites], [(0, 0), (0, spare)])
        )


def test_aligned_waveforms_are_the_same_wherever_the_peak_falls_between_frames(launch):
    def spike(frames):
        return -100 * np.exp(-((frames / 4) ** 2)) * np.array([[1], [0.5]])

    shifts = np.linspace(-0.45, 0.45, 7)
    recording = recordings.npy(
        "in", sum(spike(np.arange(800) - 100 * (k + 1) - shift) for k, shift in enumerate(shifts)).T
    )
    np.save("noise.npy", [1, 1])
    [ours] = launch.events(
        f"{recording.source} block-frames=33 ! dspchannels group-size=2 ! {DETECTOR} noise-file=noise.npy align=true"
    )
    np.testing.assert_allclose(ours["shift"], shifts, atol=0.01)
    for event, shift in zip(ours, shifts, strict=True):
        np.testing.assert_allclose(event["waveform"], spike(np.arange(-15, 15) + event["shift"] - shift).T, atol=0.02)


@pytest.mark.parametrize(("weight", "feature"), [("peak-to-peak", "ptp"), ("energy", "energy")])
def test_positions_equal_spikeinterface(launch_on_cpu, weight, feature):
    si = pytest.importorskip("spikeinterface.core", reason="SpikeInterface is not installed")
    from spikeinterface.core.node_pipeline import base_peak_dtype
    from spikeinterface.sortingcomponents.peak_localization import localize_peaks

    recording = recordings.spiking(64, 6000, offset=0)
    [ours] = launch_on_cpu.events(f"{recording.source} ! {DETECTOR} border=0.002 ! dsplocalize weight={weight}")
    wrapped = si.NumpyRecording([recording.samples[:, recording.active]], recording.rate_hz)
    wrapped.set_dummy_probe_from_locations(recording.positions_um[recording.active])
    peaks = np.zeros(len(ours), base_peak_dtype)
    peaks["sample_index"], peaks["channel_index"] = ours["frame"], recording.active.cumsum()[ours["channel"]] - 1
    theirs = localize_peaks(wrapped, peaks, "center_of_mass", {"feature": feature}, job_kwargs={"progress_bar": False})
    assert len(ours) > 50
    assert_near(np.array([ours["x"], ours["y"]]), np.array([theirs["x"], theirs["y"]]))


def test_features_equal_scikit_learn_and_load_again(launch):
    decomposition = pytest.importorskip("sklearn.decomposition", reason="scikit-learn is not installed")
    chain = f"{recordings.spiking(64, 9000, offset=0).source} block-frames=700 ! {DETECTOR} ! dsplocalize ! dspfeatures"
    [ours] = launch.events(f"{chain} calibration=0.2 save-file=axes.npy")
    own = ours["waveform"][np.arange(len(ours)), :, np.argmax(ours["sites"] == ours["channel"][:, None], axis=1)]
    model = decomposition.PCA(3, svd_solver="full").fit(own[ours["frame"] < ours["frame"][0] + 6000].astype(float))
    wanted = np.array([model.transform(waveform.T).T for waveform in ours["waveform"]]) * (ours["sites"] >= 0)[:, None]
    assert_near(ours["features"], wanted)
    assert launch.events(f"{chain} matrix-file=axes.npy")[0].tobytes() == ours.tobytes()


@pytest.mark.parametrize(("window", "hop"), [(600, 600), (900, 200), (100, 700)])
def test_bins_count_the_events_of_each_window(launch, window, hop):
    recording = recordings.spiking(385, 5000, offset=0)
    chain = f"{recording.source} block-frames=333 ! dspdetect calibration=0.04"
    [events], [ours] = (
        launch.events(chain),
        launch.signals(f"{chain} ! dspbin window={window / 30000} hop={hop / 30000}"),
    )
    train = np.zeros((5000, 385))
    train[events["frame"], events["channel"]] = 1
    np.testing.assert_array_equal(ours, expected.windows(recording.holding(train), window, hop).sum(axis=2))
    assert ours.any()


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        (f"{TINY_SOURCE} ! dspdetect ! dsplocalize", "set before and after on dspdetect"),
        (
            f"audiotestsrc num-buffers=1 ! {DETECTOR} ! dsplocalize",
            "needs positions, and 0 has none; give them with a probe-file",
        ),
        (f"{TINY_SOURCE} ! {DETECTOR} ! dsplocalize ! dsplocalize", "have x already"),
        (f"{TINY_SOURCE} ! {DETECTOR} ! dspfeatures components=31", "these have 30"),
        (f"{TINY_SOURCE} ! dspdetect ! dspbin by=unit", "label them with dspmatch"),
        (f"{TINY_SOURCE} ! dspdetect after=100", "samples a waveform"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, chain, cause):
    assert cause in launch_on_cpu.refusal(chain)
