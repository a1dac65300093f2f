"""Fast rhythms with wide complexes, whose origin or whose beats cannot be established."""

import numpy as np

from ectopy.core.arrays import Bools, Floats
from ectopy.core.events import Event
from ectopy.core.spans import compute_overlap, find_runs, merge_spans, subtract_spans
from ectopy.rhythm.classes import RhythmClass
from ectopy.rhythm.evidence import VENTRICULAR_CLASSES, RhythmEvidence
from ectopy.rhythm.series import (
    average_over_spans,
    compute_span_rates,
    find_hysteresis_spans,
    smooth_series,
)
from ectopy.rhythm.ventricular import (
    MAX_LAPSE_S,
    MIN_FAST_BPM,
    MIN_TACHYCARDIA_BPM,
    ONSET_PROBABILITY,
    SUSTAIN_PROBABILITY,
)

# The detector takes a fast ventricular rhythm for noise; this many sure seconds overrule it.
MIN_OVERRULING_S = 3
MAX_RESOLVED_RR_S = 1.3  # a longer interval in a tachycardia has undetected beats
QRS_HALF_WIDTH_S = 0.1
MIN_EVENT_S = 2.0
MIN_WIDE_PROBABILITY, MIN_WIDE_S, HALF_WIDTH_S = 0.7, 6.0, 2
# A fast rhythm with wide complexes is conducted only if the network is sure of that, and if the
# rate is low enough for P waves to show. Under `MIN_FAST_BPM` it is conducted unless the network
# is as sure of the opposite.
MIN_CONDUCTED_PROBABILITY, MAX_SINUS_BPM = 0.7, 150
MAX_CONDUCTED_LAPSE_S, MIN_LAPSE_PROBABILITY = 60.0, 0.45
MAX_EXCLUDED_FRACTION = 0.8  # the remainder of a span is only the edge of a run of V beats


def find_fast_spans(evidence: RhythmEvidence) -> Floats:
    """Return the spans, in seconds, in which the network is sure of a fast ventricular rhythm."""
    probability = evidence.sum_probabilities(*VENTRICULAR_CLASSES)
    spans_s = find_hysteresis_spans(
        probability, ONSET_PROBABILITY, SUSTAIN_PROBABILITY, MIN_OVERRULING_S
    )
    return _select_fast_waveforms(evidence, spans_s)


def find_unresolved_spans(beat_s: Floats, evidence: RhythmEvidence, vf_s: Floats) -> Floats:
    """Return the parts of fast ventricular rhythms, outside VF, in which beats are not detected."""
    fast_s = subtract_spans(find_fast_spans(evidence), vf_s)
    if not len(fast_s):
        return fast_s
    resolved_s = beat_s[find_runs(np.diff(beat_s) < MAX_RESOLVED_RR_S)]
    resolved_s = merge_spans(resolved_s + np.array([-1, 1]) * QRS_HALF_WIDTH_S)
    spans_s = subtract_spans(fast_s, resolved_s)
    return _select_fast_waveforms(evidence, spans_s[_measure_durations(spans_s) >= MIN_EVENT_S])


def detect_wide_tachycardia(
    beat_s: Floats, rr_s: Floats, evidence: RhythmEvidence, unresolved_s: Floats, excluded_s: Floats
) -> list[Event]:
    """Return the `wide_tachycardia` events.

    Parameters
    ----------
    rr_s
        (beats,): the interval that ends at each of `beat_s`.
    unresolved_s
        The result of `find_unresolved_spans`.
    excluded_s
        Runs of V beats, VF and unreadable signal.
    """
    events = []
    for start_s, end_s in unresolved_s.tolist():
        rate_bpm = _measure_waveform_rate(evidence, start_s, end_s)
        reason = f"Wide, continuous complexes at about {rate_bpm:.0f} bpm, with no separable beats."
        events.append(
            Event("wide_tachycardia", start_s, end_s, reason, "unresolved_beats", rate_bpm)
        )
    ventricular = evidence.sum_probabilities(*VENTRICULAR_CLASSES)
    spans_s = _find_uncertain_spans(beat_s, rr_s, evidence, ventricular)
    if not len(spans_s):
        return events
    excluded_s = merge_spans(np.concatenate([excluded_s, unresolved_s]))
    overlap_s = compute_overlap(spans_s[:, 0], spans_s[:, 1], excluded_s)
    spans_s = spans_s[overlap_s < MAX_EXCLUDED_FRACTION * _measure_durations(spans_s)]
    spans_s = subtract_spans(spans_s, excluded_s)
    rates_bpm = compute_span_rates(beat_s, rr_s, spans_s)
    rows = np.column_stack([spans_s, rates_bpm, average_over_spans(ventricular, spans_s)])
    for start_s, end_s, rate_bpm, probability in rows.tolist():
        # Between two runs of V beats, the smoothed probabilities overstate a short span.
        min_s = (
            MIN_EVENT_S if probability > MIN_CONDUCTED_PROBABILITY else _get_min_wide_s(evidence)
        )
        if end_s - start_s >= min_s and rate_bpm >= MIN_TACHYCARDIA_BPM:
            reason = f"Wide complexes at {rate_bpm:.0f} bpm: VT (probability {probability:.2f})"
            reason += ", or supraventricular with aberrant conduction."
            events.append(
                Event("wide_tachycardia", start_s, end_s, reason, "uncertain_origin", rate_bpm)
            )
    return events


