"""Runs the scripts under examples/, and checks what they write."""

import subprocess

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

import expected
import recordings
from agreement import assert_close, assert_near
from project import ROOT

EXAMPLES = ROOT / "examples"


def run(launch, name, *arguments):
    assert "gst-launch-1.0 -e" in launch(program=[str(EXAMPLES / name), *arguments]).stdout


def test_one_pass_writes_the_cleaned_band_with_its_sync_word_and_the_lfp(launch):
    recording = recordings.spiking(385, 3000)
    run(launch, "clean-and-lfp", "spiking385x3000_g0_t0.imec0.ap.bin")
    shifted = recording.holding(launch.signals(f"{recording.source} ! dspphaseshift")[0])
    filtered = recording.holding(expected.iir(shifted, highpass=300, order=3, zero_phase=True))
    assert_close(np.load("cleaned.npy"), expected.reference(filtered), recording)
    assert_near(np.load("lfp.npy"), signal.resample_poly(shifted.samples[:, :384], 1, 12, padtype="edge"))


def test_eeg_band_power_finds_the_alpha_rhythm_under_hum_and_a_common_drift(launch):
    time = np.arange(5000)[:, None] / 250
    x = 300 * np.sin(2 * np.pi * 50 * time) * [1, 2, 3] + 100 * np.sin(2 * np.pi * 6 * time) + [900, 0, -400]
    recordings.npy("eeg", x + 20 * np.sin(2 * np.pi * 10 * time) * [1, 0, 0], 250)
    run(launch, "eeg-band-power", "eeg.npy", "0-1,1-2", "rate=250")
    # A sine of amplitude 20 has the power 200.
    np.testing.assert_allclose(np.load("band-power.npy")[5:], np.tile([0, 200, 0, 0, 0, 0], (12, 1)), atol=0.1)


def test_each_spike_fires_once_on_its_tetrode(launch):
    x = np.random.default_rng(0).normal(0, 10, (30000, 64))
    shape = np.outer(-np.exp(-((np.arange(-15, 16) / 4) ** 2)), [200, 400, 150, 250])
    # Two tetrodes fire in the same frames.
    wanted = [(frame, 4 * tetrode + 1) for frame in range(1000, 29000, 1500) for tetrode in (0, 2)]
    for frame, channel in wanted:
        x[frame - 15 : frame + 16, channel - 1 : channel + 3] += shape
    x.round().astype("<i2").tofile("tetrodes.dat")
    run(launch, "tetrodes", "tetrodes.dat", "channels=64", "rate=30000")
    found = np.genfromtxt("tetrode-spikes.csv", delimiter=",", names=True)
    assert list(zip(found["frame"].round(-1), found["channel"], strict=True)) == wanted


@pytest.mark.parametrize("degrees", [30, -30])
def test_a_beam_passes_its_direction_and_has_a_null_where_the_array_does(launch, degrees):
    # Eight microphones half a wavelength apart cancel a wave from where the sine of the angle differs by 1.
    hz, spacing_m, rate_hz = 3430, 0.05, 48000
    time = np.arange(9600)[:, None] / rate_hz
    lead_s = np.arange(8) * spacing_m * np.sin(np.radians(degrees)) / 343
    waves = 0.3 * np.sin(2 * np.pi * hz * (time + lead_s)) + 0.6 * np.cos(2 * np.pi * hz * (time - lead_s))
    wavfile.write("row.wav", rate_hz, waves.astype("f4"))
    run(launch, "microphone-beam", "row.wav", "8", str(spacing_m), str(degrees))
    wanted = 0.3 * np.sin(2 * np.pi * hz * (time[:, 0] + lead_s.min()))
    assert np.abs(wavfile.read("beam.wav")[1] - wanted)[100:-100].max() <= 1e-3 * 0.9


def test_an_example_without_arguments_says_how_to_use_it():
    done = subprocess.run([EXAMPLES / "tetrodes"], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("usage: examples/tetrodes FILE")


def test_bci_features_are_counts_and_band_power_on_one_grid(launch):
    recording = recordings.npy(
        "array", recordings.spiking_counts(12000, 8, offset=0) * np.where(np.arange(12000) % 700 < 9, 3, 1)[:, None]
    )
    run(launch, "bci-features", "array.npy", "rate=30000")
    band = recording.holding(expected.iir(recording, 250, 5000, order=4))
    must, may = expected.events(band, np.sqrt(np.mean(band.samples**2, axis=0)), threshold=4.5, radius=0)
    counts = np.zeros((20, 8))
    for frame, channel in must:
        counts[frame // 600, channel] += 1
    ours = np.load("bci-features.npy")
    assert must == may != set()
    np.testing.assert_array_equal(ours[:, :8], counts)
    assert_near(ours[:, 8:], np.mean(expected.windows(band, 600, 600) ** 2, axis=2))


def test_an_example_uses_the_plugin_that_is_there_and_overwrites_only_when_told(launch_on_cpu):
    np.random.default_rng(0).normal(0, 10, (3000, 4)).astype("<i2").tofile("t.dat")
    program = [str(EXAMPLES / "tetrodes"), "t.dat", "channels=4", "rate=30000"]
    elsewhere = {"DSP_BUILD_DIR": "/dev/null/build"}
    launch_on_cpu(program=program, environment=elsewhere)
    assert "overwrite" in launch_on_cpu.attempt(program=program, environment=elsewhere).error
    launch_on_cpu(program=program, environment=elsewhere | {"OVERWRITE": "1"})
