"""Draw a range of the recording on ECG paper, with its beat labels and events."""

import math
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from ectopy.core.events import get_event_spans
from ectopy.core.spans import is_inside, merge_spans
from ectopy.core.wording import format_time
from ectopy.pipeline.analysis import Analysis
from ectopy.report.lanes import Lanes
from ectopy.report.leads import LeadView
from ectopy.report.paper import draw_calibration, draw_paper, format_scale
from ectopy.report.row_marks import GUTTER_MM, LABEL_HEIGHT_MM, PaperRow, select_events
from ectopy.report.svg import build_element, build_text

ROW_S = 7.5
OVERHANG_S = 0.02  # the last half millimetre of a row
MIN_TRACE_HEIGHT_MM = 20


@dataclass(frozen=True)
class Strip:
    """Rows of paper as SVG, with the scale and the lead names that they share."""

    rows: list[Markup]
    scale: str
    leads: list[str]


def draw_strip(
    analysis: Analysis, view: LeadView, start_s: float, end_s: float, *, height_mm: float = math.inf
) -> Strip:
    """Draw the first lead of `view`, and as many others as keep all rows within `height_mm`."""
    fs, is_calibrated = view.recording.fs, view.recording.calibrated
    row_count = max(math.ceil((end_s - start_s - OVERHANG_S) / ROW_S), 1)
    rows = [PaperRow(start_s + index * ROW_S, ROW_S) for index in range(row_count)]
    signal = view.read_window(start_s, row_count * ROW_S + OVERHANG_S)
    events = select_events(analysis.events, start_s, end_s)
    brackets = [row.draw_brackets(events) for row in rows]

    # The lanes are fitted to the readable signal, so that an artefact does not reduce the gain.
    unreadable_s = merge_spans(get_event_spans(events, "unreadable"))
    is_readable = ~is_inside(start_s + np.arange(len(signal)) / fs, unreadable_s)
    bracket_height_mm = sum(row_height_mm for _, row_height_mm in brackets)
    trace_height_mm = (height_mm - bracket_height_mm) / row_count - LABEL_HEIGHT_MM
    lanes = Lanes.fit_signal(
        signal[is_readable] if is_readable.any() else signal,
        max(trace_height_mm, MIN_TRACE_HEIGHT_MM),
    )
    bottom_mm = LABEL_HEIGHT_MM + lanes.height_mm
    shared_marks = [
        draw_calibration(0.5, LABEL_HEIGHT_MM + y_mm, lanes.mm_per_mv)
        for y_mm in lanes.baselines_mm
        if is_calibrated
    ] + [lanes.draw_names(view.names, LABEL_HEIGHT_MM)]

    images = []
    for row, (bracket_marks, bracket_height_mm) in zip(rows, brackets, strict=True):
        offset_s = row.start_s - start_s
        row_signal = signal[round(offset_s * fs) : round((offset_s + ROW_S + OVERHANG_S) * fs)]
        images.append(
            draw_paper(
                row.width_mm,
                bottom_mm + bracket_height_mm,
                *row.draw_unreadable(events),
                lanes.draw_traces(row_signal, fs, GUTTER_MM, LABEL_HEIGHT_MM),
                *shared_marks,
                build_text(0.3, 3.3, f"{offset_s:g}", "halo faint bold") if row_count > 1 else "",
                *row.draw_beat_labels(analysis.beats),
                build_element("g", bracket_marks, transform=f"translate(0 {bottom_mm})"),
                title=f"ECG from {format_time(row.start_s, analysis.metadata.start_clock_s)}",
            )
        )
    scale = format_scale(lanes.mm_per_mv, is_calibrated)
    return Strip(images, scale, view.names[: len(lanes.baselines_mm)])
