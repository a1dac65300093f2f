"""Operations on series that have one value for each second, and on the beats in their spans."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.spans import find_runs

MAX_REGULAR_RR_CHANGE = 0.06  # as a fraction


def average_over_spans(series: Floats, spans_s: Floats) -> Floats:
    """Return the time-weighted mean of `series` over each of the (count, 2) `spans_s`."""
    spans_s = spans_s.clip(0, len(series))
    totals = np.interp(
        spans_s, np.arange(len(series) + 1), np.append(0, np.cumsum(series, dtype=float))
    )
    return np.asarray(
        (totals[:, 1] - totals[:, 0]) / np.maximum(spans_s[:, 1] - spans_s[:, 0], 1e-6)
    )


def smooth_series(series: Floats, half_width_s: int) -> Floats:
    """Return the moving mean of `series`. The window is truncated at the ends."""
    window = np.ones(2 * half_width_s + 1, np.float32)
    total = np.convolve(series, window)[half_width_s:-half_width_s]
    count = np.full(len(series), len(window), np.float32)
    outside = np.arange(half_width_s, 0, -1)[: len(series)]
    count[: len(outside)] -= outside
    count[-len(outside) :] -= outside[::-1]
    return np.asarray(total / count)


def find_hysteresis_spans(
    series: Floats, onset: float, sustain: float, min_onset_s: int = 1
) -> Floats:
    """Return the runs above `sustain` in which at least `min_onset_s` seconds exceed `onset`."""
    runs = find_runs(series > sustain)
    onset_counts = np.diff(np.searchsorted(np.flatnonzero(series > onset), runs))[:, 0]
    return runs[onset_counts >= min_onset_s].astype(float)


def compute_span_rates(beat_s: Floats, rr_s: Floats, spans_s: Floats) -> Floats:
    """Return the mean rate, in bpm, of the finite intervals inside each span; 0 if it has none.

    `rr_s` is the interval that ends at each of `beat_s`.
    """
    is_finite = np.isfinite(rr_s)
    first = np.searchsorted(beat_s, spans_s[:, 0] - 1e-6) + 1
    stop = np.searchsorted(beat_s, spans_s[:, 1] + 1e-6)
    counts, totals_s = (
        np.append(0, np.cumsum(values)) for values in (is_finite, np.where(is_finite, rr_s, 0))
    )
    first = np.minimum(first, stop)
    return np.asarray(
        60 * (counts[stop] - counts[first]) / np.maximum(totals_s[stop] - totals_s[first], 1e-6)
    )


def is_regular(beat_s: Floats, rr_s: Floats, start_s: float, end_s: float) -> bool:
    """Return whether most intervals of a span are within `MAX_REGULAR_RR_CHANGE` of the last."""
    changes = np.abs(np.diff(np.log(rr_s[slice(*np.searchsorted(beat_s, [start_s, end_s]))])))
    changes = changes[np.isfinite(changes)]
    return bool(2 * np.count_nonzero(changes < MAX_REGULAR_RR_CHANGE) > len(changes))
