"""Fix an anomaly model's thresholds on normal records that it has not trained on."""

import numpy as np

from ectopy.datasets.databases import CREDITS
from ectopy.datasets.ptbxl import DESIGN_FOLDS, VALIDATION_FOLD, Selection
from ectopy.evaluation.figures import compute_auc
from ectopy.evaluation.resting_windows import score_entries
from ectopy.lab.run import write_json
from ectopy.models import Model

SPECIFICITY = 0.9
# Quantiles of the normal records' map values, and of the peaks of those under the threshold.
POINT_QUANTILE, PEAK_QUANTILE = 0.998, 0.95


def calibrate_thresholds(model: Model, selection: Selection) -> dict[str, float]:
    """Complete the model's card, and return its figures on the validation fold."""
    entries = selection.list_fold(VALIDATION_FOLD)
    scores, maps = score_entries(model, entries, selection.fs)
    normal = np.array([entry.normal for entry in entries])
    threshold = np.quantile(scores[normal], SPECIFICITY)
    is_true_negative = normal & (scores <= threshold)
    calibration = {
        "threshold": threshold,
        "specificity": is_true_negative.sum() / normal.sum(),
        "sensitivity": np.mean(scores[~normal] > threshold),
        "auc": compute_auc(~normal, scores),
        "rare_point": np.quantile(maps[normal], POINT_QUANTILE),
        "rare_peak": np.quantile(maps[is_true_negative].max(axis=(1, 2)), PEAK_QUANTILE),
        "normal_quantiles": np.quantile(scores[normal], np.linspace(0, 1, 101)),
    }
    rounded = {name: np.round(np.float64(value), 4).tolist() for name, value in calibration.items()}
    card = {
        "training_records": f"the normal ones of folds {DESIGN_FOLDS[0]} to {DESIGN_FOLDS[-1]} "
        f"of {selection.source}",
        "credits": [CREDITS["ptbxl"]],
        "calibration": {"records": f"fold {VALIDATION_FOLD}", **rounded},
    }
    write_json(model.weights.with_suffix(".json"), model.card | card)
    return {f"validation_{name}": rounded[name] for name in ("auc", "sensitivity", "specificity")}
