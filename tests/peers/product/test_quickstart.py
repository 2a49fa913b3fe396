"""examples/quickstart, as a new user runs it."""

import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import recordings
from agreement import places
from pipelines import SPIKE_CHAIN, TIMEOUT_S
from project import ROOT

QUICKSTART = ROOT / "examples/quickstart"

pytestmark = pytest.mark.skipif(
    "DSP_BUILD_DIR" not in os.environ, reason="it would install and build: name a build tree in DSP_BUILD_DIR"
)


def quickstart(*arguments):
    # Two builds must not run in one tree at once.
    command = ["flock", os.environ["DSP_BUILD_DIR"], QUICKSTART, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)


def spikes():
    return places(np.genfromtxt("spikes.csv", delimiter=",", names=True))


def assert_reports(run, backend, seconds):
    assert run.returncode == 0, run.stderr
    assert re.search(rf"^Back end: ({backend}) \(.+\)$", run.stdout, re.MULTILINE)
    assert f"Spikes:   {len(spikes())}," in run.stdout
    assert re.search(rf"[\d.]+ times real time \({seconds:.2f} s of signal", run.stdout)


def test_runs_twice_without_an_argument(folder):
    assert_reports(quickstart(), "cpu|cuda|hip|vulkan", 10)
    first = spikes()
    assert_reports(quickstart(), "cpu|cuda|hip|vulkan", 10)
    assert spikes() == first != []


@pytest.mark.parametrize("name", ['day 1/it\'s a "mouse" ! (µ) \\ $HOME.dat', "gain=2.dat"])
def test_runs_the_line_that_it_prints_on_a_bare_recording_of_any_name(launch_on_cpu, name):
    recordings.spiking_counts(15000, 16).tofile("plain.dat")
    Path(name).parent.mkdir(exist_ok=True)
    os.link("plain.dat", name)
    [wanted] = launch_on_cpu.events(f"dspfilesrc location=plain.dat channels=16 rate=30000 ! {SPIKE_CHAIN}")

    run = quickstart(name, "channels=16", "backend=cpu", "rate=30000")
    assert_reports(run, "cpu", 0.5)
    assert spikes() == places(wanted) != []

    os.remove("spikes.csv")
    subprocess.run(["bash", "-c", re.search("^gst-launch.*", run.stdout, re.MULTILINE)[0]], check=True)
    assert spikes() == places(wanted)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.bin"], "absent.bin does not exist"),
        (["bare.dat", "16"], "16 is not PROPERTY=VALUE"),
        (["bare.dat", "colour=red"], "colour"),
        (["bare.dat", "channels=16", "rate=2500"], "lowpass=6000"),
    ],
)
def test_passes_an_error_on_and_reports_no_spikes(folder, arguments, cause):
    Path("bare.dat").write_bytes(bytes(3200))
    run = quickstart(*arguments)
    assert run.returncode != 0
    assert cause in run.stderr
    assert "Spikes:" not in run.stdout
    assert not Path("spikes.csv").exists()


def test_shows_its_progress_and_keeps_the_first_spikes_after_ctrl_c(folder):
    command = ["flock", os.environ["DSP_BUILD_DIR"], "setsid", QUICKSTART, "channels=8", "duration=1e6", "backend=cpu"]
    # A terminal sends the signal to the whole group.
    command[3:3] = ["bash", "-c", 'echo $$; exec "$@"', "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        group = int(process.stdout.readline())
        progress = next(line for line in process.stderr if "times real time" in line)
        os.killpg(group, signal.SIGINT)
        stdout, stderr = process.communicate(timeout=TIMEOUT_S)
    assert re.fullmatch(r"dsptestsrc0: [\d:]+ of 277:46:40 .* left\n", progress)
    assert (process.returncode, "Interrupted" in stderr) == (130, True)
    assert f"Spikes:   {len(spikes())}," in stdout


@pytest.mark.slow
def test_sorts_a_simulated_recording_and_then_a_given_one(folder):
    run = quickstart("--sort", "channels=8", "duration=8", "backend=cpu")
    assert run.returncode == 0, run.stderr
    assert "(8.00 s of signal" in run.stdout
    first = np.load("sorted/spike_times.npy")
    run = quickstart("--sort", "simulated.dat", "backend=cpu", "start=4")
    assert run.returncode == 0, run.stderr
    assert first[0] < 4 * 30000 <= np.load("sorted/spike_times.npy")[0]
