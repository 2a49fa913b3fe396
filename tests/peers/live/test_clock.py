"""Live sources on one clock, and the way from an output back to the time and the frame of its source."""

import datetime
import json
import time
from pathlib import Path

import numpy as np
import pytest

import recordings
from lsl_streams import PATIENCE_S, RATE_HZ, has_rows, offer, play, stop
from pipelines import eventually

CHANNELS = [("Cz", "EEG", "microvolts")]


def sidecar(name):
    return json.loads(Path(f"{name}.json").read_text())


def test_an_event_leads_back_to_its_source_frame(launch_on_cpu):
    x = np.zeros((30000, 1))
    x[12000:18000] = 1
    source = recordings.npy("x", x).source
    launch_on_cpu(f"{source} ! dspresample rate=1000 ! dspcrossings level=0.4 ! dspeventsink location=out.csv")
    row = np.genfromtxt("out.csv", delimiter=",", names=True)
    assert (row["frame"], row["source_frame"], sidecar("out.csv")["source_rate"]) == (400, 12000, 30000)


@pytest.mark.own_network
def test_a_sidecar_has_the_time_at_which_the_first_frame_was_sampled(launch_on_cpu, lsl):
    pylsl = lsl()
    outlet = offer(pylsl, CHANNELS)
    with launch_on_cpu.start("-e dsplslsrc stream-name=rig timeout=60 ! dspfilesink location=o.npy") as run:
        assert outlet.wait_for_consumers(PATIENCE_S)
        start_s, unix_s = pylsl.local_clock() - 0.3, time.time() - 0.3
        play(pylsl, outlet, np.zeros((2000, 1), "f4"), start_s)
        eventually(has_rows("o.npy", 2000))
        stop(run)
    clock = sidecar("o.npy")["clock"]
    assert (clock["frame"], clock["monotonic"], clock["unix"]) == pytest.approx((0, start_s, unix_s), abs=0.05, rel=0)
    assert datetime.datetime.fromisoformat(clock["utc"]).timestamp() == pytest.approx(clock["unix"], abs=1e-5, rel=0)


@pytest.mark.own_network
def test_sources_that_began_apart_are_merged_by_their_stamps(launch_on_cpu, lsl):
    """Each sample is the time at which it was taken, in frames."""
    pylsl = lsl()
    outlets = [offer(pylsl, [(name, "EEG", "microvolts")], name, source_id=name) for name in ("early", "late")]
    with launch_on_cpu.start(
        "-e dsplslsrc stream-name=early timeout=60 ! merge.sink_0",
        "dsplslsrc stream-name=late timeout=60 ! merge.sink_1",
        "dspmerge name=merge ! dspfilesink location=o.npy",
    ) as run:
        run.await_words("New clock")
        assert all(outlet.wait_for_consumers(PATIENCE_S) for outlet in outlets)
        start_s, ramp = pylsl.local_clock(), np.arange(1500, dtype="f4")[:, None]
        for first in range(0, len(ramp), 10):
            for outlet in outlets[: 1 + (first >= 300)]:
                play(pylsl, outlet, ramp[first : first + 10], start_s + first / RATE_HZ)
        eventually(has_rows("o.npy", 1150))
        stop(run)
    merged = np.load("o.npy")
    assert np.abs(merged[:, 0] - merged[:, 1]).max() <= 1


@pytest.mark.own_network
def test_a_short_loss_in_exact_stamps_is_bridged(launch_on_cpu, lsl):
    pylsl, ramp = lsl(), np.arange(603, dtype="f4")[:, None]
    outlet = offer(pylsl, CHANNELS)
    with launch_on_cpu.start("-e dsplslsrc stream-name=rig timeout=60 ! dspfilesink location=o.npy") as run:
        assert outlet.wait_for_consumers(PATIENCE_S)
        start_s = pylsl.local_clock()
        for first in (0, 303):
            play(pylsl, outlet, ramp[first : first + 300], start_s + first / RATE_HZ)
        eventually(has_rows("o.npy", 600))
        stop(run)
    np.testing.assert_array_equal(np.load("o.npy"), ramp)
    assert sidecar("o.npy")["bridged"] == [[300, 3]]
