"""dspsort on live streams, whose spikes are known. They come faster than real time, so it waits for its learner."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import gstdsp
import real_data
from peers import peer
from project import ROOT
from sorting_scores import clear_units, read_truth, score

RATE_HZ = 20000
TETRODE = "probe=tetrodes channels=4 units=4"
SHANK = "channels=24 units=12 seed=2"


def simulate(launch, options, seconds):
    """Returns the samples, their channel table, and the true spikes."""
    launch(
        f"dsptestsrc wave=cells {options} rate={RATE_HZ} duration={seconds} truth-file=truth.csv overwrite=true",
        "! dspupload ! dspfilesink location=cells.npy overwrite=true",
    )
    return np.load("cells.npy"), gstdsp.read("cells.npy").channels, read_truth("truth.csv")


def sort_live(x, channels, options="calibration=10", size=2000, backend="cpu"):
    stream = gstdsp.Stream(f"dspsort {options}", channels=channels, rate=RATE_HZ, backend=backend)
    return np.concatenate(
        [stream.push(x[first : first + size]) for first in range(0, len(x), size)] + [stream.finish()]
    )


def in_folder(folder):
    arrays = [np.load(f"{folder}/spike_{name}.npy") for name in ("frames", "clusters")]
    return np.rec.fromarrays(arrays, names="frame,unit")


def between(spikes, first_s, end_s=np.inf):
    return spikes[(spikes["frame"] >= first_s * RATE_HZ) & (spikes["frame"] < end_s * RATE_HZ)]


def numbers_of(units, truth, found, first_s, end_s=np.inf):
    """The number of each of these true units in that time, or -1 if it is not well detected."""
    scored = score(between(truth, first_s, end_s), between(found, first_s, end_s), RATE_HZ)
    return np.where(scored.of(units) >= 0.8, scored.partners[np.searchsorted(scored.true, units)], -1)


def busy_units(truth):
    """Those that are clear, and fire at 2 Hz."""
    units = clear_units(truth, 12)
    return units[np.bincount(truth["unit"])[units] > 2 * truth["frame"].max() / RATE_HZ]


def separable(launch, x, truth, units):
    """Those of the units that the sorter of recordings finds in `x`, which has the last simulation's channels."""
    np.save("cells.npy", x)
    Path("cells.npy.json").write_text(json.dumps(json.loads(Path("cells.npy.json").read_text()) | {"frames": len(x)}))
    (offline,) = launch.events("dspfilesrc location=cells.npy ! dspsort")
    return units[numbers_of(units, truth, offline, 0) >= 0]


def assert_same_numbers(before, after):
    assert len(before) >= 3
    assert np.sum((before < 0) | (before != after)) <= len(before) // 6, (before, after)


@pytest.mark.slow("vulkan")
def test_each_spike_is_labelled_within_3_ms_whatever_the_blocks(launch_on_cpu, backend):
    x, channels, truth = simulate(launch_on_cpu, TETRODE, 16)
    stream = gstdsp.Stream("dspsort calibration=10", channels=channels, rate=RATE_HZ, backend=backend)
    found, waits = [stream.push(x[: 14 * RATE_HZ])], []
    for end in range(14 * RATE_HZ + 2, len(x) + 1, 2):
        found.append(stream.push(x[end - 2 : end]))
        waits.extend(end - 2 - found[-1]["frame"])
    found = np.concatenate([*found, stream.finish()])
    assert len(waits) > 10
    assert max(waits) <= stream.latency * RATE_HZ <= 0.003 * RATE_HZ
    assert np.all(numbers_of(busy_units(truth), truth, found, 11) >= 0)
    assert np.array_equal(
        sort_live(x, channels, size=777, backend=backend)[["frame", "unit"]], found[["frame", "unit"]]
    )


