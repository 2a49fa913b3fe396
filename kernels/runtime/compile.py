#!/usr/bin/env python3
"""Compiles a kernel of gst-dsp, for the CPU and for GPUs, into one object file that a plugin links.

If NAME_cpu.h stands beside NAME.k, that is the kernel's CPU code. Otherwise the CPU runs the device code.
The compilers come from PATH, and CXX names the one for C++.
"""

import argparse
import configparser
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

# The build fills in these two. The first has a section for each GPU back end, from kernels/meson.build.
GPU_COMPILERS = """@GPU_COMPILERS@"""
INSTALLATION = """@INSTALLATION@"""

CPU_FLAGS = ["-std=c++20", "-O3", "-fPIC", "-fvisibility=hidden", "-fno-math-errno", "-fno-trapping-math"]
RUNTIME = "gst/dsp/unstable/kernels/runtime"
# The flag by which a checked kernel reports must be the library's own, so it is not hidden.
KERNEL_HEADER = """#pragma once
#pragma GCC visibility push(default)
#include "{runtime}/slice.h"
#pragma GCC visibility pop
#include "{runtime}/{prelude}"
#include "{kernel}"
"""
TRIAL_KERNEL = """#include "gst/dsp/unstable/kernel.h"
struct TrialArgs { FloatsOut y; };
MAIN(TrialArgs) { put(a.y, GLOBAL_ID, 0.0f); }
"""


class NoCompiler(Exception):
    pass


def fail(message: str) -> NoReturn:
    sys.exit(f"gst-dsp-kernel: {message}")


def filled(template: str, **values: object) -> str:
    """In Meson's notation, since the templates are those of gst-dsp's own build."""
    return re.sub(r"@(\w+)@", lambda found: str(values[found[1]]), template)


def sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def name_of(kernel: Path) -> str:
    names: list[str] = re.findall(r"^\s*DSP_KERNEL\(\s*(\w+)", kernel.read_text("utf-8", "replace"), re.MULTILINE)
    if len(set(names)) != 1:
        fail(f"{kernel} has {len(names)} lines DSP_KERNEL(name, Arguments, group), and needs one")
    return names[0]


class Compilation:
    def __init__(self, kernel: Path, variants: list[int], flags: list[str], work: Path) -> None:
        installed = sections(INSTALLATION)["installed"]
        programs = Path(__file__).resolve().parent
        include = (programs / installed["include"]).resolve()
        self.runtime = include / RUNTIME
        self.embed = (programs / installed["data"] / "embed.py").resolve()
        self.kernel, self.name, self.variants, self.work = kernel, name_of(kernel), variants, work
        self.own_flags = [f"-I{include}", *installed["flags"].split()]
        self.flags = [*self.own_flags, *flags]
        self.binaries: list[Path] = []
        # The build's identity changes with any header of gst-dsp.
        self.sources = {kernel, include / "gst/dsp/unstable/gst/dsp/build_id.h"}

    def run(self, command: list[str], output: Path, failure: str) -> None:
        depfile = self.work / "sources.d"
        if subprocess.run([*command, *self.flags, "-MD", "-MF", depfile, "-o", output]).returncode != 0:
            fail(f"{self.kernel} {failure}")
        self.sources.update(sources_in(depfile))

    def gpu_command(self, program: str, compiler: dict[str, str], kernel: Path) -> list[str]:
        inputs = {"INPUT0": kernel, "INPUT1": self.runtime / "portable.h"}
        return [program, *(filled(word, **inputs) for word in compiler["arguments"].split())]

    def program_of(self, compiler: dict[str, str]) -> str:
        """The first that works: one that is found may be too old for the GPUs, or lack its linker."""
        names, trial = compiler["programs"].split(), self.work / "trial.k"
        trial.write_text(TRIAL_KERNEL)
        problems = []
        for program in dict.fromkeys(filter(None, map(shutil.which, names))):
            command = [*self.gpu_command(program, compiler, trial), *self.own_flags, "-DVARIANT=0"]
            done = subprocess.run([*command, "-o", self.work / "trial"], capture_output=True, errors="replace")
            if done.returncode == 0:
                return program
            problems.append(f"{program} cannot compile any kernel:\n{done.stderr.strip()}")
        raise NoCompiler("\n".join(problems) or f"the PATH has no {' or '.join(n for n in names if '/' not in n)}")

    def for_gpu(self, backend: str, compiler: dict[str, str]) -> None:
        command = self.gpu_command(self.program_of(compiler), compiler, self.kernel)
        for variant in self.variants:
            self.binaries.append(self.work / f"{self.name}.{variant}.{compiler['suffix']}")
            failure = f"does not compile for {backend}; mend it, or leave that out of --backends"
            self.run([*command, f"-DVARIANT={variant}"], self.binaries[-1], failure)

    def for_cpu(self, output: Path) -> None:
        """The object has the GPUs' code too."""
        body, prelude = self.kernel.with_name(f"{self.kernel.stem}_cpu.h"), "portable.h"
        if not body.exists():
            if 0 not in self.variants:
                fail(f"the CPU runs variant 0; add it to --variants, or write {body}")
            body, prelude = self.runtime / "each_thread_cpu.h", "portable_cpu.h"
        header, table, source = (self.work / f"{self.name}_{part}" for part in ("k.h", "gpu.cpp", "dispatch.cpp"))
        header.write_text(KERNEL_HEADER.format(runtime=RUNTIME, prelude=prelude, kernel=self.kernel))
        variants = ",".join(map(str, self.variants))
        subprocess.run([sys.executable, self.embed, table, self.name, variants, *self.binaries], check=True)
        dispatch = filled((self.runtime / "dispatch.cpp.in").read_text(), NAME=self.name, HEADER=header, BODY=body)
        gpu_code = table.read_text().replace('"kernels/runtime/', f'"{RUNTIME}/')
        source.write_text(f"{dispatch}\n#if HWY_ONCE\n{gpu_code}#endif\n")

        highway = subprocess.run(["pkg-config", "--cflags", "libhwy"], stdout=subprocess.PIPE, text=True)
        if highway.returncode != 0:
            fail("the CPU's code needs Highway's headers; install libhwy-dev")
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        command = [*compiler, *CPU_FLAGS, *shlex.split(highway.stdout), f"-I{self.work}", "-c", str(source)]
        self.run(command, output, "does not compile for the CPU")

    def rule_for(self, output: Path) -> str:
        sources = sorted(for_make(path) for path in self.sources if not path.is_relative_to(self.work))
        # The empty rules let Make go on when a header has gone.
        return f"{for_make(output)}: {' '.join(sources)}\n" + "".join(f"{path}:\n" for path in sources)


