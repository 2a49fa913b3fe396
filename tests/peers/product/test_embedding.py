"""Installs the build, and runs the programs of examples/embedding against that, outside the tree."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import expected
import recordings
from agreement import assert_close, assert_events
from pipelines import SYSTEM_PYTHON
from project import ROOT

EXAMPLES = ROOT / "examples/embedding"


@pytest.fixture(scope="module")
def built(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    subprocess.run(
        ["make", "-f", EXAMPLES / "Makefile", "CXXFLAGS=-O0"], cwd=folder, env=os.environ | installed, check=True
    )
    return folder


def test_the_acquisition_program_is_called_for_each_spike(launch, installed, built):
    run = launch(program=[str(built / "acquisition")], environment=installed)
    frames, channels, microvolts = np.array(re.findall(r"frame (\d+), channel (\d+), (-?\d+) uV", run.stdout), int).T
    # Those of the first half second go to the calibration. The causal filter delays a trough by a frame or so.
    np.testing.assert_allclose(frames, 100 + 1500 * np.arange(10, 40), atol=3)
    np.testing.assert_array_equal(channels, np.arange(10, 40) % 16)
    assert all((microvolts > -900 * 0.195) & (microvolts < -450 * 0.195))


def test_python_passes_numpy_arrays_in_and_out(launch, installed):
    if not list(Path(installed["GI_TYPELIB_PATH"]).glob("GstDsp-1.0.typelib")):
        pytest.skip("the build has no introspection")
    counts = recordings.spiking_counts(20000, 5)
    np.save("counts.npy", counts)
    launch(
        "counts.npy 30000 0.5", program=[SYSTEM_PYTHON, str(EXAMPLES / "numpy_in_and_out.py")], environment=installed
    )
    recording = recordings.bare("", counts * 0.5)
    band = recording.holding(expected.iir(recording, 300, 6000, zero_phase=True))
    assert_close(np.load("filtered.npy"), band.samples, recording)
    assert_events(np.load("spikes.npy"), *expected.events(band, expected.noise(band), threshold=6), band)
