"""Estimate a constant delay between two annotators' beat times."""

import numpy as np

from ectopy.core.arrays import Floats

MAX_DELAY_S = 2.0
TOLERANCE_S = 0.02
MIN_BEAT_COUNT = 10
MIN_SUPPORT_FRACTION = 0.5  # of the test beats
# In a steady rhythm a shift by one beat fits nearly as well, so near ties go to the smaller delay.
TIE_FRACTION = 0.95


def estimate_delay(reference_s: Floats, test_s: Floats) -> float | None:
    """Return the seconds by which most test beats follow a reference beat.

    Parameters
    ----------
    reference_s, test_s
        (beats,): sorted times.

    Returns
    -------
    float or None
        None if no delay of up to `MAX_DELAY_S` fits most test beats within `TOLERANCE_S`.
    """
    if min(len(reference_s), len(test_s)) < MIN_BEAT_COUNT:
        return None
    first, stop = np.searchsorted(reference_s, [test_s - MAX_DELAY_S, test_s + MAX_DELAY_S])
    rows = first[:, None] + np.arange((stop - first).max())
    delay_s = np.sort((test_s[:, None] - reference_s.take(rows, mode="clip"))[rows < stop[:, None]])
    low, high = np.searchsorted(delay_s, [delay_s - TOLERANCE_S, delay_s + TOLERANCE_S])
    support = high - low
    if support.max(initial=0) < MIN_SUPPORT_FRACTION * len(test_s):
        return None
    candidates = np.flatnonzero(support >= TIE_FRACTION * support.max())
    best = candidates[np.abs(delay_s[candidates]).argmin()]
    return float(np.median(delay_s[low[best] : high[best]]))
