"""Finds the spikes of recordings on a Dask cluster, range by range, with the result of one run over each.

Each recording's whitening matrix and noise levels are learned once, from its start. Every range then gets them, and a
margin that covers the filters' decay. A range whose worker dies is done again by another. The workers need gst-dsp,
and the recordings under the same paths. The events of NAME.bin go to NAME.spikes.npy in the working directory.
"""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

CLEANING = "! dspphaseshift ! dspiir highpass=300 lowpass=6000 zero-phase=true ! dspreference"
# The band-pass forgets within 25 ms.
MARGIN_S = 0.1
CALIBRATION_S = 2
Learned = dict[str, bytes]


def launch(recording: Path, rest: str, folder: str) -> None:
    quoted = str(recording).replace("\\", "\\\\").replace('"', '\\"')
    command = ["gst-launch-1.0", "-q", "dspfilesrc", f'location="{quoted}"', *rest.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{recording}: {done.stderr}")


def learn(recording: Path) -> Learned:
    with tempfile.TemporaryDirectory() as folder:
        # Flat stretches do not count towards the calibration, so it may need more than its own length.
        learning = "! dspwhiten neighbours=32 save-file=matrix.npy ! dspdetect save-file=noise.npy ! fakesink"
        launch(recording, f"stop={3 * CALIBRATION_S} {CLEANING} {learning}", folder)
        return {path.name: path.read_bytes() for path in Path(folder).glob("*.npy")}


def detect(recording: Path, start_s: float, stop_s: float, learned: Learned) -> NDArray[Any]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in learned.items():
            Path(folder, name).write_bytes(content)
        detection = (
            "! dspwhiten matrix-file=matrix.npy ! dspdetect noise-file=noise.npy ! dspeventsink location=out.npy"
        )
        launch(recording, f"start={start_s} stop={stop_s} margin={MARGIN_S} {CLEANING} {detection}", folder)
        events: NDArray[Any] = np.load(Path(folder, "out.npy"))
        return events


def ranges_of(recording: Path, range_s: float) -> list[tuple[float, float]]:
    """The last one runs to the end."""
    stream = json.loads(subprocess.check_output(["gst-dsp-info", "--json", recording]))["streams"][0]
    count = max(math.floor(stream["frames"] / stream["rate"] / range_s), 1)
    return [(index * range_s, (index + 1) * range_s if index + 1 < count else 0) for index in range(count)]


def find_spikes(client: Any, recordings: list[Path], range_s: float) -> list[NDArray[Any]]:
    parts = []
    for recording in map(Path.absolute, recordings):
        learned = client.submit(learn, recording)
        parts.append([client.submit(detect, recording, *span, learned) for span in ranges_of(recording, range_s)])
    return [np.concatenate(events) for events in client.gather(parts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path, help="files that each hold one stream")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler [a cluster on this machine]")
    parser.add_argument("--range", type=float, default=60, help="the length of a range, in seconds [60]")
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
