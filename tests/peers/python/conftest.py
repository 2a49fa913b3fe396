"""Tests of the package gstdsp. It comes from PYTHONPATH, or from the environment if it is installed."""

import warnings

import pytest

import gstdsp


@pytest.fixture(autouse=True)
def _on_cpu_and_without_warnings(monkeypatch):
    monkeypatch.setenv("GST_DSP_BACKEND", "cpu")
    with warnings.catch_warnings():
        warnings.simplefilter("error", gstdsp.DspWarning)
        yield
