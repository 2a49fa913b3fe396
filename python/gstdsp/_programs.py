"""The commands gst-dsp-align, gst-dsp-info, gst-dsp-probe and gst-dsp-sort, as pip installs them."""

import os
import signal
import sys

from gstdsp import _core


def run(name: str) -> int:
    # Python's own handler would wait for the program to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_program(name, [os.fsencode(word) for word in sys.argv[1:]])


def align() -> int:
    return run("align")


def info() -> int:
    return run("info")


def probe() -> int:
    return run("probe")


def sort() -> int:
    return run("sort")
