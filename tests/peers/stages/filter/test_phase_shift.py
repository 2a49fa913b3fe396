import numpy as np

import recordings
from agreement import assert_close
from pipelines import TINY_SOURCE
from shapes import SHORT_LENGTHS

HALF_TAPS = 12
AMPLITUDE = 30000


def sines(frames, channels, delays_frames=0):
    """One a channel, up to 0.4 of the rate, as sampled `delays_frames` after each frame's time."""
    cycles_per_frame = np.linspace(0.001, 0.4, channels)
    times = np.arange(frames)[:, None] + delays_frames
    return AMPLITUDE * np.sin(2 * np.pi * cycles_per_frame * times + np.arange(channels))


def with_edges_repeated(name, counts):
    edge = HALF_TAPS if len(counts) else 0
    return recordings.neuropixels(name, np.pad(counts, [(edge, edge), (0, 0)], "edge"))


def test_brings_sines_to_the_time_of_the_frame(launch, shape):
    delays = recordings.spiking(shape.channels, 1).delays_frames
    recording = recordings.neuropixels("in", sines(shape.frames, shape.channels, delays).round().astype("<i2"))
    [ours] = launch.signals(f"{shape.source(recording)} ! dspphaseshift")

    assert ours.shape == recording.samples.shape
    error = np.abs(ours / recordings.NEUROPIXELS_GAIN - sines(shape.frames, shape.channels))
    assert error[HALF_TAPS:-HALF_TAPS, recording.electrodes].max() <= 1e-3 * AMPLITUDE
    np.testing.assert_array_equal(ours[:, delays == 0], recording.samples[:, delays == 0].astype("f4"))


def test_ends_repeat_the_edge_frame_whatever_the_blocks(launch, shape):
    counts = recordings.spiking_counts(shape.frames, shape.channels)
    recording = recordings.neuropixels("in", counts)
    longer = with_edges_repeated("longer", counts)
    ours, padded = launch.signals(f"{shape.source(recording)} ! dspphaseshift", f"{longer.source} ! dspphaseshift")
    assert_close(ours, padded[HALF_TAPS:-HALF_TAPS], recording)


def test_short_streams_come_out_whole(launch):
    counts = [recordings.spiking_counts(frames, 385) for frames in SHORT_LENGTHS]
    streams = [recordings.neuropixels(f"in{len(c)}", c) for c in counts]
    longer = [with_edges_repeated(f"longer{len(c)}", c) for c in counts]
    outputs = launch.signals(*(f"{recording.source} ! dspphaseshift" for recording in streams + longer))
    for recording, ours, padded in zip(streams, outputs, outputs[len(streams) :], strict=False):
        assert len(ours) == len(recording.samples)
        assert_close(ours, padded[HALF_TAPS:-HALF_TAPS], recording)


def test_changes_nothing_where_no_delay_is_left(launch):
    delayed = recordings.spiking(64, 1000)
    plain = recordings.nidq("mixed", recordings.spiking_counts(1000, 7), electrodes=4, analog=2)
    once, twice, shifted, unshifted = launch.signals(
        f"{delayed.source} ! dspphaseshift",
        f"{delayed.source} ! dspphaseshift ! dspphaseshift",
        f"{plain.source} ! dspphaseshift",
        plain.source,
    )
    np.testing.assert_array_equal(twice, once)
    np.testing.assert_array_equal(shifted, unshifted)


def test_delays_of_any_size_and_sign_add_to_those_of_the_adc(launch):
    frames, channels = 4000, 9
    delays = recordings.spiking(channels, 1).delays_frames
    recording = recordings.neuropixels("in", sines(frames, channels, delays).round().astype("<i2"))
    added = np.array([0, 1, -1, 0.37, -20.5, 333.25, -700.01, 900, 12.999])
    np.savetxt("delays.txt", added / recordings.RATE_HZ)
    listed = ",".join(map(str, added / recordings.RATE_HZ))
    stages = [f"delays={listed}", "delays-file=delays.txt", f"delays={40.5 / recordings.RATE_HZ}"]
    outputs = launch.signals(*(f"{recording.source} block-frames=777 ! dspphaseshift {stage}" for stage in stages))
    for ours, shift in zip(outputs, [added, added, 40.5], strict=True):
        error = np.abs(ours / recordings.NEUROPIXELS_GAIN - sines(frames, channels, -shift))
        assert error[920:-720].max() <= 1e-3 * AMPLITUDE


def test_delays_that_do_not_fit_are_refused(launch_on_cpu):
    assert "2 numbers, but 4 channels" in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspphaseshift delays=0,1")
    assert "the limit is 4 GiB" in launch_on_cpu.refusal(f"{TINY_SOURCE} ! dspphaseshift delays=1e9")
