"""Prints all that a program can depend on, one fact a line: elements, pads, properties, C declarations and flags.

It needs PyGObject, and the plugin and the tools where GStreamer and the shell find them.
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

HEADERS = sorted((Path(__file__).resolve().parents[1] / "gst/dsp").glob("gstdsp*.h"))
TOOLS = ["gst-dsp-align", "gst-dsp-info", "gst-dsp-probe", "gst-dsp-run", "gst-dsp-sort"]
LATEST_STATES = {Gst.PARAM_MUTABLE_PLAYING: "playing", Gst.PARAM_MUTABLE_READY: "ready"}


def property_facts(element: Gst.Element, spec: GObject.ParamSpec) -> Iterator[str]:
    if not spec.flags & GObject.ParamFlags.WRITABLE:
        yield f"{spec.value_type.name}, read-only"
        return
    default = element.get_property(spec.name)
    state = next((name for flag, name in LATEST_STATES.items() if spec.flags & flag), "null")
    yield f"{spec.value_type.name}, default {getattr(default, 'value_nick', default)}, changeable in {state}"
    if hasattr(spec, "minimum"):
        yield f"from {spec.minimum:.10g} to {spec.maximum:.10g}"
    if isinstance(default, GObject.GEnum):
        for number, choice in type(default).__enum_values__.items():
            yield f"{choice.value_nick} = {number}"


def element_facts(factory: Gst.ElementFactory) -> Iterator[str]:
    element = factory.create()
    for pad in element.get_pad_template_list():
        for caps in pad.get_caps().to_string().split("; "):
            yield f"pad {pad.name_template}, {pad.presence.value_nick}: {caps}"
    for spec in element.list_properties():
        if spec.owner_type == element.__gtype__ or spec.name in ("sync", "async"):
            yield from (f"{spec.name}: {fact}" for fact in property_facts(element, spec))


def declarations(header: Path) -> Iterator[str]:
    text = re.sub(
        r"/\*.*?\*/|G_(BEGIN|END)_DECLS|#(pragma|include|ifndef|endif).*?\n", "", header.read_text("utf-8"), flags=re.S
    )
    for match in re.finditer(r"#define(?:\\\n|.)*|G_DE\w+\([^)]*\)|[^;{\s](?:[^;{]|\{[^}]*\})*;", text):
        yield " ".join(match[0].replace("\\\n", "").split())


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def facts() -> Iterator[str]:
    Gst.init(None)
    for feature in Gst.Registry.get().get_feature_list_by_plugin("dsp"):
        yield f"{feature.get_name()} is a {feature.__gtype__.name}"
        if isinstance(feature, Gst.ElementFactory):
            yield from (f"{feature.get_name()} {fact}" for fact in element_facts(feature))
    for header in HEADERS:
        yield from (f"C {declaration}" for declaration in declarations(header))
    # The plugin has loaded the library by now.
    [library] = set(re.findall(r"/.*libgstdsp-1\.0\.so.*", Path("/proc/self/maps").read_text()))
    symbols = output_of("nm", "--dynamic", "--defined-only", library)
    yield from (f"symbol {name}" for name in re.findall(r"\bgst_dsp_\S+", symbols))
    for tool in TOOLS:
        yield from (f"{tool} {flag}" for flag in re.findall(r"--[a-z-]+", output_of(tool, "--help")))


if __name__ == "__main__":
    print(*sorted(set(facts())), sep="\n")
