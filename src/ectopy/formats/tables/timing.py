"""A table's sampling rate and timeline, from its time column, its header and the user's options."""

import math
from dataclasses import replace

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.errors import UnknownRateError
from ectopy.core.recording import MIN_FS
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.clock import ClockEstimator
from ectopy.formats.tables.time_column import MIN_TIMESTAMP_COUNT, TimeColumn
from ectopy.formats.timeline import UNKNOWN_GAP_S, Timeline

_UNIT_NAMES = {1.0: "s", 1e-3: "ms", 1e-6: "µs", 1e-9: "ns"}
# An unstated unit is inferred only for these rates; above them, minutes would pass for seconds.
_USUAL_FS = (MIN_FS, 2100.0)
_MAX_RATE_RATIO = 30  # between a stated rate and the rate in an inferred unit
_MIN_EPOCH_MS = 1e11
_RATE_TOLERANCE = 0.02
_MAX_DRIFT_S, _MAX_DRIFT_FRACTION = 0.1, 0.002
_MAX_BACKWARD_JITTER_S = 0.05
_MIN_OUTLIER_S = 10.0  # a first or last row this far from the rest has a wrong timestamp
_COMPARED_ROWS = 64
_INTERVAL_TOLERANCE = 0.02


class TableTiming:
    """Consumes a time column in batches, and then positions the table's rows in time."""

    def __init__(
        self, column: TimeColumn, first_batch: Floats, header_fs: float | None, request: ReadRequest
    ) -> None:
        self.column, self.header_fs, self.request = column, header_fs, request
        self.clock = ClockEstimator(first_batch, column.period_s)
        self.unit_s = None if column.is_row_index else self._infer_unit_s(first_batch)

    @property
    def estimated_fs(self) -> float | None:
        """The rate from the first batch alone."""
        return 1 / (self.clock.step * self.unit_s) if self.unit_s else self.header_fs

    def apply_timeline(self, rows: RawSignal) -> RawSignal:
        """Return `rows`, whose timestamps have all been consumed, with their rate and gaps."""
        fs = self._fit_rate()
        timeline = self._build_timeline(rows, self.request.fs or fs or MIN_FS)
        signal = timeline.build_signal(rows.channels, fs, rows.start, self.request)
        return replace(signal, device_measurements=rows.device_measurements)

    def _infer_unit_s(self, timestamps: Floats) -> float | None:
        step, stated_fs = self.clock.step, self.request.fs or self.header_fs
        unit_s = self.column.unit_s
        if not unit_s and step:
            low, high = _USUAL_FS
            if stated_fs:
                low, high = stated_fs / _MAX_RATE_RATIO, stated_fs * _MAX_RATE_RATIO
            unit_s = next((u for u in _UNIT_NAMES if low <= 1.0001 / (step * u) <= high), None)
        if not step:
            problem = "the timestamps do not advance, perhaps rounded by a spreadsheet"
        elif self.column.first_timestamp.count(":") == 1 and 1 / step > _USUAL_FS[1]:
            problem = "the timestamps seem to have lost their seconds"
        elif self.column.unit_s:
            return unit_s
        elif not unit_s or (step == 1 and np.nanmax(timestamps) < _MIN_EPOCH_MS):
            problem = f"the time column steps by {step:g} and states no unit"
        else:
            self.request.add_assumption(
                f"The time column states no unit; its steps fit only {_UNIT_NAMES[unit_s]}."
            )
            return unit_s
        self._reject_timestamps(problem)
        return None

    def _reject_timestamps(self, problem: str) -> None:
        """Raise UnknownRateError, unless the header or the user states the rate."""
        if not (self.request.fs or self.header_fs):
            raise UnknownRateError(
                f"{problem}, so the sampling rate is unknown. Give it with --fs."
            )
        self.request.add_assumption(f"The rate is not taken from the rows, since {problem}.")

    def _fit_rate(self) -> float | None:
        if not self.unit_s:
            return self.header_fs
        step, uncertainty, drift = self.clock.fit_step()
        allowed = 4 * self.clock.tolerance + _MAX_DRIFT_FRACTION * step * self.clock.row_count
        drift_s, allowed_s = drift * self.unit_s, _MAX_DRIFT_S + allowed * self.unit_s
        if not step > 0 or drift_s > allowed_s:
            self._reject_timestamps(
                f"the timestamps deviate from uniform sampling by {drift_s:.3g} s "
                f"(tolerance {allowed_s:.3g} s)"
            )
            return self.header_fs
        fs = 1 / (step * self.unit_s)
        nominal_fs = self.header_fs or round(fs, 0)
        if math.isclose(fs, nominal_fs, rel_tol=min(max(uncertainty, 1e-7), _RATE_TOLERANCE)):
            fs = nominal_fs
        if not self.header_fs:
            self.request.add_assumption(f"The timestamps give a sampling rate of {fs:g} Hz.")
        elif fs != self.header_fs:
            conflict = f"header's {self.header_fs:g} Hz disagrees with the timestamps' {fs:g} Hz"
            if not (self.request.fs or math.isclose(fs, self.header_fs, rel_tol=_RATE_TOLERANCE)):
                raise UnknownRateError(f"the {conflict}. Give the true rate with --fs.")
            self.request.add_assumption(f"The {conflict}; the timestamps take precedence.")
        return fs

    def _find_jumps(self, signal: RawSignal, fs: float) -> tuple[Ints, Ints]:
        """Return the rows at which time jumps and the jumps in samples, after corrections."""
        step = self.clock.fit_step()[0]
        if not step > 0:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        rows, sizes = self.clock.find_jumps(step)
        keep = (sizes > 0) | bool(self.unit_s)  # a row index that decreases has wrapped around
        is_outlier = np.isin(rows, (1, signal.sample_count - 1)) & (
            abs(sizes) > _MIN_OUTLIER_S * fs
        )
        if is_outlier.any():
            self.request.add_assumption(
                "The first or last timestamp is far from all the others, and is ignored."
            )
        rows, sizes = rows[keep & ~is_outlier], sizes[keep & ~is_outlier]
        jumps = np.rint(sizes.clip(-(2.0**40), 2.0**40)).astype(np.int64)
        for index in np.flatnonzero(jumps < -_MAX_BACKWARD_JITTER_S * fs):
            if not _is_retransmission(rows, jumps, int(index), signal):
                jumps[index] = round(UNKNOWN_GAP_S * fs)
                self.request.add_assumption(
                    "The timestamps restart or run backwards; the rows continue in the file's "
                    f"order, after a gap of {UNKNOWN_GAP_S:g} s."
                )
        return rows, jumps

    def _build_timeline(self, signal: RawSignal, fs: float) -> Timeline:
        rows, jumps = self._find_jumps(signal, fs)
        rows = np.r_[0, rows]
        starts = rows + np.cumsum(np.r_[0, jumps])
        lengths = np.diff(rows, append=signal.sample_count)
        order = np.argsort(starts, kind="stable")
        rows, starts, lengths = rows[order], starts[order] - starts.min(), lengths[order]
        stops = np.maximum.accumulate(starts + lengths)
        overlaps = np.maximum(np.r_[0, stops[:-1]] - starts, 0)
        if count := int(np.minimum(overlaps, lengths).sum()):
            self.request.add_assumption(
                f"Rows that repeat an earlier time were dropped: {count:,}."
            )
        keep = overlaps < lengths
        return Timeline.from_rows(
            signal.fill,
            (rows + overlaps)[keep],
            (lengths - overlaps)[keep],
            (starts + overlaps)[keep],
        )


