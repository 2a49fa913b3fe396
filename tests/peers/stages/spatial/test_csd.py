"""dspcsd, against potentials whose sources are known."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, signal, special

import recordings
import tables
from agreement import assert_near

# From µV/µm² to µA/mm³, at 0.3 S/m.
FACTOR = -0.3 * 1e-6 / 1e-6**2 * 1e6 / 1e3**3
ROWS = np.arange(24)
LAYOUTS = {
    "linear": (0 * ROWS, 50 * ROWS),
    "uneven": (0 * ROWS, np.cumsum(np.resize([20, 35, 100, 25], 24))),
    "two columns": (32 * (ROWS % 2), 15 * (ROWS // 2)),
    "chequered": (np.resize([27, 59, 11, 43], 24), 20 * (ROWS // 2)),
    "zigzag": (43 * (ROWS % 2), 25 * ROWS),
    "pointed": ((-1) ** ROWS * (8 + ROWS), 20 * ROWS),
}


def source(samples, x, y, groups=None, bad=(), name="in"):
    probe = {"chanMap": np.arange(len(y)), "xc": x, "yc": y, "connected": ~np.isin(np.arange(len(y)), bad)}
    probe |= {} if groups is None else {"kcoords": groups}
    Path(f"{name}-probe.json").write_text(json.dumps({key: np.asarray(each).tolist() for key, each in probe.items()}))
    samples = np.array(np.atleast_2d(samples), float)
    samples[:, list(bad)] = 5000
    return f"{recordings.npy(name, samples, 1000).source} probe-file={name}-probe.json"


def density(launch, chain):
    """The samples and the channel table."""
    launch(f"{chain} ! dspfilesink location=csd.npy overwrite=true")
    return np.load("csd.npy"), tables.stream("csd.npy")


def test_equals_the_second_difference_and_passes_other_channels(launch):
    recording = recordings.nidq("in", recordings.spiking_counts(500, 12), 9, 2)
    [ours] = launch.signals(f"{recording.source} ! dspcsd spacing=50 conductivity=0.6")
    assert_near(ours[:, :7], 2 * FACTOR * np.diff(recording.samples[:, :9], 2) / 50**2)
    assert_near(ours[:, 7:], recording.samples[:, 9:])


def test_a_gaussian_sink_is_negative_and_has_its_density(launch_on_cpu):
    """Poisson's equation is integrated twice, in SI units, for a layer that takes up 2000 A/m³ at its centre."""
    y_um, width_m = np.arange(0, 2000, 10), 150e-6
    u = (y_um - 900) * 1e-6 / width_m / 2**0.5
    volts = 2000 / 0.3 * width_m**2 * (np.pi**0.5 * u * special.erf(u) + np.exp(-(u**2)))
    ours, table = density(launch_on_cpu, f"{source(1e6 * volts, 0 * y_um, y_um)} ! dspcsd")
    np.testing.assert_allclose(ours[0], -2 * np.exp(-(u[1:-1] ** 2)), atol=0.003)
    assert set(table["unit"]) == {"uA/mm^3"}
    np.testing.assert_array_equal(table["y"], y_um[1:-1])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("bad", [(), (9,), (6, 7, 15)])
def test_a_parabola_is_exact_whatever_the_order_the_bad_channels_and_the_slope_across(launch_on_cpu, layout, bad):
    order = np.random.default_rng(0).permutation(24)
    x, y = (np.asarray(each, float)[order] for each in LAYOUTS[layout])
    potentials = [1e-3 * (y - y.mean()) ** 2, 40 + 0.2 * y + 2 * x]
    chain = source(potentials, x, y, bad=np.flatnonzero(np.isin(order, bad)))
    for options in ("", "smooth=40"):
        ours, table = density(launch_on_cpu, f"{chain} ! dspcsd {options}")
        np.testing.assert_array_equal(table["y"], np.unique(y)[1:-1])
        assert table["usable"].all()
        np.testing.assert_allclose(ours, np.outer([FACTOR * 2e-3, 0], np.ones(ours.shape[1])), atol=2e-4)


