"""Mesa's Vulkan drivers without their hardware. tests/on-mesa describes the devices."""

import json
import os
import subprocess
from pathlib import Path

from pipelines import TIMEOUT_S, checked_run
from project import ROOT

BUILD = Path(os.environ.get("DSP_BUILD_DIR", ROOT / "build"))
COMPILER = BUILD / "tests/core/device/vulkan/compile-kernels"
# The devices that only compile kernels.
GPUS = {"vega": "AMD Vega", "rdna2": "AMD RDNA 2", "gen9": "Intel Gen9", "xe": "Intel Xe"}


def on_mesa(device, *command):
    return [str(word) for word in (ROOT / "tests/on-mesa", device, *command)]


def why_absent(device):
    """What this machine or its build tree lacks for that device, or None."""
    if not COMPILER.exists():
        return f"{BUILD} is no build tree with Vulkan and the tests"
    done = subprocess.run(on_mesa(device, "true"), capture_output=True, text=True)
    assert done.returncode in (0, 77), done.stderr
    return done.stderr.strip() if done.returncode else None


def output_on(device, *command):
    """The standard output of a command that must succeed, with no complaint from the validation layer."""
    done = subprocess.run(on_mesa(device, *command), capture_output=True, text=True, timeout=4 * TIMEOUT_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return checked_run(done.returncode, done.stdout, done.stderr).stdout


def compile_kernels(device, names=(), lanes=0):
    """The device's description, and each variant's by a name like "iir/5". Without names, all kernels are compiled."""
    about, *variants = map(json.loads, output_on(device, COMPILER, lanes, *names).splitlines())
    return about, {f"{one['kernel']}/{one['variant']}": one for one in variants}
