"""What gst-dsp-align makes of each kind of input, and how it tells the stream that an input is of."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import clock_rig as rig
import numpy as np
import pytest
from clock_rig import Clock, align, refusal

TRUE_S = np.array([5.5, 7.25, 9.125, 16.5])
CLOCKS = Clock(30000.39, -21), Clock(29999.7, 90), Clock(25000, 37)
# Half a frame of each stream for the fit, and the same again for the rounding of the event.
FRAMES = 2


def pulses_at(times_s, width_s=0.01):
    return lambda true_s: sum((true_s >= time_s) & (true_s < time_s + width_s) for time_s in times_s)


@pytest.fixture
def run(folder):
    """The second probe's site and line 0 of the card have a pulse at each of TRUE_S."""
    return (
        rig.probe(0, CLOCKS[0], imDatPrb_sn=10),
        rig.probe(1, CLOCKS[1], 5.2, signal=lambda true_s: 300 * pulses_at(TRUE_S)(true_s), imDatPrb_sn=11),
        rig.nidq(CLOCKS[2], 4.7, stimulus=pulses_at(TRUE_S)),
    )


def sidecar(path):
    return json.loads(Path(f"{path}.json").read_text())


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None)


def test_event_files_tell_their_streams_and_keep_their_fields(run, launch_on_cpu):
    launch_on_cpu(
        "dspfilesrc location=run stream-name=nidq select=XD0 ! dspcrossings bit=0 emit=end",
        "! dspeventsink location=a.csv",
        "dspfilesrc location=run stream-name=imec1.ap start=1 ! dspcrossings level=100 emit=end",
        "! dspeventsink location=b.npy count-from=start",
    )
    report = align("run a.csv a0.csv b.npy b0.npy a.csv a0.npy b.npy b0.txt")
    assert [fit["from"] for fit in report["fits"]] == ["nidq", "imec1.ap"]
    for mapped, given, true_s in [
        (table("a0.csv"), table("a.csv"), TRUE_S),
        (np.load("b0.npy"), np.load("b.npy"), TRUE_S[1:]),
    ]:
        assert mapped.dtype.names == given.dtype.names
        np.testing.assert_allclose(mapped["onset"], run[0].frames(true_s) + 0.5, atol=FRAMES)
        np.testing.assert_allclose(mapped["end"], run[0].frames(true_s + 0.01) + 0.5, atol=FRAMES)
        np.testing.assert_allclose(
            mapped["frame"] - mapped["onset"], 300 * (given["frame"] > given["onset"]), atol=FRAMES
        )
        assert mapped[["channel", "amplitude"]].tolist() == given[["channel", "amplitude"]].tolist()
    np.testing.assert_allclose(table("a0.csv")["time"], table("a0.csv")["frame"] / 30000.39, atol=1e-9)
    np.testing.assert_array_equal(np.load("a0.npy")["frame"], table("a0.csv")["frame"])
    np.testing.assert_allclose(np.loadtxt("b0.txt") * 30000.39, np.load("b0.npy")["frame"], atol=0.51)

    described = sidecar("b0.npy")
    assert (described["rate"], described["first_frame"], described["events"], described["complete"]) == (
        30000.39,
        0,
        3,
        True,
    )
    assert described["start_time"] == pytest.approx(run[0].first_sample / 30000.39, abs=1e-9)
    assert described["spikeglx"]["imDatPrb_sn"] == "10"
    np.testing.assert_allclose(
        described["searched"], [run[0].frames(run[1].true_s(np.array([30000, 359996])))], atol=FRAMES
    )
    steps = described["history"]
    assert [step["command"].split()[0] for step in steps] == ["gst-dsp-align", "dspfilesrc"]
    assert {Path(each["path"]).name for each in steps[0]["inputs"]} >= {
        "b.npy",
        Path(run[0].path).name,
        Path(run[1].path).name,
    }


def test_a_mapped_file_is_of_the_target(run):
    Path("in.txt").write_text("".join(f"{time:.6f}\n" for time in run[2].own_s(TRUE_S)))
    align("run from=nidq in.txt once.txt")
    assert "is not of nidq" in refusal("run from=nidq once.txt twice.txt")
    align("run once.txt twice.txt")
    assert Path("twice.txt").read_text() == Path("once.txt").read_text()
    align("run to=imec1.ap once.txt other.npy")
    np.testing.assert_allclose(np.load("other.npy"), run[1].own_s(TRUE_S), atol=FRAMES / 30000)


