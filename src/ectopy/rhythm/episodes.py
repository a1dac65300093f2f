"""The recording-level stage that finds unreadable signal and the rhythms seen in the signal."""

from dataclasses import dataclass, replace

import numpy as np

from ectopy.beats.classification import ClassifiedBeats
from ectopy.beats.windows import compute_rr_intervals
from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.beats import decode_labels
from ectopy.core.events import Event, get_event_spans
from ectopy.core.growing_table import delete_rows
from ectopy.core.spans import find_runs, is_inside, merge_spans, subtract_spans
from ectopy.quality.noise import build_unreadable_events
from ectopy.rhythm.asystole import find_false_beats, mark_beatless_spans
from ectopy.rhythm.av_block import detect_av_block
from ectopy.rhythm.evidence import RhythmEvidence
from ectopy.rhythm.spans import RhythmSpans
from ectopy.rhythm.supraventricular import detect_flutter, find_svt_spans
from ectopy.rhythm.ventricular import MIN_RUN_BEATS, find_refuted_runs, find_ventricular_runs
from ectopy.rhythm.wide_tachycardia import detect_wide_tachycardia, find_unresolved_spans

MAX_DROPOUT_S = 2.0  # shorter unreadable signal does not split an episode
BLOCK_MARGIN_S = 4.0  # the conducted beats beside a dropped one are not AF either
BEAT_HALF_WIDTH_S = 0.05  # a span of beats extends this far beyond its first and last QRS


@dataclass(frozen=True)
class Episodes:
    """The result of `detect_episodes`. Times count from the recording's first sample.

    Attributes
    ----------
    beats
        The classified beats, without the P waves and pacing spikes of an asystole.
    defects
        (leads, cells): the final `Defect` of each quarter second.
    events
        Of the kinds `unreadable`, `vf`, `av_block_2`, `av_block_3`, `flutter` and
        `wide_tachycardia`.
    breaks_s
        (spans, 2): where beats cannot be counted, so that no RR interval crosses them.
    spans
        The constraints on relabeling.
    """

    beats: ClassifiedBeats
    defects: Ints
    events: list[Event]
    breaks_s: Floats
    spans: RhythmSpans


def detect_episodes(
    beats: ClassifiedBeats, evidence: RhythmEvidence, defects: Ints, vf_s: Floats, duration_s: float
) -> Episodes:
    """Judge the spans without beats, and detect the rhythms that the signal shows.

    `evidence`, `defects` and `vf_s` are the joined results of `process_chunk`. False beats are
    deleted from `beats` in place, so only the returned beats stay valid.
    """
    is_false = find_false_beats(beats.time_s, evidence, defects)
    if is_false.any():
        beats = delete_rows(beats, is_false)
    beat_s = beats.time_s
    unresolved_s = find_unresolved_spans(beat_s, evidence, vf_s).clip(0, duration_s)
    defects = mark_beatless_spans(
        defects, beat_s, merge_spans(np.concatenate([vf_s, unresolved_s])), evidence, duration_s
    )
    events = build_unreadable_events(defects, duration_s)
    events += [
        Event(
            "vf",
            start_s,
            end_s,
            "Fast, continuous waves with no separate QRS complexes.",
            "fibrillation",
        )
        for start_s, end_s in vf_s.astype(float).tolist()
    ]
    blank_s = merge_spans(get_event_spans(events, "unreadable", "vf"))
    unresolved_s = subtract_spans(unresolved_s, blank_s)
    breaks_s = merge_spans(np.concatenate([blank_s, unresolved_s]))
    long_breaks_s = breaks_s[breaks_s[:, 1] - breaks_s[:, 0] >= MAX_DROPOUT_S]
    rr_s = compute_rr_intervals(beat_s, breaks_s)

    is_v = np.isin(decode_labels(beats.probabilities), ("V", "F"))
    is_ventricular = find_ventricular_runs(beats, rr_s, evidence)
    is_refuted = find_refuted_runs(beat_s, is_v, evidence) & ~is_ventricular
    v_runs_s = _find_run_spans(beat_s, (is_v & ~is_refuted) | is_ventricular, MIN_RUN_BEATS)
    events += detect_wide_tachycardia(
        beat_s, rr_s, evidence, unresolved_s, merge_spans(np.concatenate([v_runs_s, long_breaks_s]))
    )
    events += detect_av_block(beat_s, rr_s, evidence)
    events += detect_flutter(beats, rr_s, evidence, long_breaks_s)
    events = [
        replace(event, end_s=duration_s) if event.end_s > duration_s else event for event in events
    ]
    flutter_s = get_event_spans(events, "flutter")
    other_s = merge_spans(get_event_spans(events, "flutter", "wide_tachycardia"))
    svt_s = subtract_spans(find_svt_spans(beat_s, rr_s, evidence), other_s)
    block_s = get_event_spans(events, "av_block_2", "av_block_3")
    block_s = merge_spans(block_s + np.array([-1, 1]) * BLOCK_MARGIN_S)
    spans = RhythmSpans(
        ventricular_s=_find_run_spans(beat_s, is_ventricular, 1),
        non_ventricular_s=_find_run_spans(beat_s, is_refuted, 1),
        svt_s=_find_run_spans(beat_s, is_inside(beat_s, svt_s), MIN_RUN_BEATS),
        flutter_s=flutter_s,
        av_block_s=block_s,
    )
    return Episodes(beats, defects, events, breaks_s, spans)


def _find_run_spans(beat_s: Floats, is_member: Bools, min_beat_count: int) -> Floats:
    """Return the span, in seconds, of each run of at least `min_beat_count` members."""
    runs = find_runs(is_member)
    runs = runs[runs[:, 1] - runs[:, 0] >= min_beat_count]
    return np.asarray(beat_s[runs - np.array([0, 1])] + np.array([-1, 1]) * BEAT_HALF_WIDTH_S)
