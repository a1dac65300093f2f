"""A signal from in-memory columns, by the same inference as for a text table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.formats.channels import reject_single_beat_table, select_channels
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.tables.file_array import FileColumn
from ectopy.formats.tables.time_column import TimeColumn, detect_time_column
from ectopy.formats.tables.timing import TableTiming

MAX_LOADED_BYTES = 4 << 30  # for the formats that are loaded whole

_DETECTION_ROWS = 4096
_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Column:
    """Numeric `values`, shape (rows,). `time` is set if their type shows that they are times."""

    channel: Channel
    values: NDArray[Any] | FileColumn
    time: TimeColumn | None = None


def validate_loaded_size(byte_count: int) -> None:
    """Raise EctopyError if loading `byte_count` bytes would exceed `MAX_LOADED_BYTES`."""
    if byte_count > MAX_LOADED_BYTES:
        raise EctopyError(
            f"its data is {byte_count >> 20:,} MB, over the limit of {MAX_LOADED_BYTES >> 20:,} MB "
            "for this format. Save it as EDF, WFDB, .npy or CSV."
        )


def convert_columns(columns: Sequence[Column], fs: float | None, request: ReadRequest) -> RawSignal:
    """Select the ECG among equally long `columns`, and position it by their time column, if any.

    `fs` is the rate that the source states, or None.
    """
    reject_single_beat_table(len(columns))
    signals, times = [], []
    for index, column in enumerate(columns):
        time = column.time and replace(column.time, index=index)
        if not time and len(columns) > 1:
            head = column.values[:_DETECTION_ROWS].astype(np.float64)
            time = detect_time_column(index, column.channel, head[np.isfinite(head)])
        if time:
            times.append(time)
        else:
            signals.append(column)
    times.sort(key=lambda time: time.priority)
    selected = select_channels([column.channel for column in signals], request)
    leads = [signals[index].values for index in selected]

    def fill(out: Floats, start: int) -> None:
        for index, lead in enumerate(leads):
            out[:, index] = lead[start : start + len(out)]

    start = next((time.start for time in times if time.start), None)
    rows = RawSignal(list(selected.values()), len(leads[0]), fs, fill, start)
    if not times or not rows.sample_count:
        return rows
    timestamps = columns[times[0].index].values
    timing = TableTiming(times[0], timestamps[:_BATCH_ROWS].astype(np.float64), fs, request)
    for first in range(0, len(timestamps), _BATCH_ROWS):
        timing.clock.add_timestamps(np.asarray(timestamps[first : first + _BATCH_ROWS], np.float64))
    return timing.apply_timeline(rows)
