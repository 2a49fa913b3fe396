"""dspepoch against MNE's Epochs."""

import csv
from pathlib import Path

import mne
import numpy as np
import pytest

import gstdsp
import real_data
import recordings
from agreement import assert_near
from pipelines import TINY_SOURCE

RATE_HZ = 250


def noise(frames=5000, channels=5, seed=0):
    return np.random.default_rng(seed).normal(40, 20, (frames, channels)).astype("<f4")


def write_events(rows):
    """Each row is a frame, a code, and optionally a text and a duration."""
    with Path("events.tsv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(["onset", "value", "trial_type", "duration"])
        table.writerows([frame / RATE_HZ, code, *(rest or [f"kind {code}", 0])] for frame, code, *rest in rows)


def mne_epochs(samples, rows, annotations=None, **options):
    raw = mne.io.RawArray(samples.T.astype(float), mne.create_info(samples.shape[1], RATE_HZ, "eeg"), verbose="error")
    raw.set_annotations(annotations)
    events = np.array([(frame, 0, code) for frame, code, *_ in rows])
    return mne.Epochs(raw, events, preload=True, verbose="error", **options)


def assert_equals_mne(ours, theirs, peak, scale=1):
    np.testing.assert_array_equal(ours["frame"], theirs.events[:, 0])
    np.testing.assert_allclose(
        ours["start"][0] + ours["step"][0] * np.arange(len(theirs.times)), theirs.times, 0, 1e-12
    )
    assert_near(ours["data"], theirs.get_data().transpose(0, 2, 1) * scale, peak)


def random_rows(seed, frames=5000, count=40):
    random = np.random.default_rng(seed)
    chosen = {0, 49, 50, frames - 126, frames - 125, frames - 1, *random.choice(frames, count).tolist()}
    return [(frame, int(random.integers(1, 4))) for frame in sorted(chosen)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("", {}),
        ("before=0.25 after=0.35", {"tmin": -0.25, "tmax": 0.35}),
        ("baseline=false", {"baseline": None}),
        ("baseline-start=-0.101 baseline-stop=-0.021", {"baseline": (-0.101, -0.021)}),
        ("baseline-start=-0.2 baseline-stop=0.5", {"baseline": (None, None)}),
        ("before=0 after=0.1", {"tmin": 0, "tmax": 0.1, "baseline": None}),
        ("before=-0.1 after=0.3", {"tmin": 0.1, "tmax": 0.3, "baseline": None}),
        ("before=0.3 after=-0.1", {"tmin": -0.3, "tmax": -0.1, "baseline": (None, None)}),
        ("reject=125", {"reject": {"eeg": 125}}),
        ("codes=1,3", {"event_id": [1, 3]}),
        ("codes=kind?[23]", {"event_id": [2, 3]}),
        ("codes=2-9", {"event_id": [2, 3]}),
    ],
)
def test_single_epochs_equal_mne(launch, ours, theirs):
    samples, rows = noise(), random_rows(1)
    write_events(rows)
    source = recordings.npy("in", samples, RATE_HZ).source
    wanted = mne_epochs(samples, rows, **theirs)
    assert 5 < len(wanted) < len(rows)
    for epochs in launch.events(
        *(f"{source} block-frames={size} ! dspepoch events-file=events.tsv {ours}" for size in (7, 5000))
    ):
        assert_equals_mne(epochs, wanted, samples.max())
        np.testing.assert_array_equal(epochs["code"], wanted.events[:, 2])
        assert epochs["text"].tolist() == [f"kind {code}" for code in epochs["code"]]


def test_a_time_between_two_frames_goes_where_mne_puts_it(launch):
    samples, times_s = noise(), np.array([1.002, 2.006, 3.01, 4.25, 5.75, 6.502])
    np.savetxt("times.txt", times_s, "%.3f")
    raw = mne.io.RawArray(samples.T, mne.create_info(5, RATE_HZ), verbose="error")
    wanted, _ = mne.events_from_annotations(raw.set_annotations(mne.Annotations(times_s, 0, "x")), verbose="error")
    chain = f"{recordings.npy('in', samples, RATE_HZ).source} ! dspepoch"
    for ours in launch.events(f"{chain} events-file=times.txt", f"{chain} times={','.join(map(str, times_s))}"):
        np.testing.assert_array_equal(ours["frame"], wanted[:, 0])


def test_means_and_spreads_are_those_of_each_code_so_far(launch):
    samples, rows = noise(), random_rows(2)
    write_events(rows)
    chain = f"{recordings.npy('in', samples, RATE_HZ).source} block-frames=300 ! dspepoch events-file=events.tsv"
    means, running = launch.events(f"{chain} output=mean", f"{chain} output=running")
    wanted = mne_epochs(samples, rows)
    assert means["code"].tolist() == [1, 2, 3]
    np.testing.assert_array_equal(running["frame"], wanted.events[:, 0])
    for mean in means:
        own = wanted[str(mean["code"])]
        assert mean["count"] == len(own)
        assert_near(mean["mean"], own.average().data.T)
        assert_near(mean["spread"], own.get_data().std(axis=0, ddof=1).T)
        for count, record in enumerate(running[running["code"] == mean["code"]], 1):
            assert record["count"] == count
            assert_near(record["mean"], own.get_data()[:count].mean(axis=0).T)


