"""From class probabilities to waves, to each beat's boundaries, and to global boundaries."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.spans import find_runs
from ectopy.core.waves import P_OFFSET, P_ONSET, QRS_OFFSET, QRS_ONSET, T_OFFSET
from ectopy.waves.segmentation import P_WAVE, QRS, ST_T, WAVE_FS

# By class, in samples: the shortest wave, and how far to each side of a boundary the probability
# is integrated to place it between samples.
MIN_LENGTHS = {P_WAVE: 3, QRS: 3, ST_T: 6}
EDGE_HALF_WIDTHS = {P_WAVE: 4, QRS: 4, ST_T: 8}
MIN_MEAN_PROBABILITY = 0.6
# Rows are joined this many samples apart, which no wave's search can cross.
ROW_GAP = 2 * WAVE_FS
MAX_QRS_DISTANCE_S, MAX_ST_GAP_S, MAX_PR_S = 0.08, 0.08, 0.6
# Each global boundary is this quantile over the leads. The network sees all leads, so each lead's
# QRS is already near the global one, and the extremes exceed a cart's values by about 9 ms.
LEAD_QUANTILES = np.array([0.1, 0.9, 0.5, 0.5, 0.6])


def find_waves(probabilities: Floats) -> dict[int, Floats]:
    """Find the waves in (rows, classes, time) probabilities.

    Returns
    -------
    dict
        By class, (waves, 2) onsets and offsets as fractional sample positions. Row `i` starts at
        ``i * (time + ROW_GAP)``. A wave that the end of its row cuts off is left out.
    """
    row_count, _, length = probabilities.shape
    stride = length + ROW_GAP
    best = probabilities.max(axis=1)
    waves = {}
    for index, min_length in MIN_LENGTHS.items():
        probability, is_wave = np.zeros((row_count, stride)), np.zeros((row_count, stride), bool)
        probability[:, :length] = probabilities[:, index]
        is_wave[:, :length] = probabilities[:, index] == best
        cumulative = np.append(0, probability.cumsum())
        start, stop = find_runs(is_wave.ravel()).T
        is_kept = (stop - start >= min_length) & (start % stride > 0) & (stop % stride < length)
        is_kept &= cumulative[stop] - cumulative[start] >= MIN_MEAN_PROBABILITY * (stop - start)
        start, stop = start[is_kept], stop[is_kept]
        outside = EDGE_HALF_WIDTHS[index]
        inside = np.minimum(outside, (stop - start) // 2)
        leading = cumulative[start + inside] - cumulative[(start - outside).clip(0)]
        trailing = cumulative[stop + outside] - cumulative[stop - inside]
        # Sample i covers the time from i - 0.5 to i + 0.5.
        waves[index] = np.column_stack([start + inside - leading, stop - inside + trailing]) - 0.5
    return waves


def match_waves(probabilities: Floats, positions: Floats) -> Floats:
    """Assign the waves to beats.

    Parameters
    ----------
    probabilities
        (rows, classes, time), at `WAVE_FS`.
    positions
        (beats,): the sample position of each QRS, the same in every row.

    Returns
    -------
    numpy.ndarray
        (rows, beats, 5): the `BOUNDARIES` in seconds from the row's start, NaN where absent.
    """
    origins = np.arange(len(probabilities))[:, None] * (probabilities.shape[2] + ROW_GAP)
    # Sentinels make every search succeed, and are then too distant to match.
    p, qrs, st_t = (
        np.r_[[[-1e9, -1e9]], waves, [[1e12, 1e12]]] / WAVE_FS
        for waves in find_waves(probabilities).values()
    )
    beat_s = (origins + positions) / WAVE_FS
    centers_s = qrs.mean(axis=1)
    nearest = np.searchsorted((centers_s[1:] + centers_s[:-1]) / 2, beat_s)
    onset_s, offset_s = qrs[nearest, 0], qrs[nearest, 1]
    previous_p = p[(np.searchsorted(p.mean(axis=1), onset_s) - 1).clip(0)]
    next_st_t = st_t[np.searchsorted(st_t.mean(axis=1), offset_s).clip(max=len(st_t) - 1)]
    has_p = previous_p[..., 0] > np.maximum(onset_s - MAX_PR_S, qrs[nearest - 1, 1])
    has_t = next_st_t[..., 0] < offset_s + MAX_ST_GAP_S
    boundaries_s = np.dstack([previous_p, onset_s, offset_s, next_st_t[..., 1]])
    boundaries_s[..., P_OFFSET] = np.minimum(boundaries_s[..., P_OFFSET], onset_s)
    boundaries_s[~has_p, :QRS_ONSET] = np.nan
    boundaries_s[~has_t, T_OFFSET] = np.nan
    boundaries_s[np.maximum(onset_s - beat_s, beat_s - offset_s) > MAX_QRS_DISTANCE_S] = np.nan
    return np.asarray(boundaries_s - origins[..., None] / WAVE_FS)


def combine_leads(boundaries_s: Floats) -> Floats:
    """Reduce (beats, leads, 5) to the (beats, 5) global boundaries.

    A P wave must show in half of the leads that show the QRS.
    """
    ordered = np.sort(boundaries_s, axis=1)  # NaN sorts last.
    counts = np.isfinite(ordered).sum(axis=1, keepdims=True)
    rank = LEAD_QUANTILES * (counts - 1).clip(0)
    low, high = (
        np.take_along_axis(ordered, rounded.astype(int), axis=1)
        for rounded in (np.floor(rank), np.ceil(rank))
    )
    combined = (low + (high - low) * (rank % 1))[:, 0]
    combined[2 * counts[:, 0, P_ONSET] < counts[:, 0, QRS_OFFSET], :QRS_ONSET] = np.nan
    combined[:, P_OFFSET] = np.minimum(combined[:, P_OFFSET], combined[:, QRS_ONSET])
    return np.asarray(combined)
