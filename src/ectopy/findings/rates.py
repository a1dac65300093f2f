"""Valid RR intervals, and heart rates over windows of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import Beats
from ectopy.core.spans import compute_overlap, merge_spans

MIN_INTERVAL_COUNT = 3
# A gap between valid intervals is a dropout up to this duration, or up to this multiple of the
# intervals beside it, which allows for one lost beat at any rate.
MAX_DROPOUT_S = 3.0
MAX_DROPOUT_RR_RATIO = 2.5


@dataclass(frozen=True, eq=False)
class RrSeries:
    """The valid RR intervals of a recording, concatenated.

    A range of intervals is given by half-open `start` and `stop` indices. An invalid interval,
    such as one that contains unreadable signal, contributes neither a beat nor time to a rate.

    Attributes
    ----------
    fs
        Sampling rate in Hz.
    start_s, end_s
        (intervals,) times of the two beats of each interval.
    elapsed_samples
        (intervals + 1,) cumulative sum of the interval lengths, starting at 0.
    segment_id
        (intervals,) equal for intervals that only dropouts separate.
    """

    fs: float
    start_s: Floats
    end_s: Floats
    elapsed_samples: Ints
    segment_id: Ints

    @classmethod
    def from_beats(cls, beats: Beats) -> Self:
        first = np.flatnonzero(np.isfinite(beats.rr_ms[1:]))
        start, end = beats.sample[first], beats.sample[first + 1]
        lengths = end - start
        max_gap = np.maximum(
            MAX_DROPOUT_S * beats.fs, MAX_DROPOUT_RR_RATIO * np.minimum(lengths[:-1], lengths[1:])
        )
        segment_id = np.cumsum(np.r_[False, start[1:] - end[:-1] > max_gap])[: len(first)]
        elapsed_samples = np.r_[0, np.cumsum(lengths)]
        return cls(beats.fs, start / beats.fs, end / beats.fs, elapsed_samples, segment_id)

    def __len__(self) -> int:
        return len(self.start_s)

    def compute_duration_s(self, start: Ints, stop: Ints) -> Floats:
        """Return the total duration of each range of intervals."""
        return (self.elapsed_samples[stop] - self.elapsed_samples[start]) / self.fs

    def compute_bpm(self, start: Ints, stop: Ints) -> Floats:
        """Return the mean rate of each range; NaN for an empty range."""
        lengths = self.elapsed_samples[stop] - self.elapsed_samples[start]
        return np.asarray(60 * self.fs * (stop - start) / np.where(stop > start, lengths, np.nan))

    def compute_span_bpm(self, spans_s: Floats) -> Floats:
        """Return the mean rate of the intervals within each (start_s, end_s) row, or NaN."""
        tolerance_s = 0.5 / self.fs
        start = self.start_s.searchsorted(spans_s[:, 0] - tolerance_s)
        return self.compute_bpm(start, self.end_s.searchsorted(spans_s[:, 1] + tolerance_s))

    def find_time_windows(self, min_samples: float) -> tuple[Ints, Ints]:
        """Return, for each first interval, the shortest range of at least `min_samples`."""
        elapsed = self.elapsed_samples
        return self._keep_unbroken(elapsed.searchsorted(elapsed[:-1] + int(np.ceil(min_samples))))

    def find_count_windows(self, interval_count: int) -> tuple[Ints, Ints]:
        """Return every range of `interval_count` intervals."""
        return self._keep_unbroken(np.arange(len(self)) + interval_count)

    def _keep_unbroken(self, stop: Ints) -> tuple[Ints, Ints]:
        start = np.flatnonzero(stop <= len(self))
        start = start[self.segment_id[start] == self.segment_id[stop[start] - 1]]
        return start, stop[start]


def invalidate_intervals(beats: Beats, spans_s: Floats) -> Beats:
    """Exclude intervals, such as rejected pauses, from every rate and from HRV.

    Parameters
    ----------
    beats
        The beats of a recording.
    spans_s
        (spans, 2) start and end times in seconds.

    Returns
    -------
    Beats
        A copy whose `rr_ms` is NaN for each interval that the spans cover by more than 50%.
    """
    time_s = beats.time_s
    overlap_s = compute_overlap(time_s[:-1], time_s[1:], merge_spans(spans_s))
    rr_ms = beats.rr_ms.copy()
    rr_ms[1:][overlap_s > np.diff(time_s) / 2] = np.nan
    return replace(beats, rr_ms=rr_ms)
