"""What dspfilesink writes opens in dspfilesrc, and in the tools of its audience."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import lab_files
import real_data
import recordings
import tables
from peers import peer
from pipelines import TINY_SOURCE
from tables import assert_same_layout, assert_samples

TYPES = [".bin", ".dat", ".npy", ".wav", ".zarr"]


def probe_recording(frames=700, sites=200):
    counts = recordings.spiking_counts(frames, sites + 1)
    counts[:, -1] = np.arange(frames) // 100 % 2 * 64
    return recordings.neuropixels("in", counts, sync_words=1, imSampRate=30000.39), counts


@pytest.mark.parametrize("sample_format", ["S16LE", "F32LE"])
def test_each_type_comes_back_with_its_table_and_its_values(launch, sample_format):
    recording, _ = probe_recording()
    launch(*(f"{recording.source} ! dspfilesink location=out{t} format={sample_format}" for t in TYPES))
    wanted = tables.stream("in_g0_t0.imec0.ap.bin")
    if sample_format == "F32LE":
        wanted.channels = [channel | {"gain": 1} for channel in wanted.channels]
    for extension, ours in zip(TYPES, launch.signals(*(tables.source(f"out{t}") for t in TYPES)), strict=True):
        assert_samples(ours, recording.samples)
        table = tables.stream(f"out{extension}")
        assert (table.rate, table.frames, table.channels) == (30000.39, 700, wanted.channels)


def test_numpy_and_scipy_read_the_counts_and_the_sidecar_scales_them(launch_on_cpu):
    recording, counts = probe_recording()
    launch_on_cpu(*(f"{recording.source} ! dspfilesink location=out{t} format=S16LE" for t in TYPES))
    sidecar = json.loads(Path("out.dat.json").read_text())
    assert (sidecar["version"], sidecar["format"], sidecar["rate"]) == (1, "S16LE", 30000.39)
    stored = np.fromfile("out.dat", "<i2").reshape(sidecar["frames"], len(sidecar["channels"]))
    gains, offsets = np.array([(channel["gain"], channel["offset"]) for channel in sidecar["channels"]]).T
    assert_samples(stored * gains + offsets, recording.samples)
    rate_hz, sound = wavfile.read("out.wav")
    assert rate_hz == 30000
    for theirs in (stored, np.load("out.npy"), sound, peer("zarr").open("out.zarr", "r")["traces_seg0"]):
        np.testing.assert_array_equal(theirs, counts)


def assert_same_in_spikeinterface(theirs, table, samples):
    assert theirs.sampling_frequency == pytest.approx(table.rate, rel=1e-12)
    assert_samples(theirs.get_traces() * theirs.get_channel_gains() + theirs.get_channel_offsets(), samples)
    assert_same_layout(table.positions_um, theirs.get_channel_locations())


def check_bin_in_spikeinterface(launch, data):
    os.mkdir("out")
    source = f'dspfilesrc location="{data}"'
    launch(f"{source} select=all ! dspfilesink location=out/clean.bin")
    theirs = peer("spikeinterface.extractors").read_spikeglx("out", stream_id="imec0.ap")
    table = tables.stream(data).only("electrode")
    assert_same_in_spikeinterface(theirs, table, launch.signals(source)[0])
    # Without our sidecar, the .meta alone says the same.
    os.remove("out/clean.bin.json")
    again = tables.stream("out").only("electrode")
    for key in ("gain", "x", "y", "group", "delay", "usable"):
        np.testing.assert_allclose(again[key], table[key], rtol=1e-12)


def test_spikeinterface_reads_a_bin(launch_on_cpu):
    probe_recording()
    check_bin_in_spikeinterface(launch_on_cpu, "in_g0_t0.imec0.ap.bin")


@pytest.mark.parametrize("data", real_data.find("spikeglx/neo-np*/**/*[5mn]_g0_t0.imec0.ap.bin"))
def test_spikeinterface_reads_a_bin_of_a_real_probe(launch_on_cpu, data):
    check_bin_in_spikeinterface(launch_on_cpu, data)


def test_a_bin_of_another_probe_has_the_header_of_a_card(launch_on_cpu):
    recording = recordings.nidq("in", lab_files.counts(50, 6), electrodes=3, analog=2)
    os.mkdir("out")
    run = launch_on_cpu(f"{recording.source} ! dspfilesink location=out/out.bin")
    assert "no probe file" in run.warnings[0]
    theirs = peer("spikeinterface.extractors").read_spikeglx("out", stream_id="nidq")
    microvolts = recording.samples[:, :5] * [1, 1, 1, 1e6, 1e6]
    assert_samples((theirs.get_traces() * theirs.get_channel_gains())[:, :5], microvolts)


def test_the_probe_file_of_a_bin_has_what_kilosort_asks_for(launch_on_cpu):
    recording, counts = probe_recording()
    launch_on_cpu(f"{recording.source} ! dspfilesink location=out.bin")
    probe = json.loads(Path("out.probe.json").read_text())
    assert probe["chanMap"] == np.flatnonzero(recording.active).tolist()
    np.testing.assert_array_equal(np.column_stack([probe["xc"], probe["yc"]]), recording.positions_um[recording.active])
    np.testing.assert_array_equal(probe["kcoords"], recording.groups[recording.active])
    np.testing.assert_array_equal(np.fromfile("out.bin", "<i2").reshape(-1, probe["n_chan"]), counts)


def test_kilosort_reads_a_bin_with_its_probe_file(launch_on_cpu):
    io = peer("kilosort.io")
    recording, counts = probe_recording()
    launch_on_cpu(f"{recording.source} ! dspfilesink location=out.bin")
    probe = io.load_probe("out.probe.json")
    np.testing.assert_array_equal(probe["chanMap"], np.flatnonzero(recording.active))
    np.testing.assert_array_equal(io.BinaryRWFile("out.bin", probe["n_chan"], device="cpu")[: len(counts)], counts)


@pytest.mark.parametrize("sample_format", ["S16LE", "F32LE"])
def test_spikeinterface_reads_a_zarr_of_several_chunks(launch_on_cpu, sample_format):
    recording, _ = probe_recording(frames=100000, sites=4)
    source = recording.source.removesuffix(" select=all")
    launch_on_cpu(f"{source} block-frames=7000 ! dspfilesink location=out.zarr format={sample_format}")
    theirs = peer("spikeinterface.core").read_zarr("out.zarr")
    assert_same_in_spikeinterface(theirs, tables.stream("out.zarr"), recording.samples[:, :4])
    np.testing.assert_allclose(theirs.get_property("inter_sample_shift"), recording.delays_frames[:4])


def test_channels_that_were_sampled_together_are_still_known_after_a_file(launch_on_cpu):
    source = f"{probe_recording()[0].source} ! dspphaseshift"
    launch_on_cpu(f"{source} ! dspfilesink location=shifted.dat")
    assert not tables.stream("shifted.dat")["delay"].any()
    shifted, ours = launch_on_cpu.signals(
        source, f"{tables.source('shifted.dat')} ! dspreference scope=adc statistic=mean"
    )
    slot = [c for c in range(200) if c % 32 < 2 and c % 50 != 5]
    np.testing.assert_allclose(ours[:, 0], shifted[:, 0] - shifted[:, slot].mean(axis=1), atol=1e-5 * shifted.max())


def test_the_pipeline_beside_an_output_makes_it_again(launch_on_cpu):
    launch_on_cpu(
        f"{probe_recording()[0].source} ! dspiir highpass=300.5 ! tee name=t",
        't. ! queue ! dspfilesink location="my é.dat" t. ! queue ! dspdetect ! dspeventsink location=out.csv',
    )
    made = {name: Path(name).read_bytes() for name in ("my é.dat", "out.csv")}
    provenance, of_events = (json.loads(Path(f"{name}.json").read_text())["provenance"] for name in made)
    assert provenance == of_events
    assert re.search(rf"Version +{provenance['gst-dsp']}\n", launch_on_cpu("dsp", program=["gst-inspect-1.0"]).stdout)
    [iir] = [each["properties"] for each in provenance["elements"] if each["factory"] == "dspiir"]
    listed = launch_on_cpu("dspiir", program=["gst-inspect-1.0"]).stdout.split("Element Properties:")[1]
    assert set(iir) == set(re.findall(r"^  ([a-z-]+) *:", listed, re.MULTILINE)) - {"name", "parent", "statistics"}
    assert (iir["highpass"], iir["order"], iir["zero-phase"]) == (300.5, 5, False)
    for name in made:
        os.remove(name)
    launch_on_cpu(provenance["pipeline"])
    assert made == {name: Path(name).read_bytes() for name in made}


def test_a_login_in_an_address_stays_out_of_the_sidecar(launch_on_cpu):
    os.makedirs("x:/me:word@place")
    launch_on_cpu(f"{TINY_SOURCE} ! dspfilesink location=x://me:word@place/out.dat")
    sidecar = Path("x:/me:word@place/out.dat.json").read_text()
    assert "x://place/out.dat" in sidecar
    assert "word" not in sidecar


def test_odd_names_stay_text_and_lead_no_write_elsewhere(launch_on_cpu):
    names = ["../../up", "=1+1", "007", 'a "b" \\', "/tmp/µ\n", "1e3"]
    recording = lab_files.open_ephys("in", np.ones((5, 6)), [(name, 1, "uV") for name in names])
    os.makedirs("deep/out")
    before = set(Path().rglob("*"))
    launch_on_cpu(*(f"{tables.source(recording)} ! dspfilesink location=deep/out/out{t}" for t in TYPES))
    assert all(path.is_relative_to("deep/out") for path in set(Path().rglob("*")) - before)
    for extension in TYPES:
        assert tables.stream(f"deep/out/out{extension}")["name"].tolist() == names
    assert peer("spikeinterface.core").read_zarr("deep/out/out.zarr").channel_ids.tolist() == names


def test_a_sidecar_of_a_later_version_is_refused(launch_on_cpu):
    launch_on_cpu(f"{TINY_SOURCE} ! dspfilesink location=out.dat")
    sidecar = Path("out.dat.json")
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"version": 2}))
    assert "later gst-dsp" in launch_on_cpu.refusal("dspfilesrc location=out.dat")


@pytest.mark.parametrize("extension", TYPES)
def test_only_overwrite_replaces_an_output_and_nothing_replaces_the_input(launch_on_cpu, extension):
    sink = f"dspfilesink location=out{extension}"
    launch_on_cpu(f"dsptestsrc channels=4 duration=3 ! {sink}")
    assert "overwrite=true" in launch_on_cpu.attempt(f"{TINY_SOURCE} ! {sink}").error
    assert "reading" in launch_on_cpu.attempt(f"dspfilesrc location=out{extension} ! {sink} overwrite=true").error
    assert tables.stream(f"out{extension}").frames == 90000
    launch_on_cpu(f"{TINY_SOURCE} ! {sink} overwrite=true")
    assert tables.stream(f"out{extension}").frames == 300


@pytest.mark.parametrize(
    ("other", "location"), [("out.meta", "out.bin"), ("out.dat.json", "out.dat"), ("o.zarr/a", "o.zarr")]
)
def test_a_file_of_someone_else_beside_the_output_is_kept(launch_on_cpu, other, location):
    Path(other).parent.mkdir(exist_ok=True)
    Path(other).write_text("mine")
    assert "exists" in launch_on_cpu.attempt(f"{TINY_SOURCE} ! dspfilesink location={location}").error
    assert Path(other).read_text() == "mine"
