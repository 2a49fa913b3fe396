"""dspeventsrc, and reading back the files of dspeventsink and of other sorters."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gstdsp
import real_data
import recordings
import sortings
import vendor_files
from lab_files import counts
from peers import peer

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.filterwarnings("error::gstdsp.DspWarning")]

DETECTOR = "dsptestsrc channels=4 duration=1 rate=30000.39 ! dspdetect threshold=3"


def sidecar(name):
    return json.loads(Path(f"{name}.json").read_text())


def paused_recording():
    starts = [(0, "20200101100000000000"), (1500, "20200101100005000000")]
    markers = [f"Stimulus,S{code:3},{row + 1},1,0" for code, row in enumerate([0, 999, 1000, 1600, 2999], 1)]
    vendor_files.brainvision("in.vhdr", counts(3000, 2), starts, markers=markers)


@pytest.mark.parametrize(
    ("properties", "frames", "searched"),
    [
        ("", [0, 999, 1000, 5100, 6499], [[0, 1500], [5000, 6500]]),
        ("block-frames=7", [0, 999, 1000, 5100, 6499], [[0, 1500], [5000, 6500]]),
        ("start=1 stop=5.2", [1000, 5100], [[1000, 1500], [5000, 5200]]),
        ("start=2", [5100, 6499], [[5000, 6500]]),
        ("start=0.99 stop=1.02 is-live=true max-lag=1000", [999, 1000], [[990, 1020]]),
        ("start=60", [], []),
    ],
)
def test_the_stream_covers_the_recorded_frames(launch_on_cpu, properties, frames, searched):
    paused_recording()
    [events] = launch_on_cpu.events(f"dspeventsrc location=in.vhdr select=Stimulus {properties}")
    assert events["frame"].tolist() == frames
    assert sidecar("out0.npy")["searched"] == searched
    assert sidecar("out0.npy")["complete"]


def test_markers_can_be_counted_in_bins(launch_on_cpu):
    Path("in.txt").write_text("0.1\n0.2\n2.5\n3.999\n")
    [bins] = launch_on_cpu.signals("dspeventsrc location=in.txt rate=1000 ! dspbin window=1")
    assert bins.ravel().tolist() == [2, 0, 1, 1]


def test_events_before_the_start_are_counted_in_a_warning(launch_on_cpu):
    Path("in.txt").write_text("-2.5\n-1.0\n3.0\n")
    [warning] = launch_on_cpu("dspeventsrc location=in.txt ! dspeventsink location=out.npy").warnings
    assert "2 of the events lie before the start of the recording, by up to 2.5 s" in warning
    assert np.load("out.npy")["frame"].tolist() == [3000000]
    assert "2 of the events" in launch_on_cpu.refusal("dspeventsrc location=in.txt ! dspcontext strict=true")


def test_no_sink_replaces_the_input(launch_on_cpu):
    Path("in.csv").write_text("onset\n1.5\n")
    assert launch_on_cpu.attempt("dspeventsrc location=in.csv ! dspeventsink location=in.csv overwrite=true").refused
    assert Path("in.csv").read_text() == "onset\n1.5\n"


def test_a_signal_without_events_is_refused_with_the_way_to_its_edges(launch_on_cpu):
    launch_on_cpu("dsptestsrc duration=0.01 ! dspfilesink location=out.npy")
    vendor_files.intan("in.rhd", counts(256, 1))
    for location in ["out.npy", "in.rhd", "."]:
        assert "dspcrossings" in launch_on_cpu.refusal(f"dspeventsrc location={location}")


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.sorting"])
@pytest.mark.parametrize("stage", ["dspdetect threshold=3", "dspcrossings level=30 emit=end"])
def test_our_files_come_back_on_the_frames_of_the_recording(launch_on_cpu, name, stage):
    launch_on_cpu("dsptestsrc channels=4 duration=1 rate=30000.39 ! dspfilesink location=in.npy")
    chain = f"dspfilesrc location=in.npy start=0.25 ! {stage}"
    launch_on_cpu(f"{chain} ! dspeventsink location={name} count-from=start")
    wanted, found = launch_on_cpu.events(chain, f"dspeventsrc location={name}")
    assert len(wanted) > 10
    assert found.dtype == wanted.dtype
    np.testing.assert_array_equal(found, wanted)
    for key in ["rate", "searched", "channels", "complete"]:
        assert sidecar("out1.npy")[key] == sidecar("out0.npy")[key]


def test_waveforms_come_back(launch_on_cpu):
    [wanted] = launch_on_cpu.events(f"{DETECTOR} before=0.0003 after=0.0003")
    np.testing.assert_array_equal(gstdsp.read_events("out0.npy"), wanted)


def test_any_text_comes_back_from_our_csv(launch_on_cpu):
    texts = ["=1+1", "'=x", "'tis", "-", 'a "b", c', " padded ", "two\nlines", "# 50% // x", "", "n/a", "007", "\tü🙂"]
    fields = [
        ("frame", "<i8"),
        ("channel", "<i4"),
        ("amplitude", "<f4"),
        ("code", "<i8"),
        ("duration", "<f8"),
        ("text", "<U12"),
    ]
    wanted = np.array([(n, 0, 1, 2**60 + n, n / 3, text) for n, text in enumerate(texts)], fields)
    np.save("in.npy", wanted)
    launch_on_cpu("dspeventsrc location=in.npy rate=1000 ! dspeventsink location=out.csv")
    assert gstdsp.read_events("out.csv").tolist() == wanted.tolist()


def test_our_csv_is_read_without_its_sidecar_and_after_pandas_has_changed_it(launch_on_cpu):
    launch_on_cpu(f"{DETECTOR} ! dspeventsink location=out.csv")
    [wanted] = launch_on_cpu.events(DETECTOR)
    table = peer("pandas").read_csv("out.csv", float_precision="round_trip")
    table.iloc[:, ::-1].rename(columns=str.title).to_csv("bare.csv", sep=";", decimal=",")
    bare = gstdsp.read_events("bare.csv")
    np.testing.assert_array_equal(bare, wanted)
    assert bare.rate == 30000.39
    table[:5].assign(**{"my note": "ok"}).to_csv("out.csv", index=False)
    with pytest.warns(gstdsp.DspWarning, match=f"has 5 events, but was written with {len(wanted)}"):
        assert gstdsp.read_events("out.csv").my_note.tolist() == ["ok"] * 5


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.sorting"])
def test_a_file_without_events_keeps_its_fields_and_its_searched_frames(launch_on_cpu, name):
    launch_on_cpu(
        f"dsptestsrc channels=4 duration=0.5 ! dspcrossings level=1e9 emit=end ! dspeventsink location={name}"
    )
    events = gstdsp.read_events(name)
    assert (len(events), events.dtype.names[3:], events.searched) == (0, ("onset", "end", "peak"), [(0, 15000)])


def test_the_edges_that_catgt_writes_beside_a_recording_are_a_list_of_times():
    recordings.nidq("run", counts(10, 4), 2, 1)
    Path("run_g0_t0.nidq.xd_3_0_0.txt").write_text("0.500000\n1.500000\n")
    assert gstdsp.read_events("run_g0_t0.nidq.xd_3_0_0.txt", rate=10).frame.tolist() == [5, 15]


def test_an_incomplete_file_is_told(launch_on_cpu):
    launch_on_cpu.events(DETECTOR)
    Path("out0.npy.json").write_text(json.dumps(sidecar("out0.npy") | {"complete": False}))
    with pytest.warns(gstdsp.DspWarning, match="incomplete"):
        gstdsp.read_events("out0.npy")


def test_our_folder_for_phy_gives_the_sorted_spikes_as_curated(launch_on_cpu):
    # The two shanks lie on each other, so the folder has moved one aside.
    positions_um = np.tile(sortings.line_of(4), (2, 1))
    sorting = sortings.Sorting(positions_um, shanks=[[0, 1, 2, 3], [4, 5, 6, 7]])
    for seed, channel in enumerate([1, 6]):
        sorting.add(channel, sortings.refractory_train(30000, 50, seed))
    sorting.retire_number()
    chain = f"{sortings.silence(8, 30000, positions_um)} ! {sorting.stage()}"
    launch_on_cpu(f"{chain} ! dspeventsink location=out.phy", program=sortings.launcher())
    wanted = sorting.spikes()
    [found] = launch_on_cpu.events("dspeventsrc location=out.phy")
    assert found.dtype == wanted.dtype
    for field in ["frame", "channel", "amplitude", "unit", "y", "features"]:
        np.testing.assert_array_equal(found[field], wanted[field])
    np.testing.assert_allclose(found["scale"], wanted["scale"], rtol=3e-7)
    np.testing.assert_allclose(found["x"], wanted["x"], atol=2e-5)

    clusters = np.where(wanted["frame"] > 15000, 7, wanted["unit"]).astype("<i4")
    np.save("out.phy/spike_clusters.npy", clusters)
    launch_on_cpu("dspeventsrc location=out.phy/params.py ! dspeventsink location=out.sorting")
    curated = peer("spikeinterface").load("out.sorting")
    np.testing.assert_array_equal(curated.get_unit_spike_train(7), wanted["frame"][clusters == 7])


@pytest.mark.parametrize("path", real_data.find("phy/*"))
def test_folders_of_other_sorters_give_the_spikes_of_spikeinterface(path):
    theirs, ours = peer("spikeinterface.extractors").read_phy(path), gstdsp.read_events(path)
    assert ours.rate == theirs.sampling_frequency
    for unit in theirs.unit_ids:
        np.testing.assert_array_equal(ours.frame[ours.unit == unit], np.sort(theirs.get_unit_spike_train(unit)))
    assert len(ours) == len(np.load(path / "spike_times.npy"))
    if (path / "templates.npy").exists():
        peaks = np.load(path / "channel_map.npy").ravel()[
            np.abs(np.load(path / "templates.npy")).max(axis=1).argmax(axis=1)
        ]
        np.testing.assert_array_equal(ours.channel, peaks[ours.unit])


@pytest.mark.parametrize("path", real_data.find("phy/neo-*"))
def test_arrays_of_a_folder_that_disagree_are_refused(path):
    copy = shutil.copytree(path, "copy", copy_function=shutil.copyfile)
    np.save(f"{copy}/spike_clusters.npy", np.zeros(5, "i4"))
    with pytest.raises(ValueError, match=r"spike_clusters\.npy has 5 rows"):
        gstdsp.read_events(copy)
