"""Blackrock's NSx files, against neo."""

import shutil

import numpy as np
import pytest

import real_data
import tables
import vendor_files
from lab_files import counts
from peers import peer
from tables import assert_samples, timed_signal

SAMPLES = counts(600, 3)


def assert_same_as_neo(launch, path):
    theirs = peer("neo.rawio").BlackrockRawIO(str(path), nsx_to_load=int(str(path)[-1]), load_nev="2.1" in str(path))
    theirs.parse_header()
    parts = range(theirs.segment_count(0))
    wanted = theirs.rescale_signal_raw_to_float(np.vstack([theirs.get_analogsignal_chunk(0, p) for p in parts]), "f8")
    wanted *= np.where(theirs.header["signal_channels"]["units"] == "mV", 1e3, 1)
    found = tables.streams(path)
    ours = np.vstack(launch.signals(*(tables.source(path, f"stream-name={table.name}") for table in found)))
    assert found[0]["name"].tolist() == theirs.header["signal_channels"]["name"].tolist()
    assert found[0].rate == theirs.get_signal_sampling_rate(0)
    # neo drops the last frame of a file of the specification 2.1.
    assert len(ours) - len(wanted) == ("2.1" in str(path))
    assert_samples(ours[: len(wanted)] * np.where(found[0]["unit"] == "V", 1e6, 1), wanted)


@pytest.mark.parametrize("path", real_data.find("blackrock/*/*.ns?"))
def test_real_files_are_read_as_by_neo(launch_on_cpu, path):
    assert_same_as_neo(launch_on_cpu, path)


@pytest.mark.parametrize("path", real_data.find("blackrock/*2.1/*.ns?"))
def test_an_old_file_without_its_gains_is_refused(launch_on_cpu, path):
    shutil.copy(path, "in.ns2")
    assert "in.nev, which is missing" in launch_on_cpu.refusal(tables.source("in.ns2"))


@pytest.mark.parametrize("major", [2, 3])
def test_a_pause_is_a_gap(launch_on_cpu, major):
    vendor_files.nsx("in.ns2", [(3000, SAMPLES[:200]), (63000, SAMPLES[200:])], period=30, major=major)
    _, frames, start_s = timed_signal(launch_on_cpu, "in.ns2")
    np.testing.assert_array_equal(frames, np.r_[0:200, 2000:2400])
    assert start_s == 0.1
    assert_same_as_neo(launch_on_cpu, "in.ns2")


def test_frames_with_their_own_times_give_the_true_rate_and_the_gaps(launch_on_cpu):
    recorded, true_hz = np.r_[0:9000, 12000:20000], 30003
    samples = counts(len(recorded), 2)
    packets = [(10**18 + round(frame / true_hz * 1e9), row[None]) for frame, row in zip(recorded, samples, strict=True)]
    vendor_files.nsx("in.ns6", packets, major=3, ticks_hz=10**9)
    ours, frames, _ = timed_signal(launch_on_cpu, "in.ns6")
    np.testing.assert_array_equal(ours, samples / 4)
    np.testing.assert_array_equal(frames, recorded)
    assert tables.stream("in.ns6").rate == pytest.approx(true_hz, abs=0.1)


def test_a_reset_of_the_clock_begins_another_stream(folder):
    vendor_files.nsx("in.ns2", [(0, SAMPLES[:200]), (0, SAMPLES[200:])], period=30)
    assert [(table.name, table.frames) for table in tables.streams("in.ns2")] == [
        ("ns2.part1", 200),
        ("ns2.part2", 400),
    ]


def test_one_frame_before_a_reset_needs_no_choice(launch_on_cpu):
    vendor_files.nsx("in.ns2", [(90000, SAMPLES[:1]), (102, SAMPLES[1:])], period=30)
    np.testing.assert_array_equal(launch_on_cpu.signals(tables.source("in.ns2"))[0], SAMPLES[1:] / 4)


def test_a_file_that_was_not_closed_is_read_to_its_end(launch_on_cpu):
    vendor_files.nsx("in.ns5", [(0, SAMPLES[:0])])
    with open("in.ns5", "ab") as file:
        file.write(SAMPLES.tobytes())
    assert "was not closed" in launch_on_cpu("dspfilesrc location=in.ns5 ! dspfilesink location=out.npy").warnings[0]
    np.testing.assert_array_equal(np.load("out.npy"), SAMPLES / 4)


def test_properties_that_describe_the_raw_samples_give_the_same_values(launch_on_cpu):
    vendor_files.nsx("in.ns5", [(0, SAMPLES)])
    source = tables.source("in.ns5", f"header-bytes={314 + 3 * 66 + 9} channels=3 rate=30000 gain=0.25")
    np.testing.assert_array_equal(launch_on_cpu.signals(source)[0], SAMPLES / 4)
