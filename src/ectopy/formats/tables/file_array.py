"""An uncompressed array inside a file, whose columns are read a slice at a time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ectopy.formats.input_file import InputFile


class FileArray:
    """A C-ordered array at byte `offset`. Its longest axis is time; any other is the columns."""

    def __init__(
        self, file: InputFile, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self.file, self.offset, self.shape, self.dtype = file, offset, shape, dtype
        self._last_read: tuple[tuple[int, int], NDArray[Any]] | None = None

    def __getitem__(self, key: tuple[()], /) -> NDArray[Any]:
        return self.read_values(0, math.prod(self.shape)).reshape(self.shape)

    def read_values(self, first: int, count: int) -> NDArray[Any]:
        """Return a flat range. The last one is cached, since interleaved columns share it."""
        last_read = self._last_read
        if not last_read or last_read[0] != (first, count):
            size = self.dtype.itemsize
            values = self.file.read_bytes(self.offset + first * size, count * size).view(self.dtype)
            self._last_read = last_read = (first, count), values
        return last_read[1]

    def list_columns(self) -> list["FileColumn"]:
        return [
            FileColumn(self, index) for index in range(math.prod(self.shape) // max(self.shape))
        ]


@dataclass(frozen=True)
class FileColumn:
    array: FileArray
    index: int

    def __len__(self) -> int:
        return max(self.array.shape)

    def __getitem__(self, rows: slice, /) -> NDArray[Any]:
        start, stop, _ = rows.indices(len(self))
        sizes = [size for size in self.array.shape if size != 1]
        if sizes[0] < len(self):  # (columns, time)
            return self.array.read_values(self.index * len(self) + start, stop - start)
        width = math.prod(sizes[1:])
        return self.array.read_values(start * width, (stop - start) * width)[self.index :: width]
