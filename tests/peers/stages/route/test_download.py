"""Every host format, on the way in and on the way out."""

from pathlib import Path

import numpy as np

import expected
import recordings
from agreement import assert_close
from pipelines import caps
from shapes import SHORT_LENGTHS

BITS = {"S8": 8, "U8": 8, "S16LE": 16, "U16LE": 16, "S24LE": 24, "S32LE": 32}
FLOATS = {"F32LE": "<f4", "F64LE": "<f8"}
FORMATS = [*BITS, *FLOATS]
# Odd, so that neither a frame nor a block is a whole number of 32-bit words.
CHANNELS, FRAMES = 7, 301


def full_scale(name):
    return 1 << BITS[name] - 1 if name in BITS else 1


def encode(values, name):
    """`values` count from the middle of the range, in unsigned formats too."""
    if name in FLOATS:
        return values.astype(FLOATS[name]).tobytes()
    counts = values.astype("<i8") + (full_scale(name) if name[0] == "U" else 0)
    return counts.reshape(-1, 1).view("u1")[:, : BITS[name] // 8].tobytes()


def whole_range(name):
    random = np.random.default_rng(0)
    if name in FLOATS:
        return random.normal(size=(FRAMES, CHANNELS))
    values = random.integers(-full_scale(name), full_scale(name), (FRAMES, CHANNELS))
    values[0, :4] = -full_scale(name), full_scale(name) - 1, 0, -1
    return values


def write_inputs():
    for name in FORMATS:
        Path(f"{name}.raw").write_bytes(encode(whole_range(name), name))


def test_a_stream_without_a_table_has_its_full_scale_at_one(launch):
    write_inputs()
    outputs = launch.signals(
        *(f"filesrc location={name}.raw blocksize=999 ! {caps(name, CHANNELS)} ! dspupload" for name in FORMATS)
    )
    for ours, name in zip(outputs, FORMATS, strict=True):
        np.testing.assert_allclose(ours, whole_range(name) / full_scale(name), rtol=1e-7, err_msg=name)


def test_a_processing_element_takes_each_format_of_a_headerless_file(launch):
    write_inputs()
    source = f"dspfilesrc channels={CHANNELS} rate=30000 gain=0.195 block-frames=37"
    outputs = launch.signals(*(f"{source} location={n}.raw format={n} ! dspiir lowpass=3000" for n in FORMATS))
    for ours, name in zip(outputs, FORMATS, strict=True):
        recording = recordings.bare(source, whole_range(name) * 0.195)
        assert_close(ours, expected.iir(recording, lowpass=3000), recording)


def test_a_headerless_file_may_have_a_header_and_a_zero(launch):
    counts = np.arange(60, dtype="<u2").reshape(20, 3) * 1000
    Path("in.raw").write_bytes(b"13 bytes here" + counts.tobytes())
    [ours] = launch.signals("dspfilesrc location=in.raw channels=3 rate=1000 format=U16LE zero=2048 header-bytes=13")
    np.testing.assert_array_equal(ours, counts - 2048.0)


def test_dspdownload_rounds_to_nearest_clips_and_counts_what_it_clipped(launch):
    chains, wanted, clipped = [], {}, {}
    for name in FORMATS:
        # No value lies half way between two counts.
        values = (np.round(whole_range(name) * 1.25) + whole_range("F32LE").clip(-0.3, 0.3) / 2).astype("f4")
        source = recordings.npy(name, values / 4).source
        chains.append(
            f"{source} block-frames=37 ! dspdownload name={name} format={name} gain=0.25 ! filesink location={name}.raw"
        )
        wanted[name] = values.astype(float)
        if name in BITS:
            wanted[name] = wanted[name].round().clip(-full_scale(name), full_scale(name) - 1)
            clipped[name] = np.count_nonzero(wanted[name] != values.astype(float).round())
    run = launch(*chains)

    for name in FORMATS:
        assert Path(f"{name}.raw").read_bytes() == encode(wanted[name], name), name
    assert {name: run.count_in_last_warning(name) for name in BITS} == clipped


def test_integers_come_back_as_they_were_stored(launch, shape):
    counts = np.random.default_rng(0).integers(-32768, 32768, (shape.frames, shape.channels), "<i2")
    recording = recordings.neuropixels("in", counts)
    launch(f"{shape.source(recording)} ! dspupload ! dspdownload format=S16LE ! filesink location=out.raw")
    np.testing.assert_array_equal(np.fromfile("out.raw", "<i2").reshape(counts.shape), counts)


def test_short_streams_come_out_whole(launch):
    streams = [recordings.spiking(385, frames) for frames in SHORT_LENGTHS]
    outputs = launch.signals(*(f"{recording.source} ! dspupload ! dspdownload" for recording in streams))
    for ours, recording in zip(outputs, streams, strict=True):
        np.testing.assert_array_equal(ours, recording.samples.astype("f4"), strict=True)


def test_a_whitened_signal_becomes_200_counts_a_unit(launch):
    chain = f"{recordings.spiking(5, 3000, offset=0).source} ! dspwhiten"
    launch(f"{chain} ! dspfilesink location=out.npy", f"{chain} ! dspdownload format=S16LE ! filesink location=out.raw")
    assert np.abs(np.fromfile("out.raw", "<i2") - 200.0 * np.load("out.npy").ravel()).max() <= 0.501


def test_microvolts_without_a_gain_are_refused_instead_of_clipped(launch_on_cpu):
    source = recordings.npy("in", np.random.default_rng(0).normal(0, 20, (1000, 4))).source
    run = launch_on_cpu.attempt(f"{source} ! dspdownload format=S16LE ! fakesink")
    assert run.status != 0
    assert "set gain" in run.stdout + run.stderr
