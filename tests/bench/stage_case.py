"""The type of a benchmark case.

Each file under cases/ has a function `cases(channels)`, which may write files in the current folder.
"""

from collections.abc import Callable
from typing import NamedTuple

RATE_HZ = 30000


class Libraries(NamedTuple):
    """NumPy and SciPy on the CPU, and CuPy's likenesses of them on a GPU."""

    name: str
    np: object
    signal: object
    ndimage: object


class Case(NamedTuple):
    name: str
    # In gst-launch's syntax.
    stage: str
    # Takes the libraries and their float32 array of frames by channels, prepares, and returns the call to time.
    peer: Callable | None = None
    # Whether that call returns the stage's output, give or take the ends.
    is_comparable: bool = True
    # Like `peer`, but takes PyTorch and its tensor.
    in_torch: Callable | None = None
    # The peers that define the result otherwise, and so are only timed.
    unlike: tuple[str, ...] = ()
