"""NWB, Zarr, SpikeInterface's folders, WAV, .npy and headerless files, as their own libraries write them."""

import pickle
import struct
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import lab_files
import real_data
import tables
from lab_files import counts
from peers import peer
from tables import assert_samples

LITTLE = {"name": "bytes", "configuration": {"endian": "little"}}
ZSTD = {"name": "zstd", "configuration": {"level": 1}}
BLOSC = {"name": "blosc", "configuration": {"cname": "lz4", "clevel": 5, "shuffle": "shuffle", "typesize": 2}}
SHARDS = {"chunk_shape": [50, 4], "codecs": [LITTLE, ZSTD], "index_codecs": [LITTLE, {"name": "crc32c"}]}


def assert_same_as_pynwb(launch, path):
    with peer("pynwb").NWBHDF5IO(path) as reader:
        series = reader.read().acquisition
        found = tables.streams(path)
        assert [table.name for table in found] == [f"acquisition/{name}" for name in series]
        all_ours = launch.signals(*(tables.source(path, f"stream-name={name}") for name in series))
        for table, ours, theirs in zip(found, all_ours, series.values(), strict=True):
            assert_samples(ours, 1e6 * theirs.get_data_in_units().astype(float))
            assert table.rate == pytest.approx(theirs.rate or 1 / np.diff(theirs.timestamps).mean(), rel=1e-12)
            rows = theirs.electrodes[:]
            np.testing.assert_array_equal(table.positions_um, rows[["rel_x", "rel_y"]])
            np.testing.assert_array_equal(table["group"], np.unique(rows["group_name"], return_inverse=True)[1])


@pytest.mark.parametrize("path", real_data.find("nwb/*.nwb"))
def test_a_real_nwb_file_is_read_as_by_pynwb(launch_on_cpu, path):
    assert_same_as_pynwb(launch_on_cpu, path)


def test_each_series_of_an_nwb_file_is_read_as_by_pynwb(launch_on_cpu):
    packed = peer("pynwb").H5DataIO(counts(500, 4), compression="gzip", shuffle=True, chunks=(64, 3))
    scales = {"conversion": 2e-7, "offset": -1e-3, "channel_conversion": [1.0, 2.0, 0.5, 4.0]}
    series = {
        "big": {"data": counts(100, 2, ">i2"), "rows": [0, 1], "rate": 1000.0},
        "packed": {"data": packed, "rows": [5, 2, 3, 0], "rate": 30000.39, **scales},
        "plain": {"data": counts(300, 4, "<u2"), "rows": range(4), "rate": 2500.0, **scales},
        "timed": {"data": counts(200, 6, "<f4"), "rows": range(6), "timestamps": 5 + np.arange(200) / 1250},
        "wide": {"data": counts(100, 2, "<i8") >> 30, "rows": [0, 1], "rate": 1000.0},
    }
    lab_files.nwb("in.nwb", series)
    assert_same_as_pynwb(launch_on_cpu, "in.nwb")


