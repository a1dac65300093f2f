"""Check a new edit against the analysis as the reviewer sees it."""

from collections.abc import Iterable

import numpy as np

from ectopy.core.arrays import Ints
from ectopy.core.beats import CLASSES, REVIEWER_SOURCE
from ectopy.core.errors import EctopyError
from ectopy.core.events import EVENT_SPECS
from ectopy.pipeline.analysis import Analysis
from ectopy.review.application import get_sample_range
from ectopy.review.beat_edits import find_nearest_rows
from ectopy.review.edits import (
    BEAT_ACTIONS,
    BEAT_TOLERANCE_S,
    MARKABLE_KINDS,
    SPAN_ACTIONS,
    Edit,
)
from ectopy.review.event_edits import RejectedEvents, build_event

_SAMPLE_COUNTS = {"add": 1, "reject_diagnosis": 0, **dict.fromkeys(SPAN_ACTIONS, 2)}
_VALID_VALUES = {
    "relabel": CLASSES,
    "add": CLASSES,
    "reject": tuple(EVENT_SPECS),
    "mark": MARKABLE_KINDS,
}


def validate_edit(edit: Edit, analysis: Analysis, earlier_edits: Iterable[Edit]) -> None:
    """Raise EctopyError unless `edit` can be applied to `analysis`, which has `earlier_edits`."""
    action, samples = edit.action, edit.samples
    if action in _VALID_VALUES and edit.value not in _VALID_VALUES[action]:
        raise EctopyError(
            f"The edit is incomplete: {action} needs one of {', '.join(_VALID_VALUES[action])}, "
            f"and got {edit.value!r}."
        )
    expected_count = _SAMPLE_COUNTS.get(action, max(len(samples), 1))
    if len(samples) != expected_count:
        raise EctopyError(
            f"The edit is incomplete: {action} needs {expected_count} sample indices, "
            f"and got {len(samples)}."
        )
    start, end = get_sample_range(analysis)
    if ((samples < start) | (samples > end - (action in BEAT_ACTIONS))).any():
        raise EctopyError(f"The edit lies outside the recording (samples {start:,} to {end:,}).")
    if action in SPAN_ACTIONS and samples[1] <= samples[0]:
        raise EctopyError("The span is empty. Drag across the trace.")
    if action == "reject" and edit.value == "unreadable":
        raise EctopyError("Unreadable signal cannot be rejected. Add the beats that you can see.")
    if action == "add":
        if len(_find_beat_rows(edit, analysis)):
            raise EctopyError("There is a beat here already. Relabel it instead.")
        marked_spans = (other.samples for other in earlier_edits if other.action == "unreadable")
        if any(first <= samples[0] < last for first, last in marked_spans):
            raise EctopyError("You have marked this span unreadable. Undo that first.")


def is_redundant(edit: Edit, analysis: Analysis) -> bool:
    """Return whether a valid `edit` would leave `analysis` as it is, like a repeated delete."""
    beats = analysis.beats
    if edit.action == "add":
        return False
    if edit.action == "delete":
        return not len(_find_beat_rows(edit, analysis))
    if edit.action == "relabel":
        rows = _find_beat_rows(edit, analysis)
        return bool(
            np.all(
                (beats.label[rows] == edit.value) & (beats.label_source[rows] == REVIEWER_SOURCE)
            )
        )
    if edit.action == "reject_diagnosis":
        return all(row["code"] != edit.value for row in analysis.summary.get("diagnoses", []))
    named = build_event(edit, beats.fs)
    events = [event for event in analysis.events if event.kind == named.kind]
    if edit.action == "reject":
        rejected_events = RejectedEvents([named])
        return not any(event in rejected_events for event in events)
    return any(
        event.cause == REVIEWER_SOURCE
        and event.start_s <= named.start_s
        and named.end_s <= event.end_s
        for event in events
    )


def _find_beat_rows(edit: Edit, analysis: Analysis) -> Ints:
    beats = analysis.beats
    rows = find_nearest_rows(beats.sample, edit.samples, BEAT_TOLERANCE_S * beats.fs)
    return rows[rows >= 0]
