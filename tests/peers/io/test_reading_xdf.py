"""XDF files, against pyxdf."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import gstdsp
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
    done = Counter()
    for table in tables.streams(path):
        stream = theirs[table.name.split(".part")[0]]
        first = done[stream["info"]["stream_id"]]
        ours, frames, start_s = timed_signal(launch, path, f'stream-name="{table.name}"')
        part = slice(first, first + len(ours))
        done[stream["info"]["stream_id"]] = part.stop
        assert_samples(ours, stream["time_series"][part].astype(float))
        yield start_s + frames / table.rate - stream["time_stamps"][part]
    assert all(
        count == len(stream["time_stamps"])
        for stream in theirs.values()
        if (count := done[stream["info"]["stream_id"]])
    )


@pytest.mark.parametrize("path", real_data.find("xdf/[em]*.xdf"))
def test_real_files_are_read_as_by_pyxdf(launch_on_cpu, path):
    [errors_s] = assert_same_as_pyxdf(launch_on_cpu, path)
    assert np.abs(errors_s).max() < 1e-3


@pytest.mark.parametrize("path", real_data.find("xdf/clock_resets.xdf"))
def test_a_real_stream_whose_sender_restarted_stays_on_the_recorders_clock(launch_on_cpu, path):
    # Its sender was paced by software, so the rate also wanders. The stamps jitter by up to 0.03 s.
    errors_s = list(assert_same_as_pyxdf(launch_on_cpu, path))
    assert 12876 in np.cumsum([len(part) for part in errors_s])
    assert min(map(len, errors_s)) > 93
    assert np.abs(np.concatenate(errors_s)).max() < 0.05 + 0.03


@pytest.mark.parametrize("seed", range(4))
def test_a_rate_that_wanders_is_followed_in_parts(launch_on_cpu, seed):
    random = np.random.default_rng(seed)
    steps_s = np.repeat(random.uniform(0.0098, 0.0102, 6), 3000)
    steps_s[7000] += 5 * (seed % 2)
    true_s = 70 + np.cumsum(steps_s)
    late_s = random.uniform(0, 0.005, len(true_s))
    vendor_files.xdf("in.xdf", {"EEG": (100, counts(len(true_s), 1), true_s + late_s)})
    errors_s = list(assert_same_as_pyxdf(launch_on_cpu, "in.xdf"))
    assert 1 < len(errors_s) <= 8
    assert np.abs(np.concatenate(errors_s) + late_s).max() < 0.1


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("location", ["in.xdf", "."])
def test_a_stream_that_is_split_can_be_read_in_one_piece_by_its_own_name(location):
    times_s = 50 + np.cumsum(np.repeat([1 / 500, 1 / 510], [5000, 15000]))
    samples, chosen = counts(20000, 1), np.arange(500, 20000, 997)
    vendor_files.xdf("in.xdf", {"EEG": (500, samples, times_s), "M": (0, counts(len(chosen), 1), times_s[chosen])})
    with pytest.raises(ValueError, match=re.escape("one of: EEG.part1, EEG.part2, EEG")):
        gstdsp.read(location)
    with pytest.warns(gstdsp.DspWarning) as told:
        np.testing.assert_array_equal(gstdsp.read(location, stream_name="EEG")[:], samples)
    assert any("strays up to" in str(warning.message) for warning in told)
    assert gstdsp.read_events(location, stream_name="EEG").frame.tolist() == chosen.tolist()


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("delay", ["normal", "bursts", "congestion", "warming"])
def test_the_delays_of_a_network_and_the_drift_of_a_crystal_split_nothing(delay):
    random, frames = np.random.default_rng(0), np.arange(30000)
    late_s = {
        "normal": random.normal(0, 0.01, 30000),
        "bursts": (49 - frames % 50) / 100 + np.repeat(random.exponential(0.05, 600), 50),
        "congestion": random.uniform(0, 0.01, 30000) + 0.06 * (frames // 500 % 20 == 7),
        "warming": 0.03 * np.sin(frames / 9000),
    }[delay]
    vendor_files.xdf("in.xdf", {"EEG": (100, counts(30000, 1), 70 + frames / 100.02 + late_s)})
    assert [(part.name, part.frames) for part in tables.streams("in.xdf")] == [("EEG", 30000)]


@pytest.mark.parametrize(("later_hz", "names"), [(250, ["EEG"]), (249, ["EEG.part1", "EEG.part2"])])
def test_a_stream_is_split_only_where_its_rate_changes(launch_on_cpu, later_hz, names):
    times_s = np.r_[np.arange(5000) / 250, 30 + np.arange(5000) / 250, 60 + np.arange(5000) / later_hz]
    vendor_files.xdf("in.xdf", {"EEG": (250, counts(15000, 2), 100 + times_s)})
    assert [part.name for part in tables.streams("in.xdf")] == names
    for errors_s in assert_same_as_pyxdf(launch_on_cpu, "in.xdf"):
        assert np.abs(errors_s).max() < 1e-6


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


@pytest.mark.parametrize(("count", "wrong"), [(2000, 0), (2000, 1000), (1100, 1000)])
def test_one_wrong_clock_offset_moves_no_frame(launch_on_cpu, count, wrong):
    offsets_s = np.where(np.arange(count) == wrong, 993, 1000)
    vendor_files.xdf("in.xdf", {"EEG": (20, counts(count, 1), 70 + np.arange(count) / 20)}, offsets_s)
    _, frames, start_s = timed_signal(launch_on_cpu, "in.xdf")
    assert (start_s, tables.stream("in.xdf").rate, frames.tolist()) == (1070, 20, [*range(count)])


@pytest.mark.parametrize("stamps", ["stall", "zero", "last zero"])
def test_a_sender_that_stalls_or_gives_one_stamp_of_0_loses_no_frame(launch_on_cpu, stamps):
    times_s = 70 + np.arange(6000) / 100
    if stamps == "stall":
        times_s[2000:2300] = times_s[2300]
    else:
        times_s[2050 if stamps == "zero" else -1] = 0
    vendor_files.xdf("in.xdf", {"EEG": (100, counts(6000, 1), times_s)}, np.zeros(6000))
    _, frames, start_s = timed_signal(launch_on_cpu, "in.xdf")
    assert (start_s, tables.stream("in.xdf").rate, frames.tolist()) == (70, 100, [*range(6000)])


def test_a_sender_whose_clock_shows_the_same_times_again_goes_on_after_a_gap(launch_on_cpu):
    times_s = np.r_[70 + np.arange(2000) / 20, 40 + np.arange(3000) / 20]
    vendor_files.xdf("in.xdf", {"EEG": (20, counts(5000, 1), times_s)}, np.repeat([1000, 1200], [2000, 3000]))
    _, frames, start_s = timed_signal(launch_on_cpu, "in.xdf")
    assert (start_s, frames.tolist()) == (1070, [*range(2000), *range(3400, 6400)])


def test_reading_goes_on_at_the_boundary_after_damage(launch_on_cpu):
    samples = counts(300, 2)
    vendor_files.xdf("in.xdf", {"EEG": (100, samples, 70 + np.arange(300) / 100)})
    content = Path("in.xdf").read_bytes()
    _, second, third = (found.start() for found in re.finditer(rb"\x04.{4}\x03\0\x01\0\0\0\x04d", content, re.S))
    boundary = vendor_files.xdf_chunk(5, bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4"))
    Path("in.xdf").write_bytes(content[:second] + bytes(5000) + boundary + content[third:])
    ours, frames, _ = timed_signal(launch_on_cpu, "in.xdf")
    np.testing.assert_array_equal(frames, np.r_[0:100, 200:300])
    assert_samples(ours, samples[frames])
    assert "of its bytes are not read" in tables.info("in.xdf").stderr
