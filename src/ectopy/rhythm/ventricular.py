"""Runs of ventricular beats that the rhythm network confirms or refutes."""

import numpy as np

from ectopy.beats.classification import ClassifiedBeats
from ectopy.core.arrays import Bools, Floats
from ectopy.core.beats import decode_labels
from ectopy.core.spans import find_runs
from ectopy.rhythm.evidence import VENTRICULAR_CLASSES, RhythmEvidence
from ectopy.rhythm.series import average_over_spans, compute_span_rates, find_hysteresis_spans

MIN_TACHYCARDIA_BPM = 100
MIN_RUN_BEATS = 3
MAX_LAPSE_S = 2.0  # a capture beat or a missed beat does not end a tachycardia
# Hysteresis on the probability of a ventricular rhythm.
ONSET_PROBABILITY, SUSTAIN_PROBABILITY = 0.8, 0.6
# A lasting rhythm of wide beats under `MIN_FAST_BPM` is as often paced or conducted, so it needs a
# high mean probability. A short run needs only to be a tachycardia.
MIN_FAST_BPM, MIN_SLOW_PROBABILITY, MIN_SLOW_S, MAX_SHORT_RUN_S = 120, 0.9, 5.0, 6.0
# Beats this close to the edge of a span belong to it only if they resemble its other beats.
EDGE_S, MAX_SHAPE_DISTANCE = 0.7, 0.55
CONTEXT_S = 30
MAX_NON_VENTRICULAR_PROBABILITY = 0.03


def find_ventricular_runs(beats: ClassifiedBeats, rr_s: Floats, evidence: RhythmEvidence) -> Bools:
    """Return which beats lie in a run that the network is sure is ventricular.

    `rr_s` is the interval that ends at each beat.
    """
    probability = evidence.sum_probabilities(*VENTRICULAR_CLASSES)
    spans_s = find_hysteresis_spans(probability, ONSET_PROBABILITY, SUSTAIN_PROBABILITY)
    is_ventricular = np.zeros(len(beats.time_s), bool)
    if not len(spans_s):
        return is_ventricular
    durations_s = spans_s[:, 1] - spans_s[:, 0]
    is_sure = average_over_spans(probability, spans_s) >= MIN_SLOW_PROBABILITY
    min_bpm = np.where(durations_s < MAX_SHORT_RUN_S, MIN_TACHYCARDIA_BPM, MIN_FAST_BPM)
    is_fast = compute_span_rates(beats.time_s, rr_s, spans_s) >= min_bpm
    for start_s, end_s in spans_s[is_fast | (is_sure & (durations_s >= MIN_SLOW_S))].tolist():
        is_ventricular[_select_run(beats, probability, start_s, end_s)] = True
    return is_ventricular


def find_refuted_runs(beat_s: Floats, is_v: Bools, evidence: RhythmEvidence) -> Bools:
    """Return which beats lie in a run of `is_v` where the network finds no ventricular rhythm."""
    is_refuted = np.zeros(len(beat_s), bool)
    runs = find_runs(is_v)
    for first, stop in runs[runs[:, 1] - runs[:, 0] >= MIN_RUN_BEATS].tolist():
        seconds = slice(int(beat_s[first]), int(beat_s[stop - 1]) + 1)
        peak = evidence.probabilities[seconds, VENTRICULAR_CLASSES].sum(axis=1).max(initial=0)
        if evidence.is_labeled[seconds].all():
            is_refuted[first:stop] = peak < MAX_NON_VENTRICULAR_PROBABILITY
    return is_refuted


def _select_run(beats: ClassifiedBeats, probability: Floats, start_s: float, end_s: float) -> slice:
    """Return the beats of a span whose edges are known to a second, or none if it is no run."""
    edge_s, shapes = min(EDGE_S, (end_s - start_s) / 3), beats.shapes
    bounds_s = [start_s - EDGE_S, start_s + edge_s, end_s - edge_s, end_s + EDGE_S]
    low, first, stop, high = np.searchsorted(beats.time_s, bounds_s).tolist()
    if first == stop or np.mean(decode_labels(beats.probabilities[first:stop]) == "Q") > 0.5:
        return slice(0)
    # If the same complexes continue on both sides, the span is only a peak of the network's
    # uncertainty about one long rhythm, and the mean over that rhythm decides.
    continues_before = low > 0 and _is_same_shape(shapes[low - 1], shapes[first])
    continues_after = high < len(shapes) and _is_same_shape(shapes[high], shapes[stop - 1])
    context = probability[max(int(start_s) - CONTEXT_S, 0) : int(end_s) + CONTEXT_S]
    if continues_before and continues_after and context.mean() < ONSET_PROBABILITY:
        return slice(0)
    while first > low and _is_same_shape(shapes[first - 1], shapes[first]):
        first -= 1
    while stop < high and _is_same_shape(shapes[stop], shapes[stop - 1]):
        stop += 1
    return slice(first, stop) if stop - first >= MIN_RUN_BEATS else slice(0)


def _is_same_shape(first: Floats, second: Floats) -> bool:
    """Return whether two beats differ by under `MAX_SHAPE_DISTANCE` of the larger one's norm."""
    pair = np.stack([first.ravel(), second.ravel()]).astype(np.float32)
    distance = np.linalg.norm(pair[0] - pair[1])
    return bool(distance < MAX_SHAPE_DISTANCE * np.linalg.norm(pair, axis=1).max())
