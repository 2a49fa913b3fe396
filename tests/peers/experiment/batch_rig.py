"""Recordings for gst-dsp-run, and readers of what it prints and writes."""

import re
from pathlib import Path

import numpy as np

import recordings
import vendor_files

DOUBLE = "dspmath factor=2"
NAME = "run_g0_t0.imec0.ap"


def words(*arguments):
    return ["gst-dsp-run", *map(str, arguments)]


def table_of(text):
    """Each job's status, and its notes."""
    rows = re.findall(r"^(done|warned|failed|unfinished) +(.+?)(  \(earlier\))?\n((?: {14}.*\n)*)", text, re.MULTILINE)
    return {name: (status + " earlier" * bool(earlier), notes) for status, name, earlier, notes in rows}


def probe(path, seed=0, channels=8, frames=6000, stream="imec0.ap", sync_words=0, **keys):
    """Writes PATH_g0/NAME_g0_t0.STREAM.bin, and returns its samples."""
    folder = Path(f"{path}_g0")
    folder.mkdir(parents=True, exist_ok=True)
    made = recordings.neuropixels("made", recordings.spiking_counts(frames, channels, seed=seed), sync_words, **keys)
    for ending in ("bin", "meta"):
        Path(f"made_g0_t0.imec0.ap.{ending}").rename(folder / f"{folder.name}_t0.{stream}.{ending}")
    return made.samples


def result(name, out="out"):
    return np.load(Path(out, name, f"{name}.npy"))


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def eeg(path, *frames):
    Path(path).parent.mkdir(exist_ok=True)
    markers = [f"Stimulus,S  1,{frame + 1},1,0" for frame in frames]
    vendor_files.brainvision(path, np.arange(4000, dtype="<i2")[:, None], markers=markers)
