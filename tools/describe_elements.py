"""Writes docs/elements.md from what gst-inspect-1.0 says of the plugin, which GStreamer must be able to find."""

import argparse
import difflib
import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/elements.md"
INTRODUCTION = """\
# Elements

This page is generated from the plugin: `meson devenv -C build python3 ../tools/describe_elements.py`.
`gst-inspect-1.0 ELEMENT` gives the same, with the exact caps and the properties that GStreamer's base classes add.

Properties are in hertz, seconds and micrometres. A count of frames ends in `-frames`, and a file other than
`location` in `-file`. [stages.md](stages.md) says how lists of channels and parameter files are written, and what each
stage equals. All but `dspcontext` also have the read-only property `statistics`; see [live.md](live.md).
"""
# Those that our elements share, and those of GstObject, GstBaseSrc, GstBaseSink and GstBaseTransform.
INHERITED = """statistics
name parent blocksize do-timestamp num-buffers typefind automatic-eos async enable-last-sample
last-sample max-bitrate max-lateness processing-deadline qos render-delay stats sync throttle-time ts-offset"""
# A bound at least this large is the limit of the property's type.
UNBOUNDED = 2**31 - 1


def inspect(name: str) -> str:
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    command = ["gst-inspect-1.0", "--no-colors", name]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def field(pattern: str, text: str) -> str:
    if match := re.search(pattern, text, re.MULTILINE):
        return match[1].strip()
    raise ValueError(f"gst-inspect-1.0 printed nothing like {pattern} in:\n{text}")


def number(text: str) -> str:
    return f"{float(text):.10g}"


def values_and_default(details: str) -> tuple[str, str]:
    default = field(r"Default: +(.*)", details)
    if choices := re.findall(r"^ +\(\d+\): (\S+) +- ", details, re.MULTILINE):
        return ", ".join(f"`{choice}`" for choice in choices), "`" + field(r'"(.*)"', default) + "`"
    if bounds := re.search(r"Range: +(\S+) - +(\S+)", details):
        low, high = (number(bound) if abs(float(bound)) < UNBOUNDED else "" for bound in bounds.groups())
        return (f"{low} to {high}" if low and high else f"from {low}" if low else "a number"), number(default)
    if default in ("true", "false"):
        return "`true`, `false`", f"`{default}`"
    return "text", "" if default in ("null", '""') else "`" + default.strip('"') + "`"


def property_rows(text: str) -> list[str]:
    section = re.split(r"^\S", text.partition("Element Properties:\n")[2], flags=re.MULTILINE)[0]
    return [
        "| `{}` | {} | {} | {} |".format(name, *values_and_default(details), meaning.replace("|", r"\|"))
        for name, meaning, details in re.findall(r"^  ([\w-]+) *: (.*)\n((?: {4}.*\n)+)", section, re.MULTILINE)
        if name not in INHERITED.split()
    ]


def describe(name: str) -> str:
    text = inspect(name)
    lines = [f"## {name}", "", field(r"^  Description +(.*)", text).rstrip(".") + "."]
    if rows := property_rows(text):
        lines += ["", "| Property | Values | Default | Meaning |", "|---|---|---|---|", *rows]
    return "\n".join(lines) + "\n"


def page() -> str:
    elements = sorted(re.findall(r"^  (dsp(?!deviceprovider)\w+): (.*)", inspect("dsp"), re.MULTILINE))
    index = "".join(f"| [{name}](#{name}) | {title} |\n" for name, title in elements)
    return "\n".join([INTRODUCTION, f"| Element | |\n|---|---|\n{index}", *(describe(name) for name, _ in elements)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    if not parser.parse_args().check:
        PAGE.write_text(page(), "utf-8")
    elif changes := list(difflib.unified_diff(PAGE.read_text("utf-8").splitlines(), page().splitlines(), lineterm="")):
        sys.exit("\n".join([*changes, "docs/elements.md is out of date. Its first lines say how to renew it."]))


if __name__ == "__main__":
    main()
