"""Second- and third-degree AV block, from the rhythm network and the RR intervals."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.events import Event
from ectopy.core.spans import find_runs, merge_spans, subtract_spans
from ectopy.rhythm.classes import AV_BLOCK_CLASSES, SECOND_DEGREE_CLASSES, RhythmClass
from ectopy.rhythm.evidence import MAX_STRIP_S, RhythmEvidence
from ectopy.rhythm.series import average_over_spans, compute_span_rates, is_regular, smooth_series

# Intervals outside these bounds cannot contain a blocked sinus P wave, or are asystole.
BLOCK_RR_BOUNDS_S = (0.75, 10.0)
# A dropped beat lengthens its interval by at least this factor over the shorter neighbor.
MIN_DROP_RATIO = 1.3
MIDDLE_FRACTION = 0.3  # of an interval, left out at each end
# The mean probability of block over an interval, for it to be part of an episode.
MIN_INTERVAL_PROBABILITY = 0.5
# The sum of the log odds of an episode's dropped beats: two at 0.88 reach it, or one at 0.98.
MIN_LOG_ODDS = 4.0
MAX_INTERVAL_PROBABILITY = 0.99
# A slow rhythm without dropped beats needs this mean probability and this many intervals.
MIN_STEADY_PROBABILITY, MIN_STEADY_INTERVALS = 0.8, 3
MIN_STRIP_PROBABILITY = 0.6
MAX_LAPSE_S = 10.0
# The network's errors are correlated, and a long recording gives many chances of one.
MIN_HOLTER_STEADY_S, MIN_STRIP_STEADY_FRACTION = 15.0, 0.4
MAX_ESCAPE_BPM = 80
DEGREE_HALF_WIDTH_S = 10
MIN_TYPE_FRACTION = 0.6  # of the probability of second-degree block, to name its type

TYPE_DESCRIPTIONS = {
    RhythmClass.TWO_TO_ONE: "Every second P wave is not conducted (2:1)",
    RhythmClass.WENCKEBACH: "PR lengthens until a P wave is not conducted (Wenckebach)",
    RhythmClass.MOBITZ_2: "P waves are not conducted, with a constant PR interval (Mobitz II)",
}


def detect_av_block(beat_s: Floats, rr_s: Floats, evidence: RhythmEvidence) -> list[Event]:
    """Return the `av_block_2` and `av_block_3` events, each from a beat to a beat.

    `rr_s` is the interval that ends at each of `beat_s`, and NaN after unreadable signal.
    """
    block = evidence.sum_probabilities(*AV_BLOCK_CLASSES)
    if block.max(initial=0) <= MIN_INTERVAL_PROBABILITY:
        return []
    events = []
    for start_s, end_s in _find_episodes(beat_s, rr_s, block):
        episode = slice(*np.asarray(np.searchsorted(beat_s, [start_s, end_s])) + np.array([0, 1]))
        complete_s = _find_complete_parts(beat_s[episode], rr_s[episode], evidence)
        partial_s = subtract_spans(np.array([[start_s, end_s]]), complete_s)
        if len(complete_s):  # a few beats beside complete block are no episode of their own
            partial_s = partial_s[np.diff(partial_s)[:, 0] >= _get_min_steady_s(len(evidence))]
        for is_complete, spans_s in ((True, complete_s), (False, partial_s)):
            rates_bpm = compute_span_rates(beat_s[episode], rr_s[episode], spans_s)
            for first_s, last_s, rate_bpm in np.column_stack([spans_s, rates_bpm]).tolist():
                events.append(_build_event(is_complete, first_s, last_s, rate_bpm, evidence))
    return events


def _find_complete_parts(beat_s: Floats, rr_s: Floats, evidence: RhythmEvidence) -> Floats:
    """Return the spans of one episode's beats in which complete block is the likelier degree."""
    first_second = int(beat_s[0])
    seconds = evidence[first_second : int(beat_s[-1]) + 1]
    margin = seconds.sum_probabilities(RhythmClass.COMPLETE_BLOCK)
    margin -= seconds.sum_probabilities(*SECOND_DEGREE_CLASSES)
    runs = find_runs(smooth_series(margin, DEGREE_HALF_WIDTH_S) > 0) + first_second
    indices = np.searchsorted(beat_s, runs).clip(max=len(beat_s) - 1)
    spans_s = beat_s[indices]
    is_kept = np.diff(indices)[:, 0] >= MIN_STEADY_INTERVALS
    is_kept &= np.diff(spans_s)[:, 0] >= _get_min_steady_s(len(evidence))
    is_kept &= compute_span_rates(beat_s, rr_s, spans_s) < MAX_ESCAPE_BPM
    if len(evidence) > MAX_STRIP_S:  # irregular beats are conducted, as in Wenckebach block
        is_kept &= np.array([is_regular(beat_s, rr_s, *span_s) for span_s in spans_s], bool)
    return merge_spans(spans_s[is_kept])


