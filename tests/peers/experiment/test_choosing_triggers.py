"""The gates and triggers of a SpikeGLX run can be chosen."""

import json
import subprocess

import clock_rig as rig
import numpy as np
import pytest

import gstdsp
import real_data

STARTS_S = {(gate, trigger): 1 + gate + 0.25 * trigger for gate in [0, 1, 2, 10] for trigger in range(3)}


@pytest.fixture
def run(folder):
    """Each sample is its own number in the run."""
    for (gate, trigger), start_s in STARTS_S.items():
        rig.probe(0, rig.Clock(1000), start_s, 0.1, gate=gate, trigger=trigger, signal=lambda t: np.rint(1000 * t))


@pytest.mark.parametrize(
    ("words", "gates", "triggers"),
    [
        ("gates=1", [1], [0, 1, 2]),
        ("triggers=2", [0, 1, 2, 10], [2]),
        ("gates=10,1-2 triggers=1:2", [1, 2, 10], [1, 2]),
        ("gates=0-0,2 triggers=0,1", [0, 2], [0, 1]),
    ],
)
def test_the_chosen_files_are_joined_from_frame_0(run, launch_on_cpu, words, gates, triggers):
    firsts = [round(1000 * STARTS_S[gate, trigger]) for gate in gates for trigger in triggers]
    (samples,) = launch_on_cpu.signals(f"dspfilesrc location=run {words}")
    np.testing.assert_allclose(
        samples[:, 0] / (0.6e6 / 512 / 500), np.add.outer(firsts, np.arange(100)).ravel(), rtol=1e-6
    )
    with open("out0.npy.json") as file:
        sidecar = json.load(file)
    assert [frame for _, frame in sidecar["runs"]] == [first - firsts[0] for first in firsts]
    assert sidecar["start_time"] == firsts[0] / 1000
    assert len(sidecar["history"][0]["inputs"]) == 2 * len(firsts)


def test_python_and_the_commands_take_them(run):
    assert gstdsp.read("run", gates="1", triggers="2").shape == (100, 1)
    printed = subprocess.run(
        ["gst-dsp-info", "--json", "run", "gates=1-2", "triggers=0"], capture_output=True, check=True
    )
    assert json.loads(printed.stdout)["streams"][0]["frames"] == 200


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("gates=0,2", "is a range in CatGT and a list here; write 0-2"),
        ("gates=1-3", "includes 3, but the gates of imec0.ap are 0, 1, 2, 10"),
        ("triggers=0-4000000000", "includes 3"),
        ("triggers=cat", "is not a list"),
        ("gates=2-1", "is not a list"),
    ],
)
def test_a_choice_that_is_unclear_or_absent_is_refused(run, launch_on_cpu, words, cause):
    assert cause in launch_on_cpu.refusal(f"dspfilesrc location=run {words}")


def test_other_formats_have_no_gates(launch_on_cpu):
    np.save("a.npy", np.zeros((9, 2), "<f4"))
    assert "has no gates and triggers" in launch_on_cpu.refusal("dspfilesrc location=a.npy rate=1000 gates=0")


@pytest.mark.parametrize("folder_of_run", real_data.find("spikeglx/neo-np1-gates-triggers"))
def test_a_real_gate_equals_catgts_output(launch_on_cpu, folder_of_run):
    joined = next(folder_of_run.parent.glob("neo-np1-catgt/**/*imec0.ap.bin"))
    ours, second_gate = launch_on_cpu.signals(
        *(f"dspfilesrc location={folder_of_run} stream-name=imec0.ap gates={gate} select=SY0" for gate in (0, 1))
    )
    np.testing.assert_array_equal(ours[:, 0], np.fromfile(joined, "<u2")[384::385])
    assert len(second_gate) == 532763 - 532464 + 300
