"""Runs pipelines in gst-launch-1.0 and reads what it says."""

import functools
import logging
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass

import numpy as np

TINY_SOURCE = "dsptestsrc channels=4 duration=0.01"
SPIKE_CHAIN = (
    "dspphaseshift ! dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference statistic=median "
    "! dspwhiten neighbours=32 ! dspdetect threshold=5"
)
WAVEFORM_DETECTOR = "dspdetect calibration=0.04 border=0 before=0.0005 after=0.0005"
# Only there to end a hang.
TIMEOUT_S = 300
# Runs a program in that much memory.
GIGABYTE = ["prlimit", f"--data={2**30}"]
# Debian's PyGObject and GNU Radio are for Debian's Python.
SYSTEM_PYTHON = "/usr/bin/python3"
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


def with_file_limit(size):
    """gst-launch-1.0, with its writes cut short at that size of a file. A full disk does so, but needs privileges."""
    return ["env", "--ignore-signal=XFSZ", "prlimit", f"--fsize={size}", "gst-launch-1.0"]


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_S / 5
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def checked_run(status, stdout, stderr):
    assert not LIBRARY_COMPLAINT.search(stdout + stderr), stdout + stderr
    return Run(status, stdout, stderr)


class Running:
    """A program in the background, which is killed with all its children at the end of a `with`."""

    def __init__(self, command, environment):
        self.output = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        with open(self.output.name, "a") as log:
            # A test run that was started in the background ignores SIGINT, and would hand that on.
            command = ["env", "--default-signal=INT", *command]
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        print(self.said())
        self.output.close()

    def said(self):
        self.output.seek(0)
        return self.output.read()

    def await_words(self, words):
        eventually(lambda: words in self.said())

    def wait(self):
        return checked_run(self.process.wait(TIMEOUT_S), self.said(), "")

    def finish(self):
        run = self.wait()
        assert run.status == 0, run.stdout
        return run

    def interrupt_group(self):
        """As Ctrl-C does."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.wait()


class Launcher:
    """Several chains share one process, since opening a GPU takes longer than most tests."""

    def __init__(self, backend):
        self.backend = backend

    def __call__(self, *chains, **options):
        run = self.attempt(*chains, **options)
        assert run.status == 0, run.stdout + run.stderr
        return run

    def attempt(self, *chains, **options):
        command, environment = self._command(chains, **options)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_S)
        return checked_run(done.returncode, done.stdout, done.stderr)

    def start(self, *chains, **options):
        return Running(*self._command(chains, **options))

    def _command(self, chains, program=("gst-launch-1.0", "--no-fault"), environment=None):
        command = [*program, *" ".join(chains).split()]
        logging.info("GST_DSP_BACKEND=%s %s", self.backend, shlex.join(command))
        variables = os.environ | {"GST_DSP_BACKEND": self.backend, "LC_ALL": "C.UTF-8", "LANGUAGE": "C"}
        return command, variables | (environment or {})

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