def _get_min_steady_s(duration_s: float) -> float:
    return min(MIN_HOLTER_STEADY_S, MIN_STRIP_STEADY_FRACTION * duration_s)


def _find_episodes(beat_s: Floats, rr_s: Floats, block: Floats) -> list[list[float]]:
    indices = np.flatnonzero((rr_s > BLOCK_RR_BOUNDS_S[0]) & (rr_s < BLOCK_RR_BOUNDS_S[1]))
    intervals_s = np.column_stack([beat_s[indices - 1], beat_s[indices]])
    neighbor_s = np.fmin(rr_s[indices - 1], np.append(rr_s, np.nan)[indices + 1])
    is_drop = rr_s[indices] > MIN_DROP_RATIO * neighbor_s
    # The seconds at an interval's ends also contain conducted beats, so a single long interval
    # takes the higher probability of the seconds at its middle.
    middle_s = intervals_s + rr_s[indices, None] * [MIDDLE_FRACTION, -MIDDLE_FRACTION]
    peak = block[middle_s.astype(int).clip(0, len(block) - 1)].max(axis=1)
    probability = np.where(is_drop, peak, average_over_spans(block, middle_s))
    is_likely = probability > MIN_INTERVAL_PROBABILITY
    intervals_s, is_drop = intervals_s[is_likely], is_drop[is_likely]
    probability = probability[is_likely].clip(max=MAX_INTERVAL_PROBABILITY)
    log_odds = np.log(probability / (1 - probability))
    min_steady_s = _get_min_steady_s(len(block))
    min_probability = MIN_STEADY_PROBABILITY if len(block) > MAX_STRIP_S else MIN_STRIP_PROBABILITY
    episodes_s = []
    for span_s in merge_spans(intervals_s, MAX_LAPSE_S):
        members = slice(*np.asarray(np.searchsorted(intervals_s[:, 0], span_s)))
        has_drops = log_odds[members][is_drop[members]].sum() >= MIN_LOG_ODDS
        sure_s = np.diff(intervals_s[members][probability[members] > min_probability])
        if has_drops or (len(sure_s) >= MIN_STEADY_INTERVALS and sure_s.sum() >= min_steady_s):
            episodes_s.append(span_s.tolist())
    return episodes_s


def _build_event(
    is_complete: bool, start_s: float, end_s: float, rate_bpm: float, evidence: RhythmEvidence
) -> Event:
    probabilities = evidence.probabilities[int(start_s) : int(end_s) + 1].astype(float)
    block = probabilities[:, AV_BLOCK_CLASSES].sum(axis=1)
    details = f"ventricular rate {rate_bpm:.0f} bpm, peak probability {min(block.max(), 1):.2f}."
    if is_complete:
        reason = f"P waves continue independently of a slower escape rhythm; {details}"
        return Event("av_block_3", start_s, end_s, reason, "dissociation", rate_bpm)
    totals = probabilities[:, SECOND_DEGREE_CLASSES].sum(axis=0)
    block_type = SECOND_DEGREE_CLASSES[totals.argmax()]
    if totals.max() < MIN_TYPE_FRACTION * block.sum():
        reason = f"Some P waves are not conducted; {details}"
        return Event("av_block_2", start_s, end_s, reason, "undetermined", rate_bpm)
    reason = f"{TYPE_DESCRIPTIONS[block_type]}; {details}"
    return Event("av_block_2", start_s, end_s, reason, block_type.name.lower(), rate_bpm)
