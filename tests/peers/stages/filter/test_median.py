import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

import expected
import recordings
from agreement import assert_all_close
from pipelines import TINY_SOURCE


def running_median(x, width, edge):
    if len(x) == 0:
        return x
    return np.median(sliding_window_view(expected.padded(x, width // 2, width // 2, edge), width, axis=0), axis=2)


def test_equals_medfilt_exactly(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    plain, ours = launch.signals(recording.source, f"{shape.source(recording)} ! dspmedian width-frames=9 edge=zeros")
    wanted = np.column_stack([signal.medfilt(column, 9) for column in plain.T])
    np.testing.assert_array_equal(ours, np.where(recording.digital, plain, wanted))


def test_every_class_of_width_is_exact_with_ties(launch):
    random = np.random.default_rng(0)
    streams = [
        recordings.npy(f"in{channels}", random.integers(-spread, spread, (1500, channels)))
        for channels, spread in ((2, 1 << 20), (19, 4))
    ]
    cases = [(recording, width) for recording in streams for width in (1, 3, 5, 7, 9, 11, 25, 27, 65, 255)]
    outputs = launch.signals(
        *(f"{recording.source} block-frames=1100 ! dspmedian width-frames={width}" for recording, width in cases)
    )
    for ours, (recording, width) in zip(outputs, cases, strict=True):
        np.testing.assert_array_equal(ours, running_median(recording.samples, width, "nearest"), f"width {width}")


def test_subtracts_a_baseline_with_each_edge_on_short_streams_too(launch):
    streams = [recordings.spiking(3, frames) for frames in (0, 1, 2, 10, 500)]
    assert_all_close(
        launch,
        [
            (
                recording,
                f"{recording.source} ! dspmedian width-frames=21 subtract=true edge={edge}",
                recording.samples - running_median(recording.samples, 21, edge),
            )
            for recording in streams
            for edge in ("zeros", "nearest", "reflect", "odd")
        ],
    )


def test_an_even_width_is_refused(launch_on_cpu):
    assert "width-frames=4 is not an odd number" in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspmedian width-frames=4")
