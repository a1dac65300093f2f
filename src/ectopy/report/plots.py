"""Plot an analysis with matplotlib, for notebooks and scripts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.core.events import EVENT_SPECS
from ectopy.core.wording import HOUR_S, capitalize_first
from ectopy.findings.episodes import EventIndex
from ectopy.findings.periods import compute_rate_trend
from ectopy.findings.rates import RrSeries
from ectopy.pipeline.analysis import Analysis
from ectopy.report.leads import LeadView
from ectopy.report.row_marks import select_events
from ectopy.report.trend import compute_bin_edges, list_timeline_kinds

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DEFAULT_STRIP_S = 10.0
MAX_STRIP_S = 600.0
MAX_GRID_S = 30.0  # beyond this, the grid and the N labels would merge
GRID_S, GRID_MV = 0.2, 0.5
MAX_GRID_LINE_COUNT = 60
FIGURE_WIDTH_IN = 11.0
LABEL_COLORS = {"N": "#56616d", "S": "#0b5cad", "V": "#b3261e", "F": "#8a4b00", "Q": "#5f3d99"}
_GRID_COLOR, _RANGE_COLOR = "#f3caca", "#8fa9c4"


def plot_strip(
    analysis: Analysis, start_s: float | None, stop_s: float | None, leads: Sequence[str] | None
) -> "Figure":
    """Implement `Analysis.plot_strip`."""
    metadata = analysis.metadata
    start_s = metadata.start_s if start_s is None else start_s
    stop_s = start_s + DEFAULT_STRIP_S if stop_s is None else stop_s
    first_s, last_s = max(start_s, metadata.start_s), min(stop_s, metadata.end_s)
    if not 0 < last_s - first_s <= MAX_STRIP_S:
        raise EctopyError(
            f"start_s is {start_s:g} and stop_s is {stop_s:g}. Give up to {MAX_STRIP_S:g} s "
            f"between {metadata.start_s:g} and {metadata.end_s:g} s, or call plot_trend."
        )
    leads = [leads] if isinstance(leads, str) else leads
    if leads is not None and not (leads and set(leads) <= set(metadata.leads)):
        raise EctopyError(f"leads is {leads!r}. Give names from {list(metadata.leads)}.")
    view = LeadView.from_analysis(analysis, [*map(metadata.leads.index, leads)] if leads else None)
    signal = view.read_window(first_s, last_s - first_s) / view.factors
    time_s = (round(first_s * metadata.fs) + np.arange(len(signal))) / metadata.fs
    has_grid = last_s - first_s <= MAX_GRID_S

    figure, axes = _create_figure([1.7] * len(view.leads))
    events = select_events(analysis.events, first_s, last_s)
    for lead_axes, name, lead in zip(axes, view.names, signal.T, strict=True):
        lead_axes.plot(time_s, lead, color="black", linewidth=0.7)
        unit = "mV" if metadata.calibrated else "uncalibrated"
        lead_axes.set_ylabel(f"{name} ({unit})", parse_math=False)
        lead_axes.set_xlim(first_s, last_s)
        spans = {
            event.kind: lead_axes.axvspan(
                event.start_s, event.end_s, color=EVENT_SPECS[event.kind].color, alpha=0.12, lw=0
            )
            for event in events
        }
        if has_grid:
            _draw_grid(lead_axes, metadata.calibrated)
    _label_beats(axes[0], analysis, first_s, last_s, has_grid)
    if spans:
        names = [EVENT_SPECS[kind].name for kind in spans]
        figure.legend(spans.values(), names, loc="outside lower center", ncols=4, frameon=False)
    axes[-1].set_xlabel("Time (s)")
    return figure


def plot_trend(analysis: Analysis) -> "Figure":
    """Implement `Analysis.plot_trend`."""
    metadata, index = analysis.metadata, EventIndex.from_events(analysis.events)
    unit, unit_s = ("h", HOUR_S) if metadata.duration_s > 2 * HOUR_S else ("min", 60)
    edges_s, kinds = compute_bin_edges(metadata), list_timeline_kinds(index)
    trend = compute_rate_trend(RrSeries.from_beats(analysis.beats), edges_s)
    time = (edges_s[:-1] + edges_s[1:]) / 2 / unit_s

    figure, axes = _create_figure([2.4, 0.22 * len(kinds)] if kinds else [2.4])
    axes[0].fill_between(
        time, trend.min_bpm, trend.max_bpm, color=_RANGE_COLOR, alpha=0.5, label="Lowest to highest"
    )
    axes[0].plot(time, trend.mean_bpm, ".-", color="black", lw=1, markersize=2, label="Mean")
    axes[0].set(ylabel="Heart rate (bpm)", xlim=edges_s[[0, -1]] / unit_s)
    axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    for row, kind in enumerate(kinds):
        bars = np.diff(index.spans_s[kind], prepend=0) / unit_s  # (start, duration)
        axes[1].broken_barh(bars.tolist(), (row - 0.35, 0.7), color=EVENT_SPECS[kind].color, lw=0.6)
    if kinds:
        names = [capitalize_first(EVENT_SPECS[kind].name) for kind in kinds]
        axes[1].set(yticks=range(len(kinds)), yticklabels=names, ylim=(len(kinds) - 0.5, -0.5))
    axes[-1].set_xlabel(f"Time ({unit})")
    return figure


def _create_figure(heights_in: list[float]) -> tuple["Figure", list["Axes"]]:
    """Create stacked axes with a shared time axis."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise EctopyError('plots need matplotlib. Run: pip install "ectopy[plot]"') from error
    figure, axes = pyplot.subplots(
        len(heights_in),
        sharex=True,
        squeeze=False,
        height_ratios=heights_in,
        figsize=(FIGURE_WIDTH_IN, sum(heights_in) + 1),
        layout="constrained",
    )
    return figure, list(axes[:, 0])


def _draw_grid(axes: "Axes", is_calibrated: bool) -> None:
    """Draw the large squares of ECG paper, as two line collections."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    axes.set_ylim(bottom, top)
    times_s = np.arange(np.ceil(left / GRID_S), right / GRID_S) * GRID_S
    axes.vlines(times_s, bottom, top, color=_GRID_COLOR, linewidth=0.5, zorder=0)
    if is_calibrated and top - bottom <= MAX_GRID_LINE_COUNT * GRID_MV:
        levels_mv = np.arange(np.ceil(bottom / GRID_MV), top / GRID_MV) * GRID_MV
        axes.hlines(levels_mv, left, right, color=_GRID_COLOR, linewidth=0.5, zorder=0)


def _label_beats(
    axes: "Axes", analysis: Analysis, start_s: float, stop_s: float, include_normal: bool
) -> None:
    time_s, labels = analysis.beats.time_s, analysis.beats.label
    is_shown = (time_s >= start_s) & (time_s <= stop_s) & ((labels != "N") | include_normal)
    for beat_s, label in zip(time_s[is_shown].tolist(), labels[is_shown].tolist(), strict=True):
        axes.text(
            beat_s,
            1.02,
            label,
            transform=axes.get_xaxis_transform(),
            horizontalalignment="center",
            color=LABEL_COLORS[label],
            fontweight="normal" if label == "N" else "bold",
        )
