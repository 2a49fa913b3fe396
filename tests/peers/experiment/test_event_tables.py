"""Events from tables and lists of times, as people and their programs write them."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import gstdsp
from peers import peer

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.filterwarnings("error::gstdsp.DspWarning")]

TEXTS = ["50% contrast", "# 1, left", 'say "go"', "NA", "a;b", "ü // ß"]


def read(text, name="events.tsv", **options):
    Path(name).write_bytes(text.encode())
    return gstdsp.read_events(name, **options)


def test_a_bids_table_is_sorted_and_keeps_its_negative_onsets():
    events = read(
        "onset\tduration\ttrial_type\tresponse_time\tvalue\tsample\n2.5\t0.25\tgo\tn/a\t7\t1\n"
        "-0.5\tn/a\tstop\t0.3\tn/a\t2\n1\t0\tn/a\t0.3\t3\t3\n",
        rate=100,
    )
    assert events.tolist() == [(-50, 0, 1, 8, 0, "stop"), (100, 0, 1, 3, 0, ""), (250, 0, 1, 7, 0.25, "go")]
    assert [channel.name for channel in events.channels] == ["events"]
    assert pickle.loads(pickle.dumps(events[1:])).times.tolist() == [1, 2.5]


@pytest.mark.parametrize("first", ["onset", "trial_type"])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"index": False},
        {"sep": "\t"},
        {"sep": ";", "decimal": ","},
        {"quoting": 1},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
    ],
    ids=str,
)
def test_whatever_pandas_writes_gives_the_same_events(style, first):
    random = np.random.default_rng(0)
    columns = {"onset": np.sort(random.random(60)) * 100, "duration": random.random(60), "trial_type": TEXTS * 10}
    peer("pandas").DataFrame({first: None} | columns).to_csv("in.csv", **style)
    events = gstdsp.read_events("in.csv", rate=30000)
    np.testing.assert_array_equal(events.frame, np.round(columns["onset"] * 30000))
    np.testing.assert_array_equal(events.duration, columns["duration"])
    assert events.text.tolist() == TEXTS * 10
    assert events.code.tolist() == [sorted(TEXTS).index(text) + 1 for text in TEXTS] * 10


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time (ms),duration (ms),code\n1500,250,4\n", {}),
        ("Start,Stop,Trigger\n1.5,1.75,4.0\n", {}),
        ("onset_ms;offset_ms;label\n1500;1750;4\n", {}),
        ("frame,duration,code\n1500,250,4\n", {"rate": 1000}),
        ("time,on,len,kind\n9,1.5,0.25,4\n", {"time_column": "on", "duration_column": "len", "code_column": "kind"}),
        ("4 1500 250\n", {"frame_column": 2, "duration_column": 3, "text_column": 1, "rate": 1000}),
    ],
)
def test_columns_are_found_by_heading_or_by_choice(text, options):
    events = read(text, **options)
    assert (events.times.tolist(), events.duration.tolist(), events.code.tolist()) == ([1.5], [0.25], [4])


def test_a_list_of_times_is_counted_in_microseconds():
    assert read("0.000000\n1.000033\n", "edges.txt").tolist() == [(0, 0, 1, 1, 0, ""), (1000033, 0, 1, 1, 0, "")]
    np.save("times.npy", [0.0, 2.0])
    assert gstdsp.read_events("times.npy").frame.tolist() == [0, 2000000]
    assert len(read("", "none.txt")) == len(read("onset\tduration\n")) == 0


def test_integers_in_an_array_need_their_meaning():
    np.save("mne.npy", [[0, 0, 5], [300, 0, 6]])
    with pytest.raises(ValueError, match="frame-column=1 and rate"):
        gstdsp.read_events("mne.npy")
    events = gstdsp.read_events("mne.npy", frame_column=1, code_column=3, rate=100)
    assert (events.times.tolist(), events.code.tolist()) == ([0, 3], [5, 6])


def test_rows_without_a_time_are_counted_in_a_warning():
    with pytest.warns(gstdsp.DspWarning, match="1 rows without a time"):
        assert len(read("onset\tvalue\nn/a\t1\n2\t2\n")) == 1
    with pytest.raises(OSError, match="1 rows without a time"):
        gstdsp.read_events("events.tsv", strict=True)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("a,b\n1.5,2.5\n", {}, "time-column or frame-column to one of: a, b"),
        ("onset,b\n1.5,2.5\n", {"code_column": "c"}, "code-column=c is no column"),
        ("frame\n5\n", {}, "set rate"),
        ("onset,duration\n1.5,-1\n", {}, '"-1" in line 2 under duration'),
        ("onset,code\n1.5,1\n1:30,2\n", {}, '"1:30" in line 3'),
        ("time\n1700000000.5\n", {}, "from the recording's start"),
        ("onset\n1.5\n", {"select": "other"}, "select=other"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_remedy(text, options, words):
    with pytest.raises(ValueError, match=words):
        read(text, **options)


@pytest.mark.parametrize("separator", "\t;,")
def test_a_stray_quote_hides_no_rows(separator):
    def rows(*texts):
        return "onset,type\n".replace(",", separator) + "".join(f"{n}.5{separator}{t}\n" for n, t in enumerate(texts))

    assert read(rows('"big', "b", '5" disk', "c")).text.tolist() == ['"big', "b", '5" disk', "c"]
    assert read(rows('"big', '"b"')).text.tolist() == ['"big', "b"]
    assert read(rows('"two\nlines"', '"count\n3"')).text.tolist() == ["two\nlines", "count\n3"]
    for texts in [('"big', "b", '5"'), ('"', '"', "c")]:
        with pytest.raises(ValueError, match=r"quote in line 4 .* delete the quote"):
            read(rows('"two\nlines"', *texts))


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("separator", "\t;")
def test_a_mark_that_may_separate_thousands_is_refused_unless_the_table_settles_it(mark, separator):
    def times(heading, cells):
        rows = "".join(f"{cell.replace('.', mark)}{separator}a\n" for cell in cells.split())
        return read(f"{heading}{separator}type\n{rows}").times.tolist()

    for heading, cells in [("onset (ms)", "500 1.250"), ("onset (ms)", "2.125 1.250"), ("onset", "500 1.250")]:
        with pytest.raises(ValueError, match=r"thousands, so ..... in line [23] is unclear"):
            times(heading, cells)
    assert times("onset (ms)", "500 1.2500") == [0.00125, 0.5]
    assert times("onset (ms)", "1.250 1500") == [0.00125, 1.5]
    for cells in ["1.250 2.500 312.125", "1 1.250 2", "1.253 500"]:
        assert times("onset", cells) == [float(cell) for cell in cells.split()]


def test_excel_has_its_own_word_for_no_value():
    with pytest.warns(gstdsp.DspWarning, match="1 rows without a time"):
        events = read("onset,duration,code,type\n#N/A,1,2,a\n1,#N/A,#N/A,b\n2,1,7,#N/A\n", rate=10)
    assert events.tolist() == [(10, 0, 1, 8, 0, "b"), (20, 0, 1, 7, 1, "")]
