"""Replace the files of a result directory atomically, without losing a user's changes.

New files are written to `.staging`. Renaming that to `.committed` is the commit point: the files
are then moved into place, and if the process dies meanwhile the next reader or writer finishes the
move. `.checksums.json` records what was written, so files changed since then are recognised.
"""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ectopy.storage.file_names import BACKUP_PREFIX, CHECKSUMS_FILE, SUMMARY_FILE
from ectopy.storage.locks import lock_directory

_STAGING_DIRECTORY = ".staging"
_COMMITTED_DIRECTORY = ".committed"
_OBSOLETE_FILE = ".obsolete.json"


class Transaction:
    """The staged replacement of some files of `directory`; see `open_transaction`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.staging_directory = directory / _STAGING_DIRECTORY

    def replace_all_files(
        self, earlier_names: Collection[str], is_backup_required: bool
    ) -> Path | None:
        """Commit the staged files in place of the earlier result.

        Parameters
        ----------
        earlier_names
            The files of the earlier result.
        is_backup_required
            Whether to back up the earlier result even if it is unchanged.

        Returns
        -------
        Path or None
            The backup of the earlier result. One is made unless every file to be replaced or
            removed matches its recorded checksum.
        """
        checksums = {
            path.name: _compute_checksum(path) for path in self.staging_directory.iterdir()
        }
        recorded = read_checksums(self.directory)
        affected_names = {*checksums, *earlier_names}
        paths = [path for name in affected_names if (path := self.directory / name).exists()]
        is_changed = any(recorded.get(path.name) != _compute_checksum(path) for path in paths)
        backup_directory = self._back_up_files(paths) if is_changed or is_backup_required else None
        if obsolete_names := [path.name for path in paths if path.name not in checksums]:
            (self.staging_directory / _OBSOLETE_FILE).write_text(json.dumps(obsolete_names))
        self._commit_files(checksums)
        return backup_directory

    def replace_summary(self) -> None:
        """Commit a staged summary.json that was derived from the present one.

        If the user had changed the file, its checksum stays stale so that it is backed up later.
        """
        checksums = read_checksums(self.directory)
        if checksums.get(SUMMARY_FILE) == _compute_checksum(self.directory / SUMMARY_FILE):
            checksums[SUMMARY_FILE] = _compute_checksum(self.staging_directory / SUMMARY_FILE)
        self._commit_files(checksums)

    def _back_up_files(self, paths: list[Path]) -> Path:
        candidates = (self.directory / f"{BACKUP_PREFIX}{number}" for number in count(1))
        backup_directory = next(path for path in candidates if not path.exists())
        backup_directory.mkdir()
        for path in paths:
            shutil.copy2(path, backup_directory)
        return backup_directory

    def _commit_files(self, checksums: dict[str, str]) -> None:
        (self.staging_directory / CHECKSUMS_FILE).write_text(json.dumps(checksums, sort_keys=True))
        self.staging_directory.rename(self.directory / _COMMITTED_DIRECTORY)
        _move_committed_files(self.directory)


@contextmanager
def open_transaction(directory: Path) -> Iterator[Transaction]:
    """Lock `directory`, creating it if necessary, and yield an empty transaction.

    Whatever is staged but not committed is discarded on exit.
    """
    is_new = not directory.is_dir()
    directory.mkdir(parents=True, exist_ok=True)
    transaction = Transaction(directory)
    try:
        with lock_directory(directory):
            _move_committed_files(directory)
            shutil.rmtree(transaction.staging_directory, ignore_errors=True)
            transaction.staging_directory.mkdir()
            try:
                yield transaction
            except BaseException:
                shutil.rmtree(transaction.staging_directory, ignore_errors=True)
                raise
    except BaseException:
        if is_new:
            with suppress(OSError):
                directory.rmdir()
        raise


def recover_directory(directory: Path) -> None:
    """Finish, or wait for, a commit that is in progress in `directory`."""
    if (directory / _COMMITTED_DIRECTORY).exists():
        with lock_directory(directory):
            _move_committed_files(directory)


def read_checksums(directory: Path) -> dict[str, str]:
    """Return the checksum of each file as it was saved; empty if none are recorded."""
    try:
        checksums = json.loads((directory / CHECKSUMS_FILE).read_bytes())
        return {Path(name).name: checksum for name, checksum in checksums.items()}
    except (OSError, ValueError, AttributeError):
        return {}


def _move_committed_files(directory: Path) -> None:
    committed_directory = directory / _COMMITTED_DIRECTORY
    if not committed_directory.exists():
        return
    obsolete_list = committed_directory / _OBSOLETE_FILE
    if obsolete_list.exists():
        for name in json.loads(obsolete_list.read_bytes()):
            (directory / Path(name).name).unlink(missing_ok=True)
        obsolete_list.unlink()
    # summary.json moves last: readers take its modification time for the result's revision.
    for path in sorted(committed_directory.iterdir(), key=lambda path: path.name == SUMMARY_FILE):
        path.replace(directory / path.name)
    committed_directory.rmdir()


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
