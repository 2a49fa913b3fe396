"""The programs that we compare with. One that tests/run installs must be there, so that no test skips unseen."""

import importlib
import importlib.util
import os

import pytest

# They are large and serve a GPU, so tests/run leaves them out.
UNPINNED = {"cupy", "kilosort", "torch"}


def report_missing(name):
    """DSP_SKIP_MISSING is for a machine on which nothing can be installed."""
    if name in UNPINNED or os.environ.get("DSP_SKIP_MISSING"):
        pytest.skip(f"{name} is not installed")
    pytest.fail(f"{name} is not installed; tests/run installs it, or set DSP_SKIP_MISSING=1 to skip its tests")


def locate(package):
    """Finds a package without importing it."""
    return importlib.util.find_spec(package) or report_missing(package)


def peer(module):
    locate(module.split(".")[0])
    return importlib.import_module(module)
