"""gstdsp.read, and recordings that are computed where they are sliced."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import gstdsp
import lab_files
import recordings
from agreement import assert_near
from gstdsp._lines import STAGES
from peers import peer

CLEANING = "dspiir highpass=300 zero-phase=true ! dspreference ! dspwhiten"
COUNTS = recordings.spiking_counts(100000, 6)
PROBE = {"rate": 30000, "positions": [(0, 20 * index) for index in range(6)]}


def test_a_file_gives_its_samples_and_its_table(folder):
    known = recordings.neuropixels("run", recordings.spiking_counts(3000, 9), sync_words=1)
    recording = gstdsp.read(folder, select="all")
    assert (recording.shape, recording.rate, recording.gaps) == ((3000, 9), 30000, [])
    assert_near(recording[:], known.samples)
    assert [channel.kind for channel in recording.channels] == known.kinds.tolist()
    assert [channel.usable for channel in recording.channels] == known.usable.tolist()
    np.testing.assert_array_equal(recording.positions[:8, :2], known.positions_um[:8])
    assert gstdsp.read(folder).names == recording.names[:8]


def test_a_file_without_a_header_takes_the_readers_options(folder):
    COUNTS.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tofile("bare.dat")
    assert_near(gstdsp.read("bare.dat", channels=6, rate=1000, format="S24LE", gain=0.5)[7:900], COUNTS[7:900] / 2)
    with pytest.raises(ValueError, match="channels"):
        gstdsp.read("bare.dat")
    with pytest.raises(FileNotFoundError, match="absent"):
        gstdsp.read("absent\udcff.bin")
    with pytest.raises(TypeError, match="takes no start"):
        gstdsp.read("bare.dat", start=1)


def paused():
    """An EDF+ file at 500 Hz, with no records from 2 s to 5 s. Returns it with its two segments."""
    counts = COUNTS[:2500, 0]
    lab_files.edf(
        "paused.edf",
        [
            lab_files.edf_signal("Cz", counts.reshape(5, -1), physical=(-32768, 32767)),
            lab_files.edf_times([0, 1, 5, 6, 7]),
        ],
        variant="EDF+D",
    )
    return gstdsp.read("paused.edf"), counts[:1000], counts[1000:]


def test_a_gap_is_nan_and_its_sides_are_filtered_apart(folder):
    recording, before, after = paused()
    assert (recording.segments, recording.gaps) == ([(0, 1000), (2500, 4000)], [(1000, 2500)])
    line, sections = "dspiir highpass=20 zero-phase=true", signal.butter(5, 20, "highpass", fs=500, output="sos")
    with pytest.warns(gstdsp.DspWarning, match="1500 frames are missing from frame 1000 on"):
        whole = gstdsp.process(recording, line)
    for y in (whole, recording.apply(line)[:]):
        assert np.isnan(y[1000:2500]).all()
        assert_near(y[:1000, 0], signal.sosfiltfilt(sections, before))
        assert_near(y[2500:, 0], signal.sosfiltfilt(sections, after))
    assert recording.apply("dspresample down=5").segments == [(0, 200), (500, 800)]


def test_an_adapting_stage_remembers_across_a_gap(folder):
    recording, before, after = paused()
    line = [("dspmath", {"operation": "demean", "adapt": 0.1, "screen": False, "moments": np.array([[5000], [1]])})]
    x, kept = np.r_[before, after].astype(float), np.exp(-1 / 50)
    means = signal.lfilter([0, 1 - kept], [1, -kept], x, zi=[5000])[0]
    assert_near(recording.apply(line)[2500:, 0], (x - means)[1000:])


@pytest.mark.parametrize(
    "key",
    [
        5,
        -1,
        np.s_[:],
        np.s_[29990:60010],
        np.s_[-10:],
        np.s_[5:5],
        np.s_[9:2],
        np.s_[7::9001],
        np.s_[::-7],
        np.s_[..., 2],
        np.s_[: 10**9, [4, 0]],
        np.s_[30000:60000, ::2],
        np.s_[3, 1],
        np.s_[:9, COUNTS[0] > 0],
    ],
    ids=repr,
)
def test_slices_are_those_of_an_array(key):
    np.testing.assert_array_equal(gstdsp.Recording(COUNTS, **PROBE).apply("dspmath factor=2")[key], 2 * COUNTS[key])


def test_a_frame_beyond_the_end_is_an_error():
    with pytest.raises(IndexError):
        gstdsp.Recording(COUNTS, **PROBE)[len(COUNTS)]


def test_the_bytes_do_not_depend_on_slices_threads_or_copies(backend):
    recording = gstdsp.Recording(COUNTS, **PROBE).apply(CLEANING, backend=backend)
    whole, copy = recording[:], pickle.loads(pickle.dumps(recording))
    spans = np.sort(np.random.default_rng(0).integers(0, len(COUNTS), (12, 2)))
    with ThreadPoolExecutor(3) as pool:
        for (first, end), part in zip(spans, pool.map(lambda span: copy[span[0] : span[1]], spans), strict=True):
            np.testing.assert_array_equal(part, whole[first:end])
    np.testing.assert_array_equal(peer("dask.array").from_array(recording, chunks=(17001, -1)).compute(), whole)


def test_writing_into_a_slice_changes_no_later_one():
    recording = gstdsp.Recording(COUNTS, **PROBE).apply("dspmath factor=2")
    for key in (np.s_[5:9], np.s_[:30000]):
        recording[key][:] = 0
        np.testing.assert_array_equal(recording[key], 2 * COUNTS[key])


EXAMPLES = [
    f"{stage.name} {options}"
    for stage in STAGES.values()
    for options in stage.examples
    if (stage.takes, stage.gives) == ("signal", "signal")
]


@pytest.mark.filterwarnings("ignore::gstdsp.DspWarning")
@pytest.mark.parametrize(
    "line",
    [
        *EXAMPLES,
        CLEANING,
        "dspiir highpass=1",
        "dspiir notch=50 harmonics=3",
        "dspiir highpass=5 zero-phase=true ! dspresample rate=2500 ! dspresample rate=1000"
        " ! dspstats window=0.25 hop=0.1",
        "dspblank times=0.999,2 before=0.01 after=0.05",
        "dspblank amplitude=400 after=0.02",
        "dspbadchannels density-above=100 ! dspselect drop=0,unusable",
    ],
)
def test_tiles_join_into_the_result_of_one_pass(line):
    whole = gstdsp.process(COUNTS, line, **PROBE)
    assert_near(gstdsp.Recording(COUNTS, **PROBE).apply(line)[:], whole)


def test_it_keeps_its_files_when_the_working_directory_changes(folder, monkeypatch):
    np.save("x.npy", COUNTS)
    np.save("matrix.npy", np.ones((1, 6)))
    recording = gstdsp.read("x.npy", rate=30000).apply("dspmix matrix-file=matrix.npy")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert_near(pickle.loads(pickle.dumps(recording))[:100, 0], COUNTS[:100].sum(axis=1))


def test_a_file_that_was_cut_since_is_an_error(folder):
    COUNTS.tofile("bare.dat")
    recording = gstdsp.read("bare.dat", channels=6, rate=30000).apply(CLEANING)
    with open("bare.dat", "r+b") as file:
        file.truncate(1000)
    with pytest.raises((OSError, ValueError), match=r"bare\.dat"):
        recording[50000:50010]


@pytest.mark.parametrize(("line", "cause"), [("dspdetect", "gives events"), ("dspwhiten save-file=m.npy", "save-file")])
def test_refuses_what_cannot_be_lazy(folder, line, cause):
    with pytest.raises(ValueError, match=cause):
        gstdsp.Recording(COUNTS, **PROBE).apply(line)


def test_times_beyond_the_end_give_one_warning():
    with pytest.warns(gstdsp.DspWarning, match="1 of the times lie beyond the end at 3.33333 s") as caught:
        gstdsp.Recording(COUNTS, **PROBE).apply("dspblank times=2,60000")[:]
    assert len(caught) == 1


def test_a_lost_sample_takes_the_last_finite_one_however_far_back():
    x = np.random.default_rng(0).normal(10000, 10, (120000, 3)).astype("f4")
    x[25000:95000, 1] = x[:70000, 2] = np.nan
    wanted = x.copy()
    wanted[25000:95000, 1], wanted[:70000, 2] = x[24999, 1], 0
    with pytest.warns(gstdsp.DspWarning, match="NaN"):
        np.testing.assert_array_equal(gstdsp.Recording(x, rate=30000)[:], wanted)


def test_counts_of_events_are_refused():
    with pytest.raises(ValueError, match="gives events"):
        gstdsp.Recording(COUNTS, **PROBE).apply("dspcrossings level=150 refractory=0.3 ! dspbin window=0.01")
