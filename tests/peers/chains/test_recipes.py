"""The scripts under examples/recipes against the programs that they reproduce. --full takes a minute of signal."""

import logging
import shutil

import numpy as np
import pytest

import faulty_probe
import real_data
import recipe_peers
from peers import locate
from project import ROOT
from test_spikeinterface import read_spikeglx, si  # noqa: F401

SCRIPTS = ROOT / "examples/recipes"


def run(launch, name, *arguments):
    launch(program=[str(SCRIPTS / name), *arguments])


def compare(launch, name, location, pieces, margin=recipe_peers.MARGIN_FRAMES):
    """Each piece is a first frame and the recording from there on, which the peer takes as one batch."""
    peer, learned, package = recipe_peers.RECIPES[name]
    locate(package)
    run(launch, name, location, "out.npy")
    ours, given = np.load("out.npy", mmap_mode="r"), np.load(f"out.npy.{learned}.npy")
    differences = []
    for first, recording in pieces:
        theirs = peer(recording, given)
        # IBL leaves channels outside the brain without a reference.
        columns = given != 3 if name == "ibl-lfp" else slice(None)
        differences.append(
            recipe_peers.relative_difference(ours[first : first + len(theirs), columns], theirs[:, columns], margin)
        )
    logging.info("%s on %s differs by at most %.3f%%", name, location, 100 * max(differences))
    assert max(differences) < 0.01


@pytest.mark.parametrize("name", ["spikeinterface", "kilosort4", "ibl-ap"])
def test_a_spike_band_recipe_equals_its_peer(launch_on_cpu, name, request):
    counts = faulty_probe.write(60 if request.config.getoption("full") else 1)
    pieces = ((first, faulty_probe.described(counts[first : first + 60000])) for first in range(0, len(counts), 60000))
    compare(launch_on_cpu, name, faulty_probe.LOCATION, pieces)


def test_the_lfp_recipe_equals_its_peer(launch_on_cpu, request):
    counts = faulty_probe.write(60 if request.config.getoption("full") else 12, 2500)
    compare(launch_on_cpu, "ibl-lfp", faulty_probe.LOCATION, [(0, faulty_probe.described(counts, 2500))])


@pytest.mark.parametrize("name", ["spikeinterface", "kilosort4", "ibl-ap"])
@pytest.mark.parametrize("file", real_data.LONG_SPIKEGLX)
def test_a_spike_band_recipe_equals_its_peer_on_a_real_file(launch_on_cpu, si, name, file):  # noqa: F811
    compare(launch_on_cpu, name, file.name, [(0, read_spikeglx(si, file))], margin=1700)


@pytest.mark.slow("vulkan")
def test_catgt_follows_its_formulas_and_keeps_the_sync_word(launch):
    counts = faulty_probe.write(1.5)
    run(launch, "catgt", faulty_probe.LOCATION, "out.npy")
    ours, theirs = np.load("out.npy"), recipe_peers.catgt(faulty_probe.described(counts)) / faulty_probe.GAIN_UV
    np.testing.assert_array_equal(ours[:, 384], counts[:, 384])
    assert np.genfromtxt("out.npy.sync.csv", delimiter=",", names=True)["time"].tolist() == [0.25, 1.25]
    # Rounding to counts is as large as 1% here, so the difference is counted in those. The artefact is at frame 13500.
    difference = np.delete(ours[:, :384] - theirs, np.s_[13400:13600], axis=0)[2000:-2000]
    assert np.sqrt(np.mean(difference**2)) < 0.3
    assert np.abs(theirs[13490:13520, faulty_probe.DEAD]).max() > 3 * np.abs(ours[13490:13520, faulty_probe.DEAD]).max()


@pytest.mark.skipif(not shutil.which("CatGT"), reason="CatGT is not on the PATH")
def test_catgt_equals_the_program_but_for_its_rounding(launch):
    faulty_probe.write(3)
    run(launch, "catgt", faulty_probe.LOCATION, "out.npy")
    ours, (theirs, edges_s) = np.load("out.npy"), recipe_peers.catgt_itself("faulty")
    np.testing.assert_array_equal(ours[:, 384], theirs[:, 384])
    np.testing.assert_array_equal(np.genfromtxt("out.npy.sync.csv", delimiter=",", names=True)["time"], edges_s)
    # It shifts the first channel of each ADC wrongly, and cuts both a sample and the median towards zero. We round.
    between_artefacts, shifted = np.r_[2000:13400, 13600:43400, 43600:73400], np.flatnonzero(faulty_probe.DELAYS_FRAMES)
    assert np.abs(ours - theirs)[np.ix_(between_artefacts, shifted)].max() <= 2
