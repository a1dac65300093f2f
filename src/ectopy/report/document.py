"""Assemble the report: a strip is drawn whole, and a longer recording gets charts and examples."""

import math
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial
from typing import TypeAlias

from markupsafe import Markup

from ectopy.core.events import EVENT_SPECS
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.wording import capitalize_first, format_sentence, format_time
from ectopy.findings import statements
from ectopy.findings.episodes import EventIndex
from ectopy.findings.statement import is_strip
from ectopy.pipeline.analysis import Analysis
from ectopy.report.anomaly_map import draw_anomaly_map, draw_beat_comparison
from ectopy.report.environment import load_templates
from ectopy.report.episode_list import list_episodes
from ectopy.report.examples import Example, select_examples
from ectopy.report.interval_trends import draw_interval_trends, select_interval_examples
from ectopy.report.leads import LeadView
from ectopy.report.measurements import tabulate_measurements
from ectopy.report.median_beats import COLUMN_COUNT, draw_median_beats
from ectopy.report.paper import format_scale
from ectopy.report.poincare import draw_poincare
from ectopy.report.shapes import draw_beat_shapes
from ectopy.report.sheet import SHEET_S, draw_sheet, has_sheet, read_sheet_signal
from ectopy.report.strips import Strip, draw_strip
from ectopy.report.trend import draw_trend, list_timeline_kinds
from ectopy.rhythm.af import MIN_EPISODE_S

Context: TypeAlias = dict[str, object]

# The height that portrait Letter leaves for 30 s of trace and the text whose length varies.
ONE_PAGE_S, ONE_PAGE_MM = 30.0, 198
# The height that landscape A4 leaves for the sheet and the text above it.
SHEET_PAGE_MM, MIN_SHEET_MM, MAX_SHEET_MM = 170, 90, 140
HEADING_MM, TABLE_ROW_MM = 10, 4.8
# Text metrics, as (characters per line, line height in mm).
STATEMENT_LINE, NOTE_LINE, SHEET_LINE = (115, 4.6), (140, 3.6), (180, 3.9)
MAX_REASONS_PER_KIND = 2


def render_report(analysis: Analysis) -> str:
    """Return the content of report.html."""
    context, index = _build_page_context(analysis), EventIndex.from_events(analysis.events)
    view = LeadView.from_analysis(analysis) if analysis.recording else None
    context |= _build_resting_context(analysis)
    median_beats = draw_median_beats(
        analysis, len(STANDARD_LEADS) if context["sheet"] else COLUMN_COUNT
    )
    context["median_beats"] = median_beats
    if is_strip(analysis.summary):
        reserved_mm = median_beats.height_mm + HEADING_MM if median_beats else 0
        template, body = "strip.html", _build_strip_context(analysis, index, view, reserved_mm)
    else:
        template, body = "holter.html", _build_holter_context(analysis, index, view)
    return load_templates().get_template(template).render(context | body)


def render_sheet(analysis: Analysis, highlighted_leads: Collection[str] = ()) -> str:
    """Return a page with the resting sections of the report, for which `has_sheet` must be true.

    `highlighted_leads` names the leads that get a coloured background on the sheet.
    """
    context = _build_page_context(analysis) | _build_resting_context(analysis, highlighted_leads)
    return load_templates().get_template("sheet.html").render(context)


def render_overview(analysis: Analysis) -> str:
    """Return an HTML fragment with the findings, for a notebook."""
    return load_templates().get_template("overview.html").render(_build_page_context(analysis))


def _build_page_context(analysis: Analysis) -> Context:
    metadata, recording = analysis.metadata, analysis.recording
    start = recording.start if recording else None
    if stored_date := (metadata.device or {}).get("date"):
        start = datetime.fromisoformat(stored_date)
    return {
        "summary": analysis.summary,
        "statements": statements(analysis.summary),
        "measurements": tabulate_measurements(analysis.summary),
        "has_signal": recording is not None,
        "date": start.date() if isinstance(start, datetime) else None,
        "format_time": partial(format_time, start_clock_s=metadata.start_clock_s),
        # With every character escaped, the name cannot end the CSS string or the style element.
        "css_name": Markup("".join(f"\\{ord(character):06x}" for character in metadata.name[:60])),
    }