def test_windows_that_overlap_a_bad_stretch_are_left_out_as_in_mne(launch):
    samples = noise()
    rows = [(frame, 1) for frame in (*range(872, 878), *range(1098, 1103), 2000, 2900, 4000)]
    write_events([*rows, (1000, 7, "BAD_blink", 0.2), (3000, 8, "bad muscle", 0.004), (4010, 9, "badger", 0.1)])
    bad = mne.Annotations([4, 12], [0.2, 0.004], ["BAD_blink", "bad muscle"])
    [ours] = launch.events(f"{recordings.npy('in', samples, RATE_HZ).source} ! dspepoch events-file=events.tsv codes=1")
    assert_equals_mne(ours, mne_epochs(samples, rows, bad), samples.max())
    assert 2900 not in ours["frame"]


@pytest.mark.parametrize(
    "file", [*real_data.find("brainvision/mne/test.vhdr"), *real_data.find("edf-annotations/test_utf8.edf")]
)
def test_a_recording_with_its_own_markers_equals_mne(launch_on_cpu, file):
    raw = mne.io.read_raw(file, preload=True, verbose="error")
    events, names = mne.events_from_annotations(raw, verbose="error")
    wanted = mne.Epochs(
        raw, events, tmin=-0.1, tmax=0.2, picks=[0], preload=True, event_repeated="drop", verbose="error"
    )
    [ours] = launch_on_cpu.events(
        f"dspfilesrc location={file} select=index:0 ! dspepoch events-file={file} before=0.1 after=0.2"
    )
    ours = ours[np.unique(ours["frame"], return_index=True)[1]]
    assert_equals_mne(ours, wanted, np.abs(raw.get_data([0])).max() * 1e6, 1e6)
    assert [names[text] for text in ours["text"]] == wanted.events[:, 2].tolist()


def test_conditions_are_told_apart_by_text_too_and_may_be_called_bad(launch):
    write_events([(500, 1, "good_outcome", 0), (1000, 1, "bad_outcome", 0), (1500, 1, "good_outcome", 0)])
    chain = f"{recordings.npy('in', noise(), RATE_HZ).source} ! dspepoch events-file=events.tsv output=mean"
    named, ranged = launch.events(f"{chain} codes=*_outcome", f"{chain} codes=1-255")
    assert named[["text", "count"]].tolist() == [("bad_outcome", 1), ("good_outcome", 2)]
    assert ranged[["text", "count"]].tolist() == [("good_outcome", 2)]


def test_frames_in_a_table_count_at_their_own_rate(launch_on_cpu):
    Path("frames.csv").write_text("sample\n1000\n")
    chain = f"{recordings.npy('in', noise(), RATE_HZ).source} ! dspresample rate=50 ! dspepoch events-file=frames.csv"
    assert "events-rate" in launch_on_cpu.refusal(chain)
    assert launch_on_cpu.events(f"{chain} events-rate={RATE_HZ}")[0]["frame"].tolist() == [200]


def test_lost_samples_are_counted_and_enter_no_mean(launch):
    samples, frames = noise(), np.array([500, 1000, 1500, 2000])
    samples[990:1030, 1] = samples[1499:1502] = samples[1900:2010, 3] = np.nan
    chain = f"{recordings.npy('in', samples, RATE_HZ).source} block-frames=64 ! dspepoch times=2,4,6,8"
    single, [mean] = launch.events(chain, f"{chain} output=mean")
    windows = np.ma.masked_invalid(samples[frames[:, None] + np.arange(-50, 126)].astype(float))
    windows -= windows[:, :51].mean(axis=1, keepdims=True)
    np.testing.assert_array_equal(single["lost"], [0, 40, 15, 176])
    assert_near(single["data"][~windows.mask], windows.compressed(), 100)
    assert_near(mean["mean"], windows.mean(axis=0).data)
    assert_near(mean["spread"], windows.std(axis=0, ddof=1).data)


def test_margins_serve_the_windows_but_their_events_are_left_out(launch_on_cpu):
    samples = noise()
    source = f"{recordings.npy('in', samples, RATE_HZ).source} start=4 stop=8 margin=1"
    [[mean]] = launch_on_cpu.events(f"{source} ! dspiir lowpass=100 ! dspepoch times=3.5,4,7.996,8,8.2 output=mean")
    assert mean["count"] == 2


def test_python_takes_times_and_codes_but_no_frames():
    samples, rows = noise(), [(500, 2), (700, 1)]
    ours = gstdsp.epoch(samples, rate=RATE_HZ, events=np.array(rows) / [RATE_HZ, 1])
    assert_equals_mne(ours, mne_epochs(samples, rows), samples.max())
    assert ours["code"].tolist() == [2, 1]
    for frames in (np.array([[500, 0, 2]]), np.asarray(ours)):
        with pytest.raises(TypeError, match="time in seconds"):
            gstdsp.epoch(samples, rate=RATE_HZ, events=frames)


