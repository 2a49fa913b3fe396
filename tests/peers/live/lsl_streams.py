"""Sends and receives Lab Streaming Layer streams with pylsl."""

import signal
import time
from pathlib import Path

import numpy as np

RATE_HZ = 1000
PATIENCE_S = 60


def offer(pylsl, channels, name="rig", sample_format="float32", source_id="amplifier", rate_hz=RATE_HZ):
    """Each of `channels` is a label, a type and a unit."""
    info = pylsl.StreamInfo(name, "EEG", len(channels), rate_hz, sample_format, source_id)
    entries = info.desc().append_child("channels")
    for index, fields in enumerate(channels):
        entry = entries.append_child("channel")
        for key, value in zip(("label", "type", "unit"), fields, strict=True):
            entry.append_child_value(key, value)
        entry.append_child("location").append_child_value("X", str(index)).append_child_value("Y", "-2.5")
    return pylsl.StreamOutlet(info)


def subscribe(pylsl, name):
    (found,) = pylsl.resolve_byprop("name", name, timeout=PATIENCE_S)
    inlet = pylsl.StreamInlet(found)
    inlet.open_stream(PATIENCE_S)
    return inlet


def pull(inlet, count):
    rows, stamps = zip(*(inlet.pull_sample(PATIENCE_S) for _ in range(count)), strict=True)
    return list(rows), np.array(stamps)


def play(pylsl, outlet, samples, first_stamp_s, rate_hz=RATE_HZ):
    """In chunks of 10 frames, each once its last frame is due."""
    for first in range(0, len(samples), 10):
        stamp_s = first_stamp_s + (first + 9) / rate_hz
        time.sleep(max(stamp_s - pylsl.local_clock(), 0))
        outlet.push_chunk(np.ascontiguousarray(samples[first : first + 10]), stamp_s)


def has_rows(location, count):
    return lambda: Path(location).exists() and Path(location).stat().st_size > 128 and len(np.load(location)) >= count


def stop(run):
    run.process.send_signal(signal.SIGINT)
    return run.finish()
