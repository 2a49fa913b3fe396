"""Times dspfilesrc on cached files of 385 channels of int16 at 30 kHz, beside a plain read of each and mtscomp.

A plain read goes through the file on one thread, in pieces of 1 MiB. Our time is the stream's, without the start of
the process; mtscomp's is that of its chunks, without writing or checking them. Speeds count unpacked samples.
"""

import argparse
import importlib.metadata
import logging
import os
import shutil
import statistics
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import mtscomp
import numpy as np

import lab_files
import recordings
from meter import metered
from pipelines import Launcher
from report import CORES, print_header, print_host, print_row

CHANNELS = 385
BIN = "run_g0_t0.imec0.ap.bin"
BARE = f"channels={CHANNELS} rate={recordings.RATE_HZ}"


def write_edf(path, counts):
    records = counts.reshape(-1, 1000, CHANNELS)
    lab_files.edf(path, [lab_files.edf_signal(f"E{c}", records[:, :, c]) for c in range(CHANNELS)], record_s=0.04)


def write_nwb(path, counts):
    lab_files.nwb(path, {"raw": {"data": counts, "rows": range(CHANNELS), "rate": 30000.0}}, CHANNELS)


def write_spikeglx(path, counts):
    recordings.write_spikeglx(path, counts, recordings.np1_keys([500] * 384, sync_words=1))


def write_cbin(path, counts):
    logging.getLogger("mtscomp").setLevel(logging.WARNING)
    write_spikeglx(BIN, counts)
    lab_files.cbin(BIN, CHANNELS, chunk_duration=1, n_threads=CORES)


def write_ours(path, counts):
    counts.tofile("counts.dat")
    Launcher("cpu")(f"dspfilesrc location=counts.dat {BARE} ! dspfilesink location={path} format=S16LE")
    os.remove("counts.dat")


# A name, a file, the properties that it needs, and what writes it.
CASES = [
    ("SpikeGLX", BIN, "select=all", write_spikeglx),
    ("SpikeGLX, without the sync word", BIN, "", write_spikeglx),
    (".npy", "in.npy", "", write_ours),
    ("WAV", "in.wav", "", write_ours),
    ("NWB, contiguous", "in.nwb", "", write_nwb),
    ("EDF", "in.edf", "", write_edf),
    ("Channel after channel", "in.dat", f"{BARE} layout=non-interleaved", lambda path, counts: counts.T.tofile(path)),
    ("mtscomp", BIN.replace(".bin", ".cbin"), "select=all", write_cbin),
    ("Zarr, Blosc with zstd", "in.zarr", "", write_ours),
]


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read_plainly(path):
    piece = bytearray(1 << 20)
    with open(path, "rb", buffering=0) as file:
        while file.readinto(piece):
            pass


def read_with_mtscomp(path, threads):
    """As its own `tofile` goes through a file."""
    reader = mtscomp.Reader(n_threads=threads, quiet=True)
    reader.open(Path(path), Path(path).with_suffix(".ch"))
    pool = reader.start_thread_pool()
    for first in range(0, reader.n_chunks, threads):
        reader.decompress_chunks(range(first, min(first + threads, reader.n_chunks)), pool)
    reader.stop_thread_pool()
    reader.close()


def read_ours(source, threads):
    return metered(Launcher("cpu"), f"{source} ! dspcontext threads={threads} ! fakesink")


def compare(path, source, threads, runs):
    """Our time and the peer's, taken in turns. Only a folder has no peer."""
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(read_ours(source, threads).stream_s)
        if path.endswith(".cbin"):
            theirs.append(seconds_of(lambda: read_with_mtscomp(path, threads)))
        elif os.path.isfile(path):
            theirs.append(seconds_of(lambda: read_plainly(path)))
    return statistics.median(ours), statistics.median(theirs) if theirs else None


def benchmark(seconds, runs):
    Launcher("cpu")(f"dsptestsrc duration={seconds} ! filesink location=test.raw")
    counts = np.pad(np.fromfile("test.raw", "<i2").reshape(-1, 384), [(0, 0), (0, 1)])
    os.remove("test.raw")
    peaks = []
    print_header("Format", "Threads", "Ours, GB/s", "Peer", "Peer, GB/s", "Ours over the peer's")
    for name, path, properties, write in CASES:
        source = f"dspfilesrc location={path} {properties}"
        peaks.append([name])
        for part in (counts[: len(counts) // 10], counts):
            shutil.rmtree("case", ignore_errors=True)
            os.mkdir("case")
            with chdir("case"):
                write(path, part)
                peaks[-1].append(f"{read_ours(source, CORES).peak_bytes / 1e6:.0f} MB")
        os.sync()
        for threads in sorted({1, CORES}):
            with chdir("case"):
                ours_s, theirs_s = compare(path, source, threads, runs)
            peer = f"mtscomp {importlib.metadata.version('mtscomp')}" if name == "mtscomp" else "plain read"
            cells = (
                [peer, f"{counts.nbytes / theirs_s / 1e9:.2f}", f"{theirs_s / ours_s:.2f}"] if theirs_s else [""] * 3
            )
            print_row(name, str(threads), f"{counts.nbytes / ours_s / 1e9:.2f}", *cells)
    print_header("Peak memory", f"{seconds / 10:g} s", f"{seconds} s")
    for row in peaks:
        print_row(*row)


def main():
    parser = argparse.ArgumentParser("tests/bench/run reading", description=__doc__)
    parser.add_argument("--seconds", type=int, default=40, help="of each file; memory is also taken on a tenth [40]")
    parser.add_argument("--runs", type=int, default=5, help="of which the median is shown [5]")
    parser.add_argument("--folder", help="for the files, which take 1.9 GB by default [the temporary folder]")
    options = parser.parse_args()

    print_host()
    print(f"Each speed is the median of {options.runs}.")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, chdir(folder):
        benchmark(options.seconds, options.runs)


if __name__ == "__main__":
    main()
