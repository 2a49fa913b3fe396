"""Real recordings, which are not part of the project. DSP_DATA names their folder."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import recordings
from project import ROOT

FOLDER = Path(os.environ.get("DSP_DATA") or ROOT.parent / "shared/data").resolve()


def find(pattern):
    """As test parameters: the files that match, or one that skips where there is no such folder."""
    if not FOLDER.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(f"no recordings in {FOLDER}: set DSP_DATA"), id="absent")]
    files = sorted(FOLDER.glob(pattern))
    assert files, f"nothing in {FOLDER} matches {pattern}"
    return [pytest.param(file, id=file.name) for file in files]


SPIKEGLX = find("spikeglx/**/*.imec*.bin")
LONG_SPIKEGLX = [
    one for one in SPIKEGLX if not one.values[0] or (".ap." in one.id and one.values[0].stat().st_size >= 5000 * 770)
]
STEREOTRODES = find("extracellular/openephys-example-16ch/*.dat")
OPEN_EPHYS = find("openephys/neo-np1300-ap-spikes/**/continuous.dat")


def headerless(file, channels, rate_hz, gain, positions_um):
    """The first channels of a file of int16, as many as there are positions, described by a probeinterface file."""
    sites = len(positions_um)
    probe = {
        "ndim": 2,
        "si_units": "um",
        "contact_positions": positions_um.tolist(),
        "device_channel_indices": list(range(sites)),
    }
    Path("probe.json").write_text(json.dumps({"specification": "probeinterface", "probes": [probe]}))
    Path("in.dat").symlink_to(file)
    source = (
        f"dspfilesrc location=in.dat channels={channels} rate={rate_hz} gain={gain} select=0-{sites - 1} "
        "probe-file=probe.json"
    )
    samples = np.fromfile(file, "<i2").reshape(-1, channels)[:, :sites] * gain
    return recordings.bare(source, samples, rate_hz, positions_um=positions_um)


def stereotrodes(file):
    pair, wire = np.divmod(np.arange(16), 2)
    return headerless(file, 16, 40000, 0.05, np.column_stack([200.0 * pair, 20.0 * wire]))


def open_ephys(file):
    row, column = np.divmod(np.arange(384), 2)
    return headerless(file, 385, 30000, 0.195, np.column_stack([48.0 * column, 20.0 * row]))
