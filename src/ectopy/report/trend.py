"""Draw the heart rate and the events of the whole recording on one time axis."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.core.events import EVENT_SPECS, EventKind
from ectopy.core.metadata import Metadata
from ectopy.core.spans import find_runs, merge_spans
from ectopy.core.wording import DAY_S, HOUR_S, capitalize_first, format_time
from ectopy.findings.episodes import EventIndex
from ectopy.findings.periods import RateTrend, compute_rate_trend, count_by_period
from ectopy.findings.rates import RrSeries
from ectopy.pipeline.analysis import Analysis
from ectopy.report.paper import PAGE_WIDTH_MM
from ectopy.report.svg import build_canvas, build_element, build_text

LEFT_MM, PLOT_WIDTH_MM = 40, 141
RATE_HEIGHT_MM, ROW_MM, AXIS_MM = 40, 4, 8
MAX_BIN_COUNT, MIN_BIN_S = 288, 10
MAX_TICK_COUNT = 9
TICK_STEPS_S = (
    *(15, 30, 60, 120, 300, 600, 1800),
    *(HOUR_S * hours for hours in (1, 2, 3, 4, 6, 12)),
    *(DAY_S * days for days in (1, 2, 4, 7)),
)
MIN_MARK_MM = 0.3


def draw_trend(analysis: Analysis, index: EventIndex) -> Markup:
    """Draw the rate, and below it a row for each event kind and each ectopic label."""
    metadata = analysis.metadata
    edges_s = compute_bin_edges(metadata)
    trend = compute_rate_trend(RrSeries.from_beats(analysis.beats), edges_s)
    centers_mm = convert_to_mm((edges_s[:-1] + edges_s[1:]) / 2, metadata)
    has_rate = np.isfinite(trend.mean_bpm).any()
    top_mm = RATE_HEIGHT_MM + 3 if has_rate else 0
    rows = [*_draw_event_rows(analysis, index), *_draw_ectopy_rows(analysis, edges_s)]
    bottom_mm = top_mm + ROW_MM * len(rows)
    return build_canvas(
        PAGE_WIDTH_MM,
        bottom_mm + AXIS_MM,
        *draw_time_axis(metadata, bottom_mm),
        *(_draw_rate(trend, centers_mm, metadata) if has_rate else ()),
        *(
            build_element("g", row, transform=f"translate(0 {top_mm + ROW_MM * number})")
            for number, row in enumerate(rows, 1)
        ),
        title="Heart rate and events",
    )


def compute_bin_edges(metadata: Metadata) -> Floats:
    """Return the (bins + 1,) edges of a trend's bins, in seconds."""
    bin_count = int(np.clip(metadata.duration_s // MIN_BIN_S, 1, MAX_BIN_COUNT))
    return np.linspace(metadata.start_s, metadata.end_s, bin_count + 1)


def list_timeline_kinds(index: EventIndex) -> list[EventKind]:
    """Return the kinds that get a row under the rate. The anomaly map has its own section."""
    return [kind for kind in index.found_kinds if kind != "anomaly"]


def convert_to_mm(time_s: Floats, metadata: Metadata) -> Floats:
    """Return the x coordinates of `time_s` in a trend."""
    return LEFT_MM + PLOT_WIDTH_MM * (time_s - metadata.start_s) / metadata.duration_s


def draw_time_axis(metadata: Metadata, bottom_mm: float) -> Iterator[Markup]:
    """Draw a trend's vertical grid lines down to `bottom_mm`, with their times below."""
    duration_s, clock_s = metadata.duration_s, metadata.start_clock_s
    step_s = next(step_s for step_s in TICK_STEPS_S if duration_s / step_s <= MAX_TICK_COUNT)
    first_s = metadata.start_s + -((clock_s or 0) + metadata.start_s) % min(step_s, DAY_S)
    ticks_s = np.arange(round(first_s), metadata.end_s, step_s)
    for time_s, x_mm in zip(ticks_s, convert_to_mm(ticks_s, metadata), strict=True):
        yield build_element("path", d=f"M{x_mm:.2f} 1V{bottom_mm + 1}", class_="rule")
        lines = format_time(time_s, clock_s, seconds=duration_s < HOUR_S).split(maxsplit=1)
        for line_index, text in enumerate(lines):
            yield build_text(x_mm, bottom_mm + 4 + 3 * line_index, text, "middle muted")


def _draw_rate(trend: RateTrend, x_mm: Floats, metadata: Metadata) -> Iterator[Markup]:
    mean_bpm = trend.mean_bpm
    low_bpm, high_bpm = np.fmin(trend.min_bpm, mean_bpm), np.fmax(trend.max_bpm, mean_bpm)
    step_bpm = 20 if np.nanmax(high_bpm) < 180 else 40
    ticks_bpm = step_bpm * np.arange(
        min(np.nanmin(low_bpm), 40) // step_bpm,
        np.ceil(max(np.nanmax(high_bpm), 120) / step_bpm) + 1,
    )

    def convert_to_y(rate_bpm: Floats | float) -> Floats:
        return np.asarray(np.interp(rate_bpm, ticks_bpm[[0, -1]], [RATE_HEIGHT_MM, 1.5]))

    def format_points(x_mm: Floats, rate_bpm: Floats) -> str:
        points = zip(x_mm.tolist(), convert_to_y(rate_bpm).tolist(), strict=True)
        return " ".join(f"{x:.2f} {y:.1f}" for x, y in points)

    def draw_level(rate_bpm: float, style: str) -> Markup:
        outline = f"M{LEFT_MM} {convert_to_y(rate_bpm):.1f}h{PLOT_WIDTH_MM}"
        return build_element("path", d=outline, class_=style)

    for rate_bpm in ticks_bpm:
        yield draw_level(rate_bpm, "rule")
        y_mm = float(convert_to_y(rate_bpm))
        yield build_text(LEFT_MM - 2, y_mm + 0.9, f"{rate_bpm:.0f}", "end muted")
    for rate_bpm in (metadata.limits.bradycardia_bpm, metadata.limits.tachycardia_bpm):
        if ticks_bpm[0] <= rate_bpm <= ticks_bpm[-1]:
            yield draw_level(rate_bpm, "limit")
    for start, stop in find_runs(np.isfinite(mean_bpm)):
        forward = np.r_[start, start:stop]  # the repeated point makes a single bin visible
        backward = forward[::-1]
        upper = format_points(x_mm[forward], high_bpm[forward])
        lower = format_points(x_mm[backward], low_bpm[backward])
        yield build_element("path", d=f"M{upper} {lower}", class_="range")
        mean = format_points(x_mm[forward], mean_bpm[forward])
        yield build_element("path", d=f"M{mean}", class_="mean")

    yield build_text(0, 4, "Heart rate, bpm", "bold")
    legend = (
        ("mean", "M0 8h5", "Mean"),
        ("range", "M0 11h5v2h-5", "Lowest to highest"),
        ("limit", "M0 16h5", "Limits"),
    )
    for row, (style, outline, name) in enumerate(legend):
        yield build_element("path", d=outline, class_=style)
        yield build_text(6.5, 8.9 + 4 * row, name, "muted")


def _draw_row(name: str, count: int, marks: Markup) -> Markup:
    """Draw a timeline row above y = 0."""
    return (
        build_element("path", d=f"M{LEFT_MM} 0h{PLOT_WIDTH_MM}", class_="rule")
        + build_text(LEFT_MM - 2, -0.9, capitalize_first(name), "end")
        + marks
        + build_text(PAGE_WIDTH_MM, -0.9, f"{count:,}", "end")
    )


def _draw_event_rows(analysis: Analysis, index: EventIndex) -> Iterator[Markup]:
    for kind in list_timeline_kinds(index):
        spans_mm = convert_to_mm(index.spans_s[kind], analysis.metadata)
        spans_mm[:, 1] = np.maximum(spans_mm[:, 1], spans_mm[:, 0] + MIN_MARK_MM)
        outline = "".join(
            f"M{left_mm:.2f} 0v{1 - ROW_MM}H{right_mm:.2f}V0"
            for left_mm, right_mm in merge_spans(spans_mm).tolist()
        )
        spec = EVENT_SPECS[kind]
        marks = build_element("path", d=outline, fill=spec.color)
        yield _draw_row(spec.name.replace(" or ", "/"), analysis.summary["events"][kind], marks)


def _draw_ectopy_rows(analysis: Analysis, edges_s: Floats) -> Iterator[Markup]:
    beats, left_mm = analysis.beats, convert_to_mm(edges_s[:-1], analysis.metadata)
    width_mm = PLOT_WIDTH_MM / len(left_mm)
    for label, name in (("V", "ventricular beats"), ("S", "supraventricular beats")):
        counts = count_by_period(beats.time_s[beats.label == label], edges_s)
        if counts.any():
            heights_mm = np.maximum((ROW_MM - 1) * counts / counts.max(), MIN_MARK_MM)
            outline = "".join(
                f"M{x_mm:.2f} 0v{-height_mm:.1f}h{width_mm:.2f}V0"
                for x_mm, height_mm in np.column_stack([left_mm, heights_mm])[counts > 0].tolist()
            )
            marks = build_element("path", d=outline, class_=f"ink-{label}")
            yield _draw_row(name, analysis.summary["beats"][label], marks)
