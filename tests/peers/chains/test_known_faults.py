"""Checks that we do not have bugs that other tools have had. Each test names the report on github.com."""

import os

import numpy as np
import pytest

import expected
import lab_files
import recordings
import tables
from agreement import assert_close, places
from recordings import NEUROPIXELS_GAIN


def test_a_low_band_pass_has_no_seams_between_blocks(launch, request):
    """SpikeInterface/spikeinterface/issues/4013"""
    rate_hz = 30000 if request.config.getoption("full") else 1000
    time_s = np.arange(10 * rate_hz)[:, None] / rate_hz
    recording = recordings.npy("in", 100 * np.sin(2 * np.pi * 8 * time_s) + 500, rate_hz)
    band_pass = "dspiir highpass=5 lowpass=200 zero-phase=true"
    for ours in launch.signals(*(f"{recording.source} block-frames={n} ! {band_pass}" for n in (1, 37, 30000))):
        assert_close(ours, expected.iir(recording, 5, 200, zero_phase=True), recording)


def test_no_spike_is_lost_or_doubled_at_a_block_border(launch):
    """MouseLand/Kilosort/issues/594"""
    frames = 150 + 301 * np.arange(300)
    samples = np.random.default_rng(0).uniform(-1, 1, (frames[-1] + 150, 1))
    samples[frames] = -20
    [ours] = launch.events(f"{recordings.npy('in', samples).source} block-frames=300 ! dspdetect")
    np.testing.assert_array_equal(ours["frame"], frames)


def test_nothing_is_reported_past_the_end(launch):
    """MouseLand/Kilosort/issues/1031"""
    counts = recordings.spiking_counts(1001, 8)
    counts[-3:] = -20000
    launch(
        f"{recordings.neuropixels('in', counts).source} block-frames=1000 ! dspphaseshift",
        "! dspiir highpass=300 zero-phase=true ! tee name=t ! queue ! dspfilesink location=out.npy",
        "t. ! queue ! dspdetect border=0 screen=false ! dspeventsink location=events.npy",
    )
    assert np.load("out.npy").shape == (1001, 8)
    assert np.load("events.npy")["frame"].max() < 1001


def test_a_reference_does_not_overflow(launch):
    """SpikeInterface/spikeinterface/issues/2312"""
    np.full((10, 384), 100, "<i2").tofile("flat.raw")
    np.array([32767, -32768, -32768], "<i2").tofile("extreme.raw")
    extreme = "dspfilesrc location=extreme.raw channels=3 rate=30000 ! dspreference"
    run = launch(
        "dspfilesrc location=flat.raw channels=384 rate=30000 ! dspreference statistic=mean",
        f"! dspfilesink location=flat.npy {extreme} ! dspfilesink location=extreme.npy",
        f"{extreme} ! dspdownload format=S16LE ! filesink location=clipped.raw",
    )
    np.testing.assert_allclose(np.load("flat.npy"), np.zeros((10, 384)), atol=100 * expected.TOLERANCE)
    assert np.load("extreme.npy").tolist() == [[65535, 0, 0]]
    assert np.fromfile("clipped.raw", "<i2").tolist() == [32767, 0, 0]
    assert run.count_in_last_warning("dspdownload0") == 1


def test_a_cast_rounds_to_nearest(launch):
    """SpikeInterface/spikeinterface/pull/2189"""
    source = recordings.npy("in", [[11.98, -11.98, 0.6, -0.6]]).source
    launch(f"{source} ! dspdownload format=S16LE gain=1 ! filesink location=out.raw")
    assert np.fromfile("out.raw", "<i2").tolist() == [12, -12, 1, -1]


def test_the_sync_word_stays_out_of_the_reference(launch):
    """cortex-lab/neuropixels/issues/27"""
    words = [0, 64, 0, 64, 0xFFFF]
    counts = np.array([[1, 2, 30, word] for word in words], "<u2").view("<i2")
    source = recordings.neuropixels("in", counts, sync_words=1).source
    launch(f"{source} ! dspreference ! dspdownload format=S16LE ! filesink location=out.raw")
    ours = np.fromfile("out.raw", "<i2").reshape(-1, 4)
    assert ours[:, :3].tolist() == [[-1, 0, 28]] * 5
    assert ours[:, 3].view("<u2").tolist() == words


@pytest.mark.parametrize(("electrodes", "sync_words"), [(4, 0), (4, 1), (1536, 4)])
def test_only_saved_sync_words_are_dropped(launch_on_cpu, electrodes, sync_words):
    """NeuralEnsemble/python-neo/issues/1321"""
    recording = recordings.neuropixels("in", recordings.spiking_counts(5, electrodes + sync_words), sync_words)
    by_default, everything = launch_on_cpu.signals(recording.source.removesuffix(" select=all"), recording.source)
    np.testing.assert_array_equal(by_default, recording.samples[:, :electrodes])
    np.testing.assert_array_equal(everything, recording.samples)


@pytest.mark.parametrize(
    ("keys", "microvolts"),
    [
        ({}, 302.734),
        ({"imDatPrb_type": 24, "imDatPrb_pn": "NP2010", "imAiRangeMax": 0.5, "imMaxInt": 8192}, 76.294),
    ],
)
def test_the_gain_of_a_2_0_probe_goes_by_its_type(launch_on_cpu, keys, microvolts):
    """NeuralEnsemble/python-neo/issues/1846"""
    [ours] = launch_on_cpu.signals(
        recordings.neuropixels("in", np.full((1, 4), 100), imChan0apGain=None, **keys).source
    )
    np.testing.assert_allclose(ours, np.full((1, 4), microvolts), rtol=expected.TOLERANCE)


