"""Bytes to text, for every table that ectopy reads."""

import io
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

HEAD_BYTES = 64 << 10

# A table has too few letters to identify a legacy code page, so Windows-1252 and Latin-1 stand
# for all of them: digits and separators are the same in each.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "latin_1"]
_CODE_UNIT_BYTES = 4  # a multiple of every encoding's code unit


def decode_text(content: bytes) -> str:
    """Decode a whole file, without its byte order mark. Line endings are left unchanged."""
    return content.decode(_detect_encoding(content), "replace").removeprefix("\ufeff")


def open_text(file: BinaryIO) -> TextIO:
    """Wrap a seekable binary file as text with universal newlines, detected from its first 64 kB.

    Closing the result closes `file`.
    """
    head = file.read(HEAD_BYTES)
    file.seek(0)
    size = len(head)
    if size == HEAD_BYTES:  # end the sample on an ASCII byte, so that no character is split
        while size and head[size - 1] >= 0x80:
            size -= _CODE_UNIT_BYTES
    return io.TextIOWrapper(file, _detect_encoding(head[:size]), "replace")


def _detect_encoding(content: bytes) -> str:
    # Punctuation counts as decoding noise, whose ratio is below 2 for any table.
    match = from_bytes(content, threshold=2, cp_isolation=_ENCODINGS).best()
    return match.encoding if match else "utf_8"
