"""Run the `diagnosis` network, and calibrate its outputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from ectopy.core.arrays import Floats, compute_sigmoid
from ectopy.core.resting_summary import LeadSet, RestingResult
from ectopy.models import Model
from ectopy.resting.diagnosis.amplitudes import measure_amplitudes
from ectopy.resting.diagnosis.inputs import LEAD_COUNTS, OUTPUTS, build_network_inputs
from ectopy.resting.diagnosis.statements import CODES
from ectopy.resting.lead_reversal import REVERSALS, build_reversal_matrix
from ectopy.resting.windows import Window

MAX_PACED_PROBABILITY = 0.5
_ABNORMAL_INDEX = OUTPUTS.index("abnormal")
# These hold for a recording if they hold for any window. The others take the windows' median.
_IS_TRANSIENT = np.isin(OUTPUTS, ["PVC", "PAC", "PRC(S)", "BIGU", "TRIGU", "PSVT", "2AVB"])


class Calibration(TypedDict):
    """The card's calibration for one lead set.

    A probability is the logistic function of `slopes * logits + intercepts`, in the order of
    `OUTPUTS`. `thresholds` has only the outputs that validate.
    """

    slopes: list[float]
    intercepts: list[float]
    thresholds: dict[str, float]


def compute_logits(model: Model, window: Window, lead_set: LeadSet) -> Floats:
    """Return the uncalibrated logit of each of `OUTPUTS`."""
    return np.asarray(model(**build_network_inputs(window, LEAD_COUNTS[lead_set]))[0][0])


def calibrate_logits(calibration: Calibration, logits: Floats) -> Floats:
    """Return the probabilities, in double precision, for (..., outputs) `logits`."""
    return compute_sigmoid(logits * np.array(calibration["slopes"]) + calibration["intercepts"])


def diagnose_windows(
    model: Model, windows: Sequence[Window], lead_set: LeadSet, reason: str | None
) -> RestingResult:
    """Return the pooled probabilities of `windows`, and the amplitudes of a typical one.

    If limb electrodes are swapped, these are computed with the swap undone. `reason` says why
    `lead_set` has fewer leads than the recording.
    """
    calibration: Calibration = model.card["calibration"][lead_set]
    thresholds = calibration["thresholds"]
    probabilities, window = _predict_probabilities(model, windows, lead_set)
    reversal = max(REVERSALS, key=probabilities.__getitem__)
    is_reversed = probabilities[reversal] >= thresholds.get(reversal, np.inf)
    if is_reversed:
        correction = build_reversal_matrix(reversal).T
        corrected = [replace(each, samples=each.samples @ correction) for each in windows]
        prediction = _predict_probabilities(model, corrected, lead_set)
        # A paced QRS can have any axis, so it is no evidence of a swap.
        is_reversed = prediction[0]["PACE"] < MAX_PACED_PROBABILITY
        probabilities, window = prediction if is_reversed else (probabilities, window)
    return {
        "resting": {
            "model": {model.name: model.version},
            "lead_set": lead_set,
            "reason": reason,
            "candidates": [
                code for code in CODES if probabilities[code] >= thresholds.get(code, np.inf)
            ],
            "abnormal_probability": probabilities["abnormal"],
            "abnormal_threshold": thresholds["abnormal"],
            "acute_probability": probabilities["acute infarction"],
            "amplitudes": measure_amplitudes(window.median, LEAD_COUNTS[lead_set]),
        },
        "diagnosis_probabilities": {code: probabilities[code] for code in CODES},
        "lead_reversal": reversal if is_reversed else None,
    }


def build_unassessed_result(model: Model, reason: str) -> RestingResult:
    """Return the result for a recording in which no lead set can be examined."""
    return {
        "resting": {
            "model": {model.name: model.version},
            "lead_set": None,
            "reason": reason,
            "candidates": [],
            "abnormal_probability": None,
            "abnormal_threshold": None,
            "acute_probability": None,
            "amplitudes": {},
        },
        "diagnosis_probabilities": None,
        "lead_reversal": None,
    }


def _predict_probabilities(
    model: Model, windows: Sequence[Window], lead_set: LeadSet
) -> tuple[dict[str, float], Window]:
    """Return the probability of each output, and the window of median abnormality."""
    logits = np.stack([compute_logits(model, window, lead_set) for window in windows])
    middle, ordered = len(windows) // 2, np.sort(logits, axis=0)
    pooled = np.where(_IS_TRANSIENT, ordered[-1], ordered[middle])
    values = calibrate_logits(model.card["calibration"][lead_set], pooled)
    # Rounding to significant digits preserves the ranking of rare statements.
    rounded = [float(f"{value:.4g}") for value in values.tolist()]
    typical = windows[logits[:, _ABNORMAL_INDEX].argsort()[middle]]
    return dict(zip(OUTPUTS, rounded, strict=True)), typical
