"""Build a `Diagnosis` from a statement, its probability and its evidence."""

from ectopy.core.events import EventKind
from ectopy.core.resting_summary import Certainty, Diagnosis, RestingResult
from ectopy.resting.diagnosis.evidence import Evidence
from ectopy.resting.diagnosis.statements import STATEMENTS

MIN_PROBABLE, MIN_UNQUALIFIED = 0.5, 0.95


def get_probability(result: RestingResult, code: str) -> float | None:
    """Return the model's probability for `code`, or None if it has none."""
    if code == "ACUTE_STE":
        return result["resting"]["acute_probability"]
    if code == "NONSPECIFIC":
        return result["resting"]["abnormal_probability"]
    return (result["diagnosis_probabilities"] or {}).get(code)


def is_probably_abnormal(result: RestingResult) -> bool:
    """Return whether the model's overall probability of abnormality reaches its threshold."""
    basis = result["resting"]
    probability, threshold = basis["abnormal_probability"], basis["abnormal_threshold"]
    return probability is not None and threshold is not None and probability >= threshold


def grade_probability(probability: float) -> Certainty:
    """Return the qualifier of a statement with this calibrated `probability`."""
    if probability < MIN_PROBABLE:
        return "possible"
    return "probable" if probability < MIN_UNQUALIFIED else ""


def build_diagnosis(
    result: RestingResult,
    code: str,
    evidence: Evidence,
    certainty: Certainty = "",
    event_kind: EventKind | None = None,
) -> Diagnosis:
    """Return the diagnosis for a key of `STATEMENTS`."""
    statement = STATEMENTS[code]
    return {
        "code": code,
        "name": statement.name,
        "probability": get_probability(result, code),
        "certainty": certainty,
        "evidence": evidence.text,
        "leads": list(evidence.leads),
        "is_abnormal": statement.is_abnormal,
        "is_urgent": statement.group == "acute",
        "event_kind": event_kind,
    }
