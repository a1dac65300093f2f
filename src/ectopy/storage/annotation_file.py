"""The WFDB annotation file of a result: its beats, rhythms, VF and unreadable signal."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ectopy.core.arrays import Ints
from ectopy.core.events import EVENT_SPECS, Event, EventKind, get_event_spans
from ectopy.core.spans import is_inside, merge_spans
from ectopy.formats.annotations import Annotations, write_annotations
from ectopy.pipeline.analysis import Analysis

_DEFAULT_RHYTHM_NOTE = "(N"
_ALL_SIGNALS_UNREADABLE = -1  # the subtype of WFDB's "~" annotation


class _Mark(NamedTuple):
    sample: int
    symbol: str
    note: str = ""
    subtype: int = 0


def write_annotation_file(analysis: Analysis, path: Path) -> None:
    """Write the beats and events of `analysis` as PhysioNet's tools expect them."""
    beats, events = analysis.beats, analysis.events
    marks = _build_rhythm_marks(events, beats.fs)
    for start, end in _get_sample_spans(events, "vf", beats.fs).tolist():
        marks += [_Mark(start, "["), _Mark(end, "]")]
    for start, end in _get_sample_spans(events, "unreadable", beats.fs).tolist():
        marks += [_Mark(start, "~", subtype=_ALL_SIGNALS_UNREADABLE), _Mark(end, "~")]
    beat_symbols = np.where(beats.label == "Q", "/", beats.label)
    annotations = Annotations(
        np.append([mark.sample for mark in marks], beats.sample),
        np.append(np.array([mark.symbol for mark in marks], str), beat_symbols),
        np.append(np.array([mark.note for mark in marks], str), np.full(len(beats), "")),
        np.append([mark.subtype for mark in marks], np.zeros(len(beats))),
        beats.fs,
    )
    write_annotations(path, annotations)


def _build_rhythm_marks(events: Sequence[Event], fs: float) -> list[_Mark]:
    """Return a "+" mark at each change of rhythm.

    WFDB has one rhythm at a time. Where events overlap, the kind that comes first in `EVENT_SPECS`
    applies and the other resumes after it, as in (AFIB (AFL (AFIB.
    """
    present_kinds = {event.kind for event in events}
    spans_by_note = {
        spec.rhythm_note: _get_sample_spans(events, kind, fs)
        for kind, spec in EVENT_SPECS.items()
        if spec.rhythm_note and kind in present_kinds
    }
    if not spans_by_note:
        return []
    edges = np.sort(np.concatenate([*spans_by_note.values()]), axis=None)
    notes = np.select(
        [is_inside(edges, spans) for spans in spans_by_note.values()],
        list(spans_by_note),
        _DEFAULT_RHYTHM_NOTE,
    )
    is_change = notes != np.append(_DEFAULT_RHYTHM_NOTE, notes[:-1])
    changes = zip(edges[is_change].tolist(), notes[is_change].tolist(), strict=True)
    return [_Mark(sample, "+", note) for sample, note in changes]


def _get_sample_spans(events: Sequence[Event], kind: EventKind, fs: float) -> Ints:
    return np.asarray(np.rint(merge_spans(get_event_spans(events, kind)) * fs), np.int64)
