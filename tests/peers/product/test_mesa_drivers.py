"""The Vulkan back end on Mesa's drivers: compiled for AMD's and Intel's GPUs, and run on lavapipe at each width."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import expected
import mesa
import peers
import recordings
from agreement import assert_close
from project import ROOT

# Vega has only 64 lanes. RDNA has 32 or 64, and these two generations of Intel's have 8, 16 or 32.
LANES = {"vega": 64, "rdna2": 32, "gen9": 8, "xe": 8}
LAVAPIPE_LANES = [4, 8, 16]


def need(device):
    if not mesa.COMPILER.exists():
        pytest.skip(f"{mesa.BUILD} is no build tree with Vulkan and the tests")
    if reason := mesa.why_absent(device):
        peers.report_missing(f"Mesa's driver for {device} ({reason})")
    return device


def declared_variants():
    """As "iir/5", from the list by which the kernels are built."""
    listed = re.findall(r"^  '\w+/(\w+)': (\[.*\]),$", (ROOT / "kernels/meson.build").read_text(), re.MULTILINE)
    return {f"{name}/{variant}" for name, variants in listed for variant in json.loads(variants)}


@pytest.mark.parametrize("gpu", LANES)
def test_a_gpu_is_accepted_and_kernels_compile_with_the_lanes_that_suit_it(gpu):
    about, variants = mesa.compile_kernels(need(gpu), ["artefacts", "template_products"])
    assert about["lanes"] == LANES[gpu]
    assert {name: one["lanes"] for name, one in variants.items()} == {
        "artefacts/0": LANES[gpu],
        "template_products/0": LANES[gpu],
    }


@pytest.mark.slow
@pytest.mark.parametrize("gpu", LANES)
def test_every_variant_of_every_kernel_compiles(gpu):
    _, variants = mesa.compile_kernels(need(gpu))
    assert {name: one["lanes"] for name, one in variants.items()} == dict.fromkeys(declared_variants(), LANES[gpu])


def lavapipe_with(lanes):
    device = need(f"lavapipe-{lanes}")
    report = json.loads(mesa.output_on(device, "gst-dsp-probe", "--json", "--no-measure", "vulkan"))
    assert report["backends"][0]["devices"][0]["limits"]["lanes"] == lanes
    return device


def pass_core_tests(device, area, pattern):
    mesa.output_on(
        device, mesa.BUILD / f"tests/core/test-core-{area}", f"--gtest_filter={pattern}", "--gtest_output=json"
    )
    tests = [
        test for suite in json.loads(Path("test_detail.json").read_text())["testsuites"] for test in suite["testsuite"]
    ]
    assert "COMPLETED" in {test["result"] for test in tests}


@pytest.mark.parametrize("lanes", LAVAPIPE_LANES)
def test_lavapipe_runs_subgroups_of_the_size_that_it_reports(folder, lanes):
    """Each subgroup sums a row there, so a wrong size would leave out rows or columns."""
    pass_core_tests(lavapipe_with(lanes), "device", "Launches.ReduceRowsOfAnyLength/vulkan")


@pytest.mark.slow
@pytest.mark.parametrize("area", ["device", "primitives", "sort"])
@pytest.mark.parametrize("lanes", LAVAPIPE_LANES)
def test_the_core_passes_its_tests_on_lavapipe(folder, lanes, area):
    pass_core_tests(lavapipe_with(lanes), area, "*/vulkan*")


@pytest.mark.slow
@pytest.mark.parametrize("lanes", LAVAPIPE_LANES)
def test_every_kernel_agrees_with_the_cpu_on_lavapipe(lanes):
    report = mesa.output_on(need(f"lavapipe-{lanes}"), "gst-dsp-probe", "--check", "--json", "vulkan")
    (device,) = json.loads(report)["devices"]
    assert (device["lanes"], device["passed"]) == (lanes, True)
    assert {name for case in device["cases"] for name in case["kernels"]} == declared_variants()


def test_auto_passes_over_a_gpu_whose_kernels_do_nothing(launch_on_cpu, folder):
    recording = recordings.spiking(8, 3000)
    line = f"{recording.source} ! dspiir highpass=300 ! dspfilesink location=out.npy overwrite=true"
    program = mesa.on_mesa(need("xe"), "gst-launch-1.0", "--no-fault")
    environment = {
        "GST_DSP_BACKEND": "auto",
        "CUDA_VISIBLE_DEVICES": "",
        "HIP_VISIBLE_DEVICES": "-1",
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    for is_first in True, False:
        run = launch_on_cpu(line, program=program, environment=environment)
        (warning,) = run.warnings
        assert re.search(
            r"does not use Intel.*failed its check \(.* on the CPU\).*gst-dsp-probe --check vulkan", warning
        )
        assert ("before its first use" in run.stdout + run.stderr) == is_first
        assert_close(
            np.load("out.npy"),
            np.where(recording.digital, recording.samples, expected.iir(recording, highpass=300)),
            recording,
        )
        Path("out.npy").unlink()