@pytest.mark.parametrize("has_groups", [True, False])
def test_each_shank_has_its_own(launch_on_cpu, has_groups):
    shank, y = np.arange(30) % 3, np.arange(30) // 3 * 20
    samples = np.random.default_rng(0).normal(0, 50, (20, 30))
    chain = source(samples, 250 * shank, y, shank if has_groups else None)
    ours, table = density(launch_on_cpu, f"{chain} ! dspcsd")
    assert_near(ours, np.hstack([FACTOR * np.diff(samples[:, each::3], 2) / 20**2 for each in range(3)]))
    np.testing.assert_array_equal(table["group"], np.repeat([0, 1, 2], 8))
    np.testing.assert_array_equal(table["x"], np.repeat([0, 250, 500], 8))
    assert table["name"][8] == "CSD1_20"


def test_smoothing_equals_a_gaussian_filter(launch_on_cpu):
    samples, y = np.random.default_rng(0).normal(0, 50, (20, 40)), 20 * np.arange(40)
    [ours] = launch_on_cpu.signals(f"{source(samples, 0 * y, y)} ! dspcsd smooth=30")
    plain = FACTOR * np.diff(samples, 2) / 20**2
    filtered, weights = (ndimage.gaussian_filter1d(each, 1.5, mode="constant") for each in (plain, np.ones(38)))
    assert_near(ours, filtered / weights)


def test_nothing_is_extrapolated_beyond_the_usable_electrodes_or_across_a_gap_between_banks(launch_on_cpu):
    y = np.r_[0:160:20, 4000:4100:20]
    potential = np.where(y < 1000, 1e-3 * y**2, 300 - 1e-3 * (y - 4000) ** 2)
    ours, table = density(launch_on_cpu, f"{source(potential, 0 * y, y, bad=[0, 1])} ! dspcsd smooth=20")
    signs = np.array([0, 0, 1, 1, 1, 1, 0, 0, -1, -1, -1])
    np.testing.assert_array_equal(table["usable"], signs != 0)
    np.testing.assert_allclose(ours[0], FACTOR * 2e-3 * signs, atol=1e-3)


def test_a_channel_that_a_live_stream_finds_noisy_is_passed_over(launch_on_cpu):
    y = 20 * np.arange(16)
    wave = np.sin(np.arange(75000) / 100)[:, None]
    samples = wave * (40 + 1e-4 * y**2)
    samples[:, 7] += np.random.default_rng(0).normal(0, 100, len(wave))
    chain = source(samples, 0 * y, y).replace("rate=1000", "rate=30000")
    [ours] = launch_on_cpu.signals(f"{chain} is-live=true max-lag=99 ! dspbadchannels ! dspcsd")
    assert len(ours) > 10000
    np.testing.assert_allclose(ours, np.tile(FACTOR * 2e-4 * wave[-len(ours) :], 14), atol=1e-3)


def parabola(frames):
    """Its potentials on 12 sites, which never stand still, and its density."""
    y = 20 * np.arange(12)
    wave = np.cos(np.arange(frames) / 10)[:, None]
    return wave * (40 + 1e-4 * y**2), y, np.tile(FACTOR * 2e-4 * wave, 10)


@pytest.mark.parametrize("how", ["", "block-frames=7", "block-frames=30 is-live=true max-lag=99"])
@pytest.mark.parametrize(
    ("value", "dead"),
    [(0, np.s_[:]), (500, np.s_[:2000]), (0, np.s_[1003:1050]), (np.nan, np.s_[:]), (np.nan, np.s_[1003:4000])],
)
def test_a_dead_electrode_that_nobody_marked_makes_no_sink(launch, how, value, dead):
    samples, y, wanted = parabola(6000)
    samples[dead, 5] = samples[5000:, 8] = value
    chain = source(samples, 0 * y, y).replace("rate=1000", "rate=30000")
    run = launch(f"{chain} {how} ! dspcsd ! dspfilesink location=csd.npy")
    np.testing.assert_allclose(np.load("csd.npy"), wanted, atol=1e-3)
    assert any("2 electrodes were flat or not finite" in warning for warning in run.warnings)


def test_a_run_of_nan_is_passed_over_even_if_it_is_too_short_to_be_flat(launch_on_cpu):
    samples, y, wanted = parabola(1000)
    samples[500:510, 5] = np.nan
    [ours] = launch_on_cpu.signals(f"{source(samples, 0 * y, y)} block-frames=3 ! dspcsd")
    np.testing.assert_allclose(ours, wanted, atol=1e-3)


