import pytest

import expected
import recordings
from agreement import assert_close
from pipelines import element
from shapes import SHORT_LENGTHS

SPIKE_BAND = {"highpass": 300, "lowpass": 6000}
MODES = [{}, {"initial": "rest"}, {"zero_phase": True}]


def check(launch, cases):
    outputs = launch.signals(*(f"{source} ! {element('dspiir', **settings)}" for _, source, settings in cases))
    for ours, (recording, source, settings) in zip(outputs, cases, strict=True):
        print(source, settings)
        assert_close(ours, expected.iir(recording, **settings), recording)


def test_equals_sosfilt_and_sosfiltfilt(launch, shape):
    recording = recordings.spiking(shape.channels, shape.frames)
    check(launch, [(recording, shape.source(recording), SPIKE_BAND | mode) for mode in MODES])


def test_short_streams_come_out_whole(launch):
    streams = [recordings.spiking(channels, frames) for channels in (3, 385) for frames in SHORT_LENGTHS]
    check(launch, [(recording, recording.source, SPIKE_BAND | mode) for recording in streams for mode in MODES])


@pytest.mark.parametrize("mode", MODES, ids=["steady", "rest", "zero-phase"])
def test_designs_equal_butter_on_large_offsets(launch, mode):
    designs = [
        {"highpass": 300, "order": 1},
        {"highpass": 300, "order": 3},
        {"highpass": 0.5, "order": 2},
        {"lowpass": 10, "order": 4},
        {"lowpass": 14000, "order": 7},
        {"highpass": 0.5, "lowpass": 300, "order": 3},
        {"highpass": 100, "lowpass": 250, "order": 2},
        {"highpass": 300, "lowpass": 9000, "order": 12},
    ]
    recording = recordings.spiking(5, 40000, offset=20000)
    check(launch, [(recording, f"{recording.source} block-frames=7001", design | mode) for design in designs])


def test_filters_analog_inputs_and_passes_digital_words(launch):
    recording = recordings.nidq("mixed", recordings.spiking_counts(3000, 7), electrodes=4, analog=2)
    check(launch, [(recording, recording.source, SPIKE_BAND | mode) for mode in MODES])