def test_nwb_packed_with_lzf(launch_on_cpu):
    ramps = (np.arange(9000)[:, None] // [1, 7, 500, 9000] % 300).astype("<i2")
    cases = {"plain": (ramps, False), "shuffled": (ramps, True), "unpackable": (counts(500, 4), False)}
    series = {
        name: {"data": peer("pynwb").H5DataIO(data, compression="lzf", shuffle=shuffle), "rows": range(4), "rate": 1e3}
        for name, (data, shuffle) in cases.items()
    }
    lab_files.nwb("in.nwb", series)
    assert_same_as_pynwb(launch_on_cpu, "in.nwb")

    with peer("h5py").File("in.nwb", "r+") as file:
        file["acquisition/plain/data"].id.write_direct_chunk((0, 0), b"\x01ab\xe0\xff\x09")
    assert "cannot be read" in launch_on_cpu.refusal("dspfilesrc location=in.nwb stream-name=plain")


@pytest.mark.parametrize("version", [2, 3])
def test_nwb_as_zarr_equals_nwb_as_hdf5(launch_on_cpu, version):
    scales = {"conversion": 2e-7, "offset": -1e-3, "channel_conversion": [1.0, 2.0, 0.5, 4.0]}
    series = {
        "a": {"data": counts(300, 4), "rows": [5, 2, 3, 0], "rate": 30000.39, **scales},
        "b": {"data": counts(200, 1), "rows": [0], "timestamps": 5 + np.arange(200) / 1250},
        "c": {"data": counts(200, 2), "rows": [1, 2], "timestamps": np.arange(200.0)},
    }
    lab_files.nwb("in.nwb", series)
    with peer("h5py").File("in.nwb", "r+") as file:
        del file["acquisition/c/timestamps"]
        file["acquisition/c/timestamps"] = peer("h5py").SoftLink("/acquisition/b/timestamps")
    copy, wanted = lab_files.nwb_as_zarr("in.nwb"), tables.streams("in.nwb")
    copy = lab_files.zarr_2_as_3(copy) if version == 3 else copy
    assert tables.streams(copy) == wanted
    assert tables.stream(f"{copy}/acquisition/a/data") == tables.stream(f"{copy}/acquisition/a") == wanted[0]
    np.testing.assert_array_equal(
        *launch_on_cpu.signals(*(tables.source(f, "stream-name=a") for f in (copy, "in.nwb")))
    )


@pytest.mark.parametrize("offset", [0.0, 1e-3])
def test_an_offset_among_the_electrodes_is_used_as_by_spikeinterface(launch_on_cpu, offset):
    series = {"data": counts(50, 2, "<u2"), "rows": [4, 1], "rate": 1000.0, "conversion": 0.195e-6, "offset": offset}
    lab_files.nwb("in.nwb", {"raw": series}, offset=-1e-3 * np.arange(6))
    theirs = peer("spikeinterface.extractors").read_nwb_recording("in.nwb")
    assert_samples(launch_on_cpu.signals(tables.source("in.nwb"))[0], theirs.get_traces(return_in_uV=True))


def in_memory(samples, **properties):
    recording = peer("spikeinterface.core").NumpyRecording(samples, 30000)
    for name, values in properties.items():
        recording.set_property(name, np.asarray(values))
    return recording


def save(recording, name):
    return recording.save(folder=name, format="zarr" if name.endswith("zarr") else "binary", progress_bar=False)


@pytest.mark.parametrize(
    "names",
    [["raw", "pickled"], ["raw", "saved"], ["raw", "saved.zarr"], ["raw", "first.zarr", "second", "saved"]],
    ids=str,
)
def test_what_spikeinterface_has_aligned_is_not_shifted_again(launch_on_cpu, names):
    recording = in_memory(counts(3000, 4, "<f4"), inter_sample_shift=[0, 0.5, 0, 0.5])
    steps = peer("spikeinterface.preprocessing")
    recording = steps.highpass_filter(steps.phase_shift(save(recording, names[0])))
    recording._serializability["json"] = names[1] != "pickled"
    for name in names[1:]:
        recording = save(recording, name)
    source = tables.source(names[-1])
    shifted, referenced = launch_on_cpu.signals(
        f"{source} ! dspphaseshift", f"{source} ! dspreference scope=adc statistic=mean"
    )
    theirs = recording.get_traces()
    np.testing.assert_array_equal(shifted, theirs)
    assert_samples(referenced, (theirs - np.roll(theirs, 2, axis=1)) / 2)


@pytest.mark.parametrize("step", ["", "scale_to_uV", "scale_to_physical_units"])
def test_what_spikeinterface_has_scaled_keeps_its_values(launch_on_cpu, step):
    gains, offsets, samples = np.array([1.5e-4, 1, 0.002, 0.195, 0.01]), np.array([0.5, 0, 1, -3, 20]), counts(50, 5)
    to_uv = np.array([1e6, 1e6, 1e3, 1, 1])
    recording = in_memory(
        samples,
        physical_unit=["V", "V", "mV", "uV", "degC"],
        gain_to_physical_unit=gains,
        offset_to_physical_unit=offsets,
        gain_to_uV=gains * to_uv,
        offset_to_uV=offsets * to_uv,
    )
    recording = save(recording, "raw")
    save(getattr(peer("spikeinterface.preprocessing"), step)(recording) if step else recording, "saved")
    assert tables.stream("saved")["unit"].tolist() == ["V", "V", "uV", "uV", "degC"]
    assert_samples(launch_on_cpu.signals(tables.source("saved"))[0], (samples * gains + offsets) * [1, 1, 1e3, 1, 1])


def test_a_scaled_recording_without_provenance_keeps_its_values(launch_on_cpu):
    gains, samples = np.array([1.5e-4, 0.01]), counts(50, 2)
    scales = {"gain_to_physical_unit": gains, "gain_to_uV": gains * [1e6, 1], "offset_to_uV": [0.0, 0.0]}
    save(
        peer("spikeinterface.preprocessing").scale_to_uV(in_memory(samples, physical_unit=["V", "N"], **scales)),
        "saved",
    )
    assert_samples(launch_on_cpu.signals(tables.source("saved"))[0], samples * gains)


@pytest.mark.parametrize("name", ["saved", "saved.zarr"])
def test_unsigned_counts_without_gains_are_those_of_spikeinterface(launch_on_cpu, name):
    theirs = save(in_memory(counts(50, 2, "<u2")), name).get_traces()
    plain, centred = launch_on_cpu.signals(tables.source(name), tables.source(name, "zero=32768"))
    np.testing.assert_array_equal(plain, theirs)
    np.testing.assert_array_equal(centred, theirs - 32768.0)


@pytest.mark.parametrize("protocol", [3, 4])
def test_properties_that_are_arrays_of_python_objects(folder, protocol):
    names = ["007", "é", np.str_("\N{GREEK SMALL LETTER MU}1"), "007", *(f"CH{c}" for c in range(997))]
    gains = [0.5, 2, 300, 70000, np.float32(0.25), np.int64(3), *[1.5] * 995]
    save(in_memory(counts(5, 1001), channel_name=np.array(names, object), gain_to_uV=np.ones(1001)), "saved")
    # NumPy 1 pickles with protocol 3.
    with open("saved/properties/gain_to_uV.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|O", "fortran_order": False, "shape": (1001,)})
        pickle.dump(np.array(gains, object), file, protocol)
    ours = tables.stream("saved")
    assert (ours["name"].tolist(), ours["gain"].tolist()) == (names, gains)


