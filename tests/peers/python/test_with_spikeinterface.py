"""gstdsp.spikeinterface, and gstdsp.sort."""

import importlib.util
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import gstdsp
import recordings
from agreement import assert_near
from peers import peer
from sorting_scores import clear_units, read_truth, score
from sortings import files_in

LINE = "dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference"
SEGMENTS = [recordings.spiking_counts(frames, 6) for frames in (70001, 9000)]
IDS = [12, 3, 7, 40, 41, 0]


@pytest.fixture
def si():
    return peer("spikeinterface.full")


@pytest.fixture
def recording(si):
    made = si.NumpyRecording(SEGMENTS, 30000.0, t_starts=[10.0, 50.0], channel_ids=IDS)
    made.set_dummy_probe_from_locations(np.array([(0.0, 20 * index) for index in range(6)]))
    made.set_channel_gains(0.5)
    made.set_channel_offsets(3.0)
    made.set_property("area", list("aabbcc"))
    return made


def cleaned(counts):
    y = signal.sosfiltfilt(signal.butter(5, (300, 6000), "bandpass", fs=30000, output="sos"), counts / 2 + 3, axis=0)
    return y - np.median(y, axis=1, keepdims=True)


def test_keeps_ids_probe_times_and_segments(recording):
    clean = gstdsp.spikeinterface.apply(recording, LINE)
    assert (clean.channel_ids.tolist(), clean.get_property("area").tolist()) == (IDS, list("aabbcc"))
    assert clean.is_filtered()
    np.testing.assert_array_equal(clean.get_channel_locations(), recording.get_channel_locations())
    for index, counts in enumerate(SEGMENTS):
        np.testing.assert_array_equal(clean.get_times(index), recording.get_times(index))
        assert_near(clean.get_traces(index, return_in_uV=True), cleaned(counts))
    np.testing.assert_array_equal(clean.get_traces(0, 29000, 31000, [7, 12]), clean.get_traces(0)[29000:31000, [2, 0]])


def test_follows_a_change_of_channels(recording):
    some = gstdsp.spikeinterface.apply(recording, "dspselect keep=name:41,name:3")
    assert (some.channel_ids.tolist(), some.get_property("area").tolist()) == ([41, 3], ["c", "a"])
    assert some.get_channel_locations().tolist() == [[0, 80], [0, 20]]
    mixed = gstdsp.spikeinterface.apply(recording, [("dspmix", {"matrix": np.ones((1, 6))})])
    assert_near(mixed.get_traces(1), (SEGMENTS[1] / 2 + 3).sum(axis=1, keepdims=True))


@pytest.mark.parametrize("has_time_vector", [False, True])
def test_each_segment_is_resampled_from_its_own_start(recording, has_time_vector):
    if has_time_vector:
        recording.set_times(50 + np.arange(9000) / 30001, 1)
    slow = gstdsp.spikeinterface.apply(recording, "dspresample rate=2500 edge=zeros")
    assert slow.sampling_frequency == 2500
    for index, counts in enumerate(SEGMENTS):
        assert_near(slow.get_traces(index), signal.resample_poly(counts / 2 + 3, 1, 12, axis=0))
        np.testing.assert_allclose(slow.get_times(index), recording.get_times(index)[::12], rtol=1e-12)


