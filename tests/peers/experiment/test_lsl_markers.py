"""dsplslsrc reads the marker streams of pylsl."""

import json
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from pipelines import eventually

pytestmark = pytest.mark.own_network
RECEIVER = "dsplslsrc stream-type=Markers timeout=60 ! dspeventsink location=o.npy"


def offer(pylsl, sample_format="string", channels=1):
    return pylsl.StreamOutlet(pylsl.StreamInfo("task", "Markers", channels, 0, sample_format, "task"))


def finish(run, **rows):
    for name, count in rows.items():
        file = Path(f"{name}.npy")
        eventually(lambda: file.exists() and file.stat().st_size > 256 and len(np.load(file)) >= count)  # noqa: B023
    run.process.send_signal(signal.SIGINT)
    return run.finish()


def lsl_time(location, frames):
    sidecar = json.loads(Path(f"{location}.json").read_text())
    return sidecar["clock"]["monotonic"] + (frames - sidecar["clock"]["frame"]) / sidecar["rate"]


@pytest.mark.parametrize("network", ["false", "true"])
def test_text_arrives_with_codes_and_time_stamps(launch_on_cpu, lsl, network):
    pylsl, texts = lsl(), ["left", "7", "Größe, 試行", "", "left", "x" * 2000]
    outlet = offer(pylsl)
    with launch_on_cpu.start("-e", RECEIVER.replace("!", f"network={network} !")) as run:
        assert outlet.wait_for_consumers(60)
        stamps = pylsl.local_clock() + 0.0123 * np.arange(6)
        for text, stamp in zip(texts, stamps, strict=True):
            outlet.push_sample([text], stamp)
        [warning] = finish(run, o=6).warnings
    assert "cut to max-characters=1024" in warning
    events = np.load("o.npy")
    assert events["text"].tolist() == [text[:1024] for text in texts]
    assert events["code"].tolist() == [-1, 7, -2, -3, -1, -4]
    np.testing.assert_allclose(lsl_time("o.npy", events["frame"]), stamps, atol=0.005, rtol=0)


@pytest.mark.parametrize(
    ("sample_format", "samples", "wanted"),
    [
        ("int32", [[5], [0], [-70000]], [(0, 5, "5"), (0, 0, "0"), (0, -70000, "-70000")]),
        ("int64", [[2**62 + 1]], [(0, 2**62 + 1, str(2**62 + 1))]),
        ("float32", [[3], [0.1]], [(0, 3, "3"), (0, -1, "0.1")]),
        ("int8", [[0, 4], [2, 3]], [(1, 4, "4"), (0, 2, "2"), (1, 3, "3")]),
        ("string", [["", "b"], ["a", ""]], [(1, -1, "b"), (0, -2, "a")]),
    ],
)
def test_numbers_and_several_channels(launch_on_cpu, lsl, sample_format, samples, wanted):
    outlet = offer(lsl(), sample_format, len(samples[0]))
    with launch_on_cpu.start("-e", RECEIVER) as run:
        assert outlet.wait_for_consumers(60)
        for sample in samples:
            outlet.push_sample(sample)
        finish(run, o=len(wanted))
    assert np.load("o.npy")[["channel", "code", "text"]].tolist() == wanted


def test_a_file_of_markers_fits_a_file_of_the_signal(launch_on_cpu, lsl):
    """Each marker is at a pulse of the signal. The last one comes after all the signal, and out of order."""
    pylsl, pulses = lsl(), [20, 900, 600]
    markers, eeg = offer(pylsl), pylsl.StreamOutlet(pylsl.StreamInfo("rig", "EEG", 1, 1000, "float32", "rig"))
    with launch_on_cpu.start(
        "-e", RECEIVER, "dsplslsrc stream-type=EEG timeout=60 ! dspfilesink location=eeg.npy"
    ) as run:
        assert markers.wait_for_consumers(60)
        assert eeg.wait_for_consumers(60)
        start = pylsl.local_clock()
        for frame in range(1500):
            time.sleep(max(start + frame / 1000 - pylsl.local_clock(), 0))
            eeg.push_sample([frame in pulses], start + frame / 1000)
            if frame in pulses[:2]:
                markers.push_sample([str(frame)], start + frame / 1000)
        markers.push_sample(["600"], start + 0.6)
        finish(run, o=3, eeg=1500)
    events = np.load("o.npy")
    assert sorted(events["code"]) == sorted(pulses)
    wanted = lsl_time("eeg.npy", np.flatnonzero(np.load("eeg.npy")))
    np.testing.assert_allclose(lsl_time("o.npy", np.sort(events["frame"])), wanted, atol=0.005, rtol=0)


def test_silence_and_a_restart_of_the_sender_end_nothing(launch_on_cpu, lsl):
    pylsl = lsl()
    outlet = offer(pylsl)
    with launch_on_cpu.start("-e", RECEIVER.replace("timeout=60", "timeout=1")) as run:
        assert outlet.wait_for_consumers(60)
        time.sleep(1.5)
        del outlet
        run.await_words("has closed")
        outlet = offer(pylsl)
        assert outlet.wait_for_consumers(60)
        before = pylsl.local_clock()
        outlet.push_sample(["on the wrong clock"], time.time() + 1e9)
        warnings = finish(run, o=1).warnings
    assert "got the time of arrival" in warnings[-1]
    assert before - 0.005 < lsl_time("o.npy", np.load("o.npy")["frame"])[0] < pylsl.local_clock()
