"""Draw the standard sheet of a resting ECG: 4 × 2.5 s above a 10 s rhythm strip."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.recording import Recording
from ectopy.core.standard_leads import find_standard_columns, read_standard_leads
from ectopy.findings.episodes import SERIOUS_KINDS
from ectopy.pipeline.analysis import Analysis
from ectopy.report.leads import BASELINE_WINDOW_S, LeadView, rank_leads
from ectopy.report.paper import (
    MM_PER_MV,
    MM_PER_S,
    draw_calibration,
    draw_paper,
    draw_trace,
    format_scale,
)
from ectopy.report.row_marks import GUTTER_MM, LABEL_HEIGHT_MM, PaperRow, select_events
from ectopy.report.svg import build_element, build_text
from ectopy.resting.anomaly.window_score import MAP_FS

SHEET_S = 10.0
ROW_COUNT = 3
LIMB_LEAD_COUNT = 6
DEFAULT_HEIGHT_MM = 130
MIN_ABOVE_MM, MIN_BELOW_MM = 12, 5
MAX_EXTENT_MM = 30  # above or below a baseline
# Rows may overlap, as on a cart. The gain is halved only if they would need this much more height.
MAX_OVERLAP_RATIO = 1.5
UNCALIBRATED_HEIGHT_MM = 20
# A lead with less signal than this in its own column is drawn from the column that has most.
MIN_PRESENT_FRACTION = 0.5


@dataclass(frozen=True)
class SheetSignal:
    """The signal on the sheet.

    Attributes
    ----------
    samples
        (time, leads) in mV without baseline wander, for `SHEET_S` from `start_s`.
    names
        The leads, in column-major order.
    """

    samples: Floats
    names: tuple[str, ...]
    start_s: float
    fs: float


@dataclass(frozen=True)
class Sheet:
    """The SVG image of the sheet, with its gain and a caption that gives its layout and scale."""

    image: Markup
    mm_per_mv: float
    caption: str


def has_sheet(analysis: Analysis) -> bool:
    """Return whether `analysis` is of a resting ECG with at least the six limb leads at hand."""
    if analysis.recording is None:
        return False
    has_limb_leads = len(find_standard_columns(analysis.recording)) >= LIMB_LEAD_COUNT
    return analysis.anomaly is not None or ("verdict" in analysis.summary and has_limb_leads)


def read_sheet_signal(analysis: Analysis) -> SheetSignal:
    """Read the most notable 10 s. Leads without standard names keep the file's order."""
    recording = analysis.recording
    assert recording is not None
    start_s, columns = _select_start_s(analysis), find_standard_columns(recording)
    start = max(round((start_s - BASELINE_WINDOW_S) * recording.fs), 0)
    stop = round((start_s + SHEET_S + BASELINE_WINDOW_S) * recording.fs)
    if len(columns) >= LIMB_LEAD_COUNT - 1:
        has_chest_leads = not set(columns) <= set(STANDARD_LEADS[:LIMB_LEAD_COUNT])
        names = tuple(STANDARD_LEADS if has_chest_leads else STANDARD_LEADS[:LIMB_LEAD_COUNT])
        samples = read_standard_leads(recording, start, stop)
    else:
        names, samples = recording.leads, recording.read(start, stop)
    excerpt = Recording(samples, recording.fs, unit="mV")
    view = LeadView(excerpt, tuple(range(len(names))), np.ones(len(names)))
    samples = view.read_window(start_s - start / recording.fs, SHEET_S)
    return SheetSignal(samples, names, start_s, recording.fs)


