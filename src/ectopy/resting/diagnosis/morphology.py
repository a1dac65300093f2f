"""The model's statements about the waveform, reconciled with the measurements and one another."""

from collections.abc import Iterator, Mapping

from ectopy.core.resting_summary import Diagnosis, RestingResult
from ectopy.resting.diagnosis.builder import build_diagnosis, grade_probability
from ectopy.resting.diagnosis.criteria import (
    LEFT_AXIS_LIMITS_DEG,
    NORMAL_QRS_MS,
    RIGHT_AXIS_LIMITS_DEG,
    WIDE_QRS_MS,
)
from ectopy.resting.diagnosis.evidence import MODEL_GROUPS, collect_evidence
from ectopy.resting.diagnosis.measurements import Measurements
from ectopy.resting.diagnosis.statements import STATEMENTS, Group

# Each complete block and its incomplete form, which the QRS duration tells apart.
_BUNDLE_BLOCKS = (("CLBBB", "ILBBB"), ("CRBBB", "IRBBB"))
# The criteria of these groups assume normal left ventricular activation.
_ACTIVATION_GROUPS: set[Group] = {"fascicle", "left hypertrophy", "infarct", "ST-T"}
_SINGLE_STATEMENT_GROUPS: set[Group] = {"bundle", "fascicle"}
_MIN_SHARED_LEADS = 2


def derive_morphology_diagnoses(
    result: RestingResult, measured: Measurements, *, is_ventricular: bool
) -> Iterator[Diagnosis]:
    """Yield conduction, hypertrophy, infarction and ST-T statements, each finding once.

    `is_ventricular` is whether the dominant beats are paced or of ventricular origin. Their shape
    supports none of these statements.
    """
    if is_ventricular or not result["diagnosis_probabilities"]:
        return
    probabilities = {
        code: result["diagnosis_probabilities"][code]
        for code in result["resting"]["candidates"]
        if code in STATEMENTS and STATEMENTS[code].group in MODEL_GROUPS
    }
    probabilities = _reconcile_conduction(probabilities, measured)
    hidden_groups = _ACTIVATION_GROUPS if probabilities.keys() & {"CLBBB", "WPW"} else set()
    reported: list[str] = []
    for code in sorted(
        probabilities, key=lambda c: (STATEMENTS[c].is_descriptive, -probabilities[c])
    ):
        is_redundant = any(_is_redundant(code, other) for other in reported)
        if is_redundant or STATEMENTS[code].group in hidden_groups:
            continue
        evidence = collect_evidence(code, measured)
        if evidence.text:
            reported.append(code)
            diagnosis = build_diagnosis(
                result, code, evidence, grade_probability(probabilities[code])
            )
            diagnosis["probability"] = probabilities[code]
            yield diagnosis
    is_explained = any(STATEMENTS[code].group in ("bundle", "pre-excitation") for code in reported)
    if (measured.qrs_ms or 0) >= WIDE_QRS_MS and not is_explained:
        yield build_diagnosis(result, "IVCD", collect_evidence("IVCD", measured))


def _reconcile_conduction(
    candidates: Mapping[str, float], measured: Measurements
) -> dict[str, float]:
    """Rename or drop the conduction statements that contradict the QRS duration or axis."""
    kept, qrs_ms, axis_deg = dict(candidates), measured.qrs_ms, measured.qrs_axis_deg
    if qrs_ms is not None:
        for complete, incomplete in _BUNDLE_BLOCKS:
            if probability := max(kept.pop(complete, 0), kept.pop(incomplete, 0)):
                kept[complete if qrs_ms >= WIDE_QRS_MS else incomplete] = probability
        if qrs_ms <= NORMAL_QRS_MS:
            kept.pop("IVCD", None)
    if axis_deg is None or axis_deg > LEFT_AXIS_LIMITS_DEG[1]:
        kept.pop("LAFB", None)
    if axis_deg is None or axis_deg <= RIGHT_AXIS_LIMITS_DEG[0]:
        kept.pop("LPFB", None)
        if "CRBBB" in kept:
            # The block explains a tall R in V1, so only the axis can show hypertrophy.
            kept.pop("RVH", None)
    return kept


def _is_redundant(code: str, reported_code: str) -> bool:
    """Return whether `code` describes the same finding as `reported_code`."""
    statement, reported = STATEMENTS[code], STATEMENTS[reported_code]
    return statement.group == reported.group and (
        statement.group in _SINGLE_STATEMENT_GROUPS
        or len(set(statement.leads) & set(reported.leads)) >= _MIN_SHARED_LEADS
    )
