"""A recording that is open for review: its saved analysis, its signal and its journal."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path

from ectopy.core.errors import EctopyError
from ectopy.pipeline.analysis import Analysis
from ectopy.review.application import apply_edits
from ectopy.review.beat_edits import find_nearest_rows
from ectopy.review.edits import Action, Edit
from ectopy.review.journal import Journal, SignOff
from ectopy.review.loading import (
    append_journal_notice,
    apply_review,
    compute_result_id,
    expire_sign_off,
)
from ectopy.review.validation import is_redundant, validate_edit
from ectopy.storage import load_analysis
from ectopy.storage.file_names import SUMMARY_FILE
from ectopy.storage.identity import has_file_stamp
from ectopy.storage.source_recording import read_source_recording

MAX_COMMENT_LENGTH = 10_000
_CHANGED_RECORDING = "This recording has changed. Reload the page to analyse it again."


@dataclass(frozen=True)
class ReviewState:
    """A session's state at one `revision`.

    Attributes
    ----------
    analysis
        With the edits applied, and with its recording.
    edits, undone
        The edits in force and those that can be redone, by id.
    sign_off
        Whether the recording is marked reviewed, and the comment.
    revision
        ``SAVED_AT-JOURNAL_SIZE``: the first part changes with reanalysis, the second with edits.
    """

    analysis: Analysis
    edits: dict[str, Edit]
    undone: dict[str, Edit]
    sign_off: SignOff
    revision: str


class ReviewSession:
    """The review of the recording at `path`, whose result is in `directory`.

    Every call checks the disk, so it reflects other tabs, other servers and reanalysis. All
    methods are thread-safe.
    """

    # Set when the result is loaded.
    _unedited: Analysis
    _file_stamp: str
    _journal: Journal
    _state: ReviewState

    def __init__(self, path: Path, directory: Path) -> None:
        self.path, self.directory = path, directory
        self._lock = threading.RLock()
        self._saved_at_ns: int | None = None

    def get_state(self) -> ReviewState:
        """Return the current state."""
        with self._lock:
            try:
                saved_at_ns = (self.directory / SUMMARY_FILE).stat().st_mtime_ns
            except FileNotFoundError:
                raise EctopyError("This recording is not analysed. Reload the page.") from None
            if saved_at_ns != self._saved_at_ns:
                self._load_result()
                self._saved_at_ns = saved_at_ns
            if not has_file_stamp(self.path, self._file_stamp):
                raise EctopyError(_CHANGED_RECORDING)
            journal_size = self._journal.get_size()
            revision = f"{saved_at_ns}-{journal_size}"
            if self._state.revision != revision:
                review = expire_sign_off(self._journal.read_state(journal_size), self._unedited)
                self._state = replace(
                    self._state,
                    analysis=apply_review(self._unedited, review),
                    edits=review.edits,
                    undone=review.undone,
                    sign_off=review.sign_off,
                    revision=revision,
                )
            return self._state

    def add_edit(self, edit: Edit) -> str | None:
        """Validate and store `edit`. Return its id, or None if it would change nothing."""
        with self._lock:
            state = self.get_state()
            validate_edit(edit, state.analysis, state.edits.values())
            return None if is_redundant(edit, state.analysis) else self._journal.append_edit(edit)

    def add_group_edit(
        self, action: Action, group: int, revision: str, value: str = ""
    ) -> str | None:
        """Relabel or delete the beats that formed `group` at `revision`, as `add_edit` does.

        Beats that were relabelled or deleted since `revision` are left as they are.
        """
        if action not in ("relabel", "delete"):
            raise EctopyError(f"A group takes the action relabel or delete, not {action}.")
        with self._lock:
            state = self.get_state()
            beats = shown_beats = state.analysis.beats
            if revision != state.revision:
                saved_at_ns, _, journal_size = revision.partition("-")
                if saved_at_ns != str(self._saved_at_ns) or not journal_size.isdecimal():
                    raise EctopyError("The recording was analysed again. Check the new groups.")
                shown_edits = self._journal.read_state(int(journal_size)).edits
                shown_beats = apply_edits(self._unedited, list(shown_edits.values())).beats
            is_member = shown_beats.group == group
            if not is_member.any():
                raise EctopyError(f"There is no group {group}. Reload the page.")
            rows = find_nearest_rows(beats.sample, shown_beats.sample[is_member], tolerance=0)
            shown_label = shown_beats.label[is_member][0]
            rows = rows[rows >= 0]
            unchanged_rows = rows[beats.label[rows] == shown_label]
            if len(unchanged_rows):
                return self.add_edit(Edit(action, beats.sample[unchanged_rows], value))
            if not len(rows) or (action == "relabel" and value in beats.label[rows]):
                return None
            raise EctopyError("This group was relabelled elsewhere. Check it again.")

    def undo_edit(self, edit_id: str) -> None:
        """Undo the edit with `edit_id`, if it is in force."""
        with self._lock:
            if edit_id in self.get_state().edits:
                self._journal.append_undo(edit_id)

    def redo_edit(self, edit_id: str) -> None:
        """Redo the edit with `edit_id`, if it is undone."""
        with self._lock:
            if edit_id in self.get_state().undone:
                self._journal.append_redo(edit_id)

    def set_sign_off(self, is_reviewed: bool, comment: str) -> None:
        """Mark the recording as reviewed or not. A reviewed report prints `comment`."""
        if len(comment) > MAX_COMMENT_LENGTH:
            raise EctopyError(
                f"The comment has {len(comment):,} characters; the limit is {MAX_COMMENT_LENGTH:,}."
            )
        # A lone surrogate, which JSON can carry, could not be written to the report.
        comment = comment.encode(errors="replace").decode().strip()
        with self._lock:
            self.get_state()
            self._journal.append_sign_off(is_reviewed, comment, compute_result_id(self._unedited))

    def _load_result(self) -> None:
        analysis = append_journal_notice(load_analysis(self.directory), self.directory)
        source = analysis.metadata.source
        if source is None or not has_file_stamp(self.path, source["files"]):
            raise EctopyError(_CHANGED_RECORDING)
        analysis = replace(analysis, recording=read_source_recording(self.path, source))
        self._unedited, self._file_stamp = analysis, source["files"]
        self._journal = Journal(self.directory, source["content"])
        self._state = ReviewState(analysis, {}, {}, SignOff(), "")
