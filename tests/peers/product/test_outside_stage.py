"""Builds stages against an installed copy, as another project does, and runs them among ours."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import median_filter, uniform_filter1d

import recordings
from agreement import assert_near
from project import ROOT

EXAMPLE = ROOT / "examples/outside-stage"
TRIAL = Path(__file__).parent / "outside"
# One instruction set compiles faster.
QUICK = {"CXX": "c++ -DHWY_COMPILE_ONLY_STATIC"}


def run(environment, *command, cwd=None):
    return subprocess.run(
        command, env=os.environ | environment, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def succeed(environment, *command, cwd=None):
    done = run(environment, *command, cwd=cwd)
    assert done.returncode == 0, done.stdout
    return done.stdout


def build_trial(installed, folder, *kernel_options, cpp_options=()):
    kernel = ["gst-dsp-kernel", TRIAL / "blockwise.k", "-o", "kernel.o", *kernel_options]
    succeed(installed | QUICK, *kernel, cwd=folder)
    flags = succeed(installed, "pkg-config", "--cflags", "--libs", "gstreamer-dsp-stage-1.0").split()
    sources = [TRIAL / "blockwise.cpp", "kernel.o", *cpp_options]
    succeed(installed, "c++", "-std=c++20", "-shared", "-fPIC", "-o", "libgsttrial.so", *sources, *flags, cwd=folder)


def finding(installed, folder):
    """The environment in which the plugins in that folder are found too."""
    path = f"{installed['GST_PLUGIN_PATH']}:{folder}"
    return installed | {"GST_PLUGIN_PATH": path, "GST_REGISTRY": str(folder / "registry.bin")}


@pytest.fixture(scope="module")
def built(installed, made_once):
    def build(folder):
        succeed(
            installed, "make", "-f", EXAMPLE / "Makefile", "CXXFLAGS=-O0", "libgstemg.so", "envelope_test", cwd=folder
        )
        build_trial(installed, folder)

    return made_once("outside", build)


@pytest.fixture
def outside(installed, built):
    return finding(installed, built)


def envelope(samples, radius):
    return uniform_filter1d(np.abs(samples.astype(float)), 2 * radius + 1, axis=0, mode="nearest")


def noise(frames, channels):
    return recordings.npy("x", np.random.default_rng(5).normal(3, 20, (frames, channels)).astype(np.float32))


@pytest.mark.parametrize(("channels", "radius", "block"), [(1, 0, 700), (3, 40, 7), (67, 15, 4000)])
def test_the_example_matches_scipy_between_stock_elements(launch, outside, channels, radius, block):
    counts = recordings.spiking_counts(5000, channels)
    counts.tofile("x.raw")
    launch(
        f"filesrc location=x.raw blocksize={2 * channels * block} !",
        f"audio/x-raw,format=S16LE,layout=interleaved,channels={channels},rate=30000 !",
        f"envelope radius={radius} ! queue ! filesink location=y.raw",
        environment=outside,
    )
    # Integers without a gain have a full scale of 1.
    assert_near(np.fromfile("y.raw", np.float32).reshape(-1, channels), envelope(counts / 32768, radius))


def test_the_examples_own_test_passes(launch, outside, built):
    assert "ok 1 /envelope/" in launch(program=[str(built / "envelope_test")], environment=outside).stdout


def test_a_later_stage_learns_from_the_whole_file_through_it(launch, outside):
    """The first seconds are a hundred times quieter, so a stage that learned from those alone would show it."""
    samples = np.random.default_rng(6).normal(0, 20, (60_000, 4)).astype(np.float32)
    samples[:3000] /= 100
    np.save("x.npy", samples)
    np.save("e.npy", envelope(samples, 2).astype(np.float32))
    launch(
        "dspfilesrc location=x.npy rate=1000 ! envelope radius=2 ! dspwhiten screen=false ! dspfilesink location=a.npy",
        "dspfilesrc location=e.npy rate=1000 ! dspwhiten screen=false ! dspfilesink location=b.npy",
        environment=outside,
    )
    assert np.load("a.npy").std() < 2
    assert_near(np.load("a.npy"), np.load("b.npy"), tolerance=0.02)


@pytest.mark.parametrize(("layout", "block"), [("rows", 100), ("columns", 3), ("flat", 100)])
def test_device_code_runs_on_each_kind_of_grid_beside_a_kernel_of_the_same_name(launch, outside, layout, block):
    recording = noise(300, 70)
    launch(
        f"{recording.source} block-frames={block} ! dspcontext threads=2 ! blockwise layout={layout} !",
        "envelope radius=1 ! dspmedian width-frames=1 edge=odd ! dspfilesink location=y.npy",
        environment=outside,
    )
    firsts = recording.samples[np.arange(300) // block * block]
    assert_near(np.load("y.npy"), envelope(recording.samples - firsts, 1))


def test_the_sidecar_names_the_plugin_and_the_settings_but_no_secret(launch_on_cpu, outside):
    line = "envelope radius=4 ! blockwise password=sesame ! dspfilesink location=y.npy"
    launch_on_cpu(f"{noise(300, 2).source} ! {line}", environment=outside)
    sidecar = Path("y.npy.json").read_text()
    elements = json.loads(sidecar)["provenance"]["elements"]
    assert [element.get("plugin") for element in elements] == [None, "emg 1.0", "trial 2.5", None]
    assert elements[1]["properties"]["radius"] == 4
    assert "sesame" not in sidecar


BOTH_CORES = """
import ctypes, os, sys
import numpy as np

