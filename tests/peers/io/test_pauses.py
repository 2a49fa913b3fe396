"""Every format that has times, sample numbers or missing chunks gives its frames their true indices."""

import json
from pathlib import Path

import numpy as np
import pytest

import lab_files
import tables
from peers import peer

# A long pause, a single lost frame, and a segment of two frames.
RECORDED = np.r_[0:3000, 23000:24000, 24001:25000, 25500:25502, 26000:28000]
PULSES = [1500, 2999, 23001, 23999, 24002, 25501, 27990]
SAMPLES = 1000 * np.isin(RECORDED, PULSES).astype("<i2")[:, None]


def pulses_in(launch, source):
    [events] = launch.events(f"dspfilesrc location={source} ! dspcrossings level=100")
    return events["frame"].tolist()


def start_of_output():
    return json.loads(Path("out0.npy.json").read_text())["start_time"]


def write_nwb(times_s):
    lab_files.nwb("in.nwb", {"raw": {"data": SAMPLES, "rows": [0], "timestamps": times_s, "conversion": 1e-6}})
    return "in.nwb"


def write_nwb_as_zarr(times_s):
    return lab_files.nwb_as_zarr(write_nwb(times_s))


def write_spikeinterface(times_s, **options):
    recording = peer("spikeinterface.core").NumpyRecording(SAMPLES, 1000)
    recording.set_channel_gains(1)
    recording.set_times(times_s)
    recording.save(folder="saved.zarr" if options else "saved", progress_bar=False, **options)
    return "saved.zarr" if options else "saved"


def write_open_ephys(numbers, name="sample_numbers.npy"):
    recording = lab_files.open_ephys(".", SAMPLES, [("CH1", 1, "uV")])
    [path] = recording.rglob("sample_numbers.npy")
    path.unlink()
    np.save(path.with_name("timestamps.npy"), numbers / 30000)
    np.save(path.with_name(name), numbers)
    return recording


@pytest.mark.parametrize(
    "write",
    [write_nwb, write_nwb_as_zarr, write_spikeinterface, lambda times_s: write_spikeinterface(times_s, format="zarr")],
    ids=["nwb", "nwb-zarr", "binary", "zarr"],
)
def test_timestamps_give_the_gaps_and_the_true_rate(launch_on_cpu, write):
    location = write(77.7 + RECORDED / 1000.25)
    table = tables.stream(location)
    assert (table.rate, table.frames) == (1000.25, len(RECORDED))
    assert pulses_in(launch_on_cpu, location) == PULSES
    assert pulses_in(launch_on_cpu, f"{location} start=10 block-frames=7") == PULSES[2:]


@pytest.mark.parametrize(
    "spoil",
    [lambda t: t + np.random.default_rng(0).uniform(-4e-4, 4e-4, len(t)), lambda t: t.round(2)],
    ids=["jitter", "rounded"],
)
def test_rough_timestamps_have_only_their_real_pause(launch_on_cpu, spoil):
    frames = np.arange(len(RECORDED)) + 20000 * (np.arange(len(RECORDED)) >= 3000)
    times_s = spoil(frames / 1000)
    [events] = launch_on_cpu.events(f"dspfilesrc location={write_nwb(times_s)} ! dspcrossings level=100")
    error_s = np.abs(times_s - frames / 1000).max()
    found_s = events["frame"] / tables.stream("in.nwb").rate
    np.testing.assert_allclose(found_s, frames[SAMPLES[:, 0] > 0] / 1000, atol=2 * error_s + 5e-4)
    np.testing.assert_array_equal(np.diff(events["frame"][2:]), np.diff(frames[SAMPLES[:, 0] > 0][2:]))


def test_a_clock_that_changes_its_speed_gets_a_warning(folder):
    write_nwb(np.cumsum(np.linspace(1e-3, 1.1e-3, len(RECORDED))))
    assert "from a steady rate" in tables.info("in.nwb").stderr


@pytest.mark.parametrize("name", ["sample_numbers.npy", "timestamps.npy"])
def test_sample_numbers_that_skip_are_gaps(launch_on_cpu, name):
    recording = write_open_ephys(RECORDED + 777, name)
    assert pulses_in(launch_on_cpu, recording) == PULSES
    assert f"skip {28000 - len(RECORDED)} frames, first at frame 3000" in tables.info(recording).stderr


@pytest.mark.parametrize("unsynchronised", [0, 1000])
def test_the_synchronised_times_of_open_ephys_give_the_true_rate(launch_on_cpu, unsynchronised):
    recording = write_open_ephys(RECORDED + 777)
    times_s = 12.5 + RECORDED / 29990.25
    times_s[:unsynchronised] = -1
    np.save(next(recording.rglob("timestamps.npy")), times_s)
    assert tables.stream(recording).rate == pytest.approx(29990.25, rel=1e-9)
    assert pulses_in(launch_on_cpu, recording) == PULSES
    assert tables.stream(recording, "rate=30000").rate == 30000
    assert start_of_output() == pytest.approx(12.5, abs=1e-9)