def test_the_stream_is_found_through_a_processed_file_and_after_a_move(run, launch_on_cpu):
    launch_on_cpu("dspfilesrc location=run stream-name=imec1.ap start=1 ! dspfilesink location=clean.dat")
    launch_on_cpu("dspfilesrc location=clean.dat ! dspcrossings level=100 ! dspeventsink location=a.npy")
    align(run[0].path, "a.npy alone.npy from=clean.dat a.npy named.npy")
    Path("clean.dat").unlink()
    shutil.move("run", "moved")
    align("moved a.npy moved.npy")
    for name in ["alone.npy", "named.npy", "moved.npy"]:
        np.testing.assert_allclose(np.load(name)["frame"], run[0].frames(TRUE_S[1:]) + 0.5, atol=FRAMES)
    assert "is not of nidq" in refusal("moved from=nidq a.npy out.npy")


def test_markers_on_a_pad_leave_a_signal_its_own_stream_and_header(run, launch_on_cpu):
    launch_on_cpu(
        "dspfilesrc location=run stream-name=nidq select=XD1 ! dspcrossings bit=3 ! dspeventsink location=edges.npy"
    )
    align("run to=imec1.ap edges.npy aligned.npy")
    launch_on_cpu(
        "dspeventsrc location=aligned.npy ! queue ! blank.events",
        "dspfilesrc location=run stream-name=imec1.ap ! dspblank name=blank ! dspcrossings level=100",
        "! dspeventsink location=a.csv",
    )
    described = sidecar("a.csv")
    assert described["start_time"] == pytest.approx(run[1].first_sample / CLOCKS[1].rate_hz, abs=1e-9)
    assert described["spikeglx"]["imDatPrb_sn"] == "11"
    assert [fit["from"] for fit in align("run a.csv a0.csv")["fits"]] == ["imec1.ap"]
    np.testing.assert_allclose(table("a0.csv")["frame"], run[0].frames(TRUE_S) + 0.5, atol=FRAMES)


def test_events_of_one_trigger_count_from_its_file(folder, launch_on_cpu):
    targets = [rig.probe(0, CLOCKS[0], start, 4, trigger=t) for t, start in enumerate([5, 14.3])]
    sources = [
        rig.nidq(CLOCKS[2], start, 4, stimulus=pulses_at(TRUE_S), trigger=t) for t, start in enumerate([5, 14.3])
    ]
    launch_on_cpu(
        f"dspfilesrc location={sources[1].path} select=XD0 ! dspcrossings bit=0 ! dspeventsink location=a.npy"
    )
    align("run a.npy whole.npy")
    align("run triggers=1 a.npy part.npy")
    np.testing.assert_allclose(np.load("whole.npy")["frame"], targets[0].frames([16.5]) + 0.5, atol=FRAMES)
    np.testing.assert_allclose(np.load("part.npy")["frame"], targets[1].frames([16.5]) + 0.5, atol=FRAMES)


def test_markers_keep_their_text_and_those_before_the_target_their_time(run, launch_on_cpu):
    texts = ["=SUM(A1)", 'a "b", c', "größer"]
    rows = [f"{time}\t0.5\t{text}\n" for time, text in zip(run[2].own_s([4.8, 8, 9]), texts, strict=True)]
    Path("in.tsv").write_text("onset\tduration\ttrial_type\n" + "".join(rows))
    launch_on_cpu("dspeventsrc location=in.tsv ! dspeventsink location=a.csv")
    align("run from=nidq a.csv b.csv")
    align("run b.csv b.npy")
    mapped = np.load("b.npy")
    assert (mapped["text"].tolist(), mapped["duration"].tolist()) == (texts, [0.5] * 3)
    np.testing.assert_allclose(mapped["frame"], run[0].frames([4.8, 8, 9]), atol=FRAMES)


def kilosort(rows, dat_path):
    Path("ks").mkdir()
    np.save("ks/spike_times.npy", np.asarray(rows, "<u8")[:, None])
    np.save("ks/spike_clusters.npy", np.array([3, 0, 3, 7], "<i4")[: len(rows)])
    Path("ks/params.py").write_text(f"dat_path = {dat_path}\nn_channels_dat = 2\nsample_rate = 30000.\n")
    return {path: path.read_bytes() for path in Path("ks").iterdir()}


