"""Timestamps written as text: `1:02.500`, `13:01:02.5`, or a date and a time."""

import re
from contextlib import suppress
from datetime import datetime, time

import polars as pl

from ectopy.core.arrays import Floats
from ectopy.formats.tables.cells import CLOCK_TIME_PATTERN, PADDING
from ectopy.formats.tables.time_column import TimeColumn

_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(?:\.\d+)?( ?)(Z|[-+]\d\d:?\d\d)?")
_ELAPSED = re.compile(r"\d+(:\d+){1,2}(\.\d*)?")


def build_timestamp_column(index: int, first: str) -> TimeColumn:
    """Describe a text column whose first cell is the timestamp `first`."""
    period_s = None if _ISO.fullmatch(first) else 86_400.0 if first.count(":") > 1 else 3600.0
    return TimeColumn(index, True, 1.0, False, first, period_s, parse_start(first))


def parse_timestamps(cells: pl.Series, first: str) -> Floats:
    """Return seconds from an arbitrary origin, with NaN where a cell's format is not `first`'s.

    Only an ISO date is parsed, since 01/02/2024 is ambiguous. Other formats wrap around.
    """
    text = pl.first().str.strip_chars(PADDING)
    if iso := _ISO.fullmatch(first):
        date_format = f"%Y-%m-%d{iso[1]}%H:%M:%S%.f" + (f"{iso[2]}%#z" if iso[3] else "")
        instants = text.str.to_datetime(date_format, time_unit="us", strict=False, cache=False)
        seconds = instants.dt.epoch("us") / 1e6
    elif _ELAPSED.fullmatch(first):  # splitting is much faster than the pattern
        parts = text.str.split_exact(":", 2).struct.rename_fields(["a", "b", "c"]).struct
        a, b, c = (parts.field(name).cast(pl.Float64, strict=False) for name in "abc")
        seconds = pl.coalesce((a * 60 + b) * 60 + c, a * 60 + b)
    else:
        parts = text.str.replace(",(\\d+)$", ".$1").str.extract_groups(CLOCK_TIME_PATTERN).struct
        hours, minutes, rest = (parts.field(n).cast(pl.Float64, strict=False) for n in "123")
        meridiem = parts.field("4").str.to_lowercase()
        hours = pl.coalesce(hours % 12 + 12 * (meridiem == "p"), hours, 0)
        seconds = (hours * 60 + minutes) * 60 + rest
    return cells.to_frame().lazy().select(seconds).collect().to_series().to_numpy()


def parse_start(timestamp: str) -> datetime | time | None:
    """Return the clock time of a first `timestamp`, or None if it counts from zero."""
    with suppress(ValueError):
        # A spreadsheet gives a time of day the date 1899-12-31.
        if _ISO.fullmatch(timestamp) and not timestamp.startswith("1899"):
            return datetime.fromisoformat(re.sub(r" (?=[-+Z])", "", timestamp)).replace(tzinfo=None)
    clock = parse_clock_time(timestamp)
    return clock if clock and (clock.hour or clock.minute) else None


def parse_clock_time(text: str) -> time | None:
    """Return the first time of day in `text` that has hours, minutes and seconds, or None."""
    with suppress(ValueError, OverflowError):
        if (clock := re.search(CLOCK_TIME_PATTERN, text)) and clock[1]:
            hour, second = int(clock[1]), float(clock[3].replace(",", "."))
            if clock[4]:
                hour = hour % 12 + 12 * (clock[4] in "pP")
            return time(hour, int(clock[2]), int(second), int(second % 1 * 1e6))
    return None
