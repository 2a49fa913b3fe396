"""A detector that reads a saved, filtered signal copes with the faults of its raw samples."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import gstdsp
from agreement import assert_near

RATE, BROKEN = 30000, 3
BAND = "dspiir highpass=300 lowpass=6000 zero-phase=true"
MEAN = "dspreference statistic=mean"
DETECT = "dspdetect radius=0 threshold=8"


def noise(frames=90000, channels=8):
    return np.random.default_rng(0).normal(0, 10, (frames, channels))


def hum(frames):
    return 1e5 * np.sin(np.arange(frames) / 600 * 2 * np.pi)


def raw(samples, dtype="<i2"):
    np.save("in.npy", np.clip(samples.round(), -32768, 32767).astype(dtype))
    return f"dspfilesrc location=in.npy rate={RATE}"


def routes(launch, source, stages):
    """The stages in one pipeline, and with a file after each of them."""
    chains = [" ! ".join([source, *stages])]
    for count in range(1, len(stages) + 1):
        launch(" ! ".join([source, *stages[:count], f"dspfilesink location={count}.npy"]))
        chains.append(" ! ".join([f"dspfilesrc location={count}.npy", *stages[count:]]))
    return chains


@pytest.mark.parametrize("stages", [[BAND, MEAN], [MEAN, BAND], [BAND, "dspreference", "dspwhiten"]], ids=" ! ".join)
def test_the_ringing_of_a_saturated_electrode_gives_no_spikes_on_those_it_is_mixed_into(launch, stages):
    samples = noise() + np.random.default_rng(1).normal(0, 10, (90000, 1))
    samples[30000:36000, BROKEN] = 32767
    for spikes in launch.events(*(f"{chain} ! {DETECT}" for chain in routes(launch, raw(samples), stages))):
        assert len(spikes) == 0


@pytest.mark.parametrize("stages", [[BAND, MEAN], ["dspreference", BAND]], ids=" ! ".join)
def test_an_electrode_that_swings_costs_the_others_no_spikes(launch, stages):
    samples, frames = noise(channels=16), np.arange(32000, 58000, 450)
    samples[frames, 2] -= 400
    samples[30000:60000, BROKEN] = hum(30000)
    for spikes in launch.events(*(f"{chain} ! {DETECT}" for chain in routes(launch, raw(samples), stages))):
        assert spikes[["frame", "channel"]].tolist() == [(frame, 2) for frame in frames]


def test_a_clipped_channel_that_stays_in_a_saved_mean_makes_the_others_blind(launch_on_cpu):
    samples = noise(180000)
    samples[100::600, 2] -= 400
    samples[90000:, BROKEN] = hum(90000)
    stages = f"{DETECT} calibration=1 ! dsppsth times=1,2,4,5 before=0 after=0.2 bin=0.2"
    chains = routes(launch_on_cpu, raw(samples, "<f4"), [BAND, MEAN])
    for [rates] in launch_on_cpu.events(*(f"{chain} ! {stages}" for chain in chains)):
        assert_near(rates["mean"], 50.0 * (np.arange(8) == 2)[None])


@pytest.mark.parametrize(("dtype", "options"), [("<f4", ""), ("<i2", "screen=false")])
def test_a_clipped_channel_stays_in_a_saved_mean_if_it_has_no_rails_or_if_told(launch_on_cpu, dtype, options):
    samples = noise(9000)
    samples[:, BROKEN] = hum(9000)
    launch_on_cpu(f"{raw(samples, dtype)} gain=1 ! {MEAN} ! dspfilesink location=out.npy {options}")
    stored = np.load("in.npy").astype(float)
    assert_near(np.load("out.npy"), stored - stored.mean(axis=1, keepdims=True))


def test_a_saved_mean_without_an_electrode_comes_with_a_warning(launch_on_cpu):
    samples = noise(9000)
    samples[:, BROKEN] = hum(9000)
    run = launch_on_cpu(f"{raw(samples)} ! {MEAN} ! dspfilesink location=out.npy")
    stored = np.load("in.npy")[600:].astype(float)
    assert_near(np.load("out.npy")[600:], stored - np.delete(stored, BROKEN, axis=1).mean(axis=1, keepdims=True))
    assert any("swung from rail to rail" in warning for warning in run.warnings)
    assert not launch_on_cpu(f"{raw(samples)} ! {BAND} ! dspfilesink location=unmixed.npy").warnings


def test_clipped_sound_is_mixed_as_it_is(launch_on_cpu):
    counts = np.clip(noise(9000, 2) + hum(9000)[:, None], -32768, 32767).astype("<i2")
    wavfile.write("in.wav", RATE, counts)
    np.save("mono.npy", [[0.5, 0.5]])
    chains = routes(launch_on_cpu, "dspfilesrc location=in.wav", ["dspmath factor=2", "dspmix matrix-file=mono.npy"])
    for ours in launch_on_cpu.signals(*chains[1:]):
        assert_near(ours, counts.sum(axis=1, keepdims=True) / 32768)


def test_whitening_is_learned_from_the_same_mixture_that_is_saved(launch_on_cpu):
    samples = noise()
    samples[:, BROKEN] = np.clip(samples[:, BROKEN] + hum(90000) / 50, -1000, 1000)
    np.save("pairs.npy", np.eye(8) + 0.1)
    launch_on_cpu(f"{raw(samples, '<f4')} ! dspmix matrix-file=pairs.npy ! dspwhiten ! dspfilesink location=out.npy")
    np.testing.assert_allclose(np.load("out.npy").std(axis=0), 1, atol=0.1)


def test_a_mixture_of_a_saved_file_goes_on_without_an_electrode_that_swings(launch_on_cpu):
    samples, frames = noise(), np.arange(32000, 58000, 450)
    samples[frames, 2] -= 800
    samples[30000:60000, BROKEN] = hum(30000)
    np.save("mean.npy", np.full((1, 8), 1 / 8))
    chains = routes(launch_on_cpu, raw(samples), [BAND, "dspmix matrix-file=mean.npy"])
    for spikes in launch_on_cpu.events(*(f"{chain} ! {DETECT}" for chain in chains)):
        assert spikes["frame"].tolist() == frames.tolist()


def test_a_swing_in_a_saved_veto_shuts_a_gate_only_for_its_time(launch_on_cpu):
    veto, samples, frames = noise(channels=1), noise(channels=1), np.arange(1500, 90000, 3000)
    veto[60000:66000, 0] = hum(6000)
    launch_on_cpu(f"{raw(veto)} ! dspiir highpass=300 ! dspfilesink location=veto.npy")
    samples[frames] -= 400
    launch_on_cpu(
        f"{raw(samples)} ! {DETECT} ! dspgate name=gate veto-level=500 refractory=0.01 ! dspeventsink location=out.npy",
        "dspfilesrc location=veto.npy ! gate.veto",
    )
    passed = np.load("out.npy")["frame"]
    assert set(frames[(frames > 30000) & (frames < 59000)]) <= set(passed) <= set(frames[abs(frames - 63000) > 3000])


def test_an_electrode_that_is_dead_from_the_start_gives_no_spikes_with_a_noise_file(launch_on_cpu):
    samples = noise()
    samples[1500::3000] += 400
    samples[:, BROKEN] = 0
    np.save("noise.npy", np.full(8, 10.0))
    chains = routes(launch_on_cpu, f"{raw(samples)} gain=1", ["dspreference", BAND])
    for spikes in launch_on_cpu.events(*(f"{chain} ! {DETECT} noise-file=noise.npy" for chain in chains)):
        assert len(spikes) == 0


@pytest.mark.parametrize("dtype", ["<i2", "<f4"])
def test_a_bipolar_pair_is_blind_while_one_of_its_electrodes_swings(launch_on_cpu, dtype):
    samples, frames = noise(180000), np.arange(100, 180000, 600)
    samples[frames, 2] -= 400
    samples[90000:, BROKEN] = hum(90000)
    np.save("pair.npy", [[0, 0, 1, -1, 0, 0, 0, 0]])
    chains = routes(launch_on_cpu, raw(samples, dtype), [BAND, "dspmix matrix-file=pair.npy"])
    stages = f"{DETECT} calibration=1 ! dsppsth times=1,2,4,5 before=0 after=0.2 bin=0.2"
    for [rates] in launch_on_cpu.events(*(f"{chain} ! {stages}" for chain in chains)):
        assert_near(rates["mean"], np.full((1, 1), 50.0))


@pytest.mark.parametrize("stages", [[BAND, MEAN], [BAND, "dspwhiten calibration=1"]], ids=" ! ".join)
@pytest.mark.parametrize("broken", [[BROKEN], [3, 7, 11]])
def test_beside_electrodes_that_a_stimulus_saturates_spikes_are_lost_only_in_blind_time(launch_on_cpu, stages, broken):
    """Otherwise a PSTH would show an excitation or an inhibition. The levels are fixed, lest the ringing raise them."""
    samples = noise(150000, 16) + np.random.default_rng(1).normal(0, 5, (150000, 1))
    is_spike = np.zeros(samples.shape, bool)
    for channel in np.setdiff1d(range(16), broken):
        is_spike[1000 + channel * 19 : -1000 : 300, channel] = True
    samples -= 300 * is_spike
    for onset in range(35000, 150000, 15037):
        samples[onset : onset + 600, broken] = 32767
    chains = routes(launch_on_cpu, raw(samples), stages)
    launch_on_cpu(f"{chains[0]} ! {DETECT} calibration=1 save-file=noise.npy ! fakesink")
    for chain in chains:
        launch_on_cpu(f"{chain} ! {DETECT} noise-file=noise.npy ! dspeventsink location=spikes.npy overwrite=true")
        spikes = gstdsp.read_events("spikes.npy")
        is_found, is_blind = np.zeros((2, *samples.shape), bool)
        is_found[spikes.frame, spikes.channel] = True
        for first, end, channel in spikes.blind:
            is_blind[first:end, slice(None) if channel is None else channel] = True
        assert np.sum(is_found & ~is_spike) == np.sum(is_spike & ~is_found & ~is_blind) == 0
        assert is_blind.mean() < 0.1


def test_an_artefact_on_a_whole_probe_takes_few_entries(launch_on_cpu):
    samples = noise(channels=64)
    samples[30000:30024] = 32767
    launch_on_cpu(f"{raw(samples)} ! {BAND} ! dspwhiten neighbours=8 ! dspfilesink location=out.npy")
    faults = json.loads(Path("out.npy.json").read_text())["faults"]
    [[first, length]] = faults["ringing"]
    assert first < 30000 < 30024 < first + length
    assert "crosstalk" not in faults


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
def test_a_slice_of_a_saved_file_knows_its_dead_electrodes(launch_on_cpu):
    wave = np.cos(np.arange(120000) / 10)[:, None]
    samples = 100 * wave * (40 + np.arange(8) ** 2)
    samples[50000:70000, BROKEN] = 0
    launch_on_cpu(f"{raw(samples)} gain=1 ! {MEAN} ! dspfilesink location=out.npy")
    density = gstdsp.read("out.npy", select="1-7").apply("dspcsd spacing=20")
    # From µV/µm² to µA/mm³ at 0.3 S/m. Rounding moves a second difference by up to two counts.
    np.testing.assert_allclose(density[60000:80000], np.tile(-0.75 * 200 * wave[60000:80000], 5), atol=0.75 * 2)
