"""Files inside other files.

A member of a zip archive has the path `export.zip/directory/ecg.csv`. Each ECG of a Withings table
is a member too: `signal.csv/ecg_2024-01-02_03-04-05.csv`. These functions accept such paths as
well as ordinary ones.
"""

import io
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from ectopy.core.errors import EctopyError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

MAX_UNPACKED_BYTES = 4 << 30  # for the files of one recording
MAX_MEMBER_COUNT = 200_000
MAX_WITHINGS_BYTES = 256 << 20
HEAD_BYTES = 4096
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")

_MODULE_BY_SIGNATURE = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_UNSAFE_NAME = re.compile(r"^/|^\w:|(^|/)\.\.(/|$)")
_COPY_BYTES = 1 << 20


def locate_on_disk(path: Path) -> Path:
    """Return the file that holds member `path`, or `path` itself if it is not a member."""
    if os.path.lexists(path):
        return path
    return next(filter(os.path.isfile, path.parents), path)


def is_file(path: Path) -> bool:
    """Return whether `path` is a regular file or an existing member."""
    if os.path.lexists(path):
        return os.path.isfile(path)  # noqa: PTH113 (unlike Path.is_file, it never raises)
    try:
        return _find_zip_member(path) is not None or _find_table_member(path) is not None
    except (EctopyError, OSError):
        return False


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """Open a regular file or a member for reading."""
    if os.path.isfile(path):  # noqa: PTH113
        with path.open("rb") as file:
            yield file
    elif member := _find_zip_member(path):
        with _translate_unpacking_errors(), member[0].open(member[1]) as member_file:
            yield cast(BinaryIO, member_file)
    elif (content := _find_table_member(path)) is not None:
        yield io.BytesIO(content)
    else:
        raise FileNotFoundError(2, "no such file", str(path))


def read_head(path: Path, size: int = HEAD_BYTES) -> bytes:
    """Return the first `size` bytes of a regular file or a member."""
    with open_binary(path) as file:
        return file.read(size)


def list_zip_members(archive: Path) -> tuple[list[str], int]:
    """Return the sorted member names, and the number omitted because they escape the archive."""
    _, members, unsafe_count = _open_zip(archive, _get_state(archive))
    return sorted(members), unsafe_count


def list_table_members(table: Path) -> list[Path]:
    """Return the ECGs of a Withings table that has several, else an empty list."""
    return [table / name for name in _split_table(table, _get_state(table))]


def find_compression(head: bytes) -> str | None:
    """Return the standard library module that decompresses a file starting with `head`."""
    matches = (module for form, module in _MODULE_BY_SIGNATURE.items() if re.match(form, head))
    return next(matches, None)


def strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def unpack_files(paths: Sequence[Path], directory: Path) -> Path:
    """Copy one recording's files into `directory`, and return the first copy.

    Only each path's last component is used, so nothing is written outside `directory`. The first
    file is decompressed if necessary, and missing files are skipped.
    """
    paths = [paths[0], *filter(is_file, paths[1:])]
    members = filter(None, map(_find_zip_member, paths))
    _validate_unpacked_size(sum(info.file_size for _, info in members))
    size = 0
    targets = [directory / strip_compression_suffix(paths[0]).name]
    targets += [directory / path.name for path in paths[1:]]
    for path, target in zip(paths, targets, strict=True):
        with ExitStack() as stack:
            source = stack.enter_context(open_binary(path))
            output = stack.enter_context(target.open("wb"))
            if path is paths[0] and (module := find_compression(read_head(path))):
                source = stack.enter_context(import_module(module).open(source))
            while block := _read_block(source):
                _validate_unpacked_size(size := size + len(block))
                output.write(block)
    return targets[0]


def _read_block(source: BinaryIO) -> bytes:
    with _translate_unpacking_errors():
        return source.read(_COPY_BYTES)


def _validate_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise EctopyError(
            f"unpacked, it is over the limit of {MAX_UNPACKED_BYTES >> 20:,} MB. "
            "Unpack it yourself, and give the unpacked file."
        )


@contextmanager
def _translate_unpacking_errors() -> Iterator[None]:
    from lzma import LZMAError
    from zipfile import BadZipFile

    try:
        yield
    except PermissionError:
        raise
    except (BadZipFile, LZMAError, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise EctopyError(
            "it cannot be unpacked: it is damaged, truncated, encrypted or compressed with an "
            "unsupported method. Copy it again, or unpack it yourself."
        ) from None


def _get_state(path: Path) -> tuple[int, ...]:
    """Return a cache key. It includes the process id, since a fork shares file positions."""
    status = locate_on_disk(path).stat()
    return status.st_size, status.st_mtime_ns, status.st_ino, os.getpid()


@lru_cache(maxsize=2)
def _open_zip(archive: Path, _state: object) -> tuple["ZipFile", dict[str, "ZipInfo"], int]:
    """Parse the central directory once, not once per member."""
    from zipfile import ZipFile

    with _translate_unpacking_errors():
        zip_file = ZipFile(archive)
    if len(zip_file.infolist()) > MAX_MEMBER_COUNT:
        raise EctopyError(
            f"the archive has {len(zip_file.infolist()):,} members, over the limit of "
            f"{MAX_MEMBER_COUNT:,}. Unpack it, and give the directory."
        )
    members, unsafe_count = {}, 0
    for info in zip_file.infolist():
        name = info.filename.replace("\\", "/")
        if _UNSAFE_NAME.search(name):
            unsafe_count += 1
        elif name and not name.endswith("/"):
            members[Path(name).as_posix()] = info
    return zip_file, members, unsafe_count


def _find_zip_member(path: Path) -> tuple["ZipFile", "ZipInfo"] | None:
    archive = locate_on_disk(path)
    if archive == path or not read_head(archive, 4).startswith(ZIP_SIGNATURES):
        return None
    zip_file, members, _ = _open_zip(archive, _get_state(archive))
    info = members.get(path.relative_to(archive).as_posix())
    return (zip_file, info) if info else None


def _find_table_member(path: Path) -> bytes | None:
    if locate_on_disk(path) == path or not is_file(path.parent):
        return None
    return _split_table(path.parent, _get_state(path.parent)).get(path.name)


@lru_cache(maxsize=1)
def _split_table(table: Path, _state: object) -> dict[str, bytes]:
    """Return a one-row table for each row of a Withings table, named after the row's date."""
    if b"wearposition" not in read_head(table).replace(b"\0", b"").lower():
        return {}
    from ectopy.formats.text.decoding import decode_text

    content = read_head(table, MAX_WITHINGS_BYTES + 1)
    if len(content) > MAX_WITHINGS_BYTES:
        raise EctopyError(f"it is over the limit of {MAX_WITHINGS_BYTES >> 20} MB. Split it.")
    lines = decode_text(content).splitlines()
    header = next((line for line in lines if "wearposition" in line.lower()), "")
    rows = [line for line in lines if len(line) > HEAD_BYTES]
    members = {}
    for number, row in enumerate(rows, 1):
        date = re.search(r"(\d{4}-\d\d-\d\d)[ T](\d\d):(\d\d):(\d\d)", row[:HEAD_BYTES])
        name = date.expand(r"ecg_\1_\2-\3-\4.csv") if date else ""
        name = name if name and name not in members else f"ecg_{number}.csv"
        members[name] = f"{header}\n{row}\n".encode()
    return members if len(members) > 1 else {}
