"""A text table's rows of column names and units."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ectopy.core.units import is_count_unit, parse_voltage_unit
from ectopy.formats.channels import is_ecg_name, is_eeg_name, is_other_signal
from ectopy.formats.signal import Channel
from ectopy.formats.tables.cells import CellKind, classify_cell
from ectopy.formats.tables.column_names import parse_column_name
from ectopy.formats.text.dialect import WHITESPACE, split_line
from ectopy.formats.text.vocabulary import has_signal_word, is_known_name, remove_unknown_words

_MAX_HEADER_LINES = 20
_PROTECTED_SPACE = "\u2002"  # stands for a space inside a name while a line is split
_CALIBRATION_FLAGS = {"CAL", "UNCAL", "RAW"}  # a row of their own in Shimmer's exports


def find_column_names(lines: Sequence[str], separator: str, width: int) -> list[Channel]:
    """Return the columns named in the `lines` above the samples, or an empty list.

    Pass each through `redact_name` before it reaches an output.
    """
    rows = [_split_names(line, separator, width) for line in lines[-_MAX_HEADER_LINES:]]
    rows = [row for row in rows if set(row) - _CALIBRATION_FLAGS and not _has_value(row)]
    units: list[str] = []
    if len(rows) > 1 and _is_unit_row(rows[-1]) and len(rows[-2]) >= width:
        units = [cell.strip("()[]") for cell in rows.pop()]
    if not rows:
        return []
    columns = _parse_row(rows[-1], units, separator, width)
    if _is_header(columns):
        return columns
    for row in reversed(rows[:-1]):  # comments may follow the names
        earlier = _parse_row(row, units, separator, width)
        if _is_header(earlier) and all(is_known_name(column.name) for column in earlier):
            return earlier
    return [Channel("", column.unit, alias=column.name) for column in columns]


def redact_name(column: Channel, index: int) -> Channel:
    """Classify `column` by its name, then remove from the name all that may be personal data."""
    if not column.name or is_known_name(column.name):
        return column
    is_ecg = is_ecg_name(column.name)
    name = remove_unknown_words(column.name) if is_ecg or is_eeg_name(column.name) else ""
    if is_ecg_name(name) != is_ecg:
        name = ""
    return replace(
        column,
        name=name or f"column {index + 1}",
        is_ecg=is_ecg,
        is_non_ecg=is_other_signal(column),
        alias=column.name,
    )


def _parse_row(names: list[str], units: list[str], separator: str, width: int) -> list[Channel]:
    """Return one Channel per column, or an empty list if `names` does not fit `width`."""
    if separator == WHITESPACE and len(names) == width - 1:  # R omits the row names' heading
        names = ["", *names]
    fits = len(names) >= width or (len(names) > 1 and any(map(is_ecg_name, names)))
    if not fits or (separator == WHITESPACE and len(names) > width):
        return []
    return list(map(parse_column_name, names, units + [""] * len(names)))


def _is_header(columns: Sequence[Channel]) -> bool:
    """Return whether a row names columns, as opposed to a title or a key and its value."""
    names = [column.name for column in columns if column.name]
    if names and all(map(is_known_name, names)):
        return True
    if len(columns) == 1 and " " in columns[0].name:
        return False
    return any(column.unit for column in columns if column.name != column.unit) or any(
        map(has_signal_word, names)
    )


def _has_value(row: Sequence[str]) -> bool:
    """Return whether a cell is a value. Columns may be named 1 and 2, but not 995 or 12:00."""
    return any(
        re.search(r"(^| )-?(\d+[.,]\d+|\d{3,})$", cell) or classify_cell(cell) is CellKind.TIMESTAMP
        for cell in row
    )


def _split_names(line: str, separator: str, width: int) -> list[str]:
    if re.match(r"\W*sep=|```", line):
        return []
    if not re.match(r"# ?[,;\t]", line):  # there, # is the name of an index column
        line = line.lstrip("#% ")
    if separator == WHITESPACE:
        inner_space = r"(?i)(?<=\w) (?=[(\[#])|(?<=\blead) |(?<=\belapsed) "
        line = re.sub(inner_space, _PROTECTED_SPACE, line)
    elif width == 1 and separator == "\t" and "," in line.rstrip(","):
        return []  # above a single column, a comma separates a key from its value
    return [cell.replace(_PROTECTED_SPACE, " ") for cell in split_line(line, separator)]


def _is_unit_row(cells: Sequence[str]) -> bool:
    units = [cell.strip("()[]") for cell in cells if classify_cell(cell) is not CellKind.MISSING]
    if any(is_ecg_name(unit) for unit in units if unit != "V"):
        return False
    return "-" in cells or any(parse_voltage_unit(unit) or is_count_unit(unit) for unit in units)
