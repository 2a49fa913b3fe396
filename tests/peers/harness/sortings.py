"""Made-up sortings, which the stage givensort of plugins/given_sort.cpp puts out as a sorter would."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

SPIKE = np.dtype(
    [
        *[("frame", "<i8"), ("channel", "<i4"), ("amplitude", "<f4"), ("unit", "<i4")],
        *[("scale", "<f4"), ("x", "<f4"), ("y", "<f4"), ("features", "<f4", (3, 10))],
    ]
)
FRAMES, PEAK_FRAME = 91, 30
LAGS_MS = (np.arange(FRAMES) - PEAK_FRAME) / 30
TROUGH = -np.exp(-((LAGS_MS / 0.15) ** 2)) + 0.3 * np.exp(-(((LAGS_MS - 0.6) / 0.25) ** 2))


def launcher():
    """The `program` for a Launcher, with which it finds givensort."""
    build = os.environ.get("DSP_BUILD_DIR") or pytest.skip("DSP_BUILD_DIR names no build tree")
    return ["gst-launch-1.0", "--no-fault", f"--gst-plugin-load={build}/tests/libgstgivensort.so"]


def refractory_train(frames, count, seed=0):
    """Spikes at least 3 ms apart, and as far from both ends."""
    room = frames - 90 * (count + 2)
    return np.sort(np.random.default_rng(seed).integers(0, room, count)) + 90 * np.arange(1, count + 1)


@dataclass
class Sorting:
    positions_um: np.ndarray
    shanks: list | None = None  # The channels of each; by default one has all.
    motion: dict = field(default_factory=lambda: {"times": [], "depths": [], "displacements": []})
    preprocessing: str = "dspiir highpass=300"
    noise: float = 10
    waveforms: list = field(default_factory=list)  # For each unit, frames by all channels.
    feature_channels: list = field(default_factory=list)
    trains: list = field(default_factory=list)

    def shank_channels(self):
        return self.shanks or [list(range(len(self.positions_um)))]

    def add(self, channel, frames, peak=100, shape=TROUGH, decay_um=40):
        """Returns the unit's spikes, for the caller to change."""
        random = np.random.default_rng(len(self.trains))
        shank = np.array(next(each for each in self.shank_channels() if channel in each))
        distances_um = np.linalg.norm(self.positions_um[shank] - self.positions_um[channel], axis=1)
        profile = np.zeros(len(self.positions_um))
        profile[shank] = peak * np.exp(-distances_um / decay_um) * (distances_um < 150)
        strongest = shank[np.argsort(distances_um, kind="stable")[:10]]
        spikes = np.zeros(len(frames), SPIKE)
        spikes["frame"], spikes["channel"], spikes["unit"] = frames, channel, len(self.trains)
        spikes["scale"] = random.normal(1, 0.1, len(frames))
        spikes["amplitude"] = peak * shape[PEAK_FRAME] * spikes["scale"] + random.normal(0, 3, len(frames))
        spikes["x"], spikes["y"] = (self.positions_um[channel] + random.normal(0, 3, (len(frames), 2))).T
        means = np.outer([1, *random.normal(0, 0.2, 2)], profile[strongest])
        spikes["features"][:, :, : len(strongest)] = random.normal(means, 20, (len(frames), *means.shape))
        self.waveforms.append(np.outer(shape, profile))
        self.feature_channels.append(strongest)
        self.trains.append(spikes)
        return spikes

    def retire_number(self):
        """As a merge in Phy does."""
        self.waveforms.append(np.zeros((FRAMES, len(self.positions_um))))
        self.feature_channels.append(np.array([], int))
        self.trains.append(np.zeros(0, SPIKE))

    def spikes(self):
        spikes = np.concatenate([np.zeros(0, SPIKE), *self.trains])
        return spikes[np.lexsort([spikes["channel"], spikes["frame"]])]

    def stage(self, name="given"):
        """Writes its files, and returns the stage that reads them."""
        units = [
            {
                "channels": np.flatnonzero(waveform.any(axis=0)).tolist(),
                "waveform": waveform[:, waveform.any(axis=0)].ravel().tolist(),
                "peak_channel": int(strongest[0]) if len(strongest) else 0,
                "feature_channels": strongest.tolist(),
            }
            for waveform, strongest in zip(self.waveforms, self.feature_channels, strict=True)
        ]
        is_sorted = np.isin(np.arange(len(self.positions_um)), np.concatenate(self.shank_channels()))
        given = {
            "units": units,
            "frames": FRAMES,
            "peak_frame": PEAK_FRAME,
            "shanks": [{"channels": list(each)} | self.motion for each in self.shank_channels()],
            "noise": (self.noise * is_sorted).tolist(),
            "preprocessing": self.preprocessing,
        }
        Path(f"{name}.json").write_text(json.dumps(given))
        self.spikes().tofile(f"{name}.spikes")
        return f"givensort location={name}"


def line_of(channels, pitch_um=20):
    return np.column_stack([np.zeros(channels), pitch_um * np.arange(channels)])


def silence(channels, frames, positions_um=None):
    """The source of a recording of zeros, whose file takes no room."""
    with open("silence.dat", "wb") as file:
        file.truncate(2 * channels * frames)
    source = f"dspfilesrc location=silence.dat channels={channels} rate=30000 gain=0.5"
    if positions_um is None:
        return source
    np.save("sites.npy", positions_um)
    return f"{source} probe-file=sites.npy"


def read_table(path):
    """Each row by its cluster_id, with its cells as text by their headings."""
    headings, *rows = (line.split("\t") for line in Path(path).read_text().splitlines())
    return {int(row[0]): dict(zip(headings, row, strict=True)) for row in rows}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
