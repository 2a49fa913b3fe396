"""Writes the files of Intan, Blackrock, Neuralynx, Brain Products and LabRecorder, as their makers specify them."""

import json
import struct
from pathlib import Path

import numpy as np


def qt_string(text):
    encoded = text.encode("utf-16-le")
    return struct.pack("<I", len(encoded)) + encoded


def intan_header(is_rhs, electrodes, rate_hz):
    """One port, an analog input, and the digital inputs 0 and 3. RHD has an auxiliary input, and RHS DC amplifiers."""
    header = struct.pack("<Ihhf", 0xD69127AC if is_rhs else 0xC6912702, 3, 0, rate_hz)
    header += bytes(48) + struct.pack("<3f", 1e-6, 0, 0) if is_rhs else bytes(36)
    header += 3 * qt_string("") + struct.pack("<hh", is_rhs, 13) + qt_string("n/a")
    port = [(f"A-{c:03}", c, 0) for c in range(electrodes)] + [("A-AUX1", electrodes, 1)] * (not is_rhs)
    lines = [(f"DIGITAL-IN-{line + 1:02}", line, 5 if is_rhs else 4) for line in (0, 3)]
    groups = {"A": port, "ANALOG-IN": [("ANALOG-IN-1", 0, 3)], "DIGITAL-IN": lines}
    header += struct.pack("<h", len(groups))
    for prefix, inputs in groups.items():
        header += 2 * qt_string(prefix) + struct.pack("<3h", 1, len(inputs), electrodes * (prefix == "A"))
        for name, order, kind in inputs:
            header += 2 * qt_string(name) + struct.pack("<4h", order, order, kind, 1) + bytes(22 if is_rhs else 20)
    return header


def intan(path, samples, numbers=None, rate_hz=30000, layout="blocks"):
    """The other signals are made from `samples`. The layouts "signals" and "channels" need the name info."""
    path, (frames, electrodes) = Path(path), samples.shape
    is_rhs, words = path.suffix == ".rhs", samples.astype("<i2").view("<u2")
    numbers = np.arange(frames, dtype="<i4") if numbers is None else numbers.astype("<i4")
    names = [f"A-{c:03}" for c in range(electrodes)]
    signals = [("amplifier", "amp", names, words ^ 0x8000 if layout == "blocks" else words)]
    if is_rhs:
        signals += [("dcamplifier", "dc", names, words % 1024), ("stim", "stim", names, words & 0xE1FF)]
    else:
        signals += [("auxiliary", "aux", ["A-AUX1"], words[::4, :1].repeat(4, axis=0))]
    signals += [("analogin", "board", ["ANALOG-IN-1"], words[:, :1]), ("digitalin", "board", [], words[:, :1] & 9)]
    content = intan_header(is_rhs, electrodes, rate_hz)
    if layout == "blocks":
        for first in range(0, frames, 128):
            content += numbers[first : first + 128].tobytes()
            for whole, _, _, values in signals:
                content += values[first : first + 128 : 4 if whole == "auxiliary" else 1].T.tobytes()
    else:
        numbers.tofile(path.with_name("time.dat"))
        for whole, prefix, inputs, values in signals:
            files = {f"{prefix}-{name}": column for name, column in zip(inputs, values.T, strict=False)}
            files = files or {f"board-DIGITAL-IN-{line + 1:02}": values >> line & 1 for line in (0, 3)}
            for name, stored in ({whole: values} if layout == "signals" else files).items():
                stored.tofile(path.with_name(f"{name}.dat"))
    path.write_bytes(content)


