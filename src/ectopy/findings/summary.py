"""Compute the summary of a recording from its beats, events and metadata."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import cast

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.beats import Beats
from ectopy.core.events import EVENT_SPECS, Event, get_event_spans
from ectopy.core.metadata import Metadata
from ectopy.core.summary import (
    BeatGroup,
    Burden,
    EpisodeTotals,
    HeartRate,
    Hour,
    Rates,
    Run,
    Span,
    StripClass,
    Summary,
)
from ectopy.core.waves import Intervals
from ectopy.core.wording import HOUR_S, format_count, format_time
from ectopy.findings.detection import select_ectopic, select_isolated
from ectopy.findings.dominant_rhythm import build_rhythm, find_dominant_rhythm
from ectopy.findings.episodes import Episodes, EventIndex, compute_weighted_rates
from ectopy.findings.hrv import compute_hrv_summary
from ectopy.findings.nn_intervals import NnSeries
from ectopy.findings.periods import (
    RATE_WINDOW_S,
    RateTrend,
    compute_rate_trend,
    compute_readable_s,
    count_by_period,
)
from ectopy.findings.rates import MIN_INTERVAL_COUNT, RrSeries
from ectopy.rhythm.af import MIN_BEAT_COUNT as MIN_AF_BEAT_COUNT
from ectopy.rhythm.beat_episodes import MIN_CLOSED_ASYSTOLE_S

# Shorter artefacts occur in every ambulatory recording.
MIN_NOTABLE_UNREADABLE_S = 10.0


def compute_summary(
    beats: Beats,
    events: Iterable[Event],
    metadata: Metadata,
    *,
    strip_class: StripClass | None = None,
    intervals: Intervals | None = None,
) -> Summary:
    """Compute the totals of a recording.

    Parameters
    ----------
    beats, events
        The beats, and the events of every kind.
    metadata
        The analysed range, the limits and the kinds that were examined.
    strip_class
        The class of a recording of up to 2 minutes.
    intervals
        The wave measurements, on which the name of the dominant rhythm depends.

    Returns
    -------
    Summary
        Every key except those of a resting ECG.
    """
    index, series = EventIndex.from_events(events), RrSeries.from_beats(beats)
    edges_s = np.array([metadata.start_s, metadata.end_s])
    readable_s = float(compute_readable_s(index, edges_s)[0])
    kinds = [kind for kind in EVENT_SPECS if kind in metadata.examined_kinds or index.events[kind]]
    episodes = {kind: index.group_episodes(kind, beats, series) for kind in index.found_kinds}
    superseded = {
        kind: int(index.select_superseded(kind, found.spans_s).sum())
        for kind, found in episodes.items()
    }
    longest_v_run, fastest_v_run = _find_notable_runs(beats, index.spans_s["v_run"])
    longest_s_run, fastest_s_run = _find_notable_runs(beats, index.spans_s["s_run"])
    unreadable, counts = index.events["unreadable"], beats.counts()
    summary: Summary = {
        **metadata.to_summary(),  # type: ignore[typeddict-item]  # optional keys follow
        "beats": counts,
        "isolated_beats": {
            label: int(np.sum(select_isolated(beats, select_ectopic(beats, label)) & is_label))
            for label, is_label in (("V", beats.label == "V"), ("S", beats.label == "S"))
        },
        "coverage": {
            "readable_s": readable_s,
            "readable_share": _compute_fraction(readable_s, round(metadata.duration_s, 3)) or 0.0,
        },
        "rhythm": build_rhythm(),
        "heart_rate": _summarize_heart_rate(compute_rate_trend(series, edges_s), len(beats)),
        "burden": _compute_burden(beats, counts, index, edges_s, readable_s),
        "events": {kind: len(episodes.get(kind, ())) for kind in kinds},
        "superseded": {kind: count for kind, count in superseded.items() if count},
        "episodes": {
            kind: _sum_episodes(episodes[kind], index.events[kind]) if kind in episodes else None
            for kind in kinds
            if EVENT_SPECS[kind].is_episode
        },
        "longest_v_run": longest_v_run,
        "fastest_v_run": fastest_v_run,
        "longest_s_run": longest_s_run,
        "fastest_s_run": fastest_s_run,
        "possible_asystole": _find_longest(
            get_event_spans(select_possible_asystoles(unreadable, beats), "unreadable")
        ),
        "longest_unread": _find_longest(
            get_event_spans(filter(_can_hide_asystole, unreadable), "unreadable")
        ),
        "longest_pause": _find_longest(index.spans_s["pause"]),
        "longest_rr": _find_longest(np.column_stack([series.start_s, series.end_s])),
        "hrv": compute_hrv_summary(
            NnSeries.from_beats(beats, index, (metadata.start_s, metadata.end_s))
        ),
        "groups": _summarize_groups(beats),
        "hourly": _compute_hourly(beats, series, index, metadata),
    }
    if intervals:
        summary["intervals"] = intervals
    if strip_class:
        summary["rhythm"]["strip_class"] = strip_class
    summary["rhythm"] |= find_dominant_rhythm(summary, series, index)
    return summary


def select_possible_asystoles(unreadable: Sequence[Event], beats: Beats) -> list[Event]:
    """Return the beatless events, less those between beats too close for an asystole."""
    edges_s = np.r_[-np.inf, beats.time_s, np.inf]
    return [
        event
        for event in filter(_is_beatless, unreadable)
        if edges_s[edges_s.searchsorted(event.end_s)]
        - edges_s[edges_s.searchsorted(event.start_s, "right") - 1]
        >= MIN_CLOSED_ASYSTOLE_S
    ]


def _is_beatless(event: Event) -> bool:
    """Return whether an unreadable event is quiet signal without a QRS."""
    return "beatless" in event.cause.split()


def _can_hide_asystole(event: Event) -> bool:
    is_long = event.end_s - event.start_s >= MIN_NOTABLE_UNREADABLE_S
    return _is_beatless(event) or (is_long and event.cause != "missing")


def _compute_fraction(part: float, total: float) -> float | None:
    return min(part / total, 1.0) if total else None


def _round_or_none(value: float, digits: int) -> float | None:
    return None if math.isnan(value) else round(float(value), digits)


def _tabulate_rates(trend: RateTrend) -> list[Rates]:
    columns = {field.name: getattr(trend, field.name).tolist() for field in fields(trend)}
    return [
        cast(
            Rates,
            {
                name: _round_or_none(value, 1 if name.endswith("_bpm") else 3)
                for name, value in zip(columns, row, strict=True)
            },
        )
        for row in zip(*columns.values(), strict=True)
    ]


def _summarize_heart_rate(trend: RateTrend, beat_count: int) -> HeartRate:
    [rates] = _tabulate_rates(trend)
    reason = None
    if rates["mean_bpm"] is None:
        reason = (
            f"a rate needs {MIN_INTERVAL_COUNT} unbroken intervals between beats, "
            f"and {format_count(beat_count, 'beat')} could be read"
        )
    elif rates["min_bpm"] is None:
        reason = f"the lowest and highest rate need {RATE_WINDOW_S:g} s of beats without a break"
    return {**rates, "reason": reason}


def _compute_burden(
    beats: Beats, counts: dict[str, int], index: EventIndex, edges_s: Floats, readable_s: float
) -> Burden:
    af_s = float(compute_readable_s(index, edges_s, "af")[0])
    is_af_assessed = af_s or np.isfinite(beats.rr_ms).sum() >= MIN_AF_BEAT_COUNT - 1
    return {
        "v_share": _compute_fraction(counts["V"], len(beats)),
        "s_share": _compute_fraction(counts["S"], len(beats)),
        "paced_share": _compute_fraction(counts["Q"], len(beats)),
        "af_share": _compute_fraction(af_s, readable_s) if is_af_assessed else None,
    }


def _convert_span(span_s: Floats) -> Span:
    start_s, end_s = span_s.tolist()
    return {
        "start_s": round(start_s, 3),
        "end_s": round(end_s, 3),
        "duration_s": round(end_s - start_s, 3),
    }


def _find_longest(spans_s: Floats) -> Span | None:
    if not len(spans_s):
        return None
    return _convert_span(spans_s[np.argmax(spans_s[:, 1] - spans_s[:, 0])])


def _sum_episodes(episodes: Episodes, events: list[Event]) -> EpisodeTotals:
    longest = episodes.duration_s.argmax()
    [rate_bpm] = compute_weighted_rates(episodes.rate_bpm, episodes.duration_s, [0])
    return {
        "total_s": round(float(episodes.duration_s.sum()), 3),
        "rate_bpm": _round_or_none(rate_bpm, 2),
        "causes": sorted({cause for event in events for cause in event.cause.split()}),
        "longest": {
            **_convert_span(episodes.spans_s[longest]),
            "duration_s": round(float(episodes.duration_s[longest]), 3),
            "rate_bpm": _round_or_none(episodes.rate_bpm[longest], 2),
        },
    }


def _find_notable_runs(beats: Beats, spans_s: Floats) -> tuple[Run | None, Run | None]:
    """Return the run with the most beats, and the fastest run."""
    if not len(spans_s):
        return None, None
    first, last = beats.sample.searchsorted(np.rint(spans_s * beats.fs).astype(int)).T
    beat_count = last - first + 1
    rate_bpm = 60 * beats.fs * (last - first) / (beats.sample[last] - beats.sample[first])

    def convert_run(row: int) -> Run:
        bpm = round(float(rate_bpm[row]), 3)
        return {**_convert_span(spans_s[row]), "beats": int(beat_count[row]), "bpm": bpm}

    longest, fastest = np.lexsort((rate_bpm, beat_count)), np.lexsort((beat_count, rate_bpm))
    return convert_run(longest[-1]), convert_run(fastest[-1])


def _summarize_groups(beats: Beats) -> list[BeatGroup]:
    groups: list[BeatGroup] = []
    for group in np.flatnonzero(np.bincount(beats.group)).tolist():
        members = np.flatnonzero(beats.group == group)
        rr_ms = beats.rr_ms[members]
        rr_ms = rr_ms[np.isfinite(rr_ms)]
        groups.append(
            {
                "group": group,
                "label": str(beats.label[members[0]]),
                "beats": len(members),
                "share": len(members) / len(beats),
                "median_rr_ms": round(float(np.median(rr_ms)), 1) if len(rr_ms) else None,
            }
        )
    return groups


def _compute_hourly(
    beats: Beats, series: RrSeries, index: EventIndex, metadata: Metadata
) -> list[Hour]:
    """Compute a row for each hour of the clock. In an unreadable hour the counts are None."""
    clock_s = metadata.start_clock_s
    first_edge_s = metadata.start_s + HOUR_S - ((clock_s or 0) + metadata.start_s) % HOUR_S
    edges_s = np.r_[
        metadata.start_s, np.arange(first_edge_s, metadata.end_s, HOUR_S), metadata.end_s
    ]
    time_s = beats.time_s
    columns = {
        "beats": count_by_period(time_s, edges_s).tolist(),
        **{
            label: count_by_period(time_s[beats.label == label], edges_s).tolist() for label in "VS"
        },
        **{
            kind: count_by_period(index.spans_s[kind][:, 0], edges_s).tolist()
            for kind in ("v_couplet", "v_run", "s_couplet", "s_run", "pause")
        },
    }
    episodes_s = {
        kind: compute_readable_s(index, edges_s, kind).tolist()
        for kind in index.found_kinds
        if EVENT_SPECS[kind].is_episode
    }
    hours = []
    for row, (rates, readable_s) in enumerate(
        zip(
            _tabulate_rates(compute_rate_trend(series, edges_s)),
            compute_readable_s(index, edges_s).tolist(),
            strict=True,
        )
    ):
        start_s, end_s = edges_s[row : row + 2].round(3).tolist()
        time_by_kind = {kind: column[row] for kind, column in episodes_s.items()}
        totals = {name: column[row] for name, column in columns.items()}
        totals |= {"af_s": time_by_kind.get("af", 0.0), "episodes_s": time_by_kind}
        hour = {
            "clock": format_time(start_s, clock_s, seconds=False),
            "start_s": start_s,
            "end_s": end_s,
            "readable_s": readable_s,
            **rates,
            **(totals if readable_s else dict.fromkeys(totals)),
        }
        hours.append(cast(Hour, hour))
    return hours
