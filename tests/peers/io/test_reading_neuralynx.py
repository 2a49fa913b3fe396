"""Neuralynx's NCS files, against neo."""

import numpy as np
import pytest

import real_data
import tables
import vendor_files
from lab_files import counts
from peers import peer
from tables import assert_samples, timed_signal

SAMPLES = counts(1124, 3)


def records(column, times_us=(10**6, 1016000, 1032000)):
    return [(time_us, SAMPLES[512 * n : 512 * (n + 1), column]) for n, time_us in enumerate(times_us)]


@pytest.mark.parametrize("path", real_data.find("neuralynx/*/*.[nN]cs"))
def test_real_files_are_read_as_by_neo(launch_on_cpu, path):
    theirs = peer("neo.rawio").NeuralynxRawIO(str(path.parent), include_filenames=[path.name], gap_tolerance_ms=1)
    theirs.parse_header()
    parts = [theirs.get_analogsignal_chunk(0, part) for part in range(theirs.segment_count(0))]
    [ours] = launch_on_cpu.signals(tables.source(path) + " ! dspcontext bridge=0")
    assert_samples(ours, theirs.rescale_signal_raw_to_float(np.vstack(parts), "f8"))
    assert theirs.header["signal_channels"]["name"][0] in (tables.stream(path)["name"][0], "unknown")


def test_a_folder_has_a_stream_for_each_rate_with_its_channels_in_order_and_upright(launch_on_cpu):
    for column, name in enumerate(["CSC1", "CSC2", "CSC10"]):
        vendor_files.ncs(f"{name}.ncs", records(column), is_inverted=name == "CSC2")
    vendor_files.ncs("LFP1.ncs", records(0)[:1], rate_hz=2000)
    vendor_files.ncs("CSC3.ncs", [])
    assert {table.name: table["name"].tolist() for table in tables.streams(".")} == {
        "32000Hz": ["CSC1", "CSC2", "CSC10"],
        "2000Hz": ["LFP1"],
    }
    assert_samples(launch_on_cpu.signals(tables.source(".", "stream-name=32000Hz"))[0], SAMPLES * [0.5, -0.5, 0.5])


def test_a_pause_after_a_record_that_is_not_full_is_a_gap(launch_on_cpu):
    first, second, short = records(0)
    vendor_files.ncs("in.ncs", [first, (second[0], short[1]), (2 * 10**6, second[1])])
    _, frames, start_s = timed_signal(launch_on_cpu, "in.ncs")
    np.testing.assert_array_equal(frames, np.r_[0:612, 32000:32512])
    assert start_s == 1


def test_the_timestamps_give_the_rate(folder):
    vendor_files.ncs("in.ncs", records(0, 512 * 35 * np.arange(3)), rate_hz=27789)
    assert tables.stream("in.ncs").rate == pytest.approx(1e6 / 35)
    assert "not the header's 27789 Hz" in tables.info("in.ncs").stderr


def test_channels_whose_records_differ_in_time_are_not_read_as_if_they_agreed(launch_on_cpu):
    vendor_files.ncs("CSC1.ncs", records(0, (0, 16000, 500000)))
    vendor_files.ncs("CSC2.ncs", records(1, (0, 484000, 500000)))
    assert "read that file alone" in launch_on_cpu.refusal(tables.source("."))


def test_an_empty_first_record_does_not_move_the_start(launch_on_cpu):
    samples = counts(512, 1)[:, 0]
    vendor_files.ncs("in.ncs", [(1_000_000, samples[:0]), (3_000_000, samples), (3_016_000, samples)])
    assert timed_signal(launch_on_cpu, "in.ncs")[2] == pytest.approx(3)
