"""MNE's `Raw` as the input and the output of gst-dsp's stages."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from gstdsp import _core
from gstdsp._channels import Channel, Table, table_of
from gstdsp._devices import Backend, DeviceChoice
from gstdsp._lines import STAGES, Line, Step, stages_of, steps_of
from gstdsp._results import SAMPLE_TYPES, signal_from
from gstdsp._sources import SliceSource

__all__ = ["apply"]

ELECTRODE_TYPES = ("eeg", "ecog", "seeg", "dbs")
MICRO = 1e-6
MAX_TRIGGER = 2**24 - 1


def apply(
    raw: Any,
    line: Line,
    *,
    backend: Backend = "auto",
    device: int = 0,
    threads: int = 0,
    strict: bool = False,
    progress: bool = True,
) -> Any:
    """The output of a line of stages, as a new `Raw` in memory. `raw` stays as it is, and need not be loaded.

    EEG, ECoG, sEEG and DBS channels are the electrodes, in µV, and bad ones are unusable. Each of these types
    is a group, with a reference of its own. Stimulus channels are digital, and all others analog. As in MNE's own
    filters, the two sides of an "edge" annotation are processed apart, and a "bad_acq_skip" is a gap,
    which comes out as zeros.
    """
    if not isinstance(raw, mne.io.BaseRaw):
        raise TypeError(f"this needs an MNE Raw, not {type(raw).__name__}")
    source = source_of(raw)
    steps = source.adapt(steps_of(line))
    chain = _core.Chain(stages_of(steps), DeviceChoice(backend, device, threads, strict, bridge=0).open())
    chain.configure(source.input.format)
    if chain.output.fields:
        raise ValueError("the line ends in events, and a Raw is a signal; use gstdsp.process")
    output = chain.play(source.input, progress, False)
    _, segments, width = output
    table, (numerator, denominator) = table_of(chain.output), chain.output.rate
    is_same_rate = chain.output.rate == source.input.format.rate
    rate = raw.info["sfreq"] if is_same_rate else numerator / denominator

    rows = signal_from(output, SAMPLE_TYPES[chain.output.samples])
    ends_in_gap = source.segments[-1][1] < raw.n_times
    data = np.zeros((width, max(round(raw.n_times * rate / raw.info["sfreq"]) * ends_in_gap, len(rows))))
    info = _info_for(raw, table, rate, steps)
    scales = np.array([MICRO if kind in ELECTRODE_TYPES else 1 for kind in info.get_channel_types()])
    gains, offsets = (np.array([getattr(channel, name) for channel in table]) * scales for name in ("gain", "offset"))
    for first, end in segments:
        data[:, first:end] = (rows[first:end] * gains + offsets).T
    result = mne.io.RawArray(data, info, round(raw.first_samp * rate / raw.info["sfreq"]), verbose=False)
    annotations = raw.annotations.copy()
    if annotations.orig_time is None:
        # Without a date, MNE adds the time of the first sample to the onsets that it is given.
        annotations.onset = annotations.onset - result.first_time
    annotations.ch_names = [tuple(name for name in names if name in info.ch_names) for names in annotations.ch_names]
    return result.set_annotations(annotations, emit_warning=False)


def _info_for(raw: Any, table: Table, rate: float, steps: list[Step]) -> Any:
    names = [channel.name for channel in table]
    units = {channel.name: channel.unit for channel in _table_of(raw)}
    if len(set(names)) == len(names) and all(units.get(channel.name) == channel.unit for channel in table):
        info = mne.pick_info(raw.info, [raw.ch_names.index(name) for name in names])
    else:
        types = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
        electrode = next((kind for kind in types.values() if kind in ELECTRODE_TYPES), "eeg")

        def type_of(channel: Channel) -> str:
            if units.get(channel.name) == channel.unit:
                return str(types[channel.name])
            return str(electrode) if channel.unit == "uV" else "misc"

        info = mne.create_info(names, rate, list(map(type_of, table)), verbose=False)
        info.set_meas_date(raw.info["meas_date"])
        with info._unlock():
            info["highpass"], info["lowpass"] = raw.info["highpass"], raw.info["lowpass"]
    info["bads"] = [name for name, channel in zip(info.ch_names, table, strict=True) if not channel.usable]
    filters = [step.options for step in steps if step.stage in ("dspiir", "dspfir")]
    # MNE has no public way to say that data were filtered elsewhere.
    with info._unlock():
        info["sfreq"] = rate
        info["highpass"] = max([info["highpass"], *(float(options.get("highpass", 0)) for options in filters)])
        info["lowpass"] = min(
            info["lowpass"], rate / 2, *(float(options.get("lowpass") or rate) for options in filters)
        )
        if any(step.stage == "dspreference" for step in steps):
            info["custom_ref_applied"] = mne.io.constants.FIFF.FIFFV_MNE_CUSTOM_REF_ON
            # Epochs would apply it, and so replace the new reference.
            average = mne.io.constants.FIFF.FIFFV_PROJ_ITEM_EEG_AVREF
            info["projs"] = [projector for projector in info["projs"] if projector["kind"] != average]
    return info


def _table_of(raw: Any) -> Table:
    table, types = [], [kind for kind in ELECTRODE_TYPES if kind in raw.get_channel_types()]
    for name, kind, channel in zip(raw.ch_names, raw.get_channel_types(), raw.info["chs"], strict=True):
        usable = name not in raw.info["bads"]
        if kind in ELECTRODE_TYPES:
            place = channel["loc"][:3] / MICRO
            position = tuple(place.tolist()) if np.isfinite(place).all() and place.any() else None
            table.append(
                Channel(
                    name,
                    gain=1 / MICRO,
                    position=position,
                    group=types.index(kind) if len(types) > 1 else None,
                    usable=usable,
                )
            )
        else:
            table.append(Channel(name, "digital" if kind == "stim" else "analog", unit="", usable=usable))
    return tuple(table)


@dataclasses.dataclass
class RawFrames:
    """One segment, as `SliceSource` takes it."""

    raw: Any
    first: int
    shape: tuple[int, int]
    dtype: np.dtype[Any] = dataclasses.field(default=np.dtype(np.float64))

    def __getitem__(self, frames: slice) -> NDArray[np.float64]:
        data: NDArray[np.float64] = self.raw.get_data(start=self.first + frames.start, stop=self.first + frames.stop)
        for index in mne.pick_types(self.raw.info, stim=True, exclude=()):
            codes = data[index]
            if not np.array_equal(codes, np.clip(np.round(codes), 0, MAX_TRIGGER)):
                raise ValueError(
                    f"the stimulus channel {self.raw.ch_names[index]} has values other than the whole numbers from 0 "
                    f"to {MAX_TRIGGER}; give it the type misc to have it filtered, or leave it out"
                )
        return data.T


class RawSource(SliceSource):
    # The code by which dspepoch gets the Raw's bad stretches.
    BAD = -(2**53)
    bad_stretches: Sequence[tuple[float, float]] = ()

    def _with_bad_stretches(self, options: dict[str, Any]) -> dict[str, Any]:
        events = options.get("events-file", np.empty(0))
        if not self.bad_stretches or "reject-codes" in options or not options.keys() & {"events-file", "times"}:
            return options
        if isinstance(events, str):
            raise ValueError(
                "the Raw has BAD annotations, which cannot be joined with a file of events; give the events as an "
                'array or from read_events, or set reject_codes to go by the file alone, as in reject_codes="BAD_*"'
            )
        rows = events[:, None] if events.ndim == 1 else events
        bad = [(onset_s, self.BAD, duration_s) for onset_s, duration_s in self.bad_stretches]
        width = max(rows.shape[1], 3)
        parts = [np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in (rows, np.array(bad))]
        by_text = STAGES["dspepoch"].options["reject-codes"].default
        return options | {
            "events-file": np.vstack(parts if len(rows) else bad),
            "reject-codes": f"{self.BAD},{by_text}",
        }

    def adapt(self, steps: Sequence[Step]) -> list[Step]:
        """Each type of electrode is a group with a reference of its own, and epochs keep off bad stretches."""
        steps = [
            Step(stage, self._with_bad_stretches(options) if stage == "dspepoch" else options)
            for stage, options in steps
        ]
        has_groups = any(channel.group for channel in table_of(self.input.format))
        return [
            Step(stage, {"scope": "group"} | options if has_groups and stage == "dspreference" else options)
            for stage, options in steps
        ]


def source_of(raw: Any) -> RawSource:
    cuts, skipped = {0, int(raw.n_times)}, []
    for annotation in raw.annotations:
        description = annotation["description"].lower()
        if description.startswith(("edge", "bad_acq_skip")):
            onset_s = annotation["onset"] - raw.first_time
            frames = raw.time_as_index([onset_s, onset_s + annotation["duration"]], use_rounding=True)
            span = np.clip(frames, 0, raw.n_times).tolist()
            cuts.update(span)
            if description.startswith("bad"):
                skipped.append(span)
    segments = [
        (first, RawFrames(raw, first, (end - first, len(raw.ch_names))))
        for first, end in itertools.pairwise(sorted(cuts))
        if not any(start <= first < stop for start, stop in skipped)
    ]
    if not segments:
        raise ValueError("all of the Raw is annotated as bad_acq_skip")
    source = RawSource(segments, raw.info["sfreq"], _table_of(raw))
    source.bad_stretches = [
        (one["onset"] - raw.first_time, one["duration"])
        for one in raw.annotations
        if one["description"].lower().startswith("bad")
    ]
    return source