@pytest.mark.parametrize("motion", ["drift=25 drift-period=160", "jump=40 jump-interval=30"])
def test_units_keep_their_numbers_while_the_tissue_moves(launch_on_cpu, motion):
    x, channels, truth = simulate(launch_on_cpu, f"{SHANK} {motion}", 60)
    found, units = sort_live(x, channels), busy_units(truth)
    assert_same_numbers(numbers_of(units, truth, found, 11, 15), numbers_of(units, truth, found, 25, 45))
    assert_same_numbers(numbers_of(units, truth, found, 11, 15), numbers_of(units, truth, found, 54))


def test_new_cells_get_new_numbers_and_the_others_keep_theirs(launch_on_cpu):
    """After 15 s a second recording is added, and with it more noise."""
    x, channels, old = simulate(launch_on_cpu, SHANK, 75)
    added, _, new = simulate(launch_on_cpu, "channels=24 units=8 seed=3", 60)
    x[15 * RATE_HZ :] += added - added.mean(axis=0)
    old_units, new_units = busy_units(old), busy_units(new) + 100
    new["frame"] += 15 * RATE_HZ
    new["unit"] += 100
    truth, found = np.sort(np.concatenate([old, new]), order="frame"), sort_live(x, channels)
    assert_same_numbers(numbers_of(old_units, truth, found, 11, 15), numbers_of(old_units, truth, found, 60))
    highest = between(found, 0, 15)["unit"].max()
    new_units = separable(launch_on_cpu, x, truth, new_units)
    assert len(new_units) >= 3
    assert np.all(numbers_of(new_units, truth, found, 60) > highest)
    with pytest.warns(gstdsp.DspWarning, match="numbers are taken"):
        assert sort_live(x, channels, f"calibration=10 max-units={highest + 2}")["unit"].max() == highest + 1


def test_a_saved_model_keeps_its_numbers_from_the_first_seconds(launch_on_cpu):
    x, channels, truth = simulate(launch_on_cpu, f"{SHANK} drift=15 drift-period=200", 50)
    launch_on_cpu("dspfilesrc location=cells.npy stop=25 ! dspfilesink location=first.npy")
    launch_on_cpu("dspfilesrc location=first.npy ! dspsort ! dspeventsink location=first.phy")
    offline = in_folder("first.phy")
    live, units = sort_live(x[25 * RATE_HZ :], channels, "model=first.phy max-units=0"), busy_units(truth)
    live["frame"] += 25 * RATE_HZ
    assert live["unit"].max() <= offline["unit"].max()
    for first_s, end_s in [(31, 36), (40, 50)]:
        assert_same_numbers(numbers_of(units, truth, offline, 0, 25), numbers_of(units, truth, live, first_s, end_s))


def test_what_it_learned_opens_in_phy_and_labels_a_recording(launch_on_cpu):
    x, channels, truth = simulate(launch_on_cpu, TETRODE, 35)
    with gstdsp.Pipeline(
        "dspsort calibration=10 ! dspeventsink location=live.phy", channels=channels, rate=RATE_HZ
    ) as pipeline:
        for block in np.split(x, 350):
            pipeline.push(block)
    model = peer("phylib.io.model").load_model("live.phy/params.py")
    live = np.rec.fromarrays([np.load("live.phy/spike_frames.npy"), model.spike_clusters], names="frame,unit")
    (again,) = launch_on_cpu.events("dspfilesrc location=cells.npy ! dspsort model=live.phy")
    units = busy_units(truth)
    assert_same_numbers(numbers_of(units, truth, live, 11), numbers_of(units, truth, again, 0))