def draw_sheet(
    analysis: Analysis,
    signal: SheetSignal,
    *,
    height_mm: int = DEFAULT_HEIGHT_MM,
    highlighted_leads: Collection[str] = (),
) -> Sheet:
    """Draw the sheet at 25 mm/s.

    Parameters
    ----------
    analysis
        An analysis for which `has_sheet` is true.
    signal
        The result of `read_sheet_signal`.
    height_mm
        The height of the paper.
    highlighted_leads
        Names of the leads that get a coloured background.
    """
    is_calibrated, row = analysis.metadata.calibrated, PaperRow(signal.start_s, SHEET_S)
    column_count = math.ceil(len(signal.names) / ROW_COUNT)
    column_mm = SHEET_S * MM_PER_S / column_count
    cells, is_consecutive = _cut_cells(signal.samples, column_count)
    rhythm_lead = _select_rhythm_lead(analysis, signal)
    events = select_events(analysis.events, row.start_s, row.end_s)
    brackets, bracket_height_mm = row.draw_brackets(events)

    rows = [np.concatenate(cells[index::ROW_COUNT]) for index in range(ROW_COUNT)]
    extents = measure_extents([*rows, signal.samples[:, rhythm_lead]])
    trace_height_mm = height_mm - bracket_height_mm - LABEL_HEIGHT_MM
    mm_per_mv = _select_gain(extents, trace_height_mm, is_calibrated)
    baselines_mm = _distribute_rows(convert_extents_to_mm(extents, mm_per_mv), trace_height_mm)

    traces = [
        (name, cell, GUTTER_MM + lead // ROW_COUNT * column_mm, baselines_mm[lead % ROW_COUNT])
        for lead, (name, cell) in enumerate(zip(signal.names, cells, strict=True))
    ]
    traces.append(
        (signal.names[rhythm_lead], signal.samples[:, rhythm_lead], GUTTER_MM, baselines_mm[-1])
    )
    marks = [
        build_element(
            "rect", x=x_mm, y=y_mm - MIN_ABOVE_MM, width=column_mm, height=20, class_="highlight"
        )
        for name, _, x_mm, y_mm in traces[:-1]
        if name in highlighted_leads
    ]
    marks += row.draw_unreadable(events)
    marks += [draw_calibration(0.5, y_mm, mm_per_mv) for y_mm in baselines_mm if is_calibrated]
    for _, samples, x_mm, y_mm in traces:
        marks.append(draw_trace(samples, signal.fs, x_mm, y_mm, mm_per_mv=mm_per_mv))
        if x_mm > GUTTER_MM:
            marks.append(build_element("path", d=f"M{x_mm:g} {y_mm - 3}v6", class_="pulse"))
    marks += [build_text(x + 0.8, y - 8, name, "halo bold lead") for name, _, x, y in traces]
    labels = row.draw_beat_labels(analysis.beats)
    marks += [
        build_element("g", *labels, transform=f"translate(0 {trace_height_mm})"),
        build_element("g", brackets, transform=f"translate(0 {height_mm - bracket_height_mm})"),
    ]
    layout = f"{column_count} × {SHEET_S / column_count:.2g} s"
    caption = (
        f"{format_scale(mm_per_mv, is_calibrated)}; {layout}"
        f"{'' if is_consecutive else ', not consecutive,'} and {signal.names[rhythm_lead]}"
        f"{f' from {signal.start_s:g} s' if signal.start_s else ''}"
    )
    image = draw_paper(row.width_mm, height_mm, *marks, title="The standard leads")
    return Sheet(image, mm_per_mv, caption)


def measure_extents(rows: list[Floats]) -> Floats:
    """Return (rows, 2): how far each array reaches above and below zero."""
    return np.array(
        [
            [np.fmax.reduce(row, None, initial=0), -np.fmin.reduce(row, None, initial=0)]
            for row in rows
        ]
    )


def convert_extents_to_mm(extents: Floats, mm_per_mv: float) -> Floats:
    """Return the (rows, 2) heights that rows need above and below their baselines."""
    return np.asarray((extents * mm_per_mv + 1).clip([MIN_ABOVE_MM, MIN_BELOW_MM], MAX_EXTENT_MM))


def _select_start_s(analysis: Analysis) -> float:
    """Start just before the most important serious event, or else around the anomaly map's peak."""
    metadata, anomaly = analysis.metadata, analysis.anomaly
    onsets_s = [
        event.start_s for kind in SERIOUS_KINDS for event in analysis.events if event.kind == kind
    ]
    offset_s = 0.0
    if onsets_s:
        offset_s = onsets_s[0] - metadata.start_s - 2
    elif anomaly and anomaly.abnormal and anomaly.map is not None:
        sample, lead = divmod(int(np.nanargmax(anomaly.map)), len(STANDARD_LEADS))
        offset_s = sample / MAP_FS - (lead // ROW_COUNT + 0.5) * SHEET_S / 4
    return metadata.start_s + max(math.floor(min(offset_s, metadata.duration_s - SHEET_S)), 0)


def _cut_cells(samples: Floats, column_count: int) -> tuple[list[Floats], bool]:
    """Cut each lead's part, and return whether all are from their own column's time."""
    columns = np.array_split(samples, column_count)
    present = np.array([np.isfinite(column).mean(axis=0) for column in columns])
    leads = np.arange(samples.shape[1])
    own = leads // ROW_COUNT
    is_present = present[own, leads] >= MIN_PRESENT_FRACTION * present.max(axis=0)
    source = np.where(is_present, own, present.argmax(axis=0))
    return [columns[column][:, lead] for lead, column in enumerate(source)], bool(is_present.all())


def _select_rhythm_lead(analysis: Analysis, signal: SheetSignal) -> int:
    """Return the index in `signal` of the recording's best rhythm lead."""
    assert analysis.recording is not None
    name_by_column = {
        column: name for name, column in find_standard_columns(analysis.recording).items()
    }
    names = (
        name_by_column.get(lead, analysis.metadata.leads[lead]) for lead in rank_leads(analysis)
    )
    return next((signal.names.index(name) for name in names if name in signal.names), 0)


def _select_gain(extents: Floats, height_mm: float, is_calibrated: bool) -> float:
    if not is_calibrated:
        return float(UNCALIBRATED_HEIGHT_MM / (np.median(extents.sum(axis=1)) or 1))
    # The cap keeps one artefact from halving the gain of all leads.
    needed_mm = np.minimum(extents * MM_PER_MV, 2 * MAX_EXTENT_MM).sum()
    return MM_PER_MV if needed_mm <= MAX_OVERLAP_RATIO * height_mm else MM_PER_MV / 2


def _distribute_rows(extents_mm: Floats, height_mm: float) -> list[int]:
    """Return the baselines. Spare height is shared evenly; a shortage makes inner rows overlap."""
    top_mm, bottom_mm = extents_mm[0, 0], extents_mm[-1, 1]
    gaps_mm = extents_mm[:-1, 1] + extents_mm[1:, 0]
    spare_mm = height_mm - extents_mm.sum()
    if spare_mm >= 0:
        gaps_mm += spare_mm / len(extents_mm)
        top_mm += spare_mm / len(extents_mm) / 2
    else:
        gaps_mm *= (height_mm - top_mm - bottom_mm) / gaps_mm.sum()
    return [round(y_mm) for y_mm in np.cumsum([top_mm, *gaps_mm]).tolist()]
