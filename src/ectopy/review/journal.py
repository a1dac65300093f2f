"""The append-only file of a recording's edits: one JSON object a line."""

import json
import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, cast, get_args

import numpy as np

from ectopy.core.arrays import Ints
from ectopy.core.errors import EctopyError
from ectopy.review.edits import Action, Edit
from ectopy.storage.file_names import get_journal_file_name
from ectopy.storage.migration import check_format_version

JOURNAL_VERSION = 2
"""Version 2 added actions to version 1 and changed none, so a file may hold lines of both."""


@dataclass(frozen=True)
class SignOff:
    """Whether a recording is marked reviewed.

    Attributes
    ----------
    comment, at
        The reviewer's comment, and the ISO 8601 time of the last change.
    result_id
        Identifies the unedited result that was reviewed.
    """

    is_reviewed: bool = False
    comment: str = ""
    at: str | None = None
    result_id: str = ""


@dataclass(frozen=True)
class JournalState:
    """The `edits` in force and those `undone`, by id in the order made, and the `sign_off`."""

    edits: dict[str, Edit] = field(default_factory=dict)
    undone: dict[str, Edit] = field(default_factory=dict)
    sign_off: SignOff = SignOff()


class _Entry(NamedTuple):
    id: str
    at: str
    action: str
    value: str
    samples: Ints
    result_id: str


class Journal:
    """The journal in `directory` of the recording with `content_id`."""

    def __init__(self, directory: Path, content_id: str) -> None:
        self.path = directory / get_journal_file_name(content_id)
        self._entry_by_line: dict[bytes, _Entry] = {}  # a group edit can be 1 MB of JSON

    def get_size(self) -> int:
        """Return the size in bytes, which grows with every entry that any process appends."""
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return 0

    def read_state(self, size: int | None = None) -> JournalState:
        """Return the current state, or the state when the journal had `size` bytes."""
        edits: dict[str, Edit] = {}
        undone_ids: set[str] = set()
        sign_off = SignOff()
        for entry in self._read_entries(size):
            if entry.action == "undo":
                undone_ids.add(entry.value)
            elif entry.action == "redo":
                undone_ids.discard(entry.value)
            elif entry.action in ("sign_off", "reopen"):
                is_reviewed = entry.action == "sign_off"
                sign_off = SignOff(is_reviewed, entry.value, entry.at, entry.result_id)
            elif entry.action in get_args(Action):
                edits[entry.id] = Edit(cast(Action, entry.action), entry.samples, entry.value)
        return JournalState(
            {key: edit for key, edit in edits.items() if key not in undone_ids},
            {key: edit for key, edit in edits.items() if key in undone_ids},
            sign_off,
        )

    def append_edit(self, edit: Edit) -> str:
        """Append `edit` and return its id."""
        return self._append_entry(edit.action, edit.value, samples=edit.samples.tolist())

    def append_undo(self, edit_id: str) -> None:
        """Take the edit with `edit_id` out of force."""
        self._append_entry("undo", edit_id)

    def append_redo(self, edit_id: str) -> None:
        """Put the undone edit with `edit_id` back in force, at its original position."""
        self._append_entry("redo", edit_id)

    def append_sign_off(self, is_reviewed: bool, comment: str, result_id: str) -> None:
        """Mark the result with `result_id` as reviewed or as not reviewed."""
        self._append_entry("sign_off" if is_reviewed else "reopen", comment, result=result_id)

    def _read_entries(self, size: int | None) -> Iterator[_Entry]:
        content = self.path.read_bytes()[:size] if self.path.exists() else b""
        for line in content.splitlines():
            if line not in self._entry_by_line:
                try:
                    fields = json.loads(line)
                except ValueError:
                    continue  # truncated by a crash, so it was never confirmed to the reviewer
                try:
                    check_format_version(fields["format_version"], JOURNAL_VERSION, self.path)
                    self._entry_by_line[line] = _Entry(
                        id=fields["id"],
                        at=fields["at"],
                        action=fields["action"],
                        value=fields["value"],
                        samples=np.array(fields.get("samples", []), np.int64),
                        result_id=fields.get("result", ""),
                    )
                except (KeyError, TypeError, ValueError) as error:
                    raise EctopyError(
                        f"{self.path}: a line is no journal entry ({error}). Remove that line."
                    ) from error
            yield self._entry_by_line[line]

    def _append_entry(self, action: str, value: str, **extra_fields: object) -> str:
        entry_id = secrets.token_hex(6)
        entry = {
            "format_version": JOURNAL_VERSION,
            "id": entry_id,
            "at": datetime.now(UTC).isoformat(timespec="seconds"),
            "action": action,
            "value": value,
            **extra_fields,
        }
        try:
            with self.path.open("ab") as file:
                # The newline comes first, to terminate a line that a crash truncated.
                file.write(b"\n" + json.dumps(entry, separators=(",", ":")).encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise EctopyError(
                f"{self.path}: the edit was not saved ({error.strerror}). Check the disk."
            ) from error
        return entry_id
