"""Summarize the minutes' intervals as `summary["intervals"]`."""

from typing import cast

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.leads import normalize_lead_name
from ectopy.core.standard_leads import LIMB_LEADS
from ectopy.core.waves import AXES, Cause, Extreme, Intervals, IntervalTable, Range
from ectopy.dsp.running import compute_nanmedian, compute_running_median

REASONS = {
    Cause.FEW_BEATS: "too few conducted beats for a median beat",
    Cause.NOISE: "the median beat is too noisy",
    Cause.NO_P_WAVE: "no P wave precedes the QRS at a steady interval",
    Cause.AF: "atrial fibrillation or flutter has no P wave",
    Cause.DISSOCIATED: "the P waves are not conducted",
    Cause.FLAT_T: "the T wave is too flat to place its end",
    Cause.NO_T_END: "the end of the T wave cannot be found",
    Cause.NO_LIMB_LEADS: "it needs two named limb leads",
    Cause.UNCALIBRATED: "the signal is not calibrated in mV",
    Cause.INDETERMINATE: "the limb leads give no net direction",
    Cause.EDITED: "the reviewer changed its beats; open the recording to measure it again",
}
# The column of `MedianBeats.causes` on which a measurement depends. The default is the QRS.
WAVE_COLUMNS = {"p_ms": 0, "pr_ms": 0, "p_axis_deg": 0, "qt_ms": 2, "t_axis_deg": 2}
WAVE_COLUMNS |= {"qtc_ms": 2, "qtc_bazett_ms": 2}
TREND_KEYS = ("pr_ms", "qrs_ms", "qtc_ms")
# A value needs this fraction of the minutes that could give it, so that a few errors make none.
MIN_MEASURED_FRACTION = 0.3
# Extremes are taken among the minutes that equal the median of their neighbors within this many
# minutes, which leaves out a single minute's error.
EXTREME_HALF_WIDTH = 1


def summarize_intervals(table: IntervalTable, fs: float, is_calibrated: bool) -> Intervals:
    """Return the medians over the measured minutes, and why any value has none."""
    measurements, causes = table.compute_measurements(), table.medians.causes.copy()
    has_qrs = causes[:, 1] == Cause.NONE
    causes[table.is_dissociated & has_qrs, 0] = Cause.DISSOCIATED
    causes[table.is_af & has_qrs, 0] = Cause.AF
    min_count = max(MIN_MEASURED_FRACTION * has_qrs.sum(), 1)
    # Minutes of AF do not count against the P waves of the others.
    could_have_p = has_qrs & ~table.is_af & ~table.is_dissociated
    min_p_count = max(MIN_MEASURED_FRACTION * could_have_p.sum(), 1)
    values = {
        key: _summarize_column(key, column, min_count if WAVE_COLUMNS.get(key, 1) else min_p_count)
        for key, column in measurements.items()
    }
    st_levels = table.compute_st_levels()
    st_mv = {lead: _summarize_column("st_mv", mv, min_count) for lead, mv in st_levels.items()}
    missing = [key for key, value in values.items() if value is None]
    missing += ["st_mv"] * all(level is None for level in st_mv.values())
    by_key = {key: _find_cause(key, causes, table.leads, is_calibrated) for key in missing}
    intervals: dict[str, object] = {
        **values,
        "st_mv": st_mv,
        "reasons": {key: REASONS[cause] for key, cause in by_key.items()},
        "causes": {key: cause.name.lower() for key, cause in by_key.items()},
    }
    if len(table) > 2 * EXTREME_HALF_WIDTH:
        trends = {key: measurements[key].round() for key in TREND_KEYS if key not in missing}
        time_s = table.medians.beat_samples[:, 0] / fs
        intervals["extremes"] = {
            key: _find_range(column, time_s)
            for key, column in (trends | table.get_st_columns()).items()
            if np.isfinite(column).any()
        }
    return cast(Intervals, intervals)


def _summarize_column(key: str, column: Floats, min_count: float) -> float | None:
    known = column[np.isfinite(column)].astype(float)
    if len(known) < min_count:
        return None
    if key in AXES:
        # The median is taken around the circular mean, so that 179° and -179° are neighbors.
        mean = np.angle(np.exp(1j * np.radians(known)).sum(), deg=True)
        median = mean + compute_nanmedian((known - mean + 180) % 360 - 180)
        return float(np.rint(180 - (180 - median) % 360)) + 0.0
    return round(float(compute_nanmedian(known)), 3 if key == "st_mv" else 0) + 0.0


def _find_cause(key: str, causes: Ints, leads: tuple[str, ...], is_calibrated: bool) -> Cause:
    """Return why `key` has no value: the recording's cause, or else the most common minute's."""
    if key in AXES and sum(normalize_lead_name(lead) in LIMB_LEADS for lead in leads) < 2:
        return Cause.NO_LIMB_LEADS
    if (key in AXES or key == "st_mv") and not is_calibrated:
        return Cause.UNCALIBRATED
    has_qrs = causes[:, 1] == Cause.NONE
    column = (causes[has_qrs] if has_qrs.any() else causes)[:, WAVE_COLUMNS.get(key, 1)]
    default = Cause.INDETERMINATE if key in AXES else Cause.FEW_BEATS
    return Cause(int(np.bincount(column).argmax())) or default


def _find_range(column: Floats, time_s: Floats) -> Range:
    rows = np.flatnonzero(np.isfinite(column))
    values = column[rows]
    padded = np.pad(values, EXTREME_HALF_WIDTH, "reflect")
    smoothed = compute_running_median(padded, EXTREME_HALF_WIDTH)[
        EXTREME_HALF_WIDTH:-EXTREME_HALF_WIDTH
    ]

    def locate_value(center: np.intp) -> Extreme:
        nearby = np.arange(center - EXTREME_HALF_WIDTH, center + EXTREME_HALF_WIDTH + 1)
        nearby = nearby.clip(0, len(rows) - 1)
        row = rows[nearby[np.abs(values[nearby] - smoothed[center]).argmin()]]
        return {"value": float(column[row]) + 0.0, "time_s": round(float(time_s[row]), 3)}

    return {"min": locate_value(smoothed.argmin()), "max": locate_value(smoothed.argmax())}
