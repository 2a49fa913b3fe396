"""Tests of the plugin from outside, through gst-launch-1.0, against SciPy, NumPy and SpikeInterface.

Programs come from PATH and the plugin from GST_PLUGIN_PATH, so these tests need no build tree. DSP_DATA names the
folder of real recordings, and GST_DSP_LSL_LIBRARY a liblsl for the plugin in place of pylsl's.
"""

import importlib
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("agreement", "pipelines", "tables")

import peers  # noqa: E402
import pipelines  # noqa: E402
import shapes  # noqa: E402
from own_network import pytest_pyfunc_call  # noqa: E402, F401

BACKENDS = ["cpu", "vulkan", "cuda", "hip"]
# A query to the shared port reaches only one process, and a known peer is asked on each stream's own.
LSL_ON_LOOPBACK = """[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
[lab]
KnownPeers = {127.0.0.1}
[log]
level = -2
"""


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="the slow tests too, and every shape")
    parser.addoption(
        "--in-process",
        metavar="LIBRARY",
        help="run the stages' plain chains through this build of harness/in_process.cpp, and not in gst-launch-1.0",
    )
    parser.addoption(
        "--backends",
        type=lambda names: names.split(","),
        help=f"test only these of {','.join(BACKENDS)}, and fail if one is unusable (default: all that are usable)",
    )


def pytest_configure(config):
    if unknown := set(config.getoption("backends") or []) - set(BACKENDS):
        raise pytest.UsageError(f"--backends: {', '.join(unknown)} is none of {', '.join(BACKENDS)}")


def pytest_collection_modifyitems(config, items):
    """`slow` leaves a test to --full; `slow("vulkan")` does so only on that back end."""
    for item in [] if config.getoption("full") else items:
        slow = item.get_closest_marker("slow")
        if slow and (not slow.args or item.callspec.params["backend"] in slow.args):
            item.add_marker(pytest.mark.skip("it is slow, and runs with --full"))


def pytest_generate_tests(metafunc):
    if "shape" in metafunc.fixturenames:
        slow = [pytest.mark.slow("vulkan")] if "backend" in metafunc.fixturenames else []
        covering = [pytest.param(one, marks=slow if one in shapes.SLOW_ON_VULKAN else []) for one in shapes.COVERING]
        metafunc.parametrize("shape", shapes.EVERY if metafunc.config.getoption("full") else covering, ids=str)


@pytest.fixture(params=BACKENDS)
def backend(request):
    chosen = request.config.getoption("backends")
    if chosen and request.param not in chosen:
        pytest.skip(f"{request.param} is not among --backends")
    if not chosen and request.param != "cpu" and (reason := pipelines.why_unusable(request.param)):
        pytest.skip(reason)
    return request.param


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The test's working directory, in which it and its pipelines name files without a path."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def launch(folder, backend):
    """Runs pipelines; a test that takes it runs once for each back end."""
    return pipelines.Launcher(backend)


@pytest.fixture
def launch_on_cpu(folder):
    """For what does not depend on the back end."""
    return pipelines.Launcher("cpu")


@pytest.fixture
def lsl(folder, monkeypatch):
    """Keeps liblsl on loopback. pylsl is imported on first use, and so never outside the test's own network."""
    found = peers.locate("pylsl")
    Path("lsl_api.cfg").write_text(LSL_ON_LOOPBACK)
    monkeypatch.setenv("LSLAPICFG", str(folder / "lsl_api.cfg"))
    if "GST_DSP_LSL_LIBRARY" not in os.environ:
        monkeypatch.setenv("GST_DSP_LSL_LIBRARY", str(Path(found.origin).parent / "lib/liblsl.so"))
    return lambda: importlib.import_module("pylsl")
