"""Writes recordings for the tests, and keeps their samples in float64 for comparison."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import signal

RATE_HZ = 30000
NEUROPIXELS_GAIN = 0.62e6 / 2048 / 100


@dataclass(frozen=True)
class Recording:
    source: str  # The dspfilesrc that reads it.
    samples: np.ndarray  # Frames by channels, in physical units.
    kinds: np.ndarray
    usable: np.ndarray
    rate_hz: float = RATE_HZ
    positions_um: np.ndarray | None = None
    groups: np.ndarray | None = None
    delays_frames: np.ndarray | None = None

    @property
    def channels(self):
        return self.samples.shape[1]

    @property
    def electrodes(self):
        return self.kinds == "electrode"

    @property
    def digital(self):
        return self.kinds == "digital"

    @property
    def active(self):
        return self.electrodes & self.usable

    def holding(self, samples):
        return replace(self, samples=np.asarray(samples, float))


def bare(source, samples, rate_hz=RATE_HZ, **known):
    """A stream of electrodes, all usable unless more is known."""
    channels = samples.shape[1]
    defaults = {"kinds": np.full(channels, "electrode"), "usable": np.full(channels, True)}
    return Recording(source, samples.astype(float), rate_hz=rate_hz, **defaults | known)


def npy(name, samples, rate_hz=RATE_HZ):
    samples = np.ascontiguousarray(samples, "<f4")
    np.save(f"{name}.npy", samples)
    return bare(f"dspfilesrc location={name}.npy rate={rate_hz}", samples, rate_hz)


def spiking_counts(frames, channels, offset=100, seed=0):
    """Noise, partly common to all channels, with offsets and with spikes of both signs on runs of channels."""
    random = np.random.default_rng([frames, channels, seed])
    counts = random.normal(0, random.uniform(15, 30, channels), (frames, channels))
    counts += random.normal(0, 10, (frames, 1)) + random.uniform(-offset, offset, channels)
    spike = np.outer([0.2, 0.6, 1, 0.5, 0.1], [0.5, 0.9, 1, 0.8, 0.4])
    for _ in range(frames * (channels + 16) // 2000):
        frame, channel = random.integers(frames), random.integers(channels)
        patch = counts[frame : frame + 5, channel : channel + 5]
        patch += spike[: len(patch), : patch.shape[1]] * random.uniform(200, 500) * random.choice([-1, -1, 1])
    return counts.round().astype("<i2")


def write_spikeglx(location, counts, keys):
    """A key whose value is None is left out."""
    counts.astype("<i2").tofile(location)
    keys = {"fileName": location, "nSavedChans": counts.shape[1], "fileSizeBytes": counts.size * 2} | keys
    lines = [f"{key}={value}\n" for key, value in keys.items() if value is not None]
    Path(location).with_suffix(".meta").write_text("".join(lines))


def table(header, entries):
    return "".join(f"({entry})" for entry in [header, *entries])


def imec_keys(sites, sync_words, acquired):
    """What the headers of all probes share. `acquired` counts the probe's ap, lf and sync channels."""
    first_sync = sum(acquired[:2])
    names = [f"AP{c};{c}:{c}" for c in range(sites)] + [
        f"SY{w};{first_sync + w}:{sites + w}" for w in range(sync_words)
    ]
    layout = ",".join(map(str, acquired))
    return {
        "typeThis": "imec",
        "appVersion": 20230815,
        "firstSample": 0,
        "imSampRate": RATE_HZ,
        "acqApLfSy": layout,
        "snsApLfSy": f"{sites},0,{sync_words}",
        "snsSaveChanSubset": ",".join([f"0:{sites - 1}", *(str(first_sync + w) for w in range(sync_words))]),
        "~snsChanMap": table(layout, names),
    }


def np1_keys(gains, sync_words):
    """The header for the first channels of a 1.0 probe, as many as there are gains."""
    sites = len(gains)
    return imec_keys(sites, sync_words, (384, 384, 1)) | {
        "imDatPrb_type": 0,
        "imDatPrb_pn": "PRB_1_4_0480_1",
        "imAiRangeMax": 0.6,
        "imMaxInt": 512,
        "~imroTbl": table("0,384", (f"{c} 0 0 {gain} 250 1" for c, gain in enumerate(gains + [500] * (384 - sites)))),
        "~snsShankMap": table("1,2,480", (f"0:{c % 2}:{c // 2}:1" for c in range(sites))),
    }


