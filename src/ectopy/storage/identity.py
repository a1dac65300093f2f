"""Identify an input by its path and by its content."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import xxhash

from ectopy.core.errors import sanitize_text
from ectopy.formats.containers import is_file, locate_on_disk, open_binary, strip_compression_suffix
from ectopy.formats.recording_files import (
    METADATA_SUFFIXES,
    list_recording_files,
    open_signal_files,
)

PREFIX_BYTES = 1 << 16
PREFIX_ID_LENGTH = 12
_USUAL_SIGNAL_SUFFIXES = (".dat", ".mat")
_HASH_LENGTH = 16
_BLOCK_BYTES = 1 << 18


def get_input_stem(path: Path) -> str:
    """Return the name of the recording at `path`: its printable file name without suffixes."""
    return sanitize_text(strip_compression_suffix(path).stem)


def compute_short_hash(content: bytes) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of `content`."""
    return hashlib.sha256(content).hexdigest()[:_HASH_LENGTH]


def compute_source_id(path: Path) -> str:
    """Return a hash of the resolved `path`, which distinguishes inputs without storing paths."""
    return compute_source_ids([path])[0]


def compute_source_ids(paths: Iterable[Path]) -> list[str]:
    """Return `compute_source_id` of each path, resolving each parent directory once."""
    resolve_directory = cache(os.path.realpath)

    def resolve_path(path: str) -> str:
        directory, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):  # noqa: PTH114 (never raises)
            return os.path.realpath(path)
        return os.path.join(resolve_directory(directory), name)  # noqa: PTH118

    return [compute_short_hash(os.fsencode(resolve_path(str(path)))) for path in paths]


def compute_file_stamp(path: Path) -> str:
    """Return a hash of the size and modification time of each existing file of a recording."""
    return _compute_stamp(map(locate_on_disk, list_recording_files(path)))


def has_file_stamp(path: Path, stamp: str) -> bool:
    """Return whether `compute_file_stamp` of `path` is `stamp`.

    A WFDB record's usual signal file is tried first, as parsing its header is much slower.
    """
    stem, suffix = os.path.splitext(path)  # noqa: PTH122 (pathlib is slower)
    for signal_suffix in _USUAL_SIGNAL_SUFFIXES if suffix == ".hea" else ():
        signal_file = stem + signal_suffix
        if os.path.exists(signal_file) and _compute_stamp([path, signal_file]) == stamp:  # noqa: PTH110
            return True
    return compute_file_stamp(path) == stamp


def compute_prefix_id(path: Path) -> str:
    """Return a hash of the first 64 kB of a recording's signal; empty if it has no file."""
    for file in open_signal_files(path):
        return compute_short_hash(file.read(PREFIX_BYTES))[:PREFIX_ID_LENGTH]
    return ""


def compute_content_id(path: Path) -> str:
    """Return the id of a recording's content, which does not depend on its path.

    The id is `compute_prefix_id` followed by a hash of all signal bytes, so most other recordings
    are excluded after reading 64 kB. Format version 1 stored the prefix id alone. A WFDB header is
    not hashed, so correcting it keeps the recording's edits.
    """
    digest = xxhash.xxh3_64()  # SHA-256 would add 0.1 to 0.3 s to a 24 h recording
    prefix_id = ""
    for file in open_signal_files(path):
        block = file.read(PREFIX_BYTES)
        prefix_id = prefix_id or compute_short_hash(block)[:PREFIX_ID_LENGTH]
        while block:
            digest.update(block)
            block = file.read(_BLOCK_BYTES)
    return prefix_id + digest.hexdigest()


def compute_header_id(path: Path) -> str:
    """Return a hash of a recording's header files, which `compute_content_id` leaves out."""
    headers = []
    for header_path in list_recording_files(path):
        if header_path.suffix.lower() in METADATA_SUFFIXES and is_file(header_path):
            with open_binary(header_path) as file:
                headers.append(file.read())
    return compute_short_hash(b"".join(headers))


def _compute_stamp(files: Iterable[Path | str]) -> str:
    stamps = []
    for file in files:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.stat(file)  # noqa: PTH116
            stamps.append((status.st_size, status.st_mtime_ns))
    return compute_short_hash(repr(stamps).encode())
