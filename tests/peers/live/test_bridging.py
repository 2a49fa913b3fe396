"""Short losses are bridged where a stream enters. The expected signal is NumPy's linear interpolation."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import gstdsp
import recordings
from agreement import assert_near

RATE_HZ = 10000


def with_losses(x, losses):
    """The frames that arrive, and the signal with the losses interpolated."""
    kept = np.setdiff1d(np.arange(len(x)), np.concatenate([np.arange(first, first + size) for first, size in losses]))
    return kept, np.column_stack([np.interp(np.arange(len(x)), kept, channel[kept]) for channel in x.T])


def play(stream, x, kept, size=37):
    """The joined results, and the warnings."""
    runs = np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)
    blocks = [run[first : first + size] for run in runs for first in range(0, len(run), size)]
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        results = [stream.push(x[block], frame=block[0]) for block in blocks] + [stream.finish()]
    return np.concatenate(results), [str(warning.message) for warning in said]


def lossy_file(launch, x, kept):
    """Returns the source of a file that lacks the other frames."""
    launch(f"{recordings.npy('whole', x[kept], RATE_HZ).source} ! dspfilesink location=lossy.npy")
    rows = np.r_[0, np.flatnonzero(np.diff(kept) > 1) + 1]
    sidecar = Path("lossy.npy.json")
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"runs": np.c_[rows, kept[rows]].tolist()}))
    return "dspfilesrc location=lossy.npy"


@pytest.mark.parametrize("seed", range(4))
def test_a_filter_goes_on_through_any_short_losses(backend, seed):
    random = np.random.default_rng(seed)
    x = random.normal(0, 10, (5000, 3))
    losses = [(first, random.integers(1, 51)) for first in range(300, 4900, 400)]
    kept, bridged = with_losses(x, losses)
    taps = signal.firwin(101, 0.1)
    line = [("dspfir", {"taps": taps, "edge": "zeros"}), ("dspmath", {"factor": 2})]
    stream = gstdsp.Stream(line, channels=3, rate=RATE_HZ, backend=backend)
    y, said = play(stream, x, kept, random.integers(1, 200))
    assert_near(y, 2 * signal.lfilter(taps, 1, bridged, axis=0))
    assert len(said) == 2
    assert f"12 short losses of {len(x) - len(kept)} frames" in said[1]


@pytest.mark.parametrize(("bridge_s", "lost", "is_bridged"), [(0.005, 51, False), (0, 1, False), (0.02, 200, True)])
def test_one_setting_changes_or_ends_it(bridge_s, lost, is_bridged):
    x = np.arange(1000.0)[:, None]
    kept, _ = with_losses(x, [(400, lost)])
    stream = gstdsp.Stream("dspmath factor=1 ! dspmath factor=1", channels=1, rate=RATE_HZ, bridge=bridge_s)
    y, said = play(stream, x, kept)
    assert_near(y, x if is_bridged else x[kept])
    assert len(said) == 1


def test_lost_frames_fire_no_event_and_bins_go_on():
    x = np.zeros((2000, 1))
    x[520:600] = x[1000:1100] = 1
    kept, _ = with_losses(x, [(500, 40)])
    options = {"channels": 1, "rate": RATE_HZ}
    events, _ = play(gstdsp.Stream("dspcrossings level=0.5", **options), x, kept)
    assert events["frame"].tolist() == [1000]
    counts, _ = play(gstdsp.Stream("dspcrossings level=0.5 ! dspbin window=0.02", **options), x, kept)
    assert counts[:, 0].tolist() == [0, 0, 0, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("is_nan", [False, True])
def test_lost_frames_enter_no_estimate(is_nan):
    x = np.random.default_rng(0).normal(3, 10, (4000, 2))
    kept, _ = with_losses(x, [(first, 40) for first in range(50, 1900, 100)])
    sent = np.where(np.isin(np.arange(len(x)), kept)[:, None], x, np.nan)
    line = "dspmath operation=zscore calibration=0.2 screen=false"
    stream = gstdsp.Stream(line, channels=2, rate=RATE_HZ, live=False)
    y, _ = play(stream, sent, np.arange(len(x)) if is_nan else kept)
    learned = x[kept[kept < 2000]]
    assert_near(y[2000:], (x[2000:] - learned.mean(axis=0)) / learned.std(axis=0))


def test_sidecars_list_the_losses_and_each_gives_one_warning(launch):
    x = np.random.default_rng(0).normal(0, 10, (3000, 2))
    kept, bridged = with_losses(x, [(500, 7), (2000, 300)])
    run = launch(
        f"{lossy_file(launch, x, kept)} ! tee name=t  t. ! queue ! dspfilesink location=copy.npy",
        "t. ! queue ! dspiir highpass=300 ! dspreference ! dspcrossings level=10 ! dspeventsink location=events.npy",
    )
    assert sorted(warning.split(": ")[1].split(" on;")[0] for warning in run.warnings if "missing" in warning) == [
        "300 frames are missing from frame 2000",
        "7 frames are missing from frame 500",
    ]
    assert_near(np.load("copy.npy"), bridged[np.r_[:2000, 2300:3000]])
    launch("dspfilesrc location=copy.npy ! dspfilesink location=again.npy")
    for name in ("copy", "events", "again"):
        assert json.loads(Path(f"{name}.npy.json").read_text())["bridged"] == [[500, 7]]


def test_a_slice_of_a_file_equals_the_pipeline(launch_on_cpu):
    x = np.random.default_rng(0).normal(0, 10, (3000, 2))
    source = lossy_file(launch_on_cpu, x, with_losses(x, [(500, 7), (2000, 30)])[0])
    (whole,) = launch_on_cpu.signals(f"{source} ! dspiir lowpass=500")
    with warnings.catch_warnings(action="ignore", category=gstdsp.DspWarning):
        assert_near(gstdsp.read("lossy.npy").apply("dspiir lowpass=500")[490:2100], whole[490:2100])


def test_strict_refuses_even_a_short_loss():
    stream = gstdsp.Stream("dspmath factor=1", channels=1, rate=RATE_HZ, strict=True)
    stream.push(np.zeros(10))
    with pytest.raises(OSError, match="1 frames are missing"):
        stream.push(np.zeros(10), frame=11)


@pytest.mark.parametrize("lost", [3, 500])
def test_a_veto_without_samples_shuts_the_gate(launch_on_cpu, lost):
    pulses, muscle = (np.arange(3000) % 100 == 51)[:, None].astype(float), np.zeros((3000, 1))
    muscle[1050 : 1050 + lost] = np.nan
    launch_on_cpu(
        f"{recordings.npy('x', pulses, RATE_HZ).source} ! dspcrossings level=0.5",
        "! dspgate name=gate veto-level=1 refractory=0 settle=0.02 ! dspeventsink location=out.npy",
        f"{recordings.npy('veto', muscle, RATE_HZ).source} ! gate.veto",
    )
    shut_until = 1050 + lost + (200 if lost > 50 else 0)
    assert np.load("out.npy")["frame"].tolist() == [f for f in range(251, 3000, 100) if not 1050 <= f < shut_until]


@pytest.mark.parametrize("detector", ["dspcrossings level=40", "dspdetect threshold=10"])
@pytest.mark.parametrize(("frames", "channels"), [(20, [0]), (45, [0, 1, 2]), (1000, [0, 1])])
def test_the_step_after_a_run_of_nan_gives_no_pulse(launch_on_cpu, detector, frames, channels):
    times_s = np.arange(4 * RATE_HZ)[:, None] / RATE_HZ
    x = 500 * np.sin(2 * np.pi * 6 * times_s) + np.random.default_rng(0).normal(0, 3, (len(times_s), 3))
    x[20000 : 20000 + frames, channels] = np.nan
    x[35000, 0] += 300 if "crossings" in detector else -300
    (pulses,) = launch_on_cpu.events(
        f"{recordings.npy('x', x, RATE_HZ).source} ! dspiir highpass=300 ! {detector} ! dspgate"
    )
    assert pulses["frame"].tolist() == [35000]