@pytest.mark.parametrize(
    ("options", "location"),
    [
        ({"format": "binary"}, "saved"),
        ({"format": "zarr"}, "saved.zarr"),
        ({"format": "zarr", "channel_chunk_size": 3}, "saved.zarr"),
    ],
    ids=str,
)
def test_what_spikeinterface_saves(launch_on_cpu, options, location):
    theirs = peer("spikeinterface.core").NumpyRecording(
        [counts(700, 8), counts(300, 8)], 30000.25, channel_ids=[*"hgfedcba"]
    )
    probe = peer("probeinterface").generate_multi_shank(num_shank=2, num_columns=1, num_contact_per_column=4)
    probe.set_device_channel_indices([3, 1, 7, 5, 0, 2, 6, 4])
    theirs = theirs.set_probe(probe, group_mode="by_shank") or theirs
    theirs.set_channel_gains(0.195 * np.arange(1, 9))
    theirs.set_channel_offsets(np.arange(8.0))
    theirs.set_property("inter_sample_shift", np.arange(8) / 13)
    theirs.save(folder=location, chunk_size=256, progress_bar=False, **options)

    found = tables.streams(location)
    assert [table.name for table in found] == ["segment0", "segment1"]
    all_ours = launch_on_cpu.signals(*(tables.source(location, f"stream-name={table.name}") for table in found))
    for segment, (table, ours) in enumerate(zip(found, all_ours, strict=True)):
        assert_samples(ours, theirs.get_traces(segment) * theirs.get_channel_gains() + theirs.get_channel_offsets())
        assert (table.rate, table["name"].tolist()) == (30000.25, [*"hgfedcba"])
        np.testing.assert_array_equal(table.positions_um, theirs.get_channel_locations())
        np.testing.assert_array_equal(table["group"], theirs.get_channel_groups())
        np.testing.assert_allclose(table.delays_frames, np.arange(8) / 13)


