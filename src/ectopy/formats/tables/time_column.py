"""Detection of the column that holds a table's time or row index."""

import re
from dataclasses import dataclass
from datetime import datetime, time

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.core.units import is_count_unit
from ectopy.formats.channels import is_ecg_name
from ectopy.formats.signal import Channel
from ectopy.formats.tables.column_names import parse_time_unit

MIN_TIMESTAMP_COUNT = 3

_TIME_NAME = re.compile(
    r"time|elapsed|date|epoch|zeit|temps|tiempo|tempo|tijd|czas|время|[时時][间間]|^ts?$", re.I
)
_INDEX_NAME = re.compile(
    r"(sample|row|frame|record)?[ _]?(index|idx|no\.?|nr\.?|num(ber)?|counter|#|n|i|id)"
    r"|samples?|rows?|unnamed: ?0",
    re.I,
)
_MONOTONIC_FRACTION = 0.9
_MIN_RISE_RATIO = 1.2  # rises per fall in a column named as time, which may repeat or jitter


@dataclass(frozen=True)
class TimeColumn:
    """A column that orders the rows."""

    index: int
    is_named: bool = False  # its name or type denotes time
    unit_s: float | None = None
    is_row_index: bool = False
    first_timestamp: str = ""  # its first cell, if it is text such as 1:02.500
    period_s: float | None = None  # after which its values wrap around
    start: datetime | time | None = None

    @property
    def priority(self) -> tuple[bool, ...]:
        """A sort key: a sensor's clock before a phone's, and any time before a row index."""
        is_text = bool(self.first_timestamp)
        return self.is_row_index, is_text or not self.unit_s, not self.is_named, is_text


def is_time_name(column: Channel) -> bool:
    """Return whether the column is named as time, or by a unit of time alone."""
    is_unit_alone = column.name == column.unit and parse_time_unit(column.unit)
    return bool(is_unit_alone or _TIME_NAME.search(column.name))


def detect_time_column(index: int, column: Channel, values: Floats) -> TimeColumn | None:
    """Return the column as a TimeColumn if its name and first `values` make it one."""
    if len(values) < MIN_TIMESTAMP_COUNT:
        return None
    steps = np.diff(values[np.isfinite(values)])
    rise_count, fall_count = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    unit_s = parse_time_unit(column.unit)
    if is_time_name(column):
        if fall_count > _MONOTONIC_FRACTION * len(values):
            raise EctopyError("its time runs backwards. Sort the rows by increasing time.")
        is_time = rise_count >= _MIN_RISE_RATIO * fall_count
        return TimeColumn(index, True, unit_s) if is_time else None
    if column.unit and not unit_s and not is_count_unit(column.unit):  # a rising measurement
        return None
    if rise_count <= _MONOTONIC_FRACTION * len(steps) or (fall_count and is_ecg_name(column.name)):
        return None
    is_counter = np.median(steps) == 1 or bool(_INDEX_NAME.fullmatch(column.name))
    is_row_index = is_counter and not unit_s and bool((steps == np.rint(steps)).all())
    return TimeColumn(index, False, unit_s, is_row_index)
