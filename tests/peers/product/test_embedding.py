"""Installs the build, and runs the programs of examples/embedding against that, outside the tree."""

import os
import re
import shutil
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
OUTSIDE = Path(__file__).parent / "outside"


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


def test_an_element_that_uses_only_the_c_library_works_between_ours(launch, installed, made_once):
    """It is the example of version 0.1.0, so its code must stay as it is."""
    compiler = ["c++", OUTSIDE / "rectify_element.cpp"]
    if launch.backend == "cuda":
        nvcc = Path(shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc") or pytest.skip("there is no nvcc"))
        compiler = [nvcc, "-forward-unknown-to-host-compiler", "-DWITH_CUDA", f"-L{nvcc.parents[1]}/lib"]
        compiler += [OUTSIDE / "rectify_element.cpp", OUTSIDE / "rectify_kernel.cu"]

    def build(folder):
        query = ["pkg-config", "--cflags", "--libs", "gstreamer-dsp-1.0", "gstreamer-base-1.0"]
        flags = subprocess.check_output(query, env=os.environ | installed, text=True).split()
        subprocess.run(
            [*compiler, "-std=c++20", "-shared", "-fPIC", "-o", folder / "libgstrectify.so", *flags], check=True
        )

    plugin = made_once(f"rectify-{Path(compiler[0]).name}", build) / "libgstrectify.so"
    recording = recordings.npy("x", recordings.spiking_counts(5000, 33))
    run = launch.attempt(
        f"--gst-plugin-load={plugin}",
        f"{recording.source} block-frames=700 ! dspiir highpass=300 ! rectify ! dspfilesink location=o.npy",
        environment=installed,
    )
    if launch.backend in ("cpu", "cuda"):
        assert_close(np.load("o.npy"), np.maximum(expected.iir(recording, highpass=300), 0), recording)
    else:
        assert {"vulkan": "lends no device memory", "hip": "the kernel did not start"}[launch.backend] in run.error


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
