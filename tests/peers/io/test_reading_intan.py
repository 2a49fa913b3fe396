"""Intan's RHD and RHS recordings in their three layouts, against neo."""

import os

import numpy as np
import pytest

import real_data
import tables
import vendor_files
from lab_files import counts
from peers import peer
from tables import assert_samples, timed_signal

SAMPLES = counts(384, 3)
LAYOUTS = ["blocks", "signals", "channels"]


def assert_same_as_neo(launch, path):
    theirs = peer("neo.rawio").IntanRawIO(str(path))
    theirs.parse_header()
    wanted = {}
    for index, stream in enumerate(theirs.header["signal_streams"]):
        values = theirs.rescale_signal_raw_to_float(theirs.get_analogsignal_chunk(stream_index=index), "f8", index)
        channels = theirs.header["signal_channels"]
        wanted |= dict(zip(channels[channels["stream_id"] == stream["id"]]["name"], values.T, strict=True))
    for table in tables.streams(path):
        [ours] = launch.signals(tables.source(path, f"stream-name={table.name}"))
        for channel, values in zip(table.channels, ours.T, strict=True):
            if channel["kind"] != "digital" and table.name not in ("dc", "stimulation"):
                assert_samples(values, wanted[channel["name"]])


@pytest.mark.parametrize("path", real_data.find("intan/**/*.rhd"))
def test_real_files_are_read_as_by_neo(launch_on_cpu, path):
    assert_same_as_neo(launch_on_cpu, path)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["rhd", "rhs"])
def test_each_layout_gives_the_values_of_the_specification(launch_on_cpu, kind, layout):
    path = f"{'rat' if layout == 'blocks' else 'info'}.{kind}"
    vendor_files.intan(path, SAMPLES, layout=layout)
    words = SAMPLES.view("<u2").astype(int)
    [main] = launch_on_cpu.signals(tables.source("."))
    assert_samples(main, np.column_stack([0.195 * SAMPLES, 312.5e-6 * (words[:, 0] - 32768), words[:, 0] & 9]))
    if kind == "rhs":
        dc, current = launch_on_cpu.signals(*(tables.source(path, f"stream-name={s}") for s in ("dc", "stimulation")))
        assert_samples(dc, -0.01923 * (words % 1024 - 512))
        assert_samples(current, np.where(words & 256, -1, 1) * (words & 255))
    assert_same_as_neo(launch_on_cpu, path)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("first", [-300, 2**31 - 200])
def test_skipped_numbers_are_a_gap(launch_on_cpu, layout, first):
    recorded = np.r_[0:256, 9000:9128]
    vendor_files.intan("info.rhd", SAMPLES, first + recorded, layout=layout)
    _, frames, start_s = timed_signal(launch_on_cpu, "info.rhd")
    np.testing.assert_array_equal(frames, recorded)
    assert start_s == pytest.approx(first / 30000)


def test_the_files_of_one_recording_are_joined_and_those_of_the_next_are_not(launch_on_cpu):
    for time, first in [("100000", 0), ("100100", 384), ("100300", 3000)]:
        vendor_files.intan(f"rat_200101_{time}.rhd", SAMPLES, first + np.arange(384))
    samples, frames, _ = timed_signal(launch_on_cpu, ".")
    np.testing.assert_array_equal(frames, np.r_[0:768, 3000:3384])
    assert_samples(samples[:, :3], 0.195 * np.tile(SAMPLES, (3, 1)))
    vendor_files.intan("rat_200101_110000.rhd", SAMPLES)
    assert [table.frames for table in tables.streams(".") if "amplifier" in table.name] == [3 * 384, 384]


def test_a_channel_whose_file_is_missing_is_told_of(launch_on_cpu):
    vendor_files.intan("info.rhd", SAMPLES, layout="channels")
    os.remove("amp-A-001.dat")
    assert tables.streams("info.rhd")[0].only("electrode")["name"].tolist() == ["A-000", "A-002"]
    assert "only 2 have a file" in launch_on_cpu("dspfilesrc location=info.rhd ! fakesink").warnings[0]


@pytest.mark.parametrize("has_numbers", [True, False])
def test_auxiliary_inputs_in_the_amplifiers_file_are_told_from_the_electrodes(launch_on_cpu, has_numbers):
    samples = SAMPLES[:256]
    vendor_files.intan("info.rhd", samples, layout="signals")
    auxiliary = np.fromfile("auxiliary.dat", "<u2")
    np.column_stack([samples, (auxiliary ^ 0x8000).view("<i2")]).tofile("amplifier.dat")
    for name in ["auxiliary.dat"] + ["time.dat"] * (not has_numbers):
        os.remove(name)
    main, other = launch_on_cpu.signals(tables.source("."), tables.source(".", "stream-name=auxiliary"))
    assert_samples(main[:, :3], 0.195 * samples)
    assert_samples(other[:, 0], 37.4e-6 * auxiliary)


def test_a_file_with_other_channels_than_its_header_is_refused(launch_on_cpu):
    vendor_files.intan("info.rhd", SAMPLES, layout="signals")
    SAMPLES[:, :2].tofile("amplifier.dat")
    assert "has 2 samples for each frame" in launch_on_cpu.refusal(tables.source("."))
