"""Users' existing pipelines, programs and stored files still work. tests/stored/README.md has the rules."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tables
from agreement import assert_near, places
from pipelines import SYSTEM_PYTHON
from project import ROOT

FRAMES = np.arange(40)[:, None]
# Three electrodes of 0.5 µV a count, and a digital word.
COUNTS = np.hstack([(FRAMES * [7, 11, 13]) % [20, 30, 40] - [10, 15, 20], FRAMES // 8 * 64])
MICROVOLTS = COUNTS[:, :3] * 0.5
SAMPLES = np.hstack([MICROVOLTS, COUNTS[:, 3:]])
SOURCE = "dspfilesrc location=signal.dat"
VERSIONS = sorted(path.name for path in (ROOT / "tests/stored").iterdir() if path.is_dir())
SINCE_2 = pytest.mark.parametrize("stored", VERSIONS[1:], indirect=True)


@pytest.fixture(params=VERSIONS)
def stored(request, launch_on_cpu):
    shutil.copytree(ROOT / "tests/stored" / request.param, ".", dirs_exist_ok=True)
    return launch_on_cpu


def test_the_public_surface_is_the_listed_one(launch_on_cpu):
    now = set(launch_on_cpu(program=[SYSTEM_PYTHON, str(ROOT / "tools/list_surface.py")]).stdout.splitlines())
    listed = set((ROOT / "tests/stored/surface.txt").read_text("utf-8").splitlines())
    assert sorted(listed - now) == [], "programs may depend on these"
    assert sorted(now - listed) == [], "add these to tests/stored/surface.txt"


def assert_is_the_signal(launch, location):
    stream = tables.stream(location)
    assert (stream.rate, stream.frames) == (1000.25, 40)
    assert list(stream["name"]) == ["Fz", "Cz", "Pz", "sync"]
    assert list(stream["kind"]) == ["electrode"] * 3 + ["digital"]
    np.testing.assert_array_equal(stream.only("electrode").positions_um, [[0, 0], [16, 20], [0, 40]])
    np.testing.assert_array_equal(launch.signals(tables.source(location))[0], SAMPLES)


@pytest.mark.parametrize("extension", [".bin", ".dat", ".npy", ".wav", ".zarr"])
def test_a_signal_opens_with_its_table(stored, extension):
    assert_is_the_signal(stored, f"signal{extension}")


def test_packets_of_a_signal_open_with_their_table(stored):
    stored("filesrc location=signal.packets ! dspdepay ! dspfilesink location=received.npy")
    assert_is_the_signal(stored, "received.npy")


def test_packets_of_events_open(stored):
    [events] = stored.events("filesrc location=events.packets ! dspdepay")
    rises = np.argwhere((MICROVOLTS[:-1] < 4.25) & (MICROVOLTS[1:] > 4.25)) + np.array([1, 0])
    assert places(events) == list(map(tuple, rises))
    np.testing.assert_array_equal(events["amplitude"], MICROVOLTS[*rises.T])


def test_what_was_learned_loads(stored):
    whitened, scores, components = stored.signals(
        f"{SOURCE} ! dspwhiten matrix-file=whitening.npy",
        f"{SOURCE} ! dspmath operation=zscore moments-file=moments.npy",
        f"{SOURCE} ! dsppca matrix-file=axes.npy",
    )
    centred = MICROVOLTS - MICROVOLTS.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(centred.T, bias=True))
    assert_near(whitened, MICROVOLTS @ axes / np.sqrt(variances) @ axes.T)
    assert_near(scores, centred / centred.std(axis=0))
    assert_near(np.abs(components), np.abs(centred @ axes[:, ::-1]))


def test_saved_noise_levels_and_labels_load(stored):
    [events] = stored.events(
        f"{SOURCE} ! dspbadchannels labels-file=labels.npy ! dspdetect noise-file=noise.npy threshold=1 radius=0 "
        "exclude=0 border=0"
    )
    noise = np.median(np.abs(MICROVOLTS - np.median(MICROVOLTS, axis=0)), axis=0) / 0.6745
    middle = MICROVOLTS[1:-1]
    is_trough = (middle < -noise) & (middle < MICROVOLTS[:-2]) & (middle < MICROVOLTS[2:]) & [True, False, True]
    assert places(events) == list(map(tuple, np.argwhere(is_trough) + np.array([1, 0]))) != []


def two_cells():
    """A tetrode at 10 kHz, and the frames at which its two cells fire."""
    samples = np.random.default_rng(0).normal(0, 10, (40000, 4))
    lags = np.arange(-10, 20)[:, None]
    shape = -np.exp(-((lags / 1.5) ** 2)) + 0.3 * np.exp(-(((lags - 5) / 3) ** 2))
    frames = np.arange(300, 39700, 200)
    for frame in frames:
        samples[frame + lags[:, 0]] += shape * [[200, 100, 30, 0], [0, 40, 90, 180]][frame // 200 % 2]
    return samples.astype("<f4"), frames


@SINCE_2
def test_a_sorters_model_labels_the_cells_that_it_learned(stored):
    samples, frames = two_cells()
    np.save("cells.npy", samples)
    [spikes] = stored.events("dspfilesrc location=cells.npy rate=10000 ! dspsort model=sorted")
    np.testing.assert_array_equal(spikes["frame"], frames)
    np.testing.assert_array_equal(spikes["unit"], frames // 200 % 2)


def sidecar(location):
    return json.loads(Path(f"{location}.json").read_text())


@SINCE_2
@pytest.mark.parametrize("location", ["paused.bin", "paused.npy"])
def test_a_paused_signal_opens_with_its_frames_and_its_start(stored, location):
    """Its frames are 100 to 124 and 135 to 149 of a recording that started at 2.5 s."""
    assert_is_the_signal(stored, location)
    assert (sidecar("out0.npy")["runs"], sidecar("out0.npy")["start_time"]) == ([[0, 100], [25, 135]], 2.5)


@SINCE_2
@pytest.mark.parametrize("source", ["dspfilesrc location=whitened.npy", "filesrc location=whitened.packets ! dspdepay"])
def test_a_signal_remembers_its_median_reference_and_its_whitening(stored, source):
    stored.signals(source)
    assert [(each["median_size"], each["is_whitened"]) for each in sidecar("out0.npy")["channels"]] == [(3, True)] * 3


@SINCE_2
def test_the_sidecar_of_events_has_their_channels_and_what_was_searched(stored):
    stored(f"{SOURCE} ! dspcrossings level=4.25 ! dspeventsink location=again.csv")
    old, new = sidecar("events.csv"), sidecar("again.csv")
    assert [channel["name"] for channel in old["channels"]] == ["Fz", "Cz", "Pz"]
    for key in ("complete", "events", "first_frame", "searched"):
        assert old[key] == new[key]
