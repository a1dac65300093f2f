"""Serialize a review's state for the page."""

import re
from typing import TypedDict

import numpy as np

from ectopy.core.beats import Beats, encode_labels
from ectopy.core.events import EVENT_SPECS, Event, EventKind
from ectopy.core.summary import BeatGroup, Summary
from ectopy.core.wording import format_time
from ectopy.findings import Statement, build_statements
from ectopy.pipeline.analysis import Analysis
from ectopy.report.leads import BEAT_WINDOW_S, MAX_LEAD_COUNT, rank_leads
from ectopy.report.sheet import has_sheet
from ectopy.review.edits import MARKABLE_KINDS, Edit
from ectopy.review.session import ReviewState
from ectopy.storage import list_result_files
from ectopy.storage.file_names import RESERVED_FILES, sanitize_file_name
from ectopy.web.display import TILE_S, SignalDisplay
from ectopy.web.wave_payloads import has_trends

URGENT_COLOR, ABNORMAL_COLOR = "#b3261e", "#8a4b00"


class SpecPayload(TypedDict):
    name: str
    color: str
    lane: str


class EventPayload(TypedDict):
    kind: EventKind
    start_s: float
    end_s: float
    reason: str
    rate_bpm: float | None


class TextPart(TypedDict):
    """A piece of a sentence. `time_s` is set if the piece is a printed time."""

    text: str
    time_s: float | None


class StatementPayload(TypedDict):
    """A `Statement`, with its text split at the times that it prints."""

    parts: list[TextPart]
    kind: EventKind | None
    time_s: float | None
    code: str | None
    leads: list[str]
    label: str | None
    color: str | None


class EditPayload(TypedDict):
    id: str
    text: str
    time_s: float | None


class SignOffPayload(TypedDict):
    is_reviewed: bool
    comment: str


class FilePayload(TypedDict):
    name: str
    download_name: str


class StatePayload(TypedDict):
    """All that the review view shows, except the beats, the signal and the waves."""

    revision: str
    name: str
    fs: float
    given_fs: float | None
    start_s: float
    end_s: float
    start_clock_s: float | None
    calibrated: bool
    notes: list[str]
    leads: list[str]
    default_leads: list[int]
    amplitudes_mv: list[list[float]]
    tile_s: int
    beat_window_length: int
    has_sheet: bool
    has_trends: bool
    beat_counts: dict[str, int]
    groups: list[BeatGroup]
    statements: list[StatementPayload]
    event_specs: dict[EventKind, SpecPayload]
    markable_kinds: list[EventKind]
    events: list[EventPayload]
    edits: list[EditPayload]
    undone_ids: list[str]
    sign_off: SignOffPayload
    export_files: list[FilePayload]


def describe_state(state: ReviewState, display: SignalDisplay) -> StatePayload:
    """Return the JSON form of `state`."""
    analysis = state.analysis
    summary, metadata = analysis.summary, analysis.metadata
    return {
        "revision": state.revision,
        "name": metadata.name,
        "fs": metadata.fs,
        "given_fs": metadata.source["read"]["fs"] if metadata.source else None,
        "start_s": metadata.start_s,
        "end_s": metadata.end_s,
        "start_clock_s": metadata.start_clock_s,
        "calibrated": metadata.calibrated,
        "notes": summary["assumptions"],
        "leads": summary["leads"],
        "default_leads": rank_leads(analysis)[:MAX_LEAD_COUNT],
        "amplitudes_mv": display.amplitudes_mv.tolist(),
        "tile_s": TILE_S,
        "beat_window_length": len(BEAT_WINDOW_S),
        "has_sheet": has_sheet(analysis),
        "has_trends": has_trends(analysis),
        "beat_counts": summary["beats"],
        "groups": summary["groups"],
        "statements": [
            _describe_statement(statement, summary) for statement in build_statements(summary)
        ],
        "event_specs": {
            kind: SpecPayload(name=spec.name, color=spec.color, lane=spec.lane)
            for kind, spec in EVENT_SPECS.items()
        },
        "markable_kinds": list(MARKABLE_KINDS),
        "events": list(map(_describe_event, analysis.events)),
        "edits": [_describe_edit(id_, edit, metadata.fs) for id_, edit in state.edits.items()],
        "undone_ids": list(state.undone),
        "sign_off": {"is_reviewed": state.sign_off.is_reviewed, "comment": state.sign_off.comment},
        "export_files": _list_export_files(analysis),
    }


def encode_beats(beats: Beats) -> bytes:
    """Return the beats as consecutive little-endian columns.

    These are the sample (float64), the RR interval in ms and the highest class probability
    (float32), the group (uint16), and the label's index in `CLASSES` (uint8).
    """
    columns = [
        beats.sample.astype("<f8"),
        beats.rr_ms.astype("<f4"),
        np.max(beats.probabilities, axis=1).astype("<f4"),
        beats.group.astype("<u2"),
        encode_labels(beats.label).astype("u1"),
    ]
    return b"".join(column.tobytes() for column in columns)


def _describe_statement(statement: Statement, summary: Summary) -> StatementPayload:
    start_clock_s = summary["start_clock_s"]
    time_by_text = {format_time(t, start_clock_s): t for t in statement.mentioned_times_s}
    pattern = "|".join(map(re.escape, sorted(time_by_text, key=len, reverse=True)))
    pieces = re.split(f"({pattern})", statement.text) if pattern else [statement.text]
    return {
        "parts": [TextPart(text=text, time_s=time_by_text.get(text)) for text in pieces if text],
        "kind": statement.kind,
        "time_s": statement.time_s,
        "code": statement.code,
        "leads": list(statement.leads),
        "label": statement.label,
        "color": _choose_color(statement, summary),
    }


def _choose_color(statement: Statement, summary: Summary) -> str | None:
    for diagnosis in summary.get("diagnoses", []):
        if diagnosis["code"] == statement.code and diagnosis["is_abnormal"]:
            return URGENT_COLOR if diagnosis["is_urgent"] else ABNORMAL_COLOR
    return EVENT_SPECS[statement.kind].color if statement.kind else None


def _describe_event(event: Event) -> EventPayload:
    return {
        "kind": event.kind,
        "start_s": event.start_s,
        "end_s": event.end_s,
        "reason": event.reason,
        "rate_bpm": event.rate_bpm,
    }


def _describe_edit(edit_id: str, edit: Edit, fs: float) -> EditPayload:
    time_s = float(edit.samples[0] / fs) if len(edit.samples) else None
    return {"id": edit_id, "text": edit.describe_action(), "time_s": time_s}


def _list_export_files(analysis: Analysis) -> list[FilePayload]:
    prefix = f"{sanitize_file_name(analysis.metadata.name)}-"
    return [
        FilePayload(name=name, download_name=prefix + name if name in RESERVED_FILES else name)
        for name in list_result_files(analysis)
        if not name.endswith(".npy")
    ]
