"""The files that together hold one recording."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import BinaryIO

from ectopy.core.errors import EctopyError
from ectopy.formats.containers import is_file, open_binary, read_head
from ectopy.formats.wfdb_header import read_header_if_valid, validate_file_name

HEADER_SUFFIXES = (".hea", ".vhdr", ".set", ".fif")  # of files that may refer to other files
METADATA_SUFFIXES = (".hea", ".vhdr", ".vmrk")  # of files that hold no samples

_BRAINVISION_HEAD_BYTES = 1 << 16


def list_recording_files(path: Path) -> list[Path]:
    """Return `path`, then the other files of its recording. Some of them may be missing."""
    suffix = path.suffix.lower()
    companions: list[Path] = []
    if suffix == ".hea":
        companions = _list_wfdb_files(path)
    elif suffix == ".vhdr":
        with suppress(EctopyError, OSError):  # `read` reports these
            companions = list_brainvision_files(path)
    elif suffix == ".set":
        companions = [path.with_suffix(".fdt")]
    elif suffix == ".fif":  # a large recording continues in name-1.fif, name-2.fif, ...
        companions = list(
            takewhile(is_file, (path.with_stem(f"{path.stem}-{n}") for n in count(1)))
        )
    return list(dict.fromkeys([path, *companions]))


def open_signal_files(path: Path) -> Iterator[BinaryIO]:
    """Open in turn each existing file that holds the recording's samples.

    A header that has separate signal files is omitted, unless those files are missing. Each file
    is closed when the next is requested.
    """
    files = list(filter(is_file, list_recording_files(path)))
    for file in [file for file in files if file.suffix.lower() not in METADATA_SUFFIXES] or files:
        with open_binary(file) as stream:
            yield stream


def list_brainvision_files(header: Path) -> list[Path]:
    """Return the data file and the marker file that a BrainVision header names."""
    from ectopy.formats.text.decoding import decode_text

    text = decode_text(read_head(header, _BRAINVISION_HEAD_BYTES))
    names = re.findall(r"(?im)^\s*(?:Data|Marker)File *[=:] *(\S.*?)\s*$", text)
    for name in names:
        validate_file_name(name)
    return [header.with_name(name) for name in names]


def _list_wfdb_files(path: Path) -> list[Path]:
    if not (header := read_header_if_valid(path)):
        return []
    segments = [path.parent / f"{record}.hea" for record, _ in header.segments]
    headers = [header, *filter(None, map(read_header_if_valid, segments))]
    return segments + [path.parent / signal.file for each in headers for signal in each.signals]
