"""Decide which files of an upload are readable recordings."""

from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ectopy.core.errors import EctopyError, UnknownRateError
from ectopy.formats import find_recordings, read
from ectopy.formats.containers import is_file, locate_on_disk
from ectopy.formats.identification import TABLE_SUFFIXES
from ectopy.formats.recording_files import list_recording_files
from ectopy.web.beat_tables import parse_beat_table
from ectopy.web.errors import describe_error, remove_directory_prefix

_TABLE_HEAD_BYTES = 1 << 16


class RejectedFile(TypedDict):
    """A file that was not kept. `missing` names the files that would complete its recording."""

    name: str
    message: str
    missing: list[str]


def list_files(directory: Path) -> list[Path]:
    """Return all files under `directory`."""
    return sorted(path for path in directory.rglob("*") if path.is_file())


def list_disk_files(path: Path) -> set[Path]:
    """Return the existing files that hold the recording at `path`."""
    return {file for file in map(locate_on_disk, list_recording_files(path)) if file.is_file()}


def is_beat_table(path: Path) -> bool:
    """Return whether the first rows of `path` are single beats, and so not a recording."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return False
    with path.open("rb") as file:
        head = b"".join(file.readlines(_TABLE_HEAD_BYTES))
    with suppress(EctopyError):
        return len(parse_beat_table(head).values) > 0
    return False


def check_files(directory: Path) -> tuple[list[Path], list[RejectedFile]]:
    """Open each recording under `directory`, and each other file for the reason that it is none.

    Returns
    -------
    recordings
        Those that can be read, if need be once their sampling rate is given.
    rejected
        Each file that belongs to none of `recordings`, and each unreadable member of an archive.
    """
    recordings: list[Path] = []
    rejected: list[RejectedFile] = []
    checked_files: set[Path] = set()

    def check_recording(path: Path) -> None:
        directory.touch()  # keeps the scratch directory from expiring
        files = list_disk_files(path)
        checked_files.update(files)
        if (problem := _find_problem(path)) is None:
            recordings.append(path)
            return
        missing = _list_missing_files(path)
        message = remove_directory_prefix(problem, directory)
        if missing:
            message = f"{path.name} needs {', '.join(missing)}. Drop that here too."
        for file in sorted(files) if missing else [path]:
            name = file.relative_to(directory).as_posix()
            rejected.append(RejectedFile(name=name, message=message, missing=missing))

    for path in find_recordings([directory]):
        if is_file(path):
            check_recording(path)
    for file in list_files(directory):
        if file in checked_files:
            continue
        if find_recordings([file]) == [file]:
            check_recording(file)
        else:
            name = file.relative_to(directory).as_posix()
            rejected.append(RejectedFile(name=name, message=f"{name}: not needed.", missing=[]))
    return recordings, rejected


def _find_problem(path: Path) -> str | None:
    try:
        read(path)
    except UnknownRateError:
        return None
    except (EctopyError, OSError) as error:
        return describe_error(error)
    return None


def _list_missing_files(path: Path) -> list[str]:
    if path.suffix.lower() == ".dat":
        return [path.with_suffix(".hea").name]
    return [file.name for file in list_recording_files(path) if not is_file(file)]
