"""Detects spikes on a Dask cluster, by splitting each recording into time ranges that are processed in parallel.

The result is the same as from one pass over the recording. The whitening matrix and the noise levels are learned once,
from the recording's start, and used for all its ranges. Each range is read with a margin in which the filters settle.
If a worker dies, another repeats its range. Every worker needs gst-dsp, and must see the recordings under the same
paths. The spikes of NAME.bin are written to NAME.spikes.npy in the working directory.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

CLEANING = "! dspphaseshift ! dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference"
# The band-pass's impulse response decays within 25 ms.
MARGIN_S = 0.1
Learned = dict[str, bytes]


def launch(recording: Path, rest: str, folder: str) -> list[str]:
    """Returns the warnings."""
    quoted = str(recording).replace("\\", "\\\\").replace('"', '\\"')
    command = ["gst-launch-1.0", "-q", "dspfilesrc", f'location="{quoted}"', *rest.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{recording}: {done.stderr}")
    return [f"{recording}: {line.split(': ', 2)[2]}" for line in done.stderr.splitlines() if line.startswith("WARNING")]


def learn(recording: Path) -> tuple[Learned, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        # The elements learn from the whole recording, however little of it is processed.
        learning = "! dspwhiten neighbours=32 save-file=matrix.npy ! dspdetect save-file=noise.npy ! fakesink"
        warnings = launch(recording, f"stop=0.1 {CLEANING} {learning}", folder)
        return {path.name: path.read_bytes() for path in Path(folder).glob("*.npy")}, warnings


def detect(
    recording: Path, start_s: float, stop_s: float, learning: tuple[Learned, list[str]]
) -> tuple[NDArray[Any], list[str]]:
    learned, warnings = learning
    with tempfile.TemporaryDirectory() as folder:
        for name, content in learned.items():
            Path(folder, name).write_bytes(content)
        detection = (
            "! dspwhiten matrix-file=matrix.npy ! dspdetect noise-file=noise.npy ! dspeventsink location=out.npy"
        )
        said = launch(recording, f"start={start_s} stop={stop_s} margin={MARGIN_S} {CLEANING} {detection}", folder)
        events: NDArray[Any] = np.load(Path(folder, "out.npy"))
        return events, warnings + said


def ranges_of(recording: Path, range_s: float) -> list[tuple[float, float]]:
    """The start and stop of each range, in seconds. The last stop is 0, which means the end of the recording."""
    stream = json.loads(subprocess.check_output(["gst-dsp-info", "--json", recording]))["streams"][0]
    count = max(math.floor(stream["frames"] / stream["rate"] / range_s), 1)
    return [(index * range_s, (index + 1) * range_s if index + 1 < count else 0) for index in range(count)]


def find_spikes(client: Any, recordings: list[Path], range_s: float) -> list[NDArray[Any]]:
    parts = []
    for recording in map(Path.absolute, recordings):
        learned = client.submit(learn, recording)
        parts.append([client.submit(detect, recording, *span, learned) for span in ranges_of(recording, range_s)])
    results = client.gather(parts)
    for warning in dict.fromkeys(warning for ranges in results for _, warnings in ranges for warning in warnings):
        print(warning, file=sys.stderr)
    return [np.concatenate([events for events, _ in ranges]) for ranges in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path, help="the recordings, each with a single stream")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler (default: start a local cluster)")
    parser.add_argument("--range", type=float, default=60, help="the length of a range, in seconds (default: 60)")
    options = parser.parse_args()
    outputs = [Path(recording.with_suffix(".spikes.npy").name) for recording in options.recordings]
    if taken := [output for output in outputs if output.exists() or outputs.count(output) > 1]:
        parser.error(f"{taken[0]} exists, or would be written twice")

    client: Any = Client
    local: Any = LocalCluster
    with client(options.scheduler or local(host="127.0.0.1", threads_per_worker=1, dashboard_address=None)) as cluster:
        for output, events in zip(outputs, find_spikes(cluster, options.recordings, options.range), strict=True):
            np.save(output, events)
            print(f"{output}: {len(events)} spikes")


if __name__ == "__main__":
    main()
