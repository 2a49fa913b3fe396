"""dspsort, on simulated recordings whose spikes are known."""

import json
from pathlib import Path

import numpy as np
import pytest

from sorting_scores import clear_units, read_truth, score

TETRODES = "wave=cells probe=tetrodes channels=8 units=6 rate=20000 duration=20"
SHANK = "wave=cells channels=32 units=16 rate=20000 duration=45 seed=2"
# The true units from this size on must be found.
CLEAR_SIGMA = 12


def simulated(options):
    return f"dsptestsrc {options} truth-file=truth.csv overwrite=true"


def check(found, rate_hz=20000, truth=None):
    """Nine in ten of the clear units are well detected, and at most one unit in ten is false or redundant."""
    truth = read_truth("truth.csv") if truth is None else truth
    scored = score(truth, found, rate_hz)
    accuracies = scored.of(clear_units(truth, CLEAR_SIGMA))
    assert len(accuracies) >= 3
    assert np.sum(accuracies < 0.8) <= len(accuracies) // 10, accuracies
    assert scored.junk <= np.ceil(len(scored.true) / 10)
    return scored


def write_raw(samples, name="raw.npy"):
    """Returns the source for samples that were made from those of TETRODES."""
    np.save(name, samples.astype("<f4"))
    rows = [f"{20 * (i % 2) + 500 * (i // 4)},{20 * (i // 2 % 2)}" for i in range(samples.shape[1])]
    Path("probe.csv").write_text("\n".join(["x,y", *rows]))
    return f"dspfilesrc location={name} rate=20000 probe-file=probe.csv"


@pytest.mark.slow("vulkan")
def test_follows_units_through_drift_and_jumps(launch):
    (found,) = launch.events(f"{simulated(f'{SHANK} drift=8 drift-period=40 jump=12 jump-interval=20')} ! dspsort")
    check(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "rate_hz"),
    [
        ("channels=64 drift=20 drift-period=100", 30000),
        ("channels=64 drift=80 drift-period=200", 30000),
        ("probe=neuropixels-2 channels=96 drift=10 drift-period=100", 30000),
        ("probe=neuropixels-ultra channels=128", 30000),
        ("probe=linear channels=16", 15000),
        ("probe=tetrodes channels=16", 40000),
        ("probe=utah channels=16 units=16", 30000),
    ],
)
def test_needs_no_setting_for_any_kind_of_probe(launch_on_cpu, options, rate_hz):
    source = simulated(f"wave=cells {options} rate={rate_hz} duration=90 seed=5")
    check(*launch_on_cpu.events(f"{source} ! dspsort"), rate_hz)


@pytest.mark.slow("vulkan")
def test_the_same_run_gives_the_same_bytes(launch):
    (first,) = launch.events(f"{simulated(TETRODES)} ! dspsort")
    (second,) = launch.events(f"dsptestsrc {TETRODES} ! dspsort")
    assert first.tobytes() == second.tobytes()
    check(first)


def test_no_spike_is_lost_or_doubled_at_the_borders_of_blocks(launch_on_cpu):
    chains = [f"dsptestsrc {TETRODES} block-frames={frames} ! dspsort" for frames in (333, 50000)]
    small, large = launch_on_cpu.events(*chains)
    assert np.array_equal(small[["frame", "unit"]], large[["frame", "unit"]])


def test_a_spike_has_the_frame_channel_and_amplitude_of_its_peak(launch_on_cpu):
    source = f"dsptestsrc {TETRODES}"
    (found,) = launch_on_cpu.events(f"{source} ! dspsort")
    (filtered,) = launch_on_cpu.signals(f"{source} ! dspiir highpass=300 order=3 zero-phase=true")
    for unit in np.unique(found["unit"]):
        own = found[(found["unit"] == unit) & (found["frame"] > 5) & (found["frame"] < len(filtered) - 5)]
        mean = np.mean([filtered[frame - 5 : frame + 6] for frame in own["frame"]], axis=0)
        frame, channel = np.unravel_index(np.abs(mean).argmax(), mean.shape)
        assert abs(frame - 5) <= 1
        assert abs(mean[5, own["channel"][0]]) > 0.9 * abs(mean[frame, channel])
        assert own["amplitude"].mean() == pytest.approx(mean[5, own["channel"][0]], rel=0.1)


def test_an_input_that_cannot_be_read_twice_is_held(launch_on_cpu):
    check(*launch_on_cpu.events(f"{simulated(TETRODES)} ! identity ! dspsort"))


def test_electrodes_without_positions_are_one_bundle(launch_on_cpu):
    (samples,) = launch_on_cpu.signals(simulated("wave=cells probe=tetrodes channels=4 units=4 rate=20000 duration=20"))
    np.save("plain.npy", samples)
    check(*launch_on_cpu.events("dspfilesrc location=plain.npy rate=20000 ! dspsort"))


