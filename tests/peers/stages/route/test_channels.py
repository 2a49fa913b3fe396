"""dspchannels, dspselect and dspblock, which compute nothing."""

import re

import numpy as np
import pytest

import recordings
from agreement import assert_near
from pipelines import TINY_SOURCE, caps


def test_select_reorders_exactly(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    order = np.random.default_rng(0).integers(0, shape.channels, shape.channels + 2)
    np.savetxt("map.csv", order, "%d")
    plain, ours = launch.signals(recording.source, f"{shape.source(recording)} ! dspselect map-file=map.csv")
    np.testing.assert_array_equal(ours, plain[:, order])


def test_lists_take_indices_names_patterns_kinds_and_groups_in_the_order_given(launch):
    recording = recordings.spiking(385, 50)
    index = np.arange(385)
    choices = {
        "keep=7,2-4,SY0,AP1": [7, 2, 3, 4, 384, 1],
        "keep=digital,group:1": [384, *range(96, 192)],
        "keep=AP38?": [380, 381, 382, 383],
        "drop=unusable,digital,0": index[recording.active][1:],
        "keep=0-9 drop=3-8": [0, 1, 2, 9],
        "rename=AP3=Cz,0=Fz ! dspselect keep=Cz,Fz": [3, 0],
        "! audio/x-raw,channels=2": [0, 1],
    }
    plain, *outputs = launch.signals(
        recording.source, *(f"{recording.source} ! dspselect {choice}" for choice in choices)
    )
    for ours, wanted in zip(outputs, choices.values(), strict=True):
        np.testing.assert_array_equal(ours, plain[:, wanted])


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


@pytest.mark.parametrize("coming", [7, 64, 1000])
def test_block_gives_each_buffer_the_same_frames(launch, coming):
    recording = recordings.npy("in", np.arange(3000).reshape(-1, 3))
    chain = f"{recording.source} block-frames={coming} ! dspblock block-frames=64"
    log = launch(f"-v {chain} ! fakesink silent=false").stdout
    assert [int(size) // 12 for size in re.findall(r"chain .*?\((\d+) bytes", log)] == [64] * 15 + [40]
    np.testing.assert_array_equal(launch.signals(chain)[0], recording.samples)


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ("dspselect keep=4", "names channel 4, but the last is 3"),
        ("dspselect keep=Cz", "no channel is Cz"),
        ("dspselect keep=digital", "leave none of the 4 channels"),
        ("dspselect rename=Cz=Fz", "rename has Cz=Fz"),
        ("dspselect map-file=map.txt", "holds 1.5, but the channels are 0 to 3"),
        ("dspchannels names=a,b", "2 names, but there are 4 channels"),
        ("dspchannels group-size=3", "group-size=3 does not divide 4 electrodes"),
        ("dspchannels gain=1 gains=2", "choose one"),
        ("dspblock block-frames=2000000000", "the limit is 4 GiB"),
    ],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, folder, stage, cause):
    (folder / "map.txt").write_text("0 1.5")
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! {stage}")