# With these flags, a symbol of the library would replace the module's own of that name, if it could.
ctypes.CDLL("libgstdsp-1.0.so", os.RTLD_GLOBAL)
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import gstdsp

x, blocks = np.load("x.npy"), []
with gstdsp.Pipeline("envelope radius=3", channels=x.shape[1], rate=1000, callback=blocks.append) as pipeline:
    pipeline.push(x)
    np.save("median.npy", gstdsp.process(x, "dspmedian width-frames=3", rate=1000))
np.save("envelope.npy", np.concatenate(blocks))
try:
    gstdsp.process(x, "envelope", rate=1000)
except ValueError as error:
    print(error)
"""


def test_the_python_package_keeps_its_own_core_beside_the_librarys(launch, outside):
    samples = noise(300, 3).samples
    done = launch(program=[sys.executable, "-c", BOTH_CORES], environment=outside)
    assert_near(np.load("envelope.npy"), envelope(samples, 3))
    assert_near(np.load("median.npy")[1:-1], median_filter(samples, (3, 1))[1:-1])
    assert "no stage envelope" in done.stdout


def conformance(outside, plugin, backend):
    """The exit status, and the claims that passed and that failed."""
    done = run(outside, "gst-dsp-conformance", plugin, f"--gtest_filter=*_{backend}:EveryProperty.*")
    print(done.stdout)
    return done.returncode, *(set(re.findall(rf"{word} +\] \w+\.(\w+)", done.stdout)) for word in ("OK", "FAILED"))


def test_the_conformance_suite_passes_the_example(outside, built, backend):
    status, passed, failed = conformance(outside, built / "libgstemg.so", backend)
    assert (status, failed) == (0, set())
    assert passed >= {
        "DoesNotDependOnBlockSize",
        "DrainsRestartsAndWarnsAtAGap",
        "FollowsAControllerAtTheNextBlock",
        "GivesTheSameBytesInAChain",
        "SeeksInTimeAndInFrames",
        "TrailsALiveInputByNoMoreThanTheLatencyItReports" if backend == "cpu" else "AgreesWithTheCpu",
    }


def test_the_conformance_suite_fails_a_wrong_stage(outside):
    status, passed, failed = conformance(outside, "trial", "cpu")
    assert status == 1
    assert failed >= {"DoesNotDependOnBlockSize", "HandsOnATableAndTheDigitalWord", "TakesEffectWithoutLosingAFrame"}
    assert passed >= {"GivesEachFrameOnceAndSaysNothing", "GivesTheSameBytesTwice"}


@pytest.mark.parametrize(("plugin", "words"), [("coreelements", "has no stage"), ("absent", "cannot load")])
def test_the_conformance_suite_does_not_pass_for_want_of_stages(outside, plugin, words):
    done = run(outside, "gst-dsp-conformance", plugin)
    assert (done.returncode, words in done.stdout) == (1, True), done.stdout


def refusal(environment, plugin):
    """What loading the plugin says, in a process that has loaded the example's."""
    done = run(environment, "gst-inspect-1.0", "--gst-plugin-load", environment["BESIDE"], plugin)
    assert done.returncode == 255, done.stdout
    return done.stdout


