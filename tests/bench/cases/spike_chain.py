"""Benchmark cases for the stages of the spike chain."""

from scipy import signal

from stage_case import RATE_HZ, Case


def band_pass(function):
    def prepare(lib, x):
        sections = lib.np.asarray(signal.butter(5, [300, 6000], "bandpass", fs=RATE_HZ, output="sos"), "f4")
        return lambda: getattr(lib.signal, function)(sections, x, axis=0)

    return prepare


def reference(statistic):
    return lambda lib, x: lambda: x - getattr(lib.np, statistic)(x, axis=1, keepdims=True)


def dense_product(lib, x):
    matrix = lib.np.ones((x.shape[1], x.shape[1]), "f4")
    return lambda: x @ matrix


def reference_in_torch(statistic):
    """Its median is the lower of two middle values, which spares it a second search."""
    if statistic == "median":
        return lambda _, x: lambda: x - x.median(1, keepdim=True).values
    return lambda _, x: lambda: x - x.mean(1, keepdim=True)


def dense_product_in_torch(_, x):
    matrix = x.new_ones(x.shape[1], x.shape[1])
    return lambda: x @ matrix


def cases(channels):
    return [
        Case("phase shift", "dspphaseshift"),
        Case("mean reference", "dspreference statistic=mean", reference("mean"), in_torch=reference_in_torch("mean")),
        Case(
            "median reference",
            "dspreference",
            reference("median"),
            in_torch=reference_in_torch("median"),
            unlike=("PyTorch",),
        ),
        Case("band-pass, order 5", "dspiir highpass=300 lowpass=6000", band_pass("sosfilt")),
        Case("the same, zero-phase", "dspiir highpass=300 lowpass=6000 zero-phase=true", band_pass("sosfiltfilt")),
        Case(
            "whitening, 32 neighbours",
            "dspwhiten neighbours=32 calibration=0.5",
            dense_product,
            is_comparable=False,
            in_torch=dense_product_in_torch,
        ),
        Case("detection", "dspdetect calibration=0.5"),
    ]
