"""An installed copy of the build, for the tests that build programs against it."""

import fcntl
import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """made_once(name, make) gives a folder that `make` has filled, in one of the run's processes."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder_of(name, make):
        folder = shared / name
        folder.mkdir(exist_ok=True)
        with open(shared / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "complete").exists():
                make(folder)
                (folder / "complete").touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def installed(made_once):
    """The environment in which the installed files are found, and no others of ours."""
    build = os.environ.get("DSP_BUILD_DIR") or pytest.skip("DSP_BUILD_DIR names no build tree to install")
    install = ["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir"]
    root = made_once("installed", lambda folder: subprocess.run([*install, folder], check=True))
    libraries = next(root.rglob("libgstdsp-1.0.so")).parent
    return {
        "PATH": f"{next(root.rglob('gst-dsp-kernel')).parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(libraries / "pkgconfig"),
        "LD_LIBRARY_PATH": str(libraries),
        "GI_TYPELIB_PATH": str(libraries / "girepository-1.0"),
        "GST_PLUGIN_PATH": str(libraries / "gstreamer-1.0"),
        "GST_REGISTRY": str(root / "registry.bin"),
    }
