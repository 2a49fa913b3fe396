"""An output says what happened to its data, warnings reach the user, and secrets stay out."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import tables
from pipelines import SYSTEM_PYTHON, TINY_SOURCE, eventually

SIGNALS = [f"out{t}" for t in (".bin", ".dat", ".npy", ".wav", ".zarr")]
EVENTS = ["events.csv", "events.npy", "events.sorting"]
SINKS = " ".join(
    ["tee name=t", *(f"t. ! dspfilesink location={name}" for name in SIGNALS)]
    + [f"t. ! dspcrossings level=0 ! dspeventsink location={name}" for name in EVENTS]
)


def sidecar(location):
    return json.loads(Path(f"{location}.json").read_text())


def assert_all_say(is_complete):
    assert {sidecar(name)["complete"] for name in SIGNALS + EVENTS} == {is_complete}
    assert json.loads(Path("events.sorting/annotations.json").read_text())["complete"] == is_complete
    os.remove("out.zarr.json")
    for name in SIGNALS:
        assert tables.info(name).stderr.count("is incomplete") == (not is_complete)


def paused(name="in.dat"):
    """Four channels of 3000 counts, with a gap of 100 frames."""
    np.full((200, 4), 3000, "<i2").tofile(name)
    channel = {"name": "x", "kind": "electrode", "gain": 1, "offset": 0, "unit": "uV", "delay": 0, "usable": True}
    described = {"content": "gst-dsp-signal", "version": 1, "rate": 1000, "format": "S16LE", "frames": 200}
    Path(f"{name}.json").write_text(json.dumps(described | {"runs": [[0, 0], [100, 200]], "channels": [channel] * 4}))
    return f"dspfilesrc location={name}"


def test_a_run_to_the_end_is_complete(launch_on_cpu):
    launch_on_cpu(f"{TINY_SOURCE} ! {SINKS}")
    assert_all_say(True)


@pytest.mark.parametrize(("ending", "flags"), [(signal.SIGKILL, ""), (signal.SIGINT, ""), (signal.SIGINT, "-e")])
def test_a_run_that_is_stopped_says_so(launch_on_cpu, ending, flags):
    line = f"{flags} dsptestsrc channels=4 duration=1000 ! identity sleep-time=20000 ! {SINKS}"
    with launch_on_cpu.start(line) as running:
        eventually(lambda: Path("events.sorting/annotations.json").exists() and "New clock" in running.said())
        running.process.send_signal(ending)
        running.wait()
    assert_all_say(False)


@pytest.mark.parametrize(
    ("source", "is_complete"),
    [
        ("filesrc location=long.raw ! rawaudioparse num-channels=1 ! identity sleep-time=20000", False),
        ("audiotestsrc is-live=true", True),
    ],
)
def test_ctrl_c_cuts_a_stock_source_short_unless_it_is_live(launch_on_cpu, source, is_complete):
    with open("long.raw", "wb") as file:
        file.truncate(2**30)
    with launch_on_cpu.start(f"-e {source} ! dspfilesink location=out.npy") as running:
        eventually(lambda: Path("out.npy.json").exists() and "New clock" in running.said())
        assert running.interrupt_group().status == 0
    assert sidecar("out.npy")["complete"] == is_complete


def test_a_count_that_grows_is_told_once_from_a_file_and_at_its_start_and_end_otherwise(launch_on_cpu):
    line = f"{paused()} block-frames=1 ! {{}} dspmath factor=-1 ! dspmath operation=sqrt name=root ! fakesink"
    for hop, starts in [("", ["800 samples"]), ("identity !", ["4 samples", "in all, 800 samples"])]:
        said = [warning for warning in launch_on_cpu(line.format(hop)).warnings if "finite" in warning]
        assert said == [f"root: {start} had no finite result, and became 0" for start in starts]


def test_an_error_of_any_element_leaves_incomplete_outputs(launch_on_cpu):
    run = launch_on_cpu.attempt(f"dsptestsrc channels=4 block-frames=100 ! identity error-after=5 ! {SINKS}")
    assert run.refused
    assert_all_say(False)
    assert "identity0: error" in sidecar("out.npy")["warnings"][0]
    strict = "dspfilesrc location=out.npy ! dspcontext strict=true"
    assert "is incomplete" in launch_on_cpu.refusal(strict)


def test_a_killed_run_has_its_gaps_and_warnings_on_disk(launch_on_cpu):
    with launch_on_cpu.start(f"{paused()} follow=true timeout=100 ! dspfilesink location=out.dat") as running:
        eventually(lambda: Path("out.dat").exists() and os.path.getsize("out.dat") == 200 * 16)
        running.process.kill()
        running.wait()
    assert sidecar("out.dat")["runs"] == [[0, 0], [100, 200]]
    assert "100 frames are missing" in sidecar("out.dat")["warnings"][0]


@pytest.mark.parametrize("ending", [".npy", ".wav"])
def test_the_sidecar_of_a_replaced_file_is_ignored(launch_on_cpu, ending):
    launch_on_cpu(
        *(f"dsptestsrc channels=4 rate={hz} duration=0.1 ! dspfilesink location={hz}{ending}" for hz in (8000, 4000))
    )
    os.replace(f"4000{ending}", f"8000{ending}")
    assert "so it is ignored" in tables.info(f"8000{ending}", "rate=4000").stderr
    assert tables.stream(f"8000{ending}", "rate=4000").rate == 4000


def test_each_warning_is_printed_once_and_stays_with_the_data(launch_on_cpu):
    run = launch_on_cpu(
        f"-q {paused()} ! dspiir lowpass=100 ! dspmath factor=2 ! tee name=t",
        "t. ! dspfilesink location=a.dat format=S8 gain=1 t. ! dspcrossings level=1 ! dspeventsink location=-",
    )
    assert (run.stdout, run.stderr.count("frames are missing")) == ("frame,time,channel,amplitude\n", 1)
    assert sorted(sidecar("a.dat")["warnings"]) == sorted(run.warnings)
    assert run.stderr.count("were clipped") == run.stderr.count("800 samples were clipped") == 1
    launch_on_cpu("dspfilesrc location=a.dat ! dspfilesink location=b.npy")
    assert set(sidecar("b.npy")["warnings"]) >= {f"a.dat: {warning}" for warning in run.warnings}


@pytest.mark.parametrize(
    ("line", "element"),
    [
        ("dspfilesrc location=cut.dat ! dspcontext strict=true ! fakesink", "dspfilesrc0"),
        ("{paused} ! dspiir lowpass=100 ! dspcontext strict=true ! fakesink", "dspiir0"),
        ("{tiny} ! dspcontext strict=true ! dspfilesink location=o.dat format=S8 gain=0.01", "dspfilesink0"),
        (
            "{tiny} ! dspdownload format=S8 gain=0.01 ! fakesink {tiny} ! dspcontext strict=true ! fakesink",
            "dspdownload0",
        ),
        ("{tiny} ! m. dsptestsrc channels=1 duration=0.02 ! dspmerge name=m ! dspcontext strict=true ! fakesink", "m"),
    ],
)
def test_strict_makes_a_loss_an_error_anywhere_in_the_pipeline(launch_on_cpu, line, element):
    paused("cut.dat")
    Path("cut.dat.json").write_text(json.dumps(sidecar("cut.dat") | {"complete": False}))
    line = line.format(paused=paused(), tiny=TINY_SOURCE)
    error = launch_on_cpu.attempt(line).error
    assert error.startswith(f"{element}:")
    assert "strict=true" in error
    assert launch_on_cpu(line.replace("strict=true", "").replace("o.dat", "p.dat")).warnings


def test_strict_lets_a_sound_run_pass(launch_on_cpu):
    launch_on_cpu(f"{TINY_SOURCE} ! dspcontext strict=true ! dspiir highpass=300 ! dspfilesink location=out.bin")
    assert sidecar("out.bin")["complete"]


@pytest.mark.parametrize(
    ("address", "kept"),
    [
        ("http://MADE:MADE@place.invalid:81/p?token=MADE&mail=MADE@MADE#MADE", "http://place.invalid:81/p"),
        ("http://MADE:MA/DE?MADE@place.invalid/p", "http://place.invalid/p"),
        ("place.invalid/p?token=MADE", "place.invalid/p"),
    ],
)
def test_no_login_token_or_query_reaches_a_sidecar(launch_on_cpu, address, kept):
    """The source's state is locked, so it never starts and no request is made."""
    program = (
        "import gi, sys; gi.require_version('Gst', '1.0'); from gi.repository import Gst; Gst.init(None);"
        "p = Gst.parse_launch(' '.join(sys.argv[1:])); p.get_by_name('idle').set_locked_state(True);"
        "p.set_state(Gst.State.PLAYING); p.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS"
        " | Gst.MessageType.ERROR); p.set_state(Gst.State.NULL)"
    )
    launch_on_cpu(
        f'souphttpsrc name=idle location="{address}" user-id=MADE user-pw=MADE proxy-id=MADE proxy-pw=MADE',
        f'proxy="MADE:MADE@relay.invalid" {TINY_SOURCE} ! dspfilesink location=out.zarr',
        program=[SYSTEM_PYTHON, "-c", program],
    )
    for text in (Path("out.zarr.json").read_text(), Path("out.zarr/.zattrs").read_text()):
        assert f'"{kept}"' in text
        assert "MADE" not in text