@pytest.mark.parametrize("rate", [100, 30000])
def test_a_dead_electrode_is_found_in_a_stream_as_short_as_an_evoked_potential(launch, rate):
    samples, y, wanted = parabola(150)
    samples[:, 5] = 0
    [ours] = launch.signals(f"{source(samples, 0 * y, y).replace('rate=1000', f'rate={rate}')} ! dspcsd")
    np.testing.assert_allclose(ours, wanted, atol=1e-3)


def test_only_the_depths_that_no_other_electrodes_can_give_count_as_lost(launch_on_cpu):
    """An inner electrode is always lost. So is the tip's for 8 frames, and then all but one are for 10."""
    samples, y, wanted = parabola(3000)
    samples[:, 5] = samples[1510:1518, 0] = samples[2510:2520, 1:] = np.nan
    cut = "dspcsd ! dspepoch times=0.5,1.5,2.5 before=0 after=0.1 baseline=false"
    chain = f"{source(samples, 0 * y, y)} block-frames=100 ! {cut}"
    single, [mean] = launch_on_cpu.events(chain, f"{chain} output=mean")
    np.testing.assert_array_equal(single["lost"], [0, 8, 10 * 10])
    windows = np.ma.array(wanted[np.add.outer([500, 1500, 2500], np.arange(101))])
    windows[1, 10:18, 0] = windows[2, 10:20] = np.ma.masked
    np.testing.assert_allclose(mean["mean"], windows.mean(axis=0).data, atol=1e-3)


@pytest.mark.parametrize("block_frames", [70, 5000])
@pytest.mark.parametrize(
    ("sites", "value", "filters", "depths"),
    [
        (0, 0, "", 1),
        (11, 500, "", 1),
        (np.s_[:], 0, "", 10),
        (0, 0, "dspiir highpass=5 !", 1),
        (0, np.nan, "dspiir highpass=5 !", 1),
        (np.s_[:], 0, "dspiir highpass=5 !", 10),
    ],
)
def test_a_depth_that_cannot_be_known_stays_out_of_a_mean(launch_on_cpu, block_frames, sites, value, filters, depths):
    """The second and the third window each have a dropout, and the fourth begins just after one."""
    samples, y, wanted = parabola(9000)
    samples[3050:3150, sites] = samples[5100:5200, sites] = samples[6900:6970, sites] = value
    if filters:
        wanted = signal.sosfilt(signal.butter(3, 5, "highpass", fs=1000, output="sos"), wanted, axis=0)
        filters = filters.replace("!", "order=3 !")
    cut = "dspcsd ! dspepoch times=1.5,3,5,7 before=0 after=0.3 baseline=false"
    chain = f"{source(samples, 0 * y, y)} block-frames={block_frames} ! {filters} {cut}"
    single, [mean] = launch_on_cpu.events(chain, f"{chain} output=mean")
    windows = wanted[np.add.outer([1500, 3000, 5000, 7000], np.arange(301))]
    windows = np.ma.array(windows, mask=single["data"] == 0)
    np.testing.assert_array_equal(single["lost"], windows.mask.sum(axis=(1, 2)))
    assert windows.mask.any(axis=1).sum(axis=1).tolist() == [0, depths, depths, depths if filters else 0]
    np.testing.assert_allclose(single["data"], windows.filled(0), atol=1e-2)
    np.testing.assert_allclose(mean["mean"], windows.mean(axis=0).data, atol=1e-2)


@pytest.mark.parametrize("starts_flat", [False, True])
@pytest.mark.parametrize(("flat", "period"), [(200, 1000), (31, 100)])
def test_an_electrode_is_passed_over_each_time_that_it_drops_out(launch, starts_flat, flat, period):
    samples, y, wanted = parabola(6000)
    frames = np.arange(6000)
    samples[(frames >= 1000) & (frames % period < flat), 5] = samples[: 300 * starts_flat, 5] = 0
    [ours] = launch.signals(f"{source(samples, 0 * y, y)} block-frames=100 ! dspcsd")
    np.testing.assert_allclose(ours, wanted, atol=1e-3)


