"""Detect bradycardia and tachycardia."""

from collections.abc import Iterator

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.events import Event
from ectopy.core.limits import Limits
from ectopy.core.spans import merge_spans
from ectopy.core.wording import format_duration, format_rate
from ectopy.findings.rates import MIN_INTERVAL_COUNT, RrSeries

MIN_WINDOW_S = 5.0
# The extreme rates of the CinC 2015 alarms, which need no minimum duration: (bpm, beat count).
EXTREME_BRADYCARDIA = (40.0, 5)
EXTREME_TACHYCARDIA = (140.0, 17)


def detect_rate_episodes(series: RrSeries, limits: Limits) -> Iterator[Event]:
    """Yield the bradycardia and tachycardia events of `series`."""
    # A 10 s resting ECG is shorter than the window, so its longest segment is used instead.
    segment_lengths = np.bincount(series.segment_id, np.diff(series.elapsed_samples))
    longest_samples = segment_lengths.max(initial=MIN_WINDOW_S * series.fs)
    is_short = longest_samples < limits.sustained_s * series.fs
    windows = series.find_time_windows(min(longest_samples, limits.sustained_s * series.fs))
    min_duration_s = 0 if is_short else limits.sustained_s
    for kind, sign, limit_bpm, extreme in (
        ("bradycardia", -1, limits.bradycardia_bpm, EXTREME_BRADYCARDIA),
        ("tachycardia", 1, limits.tachycardia_bpm, EXTREME_TACHYCARDIA),
    ):
        start, stop = _find_episodes(series, windows, sign, limit_bpm, min_duration_s, *extreme)
        for start_s, end_s, rate_bpm in zip(
            series.start_s[start].tolist(),
            series.end_s[stop - 1].tolist(),
            series.compute_bpm(start, stop).tolist(),
            strict=True,
        ):
            reason = (
                f"Rate {'over' if sign > 0 else 'under'} {limit_bpm:g} bpm for "
                f"{format_duration(end_s - start_s)}, "
                f"with a mean of {format_rate(rate_bpm, limit_bpm)}."
            )
            yield Event(kind, start_s, end_s, reason, rate_bpm=round(rate_bpm, 3))


def _find_episodes(
    series: RrSeries,
    windows: tuple[Ints, Ints],
    sign: int,
    limit_bpm: float,
    min_duration_s: float,
    extreme_bpm: float,
    extreme_beat_count: int,
) -> tuple[Ints, Ints]:
    """Return the interval ranges whose rate is over (`sign` 1) or under (-1) the limit."""

    def compute_excess(rate_bpm: float) -> Floats:
        """Return a cumulative sum that rises over any range whose mean is past `rate_bpm`."""
        expected = np.arange(len(series) + 1) * (60 * series.fs / rate_bpm)
        return np.asarray(sign * (expected - series.elapsed_samples))

    excess, tolerance = compute_excess(limit_bpm), 1e-4  # samples; absorbs rounding errors
    is_past = np.diff(excess) > tolerance
    past_count = np.r_[0, np.cumsum(is_past)]

    start, stop = windows
    sustained = np.column_stack([start, stop])[excess[stop] - excess[start] > tolerance]

    # Every interval must be past the limit, so that one pause does not make an episode.
    start, stop = series.find_count_windows(extreme_beat_count - 1)
    extreme_excess = compute_excess(extreme_bpm)
    is_extreme = extreme_excess[stop] - extreme_excess[start] > tolerance
    is_extreme &= past_count[stop] - past_count[start] == stop - start
    extreme = np.column_stack([start, stop])[is_extreme]

    # Ranges are closed while they are merged, so that adjacent segments stay separate.
    candidates = merge_spans(np.r_[sustained, extreme] - [0, 1]) + np.array([0, 1])
    ranges = np.array(list(_split_by_mean(excess, candidates, tolerance)), int).reshape(-1, 2)
    past_index = np.flatnonzero(is_past)
    start = past_index[past_count[ranges[:, 0]]]
    stop = past_index[past_count[ranges[:, 1]] - 1] + 1

    is_kept = series.compute_duration_s(start, stop) >= min_duration_s
    is_kept |= extreme[:, 1].searchsorted(stop, "right") > extreme[:, 0].searchsorted(start)
    is_kept &= stop - start >= MIN_INTERVAL_COUNT
    return start[is_kept], stop[is_kept]


def _split_by_mean(excess: Floats, ranges: Ints, tolerance: float) -> Iterator[tuple[int, int]]:
    """Split each range into the longest parts whose mean rate is past the limit.

    Overlapping windows that are each past the limit can have a union that is not.
    """
    for start, stop in ranges.tolist():
        # The maximum from each index onward decreases, so bisection finds the last higher value.
        future_max = np.maximum.accumulate(excess[start : stop + 1][::-1])
        first = start
        while first < stop:
            last = stop - int(future_max.searchsorted(excess[first] + tolerance, "right"))
            if last > first:
                yield first, last
            first = max(last, first + 1)
