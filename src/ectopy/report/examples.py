"""Select the ranges of a long recording that its report shows as strips."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.beats import Beats
from ectopy.core.events import EVENT_SPECS, EventKind
from ectopy.core.metadata import Metadata
from ectopy.core.wording import capitalize_first, format_sentence
from ectopy.findings.detection import select_ectopic, select_isolated
from ectopy.findings.episodes import SERIOUS_KINDS, EventIndex
from ectopy.findings.periods import RATE_WINDOW_S
from ectopy.findings.summary import select_possible_asystoles
from ectopy.pipeline.analysis import Analysis
from ectopy.report.strips import ROW_S

MAX_STRIP_COUNTS = {"critical": 3, "major": 3, "minor": 1, "technical": 1}
MAX_ROW_COUNT = 3
MIN_MARGIN_S = 1.0
LEAD_IN_S = 2.0
_ECTOPIC_TITLES = {"V": "Ventricular ectopic beat", "S": "Supraventricular ectopic beat"}


@dataclass(frozen=True)
class Example:
    """A strip from `start_s` to `end_s` that shows a finding at `time_s`, in `lead` if given."""

    title: str
    reason: str
    time_s: float
    start_s: float
    end_s: float
    lead: int | None = None


def select_examples(analysis: Analysis, index: EventIndex) -> list[Example]:
    """Select the most notable events of each kind, single ectopic beats and the extreme rates."""
    kinds = [kind for kind in index.found_kinds if EVENT_SPECS[kind].severity != "technical"]
    metadata = analysis.metadata
    return [
        *_select_possible_asystole(metadata, index, analysis.beats),
        *(example for kind in kinds for example in _select_events(analysis, index, kind)),
        *_select_ectopic_beats(analysis),
        *_select_extreme_rates(analysis),
        *_select_events(analysis, index, "unreadable"),
    ]


def frame_span(
    metadata: Metadata,
    title: str,
    reason: str,
    start_s: float,
    end_s: float,
    max_rows: int = 1,
    lead: int | None = None,
) -> Example:
    """Centre the span if `max_rows` hold it, and otherwise show its onset."""
    span_s = end_s - start_s
    duration_s = min(math.ceil((span_s + MIN_MARGIN_S) / ROW_S), max_rows) * ROW_S
    margin_s = duration_s - span_s
    first_s = start_s - (margin_s / 2 if margin_s >= MIN_MARGIN_S else LEAD_IN_S)
    first_s = max(min(first_s, metadata.end_s - duration_s), metadata.start_s)
    return Example(title, reason, start_s, first_s, min(first_s + duration_s, metadata.end_s), lead)


def _select_possible_asystole(
    metadata: Metadata, index: EventIndex, beats: Beats
) -> Iterator[Example]:
    if events := select_possible_asystoles(index.events["unreadable"], beats):
        event = max(events, key=lambda event: event.end_s - event.start_s)
        reason = format_sentence(event.reason)
        yield frame_span(metadata, "Possible asystole", reason, event.start_s, event.end_s, 2)


def _select_events(analysis: Analysis, index: EventIndex, kind: EventKind) -> Iterator[Example]:
    metadata, spec, spans_s = analysis.metadata, EVENT_SPECS[kind], index.spans_s[kind]
    # An interrupted episode counts once, although each of its parts is an event.
    total = analysis.summary["events"][kind] - analysis.summary["superseded"].get(kind, 0)
    is_shown = ~index.select_superseded(kind, spans_s)
    events = [event for event, shown in zip(index.events[kind], is_shown, strict=True) if shown]
    if not events:
        return
    duration_s = (spans_s[:, 1] - spans_s[:, 0])[is_shown]
    rate_bpm = np.array([None if spec.is_episode else event.rate_bpm for event in events], float)
    ranks = _rank_events(duration_s, rate_bpm)
    count = max(min(MAX_STRIP_COUNTS[spec.severity], total), len(ranks))
    candidates = [*ranks, *np.argsort(-duration_s, kind="stable")[:count].tolist()]
    for position, row in enumerate(list(dict.fromkeys(candidates))[:count]):
        event, title = events[row], capitalize_first(spec.name)
        if total > 1:
            title += f", {' and '.join(ranks.get(row, ['another']))} of {total:,}"
        fits_whole = duration_s[row] + MIN_MARGIN_S <= MAX_ROW_COUNT * ROW_S
        is_serious = kind in SERIOUS_KINDS
        max_rows = (
            MAX_ROW_COUNT if row in ranks and fits_whole and spec.severity != "technical" else 1
        )
        reason = format_sentence(event.reason)
        onset = frame_span(metadata, title, reason, event.start_s, event.end_s, max_rows)
        yield onset
        if (
            is_serious
            and not position
            and onset.end_s < event.end_s < metadata.end_s - MIN_MARGIN_S
        ):
            yield frame_span(metadata, "Its end", "", event.end_s, event.end_s)


def _rank_events(duration_s: Floats, rate_bpm: Floats) -> dict[int, list[str]]:
    """Map the index of the longest event, and of the fastest one, to these titles."""
    if np.isnan(rate_bpm).any():
        return {int(duration_s.argmax()): ["longest"]}
    interval_count = np.rint(duration_s * rate_bpm / 60)
    ranks: dict[int, list[str]] = {}
    if interval_count.max() > 1:
        ranks[int(np.lexsort((rate_bpm, interval_count))[-1])] = ["longest"]
    ranks.setdefault(int(np.lexsort((interval_count, rate_bpm))[-1]), []).append("fastest")
    return ranks


def _select_ectopic_beats(analysis: Analysis) -> Iterator[Example]:
    """Select an isolated beat of the commonest shape for each ectopic label."""
    beats = analysis.beats
    for label, title in _ECTOPIC_TITLES.items():
        has_label = beats.label == label
        isolated = np.flatnonzero(select_isolated(beats, select_ectopic(beats, label)) & has_label)
        if len(isolated):
            commonest = isolated[beats.group[isolated] == beats.group[isolated].min()]
            beat = commonest[len(commonest) // 2]
            time_s = float(beats.sample[beat] / beats.fs)
            reason = f"One of {has_label.sum():,}, from beat group #{beats.group[beat]}."
            yield frame_span(analysis.metadata, title, reason, time_s, time_s)


def _select_extreme_rates(analysis: Analysis) -> Iterator[Example]:
    rate = analysis.summary["heart_rate"]
    for title, rate_bpm, time_s in (
        ("Lowest heart rate", rate["min_bpm"], rate["min_at_s"]),
        ("Highest heart rate", rate["max_bpm"], rate["max_at_s"]),
    ):
        if time_s is not None:
            reason = f"{rate_bpm:.0f} bpm over {RATE_WINDOW_S:g} s."
            yield frame_span(analysis.metadata, title, reason, time_s, time_s)
