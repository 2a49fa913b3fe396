"""Sorts recordings on a Dask cluster, one shank or tetrode on each worker.

Every worker needs the package gst-dsp, and must see the recordings and FOLDER under the same paths. The units of
NAME's shank N go to FOLDER/NAME/shankN. If a worker dies, another repeats its shank.
"""

import argparse
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster, as_completed

import gstdsp


def sort_shank(recording: Path, shank: int | None, folder: Path, threads: int) -> list[str]:
    """Returns the warnings, which would otherwise stay in the worker's log."""
    select = "electrodes" if shank is None else f"group:{shank}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(record=True, action="always", category=gstdsp.DspWarning) as caught:
        # A worker may die after it has written the folder and before it has said so.
        gstdsp.sort(recording, folder, select=select, threads=threads, overwrite=True, progress=False)
    return list(dict.fromkeys(str(warning.message) for warning in caught))


def shanks_of(recording: Path) -> list[int | None]:
    groups = {channel.group for channel in gstdsp.read(recording).channels}
    return [None] if None in groups else [*sorted(group for group in groups if group is not None)]


def sort_all(client: Any, recordings: list[Path], folder: Path, threads: int = 0) -> int:
    """Returns the number of shanks that failed. The others are sorted all the same."""
    outputs = {}
    for recording in recordings:
        for shank in shanks_of(recording):
            output = folder.absolute() / recording.name / f"shank{shank or 0}"
            outputs[client.submit(sort_shank, recording.absolute(), shank, output, threads)] = output
    failures = 0
    finished: Any = as_completed
    for job in finished(outputs):
        if error := job.exception():
            failures += 1
            print(f"{outputs[job]}: failed: {error}", file=sys.stderr)
            continue
        for warning in job.result():
            print(f"{outputs[job]}: {warning}", file=sys.stderr)
        print(outputs[job] / "report.html")
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the sortings go")
    parser.add_argument("recordings", nargs="+", type=Path, help="the recordings, each with a single stream")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler (default: start a local cluster)")
    parser.add_argument("--threads", type=int, default=4, help="the CPU threads for each shank (default: 4)")
    options = parser.parse_args()
    outputs = [options.folder / recording.name for recording in options.recordings]
    if taken := [output for output in outputs if output.exists() or outputs.count(output) > 1]:
        parser.error(f"{taken[0]} exists, or would be written twice")

    client: Any = Client
    local: Any = LocalCluster
    workers = max(len(os.sched_getaffinity(0)) // max(options.threads, 1), 1)
    scheduler = options.scheduler or local(
        host="127.0.0.1", n_workers=workers, threads_per_worker=1, dashboard_address=None
    )
    with client(scheduler) as cluster:
        sys.exit(sort_all(cluster, options.recordings, options.folder, options.threads) > 0)


if __name__ == "__main__":
    main()
