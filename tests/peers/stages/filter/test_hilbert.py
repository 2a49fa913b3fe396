import numpy as np
import pytest
from scipy import signal

import recordings
from pipelines import TINY_SOURCE


def in_band(frames, channels, lower_hz, upper_hz, rate_hz):
    """Noise that repeats, so that scipy.signal.hilbert has no ends to spoil."""
    hz = np.fft.rfftfreq(frames, 1 / rate_hz)[:, None]
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 100, (frames, channels)), axis=0)
    return np.fft.irfft(spectrum * ((hz >= lower_hz) & (hz <= upper_hz)), frames, axis=0)


def degrees_apart(first, second):
    return np.abs((first - second + 180) % 360 - 180)


def check(launch, x, source, band, settled):
    envelope, phase = launch.signals(
        *(
            f"{source} ! dsphilbert highpass={band[0]} lowpass={band[1]} measure={measure}"
            for measure in ("envelope", "phase")
        )
    )
    assert envelope.shape == phase.shape == x.shape
    assert np.abs(phase).max() <= 180
    ours = envelope * np.exp(1j * np.radians(phase))
    analytic = signal.hilbert(x, axis=0)
    assert np.abs(ours - analytic)[settled:-settled].max() <= 0.01 * np.abs(analytic).max()


def test_is_within_one_percent_of_hilbert(launch, shape):
    x = in_band(shape.frames, shape.channels, 1000, 2400, recordings.RATE_HZ)
    check(launch, x, shape.source(recordings.npy("in", x)), (1000, 2400), 200)


@pytest.mark.parametrize(
    ("band", "rate_hz"), [((6, 10), 1000), ((150, 250), 30000), ((300, 6000), 30000), ((30, 100), 250)]
)
def test_passes_over_an_offset_and_other_bands(launch, band, rate_hz):
    frames = round(100 * rate_hz / band[0])
    x = in_band(frames, 3, *band, rate_hz)
    others = 5000 + in_band(frames, 3, 2 * band[1], rate_hz, rate_hz) * 0.1
    check(launch, x, recordings.npy("in", x + others, rate_hz).source, band, frames // 8)


@pytest.mark.parametrize(("latency_s", "most_degrees"), [(0, 9), (0.05, 5), (0.1, 1)])
def test_the_phase_of_theta_tones_is_true_with_little_or_no_latency(launch, latency_s, most_degrees):
    turns = np.arange(6000)[:, None] / 1000 * np.linspace(6, 10, 17)
    recording = recordings.npy("in", 300 + 100 * np.cos(2 * np.pi * turns), 1000)
    [ours] = launch.signals(f"{recording.source} ! dsphilbert highpass=6 lowpass=10 measure=phase latency={latency_s}")
    assert degrees_apart(ours, 360 * turns)[2000:-200].max() <= most_degrees


def test_without_latency_it_uses_no_later_frame_and_follows_a_noisy_rhythm(launch):
    theta = in_band(60000, 1, 6, 10, 1000)
    x = theta + np.random.default_rng(1).normal(0, theta.std(), theta.shape)
    whole, start = recordings.npy("whole", x, 1000), recordings.npy("start", x[:30000], 1000)
    ours, early = launch.signals(
        *(
            f"{one.source} block-frames=1000 ! dsphilbert highpass=6 lowpass=10 measure=phase latency=0"
            for one in (whole, start)
        )
    )
    np.testing.assert_array_equal(early, ours[:30000])
    true = np.degrees(np.angle(signal.hilbert(theta, axis=0)))
    causal = signal.sosfilt(signal.butter(2, [6, 10], "bandpass", fs=1000, output="sos"), x, axis=0)
    # That band-pass is given a transform that sees the future, and still lags.
    lagging = np.degrees(np.angle(signal.hilbert(causal, axis=0)))
    assert np.median(degrees_apart(ours, true)) < min(20, np.median(degrees_apart(lagging, true)) / 2)


@pytest.mark.parametrize(
    ("properties", "cause"),
    [("highpass=6", "set both highpass and lowpass"), ("highpass=0.01 lowpass=9000", "the limit is 16384")],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, properties, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dsphilbert {properties}")
