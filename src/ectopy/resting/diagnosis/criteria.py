"""The statements that a measurement defines, which therefore agree with the printed value."""

from collections.abc import Iterator

from ectopy.core.resting_summary import Certainty, Diagnosis, RestingResult
from ectopy.core.standard_leads import CHEST_LEADS, LIMB_LEADS
from ectopy.core.wording import format_list
from ectopy.resting.diagnosis.builder import build_diagnosis, is_probably_abnormal
from ectopy.resting.diagnosis.evidence import Evidence, describe_values, join_evidence
from ectopy.resting.diagnosis.measurements import Measurements
from ectopy.resting.diagnosis.statements import INFERIOR

# Each pair is the limit of normal and the limit of borderline. Between them, a measurement is
# abnormal only if the model agrees.
PR_LIMITS_MS = (200, 220)
QTC_LIMITS_MS = (460, 480)
LEFT_AXIS_LIMITS_DEG = (-30, -45)
RIGHT_AXIS_LIMITS_DEG = (90, 110)
EXTREME_AXIS_DEG = -90
WIDE_QRS_MS, NORMAL_QRS_MS = 120, 100
LOW_LIMB_VOLTAGE_MV, LOW_CHEST_VOLTAGE_MV = 0.5, 1.0

# By territory, the pairs of contiguous leads.
_CONTIGUOUS_PAIRS = {
    "inferior": (("II", "aVF"), ("III", "aVF"), ("II", "III")),
    "anterior": (("V1", "V2"), ("V2", "V3"), ("V3", "V4")),
    "lateral": (("I", "aVL"), ("V4", "V5"), ("V5", "V6")),
}
# V2 and V3 have the limit for men over 40, since neither age nor sex is known.
ST_ELEVATION_MV = dict.fromkeys(("I", "aVL", *INFERIOR, *CHEST_LEADS), 0.1) | {"V2": 0.2, "V3": 0.2}
RECIPROCAL_DEPRESSION_MV, MARKED_DEPRESSION_MV = 0.05, 0.1
# A deep QRS has secondary ST elevation of up to this fraction of its depth.
MAX_SECONDARY_FRACTION = 0.2
# Without the model's support, the elevation must reach this multiple of its limit.
MARKED_ELEVATION_RATIO = 2.0
# The output `acute infarction` supports the statement, or makes it probable, from these values.
SUPPORTING_PROBABILITY, CONVINCING_PROBABILITY = 0.05, 0.25


def derive_measured_diagnoses(
    result: RestingResult, measured: Measurements, *, is_conducted: bool
) -> Iterator[Diagnosis]:
    """Yield first-degree block, long QT, axis deviation and low voltage.

    `is_conducted` is whether P waves conduct one to one, without which PR has no meaning.
    """
    pr_ms, qtc_ms, axis_deg = measured.pr_ms, measured.qtc_ms, measured.qrs_axis_deg
    if is_conducted and pr_ms and pr_ms > PR_LIMITS_MS[0]:
        evidence = Evidence(f"PR {pr_ms:.0f} ms")
        yield _build_graded(result, "1AVB", evidence, pr_ms >= PR_LIMITS_MS[1], "LPR")
    if qtc_ms and qtc_ms >= QTC_LIMITS_MS[0]:
        # A wide QRS lengthens QT without delaying repolarization.
        qrs_ms = measured.qrs_ms or 0
        excess_ms = qrs_ms - NORMAL_QRS_MS if qrs_ms >= WIDE_QRS_MS else 0
        text = f"QTc {qtc_ms:.0f} ms" + (f", with QRS {qrs_ms:.0f} ms" if excess_ms else "")
        if qtc_ms - excess_ms >= QTC_LIMITS_MS[0]:
            is_marked = qtc_ms - excess_ms >= QTC_LIMITS_MS[1]
            yield _build_graded(result, "LNGQT", Evidence(text), is_marked)
    if axis_deg is not None:
        evidence = Evidence(f"QRS axis {axis_deg:.0f}°", ("I", "II", "aVF"))
        if axis_deg < EXTREME_AXIS_DEG:
            yield build_diagnosis(result, "LAD", evidence) | {"name": "extreme axis deviation"}
        elif axis_deg < LEFT_AXIS_LIMITS_DEG[0]:
            yield _build_graded(result, "LAD", evidence, axis_deg <= LEFT_AXIS_LIMITS_DEG[1])
        elif axis_deg > RIGHT_AXIS_LIMITS_DEG[0]:
            yield _build_graded(result, "RAD", evidence, axis_deg >= RIGHT_AXIS_LIMITS_DEG[1])
    low = [
        describe_values("QRS", ranges)
        for leads, limit_mv in (
            (LIMB_LEADS, LOW_LIMB_VOLTAGE_MV),
            (CHEST_LEADS, LOW_CHEST_VOLTAGE_MV),
        )
        if len(ranges := measured.compute_qrs_ranges(leads)) == len(leads)
        and max(ranges.values()) < limit_mv
    ]
    if low:
        diagnosis = build_diagnosis(result, "LVOLT", join_evidence(*low))
        diagnosis["is_abnormal"] = len(low) > 1
        yield diagnosis


