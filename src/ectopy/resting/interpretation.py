"""Derive a resting ECG's diagnoses and verdict from stored values, without the signal."""

from collections.abc import Collection, Sequence

from ectopy.core.beats import Beats
from ectopy.core.events import EVENT_SPECS, Event
from ectopy.core.resting_summary import Diagnosis, Interpretation, RestingResult, Verdict
from ectopy.core.standard_leads import CHEST_LEADS
from ectopy.core.summary import Rhythm
from ectopy.core.waves import Intervals
from ectopy.core.wording import format_list, format_percent
from ectopy.resting.anomaly import Anomaly
from ectopy.resting.diagnosis.builder import (
    build_diagnosis,
    grade_probability,
    is_probably_abnormal,
)
from ectopy.resting.diagnosis.criteria import derive_measured_diagnoses, detect_acute_st_elevation
from ectopy.resting.diagnosis.evidence import Evidence
from ectopy.resting.diagnosis.measurements import Measurements
from ectopy.resting.diagnosis.morphology import derive_morphology_diagnoses
from ectopy.resting.diagnosis.rhythm_statements import (
    SINUS_CODES,
    derive_rhythm_diagnoses,
    is_sinus_variant,
)
from ectopy.resting.diagnosis.statements import STATEMENTS
from ectopy.resting.lead_reversal import describe_reversal

MAX_NAMED_FINDINGS = 3
# One normal ECG in ten exceeds the anomaly threshold. So the score decides the verdict only from
# this percentile, or if the probability of abnormality reaches this fraction of its threshold.
EXTREME_PERCENTILE, SUPPORT_FRACTION = 99, 0.5
_VENTRICULAR_KINDS = ("vf", "vt", "idioventricular")
_NON_CONDUCTED_KINDS = ("af", "flutter", "av_block_3", "svt", *_VENTRICULAR_KINDS)
_ORDER = {code: index for index, code in enumerate(STATEMENTS)}


def interpret_resting(
    result: RestingResult,
    *,
    anomaly: Anomaly | None,
    intervals: Intervals | None,
    rhythm: Rhythm,
    beats: Beats,
    events: Sequence[Event],
    rejected_codes: Collection[str] = (),
) -> Interpretation:
    """Return the diagnoses, in clinical order, and the verdict.

    Parameters
    ----------
    result, anomaly
        From `assess_resting`.
    intervals, rhythm
        As in the summary.
    beats, events
        With any review edits applied.
    rejected_codes
        The codes of the diagnoses that a reviewer rejected.
    """
    measured = _collect_measurements(result, intervals)
    diagnoses = list(derive_rhythm_diagnoses(result, rhythm, beats, events))
    diagnoses = [each for each in diagnoses if each["code"] not in rejected_codes]
    if result["resting"]["lead_set"]:
        is_paced = any(each["code"] == "PACE" and not each["certainty"] for each in diagnoses)
        is_ventricular = is_paced or rhythm["kind"] in _VENTRICULAR_KINDS
        is_conducted = not is_paced and rhythm["kind"] not in _NON_CONDUCTED_KINDS
        waveform = [
            *derive_measured_diagnoses(result, measured, is_conducted=is_conducted),
            *derive_morphology_diagnoses(result, measured, is_ventricular=is_ventricular),
            *([] if is_ventricular else detect_acute_st_elevation(result, measured)),
        ]
        diagnoses += [each for each in waveform if each["code"] not in rejected_codes]
    if result["lead_reversal"]:
        diagnoses = [each for each in diagnoses if _is_valid_with_reversal(each)]
    diagnoses.sort(key=lambda each: _ORDER[each["code"]])

    if rhythm["is_sinus"]:
        events = [e for e in events if not (e.kind in SINUS_CODES and is_sinus_variant(e.rate_bpm))]
    findings = _format_findings(diagnoses, events)
    if not findings and "NONSPECIFIC" not in rejected_codes:
        nonspecific = _find_nonspecific_abnormality(result, anomaly)
        diagnoses += nonspecific
        findings = _format_findings(nonspecific, ())
    verdict, reason = _decide_verdict(result, rhythm, findings)
    if verdict == "normal" and anomaly and "NORM" not in rejected_codes:
        normal = build_diagnosis(result, "NORM", _describe_normal_intervals(measured))
        if any(each["code"] != "SR" for each in diagnoses):
            normal["name"] = f"otherwise {normal['name']}"
        diagnoses.append(normal)
    return {
        "diagnoses": diagnoses,
        "rejected_diagnoses": sorted(rejected_codes),
        "verdict": verdict,
        "verdict_reason": reason,
    }


