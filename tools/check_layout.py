"""Holds the tree to the layout of docs/architecture.md. Prints each breach, and fails if there is one."""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Each may include only itself and those before it.
LAYERS = [
    "kernels/",
    *(f"core/{name}/" for name in ("base", "device", "signal", "design", "io", "engine", "primitives")),
    *(f"core/sort/{name}" for name in ("model/", "match/", "learn/", "live/", "")),
    "core/stages/base/",
    "core/stages/",
    "core/scope/",
    "core/gate/",
    "core/run/",
    "python/core/",
    *(f"gst/{name}/" for name in ("dsp", "base", "elements", "tools", "batch")),
]
MAX_UNITS = 21
# Where a pattern may not stand, with the places that are exempt, and the reason.
BANS = [
    (r'#include "\.\.?/', ("kernels/", "core/", "gst/"), (), "give the path from the root"),
    (r"#include <(gst/|glib)", ("kernels/", "core/"), (), "the core knows nothing of GStreamer"),
    (
        r"#include <(sys/|linux/|(unistd|fcntl|dlfcn|pthread|sched|fnmatch|poll|signal|spawn|dirent|glob|netdb)\.h)",
        ("kernels/", "core/", "gst/"),
        ("core/base/os/",),
        "calls of the operating system belong in core/base/os",
    ),
    (
        r"\b(is_asynchronous|is_gpu|is_software|Backend::|backend\b)",
        ("core/primitives/", "core/stages/", "core/scope/"),
        (),
        "leave what depends on the kind of device to the kernel's plan",
    ),
    (
        r"tbb::(parallel|task)",
        ("core/", "gst/"),
        ("core/base/arena",),
        "use Arena, which keeps to the context's threads",
    ),
]

Tree = dict[str, str]


def layer_of(path: str) -> int | None:
    return next((index for index, layer in enumerate(LAYERS) if path.startswith(layer)), None)


def wrong_includes(tree: Tree) -> Iterator[str]:
    for path, text in tree.items():
        if not path.startswith(("kernels/", "core/", "gst/", "python/")) or not path.endswith(
            (".h", ".c", ".cpp", ".cu", ".k", ".in")
        ):
            continue
        own = layer_of(path)
        if own is None:
            yield f"{path} is in no layer"
            continue
        for included in re.findall(r'#include (?:"|<(?!gst/))((?:kernels|core|gst|python|tests)/[^">]+)', text):
            if (other := layer_of(included)) is None or other > own:
                yield f"{path} includes {included}, which comes after it"


def banned_code(tree: Tree) -> Iterator[str]:
    for pattern, places, exempt, reason in BANS:
        for path, text in tree.items():
            if path.startswith(places) and not path.startswith(exempt) and (found := re.search(pattern, text)):
                yield f"{path} has {found[0]}: {reason}"


def crowded_folders(tree: Tree) -> Iterator[str]:
    """A unit is the files of one name, such as fir.k and fir_cpu.h."""
    units = defaultdict(set)
    for path in map(PurePosixPath, tree):
        if path.name != "meson.build":
            units[path.parent].add(path.stem.removesuffix("_cpu"))
    for folder, names in units.items():
        if len(names) > MAX_UNITS:
            yield f"{folder} has {len(names)} units; divide it by subject"


def misnamed_stages(tree: Tree) -> Iterator[str]:
    for path, text in tree.items():
        file = PurePosixPath(path)
        for element in re.findall(r'\.name = "dsp(\w+)"', text) if path.startswith("core/stages/") else []:
            if file.stem.replace("_", "") != element:
                yield f"{path} holds dsp{element}; name the file after it"
            if (test := f"tests/peers/stages/{file.parent.name}/test_{file.stem}.py") not in tree:
                yield f"{path} has no {test}"


def breaches(tree: Tree) -> list[str]:
    return [line for check in (wrong_includes, banned_code, crowded_folders, misnamed_stages) for line in check(tree)]


def main() -> None:
    root = Path(__file__).resolve().parents[1]
    paths = subprocess.check_output(["git", "ls-files", ":!tests/stored", ":!*.png"], cwd=root, text=True).splitlines()
    if found := breaches({path: (root / path).read_text("utf-8") for path in paths}):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
