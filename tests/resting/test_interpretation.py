"""The rules that derive diagnoses and the verdict from stored values."""

import copy
from dataclasses import replace

import pytest
from ecgs import load_twelve_lead
from hypothesis import given, settings
from hypothesis import strategies as st
from resting.recordings import analyze_samples

from ectopy.core.events import Event
from ectopy.resting.anomaly import Anomaly
from ectopy.resting.diagnosis.statements import CODES, STATEMENTS
from ectopy.resting.interpretation import interpret_resting


@pytest.fixture(scope="module")
def interpret():
    """Interpret the normal 12-lead with other probabilities, intervals, events or beat labels."""
    analysis = analyze_samples(load_twelve_lead())

    def run(
        candidates=None, *, kind=None, label=None, rejected=(), basis=None, score=None, **intervals
    ):
        result, beats = copy.deepcopy(analysis.resting), analysis.beats
        result["diagnosis_probabilities"] |= candidates or {}
        result["resting"] |= {"candidates": list(candidates or ()), **(basis or {})}
        if label:
            beats = replace(beats, label=beats.label.copy())
            beats.label[3] = label
        interpretation = interpret_resting(
            result,
            anomaly=Anomaly(analysis.anomaly.summary | (score or {})),
            intervals=analysis.summary["intervals"] | intervals,
            rhythm=analysis.summary["rhythm"] | {"kind": kind, "is_sinus": not kind},
            beats=beats,
            events=[Event(kind, 0, 10, "the evidence")] if kind else [],
            rejected_codes=rejected,
        )
        by_code = {each["code"]: each for each in interpretation["diagnoses"]}
        return by_code, interpretation["verdict"]

    return run


def test_first_degree_block_follows_printed_pr(interpret):
    assert interpret(pr_ms=248)[0]["1AVB"]["evidence"] == "PR 248 ms"
    assert "1AVB" not in interpret({"1AVB": 0.9}, pr_ms=200)[0]
    assert "1AVB" not in interpret({"1AVB": 0.9}, pr_ms=None)[0]
    assert "1AVB" not in interpret(pr_ms=248, kind="av_block_3")[0]


def test_borderline_measurement_is_abnormal_only_with_model_support(interpret):
    diagnoses, verdict = interpret(pr_ms=205)
    assert (diagnoses["1AVB"]["name"], verdict) == ("borderline first-degree AV block", "normal")
    assert interpret({"1AVB": 0.6}, pr_ms=205)[1] == "abnormal"


def test_long_qt_allows_for_wide_qrs(interpret):
    assert interpret(qtc_ms=500)[0]["LNGQT"]["evidence"] == "QTc 500 ms"
    assert "LNGQT" not in interpret(qtc_ms=500, qrs_ms=160)[0]


@pytest.mark.parametrize(
    ("axis_deg", "expected"), [(-60, {"LAD", "LAFB"}), (-30, set()), (90, set()), (120, {"RAD"})]
)
def test_axis_statements_follow_printed_axis(interpret, axis_deg, expected):
    diagnoses, _ = interpret({"LAFB": 0.9}, qrs_axis_deg=axis_deg)
    assert diagnoses.keys() & {"LAD", "RAD", "LAFB"} == expected


@pytest.mark.parametrize(
    ("candidate", "qrs_ms", "expected"),
    [("CRBBB", 110, "IRBBB"), ("IRBBB", 130, "CRBBB"), ("NORM", 130, "IVCD")],
)
def test_bundle_block_follows_printed_qrs(interpret, candidate, qrs_ms, expected):
    diagnoses, _ = interpret({candidate: 0.8}, qrs_ms=qrs_ms)
    assert list(diagnoses) == ["SR", expected]
    assert f"QRS {qrs_ms} ms" in diagnoses[expected]["evidence"]


def test_low_voltage_follows_amplitudes(interpret):
    waves = dict.fromkeys(("p_mv", "q_ms", "q_mv", "st_mv", "t_mv", "s_mv"), 0.1) | {"r_mv": 0.3}
    amplitudes = dict.fromkeys(("I", "II", "III", "aVR", "aVL", "aVF"), waves)
    assert "0.40 mV" in interpret(basis={"amplitudes": amplitudes})[0]["LVOLT"]["evidence"]
    assert "LVOLT" not in interpret({"LVOLT": 0.9})[0]


@pytest.mark.parametrize(
    ("probability", "expected"), [(0.4, "possible"), (0.7, "probable"), (0.99, "")]
)
def test_certainty_follows_probability(interpret, probability, expected):
    assert interpret({"IMI": probability})[0]["IMI"]["certainty"] == expected


def test_each_finding_is_reported_once(interpret):
    diagnoses, _ = interpret({"IMI": 0.5, "ILMI": 0.8, "QWAVE": 0.9, "ASMI": 0.6})
    assert list(diagnoses) == ["SR", "ILMI", "ASMI"]


def test_left_bundle_block_hides_secondary_changes(interpret):
    options = {"qrs_ms": 160, "st_mv": {"V1": 0.5, "V2": 0.6}, "basis": {"acute_probability": 0.2}}
    assert list(interpret({"CLBBB": 0.99, "ISC_": 0.6}, **options)[0]) == ["SR", "CLBBB"]
    assert "ACUTE_STE" in interpret({"ISC_": 0.6}, **options)[0]


def test_rhythm_statement_follows_events_and_beats(interpret):
    assert "AFIB" not in interpret({"AFIB": 0.9})[0]
    diagnoses, verdict = interpret(kind="af")
    assert (list(diagnoses), verdict) == (["AFIB"], "abnormal")
    assert list(interpret(label="V")[0]) == ["SR", "PVC"]
    assert interpret(kind="pause")[1] == "abnormal"


def test_rejected_diagnosis_leaves_list_and_verdict(interpret):
    assert interpret({"IMI": 0.9})[1] == "abnormal"
    diagnoses, verdict = interpret({"IMI": 0.9}, rejected={"IMI"})
    assert (list(diagnoses), verdict) == (["SR", "NORM"], "normal")


def test_abnormal_probability_without_statement_is_nonspecific(interpret):
    basis = {"abnormal_probability": 0.8}
    diagnoses, verdict = interpret(basis=basis)
    assert (list(diagnoses), verdict) == (["SR", "NONSPECIFIC"], "abnormal")
    assert interpret(basis=basis, rejected={"NONSPECIFIC"})[1] == "normal"


@pytest.mark.parametrize(
    ("percentile", "probability", "expected"),
    [(92, 0.02, "normal"), (92, 0.25, "abnormal"), (99.5, 0.02, "abnormal")],
)
def test_anomaly_score_decides_if_extreme_or_supported(
    interpret, percentile, probability, expected
):
    score = {"abnormal": True, "percentile": percentile, "regions": ["V5, ST-T"]}
    diagnoses, verdict = interpret(score=score, basis={"abnormal_probability": probability})
    assert verdict == expected
    assert "V5, ST-T" in diagnoses["NONSPECIFIC"]["evidence"]


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from(CODES), st.floats(0.3, 1)),
    st.none() | st.integers(60, 200),
    st.none() | st.integers(-180, 180),
)
def test_any_candidates_give_ordered_diagnoses_with_evidence(interpret, candidates, qrs_ms, axis):
    diagnoses, verdict = interpret(candidates, qrs_ms=qrs_ms, qrs_axis_deg=axis)
    assert list(diagnoses) == [code for code in STATEMENTS if code in diagnoses]
    assert all(each["evidence"] for each in diagnoses.values())
    assert (verdict == "abnormal") == any(each["is_abnormal"] for each in diagnoses.values())
