"""Assign each input a result directory, following recordings that were moved or renamed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from ectopy.cohort.catalog import ResultEntry, list_results
from ectopy.cohort.jobs import Job
from ectopy.cohort.matching import InputIdentity
from ectopy.cohort.table import CohortTable, escape_cell, locate_input, read_table, write_table
from ectopy.formats.containers import is_file
from ectopy.storage.file_names import COHORT_FILE, get_journal_file_name, sanitize_file_name
from ectopy.storage.identity import PREFIX_ID_LENGTH, compute_source_ids, get_input_stem
from ectopy.storage.writing import find_conflicting_files


def assign_output_directories(paths: Sequence[Path], output_directory: Path) -> list[Job]:
    """Return a job for each input. The caller must hold the lock on `output_directory`.

    An input takes, in this order of preference: the result of its own path; a result with its
    content and its file stem; a result with its content whose file is gone, which is renamed; or
    a new directory ``STEM``, ``STEM-2`` and so on. No two inputs get the same directory.
    """
    table = read_table(output_directory)
    assigner = _DirectoryAssigner(output_directory, table)
    inputs = list(map(InputIdentity, paths, compute_source_ids(paths)))
    # Each pass covers all inputs, so that a weaker claim cannot displace a stronger one.
    names = [assigner.claim_by_path(identity) for identity in inputs]
    for claim in (
        assigner.claim_moved_result,
        assigner.claim_renamed_result,
        assigner.claim_new_directory,
    ):
        names = [name or claim(identity) for name, identity in zip(names, inputs, strict=True)]
    if assigner.new_name_by_old_name:
        write_table(table, output_directory)
    return [
        Job(identity.path, output_directory / str(name), assigner.find_journal(identity, str(name)))
        for name, identity in zip(names, inputs, strict=True)
    ]


def _get_directory_stem(path: Path) -> str:
    return sanitize_file_name(get_input_stem(path))


class _DirectoryAssigner:
    """The results in an output directory, and which of them this run has claimed."""

    def __init__(self, output_directory: Path, table: CohortTable) -> None:
        self._output_directory = output_directory
        self._row_by_source_id = {row["source_id"]: row for row in table.rows}
        entries = list_results(output_directory)
        self._entry_by_source_id = {entry.source_id: entry for entry in reversed(entries)}
        self._entries_by_prefix_id: dict[str, list[ResultEntry]] = defaultdict(list)
        self._entries_by_stem: dict[str, list[ResultEntry]] = defaultdict(list)
        self._orphans_by_prefix_id: dict[str, list[ResultEntry]] = {}
        for entry in entries:
            self._entries_by_stem[(entry.name or entry.directory_name).casefold()].append(entry)
            content_ids = filter(None, [entry.content_id, *entry.journal_ids])
            for prefix_id in {content_id[:PREFIX_ID_LENGTH] for content_id in content_ids}:
                self._entries_by_prefix_id[prefix_id].append(entry)
        self._has_journals = any(entry.journal_ids for entry in entries)
        # Names that differ only in letter case are one directory on Windows and macOS.
        self._path_by_name = {path.name.casefold(): path for path in output_directory.iterdir()}
        self._used_names = {COHORT_FILE, *(entry.directory_name.casefold() for entry in entries)}
        self._claimed_names: set[str] = set()
        self.new_name_by_old_name: dict[str, str] = {}
        self._candidates_by_stem: dict[str, Iterator[str]] = {}

    def claim_by_path(self, identity: InputIdentity) -> str | None:
        """Claim the result that was made from the same path."""
        entry = self._entry_by_source_id.pop(identity.source_id, None)
        if entry:
            self._claimed_names.add(entry.directory_name)
        return entry.directory_name if entry else None

    def claim_moved_result(self, identity: InputIdentity) -> str | None:
        """Claim a result with the same content and the same file stem."""
        entries = self._entries_by_stem.get(get_input_stem(identity.path).casefold(), [])
        entry = self._claim_by_content(identity, entries)
        return entry.directory_name if entry else None

    def claim_renamed_result(self, identity: InputIdentity) -> str | None:
        """Claim and rename a result with the same content whose input no longer exists."""
        if not self._entries_by_prefix_id:
            return None
        prefix_id = identity.prefix_id
        if prefix_id not in self._orphans_by_prefix_id:
            entries = self._entries_by_prefix_id.get(prefix_id, [])
            self._orphans_by_prefix_id[prefix_id] = list(filter(self._is_input_gone, entries))
        entry = self._claim_by_content(identity, self._orphans_by_prefix_id[prefix_id])
        return self._rename_directory(entry, identity) if entry else None

    def claim_new_directory(self, identity: InputIdentity) -> str:
        """Claim the first of ``STEM``, ``STEM-2`` and so on that holds nothing to overwrite."""
        stem = _get_directory_stem(identity.path)
        candidates = self._candidates_by_stem.setdefault(
            stem, (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        )
        name = next(name for name in candidates if self._is_name_free(name, stem))
        self._used_names.add(name.casefold())
        return name

    def find_journal(self, identity: InputIdentity, directory_name: str) -> Path | None:
        """Return the journal with this content that the input's result should inherit.

        A journal in its own directory is preferred, and then the most recent one.
        """
        if not self._has_journals:
            return None
        journals = [
            self._get_directory(entry) / get_journal_file_name(content_id)
            for entry in self._entries_by_prefix_id.get(identity.prefix_id, [])
            for content_id in entry.journal_ids
            if self._has_content(identity, entry, content_id)
        ]
        return max(
            journals,
            key=lambda path: (path.parent.name == directory_name, path.stat().st_mtime_ns),
            default=None,
        )

    def _claim_by_content(
        self, identity: InputIdentity, entries: Sequence[ResultEntry]
    ) -> ResultEntry | None:
        for entry in entries:
            # A directory whose summary is lost is identified by its journals.
            content_ids = entry.journal_ids if entry.name is None else [entry.content_id]
            if entry.directory_name not in self._claimed_names and any(
                self._has_content(identity, entry, content_id) for content_id in content_ids
            ):
                self._claimed_names.add(entry.directory_name)
                return entry
        return None

    def _has_content(self, identity: InputIdentity, entry: ResultEntry, content_id: str) -> bool:
        return identity.has_content(content_id, entry, self._get_directory(entry))

    def _get_directory(self, entry: ResultEntry) -> Path:
        name = entry.directory_name
        return self._output_directory / self.new_name_by_old_name.get(name, name)

    def _is_name_free(self, name: str, stem: str) -> bool:
        if name.casefold() in self._used_names:
            return False
        path = self._path_by_name.get(name.casefold())
        return path is None or (path.is_dir() and not find_conflicting_files(path, stem))

    def _rename_directory(self, entry: ResultEntry, identity: InputIdentity) -> str:
        name = self.claim_new_directory(identity)
        if name.casefold() in self._path_by_name:
            return entry.directory_name  # a directory of the user's has that name
        self._get_directory(entry).rename(self._output_directory / name)
        self.new_name_by_old_name[entry.directory_name] = name
        self._row_by_source_id[entry.source_id]["folder"] = escape_cell(name)
        return name

    def _is_input_gone(self, entry: ResultEntry) -> bool:
        row = self._row_by_source_id.get(entry.source_id)
        path = locate_input(row, self._output_directory) if row else None
        return path is not None and not is_file(path)
