"""Benchmark cases for the measures and the event detectors."""

from scipy import signal

from stage_case import RATE_HZ, Case

WINDOW = 2000


def by_windows(measure):
    return lambda lib, x: lambda: measure(lib.np, x.T.reshape(x.shape[1], -1, WINDOW)).T


def noise(np, windows):
    return np.median(abs(windows - np.median(windows, axis=2, keepdims=True)), axis=2) / 0.67448975


def spectra(segment, step):
    def prepare(lib, x):
        def call():
            return lib.signal.spectrogram(x, RATE_HZ, "hann", segment, segment - step, axis=0)[2].transpose(2, 1, 0)

        return call

    return prepare


def envelope(lib, x):
    sections = lib.np.asarray(signal.butter(2, [150, 250], "bandpass", fs=RATE_HZ, output="sos"), "f4")
    return lambda: abs(lib.signal.hilbert(lib.signal.sosfiltfilt(sections, x, axis=0), axis=0))


def peaks(lib, x):
    return lambda: [lib.signal.find_peaks(column, 170, distance=30, prominence=100, wlen=600) for column in x.T]


def cases(_channels):
    statistics = {
        "mean": lambda np, windows: windows.mean(axis=2),
        "std": lambda np, windows: windows.std(axis=2),
        "rms": lambda np, windows: np.sqrt((windows**2).mean(axis=2)),
        "min": lambda np, windows: windows.min(axis=2),
        "peak-to-peak": lambda np, windows: np.ptp(windows, axis=2),
        "max": lambda np, windows: windows.max(axis=2),
        "noise": noise,
        "percentile": lambda np, windows: np.percentile(windows, 50, axis=2),
    }
    return [
        *(
            Case(
                f"{name} of {WINDOW} frames", f"dspstats measure={name} window={WINDOW / RATE_HZ}", by_windows(measure)
            )
            for name, measure in statistics.items()
        ),
        *(
            Case(
                f"spectra of {size} frames",
                f"dspspectrum window={size / RATE_HZ} hop={size // 2 / RATE_HZ}",
                spectra(size, size // 2),
            )
            for size in (256, 250)
        ),
        Case(
            "Welch, 256 frames",
            f"dspspectrum window=2 segment={256 / RATE_HZ}",
            lambda lib, x: lambda: lib.signal.welch(x, RATE_HZ, axis=0)[1],
            is_comparable=False,
        ),
        Case("envelope", "dsphilbert highpass=150 lowpass=250", envelope, is_comparable=False),
        Case(
            "crossings",
            "dspcrossings level=170",
            lambda lib, x: lambda: lib.np.flatnonzero((x[1:] >= 170) & (x[:-1] < 170)),
            is_comparable=False,
        ),
        Case("peaks", "dsppeaks height=170 distance=0.001 prominence=100 window=0.02", peaks, is_comparable=False),
    ]
