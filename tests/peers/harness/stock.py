"""GStreamer's own elements, of which a small installation may lack some."""

import functools
import subprocess

import pytest


@functools.cache
def require_stock(element):
    if subprocess.run(["gst-inspect-1.0", "--exists", element]).returncode != 0:
        pytest.skip(f"GStreamer's {element} is not installed")
