"""Seeded random pipelines on recordings with gaps, offsets, and dead and saturated stretches.

Marks at known frames must come out at their true times, and what is written must read back.
"""

import numpy as np
import pytest

import lab_files
from agreement import places

RATE, CHANNELS, SEGMENT, DEPTH = 30000, 6, 9000, 3000
# None of these delays the signal.
STAGES = [
    "dspiir highpass=200 zero-phase=true",
    "dspfir highpass=200 taps=301",
    "dspfir lowpass=5000 taps=31",
    "dspmedian width-frames=3",
    "dspmath factor=0.5",
    "dspreference",
    "dspwhiten neighbours=1",
    "dspselect keep=all",
    "dspblock block-frames=700",
    "queue",
]


def record(random):
    """An Open Ephys recording of three segments. Returns its source and the marks' frames."""
    starts = np.r_[0, np.cumsum(SEGMENT + random.integers(1, 5000, 2))]
    frames = (starts[:, None] + np.arange(SEGMENT)).ravel()
    counts = random.normal(random.uniform(-9000, 9000, CHANNELS), 20, (len(frames), CHANNELS))
    marks = (starts[:, None] + [1500, 4500, 7500] + random.integers(0, 200, (3, 3))).ravel()
    counts[:, 0] -= DEPTH * np.exp(-((frames[:, None] - marks) ** 2) / 40).sum(axis=1)
    for channel, value in [(1, 0), (2, 32767), (3, -32768)]:
        first = random.integers(3) * SEGMENT + random.choice([2800, 5800])
        counts[first : first + random.integers(40, 600), channel] = value
    channels = [(f"CH{index}", 0.195, "uV") for index in range(CHANNELS)]
    folder = lab_files.open_ephys("node", counts.round(), channels)
    [numbers] = folder.glob("**/sample_numbers.npy")
    np.save(numbers, frames + 12345)
    np.save(numbers.with_name("timestamps.npy"), frames / RATE)
    return f"dspfilesrc location={folder}", marks


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow("vulkan")
def test_times_stay_true_and_a_copy_gives_the_events_of_its_original(launch, seed):
    random = np.random.default_rng(seed)
    source, marks = record(random)
    stages = " ! ".join([*random.choice(STAGES, 3, replace=False), "dspiir highpass=300 zero-phase=true"])
    copy, detect = f"copy.{random.choice(['npy', 'dat', 'zarr', 'wav'])}", "dspdetect threshold=12 exclude=0.01"
    launch(f"{source} block-frames={random.integers(50, 9000)} ! dspfilesink location={copy}")
    original, copied = launch.events(
        *(f"{one} ! {stages} ! {detect}" for one in (source, f"dspfilesrc location={copy}"))
    )

    assert places(copied) == places(original)
    assert original["channel"].tolist() == [0] * len(marks)
    np.testing.assert_allclose(original["frame"], marks, atol=1)