def test_arrays_of_zarr_2(launch_on_cpu):
    zarr, codecs = peer("zarr"), peer("numcodecs")
    cases = [
        ("<i2", {"compressor": codecs.Zstd()}),
        ("<i2", {"compressor": codecs.Blosc("zstd", shuffle=2), "filters": [codecs.Delta("<i2")]}),
        ("<f4", {"compressor": codecs.Blosc("lz4"), "order": "F"}),
        ("<i4", {"compressor": codecs.Zlib(), "dimension_separator": "/"}),
        ("<f8", {"compressor": codecs.GZip(), "chunks": (1000, 19)}),
        ("i1", {"compressor": None, "order": "F", "chunks": (64, 19)}),
    ]
    for index, (dtype, options) in enumerate(cases):
        zarr.array(counts(333, 19, dtype), store=f"{index}.zarr", **{"chunks": (100, 8)} | options)
    all_ours = launch_on_cpu.signals(*(tables.source(f"{i}.zarr", "rate=1000") for i in range(len(cases))))
    for ours, (dtype, _) in zip(all_ours, cases, strict=True):
        assert_samples(ours, counts(333, 19, dtype).astype(float))


def test_arrays_of_zarr_3(launch_on_cpu):
    cases = [
        [LITTLE, ZSTD],
        [LITTLE, BLOSC, {"name": "crc32c"}],
        [{"name": "transpose", "configuration": {"order": [1, 0]}}, LITTLE, {"name": "gzip"}],
        [{"name": "sharding_indexed", "configuration": SHARDS}],
        [{"name": "sharding_indexed", "configuration": SHARDS | {"index_location": "start"}}],
    ]
    for index, codecs in enumerate(cases):
        lab_files.zarr_3(f"{index}.zarr", counts(333, 19), codecs, [100, 8])
    for ours in launch_on_cpu.signals(*(tables.source(f"{i}.zarr", "block-frames=70") for i in range(len(cases)))):
        np.testing.assert_array_equal(ours, counts(333, 19))


def test_wav_files_of_any_width(launch_on_cpu):
    cases = [("u1", 1, 128, 2**7), ("<i2", 2000, 0, 2**15), ("<i4", 3, 0, 2**31), ("<f4", 65, 0, 1), ("<f8", 2, 0, 1)]
    for index, (dtype, channels, _, _) in enumerate(cases):
        wavfile.write(f"{index}.wav", 44100, counts(33, channels, dtype))
    all_ours = launch_on_cpu.signals(*(tables.source(f"{i}.wav") for i in range(len(cases))))
    for ours, (dtype, channels, zero, full_scale) in zip(all_ours, cases, strict=True):
        assert_samples(ours, (counts(33, channels, dtype).astype(float) - zero) / full_scale)
    assert tables.stream("1.wav").rate == 44100


@pytest.mark.parametrize("width", [5, 6, 7, 8])
def test_wav_integers_wider_than_32_bits_are_read_as_by_scipy(launch_on_cpu, width):
    data = counts(50, 3 * width, "u1").tobytes()
    header = struct.pack("<4sI4s", b"RIFF", 36 + len(data), b"WAVE")
    header += struct.pack("<4sI2H2I2H", b"fmt ", 16, 1, 3, 1000, 3000 * width, 3 * width, 8 * width)
    Path("in.wav").write_bytes(header + struct.pack("<4sI", b"data", len(data)) + data)
    [ours] = launch_on_cpu.signals(tables.source("in.wav", "block-frames=7"))
    assert_samples(ours, wavfile.read("in.wav")[1] / 2**63)


