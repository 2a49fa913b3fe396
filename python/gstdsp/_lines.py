"""Lines of stages, and the Python values of their options."""

import collections
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gstdsp import _core

Line: TypeAlias = str | Sequence[str | tuple[str, Mapping[str, Any]]]
Value: TypeAlias = float | bytes | NDArray[np.float64]


class Option(NamedTuple):
    name: str
    type: str
    default: Any
    help: str
    choices: dict[str, str]


class Stage(NamedTuple):
    """An entry of the registry."""

    name: str
    summary: str
    takes: str
    gives: str
    changes_rate: bool
    options: dict[str, Option]
    examples: list[str]


def options_by_name(options: list[Any]) -> dict[str, Option]:
    return {option[0]: Option(*option) for option in options}


STAGES = {
    name: Stage(name, summary, takes, gives, changes_rate, options_by_name(options), examples)
    for name, summary, takes, gives, changes_rate, options, examples in _core.stages()
}


class Step(NamedTuple):
    """A stage in a line. Its options have the element's names, and its files have absolute paths."""

    stage: str
    options: dict[str, Any]


def steps_of(line: Line) -> list[Step]:
    steps = []
    for item in [line] if isinstance(line, str) else line:
        for stage, options in _core.parse_line(os.fsencode(item)) if isinstance(item, str) else [item]:
            if stage not in STAGES:
                raise ValueError(f"there is no stage {stage}; the stages are: {', '.join(STAGES)}")
            steps.append(Step(stage, settled(STAGES[stage].options, options)))
    if not steps:
        raise ValueError("the line has no stage")
    return steps


def rows_of_recorded(events: Any, takes_pulses: bool, takes_edges: bool) -> NDArray[np.float64]:
    """`RecordedEvents`, or some of their fields, with the columns of `ArrayColumn` in core/stages/base/triggers.cpp."""
    fields = {name: events[name] for name in events.dtype.names if not events.dtype[name].shape}
    if missing := [name for name in ["frame", *["channel", "amplitude"] * takes_edges] if name not in fields]:
        raise ValueError(f"the events lack the field {missing[0]}{', which pulse_level needs' * ('frame' in fields)}")
    fields = {"channel": 0, "amplitude": 0} | fields
    frames, durations = fields["frame"], fields.get("duration", 0)
    if takes_pulses and fields.keys() >= {"onset", "end"}:
        frames, durations = fields["onset"], (fields["end"] - fields["onset"]) / events.rate
    codes = fields.get("code", fields.get("unit", fields["channel"]))
    starts = np.array([0, *(first for first, _ in events.searched)])
    segments = starts[np.searchsorted(starts[1:], frames, side="right")]
    numbers = [frames / events.rate, codes, durations, fields["channel"], fields["amplitude"]]
    numbers += [events.start_time or 0, events.rate, segments / events.rate]
    texts = np.asarray(fields.get("text", np.full(len(events), "")), str)
    width = texts.itemsize // 4 + 1
    points = texts.astype(f"U{width}").view(np.uint32).reshape(-1, width)
    return np.column_stack([*np.broadcast_arrays(*numbers), points]).astype(float)


def check_times(given: Any) -> None:
    """Frames do not say at which rate they count, and must not pass for seconds."""
    events = np.asarray(given)
    if isinstance(given, np.void):
        raise TypeError("events is a single event, which does not know its rate; give events[3:4] for events[3]")
    if events.dtype.names or hasattr(given, "columns"):
        raise TypeError(
            "events come from read_events, or are "
            'rows of a time in seconds and a code, such as numpy.c_[e["frame"] / rate, e["code"]]'
        )
    if events.ndim == 2 and events.shape[1] > 3:
        raise ValueError(
            f"events has {events.shape[1]} columns, but each row is a time, and then maybe a code and a duration"
        )
    if events.dtype.kind in "iu" and events.ndim == 2 and events.shape[1] == 3:
        raise TypeError(
            "events are rows of a time in seconds, a code and a duration, as floats; for MNE's events, give "
            'numpy.c_[(e[:, 0] - raw.first_samp) / raw.info["sfreq"], e[:, 2]]'
        )


def settled(known: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """Copies the options, so that nothing that the user changes later, the working directory included, alters them."""
    options: dict[str, Any] = {}
    takes_edges = given.get("pulse-level", given.get("pulse_level")) is not None
    for key, value in given.items():
        if value is None:
            continue
        name = key.replace("_", "-")
        is_array = not isinstance(value, str | os.PathLike) and np.ndim(value) > 0
        # `matrix` stands for `matrix-file`. So does `taps`, unless it is the number of taps.
        if (file := known.get(f"{name}-file")) and file.type == "array" and (is_array or name not in known):
            name = file.name
        is_path = isinstance(value, str | os.PathLike) or (not is_array and np.asarray(value).dtype.kind == "U")
        if not is_path and name in known and known[name].type == "array":
            if name == "events-file" and hasattr(value, "searched") and value.dtype.names:
                value = rows_of_recorded(value, takes_pulses="pulse-level" in known, takes_edges=takes_edges)
            elif name == "events-file":
                check_times(value)
            value = np.atleast_1d(np.asarray(value))
            if value.dtype.kind not in "biuf":
                raise TypeError(f"{key} must be real numbers or a file, not {value.dtype}")
            value = value.astype(np.float64, order="C")
        elif is_array:
            # An empty text leaves an option unset, which is not always the same as none.
            if np.size(value) == 0 and name not in ("drop", "unusable", "analog", "digital"):
                raise ValueError(f"{key} is an empty list; leave it out for its default, or leave out the stage")
            value = ",".join(map(str, np.ravel(value).tolist()))
        elif isinstance(value, np.generic | np.ndarray):
            value = value.item()
        if isinstance(value, str | os.PathLike):
            value = os.fsdecode(value)
            if value and (name.endswith("-file") or name in ("model", "location")):
                value = os.path.join(os.getcwd(), value)
        if name in options:
            raise TypeError(f"{key} and another argument both set {name}; give only one")
        options[name] = value
    return options


def values_of(known: Mapping[str, Option], options: Mapping[str, Any]) -> dict[str, Value]:
    """Settled options, as the core takes them."""
    values: dict[str, Value] = {}
    for name, value in options.items():
        if isinstance(value, np.ndarray):
            values[name] = value
        elif isinstance(value, int | float) and name in known and known[name].type in ("flag", "integer", "real"):
            values[name] = float(value)
        else:
            values[name] = os.fsencode(str(value))
    return values


def names_of(steps: Sequence[Step]) -> list[str]:
    """As in GStreamer: dspiir0, dspiir1, unless a step has a `name`."""
    counts: collections.Counter[str] = collections.Counter()
    names = []
    for stage, options in steps:
        names.append(str(options.get("name", f"{stage}{counts[stage]}")))
        counts[stage] += 1
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two stages are named {twice[0]}")
    return names


def for_core(step: Step, name: str) -> tuple[str, str, dict[str, Value]]:
    options = {key: value for key, value in step.options.items() if key != "name"}
    return step.stage, name, values_of(STAGES[step.stage].options, options)


def stages_of(steps: Sequence[Step]) -> _core.Stages:
    """With no steps, the samples are only converted to physical units."""
    steps = steps or [Step("dspupload", {})]
    return _core.Stages(list(map(for_core, steps, names_of(steps))))
