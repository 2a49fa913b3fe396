"""dspchannels sets the channel table."""

import numpy as np
import pytest

from agreement import assert_near
from pipelines import TINY_SOURCE, caps


@pytest.mark.parametrize(("sample_format", "dtype", "zero"), [("S16LE", "<i2", 0), ("U16LE", "<u2", 32768)])
def test_channels_gives_a_stock_stream_gains_kinds_groups_and_names(launch, folder, sample_format, dtype, zero):
    counts = np.random.default_rng(0).integers(0, 65536, (300, 10)).astype(dtype)
    counts.tofile("raw.dat")
    (folder / "names.txt").write_bytes(
        "\ufeff".encode() + b"\r\n".join(b"a%d" % c for c in range(8)) + b"\r\naux\r\nttl\r\n"
    )
    table = "dspchannels names-file=names.txt analog=aux digital=ttl unusable=a1 group-size=4"
    source = f"filesrc location=raw.dat ! {caps(sample_format, 10)} ! {table}"
    ours, by_channel = launch.signals(
        f"{source} gain=0.195 ! dspreference scope=group statistic=mean", f"{source} gains=1,2,3,4,5,6,7,8,9,10"
    )

    x = counts.astype(float) - zero
    wanted = x[:, :8] * 0.195
    wanted -= np.repeat([wanted[:, [0, 2, 3]].mean(axis=1), wanted[:, 4:].mean(axis=1)], 4, axis=0).T
    assert_near(ours[:, :8], wanted)
    assert_near(ours[:, 8], x[:, 8] / 32768)
    np.testing.assert_array_equal(ours[:, 9], counts[:, 9].astype("<u2"))
    assert_near(by_channel[:, :9], x[:, :9] * np.arange(1, 10))


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ("dspchannels names=a,b", "2 names, but there are 4 channels"),
        ("dspchannels group-size=3", "group-size=3 does not divide 4 electrodes"),
        ("dspchannels gain=1 gains=2", "choose one"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, stage, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! {stage}")