@pytest.mark.parametrize("source", ["wave=noise channels=16 rate=20000 duration=8", f"{TETRODES} units=0 far-cells=0"])
def test_noise_has_no_units(launch_on_cpu, source):
    assert len(launch_on_cpu.events(f"dsptestsrc {source} ! dspsort")[0]) == 0


def test_a_flat_recording_has_no_units_and_says_why(launch_on_cpu):
    run = launch_on_cpu(f"{write_raw(np.zeros((40000, 4)))} ! dspsort ! dspeventsink location=out.npy")
    assert len(np.load("out.npy")) == 0
    assert any("4 of 4 electrodes are left out" in warning for warning in run.warnings)


def test_artefacts_dropouts_and_bad_channels_make_no_units(launch_on_cpu):
    (samples,) = launch_on_cpu.signals(simulated(TETRODES))
    random = np.random.default_rng(0)
    is_sound = np.ones(len(samples), bool)
    for start in random.integers(0, len(samples) - 2000, 12):
        samples[start : start + 1000] += random.normal(0, 800, (1000, 8))
        is_sound[start - 100 : start + 1100] = False
    samples[100000:110000] = 0
    is_sound[99800:110200] = False
    # A third tetrode, with a dead wire and a noisy one.
    samples = np.column_stack([samples, random.normal(0, [10, 10, 0, 300], (len(samples), 4))])
    (found,) = launch_on_cpu.events(f"{write_raw(samples)} ! dspsort")
    truth = read_truth("truth.csv")
    check(found, truth=truth[is_sound[truth["frame"]] | np.isin(truth["frame"], found["frame"])])
    assert np.sum(~is_sound[found["frame"]]) <= np.sum(~is_sound[truth["frame"]])
    assert found["channel"].max() < 8


def with_a_short_swing(counts):
    """Too short for the electrode to be left out."""
    hum = 1e5 * np.sin(2 * np.pi * 50 / 20000 * np.arange(16000))
    counts[100000:116000, 13] = np.clip(hum, -32768, 32767)


def with_pulses(counts):
    for start in range(10000, 390000, 19000):
        counts[start : start + 40] += np.outer(np.exp(-np.arange(40) / 8), np.linspace(700, 3500, 16))


@pytest.mark.parametrize("spoil", [with_a_short_swing, with_pulses])
def test_brief_and_large_disturbances_cost_no_units(launch_on_cpu, spoil):
    (counts,) = launch_on_cpu.signals(simulated("wave=cells probe=linear channels=16 units=10 rate=20000 duration=20"))
    spoil(counts)
    np.save("raw.npy", counts.round().astype("<i2"))
    np.savetxt("probe.txt", np.column_stack([np.zeros(16), 25 * np.arange(16)]))
    check(*launch_on_cpu.events("dspfilesrc location=raw.npy rate=20000 gain=1 probe-file=probe.txt ! dspsort"))


def with_mean_reference(samples):
    return samples - samples.mean(axis=1, keepdims=True)


