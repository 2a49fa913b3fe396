"""Channel tables, as gst-dsp-info prints them."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines import TIMEOUT_S, Run


@dataclass
class Stream:
    name: str
    rate: float
    frames: int
    channels: list[dict]

    def __getitem__(self, key):
        return np.array([channel[key] for channel in self.channels])

    def only(self, kind):
        return Stream(self.name, self.rate, self.frames, [c for c in self.channels if c["kind"] == kind])

    @property
    def positions_um(self):
        return np.column_stack([self["x"], self["y"]]).astype(float)

    @property
    def delays_frames(self):
        return self["delay"] * self.rate


def info(*arguments, program=("gst-dsp-info",)):
    done = subprocess.run([*program, *arguments], capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S)
    return Run(done.returncode, done.stdout, done.stderr)


def streams(location, *properties):
    run = info("--json", location, *properties)
    assert run.status == 0, run.stderr
    return [Stream(**stream) for stream in json.loads(run.stdout)["streams"]]


def stream(location, *properties):
    [only] = streams(location, *properties)
    return only


def source(location, *properties):
    """A dspfilesrc that gives all channels."""
    return " ".join([f'dspfilesrc location="{location}" select=all', *properties])


def assert_same_layout(ours, theirs_um):
    """Readers differ in where x starts, and in nothing else."""
    np.testing.assert_allclose(ours - [ours[0, 0] - theirs_um[0, 0], 0], theirs_um, atol=1e-9)


def assert_samples(ours, wanted):
    """Each channel within the rounding of float32."""
    assert ours.shape == wanted.shape
    assert (np.abs(ours - wanted).max(axis=0, initial=0) <= 1e-6 * np.abs(wanted).max(axis=0, initial=0)).all()


def timed_signal(launch, location, *properties):
    """All channels, the index of each frame, and the time of frame 0."""
    [samples] = launch.signals(source(location, *properties))
    sidecar = json.loads(Path("out0.npy.json").read_text())
    frames = np.arange(len(samples))
    for stored, first in sidecar["runs"]:
        frames[stored:] += first - frames[stored]
    return samples, frames, sidecar["start_time"]