def _collect_measurements(result: RestingResult, intervals: Intervals | None) -> Measurements:
    amplitudes = result["resting"]["amplitudes"]
    if not intervals:
        return Measurements(amplitudes)
    if not result["lead_reversal"]:
        # The evidence quotes the printed ST level, wherever there is one.
        amplitudes = {
            lead: waves
            if (st_mv := intervals["st_mv"].get(lead)) is None
            else waves | {"st_mv": round(st_mv, 2)}
            for lead, waves in amplitudes.items()
        }
    has_valid_axis = "II" in amplitudes and not result["lead_reversal"]
    return Measurements(
        amplitudes,
        intervals["p_ms"],
        intervals["pr_ms"],
        intervals["qrs_ms"],
        intervals["qtc_ms"],
        intervals["qrs_axis_deg"] if has_valid_axis else None,
    )


def _is_valid_with_reversal(diagnosis: Diagnosis) -> bool:
    """Return whether `diagnosis` is urgent, or does not rest on the limb leads alone."""
    leads = set(diagnosis["leads"])
    return diagnosis["is_urgent"] or not leads or not leads.isdisjoint(CHEST_LEADS)


def _format_findings(diagnoses: Sequence[Diagnosis], events: Sequence[Event]) -> list[str]:
    """Name what makes the verdict abnormal, the most important first."""
    abnormal = [each for each in diagnoses if each["is_abnormal"]]
    restated = {each["event_kind"] for each in abnormal}
    kinds = (
        {event.kind for event in events} - restated - ({"af"} if "flutter" in restated else set())
    )
    specs = [spec for kind, spec in EVENT_SPECS.items() if kind in kinds]
    names = [f"{each['certainty']} {each['name']}".strip() for each in abnormal]
    urgent_count = sum(each["is_urgent"] for each in abnormal)
    return [
        *names[:urgent_count],
        *(spec.name for spec in specs if spec.severity in ("critical", "major")),
        *names[urgent_count:],
        *(spec.name for spec in specs if spec.severity == "minor"),
    ]


def _find_nonspecific_abnormality(
    result: RestingResult, anomaly: Anomaly | None
) -> list[Diagnosis]:
    """Return `NONSPECIFIC` if either model finds a fully examined 12-lead abnormal."""
    if not anomaly or anomaly.score is None:
        return []
    if not (anomaly.abnormal or is_probably_abnormal(result)):
        return []
    probability = result["resting"]["abnormal_probability"] or 0
    text = f"{format_percent(probability)} of ECGs with this result are labelled abnormal"
    if anomaly.abnormal:
        text = f"unlike normal ECGs in {anomaly.summary['regions'][0]}"
    diagnosis = build_diagnosis(result, "NONSPECIFIC", Evidence(text))
    is_supported = probability >= SUPPORT_FRACTION * (result["resting"]["abnormal_threshold"] or 0)
    if is_supported or anomaly.summary["percentile"] >= EXTREME_PERCENTILE:
        diagnosis["certainty"] = grade_probability(probability)
    else:
        diagnosis["name"], diagnosis["is_abnormal"] = "borderline waveform", False
    return [diagnosis]


def _decide_verdict(
    result: RestingResult, rhythm: Rhythm, findings: Sequence[str]
) -> tuple[Verdict, str]:
    basis, reversal = result["resting"], result["lead_reversal"]
    limitations = [*filter(None, [basis["reason"]])]
    if reversal:
        limitations.append(describe_reversal(reversal))
    scope = []
    if basis["lead_set"] in ("limb leads", "lead I"):
        subject = "lead I was" if basis["lead_set"] == "lead I" else "the limb leads were"
        scope = [f"only {subject} examined"]
    if findings:
        named, other_count = list(findings[:MAX_NAMED_FINDINGS]), len(findings) - MAX_NAMED_FINDINGS
        named += [f"{other_count} more"] if other_count > 0 else []
        return "abnormal", "; ".join([format_list(named), *limitations, *scope])
    if not limitations and rhythm["name"] is None:
        limitations.append("the rhythm could not be determined")
    if not limitations and scope and is_probably_abnormal(result):
        limitations.append("the waveform is inconclusive without all 12 leads")
    if limitations:
        return "cannot assess", "; ".join([*limitations, *scope])
    return "normal", "; ".join(["no abnormality was found", *scope])


def _describe_normal_intervals(measured: Measurements) -> Evidence:
    labelled = {"PR": measured.pr_ms, "QRS": measured.qrs_ms, "QTc": measured.qtc_ms}
    values = [f"{label} {value:.0f} ms" for label, value in labelled.items() if value is not None]
    return Evidence(", ".join(values) or "no statement reaches its threshold")