def _build_graded(
    result: RestingResult, code: str, evidence: Evidence, is_marked: bool, *synonyms: str
) -> Diagnosis:
    diagnosis = build_diagnosis(result, code, evidence)
    if not is_marked and {code, *synonyms}.isdisjoint(result["resting"]["candidates"]):
        diagnosis["name"], diagnosis["is_abnormal"] = f"borderline {diagnosis['name']}", False
    return diagnosis


def detect_acute_st_elevation(result: RestingResult, measured: Measurements) -> Iterator[Diagnosis]:
    """Yield `ACUTE_STE` for ST elevation in two contiguous leads that is not a usual variant."""
    basis, ratios = result["resting"], {}
    is_left_block = "CLBBB" in basis["candidates"]
    for lead, st_mv in measured.select_values("st_mv", ST_ELEVATION_MV).items():
        waves = measured.amplitudes[lead]
        depth_mv = max(waves["q_mv"], waves["s_mv"]) - waves["r_mv"]
        # In left bundle branch block, only elevation concordant with the QRS is specific.
        if st_mv >= MAX_SECONDARY_FRACTION * depth_mv and not (is_left_block and depth_mv > 0):
            ratios[lead] = st_mv / ST_ELEVATION_MV[lead]
    pair_ratios = {
        (territory, pair): min(ratios.get(lead, 0) for lead in pair)
        for territory, pairs in _CONTIGUOUS_PAIRS.items()
        for pair in pairs
    }
    elevated = [key for key, ratio in pair_ratios.items() if ratio >= 1]
    is_marked = max(pair_ratios.values()) >= MARKED_ELEVATION_RATIO
    probability = basis["acute_probability"] or 0
    # Early repolarization can be marked too, but the model reads it as normal.
    is_marked = is_marked and is_probably_abnormal(result)
    if not elevated or not (is_marked or probability >= SUPPORTING_PROBABILITY):
        return
    leads = [lead for _, pair in elevated for lead in pair]
    parts = [describe_values("ST elevation", measured.select_values("st_mv", leads))]
    if depressed := measured.select_values(
        "st_mv", ST_ELEVATION_MV, lambda st_mv: st_mv <= -RECIPROCAL_DEPRESSION_MV
    ):
        parts.append(describe_values("ST depression", depressed))
    is_reciprocal = min(depressed.values(), default=0) <= -MARKED_DEPRESSION_MV
    is_probable = probability >= CONVINCING_PROBABILITY or is_reciprocal
    certainty: Certainty = "probable" if is_probable else "possible"
    diagnosis = build_diagnosis(result, "ACUTE_STE", join_evidence(*parts), certainty)
    territories = format_list(list(dict.fromkeys(territory for territory, _ in elevated)))
    diagnosis["name"] = f"acute {territories} ST-elevation myocardial infarction"
    yield diagnosis
