"""dspblock cuts a stream into buffers of one size."""

import re

import numpy as np
import pytest

import recordings
from pipelines import TINY_SOURCE


@pytest.mark.parametrize("coming", [7, 64, 1000])
def test_block_gives_each_buffer_the_same_frames(launch, coming):
    recording = recordings.npy("in", np.arange(3000).reshape(-1, 3))
    chain = f"{recording.source} block-frames={coming} ! dspblock block-frames=64"
    log = launch(f"-v {chain} ! fakesink silent=false").stdout
    assert [int(size) // 12 for size in re.findall(r"chain .*?\((\d+) bytes", log)] == [64] * 15 + [40]
    np.testing.assert_array_equal(launch.signals(chain)[0], recording.samples)


@pytest.mark.parametrize(
    ("stage", "cause"),
    [("dspblock block-frames=2000000000", "the limit is 4 GiB")],
)
def test_what_cannot_work_is_refused_by_name(launch_on_cpu, stage, cause):
    assert cause in launch_on_cpu.refusal(f"{TINY_SOURCE} ! {stage}")
