"""Append and delete the rows of a dataclass of arrays without holding two copies of it."""

from dataclasses import fields
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from ectopy.core.arrays import Bools, Table

BLOCK_ROWS = 1 << 15


class GrowingTable(Generic[Table]):
    """Concatenate instances of one dataclass as they arrive, each field along its first axis."""

    def __init__(self) -> None:
        self._type: type[Table] | None = None
        self._columns: list[NDArray[Any]] = []

    def append_rows(self, part: Table) -> None:
        columns = [getattr(part, field.name) for field in fields(part)]
        if not self._type:
            self._type, self._columns = type(part), [np.array(each, order="C") for each in columns]
            return
        for column, added in zip(self._columns, columns, strict=True):
            row_count = len(column)
            # The allocator remaps a large array instead of copying it. No view of it exists yet.
            column.resize((row_count + len(added), *column.shape[1:]), refcheck=False)
            column[row_count:] = added

    def take_table(self) -> Table | None:
        """Return all rows, or None if nothing was appended, and start empty again."""
        table = self._type(*self._columns) if self._type else None
        self._type, self._columns = None, []
        return table


def delete_rows(table: Table, is_deleted: Bools) -> Table:
    """Remove the rows of `is_deleted` in place, and return the result. `table` becomes invalid."""
    kept = np.flatnonzero(~is_deleted)
    columns = [getattr(table, field.name) for field in fields(table)]
    for start in range(0, len(kept), BLOCK_ROWS):
        rows = kept[start : start + BLOCK_ROWS]
        for column in columns:
            column[start : start + len(rows)] = column[rows]
    return type(table)(*(column[: len(kept)] for column in columns))
