"""The expected output of the scripts under examples/recipes, computed by the programs that they reproduce.

Each function takes a recording and our calibration, and returns frames by channels in the unit of our output.
"""

import subprocess

import numpy as np
from scipy import fft

# Further than this from the ends of what a peer was given, its result no longer depends on them.
MARGIN_FRAMES = 3000


def spikeinterface_chain(recording, labels):
    import spikeinterface.full as si

    stage = si.NumpyRecording([recording.samples.astype("f4")], recording.rate_hz)
    stage.set_property("inter_sample_shift", recording.delays_frames)
    stage = si.highpass_filter(stage, freq_min=400)
    stage = stage.remove_channels(stage.channel_ids[(labels != 0) | ~recording.usable])
    return si.common_reference(si.phase_shift(stage), operator="median", reference="global").get_traces()


def kilosort4(recording, matrix):
    import torch
    from kilosort import io, preprocessing

    cpu, x = torch.device("cpu"), recording.samples[:, recording.usable].astype("f4")
    highpass = preprocessing.get_highpass_filter(recording.rate_hz, device=cpu)
    whitening = torch.from_numpy(matrix.astype("f4"))
    file = io.BinaryFiltered("", x.shape[1], hp_filter=highpass, whiten_mat=whitening, device=cpu, file_object=x)
    return 200 * file[0 : len(x)].numpy().T


def ibl_header(recording):
    x_um, y_um = recording.positions_um.T
    shanks = np.zeros(recording.channels) if recording.groups is None else recording.groups
    return {"x": x_um, "y": y_um, "shank": shanks, "sample_shift": recording.delays_frames}


def ibl(function):
    def destriped(recording, labels):
        from ibldsp import voltage

        labels = np.where((labels == 0) & ~recording.usable, 1, labels)
        volts = np.ascontiguousarray(recording.samples.T * 1e-6, "f4")
        return (
            1e6 * getattr(voltage, function)(volts, recording.rate_hz, h=ibl_header(recording), channel_labels=labels).T
        )

    return destriped


def catgt(recording, _learned=None):
    """By its documented formulas, in microvolts, without gfix."""
    x = recording.samples
    cycles = fft.rfftfreq(len(x))[:, None]
    with np.errstate(divide="ignore"):
        hz = cycles * recording.rate_hz
        gain = (1 + (300 / hz) ** 24) ** -0.5 * (1 + (hz / 9000) ** 24) ** -0.5
    y = fft.irfft(fft.rfft(x, axis=0) * gain * np.exp(-2j * np.pi * cycles * recording.delays_frames), len(x), axis=0)
    return y - np.quantile(y[:, recording.usable], 0.5, axis=1, method="higher", keepdims=True)


def catgt_itself(run):
    """Runs CatGT from the PATH on a run in the working directory. Gives its counts, and its sync edges in seconds."""
    recipe = ["-apfilter=butter,12,300,9000", "-gblcar", "-gfix=0.40,0.10,0.02"]
    subprocess.run(
        ["CatGT", "-dir=.", f"-run={run}", "-g=0", "-t=0", "-no_run_fld", "-ap", "-prb=0", *recipe], check=True
    )
    stem = f"{run}_g0_tcat.imec0.ap"
    return np.memmap(f"{stem}.bin", "<i2", "r").reshape(-1, 385), np.loadtxt(f"{stem}.xd_384_6_500.txt")


# For each script: the peer, what it is handed, and the package that it needs.
RECIPES = {
    "spikeinterface": (spikeinterface_chain, "labels", "spikeinterface"),
    "kilosort4": (kilosort4, "matrix", "kilosort"),
    "ibl-ap": (ibl("destripe"), "labels", "ibldsp"),
    "ibl-lfp": (ibl("destripe_lfp"), "labels", "ibldsp"),
}


def relative_difference(ours, theirs, margin=MARGIN_FRAMES):
    """The RMS of the difference below 0.4 of the rate, over that of the output."""
    difference = (ours - theirs)[margin:-margin]
    spectrum = fft.rfft(difference, axis=0) * (fft.rfftfreq(len(difference)) < 0.4)[:, None]
    return np.sqrt(np.mean(fft.irfft(spectrum, axis=0) ** 2) / np.mean(theirs[margin:-margin] ** 2.0))
