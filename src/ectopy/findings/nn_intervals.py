"""Select the normal-to-normal (NN) intervals that HRV is computed from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Bools, Floats
from ectopy.core.beats import Beats
from ectopy.core.errors import EctopyError
from ectopy.core.spans import compute_overlap
from ectopy.dsp.running import build_centered_windows, compute_nanmedian, compute_running_median
from ectopy.findings.episodes import NAMED_RHYTHM_KINDS, EventIndex

MIN_NN_MS, MAX_NN_MS = 250.0, 2500.0
MEDIAN_HALF_WIDTH = 5  # intervals
# An interval's deviation is relative to the running median. It is plausible up to a minimum
# tolerance, and up to SPREAD_RATIO times the local median deviation, which admits sinus arrhythmia,
# but never beyond MAX_TOLERANCE, which a missed beat or a blocked P wave exceeds.
MIN_TOLERANCE, MAX_TOLERANCE = 0.35, 0.6
MIN_UNLABELED_TOLERANCE = 0.2  # without labels, this must also reject premature beats
SPREAD_RATIO = 6.0
SPREAD_HALF_WIDTH = 30  # intervals

# Every named rhythm replaces sinus rhythm. The rate episodes and pauses depend on the limits.
NON_SINUS_KINDS = ("af_burst", *NAMED_RHYTHM_KINDS)


@dataclass(frozen=True, eq=False)
class NnSeries:
    """Consecutive beat-to-beat intervals, with the ones that HRV may use.

    Attributes
    ----------
    end_s, interval_ms
        (intervals,) time of each interval's second beat, and its length.
    is_candidate
        (intervals,) whether the interval joins two N beats in sinus rhythm.
    is_used
        (intervals,) whether it is also plausible as a sinus interval.
    range_s
        The start and end of the recording.
    """

    end_s: Floats
    interval_ms: Floats
    is_candidate: Bools
    is_used: Bools
    range_s: tuple[float, float]

    @classmethod
    def from_beats(cls, beats: Beats, index: EventIndex, range_s: tuple[float, float]) -> Self:
        """Select the plausible N-N intervals outside every non-sinus rhythm."""
        time_s, is_normal = beats.time_s, beats.label == "N"
        interval_ms = np.diff(beats.sample) * 1000 / beats.fs
        is_valid = np.isfinite(beats.rr_ms[1:])
        overlap_s = compute_overlap(time_s[:-1], time_s[1:], index.merge_kinds(*NON_SINUS_KINDS))
        is_candidate = is_normal[:-1] & is_normal[1:] & is_valid & (overlap_s < 0.5 / beats.fs)
        is_used = is_candidate.copy()
        is_used[is_valid] = _select_plausible(
            interval_ms[is_valid], is_candidate[is_valid], MIN_TOLERANCE
        )
        return cls(time_s[1:], interval_ms, is_candidate, is_used, range_s)

    @classmethod
    def from_rr_intervals(cls, rr_ms: ArrayLike) -> Self:
        """Select the plausible intervals of an unlabelled series that starts at 0 s.

        Parameters
        ----------
        rr_ms
            (intervals,) consecutive RR intervals in ms.
        """
        interval_ms = np.asarray(rr_ms, float)
        is_positive = np.isfinite(interval_ms) & (interval_ms > 0)
        if interval_ms.ndim != 1 or not len(interval_ms) or not is_positive.all():
            raise EctopyError(
                f"rr_ms has shape {interval_ms.shape} and {np.count_nonzero(~is_positive)} values "
                "that are not positive numbers. Give a one-dimensional series of intervals in ms."
            )
        end_s = np.cumsum(interval_ms) / 1000
        is_used = _select_plausible(interval_ms, is_positive, MIN_UNLABELED_TOLERANCE)
        return cls(end_s, interval_ms, is_positive, is_used, (0.0, float(end_s[-1])))

    def crop_time(self, start_s: float, stop_s: float) -> Self:
        """Return the intervals whose two beats lie from `start_s` to `stop_s`."""
        tolerance_s = 1e-6
        start, stop = self.end_s.searchsorted([start_s, stop_s + tolerance_s])
        if (
            start < stop
            and self.end_s[start] - self.interval_ms[start] / 1000 < start_s - tolerance_s
        ):
            start += 1
        rows = slice(start, stop)
        return type(self)(
            self.end_s[rows],
            self.interval_ms[rows],
            self.is_candidate[rows],
            self.is_used[rows],
            (start_s, stop_s),
        )


def _select_plausible(rr_ms: Floats, is_candidate: Bools, min_tolerance: float) -> Bools:
    """Return which candidates are plausible sinus intervals, given the intervals around them."""
    if not is_candidate.any():
        return is_candidate
    rr_ms = rr_ms.astype(np.float32)
    deviation = np.abs(rr_ms / compute_running_median(rr_ms, MEDIAN_HALF_WIDTH) - 1)
    is_plausible = is_candidate & (rr_ms >= MIN_NN_MS) & (rr_ms <= MAX_NN_MS)
    is_plausible &= deviation <= MAX_TOLERANCE
    # The spread is that of the candidates alone, since ectopic beats would inflate it.
    candidate_index = np.flatnonzero(is_plausible)
    deviation = deviation[candidate_index]
    outliers = np.flatnonzero(deviation > min_tolerance)
    if len(outliers):
        spread = compute_nanmedian(build_centered_windows(deviation, SPREAD_HALF_WIDTH)[outliers])
        is_plausible[candidate_index[outliers]] = deviation[outliers] <= SPREAD_RATIO * spread
    return np.asarray(is_plausible)
