"""Leads that a resting-ECG device stores in groups, each with its own start time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ectopy.core.arrays import Floats
from ectopy.core.leads import normalize_lead_name
from ectopy.core.spans import merge_spans
from ectopy.core.units import COUNTS, MILLIVOLTS_PER_UNIT, parse_voltage_unit
from ectopy.formats.binary import convert_to_physical
from ectopy.formats.channels import format_names, select_channels
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.timeline import report_gaps

_MAX_REPORTED_STARTS = 8


@dataclass(frozen=True)
class LeadSegment:
    """Consecutive samples of one lead, whose physical values are `(values - zero) * step`."""

    channel: Channel
    values: NDArray[Any]
    start_s: float = 0.0
    zero: float = 0.0
    step: float = 1.0
    invalid: float | None = None


def align_lead_groups(groups: Sequence[Sequence[LeadSegment]], request: ReadRequest) -> RawSignal:
    """Position every segment at its start time, to the nearest sample.

    Segments with the same lead name and rate in different groups form one lead. A lead is NaN
    wherever it has no segment. Where two overlap, the longer is used.
    """
    all_leads = _join_by_lead(groups)
    selected = select_channels([segments[0].channel for segments in all_leads], request)
    leads = [_convert_to_common_unit(all_leads[index]) for index in selected]
    channels = [
        replace(channel, unit=segments[0].channel.unit)
        for channel, segments in zip(selected.values(), leads, strict=True)
    ]
    fs = channels[0].fs or request.fs or 0.0
    origin_s = min(segment.start_s for segments in leads for segment in segments)
    positioned = [
        (column, round((segment.start_s - origin_s) * fs), segment)
        for column, segments in enumerate(leads)
        for segment in sorted(segments, key=lambda segment: len(segment.values))
    ]

    def fill(out: Floats, start: int) -> None:
        out[:] = np.nan
        for column, position, segment in positioned:
            first = max(position, start)
            last = min(position + len(segment.values), start + len(out))
            if first < last:
                values = segment.values[first - position : last - position]
                target = out[first - start : last - start, column]
                convert_to_physical(target, values, segment.zero, segment.step, segment.invalid)

    bounds = [(position, position + len(segment.values)) for _, position, segment in positioned]
    spans = merge_spans(np.array(bounds, np.int64))
    if fs:
        report_gaps(spans, fs, request)
        _report_start_times(channels, positioned, fs, request)
    return RawSignal(
        channels, int(spans[-1, 1]), channels[0].fs, fill, may_be_padded=True, present_spans=spans
    )


def _join_by_lead(groups: Sequence[Sequence[LeadSegment]]) -> list[list[LeadSegment]]:
    leads: dict[tuple[str, float | None, int], list[LeadSegment]] = {}
    for group in groups:
        occurrences: Counter[str] = Counter()
        for segment in group:
            name = normalize_lead_name(segment.channel.name)
            occurrences[name] += 1
            leads.setdefault((name, segment.channel.fs, occurrences[name]), []).append(segment)
    return list(leads.values())


def _convert_to_common_unit(segments: list[LeadSegment]) -> list[LeadSegment]:
    """Express a lead's segments in the unit of the first, or in counts if any is uncalibrated."""
    if len({segment.channel.unit for segment in segments}) == 1:
        return segments
    units = [parse_voltage_unit(segment.channel.unit) for segment in segments]
    scales = [MILLIVOLTS_PER_UNIT[unit] for unit in units if unit]
    if len(scales) < len(segments):
        return [replace(s, channel=replace(s.channel, unit=COUNTS)) for s in segments]
    return [
        replace(segment, step=segment.step * scale / scales[0])
        for segment, scale in zip(segments, scales, strict=True)
    ]


def _report_start_times(
    channels: Sequence[Channel],
    positioned: Sequence[tuple[int, int, LeadSegment]],
    fs: float,
    request: ReadRequest,
) -> None:
    names_by_start: dict[int, list[str]] = {}
    for column, channel in enumerate(channels):
        start = min(position for index, position, _ in positioned if index == column)
        names_by_start.setdefault(start, []).append(channel.name)
    if len(names_by_start) > 1:
        starts = [
            f"{format_names(names)} at {start / fs:g} s"
            for start, names in sorted(names_by_start.items())[:_MAX_REPORTED_STARTS]
        ]
        request.add_assumption(
            f"The leads start at different times, which are kept: {'; '.join(starts)}."
        )
