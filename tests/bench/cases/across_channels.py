"""Benchmark cases for the stages that work across channels."""

import numpy as np

from stage_case import Case


def product(matrix):
    def prepare(lib, x):
        weights = lib.np.asarray(matrix.T, "f4")
        return lambda: x @ weights

    return prepare


def by_groups(size):
    def prepare(lib, x):
        def call():
            groups = x.reshape(len(x), -1, size)
            return (groups - lib.np.median(groups, axis=2, keepdims=True)).reshape(x.shape)

        return call

    return prepare


def picking(order):
    def prepare(lib, x):
        indices = lib.np.asarray(order)
        return lambda: x[:, indices]

    return prepare


def cases(channels):
    random = np.random.default_rng(0)
    dense, order, few = (
        random.normal(0, 1, (channels, channels)),
        np.roll(random.permutation(channels), 1),
        min(channels, 16),
    )
    np.save("dense.npy", dense)
    np.save("order.npy", order)
    return [
        *(
            Case(
                f"median of groups of {size}",
                f"dspchannels group-size={size} ! dspreference scope=group reference-channels=all",
                by_groups(size),
            )
            for size in (2, 4, 96)
            if channels % size == 0 and (size > 2 or channels == 2)
        ),
        *(
            [Case("median of each ADC slot", "dspreference scope=adc", by_groups(32), is_comparable=False)]
            if channels % 32 == 0
            else []
        ),
        Case("local median", "dspreference scope=local"),
        Case("dense matrix", "dspmix matrix-file=dense.npy", product(dense)),
        Case("dense matrix, TF32", "dspmix matrix-file=dense.npy precision=tf32", product(dense)),
        Case("bipolar montage", "dspmix montage=bipolar", lambda lib, x: lambda: x[:, :-1] - x[:, 1:]),
        Case("Laplacian", "dspmix montage=laplacian", product(dense), is_comparable=False),
        Case("shuffle", "dspselect map-file=order.npy", picking(order)),
        Case(
            "merge of two",
            "tee name=t ! m.sink_0 t. ! m.sink_1 dspmerge name=m",
            lambda lib, x: lambda: lib.np.hstack([x, x]),
            is_comparable=False,
        ),
        Case("other blocks", f"dspblock block-frames={2_700_001 // channels}", lambda lib, x: x.copy),
        Case(f"PCA to {few}", f"dsppca components={few} calibration=0.5", product(dense[:few]), is_comparable=False),
        Case(
            f"ICA to {few}",
            f"dspica components={few} calibration=0.5 iterations=3",
            product(dense[:few]),
            is_comparable=False,
        ),
    ]
