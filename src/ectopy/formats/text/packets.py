"""Text tables in which a cell holds a list of samples: a packet, or a whole short ECG."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TextIO

import polars as pl

from ectopy.core.errors import EctopyError
from ectopy.formats.libraries import translate_library_errors
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.cells import CellKind, classify_cell
from ectopy.formats.tables.column_names import is_rate_name, parse_column_name
from ectopy.formats.tables.frames import convert_frame
from ectopy.formats.tables.time_column import MIN_TIMESTAMP_COUNT, is_time_name
from ectopy.formats.tables.timestamps import parse_start
from ectopy.formats.text.devices import apply_device_keys
from ectopy.formats.text.dialect import detect_separator, split_line
from ectopy.formats.text.header_row import find_column_names, redact_name

_MAX_HEADER_LINES = 50
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LIST_CELL = re.compile(rf"\[? *{_NUMBER}(?:(?: *[,;] *| +){_NUMBER}){{7}}")  # its first 8 values
_UNQUOTED_LIST = re.compile(r"\[[-+\d., ;eE]+\]")


def find_packet_row(lines: Sequence[str]) -> int | None:
    """Return the index of the first line with a list of samples beside other cells, or None."""
    for index, line in enumerate(map(_quote_lists, lines[:_MAX_HEADER_LINES])):
        cells = split_line(line, detect_separator([line]))
        if len(cells) > 1 and any(map(_LIST_CELL.match, cells)):
            return index
    return None


def read_packets(file: TextIO, first_row: int, request: ReadRequest) -> RawSignal:
    """Read a table whose packets start at line index `first_row`."""
    header_lines = [file.readline().strip("\ufeff\n") for _ in range(first_row)]
    text = _quote_lists(file.read().removeprefix("\ufeff"))
    separator = detect_separator([text[: text.find("\n")]])
    with translate_library_errors("CSV"):
        cells = pl.read_csv(
            text.encode(),
            has_header=False,
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    first_cells = [cell or "" for cell in cells.row(0)]
    is_list = [bool(_LIST_CELL.match(cell)) for cell in first_cells]
    if not any(is_list):
        raise EctopyError("its rows differ in their separators. Save it again as CSV.")
    width = len(is_list) - is_list[::-1].index(True)
    channels = find_column_names(header_lines, separator, width)
    columns, start = {}, None
    for index, series in enumerate(cells):
        channel = channels[index] if index < len(channels) else None
        if is_list[index]:
            channel = channel and redact_name(channel, index)
            series = _parse_lists(series)
        elif classify_cell(first_cells[index]) is CellKind.TIMESTAMP:
            start = start or parse_start(first_cells[index])
        else:
            text_values = series.str.strip_chars().str.replace(",", ".", literal=True)
            series = text_values.cast(pl.Float64, strict=False)
        name = channel.name + f" ({channel.unit})" * bool(channel.unit) if channel else ""
        if not is_list[index] and index == 0 and not name:
            name = "time"
        columns[name if name and name not in columns else f"column_{index}"] = series
    frame = apply_device_keys(pl.DataFrame(columns))
    lists = frame.select(pl.selectors.list())
    frame = frame.filter(lists.to_series().list.len() > 0)
    # A scalar is the packet's time or rate, never a lead.
    scalars = [s for s in frame if s.dtype != pl.List and _is_time_or_rate(s, frame.height)]
    signal = convert_frame(frame.select(*lists.columns).with_columns(scalars), request)
    return replace(signal, start=start)


def _parse_lists(cells: pl.Series) -> pl.Series:
    """Parse cells such as `[1, 2]`, `1;2` or `1 2`. A value that is not a number is missing."""
    separator = next((mark for mark in ";," if mark in cells[0]), " ")
    cells = cells.str.strip_chars("[] ")
    if separator == " ":
        values = cells.str.extract_all(r"\S+")
    else:
        values = cells.str.replace_all(" ", "", literal=True).str.split(separator)
    return values.cast(pl.List(pl.Float32), strict=False)


def _is_time_or_rate(series: pl.Series, packet_count: int) -> bool:
    if is_rate_name(series.name):
        return True
    if packet_count < MIN_TIMESTAMP_COUNT:
        return False
    return series.dtype == pl.String or is_time_name(parse_column_name(series.name))


def _quote_lists(text: str) -> str:
    return _UNQUOTED_LIST.sub(r'"\g<0>"', text) if "[" in text and '"[' not in text else text
