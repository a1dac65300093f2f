"""Draw the median beat of each lead with the boundaries that its intervals are measured from."""

import math
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.core.leads import STANDARD_LEADS, normalize_lead_name
from ectopy.core.waves import MEDIAN_FS, MEDIAN_TIME_S, QRS_ONSET, Intervals, IntervalTable
from ectopy.dsp.filters import resample_signal
from ectopy.pipeline.analysis import Analysis
from ectopy.report.lanes import Lanes
from ectopy.report.leads import rank_leads
from ectopy.report.paper import MM_PER_S, PAGE_WIDTH_MM, draw_paper, draw_trace, format_scale
from ectopy.report.row_marks import GUTTER_MM
from ectopy.report.svg import build_element, build_text

SPEED_FACTOR = 2  # 50 mm/s
DRAWING_FS = 300
COLUMN_COUNT = 4
MARGIN_S = 0.06  # before the first boundary and after the last
MIN_WINDOW_S = (-0.22, 0.4)
UNCALIBRATED_RANGE_MV = 1.5  # an uncalibrated signal is drawn as if it had this range
BOUNDARY_STYLES = ("mark-p", "mark-p", "mark-qrs", "mark-qrs", "mark-t")


@dataclass(frozen=True)
class MedianBeatFigure:
    """The SVG image, its scale and height, and the start of the minute that it shows."""

    image: Markup
    scale: str
    height_mm: int
    start_s: float


def draw_median_beats(analysis: Analysis, max_lead_count: int) -> MedianBeatFigure | None:
    """Draw the minute that is closest to the recording's intervals; None if there is none."""
    table, intervals = analysis.intervals, analysis.summary.get("intervals")
    if table is None or not intervals or intervals["qrs_ms"] is None:
        return None
    minute = _select_typical_minute(table, intervals)
    is_usable = np.isfinite(table.medians.signal[minute]).all(axis=1)
    leads = [lead for lead in rank_leads(analysis) if is_usable[lead]][:max_lead_count]
    if not leads:
        return None
    if len(leads) > COLUMN_COUNT:
        order = {name: position for position, name in enumerate(STANDARD_LEADS)}
        leads.sort(
            key=lambda lead: (order.get(normalize_lead_name(table.leads[lead]), math.inf), lead)
        )
    boundaries_s, is_calibrated = table.boundaries_s[minute], analysis.metadata.calibrated
    start_s, signal = _cut_window(table.medians.signal[minute, leads], boundaries_s)
    if not is_calibrated:
        signal *= UNCALIBRATED_RANGE_MV / (np.ptp(signal, axis=0).max() or 1)

    mm_per_s, duration_s = SPEED_FACTOR * MM_PER_S, len(signal) / DRAWING_FS
    column_count = min(COLUMN_COUNT, int((PAGE_WIDTH_MM - GUTTER_MM) / (duration_s * mm_per_s)))
    row_count = math.ceil(len(leads) / column_count)
    column_mm = (PAGE_WIDTH_MM - GUTTER_MM) / column_count
    # Each row's lane must hold the extremes of all of its leads.
    extremes = [
        [signal[:, row::row_count].min(), signal[:, row::row_count].max()]
        for row in range(row_count)
    ]
    lanes = Lanes.fit_signal(np.transpose(extremes), math.inf)
    marks = []
    for column in range(math.ceil(len(leads) / row_count)):
        marks_mm = GUTTER_MM + column * column_mm + (boundaries_s - start_s) * mm_per_s
        marks += [
            build_element("path", d=f"M{x_mm:.2f} 0v{lanes.height_mm}", class_=style)
            for x_mm, style in zip(marks_mm.tolist(), BOUNDARY_STYLES, strict=True)
            if math.isfinite(x_mm)
        ]
    for position, lead in enumerate(leads):
        column, row = divmod(position, row_count)
        x_mm, y_mm = GUTTER_MM + column * column_mm, lanes.baselines_mm[row]
        trace, st_mv = signal[:, position], float(table.medians.st_mv[minute, lead])
        marks += [
            draw_trace(trace, DRAWING_FS / SPEED_FACTOR, x_mm, y_mm, mm_per_mv=lanes.mm_per_mv),
            build_text(x_mm - 4, y_mm - 7.5, table.leads[lead], "halo bold"),
        ]
        if math.isfinite(st_mv):
            marks.append(build_text(x_mm - 4, y_mm + 3.3, f"ST {st_mv:+z.2f}", "halo faint"))
    return MedianBeatFigure(
        draw_paper(PAGE_WIDTH_MM, lanes.height_mm, *marks, title="The median beats"),
        format_scale(lanes.mm_per_mv, is_calibrated, mm_per_s),
        lanes.height_mm,
        float(table.edges_s[minute]),
    )


def _select_typical_minute(table: IntervalTable, intervals: Intervals) -> int:
    """Minimize the total deviation from `intervals`. A missing value counts as 1 s."""
    measurements = table.compute_measurements()
    deviations_ms = [
        np.nan_to_num(np.abs(measurements[key] - value), nan=1000)
        for key in ("pr_ms", "qrs_ms", "qt_ms")
        if (value := intervals[key]) is not None
    ]
    return int(np.sum(deviations_ms, axis=0).argmin())


def _cut_window(median: Floats, boundaries_s: Floats) -> tuple[float, Floats]:
    """Upsample (leads, time) `median`, and zero it at the QRS onset.

    Returns
    -------
    start_s, signal
        The time of the first sample from the QRS, and the (time, leads) part with the boundaries.
    """
    signal = resample_signal(np.ascontiguousarray(median.T, np.float32), MEDIAN_FS, DRAWING_FS)
    time_s = MEDIAN_TIME_S[0] + np.arange(len(signal)) / DRAWING_FS
    start, onset, stop = time_s.searchsorted(
        [
            min(np.nanmin(boundaries_s) - MARGIN_S, MIN_WINDOW_S[0]),
            boundaries_s[QRS_ONSET],
            max(np.nanmax(boundaries_s) + MARGIN_S, MIN_WINDOW_S[1]),
        ]
    )
    return float(time_s[start]), signal[start:stop] - signal[onset]
