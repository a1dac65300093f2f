"""Apply edits to the events that are not derived from the beats."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ectopy.core.beats import REVIEWER_SOURCE
from ectopy.core.events import EVENT_SPECS, Event, EventKind, get_event_spans
from ectopy.core.spans import merge_spans, subtract_spans
from ectopy.review.edits import BEAT_TOLERANCE_S, Edit

BEATLESS_KINDS = ("unreadable", "vf")
"""The kinds of event that hold no beat, and that no RR interval crosses."""

UNRESOLVED_CAUSE = "unresolved_beats"
"""The cause of a wide tachycardia in which only some beats were detected."""

_EXCLUSIVE_KINDS = (*BEATLESS_KINDS, "asystole")  # no other rhythm can overlap these
_MARKED_REASON = "marked by the reviewer"
_PARTIAL_PREFIX = "Part of "
_MIN_REJECTED_FRACTION = 0.5


def build_event(edit: Edit, fs: float) -> Event:
    """Return the event that an `unreadable`, `mark` or `reject` edit names."""
    start_s, end_s = (edit.samples / fs).tolist()
    kind = "unreadable" if edit.action == "unreadable" else edit.value
    return Event(kind, start_s, end_s, _MARKED_REASON, REVIEWER_SOURCE)


class RejectedEvents:
    """The spans of rejected events, by kind."""

    def __init__(self, events: Sequence[Event]) -> None:
        kinds = {event.kind for event in events}
        self._spans_s = {
            kind: get_event_spans(events, kind, spec.parent or kind).T
            for kind, spec in EVENT_SPECS.items()
            if kind in kinds or spec.parent in kinds
        }

    def __contains__(self, event: Event) -> bool:
        """Return whether a rejected event of the same or the parent kind covers most of `event`."""
        if event.kind not in self._spans_s:
            return False
        start_s, end_s = self._spans_s[event.kind]
        overlap_s = np.minimum(end_s, event.end_s) - np.maximum(start_s, event.start_s)
        return bool(overlap_s.max() > _MIN_REJECTED_FRACTION * (event.end_s - event.start_s))


def apply_event_edits(events: Iterable[Event], edits: Sequence[Edit], fs: float) -> list[Event]:
    """Return the events of the `signal` kinds and the marked events, after `edits`."""
    edited = [
        event
        for event in events
        if EVENT_SPECS[event.kind].source == "signal" or event.cause == REVIEWER_SOURCE
    ]
    for edit in _drop_rejected_marks(edits, fs):
        if edit.action == "reject":
            edited = list(_reject_event(edited, build_event(edit, fs)))
        elif edit.action in ("unreadable", "mark"):
            edited = _mark_event(edited, build_event(edit, fs))
        elif edit.action == "add":
            # An added beat makes its own QRS readable, and nothing around it.
            time_s = int(edit.samples[0]) / fs
            start_s, end_s = time_s - BEAT_TOLERANCE_S, time_s + BEAT_TOLERANCE_S
            edited = list(_cut_events(edited, start_s, end_s, _EXCLUSIVE_KINDS))
    return edited


def _drop_rejected_marks(edits: Sequence[Edit], fs: float) -> list[Edit]:
    """Omit each mark that a later edit rejects, so that what it covered reappears."""
    kept_edits: list[Edit] = []
    later_rejections: list[Event] = []
    for edit in reversed(edits):
        if edit.action == "reject":
            later_rejections.append(build_event(edit, fs))
        if edit.action != "mark" or build_event(edit, fs) not in RejectedEvents(later_rejections):
            kept_edits.append(edit)
    return kept_edits[::-1]


def _reject_event(events: Iterable[Event], rejected_event: Event) -> Iterator[Event]:
    rejected_events = RejectedEvents([rejected_event])
    for event in events:
        if event not in rejected_events:
            yield event
        elif event.kind == "vf" or event.cause == UNRESOLVED_CAUSE:
            # Its beats were not detected, and their absence must not become a pause.
            reason = f"the reviewer rejected {EVENT_SPECS[event.kind].name} here"
            yield Event("unreadable", event.start_s, event.end_s, reason, REVIEWER_SOURCE)


def _mark_event(events: list[Event], marked: Event) -> list[Event]:
    """Add `marked`, merged with the overlapping events of its kind."""
    pieces_s = np.array([[marked.start_s, marked.end_s]])
    if marked.kind in _EXCLUSIVE_KINDS:
        events = list(_cut_events(events, marked.start_s, marked.end_s, EVENT_SPECS))
    else:
        pieces_s = subtract_spans(pieces_s, merge_spans(get_event_spans(events, *BEATLESS_KINDS)))
    if marked.kind == "af":
        events = list(_cut_events(events, marked.start_s, marked.end_s, ["af_burst"]))
    for start_s, end_s in pieces_s.tolist():
        overlapping = [
            event
            for event in events
            if event.kind == marked.kind and event.start_s < end_s and event.end_s > start_s
        ]
        events = [event for event in events if event not in overlapping]
        events.append(
            replace(
                marked,
                start_s=min([start_s, *(event.start_s for event in overlapping)]),
                end_s=max([end_s, *(event.end_s for event in overlapping)]),
            )
        )
    parent_kind = EVENT_SPECS[marked.kind].parent
    return _mark_event(events, replace(marked, kind=parent_kind)) if parent_kind else events


def _cut_events(
    events: Iterable[Event], hole_start_s: float, hole_end_s: float, kinds: Collection[EventKind]
) -> Iterator[Event]:
    """Remove a span from the events of `kinds`."""
    for event in events:
        if event.end_s <= hole_start_s or event.start_s >= hole_end_s or event.kind not in kinds:
            yield event
            continue
        reason = event.reason
        if event.kind not in BEATLESS_KINDS and event.cause != REVIEWER_SOURCE:
            # The reason counts the beats of the whole episode.
            reason = _PARTIAL_PREFIX + reason.removeprefix(_PARTIAL_PREFIX)
        if event.start_s < hole_start_s:
            yield replace(event, end_s=hole_start_s, reason=reason)
        if event.end_s > hole_end_s:
            yield replace(event, start_s=hole_end_s, reason=reason)
