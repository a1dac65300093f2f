"""Apply edits to an analysis, and derive its findings again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ectopy.core.beats import REVIEWER_SOURCE, Beats
from ectopy.core.event_table import EventTable
from ectopy.core.events import Event, EventKind, get_event_spans
from ectopy.core.spans import merge_spans
from ectopy.findings import invalidate_intervals
from ectopy.pipeline.analysis import Analysis
from ectopy.pipeline.derivation import derive_findings
from ectopy.review.beat_edits import apply_beat_edits
from ectopy.review.edits import SPAN_ACTIONS, Edit
from ectopy.review.event_edits import (
    BEATLESS_KINDS,
    UNRESOLVED_CAUSE,
    RejectedEvents,
    apply_event_edits,
    build_event,
)


def apply_edits(analysis: Analysis, edits: Sequence[Edit]) -> Analysis:
    """Return `analysis` with `edits` applied in order, and all that follows from them updated."""
    if not edits:
        return analysis
    fs, metadata = analysis.beats.fs, analysis.metadata
    applicable_edits = _clip_edits(edits, *get_sample_range(analysis))
    events = apply_event_edits(analysis.events, applicable_edits, fs)
    marked_events: dict[EventKind, list[Event]] = {}
    for event in events:
        if event.cause == REVIEWER_SOURCE:
            marked_events.setdefault(event.kind, []).append(event)
    # Only a marked asystole is in `events`; the beats detected within it are false.
    breaks_s = merge_spans(get_event_spans(events, *BEATLESS_KINDS, "asystole"))
    beats, af_probability = apply_beat_edits(analysis, applicable_edits, breaks_s)
    rejected_events = [
        build_event(edit, fs) for edit in applicable_edits if edit.action == "reject"
    ]
    unresolved_events = [event for event in analysis.events if event.cause == UNRESOLVED_CAUSE]
    invalid_s = get_event_spans(rejected_events, "pause", "asystole")
    invalid_s = np.r_[invalid_s, get_event_spans(unresolved_events, "wide_tachycardia")]
    beats = invalidate_intervals(beats, invalid_s)
    basis = replace(
        analysis,
        beats=beats,
        events=EventTable(
            _add_rate(event, beats) if event.cause == REVIEWER_SOURCE else event for event in events
        ),
        af_probability=af_probability,
        metadata=replace(metadata, edits=len(edits)),
        stored_report=None,
    )

    rejections = RejectedEvents(rejected_events)

    def is_kept(event: Event) -> bool:
        # A migrated result gains no kind of event that its version did not examine.
        if event.kind not in metadata.examined_kinds or event in rejections:
            return False
        return not any(
            marked.start_s < event.end_s and marked.end_s > event.start_s
            for marked in marked_events.get(event.kind, ())
        )

    rejected_codes = [edit.value for edit in edits if edit.action == "reject_diagnosis"]
    return derive_findings(basis, is_kept, rejected_codes)


def get_sample_range(analysis: Analysis) -> tuple[int, int]:
    """Return the first analysed sample and the one after the last."""
    metadata = analysis.metadata
    return round(metadata.start_s * metadata.fs), round(metadata.end_s * metadata.fs)


def _clip_edits(edits: Sequence[Edit], start: int, end: int) -> list[Edit]:
    """Restrict edits to the analysed samples, which `--start` and `--stop` may have changed."""
    clipped_edits = []
    for edit in edits:
        if edit.action in SPAN_ACTIONS:
            span = edit.samples.clip(start, end)
            if span[0] < span[1]:
                clipped_edits.append(replace(edit, samples=span))
        elif edit.action != "add" or start <= edit.samples[0] < end:
            clipped_edits.append(edit)
    return clipped_edits


def _add_rate(event: Event, beats: Beats) -> Event:
    """Return a marked event with the mean rate of the RR intervals within it."""
    first, last = beats.sample.searchsorted(np.array([event.start_s, event.end_s]) * beats.fs)
    rr_ms = beats.rr_ms[first + 1 : last]
    rr_ms = rr_ms[np.isfinite(rr_ms)]
    return replace(event, rate_bpm=round(60_000 / float(rr_ms.mean()), 1)) if len(rr_ms) else event
