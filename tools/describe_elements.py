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

This page lists every element with its properties. `gst-inspect-1.0 ELEMENT` prints the same text, and also the formats
that the element accepts. [concepts.md](concepts.md) explains the terms. [stages.md](stages.md) says how to write lists
of channels and parameter files, and which SciPy function each stage matches.

- Frequencies are in hertz, times in seconds and distances in micrometres.
- A property that counts frames ends in `-frames`. One that names a file ends in `-file`, except for `location`.
- A property marked **yes** under "While playing" may be changed while the pipeline runs, as
  [closed-loops.md](closed-loops.md#changing-settings) describes.
  A change to any other property waits for the next start.
- Every element but `dspcontext` also has the read-only property `statistics`; see [live.md](live.md#falling-behind).

The page is generated from the plugin, with `meson devenv -C build python3 ../tools/describe_elements.py`.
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


def property_row(name: str, meaning: str, details: str) -> str:
    values, default = values_and_default(details)
    # GStreamer shows a default even where leaving the property out means something else.
    if default and "is not set" in meaning:
        default = "not set"
    choices = re.findall(r"^ +\(\d+\): (\S+) +- (?!GST_)(.*)", details, re.MULTILINE)
    sentences = [meaning, *(f"`{choice}`: {words}" for choice, words in choices)]
    playing = "**yes**" if "PLAYING state" in details else ""
    return f"| `{name}` | {values} | {default} | {playing} | {'.<br>'.join(sentences)}. |"


def property_rows(text: str) -> list[str]:
    section = re.split(r"^\S", text.partition("Element Properties:\n")[2], flags=re.MULTILINE)[0]
    found = re.findall(r"^  ([\w-]+) *: (.*)\n((?: {4}.*\n)+)", section, re.MULTILINE)
    return [property_row(*parts) for parts in found if parts[0] not in INHERITED.split()]


def describe(name: str) -> str:
    text = inspect(name)
    lines = [f"## {name}", "", field(r"^  Description +(.*)", text) + "."]
    if usage := re.search(r"^  Usage +(.*)", text, re.MULTILINE):
        lines += ["", f"Example: `{name} {usage[1]}`"]
    if rows := property_rows(text):
        lines += ["", "| Property | Values | Default | While playing | Meaning |", "|---|---|---|---|---|", *rows]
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