def _find_uncertain_spans(
    beat_s: Floats, rr_s: Floats, evidence: RhythmEvidence, ventricular: Floats
) -> Floats:
    """Return the spans of fast, wide beats that are not known to be conducted."""
    wide = np.maximum(evidence.wide_probability.astype(np.float32), ventricular)
    is_candidate = smooth_series(wide, HALF_WIDTH_S) > MIN_WIDE_PROBABILITY
    seconds = np.flatnonzero(is_candidate)
    if not len(seconds):
        return np.empty((0, 2))
    windows_s = seconds[:, None] + np.array([-HALF_WIDTH_S, HALF_WIDTH_S + 1.0])
    rates_bpm = compute_span_rates(beat_s, rr_s, windows_s)
    is_candidate[seconds] = rates_bpm >= MIN_TACHYCARDIA_BPM
    candidates_s = merge_spans(find_runs(is_candidate).astype(float), MAX_LAPSE_S)
    is_candidate[seconds] &= ~_is_conducted(evidence, windows_s, rates_bpm)
    spans_s = merge_spans(find_runs(is_candidate).astype(float), MAX_LAPSE_S)
    # One wide rhythm stays one episode while the network's verdict on its origin fluctuates.
    lapses_s = spans_s.ravel()[1:-1].reshape(-1, 2)
    lapses_s = lapses_s[_measure_durations(lapses_s) <= MAX_CONDUCTED_LAPSE_S]
    lapses_s = lapses_s[average_over_spans(ventricular, lapses_s) > MIN_LAPSE_PROBABILITY]
    overlap_s = compute_overlap(lapses_s[:, 0], lapses_s[:, 1], candidates_s)
    spans_s = np.concatenate([spans_s, lapses_s[overlap_s >= _measure_durations(lapses_s)]])
    spans_s = merge_spans(spans_s).clip(0, beat_s.max(initial=0))
    return np.asarray(spans_s[_measure_durations(spans_s) >= _get_min_wide_s(evidence)])


def _get_min_wide_s(evidence: RhythmEvidence) -> float:
    return min(MIN_WIDE_S, len(evidence) / 2)


def _is_conducted(evidence: RhythmEvidence, windows_s: Floats, rates_bpm: Floats) -> Bools:
    irregular = evidence.sum_probabilities(RhythmClass.FIBRILLATION, RhythmClass.NOISE)
    regular = evidence.sum_probabilities(RhythmClass.OTHER, RhythmClass.FLUTTER)
    conducted = average_over_spans(irregular, windows_s)
    conducted += average_over_spans(regular, windows_s) * (rates_bpm < MAX_SINUS_BPM)
    limit = MIN_CONDUCTED_PROBABILITY
    return np.asarray(conducted > np.where(rates_bpm < MIN_FAST_BPM, 1 - limit, limit))


def _select_fast_waveforms(evidence: RhythmEvidence, spans_s: Floats) -> Floats:
    rates_bpm = np.array([_measure_waveform_rate(evidence, *span_s) for span_s in spans_s])
    return np.asarray(spans_s[rates_bpm >= MIN_TACHYCARDIA_BPM])


def _measure_waveform_rate(evidence: RhythmEvidence, start_s: float, end_s: float) -> float:
    """Return the median waveform rate in bpm, which is 0 unless the span is mostly continuous."""
    rates_bpm = np.sort(evidence.waveform_bpm[int(start_s) : int(np.ceil(end_s))])
    return float(rates_bpm[len(rates_bpm) // 2])


def _measure_durations(spans_s: Floats) -> Floats:
    return np.asarray(spans_s[:, 1] - spans_s[:, 0])