def test_it_rides_through_losses_a_gap_an_artefact_and_a_dead_start(launch_on_cpu):
    x, channels, truth = simulate(launch_on_cpu, SHANK, 45)
    x[: 10 * RATE_HZ] = 0
    x[30 * RATE_HZ : 30 * RATE_HZ + 2000] += np.random.default_rng(0).normal(0, 2000, (2000, 24))
    x[25 * RATE_HZ :, 5] = 0
    x[28 * RATE_HZ, 3] = 3e38
    stream = gstdsp.Stream("dspsort calibration=10", channels=channels, rate=RATE_HZ)
    firsts = [first for first in range(0, len(x), 1000) if not 33 * RATE_HZ <= first < 34 * RATE_HZ]
    with warnings.catch_warnings(action="ignore", category=gstdsp.DspWarning):
        found = np.concatenate([stream.push(x[first : first + 990], frame=first) for first in firsts])
    assert np.all(found["frame"] % 1000 < 990)
    assert len(between(found, 30.002, 30.098)) == len(between(found, 33, 34)) == 0
    units = busy_units(truth)
    assert_same_numbers(numbers_of(units, truth, found, 22, 25), numbers_of(units, truth, found, 40))


@pytest.mark.parametrize("fault", ["flat", "noise", "pulses"])
def test_a_passing_fault_gives_few_false_spikes_and_leaves_the_units(launch_on_cpu, fault):
    x, channels, truth = simulate(launch_on_cpu, "channels=8", 60)
    during = x[15 * RATE_HZ : 35 * RATE_HZ]
    if fault == "flat":
        during[:, 0] = 0
    elif fault == "noise":
        during += np.random.default_rng(0).normal(0, 30, during.shape)
    else:
        during.reshape(-1, 4000, 8)[:, :8] += np.repeat([-300, 300], 4)[:, None]
    with warnings.catch_warnings(action="ignore", category=gstdsp.DspWarning):
        found = sort_live(x, channels)
    units = busy_units(truth)
    assert_same_numbers(numbers_of(units, truth, found, 11, 15), numbers_of(units, truth, found, 50))
    old = found[found["unit"] <= between(found, 0, 15)["unit"].max()]
    assert np.mean(np.abs(truth["frame"][:, None] - old["frame"]).min(axis=0) > 10) < 0.02


def is_near(frames, others, reach=8):
    return np.any(np.abs(frames[:, None] - others) <= reach, axis=1)


