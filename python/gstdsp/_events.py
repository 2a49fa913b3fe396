"""Reads the events of a recording, of a table, or of a sorter's folder."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gstdsp import _core
from gstdsp._channels import Table, table_of
from gstdsp._results import events_from


class RecordedEvents(np.recarray[Any, np.dtype[Any]]):
    """A record array of events that also knows what their frames and channels count. So does each slice of it."""

    rate: float
    """Of the frames, in Hz."""
    channels: Table
    """What the field `channel` counts: the lists of markers, or the channels of the signal."""
    searched: list[tuple[int, int]]
    """The spans of frames for which all events are known."""
    start_time: float | None
    """The time of frame 0 on the recorder's clock, in seconds, if the file gives it."""

    @property
    def times(self) -> NDArray[np.float64]:
        """In seconds from frame 0."""
        return np.asarray(self["frame"] / self.rate)

    def __array_finalize__(self, parent: Any) -> None:
        super().__array_finalize__(parent)
        vars(self).update(getattr(parent, "__dict__", {}))

    def __reduce__(self) -> tuple[Any, ...]:
        return _described, (np.asarray(self), vars(self))


def _described(records: NDArray[Any], attributes: dict[str, Any]) -> RecordedEvents:
    events = records.view(RecordedEvents)
    vars(events).update(attributes)
    return events


def read_events(
    location: str | os.PathLike[str],
    *,
    stream_name: str = "",
    select: str = "",
    rate: float | None = None,
    time_column: str | int = "",
    frame_column: str | int = "",
    duration_column: str | int = "",
    code_column: str | int = "",
    text_column: str | int = "",
    strict: bool = False,
) -> RecordedEvents:
    """Reads all events of a file in any format of dspeventsrc, with that element's options.

    Markers have the fields `frame`, `channel`, `amplitude`, `code`, `duration` and `text`. Spikes and the files of
    dspeventsink keep their own fields. Events before the start of the recording have negative frames.

    Parameters
    ----------
    location
        A recording, a table such as BIDS's events.tsv, a file of dspeventsink, or a folder for Phy.
    stream_name
        The signal whose frames the events count, as for `read`.
    select
        The lists or lines to read, by name, pattern or index, with commas between them.
    rate
        The rate of the frames, in Hz, for a file that belongs to no signal. By default times are counted in µs.
    time_column, frame_column, duration_column, code_column, text_column
        A table's columns, by heading or by number from 1, where the headings do not tell.
    strict
        Whether lost data is an error instead of a warning.
    """
    if rate is not None and not rate > 0:
        raise ValueError(f"rate={rate} must be above 0")
    texts = {
        "location": os.fspath(location),
        "stream_name": stream_name,
        "select": select,
        "time_column": time_column,
        "frame_column": frame_column,
        "duration_column": duration_column,
        "code_column": code_column,
        "text_column": text_column,
    }
    packed, stream, searched, start_time = _core.read_events(
        {name: os.fsencode(str(text)) for name, text in texts.items()}, rate or 0, strict
    )
    return _described(
        events_from(packed, stream.fields),
        {
            "rate": stream.rate[0] / stream.rate[1],
            "channels": table_of(stream),
            "searched": searched,
            "start_time": start_time,
        },
    )
