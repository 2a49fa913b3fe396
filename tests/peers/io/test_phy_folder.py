"""dspeventsink's folder for Phy opens in phylib and SpikeInterface, and points at the right rows of the raw file."""

import base64
import io
import json
import os
import re
import signal
import xml.etree.ElementTree as ET
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import lab_files
import recordings
import sortings
from peers import peer
from pipelines import eventually, with_file_limit
from sortings import Sorting, files_in, line_of, read_table, refractory_train, silence

SINK = "dspeventsink location=out.phy"


@pytest.fixture
def launch_given(launch_on_cpu):
    program = sortings.launcher()
    return lambda line, attempt=False: (launch_on_cpu.attempt if attempt else launch_on_cpu)(line, program=program)


def in_phylib(folder="out.phy"):
    return peer("phylib.io.model").load_model(f"{folder}/params.py")


def two_units(channels=4, frames=30000):
    sorting = Sorting(line_of(channels))
    sorting.add(0, refractory_train(frames, 60, seed=1))
    sorting.add(channels - 1, refractory_train(frames, 70, seed=2), peak=-80)
    return sorting


def planted(sorting, frames):
    """The signal that has just the sorting's spikes."""
    samples = np.zeros((frames, len(sorting.positions_um)))
    for spike in sorting.spikes():
        first = spike["frame"] - sortings.PEAK_FRAME
        samples[first : first + sortings.FRAMES] += spike["scale"] * sorting.waveforms[spike["unit"]]
    return samples


def test_phylib_spikeinterface_and_dspmatch_read_the_folder_of_a_probe(launch_given, launch_on_cpu):
    counts = np.zeros((30000, 25), "<i2")
    recording = recordings.neuropixels("run", counts, sync_words=1)
    sorting = Sorting(recording.positions_um[:24], shanks=[[c for c in range(24) if c != 5]])
    for unit, channel in enumerate([2, 11, 20]):
        sorting.add(channel, np.arange(200 + 130 * unit, 29000, 400), peak=300)
    spikes = sorting.spikes()
    noise = np.random.default_rng(0).normal(0, 3, (30000, 24))
    counts[:, :24] = np.round(planted(sorting, 30000) / recordings.NEUROPIXELS_GAIN + noise)
    recordings.neuropixels("run", counts, sync_words=1)
    source = "dspfilesrc location=run_g0_t0.imec0.ap.bin"
    assert launch_given(f"{source} ! {sorting.stage()} ! {SINK}").warnings == []

    model = in_phylib()
    np.testing.assert_array_equal(model.spike_samples, spikes["frame"])
    np.testing.assert_array_equal(model.spike_clusters, spikes["unit"])
    np.testing.assert_array_equal(model.traces[0:30000], counts[:, :24])
    np.testing.assert_array_equal(model.channel_positions, sorting.positions_um)
    np.testing.assert_array_equal(model.spike_attributes["amplitudes_uv"], spikes["amplitude"])
    np.testing.assert_array_equal(model.spike_attributes["positions"], np.column_stack([spikes["x"], spikes["y"]]))
    in_counts = np.array(sorting.waveforms)[:, 10:71] / recordings.NEUROPIXELS_GAIN
    np.testing.assert_allclose(model.sparse_templates.data, in_counts, rtol=1e-6, atol=1e-20)
    norms = np.linalg.norm(in_counts, axis=(1, 2))
    np.testing.assert_allclose(model.amplitudes, spikes["scale"] * norms[spikes["unit"]], rtol=1e-6)
    alike = np.einsum("afc,bfc->ab", in_counts, in_counts) / np.outer(norms, norms)
    np.testing.assert_allclose(model.similar_templates, alike, atol=1e-6)
    own = np.flatnonzero(spikes["unit"] == 1)
    features = model.get_features(own, sorting.feature_channels[1])
    np.testing.assert_array_equal(features, spikes["features"][own].transpose(0, 2, 1))
    assert model.metadata["group"] == {0: "good", 1: "good", 2: "good"}
    np.testing.assert_array_equal(np.load("out.phy/model/noise.npy"), 10.0 * (np.arange(24) != 5))
    assert json.loads(Path("out.phy/gst-dsp.json").read_text())["events"] == len(spikes)

    extractors = peer("spikeinterface.extractors.phykilosortextractors")
    for theirs in extractors.read_phy("out.phy"), extractors.read_kilosort("out.phy", keep_good_only=True):
        assert theirs.get_property("num_spikes").tolist() == [len(train) for train in sorting.trains]
        for unit, train in enumerate(sorting.trains):
            np.testing.assert_array_equal(theirs.get_unit_spike_train(unit), train["frame"])

    [matched] = launch_on_cpu.events(f"{source} ! dspmatch templates-file=out.phy")
    np.testing.assert_array_equal(matched[["frame", "unit"]].tolist(), spikes[["frame", "unit"]].tolist())
    np.testing.assert_allclose(matched["scale"], spikes["scale"], atol=0.1)

    # A split gives both parts new numbers.
    clusters = model.spike_clusters.copy()
    clusters[own] = 3 + (features[:, 0, 0] > np.median(features[:, 0, 0]))
    model.save_spike_clusters(clusters)
    assert in_phylib().get_cluster_mean_waveforms(4).channel_ids[0] == 11


