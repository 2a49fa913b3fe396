"""overwrite=true replaces the named output, all of it and nothing else."""

import os
from pathlib import Path

import numpy as np
import pytest

import recordings
import tables
from peers import peer
from pipelines import SYSTEM_PYTHON, TINY_SOURCE

EVENTS = f"{TINY_SOURCE} ! dspcrossings level=0"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused_untouched(launch, line, cause):
    before = contents()
    assert cause in launch.attempt(line).error
    assert contents() == before


@pytest.mark.parametrize(
    ("others", "location"),
    [
        (["out.meta"], "out.bin"),
        (["out.bin", "out.cbin", "out.meta"], "out.bin"),
        (["out.bin", "out.meta", "out.probe.json"], "out.bin"),
        (["out.npy", "out.npy.json"], "out.npy"),
        (["out.zarr/.zgroup", "out.zarr/traces_seg0/.zarray", "out.zarr/behaviour/.zarray"], "out.zarr"),
    ],
)
def test_what_is_no_part_of_the_output_is_never_replaced(launch_on_cpu, others, location):
    for other in map(Path, others):
        other.parent.mkdir(parents=True, exist_ok=True)
        other.write_text("mine")
    line = f"{TINY_SOURCE} ! dspfilesink location={location} overwrite=true"
    assert_refused_untouched(launch_on_cpu, line, "never replaced")


def test_no_part_of_the_old_output_is_left(launch_on_cpu):
    sinks = "dspfilesink location=out.bin overwrite=true", "dspeventsink location=out.sorting overwrite=true"
    launch_on_cpu(f"{TINY_SOURCE} ! {sinks[0]} {EVENTS} ! {sinks[1]}")
    os.mkdir("out.sorting/properties")
    np.save("out.sorting/properties/quality.npy", ["good"] * 4)
    Path("out.sorting/notes.txt").write_text("mine")
    launch_on_cpu(f"{recordings.npy('in', np.ones((5, 2))).source} ! {sinks[0]} format=F32LE {EVENTS} ! {sinks[1]}")
    assert sorted(map(str, Path().glob("out*"))) == ["out.bin", "out.bin.json", "out.sorting", "out.sorting.json"]
    assert peer("spikeinterface.core").load("out.sorting").get_property_keys() == []
    assert Path("out.sorting/notes.txt").read_text() == "mine"


def test_private_outputs_stay_private(launch_on_cpu):
    line = [f"{TINY_SOURCE} ! dspfilesink location=out{t} overwrite=true" for t in (".bin", ".zarr")]
    line += [f"{EVENTS} ! dspeventsink location=out.sorting overwrite=true"]
    line += [f"{TINY_SOURCE} ! dspwhiten save-file=matrix.npy overwrite=true ! fakesink"]
    launch_on_cpu(*line)
    for path in contents():
        path.chmod(0o600)
    os.remove("out.bin.json")
    os.remove("out.probe.json")
    launch_on_cpu(*line)
    assert {path.stat().st_mode & 0o777 for path in contents()} == {0o600}


@pytest.mark.parametrize(
    "line",
    [
        "{0} ! dspfir taps-file=x.npy ! dspfilesink location=x.npy overwrite=true",
        "{0} ! dspfir taps-file=x.npy ! dspwhiten save-file=x.npy overwrite=true ! fakesink",
        "{0} ! dspfilesink location=x.npy overwrite=true {0} ! dspfir taps-file=./x.npy ! fakesink",
    ],
)
def test_a_parameter_file_of_the_pipeline_is_never_replaced(launch_on_cpu, line):
    np.save("x.npy", np.ones(3))
    assert_refused_untouched(launch_on_cpu, line.format(TINY_SOURCE), "is reading")


def test_no_file_that_describes_the_input_is_replaced(launch_on_cpu):
    recording = peer("spikeinterface.core").NumpyRecording(np.ones((50, 2), "i2"), 1000)
    recording.set_channel_gains(2)
    recording.save(folder="saved", progress_bar=False)
    line = "dspfilesrc location=saved ! dspfilesink location=saved/properties/gain_to_uV.npy overwrite=true"
    assert_refused_untouched(launch_on_cpu, line, "is reading")


RESTARTS = """
import gi, sys
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch(" ".join(sys.argv[1:]))
for duration_s in (0.03, 0.02, 0.01):
    pipeline.get_by_name("source").props.duration = duration_s
    pipeline.set_state(Gst.State.PLAYING)
    last = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
    assert last.type == Gst.MessageType.EOS, last.parse_error()
    pipeline.set_state(Gst.State.NULL)
"""


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_restart_puts_a_live_recording_beside_the_last(launch_on_cpu, overwrite):
    launch_on_cpu(
        "dsptestsrc name=source channels=4 is-live=true ! tee name=t",
        f"t. ! dspfilesink location=a.ap.bin overwrite={overwrite}",
        f"t. ! dspcrossings level=0 ! dspeventsink location=e.csv overwrite={overwrite}",
        program=[SYSTEM_PYTHON, "-c", RESTARTS],
    )
    assert [tables.stream(f"{name}.ap.bin").frames for name in ("a", "a-2", "a-3")] == [900, 600, 300]
    assert {path.name for path in Path().glob("*.csv")} == {"e.csv", "e-2.csv", "e-3.csv"}


def test_a_simulation_replaces_its_truth_when_told(launch_on_cpu):
    for drift_um in (5, 9):
        launch_on_cpu(
            f"dsptestsrc wave=cells channels=8 duration=1 drift={drift_um} drift-period=2",
            "drift-file=drift truth-file=truth.csv overwrite=true ! fakesink",
        )
    assert np.load("drift/displacement_seg0.npy").max() == pytest.approx(9, rel=0.05)
