"""The main job, for a package that tests/install has installed with NumPy alone: from a raw file to sorted units."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np

import gstdsp

RATE, FRAMES = 30000, 600000
TRAINS = {0: np.arange(1000, FRAMES - 100, 3001), 3: np.arange(2000, FRAMES - 100, 2003)}
FUNCTIONS = {
    "blosc": "blosc_init",
    "hdf5": "H5open",
    "libdeflate": "libdeflate_crc32",
    "matio": "Mat_Open",
    "zstd": "ZSTD_decompress",
}

x = np.random.default_rng(0).normal(0, 10, (FRAMES, 4))
lags = np.arange(-20, 40)
for channel, train in TRAINS.items():
    x[train[:, None] + lags, channel] += 50 * np.exp(-(((lags - 15) / 8) ** 2)) - 200 * np.exp(-((lags / 4) ** 2))
x.round().astype("<i2").tofile("tetrode.dat")

spikes = gstdsp.process(x, "dspiir highpass=300 zero-phase=true ! dspdetect threshold=8", rate=RATE)
for channel, train in TRAINS.items():
    assert np.abs(np.subtract.outer(train, spikes.frame[spikes.channel == channel])).min(axis=1).max() <= 2

units = gstdsp.sort("tetrode.dat", "sorted", channels=4, rate=RATE)
np.testing.assert_allclose(sorted(np.bincount(units.unit)), sorted(map(len, TRAINS.values())), rtol=0.05)

commands = Path(sys.executable).parent
subprocess.run([commands / "gst-dsp-sort", "tetrode.dat", "again", "channels=4", f"rate={RATE}"], check=True)
np.testing.assert_array_equal(np.load("again/spike_clusters.npy"), units.unit)
subprocess.run([commands / "gst-dsp-info", "tetrode.dat", "channels=4", f"rate={RATE}"], check=True)
subprocess.run([commands / "gst-dsp-probe"], check=True)

for library, function in FUNCTIONS.items():
    assert hasattr(ctypes.CDLL(Path(gstdsp.__file__).with_name(f"lib{library}_link.so")), function)