@pytest.mark.parametrize("name", ["sample_numbers.npy", "timestamps.npy"])
def test_an_open_ephys_recording_starts_when_neo_says(launch_on_cpu, name):
    recording = write_open_ephys(np.arange(len(RECORDED)) + 777, name)
    pulses_in(launch_on_cpu, recording)
    neo = peer("neo.rawio").OpenEphysBinaryRawIO(recording)
    neo.parse_header()
    assert start_of_output() == pytest.approx(neo.get_signal_t_start(0, 0, 0)) == 777 / 30000


@pytest.mark.parametrize(
    "write", [write_open_ephys, lambda numbers: write_nwb(numbers / 30000)], ids=["numbers", "times"]
)
def test_a_clock_that_goes_back_is_refused_unless_the_rate_is_given(launch_on_cpu, write):
    location = write(np.arange(len(RECORDED)) % 4000)
    assert "does not advance at frame 4000" in launch_on_cpu.refusal(f"dspfilesrc location={location}")
    assert pulses_in(launch_on_cpu, f"{location} rate=30000") == np.flatnonzero(SAMPLES).tolist()


def test_a_pause_of_one_record_is_a_gap_at_every_rate_of_an_edf_file(launch_on_cpu):
    stored = np.array([[0], [0], [0], [1000]])
    signals = [lab_files.edf_signal(f"E{n}", stored.repeat(n, axis=1), physical=(-32768, 32767)) for n in (1, 4)]
    lab_files.edf("in.edf", [*signals, lab_files.edf_times([0, 1, 3, 4])], variant="EDF+D")
    assert [pulses_in(launch_on_cpu, f"in.edf stream-name={n}Hz") for n in (1, 4)] == [[4], [16]]


def empty_array(kind, frames):
    """Four channels in chunks of 10 frames by 2 channels. Returns the location, and what fills a part of it."""
    if kind == "nwb":
        lab_files.nwb("in.nwb", {"raw": {"data": np.zeros((1, 4), "<i2"), "rows": range(4), "rate": 100.0}})
        with peer("h5py").File("in.nwb", "r+") as file:
            del file["acquisition/raw/data"]
            file.create_dataset("acquisition/raw/data", (frames, 4), "<i2", chunks=(10, 2)).attrs["conversion"] = 1e-6

        def fill(part, values):
            with peer("h5py").File("in.nwb", "r+") as file:
                file["acquisition/raw/data"][part] = values

        return "in.nwb", fill
    if kind == "shards":
        codecs = [{"name": "sharding_indexed", "configuration": {"chunk_shape": [10, 2]}}]
        grid = {"name": "regular", "configuration": {"chunk_shape": [20, 4]}}
        metadata = {"shape": [frames, 4], "data_type": "int16", "chunk_grid": grid, "codecs": codecs}
        spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": "in.zarr"}, "metadata": metadata}
        array = peer("tensorstore").open(spec, create=True).result()
    else:
        array = peer("zarr").zeros((frames, 4), chunks=(10, 2), dtype="<i2", store="in.zarr", dimension_separator=kind)
    return "in.zarr rate=100", array.__setitem__


CHUNKED = pytest.mark.parametrize("kind", [".", "/", "shards", "nwb"], ids=["flat", "nested", "shards", "nwb"])


@CHUNKED
def test_absent_chunks_are_gaps_and_make_no_steps(launch_on_cpu, kind):
    location, fill = empty_array(kind, 85)
    for part in (np.s_[10:30], np.s_[40:50, :2], np.s_[50:70]):
        fill(part, 50)
    fill(np.s_[15, 3], 500)
    fill(np.s_[65, 3], 500)
    line = f"dspfilesrc location={location} ! dspcrossings level=25 direction=both ! dspeventsink location=steps.npy"
    assert "lacks the chunks of 45 frames, first at frame 0" in launch_on_cpu(line).warnings[0]
    assert len(np.load("steps.npy")) == 0
    assert pulses_in(launch_on_cpu, location) == [15, 65]


@CHUNKED
def test_channels_without_chunks_cost_the_others_no_frames(launch_on_cpu, kind):
    location, fill = empty_array(kind, 35)
    fill(np.s_[:, :2], 7)
    [ours] = launch_on_cpu.signals(f"dspfilesrc location={location}")
    np.testing.assert_allclose(ours, [[7, 7, 0, 0]] * 35, rtol=1e-6)


@CHUNKED
def test_an_endless_array_without_chunks_is_refused(launch_on_cpu, kind):
    location, _ = empty_array(kind, 10**15)
    assert "lacks the chunks that would hold them" in launch_on_cpu.refusal(f"dspfilesrc location={location}")
