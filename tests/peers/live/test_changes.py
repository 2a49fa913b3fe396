"""Settings that change while a stream plays: the output fades from the old result to the new one."""

import numpy as np
import pytest
from scipy import signal

import gstdsp
from agreement import assert_near

RATE_HZ = 1000
TIME_S = np.arange(20000) / RATE_HZ
NOISE = np.random.default_rng(0).normal(0, 1, (len(TIME_S), 3))
# A rhythm, under an offset and a hum that a restarted filter would ring with.
SIGNAL = NOISE + (2000 + 10 * np.sin(2 * np.pi * 8 * TIME_S) + 300 * np.sin(2 * np.pi * 50 * TIME_S))[:, None]


def played(line, changes, x=SIGNAL, block_frames=50, **options):
    """`changes` has the options of the stage named "it", by the frame from which they are to hold."""
    stream = gstdsp.Stream(line, **{"channels": x.shape[1], "rate": RATE_HZ} | options)
    results = []
    for first in range(0, len(x), block_frames):
        if first in changes:
            stream.set("it", **changes[first])
        results.append(stream.push(x[first : first + block_frames], first))
    return np.concatenate([*results, stream.finish()])


def causal(corners, kind):
    sections = signal.butter(5, corners, kind, fs=RATE_HZ, output="sos")
    return signal.sosfilt(sections, SIGNAL, axis=0, zi=signal.sosfilt_zi(sections)[..., None] * SIGNAL[0])[0]


def both_ways(corner):
    return signal.sosfiltfilt(signal.butter(5, corner, fs=RATE_HZ, output="sos"), SIGNAL, axis=0)


