"""The channel table, and how it is made from what a user knows of an array."""

import dataclasses
import math
import numbers
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gstdsp import _core

MAX_CHANNELS = 65536


@dataclasses.dataclass(frozen=True, slots=True)
class Channel:
    """One row of the channel table.

    A stored sample's physical value is `sample * gain + offset`, in `unit`. `position` is x, y and z in µm, `group` is
    the shank or tetrode, and `delay` is how many seconds after the frame's time the ADC sampled the channel. An
    electrode that is not `usable` enters no estimate and gives no events. Readers and stages set the other fields, for
    the stages after them.
    """

    name: str
    kind: Literal["electrode", "analog", "digital"] = "electrode"
    gain: float = 1.0
    offset: float = 0.0
    unit: str = "uV"
    position: tuple[float, ...] | None = None
    group: int | None = None
    delay: float = 0.0
    usable: bool = True
    outside: bool = dataclasses.field(default=False, repr=False)
    resolution: float = dataclasses.field(default=0.0, repr=False)
    adc_slot: int | None = dataclasses.field(default=None, repr=False)
    adc_limit: int = dataclasses.field(default=0, repr=False)
    median_size: int = dataclasses.field(default=0, repr=False)
    whitened: bool = dataclasses.field(default=False, repr=False)

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.gain, self.offset, self.delay, *(self.position or ())))) or not self.gain:
            raise ValueError(f"{self} needs finite numbers, and a gain other than 0")


Table: TypeAlias = tuple[Channel, ...]
Channels: TypeAlias = int | Sequence[str | Channel]


def table_of(stream: _core.Format) -> Table:
    return tuple(Channel(**members) for members in stream.channels)


def positions_in(table: Table) -> NDArray[np.float64]:
    """Channels by x, y and z, with NaN where the position is unknown."""
    return np.array([(*(channel.position or (math.nan,) * 3), 0)[:3] for channel in table], float)


def describe(
    channels: Channels,
    gain: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Table:
    """`channels` is their number, their names or their table. The other arguments replace what that says."""
    if isinstance(channels, str):
        raise TypeError("channels must be a number, or a list of names or of gstdsp.Channel")
    items: Any = range(int(channels)) if isinstance(channels, numbers.Integral) else channels
    count = len(items)
    if not 1 <= count <= MAX_CHANNELS:
        raise ValueError(
            f"{count} channels are outside the limit of 1 to {MAX_CHANNELS}; arrays are frames by channels"
        )
    columns: dict[str, list[Any]] = {}
    if gain is not None:
        gains = np.asarray(gain, float)
        columns["gain"] = _for_each("gain", np.full(count, gains) if gains.ndim == 0 else gains, count, [()]).tolist()
    if positions is not None:
        places = _for_each("positions", np.asarray(positions, float), count, [(2,), (3,)])
        columns["position"] = [None if np.isnan(place).any() else tuple(place.tolist()) for place in places]
    if groups is not None:
        labels = _for_each("groups", np.asarray(groups), count, [()])
        columns["group"] = (labels if labels.dtype.kind in "iu" else np.unique(labels, return_inverse=True)[1]).tolist()
    rows = ({name: column[index] for name, column in columns.items()} for index in range(count))
    return tuple(
        dataclasses.replace(item, **row) if isinstance(item, Channel) else Channel(str(item), **row)
        for item, row in zip(items, rows, strict=True)
    )


def _for_each(name: str, values: NDArray[Any], count: int, row_shapes: list[tuple[int, ...]]) -> NDArray[Any]:
    shapes = [(count, *row) for row in row_shapes]
    if values.shape not in shapes:
        raise ValueError(
            f"{name} has the shape {values.shape}, but {count} channels need {' or '.join(map(str, shapes))}; "
            "arrays are frames by channels"
        )
    return values
