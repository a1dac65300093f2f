"""Read tables of beats and events, as ectopy writes them or as a spreadsheet saves them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

import numpy as np

from ectopy.core.arrays import Floats, Labels
from ectopy.core.errors import EctopyError
from ectopy.formats.assemble import prefix_errors
from ectopy.formats.text.decoding import decode_text
from ectopy.formats.text.named_table import parse_named_table

# By decimal mark: the pattern of a number, with or without digit grouping, and the translation
# that makes it a Python literal.
_NUMBER_FORMATS = {
    decimal: (
        re.compile(
            rf"\+?(\d*|[1-9]\d?\d?([{group}]\d\d\d?)*[{group}]\d\d\d)([{decimal}]\d*)?(e[-+]?\d+)?",
            re.IGNORECASE,
        ),
        str.maketrans(decimal, ".", group),
    )
    for decimal, group in ((".", ", '\u2019\xa0\u202f"), (",", ". '\u2019\xa0\u202f"))
}


@dataclass(frozen=True)
class CsvTable:
    """The cells by lower-case column name, and each row's line number in the file."""

    path: Path
    columns: dict[str, list[str]]
    line_numbers: list[int]

    def parse_choices(self, name: str, choices: Collection[str]) -> Labels:
        """Return column `name`, whose cells must be among `choices` in any letter case."""
        spelling = {choice.casefold(): choice for choice in choices}
        values = [spelling.get(cell.casefold(), "") for cell in self.columns[name]]
        if not all(values):
            raise self.build_error(name, values.index(""), f"Give one of {', '.join(choices)}.")
        return np.array(values, str)

    def parse_numbers(self, name: str, is_integer: bool = False) -> Floats:
        """Return column `name` as non-negative numbers.

        Where both decimal marks fit, as in 1,234, the mark groups digits if `is_integer`, and
        starts the fraction otherwise.
        """
        readings = [_parse_cells(self.columns[name], decimal) for decimal in _NUMBER_FORMATS]
        validity = [np.isfinite(v) & ((v.round() == v) | (not is_integer)) for v in readings]
        complete = [v for v, is_valid in zip(readings, validity, strict=True) if is_valid.all()]
        if not complete:
            row = max(int(is_valid.argmin()) for is_valid in validity)
            expected = "integer" if is_integer else "number"
            raise self.build_error(name, row, f"Give a non-negative {expected}.")
        return (max if is_integer else min)(complete, key=np.sum)

    def build_error(self, name: str, row: int, fix: str) -> EctopyError:
        cell, line = self.columns[name][row][:30], self.line_numbers[row]
        return EctopyError(f"{self.path}: line {line} has {cell!r} for {name}. {fix}")


def read_csv_table(
    path: Path, *required: Collection[str], allow_single_column: bool = False
) -> CsvTable:
    """Read the table under the first line that names a column from each of `required`.

    With `allow_single_column`, a file without such a line may hold one number a line, under any
    title. Its column is named ``value``.
    """
    with prefix_errors(path):
        content = path.read_bytes()
        try:
            table = parse_named_table(content, *required)
        except EctopyError:
            if allow_single_column and (column := _parse_single_column(path, content)):
                return column
            raise
    return CsvTable(path, table.get_columns(), table.line_numbers)


def _parse_single_column(path: Path, content: bytes) -> CsvTable | None:
    """Return the lines under any title, if the first of them is one number."""
    lines = enumerate((line.strip(' \t",;') for line in decode_text(content).splitlines()), 1)
    rows = list(dropwhile(lambda row: not row[1][:1].isdigit(), lines))
    if not rows or not re.fullmatch(r"\d+([.,]\d+)?(e[-+]?\d+)?", rows[0][1], re.IGNORECASE):
        return None
    cells = {line_number: cell for line_number, cell in rows if cell}
    return CsvTable(path, {"value": list(cells.values())}, list(cells))


def _parse_cells(cells: list[str], decimal: str) -> Floats:
    """Return the cells as numbers with this decimal mark, and NaN for the others."""
    pattern, translation = _NUMBER_FORMATS[decimal]
    return np.array(
        [
            float(cell.translate(translation))
            if pattern.fullmatch(cell) and re.match(r"\+?[.,]?\d", cell)
            else np.nan
            for cell in cells
        ]
    )
