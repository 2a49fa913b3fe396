"""The Debian package, unpacked outside the tree."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import recordings
from pipelines import SPIKE_CHAIN
from project import ROOT

BUILD_DEB = ROOT / "tools/build-deb"


@pytest.mark.slow
def test_the_package_has_all_parts_and_runs_the_spike_chain_by_itself(launch_on_cpu):
    build = os.environ.get("DSP_BUILD_DIR") or pytest.skip("DSP_BUILD_DIR names no build tree to pack")
    if not Path("/etc/debian_version").exists():
        pytest.skip("this is no Debian")
    package = subprocess.check_output(["flock", build, BUILD_DEB, "."], text=True).strip()
    assert "libtbb12" in subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    subprocess.run(["dpkg-deb", "--extract", package, "root"], check=True)
    usr = Path("root/usr").resolve()
    for part in [
        "bin/gst-dsp-probe",
        "bin/gst-dsp-run",
        "bin/gst-dsp-sort",
        "include/gstreamer-1.0/gst/dsp/dsp.h",
        "lib/*/pkgconfig/gstreamer-dsp-1.0.pc",
    ]:
        assert list(usr.glob(part)), part
    [development] = Path().glob("gst-dsp-dev_*.deb")
    subprocess.run(["dpkg-deb", "--extract", development, "development"], check=True)
    for part in [
        "bin/gst-dsp-conformance",
        "bin/gst-dsp-kernel",
        "include/gstreamer-1.0/gst/dsp/unstable/stage.h",
        "lib/*/pkgconfig/gstreamer-dsp-stage-1.0.pc",
        "share/gst-dsp/embed.py",
    ]:
        assert (len(list(Path("development/usr").glob(part))), list(usr.glob(part))) == (1, []), part
    has_introspection = "GstDsp-1.0.typelib" in Path(build, "build.ninja").read_text("utf-8")
    assert bool(list(usr.glob("lib/*/girepository-1.0/GstDsp-1.0.typelib"))) == has_introspection

    [plugin] = usr.glob("lib/*/gstreamer-1.0/libgstdsp.so")
    alone = {"GST_PLUGIN_PATH": str(plugin.parent), "GST_REGISTRY": str(usr / "registry.bin")}
    assert str(usr) in subprocess.check_output(["ldd", plugin], text=True)
    line = f"{recordings.spiking(64, 15000).source} ! {SPIKE_CHAIN}"
    launch_on_cpu(f"{line} ! dspeventsink location=packaged.npy", environment=alone)
    np.testing.assert_array_equal(np.load("packaged.npy"), launch_on_cpu.events(line)[0])
    batch = [str(usr / "bin/gst-dsp-run"), "kilosort4", "--out", "batch"]
    assert "0 failed" in launch_on_cpu(line.split("=")[1].split()[0], program=batch, environment=alone).stdout
    assert (
        "15000 frames" in launch_on_cpu(line.split("=")[1].split()[0], program=[str(usr / "bin/gst-dsp-info")]).stdout
    )
