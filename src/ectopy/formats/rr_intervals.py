"""Text files that hold RR intervals and no ECG, as chest straps and HRV programs export them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError, UnknownRateError
from ectopy.formats.assemble import prefix_errors
from ectopy.formats.channels import is_ecg_name, split_words
from ectopy.formats.containers import open_binary
from ectopy.formats.signal import Channel, ReadRequest
from ectopy.formats.tables.column_names import parse_time_unit

MAX_BYTES = 256 << 20

_RR_NAME = re.compile(r"\b(rri?|r r|ibi|nni?|intervals?)\b")
_MEDIAN_RR_MS = (250.0, 2500.0)  # 24 to 240 bpm; narrower than the factor between s and ms
_MIN_INTERVAL_COUNT = 3
# An ECG's differences are dominated by smooth QRS complexes. Those of RR intervals have no such
# outliers, or outliers that alternate in sign, as around an ectopic beat.
_MIN_ECG_KURTOSIS, _MIN_ECG_AUTOCORRELATION = 6.0, -0.15
_SHAPE_WINDOW = 3000


class RrIntervalFileError(UnknownRateError):
    """`read` was given a file of RR intervals, which `read_rr_intervals` opens."""


@dataclass(frozen=True)
class RrIntervals:
    """Consecutive intervals in ms, shape (intervals,), and a sentence for each inference made."""

    rr_ms: Floats
    assumptions: tuple[str, ...]


def read_rr_intervals(path: Path, unit: str | None = None) -> RrIntervals:
    """Read the column named RR, IBI or NN, or else the only column that is not time.

    Parameters
    ----------
    path
        A text table in any dialect that `read` accepts.
    unit
        `s` or `ms`. By default the column's stated unit, or else the one that fits a heart rate.
    """
    with prefix_errors(path):
        request = ReadRequest()
        column, values = _read_column(path, request)
        rr_ms = _convert_to_ms(values, column.unit if unit is None else unit, request)
        return RrIntervals(rr_ms, tuple(request.assumptions))


def reject_rr_interval_file(path: Path) -> None:
    """Raise RrIntervalFileError if the table at `path` holds RR intervals and no ECG."""
    request = ReadRequest()
    try:
        column, values = _read_column(path, request)
        _convert_to_ms(values, column.unit, request)
    except EctopyError:
        return
    if _is_rr_name(column) or not _resembles_ecg(values):
        raise RrIntervalFileError(
            "this file holds RR intervals, not an ECG. Run `ectopy hrv` on it. "
            "If it is an ECG after all, give its sampling rate with --fs."
        )


def _is_rr_name(column: Channel) -> bool:
    is_named = _RR_NAME.search(" ".join(split_words(column.alias or column.name)))
    return bool(is_named or parse_time_unit(column.unit))


def _read_column(path: Path, request: ReadRequest) -> tuple[Channel, Floats]:
    # Imported here, since these import polars.
    from ectopy.formats.text.layout import detect_layout
    from ectopy.formats.text.reader import open_table
    from ectopy.formats.text.rows import RowParser

    with open_binary(path) as binary, open_table(binary) as (file, lines, size):
        if size > MAX_BYTES:
            raise EctopyError(f"it is over the limit of {MAX_BYTES >> 20} MB for RR intervals.")
        layout = detect_layout(lines)
        signals = layout.signals
        indices = [index for index, column in signals.items() if _is_rr_name(column)] or [*signals]
        if len(indices) > 1 or any(c.is_ecg or is_ecg_name(c.name) for c in signals.values()):
            raise EctopyError("it is not a table of RR intervals alone. Keep one column, named RR.")
        batches = RowParser(layout, indices, None, request).parse_batches(file)
        values = np.concatenate([np.empty((0, 1)), *(batch.samples for batch in batches)])[:, 0]
    if missing_count := np.count_nonzero(~np.isfinite(values)):
        request.add_assumption(f"Missing values were dropped: {missing_count:,}.")
    return signals[indices[0]], values[np.isfinite(values)]


def _convert_to_ms(values: Floats, unit: str, request: ReadRequest) -> Floats:
    if len(values) < _MIN_INTERVAL_COUNT or values.min() < 0:
        raise EctopyError(
            f"RR intervals must be at least {_MIN_INTERVAL_COUNT} values, none of them negative."
        )
    if zero_count := np.count_nonzero(values == 0):  # some devices start with 0
        request.add_assumption(f"Intervals of 0 were dropped: {zero_count:,}.")
    median, (low, high) = float(np.median(values)), _MEDIAN_RR_MS
    if not unit:
        unit = "ms" if median >= low else "s"
        request.add_assumption(f"No unit is stated; the intervals fit only {unit}.")
    if not (unit_s := parse_time_unit(unit)):
        raise EctopyError(f"unit {unit!r} is not a unit of time. Give s or ms.")
    if not low <= median * unit_s * 1000 <= high:
        raise EctopyError(
            f"the median interval is {median:g} {unit}, outside {low:g} to {high:g} ms. "
            "Give RR intervals in s or ms."
        )
    # Rounding removes the error of parsing as float32.
    return np.asarray((values[values > 0] * unit_s * 1000).round(3))


def _resembles_ecg(values: Floats) -> bool:
    steps = np.diff(values)
    votes = []
    for window in np.array_split(steps, max(len(steps) // _SHAPE_WINDOW, 1)):
        power = np.mean(window**2)
        is_spiky = np.mean(window**4) >= _MIN_ECG_KURTOSIS * power**2
        is_smooth = np.mean(window[1:] * window[:-1]) >= _MIN_ECG_AUTOCORRELATION * power
        votes.append(is_spiky and is_smooth)
    return bool(np.mean(votes) >= 0.5)