@pytest.mark.usefixtures("folder")
def test_python_takes_the_result_of_read_events_with_its_texts():
    Path("events.tsv").write_text(
        "onset\tduration\tvalue\ttrial_type\n2\t0\t7\tgo/grün\n4\t0\t8\tgo/rot\n4.1\t0.2\t9\tBAD_blink\n"
        "6\t0\t8\tgo/rot\n7\t0\t1\tstop\n",
        encoding="utf-8",
    )
    samples, events = noise(), gstdsp.read_events("events.tsv")
    ours = gstdsp.epoch(samples, rate=RATE_HZ, events=events, codes="go/*")
    assert_equals_mne(ours, mne_epochs(samples, [(500, 7), (1500, 8)]), samples.max())
    assert (ours["code"].tolist(), ours["text"].tolist()) == ([7, 8], ["go/grün", "go/rot"])
    assert gstdsp.epoch(samples, rate=RATE_HZ, events=events[events.code == 8])["frame"].tolist() == [1000, 1500]

    raw = mne.io.RawArray(samples.T * 1e-6, mne.create_info(5, RATE_HZ, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([2], [0.1], ["BAD_jump"]))
    assert gstdsp.epoch(raw, events=events)["frame"].tolist() == [1500, 1750]
    with pytest.raises(ValueError, match="each row is a time"):
        gstdsp.epoch(samples, rate=RATE_HZ, events=np.arange(12.0)[None, ::-1])


@pytest.mark.usefixtures("folder")
def test_python_takes_one_time_or_some_fields_and_says_what_else_is_missing():
    Path("events.csv").write_text("onset,value\n2,7\n4,8\n")
    samples, events = noise(), gstdsp.read_events("events.csv")
    for given, wanted in [
        (2.0, [(500, 0)]),
        (events[1:2], [(1000, 8)]),
        (events[["frame", "code"]], [(500, 7), (1000, 8)]),
        (events[["frame"]], [(500, 0), (1000, 0)]),
    ]:
        assert gstdsp.epoch(samples, rate=RATE_HZ, events=given)[["frame", "code"]].tolist() == wanted
    with pytest.raises(TypeError, match="single event"):
        gstdsp.epoch(samples, rate=RATE_HZ, events=events[1])
    with pytest.raises(TypeError, match="single event"):
        gstdsp.psth(events[1], events=[1])
    with pytest.raises(ValueError, match="lack the field frame"):
        gstdsp.epoch(samples, rate=RATE_HZ, events=events[["code"]])
    with pytest.raises(ValueError, match="amplitude, which pulse_level needs"):
        gstdsp.blank(samples, rate=RATE_HZ, events=events[["frame", "channel"]], pulse_level=1)


def test_python_keeps_off_the_bad_stretches_of_a_raw():
    raw = mne.io.RawArray(noise().T * 1e-6, mne.create_info(5, RATE_HZ, "eeg"), first_samp=777, verbose="error")
    raw.set_annotations(mne.Annotations([4], [0.5], ["BAD_blink"]))
    wanted = mne.Epochs(
        raw, np.array([[777 + frame, 0, 1] for frame in (500, 1000, 1500)]), preload=True, verbose="error"
    )
    assert gstdsp.epoch(raw, events=[2, 4, 6])["frame"].tolist() == (wanted.events[:, 0] - 777).tolist() == [500, 1500]
    with pytest.raises(TypeError, match="give only one"):
        gstdsp.epoch(raw, events=[2], events_file="events.tsv")


def test_a_digital_word_keeps_its_values(launch):
    counts = np.random.default_rng(0).integers(0, 999, (600, 4)).astype("<i2")
    [[epoch]] = launch.events(
        f"{recordings.nidq('in', counts, 2, 1).source} ! dspepoch times=0.01 before=0.001 after=0.001"
    )
    np.testing.assert_array_equal(epoch["data"][:, 3], counts[270:331, 3])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("times=-1,0.1,1,19.9", "3 events are left out, since their windows reach"),
        ("times=1,250,500", "2 of the times lie beyond the end"),
        ("times=1 reject=1", "all 1 windows were rejected"),
        ("events-file=events.tsv codes=1,Tone", "codes names Tone, but the events have only: 1 (kind 1)"),
    ],
)
def test_what_is_left_out_is_told(launch_on_cpu, options, words):
    write_events([(500, 1)])
    [warning] = launch_on_cpu(
        f"{recordings.npy('in', noise(), RATE_HZ).source} ! dspepoch {options} ! fakesink"
    ).warnings
    assert words in warning


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "set events-file or times, or link the input events"),
        ("times=1 before=-1 after=0.5", "ends the window before"),
        ("times=1 baseline-start=0.1 baseline-stop=0.7", "not within the window"),
        ("times=1 baseline-start=0.1", "is empty"),
        ("times=1 after=100000", "the limit is 4 GiB"),
        ("events-file=events.tsv codes=2", "have only: 1 (kind 1)"),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(launch_on_cpu, options, cause):
    write_events([(500, 1)])
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspepoch {options}")
