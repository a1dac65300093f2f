"""Decide whether an input is the recording that a stored result or journal was made from."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from ectopy.cohort.catalog import ResultEntry
from ectopy.core.errors import EctopyError
from ectopy.formats.recording_files import list_recording_files
from ectopy.storage.file_names import BEATS_FILE
from ectopy.storage.identity import (
    PREFIX_BYTES,
    PREFIX_ID_LENGTH,
    compute_content_id,
    compute_file_stamp,
    compute_prefix_id,
)
from ectopy.storage.tables import read_beats


class InputIdentity:
    """The hashes of the input at `path`, each computed on first use; empty if it is unreadable."""

    def __init__(self, path: Path, source_id: str) -> None:
        self.path, self.source_id = path, source_id

    @cached_property
    def file_stamp(self) -> str:
        return self._compute_hash(compute_file_stamp)

    @cached_property
    def prefix_id(self) -> str:
        return self._compute_hash(compute_prefix_id)

    @cached_property
    def content_id(self) -> str:
        return self._compute_hash(compute_content_id)

    def is_unchanged(self, entry: ResultEntry) -> bool:
        """Return whether `entry` was made from this path, at its present size and time."""
        return entry.source_id == self.source_id and entry.file_stamp == self.file_stamp

    def has_content(self, content_id: str, entry: ResultEntry, directory: Path) -> bool:
        """Return whether `content_id`, which is stored in `directory`, identifies this input."""
        if content_id == entry.content_id and self.is_unchanged(entry):
            return True
        if not self.prefix_id or not content_id.startswith(self.prefix_id):
            return False
        if len(content_id) > PREFIX_ID_LENGTH:
            return content_id == self.content_id
        # Format version 1 hashed the prefix alone, which recordings that start flat can share.
        if entry.content_id not in (content_id, ""):
            return False
        return entry.file_stamp == self.file_stamp or self._is_prefix_distinctive(directory)

    def _is_prefix_distinctive(self, directory: Path) -> bool:
        """Return whether the hashed prefix is the whole file or holds a stored beat."""
        try:
            size = max(file.stat().st_size for file in list_recording_files(self.path))
            if size <= PREFIX_BYTES:
                return True
            sample = read_beats(directory / BEATS_FILE, fs=1.0, version=1)[0].sample
        except (OSError, ValueError):
            return False
        return bool(len(sample) and sample[0] < sample[-1] * PREFIX_BYTES / size)

    def _compute_hash(self, function: Callable[[Path], str]) -> str:
        try:
            return function(self.path)
        except (OSError, EctopyError):
            return ""  # its job reports the error
