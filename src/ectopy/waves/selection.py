"""Choose, for each minute, the beats of its median beat."""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.beats import CLASSES, Beats, encode_labels

MINUTE_S, MIN_LAST_MINUTE_S = 60, 15
MAX_BEAT_COUNT = 12
CONDUCTED_CLASSES = "NSQ"
# S beats stand for a minute only if they outnumber the N beats by this factor, as in an SVT.
S_MAJORITY_RATIO = 4
# Beats are ranked by the sum of these penalties. Preferring neighbors keeps the read short.
OTHER_GROUP_PENALTY, UNKNOWN_RR_PENALTY, RR_PENALTY, DISTANCE_PENALTY_PER_S = 4.0, 0.5, 3.0, 0.06


def compute_minute_edges(start_s: float, end_s: float) -> Floats:
    """Return the edges of the minutes. A short remainder joins the last one."""
    inner_s = np.arange(start_s + MINUTE_S, end_s - MIN_LAST_MINUTE_S, MINUTE_S)
    return np.concatenate([[start_s], inner_s, [end_s]])


def assign_minutes(beats: Beats, edges_s: Floats) -> Ints:
    return np.searchsorted(edges_s[1:-1], beats.time_s, "right")


def compute_mean_rr_ms(beats: Beats, edges_s: Floats) -> Floats:
    """Return each minute's mean RR interval, NaN if it has none."""
    is_known = np.isfinite(beats.rr_ms)
    minute, size = assign_minutes(beats, edges_s)[is_known], len(edges_s) - 1
    counts = np.bincount(minute, minlength=size)
    return np.bincount(minute, beats.rr_ms[is_known], size) / np.where(counts, counts, np.nan)


def find_eligible_beats(beats: Beats, edges_s: Floats) -> Ints:
    """Return the indices of the beats of each minute's dominant conducted class.

    Only a recording without conducted beats is measured on its ventricular beats.
    """
    minute, label = assign_minutes(beats, edges_s), encode_labels(beats.label)
    weights = np.array([name in CONDUCTED_CLASSES for name in CLASSES], float)
    if not weights[label].any():
        return np.arange(len(beats))
    weights[CLASSES.index("S")] /= S_MAJORITY_RATIO
    return np.flatnonzero(_is_dominant(minute, label, weights[label]))


def select_median_beats(beats: Beats, edges_s: Floats) -> Ints:
    """Return (minutes, `MAX_BEAT_COUNT`) beat indices, padded with -1.

    The beats preferred are of the dominant shape, with usual intervals before and after them.
    """
    rows = find_eligible_beats(beats, edges_s)
    minute, time_s = assign_minutes(beats, edges_s)[rows], beats.time_s[rows]
    mean_rr_ms = compute_mean_rr_ms(beats, edges_s)[minute]
    penalty = OTHER_GROUP_PENALTY * ~_is_dominant(minute, beats.group[rows], np.ones(len(rows)))
    for rr_ms in (beats.rr_ms[rows], np.append(beats.rr_ms, np.nan)[rows + 1]):
        deviation = RR_PENALTY * np.abs(np.log(rr_ms / mean_rr_ms))
        penalty += np.nan_to_num(deviation, nan=UNKNOWN_RR_PENALTY)
    first, stop = (np.searchsorted(minute, minute, side) for side in ("left", "right"))
    penalty += DISTANCE_PENALTY_PER_S * np.abs(time_s - time_s[(first + stop) // 2])
    order, rank = np.lexsort((penalty, minute)), np.arange(len(rows)) - first
    is_selected = rank < MAX_BEAT_COUNT
    selected = np.full((len(edges_s) - 1, MAX_BEAT_COUNT), -1)
    selected[minute[is_selected], rank[is_selected]] = rows[order[is_selected]]
    return selected


def _is_dominant(minute: Ints, category: Ints, weights: Floats) -> Bools:
    """Return whether each beat's category has the largest total weight in its minute."""
    width = category.max(initial=0) + 1
    totals = np.bincount(minute * width + category, weights, (minute.max(initial=0) + 1) * width)
    return np.asarray(
        (category == totals.reshape(-1, width).argmax(axis=1)[minute]) & (weights > 0)
    )