def centred(corner, taps):
    padded = np.pad(SIGNAL, [(taps // 2, taps // 2), (0, 0)], "edge")
    return signal.convolve(padded, signal.firwin(taps, corner, fs=RATE_HZ)[:, None], "valid")


def assert_fades(ours, before, after, first, slack):
    """The output is `before` up to that frame, `after` at the end, and always between the two."""
    assert_near(ours[:first], before[:first], np.abs(SIGNAL).max())
    assert_near(ours[-1000:], after[-1000:], np.abs(SIGNAL).max())
    assert (ours >= np.minimum(before, after) - slack).all()
    assert (ours <= np.maximum(before, after) + slack).all()


@pytest.mark.parametrize("block_frames", [10, 5000])
@pytest.mark.parametrize(
    ("line", "change", "before", "after"),
    [
        ("dspiir highpass=6 lowpass=10", {"highpass": 7}, causal([6, 10], "bandpass"), causal([7, 10], "bandpass")),
        ("dspiir highpass=1", {"highpass": 2}, causal(1, "highpass"), causal(2, "highpass")),
        ("dspiir lowpass=20 zero-phase=true", {"lowpass": 80}, both_ways(20), both_ways(80)),
        ("dspiir lowpass=80 zero-phase=true", {"lowpass": 20}, both_ways(80), both_ways(20)),
        ("dspfir lowpass=20 taps=301", {"lowpass": 80}, centred(20, 301), centred(80, 301)),
    ],
    ids=["band", "high-pass", "less look-ahead", "more look-ahead", "FIR"],
)
def test_a_corner_moves_without_a_jump(backend, block_frames, line, change, before, after):
    ours = played(f"{line} name=it", {5000: change}, block_frames=block_frames, backend=backend)
    # A new filter has settled once its start is within 3e-4 of the swing of the input.
    assert_fades(ours, before, after, 5000, 3e-4 * np.ptp(SIGNAL))


def test_a_sweep_keeps_the_pass_band_smooth_and_arrives():
    x = 100 + np.sin(0.02 * np.arange(6000))[:, None]
    sweep = {first: {"lowpass": 100 + first / 30} for first in range(0, 3001, 10)}
    ours = played("dspiir name=it lowpass=100", sweep, x, 10)
    assert np.abs(np.diff(ours, axis=0)).max() < 0.025
    assert_near(ours[-1000:], signal.sosfilt(signal.butter(5, 200, fs=RATE_HZ, output="sos"), x, axis=0)[-1000:])


def test_a_gap_ends_the_fade_and_loses_no_frame():
    stream = gstdsp.Stream("dspiir name=it lowpass=20 zero-phase=true", channels=3, rate=RATE_HZ)
    results = [stream.push(SIGNAL[:3000])]
    stream.set("it", lowpass=18)
    results.append(stream.push(SIGNAL[3000:3100]))
    with pytest.warns(gstdsp.DspWarning, match="missing"):
        results += [stream.push(SIGNAL, 9000), stream.finish()]
    assert_near(np.concatenate(results)[3100:], both_ways(18))


def test_a_refused_value_leaves_no_trace():
    with pytest.warns(gstdsp.DspWarning, match="lowpass=900") as caught:
        ours = played(
            "dspiir name=it highpass=1 lowpass=100", {1000: {"lowpass": 900}, 2000: {"highpass": 40, "lowpass": 900}}
        )
    assert len(caught) == 2
    assert_near(ours[-1000:], causal([40, 100], "bandpass")[-1000:], np.abs(SIGNAL).max())


def test_a_notch_can_be_switched_off_although_its_width_is_set():
    ours = played("dspiir name=it highpass=2 notch=50 q=10", {1000: {"notch": 0}})
    assert_near(ours[-1000:], causal(2, "highpass")[-1000:], np.abs(SIGNAL).max())


def test_a_matrix_fades_in_and_a_wrong_one_is_refused(backend, folder):
    first, second = np.random.default_rng(1).normal(0, 1, (2, 2, 3))
    np.save("first.npy", first)
    changes = {5000: {"matrix_file": second}, 6000: {"matrix_file": np.eye(3)}, 7000: {"matrix_file": "absent.npy"}}
    with pytest.warns(gstdsp.DspWarning, match="stay in force") as caught:
        ours = played("dspmix name=it matrix-file=first.npy", changes, backend=backend)
    assert len(caught) == 2
    along = np.clip((np.arange(len(SIGNAL)) - 4999) / 21, 0, 1)[:, None]
    weight = 3 * along**2 - 2 * along**3
    assert_near(ours, (1 - weight) * (SIGNAL @ first.T) + weight * (SIGNAL @ second.T))


def test_a_phase_fades_the_short_way_round(backend):
    x = np.cos(2 * np.pi * 8 * TIME_S)[:, None]
    ours = played(
        "dsphilbert name=it highpass=6 lowpass=10 measure=phase latency=0", {5000: {"highpass": 5}}, x, backend=backend
    )
    # docs/stages.md promises 9 degrees.
    assert np.abs((ours[3000:, 0] - 360 * 8 * TIME_S[3000:] + 180) % 360 - 180).max() < 9
    assert np.abs(ours).max() <= 180


def test_a_bands_limits_can_move(backend):
    x = np.sqrt(2) * np.sin(2 * np.pi * 20 * TIME_S)[:, None]
    line = "dspspectrum name=it window=1 hop=0.1 bands=target:8-12"
    power = played(line, {5000: {"bands": "target:18-23"}}, x, backend=backend)[:, 0]
    assert len(power) == 191
    assert (np.diff(power) > -1e-5).all()
    np.testing.assert_allclose([power[:50].max(), power[60:].min()], [0, 1], atol=1e-5)


def test_a_channel_leaves_the_reference_and_returns_without_a_step(backend):
    x = np.random.default_rng(2).normal(0, 1, (6000, 8)) + 1000 * np.arange(8)
    x[2100:3400, 7] += 500 * np.sin(np.arange(1300))
    line = "dspchannels name=it ! dspreference statistic=mean"
    changes = {2000: {"unusable": "7"}, 4000: {"unusable": ""}}
    ours = played(line, changes, x, backend=backend)
    assert np.abs(ours[:, :7] - ours[:2000, :7].mean(axis=0)).max() < 6
    assert len(played(f"{line} ! dspiir highpass=100 ! dspcrossings level=8", changes, x, backend=backend)) == 0