def judged(truth, found, first_s, end_s):
    """Of the units that are well detected from 11 to 15 s: the share of their spikes that get their label in that
    time, and the frames of the other spikes that get one of their labels."""
    units = np.unique(between(truth, 11, 15)["unit"])
    numbers, found = numbers_of(units, truth, found, 11, 15), between(found, first_s, end_s)
    assert np.sum(numbers >= 0) >= 2
    hits, wrong = [], []
    for unit, number in zip(units[numbers >= 0], numbers[numbers >= 0], strict=True):
        own, labelled = truth[truth["unit"] == unit], found["frame"][found["unit"] == number]
        hits.extend(is_near(between(own, first_s, end_s)["frame"], labelled))
        wrong.extend(labelled[~is_near(labelled, own["frame"])])
    return np.mean(hits), np.array(wrong, int)


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("first_s", [0, 15])
def test_what_one_wire_has_lost_is_in_no_spike_and_no_template(launch_on_cpu, first_s):
    """A slow wave makes each run of NaN end in a step."""
    x, channels, truth = simulate(launch_on_cpu, TETRODE, 40)
    x += 300 * np.sin(2 * np.pi * 7 * np.arange(len(x)) / RATE_HZ)[:, None]
    whole = between(sort_live(x, channels), 15, 32)
    x[first_s * RATE_HZ : 32 * RATE_HZ].reshape(-1, 2000, 4)[:, :300, 1] = np.nan
    found = sort_live(x, channels)
    during = between(found, 15, 32)
    assert np.all(during["frame"] % 2000 >= 300)
    false, false_anyway = (np.sum(~is_near(one["frame"], truth["frame"])) for one in (during, whole))
    assert false <= 1.5 * false_anyway
    assert np.all(numbers_of(busy_units(truth), truth, found, 33) >= 0)
    assert np.array_equal(sort_live(x, channels, size=777)[["frame", "unit"]], found[["frame", "unit"]])


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("lost", ["one wire for good", "single samples"])
def test_the_rest_is_sorted_despite_nan(launch_on_cpu, lost):
    x, channels, truth = simulate(launch_on_cpu, SHANK, 25)
    if lost == "single samples":
        x[np.random.default_rng(0).random(x.shape) < 0.002] = np.nan
    else:
        x[15 * RATE_HZ :, 10] = np.nan
    assert judged(truth, sort_live(x, channels), 18, 25)[0] > 0.95


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("artefact", ["a pulse on all wires", "a unit's spike, but far larger"])
def test_an_artefact_like_a_spike_goes_to_no_unit(launch_on_cpu, artefact):
    x, channels, truth = simulate(launch_on_cpu, SHANK, 25)
    rng, lags = np.random.default_rng(0), np.arange(-20, 50)
    starts = np.arange(15 * RATE_HZ, 24 * RATE_HZ, 1801)
    starts = starts[~is_near(starts, truth["frame"], 60)]
    for start in starts:
        if artefact == "a pulse on all wires":
            shape = 0.35 * np.exp(-(((lags - 9) / 6) ** 2)) - np.exp(-((lags / 3) ** 2))
            added = np.outer(shape, np.linspace(0.5, 1.5, 24)) * rng.uniform(100, 300)
        else:
            own = between(truth[truth["unit"] == rng.choice(busy_units(truth))], 1, 15)
            mean = x[own["frame"][:, None] + lags].mean(axis=0)
            added = (mean - np.linspace(mean[0], mean[-1], len(lags))) * rng.uniform(2.5, 5)
        x[start + lags] += added
    found = sort_live(x, channels)
    assert len(starts) > 50
    assert np.mean(is_near(starts, found["frame"], 30)) < 0.05
    assert judged(truth, found, 15, 25)[0] > 0.95


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("jump_um", [20, 40])
def test_after_a_jump_labels_are_missing_and_not_wrong(launch_on_cpu, jump_um):
    x, channels, truth = simulate(launch_on_cpu, f"{SHANK} jump={jump_um} jump-interval=40 drift-file=drift", 35)
    steps = np.abs(np.diff(np.load("drift/displacement_seg0.npy")[:, 0]))
    jump_s, found = np.load("drift/temporal_bins_s_seg0.npy")[steps.argmax()], sort_live(x, channels)
    assert 15 < jump_s < 25
    assert len(judged(truth, found, jump_s, jump_s + 5)[1]) < 0.03 * len(between(truth, jump_s, jump_s + 5))
    assert judged(truth, found, jump_s + 7, 35)[0] > 0.95


@pytest.mark.slow("vulkan")
@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize(("mains_hz", "harmonics", "size_uv"), [(50.03, 9, 1000), (59.9, 39, 300)])
def test_hum_that_comes_and_goes_leaves_the_units(launch_on_cpu, backend, mains_hz, harmonics, size_uv):
    x, channels, truth = simulate(launch_on_cpu, TETRODE, 30)
    times_s = np.arange(10 * RATE_HZ) / RATE_HZ
    angles = 2 * np.pi * (mains_hz + 0.002 * times_s) * times_s
    hum = sum(size_uv / k * np.sin(k * angles) for k in range(1, harmonics + 1, 2))
    x[15 * RATE_HZ : 25 * RATE_HZ] += np.outer(hum, [0.6, 1.4, 0.9, 1.1])
    found = sort_live(x, channels, backend=backend)
    for first_s, end_s in [(16, 25), (26, 30)]:
        share, wrong = judged(truth, found, first_s, end_s)
        assert share > 0.95
        assert len(wrong) <= 2
    again = sort_live(x, channels, size=777, backend=backend)
    assert np.array_equal(again[["frame", "unit"]], found[["frame", "unit"]])


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize("first_wire", [0, 4, 8, 12])
@pytest.mark.parametrize("file", real_data.STEREOTRODES)
def test_a_cell_added_to_a_real_recording_keeps_its_labels(file, first_wire):
    """The recording is short, so it is looped. That gives many weak templates, whose fits can feed on each other."""
    rate_hz, lags_ms = 40000, np.arange(-40, 100) / 40
    real = 0.05 * np.fromfile(file, "<i2").reshape(-1, 16)[:, first_wire : first_wire + 4]
    x = np.tile(real - np.linspace(real[0], real[-1], len(real)), (5, 1))
    shape = 0.3 * np.exp(-(((lags_ms - 0.45) / 0.35) ** 2)) - np.exp(-((lags_ms / 0.17) ** 2))
    frames = np.cumsum(np.random.default_rng(0).integers(200, 8000, 200))
    frames = frames[frames < len(x) - 200]
    for frame in frames:
        x[frame - 40 : frame + 100] += np.outer(shape, [90, 200, 140, 40])
    stream = gstdsp.Stream("dspsort calibration=6.6", channels=4, rate=rate_hz, backend="cpu")
    found = np.concatenate([stream.push(block) for block in np.array_split(x, 160)] + [stream.finish()])
    frames, found = frames[frames > 8 * rate_hz], found[found["frame"] > 8 * rate_hz]
    number = np.bincount(found["unit"][is_near(found["frame"], frames)]).argmax()
    labelled = found["frame"][found["unit"] == number]
    assert np.mean(is_near(frames, labelled)) > 0.9
    assert np.mean(is_near(labelled, frames)) > 0.9


