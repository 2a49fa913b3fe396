"""Writes small files of the formats that we read: by their own libraries where there is one, else by their specs."""

import datetime
import json
import struct
from pathlib import Path

import numpy as np

from peers import peer


def counts(frames, channels, dtype="<i2"):
    """All of an integer type's range, so that differences wrap around."""
    random = np.random.default_rng([frames, channels])
    if np.dtype(dtype).kind == "f":
        return random.normal(0, 100, (frames, channels)).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (frames, channels), endpoint=True).astype(dtype)


def edf_signal(label, samples, unit="uV", physical=(-3000, 3200), digital=(-32768, 32767)):
    """`samples` are counts, as records by samples."""
    samples = np.asarray(samples)
    return samples, [label, "", unit, *physical, *digital, "", samples.shape[1], ""]


def edf_times(times_s):
    texts = [f"+{time_s}\x14\x14".encode().ljust(20, b"\0") for time_s in times_s]
    return edf_signal("EDF Annotations", [np.frombuffer(text, "<i2") for text in texts], "")


def edf(path, signals, record_s=1, records=None, variant=""):
    is_bdf = Path(path).suffix.lower() == ".bdf"
    stored = np.hstack([samples for samples, _ in signals]).astype("<i4" if is_bdf else "<i2")
    start = ["\xffBIOSEMI" if is_bdf else 0, "X X X X", "Startdate X X X X", "01.01.20", "00.00.00"]
    start += [256 * (len(signals) + 1), variant, records or len(stored), record_s, len(signals)]
    header = [str(value).ljust(size) for value, size in zip(start, [8, 80, 80, 8, 8, 8, 44, 8, 8, 4], strict=True)]
    for field, size in enumerate([16, 80, 8, 8, 8, 8, 8, 80, 8, 32]):
        header += [str(fields[field]).ljust(size) for _, fields in signals]
    body = stored.reshape(-1, 1).view("u1")[:, : 3 if is_bdf else 2]
    Path(path).write_bytes("".join(header).encode("latin-1") + body.tobytes())


def open_ephys(node, samples, channels, stream="Rhythm", processor=("Acquisition Board", 100), recording=1, **keys):
    """Adds a stream to a recording, and returns the recording's folder. Each channel is (name, bit_volts, units)."""
    folder = Path(node, f"experiment1/recording{recording}")
    name = f"{processor[0].replace(' ', '_')}-{processor[1]}.{stream}"
    data = folder / "continuous" / name
    data.mkdir(parents=True)
    samples.astype("<i2").tofile(data / "continuous.dat")
    np.save(data / "sample_numbers.npy", np.arange(len(samples)))
    np.save(data / "timestamps.npy", np.arange(len(samples)) / 30000)
    header = folder / "structure.oebin"
    structure = {"GUI version": "0.6.7", "continuous": [], "events": [], "spikes": []}
    structure = json.loads(header.read_text()) if header.exists() else structure
    entry = {
        "folder_name": f"{name}/",
        "sample_rate": 30000.0,
        "source_processor_name": processor[0],
        "source_processor_id": processor[1],
        "stream_name": stream,
        "num_channels": len(channels),
        "channels": [dict(zip(["channel_name", "bit_volts", "units"], each, strict=True)) for each in channels],
    }
    structure["continuous"].append(entry | keys)
    header.write_text(json.dumps(structure, indent=2))
    return folder


def open_ephys_settings(node, version, sites, part="NP2010"):
    """For one probe, whose `sites` are (shank, x, y) by channel. The plugin lists them by site."""

    def attributes(value):
        return " ".join(f'CH{c}="{value(*sites[c])}"' for c in sorted(range(len(sites)), key=sites.__getitem__))

    stream = '<STREAM name="ProbeA"/>' if version >= "0.6" else ""
    Path(node, "settings.xml").write_text(
        f"""<?xml version="1.0" encoding="UTF-8"?>
<SETTINGS><INFO><VERSION>{version}</VERSION></INFO><SIGNALCHAIN>
<PROCESSOR name="Neuropix-PXI" libraryVersion="0.4.0" nodeId="100">{stream}<EDITOR>
<NP_PROBE probe_part_number="{part}" probe_serial_number="1">
<CHANNELS {attributes(lambda shank, x, y: f"0:{shank}")}/>
<ELECTRODE_XPOS {attributes(lambda shank, x, y: x)}/>
<ELECTRODE_YPOS {attributes(lambda shank, x, y: y)}/>
</NP_PROBE></EDITOR></PROCESSOR></SIGNALCHAIN></SETTINGS>
"""
    )