@pytest.mark.parametrize(
    ("claimed", "tail"),
    [(0, b""), (400, b""), (1200, b"LIST\4\0\0\0INFO"), (1200, b"TAG" + bytes(125))],
    ids=["none", "stale", "chunk", "tag"],
)
def test_a_wav_file_is_read_to_the_end_of_its_samples(launch_on_cpu, claimed, tail):
    wavfile.write("in.wav", 1000, counts(300, 2))
    wav = Path("in.wav").read_bytes()
    sizes = wav[:4] + struct.pack("<I", 36 + claimed) + wav[8:40] + struct.pack("<I", claimed)
    Path("in.wav").write_bytes(sizes + wav[44:] + tail)
    run = launch_on_cpu("dspfilesrc location=in.wav gain=1 ! dspfilesink location=out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), counts(300, 2))
    assert len(run.warnings) == (claimed < 1200)


def test_what_wavenc_writes_into_a_pipe(launch_on_cpu):
    wavfile.write("in.wav", 1000, counts(300, 2))
    line = "gst-launch-1.0 -q filesrc location=in.wav ! wavparse ! wavenc ! fdsink"
    Path("piped.wav").write_bytes(subprocess.run(line.split(), capture_output=True).stdout)
    np.testing.assert_array_equal(launch_on_cpu.signals(tables.source("piped.wav", "gain=1"))[0], counts(300, 2))


@pytest.mark.parametrize(
    ("name", "remedy"), [("a.rec", "Python package"), ("a.Nse", "Neuralynx"), ("a.plx", "Plexon"), ("a.fif", "MNE")]
)
def test_a_format_without_a_reader_is_not_taken_for_raw_samples(launch_on_cpu, name, remedy):
    counts(50, 4).tofile(name)
    for properties in ("", "channels=4 rate=1000"):
        assert remedy in launch_on_cpu.refusal(f"dspfilesrc location={name} {properties}")


def test_the_advice_for_complex_numbers_keeps_both_parts(launch_on_cpu):
    np.save("in.npy", np.ones((5, 2), complex))
    assert "array.real, array.imag" in launch_on_cpu.refusal("dspfilesrc location=in.npy rate=1000")


def test_rf64_and_24_bits_are_read_as_by_scipy(launch_on_cpu):
    lab_files.rf64("long.wav", counts(50, 100), 30000)
    with wave.open("deep.wav", "wb") as file:
        file.setparams((5, 3, 96000, 0, "NONE", ""))
        file.writeframes(counts(50, 15, "u1").tobytes())
    long, deep = launch_on_cpu.signals(tables.source("long.wav", "gain=0.5"), tables.source("deep.wav"))
    np.testing.assert_array_equal(long, 0.5 * wavfile.read("long.wav")[1])
    np.testing.assert_array_equal(deep, wavfile.read("deep.wav")[1] / 2**31)


@pytest.mark.parametrize("size", [(1, 3), (1001, 17), (20000, 70)], ids=str)
def test_channel_after_channel(launch_on_cpu, size):
    types = {"S8": "i1", "S16LE": "<i2", "F32LE": "<f4", "F64LE": "<f8"}
    sources = []
    for name, dtype in types.items():
        np.save(f"{name}.npy", np.asfortranarray(counts(*size, dtype)))
        with open(f"{name}.dat", "wb") as file:
            file.write(b"skip!" + counts(*size, dtype).T.tobytes())
        bare = f"channels={size[1]} format={name} layout=non-interleaved header-bytes=5"
        sources += [tables.source(f"{name}.npy", "rate=1000"), tables.source(f"{name}.dat", "rate=1000", bare)]
    for ours, dtype in zip(launch_on_cpu.signals(*sources), np.repeat([*types.values()], 2), strict=True):
        np.testing.assert_array_equal(ours, counts(*size, dtype).astype("f4"))
