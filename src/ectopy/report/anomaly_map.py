"""Draw the anomaly map of a 12-lead, and its typical beat beside a normal one."""

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.spans import find_runs
from ectopy.report.paper import MM_PER_S, PAGE_WIDTH_MM, draw_paper, draw_trace
from ectopy.report.row_marks import GUTTER_MM
from ectopy.report.sheet import SHEET_S, SheetSignal, convert_extents_to_mm, measure_extents
from ectopy.report.svg import build_canvas, build_element, build_text
from ectopy.resting.anomaly.window_score import MAP_FS, BeatComparison
from ectopy.resting.median_beat import FS as BEAT_FS

SHADE_LEVELS = (0.6, 1.0, 1.6)  # relative to the map's threshold; each adds a translucent layer
LEFT_MM, RIGHT_MM = 8, 3
PLAIN_ROW_MM, TRACE_ROW_MM = 2.6, 9.0
MAX_TRACE_COUNT = 4
PANELS_PER_ROW = 6


def draw_anomaly_map(levels: Floats, start_s: float, signal: SheetSignal | None) -> Markup:
    """Draw one row per lead.

    Parameters
    ----------
    levels
        (time, 12) map at `MAP_FS`, divided by its threshold.
    start_s
        The time of its first sample.
    signal
        If it covers the whole map, the most abnormal leads are drawn under their shading.
    """
    duration_s, width_mm = len(levels) / MAP_FS, PAGE_WIDTH_MM - LEFT_MM - RIGHT_MM
    mm_per_s = width_mm / duration_s
    pool_size = max(round(duration_s / SHEET_S), 1)
    levels = np.maximum.reduceat(np.nan_to_num(levels), np.arange(0, len(levels), pool_size))
    peaks = levels.max(axis=0)
    traced_leads = [lead for lead in np.argsort(-peaks)[:MAX_TRACE_COUNT] if peaks[lead] >= 1]
    marks, y_mm = [], 0.0
    for lead, name in enumerate(STANDARD_LEADS):
        trace = None
        if signal and duration_s < SHEET_S + 0.5 and lead in traced_leads:
            trace = signal.samples[:, lead]
        row_mm = PLAIN_ROW_MM if trace is None else TRACE_ROW_MM
        marks += [
            build_element("rect", x=LEFT_MM, y=y_mm, width=width_mm, height=row_mm, class_="rule"),
            _draw_shading(levels[:, lead], y_mm, pool_size * mm_per_s / MAP_FS, row_mm),
            build_text(LEFT_MM - 1, y_mm + row_mm / 2 + 0.8, name, "end faint"),
        ]
        if signal and trace is not None:
            [[above, below]] = measure_extents([trace])
            gain = (row_mm - 1) / (above + below or 1)
            # A higher nominal rate compresses the trace from 25 mm/s to the map's scale.
            scaled_fs = signal.fs * MM_PER_S / mm_per_s
            baseline_mm = y_mm + 0.5 + above * gain
            marks.append(draw_trace(trace, scaled_fs, LEFT_MM, baseline_mm, mm_per_mv=gain))
        y_mm += row_mm
    for offset_s in range(0, int(duration_s) + 1, pool_size):
        label = f"{start_s + offset_s:g} s"
        marks.append(build_text(LEFT_MM + offset_s * mm_per_s, y_mm + 2.6, label, "middle faint"))
    return build_canvas(PAGE_WIDTH_MM, y_mm + 3.2, *marks, title="The anomaly map")


def draw_beat_comparison(comparison: BeatComparison, mm_per_mv: float) -> Markup:
    """Draw each lead of the typical beat over the mean of the most similar normal beats."""
    both = np.concatenate([comparison.beat, comparison.normal])
    extents = measure_extents([both[:, :PANELS_PER_ROW], both[:, PANELS_PER_ROW:]])
    edges_mm = np.cumsum(convert_extents_to_mm(extents, mm_per_mv).round()).tolist()
    marks = []
    for lead, name in enumerate(STANDARD_LEADS):
        row, column = divmod(lead, PANELS_PER_ROW)
        x_mm = GUTTER_MM + column * (PAGE_WIDTH_MM - GUTTER_MM) / PANELS_PER_ROW
        y_mm = edges_mm[2 * row]
        marks += [
            draw_trace(beat[:, lead], BEAT_FS, x_mm, y_mm, mm_per_mv=mm_per_mv, style=style)
            for beat, style in ((comparison.normal, "expected"), (comparison.beat, "trace"))
        ]
        marks.append(build_text(x_mm - 2, y_mm - 8, name, "halo bold"))
    return draw_paper(
        PAGE_WIDTH_MM, edges_mm[-1], *marks, title="The typical beat and a normal one"
    )


def _draw_shading(levels: Floats, y_mm: float, step_mm: float, height_mm: float) -> Markup:
    layers = (
        "".join(
            f"M{left_mm:.2f} {y_mm:g}H{right_mm:.2f}v{height_mm:g}H{left_mm:.2f}z"
            for left_mm, right_mm in (LEFT_MM + find_runs(levels >= level) * step_mm).tolist()
        )
        for level in SHADE_LEVELS
        if level <= levels.max(initial=0)
    )
    return Markup().join(build_element("path", d=layer, class_="heat") for layer in layers)
