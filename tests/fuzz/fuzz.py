"""Runs libFuzzer on each parser, from seeds that it writes itself. `tests/sanitize fuzz` builds for it and runs it.

The corpus grows from run to run in FOLDER/PARSER, beside the log and any input that a finding came from.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

from seeds import PARSERS, write_seeds

# The processor time is read between slices, so a busy machine shortens nothing.
SLICE_S = 30


def fuzz(parser, seeds, folder, seconds):
    """Whether it found nothing."""
    corpus, log = folder / parser / "corpus", folder / parser / "log.txt"
    corpus.mkdir(parents=True, exist_ok=True)
    files = shutil.copytree(seeds, seeds.with_name(parser))
    for index, target in enumerate(PARSERS[parser]):
        (corpus / f"seed{index}").write_bytes(bytes([index]) + (files / target.split(":")[1]).read_bytes())

    used_s, status = 0, 0
    with log.open("w") as output:
        while used_s < seconds and status == 0:
            command = [
                *("fuzz-parsers", corpus, f"-artifact_prefix={corpus.parent}/", "-timeout=60", "-malloc_limit_mb=1024"),
                # A short run, as in CI, always sets out the same way.
                f"-seed={1 + int(used_s)}",
                f"-max_total_time={min(SLICE_S, int(seconds - used_s) + 1)}",
                *(f"--{target}" for target in PARSERS[parser]),
            ]
            process = subprocess.Popen(command, cwd=files, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            used_s += usage.ru_utime + usage.ru_stime
    said = log.read_text(errors="replace")
    runs = sum(map(int, re.findall(r"Done (\d+) runs", said)))
    print(f"{parser}: {runs} inputs in {used_s:.0f} s", said[-6000:] if status else "", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser("tests/sanitize fuzz", description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=600, help="of processor time for each [%(default)s]")
    parser.add_argument("--parsers", default=",".join(PARSERS), help="[%(default)s]")
    options = parser.parse_args()
    # Each input becomes a file.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        seeds = Path(scratch, "seeds")
        seeds.mkdir()
        with chdir(seeds):
            write_seeds()
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            folder, names = options.folder.resolve(), options.parsers.split(",")
            are_clean = list(pool.map(lambda name: fuzz(name, seeds, folder, options.seconds), names))
    sys.exit(not all(are_clean))


if __name__ == "__main__":
    main()