def nsx(path, packets, period=1, major=2, ticks_hz=30000):
    """Each packet is a timestamp and its frames. A count is 0.25 µV."""
    channels = packets[0][1].shape[1]
    mark, minor, stamp = (b"BRSMPGRP", 0, "Q") if major == 3 else (b"NEURALCD", 3, "I")
    fields = mark, major, minor, 314 + 66 * channels, period, ticks_hz, 2020, 1, 3, 1, 0, 0, 0, 0, channels
    content = struct.pack("<8sBBI272xII8HI", *fields)
    for c in range(channels):
        content += struct.pack("<2sH16s2x4h16s20x", b"CC", c + 1, b"E%d" % c, -32764, 32764, -8191, 8191, b"uV")
    content += b"".join(struct.pack(f"<B{stamp}I", 1, time, len(frames)) + frames.tobytes() for time, frames in packets)
    Path(path).write_bytes(content)


def ncs(path, records, rate_hz=32000, is_inverted=False):
    """Each record is a time in µs and up to 512 counts of 0.5 µV."""
    lines = [
        "######## Neuralynx Data File Header",
        "-FileType NCS",
        '-ApplicationName Cheetah "6.3.2 "',
        "-TimeCreated 2020/01/01 10:00:00",
        "-TimeClosed 2020/01/01 10:01:00",
        "-AcquisitionSystem AcqSystem1 DigitalLynxSX",
        f"-AcqEntName {Path(path).stem}",
        f"-SamplingFrequency {rate_hz}",
        "-ADBitVolts 0.0000005",
        "-ADChannel 0",
        f"-InputInverted {is_inverted}",
    ]
    content = "\r\n".join(lines).encode().ljust(16384, b"\0")
    for time_us, values in records:
        content += struct.pack("<QIII1024s", time_us, 0, rate_hz, len(values), values.tobytes())
    Path(path).write_bytes(content)


def brainvision(path, samples, starts=((0, "20200101100000000000"),), orientation="MULTIPLEXED", markers=()):
    """At 1 kHz, with counts of 0.5 µV. `starts` has the first stored frame and the date of each segment."""
    path = Path(path)
    common = f"\n[Common Infos]\nCodepage=UTF-8\nDataFile={path.stem}.eeg\n"
    binary_format = {"i2": "INT_16", "i4": "INT_32", "f4": "IEEE_FLOAT_32"}[samples.dtype.str[1:]]
    path.write_text(
        f"Brain Vision Data Exchange Header File Version 1.0{common}MarkerFile={path.stem}.vmrk\nDataFormat=BINARY\n"
        f"DataOrientation={orientation}\nNumberOfChannels={samples.shape[1]}\nSamplingInterval=1000\n"
        f"[Binary Infos]\nBinaryFormat={binary_format}\n[Channel Infos]\n"
        + "".join(f"Ch{c + 1}=C{c},,0.5,µV\n" for c in range(samples.shape[1])),
        "utf-8",
    )
    path.with_suffix(".vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0{common}[Marker Infos]\n"
        + "".join(f"Mk{n + 1}=New Segment,,{row + 1},1,0,{date}\n" for n, (row, date) in enumerate(starts))
        + "".join(f"Mk{n}={marker}\n" for n, marker in enumerate(markers, len(starts) + 1)),
        "utf-8",
    )
    (samples.T if orientation == "VECTORIZED" else samples).tofile(path.with_suffix(".eeg"))


def xdf_chunk(tag, body):
    return struct.pack("<BIH", 4, len(body) + 2, tag) + body


