"""A function for each stage of the registry. The build writes their type stubs."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from gstdsp._lines import STAGES, Option, Stage
from gstdsp._processing import process


class Text(str):
    """An annotation or a default that shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


SHARED = {
    "rate": "float | None",
    "gain": "ArrayLike | None",
    "positions": "ArrayLike | None",
    "groups": "ArrayLike | None",
    "channels": "Channels | None",
    "frames": "int | None",
    "backend": "Backend",
    "device": "int",
    "threads": "int",
    "strict": "bool",
    "bridge": "float",
    "progress": "bool",
}
PATH = "str | os.PathLike[str]"
TYPES = {
    "flag": "bool",
    "integer": "int",
    "real": "float",
    "text": f"{PATH} | ArrayLike",
    "array": f"{PATH} | ArrayLike",
}
RESULTS = {"signal": "NDArray[Any]", "events": "Events", "either": "Any"}


def keywords_of(stage: Stage) -> Iterator[tuple[str, Option]]:
    """An option named like an argument that describes the input, such as dspresample's rate, gets the prefix new_."""
    for name, option in stage.options.items():
        yield "new_" * (name in SHARED) + name.replace("-", "_"), option
        if option.type == "array" and (short := name.removesuffix("-file")) not in stage.options:
            yield short, option._replace(name=short, help=f"The same as {short}_file, for an array")


def annotation_of(option: Option, stage: Stage) -> Text:
    if option.choices:
        return Text(f"Literal{list(option.choices)}")
    file = stage.options.get(f"{option.name}-file")
    return Text("ArrayLike" if file and file.type == "array" else TYPES[option.type])


def signature_of(stage: Stage) -> inspect.Signature:
    def keyword(name: str, default: Any, annotation: str) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Text(annotation))

    defaults = process.__kwdefaults__ or {}
    shared = [keyword(name, defaults[name], kind) for name, kind in SHARED.items()]
    own = [keyword(name, Text("..."), annotation_of(option, stage)) for name, option in keywords_of(stage)]
    x = inspect.Parameter("x", inspect.Parameter.POSITIONAL_ONLY, annotation=Text("Any"))
    rest = [parameter for parameter in shared[1:] if parameter.name != "frames" or stage.takes == "events"]
    return inspect.Signature([x, shared[0], *own, *rest], return_annotation=Text(RESULTS[stage.gives]))


def docstring_of(stage: Stage) -> str:
    def paragraph(text: str, indent: str = "") -> str:
        return textwrap.fill(text, 110, initial_indent=indent, subsequent_indent=indent)

    lines = [
        paragraph(f"{stage.summary}."),
        "",
        "`gstdsp.process` explains `x`, `rate` and the other arguments that are not listed here.",
    ]
    lines += ["", "Parameters", "----------"] * bool(stage.options)
    for name, option in keywords_of(stage):
        lines += [
            name + (f" : default {option.default!r}" if option.default != "" else ""),
            paragraph(f"{option.help}.", "    "),
        ]
        lines += [paragraph(f"{choice!r}: {meaning}.", "    ") for choice, meaning in option.choices.items() if meaning]
    return "\n".join(lines)


def function_for(stage: Stage) -> Callable[..., Any]:
    names = {keyword: option.name for keyword, option in keywords_of(stage)}

    def function(x: Any, /, **arguments: Any) -> Any:
        if unknown := arguments.keys() - names.keys() - SHARED.keys():
            raise TypeError(f"{function.__name__}() has no argument {min(unknown)}; its own are: {', '.join(names)}")
        options = {names[keyword]: arguments.pop(keyword) for keyword in names.keys() & arguments.keys()}
        return process(x, [(stage.name, options)], **arguments)

    function.__name__ = function.__qualname__ = stage.name.removeprefix("dsp")
    function.__doc__ = docstring_of(stage)
    vars(function)["__signature__"] = signature_of(stage)
    return function


# gstdsp.sort does more than the stage, which `process` can run.
FUNCTIONS = {
    function.__name__: function for function in map(function_for, STAGES.values()) if function.__name__ != "sort"
}
globals().update(FUNCTIONS)
__all__ = list(FUNCTIONS)
