"""Recordings of one sync wave by devices whose clocks are known, so that every converted time can be computed."""

import datetime
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lab_files
import recordings

RUN_BEGAN = datetime.datetime(2026, 3, 14, 9, 26, 53)


def square(true_s):
    return (true_s + 0.7) % 1 < 0.5


@dataclass(frozen=True)
class Clock:
    """It claims `rate_hz`, runs fast by `ppm`, and also wanders to and fro by `wander_s` every 200 s."""

    rate_hz: float = 30000
    ppm: float = 0
    wander_s: float = 0

    def sample_at(self, true_s):
        return self.rate_hz * (true_s * (1 + self.ppm * 1e-6) + self.wander_s * np.sin(2 * np.pi * true_s / 200))

    def true_s(self, sample):
        guess_s = sample / self.rate_hz
        for _ in range(3):
            guess_s = guess_s - (self.sample_at(guess_s) - sample) / self.rate_hz
        return guess_s


@dataclass(frozen=True)
class Stream:
    clock: Clock
    first_sample: int
    path: str

    def own_s(self, true_s):
        """From its first frame."""
        return (self.clock.sample_at(np.asarray(true_s, float)) - self.first_sample) / self.clock.rate_hz

    def frames(self, true_s):
        return np.rint(self.own_s(true_s) * self.clock.rate_hz).astype(np.int64)

    def true_s(self, frames):
        return self.clock.true_s(frames + self.first_sample)


def sampled(clock, start_s, seconds):
    first = round(clock.sample_at(start_s))
    return first, clock.true_s(first + np.arange(round(seconds * clock.rate_hz)))


def write(name, counts, keys, first, start_s, gate, trigger, run, folder=""):
    path = Path(f"{run}/{run}_g{gate}", folder, f"{run}_g{gate}_t{trigger}.{name}.bin")
    path.parent.mkdir(parents=True, exist_ok=True)
    created = (RUN_BEGAN + datetime.timedelta(seconds=int(start_s))).isoformat()
    usual = {"firstSample": first, "fileCreateTime": created, "syncSourceIdx": 3, "syncSourcePeriod": 1}
    recordings.write_spikeglx(path, np.column_stack(counts), usual | keys)
    return str(path)


def probe(index, clock, start_s=5.0, seconds=12, wave=square, gate=0, trigger=0, run="run", signal=None, **keys):
    """One site, which holds `signal` of the true time, and the sync word."""
    first, true_s = sampled(clock, start_s, seconds)
    keys = recordings.np1_keys([500], 1) | {"imSampRate": clock.rate_hz, "firstSample": first} | keys
    counts = [signal(true_s) if signal else 0 * true_s, 64 * wave(true_s) + 1]
    folder = f"{run}_g{gate}_imec{index}"
    return Stream(clock, first, write(f"imec{index}.ap", counts, keys, first, start_s, gate, trigger, run, folder))


def nidq(
    clock, start_s=5.0, seconds=12, wave=square, analog=False, stimulus=None, gate=0, trigger=0, run="run", **keys
):
    """Of four analog inputs XA1 and XA3 are saved. The sync is on XA3 or on line 19, and `stimulus` on line 0."""
    first, true_s = sampled(clock, start_s, seconds)
    noise = np.random.default_rng(1).normal(0, 200, len(true_s))
    high = wave(true_s)
    counts = [
        noise,
        noise + 30000 * high * analog,
        stimulus(true_s) if stimulus else 0 * true_s,
        8 * high * (not analog),
    ]
    keys = {
        "typeThis": "nidq",
        "niSampRate": clock.rate_hz,
        "niAiRangeMax": 5,
        "acqMnMaXaDw": "0,0,4,2",
        "snsMnMaXaDw": "0,0,2,2",
        "snsSaveChanSubset": "1,3:5",
        "~snsChanMap": "(0,0,1,4,2)(XA1;1:0)(XA3;3:1)(XD0;4:2)(XD1;5:3)",
        "syncNiChanType": int(analog),
        "syncNiChan": 3 if analog else 19,
        "syncNiThresh": 1.1,
    } | keys
    return Stream(clock, first, write("nidq", counts, keys, first, start_s, gate, trigger, run))


def onebox(clock, start_s=5.0, seconds=12):
    first, true_s = sampled(clock, start_s, seconds)
    keys = {"typeThis": "obx", "obSampRate": clock.rate_hz, "obAiRangeMax": 5, "snsXaDwSy": "1,1,1"}
    counts = [0 * true_s, 64 * square(true_s * 1.3), 64 * square(true_s)]
    return Stream(clock, first, write("obx0.obx", counts, keys, first, start_s, 0, 0, "run"))


def open_ephys(name, clock, start_s, lines, seconds=12):
    """A stream that was not synchronised. `lines` has a wave for each TTL line."""
    first, true_s = sampled(clock, start_s, seconds)
    channels = [("CH1", 0.195, "uV")]
    folder = lab_files.open_ephys(
        "node", np.zeros((len(true_s), 1)), channels, name, ("Board", 100), sample_rate=clock.rate_hz
    )
    data, events = folder / f"continuous/Board-100.{name}", folder / f"events/Board-100.{name}/TTL"
    np.save(data / "sample_numbers.npy", first + np.arange(len(true_s)))
    np.save(data / "timestamps.npy", np.full(len(true_s), -1.0))
    edges = sorted(
        (first + frame, line if high[frame] else -line)
        for line, wave in lines.items()
        for high in [wave(true_s)]
        for frame in np.flatnonzero(np.diff(high)) + 1
    )
    events.mkdir(parents=True)
    np.save(events / "sample_numbers.npy", np.array([number for number, _ in edges], "<i8"))
    np.save(events / "states.npy", np.array([state for _, state in edges], "<i2"))
    np.save(events / "timestamps.npy", np.full(len(edges), -1.0))
    header = json.loads((folder / "structure.oebin").read_text())
    entry = {
        "folder_name": f"Board-100.{name}/TTL/",
        "sample_rate": clock.rate_hz,
        "type": "int16",
        "stream_name": name,
    }
    header["events"].append(entry)
    (folder / "structure.oebin").write_text(json.dumps(header))
    return Stream(clock, first, str(data / "continuous.dat"))


def attempt(*words):
    return subprocess.run(["gst-dsp-align", *" ".join(words).split()], capture_output=True, text=True, timeout=120)


def align(*words, warns=False):
    done = attempt(*words, "--json")
    assert done.returncode == 0, done.stderr
    assert bool(done.stderr) == warns, done.stderr
    return json.loads(done.stdout)


def refusal(*words):
    """The error, after which nothing may have been written."""
    before = sorted(Path().rglob("*"))
    done = attempt(*words)
    assert done.returncode == 1, done.stdout
    assert sorted(Path().rglob("*")) == before
    return done.stderr
