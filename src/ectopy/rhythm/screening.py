"""Find the minutes of steady sinus rhythm, in which the rhythm network runs only on a sample.

Every rhythm that the network names changes the RR intervals when it starts, so a minute whose
intervals are steady has one rhythm throughout.
"""

import numpy as np

from ectopy.beats.detection import Detection
from ectopy.core.arrays import Floats, Ints, compute_softmax
from ectopy.models import Model
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.rhythm.classes import RhythmClass

MINUTE_S, SAMPLE_S = 60, 8
STEADY_RR_BOUNDS_S = (0.55, 1.4)  # of the minute's median interval
MIN_PEAK_PROBABILITY = 0.7
# Intervals as multiples of the median. A long one is steady only after a premature beat.
PREMATURE_RATIO, LONG_RATIO, MAX_COMPENSATORY_RATIO = 0.85, 1.35, 1.7
MIN_SINUS_PROBABILITY = 0.9


def find_sinus_minutes(
    inputs: dict[str, Floats], peaks: Detection, first_minute_s: int, model: Model
) -> Ints:
    """Return the start, in seconds, of each steady minute whose sample has no named rhythm.

    Minutes start at `first_minute_s`, so that they do not depend on the chunk boundaries.
    """
    duration_s = peaks.defects.shape[1] // CELLS_PER_S
    candidates_s = range(first_minute_s, duration_s - MINUTE_S + 1, MINUTE_S)
    starts_s = np.array([each for each in candidates_s if _is_steady(peaks, each)], int)
    if not len(starts_s):
        return starts_s
    seconds = starts_s[:, None] + (MINUTE_S - SAMPLE_S) // 2 + np.arange(SAMPLE_S)
    samples = {
        name: array.reshape(len(array), duration_s, -1)[:, seconds]
        .swapaxes(0, 1)
        .reshape(len(starts_s), len(array), -1)
        for name, array in inputs.items()
    }
    probabilities = compute_softmax(model(**samples)[0], axis=1)
    return np.asarray(
        starts_s[probabilities[:, RhythmClass.OTHER].mean(axis=1) > MIN_SINUS_PROBABILITY]
    )


def _is_steady(peaks: Detection, start_s: int) -> bool:
    """Return whether the minute is readable, and has at most isolated premature beats."""
    first, stop = np.searchsorted(peaks.time_s, [start_s, start_s + MINUTE_S]).tolist()
    cells = peaks.defects[:, start_s * CELLS_PER_S : (start_s + MINUTE_S) * CELLS_PER_S]
    if (
        first == 0
        or stop == len(peaks.time_s)
        or not (cells == Defect.NONE.value).any(axis=0).all()
    ):
        return False
    rr_s = np.diff(peaks.time_s[first - 1 : stop + 1])
    median_s = np.sort(rr_s)[len(rr_s) // 2]
    is_premature = rr_s < PREMATURE_RATIO * median_s
    limits_s = (
        np.where(np.append(False, is_premature[:-1]), MAX_COMPENSATORY_RATIO, LONG_RATIO) * median_s
    )
    return bool(
        STEADY_RR_BOUNDS_S[0] < median_s < STEADY_RR_BOUNDS_S[1]
        and (rr_s < limits_s).all()
        and not (is_premature[:-2] & is_premature[1:-1]).any()
        and peaks.probability[first:stop].min() > MIN_PEAK_PROBABILITY
    )
