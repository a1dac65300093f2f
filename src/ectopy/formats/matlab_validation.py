"""Validation of a MATLAB 5 file's structure. SciPy's parser crashes the process on a damaged one.

After a 128-byte header, the file is a tree of elements, each a (type, size) tag and its data.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from ectopy.formats.tables.columns import MAX_LOADED_BYTES, validate_loaded_size

_HEADER_BYTES, _TAG_BYTES = 128, 8
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
_CHAR_CLASS, _SPARSE_CLASS, _NUMERIC_CLASSES = 4, 5, range(6, 16)
_COMPLEX_FLAG = 0x800


def validate_matlab_file(file: BinaryIO) -> BinaryIO:
    """Return `file` at its start, or a decompressed copy. Raise ValueError if it is damaged."""
    header = file.read(_HEADER_BYTES)
    size = file.seek(0, io.SEEK_END)
    validate_loaded_size(size)
    # SciPy parses any other file as version 4 or rejects it, both in Python.
    if 0 not in header[:4] and 1 in header[124:126]:
        order = "<" if header.endswith(b"IM") else ">"
        elements = list(_iterate_elements(file, order, _HEADER_BYTES, size))
        if any(kind == _COMPRESSED for kind, _, _ in elements):
            file = _decompress_elements(file, header, elements)
            size = file.seek(0, io.SEEK_END)
        for kind, start, stop in _iterate_elements(file, order, _HEADER_BYTES, size):
            if kind != _MATRIX:
                raise ValueError(f"a variable has element type {kind}")
            _validate_matrix(file, order, start, stop)
    file.seek(0)
    return file


def _iterate_elements(
    file: BinaryIO, order: str, start: int, stop: int
) -> Iterator[tuple[int, int, int]]:
    """Yield the type and the data's byte range of each element between `start` and `stop`."""
    while start < stop:
        file.seek(start)
        kind, size = struct.unpack(f"{order}2I", file.read(_TAG_BYTES))
        if kind >> 16:  # up to 4 bytes of data are packed into the tag
            yield kind & 0xFFFF, start + 4, start + 4 + (kind >> 16)
            start += _TAG_BYTES
            continue
        start += _TAG_BYTES
        if start + size > stop:
            raise ValueError(f"an element of {size} bytes exceeds its parent")
        yield kind, start, start + size
        start += size if kind == _COMPRESSED else -(-size // _TAG_BYTES) * _TAG_BYTES


def _decompress_elements(
    file: BinaryIO, header: bytes, elements: list[tuple[int, int, int]]
) -> BinaryIO:
    parts, size = [header], 0
    for kind, start, stop in elements:
        file.seek(start if kind == _COMPRESSED else start - _TAG_BYTES)
        content = file.read(stop - file.tell())
        if kind == _COMPRESSED:
            content = zlib.decompressobj().decompress(content, MAX_LOADED_BYTES - size + 1)
        validate_loaded_size(size := size + len(content))
        parts.append(content)
    return io.BytesIO(b"".join(parts))


def _validate_matrix(file: BinaryIO, order: str, start: int, stop: int) -> None:
    """Check that a matrix has exactly the data elements that its class and flags imply."""
    if start == stop:
        return
    elements = list(_iterate_elements(file, order, start, stop))
    kinds, sizes = [kind for kind, _, _ in elements], [last - first for _, first, last in elements]
    file.seek(start + _TAG_BYTES)
    (flags,) = struct.unpack(f"{order}I", file.read(4))
    matrix_class, part_count = flags & 0xFF, 2 if flags & _COMPLEX_FLAG else 1
    is_valid = elements[0][1:] == (start + _TAG_BYTES, start + 2 * _TAG_BYTES)
    if matrix_class in (_CHAR_CLASS, _SPARSE_CLASS, *_NUMERIC_CLASSES):
        data_count = {_CHAR_CLASS: 1, _SPARSE_CLASS: 2 + part_count}.get(matrix_class, part_count)
        # The flags, at least two dimensions and the name precede the data.
        is_valid &= len(kinds) == 3 + data_count and sizes[1] >= 8 and _MATRIX not in kinds
    if not is_valid or not _DATA_TYPES.issuperset(set(kinds) - {_MATRIX}):
        raise ValueError(f"a matrix of class {matrix_class} has element types {kinds[:8]}")
    for kind, first, last in elements:
        if kind == _MATRIX:
            _validate_matrix(file, order, first, last)