# A long pause, and a single lost frame.
RECORDED = np.r_[0:3000, 23000:24000, 24001:27000]


def numbered(channels):
    """Each sample tells its frame and its channel."""
    return (RECORDED[:, None] + np.arange(channels)).astype("<i2")


def open_ephys_with_pauses():
    folder = lab_files.open_ephys("node", numbered(4), [(f"CH{c}", 0.195, "uV") for c in range(4)])
    [numbers] = folder.rglob("sample_numbers.npy")
    np.save(numbers, RECORDED)
    np.save(numbers.with_name("timestamps.npy"), RECORDED / 30000)
    return "node"


def spikeglx_triggers():
    """The last file starts before the second ends."""
    os.mkdir("run_g0")
    for trigger, frames in enumerate([np.r_[0:3000], np.r_[23000:25000], np.r_[24500:27000]]):
        recordings.neuropixels("part", (frames[:, None] + np.arange(4)).astype("<i2"), firstSample=frames[0])
        for ending in ("bin", "meta"):
            os.rename(f"part_g0_t0.imec0.ap.{ending}", f"run_g0/run_g0_t{trigger}.imec0.ap.{ending}")
    return "run_g0"


def raw_with_header(name="raw.dat"):
    Path(name).write_bytes(bytes(10) + (np.arange(27000)[:, None] + np.arange(4)).astype("<u2").tobytes())
    return f"{name} channels=4 rate=30000 format=U16LE header-bytes=10"


def compressed():
    (np.arange(27000)[:, None] + np.arange(4)).astype("<i2").tofile("raw.bin")
    return f"{lab_files.cbin('raw.bin', 4, chunk_duration=0.3)} gain=1"


def array():
    np.save("raw.npy", (np.arange(27000)[:, None] + np.arange(4)).astype("<f4"))
    return "raw.npy rate=30000"


@pytest.mark.parametrize("write", [open_ephys_with_pauses, spikeglx_triggers, raw_with_header, compressed, array])
def test_each_spike_lies_on_its_row_of_the_raw_file(launch_given, write):
    frames = np.array([1500, 2999, 23000, 23999, 24001, 24700, 25000, 26399])
    sorting = Sorting(line_of(2))
    sorting.add(0, np.r_[100, frames[::2]])
    sorting.add(1, np.r_[frames[1::2], 26500])
    source = f"dspfilesrc location={write()} select=index:3,index:1 start=0.01 stop=0.88 margin=0.01"
    launch_given(f"{source} ! {sorting.stage()} ! {SINK}")
    model = in_phylib()
    np.testing.assert_array_equal(np.load("out.phy/spike_frames.npy"), frames)
    rows = np.concatenate([model.traces[int(row) : int(row) + 1] for row in model.spike_samples])
    np.testing.assert_array_equal(rows, frames[:, None] + [3, 1])


