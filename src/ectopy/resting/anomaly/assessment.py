"""A resting 12-lead's anomaly score, map and events, from its windows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.events import Event
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.resting_summary import AnomalySummary, Interpretation
from ectopy.models import Model
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.resting.anomaly import detector, mmae
from ectopy.resting.anomaly.regions import find_regions
from ectopy.resting.anomaly.window_score import MAP_FS, BeatComparison, WindowScore
from ectopy.resting.median_beat import FS, SAMPLES_BEFORE
from ectopy.resting.validation import find_duration_fault
from ectopy.resting.windows import Window

# By the model's task: its scoring function, and the shortest window that it accepts.
SCORERS = {
    "anomaly": (detector.score_window, detector.MIN_DURATION_S),
    "mmae": (mmae.score_window, mmae.MIN_DURATION_S),
}
# The map threshold of an abnormal record is at most this fraction of the map's peak.
_MAX_PEAK_FRACTION = 0.8
_NO_SIGNAL_DEFECTS = (Defect.MISSING, Defect.FLAT, Defect.SATURATED)


@dataclass(frozen=True, eq=False)
class Anomaly:
    """How much a resting 12-lead differs from normal ECGs.

    Attributes
    ----------
    summary
        As `anomaly` in summary.json.
    map
        (time, 12) at `summary["map_fs"]`, leads I to V6. Higher values are more abnormal. It is NaN
        in padding and in a window that was not scored, and None if the recording was not.
    comparison
        The median beat and a normal one.
    """

    summary: AnomalySummary
    map: Floats | None = field(default=None, repr=False)
    comparison: BeatComparison | None = field(default=None, repr=False)

    @property
    def score(self) -> float | None:
        return self.summary["score"]

    @property
    def abnormal(self) -> bool | None:
        return self.summary["abnormal"]

    def reconcile_verdict(
        self, interpretation: Interpretation | None, *, has_rhythm_finding: bool
    ) -> "Anomaly":
        """Return a copy whose verdict is `normal` only if nothing else was found.

        `interpretation` is None for a stored analysis that has no diagnoses.
        """
        if self.abnormal is not False:
            return self
        summary = self.summary.copy()
        if has_rhythm_finding:
            summary["verdict"] = "rhythm finding"
        elif interpretation and interpretation["verdict"] != "normal":
            is_abnormal = interpretation["verdict"] == "abnormal"
            summary["verdict"] = "other finding" if is_abnormal else "cannot assess"
        else:
            summary["verdict"] = "normal"
        return replace(self, summary=summary)


def score_window(model: Model, window: Window) -> WindowScore:
    """Score a window of 12 leads with an `anomaly` or `mmae` model."""
    return SCORERS[model.task][0](model, window)


def build_unassessed_anomaly(model: Model, reason: str) -> Anomaly:
    """Return the result for a recording that cannot be scored."""
    return Anomaly(
        {
            "model": {model.name: model.version},
            "verdict": "cannot assess",
            "reason": reason,
            "score": None,
            "threshold": model.card["calibration"]["threshold"],
            "abnormal": None,
        }
    )


def assess_anomaly(
    model: Model, windows: Sequence[Window], defects: Ints, duration_s: float
) -> tuple[Anomaly, list[Event]]:
    """Score a recording of `duration_s` from its usable `windows`.

    `defects` is (12, cells). The map is zero where a lead has no signal.
    """
    if fault := find_duration_fault(windows[0].duration_s, SCORERS[model.task][1]):
        return build_unassessed_anomaly(model, fault), []
    scores = [score_window(model, window) for window in windows]
    points = np.full((round(duration_s * MAP_FS), len(STANDARD_LEADS)), np.nan, np.float32)
    for window, scored in zip(windows, scores, strict=True):
        length = min(len(scored.map), round(window.duration_s * MAP_FS))
        target = points[round(window.start_s * MAP_FS) :][:length]
        target[:] = scored.map[: len(target)]
    if defects.any():
        has_signal = ~np.isin(defects, _NO_SIGNAL_DEFECTS).T.repeat(MAP_FS // CELLS_PER_S, axis=0)
        points[: len(has_signal)] *= has_signal[: len(points)]
    # The threshold is for one window. The median of several exceeds it no more often by chance.
    middle = sorted(scores, key=lambda scored: scored.score)[len(scores) // 2]
    summary = _build_summary(model, middle.score, points)
    regions = find_regions(points, summary["map_threshold"], _list_qrs_spans(windows))
    summary["regions"] = list(dict.fromkeys(words for words, _ in regions))
    return Anomaly(summary, points, middle.comparison), [event for _, event in regions]


def _list_qrs_spans(windows: Sequence[Window]) -> Floats:
    """Return the (beats, 2) QRS spans in seconds, once each where windows overlap."""
    parts, covered_s = [], 0.0
    for window in windows:
        centers_s = window.start_s + window.median.centers / FS
        bounds_s = (window.median.qrs_bounds[:, 0] - SAMPLES_BEFORE) / FS
        parts.append(centers_s[centers_s >= covered_s, None] + bounds_s)
        covered_s = window.start_s + window.duration_s
    return np.concatenate(parts)


def _build_summary(model: Model, score: float, points: Floats) -> AnomalySummary:
    calibration = model.card["calibration"]
    is_abnormal = score > calibration["threshold"]
    quantiles = calibration["normal_quantiles"]
    percentile = np.interp(score, quantiles, np.linspace(0, 100, len(quantiles)))
    # An abnormal record always gets a region. Another gets one only for a rare peak.
    map_threshold = calibration["rare_peak"]
    if is_abnormal:
        peak = float(np.nanmax(points))
        map_threshold = min(calibration["rare_point"], _MAX_PEAK_FRACTION * peak)
    return {
        "model": {model.name: model.version},
        "verdict": "abnormal" if is_abnormal else "normal",
        "reason": None,
        "score": round(score, 4),
        "threshold": calibration["threshold"],
        "abnormal": is_abnormal,
        "percentile": round(float(percentile), 1),
        "sensitivity": calibration["sensitivity"],
        "specificity": calibration["specificity"],
        "assessed_s": float(np.isfinite(points[:, 0]).sum() / MAP_FS),
        "map_fs": MAP_FS,
        "map_threshold": round(map_threshold, 3),
    }
