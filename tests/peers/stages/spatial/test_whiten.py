import numpy as np

import expected
import recordings
from agreement import assert_close
from pipelines import element
from shapes import SHORT_LENGTHS


def check(launch, recording, source, calibration_s, variants):
    """What it saves equals NumPy's matrix, and what it gives equals the signal times NumPy's matrix."""
    whiteners = [
        element("dspwhiten", calibration=calibration_s, screen=False, save_file=f"matrix{i}.npy", **variant)
        for i, variant in enumerate(variants)
    ]
    outputs = launch.signals(*(f"{source} ! {whitener}" for whitener in whiteners))
    for i, variant in enumerate(variants):
        matrix = expected.whitening_matrix(recording, round(calibration_s * recording.rate_hz), **variant)
        saved = np.load(f"matrix{i}.npy")
        assert (saved.dtype, saved.shape) == (np.float64, matrix.shape)
        assert np.abs(saved - matrix).max() <= expected.TOLERANCE * np.abs(matrix[recording.active]).max()

        active = recording.active
        whitened = recording.samples @ matrix[active].T
        assert np.abs(outputs[i][:, active] - whitened).max() <= expected.TOLERANCE * np.abs(whitened).max()
        np.testing.assert_allclose(outputs[i][:, ~active], recording.samples[:, ~active], rtol=2e-7)


def test_is_local_zca_of_the_first_seconds(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    # Sites three rows apart lie exactly 45 µm from each other.
    check(launch, recording, shape.source(recording), 0.04, [{"neighbours": 32}, {"radius": 45, "epsilon": 0.01}])


def test_takes_all_channels_by_default_and_all_frames_of_a_short_stream(launch):
    recording = recordings.spiking(385, 12000)
    check(launch, recording, recording.source, 2, [{}])


def test_goes_by_index_without_positions(launch):
    recording = recordings.npy("in", recordings.spiking_counts(3000, 20))
    check(launch, recording, recording.source, 2, [{"neighbours": 4}, {"neighbours": 32}, {"radius": 50}])


def test_keeps_a_direction_that_was_silent_while_it_learned(launch):
    noise = np.random.default_rng(0).normal(size=(3000, 4)).astype(np.float32)
    noise[:1500, 1] = noise[:1500, 0]
    recording = recordings.npy("in", noise)
    check(launch, recording, recording.source, 1000 / recording.rate_hz, [{"epsilon": 0.01}])


def test_leaves_analog_inputs_and_digital_words_out(launch):
    recording = recordings.nidq("mixed", recordings.spiking_counts(3000, 7), electrodes=4, analog=2)
    check(launch, recording, recording.source, 2, [{}])


def test_applies_a_matrix_file_to_streams_of_any_length(launch):
    streams = [recordings.spiking(385, frames) for frames in SHORT_LENGTHS]
    active = streams[0].active
    matrix = np.eye(385)
    matrix[np.ix_(active, active)] = np.random.default_rng(0).normal(0, 0.05, (active.sum(), active.sum()))
    np.save("matrix.npy", matrix)
    outputs = launch.signals(*(f"{recording.source} ! dspwhiten matrix-file=matrix.npy" for recording in streams))
    for ours, recording in zip(outputs, streams, strict=True):
        assert_close(ours, recording.samples @ matrix.T, recording, units_change=True)


def test_with_too_little_to_learn_from_it_warns_and_passes_the_data_on(launch):
    streams = [recordings.spiking(64, frames) for frames in (0, 1)]
    run = launch(*(f"{r.source} ! dspwhiten ! dspfilesink location=out{i}.npy" for i, r in enumerate(streams)))
    assert any(warning.startswith("dspwhiten1") for warning in run.warnings)
    for i, recording in enumerate(streams):
        np.testing.assert_array_equal(np.load(f"out{i}.npy"), recording.samples)


def test_warns_under_30_frames_a_neighbour(launch_on_cpu):
    for frames, warnings in [(299, 1), (300, 0)]:
        run = launch_on_cpu(f"{recordings.spiking(64, frames).source} ! dspwhiten neighbours=10 ! fakesink")
        assert len(run.warnings) == warnings


def test_warns_where_float32_cannot_keep_the_tolerance(launch):
    noise = np.random.default_rng(0).normal(size=(3000, 4))
    alike = recordings.npy("alike", noise[:, :1] + 1e-3 * noise)
    [warning] = launch(f"{alike.source} ! dspwhiten ! fakesink").warnings
    assert "raise epsilon" in warning
    assert launch(f"{alike.source} ! dspwhiten epsilon=1e-3 ! fakesink").warnings == []
