"""dspsort model=FOLDER: a saved model labels another recording, also after curation."""

import shutil
from pathlib import Path

import numpy as np

from sorting_scores import clear_units, read_truth, score

TETRODE = "dsptestsrc wave=cells probe=tetrodes channels=4 units=4 rate=20000 duration=30"
HALF = 300000


def two_halves(launch, source):
    """Sorts the first half into first.phy, and returns a source of the second half, and the truth of both."""
    launch(
        f"{source} truth-file=truth.csv ! dspfilesink location=all.dat",
    )
    for name, part in (("first", "stop=15"), ("second", "start=15")):
        launch(f"dspfilesrc location=all.dat {part} ! dspfilesink location={name}.dat")
    launch("dspfilesrc location=first.dat ! dspsort ! dspeventsink location=first.phy")
    truth = read_truth("truth.csv")
    return truth[truth["frame"] < HALF], truth[truth["frame"] >= HALF]


def in_folder(folder):
    return {"frame": np.load(f"{folder}/spike_frames.npy"), "unit": np.load(f"{folder}/spike_clusters.npy")}


def labelled_again(launch):
    return launch.events("dspfilesrc location=second.dat ! dspsort model=first.phy")[0]


def assert_same_numbers(launch, first, second, units):
    before, after = score(first, in_folder("first.phy"), 20000), score(second, labelled_again(launch), 20000)
    units = units[before.of(units) >= 0.8]
    assert len(units) >= 3
    assert np.all(after.of(units) >= 0.8), after.of(units)
    partners = [scored.partners[np.searchsorted(scored.true, units)] for scored in (before, after)]
    assert np.array_equal(*partners)


def test_units_keep_their_numbers(launch_on_cpu):
    first, second = two_halves(launch_on_cpu, TETRODE)
    assert_same_numbers(launch_on_cpu, first, second, clear_units(first, 10))


def test_units_are_found_where_they_have_moved(launch_on_cpu):
    """A quarter of a slow sine moves them by 18 µm from the middle of one half to that of the other."""
    source = "dsptestsrc wave=cells probe=linear channels=12 units=8 rate=20000 duration=30 drift=60 drift-period=300"
    first, second = two_halves(launch_on_cpu, source)
    assert_same_numbers(launch_on_cpu, first, second, clear_units(first, 12))


def test_merges_and_noise_labels_are_kept(launch_on_cpu):
    two_halves(launch_on_cpu, TETRODE)
    plain = labelled_again(launch_on_cpu)
    clusters = np.load("first.phy/spike_clusters.npy")
    merged = clusters.max() + 1
    np.save("first.phy/spike_clusters.npy", np.where(clusters < 2, merged, clusters))
    Path("first.phy/cluster_group.tsv").write_text("cluster_id\tgroup\n2\tnoise\n")
    curated = labelled_again(launch_on_cpu)
    wanted = plain[plain["unit"] != 2]
    assert sorted(zip(curated["frame"], curated["unit"], strict=True)) == sorted(
        zip(wanted["frame"], np.where(wanted["unit"] < 2, merged, wanted["unit"]), strict=True)
    )


def test_each_part_of_a_split_gets_a_template(launch_on_cpu):
    two_halves(launch_on_cpu, TETRODE)
    clusters, sizes = np.load("first.phy/spike_clusters.npy"), np.abs(np.load("first.phy/spike_amplitudes_uv.npy"))
    unit = max(np.unique(clusters), key=lambda one: np.sum(clusters == one))
    border, small = np.median(sizes[clusters == unit]), clusters.max() + 1
    np.save("first.phy/spike_clusters.npy", np.where(clusters == unit, small + (sizes > border), clusters))
    curated = labelled_again(launch_on_cpu)
    parts = [np.abs(curated["amplitude"][curated["unit"] == part]) for part in (small, small + 1)]
    assert unit not in curated["unit"]
    assert np.mean(parts[0] < border) > 0.75
    assert np.mean(parts[1] > border) > 0.75
    assert min(map(len, parts)) > 0.25 * sum(map(len, parts))


def test_a_wrong_gain_is_a_warning(launch_on_cpu):
    two_halves(launch_on_cpu, TETRODE)
    run = launch_on_cpu("dspfilesrc location=second.dat ! dspmath factor=1e-6 ! dspsort model=first.phy ! fakesink")
    assert any("check that the gain" in warning for warning in run.warnings)


def test_a_model_that_does_not_suit_is_refused_with_the_reason(launch_on_cpu):
    two_halves(launch_on_cpu, TETRODE)
    for source, words in [
        ("dsptestsrc probe=tetrodes channels=4", "was learned at 20000 Hz"),
        ("dsptestsrc probe=linear channels=4 rate=20000", "was learned with other sites"),
        ("dsptestsrc probe=tetrodes channels=3 rate=20000", "this recording has none there"),
    ]:
        assert words in launch_on_cpu.refusal(f"{source} ! dspsort model=first.phy")
    for name in ("knots", "weights", "units", "sites", "basis"):
        shutil.copytree("first.phy", name)
        values = np.load(f"{name}/model/{name}.npy")
        values[-1] = np.nan if name in ("weights", "basis") else 1e6
        np.save(f"{name}/model/{name}.npy", values)
        assert "model" in launch_on_cpu.refusal(f"dspfilesrc location=second.dat ! dspsort model={name}")
    assert "is missing" in launch_on_cpu.refusal("dspfilesrc location=second.dat ! dspsort model=.")
