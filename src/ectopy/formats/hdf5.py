"""HDF5 files, including MATLAB 7.3, through h5py. Links to other files are not followed."""

import io
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.formats.input_file import InputFile
from ectopy.formats.libraries import import_extra, translate_library_errors
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.file_array import FileArray
from ectopy.formats.tables.variables import Array, convert_variables

MAX_OBJECT_COUNT = 10_000

_MAX_TEXT_LENGTH = 1 << 16
_HEAP_SIGNATURE = b"GCOL\1"
_HEAP_ENTRY = struct.Struct(
    "<H6xQ"
)  # an object's index and size; the heap's header has this length


class _HeapCheckedFile(io.FileIO):
    """A file that rejects a damaged global heap, on which the HDF5 library loops forever."""

    def readinto(self, buffer: Any, /) -> int:
        start = self.tell()
        if self.read(len(_HEAP_SIGNATURE)) == _HEAP_SIGNATURE:
            self._validate_heap(start)
        self.seek(start)
        view, filled = memoryview(buffer), 0
        while filled < len(view) and (count := super().readinto(view[filled:])):
            filled += count  # one call reads at most 2 GB
        return filled

    def _read_entry(self, position: int) -> tuple[int, int]:
        self.seek(position)
        return _HEAP_ENTRY.unpack(self.read(_HEAP_ENTRY.size))

    def _validate_heap(self, start: int) -> None:
        position, stop = start + _HEAP_ENTRY.size, start + self._read_entry(start)[1]
        while position + _HEAP_ENTRY.size <= stop:
            index, size = self._read_entry(position)
            # Index 0 is the free space, whose size includes its own header.
            step = _HEAP_ENTRY.size + -(-size // 8) * 8 if index else size
            if not 0 < step <= stop - position:
                raise ValueError(f"a global heap object has size {size}")
            position += step


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    h5py = import_extra("h5py", "HDF5")
    input_file = InputFile(path)
    variables: dict[str, Array] = {}

    def is_contiguous(dataset: Any) -> bool:
        """Return whether the file holds `dataset` in one piece, as NumPy would lay it out."""
        if dataset.dtype.kind not in "iuf" or (offset := dataset.id.get_offset()) is None:
            return False
        is_standard_type = dataset.id.get_type().equal(h5py.h5t.py_create(dataset.dtype))
        return bool(is_standard_type and 0 < offset <= input_file.size - dataset.nbytes)

    def add_object(name: str, item: Any) -> None:
        if len(variables) > MAX_OBJECT_COUNT:
            raise EctopyError(
                f"it holds over {MAX_OBJECT_COUNT:,} datasets and attributes. "
                "Save one recording per file."
            )
        for key in item.attrs:
            with suppress(OSError, TypeError):  # a type that h5py cannot convert
                variables[f"{name}/{key}".lstrip("/")] = np.asarray(item.attrs[key])
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            if item.external or item.is_virtual:
                raise EctopyError("it refers to data in other files. Save it as a single file.")
            if item.attrs.get("MATLAB_class") == b"char" and item.size < _MAX_TEXT_LENGTH:
                variables[name] = _decode_matlab_text(item[()])
            elif is_contiguous(item):
                variables[name] = FileArray(
                    input_file, item.id.get_offset(), item.shape, item.dtype
                )
            else:
                variables[name] = item

    with translate_library_errors("HDF5"), _HeapCheckedFile(path) as raw, h5py.File(raw) as file:
        add_object("", file)
        file.visititems(add_object)
        return convert_variables(variables, request)


def _decode_matlab_text(codes: Any) -> Array:
    """Convert a MATLAB char matrix, stored transposed as UTF-16 code units, to one string a row."""
    return np.array(["".join(map(chr, row)) for row in np.atleast_2d(codes).T])
