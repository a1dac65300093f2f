"""Draw the Poincaré plot: each RR interval against the previous one."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.core.beats import Beats
from ectopy.core.spans import is_inside
from ectopy.findings.detection import select_ectopic
from ectopy.findings.episodes import EventIndex
from ectopy.report.svg import build_canvas, build_element, build_text

LEFT_MM, TOP_MM, SIDE_MM = 11, 2, 54
MIN_AXIS_S, MAX_AXIS_S, TICK_STEP_S = 1.5, 3.0, 0.5
AXIS_PERCENTILE = 99.8
_DOT, _CROSS, _PLUS = "h0", "m-.3-.3l.6.6m0-.6l-.6.6", "m-.4 0h.8m-.4-.4v.8"


def draw_poincare(beats: Beats, index: EventIndex) -> Markup:
    """Mark each beat by the intervals before and after it. Coincident marks are drawn once."""
    pairs_s = np.column_stack([beats.rr_ms[:-1], beats.rr_ms[1:]]) / 1000
    is_valid = np.isfinite(pairs_s[:, 0]) & np.isfinite(pairs_s[:, 1])
    is_af = is_inside(beats.time_s, index.merge_kinds("af", "af_burst"))
    is_s, is_v = select_ectopic(beats, "S"), select_ectopic(beats, "V")
    percentile_s = np.percentile(np.r_[0, pairs_s[is_valid, 0]], AXIS_PERCENTILE)
    axis_s = float(
        np.clip(np.ceil(percentile_s / TICK_STEP_S) * TICK_STEP_S, MIN_AXIS_S, MAX_AXIS_S)
    )
    layers = [
        ("N or Q in AF", ~is_s & ~is_v & is_af, "dot-af", _DOT, 0.5),
        ("N or Q", ~is_s & ~is_v & ~is_af, "dot", _DOT, 0.4),
        ("S", is_s, "pen-S", _PLUS, 0.9),
        ("V or F", is_v, "pen-V", _CROSS, 0.9),
    ]
    marks = list(_draw_axes(axis_s))
    legend_x_mm, legend_y_mm = LEFT_MM + SIDE_MM + 4, TOP_MM + 2
    for name, is_member, style, marker, cell_mm in layers:
        if len(members := np.flatnonzero(is_member[:-1] & is_valid)):
            points_mm = _thin_points(np.minimum(pairs_s[members] / axis_s, 1) * SIDE_MM, cell_mm)
            points_mm = points_mm * [1, -1] + [LEFT_MM, TOP_MM + SIDE_MM]
            outline = f"M%.1f %.1f{marker}" * len(points_mm) % tuple(points_mm.ravel().tolist())
            transform = f"translate({legend_x_mm} {legend_y_mm})scale(2)"
            symbol = build_element("path", d=f"M0 0{marker}", transform=transform)
            marks.append(build_element("g", build_element("path", d=outline), symbol, class_=style))
            marks.append(build_text(legend_x_mm + 2, legend_y_mm + 0.9, name, "muted"))
            legend_y_mm += 4
    return build_canvas(legend_x_mm + 20, TOP_MM + SIDE_MM + 9, *marks, title="Poincaré plot")


def _thin_points(points_mm: Floats, cell_mm: float) -> Floats:
    """Keep one of the (points, 2) `points_mm` in each square cell."""
    cells = np.full((int(SIDE_MM / cell_mm) + 1,) * 2, -1)
    cells[*(points_mm / cell_mm).astype(int).T] = np.arange(len(points_mm))
    return np.asarray(points_mm[cells[cells >= 0]])


def _draw_axes(axis_s: float) -> Iterator[Markup]:
    bottom_mm, center_mm = TOP_MM + SIDE_MM, SIDE_MM / 2
    yield build_element("path", d=f"M{LEFT_MM} {bottom_mm}l{SIDE_MM} {-SIDE_MM}", class_="rule")
    for tick_s in np.arange(0, axis_s + TICK_STEP_S / 2, TICK_STEP_S):
        offset_mm = tick_s / axis_s * SIDE_MM
        x_mm, y_mm = LEFT_MM + offset_mm, bottom_mm - offset_mm
        outline = f"M{x_mm:.1f} {TOP_MM}v{SIDE_MM}M{LEFT_MM} {y_mm:.1f}h{SIDE_MM}"
        label = f"{'≥' if tick_s == axis_s else ''}{tick_s:g}"
        yield build_element("path", d=outline, class_="rule")
        yield build_text(x_mm, bottom_mm + 3.5, label, "middle muted")
        yield build_text(LEFT_MM - 1.5, y_mm + 0.9, label, "end muted")
    x_title, y_title = "Interval before the beat, s", "Interval after the beat, s"
    yield build_text(LEFT_MM + center_mm, bottom_mm + 7.5, x_title, "middle muted")
    y_label = build_text(-TOP_MM - center_mm, 3, y_title, "middle muted")
    yield build_element("g", y_label, transform="rotate(-90)")