def sources_in(depfile: Path) -> Iterator[Path]:
    """glslc does not escape spaces, so a path goes on until it names a file."""
    rule = depfile.read_text().replace("\\\n", " ").splitlines()[0]
    path = ""
    for word in re.findall(r"\s*(?:\\ |\S)+", re.split(r":\s", rule, maxsplit=1)[1]):
        path = (path + re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)).lstrip()
        if os.path.isfile(path):
            yield Path(path)
            path = ""


def for_make(path: Path) -> str:
    return str(path).replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#")


def chosen_compilers(wanted: list[str] | None) -> dict[str, dict[str, str]]:
    compilers = sections(GPU_COMPILERS)
    wanted = wanted or [backend for backend, compiler in compilers.items() if compiler["is_built"] == "true"]
    if unknown := set(wanted) - {"cpu", *compilers}:
        fail(f"--backends: {', '.join(sorted(unknown))} is none of cpu, {', '.join(compilers)}")
    return {backend: compiler for backend, compiler in compilers.items() if backend in wanted}


def numbers(text: str) -> list[int]:
    if not re.fullmatch(r"\d{1,9}(,\d{1,9})*", text):
        raise argparse.ArgumentTypeError(f"{text} is no list of whole numbers, such as 0,4,8")
    return sorted(set(map(int, text.split(","))))


def main() -> None:
    parser = argparse.ArgumentParser("gst-dsp-kernel", description=__doc__)
    parser.add_argument("kernel", type=Path, metavar="NAME.k")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="NAME.o")
    parser.add_argument("--depfile", type=Path, metavar="FILE", help="list the files that were read, for Make or Ninja")
    parser.add_argument(
        "--backends",
        type=lambda text: text.split(","),
        metavar="LIST",
        help="compile for the CPU and exactly these, such as cuda,vulkan (default: those that gst-dsp has, if their "
        "compilers are found and work)",
    )
    parser.add_argument("--variants", type=numbers, default=[0], metavar="LIST", help="values of VARIANT (default: 0)")
    parser.add_argument("-I", action="append", default=[], metavar="FOLDER", help="search it for headers")
    parser.add_argument("-D", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    given = parser.parse_args()
    if given.output.suffix != ".o":
        fail(f"the output is an object file, so its name must end in .o, unlike {given.output}")
    flags = [*(f"-I{folder}" for folder in given.I), *(f"-D{macro}" for macro in given.D)]
    try:
        with tempfile.TemporaryDirectory() as work:
            compilation = Compilation(given.kernel.absolute(), given.variants, flags, Path(work))
            for backend, compiler in chosen_compilers(given.backends).items():
                try:
                    compilation.for_gpu(backend, compiler)
                except NoCompiler as reason:
                    if given.backends:
                        fail(f"cannot compile for {backend}: {reason}")
                    print(f"gst-dsp-kernel: the kernel will not run on {backend}: {reason}", file=sys.stderr)
            compilation.for_cpu(given.output)
            if given.depfile:
                given.depfile.write_text(compilation.rule_for(given.output))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}")


if __name__ == "__main__":
    main()
