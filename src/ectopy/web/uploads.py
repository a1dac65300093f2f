"""Store the files that are dropped on the page. They stay until removed, as reviews need them."""

import hashlib
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ectopy.core.errors import EctopyError
from ectopy.formats import find_recordings
from ectopy.formats.containers import locate_on_disk
from ectopy.storage.file_names import sanitize_file_name
from ectopy.web.scratch import ScratchSpace
from ectopy.web.upload_checks import (
    RejectedFile,
    check_files,
    is_beat_table,
    list_disk_files,
    list_files,
)

MAX_BYTES, MAX_FILE_COUNT = 4 << 30, 2000
LIMIT_MESSAGE = (
    f"An upload is limited to {MAX_BYTES >> 30} GB and {MAX_FILE_COUNT:,} files. "
    "Open larger ones with `ectopy serve DIRECTORY`."
)
MAX_PATH_DEPTH = 16
_DIRECTORY_NAME_LENGTH = 16


@dataclass
class UploadOutcome:
    """The recordings that were kept, and the files that were not."""

    paths: list[Path] = field(default_factory=list)
    rejected: list[RejectedFile] = field(default_factory=list)
    is_beat_table: bool = False


class UploadStore:
    """Receives each upload in a scratch directory, and moves what is readable into `directory`."""

    def __init__(self, directory: Path, scratch: ScratchSpace) -> None:
        self.directory, self._scratch = directory, scratch

    async def receive_file(
        self, token: str, name: str, declared_bytes: int, chunks: AsyncIterator[bytes]
    ) -> None:
        """Write one file of the upload `token`. On any failure, remove the whole upload.

        `name` is a relative path with forward slashes, and `declared_bytes` its Content-Length.
        """
        staging_directory = self._scratch.get_directory(token)
        try:
            files = list_files(staging_directory)
            remaining_bytes = MAX_BYTES - sum(file.stat().st_size for file in files)
            if declared_bytes > remaining_bytes or len(files) >= MAX_FILE_COUNT:
                raise EctopyError(LIMIT_MESSAGE)
            parts = PurePosixPath(name).parts[-MAX_PATH_DEPTH:] or ("",)
            path = staging_directory.joinpath(*map(sanitize_file_name, parts))
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                async for chunk in chunks:
                    remaining_bytes -= len(chunk)
                    if remaining_bytes < 0:
                        raise EctopyError(LIMIT_MESSAGE)
                    file.write(chunk)
        except BaseException:
            self._scratch.remove_directory(token)
            raise

    def finish_upload(self, token: str) -> UploadOutcome:
        """Keep the readable recordings of the upload `token`, and delete its other files.

        Their directory is named by a hash of their files, so the same files reopen the same review.
        """
        staging_directory = self._scratch.get_directory(token)
        try:
            files = list_files(staging_directory)
            if len(files) == 1 and is_beat_table(files[0]):
                return UploadOutcome(is_beat_table=True)
            recordings, rejected = check_files(staging_directory)
            kept_files = sorted({file for path in recordings for file in list_disk_files(path)})
            target = self.directory / _hash_files(kept_files)
            for file in kept_files:
                destination = target / file.relative_to(staging_directory)
                if not destination.exists():
                    destination.parent.mkdir(parents=True, exist_ok=True)
                    file.rename(destination)
            paths = [target / path.relative_to(staging_directory) for path in recordings]
            return UploadOutcome(paths, rejected)
        finally:
            self._scratch.remove_directory(token)

    def find_upload_directory(self, path: Path) -> Path | None:
        """Return the directory of the upload that holds `path`; None if it is no upload."""
        return next((parent for parent in path.parents if parent.parent == self.directory), None)

    def list_recordings_in_file(self, path: Path) -> list[Path]:
        """Return the uploaded recordings that share a file with `path`, as an archive's do."""
        if self.find_upload_directory(path) is None:
            raise EctopyError("Only an uploaded recording can be removed.")
        return find_recordings([locate_on_disk(path)])

    def remove_recording(self, path: Path) -> None:
        """Delete the files of the uploaded recording at `path` that no other recording uses."""
        directory = self.find_upload_directory(path)
        assert directory
        removed = set(self.list_recordings_in_file(path))
        others = [other for other in find_recordings([directory]) if other not in removed]
        if not others:
            shutil.rmtree(directory)
            return
        used_files = {file for other in others for file in list_disk_files(other)}
        for file in list_disk_files(path) - used_files:
            file.unlink()


def _hash_files(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_DIRECTORY_NAME_LENGTH]
