"""Input beyond a limit is refused with an error that names the limit, before any time or memory is spent on it."""

from pathlib import Path

import numpy as np
import pytest

import recordings
from pipelines import GIGABYTE, TINY_SOURCE, caps

# The system ends a process after a second of its own work, however busy the machine is.
CONFINED = [*GIGABYTE, "--cpu=1", "gst-launch-1.0", "--no-fault"]
WIDE = "dsptestsrc channels=4096 wave=sine duration=1000 block-frames=10"

CASES = {
    "channels of a test signal": ("dsptestsrc channels=65537", "65536"),
    "channels of a headerless file": ("dspfilesrc location=huge.dat channels=65537 rate=1000", "65536"),
    "channels of an array": ("dspfilesrc location=wide.npy rate=1000", "65536"),
    "channels of a header": ("dspfilesrc location=wide_g0_t0.imec0.ap.bin", "65536"),
    "channels in caps": (f"filesrc location=huge.dat ! {caps('S16LE', 65537)} ! dspupload", "65536"),
    "channels of spectra": (f"{WIDE} ! dspspectrum segment=1", "1048576"),
    "samples in a test block": ("dsptestsrc channels=4096 duration=1000 block-frames=524288", "2147483647"),
    "samples in a file's block": (
        "dspfilesrc location=huge.dat channels=4096 rate=1 block-frames=524288",
        "2147483647",
    ),
    "samples in a gathered block": (f"{WIDE} ! dspblock block-frames=524288", "4 GiB"),
    "IIR order": (f"{TINY_SOURCE} ! dspiir lowpass=1000 order=33", "32"),
    "IIR sections": (f"{TINY_SOURCE} ! dspiir sos-file=sections.npy", "32"),
    "FIR taps": (f"{TINY_SOURCE} ! dspfir lowpass=1000 taps=65537", "65536"),
    "FIR taps in a file": (f"{TINY_SOURCE} ! dspfir taps-file=taps.npy", "65536"),
    "FIR taps of a Gaussian": (f"{TINY_SOURCE} ! dspfir gaussian=10", "65536"),
    "taps of a resampler": (f"{TINY_SOURCE} ! dspresample down=5000", "65536"),
    "taps of a phase shift": (f"{TINY_SOURCE} ! dspphaseshift taps=65538", "65536"),
    "a header": ("dspfilesrc location=huge_g0_t0.imec0.ap.bin", "256 MiB"),
    "a probe file": ("dspfilesrc location=huge.dat channels=4 rate=1000 probe-file=huge.json", "256 MiB"),
    "a parameter file of text": (f"{TINY_SOURCE} ! dspmix matrix-file=huge.csv", "256 MiB"),
    "a parameter array": (f"{TINY_SOURCE} ! dspwhiten matrix-file=huge.npy", "256 MiB"),
    "neighbours": ("dsptestsrc channels=20000 wave=sine ! dspdetect calibration=0.01 radius=1e9", "2048"),
    "electrodes whitened together": (f"{WIDE} ! dspwhiten calibration=0.01 neighbours=513", "512"),
    "electrodes of principal components": (f"{WIDE} ! dsppca calibration=0.01 components=2", "512"),
    "independent components": ("dsptestsrc channels=257 wave=sine ! dspica", "256"),
    "frames of exclusion": (f"{TINY_SOURCE} ! dspdetect exclude=100", "32768"),
    "held for whitening": (f"{WIDE} ! dspwhiten neighbours=4 calibration=9", "4 GiB"),
    "held for detection": (f"{WIDE} ! dspdetect calibration=9", "4 GiB"),
    "held for a backward pass": (f"{WIDE} ! dspiir highpass=0.5 zero-phase=true", "4 GiB"),
    "held for a window": (f"{WIDE} ! dspstats measure=percentile window=9", "4 GiB"),
    "held for a delay": (f"{WIDE} ! dspphaseshift delays=9", "4 GiB"),
}


def hollow(name, size):
    with Path(name).open("ab") as file:
        file.truncate(size)


def write_oversized_files():
    hollow("huge.dat", 2**33)
    for name in ("huge_g0_t0.imec0.ap.bin", "huge_g0_t0.imec0.ap.meta", "huge.json", "huge.csv"):
        hollow(name, 2**28 + 1)
    np.lib.format.open_memmap("huge.npy", "w+", "f8", (5793, 5793))
    np.save("wide.npy", np.zeros((1, 65537), "i2"))
    np.save("sections.npy", np.tile([1.0, 0, 0, 1, 0, 0], (33, 1)))
    np.save("taps.npy", np.ones(65537))
    recordings.neuropixels("wide", np.zeros((1, 4), "i2"), nSavedChans=65537)


@pytest.mark.parametrize("case", CASES)
def test_is_refused_within_a_second_and_a_gigabyte(launch_on_cpu, case):
    write_oversized_files()
    line, limit = CASES[case]
    # The first process may have to scan the plugins.
    launch_on_cpu(f"{TINY_SOURCE} ! fakesink")
    run = launch_on_cpu.attempt(f"{line} ! fakesink", program=CONFINED)
    assert run.refused, run.stdout + run.stderr
    assert limit in run.error
