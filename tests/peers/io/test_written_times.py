"""What is written keeps the recording's time axis and identity, for our reader and for other programs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import lab_files
import recordings
import tables
from peers import peer
from project import ROOT

TYPES = [".bin", ".dat", ".npy", ".wav", ".zarr"]
FIRST_SAMPLE = 90000
RECORDED = np.r_[0:3000, 9000:12000]
TROUGHS = [500, 2000, 9500, 11000]
FIND = "dspcrossings level=-1000 direction=falling"


def paused_run(resume=9000):
    """Two triggers of four sites, whose offset changes in the pause. The sync line rises every 2000 frames."""
    os.mkdir("run_g0")
    counts = np.zeros((len(RECORDED), 5), "<i2")
    counts[3000:, :4] = 60
    counts[np.isin(RECORDED, TROUGHS), 1] = -900
    counts[:, 4] = RECORDED % 2000 // 1500 * 64
    for trigger, (part, first) in enumerate(zip(np.split(counts, 2), [0, resume], strict=True)):
        recordings.neuropixels("part", part, sync_words=1, firstSample=FIRST_SAMPLE + first)
        for ending in ("bin", "meta"):
            os.rename(f"part_g0_t0.imec0.ap.{ending}", f"run_g0/run_g0_t{trigger}.imec0.ap.{ending}")
    return "dspfilesrc location=run_g0 select=all", counts


def sidecar(location):
    return json.loads(Path(f"{location}.json").read_text())


def meta(path):
    return dict(line.split("=", 1) for line in Path(path).read_text().splitlines())


@pytest.mark.parametrize("gaps", ["auto", "fill", "skip"])
def test_a_copy_gives_the_events_of_its_original(launch_on_cpu, gaps):
    source, _ = paused_run()
    launch_on_cpu(*(f"{source} start=0.03 ! dspfilesink location=out{t} gaps={gaps}" for t in TYPES))
    os.remove("out.zarr.json")
    for events in launch_on_cpu.events(*(f"dspfilesrc location=out{t} ! {FIND}" for t in TYPES)):
        assert events["frame"].tolist() == TROUGHS[1:]
    assert sidecar("out0.npy")["searched"] == [[900, 3000], [9000, 12000]]
    assert [tables.stream(f"out{t}").frames for t in TYPES] == [5100] * 5


@pytest.mark.parametrize(
    ("sample_format", "dtype"), [("S16LE", "<i2"), ("U16LE", "<u2"), ("S24LE", None), ("F64LE", "<f8")]
)
def test_a_pause_is_filled_with_a_line_and_the_sync_word_holds(launch_on_cpu, sample_format, dtype):
    source, counts = paused_run()
    gain = recordings.NEUROPIXELS_GAIN
    launch_on_cpu(f"{source} ! dspmath factor=-1 ! dspfilesink location=out.bin format={sample_format} gain={gain}")
    if dtype:
        ours = np.fromfile("out.bin", dtype).reshape(-1, 5) - np.array([32768] * 4 + [0]) * (dtype == "<u2")
    else:
        ours = np.pad(np.fromfile("out.bin", "u1").reshape(-1, 5, 3), [(0, 0), (0, 0), (1, 0)]).view("<i4")[..., 0] >> 8
    for channel in range(4):
        np.testing.assert_allclose(ours[:, channel], -np.interp(range(12000), RECORDED, counts[:, channel]), atol=0.5)
    assert set(ours[3000:9000, 4]) == {counts[2999, 4]}
    assert (sidecar("out.bin")["runs"], sidecar("out.bin")["filled"]) == ([[0, 0], [9000, 9000]], [[3000, 6000]])


def test_a_long_pause_is_filled_only_on_request(launch_on_cpu):
    source, _ = paused_run(resume=3000 + 121 * 30000)
    line = f"{source} ! dspselect keep=0 ! dspfilesink location=out.bin overwrite=true"
    assert "gaps=fill" in launch_on_cpu.attempt(line).error
    for gaps, frames in [("skip", 6000), ("fill", 6000 + 121 * 30000)]:
        launch_on_cpu(f"{line} gaps={gaps}")
        assert os.path.getsize("out.bin") == 2 * frames


@pytest.mark.parametrize("margin_s", [0, 0.01])
@pytest.mark.parametrize(("start_s", "troughs"), [(0.03, 3), (0.2, 2)], ids=["recorded", "paused"])
def test_each_spike_of_a_sorting_lies_on_its_trough_in_spikeinterface(launch_on_cpu, start_s, troughs, margin_s):
    core = peer("spikeinterface.core")
    launch_on_cpu(
        f"{paused_run()[0]} start={start_s} margin={margin_s} ! dspselect keep=electrodes ! tee name=t",
        f"t. ! dspfilesink location=out.npy t. ! dspfilesink location=out.zarr t. ! {FIND}",
        "! dspeventsink location=out.sorting",
    )
    spikes, theirs = core.load("out.sorting").to_spike_vector()["sample_index"], core.read_zarr("out.zarr")
    for traces in (np.load("out.npy"), theirs.get_traces()):
        assert spikes.tolist() == np.flatnonzero(traces[:, 1] < -1000).tolist()
    np.testing.assert_allclose(theirs.get_times()[spikes] * 30000, FIRST_SAMPLE + np.array(TROUGHS[-troughs:]))


def test_the_catgt_recipe_lists_each_sync_edge_where_it_lies(launch_on_cpu):
    paused_run()
    launch_on_cpu(program=[str(ROOT / "examples/recipes/catgt"), "run_g0", "out.npy", "start=0.01"])
    edges = np.genfromtxt("out.npy.sync.csv", delimiter=",", names=True)["frame"]
    assert edges.tolist() == (np.flatnonzero(np.diff(np.load("out.npy")[:, 4]) > 0) + 1).tolist() == [1200, 9200, 11200]


def test_a_stream_that_went_back_in_time_is_read_whole(launch_on_cpu):
    launch_on_cpu(f"{recordings.npy('in', np.arange(30)[:, None]).source} ! dspfilesink location=out.dat")
    Path("out.dat.json").write_text(json.dumps(sidecar("out.dat") | {"runs": [[0, 50], [10, 0], [20, 15]]}))
    run = launch_on_cpu("dspfilesrc location=out.dat ! dspcontext bridge=0 ! dspfilesink location=again.npy")
    assert "went back in time" in run.warnings[0]
    assert np.load("again.npy")[:, 0].tolist() == list(range(30))
    assert sidecar("again.npy")["runs"] == [[0, 50], [20, 75]]


@pytest.mark.parametrize(("channels", "first"), [(385, 96), (1540, 768)])
def test_a_meta_keeps_the_start_the_channel_numbers_and_the_settings(launch_on_cpu, channels, first):
    kept = {"imDatPrb_sn": "19011116954", "imDatPrb_slot": "3", "syncSourceIdx": "3", "syncSourcePeriod": "1"}
    recording = recordings.neuropixels("in", recordings.spiking_counts(90, channels) & 0xFF, firstSample=777, **kept)
    os.mkdir("out")
    word = channels - 1
    launch_on_cpu(
        f"{recording.source} start=0.001 ! dspselect keep={first}-{first + 47},{word} ! dspfilesink location=a.dat"
    )
    launch_on_cpu(f"{tables.source('a.dat')} ! dspfilesink location=out/shank.bin")
    assert meta("out/shank.meta").items() >= (kept | {"firstSample": "807"}).items()
    os.remove("out/shank.bin.json")
    names = [f"AP{number}" for number in range(first, first + 48)]
    assert tables.stream("out")["name"].tolist() == [*names, f"SY{channels // 385 - 1}"]
    theirs = peer("spikeinterface.extractors").read_spikeglx("out", stream_id="imec0.ap")
    assert [name.split("#")[1] for name in theirs.channel_ids] == names
    tables.assert_same_layout(recording.positions_um[first : first + 48], theirs.get_channel_locations())
    tables.assert_samples(theirs.get_traces() * theirs.get_channel_gains(), recording.samples[30:, first : first + 48])


@pytest.mark.parametrize(
    "times", [{"rate": 1000.0, "starting_time": 12.5}, {"timestamps": 12.5 + np.arange(50) / 1000}]
)
def test_the_start_of_an_nwb_series_reaches_the_sidecar_and_the_zarr(launch_on_cpu, times):
    lab_files.nwb("in.nwb", {"raw": {"data": np.ones((50, 1), "<i2"), "rows": [0], **times}})
    launch_on_cpu("dspfilesrc location=in.nwb start=0.01 ! dspiir highpass=10 ! dspfilesink location=out.zarr")
    assert sidecar("out.zarr")["start_time"] == 12.5
    theirs = peer("spikeinterface.core").read_zarr("out.zarr")
    assert (theirs.get_times()[0], theirs.is_filtered()) == (pytest.approx(12.51), True)


@pytest.mark.parametrize("ids", [[7, 3, 9], ["a", "007", "c"]], ids=["numbers", "texts"])
@pytest.mark.parametrize(("name", "kind", "is_filtered"), [("saved", "binary", True), ("saved.zarr", "zarr", False)])
def test_what_spikeinterface_knows_of_a_recording_comes_back_to_it(launch_on_cpu, ids, name, kind, is_filtered):
    core = peer("spikeinterface.core")
    recording = core.NumpyRecording(np.ones((50, 3), "f4"), 1000, t_starts=[4.25], channel_ids=ids)
    recording.set_property("channel_name", ["Fz", "Cz", "Pz"])
    recording.annotate(is_filtered=is_filtered)
    recording.save(folder=name, format=kind, progress_bar=False)
    launch_on_cpu(f"dspfilesrc location={name} ! dspfilesink location=between.npy")
    launch_on_cpu("dspfilesrc location=between.npy ! dspselect keep=Pz,Cz ! dspfilesink location=out.zarr")
    theirs = core.read_zarr("out.zarr")
    assert (theirs.channel_ids.tolist(), theirs.get_times()[0]) == ([ids[2], ids[1]], 4.25)
    assert theirs.is_filtered() == is_filtered


def test_an_event_file_says_which_electrode_a_channel_is(launch_on_cpu):
    launch_on_cpu(f"{paused_run()[0]} ! dspselect keep=3,1 ! {FIND} ! dspeventsink location=out.csv")
    [channel] = set(np.genfromtxt("out.csv", delimiter=",", names=True, dtype=None)["channel"])
    assert sidecar("out.csv")["channels"][channel]["name"] == "AP1"
