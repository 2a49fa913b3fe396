"""Runs pipelines in gst-launch-1.0 and reads what it says."""

import functools
import logging
import os
import re
import shlex
import subprocess
from dataclasses import dataclass

import numpy as np

TINY_SOURCE = "dsptestsrc channels=4 duration=0.01"
SPIKE_CHAIN = (
    "dspphaseshift ! dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference statistic=median "
    "! dspwhiten neighbours=32 ! dspdetect threshold=5"
)
# Only there to end a hang.
TIMEOUT_S = 300
LIBRARY_COMPLAINT = re.compile(r"Validation (Error|Warning|Performance Warning)|(CRITICAL|WARNING) \*\*")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    def messages(self, level):
        """Each as "element: text"."""
        return re.findall(rf"^{level}: from element \S*:(\w+: .*)", self.stdout + self.stderr, re.MULTILINE)

    @property
    def warnings(self):
        return self.messages("WARNING")

    def count_in_last_warning(self, name):
        """The first number in the last warning of the element of that name."""
        last = [warning for warning in self.warnings if warning.startswith(f"{name}:")][-1]
        return int(re.search(r"\b\d+\b", last)[0])

    @property
    def error(self):
        """The first one, which is the cause of the others."""
        return next(iter(self.messages("ERROR")), "")

    @property
    def refused(self):
        """Whether it ended with an error of its own, and not by a signal."""
        return self.status > 0 and bool(self.error)


class Launcher:
    """Several chains share one process, since opening a GPU takes longer than most tests."""

    def __init__(self, backend):
        self.backend = backend

    def __call__(self, *chains, **options):
        run = self.attempt(*chains, **options)
        assert run.status == 0, run.stdout + run.stderr
        return run

    def attempt(self, *chains, program=("gst-launch-1.0", "--no-fault"), environment=None):
        command = [*program, *" ".join(chains).split()]
        logging.info("GST_DSP_BACKEND=%s %s", self.backend, shlex.join(command))
        variables = os.environ | {"GST_DSP_BACKEND": self.backend, "LC_ALL": "C.UTF-8", "LANGUAGE": "C"}
        done = subprocess.run(
            command, env=variables | (environment or {}), capture_output=True, text=True, timeout=TIMEOUT_S
        )
        assert not LIBRARY_COMPLAINT.search(done.stdout + done.stderr), done.stdout + done.stderr
        return Run(done.returncode, done.stdout, done.stderr)

    def refusal(self, *chains):
        """The error with which the chains must end, each in a fakesink."""
        run = self.attempt(*(f"{chain} ! fakesink" for chain in chains))
        assert run.refused, run.stdout + run.stderr
        return run.error

    def signals(self, *chains):
        """What each chain gives, as frames by channels."""
        return self._collect(chains, "dspfilesink")

    def events(self, *chains):
        """What each chain gives, as records."""
        return self._collect(chains, "dspeventsink")

    def _collect(self, chains, sink):
        self(*(f"{chain} ! {sink} location=out{i}.npy overwrite=true" for i, chain in enumerate(chains)))
        return [np.load(f"out{i}.npy") for i in range(len(chains))]


@functools.cache
def why_unusable(backend):
    """The plugin's reason to refuse a back end, or None. A crash is no such reason."""
    run = Launcher(backend).attempt(f"{TINY_SOURCE} ! dspcontext backend={backend} ! fakesink")
    return run.error if run.refused and run.error.startswith("dspcontext") else None


def element(name, **properties):
    """element("dspiir", zero_phase=True) is "dspiir zero-phase=True"."""
    return " ".join([name, *(f"{key.replace('_', '-')}={value}" for key, value in properties.items())])


def caps(sample_format, channels, rate_hz=30000):
    mask = ",channel-mask=(bitmask)0" if channels > 2 else ""
    return f"audio/x-raw,format={sample_format},layout=interleaved,channels={channels},rate={rate_hz}{mask}"
