"""The devices that the package has opened. Each stays open, so that a GPU compiles a kernel only once."""

import functools
import os
from typing import Literal, NamedTuple, TypeAlias

from gstdsp import _core

Backend: TypeAlias = Literal["auto", "cpu", "cuda", "vulkan", "hip"]
# The longest loss that is bridged by default, in seconds.
BRIDGE = _core.usual_bridge_s


class DeviceChoice(NamedTuple):
    backend: Backend = "auto"
    device: int = 0
    threads: int = 0
    strict: bool = False
    bridge: float = BRIDGE

    def open(self) -> _core.Context:
        return _context(self, os.environ.get("GST_DSP_BACKEND"))


@functools.cache
def _context(choice: DeviceChoice, _default_backend: str | None) -> _core.Context:
    numbers = {name: float(getattr(choice, name)) for name in ("device", "threads", "strict", "bridge")}
    return _core.Context({"backend": choice.backend.encode(), **numbers})
