"""Benchmark cases for the filters in time."""

import numpy as np
from scipy import signal

from stage_case import RATE_HZ, Case


def recursive(sections):
    def prepare(lib, x):
        on_device = lib.np.asarray(sections, "f4")
        return lambda: lib.signal.sosfilt(on_device, x, axis=0)

    return prepare


def convolving(count):
    def prepare(lib, x):
        taps = lib.np.asarray(signal.firwin(count, 3000, fs=RATE_HZ), "f4")
        if count < 100:
            return lambda: lib.ndimage.convolve1d(x, taps, axis=0, origin=-(count // 2))
        return lambda: lib.signal.oaconvolve(x, taps[:, None], axes=0)

    return prepare


def running_median(width):
    def prepare(lib, x):
        # SciPy has a far better algorithm for one dimension than for two.
        if lib.name == "SciPy":
            return lambda: np.array([lib.ndimage.median_filter(column, width) for column in x.T]).T
        return lambda: lib.ndimage.median_filter(x, (width, 1))

    return prepare


def resampling(up, down):
    return lambda lib, x: lambda: lib.signal.resample_poly(x, up, down)


def convolving_in_torch(taps, before, stride=1):
    def prepare(torch, x):
        weights = x.new_tensor(taps[::-1].copy()).repeat(x.shape[1], 1, 1)
        return lambda: torch.conv1d(x.T, weights, stride=stride, padding=before, groups=x.shape[1]).T

    return prepare


def running_median_in_torch(width):
    def prepare(torch, x):
        padded = torch.nn.functional.pad(x, (0, 0, width // 2, width // 2))
        return lambda: padded.unfold(0, width, 1).median(2).values

    return prepare


def delaying(channels):
    def prepare(lib, x):
        size = 1 << len(x).bit_length()
        turns = lib.np.exp(-2j * np.pi * lib.np.fft.rfftfreq(size)[:, None] * lib.np.arange(channels) * 0.3).astype(
            "c8"
        )
        return lambda: lib.np.fft.irfft(lib.np.fft.rfft(x, size, axis=0) * turns, axis=0)

    return prepare


def cases(channels):
    notches = [np.concatenate(signal.iirnotch(1000 * k, 30, RATE_HZ)) for k in (1, 2, 3)]
    elliptic = signal.ellip(8, 1, 40, 3000, fs=RATE_HZ, output="sos")
    np.save("delays.npy", np.arange(channels) * 0.3 / RATE_HZ)
    return [
        Case("elliptic, order 8", "dspiir design=ellip order=8 lowpass=3000", recursive(elliptic)),
        Case("3 notches", "dspiir notch=1000 harmonics=3", recursive(notches)),
        *(
            Case(
                f"FIR, {count} taps",
                f"dspfir lowpass=3000 taps={count} zero-phase=false edge=zeros",
                convolving(count),
                in_torch=convolving_in_torch(signal.firwin(count, 3000, fs=RATE_HZ), count - 1)
                if count < 1000
                else None,
            )
            for count in (63, 256, 4096)
        ),
        *(
            Case(
                f"running median of {width}",
                f"dspmedian width-frames={width}",
                running_median(width),
                in_torch=running_median_in_torch(width) if width < 100 else None,
            )
            for width in (9, 63, 255)
        ),
        Case(
            "resample by 1/3",
            "dspresample down=3",
            resampling(1, 3),
            in_torch=convolving_in_torch(signal.firwin(61, 1 / 3, window=("kaiser", 5)), 30, 3),
        ),
        Case("resample by 160/147", "dspresample up=160 down=147 edge=zeros", resampling(160, 147)),
        Case("delays", "dspphaseshift delays-file=delays.npy", delaying(channels), is_comparable=False),
        Case("scale", "dspmath factor=2 offset=1", lambda lib, x: lambda: x * 2 + 1),
        Case("clamp", "dspmath operation=clamp minimum=-9 maximum=9", lambda lib, x: lambda: x.clip(-9, 9)),
        Case("abs", "dspmath operation=abs", lambda lib, x: lambda: abs(x)),
        Case("square", "dspmath operation=square", lambda lib, x: lambda: x * x),
        Case("sqrt", "dspmath operation=sqrt", lambda lib, x: lambda: lib.np.sqrt(x), is_comparable=False),
        Case("log10", "dspmath operation=log10", lambda lib, x: lambda: lib.np.log10(x), is_comparable=False),
        Case(
            "teager",
            "dspmath operation=teager",
            lambda lib, x: lambda: x[1:-1] ** 2 - x[:-2] * x[2:],
            is_comparable=False,
        ),
        Case(
            "zscore",
            "dspmath operation=zscore calibration=0.5",
            lambda lib, x: lambda: (x - x[0]) / x[1],
            is_comparable=False,
        ),
    ]