@pytest.mark.parametrize("name", ["it's a \\n µ#range(3)\n", os.fsdecode(b"caf\xe9")])
def test_the_raw_file_may_have_any_path(launch_given, name):
    os.mkdir(name)
    os.symlink(name, "link")
    launch_given(f"dspfilesrc location={raw_with_header('link/raw.dat')} ! {two_units(4, 27000).stage()} ! {SINK}")
    assert peer("spikeinterface.core").read_python("out.phy/params.py")["dat_path"] == os.path.realpath("link/raw.dat")


@pytest.mark.parametrize("source", ["dsptestsrc channels=4 duration=1", "dspfilesrc location=in.wav"])
def test_without_a_file_that_phy_shows_the_folder_has_frames_and_microvolts(launch_given, source):
    peer("scipy.io.wavfile").write("in.wav", 30000, np.zeros((30000, 4), "<i2"))
    sorting = two_units()
    run = launch_given(f"{source} ! {sorting.stage()} ! {SINK}")
    assert "no raw traces" in run.stdout
    model = in_phylib()
    assert model.traces is None
    np.testing.assert_array_equal(model.spike_samples, sorting.spikes()["frame"])
    np.testing.assert_allclose(
        model.sparse_templates.data, np.array(sorting.waveforms)[:, 10:71], rtol=1e-6, atol=1e-20
    )


@pytest.mark.parametrize("has_positions", [False, True])
def test_tetrodes_get_distinct_positions_and_keep_their_features(launch_given, has_positions):
    square = np.tile([[0, 0], [0, 20], [20, 0], [20, 20]], (2, 1))
    sorting = Sorting(square, shanks=[[0, 1, 2, 3], [4, 5, 6]])
    sorting.add(1, refractory_train(30000, 60))
    spikes = sorting.add(6, refractory_train(30000, 60, seed=1))
    launch_given(f"{silence(8, 30000, square if has_positions else None)} ! {sorting.stage()} ! {SINK}")
    model = in_phylib()
    assert len(np.unique(np.load("out.phy/channel_positions.npy"), axis=0)) == 8
    assert sorted(model.get_template(1).channel_ids[:3]) == [4, 5, 6]
    features = model.get_features(np.flatnonzero(model.spike_clusters == 1), sorting.feature_channels[1])
    np.testing.assert_array_equal(features, spikes["features"][:, :, :3].transpose(0, 2, 1))
    places = model.spike_attributes["positions"][model.spike_clusters == 1]
    np.testing.assert_allclose(places.mean(axis=0), model.channel_positions[6], atol=2)


def test_unit_numbers_stay_if_some_are_silent_or_unused(launch_given):
    sorting = Sorting(line_of(4))
    sorting.add(0, [])
    sorting.retire_number()
    spikes = sorting.add(2, refractory_train(30000, 60))
    sorting.add(3, [])
    launch_given(f"{silence(4, 30000)} ! {sorting.stage()} ! {SINK}")
    model = in_phylib()
    assert (model.n_templates, model.cluster_ids.tolist()) == (4, [2])
    assert model.metadata["group"] == {0: "unsorted", 2: "good", 3: "unsorted"}
    theirs = peer("spikeinterface.extractors.phykilosortextractors").read_kilosort("out.phy")
    assert theirs.unit_ids.tolist() == [2]
    np.testing.assert_array_equal(theirs.get_unit_spike_train(2), spikes["frame"])


