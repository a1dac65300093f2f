"""Classify a short strip as a watch does: normal, AF, other or noisy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ectopy.beats.classification import ClassifiedBeats
from ectopy.beats.strip_features import MAX_COUNT, MIN_BEAT_COUNT, STRIP_CLASSES, build_strip_inputs
from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import decode_labels
from ectopy.core.events import EVENT_SPECS, Event, get_event_spans
from ectopy.core.recording import Recording
from ectopy.core.spans import is_inside, merge_spans, subtract_spans
from ectopy.core.summary import StripClass
from ectopy.models import Model
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.quality.preprocessing import preprocess_chunk
from ectopy.rhythm.spans import RhythmSpans

MIN_STRIP_S, MAX_STRIP_S = 1.0, 120.5  # two minutes, and a device's overrun
MIN_ASYSTOLE_S = 8.0  # of readable signal without a beat
MIN_AF_CHANGE = 0.1  # the median, between consecutive log intervals that adjoin no V beat
CERTAIN_AF = 0.95  # the beats' mean probability
MIN_NOISY_GAP_S = 1.8  # in a noisy strip, a longer interval probably hides a missed beat
QRS_MARGIN_S = 0.3  # this much of such an interval stays readable beside each beat


def classify_strip(
    recording: Recording,
    beats: ClassifiedBeats,
    defects: Ints,
    events: Sequence[Event],
    spans: RhythmSpans,
    model: Model,
) -> StripClass | None:
    """Run the `strip` network. Return None for a recording longer than `MAX_STRIP_S`.

    A rhythm found in the signal, or an asystole, overrides `normal` and `noisy`, so that the
    network cannot hide a critical finding.

    Parameters
    ----------
    defects
        (leads, cells). The network reads the lead with the fewest.
    events, spans
        What was detected in the signal, before AF.
    """
    if recording.duration_s > MAX_STRIP_S:
        return None
    if len(spans.flutter_s):
        return "af"
    if len(spans.av_block_s) or np.diff(spans.svt_s).sum() > recording.duration_s / 2:
        return "other"
    strip_class = _predict_class(recording, beats, defects, model)
    if strip_class == "af" and _is_explained_by_v_beats(beats):
        return "other"
    unreadable_s = merge_spans(get_event_spans(events, "unreadable"))
    gaps_s = subtract_spans(_find_gaps(beats.time_s, recording.duration_s), unreadable_s)
    has_finding = (
        any(event.kind != "unreadable" for event in events)
        or len(spans.ventricular_s)
        or (np.diff(gaps_s) >= MIN_ASYSTOLE_S).any()
    )
    return "other" if has_finding and strip_class != "af" else strip_class


def mark_noisy_gaps(defects: Ints, beat_s: Floats) -> Ints:
    """Return a noisy strip's (leads, cells) `defects`, with its long RR intervals marked as noise.

    No such interval can then be reported as a pause.
    """
    cell_s = (np.arange(defects.shape[1]) + 0.5) / CELLS_PER_S
    is_gap = is_inside(cell_s, _find_gaps(beat_s, defects.shape[1] / CELLS_PER_S))
    return np.where((defects == Defect.NONE) & is_gap, defects.dtype.type(Defect.NOISE), defects)


def reconcile_strip_class(strip_class: StripClass, events: Sequence[Event]) -> StripClass:
    """Return the class that agrees with the final `events`, which a reviewer may have edited."""
    kinds = {event.kind for event in events if EVENT_SPECS[event.kind].severity != "technical"}
    if "af" in kinds:
        return "af"
    return "other" if strip_class == "af" or (strip_class == "normal" and kinds) else strip_class


def _predict_class(
    recording: Recording, beats: ClassifiedBeats, defects: Ints, model: Model
) -> StripClass:
    if len(beats.time_s) < MIN_BEAT_COUNT or recording.duration_s < MIN_STRIP_S:
        return "noisy"
    lead = int((defects == Defect.NONE).sum(axis=1).argmax())
    chunk = preprocess_chunk(recording.read()[:, [lead]], recording.fs)
    inputs = build_strip_inputs(replace(chunk, defects=defects[[lead]]), beats)
    (logits,) = model(**{name: array[None] for name, array in inputs.items()})
    return STRIP_CLASSES[int(logits.argmax())]


def _is_explained_by_v_beats(beats: ClassifiedBeats) -> bool:
    """Return whether a strip of few beats is irregular only around its V beats."""
    is_v = np.isin(decode_labels(beats.probabilities), ("V", "F"))
    if not is_v.any() or len(is_v) > MAX_COUNT or beats.af_probability.mean() > CERTAIN_AF:
        return False
    changes = np.abs(np.diff(np.where(is_v[1:] | is_v[:-1], np.nan, np.log(np.diff(beats.time_s)))))
    changes = changes[np.isfinite(changes)]
    return bool(len(changes) < 2 or np.median(changes) < MIN_AF_CHANGE)


def _find_gaps(beat_s: Floats, duration_s: float) -> Floats:
    """Return the (spans, 2) without a beat for over `MIN_NOISY_GAP_S`, less `QRS_MARGIN_S`."""
    edges_s = np.r_[0, beat_s, duration_s]
    gaps_s = np.column_stack([edges_s[:-1] + QRS_MARGIN_S, edges_s[1:] - QRS_MARGIN_S])
    return np.asarray(gaps_s[np.diff(edges_s) > MIN_NOISY_GAP_S])
