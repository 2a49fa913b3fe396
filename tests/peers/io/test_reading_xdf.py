"""XDF files, against pyxdf."""

import re

import numpy as np
import pytest

import real_data
import tables
import vendor_files
from lab_files import counts
from peers import peer
from tables import assert_samples, timed_signal


def assert_same_as_pyxdf(launch, path):
    theirs = {
        stream["info"]["name"][0]: stream for stream in peer("pyxdf").load_xdf(path, dejitter_timestamps=False)[0]
    }
    for table in tables.streams(path):
        stream = theirs[table.name]
        ours, frames, start_s = timed_signal(launch, path, f'stream-name="{table.name}"')
        assert_samples(ours, stream["time_series"].astype(float))
        yield start_s + frames / table.rate - stream["time_stamps"]


@pytest.mark.parametrize("path", real_data.find("xdf/[em]*.xdf"))
def test_real_files_are_read_as_by_pyxdf(launch_on_cpu, path):
    [errors_s] = assert_same_as_pyxdf(launch_on_cpu, path)
    assert np.abs(errors_s).max() < 1e-3


@pytest.mark.parametrize("path", real_data.find("xdf/clock_resets.xdf"))
def test_a_real_stream_whose_sender_restarted_stays_on_the_recorders_clock(launch_on_cpu, path):
    [errors_s] = assert_same_as_pyxdf(launch_on_cpu, path)
    # It ran at 93.2 Hz before the restart and at 92.7 Hz after it, so only the start of each run can be on time.
    restart = np.flatnonzero(np.diff(timed_signal(launch_on_cpu, path)[1]) > 1000)[0] + 1
    for first in (0, restart):
        jitter_s = np.ptp(errors_s[first : first + 93])
        assert abs(errors_s[first]) <= 0.5 / 93 + jitter_s < 0.05
    told_s = float(re.search(r"strays up to (\S+) s", tables.info(path).stderr)[1])
    assert told_s == pytest.approx(np.abs(errors_s).max(), abs=0.03)


def test_each_type_of_number_and_each_rate_is_a_stream_on_the_recorders_clock(launch_on_cpu):
    types = ["<i1", "<i2", "<i4", "<i8", "<f4", "<f8"]
    streams = {t[1:]: (n, counts(250, 2, t), 70 + np.arange(250) / n) for n, t in enumerate(types, 10)}
    vendor_files.xdf("in.xdf", streams, offset_s=1000.25)
    assert [table.rate for table in tables.streams("in.xdf")] == [*range(10, 16)]
    assert np.abs(list(assert_same_as_pyxdf(launch_on_cpu, "in.xdf"))).max() < 1e-6


@pytest.mark.parametrize("jitter_s", [0, 0.02])
def test_a_dropout_is_a_gap_and_jitter_is_not(launch_on_cpu, jitter_s):
    recorded, true_hz = np.r_[0:9000, 10000:20000], 500.2
    times_s = 70 + recorded / true_hz + np.random.default_rng(1).uniform(0, jitter_s, len(recorded))
    vendor_files.xdf("in.xdf", {"EEG": (500, counts(len(recorded), 1), times_s)})
    _, frames, start_s = timed_signal(launch_on_cpu, "in.xdf")
    assert np.flatnonzero(np.diff(frames) != 1).tolist() == [8999]
    np.testing.assert_allclose(start_s + frames / tables.stream("in.xdf").rate, 70 + recorded / true_hz, 0, 1 / 500)