@pytest.fixture
def beside_example(installed, built):
    return installed | {"BESIDE": str(built / "libgstemg.so")}


@pytest.mark.parametrize(
    ("part", "value", "words"),
    [
        ("NAME", "envelope", "there is a stage envelope already"),
        ("NAME", "dspmine", "begins with dsp"),
        ("NAME", "My stage", "small letter"),
        ("OPTION", "my option", "small letter"),
        ("OPTION", "layout", "has a property layout already"),
        ("OPTION", "name", "has a property name already"),
        ("CHOICES", "two", "the default of layout is not among its choices"),
    ],
)
def test_a_description_that_cannot_work_is_refused(beside_example, built, part, value, words):
    assert words in refusal(beside_example | {f"TRIAL_{part}": value}, built / "libgsttrial.so")


@pytest.mark.parametrize(
    ("pattern", "other", "words"),
    [
        (
            rb"\d(?=\.\d+\.\d+ \(headers )",
            b"9",
            r"it was built for gst-dsp 9\..* and this is gst-dsp .* build it again",
        ),
        (rb"17add_outside_stage", b"17add_ancient_stage", "undefined symbol.*build_plugins_again"),
    ],
)
def test_a_plugin_for_another_version_is_refused(beside_example, built, folder, pattern, other, words):
    (folder / "libgsttrial.so").write_bytes(re.sub(pattern, other, (built / "libgsttrial.so").read_bytes()))
    assert re.search(words, refusal(beside_example, folder / "libgsttrial.so"))


@pytest.mark.slow
def test_a_plugin_with_checked_kernels_is_refused(beside_example, folder):
    build_trial(beside_example, folder, "-DDSP_CHECKED_KERNELS", cpp_options=["-DDSP_CHECKED_KERNELS"])
    assert "with checked kernels, and this is gst-dsp" in refusal(beside_example, folder / "libgsttrial.so")


@pytest.mark.slow
def test_a_back_end_that_was_left_out_is_an_error(launch, installed, folder):
    build_trial(installed, folder, "--backends=cpu")
    done = launch.attempt(f"{noise(300, 2).source} ! blockwise ! fakesink", environment=finding(installed, folder))
    assert done.status == 0 if launch.backend == "cpu" else re.search("kernel envelope .* again", done.error)


