"""Draw the trends of PR, QRS, QTc and the ST level, and select the strips of their extremes."""

import math
from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.dsp.running import compute_nanmedian
from ectopy.pipeline.analysis import Analysis
from ectopy.report.examples import Example, frame_span
from ectopy.report.leads import MAX_LEAD_COUNT, rank_leads
from ectopy.report.paper import PAGE_WIDTH_MM
from ectopy.report.svg import build_canvas, build_element, build_text
from ectopy.report.trend import (
    AXIS_MM,
    LEFT_MM,
    MAX_BIN_COUNT,
    PLOT_WIDTH_MM,
    convert_to_mm,
    draw_time_axis,
)

INTERVAL_TITLES = {"pr_ms": "PR", "qrs_ms": "QRS", "qtc_ms": "QTc"}
PANEL_MM, PANEL_GAP_MM = 11, 4
# The limits of an axis are multiples of its step, at least two steps apart.
INTERVAL_STEP_MS, ST_STEP_MV = 20, 0.1
MIN_NOTABLE_ST_MV = 0.1


def draw_interval_trends(analysis: Analysis) -> Markup | None:
    """Draw a panel for each interval and for the ST level of the best leads, if measured."""
    table, intervals = analysis.intervals, analysis.summary.get("intervals")
    if table is None or not intervals or not (extremes := intervals.get("extremes")):
        return None
    columns = table.compute_measurements() | table.get_st_columns()
    panels: list[tuple[str, str, float, int]] = [
        (key, f"{title}, ms", INTERVAL_STEP_MS, 0) for key, title in INTERVAL_TITLES.items()
    ]
    for lead in rank_leads(analysis)[:MAX_LEAD_COUNT]:
        panels.append((_get_st_key(analysis, lead), f"ST {table.leads[lead]}, mV", ST_STEP_MV, 2))
    panels = [panel for panel in panels if panel[0] in extremes]
    centers_s = (table.edges_s[:-1] + table.edges_s[1:]) / 2
    x_mm = convert_to_mm(_pool_minutes(centers_s), analysis.metadata)
    bottom_mm = len(panels) * (PANEL_MM + PANEL_GAP_MM)
    marks = list(draw_time_axis(analysis.metadata, bottom_mm))
    for row, (key, title, step, digits) in enumerate(panels):
        low, high = extremes[key]["min"]["value"], extremes[key]["max"]["value"]
        panel = [
            build_text(0, 4, title, "bold"),
            build_text(0, 7.5, f"{low:z.{digits}f} to {high:z.{digits}f}", "muted"),
            *_draw_panel(x_mm, _pool_minutes(columns[key]), low, high, step),
        ]
        top_mm = row * (PANEL_MM + PANEL_GAP_MM) + PANEL_GAP_MM / 2
        marks.append(build_element("g", *panel, transform=f"translate(0 {top_mm:g})"))
    return build_canvas(PAGE_WIDTH_MM, bottom_mm + AXIS_MM, *marks, title="Interval trends")


def select_interval_examples(analysis: Analysis) -> Iterator[Example]:
    """Select the longest PR, QRS and QTc, and the largest notable ST elevation and depression."""
    metadata, intervals = analysis.metadata, analysis.summary.get("intervals")
    extremes = intervals.get("extremes", {}) if intervals else {}
    for key in filter(extremes.__contains__, INTERVAL_TITLES):
        value, time_s = extremes[key]["max"]["value"], extremes[key]["max"]["time_s"]
        reason = f"{value:.0f} ms in this minute's median beat."
        yield frame_span(metadata, f"Longest {INTERVAL_TITLES[key]}", reason, time_s, time_s)
    ranges = {
        lead: extremes[key]
        for lead in range(len(metadata.leads))
        if (key := _get_st_key(analysis, lead)) in extremes
    }
    for title, sign in (("Highest ST level", 1), ("Lowest ST level", -1)):
        candidates = {lead: ends["max" if sign > 0 else "min"] for lead, ends in ranges.items()}
        deviations_mv = {lead: sign * extreme["value"] for lead, extreme in candidates.items()}
        if max(deviations_mv.values(), default=0) >= MIN_NOTABLE_ST_MV:
            lead = max(deviations_mv, key=deviations_mv.__getitem__)
            value, time_s = candidates[lead]["value"], candidates[lead]["time_s"]
            reason = f"{value:+.2f} mV in {metadata.leads[lead]}, in this minute's median beat."
            yield frame_span(metadata, title, reason, time_s, time_s, lead=lead)


def _get_st_key(analysis: Analysis, lead: int) -> str:
    return f"st_{analysis.metadata.leads[lead]}_mv"


def _pool_minutes(values: Floats) -> Floats:
    """Return the medians of consecutive minutes, in at most `MAX_BIN_COUNT` bins."""
    bin_size = math.ceil(len(values) / MAX_BIN_COUNT)
    padding = np.full(-len(values) % bin_size, np.nan)
    return compute_nanmedian(np.append(values, padding).reshape(-1, bin_size))


def _draw_panel(x_mm: Floats, values: Floats, low: float, high: float, step: float) -> list[Markup]:
    """Draw `values` as dots on an axis that holds `low` to `high`. Outliers lie on its limits."""
    first = math.floor(low / step)
    limits = [step * first, step * max(math.ceil(high / step), first + 2)]
    marks = []
    for limit, y_mm in zip(limits, (PANEL_MM, 0), strict=True):
        marks += [
            build_element("path", d=f"M{LEFT_MM} {y_mm}h{PLOT_WIDTH_MM}", class_="rule"),
            build_text(LEFT_MM - 2, y_mm + 0.9, f"{limit:zg}", "end muted"),
        ]
    points_mm = np.column_stack([x_mm, np.interp(values, limits, [PANEL_MM, 0])])
    coordinates = points_mm[np.isfinite(values)].ravel().tolist()
    outline = "M%.1f %.1fh0" * (len(coordinates) // 2) % tuple(coordinates)
    return [*marks, build_element("path", d=outline, class_="dot large")]
