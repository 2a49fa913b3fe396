"""Where the core's warnings, remarks and progress go."""

import inspect
import logging
import sys
import warnings


class DspWarning(UserWarning):
    """Something may be wrong with a result: frames are missing, say, or samples were clipped."""


def warn(words: str) -> None:
    # The warning points at the user's line, however deep in the package it arose.
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_back and frame.f_globals.get("__package__") == "gstdsp":
        level, frame = level + 1, frame.f_back
    warnings.warn(words, DspWarning, stacklevel=level)


def inform(words: str) -> None:
    logging.getLogger("gstdsp").info("%s", words)


def show(words: str) -> None:
    # A name from a file must not send escape sequences to the terminal.
    print("".join(letter if letter.isprintable() else "?" for letter in words), file=sys.stderr, flush=True)
