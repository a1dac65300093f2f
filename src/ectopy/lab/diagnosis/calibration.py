"""Calibrate the diagnosis model, and fix its thresholds, on PTB-XL's validation fold."""

from collections.abc import Sequence

import numpy as np

from ectopy.core.arrays import Bools, Floats, compute_sigmoid
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.resting_summary import LeadSet
from ectopy.datasets.ptbxl import Entry
from ectopy.evaluation.figures import compute_auc
from ectopy.evaluation.resting_windows import build_window
from ectopy.lab.diagnosis.examples import build_targets
from ectopy.lab.diagnosis.task import compute_statement_auc
from ectopy.models import Model
from ectopy.resting.diagnosis.inference import Calibration, calibrate_logits, compute_logits
from ectopy.resting.diagnosis.inputs import LEAD_COUNTS, OUTPUTS
from ectopy.resting.diagnosis.statements import CODES, STATEMENTS
from ectopy.resting.lead_reversal import REVERSALS

# A statement validates with at least this many positive records, this AUC and this precision.
MIN_POSITIVE_COUNT, MIN_AUC, MIN_PRECISION = 7, 0.85, 0.3
MIN_TRUE_POSITIVE_COUNT = 3
# The threshold maximizes F1 in this range. Fewer leads report only what is probable.
THRESHOLDS_12_LEADS, THRESHOLDS_FEWER_LEADS = (0.3, 0.35, 0.4, 0.45, 0.5), (0.5,)
# The threshold of the output `abnormal` is the lower of those that give these two figures.
ABNORMAL_SENSITIVITY, ABNORMAL_SPECIFICITY = 0.9, 0.92
# The minimum threshold of a reversal, and the largest fraction of records that may exceed it.
ARM_REVERSAL_LIMITS, OTHER_REVERSAL_LIMITS = (0.5, 0.002), (0.9, 0.0005)
# The precision of the Gaussian prior that holds the slope near 1 and the mean logit unchanged.
_PRIOR_PRECISION = np.diag([10.0, 0.5])
_NEWTON_STEPS = 25


def calibrate_model(
    model: Model, entries: Sequence[Entry], fs: int
) -> tuple[dict[LeadSet, Calibration], dict[str, float]]:
    """Return the card's `calibration` and the macro AUCs, from the validation fold's records."""
    targets = build_targets(entries)
    calibrations, figures = {}, {}
    for lead_set, lead_count in LEAD_COUNTS.items():
        windows = (build_window(entry.read(fs).read(), fs, lead_count) for entry in entries)
        logits = np.stack([compute_logits(model, window, lead_set) for window in windows])
        calibrations[lead_set] = fit_calibration(logits, targets, lead_set)
        figures[f"validation AUC, {lead_set}"] = compute_statement_auc(logits, targets)
    return calibrations, figures


def fit_calibration(logits: Floats, targets: Floats, lead_set: LeadSet) -> Calibration:
    """Fit (records, outputs) `logits` to `targets` of 0, 1 and negative for unknown."""
    calibration: Calibration = {"slopes": [], "intercepts": [], "thresholds": {}}
    for index in range(len(OUTPUTS)):
        is_known = targets[:, index] >= 0
        slope, intercept = fit_platt_scaling(logits[is_known, index], targets[is_known, index] == 1)
        calibration["slopes"].append(round(slope, 3))
        calibration["intercepts"].append(round(intercept, 3))
    probabilities = dict(zip(OUTPUTS, calibrate_logits(calibration, logits).T, strict=True))
    labels = dict(zip(OUTPUTS, targets.T, strict=False))

    thresholds, leads = calibration["thresholds"], set(STANDARD_LEADS[: LEAD_COUNTS[lead_set]])
    choices = THRESHOLDS_12_LEADS if lead_set == "12 leads" else THRESHOLDS_FEWER_LEADS
    for code in CODES:
        is_visible = code not in STATEMENTS or not leads.isdisjoint(STATEMENTS[code].leads)
        threshold = _select_threshold(probabilities[code], labels[code] == 1, choices)
        if is_visible and threshold:
            thresholds[code] = threshold
    abnormal, normal = (probabilities["abnormal"][labels["abnormal"] == label] for label in (1, 0))
    thresholds["abnormal"] = min(
        np.quantile(abnormal, 1 - ABNORMAL_SENSITIVITY), np.quantile(normal, ABNORMAL_SPECIFICITY)
    )
    # In lead I alone, only swapped arms are recognizable.
    for reversal in REVERSALS[: 1 if lead_set == "lead I" else None]:
        is_distinct = reversal == "LA/RA" and lead_set != "lead I"
        minimum, fraction = ARM_REVERSAL_LIMITS if is_distinct else OTHER_REVERSAL_LIMITS
        thresholds[reversal] = max(minimum, np.quantile(probabilities[reversal], 1 - fraction))
    calibration["thresholds"] = {name: round(float(value), 4) for name, value in thresholds.items()}
    return calibration


def fit_platt_scaling(logits: Floats, is_positive: Bools) -> tuple[float, float]:
    """Return the slope and intercept of a logistic regression that is shrunk toward identity."""
    if not is_positive.any():
        return 1.0, 0.0
    center = float(logits[is_positive].mean())
    design = np.column_stack([logits - center, np.ones(len(logits))])
    change = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        predicted = compute_sigmoid(logits + design @ change)
        gradient = design.T @ (predicted - is_positive) + _PRIOR_PRECISION @ change
        hessian = (design.T * predicted * (1 - predicted)) @ design + _PRIOR_PRECISION
        change -= np.linalg.solve(hessian, gradient).clip(-0.5, 0.5)
    return float(1 + change[0]), float(change[1] - change[0] * center)


def _select_threshold(
    probabilities: Floats, is_positive: Bools, choices: Sequence[float]
) -> float | None:
    """Return the choice with the highest F1, or None if the statement does not validate."""
    positive_count = is_positive.sum()
    if positive_count < MIN_POSITIVE_COUNT or compute_auc(is_positive, probabilities) < MIN_AUC:
        return None
    is_called = probabilities >= np.array(choices)[:, None]
    true_counts, call_counts = (is_called & is_positive).sum(axis=1), is_called.sum(axis=1)
    best = (true_counts / (call_counts + positive_count)).argmax()
    is_valid = true_counts[best] >= max(MIN_TRUE_POSITIVE_COUNT, MIN_PRECISION * call_counts[best])
    return choices[best] if is_valid else None
