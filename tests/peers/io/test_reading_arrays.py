"""NWB, Zarr, SpikeInterface's folders, WAV, .npy and headerless files, as their own libraries write them."""

import wave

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
