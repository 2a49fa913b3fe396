"""A long run reports its progress, and its output file can be opened however the run ends."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import tables
from peers import peer
from pipelines import TIMEOUT_S, with_file_limit

TYPES = [".bin", ".dat", ".npy", ".wav", ".zarr"]
SOURCE = "dsptestsrc channels=3 wave=noise block-frames=1000"
# It holds each buffer for a millisecond or more, so that no machine finishes the stream.
ENDLESS = f"{SOURCE} duration=100000 ! identity sleep-time=1000"


def start(*words, **options):
    environment = os.environ | {"GST_DSP_BACKEND": "cpu"}
    return subprocess.Popen(["gst-launch-1.0", "-q", *" ".join(words).split()], env=environment, text=True, **options)


def in_its_own_library(location, frames):
    if location.endswith(".zarr"):
        return peer("zarr").open(location, "r")["traces_seg0"][:]
    if location.endswith((".npy", ".wav")):
        return np.load(location) if location.endswith(".npy") else wavfile.read(location)[1]
    return np.fromfile(location, "<i2", 3 * frames).reshape(-1, 3)


def assert_holds_the_start(launch, location, was_killed=False):
    """Returns how many frames that is."""
    frames = tables.stream(location).frames
    assert frames > 0
    launch(f"{SOURCE} duration={frames / 30000} ! filesink location=whole.raw")
    wanted = np.fromfile("whole.raw", "<i2").reshape(frames, 3)
    np.testing.assert_array_equal(launch.signals(tables.source(location))[0], wanted * 2.34375)
    theirs = in_its_own_library(location, frames)
    # A kill can come between a block and the header that counts it. We read to the file's end, and others do not.
    lacks_a_block = was_killed and location.endswith((".npy", ".wav")) and len(theirs) < frames
    np.testing.assert_array_equal(theirs, wanted[: (frames - 1) // 1000 * 1000] if lacks_a_block else wanted)
    assert json.loads(Path(f"{location}.json").read_text())["frames"] in (None, frames)
    if location.endswith(".bin"):
        assert re.findall(r"fileSizeBytes=(\d+)", Path("out.meta").read_text()) in ([], [str(6 * frames)])
    return frames


@pytest.mark.parametrize("extension", TYPES)
@pytest.mark.parametrize(("ending", "flags"), [(signal.SIGKILL, ""), (signal.SIGINT, ""), (signal.SIGINT, "-e")])
def test_a_signal_keeps_what_was_written(launch_on_cpu, extension, ending, flags):
    location = f"out{extension}"
    with start(flags, ENDLESS, f"! dspfilesink location={location} format=S16LE") as process:
        try:
            deadline = time.monotonic() + TIMEOUT_S
            while not (seen := re.search(r"([1-9]\d{4,}) frames", tables.info(location).stdout)):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            process.send_signal(ending)
            process.wait(TIMEOUT_S)
        finally:
            process.kill()
    assert assert_holds_the_start(launch_on_cpu, location, ending == signal.SIGKILL) >= int(seen[1])
    assert (json.loads(Path(f"{location}.json").read_text())["frames"] is None) == (ending == signal.SIGKILL)


@pytest.mark.parametrize("extension", [".npy", ".wav"])
def test_a_block_that_a_killed_writer_had_not_yet_counted_is_read(launch_on_cpu, extension):
    location = f"out{extension}"
    launch_on_cpu(f"{SOURCE} duration=0.1 ! dspfilesink location={location} format=S16LE")
    launch_on_cpu(f"{SOURCE} duration={4000 / 30000} ! filesink location=longer.raw")
    with open(location, "ab") as file:
        file.write(Path("longer.raw").read_bytes()[3000 * 6 :])
    sidecar = Path(f"{location}.json")
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"frames": None, "bytes": None, "complete": False}))
    assert assert_holds_the_start(launch_on_cpu, location, was_killed=True) == 4000


@pytest.mark.parametrize("extension", TYPES[:-1])
def test_a_write_that_fails_keeps_the_whole_blocks(launch_on_cpu, extension):
    limited = with_file_limit(102400)
    run = launch_on_cpu.attempt(f"{SOURCE} ! dspfilesink location=out{extension} format=S16LE", program=limited)
    assert f"out{extension} cannot be written" in run.error
    assert assert_holds_the_start(launch_on_cpu, f"out{extension}") == 102400 // 6000 * 1000


def test_a_chunk_that_cannot_be_written_ends_the_zarr_before_it(launch_on_cpu):
    """Silence packs into less than the limit on a file's size, and noise does not."""
    samples = np.zeros((150000, 3), "<i2")
    samples[90000:] = np.random.default_rng(0).integers(-30000, 30000, (60000, 3))
    np.save("in.npy", samples + 1)
    limited = with_file_limit(102400)
    line = "dspfilesrc location=in.npy rate=30000 ! dspfilesink location=out.zarr format=S16LE"
    assert "cannot be written" in launch_on_cpu.attempt(line, program=limited).error
    np.testing.assert_array_equal(in_its_own_library("out.zarr", 0), np.ones((90000, 3)))
    assert tables.stream("out.zarr").frames == 90000


def test_progress_goes_to_standard_error_unless_it_is_turned_off(folder):
    np.zeros(3600 * 1000, "<i2").tofile("in.dat")
    line = "dspfilesrc location=in.dat channels=1 rate=1000 block-frames=100 {} ! identity sleep-time=20000 ! fakesink"
    with start(line.format("progress=false"), stderr=subprocess.PIPE) as silent:
        with start(line.format(""), stderr=subprocess.PIPE) as process:
            lines = [process.stderr.readline() for _ in range(2)]
            process.kill()
        silent.kill()
        assert silent.stderr.read() == ""
    for said in lines:
        assert re.fullmatch(r"dspfilesrc0: [\d:]+ of 1:00:00 \(\d+%\), [\d.]+ times real time, [\d:]+ left\n", said)
