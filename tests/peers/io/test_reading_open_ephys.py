"""The binary format of Open Ephys, against neo, probeinterface and SpikeInterface."""

import json
import re
import shutil
from dataclasses import replace
from itertools import compress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import lab_files
import real_data
import tables
from peers import peer
from tables import assert_same_layout, assert_samples


def assert_probe(ours, settings, stream_name, part=""):
    if part in ("NP1100", "NP1110"):
        # These settings have eight times the true heights, which probeinterface refuses or believes.
        probe = peer("probeinterface.neuropixels_tools").build_neuropixels_probe(part).get_slice(np.arange(384))
        assert_same_layout(ours.positions_um, probe.contact_positions)
        np.testing.assert_allclose(ours.delays_frames, np.arange(384) % 24 // 2 / 13, atol=1e-12)
        return
    probe = peer("probeinterface").read_openephys_neuropixels(settings, stream_name)
    # Early settings leave out the reference site. SpikeInterface then gives later channels their neighbours' delays.
    is_placed = np.array([channel["x"] is not None for channel in ours.channels])
    delays_frames = ours.delays_frames
    ours = replace(ours, channels=list(compress(ours.channels, is_placed)))
    assert_same_layout(ours.positions_um, probe.contact_positions)
    assert ours["group"].tolist() == (
        [0] * len(ours.channels) if probe.shank_ids is None else [*map(int, probe.shank_ids)]
    )
    shifts = peer("spikeinterface.extractors.neuropixels_utils").get_neuropixels_sample_shifts_from_probe(probe)
    np.testing.assert_allclose(delays_frames[: len(shifts)], shifts, atol=1e-12)


def assert_same_as_neo(launch, recording):
    """Every stream of one recording's folder."""
    neo = peer("neo.rawio").OpenEphysBinaryRawIO(recording)
    neo.parse_header()
    channels = neo.header["signal_channels"]
    found = tables.streams(recording)
    all_ours = launch.signals(*(tables.source(recording, f'stream-name="{each.name}"') for each in found))
    compared = 0
    for table, ours in zip(found, all_ours, strict=True):
        # neo makes streams of their own of the analog inputs and of the sync line.
        for index, (name, identifier) in enumerate(neo.header["signal_streams"][["name", "id"]]):
            if table.name in name:
                theirs = channels[channels["stream_id"] == identifier]
                columns = [table["name"].tolist().index(each) for each in theirs["name"]]
                assert_samples(ours[:, columns], neo.get_analogsignal_chunk(stream_index=index) * theirs["gain"])
                assert table.rate == theirs["sampling_rate"][0]
                compared += len(columns)
    assert compared == len(channels) == sum(len(table.channels) for table in found)


@pytest.mark.parametrize("header", real_data.find("openephys/**/structure.oebin"))
def test_real_samples_are_those_of_neo(launch_on_cpu, header):
    copy = Path("node/experiment1/recording1")
    shutil.copytree(header.parent, copy, ignore=shutil.ignore_patterns("events"))
    # Some of these headers list streams that were taken out of the folder.
    structure = json.loads(header.read_text())
    present = [each for each in structure["continuous"] if (copy / "continuous" / each["folder_name"]).exists()]
    (copy / header.name).unlink()
    (copy / header.name).write_text(json.dumps(structure | {"continuous": present, "events": []}))
    assert_same_as_neo(launch_on_cpu, copy)


@pytest.mark.parametrize("header", real_data.find("openephys*/**/structure.oebin"))
def test_real_headers_give_their_gains_and_the_sites_of_probeinterface(header):
    own = header.parents[2] / f"settings_{header.parents[1].name[-1]}.xml"
    for ours, theirs in zip(tables.streams(header), json.loads(header.read_text())["continuous"], strict=True):
        assert ours["gain"].tolist() == [channel["bit_volts"] for channel in theirs["channels"]]
        if "Probe" in ours.name:
            assert_probe(ours.only("electrode"), own if own.exists() else own.with_name("settings.xml"), ours.name)


@pytest.mark.parametrize("settings", real_data.find("openephys-meta/*/settings*.xml"))
def test_real_settings_give_the_sites_of_probeinterface(folder, settings):
    """These come without a structure.oebin, so each probe gets one with all of its channels."""
    root = ElementTree.parse(settings).getroot()
    processor = next(each for each in root.iter("PROCESSOR") if each.get("name") in ("Neuropix-PXI", "ONIX Source"))
    names = [name for each in processor.findall("STREAM") if "Probe" in (name := each.get("name"))]
    first = int(root.findtext("INFO/VERSION").startswith("0."))
    for name in names:
        channels = [(f"CH{first + c}", 0.195, "") for c in range(384)]
        lab_files.open_ephys(".", np.zeros((1, 384)), channels, name, (processor.get("name"), processor.get("nodeId")))
    shutil.copyfile(settings, "settings.xml")
    # probeinterface would cut the probe down to what the Record Node kept.
    for node in root.iter("PROCESSOR"):
        if node.get("name") == "Record Node":
            node.clear()
            node.set("name", "Nothing")
    ElementTree.ElementTree(root).write("whole.xml")
    probes = dict.fromkeys(name.removesuffix("-AP").removesuffix("-LFP") for name in names)
    parts = dict(zip(probes, (each.get("probe_part_number") for each in root.iter("NP_PROBE")), strict=False))
    found = {each.name.split(".", 1)[1]: each for each in tables.streams("settings.xml")}
    for name in names:
        assert_probe(found[name], "whole.xml", name, parts.get(name.removesuffix("-AP").removesuffix("-LFP")))


def test_the_data_the_header_and_each_folder_open_the_same_stream(launch_on_cpu):
    channels = [("CH1", 0.195, "uV"), ("CH2", 0.39, ""), ("ADC1", 0.00015, "V")]
    recording = lab_files.open_ephys("day/Record Node 101", lab_files.counts(50, 3), channels)
    assert_same_as_neo(launch_on_cpu, recording)
    [data] = recording.rglob("continuous.dat")
    wanted = tables.stream(recording)
    assert wanted["kind"].tolist() == ["electrode", "electrode", "analog"]
    for location in (data, data.parent, recording / "structure.oebin", recording.parent, "day"):
        assert tables.stream(location) == wanted


def test_recordings_are_streams_with_their_folders_in_their_names(launch_on_cpu):
    for recording in (1, 2, 10):
        lab_files.open_ephys(".", np.full((5, 1), recording), [("CH1", 1, "uV")], recording=recording)
    names = [each.name for each in tables.streams(".")]
    assert names == [f"recording{number}/Acquisition_Board-100.Rhythm" for number in (1, 2, 10)]
    assert launch_on_cpu.signals(tables.source(".", f"stream-name={names[2]}"))[0].tolist() == [[10]] * 5


@pytest.mark.parametrize(("version", "first_number"), [("0.5.5", 1), ("0.6.7", 1), ("1.0.1", 0)])
def test_sites_follow_the_names_of_a_reordered_subset(folder, version, first_number):
    channel = np.arange(384)
    shank = 3 - channel // 96
    x_um, y_um = 8 + 32 * (channel % 2) + 250 * shank, 15 * (channel % 96 // 2)
    saved = [300, 7, 100, 33]
    old = {"stream_name": None, "source_processor_sub_idx": 0} if version < "0.6" else {}
    channels = [(f"CH{c + first_number}", 0.195, "") for c in saved]
    lab_files.open_ephys(".", np.zeros((1, 4)), channels, "ProbeA", ("Neuropix-PXI", 100), **old)
    # The plugin for GUI 0.5 wrote the distance between shanks into y too.
    lab_files.open_ephys_settings(".", version, list(zip(shank, x_um, y_um + 250 * shank * bool(old), strict=True)))
    ours = tables.stream(".")
    np.testing.assert_array_equal(ours.positions_um, np.column_stack([x_um, y_um])[saved])
    np.testing.assert_array_equal(ours["group"], shank[saved])
    np.testing.assert_allclose(ours.delays_frames, channel[saved] % 32 // 2 / 16)


def test_a_probe_without_its_settings_is_read_with_a_warning(launch_on_cpu):
    lab_files.open_ephys(".", np.ones((1, 1)), [("CH1", 0.5, "")], "ProbeA", ("Neuropix-PXI", 100))
    [warning] = launch_on_cpu("dspfilesrc location=. ! dspfilesink location=out.npy").warnings
    assert "settings.xml does not exist" in warning
    assert np.load("out.npy").tolist() == [[0.5]]


@pytest.mark.parametrize("row_um", [6, 48])
def test_the_rows_of_an_ultra_probe_are_6_um_apart_whatever_the_settings_say(folder, row_um):
    row, column = np.divmod(np.arange(384), 8)
    channels = [(f"AP{c + 1}", 0.195, "") for c in range(384)]
    lab_files.open_ephys(".", np.zeros((1, 384)), channels, "ProbeA", ("Neuropix-PXI", 100))
    lab_files.open_ephys_settings(
        ".", "0.6.6", list(zip(0 * row, 12 + 6 * column, row_um * row, strict=True)), "NP1100"
    )
    np.testing.assert_array_equal(tables.stream(".").positions_um, np.column_stack([12 + 6 * column, 6 * row]))


@pytest.mark.parametrize("written", [3, 5])
def test_a_header_that_lists_other_channels_than_were_written_is_refused(launch_on_cpu, written):
    lab_files.open_ephys(".", np.ones((100, written)), [(f"CH{c}", 1, "uV") for c in range(4)])
    assert f"holds {written} channels for its 100 sample numbers" in launch_on_cpu.refusal("dspfilesrc location=.")
    assert tables.stream(".", "channels=4").frames == 25 * written


def write_probes(version, streams, probes):
    """Settings of the given streams and probes, as XML."""
    names = "".join(f'<STREAM name="{name}"/>' for name in streams)
    Path("settings.xml").write_text(
        f"<SETTINGS><INFO><VERSION>{version}</VERSION></INFO><SIGNALCHAIN>"
        f'<PROCESSOR name="Neuropix-PXI" NodeId="100">{names}<EDITOR>{probes}</EDITOR></PROCESSOR>'
        "</SIGNALCHAIN></SETTINGS>"
    )


def probe_element(part, **lists):
    def attributes(values):
        return " ".join(f'{key}="{value}"' for key, value in values.items())

    children = "".join(f"<{name} {attributes(values)}/>" for name, values in lists.items())
    return f'<NP_PROBE probe_part_number="{part}">{children}</NP_PROBE>'


def write_probe_stream(name, first_number, **keys):
    channels = [(f"CH{first_number + c}", 0.195, "") for c in range(384)]
    lab_files.open_ephys(".", np.zeros((1, 384)), channels, name, ("Neuropix-PXI", 100), **keys)


def test_streams_that_are_named_by_numbers_or_shanks_find_their_probes(folder):
    def placed(part, y_um):
        zeros = dict.fromkeys(y_um, 0)
        return probe_element(part, CHANNELS=zeros, ELECTRODE_XPOS=zeros, ELECTRODE_YPOS=y_um)

    # A 1.0 probe, a quad base as plugin 0.7 lists it, and a 2.0 probe.
    probes = (
        placed("PRB_1_4_0480_1", {f"CH{c}": c for c in range(384)})
        + placed("NP2020", {f"CH{c}:{shank}": 1000 * (shank + 1) + c for shank in range(4) for c in range(384)})
        + placed("NP2013", {f"CH{c}": 5000 + c for c in range(384)})
    )
    names = ["0", "1", "ProbeB-1", "ProbeB-2", "ProbeB-3", "ProbeB-4", "6"]
    write_probes("1.0.0", names, probes)
    for name in names:
        write_probe_stream(name, 0)
    by_name = {each.name.split(".")[1]: each for each in tables.streams(".")}
    found, channel = [by_name[name] for name in names], np.arange(384)
    assert [each["group"][0] for each in found] == [0, 0, 0, 1, 2, 3, 0]
    for ours, lowest_um in zip(found, [0, 0, 1000, 2000, 3000, 4000, 5000], strict=True):
        np.testing.assert_array_equal(ours["y"], lowest_um + channel)
        np.testing.assert_allclose(ours.delays_frames, channel % 32 // 2 / 16 if lowest_um else channel % 24 // 2 / 13)


@pytest.mark.parametrize(
    "meta",
    [
        *real_data.find("spikeglx-meta/probeinterface/p2_*.meta"),
        *real_data.find("spikeglx-meta/probeinterface/allan*.meta"),
        *real_data.find("spikeglx-meta/ibl/sampleNP2.[14]*g0*.meta"),
    ],
)
def test_the_banks_that_gui_0_5_lists_give_the_sites_that_spikeglx_gives_them(folder, meta):
    text = meta.read_text()
    head, *rows = (row.replace(",", " ").split() for row in re.search(r"imroTbl=\((.*)\)", text)[1].split(")("))
    part, bank = {
        "0": ("PRB_1_4_0480_1", lambda row: row[1]),
        "21": ("PRB2_1_2_0640_0", lambda row: int(row[1]).bit_length() - 1),
        "24": ("NP2010", lambda row: f"{row[2]}:{row[1]}"),
    }[head[0]]
    write_probes("0.5.3", [], probe_element(part, CHANNELS={f"CH{row[0]}": bank(row) for row in rows}))
    write_probe_stream("0", 1, stream_name=None, source_processor_sub_idx=0)
    theirs = peer("probeinterface").read_spikeglx(meta)
    assert_same_layout(tables.stream(".").positions_um, theirs.contact_positions)


def test_the_first_plugin_marks_sites_and_numbers_its_channels_through(folder):
    marks = " ".join(f'E{site}="{-2 if site % 384 == 191 else int(100 <= site < 484)}"' for site in range(960))
    write_probes("0.5.0", [], f"<PROBE><CHANNELSTATUS {marks}/></PROBE>")
    for index in (0, 1):
        write_probe_stream(str(index), 1 + 384 * index, stream_name=None, source_processor_sub_idx=index)
    channel = np.arange(384)
    for ours in tables.streams("."):
        wanted = np.where(channel == 191, np.nan, 20 * ((channel + 384 * (channel < 100)) // 2))
        np.testing.assert_array_equal(ours.positions_um[:, 1], wanted)
        np.testing.assert_allclose(ours.delays_frames, channel % 24 // 2 / 13)
