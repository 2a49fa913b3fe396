"""The expected output of each element, computed in float64 with SciPy and NumPy on the whole signal at once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal, spatial, stats

TOLERANCE = 1e-5


def iir(recording, highpass=None, lowpass=None, order=5, zero_phase=False, initial="steady"):
    kind = "bandpass" if highpass and lowpass else "highpass" if highpass else "lowpass"
    corners = [highpass, lowpass] if kind == "bandpass" else highpass or lowpass
    sections = signal.butter(order, corners, kind, fs=recording.rate_hz, output="sos")
    return cascade(recording, sections, zero_phase, initial)


def cascade(recording, sections, zero_phase=False, initial="steady"):
    x = recording.samples
    if len(x) == 0:
        return x
    if zero_phase:
        default_padding = 3 * (2 * len(sections) + 1 - min((sections[:, 2] == 0).sum(), (sections[:, 5] == 0).sum()))
        y = signal.sosfiltfilt(sections, x, axis=0, padlen=min(default_padding, len(x) - 1))
    else:
        state = signal.sosfilt_zi(sections)[:, :, None] * x[0] * (initial == "steady")
        y, _ = signal.sosfilt(sections, x, axis=0, zi=state)
    return np.where(recording.digital, x, y)


def padded(x, before, after, edge):
    modes = {
        "zeros": {},
        "nearest": {"mode": "edge"},
        "reflect": {"mode": "symmetric"},
        "odd": {"mode": "reflect", "reflect_type": "odd"},
    }
    return np.pad(x, [(before, after), (0, 0)], **modes[edge])


def fir(recording, taps, zero_phase=False, edge="zeros"):
    """`taps` is one filter, or a row for each channel."""
    taps, x = np.atleast_2d(taps).T, recording.samples
    after = (len(taps) - 1) // 2 * zero_phase
    return signal.fftconvolve(padded(x, len(taps) - 1 - after, after, edge), taps, "valid", axes=0) if len(x) else x


def resampled(x, up, down, padtype="edge"):
    """resample_poly, with each phase of its filter scaled to pass a constant unchanged."""
    up, down = np.array([up, down]) // np.gcd(up, down)
    if up == down:
        return x
    taps = signal.firwin(20 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 5))
    for phase in range(up):
        taps[phase::up] /= up * taps[phase::up].sum()
    return signal.resample_poly(x, up, down, window=taps, padtype=padtype)


def windows(recording, window, hop):
    """Windows by channels by frames, without the digital channels."""
    x = recording.samples[:, ~recording.digital]
    return sliding_window_view(x, window, axis=0)[::hop] if len(x) >= window else np.empty((0, x.shape[1], window))


def reference(recording, statistic="median"):
    x = recording.samples
    return x - getattr(np, statistic)(x[:, recording.active], axis=1, keepdims=True) * recording.electrodes


def neighbourhoods(recording, neighbours=None, radius=None):
    """Channels by channels: whether the second is a neighbour of the first."""
    near = np.outer(recording.active, recording.active)
    if neighbours is None and radius is None:
        return near
    if recording.groups is not None:
        near &= np.equal.outer(recording.groups, recording.groups)
    positions = recording.positions_um
    if positions is None and radius is not None:
        return near if recording.groups is not None else near & np.eye(recording.channels, dtype=bool)
    if positions is None:
        positions = np.arange(recording.channels)[:, None]
    distances = np.where(near, spatial.distance.cdist(positions, positions), np.inf)
    if radius is not None:
        return distances <= radius
    return near & (stats.rankdata(distances, "ordinal", axis=1) <= neighbours)


def calibration(recording, pieces=20, length=3000):
    """The frames that a stage learns from by default. The defaults are those of a file at 30 kHz."""
    x = recording.samples
    share = len(x) // pieces
    if pieces * length >= len(x) or (len(x) <= 12 * recording.rate_hz and x.size <= 2**25):
        return recording
    starts = [i * share + int((i + 1) * (1 + 5**0.5) / 2 % 1 * (share - length)) for i in range(pieces)]
    return recording.holding(np.concatenate([x[start : start + length] for start in starts]))


def whitening_matrix(recording, frames=None, epsilon=1e-6, **neighbourhood):
    """Outputs by inputs, learned from the first `frames`."""
    covariance = np.atleast_2d(np.cov(recording.samples[:frames], rowvar=False, bias=True))
    near = neighbourhoods(recording, **neighbourhood)
    matrix = np.eye(recording.channels)
    for members in np.unique(near[recording.active], axis=0):
        variances, directions = np.linalg.eigh(covariance[np.ix_(members, members)])
        local = directions / np.sqrt(variances + epsilon * variances.mean()) @ directions.T
        owners = (near == members).all(axis=1)
        matrix[np.ix_(owners, members)] = local[owners[members]]
    return matrix


def noise(recording, frames=None):
    return stats.median_abs_deviation(recording.samples[:frames], scale="normal")


def events(recording, noise_levels, threshold=5, sign="negative", radius=50, exclude=0.001, border=0.002):
    """The (frame, channel) that must fire, and those that may: within the tolerance of the threshold or a rival."""
    x = recording.samples
    levels = np.where(recording.active & (noise_levels > 0), threshold * noise_levels, np.inf)
    is_peak = np.zeros(x.shape, bool)
    for y in {"negative": [-x], "positive": [x], "both": [-x, x]}[sign]:
        is_peak[1:-1] |= (y[1:-1] >= levels * (1 - TOLERANCE)) & (y[1:-1] > y[:-2]) & (y[1:-1] >= y[2:])
    frames, channels = np.nonzero(is_peak)
    heights = np.abs(x[frames, channels]) / levels[channels]

    near = neighbourhoods(recording, radius=radius)
    reach, margin = int(exclude * recording.rate_hz), round(border * recording.rate_hz)
    firsts, ends = np.searchsorted(frames, frames - reach), np.searchsorted(frames, frames + reach, "right")
    must, may = set(), set()
    for i in np.flatnonzero((frames >= margin) & (frames < len(x) - margin)):
        rivals = np.r_[firsts[i] : i, i + 1 : ends[i]]
        strongest = heights[rivals[near[channels[i], channels[rivals]]]].max(initial=1)
        if heights[i] >= strongest * (1 - TOLERANCE):
            may.add((int(frames[i]), int(channels[i])))
        if heights[i] > strongest * (1 + TOLERANCE):
            must.add((int(frames[i]), int(channels[i])))
    return must, may
