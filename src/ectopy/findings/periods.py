"""Readable time, heart rate and counts in consecutive periods of a recording."""

from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.events import EventKind
from ectopy.core.spans import compute_overlap
from ectopy.findings.episodes import EventIndex
from ectopy.findings.rates import MIN_INTERVAL_COUNT, RrSeries

RATE_WINDOW_S = 6.0


@dataclass(frozen=True, eq=False)
class RateTrend:
    """Heart rates by period. Each attribute is (periods,), with NaN where it is unknown.

    The mean is over all intervals. The extremes are over windows of `RATE_WINDOW_S`, whose centres
    are `min_at_s` and `max_at_s`.
    """

    min_bpm: Floats
    mean_bpm: Floats
    max_bpm: Floats
    min_at_s: Floats
    max_at_s: Floats


def compute_rate_trend(series: RrSeries, edges_s: Floats) -> RateTrend:
    """Compute the heart rates between consecutive `edges_s`, (periods + 1,) in seconds."""
    bounds = series.end_s.searchsorted(edges_s)
    mean_bpm = series.compute_bpm(bounds[:-1], bounds[1:])
    mean_bpm[np.diff(bounds) < MIN_INTERVAL_COUNT] = np.nan

    start, stop = series.find_time_windows(RATE_WINDOW_S * series.fs)
    window_bpm = series.compute_bpm(start, stop)
    center_s = (series.start_s[start] + series.end_s[stop - 1]) / 2
    bounds = center_s.searchsorted(edges_s)
    min_bpm, max_bpm, min_at_s, max_at_s = np.full((4, len(mean_bpm)), np.nan)
    for period in np.flatnonzero(np.isfinite(mean_bpm) & (np.diff(bounds) > 0)).tolist():
        period_bpm = window_bpm[bounds[period] : bounds[period + 1]]
        lowest, highest = bounds[period] + period_bpm.argmin(), bounds[period] + period_bpm.argmax()
        min_bpm[period], min_at_s[period] = window_bpm[lowest], center_s[lowest]
        max_bpm[period], max_at_s[period] = window_bpm[highest], center_s[highest]
    # In a short strip the windows overlap so much that all can lie on one side of the mean.
    return RateTrend(
        np.minimum(min_bpm, mean_bpm), mean_bpm, np.maximum(max_bpm, mean_bpm), min_at_s, max_at_s
    )


def count_by_period(time_s: Floats, edges_s: Floats) -> Ints:
    """Count the sorted times `time_s` between consecutive `edges_s`."""
    return np.diff(time_s.searchsorted(edges_s))


def compute_readable_s(index: EventIndex, edges_s: Floats, kind: EventKind | None = None) -> Floats:
    """Return the readable time between consecutive `edges_s`, or its part in events of `kind`."""
    start_s, end_s = edges_s[:-1], edges_s[1:]
    total_s = end_s - start_s
    if kind:
        total_s = compute_overlap(start_s, end_s, index.merge_kinds(kind, "unreadable"))
    unreadable_s = compute_overlap(start_s, end_s, index.merge_kinds("unreadable"))
    return np.asarray(np.maximum(total_s - unreadable_s, 0).round(3))
