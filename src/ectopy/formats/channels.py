"""Selection of a file's ECG channels, by name, unit and waveform."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.core.leads import OTHER_LEADS, STANDARD_LEADS, normalize_lead_name
from ectopy.core.units import is_count_unit, parse_voltage_unit
from ectopy.formats.signal import Channel, ReadRequest

KNOWN_LEADS = frozenset(STANDARD_LEADS + OTHER_LEADS)

_MAX_NAME_LENGTH = 48
_MAX_LISTED_NAMES = 48
_SINGLE_BEAT_COLUMN_COUNTS = (187, 188)  # 187 samples, with or without a label

# These patterns match the output of `split_words`.
_ECG_NAME = re.compile(r"e[ck]g|electrocardio|экг|心[电電]|^lead\b")
# Holter and EASI leads, and the limb leads D1 to D6. EEG montages use some of these names.
_AMBIGUOUS_LEAD_NAME = re.compile(r"^(ml|mv|cm|cc|cs|mod ?v|v) \d|^[ae] ?[si]$|^d [1-6]$")
_LIMB_LEAD_NAME = re.compile(r"d [1-6]")
# Derived from an ECG or stored beside it, so the name may contain `ECG`.
_DERIVED_NAME = re.compile(
    r"resp|quality|annot|mark|event|trig|label|class|peak|onset|offset|phase|status|interval"
    r"|heart ?r|time|index|packet|counter|imped|leads? ?off"
    r"|\b(hrv?|rri?|ibi|bpm|rate|id|n?seq|flag|beats?|qrs|target|sqi)\b"
)
_OTHER_SENSOR_NAME = re.compile(
    r"pleth|ppg|s[ap]o 2|co 2|press|temp|accel|gyro|flow|snor|thora|abdo|puls|batter"
    r"|\b(n?i?bp|abp|art|pap|cvp|icp|eda|gsr|bvp|scg|pcg|acc|mag)\b"
)
# In a sleep study or an EEG, a channel with an unknown name is not an ECG.
_EEG_NAME = re.compile(
    r"e[eom]g|^(fp|af|fc|cp|po|ft|tp|[fpto]) \d+\b|^(fp|af|fc|cp|po|[fcpo])z\b|^c [34] [am] [12]"
    r"|^d ([7-9]|\d\d)$|^[abce] ([2-9]\d|1\d\d)$"  # high-density caps: A1 to D32, E1 to E128
)

_MIN_DISTINCT_VALUES = 6
_MIN_DIRECTION_CHANGES_PER_S = 3
_COUNTER_STEP_FRACTION = 0.8
_CONSTANT_VALUE_FRACTION = 0.9


class NoEcgChannelError(EctopyError):
    """None of a file's channels is an ECG."""

    @classmethod
    def from_names(cls, names: Sequence[str]) -> "NoEcgChannelError":
        return cls(
            f"there is no ECG channel among {format_names(names)}. "
            "If one is an ECG, select it with --leads."
        )


def split_words(name: str) -> list[str]:
    """Return the lower-case words and numbers of `name`: ecg, rate, 2 for `ECG_Rate2`."""
    return re.findall(r"[^\W\d_]+|\d+", name.casefold())


def is_ecg_name(name: str) -> bool:
    """Return whether `name`, taken alone, denotes an ECG lead."""
    if normalize_lead_name(name) in KNOWN_LEADS:
        return True
    return _matches_any(name, _ECG_NAME, _AMBIGUOUS_LEAD_NAME) and not _matches_any(
        name, _DERIVED_NAME
    )


def is_eeg_name(name: str) -> bool:
    """Return whether `name` denotes an EEG, EOG or EMG channel."""
    return _matches_any(name, _EEG_NAME)


def is_other_signal(channel: Channel) -> bool:
    """Return whether the name or the unit of `channel` denotes a signal other than ECG."""
    if channel.unit and not parse_voltage_unit(channel.unit) and not is_count_unit(channel.unit):
        return True
    return channel.is_non_ecg or _matches_any(
        channel.name, _DERIVED_NAME, _OTHER_SENSOR_NAME, _EEG_NAME
    )


def select_channels(channels: Sequence[Channel], request: ReadRequest) -> dict[int, Channel]:
    """Return the channels to read, by index in `channels`, with their canonical names.

    A returned channel with `is_ecg` false has yet to be judged by its samples.
    """
    if not channels:
        raise EctopyError("it contains no signal. Export the recording with its ECG.")
    if request.leads and not any(channel.name for channel in channels):
        channels = _assign_names(channels, request.leads)
    normalized = _normalize_channels(channels)
    if request.leads:
        return _select_requested(normalized, request.leads)
    return _select_recognized(normalized, request)


def reject_single_beat_table(column_count: int) -> None:
    """Raise EctopyError for the common tables that have one 187-sample beat per row."""
    if column_count in _SINGLE_BEAT_COLUMN_COUNTS:
        raise EctopyError(
            "this is a table of single beats, with 187 values per row, not a recording. "
            "Classify them with `ectopy predict resnet FILE`."
        )


