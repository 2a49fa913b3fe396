"""gstdsp.process, and the function of each stage."""

import inspect
import os
import signal as signals
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import gstdsp
import recordings
from agreement import assert_near
from peers import peer
from pipelines import SPIKE_CHAIN
from project import ROOT

RATE_HZ = 30000.39
HIGHPASS = signal.butter(5, 300, "highpass", fs=RATE_HZ, output="sos")
NOISE = np.random.default_rng(0).normal(0, 20, (6000, 6))


def highpassed(x, **more):
    return gstdsp.iir(x, rate=RATE_HZ, highpass=300, zero_phase=True, **more)


def test_a_filter_equals_scipys(backend):
    y = highpassed(NOISE, backend=backend)
    assert y.dtype == np.float32
    assert y.flags.writeable
    assert_near(y, signal.sosfiltfilt(HIGHPASS, NOISE, axis=0))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", ">i2", "u2", "i4", "u4", "i8", "f2", "f4", ">f4", "f8", "g"])
def test_values_of_every_real_type_count_as_they_are(dtype):
    x = np.clip(NOISE + 1, 0, 100).astype(dtype)
    assert_near(gstdsp.math(x, rate=1, factor=2), 2 * x.astype(float))


LAYOUTS = {
    "columns first": np.asfortranarray,
    "every other frame": lambda x: np.repeat(x, 2, axis=0)[::2],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda x: np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    "lists": np.ndarray.tolist,
    "a table": lambda x: peer("pandas").DataFrame(x),
    "on disk": lambda x: np.save("x.npy", x) or np.load("x.npy", mmap_mode="r"),
    "HDF5": lambda x: peer("h5py").File("x.h5", "w").create_dataset("x", data=x),
    "Dask": lambda x: peer("dask.array").from_array(x, chunks=1000),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_changes_nothing(folder, layout):
    np.testing.assert_array_equal(highpassed(LAYOUTS[layout](NOISE)), highpassed(NOISE))


def test_one_dimension_is_one_channel():
    assert_near(highpassed(NOISE[:, 2]), signal.sosfiltfilt(HIGHPASS, NOISE[:, 2]))


def test_no_frames_give_no_frames():
    assert highpassed(NOISE[:0]).shape == (0, 6)


def test_options_may_be_arrays_and_lists():
    matrix, taps = np.arange(12.0).reshape(2, 6), signal.firwin(31, 0.2)
    assert_near(gstdsp.mix(NOISE, rate=1, matrix=matrix), NOISE @ matrix.T)
    assert_near(gstdsp.fir(NOISE, rate=1, taps=taps, edge="zeros"), signal.lfilter(taps, 1, NOISE, axis=0))
    assert_near(gstdsp.iir(NOISE, rate=1, sos=HIGHPASS, initial="rest"), signal.sosfilt(HIGHPASS, NOISE, axis=0))
    assert_near(gstdsp.select(NOISE, rate=1, keep=[4, 1]), NOISE[:, [4, 1]])
    line = ["dspmath factor=3", ("dspmix", {"matrix": matrix}), "dspselect keep=1"]
    assert_near(gstdsp.process(NOISE, line, rate=1), 3 * NOISE @ matrix.T[:, 1:])


def test_an_option_named_like_an_argument_has_the_prefix_new():
    wanted = signal.resample_poly(NOISE, 1, 3, axis=0)
    assert_near(gstdsp.resample(NOISE, rate=30000, new_rate=10000, edge="zeros"), wanted)


def test_the_description_of_the_channels_is_used():
    gains, groups = np.arange(1, 7), ["a", "a", "a", "b", "b", "b"]
    scaled = (NOISE * gains).reshape(-1, 2, 3)
    wanted = (scaled - scaled.mean(axis=2, keepdims=True)).reshape(-1, 6)
    assert_near(gstdsp.reference(NOISE, rate=1, gain=gains, groups=groups, scope="group", statistic="mean"), wanted)
    assert_near(gstdsp.select(NOISE, rate=1, channels=list("uvwxyz"), keep=["y", "u"]), NOISE[:, [4, 0]])


def test_a_file_and_its_array_give_the_events_of_the_pipeline(launch):
    known = recordings.spiking(32, 30000)
    (wanted,) = launch.events(f"{known.source} ! {SPIKE_CHAIN}")
    path = "spiking32x30000_g0_t0.imec0.ap.bin"
    assert len(wanted) > 100
    spikes = gstdsp.process(path, SPIKE_CHAIN, backend=launch.backend)
    np.testing.assert_array_equal(spikes.frame, wanted["frame"])
    assert spikes.tobytes() == wanted.tobytes()

    table = [
        gstdsp.Channel(
            str(i),
            position=tuple(known.positions_um[i]),
            delay=known.delays_frames[i] / 30000,
            usable=bool(known.usable[i]),
            group=0,
        )
        for i in range(32)
    ]
    counts = np.fromfile(path, "<i2").reshape(-1, 32)
    options = {"rate": 30000, "gain": recordings.NEUROPIXELS_GAIN, "channels": table, "backend": launch.backend}
    np.testing.assert_array_equal(gstdsp.process(counts, SPIKE_CHAIN, **options).frame, wanted["frame"])


def test_an_array_is_learned_from_as_a_whole():
    """A start that is twenty times as noisy must not hide the later spikes."""
    x = np.random.default_rng(1).normal(0, 1, (30 * 30000, 1))
    x[:60000] *= 20
    x[300000::30000] = -15
    with pytest.warns(gstdsp.DspWarning, match="artefacts"):
        spikes = gstdsp.detect(x, rate=30000, threshold=8, adapt=0)
    assert spikes.frame[spikes.frame > 70000].tolist() == list(range(300000, len(x), 30000))


def test_events_go_in_too():
    events = np.rec.fromrecords([(25, 1, -3.0), (5, 0, -1.0), (7, 0, -2.0)], names="frame,channel,amplitude")
    counts = gstdsp.bin(events, rate=100, channels=2, frames=40, window=0.1)
    np.testing.assert_array_equal(counts, [[2, 0], [0, 0], [0, 1], [0, 0]])
    with pytest.raises(ValueError, match="frames=20 ends before the event at frame 25"):
        gstdsp.bin(events, rate=100, channels=2, frames=20, window=0.1)


def test_stages_in_turn_equal_their_line():
    x, options = recordings.spiking_counts(9000, 8), {"rate": 30000, "positions": [(0, 20 * i) for i in range(8)]}
    detector = "dspiir highpass=300 ! dspdetect before=0.0005 after=0.0005"
    spikes = gstdsp.localize(gstdsp.process(x, detector, **options), channels=8, **options)
    assert len(spikes) > 20
    assert spikes.tobytes() == gstdsp.process(x, f"{detector} ! dsplocalize", **options).tobytes()


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: gstdsp.iir(NOISE, highpass=300), TypeError, "needs rate="),
        (lambda: gstdsp.iir(NOISE, rate=-1, highpass=300), ValueError, "rate -1 Hz"),
        (lambda: gstdsp.iir(NOISE, rate=1000, lowpass=600), ValueError, "dspiir0: lowpass=600 is not below half"),
        (lambda: highpassed(NOISE, colour=1), TypeError, "no argument colour; its own are: highpass"),
        (lambda: highpassed(NOISE, order=2.5), ValueError, "order must be a whole number"),
        (lambda: highpassed(NOISE, order=[1, 2]), ValueError, "order=1,2 is not a whole number"),
        (lambda: highpassed(NOISE, design="best"), ValueError, "design=best is not one of butter"),
        (lambda: highpassed(NOISE, backend="fast"), ValueError, "backend=fast is not one of auto"),
        (lambda: highpassed(NOISE, device=9), RuntimeError, "device=9 does not exist"),
        (lambda: highpassed(NOISE + 1j), TypeError, "real numbers, not complex128"),
        (lambda: highpassed(NOISE[None]), ValueError, "must be frames by channels"),
        (lambda: highpassed(np.zeros((2, 70000))), ValueError, "70000 channels .* frames by channels"),
        (lambda: highpassed(NOISE, positions=np.zeros((5, 2))), ValueError, r"6 channels need \(6, 2\)"),
        (lambda: highpassed(NOISE, gain=np.nan), ValueError, "finite numbers"),
        (lambda: gstdsp.mix(NOISE, rate=1, matrix=np.full((1, 6), np.nan)), ValueError, "matrix-file"),
        (lambda: gstdsp.mix(NOISE, rate=1, matrix="absent.npy"), FileNotFoundError, "absent.npy"),
        (lambda: gstdsp.process(NOISE, "dspiir ! queue", rate=1), ValueError, "queue"),
        (lambda: gstdsp.bin(NOISE, rate=1), ValueError, "it takes events, but is given a signal"),
    ],
)
def test_bad_input_raises_its_cause(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call()


def test_lost_samples_warn_at_the_users_line_and_are_an_error_if_strict():
    x = np.ma.masked_greater(NOISE, 70)
    with pytest.warns(gstdsp.DspWarning, match=f"{x.mask.sum()} samples were NaN") as caught:
        assert np.isfinite(highpassed(x)).all()
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(OSError, match="NaN"):
        highpassed(x, strict=True)


def test_an_array_that_looks_transposed_gets_a_warning():
    with pytest.warns(gstdsp.DspWarning, match="6 frames of 6000 channels"):
        gstdsp.math(NOISE.T, rate=1)


class Endless:
    """Years of silence, which say when they are being read."""

    shape, dtype = (2**40, 8), np.dtype("f4")

    def __init__(self):
        self.is_read = threading.Event()

    def __getitem__(self, frames):
        self.is_read.set()
        return np.zeros((frames.stop - frames.start, 8), "f4")


def test_ctrl_c_stops_long_work():
    x = Endless()
    previous = signals.signal(signals.SIGINT, signals.default_int_handler)
    threading.Thread(target=lambda: x.is_read.wait() and os.kill(os.getpid(), signals.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            gstdsp.crossings(x, rate=30000, level=1)
    finally:
        signals.signal(signals.SIGINT, previous)


def test_an_error_of_the_arrays_reader_arrives_as_it_is():
    class Failing(Endless):
        def __getitem__(self, frames):
            raise LookupError("the disk is gone")

    with pytest.raises(LookupError, match="the disk is gone"):
        gstdsp.detect(Failing(), rate=30000)


def test_threads_share_a_device():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda factor: highpassed(NOISE * factor), range(1, 9)))
    for factor, y in enumerate(results, 1):
        assert_near(y, factor * signal.sosfiltfilt(HIGHPASS, NOISE, axis=0))


def test_every_stage_of_the_manual_is_a_function_with_its_options():
    others = {"context", "depay", "eventsink", "filesink", "filesrc", "lslsink", "lslsrc", "merge", "pay", "scope"}
    sections = (ROOT / "docs/elements.md").read_text("utf-8").split("\n## dsp")[1:]
    for name, *lines in map(str.splitlines, sections):
        if name not in others | {"testsrc", "sort", "gate", "eventsrc", "markersrc"}:
            function = getattr(gstdsp, name)
            for option in (line.split("`")[1].replace("-", "_") for line in lines if line.startswith("| `")):
                keyword = f"new_{option}" if option in ("rate", "gain") else option
                assert keyword in inspect.signature(function).parameters
                assert f"\n{keyword}" in function.__doc__


def test_the_stubs_let_a_type_checker_find_mistakes(folder):
    Path("use.py").write_text(
        "import gstdsp\n"
        "gstdsp.iir([1.0], rate=1, highpass=0.1, design='bessel').shape\n"
        "gstdsp.read('run').apply('dspiir').rate + 1\n"
        "gstdsp.iir([1.0], rate=1, design='best')\n"
    )
    run = subprocess.run([sys.executable, "-m", "mypy", "--strict", "use.py"], capture_output=True, text=True)
    assert [line.split(":")[1] for line in run.stdout.splitlines() if ": error" in line] == ["4"], run.stdout


def test_an_empty_list_is_refused_unless_it_means_none():
    x = np.ones((10, 3), "f4")
    with pytest.raises(ValueError, match="keep is an empty list"):
        gstdsp.select(x, rate=100, keep=[])
    np.testing.assert_array_equal(gstdsp.select(x, rate=100, drop=[]), x)
