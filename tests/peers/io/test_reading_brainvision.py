"""BrainVision recordings, against MNE."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import real_data
import tables
import vendor_files
from lab_files import counts
from peers import peer
from tables import assert_samples, timed_signal

SAMPLES = counts(600, 3)


def assert_same_as_mne(launch, path):
    theirs, table = peer("mne").io.read_raw_brainvision(path, verbose="error"), tables.stream(path)
    assert (table["name"].tolist(), table.rate) == (theirs.ch_names, theirs.info["sfreq"])
    # MNE also takes the prefix out of units that are no voltage.
    scales = [1e-6 if unit[0] in "uµ" else 1 for unit in table["unit"]]
    assert_samples(launch.signals(tables.source(path))[0] * scales, theirs.get_data().T)


@pytest.mark.parametrize("path", real_data.find("brainvision/*/*.vhdr"))
def test_real_files_are_read_as_by_mne(launch_on_cpu, path):
    assert_same_as_mne(launch_on_cpu, path)


@pytest.mark.parametrize("dtype", ["<i2", "<i4", "<f4"])
@pytest.mark.parametrize("orientation", ["MULTIPLEXED", "VECTORIZED"])
def test_each_format_and_orientation(launch_on_cpu, dtype, orientation):
    vendor_files.brainvision("in.vhdr", counts(50, 3, dtype), orientation=orientation)
    assert_same_as_mne(launch_on_cpu, "in.vhdr")


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_dated_new_segment_follows_a_gap(launch_on_cpu, quote):
    vendor_files.brainvision("in.vhdr", SAMPLES, [(0, "20201231235959500000"), (200, "20210101000001500000")])
    Path("in.vmrk").write_text(re.sub("=(.*)", rf"={quote}\1{quote}", Path("in.vmrk").read_text()))
    np.testing.assert_array_equal(timed_signal(launch_on_cpu, "in.vhdr")[1], np.r_[0:200, 2000:2400])


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-8", " \r")])
def test_files_that_were_renamed_and_saved_again(launch_on_cpu, encoding, line_end):
    vendor_files.brainvision("in.vhdr", SAMPLES)
    Path("in.vhdr").write_bytes(Path("in.vhdr").read_text("utf-8").replace("\n", line_end).encode(encoding))
    for extension in ("vhdr", "vmrk", "eeg"):
        os.rename(f"in.{extension}", f"new.{extension}")
    np.testing.assert_array_equal(launch_on_cpu.signals("dspfilesrc location=new.eeg")[0], SAMPLES / 2)


def test_a_decimal_comma_in_a_resolution_is_refused(launch_on_cpu):
    vendor_files.brainvision("in.vhdr", SAMPLES)
    Path("in.vhdr").write_bytes(Path("in.vhdr").read_bytes().replace(b"0.5", b"0,5"))
    assert "decimal point" in launch_on_cpu.refusal(tables.source("in.vhdr"))
