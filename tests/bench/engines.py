"""Times our elements on the CPU beside other stream engines: GNU Radio, and GStreamer's own audio filters.

Each reads float32 from cached files in its own layout, runs the same filter on all the threads that it cares to use,
and drops the result. Times are the stream's, without the start of the process, and the best of several. GNU Radio gets
the quicker of its two FIR blocks. A further run keeps channel 0, for the largest difference relative to the peak.
"""

import argparse
import json
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from scipy import linalg, signal

from meter import stream_seconds
from pipelines import SYSTEM_PYTHON, Launcher
from report import check_agreement, print_header, print_host, print_row
from stage_case import RATE_HZ

GNU_RADIO = [SYSTEM_PYTHON, str(Path(__file__).parent / "peer_programs/gnu_radio.py")]
AUDIO_FIR = [SYSTEM_PYTHON, str(Path(__file__).parent / "peer_programs/audio_fir.py")]
TAPS = signal.firwin(63, 3000, fs=RATE_HZ)
RUNS = 3
launch = Launcher("cpu")


def write_noise(channels, samples):
    x = np.random.default_rng(0).standard_normal((samples // channels, channels), "f4")
    x.tofile("interleaved.f32")
    return x


def source(channels, location="interleaved.f32", sample_format="F32LE"):
    return f"dspfilesrc location={location} format={sample_format} channels={channels} rate={RATE_HZ} progress=false"


def time_ours(channels, stage):
    """The seconds, and channel 0."""
    line = f"{source(channels)} ! {stage}"
    seconds = min(run_line(f"{line} ! fakesink") for _ in range(RUNS))
    return seconds, launch.signals(f"{line} ! dspselect keep=0")[0][:, 0]


def time_gnu_radio(channels, blocks, arguments):
    def run(block, *output):
        return float(subprocess.check_output([*GNU_RADIO, str(channels), block, json.dumps(arguments), *output]))

    seconds, block = min((run(block), block) for block in blocks for _ in range(RUNS))
    run(block, "theirs.f32")
    return f"GNU Radio's {block}", seconds, np.fromfile("theirs.f32", "f4")


def run_line(line):
    return stream_seconds(launch(line))


def run_with_taps(line):
    return float(launch(program=[*AUDIO_FIR, line, json.dumps(list(TAPS))]).stdout)


def time_stock(channels, stage, run=run_line):
    line = f"{source(channels)} ! {stage}"
    seconds = min(run(f"{line} ! fakesink") for _ in range(RUNS))
    run(f"{line} ! filesink location=theirs.f32")
    return stage.split()[0], seconds, np.fromfile("theirs.f32", "f4")[::channels]


def sections_of_stock(stage, poles):
    """Its design is none of SciPy's, so the filter is found from its impulse response, by Prony's method."""
    signal.unit_impulse(400).tofile("impulse.f64")
    launch(f"{source(1, 'impulse.f64', 'F64LE')} ! {stage} ! filesink location=response.f64")
    response = np.fromfile("response.f64")
    lagged = linalg.toeplitz(response, np.zeros(poles + 1))
    a = np.r_[1, linalg.lstsq(lagged[poles + 1 :, 1:], -response[poles + 1 :])[0]]
    return signal.tf2sos(lagged[: poles + 1] @ a, a)


def compare(name, x, stage, peer, lag_frames=0):
    (ours_s, ours), (peer_name, theirs_s, theirs) = time_ours(x.shape[1], stage), peer
    middle = np.arange(1000, len(ours) // 2)
    difference = np.abs(ours[middle] - theirs[middle + lag_frames]).max() / np.abs(ours).max()
    speeds = [f"{x.size / seconds / 1e6:.0f}" for seconds in (ours_s, theirs_s)]
    print_row(name, str(x.shape[1]), speeds[0], peer_name, speeds[1], f"{theirs_s / ours_s:.1f}", f"{difference:.0e}")
    check_agreement(f"{name}, beside {peer_name}", difference)


def against_gnu_radio(samples, channels=64):
    x = write_noise(channels, samples)
    for channel in range(channels):
        x[:, channel].copy().tofile(f"channel{channel}.f32")
    fir = ["fir_filter_fff", "fft_filter_fff"]
    b, a = signal.butter(5, [300, 6000], "bandpass", fs=RATE_HZ)
    anti_alias = signal.firwin(61, 1 / 3, window=("kaiser", 5))
    compare(
        "FIR, 63 taps",
        x,
        "dspfir lowpass=3000 taps=63 zero-phase=false edge=zeros",
        time_gnu_radio(channels, fir, [1, list(TAPS)]),
    )
    recursive = time_gnu_radio(channels, ["iir_filter_ffd"], [list(b), list(a), False])
    compare("band-pass, order 5", x, "dspiir highpass=300 lowpass=6000 initial=rest", recursive)
    compare("decimation by 3", x, "dspresample down=3", time_gnu_radio(channels, fir, [3, list(anti_alias)]), 10)


def against_stock(samples, channels):
    x = write_noise(channels, samples)
    chebyshev = "audiochebband lower-frequency=2000 upper-frequency=6000 poles=8"
    np.save("sos.npy", sections_of_stock(chebyshev, 8))
    compare("band-pass, 8 poles", x, "dspiir sos-file=sos.npy initial=rest", time_stock(channels, chebyshev))
    convolution = time_stock(channels, "audiofirfilter name=fir", run_with_taps)
    compare("FIR, 63 taps", x, "dspfir lowpass=3000 taps=63 zero-phase=false edge=zeros", convolution)


def main():
    parser = argparse.ArgumentParser("tests/bench/run engines", description=__doc__)
    parser.add_argument("--samples", type=int, default=1 << 26, help="in all channels together [%(default)s]")
    samples = parser.parse_args().samples
    print_host()
    has_gnu_radio = subprocess.run([GNU_RADIO[0], "-c", "import gnuradio.gr"], capture_output=True).returncode == 0
    if not has_gnu_radio:
        print("Without GNU Radio: install Debian's gnuradio.")
    print_header("Filter", "Channels", "Million samples a second", "Peer", "The peer's", "Times as fast", "Difference")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if has_gnu_radio:
            against_gnu_radio(samples)
        for channels in (32, 2):
            against_stock(samples, channels)


if __name__ == "__main__":
    main()