def xdf(path, streams, offset_s=0.0):
    """`streams` maps a name to the nominal rate, the frames, and their times on a clock that is `offset_s` behind.

    An array has an offset for each frame. Those of the frames that begin a chunk are then stored before it.
    """
    formats = {"i1": "int8", "i2": "int16", "i4": "int32", "i8": "int64", "f4": "float32", "f8": "double64"}

    def packed(row):
        if row.dtype.kind != "U":
            return row.tobytes()
        return b"".join(struct.pack("<BI", 4, len(text.encode())) + text.encode() for text in row)

    content = b"XDF:" + xdf_chunk(1, b"<info><version>1.0</version></info>")
    for number, (name, (rate_hz, samples, times_s)) in enumerate(streams.items(), 1):
        identity = struct.pack("<I", number)
        kind = formats.get(samples.dtype.str[1:], "string")
        info = (
            f"<info><name>{name}</name><type>EEG</type><channel_count>{samples.shape[1]}</channel_count><nominal_srate>"
            f"{rate_hz}</nominal_srate><channel_format>{kind}</channel_format></info>"
        )
        content += xdf_chunk(2, identity + info.encode())
        frames = [struct.pack("<Bd", 8, time) + packed(row) for time, row in zip(times_s, samples, strict=True)]
        for first in range(0, len(frames), 100):
            some = frames[first : first + 100]
            if np.ndim(offset_s):
                content += xdf_chunk(4, identity + struct.pack("<dd", times_s[first], offset_s[first]))
            content += xdf_chunk(3, identity + struct.pack("<BI", 4, len(some)) + b"".join(some))
        for time_s in np.linspace(times_s[0], times_s[-1], 0 if np.ndim(offset_s) else 5):
            content += xdf_chunk(4, identity + struct.pack("<dd", time_s, offset_s))
    Path(path).write_bytes(content)


def nev(path, packets, major=2, ticks_hz=30000):
    """Blackrock's. Each packet is a timestamp, an id and its body. Electrode 2 is "tip", and a count is 0.25 µV."""
    mark, minor, stamp = (b"BREVENTS", 0, "Q") if major == 3 else (b"NEURALEV", 3, "I")
    entries = [struct.pack("<8sH2xH7xB10x", b"NEUEVWAV", electrode, 250, 2) for electrode in (1, 2)]
    entries.append(struct.pack("<8sH22s", b"NEUEVLBL", 2, b"tip"))
    fields = (
        mark,
        major,
        minor,
        1,
        336 + 32 * len(entries),
        64,
        ticks_hz,
        30000,
        2020,
        1,
        3,
        1,
        0,
        0,
        0,
        0,
        len(entries),
    )
    content = struct.pack("<8sBBH4I8H288xI", *fields) + b"".join(entries)
    content += b"".join((struct.pack(f"<{stamp}H", time, kind) + body).ljust(64, b"\0") for time, kind, body in packets)
    Path(path).write_bytes(content)


def nev_word(time, word, is_serial=False):
    return time, 0, struct.pack("<BxH", 129 if is_serial else 1, word)


def nev_comment(time, text):
    return (
        time,
        0xFFFF,
        bytes([not text.isascii(), 0, 0, 0, 0, 0]) + text.encode("ascii" if text.isascii() else "utf-16-le"),
    )


def nev_spike(time, electrode, unit, counts):
    return time, electrode, bytes([unit, 0]) + np.array(counts, "<i2").tobytes()


def neuralynx_events(path, events):
    """Each event is a time in µs, a TTL word and a text."""
    records = (struct.pack("<6xQhH38x128s", time_us, 11, word, text.encode()) for time_us, word, text in events)
    Path(path).write_bytes(b"######## Neuralynx Data File Header".ljust(16384, b"\0") + b"".join(records))


def edf_annotations(records, size=120):
    """The samples of an annotation signal, from each record's text."""
    return [np.frombuffer(text.encode().ljust(size, b"\0"), "<i2") for text in records]


def open_ephys_events(recording, folder, stream, numbers, times_s=None, rate_hz=30000, **arrays):
    """Adds a folder of events, such as "Board-100.Rhythm/TTL". Without times it is as before GUI 0.6."""
    place = Path(recording, "events", folder)
    place.mkdir(parents=True)
    clocks = {"timestamps": numbers} if times_s is None else {"sample_numbers": numbers, "timestamps": times_s}
    for name, values in (clocks | arrays).items():
        np.save(place / name, values)
    header = Path(recording, "structure.oebin")
    structure = json.loads(header.read_text())
    kind = "string" if "text" in arrays else "int16"
    structure["events"].append(
        {"folder_name": f"{folder}/", "sample_rate": rate_hz, "type": kind, "stream_name": stream}
    )
    header.write_text(json.dumps(structure))
