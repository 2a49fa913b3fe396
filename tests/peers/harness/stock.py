"""GStreamer's own elements, of which a small installation may lack some."""

import functools
import subprocess

from peers import report_missing


@functools.cache
def require_stock(element):
    if subprocess.run(["gst-inspect-1.0", "--exists", element]).returncode != 0:
        report_missing(f"GStreamer's {element}")