@pytest.mark.slow
def test_a_compiler_that_is_too_old_counts_as_missing(installed, folder):
    for name in ("nvcc", "glslc", "amdclang++", "clang++-19", "clang++"):
        Path(name).write_text("#!/bin/sh\necho unknown target >&2; exit 1\n")
        Path(name).chmod(0o755)
    old = installed | QUICK | {"PATH": f"{folder}:{installed['PATH']}"}
    command = ["gst-dsp-kernel", EXAMPLE / "envelope.k", "-o", "x.o"]
    reason = f"vulkan: {folder}/glslc cannot compile any kernel:\nunknown target"
    assert f"cannot compile for {reason}" in run(old, *command, "--backends=vulkan").stdout
    assert not Path("x.o").exists()
    said = succeed(old, *command)
    assert Path("x.o").exists()
    has_vulkan = "[vulkan]\nis_built = true" in Path(shutil.which("gst-dsp-kernel", path=old["PATH"])).read_text()
    assert (f"will not run on {reason}" in said) == has_vulkan


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cuda", "hip", "vulkan"])
def test_the_functions_that_the_manual_lists_compile(installed, folder, target):
    listed = re.search(r"Every back end has (.*)", (ROOT / "docs/extending.md").read_text("utf-8"))[1]
    counts = {"min": 2, "max": 2, "fma": 3}
    calls = [f"float({name}({', '.join(['sum'] * counts.get(name, 1))}))" for name in re.findall(r"`(\w+)`", listed)]
    assert len(calls) > 10
    Path("all.k").write_text((EXAMPLE / "envelope.k").read_text().replace("sum / ", f"({' + '.join(calls)}) / "))
    done = run(installed | QUICK, "gst-dsp-kernel", "all.k", "-o", "all.o", f"--backends={target}")
    if "the PATH has no" in done.stdout:
        pytest.skip(done.stdout)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_the_base_classes_that_the_manual_lists_are_installed(installed, folder):
    names = re.findall(r"^\| `(\w+)Op` \|", (ROOT / "docs/extending.md").read_text("utf-8"), re.M)
    assert "Matrix" in names
    text = "#include <gst/dsp/unstable/core/stages/base/{}_op.h>\nstatic_assert(sizeof(dsp::{}Op));\n"
    Path("all.cpp").write_text("".join(text.format(name.lower(), name) for name in names))
    flags = succeed(installed, "pkg-config", "--cflags", "gstreamer-dsp-stage-1.0").split()
    succeed(installed, "c++", "-std=c++20", "-fsyntax-only", "all.cpp", *flags)


def test_make_builds_the_kernel_again_when_a_header_changes(installed, built):
    def is_current(*more):
        return (
            run(installed, "make", "-qf", EXAMPLE / "Makefile", *more, "envelope_kernel.o", cwd=built).returncode == 0
        )

    headers = re.findall(r"^(\S+/(?:portable_cpu|build_id)\.h):$", (built / "envelope_kernel.d").read_text(), re.M)
    assert len(headers) == 2
    assert is_current()
    assert not any(is_current("--what-if", header) for header in headers)


def test_threads_that_work_together_need_cpu_code_of_their_own(installed, folder):
    Path("sum.k").write_text((EXAMPLE / "envelope.k").read_text().replace("sum / ", "subgroup_sum(sum) / "))
    command = ["gst-dsp-kernel", "sum.k", "-o", "sum.o", "--backends=cpu"]
    done = run(installed | QUICK, *command)
    assert done.returncode == 1
    assert "write NAME_cpu.h beside NAME.k" in done.stdout
    Path("sum_cpu.h").write_text("void run(const EnvelopeArgs& a, const Tile&) { store(a.y, 0, splat(0), 1); }\n")
    succeed(installed | QUICK, *command)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("absent.k -o x.o", "absent.k: No such file"),
        ("empty.k -o x.o", "has 0 lines DSP_KERNEL"),
        ("envelope.k -o envelope.k", "must end in .o"),
        ("envelope.k -o x.o --backends=metal", "metal is none of cpu"),
        ("envelope.k -o x.o --backends=cpu --variants=4", "the CPU runs variant 0"),
    ],
)
def test_the_kernel_compiler_names_what_is_wrong(installed, folder, words, complaint):
    shutil.copy(EXAMPLE / "envelope.k", ".")
    Path("empty.k").touch()
    done = run(installed, "gst-dsp-kernel", *words.split())
    assert (done.returncode, complaint in done.stdout) == (1, True), done.stdout


@pytest.mark.slow
def test_meson_builds_and_tests_the_example_in_a_folder_with_a_space(installed, folder):
    shutil.copytree(EXAMPLE, "my project")
    succeed(installed, "meson", "setup", "my project/build", "my project")
    assert re.search(r"Ok: +2\b", succeed(installed, "meson", "test", "-C", "my project/build"))
    assert "no work to do" in succeed(installed, "ninja", "-C", "my project/build")
