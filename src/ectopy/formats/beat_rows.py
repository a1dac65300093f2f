"""Tables with one beat per row: its samples, and optionally its class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.errors import EctopyError
from ectopy.formats.assemble import prefix_errors
from ectopy.formats.text.decoding import decode_text
from ectopy.formats.text.dialect import WHITESPACE, detect_separator

MAX_BYTES = 1 << 30  # Kaggle's training file has 392 MB
LABELS = "NSVFQ"

_HEAD_LINES = 30
_MAX_EXTRA_COLUMNS = 2  # an index and a class
_MAX_MAGNITUDE = 1e30


@dataclass(frozen=True)
class BeatRows:
    """`values` has shape (rows, width). `label` is 0 to 4 per row, or None without that column."""

    values: Floats
    label: Ints | None


def read_beat_rows(path: Path, *widths: int) -> BeatRows:
    """Read a file with `parse_beat_rows`. Errors start with `path`."""
    with prefix_errors(path):
        if path.stat().st_size > MAX_BYTES:
            raise EctopyError(f"it is over the limit of {MAX_BYTES >> 20} MB. Split it.")
        return parse_beat_rows(path.read_bytes(), *widths)


def parse_beat_rows(content: bytes, *widths: int) -> BeatRows:
    """Parse rows of one of `widths` samples. A title, a header and an index column are skipped."""
    text = decode_text(content).replace('"', "").replace("−", "-")
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if re.search(r"\w", line)]
    head = [line for _, line in lines[:_HEAD_LINES]]
    separator = detect_separator(head)
    counts = [len(_split_cells(line, separator)) for line in head]
    width_by_count = {
        width + extra: width for width in widths[::-1] for extra in range(_MAX_EXTRA_COLUMNS + 1)
    }
    matching = [count for count in counts if count in width_by_count]
    count = max(reversed(matching or counts), key=counts.count, default=0)
    if (width := width_by_count.get(count)) is None:
        expected = " or ".join(map(str, widths))
        raise EctopyError(
            f"its rows hold {count} values, not {expected}. Give a table with one beat per row."
        )
    rows = _skip_header((number, _split_cells(line, separator)) for number, line in lines)
    parsed = [_parse_row(number, cells, count, separator) for number, cells in rows]
    if not parsed:
        raise EctopyError("it has a header and no rows. Export the beats again.")
    table = np.array(parsed, np.float32)
    line_numbers = [number for number, _ in lines[-len(table) :]]
    if count > width and _is_index_column(table[:, 0], count == width + _MAX_EXTRA_COLUMNS):
        table = table[:, 1:]
    if table.shape[1] == width:
        return BeatRows(table, None)
    has_class = np.isin(table[:, width], range(len(LABELS))) & (table.shape[1] == width + 1)
    if not has_class.all():
        raise EctopyError(
            f"line {line_numbers[has_class.argmin()]:,} has more than {width} values and a class. "
            f"Give the class last, as 0 to 4 or as one of {', '.join(LABELS)}."
        )
    return BeatRows(table[:, :width], table[:, width].astype(int))


def _split_cells(line: str, separator: str) -> list[str]:
    """Split an unquoted line. `dialect.split_line` also strips each cell, which is too slow."""
    return (
        line.split() if separator == WHITESPACE else line.rstrip(f"{separator} ").split(separator)
    )


def _skip_header(rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    for number, cells in rows:
        filled = [cell.strip() for cell in cells if cell.strip()]
        text_count = sum(not re.fullmatch(r"[-+.,\deE]+|[NSVFQ]", cell, re.I) for cell in filled)
        # pandas names columns by their indices.
        is_numbered = len(filled) > 5 and filled[:5] in (list("01234"), list("12345"))
        if text_count < len(filled) / 2 and not is_numbered:
            yield number, cells
            yield from rows


def _parse_row(number: int, cells: Sequence[str], count: int, separator: str) -> Floats:
    if len(cells) != count:
        raise EctopyError(
            f"line {number:,} has {len(cells)} values, and the others have {count}. "
            "Correct or remove it."
        )
    cells = [cell.replace(",", ".") for cell in cells] if separator != "," else list(cells)
    if (letter := cells[-1].strip().upper()) in list(LABELS):
        cells[-1] = str(LABELS.index(letter))
    try:
        values = np.array(cells, np.float64)
        if (np.abs(values) < _MAX_MAGNITUDE).all():
            return values.astype(np.float32)
    except ValueError:
        pass
    raise EctopyError(
        f"line {number:,} has a value that is not a finite number. Correct or remove it."
    )


def _is_index_column(column: Floats, is_expected: bool) -> bool:
    """Return whether `column` holds unique integers. A beat's first value is often 1."""
    is_unique_integer = (column % 1 == 0).all() and len(np.unique(column)) == len(column)
    return bool(is_unique_integer and (is_expected or len(column) > 2))
