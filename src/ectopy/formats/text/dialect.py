"""A table's dialect: its separator, and whether commas are decimal marks."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.formats.tables.cells import PADDING

WHITESPACE = " "

_MAX_SAMPLED_LINES = 400
_MAX_SAMPLED_CHARACTERS = 4096
_INTEGER = re.compile(r"[-+−]?\d{1,15}")
_INDEX_RISING_FRACTION = 0.9
_MIN_DISTINCT_FRACTIONS = 20  # a column with fewer distinct values is a marker
_MIN_FRACTION_JUMP = 0.2  # mean jump at a carry, relative to the largest fractional part


def detect_separator(lines: Sequence[str]) -> str:
    """Return the separator of the numeric lines, or of all `lines` if none is numeric.

    A single column gives a tab, and runs of spaces give `WHITESPACE`.
    """
    sampled = [
        re.sub(r'"[^"]*"', "0", line)[:_MAX_SAMPLED_CHARACTERS].strip(" ")
        for line in lines[:: len(lines) // _MAX_SAMPLED_LINES + 1]
    ]
    numeric = [
        row for row in sampled if len(re.findall(r"\d", row)) * 2 > len(re.findall(r"[^\W\d]", row))
    ]
    rows = numeric or sampled

    def is_in_majority(pattern: str) -> bool:
        return sum(bool(re.search(pattern, row)) for row in rows) * 2 > len(rows)

    for separator in "\t;|":
        if is_in_majority(re.escape(separator)):
            return separator
    # In `0,5 1,5` the commas are decimal marks.
    has_spaced_cells = bool(numeric) and is_in_majority(r"^[^ ]*[^ ,]( +[^ ,][^ ]*)+$")
    if has_spaced_cells and not is_in_majority(r", |:.*,|\..*,|,\S*,"):
        return WHITESPACE
    return "," if is_in_majority(",") else WHITESPACE if is_in_majority(" ") else "\t"


def split_line(line: str, separator: str) -> list[str]:
    """Return the unquoted, stripped cells of `line`, without trailing empty cells."""
    if separator == WHITESPACE:
        line = line.replace("\t", " ").strip()
    cells = line.split(separator)
    if ('"' in line or separator == WHITESPACE) and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip(PADDING) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def has_split_decimals(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether splitting `rows` at commas divided numbers such as `-66,502` in two."""
    if not all(_INTEGER.fullmatch(cell) for row in rows for cell in row[-2:] if cell):
        return False
    for column in range(1, max(map(len, rows))):
        pairs = [
            (row[column - 1], row[column])
            for row in rows
            if len(row) > column and all(map(_INTEGER.fullmatch, row[column - 1 : column + 1]))
        ]
        if len(pairs) > 1 and _is_fractional_part(*zip(*pairs, strict=True)):
            return True
    return False


def _is_fractional_part(left_cells: Sequence[str], right_cells: Sequence[str]) -> bool:
    """Return whether `right_cells` hold the decimal digits of the integers in `left_cells`."""
    if not all(cell.isdecimal() for cell in right_cells):
        return False
    integers = np.array([cell.replace("−", "-") for cell in left_cells], float)
    fractions = np.array(right_cells, float)
    if (np.diff(integers) > 0).mean() > _INDEX_RISING_FRACTION:
        return False
    is_left_padded, is_right_padded = (
        any(re.match(r"0\d", cell) for cell in cells) for cells in (left_cells, right_cells)
    )
    if {"-0", "−0"} & set(left_cells) or (is_right_padded and not is_left_padded):
        return True
    if len(set(right_cells)) < _MIN_DISTINCT_FRACTIONS:
        return False
    # A fractional part jumps when the integer part changes; an independent column does not.
    jumps = np.abs(np.diff(fractions))[np.diff(integers) != 0]
    if not len(jumps):
        raise EctopyError(
            f"`{left_cells[-1]},{right_cells[-1]}` may be two columns or one number with a "
            "decimal comma. Add a row of column names."
        )
    return bool(jumps.mean() > _MIN_FRACTION_JUMP * fractions.max())


def reject_thousands_separators(cells: Sequence[str]) -> None:
    """Raise EctopyError if a column mixes values such as `995` with `1,011` or `1.011`."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    is_grouped = all(re.fullmatch(r"[-−]?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in marked)
    if marked and is_grouped and any(re.fullmatch(r"[-−]?\d{3}", cell) for cell in cells):
        raise EctopyError(
            f"`{marked[-1]}` seems to have a thousands separator. Save the numbers without one."
        )