def test_a_model_keeps_its_cells_beside_new_ones_and_no_number_is_given_twice(launch_on_cpu):
    x, channels, truth = simulate(launch_on_cpu, SHANK, 70)
    launch_on_cpu("dspfilesrc location=cells.npy ! dspsort ! dspeventsink location=first.phy")
    offline = in_folder("first.phy")
    highest = offline["unit"].max()
    added, *_ = simulate(launch_on_cpu, "channels=24 units=8 seed=3", 70)
    with warnings.catch_warnings(action="ignore", category=gstdsp.DspWarning):
        found = sort_live(x + added - added.mean(axis=0), channels, "model=first.phy")
        Path("first.phy/cluster_group.tsv").write_text(f"cluster_id\tgroup\n{highest}\tnoise\n")
        curated = sort_live(x + added - added.mean(axis=0), channels, "model=first.phy")
    units = separable(launch_on_cpu, x + added - added.mean(axis=0), truth, busy_units(truth))
    assert_same_numbers(numbers_of(units, truth, offline, 0), numbers_of(units, truth, found, 55))
    assert highest not in curated["unit"]
    assert curated["unit"].max() > highest


def test_a_stream_that_ends_before_the_calibration_is_a_warning():
    with pytest.warns(gstdsp.DspWarning, match="ended during the calibration"):
        assert len(sort_live(np.random.default_rng(0).normal(0, 10, (RATE_HZ, 4)), 4)) == 0


@pytest.mark.own_network
def test_the_example_pulses_for_one_cell_except_while_it_is_vetoed(launch_on_cpu):
    run = launch_on_cpu(program=[sys.executable, str(ROOT / "examples/live/stimulate_on_a_unit.py")])
    pulses = np.array([int(line.split()[6].rstrip(",")) for line in run.stdout.splitlines()])
    launch_on_cpu(
        "dsptestsrc wave=cells probe=tetrodes channels=4 units=3 seed=1 duration=20 truth-file=truth.csv ! fakesink"
    )
    truth = read_truth("truth.csv")
    nearest = truth[np.abs(truth["frame"][:, None] - pulses).argmin(axis=0)]
    assert np.mean((np.abs(nearest["frame"] - pulses) < 12) & (nearest["unit"] == np.median(nearest["unit"]))) > 0.9
    assert np.any((pulses > 11 * 30000) & (pulses < 13 * 30000))
    assert not np.any((pulses > 16.01 * 30000) & (pulses < 18 * 30000))
    assert np.diff(pulses).min() >= 0.02 * 30000
    assert "short losses" in run.stderr
