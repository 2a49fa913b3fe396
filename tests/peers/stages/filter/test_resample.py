import re

import numpy as np
import pytest
from scipy import signal

import expected
import recordings
from agreement import assert_all_close, assert_close
from pipelines import TINY_SOURCE
from recordings import RATE_HZ
from shapes import SHORT_LENGTHS

PADDINGS = {"nearest": "edge", "zeros": "constant", "reflect": "symmetric", "odd": "antireflect"}


def picked(x, up, down):
    return x[np.arange(-(-len(x) * up // down)) * down // up]


def case(recording, up, down, edge="nearest", properties="", source=None, **options):
    x = recording.samples
    resample = signal.resample_poly if options or edge == "zeros" else expected.resampled
    wanted = resample(x, up, down, padtype=PADDINGS[edge], **options) if len(x) else x
    chain = f"{source or recording.source} ! dspresample up={up} down={down} edge={edge} {properties}"
    return recording, chain, np.where(recording.digital, picked(x, up, down), wanted)


def test_equals_resample_poly_and_picks_digital_words(launch, shape):
    counts = recordings.spiking_counts(shape.frames, shape.channels)
    # Any sync words, which are the last channels, last for one output frame.
    counts[:, -4:] = counts[np.arange(shape.frames) // 3 * 3, -4:]
    recording = recordings.neuropixels("in", counts)
    assert_all_close(launch, [case(recording, *ratio, source=shape.source(recording)) for ratio in [(1, 3), (3, 2)]])


def with_word(word):
    return recordings.nidq("in", np.column_stack([np.zeros(len(word), int), word]), electrodes=1, analog=0)


def changes(word):
    """The frame and the new value of each."""
    frames = np.flatnonzero(np.diff(word)) + 1
    return frames, word[frames].tolist()


@pytest.mark.parametrize(("up", "down", "more"), [(1, 12, ""), (3, 40, ""), (1, 12, "anti-alias=false")])
def test_every_code_is_kept_in_order_however_short(launch, up, down, more):
    word = np.full(6000, 256)
    bursts = [[257], [0], [261, 261, 261], [257, 258], [259, 256, 259], [260] * 50]
    for number, onset in enumerate(range(50, 5800, 97)):
        burst = bursts[number % len(bursts)]
        word[onset : onset + len(burst)] = burst
    source, (frames, codes) = with_word(word).source, changes(word)
    whole, cut = launch.signals(
        *(f"{source} block-frames={block} ! dspresample up={up} down={down} {more}" for block in (6000, 7))
    )
    np.testing.assert_array_equal(cut, whole)
    our_frames, our_codes = changes(whole[:, 1])
    assert our_codes == codes
    late = our_frames - np.ceil(frames * up / down)
    assert (late.min(), late.max()) == (0, 3)
    assert not late[np.diff(frames, prepend=0) > 40].any()


def test_a_line_too_fast_for_the_new_rate_is_named_and_spares_the_others(launch_on_cpu):
    frames = np.arange(6000)
    pulses, clock = frames % 500 == 251, (frames % 5 < 2) & (frames < 3000)
    clock[4001] = True
    run = launch_on_cpu(f"{with_word(4 * pulses + clock).source} ! dspresample down=12 ! dspfilesink location=out.npy")
    [warning] = run.warnings
    assert "XD0 changes faster than the new rate" in warning
    word = np.load("out.npy")[:, 1].astype(int)
    np.testing.assert_array_equal(np.flatnonzero(word & 4), np.ceil(frames[pulses] / 12))
    assert (np.flatnonzero(word[260:] & 1) + 260).tolist() == [334]


def test_a_pulse_after_the_last_output_frame_is_reported(launch_on_cpu):
    source = with_word(np.arange(120) == 115).source
    [warning] = launch_on_cpu(f"{source} ! dspresample down=12 ! fakesink").warnings
    assert "too close to a gap or the end" in warning


@pytest.mark.parametrize("channels", [2, 19])
def test_any_ratio_and_edge(launch, channels):
    recording = recordings.spiking(channels, 9001, offset=20000)
    source = f"{recording.source} block-frames=3001"
    ratios = [(1, 1), (1, 2), (1, 12), (1, 1000), (5, 1), (160, 147), (147, 160), (4, 6), (7, 300)]
    assert_all_close(
        launch,
        [case(recording, *ratio, source=source) for ratio in ratios]
        + [case(recording, 2, 5, edge) for edge in PADDINGS],
    )


def test_a_constant_passes_unchanged(launch):
    recording = recordings.npy("in", np.full((2000, 2), [20000, -300]))
    ratios = [(3, 2), (2, 3), (5, 1), (160, 147), (1, 12)]
    for ours in launch.signals(*(f"{recording.source} ! dspresample up={up} down={down}" for up, down in ratios)):
        np.testing.assert_allclose(ours, np.broadcast_to([20000, -300], ours.shape), rtol=expected.TOLERANCE)


def test_short_streams_come_out_whole(launch):
    assert_all_close(
        launch, [case(recordings.spiking(3, frames), *ratio) for frames in SHORT_LENGTHS for ratio in [(1, 12), (3, 2)]]
    )


def test_takes_given_taps_or_only_picks(launch):
    recording, cases = recordings.spiking(3, 2000), []
    for length in (2, 31, 32):
        taps = np.random.default_rng(0).normal(0, 0.2, length)
        np.savetxt(f"taps{length}.txt", taps)
        cases += [
            case(recording, *ratio, properties=f"taps-file=taps{length}.txt", window=taps) for ratio in [(1, 4), (3, 2)]
        ]
    assert_all_close(launch, cases)
    ratios = [(1, 12), (3, 1), (2, 3), (49, 50), (1, 700)]
    plain, *outputs = launch.signals(
        recording.source,
        *(f"{recording.source} block-frames=301 ! dspresample up={u} down={d} anti-alias=false" for u, d in ratios),
    )
    for ours, ratio in zip(outputs, ratios, strict=True):
        np.testing.assert_array_equal(ours, picked(plain, *ratio))


def test_after_a_chebyshev_filter_it_equals_decimate(launch):
    recording = recordings.spiking(5, 6000)
    lowpass = f"dspiir design=cheby1 order=8 ripple=0.05 lowpass={0.8 * RATE_HZ / 2 / 12} zero-phase=true"
    [ours] = launch.signals(f"{recording.source} ! {lowpass} ! dspresample down=12 anti-alias=false")
    assert_close(ours, signal.decimate(recording.samples, 12, axis=0), recording)


@pytest.mark.parametrize(
    ("rate_hz", "stage", "fraction"),
    [
        (30000.39, "dspresample rate=2500", "1000013/400"),
        (30000.39, "dspresample ! audio/x-raw,rate=2500", "1000013/400"),
        (30000.352941, "dspresample down=12", "2500.029412"),
        (44100, "dspresample rate=48000", "48000/1"),
        (44100, "dspresample ! audio/x-raw,rate=48000", "48000/1"),
        (30000, "dspresample rate=312.5", "625/2"),
        (30000, "dspresample", "30000/1"),
    ],
)
def test_the_caps_carry_the_true_rate(launch_on_cpu, rate_hz, stage, fraction):
    recording = recordings.npy("in", np.zeros((100, 1)), rate_hz)
    run = launch_on_cpu(f"-v {recording.source} ! {stage} ! fakesink")
    caps = re.search(r"fakesink0.GstPad:sink: caps = (.*)", run.stdout)[1]
    found = re.search(r"exact-rate=\(fraction\)(\d+)/(\d+)", caps) or re.search(r"rate=\(int\)(\d+)()", caps)
    above, _, below = fraction.partition("/")
    assert int(found[1]) / int(found[2] or 1) == pytest.approx(float(above) / int(below or 1), abs=0 if below else 1e-6)


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("rate=100 down=3", "choose one way"),
        ("rate=1", "resample in two steps"),
        ("rate=0.001", "resample in two steps"),
        ("down=2 anti-alias=false taps-file=a", "choose one"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspresample {properties}")


@pytest.mark.parametrize(("up", "down"), [(1, 12), (2, 3), (5, 1)])
def test_the_causal_filter_has_minimum_phase(launch, up, down):
    recording = recordings.npy("x", recordings.spiking_counts(3000, 3))
    finer = max(up, down)
    taps = signal.minimum_phase(signal.firwin(20 * finer + 1, 1 / finer, window=("kaiser", 5)), half=False)
    wanted = signal.upfirdn(up * taps, recording.samples, up, down, axis=0)[: 3000 * up // down]
    resampler = f"dspresample up={up} down={down} zero-phase=false"
    constant = recordings.npy("constant", np.full((3000, 1), 1000))
    ours, level = launch.signals(
        f"{recording.source} block-frames=7 ! {resampler} edge=zeros", f"{constant.source} ! {resampler}"
    )
    assert_close(ours, wanted, recording)
    np.testing.assert_allclose(level, 1000, rtol=1e-5)