@pytest.mark.parametrize("bad", [None, np.nan, np.inf])
def test_whitening_survives_dead_and_equal_channels_and_a_bad_sample(launch, bad):
    """SpikeInterface/spikeinterface/issues/718"""
    samples = np.random.default_rng(0).normal(0, 10, (20000, 8)).astype("f4")
    samples[:, 0] = 0
    samples[5000, 4] = samples[4999, 4]
    samples[:, 2] = samples[:, 1]
    clean = recordings.npy("clean", samples)
    samples[5000, 4] = bad or samples[4999, 4]
    source = recordings.npy("in", samples).source
    run = launch(
        f"{source} ! dspwhiten ! dspfilesink location=white.npy",
        f"{source} ! dspiir highpass=300 ! dspfilesink location=filtered.npy",
    )
    white = np.load("white.npy")
    assert np.isfinite(white).all()
    assert not white[:, 0].any()
    np.testing.assert_allclose(white[:, 3:].var(axis=0), 1, atol=1e-3)
    assert_close(np.load("filtered.npy"), expected.iir(clean, highpass=300), clean)
    assert sum("NaN" in warning for warning in run.warnings) == (2 if bad else 0)


@pytest.mark.parametrize(("size", "extra_bytes"), [(None, 7), (770000, 7), (None, 0), (770000, 0), (7700, 0)])
def test_a_cut_file_yields_its_whole_frames_and_one_warning(launch_on_cpu, size, extra_bytes):
    """billkarsh/SpikeGLX/issues/29"""
    recording = recordings.neuropixels("in", recordings.spiking_counts(100, 385), fileSizeBytes=size)
    with open("in_g0_t0.imec0.ap.bin", "ab") as file:
        file.write(bytes(extra_bytes))
    run = launch_on_cpu(f"{recording.source} block-frames=30 ! dspfilesink location=out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), recording.samples)
    assert len(run.warnings) == 1


def test_times_follow_the_calibrated_rate(launch_on_cpu):
    """m-beau/NeuroPyxels/issues/352"""
    pulse = 108001271
    source = recordings.neuropixels("in", np.zeros((1, 1)), imSampRate="30000.352941", fileSizeBytes=None).source
    with open("in_g0_t0.imec0.ap.bin", "wb") as file:
        file.seek(2 * pulse)
        file.write(np.array([-100] + [0] * 100, "<i2").tobytes())
    np.save("noise.npy", [NEUROPIXELS_GAIN])
    launch_on_cpu(f"{source} ! dspdetect noise-file=noise.npy ! dspeventsink location=out.csv")
    rows = np.genfromtxt("out.csv", delimiter=",", names=True, ndmin=1)
    assert places(rows) == [(pulse, 0)]
    assert rows["time"][0] == pytest.approx(3600.00001, abs=1e-5)


def test_amplitudes_survive_a_trip_through_integers(launch):
    """SpikeInterface/spikeinterface/issues/3625"""
    recordings.write_spikeglx("in.imec0.ap.bin", np.array([[50, 25]]), recordings.np1_keys([500, 250], sync_words=0))
    source = "dspfilesrc location=in.imec0.ap.bin select=1,0"
    launch(
        f"{source} ! dspupload ! dspdownload format=S16LE ! tee name=t ! queue ! filesink location=out.raw",
        "t. ! queue ! dspfilesink location=out.npy",
    )
    assert np.fromfile("out.raw", "<i2").tolist() == [25, 50]
    assert np.load("out.npy").tolist() == [[117.1875, 117.1875]]


def test_bit_volts_means_volts_for_an_adc_input(launch_on_cpu):
    """open-ephys/plugin-GUI/issues/472"""
    channels = [("CH1", 0.195, ""), ("CH2", 0.195, ""), ("ADC1", 0.00015258789, "")]
    source = tables.source(lab_files.open_ephys("node", np.array([[1000, 0, 1000]]), channels))
    read, referenced = launch_on_cpu.signals(source, f"{source} ! dspreference statistic=mean")
    np.testing.assert_allclose(read, [[195, 0, 0.15258789]], rtol=expected.TOLERANCE)
    np.testing.assert_allclose(referenced, [[97.5, -97.5, 0.15258789]], rtol=expected.TOLERANCE)


def test_a_bdf_file_without_a_record_count_keeps_its_triggers(launch_on_cpu):
    """mne-tools/mne-python/issues/4028"""
    full = (-(2**23), 2**23 - 1)
    signals = [
        lab_files.edf_signal("Cz", [[-1, 0, 1, 2]] * 3, physical=full, digital=full),
        lab_files.edf_signal("Status", [[0, 5, 0, -1]] * 3, "Boolean", physical=(-262144, 262143), digital=full),
    ]
    lab_files.edf("in.bdf", signals, records=-1)
    os.truncate("in.bdf", os.path.getsize("in.bdf") - 12)
    [warning] = launch_on_cpu("dspfilesrc location=in.bdf select=all ! dspfilesink location=out.npy").warnings
    assert "2 whole records" in warning
    assert np.load("out.npy").tolist() == [[-1, 0], [0, 5], [1, 0], [2, 0xFFFFFF]] * 2


@pytest.mark.parametrize("location", ["out.bin", "out.dat", "out.npy", "out.wav", "out.zarr"])
def test_amplitudes_survive_a_file_of_integers(launch_on_cpu, location):
    """SpikeInterface/spikeinterface/issues/3625"""
    recordings.write_spikeglx("in.imec0.ap.bin", np.array([[50, 25]]), recordings.np1_keys([500, 250], sync_words=0))
    launch_on_cpu(f"dspfilesrc location=in.imec0.ap.bin select=1,0 ! dspfilesink location={location} format=S16LE")
    assert launch_on_cpu.signals(tables.source(location))[0].tolist() == [[117.1875, 117.1875]]