@pytest.mark.parametrize("channels", [1, 4])
def test_a_single_unit_opens(launch_given, channels):
    sorting = Sorting(line_of(channels))
    spikes = sorting.add(0, refractory_train(30000, 60))
    launch_given(f"{silence(channels, 30000)} ! {sorting.stage()} ! {SINK}")
    model = in_phylib()
    assert model.get_template(0).template.shape == (61, channels)
    np.testing.assert_array_equal(model.get_features(np.arange(60), [0])[:, 0], spikes["features"][:, :, 0])
    assert peer("spikeinterface.extractors.phykilosortextractors").read_phy("out.phy").unit_ids.tolist() == [0]


def test_no_spikes_give_a_warning_and_a_report(launch_given):
    run = launch_given(f"{silence(4, 30000)} ! {Sorting(line_of(4)).stage()} ! {SINK}")
    assert ["no spike was found" in warning for warning in run.warnings] == [True]
    assert "no spike was found" in Path("out.phy/report.html").read_text("utf-8")
    assert np.load("out.phy/pc_features.npy").shape[0] == 0
    assert read_table("out.phy/cluster_group.tsv") == {}


def test_the_elements_behind_a_sorter_hear_of_the_units_that_it_has_learned(launch_given):
    sorting = two_units()
    sorting.add(1, [])
    launch_given(
        f"{silence(4, 30000)} ! {sorting.stage()} ! tee name=t ! queue ! dspeventsink location=out.sorting "
        "t. ! queue ! dspbin by=unit window=0.5 ! dspfilesink location=counts.npy"
    )
    assert json.loads(Path("out.sorting/numpysorting_info.json").read_text())["unit_ids"] == [0, 1, 2]
    wanted = [np.histogram(train["frame"], [0, 15000, 30000])[0] for train in sorting.trains]
    np.testing.assert_array_equal(np.load("counts.npy"), np.transpose(wanted))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"dspdetect ! {SINK}", "needs the events of dspsort"),
        (f"givensort location=given ! {SINK} count-from=start", "count-from=start"),
        ("givensort location=given ! dspeventsink location=given.json file-type=phy overwrite=true", "no folder"),
        ("givensort location=given ! dspeventsink location=absent/out.phy", "cannot be made"),
    ],
)
def test_what_cannot_become_such_a_folder_is_refused(launch_given, line, cause):
    two_units().stage()
    assert cause in launch_given(f"dsptestsrc channels=4 duration=0.1 ! {line}", attempt=True).error
    assert not Path("out.phy").exists()


@pytest.mark.parametrize("name", ["params.py", "report.html", "model/weights.npy"])
def test_a_folder_that_is_no_sorting_loses_no_file(launch_given, name):
    Path("out.phy/model").mkdir(parents=True)
    Path("out.phy", name).write_text("mine")
    line = f"{silence(4, 30000)} ! {two_units().stage()} ! {SINK} overwrite=true"
    assert f"holds no sorting, but has a {name}" in launch_given(line, attempt=True).error
    assert files_in("out.phy") == {name: b"mine"}


def test_overwrite_replaces_the_whole_sorting_and_nothing_else(launch_given):
    line = f"{silence(4, 30000)} ! {two_units().stage()} ! {SINK}"
    os.mkdir("out.phy")
    launch_given(line)
    first = files_in("out.phy")
    assert "set overwrite=true" in launch_given(line, attempt=True).error
    own = ["notes.txt", "model/mine.npy", "channel_quality.npy"]
    for stale in [".phy/cache", "cluster_bc_unitType.tsv", "model/weights.npy", *own]:
        Path("out.phy", stale).parent.mkdir(exist_ok=True)
        Path("out.phy", stale).write_text("old")
    os.chmod("out.phy/spike_times.npy", 0o600)
    launch_given(f"{line.replace('gain=0.5', 'gain=0.5 block-frames=777 ! dspcontext threads=1')} overwrite=true")
    second = files_in("out.phy")
    assert second == first | dict.fromkeys(own, b"old") | {"gst-dsp.json": second["gst-dsp.json"]}
    assert os.stat("out.phy/spike_times.npy").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("curated", ["cluster_info.tsv", "spike_clusters.npy", "cluster_group.tsv"])
