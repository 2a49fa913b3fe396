"""Prints what the benchmarks find as Markdown."""

import os
import re
import tempfile
from contextlib import chdir
from pathlib import Path

from pipelines import why_unusable

CORES = len(os.sched_getaffinity(0))


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def check_agreement(name, difference, most=1e-3):
    """Ends a benchmark whose two sides did different work.

    The usual bound leaves room for a peer's float32 recursion and for TF32. The tests hold ours to its own tolerance.
    """
    if not difference <= most:
        raise SystemExit(f"{name}: the outputs differ by {difference:.1e}, which is more than {most:.0e}.")


def print_host():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else os.uname().machine}, {CORES} cores.")


def run_in_scratch_folder(benchmark, parser):
    """Names the host, and calls `benchmark` with the parsed options, in a folder that is removed afterwards."""
    options = parser.parse_args()
    print_host()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        benchmark(options)


def usable_backends(names):
    """Says why each of the others is left out."""
    usable = []
    for backend in names.split(","):
        if reason := why_unusable(backend):
            print(f"Without {backend}: {reason}")
        else:
            usable.append(backend)
    if not usable:
        raise SystemExit("None of --backends is usable.")
    return usable