@pytest.mark.parametrize(("noise", "wave"), [(0.3, 0), (0, 1000)])
def test_an_electrode_that_is_flat_only_for_its_coarse_counts_stays_in(launch, noise, wave):
    """Its first flat stretch cannot be told from a dropout."""
    random, y = np.random.default_rng(0), 20 * np.arange(5)
    samples = random.normal(0, 20, (20000, 5)).round()
    samples[:, 2] = (random.normal(0, noise, 20000) + wave * np.sin(np.arange(20000) / 400)).round()
    assert (np.ptp(samples[1000:, 2][8:].reshape(-1, 16), axis=1) == 0).sum() > 5
    [ours] = launch.signals(f"{source(samples, 0 * y, y)} ! dspcsd")
    assert_near(ours[2000:], FACTOR * np.diff(samples[2000:], 2) / 20**2)


@pytest.mark.parametrize("block_frames", [100, 4000])
@pytest.mark.parametrize(("value", "first", "end"), [(0, 2500, 2600), (0, 0, 600), (np.nan, 2500, 4550)])
def test_a_dead_electrode_stays_out_around_a_dropout_of_all(launch_on_cpu, block_frames, value, first, end):
    samples, y, wanted = parabola(6000)
    samples[:, 5] = 0
    samples[first:end] = value
    [ours] = launch_on_cpu.signals(f"{source(samples, 0 * y, y)} block-frames={block_frames} ! dspcsd")
    # Only a dropout of zeros that follows a signal takes its edges with it.
    frames = np.arange(6000)[:, None]
    is_edge = (ours == 0) & (first - 16 <= frames) & (frames < end + 16) & (value == 0 and first > 0)
    is_kept = ~is_edge & ((frames < first) | (frames >= end))
    np.testing.assert_allclose(ours[is_kept], wanted[is_kept], atol=1e-3)


@pytest.mark.parametrize("zero_phase", [False, True])
@pytest.mark.parametrize("value", [0, np.nan])
def test_an_electrode_stays_out_for_as_long_as_a_slow_filter_rings(launch_on_cpu, zero_phase, value):
    """At the end it is in use again, and shows a sink of its own."""
    samples, y, _ = parabola(40000)
    samples[:, 5] += np.sin(np.arange(40000) / 7) * (np.arange(40000) > 25000)
    sections = signal.butter(3, 1, "highpass", fs=1000, output="sos")
    density = FACTOR * np.diff(samples, 2) / 20**2
    wanted = (signal.sosfiltfilt if zero_phase else signal.sosfilt)(sections, density, axis=0)
    samples += 500
    samples[15000:16000, 5] = value
    stages = f"dspiir highpass=1 order=3 zero-phase={str(zero_phase).lower()} ! dspcsd"
    [ours] = launch_on_cpu.signals(f"{source(samples, 0 * y, y)} block-frames=500 ! {stages}")
    # The filter counts as settled at 3e-4 of a step.
    np.testing.assert_allclose(ours[5000:35000], wanted[5000:35000], atol=3e-4 * 540 * 2 * -FACTOR / 20**2)


def saved(launch, chain, name="saved"):
    """A source for the chain's output, by way of a file."""
    launch(f"{chain} ! dspfilesink location={name}.npy overwrite=true")
    return f"dspfilesrc location={name}.npy"


@pytest.mark.parametrize("block_frames", [70, 40000])
@pytest.mark.parametrize("zero_phase", [False, True])
@pytest.mark.parametrize(
    ("value", "dead"),
    [
        (0, np.s_[15000:16000]),
        (0, np.s_[15000:15040]),
        (0, np.s_[:9000]),
        (0, np.s_[30000:]),
        (np.nan, np.s_[9000:9010]),
    ],
)
def test_a_saved_file_keeps_its_dead_electrodes(launch, block_frames, zero_phase, value, dead):
    """The reference gives the electrode a signal, and the filter rings for seconds."""
    samples, y, wanted = parabola(40000)
    sections = signal.butter(3, 1, "highpass", fs=1000, output="sos")
    wanted = (signal.sosfiltfilt if zero_phase else signal.sosfilt)(sections, wanted, axis=0)
    samples += 500
    samples[dead, 5] = value
    raw = f"{source(samples, 0 * y, y)} block-frames={block_frames}"
    stages = ["dspreference statistic=mean", f"dspiir highpass=1 order=3 zero-phase={str(zero_phase).lower()}"]
    once = saved(launch, f"{raw} ! {stages[0]} ! {stages[1]}")
    twice = saved(launch, f"{saved(launch, f'{raw} ! {stages[0]}', 'first')} ! {stages[1]}", "second")
    for ours in launch.signals(f"{once} ! dspcsd", f"{twice} block-frames=333 ! dspcsd"):
        np.testing.assert_allclose(ours[5000:35000], wanted[5000:35000], atol=3e-4 * 540 * 2 * -FACTOR / 20**2)


