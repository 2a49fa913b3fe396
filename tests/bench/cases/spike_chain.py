"""The stages of the spike chain."""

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


def cases(channels):
    return [
        Case("phase shift", "dspphaseshift"),
        Case("mean reference", "dspreference statistic=mean", reference("mean")),
        Case("median reference", "dspreference", reference("median")),
        Case("band-pass, order 5", "dspiir highpass=300 lowpass=6000", band_pass("sosfilt")),
        Case("the same, zero-phase", "dspiir highpass=300 lowpass=6000 zero-phase=true", band_pass("sosfiltfilt")),
        Case("whitening, 32 neighbours", "dspwhiten neighbours=32 calibration=0.5", dense_product, is_comparable=False),
        Case("detection", "dspdetect calibration=0.5"),
    ]
