"""The shipped model, end to end."""

import numpy as np
import pytest
from ecgs import load_twelve_lead
from resting.recordings import analyze_samples, replace_v3, shift_st_segment

from ectopy import analyze
from ectopy.core.leads import STANDARD_LEADS
from ectopy.datasets import ptbxl
from ectopy.evaluation.figures import compute_auc
from ectopy.models import load_bundled_model
from ectopy.resting.diagnosis.statements import CODES
from ectopy.resting.lead_reversal import REVERSALS, build_reversal_matrix


def list_codes(summary):
    return [diagnosis["code"] for diagnosis in summary["diagnoses"]]


def test_normal_record_has_71_probabilities_and_normal_verdict():
    summary = analyze_samples(load_twelve_lead()).summary
    assert tuple(summary["diagnosis_probabilities"]) == CODES
    assert len(CODES) == 71
    assert (summary["verdict"], summary["lead_reversal"]) == ("normal", None)
    assert list_codes(summary) == ["SR", "NORM"]


@pytest.mark.parametrize(
    ("count", "lead_set"), [(6, "limb leads"), (2, "limb leads"), (1, "lead I")]
)
def test_fewer_leads_are_examined_and_named(count, lead_set):
    summary = analyze_samples(load_twelve_lead()[:, :count], leads=STANDARD_LEADS[:count]).summary
    assert summary["resting"]["lead_set"] == lead_set
    assert lead_set in summary["verdict_reason"]
    assert summary["verdict"] != "abnormal"
    assert "NORM" not in list_codes(summary)
    assert "anomaly" not in summary


def test_recording_without_lead_i_gets_no_verdict():
    assert "verdict" not in analyze_samples(load_twelve_lead()[:, 1], leads=["II"]).summary


def test_faulty_chest_lead_falls_back_to_limb_leads():
    assert analyze_samples(replace_v3(0)).summary["resting"]["lead_set"] == "limb leads"


def test_thresholds_exclude_rare_and_invisible_statements():
    calibration = load_bundled_model("diagnosis").card["calibration"]
    assert "ASMI" in calibration["12 leads"]["thresholds"]
    assert "INJIL" not in calibration["12 leads"]["thresholds"]
    assert "ASMI" not in calibration["limb leads"]["thresholds"]
    assert "IMI" not in calibration["lead I"]["thresholds"]


def test_inferior_st_elevation_comes_first():
    gains_mv = {"I": -0.1, "II": 0.3, "III": 0.4, "aVR": -0.1, "aVL": -0.25, "aVF": 0.35}
    summary = analyze_samples(shift_st_segment(gains_mv)).summary
    first = summary["diagnoses"][0]
    assert (first["code"], first["is_urgent"], summary["verdict"]) == (
        "ACUTE_STE",
        True,
        "abnormal",
    )
    assert f"{summary['intervals']['st_mv']['III']:.2f} mV in II, III, aVF" in first["evidence"]


@pytest.mark.parametrize("reversal", REVERSALS)
def test_reversal_matrix_equals_moving_electrodes(reversal):
    def compute_leads(right, left, foot):
        augmented = [1.5 * limb - (right + left + foot) / 2 for limb in (right, left, foot)]
        return np.array([left - right, foot - right, foot - left, *augmented, *range(6)])

    potentials = {"RA": 0.3, "LA": 1.1, "LL": -2.9}
    names = reversal.split("/")
    moved = potentials | {
        a: potentials[b] for a, b in zip(names, names[1:] + names[:1], strict=True)
    }
    matrix = build_reversal_matrix(reversal)
    np.testing.assert_allclose(
        compute_leads(*potentials.values()) @ matrix, compute_leads(*moved.values())
    )
    np.testing.assert_array_equal(matrix @ matrix.T, np.eye(12))


@pytest.mark.parametrize("reversal", ["LA/RA", "RA/LL"])
def test_swapped_electrodes_replace_the_diagnoses_that_they_cause(reversal):
    summary = analyze_samples(load_twelve_lead() @ build_reversal_matrix(reversal)).summary
    assert summary["lead_reversal"] == reversal
    assert summary["verdict"] == summary["anomaly"]["verdict"] == "cannot assess"
    assert "swapped" in summary["verdict_reason"]
    assert not any(diagnosis["is_abnormal"] for diagnosis in summary["diagnoses"])


def test_infarction_is_named_with_its_leads(samples):
    summary = analyze(samples / "wfdb/s0010_re").summary
    [infarct] = [each for each in summary["diagnoses"] if each["code"] in ("IMI", "ILMI")]
    assert {"III", "aVF"} <= set(infarct["leads"])
    assert summary["verdict"] == summary["anomaly"]["verdict"] == "abnormal"


def test_accuracy_floor_on_validation_records(database):
    database("ptbxl")
    entries = [entry for entry in ptbxl.load_entries() if entry.fold == ptbxl.VALIDATION_FOLD][::30]
    summaries = [analyze(entry.read()).summary for entry in entries]
    areas = [
        compute_auc(
            np.array([code in entry.statements for entry in entries]),
            np.array([summary["diagnosis_probabilities"][code] for summary in summaries]),
        )
        for code in ("NORM", "IMI", "ASMI", "LVH", "LAFB", "AFIB")
    ]
    assert np.mean(areas) > 0.92
    assert all(each["evidence"] for summary in summaries for each in summary["diagnoses"])
