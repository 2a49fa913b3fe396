"""The text of events arrives as it was in every output."""

import csv
import ctypes
import json
import random
from pathlib import Path

import numpy as np
import pytest

import gstdsp
from gstdsp import _gstreamer
from peers import peer

AWKWARD = [
    "plain",
    "",
    'say "go"',
    "left, right; up",
    "two\nlines\r\nand\rmore",
    " spaces ",
    "Größe 試行 🐭",
    "=1+1",
    "+1",
    "-x",
    "@SUM(A1)",
    "\t=1",
    "\r=1",
    "'tis",
    "\\",
]
SEEDED = random.Random(0)
TEXTS = AWKWARD + ["".join(SEEDED.choices("a\"',;=-\r\n\t é🐭", k=SEEDED.randrange(6))) for _ in range(200)]
BIG_CODE = 2**62 + 1


def insert_all(rest, **options):
    with gstdsp.Pipeline(f"dspmarkersrc ! {rest}", **options) as pipeline:
        for text in TEXTS:
            pipeline.insert_marker(BIG_CODE, text, duration=0.25)


def test_a_csv_file_has_each_text_in_one_cell_and_no_formula(folder):
    insert_all("dspeventsink location=o.csv")
    with Path("o.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert list(rows[0]) == ["frame", "time", "channel", "amplitude", "code", "duration", "text"]
    cells = [row["text"] for row in rows]
    assert [cell.removeprefix("'") for cell in cells] == TEXTS
    assert cells[:7] == TEXTS[:7]
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)
    table = peer("pandas").read_csv("o.csv", keep_default_na=False)
    assert table["text"].tolist() == cells
    assert set(zip(table["code"], table["duration"], strict=True)) == {(BIG_CODE, 0.25)}
    with gstdsp.Pipeline("dspeventsrc location=o.csv ! dspeventsink location=again.npy") as pipeline:
        pipeline.wait()
    assert np.load("again.npy")["text"].tolist() == TEXTS


@pytest.mark.parametrize("way", ["", "dsppay ! dspdepay !"])
@pytest.mark.parametrize(("location", "array"), [("o.npy", "o.npy"), ("o.sorting", "o.sorting/events.npy")])
def test_arrays_and_packets_keep_the_text(folder, way, location, array):
    insert_all(f"{way} dspeventsink location={location}")
    assert np.load(array)["text"].tolist() == TEXTS


def test_a_callback_gets_str():
    arrays = []
    insert_all("queue", callback=arrays.append)
    assert np.concatenate(arrays)["text"].tolist() == TEXTS


@pytest.mark.parametrize("kind", [str, object, bytes])
def test_arrays_with_text_go_through_stages(kind):
    texts = np.array([text.encode() if kind is bytes else text for text in TEXTS], kind)
    count = len(texts)
    events = np.rec.fromarrays(
        [
            np.arange(count),
            np.zeros(count, int),
            np.ones(count),
            texts,
            np.ones((count, 3, 1), "f4"),
            np.zeros((count, 1), "i4"),
        ],
        [
            ("frame", int),
            ("channel", int),
            ("amplitude", float),
            ("text", texts.dtype),
            ("waveform", "f4", (3, 1)),
            ("sites", "i4", (1,)),
        ],
    )
    result = gstdsp.process(events, "dsplocalize", rate=1000, channels=1, positions=[[0, 0]], backend="cpu")
    assert result["text"].tolist() == TEXTS


def test_the_c_library_gives_text_as_text_and_not_as_numbers():
    gst, library = _gstreamer.load(), ctypes.CDLL("libgstdsp-1.0.so.0")
    library.gst_dsp_events_new.restype = library.gst_dsp_events_get_field.restype = ctypes.c_void_p
    library.gst_dsp_events_get_text.restype = ctypes.c_char_p
    with gstdsp.Pipeline("dspmarkersrc max-delay=60 ! appsink name=end sync=false") as pipeline:
        pipeline.insert_marker(1, AWKWARD[6])
        while True:
            sample = gst.gst_app_sink_pull_sample(pipeline._element("end"))
            events = ctypes.c_void_p(library.gst_dsp_events_new(ctypes.c_void_p(sample), None))
            if library.gst_dsp_events_get_n_events(events):
                break
        pipeline.set("end", wait_on_eos=False)
    assert library.gst_dsp_events_get_text(events, 0, b"text").decode() == AWKWARD[6]
    assert library.gst_dsp_events_get_text(events, 0, b"code") is None
    assert library.gst_dsp_events_get_text(events, 1, b"text") is None
    assert library.gst_dsp_events_get_field(events, 0, b"text", ctypes.byref(ctypes.c_size_t())) is None


@pytest.mark.own_network
def test_lsl_markers_have_the_text(lsl):
    pylsl = lsl()
    with gstdsp.Pipeline("dspmarkersrc ! dsplslsink stream-name=said") as pipeline:
        inlet = pylsl.StreamInlet(*pylsl.resolve_byprop("name", "said", timeout=60))
        inlet.open_stream(60)
        for text in TEXTS:
            pipeline.insert_marker(BIG_CODE, text)
        markers = [json.loads(inlet.pull_sample(60)[0][0]) for _ in TEXTS]
    assert [(marker["code"], marker["text"]) for marker in markers] == [(BIG_CODE, text) for text in TEXTS]


def test_a_csv_file_warns_only_of_the_arrays_that_were_asked_for(launch_on_cpu):
    source = "dsptestsrc wave=cells probe=tetrodes channels=4 units=2 duration=5"
    run = launch_on_cpu(f"{source} ! dspsort ! dspeventsink location=sorted.csv")
    assert not [warning for warning in run.warnings if "CSV" in warning]
    assert len(np.genfromtxt("sorted.csv", delimiter=",", names=True)["unit"]) > 0
    run = launch_on_cpu(f"{source} ! dspdetect before=0.0005 after=0.0005 ! dspfeatures ! dspeventsink location=o.csv")
    assert any("the array features has no column" in warning for warning in run.warnings)
