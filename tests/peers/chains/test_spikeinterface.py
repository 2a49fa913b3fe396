"""Each stage of the spike chain on real recordings, against SpikeInterface."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import expected
import real_data
import recordings
from agreement import assert_close, assert_events, places, shared_fraction
from peers import peer

STAGES = ["read", "shifted", "filtered", "referenced", "white"]
# SpikeInterface filters nothing shorter than its padding, and the phase shifts are compared away from the ends.
LEAST_FRAMES = 250


@pytest.fixture
def si():
    return peer("spikeinterface.full")


def wrap(si, recording):
    """The usable electrodes, for SpikeInterface."""
    wrapped = si.NumpyRecording([recording.samples[:, recording.active]], recording.rate_hz)
    wrapped.set_dummy_probe_from_locations(recording.positions_um[recording.active])
    return wrapped


def peaks(wrapped, noise_levels, threshold):
    """As our records."""
    from spikeinterface.sortingcomponents.peak_detection import detect_peaks

    found = detect_peaks(
        wrapped,
        "locally_exclusive",
        {"noise_levels": noise_levels, "detect_threshold": threshold},
        job_kwargs={"n_jobs": 1, "chunk_size": wrapped.get_num_samples(), "progress_bar": False},
    )
    columns = [found["sample_index"], found["channel_index"], found["amplitude"]]
    return np.rec.fromarrays(columns, names="frame,channel,amplitude")


def read_spikeglx(si, file):
    """A copy of the file as SpikeInterface reads it, repeated if it is very short."""
    meta = file.with_suffix(".meta")
    for name in {meta.name, meta.name.replace(".lf.", ".ap.")}:
        shutil.copyfile(file.with_name(name), name)
    Path(file.name).write_bytes(file.read_bytes() * -(-LEAST_FRAMES * 385 * 2 // file.stat().st_size))
    theirs = si.read_spikeglx(".", stream_id=".".join(file.name.split(".")[-3:-1]))

    # SpikeInterface knows neither the sites that the header marks as unused, nor that CatGT has shifted its output.
    # An lf header may lack the map of its ap header.
    text = Path(meta.name.replace(".lf.", ".ap.")).read_text()
    site_map = re.search(r"~sns(?:Geom|Shank)Map=\(.*?\)(.*)", text)
    usable = np.array(re.findall(r":(\d)\)", site_map[1])) == "1"
    # This ap header has the map of a 1.0 probe, with a reference site that an Ultra lacks.
    usable |= "NP1100" in text and ".lf." in file.name
    delays = theirs.get_property("inter_sample_shift") * ("catGT" not in text)
    return recordings.bare(
        f"dspfilesrc location={file.name}",
        theirs.get_traces() * theirs.get_channel_gains() + theirs.get_channel_offsets(),
        theirs.sampling_frequency,
        usable=usable,
        positions_um=theirs.get_channel_locations(),
        groups=theirs.get_channel_groups(),
        delays_frames=delays,
    )


def assert_same_shift(si, read, ours):
    theirs = si.phase_shift(wrap(si, read), inter_sample_shift=read.delays_frames[read.active]).get_traces()
    below_0_4 = signal.firwin(81, 0.36, window=("kaiser", 10), fs=1)[:, None]
    difference = signal.convolve((ours[:, read.active] - theirs)[12:-12], below_0_4, "valid")
    assert np.abs(difference).max() <= 1e-3 * np.abs(theirs - theirs.mean(axis=0)).max()


def check_each_stage(si, launch, recording):
    """Gives SpikeInterface what went into each of our stages, and compares what comes out."""
    low_hz, high_hz = (300, 6000) if recording.rate_hz > 12000 else (100, 1000)
    # A few frames that were repeated span fewer directions than there are neighbours.
    epsilon = 1e-3 if len(np.unique(recording.samples, axis=0)) < 100 else 1e-6
    elements = [
        recording.source,
        "dspphaseshift",
        f"dspiir highpass={low_hz} lowpass={high_hz} zero-phase=true",
        "dspreference",
        f"dspwhiten neighbours=32 epsilon={epsilon} screen=false save-file=matrix.npy",
    ]
    launch(
        *(
            f"{e} ! tee name={s} ! queue ! dspfilesink location={s}.npy {s}. ! queue !"
            for e, s in zip(elements, STAGES, strict=True)
        ),
        "dspdetect threshold=3 border=0 screen=false save-file=noise.npy ! dspeventsink location=events.npy",
    )
    read, shifted, filtered, referenced, white = (recording.holding(np.load(f"{s}.npy")) for s in STAGES)
    active = recording.active

    def assert_stage(given, ours, theirs, **options):
        given = recordings.bare("", given.samples[:, active])
        assert_close(ours.samples[:, active], theirs.get_traces(), given, **options)

    assert_close(read.samples, recording.samples, recording)
    if recording.delays_frames is None:
        np.testing.assert_array_equal(shifted.samples, read.samples)
    else:
        assert_same_shift(si, read, shifted.samples)
    assert_stage(shifted, filtered, si.bandpass_filter(wrap(si, shifted), low_hz, high_hz))
    assert_stage(filtered, referenced, si.common_reference(wrap(si, filtered)))
    matrix = np.load("matrix.npy")[np.ix_(active, active)]
    assert_stage(referenced, white, si.whiten(wrap(si, referenced), W=matrix.T), units_change=True)

    # SpikeInterface pads the ends with zeros. Otherwise only close calls may differ.
    noise, edge = np.load("noise.npy"), int(0.001 * recording.rate_hz) + 1
    ours, theirs = (
        events[(events["frame"] > edge) & (events["frame"] < len(white.samples) - 1 - edge)]
        for events in (np.load("events.npy"), peaks(wrap(si, white), noise[active], 3))
    )
    theirs["channel"] = np.flatnonzero(active)[theirs["channel"]]
    must, may = expected.events(white, noise, threshold=3, border=0)
    assert len(theirs) > 0
    assert_events(ours, set(places(theirs)) - (may - must), set(places(theirs)) | (may - must), white)


@pytest.mark.parametrize("file", real_data.SPIKEGLX)
@pytest.mark.slow("vulkan")
def test_each_stage_on_spikeglx(si, launch, file):
    check_each_stage(si, launch, read_spikeglx(si, file))


@pytest.mark.parametrize("file", real_data.STEREOTRODES)
def test_each_stage_on_stereotrodes(si, launch, file):
    check_each_stage(si, launch, real_data.stereotrodes(file))


@pytest.mark.parametrize("file", real_data.OPEN_EPHYS)
def test_each_stage_on_a_headerless_neuropixels_file(si, launch, file):
    check_each_stage(si, launch, real_data.open_ephys(file))


@pytest.mark.parametrize("file", real_data.STEREOTRODES)
def test_the_whole_chain_finds_the_same_events(si, launch, file):
    recording = real_data.stereotrodes(file)
    [ours] = launch.events(
        f"{recording.source} ! dspphaseshift ! dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference "
        "! dspwhiten neighbours=32 screen=false save-file=matrix.npy "
        "! dspdetect screen=false border=0 save-file=noise.npy"
    )
    white = si.whiten(si.common_reference(si.bandpass_filter(wrap(si, recording))), W=np.load("matrix.npy").T)
    theirs = peaks(white, np.load("noise.npy"), 5)
    assert len(theirs) > 500
    assert shared_fraction(places(ours), places(theirs)) >= 0.995
