"""dspmarkersrc, from Python, through its signal and through the C library."""

import ctypes
import json
import random
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gstdsp
from gstdsp import _gstreamer
from pipelines import TIMEOUT_S, eventually

TO_FILE = "dspmarkersrc name=markers {} ! dspeventsink location=o.npy"
# Live streams follow the clock to within 0.2 ms, and a sink reads the clocks a moment apart.
CLOCK_TOLERANCE_S = 0.005


@pytest.fixture(autouse=True)
def _on_cpu_and_without_warnings(folder, monkeypatch):
    monkeypatch.setenv("GST_DSP_BACKEND", "cpu")
    with warnings.catch_warnings():
        warnings.simplefilter("error", gstdsp.DspWarning)
        yield


@pytest.fixture
def warned():
    """Gives the words of all warnings so far."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", gstdsp.DspWarning)
        yield lambda: "\n".join(str(warning.message) for warning in caught)


def monotonic_times(location):
    sidecar = json.loads(Path(f"{location}.json").read_text())
    clock = sidecar["clock"]
    return clock["monotonic"] + (np.load(location)["frame"] - clock["frame"]) / sidecar["rate"]


def test_markers_have_their_codes_texts_and_durations():
    with gstdsp.Pipeline(TO_FILE.format("")) as pipeline:
        pipeline.insert_marker(7, "tone", duration=0.5)
        for text in ["left", "right", " 12", "left"]:
            pipeline.insert_marker(text=text)
        pipeline.insert_marker(np.uint8(0))
    assert np.load("o.npy")[["code", "text", "duration"]].tolist() == [
        (7, "tone", 0.5),
        (-1, "left", 0),
        (-2, "right", 0),
        (12, " 12", 0),
        (-1, "left", 0),
        (0, "", 0),
    ]


def test_the_sidecar_leads_back_to_each_markers_time_even_one_that_has_not_come():
    with gstdsp.Pipeline(TO_FILE.format("")) as pipeline:
        before = time.monotonic()
        pipeline.insert_marker(1)
        after = time.monotonic()
        for ahead_s in (30, 0.01):
            pipeline.insert_marker(2, time=after + ahead_s)
    first, second, third = monotonic_times("o.npy")
    assert before - CLOCK_TOLERANCE_S < first < after + CLOCK_TOLERANCE_S
    assert second == pytest.approx(after + 0.01, abs=CLOCK_TOLERANCE_S, rel=0)
    assert third - second == pytest.approx(29.99, abs=2e-6)


def test_buffers_cover_all_time_and_their_timestamps_are_running_times():
    gst, buffers = _gstreamer.load(), []
    base_time = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)(
        ("gst_element_get_base_time", ctypes.CDLL("libgstreamer-1.0.so.0"))
    )
    with gstdsp.Pipeline("dspmarkersrc ! appsink name=end sync=false wait-on-eos=false") as pipeline:
        sink, when = pipeline._element("end"), time.monotonic() + 0.3
        pipeline.insert_marker(1, time=when)
        for _ in range(25):
            sample = gst.gst_app_sink_pull_sample(sink)
            buffer, frame = gst.gst_sample_get_buffer(sample), ctypes.c_int64(-1)
            gst.gst_buffer_extract(buffer, 0, ctypes.addressof(frame), 8)
            buffers.append((buffer.contents.offset, buffer.contents.offset_end, buffer.contents.pts, frame.value))
            gst.gst_mini_object_unref(sample)
        base_s = base_time(sink) / 1e9
    firsts, ends, stamps, frames = np.array(buffers).T
    assert firsts.tolist() == [0, *ends[:-1]]
    [at] = np.flatnonzero(frames >= 0)
    assert base_s + stamps[at] / 1e9 + (frames[at] - firsts[at]) / 1e6 == pytest.approx(
        when, abs=CLOCK_TOLERANCE_S, rel=0
    )


def test_a_marker_does_not_wait_for_max_delay():
    arrays = []
    with gstdsp.Pipeline("dspmarkersrc max-delay=60", callback=arrays.append) as pipeline:
        pipeline.insert_marker(3)
        eventually(lambda: arrays)
    assert arrays[0]["code"].tolist() == [3]


@pytest.mark.parametrize("way", ["", "! dsppay ! dspdepay"])
def test_late_markers_keep_their_times(warned, way):
    arrays, line = [], f"dspmarkersrc {way} ! tee name=t ! queue ! dspeventsink location=o.npy async=false t. ! queue"
    with gstdsp.Pipeline(line, callback=arrays.append) as pipeline:
        times = time.monotonic() + np.random.default_rng(0).permutation(30) * 0.001
        for code, when in enumerate(times):
            pipeline.insert_marker(code, time=when)
            eventually(lambda: len(arrays) > code)  # noqa: B023
    events = np.load("o.npy")
    assert "goes back" in warned()
    assert events["code"].tolist() == list(range(30))
    np.testing.assert_allclose(np.diff(events["frame"]) / 1e6, np.diff(times), atol=2e-6)
    with gstdsp.Pipeline("dspeventsrc location=o.npy ! dspeventsink location=again.npy") as pipeline:
        pipeline.wait()
    assert np.load("again.npy")["code"].tolist() == np.argsort(times).tolist()


def test_markers_of_one_time_stay_in_order():
    arrays = []
    with gstdsp.Pipeline("dspmarkersrc max-delay=60", callback=arrays.append) as pipeline:
        when = time.monotonic()
        for code in range(5):
            pipeline.insert_marker(code, time=when)
            eventually(lambda: len(arrays) > code)  # noqa: B023
    assert np.diff(np.concatenate(arrays)["frame"]).tolist() == [1] * 4


def test_threads_lose_no_marker():
    def insert(thread):
        pauses = random.Random(thread)
        for number in range(1000):
            pipeline.insert_marker(thread, str(number))
            if pauses.random() < 0.02:
                time.sleep(0.001)

    with gstdsp.Pipeline(TO_FILE.format("")) as pipeline, ThreadPoolExecutor(4) as pool:
        list(pool.map(insert, range(4)))
    events = np.load("o.npy")
    assert (np.diff(events["frame"]) >= 0).all()
    for thread in range(4):
        assert events["text"][events["code"] == thread].tolist() == list(map(str, range(1000)))


def test_closing_ends_both_a_pushed_signal_and_the_markers():
    line = f"dspfilesink location=signal.npy {TO_FILE.format('')}"
    with gstdsp.Pipeline(line, channels=2, rate=1000) as pipeline:
        pipeline.push(np.ones((100, 2), "f4"))
        pipeline.insert_marker(4)
    assert (len(np.load("signal.npy")), np.load("o.npy")["code"].tolist()) == (100, [4])
    assert json.loads(Path("o.npy.json").read_text())["complete"]


def test_text_past_the_limit_is_a_loss(warned):
    with gstdsp.Pipeline(TO_FILE.format("max-characters=3")) as pipeline:
        for text in ["äöü", "äöüx", "äöüy"]:
            pipeline.insert_marker(text=text)
    assert np.load("o.npy")[["code", "text"]].tolist() == [(-1, "äöü"), (-2, "äöü"), (-3, "äöü")]
    assert "2 markers was cut to max-characters=3" in warned()


def test_the_action_signal_inserts_or_warns(warned):
    emit, is_taken = ctypes.CDLL("libgobject-2.0.so.0").g_signal_emit_by_name, ctypes.c_int()
    with gstdsp.Pipeline(TO_FILE.format("")) as pipeline:
        for duration in (2, -1):
            arguments = ctypes.c_int64(9), "Tön".encode(), ctypes.c_double(duration), ctypes.c_double(0)
            emit(ctypes.c_void_p(pipeline._element("markers")), b"insert-marker", *arguments, ctypes.byref(is_taken))
            assert is_taken.value == (duration > 0)
    assert np.load("o.npy")[["code", "text", "duration"]].tolist() == [(9, "Tön", 2)]
    assert "duration must be 0 or more" in warned()


def test_what_cannot_be_a_marker_is_refused_and_the_stream_goes_on():
    with gstdsp.Pipeline(TO_FILE.format("")) as pipeline:
        for arguments, words in [
            ({"time": time.time() + 1e9}, "monotonic clock"),
            ({"time": np.nan}, "monotonic clock"),
            ({"duration": np.inf}, "duration"),
            ({"code": 2**63}, "64 bits"),
            ({"code": "left"}, "write text='left'"),
            ({"code": 1.5}, "integer"),
            ({"text": "a\0b"}, "null"),
            ({"element": "absent"}, "no element named"),
        ]:
            with pytest.raises((ValueError, TypeError), match=words):
                pipeline.insert_marker(**arguments)
        pipeline.insert_marker(1, element="markers")
    assert np.load("o.npy")["code"].tolist() == [1]
    with pytest.raises(ValueError, match="has stopped"):
        pipeline.insert_marker(1)
    with gstdsp.Pipeline("dsptestsrc duration=0.01 ! fakesink name=other") as pipeline:
        with pytest.raises(ValueError, match="0 of dspmarkersrc"):
            pipeline.insert_marker(1)
        with pytest.raises(ValueError, match="other is no dspmarkersrc"):
            pipeline.insert_marker(1, element="other")


def test_inserting_tells_of_a_pipeline_that_has_failed():
    pipeline = gstdsp.Pipeline("dspmarkersrc", callback=lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        eventually(lambda: pipeline.insert_marker(1))
    with pytest.raises(ZeroDivisionError):
        pipeline.close()


def test_a_callback_may_insert_a_marker():
    codes = []

    def answer(events):
        codes.extend(events["code"])
        if codes[-1] < 3:
            pipeline.insert_marker(codes[-1] + 1)

    with gstdsp.Pipeline("dspmarkersrc", callback=answer) as pipeline:
        pipeline.insert_marker(1)
        eventually(lambda: len(codes) == 3)
    assert codes == [1, 2, 3]


@pytest.mark.parametrize("line", ["dspmarkersrc ! fakesink", "dsptestsrc duration=0.01 ! fakesink"])
def test_a_pipeline_that_is_still_starting_can_be_closed(line):
    """In a process of its own, since the fault would be a deadlock."""
    program = f"import gstdsp\nfor _ in range(200): gstdsp.Pipeline({line!r}).close()"
    assert subprocess.run([sys.executable, "-c", program], timeout=TIMEOUT_S).returncode == 0
