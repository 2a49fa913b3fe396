"""Sorts the spikes of a recording into a folder for Phy."""

import importlib.util
import os
from pathlib import Path
from typing import Any

from gstdsp import _core
from gstdsp._devices import BRIDGE, Backend, DeviceChoice
from gstdsp._gpu import open_for
from gstdsp._lines import STAGES, Step, stages_of, steps_of
from gstdsp._recording import source_of
from gstdsp._sources import FileSource, Source, read_events


def sort(
    recording: Any,
    folder: str | os.PathLike[str],
    /,
    *,
    overwrite: bool = False,
    backend: Backend = "auto",
    device: int = 0,
    threads: int = 0,
    strict: bool = False,
    bridge: float = BRIDGE,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Sorts the spikes of a raw recording, and writes a folder for Phy with quality metrics and report.html.

    Parameters
    ----------
    recording
        A path, or anything else that `process` takes as a signal.
    folder
        Where to write. With `overwrite`, an earlier sorting there is replaced, unless it has been curated.
    backend, device, threads, strict, bridge
        As for `process`.
    progress
        Whether to print on standard error what the sorter chooses, and how far it is.
    options
        Those of dspsort, such as `model`. For a path also those of dspfilesrc, such as `stream_name`, `select`, `start`
        and `stop`. For an array also `rate`, `gain`, `positions`, `groups` and `channels`.

    Returns
    -------
    A SpikeInterface sorting, with the labels and metrics as properties. Where SpikeInterface is not installed, what
    `read_events` gives for the folder: each spike's `frame`, `unit`, `amplitude` in µV, and more.
    """
    own = {name: options.pop(name) for name in list(options) if name.replace("_", "-") in STAGES["dspsort"].options}
    context, gpu = open_for(recording, DeviceChoice(backend, device, threads, strict, bridge))
    source: Source
    steps: list[Step]
    if isinstance(recording, str | os.PathLike):
        options.setdefault("stream_name", _core.spike_band_of(os.fsencode(recording)) or None)
        source, steps = FileSource({"location": recording, **options}, strict), []
    elif unknown := options.keys() - {"rate", "gain", "positions", "groups", "channels"}:
        raise TypeError(f"{min(unknown)} is no option of dspsort, and the reader's options are only for a path")
    else:
        source, steps = source_of(recording, **options, gpu=gpu)
    stages = stages_of(steps + steps_of([("dspsort", own)]))
    _core.sort(source.input, stages, context, os.fsencode(folder), overwrite, progress)

    if importlib.util.find_spec("spikeinterface"):
        from gstdsp import spikeinterface

        return spikeinterface.sorting_in(Path(folder), recording)
    return read_events(folder)