def test_a_saved_file_s_dead_electrode_is_known_in_an_excerpt_and_over_a_network(launch_on_cpu):
    samples, y, wanted = parabola(6000)
    samples[2000:4000, 5] = 0
    file = saved(launch_on_cpu, f"{source(samples, 0 * y, y)} ! dspreference statistic=mean")
    excerpt, sent = launch_on_cpu.signals(
        f"{file} start=3 select=2-11 ! dspcsd", f"{file} ! dsppay ! dspdepay ! dspcsd"
    )
    np.testing.assert_allclose(excerpt, wanted[3000:, 2:], atol=1e-3)
    np.testing.assert_allclose(sent, wanted, atol=1e-3)


def test_a_saved_file_keeps_an_electrode_that_swung(launch_on_cpu):
    samples, _, wanted = parabola(30000)
    counts = np.round(500 * samples).astype("<i2")
    counts[10000:20000, 5] = np.clip(1e5 * np.sin(np.arange(10000) / 600 * 2 * np.pi), -32768, 32767)
    np.save("in.npy", counts)
    file = saved(launch_on_cpu, "dspfilesrc location=in.npy rate=30000 gain=0.002 ! dspreference statistic=mean")
    [ours] = launch_on_cpu.signals(f"{file} ! dspcsd spacing=20")
    # Rounding to counts moves a second difference by up to two of them.
    np.testing.assert_allclose(ours[12000:], wanted[12000:], atol=2 * 0.002 * -FACTOR / 20**2)


def test_pulses_on_a_flat_line_keep_their_density(launch_on_cpu):
    samples, y, wanted = parabola(3000)
    is_on = np.isin(np.arange(3000) // 100, [4, 6, 20])[:, None]
    raw = f"{source(samples * is_on, 0 * y, y)} block-frames=100"
    file = saved(launch_on_cpu, f"{raw} ! dspreference statistic=mean")
    for ours in launch_on_cpu.signals(f"{raw} ! dspcsd", f"{file} ! dspcsd"):
        np.testing.assert_allclose(ours, wanted * is_on, atol=1e-3)


def test_a_dead_electrode_is_known_after_a_reference_and_a_change_of_rate(launch_on_cpu):
    samples, y, wanted = parabola(6000)
    samples[2000:4000, 5] = 0
    stages = "dspresample rate=250 ! dspreference statistic=mean ! dspcsd"
    [ours] = launch_on_cpu.signals(f"{source(samples, 0 * y, y)} block-frames=100 ! {stages}")
    np.testing.assert_allclose(ours[50:-50], wanted[::4][50:-50], atol=2e-3)


def test_a_simulation_without_noise_keeps_its_flat_electrodes_if_all_are_or_if_told(launch_on_cpu):
    still, y = np.tile(np.random.default_rng(0).normal(0, 50, 6), (1000, 1)), 20 * np.arange(6)
    moving = still + np.outer(np.sin(np.arange(1000)), y == 40)
    for samples, options in [(still, ""), (moving, "screen=false")]:
        [ours] = launch_on_cpu.signals(f"{source(samples, 0 * y, y)} ! dspcsd {options}")
        assert_near(ours, FACTOR * np.diff(samples, 2) / 20**2)


def test_what_has_no_density_is_refused_with_the_remedy(launch_on_cpu):
    bare = recordings.npy("bare", np.ones((9, 5))).source
    for chain, words in [
        (f"{bare} ! dspcsd", "probe-file, or set spacing"),
        (f"{bare} ! dspcsd spacing=0.05", "spacing=0.05 must be above 1; it is in micrometres"),
        (f"{bare} select=0,1 ! dspcsd spacing=20", "three depths"),
        (f"{bare} ! dspmath operation=square ! dspcsd spacing=20", "is in uV^2"),
    ]:
        assert words in launch_on_cpu.refusal(chain)
