"""dsptestsrc's signal as a SpikeGLX recording of a 1.0 probe, with bad channels, artefacts and a sync wave."""

from dataclasses import replace

import numpy as np

import recordings
from pipelines import Launcher

LOCATION = "faulty_g0_t0.imec0.ap.bin"
GAIN_UV = 0.6e6 / 512 / 500
DEAD, NOISY, OUTSIDE = [17, 200], [101], range(370, 384)
LABELS = np.select([np.isin(np.arange(384), chosen) for chosen in (DEAD, NOISY, OUTSIDE)], [1, 2, 3])
ARTEFACT = np.array([0, 150, 300, 250, -100, -280, -150, -30], "<i2")
ROW, COLUMN = np.divmod(np.arange(384), 2)
POSITIONS_UM = np.column_stack([27 - 16 * (ROW % 2) + 32 * COLUMN, 20 * ROW]).astype(float)
DELAYS_FRAMES = np.arange(384) % 24 // 2 / 13


def write(seconds, rate_hz=30000):
    """Returns the counts, mapped from the file."""
    Launcher("cpu")(f"dsptestsrc duration={seconds} rate={rate_hz} ! filesink location=test.raw")
    plain = np.memmap("test.raw", "<i2", "r").reshape(-1, 384)
    keys = recordings.np1_keys([500] * 384, sync_words=1)
    keys |= {"imSampRate": rate_hz, "fileTimeSecs": seconds, "syncSourcePeriod": 1}
    recordings.write_spikeglx(LOCATION, np.zeros((1, 385)), keys | {"fileSizeBytes": len(plain) * 770})
    counts, random = np.memmap(LOCATION, "<i2", "r+", shape=(len(plain), 385)), np.random.default_rng(0)
    for first in range(0, len(plain), rate_hz):
        second = counts[first : first + rate_hz]
        second[:, :384] = plain[first : first + rate_hz]
        second[:, DEAD] = random.normal(0, 1, (len(second), len(DEAD))).round()
        second[:, NOISY] += (
            random.normal(0, 40 if rate_hz > 2600 else 60, (len(second), len(NOISY))).round().astype("<i2")
        )
        second[:, OUTSIDE] = random.normal(0, 2, (len(second), len(OUTSIDE))).round()
        second[rate_hz * 9 // 20 :][:8, :370] += ARTEFACT[:, None]
        second[:, 384] = (np.arange(len(second)) + rate_hz // 4) // (rate_hz // 2) % 2 * 64
    counts.flush()
    return counts


def described(counts, rate_hz=30000):
    recording = recordings.bare(f"dspfilesrc location={LOCATION}", counts[:, :384] * GAIN_UV, rate_hz)
    return replace(recording, positions_um=POSITIONS_UM, delays_frames=DELAYS_FRAMES)
