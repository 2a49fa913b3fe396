"""One small recording or probe file of each format, for tests to damage."""

import json
from pathlib import Path

import numpy as np
from scipy.io import savemat, wavfile

import lab_files
import recordings
import vendor_files
from lab_files import counts
from peers import peer
from pipelines import TINY_SOURCE, Launcher

OEBIN = "node/experiment1/recording1/structure.oebin"
CONTINUOUS = "node/experiment1/recording1/continuous/Neuropix-PXI-100.ProbeA/continuous.dat"
BARE = "bare.dat channels=4 rate=1000"
# Each file, and the location and properties with which it is read.
READERS = {
    "in_g0_t0.imec0.ap.meta": "in_g0_t0.imec0.ap.bin",
    "in_g0_t0.imec0.ap.bin": "in_g0_t0.imec0.ap.bin",
    "packed_g0_t0.imec0.ap.ch": "packed_g0_t0.imec0.ap.cbin",
    "packed_g0_t0.imec0.ap.cbin": "packed_g0_t0.imec0.ap.cbin",
    OEBIN: "node",
    CONTINUOUS: "node",
    "node/settings.xml": "node",
    "in.edf": "in.edf",
    "in.nwb": "in.nwb",
    "intan/amplifier.dat": "intan",
    "in.ns5": "in.ns5",
    "in.vhdr": "in.vhdr",
    "in.xdf": "in.xdf",
    "in.wav": "in.wav",
    "in.npy": "in.npy rate=1000",
    "two.zarr/.zarray": "two.zarr rate=1000",
    "two.zarr/1.0": "two.zarr rate=1000",
    "three.zarr/zarr.json": "three.zarr",
    "three.zarr/c/1/0": "three.zarr",
    "saved/binary.json": "saved",
    "saved/properties/gain_to_uV.npy": "saved",
    "ours.dat.json": "ours.dat",
    "map.mat": f"{BARE} probe-file=map.mat",
    "map.json": f"{BARE} probe-file=map.json",
    "map.csv": f"{BARE} probe-file=map.csv",
}


def write():
    """Each has 600 frames of 4 channels."""
    samples = counts(600, 4)
    for name in ("in", "packed"):
        recordings.neuropixels(name, samples)
    lab_files.cbin("packed_g0_t0.imec0.ap.bin", 4)
    lab_files.open_ephys(
        "node", samples, [(f"CH{c + 1}", 0.195, "") for c in range(4)], "ProbeA", ("Neuropix-PXI", 100)
    )
    lab_files.open_ephys_settings("node", "0.6.7", [(0, 8, 15 * c) for c in range(384)])
    lab_files.edf("in.edf", [lab_files.edf_signal(f"E{c}", samples[:, c].reshape(6, 100)) for c in range(4)])
    lab_files.nwb("in.nwb", {"raw": {"data": samples, "rows": range(4), "rate": 1000.0}})
    Path("intan").mkdir()
    vendor_files.intan("intan/info.rhd", samples, layout="signals")
    vendor_files.nsx("in.ns5", [(0, samples)])
    vendor_files.brainvision("in.vhdr", samples)
    vendor_files.xdf("in.xdf", {"EEG": (1000, samples, np.arange(600) / 1000)})
    wavfile.write("in.wav", 1000, samples)
    np.save("in.npy", samples)
    samples.tofile("bare.dat")
    peer("zarr").array(samples, chunks=(200, 4), store="two.zarr")
    lab_files.zarr_3("three.zarr", samples, [{"name": "zstd"}], [200, 4])
    saved = peer("spikeinterface.core").NumpyRecording(samples, 1000)
    saved.set_channel_gains(0.195)
    saved.save(folder="saved", progress_bar=False)
    Launcher("cpu")(f"{TINY_SOURCE} duration=0.02 ! dspfilesink location=ours.dat")
    savemat("map.mat", {"chanMap": [1, 2, 3, 4], "xcoords": [0] * 4, "ycoords": [0, 20, 40, 60]})
    Path("map.json").write_text(json.dumps({"chanMap": [0, 1, 2, 3], "xc": [0] * 4, "yc": [0, 20, 40, 60]}, indent=1))
    Path("map.csv").write_text("x,y\n0,0\n0,20.5\n0,40\n0,60\n")
