"""Runs the commands of the manual, page by page, and follows its links. tests/install runs those that build."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import recordings
from pipelines import eventually
from project import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
ENDLESS = re.compile(r"dsptestsrc[^!]*is-live=true|dsplslsrc|tcpclientsrc")
PLAYS = re.compile(r'"pipeline0" \(state-changed\).*new-state=\(GstState\)(GST_STATE_)?playing', re.IGNORECASE)


def with_messages(command):
    return ["bash", "-c", f"exec {command.replace('gst-launch-1.0', 'gst-launch-1.0 -m', 1)}"]


def blocks_of(name):
    """Each as a list of commands."""
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[name].read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [
        block.replace("\\\n", "").splitlines()
        for block in blocks
        if name != "installing.md" and "tests/run" not in block
    ]


def python_of(name):
    """The command that runs all its Python."""
    blocks = re.findall(r"^```python\n(.*?)^```", PAGES[name].read_text("utf-8"), re.MULTILINE | re.DOTALL)
    Path("page.py").write_text("\n".join(blocks), "utf-8")
    return [sys.executable, "page.py"]


def write_a_run():
    """It has over two minutes."""
    Path("run_g0").mkdir()
    counts = np.tile(recordings.spiking_counts(30000, 4), (121, 1))
    for name in ("run", "run_g0/run"):
        recordings.neuropixels(name, counts)
    Path("run_g1").mkdir()
    recordings.neuropixels("run_g1/run", counts[:90000])


@pytest.mark.own_network
@pytest.mark.parametrize("page", [name for name in PAGES if blocks_of(name) and name != "tutorial.md"])
def test_the_commands_work(launch_on_cpu, lsl, page, monkeypatch):
    # This keeps autovideosink off the machine's screens.
    monkeypatch.setenv("GST_PLUGIN_FEATURE_RANK", "fakevideosink:MAX")
    write_a_run()
    for block in blocks_of(page):
        with ExitStack() as stack:
            endless = []
            for command in block:
                if ENDLESS.search(command):
                    endless.append(stack.enter_context(launch_on_cpu.start(program=with_messages(command))))
                    # GStreamer can deadlock if Ctrl-C comes while a sink still waits for its first buffer.
                    eventually(lambda running=endless[-1]: PLAYS.search(running.said()))
                else:
                    assert launch_on_cpu(program=["bash", "-c", f"exec {command}"]).warnings == []
            # A receiver is stopped before its sender, once it has received something.
            for output in re.findall(r"dspfilesink location=(\S+)", "".join(filter(ENDLESS.search, block))):
                eventually(Path(output).exists)
            for running in reversed(endless):
                running.process.send_signal(signal.SIGINT)
                running.finish()


@pytest.mark.parametrize("page", ["README.md", "python.md"])
def test_the_python_works(launch_on_cpu, page):
    write_a_run()
    assert "DspWarning" not in launch_on_cpu(program=python_of(page)).stderr
    assert Path("sorted/report.html").exists()


def test_the_tutorial_finds_the_answers_that_were_simulated(launch_on_cpu):
    shutil.copy(ROOT / "examples/python/simulate_experiment.py", ".")
    with_python = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    said = {}
    for command in itertools.chain(*blocks_of("tutorial.md")):
        run = launch_on_cpu(program=["bash", "-c", f"exec {command}"], environment=with_python)
        assert run.warnings == []
        assert "warning:" not in run.stderr
        said[command] = run.stdout

    answers = re.findall(
        r"stimulus (\d): unit (\d) responds after (\d+)", launch_on_cpu(program=python_of("tutorial.md")).stdout
    )
    assert [(code, latency_ms) for code, _, latency_ms in answers] == [("1", "20"), ("2", "50")] * 2
    assert answers[0][1] != answers[1][1]
    assert answers[2][1] != answers[3][1]
    csd, depths = np.load("csd.npy")[0]["mean"], json.loads(Path("csd.npy.json").read_text())["channels"]
    row, column = np.unravel_index(csd.argmin(), csd.shape)
    assert abs(row - 130) <= 3
    assert depths[column]["y"] == 80
    for raw_file in ("run_g0_t0.imec1.ap.bin", "run_g0_t0.nidq.bin"):
        assert raw_file in said["gst-dsp-info psth1.npy"]


def test_the_chart_shows_the_table_of_today(folder):
    subprocess.run([sys.executable, ROOT / "tools/draw_chart.py", "chart.png"], check=True)
    np.testing.assert_array_equal(imread("chart.png"), imread(ROOT / "docs/speed.png"))


def test_a_benchmark_runs_and_agrees_with_its_peer(launch_on_cpu):
    build = os.environ.get("DSP_BUILD_DIR") or pytest.skip("DSP_BUILD_DIR names no build tree")
    run = launch_on_cpu(
        "--no-build stages --backends=cpu --shapes=64x3000 --only=^mean.reference$",
        program=[str(ROOT / "tests/bench/run")],
        environment={"PATH": f"{Path(sys.executable).parent}:{build}/tests/bench:{os.environ['PATH']}"},
    )
    assert float(re.search(r"mean reference .*\| (\S+) \|$", run.stdout, re.MULTILINE)[1]) < 1e-5


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
