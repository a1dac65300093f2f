"""Atrial flutter and regular supraventricular tachycardia, from the rhythm network."""

import numpy as np

from ectopy.beats.classification import ClassifiedBeats
from ectopy.core.arrays import Floats
from ectopy.core.events import Event
from ectopy.core.spans import merge_spans, subtract_spans
from ectopy.rhythm.af import MIN_EPISODE_S
from ectopy.rhythm.classes import RhythmClass
from ectopy.rhythm.evidence import MAX_STRIP_S, RhythmEvidence
from ectopy.rhythm.series import (
    average_over_spans,
    compute_span_rates,
    find_hysteresis_spans,
    is_regular,
    smooth_series,
)

FLUTTER_HALF_WIDTH_S, FLUTTER_ONSET_PROBABILITY, FLUTTER_SUSTAIN_PROBABILITY = 8, 0.5, 0.3
MAX_FLUTTER_LAPSE_S = 8.0
# Hours of sinus tachycardia give many chances of an error, so in a Holter either the beat
# classifier must agree or the rhythm network must be sure.
MIN_CONFIRMING_AF_PROBABILITY, SURE_FLUTTER = 0.25, 0.9
# Regular flutter is rare at these rates, between 3:1 and 2:1 conduction, so it must be sure.
SINUS_TACHYCARDIA_BPM = (105, 130)
SVT_HALF_WIDTH_S, SVT_ONSET_PROBABILITY, SVT_SUSTAIN_PROBABILITY = 1, 0.7, 0.4
MIN_SVT_S, MIN_SVT_BPM = 5, 130


def detect_flutter(
    beats: ClassifiedBeats, rr_s: Floats, evidence: RhythmEvidence, breaks_s: Floats
) -> list[Event]:
    """Return the `flutter` events, which last as long as an `af` episode must.

    `rr_s` is the interval that ends at each beat. No event overlaps `breaks_s`.
    """
    beat_s = beats.time_s
    flutter = evidence.sum_probabilities(RhythmClass.FLUTTER)
    smoothed = smooth_series(flutter, FLUTTER_HALF_WIDTH_S)
    min_duration_s = min(MIN_EPISODE_S, len(evidence) / 2)
    spans_s = find_hysteresis_spans(
        smoothed, FLUTTER_ONSET_PROBABILITY, FLUTTER_SUSTAIN_PROBABILITY, int(min_duration_s)
    )
    spans_s = merge_spans(spans_s, MAX_FLUTTER_LAPSE_S)
    if len(spans_s) and len(evidence) > MAX_STRIP_S:
        af = np.interp(
            np.arange(len(evidence)), np.append(-1, beat_s), np.append(0, beats.af_probability)
        )
        is_confirmed = average_over_spans(af, spans_s) > MIN_CONFIRMING_AF_PROBABILITY
        rates_bpm = compute_span_rates(beat_s, rr_s, spans_s)
        is_sinus_rate = (rates_bpm >= SINUS_TACHYCARDIA_BPM[0]) & (
            rates_bpm < SINUS_TACHYCARDIA_BPM[1]
        )
        is_confirmed &= ~(is_sinus_rate & [is_regular(beat_s, rr_s, *span_s) for span_s in spans_s])
        spans_s = spans_s[is_confirmed | (average_over_spans(flutter, spans_s) > SURE_FLUTTER)]
    spans_s = subtract_spans(spans_s, breaks_s)
    events = []
    for (start_s, end_s), rate_bpm, probability in zip(
        spans_s.tolist(),
        compute_span_rates(beat_s, rr_s, spans_s).tolist(),
        average_over_spans(flutter, spans_s),
        strict=True,
    ):
        if rate_bpm:
            conduction = "regular" if is_regular(beat_s, rr_s, start_s, end_s) else "variable"
            reason = f"Flutter waves with {conduction} conduction at {rate_bpm:.0f} bpm"
            reason += f" (mean probability {probability:.2f})."
            events.append(Event("flutter", start_s, end_s, reason, conduction, rate_bpm))
    return events


def find_svt_spans(beat_s: Floats, rr_s: Floats, evidence: RhythmEvidence) -> Floats:
    """Return the spans, in seconds, of regular tachycardia without sinus P waves."""
    svt, flutter = (
        evidence.sum_probabilities(each) for each in (RhythmClass.SVT, RhythmClass.FLUTTER)
    )
    # 2:1 flutter whose waves are not recognized is still a supraventricular tachycardia.
    smoothed = smooth_series(svt + flutter, SVT_HALF_WIDTH_S)
    spans_s = find_hysteresis_spans(
        smoothed, SVT_ONSET_PROBABILITY, SVT_SUSTAIN_PROBABILITY, MIN_SVT_S
    )
    spans_s = spans_s[(compute_span_rates(beat_s, rr_s, spans_s) >= MIN_SVT_BPM)]
    return np.asarray(
        spans_s[np.array([is_regular(beat_s, rr_s, *span_s) for span_s in spans_s], bool)]
    )
