"""NaN and infinity are lost samples."""

import numpy as np
import pytest

import recordings
from peers import peer


@pytest.mark.parametrize("dtype", ["<f4", "<f8"])
def test_a_lost_sample_holds_the_last_value_or_the_first_whatever_the_blocks(launch, dtype):
    random = np.random.default_rng(0)
    x = random.integers(4990, 5010, (700, 19)).astype(float)
    x[random.random(x.shape) < 0.002] = np.nan
    x[:150, 0] = x[200:500, 18] = x[:, 5] = x[0] = np.nan
    wanted = peer("pandas").DataFrame(x).ffill().bfill().fillna(0)
    x[300:310, 18] = -np.inf
    np.save("in.npy", x.astype(dtype))
    sources = [
        f"dspfilesrc location=in.npy rate={rate} block-frames={size}" for rate in (200, 9000) for size in (7, 700)
    ]
    for ours in launch.signals(*(f"{source} ! dspupload" for source in sources)):
        np.testing.assert_array_equal(ours, wanted)


def test_a_long_block_of_one_channel(launch):
    x = np.arange(80000.0)[:, None]
    x[30000:70000] = np.nan
    [ours] = launch.signals(f"{recordings.npy('in', x).source} block-frames=80000 ! dspupload")
    np.testing.assert_array_equal(ours, np.where(np.isnan(x), 29999, x))


def test_lost_samples_on_an_offset_make_no_spikes(launch):
    x = np.random.default_rng(0).normal(5000, 10, (9000, 2))
    x[:100, 0] = x[5000:5010] = np.nan
    [ours] = launch.events(f"{recordings.npy('in', x).source} ! dspiir highpass=300 ! dspdetect threshold=7")
    assert len(ours) == 0