def format_names(names: Sequence[str]) -> str:
    """Join `names` with commas, abbreviating a long list."""
    omitted_count = len(names) - _MAX_LISTED_NAMES
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def is_waveform(samples: Floats, fs: float) -> bool:
    """Return whether `samples`, shape (time,), oscillate, unlike a clock, marker or heart rate."""
    values = samples[np.isfinite(samples)].astype(np.float64)
    if len(np.unique(values)) < _MIN_DISTINCT_VALUES:
        return False
    steps = np.diff(values)
    steps = steps[steps != 0]
    direction_changes_per_s = np.count_nonzero(np.diff(steps > 0)) * fs / len(samples)
    is_counter = np.mean(steps == np.median(steps)) > _COUNTER_STEP_FRACTION
    is_constant = np.mean(values == np.median(values)) > _CONSTANT_VALUE_FRACTION
    oscillates = direction_changes_per_s >= _MIN_DIRECTION_CHANGES_PER_S
    return bool(oscillates and not is_counter and not is_constant)


def _matches_any(name: str, *patterns: re.Pattern[str]) -> bool:
    words = " ".join(split_words(name))
    return any(pattern.search(words) for pattern in patterns)


def _assign_names(channels: Sequence[Channel], leads: Sequence[str]) -> Sequence[Channel]:
    """Name unnamed `channels` after `leads`, unless `leads` selects among their default names."""
    indices = _index_by_name(_normalize_channels(channels))
    if all(lead.casefold() in indices for lead in leads):
        return channels
    if len(leads) != len(channels):
        raise EctopyError(
            f"--leads gives {len(leads)} names for {len(channels)} unnamed columns. "
            f"Give one name per column, or select among ECG1 to ECG{len(channels)}."
        )
    return [
        replace(channel, name=lead, alias="") for channel, lead in zip(channels, leads, strict=True)
    ]


def _normalize_channels(channels: Sequence[Channel]) -> list[Channel]:
    """Give each channel a unique, printable, canonical name, and set `is_ecg` from that name."""
    names = [
        normalize_lead_name(
            "".join(c if c.isprintable() else " " for c in channel.name[:_MAX_NAME_LENGTH])
        )
        for channel in channels
    ]
    is_eeg_montage = KNOWN_LEADS.isdisjoint(names) and any(map(is_eeg_name, names))
    occurrences: Counter[str] = Counter()
    normalized = []
    for number, (channel, name) in enumerate(zip(channels, names, strict=True), 1):
        is_electrode = is_eeg_montage and _LIMB_LEAD_NAME.fullmatch(" ".join(split_words(name)))
        is_ecg = channel.is_ecg or (is_ecg_name(name) and not is_electrode)
        name = name or f"ECG{number}"
        occurrences[name.casefold()] += 1
        if (count := occurrences[name.casefold()]) > 1:
            name = f"{name} ({count})"
        normalized.append(replace(channel, name=name, is_ecg=is_ecg))
    return normalized


def _index_by_name(channels: Sequence[Channel]) -> dict[str, int]:
    aliases = {c.alias.casefold(): index for index, c in enumerate(channels) if c.alias}
    return aliases | {channel.name.casefold(): index for index, channel in enumerate(channels)}


def _select_requested(channels: Sequence[Channel], leads: Sequence[str]) -> dict[int, Channel]:
    indices = _index_by_name(channels)
    selected = {}
    for lead in leads:
        name = normalize_lead_name(lead)
        if (index := indices.get(name.casefold())) is None:
            names = [channel.name for channel in channels]
            raise EctopyError(f"there is no lead {lead!r}. Select among {format_names(names)}.")
        channel = channels[index]
        is_alias = channel.alias.casefold() == name.casefold()
        selected[index] = replace(channel, name=name if is_alias else channel.name, is_ecg=True)
    if len({channel.fs for channel in selected.values()}) > 1:
        rates = [f"{channel.name} at {channel.fs or 0:g} Hz" for channel in selected.values()]
        raise EctopyError(
            f"the leads differ in rate: {format_names(rates)}. Select leads of one rate."
        )
    return selected


def _select_recognized(channels: Sequence[Channel], request: ReadRequest) -> dict[int, Channel]:
    selected = {index: channel for index, channel in enumerate(channels) if channel.is_ecg}
    if not selected and not any(is_eeg_name(channel.name) for channel in channels):
        selected = {index: c for index, c in enumerate(channels) if not is_other_signal(c)}
    if not selected:
        raise NoEcgChannelError.from_names([channel.name for channel in channels])
    if others := [c.name for index, c in enumerate(channels) if index not in selected]:
        request.add_assumption(f"Excluded as not ECG: {format_names(others)}.")
    fs = max(channel.fs or 0 for channel in selected.values())
    if slower := [channel.name for channel in selected.values() if (channel.fs or 0) < fs]:
        request.add_assumption(f"Excluded for a lower sampling rate: {format_names(slower)}.")
    return {index: channel for index, channel in selected.items() if channel.name not in slower}
