"""Writes the type stubs of the functions that gstdsp makes from the registry of stages."""

import inspect
import sys
import textwrap
from pathlib import Path

from gstdsp import _stages

HEAD = """import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gstdsp._channels import Channels
from gstdsp._devices import Backend
from gstdsp._results import Events
"""


def stub_of(name: str) -> str:
    function = getattr(_stages, name)
    text = textwrap.indent(f'r"""{function.__doc__}\n"""', "    ")
    return f"def {name}{inspect.signature(function)}:\n{text}\n"


def main() -> None:
    parts = [HEAD, f"__all__ = {_stages.__all__}\n", *map(stub_of, _stages.__all__)]
    Path(sys.argv[1]).write_text("\n".join(parts), "utf-8")


if __name__ == "__main__":
    main()