def neuropixels(name, counts, sync_words=None, **keys):
    """The first channels of a four-shank 2.0 probe, as SpikeGLX saves them. Every 50th site from 5 is unusable.

    Unless told otherwise, the last of 385 channels is a sync word, and so are the last four of 1540.
    """
    channels = counts.shape[1]
    sync_words = {385: 1, 1540: 4}.get(channels, 0) if sync_words is None else sync_words
    sites = channels - sync_words
    probe_type, acquired = (2020, 1536) if sites > 384 else (2013, 384)

    index = np.arange(channels)
    is_site = index < sites
    shank, on_shank = np.divmod(index, acquired // 4)
    x_um, y_um = 27 + 32 * (on_shank % 2), 15 * (on_shank // 2)
    usable = index % 50 != 5
    slots = np.arange(acquired) % 32 // 2

    location = f"{name}_g0_t0.imec0.ap.bin"
    probe_keys = {
        "imDatPrb_type": probe_type,
        "imDatPrb_pn": f"NP{probe_type}",
        "imAiRangeMax": 0.62,
        "imMaxInt": 2048,
        "imChan0apGain": 100,
        "~imroTbl": table(
            f"{probe_type},{acquired}", ("{} {} 0 0 {}".format(c, *divmod(c, acquired // 4)) for c in range(acquired))
        ),
        "~muxTbl": table(f"{acquired // 16},16", (" ".join(map(str, np.flatnonzero(slots == s))) for s in range(16))),
        "~snsGeomMap": table(
            f"NP{probe_type},4,250,70", (f"{shank[c]}:{x_um[c]}:{y_um[c]}:{usable[c]:d}" for c in range(sites))
        ),
    }
    write_spikeglx(location, counts, imec_keys(sites, sync_words, (acquired, 0, acquired // 384)) | probe_keys | keys)
    return Recording(
        source=f"dspfilesrc location={location} select=all",
        samples=np.where(is_site, counts * NEUROPIXELS_GAIN, counts.astype("<u2")),
        kinds=np.where(is_site, "electrode", "digital"),
        usable=usable,
        positions_um=np.column_stack([x_um + 250 * shank, y_um]),
        groups=shank,
        delays_frames=np.where(is_site, index % 32 // 2 / 16, 0),
    )


def spiking(channels, frames, **options):
    return neuropixels(f"spiking{channels}x{frames}", spiking_counts(frames, channels, **options))


def nidq(name, counts, electrodes, analog):
    """A SpikeGLX NI-DAQ stream: electrodes in µV, analog inputs in volts, and one digital word."""
    layout = f"{electrodes},0,{analog},1"
    names = [f"MN0C{c}" for c in range(electrodes)] + [f"XA{c}" for c in range(analog)] + ["XD0"]
    keys = {
        "typeThis": "nidq",
        "appVersion": 20230815,
        "niSampRate": RATE_HZ,
        "niAiRangeMax": 5,
        "niMaxInt": 32768,
        "niMNGain": 200,
        "niMAGain": 1,
        "acqMnMaXaDw": layout,
        "snsMnMaXaDw": layout,
        "snsSaveChanSubset": "all",
        "~snsChanMap": table(f"1,0,{electrodes},{analog},1", (f"{label};{c}:{c}" for c, label in enumerate(names))),
    }
    write_spikeglx(f"{name}_g0_t0.nidq.bin", counts, keys)
    kinds = np.array(["electrode"] * electrodes + ["analog"] * analog + ["digital"])
    volts = counts * (5 / 32768)
    samples = np.select([kinds == "electrode", kinds == "analog"], [volts * 1e6 / 200, volts], counts.astype("<u2"))
    return Recording(f"dspfilesrc location={name}_g0_t0.nidq.bin select=all", samples, kinds, np.full(len(kinds), True))


def mixture(frames, channels, sources):
    """Sources that are not Gaussian, of falling size, with offsets and a little noise."""
    random, time = np.random.default_rng(channels), np.arange(frames)
    waves = [np.sin(time / 7), signal.square(time / 11), signal.sawtooth(time / 5.3), random.laplace(0, 0.7, frames)]
    mixing = random.normal(0, 1, (sources, channels)) * 400 / 2.0 ** np.arange(sources)[:, None]
    return np.column_stack(waves[:sources]) @ mixing + random.normal(
        random.uniform(-100, 100, channels), 2, (frames, channels)
    )