def test_kilosorts_spikes_keep_their_units_and_the_folder_stays(run, launch_on_cpu):
    before = kilosort(run[1].frames(TRUE_S), r"'D:\data\new\run_g0_t0.imec1.ap.bin'")
    align("run ks units.npy ks/spike_times.npy units.sorting ks units.csv")
    chains = [f"dspeventsrc location=units.{ending}" for ending in ["npy", "sorting", "csv"]]
    for spikes in launch_on_cpu.events(*chains):
        np.testing.assert_allclose(spikes["frame"], run[0].frames(TRUE_S), atol=FRAMES)
        assert spikes["unit"].tolist() == [3, 0, 3, 7]
    assert "reading" in refusal("run ks ks/spike_times.npy overwrite=true")
    assert {path: path.read_bytes() for path in Path("ks").iterdir()} == before


def test_kilosort_counts_the_rows_of_the_files_that_it_was_given(folder):
    target = rig.probe(0, CLOCKS[0], seconds=14)
    files = [rig.probe(1, CLOCKS[1], start, 4, trigger=t) for t, start in enumerate([5, 14.3])]
    rows = [files[0].frames(5.5), round(4 * CLOCKS[1].rate_hz) + files[1].frames(16.5)]
    for given, dat_path, true_s in [
        (rows, [each.path for each in files], [5.5, 16.5]),
        ([files[1].frames(16.5)], repr(files[1].path), [16.5]),
    ]:
        kilosort(given, dat_path)
        align("run ks out.npy overwrite=true")
        np.testing.assert_allclose(np.load("out.npy")["frame"], target.frames(true_s), atol=FRAMES)
        shutil.rmtree("ks")
    kilosort(rows, "'temp_wh.dat'")
    assert "put from=FILE before it" in refusal("run ks new.npy")
    assert "may have the pauses of imec1.ap or not" in refusal("run from=imec1.ap ks new.npy")
    assert "has a spike at frame" in refusal(f"run from={files[0].path} ks new.npy")


@pytest.mark.parametrize("name", ["clean.dat", "run_g0_t0.imec1.ap.bin"])
def test_kilosort_may_have_sorted_a_file_of_ours_that_starts_late(run, launch_on_cpu, name):
    launch_on_cpu(f"dspfilesrc location=run stream-name=imec1.ap start=1 ! dspfilesink location={name}")
    kilosort(run[1].frames(TRUE_S[1:]) - 30000, f"'../{name}'")
    align("run ks out.npy")
    np.testing.assert_allclose(np.load("out.npy")["frame"], run[0].frames(TRUE_S[1:]), atol=FRAMES)
    assert "starts later than imec1.ap" in refusal("run from=imec1.ap ks other.npy")


def test_a_sorting_of_another_run_with_the_same_name_is_refused(run):
    Path("run").rename("other")
    [header] = Path("other").rglob("*.imec1.ap.meta")
    header.write_text(re.sub(r"fileCreateTime=\d+", "fileCreateTime=2011", header.read_text()))
    rig.probe(0, CLOCKS[0])
    rig.probe(1, CLOCKS[1], 5.2)
    kilosort(run[1].frames(TRUE_S), f"'../{header.with_suffix('.bin')}'")
    assert "different runs" in refusal("run ks out.npy")


def test_our_own_sorting_is_mapped_with_its_units(folder, launch_on_cpu):
    true_s = np.arange(5.3, 16.9, 0.0371)

    def spikes(times_s):
        noise = np.random.default_rng(0).normal(0, 4, len(times_s))
        from_spike_s = (times_s - 5.3 + 0.0371 / 2) % 0.0371 - 0.0371 / 2
        return noise - 90 * np.exp(-((from_spike_s / 1.5e-4) ** 2)) * (np.abs(times_s - 11.09) < 5.81)

    target, source = rig.probe(0, CLOCKS[0]), rig.probe(1, CLOCKS[1], 5.2, signal=spikes)
    subprocess.run(
        ["gst-dsp-sort", "run", "sorted", "stream-name=imec1.ap", "backend=cpu"], check=True, capture_output=True
    )
    align("run sorted units.npy")
    mapped = np.load("units.npy")
    assert len(mapped) > 0.9 * len(true_s)
    np.testing.assert_allclose(
        mapped["frame"], target.frames(source.true_s(np.load("sorted/spike_frames.npy"))), atol=1.5
    )
    np.testing.assert_array_equal(mapped["unit"], np.load("sorted/spike_clusters.npy"))


