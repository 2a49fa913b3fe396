"""Runs each test that is marked `own_network` in a network namespace of its own, which has loopback alone."""

import functools
import os
import socket
import subprocess
import sys

import pytest

ENTER = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
MARK = "DSP_IN_OWN_NETWORK"


@functools.cache
def why_impossible():
    done = subprocess.run([*ENTER, "true"], capture_output=True, text=True)
    return done.returncode != 0 and f"no network namespace can be made here: {done.stderr.strip()}"


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not pyfuncitem.get_closest_marker("own_network"):
        return None
    if MARK in os.environ:
        assert "lo" in dict(socket.if_nameindex()).values()
        assert os.readlink("/proc/self/ns/net") != os.environ[MARK]
        return None
    if reason := why_impossible():
        pytest.skip(reason)
    inner = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp=inner", "--tb=short"]
    inner += ["-rs", *["--full"] * pyfuncitem.config.getoption("full")]
    done = subprocess.run(
        [*ENTER, *inner, f"{pyfuncitem.path}::{pyfuncitem.name}"],
        env=os.environ | {MARK: os.readlink("/proc/self/ns/net")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    if "1 skipped" in done.stdout:
        pytest.skip(done.stdout)
    assert "1 passed" in done.stdout, done.stdout
    return True