def cbin(data, channels, dtype="int16", rate_hz=30000, **options):
    """Packs a file with mtscomp, removes it, and returns the name of the packed one."""
    data = Path(data)
    packed = data.with_suffix(".cbin")
    options = {"chunk_duration": 0.01, "quiet": True, "check_after_compress": False, "n_threads": 1} | options
    peer("mtscomp").compress(
        data, packed, data.with_suffix(".ch"), sample_rate=rate_hz, n_channels=channels, dtype=dtype, **options
    )
    data.unlink()
    return packed


def nwb(path, series, electrodes=6, **columns):
    """`series` maps names to the arguments of an ElectricalSeries, with `rows` for its electrodes."""
    pynwb = peer("pynwb")
    file = pynwb.NWBFile("test", "test", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    device = file.create_device("probe")
    shanks = [file.create_electrode_group(f"shank{i}", "shank", "brain", device) for i in range(2)]
    for row in range(electrodes):
        file.add_electrode(group=shanks[row % 2], location="brain", rel_x=250.0 * (row % 2), rel_y=20.0 * row)
    for name, values in columns.items():
        file.add_electrode_column(name, name, data=values)
    for name, arguments in series.items():
        arguments = dict(arguments)
        region = file.create_electrode_table_region(list(arguments.pop("rows")), "rows")
        file.add_acquisition(pynwb.ecephys.ElectricalSeries(name=name, electrodes=region, **arguments))
    with pynwb.NWBHDF5IO(path, "w") as writer:
        writer.write(file)


def nwb_as_zarr(path):
    """Copies the series and the electrodes of an NWB file into hdmf-zarr's layout, and returns the copy's name."""
    h5py, copy = peer("h5py"), f"{path}.zarr"

    def carry(source, target):
        plain = {key: value for key, value in source.attrs.items() if isinstance(value, str | np.number)}
        target.attrs.update({key: value if isinstance(value, str) else value.item() for key, value in plain.items()})
        for name, member in source.items() if isinstance(source, h5py.Group) else []:
            if isinstance(link := source.get(name, getlink=True), h5py.SoftLink):
                target.attrs["zarr_link"] = [{"name": name, "source": ".", "path": link.path}]
            elif isinstance(member, h5py.Group):
                if name != "specifications":
                    carry(member, target.create_group(name))
            elif h5py.check_string_dtype(member.dtype):
                target.array(name, np.atleast_1d(member.asstr()[()]).astype(object), dtype=str)
            elif member.dtype.kind in "iuf":
                carry(member, target.array(name, np.atleast_1d(member[()])))

    with h5py.File(path) as file:
        carry(file, peer("zarr").open_group(copy, mode="w"))
    return copy


def zarr_2_as_3(path):
    """Copies a Zarr 2 group, with each array as one plain chunk, and returns the copy's name."""
    zarr, copy = peer("zarr"), f"{path}.3.zarr"

    def carry(node, folder):
        folder.mkdir()
        header = {"zarr_format": 3, "node_type": "group", "attributes": node.attrs.asdict()}
        if isinstance(node, zarr.Group):
            for name, member in node.items():
                carry(member, folder / name)
        else:
            is_text = node.dtype == object
            header |= {
                "node_type": "array",
                "shape": node.shape,
                "data_type": "string" if is_text else node.dtype.name,
                "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": node.shape}},
                "chunk_key_encoding": {"name": "default"},
                "fill_value": "" if is_text else 0,
                "codecs": [
                    {"name": "vlen-utf8"} if is_text else {"name": "bytes", "configuration": {"endian": "little"}}
                ],
            }
            chunk = folder.joinpath("c", *"0" * node.ndim)
            chunk.parent.mkdir(parents=True)
            chunk.write_bytes(peer("numcodecs").VLenUTF8().encode(node[:]) if is_text else node[:].tobytes())
        (folder / "zarr.json").write_text(json.dumps(header))

    carry(zarr.open_group(path), Path(copy))
    return copy


def rf64(path, samples, rate_hz):
    """Of int16, with the sizes in a ds64 chunk only, and a chunk after the data."""
    channels, data, tail = samples.shape[1], samples.astype("<i2").tobytes(), b"LIST\4\0\0\0INFO"
    Path(path).write_bytes(
        struct.pack("<4si4s", b"RF64", -1, b"WAVE")
        + struct.pack("<4sI3QI", b"ds64", 28, 72 + len(data) + len(tail), len(data), len(samples), 0)
        + struct.pack("<4sI2H2I2H", b"fmt ", 16, 1, channels, rate_hz, rate_hz * 2 * channels, 2 * channels, 16)
        + struct.pack("<4si", b"data", -1)
        + data
        + tail
    )


def zarr_3(path, samples, codecs, chunks):
    metadata = {
        "shape": list(samples.shape),
        "data_type": samples.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "codecs": codecs,
        "attributes": {"rate": 30000},
    }
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(Path(path).absolute())}, "metadata": metadata}
    peer("tensorstore").open(spec, create=True).result().write(samples).result()
