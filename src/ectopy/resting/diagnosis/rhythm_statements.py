"""The rhythm statements, which restate the events and the beats, and so agree with them."""

from collections.abc import Iterator, Sequence

import numpy as np

from ectopy.core.beats import Beats
from ectopy.core.events import Event
from ectopy.core.resting_summary import Diagnosis, RestingResult
from ectopy.core.summary import Rhythm
from ectopy.core.wording import format_rate
from ectopy.resting.diagnosis.builder import build_diagnosis, grade_probability
from ectopy.resting.diagnosis.evidence import Evidence

CODES_BY_EVENT_KIND = {
    "av_block_3": "3AVB",
    "av_block_2": "2AVB",
    "flutter": "AFLT",
    "af": "AFIB",
    "svt": "SVTAC",
    "v_bigeminy": "BIGU",
    "v_trigeminy": "TRIGU",
}
# A smaller fraction of premature beats is a normal variant.
MIN_ABNORMAL_ECTOPY_FRACTION = 0.01
# Sinus bradycardia or tachycardia inside this range is a normal variant.
SINUS_VARIANT_BPM = (45, 120)
SINUS_CODES = {None: "SR", "bradycardia": "SBRAD", "tachycardia": "STACH"}
# By beat label: its code, and the rhythms whose beats carry the label without being premature.
_ECTOPY = {
    "V": ("PVC", {"vt", "idioventricular", "av_block_3", "wide_tachycardia"}),
    "S": ("PAC", {"svt", "af", "flutter"}),
}


def is_sinus_variant(rate_bpm: float | None) -> bool:
    """Return whether a sinus rhythm at `rate_bpm` leaves the verdict normal."""
    return rate_bpm is not None and SINUS_VARIANT_BPM[0] <= rate_bpm <= SINUS_VARIANT_BPM[1]


def derive_rhythm_diagnoses(
    result: RestingResult, rhythm: Rhythm, beats: Beats, events: Sequence[Event]
) -> Iterator[Diagnosis]:
    """Yield the statements of rhythm, pacing and ectopy."""
    by_duration = sorted(events, key=lambda event: event.end_s - event.start_s)
    longest = {event.kind: event for event in by_duration}
    if "flutter" in longest:
        longest.pop("af", None)
    for kind, code in CODES_BY_EVENT_KIND.items():
        if kind in longest:
            evidence = Evidence(longest[kind].reason.removesuffix("."))
            yield build_diagnosis(result, code, evidence, event_kind=kind)

    candidates, counts = result["resting"]["candidates"], beats.counts()
    if counts["Q"] > 1 or "PACE" in candidates:
        yield _describe_pacing(result, counts["Q"], len(beats))
    elif rhythm["is_sinus"] and rhythm["rate_bpm"]:
        code, evidence = SINUS_CODES[rhythm["kind"]], Evidence(format_rate(rhythm["rate_bpm"]))
        if code == "SR" and "SARRH" in candidates and counts["N"] == len(beats):
            low_ms, high_ms = np.nanmin(beats.rr_ms), np.nanmax(beats.rr_ms)
            code = "SARRH"
            evidence = Evidence(f"{evidence.text}; RR {low_ms:.0f} to {high_ms:.0f} ms")
        diagnosis = build_diagnosis(result, code, evidence, event_kind=rhythm["kind"])
        diagnosis["is_abnormal"] &= not is_sinus_variant(rhythm["rate_bpm"])
        yield diagnosis

    for label, (code, rhythm_kinds) in _ECTOPY.items():
        if counts[label] and rhythm["kind"] not in rhythm_kinds:
            first_s = beats.time_s[beats.label == label][0]
            text = f"{counts[label]:,} of {len(beats):,} beats, from {first_s:.1f} s"
            diagnosis = build_diagnosis(result, code, Evidence(text))
            diagnosis["is_abnormal"] = counts[label] >= MIN_ABNORMAL_ECTOPY_FRACTION * len(beats)
            yield diagnosis


def _describe_pacing(result: RestingResult, paced_count: int, beat_count: int) -> Diagnosis:
    if paced_count:
        text = f"{paced_count:,} of {beat_count:,} beats are paced"
        diagnosis = build_diagnosis(result, "PACE", Evidence(text))
    else:
        diagnosis = build_diagnosis(result, "PACE", Evidence("from the shape of the median beat"))
    if not paced_count or "PACE" not in result["resting"]["candidates"]:
        diagnosis["certainty"] = grade_probability(diagnosis["probability"] or 0)
    return diagnosis
