"""Write and read numeric CSV tables by column.

Writing uses numpy alone: importing polars would take longer than analysing a short recording, and
formatting a day's beats row by row in Python takes several times as long.
"""

import csv
import io
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

_CHUNK_ROWS = 10_000
_PADDING = b"\0"


class Column(NamedTuple):
    """Numbers to write with `decimals` digits after the point, or ASCII identifiers.

    A number that is not finite is written as an empty cell.
    """

    values: NDArray[Any]
    decimals: int = 0


def write_columns(path: Path, columns: Mapping[str, Column]) -> None:
    """Write equally long `columns` as a UTF-8 CSV file with a header row."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(columns)
    row_count = len(next(iter(columns.values())).values)
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for start in range(0, row_count, _CHUNK_ROWS):
            blocks = []
            comma = np.full((1, min(_CHUNK_ROWS, row_count - start)), ord(","), np.uint8)
            # Adjacent columns of one type are formatted together, since each call has a fixed cost.
            for (_, decimals), group in groupby(
                columns.values(), lambda column: (column.values.dtype, column.decimals)
            ):
                parts = [column.values[start : start + _CHUNK_ROWS] for column in group]
                cells = _format_cells(np.concatenate(parts), decimals)
                for column_cells in cells.reshape(len(cells), len(parts), -1).swapaxes(0, 1):
                    blocks += [column_cells, comma]
            characters = np.concatenate(blocks)
            characters[-1] = ord("\n")
            file.write(characters.T.tobytes().translate(None, _PADDING))


def read_columns(path: Path, types: Mapping[str, type]) -> "pl.DataFrame":
    """Read a CSV file whose columns have `types`, where listed, and are float otherwise.

    Raises
    ------
    ValueError
        If a cell does not have its column's type.
    """
    import polars as pl

    content = path.read_bytes()
    names = next(csv.reader([content.partition(b"\n")[0].decode("utf-8-sig").rstrip("\r")]))
    schema = pl.Schema({name: types.get(name, float) for name in names})
    try:
        return pl.read_csv(content, schema=schema)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path.name} has unexpected columns or values") from error


def require_columns(table: "pl.DataFrame", names: Iterable[str], path: Path) -> None:
    """Raise ValueError if `table`, which was read from `path`, lacks one of `names`."""
    if missing_names := [name for name in names if name not in table.columns]:
        raise ValueError(f"{path.name} lacks the column {missing_names[0]}")


def _format_cells(values: NDArray[Any], decimals: int) -> NDArray[np.uint8]:
    """Return (width, rows) ASCII codes, in which unused positions hold 0."""
    if values.dtype.kind == "U":
        return np.ascontiguousarray(values)[:, None].view(np.uint32).astype(np.uint8).T
    if values.dtype.kind == "O":
        return np.array(values.tolist(), bytes)[:, None].view(np.uint8).T
    is_finite = np.isfinite(values)
    scaled = np.rint(np.where(is_finite, values, 0) * np.float64(10**decimals))
    maximum = int(np.abs(scaled).max())
    remainder = np.abs(scaled).astype(np.min_scalar_type(maximum))
    characters = []  # from the last digit to the sign
    for exponent in range(max(len(str(maximum)), decimals + 1)):
        quotient = remainder // 10
        digit = (remainder - quotient * 10).astype(np.uint8) + ord("0")
        characters.append(digit if exponent <= decimals else digit * (remainder > 0))
        if exponent == decimals - 1:
            characters.append(np.full(len(values), ord("."), np.uint8))
        remainder = quotient
    if (is_negative := scaled < 0).any():
        characters.append(is_negative * np.uint8(ord("-")))
    return np.asarray(np.array(characters[::-1]) * is_finite)
