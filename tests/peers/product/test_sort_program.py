"""gst-dsp-sort, as a user runs it."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from peers import peer
from pipelines import eventually
from sortings import files_in, read_table, silence


@pytest.fixture
def sort(launch_on_cpu):
    return lambda *arguments: launch_on_cpu.attempt(program=["gst-dsp-sort", *arguments])


def test_chooses_the_spike_band_among_a_runs_streams(sort, launch_on_cpu):
    os.mkdir("run_g0")
    for band, rate_hz in (("ap", 30000), ("lf", 2500)):
        launch_on_cpu(
            f"dsptestsrc channels=4 rate={rate_hz} duration=1 ! dspfilesink location=run_g0/run_g0_t0.imec0.{band}.bin"
        )
    run = sort("run_g0", "sorted")
    assert run.status == 0, run.stderr
    assert "4 channels at 30000 Hz" in run.stdout


def test_sorts_as_the_elements_do_and_says_what_it_did(sort, launch_on_cpu):
    launch_on_cpu("dsptestsrc channels=8 duration=8 ! dspfilesink location=run.dat format=S16LE")
    with open("run.dat", "ab") as file:
        file.write(b"?")
    run = sort("run.dat", "my units.v1/", "backend=cpu", "threads=2", "start=1", "highpass=250")
    assert run.status == 0, run.stderr
    source = "dspfilesrc location=run.dat start=1 ! dspcontext threads=2"
    launch_on_cpu(f"{source} ! dspsort highpass=250 ! dspeventsink location=line.phy")
    ours = files_in("my units.v1")
    assert ours == files_in("line.phy") | {"gst-dsp.json": ours["gst-dsp.json"]}

    labels = [row["group"] for row in read_table("line.phy/cluster_group.tsv").values()]
    assert f"{len(labels)} units ({labels.count('good')} good," in run.stdout
    assert re.search(r"backend=cpu.*highpass=250.*[\d.]+ times real time \(7.00 s of signal", run.stdout, re.DOTALL)
    assert run.stderr.count("warning: location=run.dat: it ends 1 bytes into a frame") == 1

    # The raw file has each unit's template around its spikes.
    model = peer("phylib.io.model").load_model("my units.v1/params.py")
    assert model.spike_samples[0] >= 30000
    assert len(model.cluster_ids) > 0
    raw = model.traces[0:240000].astype(float)
    for unit in model.cluster_ids:
        rows = model.spike_samples[(model.spike_clusters == unit) & (model.spike_samples < 239000)]
        mean = raw[rows[:, None] + np.arange(-20, 41)].mean(axis=0) - raw.mean(axis=0)
        assert np.corrcoef(mean.ravel(), model.sparse_templates.data[unit].ravel())[0, 1] > 0.7

    again = sort("run.dat", "my units.v1", "start=1", "highpass=250", "threads=2", "overwrite=true")
    assert again.status == 0, again.stderr
    assert files_in("my units.v1") | {"gst-dsp.json": b""} == ours | {"gst-dsp.json": b""}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bare.dat"], "usage: gst-dsp-sort"),
        (["bare.dat", "channels=4", "rate=30000"], "FOLDER is missing"),
        (["absent.bin", "out"], "absent.bin does not exist"),
        (["bare.dat", "out"], "channels"),
        (["bare.dat", "out", "4"], "4 is not PROPERTY=VALUE"),
        (["bare.dat", "out", "colour=red"], "colour is no property"),
        (["bare.dat", "out", "channels=four"], "channels=four is not a whole number"),
        (["bare.dat", "out", "threads=-1"], "threads=-1 is outside the range"),
        (["bare.dat", "out", "backend=fast"], "backend=fast is not one of auto, cpu"),
        (["absent.bin", "taken"], "taken exists; choose another name, or set overwrite=true"),
    ],
)
def test_names_the_cause_of_a_failure_and_writes_nothing(sort, arguments, cause):
    Path("bare.dat").write_bytes(bytes(3200))
    os.mkdir("taken")
    Path("taken/notes.txt").write_text("mine")
    run = sort(*arguments)
    assert run.status > 0
    assert cause in run.stderr
    assert (sorted(os.listdir()), os.listdir("taken")) == (["bare.dat", "taken"], ["notes.txt"])


@pytest.mark.parametrize("phase", ["learning", "writing"])
def test_ctrl_c_leaves_nothing(launch_on_cpu, phase):
    program = ["gst-dsp-sort", "silence.dat", "out", "channels=4", "rate=30000"]
    silence(4, 30000 * 36000)
    with launch_on_cpu.start(program=program + ["calibration=0.1"] * (phase == "writing")) as running:
        running.await_words("filters with")
        if phase == "writing":
            eventually(lambda: list(Path().glob("out/*/spike_times.npy")))
        run = running.interrupt_group()
    assert (run.status, "interrupted" in run.stdout) == (-signal.SIGINT, True)
    assert os.listdir() == ["silence.dat"]


def test_needs_no_plugin(launch_on_cpu):
    launch_on_cpu("dsptestsrc channels=4 duration=1 ! dspfilesink location=run.npy")
    nowhere = {"GST_PLUGIN_PATH": "", "GST_PLUGIN_SYSTEM_PATH": "", "GST_REGISTRY": "registry.bin"}
    launch_on_cpu(program=["gst-dsp-sort", "run.npy", "out"], environment=nowhere)
    assert Path("out/params.py").exists()


def test_its_provenance_repeats_the_run_as_a_pipeline(sort, launch_on_cpu):
    launch_on_cpu("dsptestsrc channels=4 duration=4 ! dspfilesink location=run.dat format=S16LE")
    assert sort("run.dat", "out", "start=1", "stop=3", "margin=0.5", "drift=false").status == 0
    line = json.loads(Path("out/gst-dsp.json").read_text())["provenance"]["pipeline"]
    ours = files_in("out")
    shutil.rmtree("out")
    launch_on_cpu(line)
    assert files_in("out") | {"gst-dsp.json": b""} == ours | {"gst-dsp.json": b""}
    frames = np.load("out/spike_frames.npy")
    assert 30000 <= frames.min() < frames.max() < 90000
