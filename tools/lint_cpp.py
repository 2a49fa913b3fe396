"""Runs clang-tidy on all C++ of a build tree, but not again on what has passed before and has not changed since.

A translation unit counts as unchanged while its command, the project's files that it includes, .clang-tidy and the
linter's version are the same. Those that passed are remembered under $XDG_CACHE_HOME/gst-dsp/lint.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gst-dsp/lint"
LINTER = "clang-tidy-19"
# One instruction set shows all of a CPU kernel. GCC has looked for deprecated calls, and Clang finds one inside
# libstdc++ 12's own stable_sort.
MORE_FLAGS = ["-DHWY_COMPILE_ONLY_STATIC", "-Wno-deprecated-declarations"]
# Headers take most of the linter's time, so the stages, which are compiled one by one, are linted together.
LINTED_TOGETHER = "libdsp_registered_stages"


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]
    output: str
    stamp: Path


def included_files(build: Path) -> dict[str, list[Path]]:
    """For each object file, those of the project that went into it."""
    listing = subprocess.run(["ninja", "-C", build, "-t", "deps"], check=True, capture_output=True, text=True).stdout
    files = {}
    for output, lines in re.findall(r"^(\S+): #deps.*\n((?: .*\n)*)", listing, re.MULTILINE):
        paths = {Path(os.path.normpath(build / line.strip())) for line in lines.splitlines()}
        files[output] = sorted(path for path in paths if path.is_relative_to(ROOT) or path.is_relative_to(build))
    return files


def units_of(build: Path) -> list[Unit]:
    setup = subprocess.check_output([LINTER, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    included = included_files(build)
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # The embedded GPU code has nothing to check, the only C file is volk's, and nb_combined.cpp is nanobind's.
        if not entry["file"].endswith(".cpp") or entry["file"].endswith(("_gpu.cpp", "nb_combined.cpp")):
            continue
        words = shlex.split(entry["command"])
        flags = (*(word for word in words[: words.index("-MD")] if word.startswith("-")), *MORE_FLAGS)
        digest = hashlib.sha256(setup + " ".join(flags).encode())
        for path in included[entry["output"]]:
            digest.update(path.name.encode() + path.read_bytes())
        units.append(Unit((build / entry["file"]).resolve(), flags, entry["output"], PASSED / digest.hexdigest()))
    return units


def lint(build: Path, units: list[Unit]) -> bool:
    """The units share their flags."""
    source = units[0].source
    if len(units) > 1:
        source = build / "linted_together.cpp"
        source.write_text("".join(f'#include "{unit.source}"\n' for unit in units))
    command = [LINTER, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--", *units[0].flags]
    done = subprocess.run(command, cwd=build, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
        return False
    for unit in units:
        unit.stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build tree that is up to date")
    build = parser.parse_args().build.resolve()
    PASSED.mkdir(parents=True, exist_ok=True)

    units = units_of(build)
    changed = [unit for unit in units if not unit.stamp.exists()]
    print(f"{len(changed)} of {len(units)} translation units are new or changed", flush=True)
    together = [unit for unit in changed if LINTED_TOGETHER in unit.output]
    jobs = [together] * bool(together) + [[unit] for unit in reversed(changed) if unit not in together]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda job: lint(build, job), jobs))) else 1


if __name__ == "__main__":
    sys.exit(main())
