"""Data frames: a user's own, and those parsed from Parquet, JSON and packet tables."""

from typing import Any

import numpy as np
import polars as pl

from ectopy.core.errors import EctopyError
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.tables.cells import CellKind, classify_cell
from ectopy.formats.tables.column_names import is_rate_name, parse_column_name, reject_long_format
from ectopy.formats.tables.columns import Column, convert_columns
from ectopy.formats.tables.time_column import TimeColumn
from ectopy.formats.tables.timestamps import build_timestamp_column, parse_timestamps

_DETECTION_ROWS = 1024


def convert_data_frame(frame: Any, request: ReadRequest) -> RawSignal:
    """Convert a pandas or polars DataFrame or Series. A pandas index counts as a column."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif type(frame).__name__ == "Series":
        frame = frame.to_frame()
    if isinstance(frame, pl.DataFrame):
        return convert_frame(frame, request)
    if not hasattr(frame, "items"):
        raise EctopyError("only pandas and polars data frames are supported. Convert it to one.")
    series = [_convert_pandas_series(name, values) for name, values in frame.items()]
    if frame.index.nlevels == 1 and type(frame.index).__name__ != "RangeIndex":
        index = _convert_pandas_series(frame.index.name or "", frame.index.to_series())
        if index.dtype.is_temporal() or (index.dtype.is_numeric() and index.is_sorted()):
            series.insert(0, index)
    return _convert_series(series, request)


def convert_frame(frame: pl.DataFrame, request: ReadRequest) -> RawSignal:
    """Convert a polars frame that has one row per sample or, in list columns, per packet."""
    return _convert_series(_flatten_packets(frame), request)


def _convert_pandas_series(name: object, values: Any) -> pl.Series:
    """Convert without pyarrow, which `polars.from_pandas` requires."""
    name = name if isinstance(name, str) else ""
    if zone := getattr(values.dtype, "tz", None):
        # A fixed offset keeps the start's local time and ignores a change to daylight saving time.
        utc = values.dt.tz_convert(None)
        offsets = [timestamp.tz_convert(zone).utcoffset() for timestamp in values.dropna()[:1]]
        values = utc + offsets[0] if offsets else utc
    if values.dtype.kind in "mM":
        return pl.Series(name, values.to_numpy().astype(f"{values.dtype.kind}8[ns]"))
    if values.dtype.kind in "iuf":
        is_numpy = isinstance(values.dtype, np.dtype)
        return pl.Series(
            name, values.to_numpy() if is_numpy else values.to_numpy(float, na_value=np.nan)
        )
    return pl.Series(name, values.astype(str).to_numpy(object, na_value=None).tolist(), pl.String)


def _flatten_packets(frame: pl.DataFrame) -> list[pl.Series]:
    """Return the columns with one row per sample. A packet's scalars repeat for its samples."""
    frame = pl.DataFrame(
        [series.arr.to_list() if series.dtype == pl.Array else series for series in frame]
    )
    lengths = {series.name: series.list.len() for series in frame if series.dtype == pl.List}
    if lengths:
        longest = max(lengths.values(), key=lambda length: length.sum())
        names = [name for name, length in lengths.items() if length.equals(longest)]
        scalars = [name for name in frame.columns if name not in lengths]
        # The samples' own timestamps come first, and so take precedence over the packet's.
        frame = frame.select(frame[name] for name in names + scalars).filter(longest > 0)
        frame = frame.explode(names)
    return [
        field
        for series in frame
        for field in (series.struct.unnest() if series.dtype == pl.Struct else [series])
    ]


def _convert_series(all_series: list[pl.Series], request: ReadRequest) -> RawSignal:
    columns, fs = [], None
    for number, series in enumerate(all_series, 1):
        channel = parse_column_name(series.name)
        if series.name.startswith(("column_", "__index_level_")):  # default names
            channel = Channel("")
        if series.dtype in (pl.Categorical, pl.Enum, pl.Time):
            series = series.cast(pl.String)
        if is_rate_name(channel.name) and series.n_unique() == 1:
            fs = series.cast(pl.Float64, strict=False)[0] or None
        elif column := _convert_column(number, channel, series):
            columns.append(column)
    if not columns:
        raise EctopyError("no column holds numbers. Give one row per sample and a column per lead.")
    return convert_columns(columns, fs, request)


def _convert_column(number: int, channel: Channel, series: pl.Series) -> Column | None:
    """Return a column of numbers or times, or None for any other type."""
    head = series.head(_DETECTION_ROWS).drop_nulls()
    if series.dtype in (pl.Datetime, pl.Duration) and len(head):
        ticks_per_s = {"ns": 1e9, "us": 1e6, "ms": 1e3}[series.dtype.time_unit]  # type: ignore[attr-defined]
        ticks = series.to_physical() - head.to_physical()[0]
        start = head[0].replace(tzinfo=None) if series.dtype == pl.Datetime else None
        return Column(channel, ticks.to_numpy(), TimeColumn(0, True, 1 / ticks_per_s, start=start))
    if series.dtype == pl.String and len(head):
        kind = classify_cell(head[0])
        if kind is CellKind.TIMESTAMP:
            time = build_timestamp_column(0, head[0])
            return Column(channel, parse_timestamps(series, head[0]), time)
        reject_long_format(number, channel.name, head.to_list(), kind is CellKind.TEXT)
        if kind is CellKind.TEXT:
            return None
        series = series.str.strip_chars().cast(pl.Float64, strict=False)
    elif series.dtype.is_integer():
        reject_long_format(number, channel.name, head.cast(pl.String).to_list(), False)
    elif series.dtype.is_decimal():
        series = series.cast(pl.Float64)
    return Column(channel, series.to_numpy()) if series.dtype.is_numeric() else None