@pytest.mark.parametrize("context", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_workers_save_the_same_samples(si, folder, recording, context):
    line = [LINE, "dspwhiten", ("dspmath", {"factors": np.arange(6)})]
    clean = gstdsp.spikeinterface.apply(recording.save(folder="raw"), line)
    saved = clean.save(folder="clean", n_jobs=2, chunk_size=7001, mp_context=context)
    clean.dump("clean.json")
    for copy in (saved, si.load("clean.json"), pickle.loads(pickle.dumps(clean))):
        assert copy.channel_ids.tolist() == IDS
        for index in range(2):
            np.testing.assert_array_equal(copy.get_traces(index), clean.get_traces(index))


def test_adc_delays_are_corrected_once(si, folder):
    known = recordings.spiking(32, 6000)
    raw = si.NumpyRecording([known.samples.astype("f4")], 30000.0)
    raw.set_property("inter_sample_shift", known.delays_frames)
    ours = gstdsp.spikeinterface.apply(raw, "dspphaseshift")
    assert_near(ours.get_traces(), gstdsp.read(folder).apply("dspphaseshift")[:])
    assert not ours.get_property("inter_sample_shift").any()
    theirs = si.phase_shift(raw.save(folder="raw"))
    for shifted in (ours, theirs, si.scale(theirs), theirs.save(folder="shifted")):
        assert not any(channel.delay for channel in gstdsp.Recording(shifted).channels)


def test_bad_channels_stay_out_of_a_later_line(recording):
    marked = gstdsp.spikeinterface.apply(recording, "dspchannels unusable=index:0")
    y = SEGMENTS[1] / 2 + 3
    referenced = gstdsp.spikeinterface.apply(marked, "dspreference statistic=mean").get_traces(1)
    assert_near(referenced[:, 1:], (y - y[:, 1:].mean(axis=1, keepdims=True))[:, 1:])


def test_shanks_are_groups(si):
    probe = peer("probeinterface").generate_multi_shank(num_shank=2, num_columns=1, num_contact_per_column=3)
    probe.set_device_channel_indices([5, 0, 3, 1, 2, 4])
    recording = si.NumpyRecording([SEGMENTS[1]], 30000.0)
    recording.set_probe(probe)
    assert [channel.group for channel in gstdsp.Recording(recording).channels] == [0, 1, 1, 0, 1, 0]


@pytest.fixture
def tetrodes(launch_on_cpu):
    launch_on_cpu(
        "dsptestsrc wave=cells probe=tetrodes channels=8 units=6 rate=20000 duration=20 truth-file=truth.csv",
        "! dspfilesink location=run.dat format=S16LE",
    )
    return read_truth("truth.csv")


def assert_finds_the_clear_units(truth, found):
    accuracies = score(truth, found, 20000).of(clear_units(truth, 12))
    assert len(accuracies) >= 3
    assert accuracies.min() >= 0.8


def test_sorting_a_path_equals_the_command(si, launch_on_cpu, tetrodes, capsys):
    sorting = gstdsp.sort("run.dat", "sorted", highpass=250, stop=15)
    assert "filters with dspiir highpass=250" in capsys.readouterr().err
    launch_on_cpu(program=["gst-dsp-sort", "run.dat", "command", "highpass=250", "stop=15"])
    assert files_in("sorted") | {"gst-dsp.json": b""} == files_in("command") | {"gst-dsp.json": b""}
    theirs = si.read_phy("command")
    np.testing.assert_array_equal(sorting.to_spike_vector(), theirs.to_spike_vector())
    for name in ("quality", "snr", "presence_ratio"):
        np.testing.assert_array_equal(sorting.get_property(name), theirs.get_property(name))
    with pytest.raises(OSError, match="overwrite"):
        gstdsp.sort("run.dat", "sorted")
    with pytest.raises(TypeError, match="read_events"):
        gstdsp.psth(sorting, events=[1.0])


def test_sorts_all_segments_of_a_spikeinterface_recording(si, tetrodes):
    counts, described = np.fromfile("run.dat", "<i2").reshape(-1, 8), gstdsp.read("run.dat")
    recording = si.NumpyRecording(np.split(counts, [150000]), 20000.0)
    recording.set_dummy_probe_from_locations(described.positions[:, :2])
    recording = recording.save(folder="binary")
    sorting = gstdsp.sort(recording, "sorted", progress=False)
    spikes = sorting.to_spike_vector()
    assert (sorting.get_num_segments(), sorting.has_recording()) == (2, True)
    frames = spikes["sample_index"] + 150000 * spikes["segment_index"]
    assert_finds_the_clear_units(tetrodes, {"frame": frames, "unit": spikes["unit_index"]})
    model = peer("phylib.io.model").load_model("sorted/params.py")
    np.testing.assert_array_equal(model.spike_samples, frames)
    np.testing.assert_array_equal(model.traces[149990:150010], counts[149990:150010])


def test_without_spikeinterface_the_sorting_is_a_record_array(tetrodes, monkeypatch):
    described = gstdsp.read("run.dat")
    with monkeypatch.context() as patch:
        patch.setattr(importlib.util, "find_spec", lambda name: None)
        spikes = gstdsp.sort(described[:], "sorted", rate=20000, positions=described.positions, progress=False)
    assert_finds_the_clear_units(tetrodes, spikes)


def test_a_sorting_that_fails_midway_leaves_nothing(tetrodes):
    class Failing:
        """It fails near its end, once the sorter has begun to write."""

        shape, dtype = (10**7, 4), np.dtype("f4")

        def __getitem__(self, frames):
            if list(Path().glob("sorted/*/spike_times.npy")):
                raise KeyboardInterrupt
            return np.random.default_rng(0).standard_normal((frames.stop - frames.start, 4), "f4")

    with pytest.raises(KeyboardInterrupt):
        gstdsp.sort(Failing(), "sorted", rate=30000, calibration=1, progress=False)
    assert "sorted" not in os.listdir()


def test_physical_units_are_kept_or_become_microvolts(si):
    recording = si.NumpyRecording(np.full((100, 2), 10, "i2"), 1000)
    recording.set_property("gain_to_physical_unit", [2.0, 3.0])
    recording.set_property("physical_unit", ["mV", "pA"])
    lazy = gstdsp.Recording(recording)
    assert (lazy[0].tolist(), [channel.unit for channel in lazy.channels]) == ([20000, 30], ["uV", "pA"])


def test_one_array_cannot_hold_several_segments(si):
    with pytest.raises(ValueError, match="select_segments"):
        gstdsp.iir(si.NumpyRecording([np.zeros((100, 2))] * 2, 1000), highpass=10)


def test_the_two_sides_of_a_pause_are_filtered_apart(recording):
    jitter_s = np.random.default_rng(0).uniform(-1, 1, 70001) / 30000
    recording.set_times(10 + np.arange(70001) / 30000 + jitter_s + 5 * (np.arange(70001) >= 24000), 0)
    clean = gstdsp.spikeinterface.apply(recording, LINE)
    assert_near(clean.get_traces(0), np.vstack([cleaned(part) for part in np.split(SEGMENTS[0], [24000])]))
    assert_near(clean.get_traces(1), cleaned(SEGMENTS[1]))
    slow = gstdsp.spikeinterface.apply(recording, "dspresample rate=2500 edge=zeros")
    parts = [signal.resample_poly(part / 2 + 3, 1, 12, axis=0) for part in np.split(SEGMENTS[0], [24000])]
    assert_near(slow.get_traces(0), np.vstack(parts))
    np.testing.assert_allclose(slow.get_times(0), recording.get_times(0)[::12], rtol=1e-12)


def test_times_to_blank_need_one_segment(recording):
    with pytest.raises(ValueError, match="which segment"):
        gstdsp.spikeinterface.apply(recording, "dspblank times=10.5")
