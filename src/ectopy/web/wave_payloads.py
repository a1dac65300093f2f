"""Serialize wave boundaries and interval trends for the page."""

import math
from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.waves import BOUNDARIES
from ectopy.pipeline.analysis import Analysis
from ectopy.report.leads import rank_leads
from ectopy.waves.delineation import delineate_waves
from ectopy.waves.intervals import update_waves
from ectopy.web.display import TILE_S

MAX_SERIES_PER_PLOT = 6
ST_STEP_MV = 0.1
# The title, the grid step in ms, and the series' names by measurement.
_INTERVAL_PLOTS = (
    ("PR interval", 20, {"pr_ms": "PR"}),
    ("QRS duration", 20, {"qrs_ms": "QRS"}),
    ("QT interval", 25, {"qtc_ms": "QTc (Fridericia)", "qt_ms": "QT"}),
)


class SeriesPayload(TypedDict):
    name: str
    values: list[float | None]


class PlotPayload(TypedDict):
    """`min_step` is the finest spacing of the y axis, in `unit`."""

    title: str
    unit: str
    min_step: float
    series: list[SeriesPayload]


class TrendsPayload(TypedDict):
    """`times_s` is the middle of each minute, and each series has a value for each."""

    times_s: list[float]
    plots: list[PlotPayload]


def describe_waves(analysis: Analysis, tile_index: int) -> list[dict[str, float | None]]:
    """Return the `BOUNDARIES` of each beat in a tile; None where a wave is absent or unsure.

    If the result has no waves, as for a long recording, the tile's beats are delineated now.
    """
    beats = analysis.beats[analysis.beats.time_s // TILE_S == tile_index]
    if not len(beats):
        return []
    waves = analysis.waves
    if waves is None:
        assert analysis.recording
        is_usable = np.zeros((len(beats), len(analysis.recording.leads)), bool)
        is_usable[:, rank_leads(analysis)] = True
        waves = delineate_waves(analysis.recording, beats, is_usable=is_usable)
    rows_s = update_waves(waves, beats, analysis.events).boundaries_s
    return [dict(zip(BOUNDARIES, _list_values(row_s), strict=True)) for row_s in rows_s]


def has_trends(analysis: Analysis) -> bool:
    """Return whether intervals were measured for more than one minute."""
    return analysis.intervals is not None and len(analysis.intervals) > 1


def describe_trends(analysis: Analysis) -> TrendsPayload:
    """Return a plot for each interval and for the ST levels, leaving out those with no value."""
    table = analysis.intervals
    if table is None:
        return {"times_s": [], "plots": []}
    measurements = table.compute_measurements()
    plots = [
        PlotPayload(
            title=title,
            unit="ms",
            min_step=step_ms,
            series=_list_series({name: measurements[key] for key, name in names.items()}),
        )
        for title, step_ms, names in _INTERVAL_PLOTS
    ]
    st_series = _list_series(dict(zip(table.leads, table.medians.st_mv.T, strict=True)))
    for start in range(0, len(st_series), MAX_SERIES_PER_PLOT):
        series = st_series[start : start + MAX_SERIES_PER_PLOT]
        plots.append(PlotPayload(title="ST level", unit="mV", min_step=ST_STEP_MV, series=series))
    return {
        "times_s": ((table.edges_s[:-1] + table.edges_s[1:]) / 2).tolist(),
        "plots": [plot for plot in plots if plot["series"]],
    }


def _list_series(values_by_name: Mapping[str, Floats]) -> list[SeriesPayload]:
    return [
        SeriesPayload(name=name, values=_list_values(values))
        for name, values in values_by_name.items()
        if np.isfinite(values).any()
    ]


def _list_values(values: Floats) -> list[float | None]:
    """Replace NaN, which JSON lacks, by None."""
    return [round(value, 4) if math.isfinite(value) else None for value in values.tolist()]