def test_the_moments_within_trials_move_with_them_and_durations_stay(run):
    true_s = np.array([[6, 6.5, 7], [9, np.nan, 10], [12, 12.25, 13]])
    given = np.column_stack([(true_s - run[2].true_s(0)) * (1 + 37e-6), [1.5, 0.4, 0.3]])
    np.savetxt("trials.csv", given, "%.9f", ",", header="start_time,cue_time,stop_time,response_time", comments="")
    align("run from=nidq trials.csv out.csv")
    mapped = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(mapped[:, :3], (true_s - run[0].true_s(0)) * (1 - 21e-6), atol=FRAMES / 30000)
    np.testing.assert_array_equal(mapped[:, 3], given[:, 3])


def test_arrays_hold_seconds_or_frames_by_their_type(run):
    np.save("seconds.npy", run[1].own_s(TRUE_S[::-1])[:, None])
    np.save("frames.npy", run[1].frames(TRUE_S).astype("<u8"))
    np.save("none.npy", np.zeros(0))
    align("run from=imec1.ap seconds.npy a.npy frames.npy b.npy frames.npy c.txt none.npy d.npy")
    np.testing.assert_allclose(np.load("a.npy"), run[0].own_s(TRUE_S[::-1])[:, None], atol=1 / 30000)
    np.testing.assert_allclose(np.load("b.npy"), run[0].frames(TRUE_S), atol=FRAMES)
    np.testing.assert_allclose(np.loadtxt("c.txt"), run[0].own_s(TRUE_S), atol=FRAMES / 30000)
    assert (np.load("b.npy").dtype, np.load("d.npy").shape) == (np.int64, (0,))


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("onset\tduration\tsample\tresponse_time\ttrial_type\n{a}\t0.5\t{f}\t1.25\t50% grey\nn/a\t1\tn/a\t2\t#2\n", ""),
        ('\ufeffTrials of today\r\nname;Start (ms);End (ms)\r\n"a;b";{ms_a};{ms_b}\r\n\r\n', ""),
        (',time,frame,offset\n0,"{a}",17,-3\n', ""),
        ("{a} left\n{b} right\n", ""),
        ("# seconds\n{a}\n{b}", ""),
        ("cue,reward,size\n{a},{b},2.5\n", "columns=cue,reward"),
        ("time,unit\n", ""),
    ],
    ids=["bids", "spreadsheet", "pandas", "tprime", "list", "chosen", "empty"],
)
def test_a_table_changes_only_in_its_times(run, form, words):
    def text_for(stream, times_s):
        a, b = times_s
        ms_a, ms_b = (f"{1e3 * each:.6f}".replace(".", ",") for each in times_s)
        return form.format(a=f"{a:.9f}", b=f"{b:.9f}", f=round(a * stream.clock.rate_hz), ms_a=ms_a, ms_b=ms_b).encode()

    Path("in.txt").write_bytes(text_for(run[2], [2.5, 7.75]))
    np.save("in.npy", [2.5, 7.75])
    align("run from=nidq in.txt out.txt in.npy out.npy", words)
    np.testing.assert_allclose(
        np.load("out.npy"), run[0].own_s(run[2].true_s(np.array([2.5, 7.75]) * 25000)), atol=1 / 25000
    )
    assert Path("out.txt").read_bytes() == text_for(run[0], np.load("out.npy"))


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("1.5\n", "in.txt out.txt", "put from=STREAM before it, with a path or one of: imec0.ap, imec1.ap, nidq"),
        ("1.5\n", "in.txt out.txt from=nidq", "from= has no input after it"),
        ("1.5\n", "from=nidq in.txt", "has no OUTPUT"),
        ("1.5\n", "from=nidq in.txt in.txt overwrite=true", "reading"),
        ("1.5\n", "from=nidq in.txt a.txt in.txt ./a.txt", "output of two inputs"),
        ("1.5\n", "from=nidq in.txt a.txt absent.txt b.txt", "absent.txt does not exist"),
        ("1.5\n", "from=imec7.ap in.txt a.txt", "imec7.ap"),
        ("1.5\n", "from=nidq in.txt a.txt colour=red", "colour is no property"),
        ("1.5\n", "from=nidq in.txt a.sorting", "holds no sorted spikes"),
        ("37500\n", "from=nidq in.txt a.txt", "in seconds"),
        ("time\n1.5\nsoon\n", "from=nidq in.txt a.txt", '"soon" in line 3'),
        ("a,b\n1.5,2\n", "from=nidq in.txt a.txt", "set columns to some of: a, b"),
        ("1.5\t2.5\n3.5\t4.5\n", "from=nidq in.txt a.txt", "may hold times too"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, text, words, cause):
    Path("in.txt").write_text(text)
    assert cause in refusal("run", words)
    assert Path("in.txt").read_text() == text
