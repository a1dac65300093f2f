"""Classification of a table's cells. The string patterns are valid for both `re` and polars."""

import re
from enum import Enum, auto
from functools import lru_cache

PADDING = " \t'\"\0\u00a0\ufeff"
MISSING_PATTERN = r"(?i)^([-+]?(nan|inf|infinity)|n/?a|<na>|null|none|-+|\?|\.|#[a-z/0]+[!?]?)?$"
# Digits and punctuation only: a number, possibly in an unsupported notation.
NUMERIC_PATTERN = r"^[^A-Za-z]*\d[^A-Za-z]*$"
CLOCK_TIME_PATTERN = r"(?i)(?:(\d+):)?(\d+):(\d\d?(?:[.,]\d*)?)(?:\s*([ap])m)?"

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}")
_MAX_VALUE_LENGTH = 64


class CellKind(Enum):
    MISSING = auto()
    NUMBER = auto()
    TIMESTAMP = auto()  # a clock time, with or without a date
    TEXT = auto()


@lru_cache(maxsize=4096)
def classify_cell(cell: str) -> CellKind:
    if len(cell) > _MAX_VALUE_LENGTH:
        return CellKind.TEXT
    if _NUMBER.fullmatch(cell):
        return CellKind.NUMBER
    if re.match(MISSING_PATTERN, cell):
        return CellKind.MISSING
    if ":" in cell:
        is_mostly_digits = sum(map(str.isalpha, cell)) < sum(map(str.isdigit, cell))
        is_timestamp = is_mostly_digits and re.search(CLOCK_TIME_PATTERN, cell)
        return CellKind.TIMESTAMP if is_timestamp else CellKind.TEXT
    is_numeric = re.match(NUMERIC_PATTERN, cell) and not _DATE.fullmatch(cell)
    return CellKind.NUMBER if is_numeric else CellKind.TEXT


def parse_number(cell: str) -> float:
    """Return a cell's value, with either decimal mark, or NaN if it is not a plain number."""
    return float(cell.replace(",", ".").replace("−", "-") if _NUMBER.fullmatch(cell) else "nan")