def _build_resting_context(analysis: Analysis, highlighted_leads: Collection[str] = ()) -> Context:
    if not has_sheet(analysis):
        return {"sheet": None, "anomaly_map": None, "beat_comparison": None}
    metadata, anomaly, signal = analysis.metadata, analysis.anomaly, read_sheet_signal(analysis)
    paragraphs = [*statements(analysis.summary), metadata.review_comment or ""]
    text_mm = HEADING_MM + _estimate_height_mm(paragraphs, *SHEET_LINE)
    free_mm = SHEET_PAGE_MM - text_mm - _estimate_measurements_mm(analysis)
    height_mm = min(max(int(free_mm) // 5 * 5, MIN_SHEET_MM), MAX_SHEET_MM)
    sheet = draw_sheet(analysis, signal, height_mm=height_mm, highlighted_leads=highlighted_leads)
    anomaly_map = beat_comparison = None
    if anomaly and anomaly.map is not None:
        levels = anomaly.map / anomaly.summary["map_threshold"]
        anomaly_map = draw_anomaly_map(levels, metadata.start_s, signal)
    if anomaly and anomaly.comparison:
        beat_comparison = draw_beat_comparison(anomaly.comparison, sheet.mm_per_mv)
    return {
        "sheet": sheet,
        "anomaly_map": anomaly_map,
        "beat_comparison": beat_comparison,
        "beat_scale": format_scale(sheet.mm_per_mv, metadata.calibrated),
    }


def _build_strip_context(
    analysis: Analysis, index: EventIndex, view: LeadView | None, reserved_mm: float
) -> Context:
    metadata, reasons, strip = analysis.metadata, {}, None
    for kind in list_timeline_kinds(index):
        events = index.events[kind]
        sentences = [
            f"From {event.start_s:.1f} to {event.end_s:.1f} s: {format_sentence(event.reason)}"
            for event in events[:MAX_REASONS_PER_KIND]
        ]
        if omitted_count := len(events) - len(sentences):
            sentences.append(f"{omitted_count} more in events.csv.")
        reasons[capitalize_first(EVENT_SPECS[kind].name)] = " ".join(sentences)
    # The sheet's rhythm strip shows all of a 10 s recording, and its other rows the other leads.
    if view and not (has_sheet(analysis) and metadata.duration_s < SHEET_S + 0.5):
        notes = [" ".join([*reasons, *reasons.values()]), " ".join(metadata.assumptions)]
        paragraphs = [*statements(analysis.summary), metadata.review_comment or ""]
        height_mm = ONE_PAGE_MM * max(metadata.duration_s / ONE_PAGE_S, 1)
        height_mm -= _estimate_height_mm(paragraphs, *STATEMENT_LINE)
        height_mm -= _estimate_height_mm(notes, *NOTE_LINE) + reserved_mm
        height_mm -= _estimate_measurements_mm(analysis)
        view = view.keep_first_lead() if has_sheet(analysis) else view
        strip = draw_strip(analysis, view, metadata.start_s, metadata.end_s, height_mm=height_mm)
    return {"strip": strip, "reasons": reasons, "min_af_s": None}


def _build_holter_context(analysis: Analysis, index: EventIndex, view: LeadView | None) -> Context:
    has_beats = len(analysis.beats) > 0
    return {
        "min_af_s": MIN_EPISODE_S,
        "trend": draw_trend(analysis, index),
        "interval_trends": draw_interval_trends(analysis),
        "episode_lists": list(list_episodes(analysis.beats, index)),
        "poincare": draw_poincare(analysis.beats, index) if has_beats else None,
        "shapes": draw_beat_shapes(analysis, view) if view and has_beats else None,
        "examples": view and list(_draw_examples(analysis, index, view)),
    }


def _draw_examples(
    analysis: Analysis, index: EventIndex, view: LeadView
) -> Iterator[tuple[Example, Strip]]:
    for example in (*select_examples(analysis, index), *select_interval_examples(analysis)):
        own_view = (
            view if example.lead is None else LeadView.from_analysis(analysis, [example.lead])
        )
        yield example, draw_strip(analysis, own_view, example.start_s, example.end_s)


def _estimate_measurements_mm(analysis: Analysis) -> float:
    if not (table := tabulate_measurements(analysis.summary)):
        return 0
    notes_mm = _estimate_height_mm([" ".join(table.notes)], *NOTE_LINE)
    return TABLE_ROW_MM * (2 + table.has_device_values) + notes_mm


def _estimate_height_mm(paragraphs: list[str], line_length: int, line_mm: float) -> float:
    lines = (line for paragraph in paragraphs for line in paragraph.splitlines())
    return line_mm * sum(max(math.ceil(len(line) / line_length), 1) for line in lines)
