"""A CSV of dspeventsink that has been through a spreadsheet."""

from pathlib import Path

import numpy as np
import pytest

import gstdsp
from peers import peer

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.filterwarnings("error::gstdsp.DspWarning")]

FRAMES = np.sort(np.random.default_rng(0).integers(1, 3_000_000, 40))


@pytest.fixture(params=["described", "bare"])
def table(request, folder, launch_on_cpu):
    events = np.zeros(40, [("frame", "<i8"), ("channel", "<i4"), ("amplitude", "<f4"), ("text", "<U40")])
    events["frame"], events["channel"], events["amplitude"] = FRAMES, 2, -3
    events["text"] = "a\n1,2,3,4,5,6"
    np.save("in.npy", events[:])
    launch_on_cpu("dspeventsrc location=in.npy rate=30000 ! dspeventsink location=out.csv")
    if request.param == "bare":
        Path("out.csv.json").unlink()
    assert gstdsp.read_events("out.csv").tolist() == events.tolist()
    return peer("pandas").read_csv("out.csv").assign(text="a")


def saved(table, style=None, **options):
    table.to_csv("out.csv", index=False, float_format=style)
    return gstdsp.read_events("out.csv", **options)


@pytest.mark.parametrize(("column", "step", "stale"), [("time", 0.025, "frame"), ("frame", 750, "time")])
def test_a_changed_column_counts_once_the_other_is_deleted(table, column, step, stale):
    table[column] += step
    with pytest.raises(ValueError, match=r"in line \d+, which disagree; .* delete the other"):
        saved(table)
    events = saved(table.drop(columns=stale), **({} if Path("out.csv.json").exists() else {"rate": 30000}))
    assert events.rate == 30000
    assert events.tolist() == [(frame + 750, 2, -3, "a") for frame in FRAMES]


@pytest.mark.parametrize("row", [0, 17, 39])
def test_one_changed_row_is_named(table, row):
    table.loc[row, "time"] += 0.001
    with pytest.raises(ValueError, match=f"in line {row + 2}, which disagree"):
        saved(table)


@pytest.mark.parametrize("style", ["%.10g", "%.6f", "%.5g", "%.2f", "%.2E"])
def test_rounded_times_are_no_change(table, style):
    is_coarse = style not in ("%.10g", "%.6f") and not Path("out.csv.json").exists()
    if is_coarse:
        with pytest.raises(ValueError, match="set rate"):
            saved(table, style)
    events = saved(table, style, **({"rate": 30000} if is_coarse else {}))
    assert (events.rate, events.frame.tolist()) == (30000, FRAMES.tolist())