def test_curation_is_never_overwritten(launch_given, curated):
    line = f"{silence(4, 30000)} ! {two_units().stage()} ! {SINK} overwrite=true"
    launch_given(line)
    if curated == "spike_clusters.npy":
        in_phylib().save_spike_clusters(np.full(130, 2, np.int32))
    else:
        Path("out.phy", curated).write_text("cluster_id\tgroup\n0\tnoise\n1\tgood\n")
    before = files_in("out.phy")
    assert f"has been curated, as its {curated} shows" in launch_given(line, attempt=True).error
    assert files_in("out.phy") == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_that_opens_and_does_not_block_the_next(launch_given, launch_on_cpu, ending):
    stage = two_units().stage()
    endless = f"-e dsptestsrc channels=4 duration=1e6 ! identity sleep-time=20000 ! {stage} ! {SINK}"
    with launch_on_cpu.start(endless, program=sortings.launcher()) as running:
        eventually(lambda: list(Path().glob("out.phy/*/channel_map.npy")) and "New clock" in running.said())
        running.process.send_signal(ending)
        run = running.wait()
    if ending == signal.SIGINT:
        assert "cut short" in run.warnings[-1]
        assert not Path("out.phy").exists()
    else:
        assert [name.startswith(".incomplete") for name in os.listdir("out.phy")] == [True]
    launch_given(f"{silence(4, 30000)} ! {stage} ! {SINK}")
    assert not list(Path("out.phy").glob(".incomplete*"))


def test_a_full_disk_leaves_the_earlier_sorting(launch_given, launch_on_cpu):
    line = f"{silence(4, 30000)} ! {two_units().stage()} ! {SINK} overwrite=true"
    launch_given(line)
    before = files_in("out.phy")
    run = launch_on_cpu.attempt(line, program=with_file_limit(4000) + sortings.launcher()[1:])
    assert "cannot be written" in run.error
    assert files_in("out.phy") == before


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_keeps_text_as_text_and_shows_the_drift(launch_given):
    motion = {"times": [0, 10], "depths": [0], "displacements": [0, 40]}
    sorting = Sorting(line_of(16), shanks=[list(range(15))], motion=motion, preprocessing='dspmix file="<img/src=x>"')
    spikes = sorting.add(7, refractory_train(300000, 2000))
    spikes["y"] = 150 + 40 * spikes["frame"] / 300000
    sorting.add(2, [])
    source = silence(16, 300000, line_of(16)).replace("silence.dat", '"<script>&amp;.dat"')
    os.rename("silence.dat", "<script>&amp;.dat")
    with open("<script>&amp;.dat", "ab") as file:
        file.write(b"?")
    launch_given(f"{source} ! {sorting.stage()} ! {SINK}")

    html = Path("out.phy/report.html").read_text("utf-8")
    page = Page(html)
    assert not page.tags & {"script", "img", "link"}
    assert all(address.startswith(("#unit-", "data:image/png")) for address in page.addresses)
    for words in ["of <script>&amp;.dat", "<script>&amp;.dat: it ends 1 bytes", sorting.preprocessing, "spans 40 µm"]:
        assert words in page.text
    assert re.findall(r'<article id="unit-(\d)" class="(\w+)"', html) == [("0", "good"), ("1", "unsorted")]

    # The band of spikes runs parallel to the lines of the estimate.
    drift_map = ET.fromstring(re.search("<svg.*?</svg>", html)[0])
    picture = base64.b64decode(drift_map.find("image").get("href").split(",")[1])
    rows, columns = np.nonzero(np.array(peer("PIL.Image").open(io.BytesIO(picture))) < 255)
    estimate = drift_map.find("polyline[@class='curve estimate']").get("points")
    x, y = np.array([point.split(",") for point in estimate.split()], float).T
    assert np.polyfit(x, y, 1)[0] < 0
    np.testing.assert_allclose(np.polyfit(columns, rows, 1)[0], np.polyfit(x, y, 1)[0], rtol=0.02)
