"""Our elements beside GStreamer's own."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import expected
import recordings
from agreement import assert_close, assert_events
from pipelines import caps
from project import ROOT
from stock import require_stock

FILTER = "dspiir highpass=300 lowpass=6000 zero-phase=true"
APPSRC = str(ROOT / "tests/peers/chains/appsrc.py")


@pytest.mark.parametrize("origin", ["rawaudioparse", "wavparse", "filesrc", "appsrc"])
@pytest.mark.slow("vulkan")
def test_a_stock_source_gives_what_dspfilesrc_gives(launch, origin):
    require_stock(origin)
    channels = {"rawaudioparse": 8, "wavparse": 16}.get(origin, 385)
    counts = recordings.spiking_counts(9000, channels)
    counts.tofile("in.raw")
    wavfile.write("in.wav", 30000, counts)
    ours = f"dspfilesrc location=in.raw channels={channels} rate=30000 gain={1 / 32768}"
    stock = {
        "rawaudioparse": f"filesrc location=in.raw ! rawaudioparse num-channels={channels} sample-rate=30000",
        "wavparse": "filesrc location=in.wav ! wavparse",
        "filesrc": f"filesrc location=in.raw ! {caps('S16LE', channels)}",
        "appsrc": f"appsrc name=feed format=time caps={caps('S16LE', channels)}",
    }[origin]

    chains = [
        f"{source} ! {FILTER} ! tee name={name} ! queue ! dspfilesink location={name}.npy "
        f"{name}. ! queue ! dspdetect screen=false ! dspeventsink location={name}-events.npy"
        for name, source in [("ours", ours), ("stock", stock)]
    ]
    options = {"program": [sys.executable, APPSRC, "in.raw", str(2 * channels)]} if origin == "appsrc" else {}
    assert launch(*chains, **options).warnings == []

    recording = recordings.bare(ours, counts / 32768)
    filtered = recording.holding(expected.iir(recording, 300, 6000, zero_phase=True))
    must, may = expected.events(filtered, expected.noise(filtered))
    assert must
    for name in ("ours", "stock"):
        assert_close(np.load(f"{name}.npy"), filtered.samples, recording)
        assert_events(np.load(f"{name}-events.npy"), must, may, filtered)


def test_audiotestsrc_links_through_to_wavenc(launch):
    require_stock("wavenc")
    source = f"audiotestsrc wave=square num-buffers=10 ! {caps('F32LE', 2, 44100)}"
    launch(
        f"{source} ! filesink location=in.raw", f"{source} ! dspiir lowpass=1000 ! wavenc ! filesink location=out.wav"
    )
    recording = recordings.bare(source, np.fromfile("in.raw", "<f4").reshape(10240, 2), 44100)
    rate_hz, ours = wavfile.read("out.wav")
    assert rate_hz == 44100
    assert_close(ours, expected.iir(recording, lowpass=1000), recording)


@pytest.mark.parametrize("sink", ["dspfilesink location=out.npy", "filesink location=out.raw"])
def test_a_tee_with_default_queues_runs_to_its_end(launch, sink):
    # The detector holds two seconds back, which is more than a queue takes.
    recording = recordings.spiking(8, 150000, offset=0)
    launch(
        f"{recording.source} block-frames=250 ! dspupload ! tee name=t ! queue ! {sink}",
        "t. ! queue ! dspdetect screen=false ! dspeventsink location=events.npy",
    )
    ours = np.load("out.npy") if sink.endswith("npy") else np.fromfile("out.raw", "<f4").reshape(-1, 8)
    np.testing.assert_array_equal(ours, recording.samples)
    assert_events(np.load("events.npy"), *expected.events(recording, expected.noise(recording, 60000)), recording)


def test_a_stock_sink_prerolls_while_another_branch_holds_seconds_back(launch):
    recording = recordings.spiking(8, 150000)
    launch(
        f"{recording.source} block-frames=250 ! tee name=t ! queue ! filesink location=counts.raw",
        "t. ! queue ! dspwhiten ! filesink location=white.raw",
    )
    sizes = [Path(name).stat().st_size for name in ("counts.raw", "white.raw")]
    assert sizes == [2 * recording.samples.size, 4 * recording.samples.size]


def test_behind_concat_every_stage_knows_the_channels_of_every_file(launch):
    recording = recordings.neuropixels("in", recordings.spiking_counts(2000, 9), sync_words=1)
    stages = "dspiir highpass=300 zero-phase=true ! dspreference ! dspmedian"
    [once] = launch.signals(f"{recording.source} ! {stages}")
    launch(f"concat name=both ! {stages} ! dspfilesink location=twice.npy", *[f"{recording.source} ! both."] * 2)
    np.testing.assert_array_equal(once[:, 8], recording.samples[:, 8])
    np.testing.assert_array_equal(np.load("twice.npy"), np.vstack([once, once]))
