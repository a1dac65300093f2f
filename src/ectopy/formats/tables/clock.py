"""Estimation of a constant sampling step and its discontinuities from timestamps.

Timestamps may be rounded, repeated or jittered, and are in the column's own unit. A tick is a row
at which the timestamp advances: every row, or the first row of each packet. A discontinuity is an
interval between ticks that its row count does not explain.
"""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints

_CALIBRATION_WINDOW_ROWS = 1024
_TICKS_PER_CHECKPOINT = 64
# The smallest discontinuity, in steps: if each row has its own timestamp, and if rows share one.
_FINE_TOLERANCE_STEPS, _COARSE_TOLERANCE_STEPS = 0.55, 2.5
_JITTER_QUANTILE, _JITTER_TOLERANCE = 0.9, 4
_MAX_JITTER_SAMPLES = 10_000
_SHARED_TIMESTAMP_FRACTION = 0.005  # above this, repeats are rounding and not duplicate rows


class ClockEstimator:
    """Consumes timestamps in batches, and retains only checkpoints and discontinuities."""

    def __init__(self, first_batch: Floats, period: float | None) -> None:
        self.period = period
        self.row_count = 0
        self.step = self.jitter = 0.0
        self._min_tick_increment = 0.0
        self._last_timestamp: float | None = None
        self._elapsed_since_tick = 0.0
        self._last_tick_row = 0
        self._discontinuities: list[Floats] = []  # rows of (row, elapsed time, row count)
        self._checkpoints: list[Floats] = []  # rows of (elapsed time, row count)
        self._calibrate_step(first_batch)

    @property
    def tolerance(self) -> float:
        return max(_JITTER_TOLERANCE * self.jitter, _FINE_TOLERANCE_STEPS * self.step)

    def add_timestamps(self, timestamps: Floats) -> None:
        """Consume the next rows' timestamps, shape (rows,), with NaN where one is missing."""
        if self._add_uniform_timestamps(timestamps):
            return
        rows = np.flatnonzero(np.isfinite(timestamps))
        finite = timestamps if len(rows) == len(timestamps) else timestamps[rows]
        rows += self.row_count
        self.row_count += len(timestamps)
        if not len(finite):
            return
        is_first_batch = self._last_timestamp is None
        previous = finite[0] if self._last_timestamp is None else self._last_timestamp
        increments = self._unwrap_increments(np.diff(finite, prepend=previous))
        self._last_timestamp = finite[-1]
        is_tick = np.abs(increments) > self._min_tick_increment
        if is_tick.all():
            intervals = increments
            intervals[0] += self._elapsed_since_tick
            self._elapsed_since_tick = 0.0
        else:
            elapsed = self._elapsed_since_tick + np.cumsum(increments)
            intervals, rows = np.diff(elapsed[is_tick], prepend=0), rows[is_tick]
            self._elapsed_since_tick = elapsed[-1] - intervals.sum()
        if not len(rows):
            return
        counts = np.diff(rows, prepend=self._last_tick_row)
        self._last_tick_row = rows[-1]
        if is_first_batch and self._min_tick_increment:  # the first packet may be incomplete
            intervals, counts, rows = intervals[1:], counts[1:], rows[1:]
        if len(rows):
            self._record_ticks(rows, intervals, counts)

    def fit_step(self) -> tuple[float, float, float]:
        """Return the mean step, its relative uncertainty, and the largest deviation from it."""
        if not self._checkpoints:
            return self.step, 0.0, 0.0
        elapsed, rows = np.concatenate(self._checkpoints).cumsum(axis=0).T
        step = elapsed[-1] / rows[-1]
        segment_count = 1 + sum(map(len, self._discontinuities))
        uncertainty = max(2 * self.jitter, step / 2) * segment_count**0.5 / elapsed[-1]
        return float(step), float(uncertainty), float(np.abs(elapsed - rows * step).max())

    def find_jumps(self, step: float) -> tuple[Ints, Floats]:
        """Return the rows at which time jumps, and each jump's signed size in samples."""
        rows, intervals, counts = np.concatenate([np.empty((0, 3)), *self._discontinuities]).T
        jumps = intervals / step - counts
        # One wrong timestamp, or one late packet, makes a jump that the next tick reverses.
        is_reversed = (np.diff(rows) == counts[1:]) & (
            np.abs(jumps[1:] + jumps[:-1]) * step <= self.tolerance
        )
        keep = np.ones(len(rows), bool)
        for first in np.flatnonzero(is_reversed):
            if keep[first]:
                keep[first : first + 2] = False
        # Surplus rows under one timestamp are detected only at the next tick.
        rows += np.where(intervals > 0, np.rint(jumps).clip(1 - counts, 0), 0)
        return rows[keep].astype(np.int64), jumps[keep]

    def _add_uniform_timestamps(self, timestamps: Floats) -> bool:
        """Consume a batch in which every row is a regular tick; return False for any other."""
        is_at_tick = self._last_tick_row == self.row_count - 1 and not self._min_tick_increment
        if self._last_timestamp is None or not is_at_tick or len(timestamps) < 2:
            return False
        increments, first = np.diff(timestamps), timestamps[0] - self._last_timestamp
        deviation = np.abs(np.array([increments.min(), increments.max(), first]) - self.step).max()
        if not deviation < _FINE_TOLERANCE_STEPS * self.step:
            return False
        ends = np.r_[
            _TICKS_PER_CHECKPOINT : len(timestamps) : _TICKS_PER_CHECKPOINT, len(timestamps)
        ]
        elapsed = np.diff(timestamps[ends - 1], prepend=self._last_timestamp)
        self._checkpoints.append(np.column_stack([elapsed, np.diff(ends, prepend=0)]))
        self.row_count += len(timestamps)
        self._last_timestamp, self._last_tick_row = timestamps[-1], self.row_count - 1
        return True

    def _calibrate_step(self, timestamps: Floats) -> None:
        rows = np.flatnonzero(np.isfinite(timestamps))
        increments = self._unwrap_increments(np.diff(timestamps[rows]))
        if np.count_nonzero(increments > 0) < 2:
            return
        # Bursts and repeats average out over a window; the median ignores windows with a gap.
        elapsed, ticks = np.cumsum(increments)[increments != 0], rows[1:][increments != 0]
        lag = max(min(len(ticks) * _CALIBRATION_WINDOW_ROWS // len(timestamps), len(ticks) // 4), 1)
        estimate = float(np.median((elapsed[lag:] - elapsed[:-lag]) / (ticks[lag:] - ticks[:-lag])))
        if not estimate > 0:
            return
        has_bursts = np.median(np.abs(increments)) < estimate / 4
        self._min_tick_increment = estimate / 2 if has_bursts else 0
        is_tick = np.abs(increments) > self._min_tick_increment
        intervals, counts = np.diff(np.cumsum(increments)[is_tick]), np.diff(rows[1:][is_tick])
        if not len(intervals):
            return
        # Rounding biases the median, so it only initializes a mean over the regular intervals.
        self.step = float(np.median(intervals / counts))
        for _ in range(3):
            is_regular = ~self._detect_discontinuities(intervals, counts)
            self.step = max(float(intervals[is_regular].sum() / counts[is_regular].sum()), 0.0)

    def _detect_discontinuities(self, intervals: Floats, counts: Ints) -> Bools:
        """Use each batch's own jitter: six-digit or float32 timestamps coarsen as they grow."""
        errors = np.abs(intervals - counts * self.step)
        sampled = errors[:: len(errors) // _MAX_JITTER_SAMPLES | 1]
        jitter = float(np.quantile(sampled, _JITTER_QUANTILE))
        self.jitter = max(self.jitter, jitter)
        is_gap = errors > max(_JITTER_TOLERANCE * jitter, _FINE_TOLERANCE_STEPS * self.step)
        if is_gap.any():
            is_shared = counts > 1
            is_coarse = np.convolve(is_shared, np.ones(9, np.int8))[4:-4] > 1
            is_coarse |= is_shared.mean() > _SHARED_TIMESTAMP_FRACTION
            is_gap &= ~is_coarse | (errors > _COARSE_TOLERANCE_STEPS * self.step)
        return np.asarray(is_gap)

    def _unwrap_increments(self, increments: Floats) -> Floats:
        if self.period:
            increments[increments < -self.period / 2] += self.period
        return increments

    def _record_ticks(self, rows: Ints, intervals: Floats, counts: Ints) -> None:
        is_gap = self._detect_discontinuities(intervals, counts)
        columns = [rows[is_gap], intervals[is_gap], counts[is_gap]]
        self._discontinuities.append(np.column_stack(columns))
        if is_gap.any():
            intervals, counts = intervals[~is_gap], counts[~is_gap]
        if len(intervals):
            edges = np.arange(0, len(intervals), _TICKS_PER_CHECKPOINT)
            sums = [np.add.reduceat(intervals, edges), np.add.reduceat(counts, edges)]
            self._checkpoints.append(np.column_stack(sums))
