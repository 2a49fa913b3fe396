"""Builds every kernel for AMD's GPUs, and reads what the code objects tell the runtime. None of them is run."""

import json
import os
import shutil
import struct
import subprocess

import msgpack
import pytest

from project import ROOT

LANES = {"gfx90a": 64, "gfx1100": 32}


def code_objects(bundle):
    """Those of one of Clang's offload bundles, by the last word of their names."""
    magic, count = struct.unpack_from("<24sQ", bundle)
    assert magic == b"__CLANG_OFFLOAD_BUNDLE__"
    found, place = {}, 32
    for _ in range(count):
        offset, size, name_size = struct.unpack_from("<3Q", bundle, place)
        place += 24 + name_size
        if size:
            found[bundle[place - name_size : place].decode().split("-")[-1]] = bundle[offset : offset + size]
    return found


def metadata_of(elf):
    """The note of type 32, NT_AMDGPU_METADATA."""
    start = elf.index(struct.pack("<I8s", 32, b"AMDGPU"))
    (size,) = struct.unpack_from("<I", elf, start - 4)
    return msgpack.unpackb(elf[start + 12 : start + 12 + size])


def built_bundles(tree, *options):
    setup = ["meson", "setup", tree, ROOT, "-Dauto_features=disabled", "-Dgstreamer=false", "-Dwerror=true"]
    subprocess.run([*setup, "-Dhip=enabled", f"-Dhip_architectures={','.join(LANES)}", *options], check=True)
    targets = json.loads((tree / "meson-info/intro-targets.json").read_text())
    names = [target["name"] for target in targets if target["name"].endswith(".hipfb")]
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    subprocess.run(["ninja", "-C", tree, jobs, *(f"kernels/{name}" for name in names)], check=True)
    return {name: (tree / "kernels" / name).read_bytes() for name in names}


@pytest.mark.slow
def test_every_kernel_builds_for_64_and_32_lanes_and_asks_only_for_what_a_launch_gives(tmp_path):
    if not (shutil.which("clang++-19") and shutil.which("ld.lld-19")):
        pytest.skip("it needs clang-19 and lld-19")
    bundles = built_bundles(tmp_path)
    assert {name.split(".")[0] for name in bundles} >= {path.stem for path in ROOT.glob("kernels/*/*.k")}
    for name, bundle in bundles.items():
        objects = code_objects(bundle)
        assert objects.keys() == LANES.keys(), name
        for architecture, elf in objects.items():
            case = f"{name} for {architecture}"
            metadata = metadata_of(elf)
            # Version 4 of the code object, for the GPU in any mode.
            assert metadata["amdhsa.version"] == [1, 1], case
            assert metadata["amdhsa.target"] == f"amdgcn-amd-amdhsa--{architecture}", case
            (kernel,) = metadata["amdhsa.kernels"]
            assert kernel[".name"] == "run", case
            assert kernel[".wavefront_size"] == LANES[architecture], case
            assert [argument[".value_kind"] for argument in kernel[".args"]] == ["by_value"], case
            assert kernel[".group_segment_fixed_size"] <= 65536, case
            assert not kernel.get(".uses_dynamic_stack"), case
