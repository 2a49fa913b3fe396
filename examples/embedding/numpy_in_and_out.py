"""Passes a NumPy array through gst-dsp, and gets arrays back: the filtered signal, and its spikes.

    python3 numpy_in_and_out.py COUNTS.npy RATE MICROVOLTS_PER_COUNT

COUNTS.npy is an int16 array of frames by channels, and RATE is in Hz. The script writes filtered.npy and spikes.npy. It
needs PyGObject, and the typelib GstDsp-1.0 that is installed with gst-dsp.
"""

import sys
from typing import Any

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_versions({"Gst": "1.0", "GstAudio": "1.0", "GstDsp": "1.0"})
from gi.repository import Gst, GstAudio, GstDsp  # noqa: E402

LINE = """appsrc name=input format=time ! dspiir highpass=300 lowpass=6000 zero-phase=true ! tee name=band
    band. ! queue ! appsink name=signal sync=false async=false wait-on-eos=false
    band. ! queue ! dspdetect threshold=6 ! appsink name=spikes sync=false async=false wait-on-eos=false"""
BLOCK_FRAMES = 4096


def table_event(channels: int, gain: float) -> Gst.Event:
    electrode = GstDsp.Channel.init()
    electrode.gain, electrode.unit = gain, "uV"
    return GstDsp.ChannelTable.new(GstAudio.AudioFormat.S16LE, [electrode] * channels).to_event()


def samples_of(sink: Gst.Element) -> list[Gst.Sample]:
    return list(iter(lambda: sink.emit("pull-sample"), None))


def signal_in(sample: Gst.Sample) -> NDArray[np.float32]:
    buffer = sample.get_buffer()
    return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.float32)


def spikes_in(sample: Gst.Sample) -> list[tuple[int, int, float]]:
    events = GstDsp.Events.new(sample)
    spikes = (events.get_event(index)[1] for index in range(events.get_n_events()))
    return [(spike.frame, spike.channel, spike.amplitude) for spike in spikes]


def last_message(bus: Gst.Bus) -> Gst.Message:
    """Waits for the end of the stream or an error, and prints each warning once."""
    kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING
    printed = set()
    while (message := bus.timed_pop_filtered(Gst.CLOCK_TIME_NONE, kinds)).type == Gst.MessageType.WARNING:
        if (words := message.parse_warning()[0].message) not in printed:
            printed.add(words)
            print(words, file=sys.stderr)
    return message


def process(counts: NDArray[np.int16], rate_hz: int, gain: float) -> tuple[NDArray[np.float32], NDArray[Any]]:
    channels = counts.shape[1]
    pipeline = Gst.parse_launch(LINE)
    source = pipeline.get_by_name("input")
    caps = f"audio/x-raw,format=S16LE,layout=interleaved,channels={channels},rate={rate_hz}"
    source.props.caps = Gst.Caps.from_string(caps)
    pipeline.set_state(Gst.State.PLAYING)
    try:
        source.send_event(table_event(channels, gain))
        for first in range(0, len(counts), BLOCK_FRAMES):
            source.emit("push-buffer", Gst.Buffer.new_wrapped(counts[first : first + BLOCK_FRAMES].tobytes()))
        source.emit("end-of-stream")
        last = last_message(pipeline.get_bus())
        if last.type == Gst.MessageType.ERROR:
            raise last.parse_error()[0]
        signal = np.concatenate([signal_in(sample) for sample in samples_of(pipeline.get_by_name("signal"))])
        spikes = [spike for sample in samples_of(pipeline.get_by_name("spikes")) for spike in spikes_in(sample)]
    finally:
        pipeline.set_state(Gst.State.NULL)
    return signal.reshape(-1, channels), np.array(spikes, [("frame", "i8"), ("channel", "i4"), ("amplitude", "f4")])


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    Gst.init(None)
    signal, spikes = process(np.load(sys.argv[1]).astype("<i2", casting="safe"), int(sys.argv[2]), float(sys.argv[3]))
    np.save("filtered.npy", signal)
    np.save("spikes.npy", spikes)


if __name__ == "__main__":
    main()
