"""Adds to a wheel the licences of the packages that went into it, and prints the new wheel's path."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# These are compiled in, and leave no file of their own.
COMPILED_IN = {"eigen", "fmt", "libstdcxx", "libgcc", "nanoflann", "nlohmann_json"}
FROM_DEBIAN = ("libhwy-dev", "libvulkan-volk-dev")


def stem_of(library: str) -> str:
    """auditwheel puts a hash into each name: libz-1a2b3c4d.so.1.3."""
    return re.sub(r"(-[0-9a-f]{8})*\.so.*", "", Path(library).name)


def add_licences(tree: Path, prefix: Path) -> None:
    bundled = {stem_of(library.name) for library in tree.glob("*.libs/*")}
    [metadata] = tree.glob("*.dist-info")
    lines = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        libraries = {stem_of(file) for file in package["files"] if file.startswith("lib/") and ".so" in file}
        if package["name"] not in COMPILED_IN and not libraries & bundled:
            continue
        lines.append(f"{package['name']} {package['version']}, from conda-forge: {package['license']}\n")
        if (texts := Path(package["extracted_package_dir"], "info/licenses")).is_dir():
            shutil.copytree(texts, metadata / "licenses" / package["name"])
    for name in FROM_DEBIAN:
        lines.append(f"{name}, from Debian: see {name}.txt\n")
        shutil.copy(f"/usr/share/doc/{name}/copyright", metadata / f"licenses/{name}.txt")
    (metadata / "licenses/libraries.txt").write_text("".join(lines), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("prefix", type=Path, help="the conda environment in which it was built")
    parser.add_argument("folder", type=Path, help="where the new wheel goes")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    tool = [sys.executable, "-m", "wheel"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*tool, "unpack", "--dest", scratch, options.wheel], check=True, stdout=sys.stderr)
        [tree] = Path(scratch).iterdir()
        add_licences(tree, options.prefix)
        subprocess.run([*tool, "pack", "--dest-dir", options.folder, tree], check=True, stdout=sys.stderr)
    print(options.folder / options.wheel.name)


if __name__ == "__main__":
    main()
