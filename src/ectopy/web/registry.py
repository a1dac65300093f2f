"""The recordings that the page may open. The page names each by a key, never by a path."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ectopy.core.errors import EctopyError, sanitize_text
from ectopy.formats import discover_recordings
from ectopy.formats.containers import is_file, locate_on_disk
from ectopy.formats.recording_files import list_recording_files
from ectopy.storage.identity import compute_source_ids

_Snapshot: TypeAlias = dict[str, tuple[float, int, bool]]
"""The modification time, the size and whether it is a link, by file path."""


class RecordingFile(NamedTuple):
    """`name` is relative to the served directory or the upload; `modified_at` is a POSIX time."""

    key: str
    path: Path
    name: str
    modified_at: float


class Listing(NamedTuple):
    """The recordings by key, and the name and reason of each file that was skipped."""

    recordings: dict[str, RecordingFile]
    skipped: list[tuple[str, str]]


class RecordingRegistry:
    """Lists `served_path` and `upload_directory`, without entering `output_directory`."""

    def __init__(self, served_path: Path, upload_directory: Path, output_directory: Path) -> None:
        self._served_path, self.upload_directory = served_path, upload_directory
        self._output_directory = output_directory
        self._cache: dict[Path, tuple[_Snapshot, Listing]] = {}
        self._lock = threading.Lock()

    def list_served(self) -> Listing:
        """List the served path."""
        if not self._served_path.is_dir():
            return self._list_path(self._served_path, self._served_path.parent)
        return self._list_path(self._served_path, self._served_path)

    def list_uploads(self) -> list[RecordingFile]:
        """List the uploaded recordings, the latest first."""
        directories = sorted(self.upload_directory.glob("[!.]*"))
        listings = [self._list_path(directory, directory) for directory in directories]
        recordings = [file for listing in listings for file in listing.recordings.values()]
        return sorted(recordings, key=lambda file: -file.modified_at)

    def get_path(self, key: str) -> Path:
        """Return the path of the recording with `key`. Raise EctopyError if there is none."""
        path = self._find_listed_path(key)
        if path is None:
            self.list_uploads()
            self.list_served()
            path = self._find_listed_path(key)
        if path is None:
            raise EctopyError("This recording is no longer here. Choose one from the worklist.")
        return path

    def _find_listed_path(self, key: str) -> Path | None:
        for _, listing in list(self._cache.values()):
            if (file := listing.recordings.get(key)) and is_file(file.path):
                return file.path
        return None

    def _list_path(self, path: Path, root: Path) -> Listing:
        """Discovery opens files, so it is repeated only when the snapshot has changed."""
        with self._lock:
            snapshot: _Snapshot = {}
            if path == root:
                self._add_to_snapshot(snapshot, path)
            if not snapshot or path not in self._cache or self._cache[path][0] != snapshot:
                self._cache[path] = snapshot, self._discover_recordings(path, root, snapshot)
            return self._cache[path][1]

    def _add_to_snapshot(self, snapshot: _Snapshot, directory: Path) -> None:
        prefix = _get_path_prefix(directory)
        with suppress(OSError), os.scandir(directory) as entries:
            for entry in entries:
                with suppress(OSError):  # removed meanwhile, or a broken link
                    if not entry.is_dir(follow_symlinks=False):
                        stat = entry.stat()
                        facts = stat.st_mtime, stat.st_size, entry.is_symlink()
                        snapshot[prefix + entry.name] = facts
                    elif self._is_searched(directory / entry.name):
                        self._add_to_snapshot(snapshot, directory / entry.name)

    def _is_searched(self, directory: Path) -> bool:
        is_output = directory.resolve() == self._output_directory.resolve()
        return not (is_output or directory.name.startswith("."))

    def _discover_recordings(self, path: Path, root: Path, snapshot: _Snapshot) -> Listing:
        """Leave out each recording that has a link to a file outside `root`."""
        discovery = discover_recordings([path], exclude=[self._output_directory])
        resolved_root, prefix = root.resolve(), _get_path_prefix(root)

        def get_name(file: Path) -> str:
            return sanitize_text(str(file).removeprefix(prefix))

        def is_inside_root(file: Path) -> bool:
            return Path(os.path.realpath(locate_on_disk(file))).is_relative_to(resolved_root)

        # A header can name only files beside it, so without links nothing leads outside `root`.
        may_have_links = not snapshot or any(is_link for _, _, is_link in snapshot.values())
        listing = Listing({}, [(get_name(file.path), file.reason) for file in discovery.skipped])
        paths = discovery.recordings
        for key, file in zip(compute_source_ids(paths), paths, strict=True):
            if may_have_links and not all(map(is_inside_root, list_recording_files(file))):
                listing.skipped.append((get_name(file), "it links outside the served directory"))
            elif (facts := snapshot.get(str(file))) or is_file(file):
                modified_at = facts[0] if facts else locate_on_disk(file).stat().st_mtime
                listing.recordings[key] = RecordingFile(key, file, get_name(file), modified_at)
        return listing


def _get_path_prefix(directory: Path) -> str:
    """Return the text before a child's name in its path; empty for the working directory."""
    return str(directory / "_").removesuffix("_")
