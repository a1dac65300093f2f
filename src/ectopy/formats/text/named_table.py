"""Tables with a header row of known column names, such as beats.csv and cohort.csv."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from ectopy.core.errors import EctopyError
from ectopy.formats.text.decoding import decode_text
from ectopy.formats.text.dialect import detect_separator, split_line

MAX_TITLE_LINES = 30


@dataclass(frozen=True)
class NamedTable:
    """The header's cells as written, the non-empty rows, and each row's 1-based line number.

    Cells are stripped, and every row has at least as many cells as `names`.
    """

    names: list[str]
    rows: list[list[str]]
    line_numbers: list[int]

    def get_columns(self) -> dict[str, list[str]]:
        """Return the cells by normalized column name. The first of duplicate names is used."""
        columns: dict[str, list[str]] = {}
        for index, name in enumerate(self.names):
            columns.setdefault(normalize_column_name(name), [row[index] for row in self.rows])
        return columns


def normalize_column_name(name: str) -> str:
    """Return `name` in snake case: `time_s` for `Time (s)`."""
    return re.sub(r"\W+", "_", name.casefold()).strip("_")


def parse_named_table(content: bytes, *required: Collection[str]) -> NamedTable:
    """Parse a table in any encoding and with any separator, skipping lines above its header.

    Parameters
    ----------
    content
        The file's bytes.
    required
        Sets of normalized column names. The header is the first line with a name from each set.

    Raises
    ------
    EctopyError
        If there is no such line. The message does not include the file's path.
    """
    file = io.StringIO(decode_text(content), newline="")
    for header_number, line in enumerate(islice(file, MAX_TITLE_LINES), 1):
        separator = detect_separator([line.strip("\r\n")])
        names = split_line(line.strip("\r\n"), separator)
        normalized = set(map(normalize_column_name, names))
        if not all(normalized.intersection(choices) for choices in required):
            continue
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        rows, line_numbers = [], []
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    rows.append(cells + [""] * (len(names) - len(cells)))
                    line_numbers.append(header_number + reader.line_num)
        except csv.Error as error:
            raise EctopyError(f"it is not valid CSV ({error}). Save it again as CSV.") from error
        return NamedTable(names, rows, line_numbers)
    expected = "; ".join(" or ".join(choices) for choices in required)
    raise EctopyError(f"no header row has the columns {expected}. Restore that row.")