def reject_interval_table(timestamps: Floats, values: Floats) -> None:
    """Raise UnknownRateError if `values` are the steps of `timestamps`, as RR intervals are."""
    steps = np.diff(timestamps[:_COMPARED_ROWS])
    if len(steps) < MIN_TIMESTAMP_COUNT or not np.std(steps) > 0:
        return
    for shift in (0, 1):  # a timestamp marks either the start or the end of its interval
        intervals = values[shift : shift + len(steps)]
        for scale in (1, 1e-3, 1e3):
            if np.allclose(intervals * scale, steps, rtol=_INTERVAL_TOLERANCE, atol=0):
                raise UnknownRateError(
                    "its values are the intervals between its timestamps. Give an ECG's samples."
                )


def _is_retransmission(rows: Ints, jumps: Ints, index: int, signal: RawSignal) -> bool:
    """Return whether backward jump `index` is due to repeated rows or a reordered packet."""
    row, distance = int(rows[index]), -int(jumps[index])
    if index and abs(jumps[index - 1] + row - rows[index - 1] - distance) <= 1:
        return bool(jumps[index - 1] > 0)
    if distance > row:
        return False
    count = min(distance, signal.sample_count - row, _COMPARED_ROWS)
    later, earlier = (signal.read_samples(first, first + count) for first in (row, row - distance))
    return np.array_equal(later, earlier, equal_nan=True)
