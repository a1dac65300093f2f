"""Where a text table's samples start and what its columns are, from its first lines alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.core.leads import normalize_lead_name
from ectopy.formats.channels import KNOWN_LEADS, is_ecg_name, reject_single_beat_table
from ectopy.formats.signal import Channel
from ectopy.formats.tables.cells import CellKind, classify_cell, parse_number
from ectopy.formats.tables.column_names import reject_long_format
from ectopy.formats.tables.time_column import MIN_TIMESTAMP_COUNT, TimeColumn, detect_time_column
from ectopy.formats.tables.timestamps import build_timestamp_column
from ectopy.formats.text.devices import parse_device_preamble
from ectopy.formats.text.dialect import (
    detect_separator,
    has_split_decimals,
    reject_thousands_separators,
    split_line,
)
from ectopy.formats.text.header_row import find_column_names, redact_name
from ectopy.formats.text.preamble import Preamble

MAX_COLUMNS = 256
NO_TABLE_MESSAGE = (
    "it is not in a known ECG format, and holds no table of samples. Export it as CSV, EDF or WFDB."
)

_MAX_CLASSIFIED_ROWS = 300
_MAX_TEXT_FRACTION = 0.1  # of a numeric column's cells
_LOOKAHEAD_ROWS = 8
_MAX_RESTART_FRACTION = 0.02
_MIN_PACKET_SIZE = 4
_MAX_PACKET_STEP_RATIO = 0.7


@dataclass(frozen=True)
class Layout:
    separator: str
    has_decimal_commas: bool
    header_line_count: int
    width: int
    signals: dict[int, Channel]  # by index in the row
    time_columns: list[TimeColumn]  # by priority
    preamble: Preamble
    has_packet_rows: bool  # a row's signal columns are consecutive samples of one lead


@dataclass(frozen=True)
class _SplitLines:
    """The first lines, split at one separator."""

    header_line_count: int
    rows: list[list[str]]
    width: int
    kinds: list[CellKind]
    columns: Sequence[Channel | None]
    preamble: Preamble

    @property
    def has_unnamed_columns(self) -> bool:
        return self.width > max(len(self.columns), 1)


def detect_layout(lines: Sequence[str]) -> Layout:
    """Infer the dialect, the header and each column's role from a file's first `lines`."""
    separator = detect_separator(lines)
    table = _split_lines(lines, separator)
    if separator == "," and table.has_unnamed_columns and _is_one_decimal_column(table):
        separator = "\t"
        table = _split_lines([line.rstrip(",") for line in lines], separator)
    preamble = table.preamble
    if preamble.columns and table.has_unnamed_columns:
        raise EctopyError("it has more columns than its header describes. Use the original export.")

    width = max(table.width, len(table.columns))
    cells = list(zip_longest(*table.rows, [""] * width, fillvalue=""))
    columns = [*table.columns, *[Channel("")] * width][:width]
    kinds = table.kinds + [CellKind.MISSING] * width
    signals, time_columns = {}, []
    for index, (column, kind) in enumerate(zip(columns, kinds, strict=False)):
        if column is None:
            continue
        filled = [cell for cell in cells[index] if cell]
        if kind is not CellKind.TIMESTAMP:
            reject_long_format(index + 1, column.name, filled, kind is CellKind.TEXT)
        if kind is CellKind.TEXT:
            continue
        filled = [cell for cell in filled if classify_cell(cell) is kind]
        if kind is CellKind.NUMBER:
            reject_thousands_separators(filled)
        may_be_time = width > 1 and not preamble.columns
        if may_be_time and (time_column := _detect_time_column(index, column, kind, filled)):
            time_columns.append(time_column)
        elif kind is CellKind.NUMBER or is_ecg_name(column.name):
            column = column if preamble.columns else redact_name(column, index)
            signals[index] = replace(column, unit=column.unit or preamble.unit)
    if not signals:
        raise EctopyError("only its time column is numeric. Save the samples as plain numbers.")
    if len(signals) == 1 and preamble.lead:
        name = redact_name(Channel(preamble.lead), 0).name
        signals = {index: replace(c, name=c.name or name) for index, c in signals.items()}
    time_columns.sort(key=lambda column: column.priority)
    numeric = [*signals, *(column.index for column in time_columns if not column.first_timestamp)]
    return Layout(
        separator,
        any("," in cell for index in numeric for cell in cells[index]),
        table.header_line_count,
        width,
        signals,
        time_columns,
        preamble,
        bool(time_columns) and _has_packet_rows(signals, cells),
    )


def _detect_time_column(
    index: int, column: Channel, kind: CellKind, cells: Sequence[str]
) -> TimeColumn | None:
    if kind is CellKind.TIMESTAMP and len(cells) >= MIN_TIMESTAMP_COUNT:
        return build_timestamp_column(index, cells[0])
    if kind is CellKind.NUMBER:
        return detect_time_column(index, column, np.array([parse_number(cell) for cell in cells]))
    return None


def _has_packet_rows(signals: dict[int, Channel], cells: Sequence[Sequence[str]]) -> bool:
    """Return whether values continue along each row and into the next, not down the columns."""
    has_lead_names = any(normalize_lead_name(c.name) in KNOWN_LEADS for c in signals.values())
    if len(signals) < _MIN_PACKET_SIZE or has_lead_names:
        return False
    values = np.array([list(map(parse_number, cells[i][:_MAX_CLASSIFIED_ROWS])) for i in signals]).T
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < MIN_TIMESTAMP_COUNT:
        return False
    within_rows = np.abs(np.diff(values, axis=1)).mean()
    between_rows = np.abs(values[1:, 0] - values[:-1, -1]).mean()
    down_columns = np.abs(np.diff(values, axis=0)).mean()
    return bool(max(within_rows, between_rows) < _MAX_PACKET_STEP_RATIO * down_columns)


def _split_lines(lines: Sequence[str], separator: str) -> _SplitLines:
    all_rows = [split_line(line, separator) for line in lines]
    _reject_wide_rows(all_rows)
    kinds = _classify_columns(all_rows)
    is_data = {index: _is_data_row(row, kinds) for index, row in enumerate(all_rows) if row}
    first = _find_first_data_row(all_rows, is_data)
    preamble = parse_device_preamble(lines[:first], separator)
    rows = [all_rows[index] for index, flag in is_data.items() if flag and index >= first]
    is_count_row = preamble.has_sample_count_row and _is_sample_count_row(rows[0])
    if len(rows) > 1 and (is_count_row or _is_default_header(rows[0])):
        first, rows = first + 1, rows[1:]
    width = max(map(len, rows))
    columns: Sequence[Channel | None]
    if preamble.has_blocks or preamble.has_sample_count_row:
        # These devices may write time columns before the channels, and comments after them.
        named = preamble.columns or []
        usual_width = int(np.median([len(row) for row in rows]))
        leading_count = 0
        while leading_count < usual_width - len(named) and _may_be_time(rows, leading_count):
            leading_count += 1
        columns = [*[None] * leading_count, *named, *[None] * (width - leading_count - len(named))]
    else:
        columns = preamble.columns or find_column_names(preamble.other_lines, separator, width)
    return _SplitLines(first, rows, width, kinds, columns, preamble)


def _is_one_decimal_column(table: _SplitLines) -> bool:
    """Return whether each line is one number with a decimal comma. Several are ambiguous."""
    if not (len(table.columns) == 1 or has_split_decimals(table.rows)):
        return False
    if table.width > 2:
        raise EctopyError(
            "commas seem to be both separators and decimal marks. "
            "Save it with semicolons between the columns, or with decimal points."
        )
    return True


def _reject_wide_rows(rows: Sequence[Sequence[str]]) -> None:
    widths = [len(r) for r in rows if sum(classify_cell(c) is CellKind.NUMBER for c in r[:4]) > 1]
    width = int(np.median(widths)) if widths else 0
    reject_single_beat_table(width)
    if width > MAX_COLUMNS:
        raise EctopyError(
            f"a row has over {MAX_COLUMNS} values. Use one row per sample and one column per lead."
        )


def _classify_columns(rows: Sequence[Sequence[str]]) -> list[CellKind]:
    """Return each column's kind, from the later rows, which are past any header."""
    with_values = [row[:MAX_COLUMNS] for row in rows if any(map(_is_value, row[:MAX_COLUMNS]))]
    later = with_values[len(with_values) // 3 :]
    kinds = []
    for column in zip_longest(*later[:: len(later) // _MAX_CLASSIFIED_ROWS + 1], fillvalue=""):
        found: list[CellKind] = [
            kind for kind in map(classify_cell, column) if kind is not CellKind.MISSING
        ]
        is_mixed = found.count(CellKind.TEXT) > max(_MAX_TEXT_FRACTION * len(found), 2)
        kinds.append(CellKind.TEXT if is_mixed else max(CellKind, key=found.count))
    if CellKind.NUMBER not in kinds:
        raise EctopyError(NO_TABLE_MESSAGE)
    return kinds


def _is_value(cell: str) -> bool:
    return classify_cell(cell) in (CellKind.NUMBER, CellKind.TIMESTAMP)


def _is_data_row(row: Sequence[str], kinds: Sequence[CellKind]) -> bool:
    """Return whether `row` holds samples, which may be missing values."""
    pairs = [
        (classify_cell(cell), kind)
        for cell, kind in zip(row, kinds, strict=False)
        if kind in (CellKind.NUMBER, CellKind.TIMESTAMP) and cell.strip("-")
    ]
    return bool(pairs) and all(actual in (kind, CellKind.MISSING) for actual, kind in pairs)


def _find_first_data_row(rows: Sequence[Sequence[str]], is_data: dict[int, bool]) -> int:
    """Return the first data row that more of them follow, unlike a number in a header."""
    indices = list(is_data)
    for position, index in enumerate(indices):
        following = indices[position : position + _LOOKAHEAD_ROWS]
        precedes_names = len(following) > 1 and all(
            classify_cell(cell) is CellKind.TEXT for cell in rows[following[1]]
        )
        is_majority = sum(is_data[each] for each in following) * 2 > len(following)
        if is_data[index] and is_majority and not precedes_names:
            return index
    raise EctopyError(NO_TABLE_MESSAGE)


def _is_default_header(row: Sequence[str]) -> bool:
    """Return whether `row` is `0,1,2` or `,0,1`, which pandas writes for unnamed columns."""
    names = row[1:] if not row[0] else row
    return len(row) > 1 and list(names) == [str(index) for index in range(len(names))]


def _is_sample_count_row(row: Sequence[str]) -> bool:
    """Return whether `row` has no time, or only positive integers."""
    return not row[0] or all(value >= 1 and value % 1 == 0 for value in map(parse_number, row))


def _may_be_time(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Return whether column `index` is not numeric, or decreases only between blocks."""
    values = np.array([parse_number(row[index]) for row in rows if index < len(row)])
    return bool(np.count_nonzero(np.diff(values) < 0) <= _MAX_RESTART_FRACTION * len(values))