def with_a_wire_that_dies(samples):
    samples[len(samples) // 2 :, 3] = 0
    return samples


def with_a_wire_that_turns_noisy(samples):
    samples[-100000:, 3] += np.random.default_rng(0).normal(0, 100, 100000)
    return samples


def with_mains_harmonics(samples):
    phases = 2 * np.pi * 50 * np.arange(len(samples)) / 20000
    return samples + np.outer(
        sum(100 / order * np.sin(order * phases) for order in range(1, 12, 2)), [1, 0.8, 1.1, 0.6]
    )


def planted_cells(synchronous=0):
    """Three cells on a tetrode. That share of the first one's spikes have one of the second within 0.3 ms."""
    random = np.random.default_rng(1)
    samples, lags = random.normal(0, 10, (600000, 4)), np.arange(-20, 40)
    trains = [np.cumsum(random.integers(100, 5000, 210)) + 100 for _ in range(3)]
    partners = trains[0][random.random(210) < synchronous]
    is_free = np.abs(trains[1][:, None] - partners).min(axis=1, initial=1000) > 60
    trains[1] = np.sort(np.r_[trains[1][is_free], partners + random.integers(-6, 7, len(partners))])
    for train, width, sizes in zip(
        trains, [2.5, 3, 3.5], [[170, 90, 30, 20], [30, 160, 80, 20], [50, 20, 150, 60]], strict=True
    ):
        shape = 0.3 * np.exp(-(((lags - 10) / 6) ** 2)) - np.exp(-((lags / width) ** 2))
        for frame in train:
            samples[frame + lags] += np.outer(shape, sizes)
    return samples, {"frame": np.concatenate(trains), "unit": np.repeat(range(3), list(map(len, trains)))}


@pytest.mark.parametrize(
    "spoil", [with_mean_reference, with_a_wire_that_dies, with_a_wire_that_turns_noisy, with_mains_harmonics]
)
def test_a_spoiled_tetrode_keeps_its_cells(launch_on_cpu, spoil):
    samples, truth = planted_cells()
    scored = score(truth, *launch_on_cpu.events(f"{write_raw(spoil(samples))} ! dspsort"), 20000)
    assert min(scored.accuracies) > 0.97
    assert scored.junk == 0


ON_A_SHANK = "dspfilesrc location=raw.npy rate=30000 gain=1 probe-file=probe.txt"


def three_cells_on_a_shank():
    random, ms = np.random.default_rng(0), np.arange(-30, 60) / 30
    counts = 8 * random.standard_normal((600000, 16), "f4")
    shape, trains = 0.3 * np.exp(-((ms - 0.5) ** 2) / 0.1) - np.exp(-(ms**2) / 0.03), []
    for home in (2, 7, 12):
        times = np.cumsum(0.004 + random.gamma(4, (1 / 30 - 0.004) / 4, 1200))
        trains.append((30000 * times[(times > 0.01) & (times < 19.99)]).astype(int))
        for frame in trains[-1]:
            counts[frame - 30 : frame + 60] += np.outer(shape, 160 * np.exp(-0.8 * np.abs(np.arange(16) - home)))
    np.savetxt("probe.txt", np.column_stack([np.zeros(16), 20 * np.arange(16)]))
    return counts, trains


def test_a_cell_beside_an_interpolated_electrode_is_learned(launch_on_cpu):
    counts, trains = three_cells_on_a_shank()
    counts[:, 5] = 0
    np.save("raw.npy", counts.round().astype("<i2"))
    (found,) = launch_on_cpu.events(f"{ON_A_SHANK} ! dspchannels unusable=5 ! dspinterpolate ! dspsort")
    np.testing.assert_allclose(np.bincount(found["unit"]), list(map(len, trains)), rtol=0.02)
    (found,) = launch_on_cpu.events(
        f"{ON_A_SHANK} ! dspiir highpass=1 ! dspchannels unusable=5 ! dspinterpolate ! dspsort"
    )
    np.testing.assert_allclose(np.bincount(found["unit"]), list(map(len, trains)), rtol=0.02)


@pytest.mark.parametrize(
    ("frames", "channels", "value"),
    [(slice(171000, 198000), 7, 0), (slice(171000, 198000), 7, 32767), (slice(150000, 411000), slice(None), 32767)],
)
def test_nothing_is_learned_from_flat_or_saturated_time(launch_on_cpu, frames, channels, value):
    counts, trains = three_cells_on_a_shank()
    is_spoiled = np.zeros(len(counts), bool)
    counts[frames, channels], is_spoiled[frames] = value, True
    np.save("raw.npy", counts.round().astype("<i2"))
    (found,) = launch_on_cpu.events(f"{ON_A_SHANK} ! dspsort")
    assert set(found["unit"]) == {0, 1, 2}
    sound_counts = np.bincount(found["unit"][~is_spoiled[found["frame"]]])
    np.testing.assert_allclose(sound_counts, [np.sum(~is_spoiled[train]) for train in trains], rtol=0.02)


def test_cells_that_fire_together_make_no_third(launch_on_cpu):
    samples, truth = planted_cells(synchronous=0.5)
    scored = score(truth, *launch_on_cpu.events(f"{write_raw(samples)} ! dspsort"), 20000)
    assert min(scored.accuracies) > 0.95
    assert scored.junk == 0


def test_spikes_keep_their_frames_across_a_pause(launch_on_cpu):
    launch_on_cpu(f"{simulated(TETRODES)} ! dspfilesink location=all.dat format=F32LE")
    samples, truth = np.fromfile("all.dat", "<f4").reshape(-1, 8), read_truth("truth.csv")
    np.delete(samples, np.s_[150000:230000], axis=0).tofile("paused.dat")
    pause = {"runs": [[0, 0], [150000, 230000]], "frames": len(samples) - 80000}
    Path("paused.dat.json").write_text(json.dumps(json.loads(Path("all.dat.json").read_text()) | pause))
    (found,) = launch_on_cpu.events("dspfilesrc location=paused.dat ! dspsort")
    check(found, truth=truth[(truth["frame"] < 150000) | (truth["frame"] >= 230000)])
    assert not np.any((found["frame"] >= 150000) & (found["frame"] < 230000))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("dsptestsrc channels=4 rate=2500", "needs a rate of 10000 to 65000 Hz"),
        ("dsptestsrc channels=2049", "1 to 2048 usable electrodes"),
        ("dspfilesrc location=wide.npy rate=30000", "17 electrodes have no positions"),
        ("dspfilesrc location=wide.npy rate=30000 probe-file=along_x.csv", "give positions with y along the shank"),
    ],
)
def test_what_cannot_be_sorted_is_refused_with_the_reason(launch_on_cpu, source, words):
    np.save("wide.npy", np.zeros((100, 17), "<f4"))
    Path("along_x.csv").write_text("x,y\n" + "".join(f"{25 * site},0\n" for site in range(17)))
    assert words in launch_on_cpu.refusal(f"{source} ! dspsort")
