"""The NumPy types of samples and events, and a chain's output as an array."""

import contextlib
import functools
import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gstdsp._gpu import GpuArrays

Events: TypeAlias = np.recarray[Any, np.dtype[Any]]

SAMPLE_TYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(code)
    for name, code in zip(
        ("S8", "U8", "S16LE", "U16LE", "S32LE", "F32LE", "F64LE"),
        ("i1", "u1", "<i2", "<u2", "<i4", "<f4", "<f8"),
        strict=True,
    )
}


@functools.cache
def _sample_format(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biuf":
        raise TypeError(f"samples must be real numbers, not {dtype}")
    fitting = (name for name, known in SAMPLE_TYPES.items() if np.can_cast(dtype, known))
    return "F32LE" if dtype == np.float16 else next(fitting, "F64LE")


def sample_format(dtype: DTypeLike) -> str:
    """The narrowest format of the core that holds such values."""
    return _sample_format(np.dtype(dtype))


@functools.cache
def record_type(fields: str) -> np.dtype[Any]:
    """From the notation of caps: "frame:<i8,waveform:<f4[60x12]"."""
    found = re.findall(r"(\w+):([<|]\w+)(?:\[(.*?)\])?", fields)
    return np.dtype([(name, kind, tuple(map(int, re.findall(r"\d+", shape)))) for name, kind, shape in found])


def fields_of(dtype: np.dtype[Any]) -> str:
    """The reverse of `record_type`. The first three fields get the types that every event has."""
    usual = {"frame": "<i8", "channel": "<i4", "amplitude": "<f4"}
    if missing := [name for name in usual if name not in (dtype.names or ())]:
        raise ValueError(f"events need the fields {', '.join(usual)}, but these lack {missing[0]}")
    more = {
        name: dtype[name].base.newbyteorder("<").str
        + (f"[{'x'.join(map(str, dtype[name].shape))}]" if dtype[name].shape else "")
        for name in dtype.names or ()
        if name not in usual
    }
    return ",".join(f"{name}:{kind}" for name, kind in (usual | more).items())


def with_plain_text(events: NDArray[Any]) -> NDArray[Any]:
    """Fields of bytes or of objects, as h5py and pandas give text, become fields of str. None and NaN are no text."""

    def text_of(name: str, cell: object) -> str:
        if cell is None or (isinstance(cell, float) and np.isnan(cell)):
            return ""
        if not isinstance(cell, str | bytes | int | float):
            raise TypeError(f"the field {name} holds a {type(cell).__name__}, which is neither text nor a number")
        return cell.decode() if isinstance(cell, bytes) else str(cell)

    columns = {name: events[name] for name in events.dtype.names or ()}
    texts = {
        name: np.array([text_of(name, cell) for cell in column.tolist()], str)
        for name, column in columns.items()
        if column.dtype.kind in "OS"
    }
    if not texts:
        return events
    columns |= texts
    return np.rec.fromarrays(
        list(columns.values()), [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    )


def events_from(packed: NDArray[np.uint8], fields: str) -> Events:
    return packed.view(record_type(fields)).view(np.recarray)


def unrecorded(frames: int, channels: int, dtype: np.dtype[Any], gpu: GpuArrays | None = None) -> Any:
    if dtype.kind != "f":
        raise ValueError(f"these frames include a gap, which an array of {dtype} cannot mark with NaN; use floats")
    size = frames * channels
    rows = gpu.view(gpu.allocate(size * dtype.itemsize)[0], dtype) if gpu else np.empty(size, dtype)
    rows[:] = np.nan
    return rows.reshape(frames, channels)


def rows_from(packed: Any, dtype: np.dtype[Any], width: int, gpu: GpuArrays | None = None) -> Any:
    return (gpu.view(packed, dtype) if gpu else packed.view(dtype)).reshape(-1, width)


def signal_from(output: Any, dtype: np.dtype[Any], gpu: GpuArrays | None = None) -> Any:
    """A chain's output as consecutive frames from frame 0 on, with NaN in the gaps."""
    packed, segments, width = output
    rows = rows_from(packed, dtype, width, gpu)
    if not segments or segments[-1][1] == len(rows):
        return rows
    with gpu.device if gpu else contextlib.nullcontext():
        result = unrecorded(segments[-1][1], width, dtype, gpu)
        for first, end in segments:
            result[first:end], rows = rows[: end - first], rows[end - first :]
    return result
