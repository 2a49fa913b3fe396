"""dspsort on live streams, whose spikes are known. They come faster than real time, so it waits for its learner."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import gstdsp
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
