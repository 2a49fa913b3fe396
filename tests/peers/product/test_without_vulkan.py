"""The plugin on a machine that has no Vulkan loader."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

LINE = "dsptestsrc channels=4 duration=0.1 ! dspiir highpass=300"
NO_OTHER_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}


def output_of(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture(scope="module")
def binaries():
    """The plugin and the C library that it loads."""
    plugin = re.search(r"(/\S*/libgstdsp\.so)$", output_of("gst-inspect-1.0", "dsp"), re.MULTILINE)[1]
    return plugin, re.search(r"libgstdsp-1\.0\S* => (\S+)", output_of("ldd", plugin))[1]


@pytest.fixture(scope="module")
def without_loader():
    """A prefix that runs a command in a mount namespace of its own, where each libvulkan is an empty file."""
    if "this build has no Vulkan" in output_of("gst-dsp-probe", "--no-measure", "vulkan"):
        pytest.skip("this build has no Vulkan back end")
    loaders = re.findall(r"=> (\S*/libvulkan\.so\S*)", output_of("/sbin/ldconfig", "--print-cache"))
    for folder in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")):
        loaders += Path(folder).glob("libvulkan.so*")
    mounts = "".join(f"mount --bind /dev/null {loader} && " for loader in loaders)
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mounts}exec "$@"', "sh"]
    trial = subprocess.run([*prefix, "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"no mount namespace can be made here: {trial.stderr.strip()}")
    return prefix


def test_no_binary_links_the_loader_or_shares_a_symbol_with_it(binaries):
    for binary in binaries:
        needed = re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", binary))
        assert "libgstreamer-1.0.so.0" in needed
        assert not [name for name in needed if "vulkan" in name]
        symbols = output_of("nm", "--dynamic", "--format=just-symbols", binary).split()
        assert "gst_buffer_map" in symbols
        assert not [name for name in symbols if name.startswith(("vk", "volk"))]


def test_auto_runs_on_the_cpu(launch_on_cpu, without_loader, binaries, folder):
    launch_on_cpu(f"{LINE} ! dspfilesink location=usual.npy")
    # A new registry has the plugin scanned without the loader. GStreamer's own Vulkan plugin would fail that.
    bare = {
        "GST_DSP_BACKEND": "auto",
        **NO_OTHER_GPU,
        "GST_REGISTRY": str(folder / "registry.bin"),
        "GST_PLUGIN_SYSTEM_PATH": "",
        "GST_PLUGIN_PATH": str(Path(binaries[0]).parent),
    }
    program = [*without_loader, "gst-launch-1.0"]
    launch_on_cpu(f"{LINE} ! dspfilesink location=bare.npy", program=program, environment=bare)
    np.testing.assert_array_equal(np.load("bare.npy"), np.load("usual.npy"))


def test_backend_vulkan_says_what_to_install(launch_on_cpu, without_loader):
    line = f"{LINE} ! dspcontext backend=vulkan ! fakesink"
    run = launch_on_cpu.attempt(line, program=[*without_loader, "gst-launch-1.0"])
    assert run.refused
    assert "install libvulkan1" in run.error


def test_the_probe_says_what_to_install(launch_on_cpu, without_loader):
    program = [*without_loader, "gst-dsp-probe"]
    run = launch_on_cpu("--json --no-measure vulkan", program=program, environment=NO_OTHER_GPU)
    report = json.loads(run.stdout)
    assert "install libvulkan1" in report["backends"][0]["problem"]
    assert report["auto"] == "cpu"
