"""Copy the results of an output directory with their review edits applied."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ectopy.cohort.catalog import ResultEntry, list_results
from ectopy.cohort.jobs import Progress
from ectopy.cohort.matching import InputIdentity
from ectopy.cohort.table import (
    CohortTable,
    Row,
    build_summary_cells,
    list_input_candidates,
    read_table,
    write_table,
)
from ectopy.core.errors import EctopyError
from ectopy.core.recording import Recording
from ectopy.core.source import Source
from ectopy.core.summary import Summary
from ectopy.formats.containers import is_file
from ectopy.review.loading import apply_review, get_review_status, load, read_review
from ectopy.storage import load_analysis
from ectopy.storage.file_names import COHORT_FILE
from ectopy.storage.identity import compute_source_id
from ectopy.storage.locks import lock_output_directory
from ectopy.storage.reading import load_summary
from ectopy.storage.source_recording import read_source_recording
from ectopy.storage.writing import describe_backup, write_result

REVIEW_COLUMNS = ("review_status", "edit_count", "review_comment")


@dataclass
class ExportOutcome:
    """The `count` of exported results, and a line for each failure and each notice."""

    count: int = 0
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def export_results(
    output_directory: Path,
    destination: Path,
    progress: Progress = lambda fraction: None,
    on_wait: Callable[[], object] = lambda: None,
) -> ExportOutcome:
    """Write every result in `output_directory`, with its edits applied, and a cohort.csv.

    Parameters
    ----------
    output_directory
        The directory of `ectopy analyze -o`. Its results are not changed.
    destination
        A directory that holds no results, or an earlier export of the same recordings.
    progress
        Called with the fraction of results done.
    on_wait
        Called if another command holds the lock on `destination`, before waiting for it.
    """
    entries = _list_exportable_results(output_directory)
    table = read_table(output_directory)
    row_by_source_id = {row["source_id"]: row for row in table.rows if row["source_id"]}
    if destination.resolve() == output_directory.resolve():
        raise EctopyError(f"{destination}: holds the unedited results. Choose another directory.")
    outcome = ExportOutcome()

    def export_result(entry: ResultEntry) -> Summary:
        directory = output_directory / entry.directory_name
        analysis = load_analysis(directory)
        review = read_review(analysis, directory)
        if (review.edits or review.sign_off.is_reviewed) and (source := analysis.metadata.source):
            row = row_by_source_id.get(entry.source_id)
            recording = _find_recording(source, entry, row, output_directory) if row else None
            if recording is None:
                outcome.notices.append(
                    f"{directory}: its recording was not found, so its report has no strips."
                )
            analysis = apply_review(replace(analysis, recording=recording), review)
        if backup_directory := write_result(analysis, destination / entry.directory_name):
            outcome.notices.append(describe_backup(backup_directory))
        outcome.count += 1
        progress(outcome.count / len(entries))
        return analysis.summary

    with lock_output_directory(destination, on_wait):
        exported_table = _open_exported_table(destination, entries)
        outcome.errors = _update_reviewed_rows(table, entries, export_result)
        exported_table.add_columns(table.columns)
        exported_table.update_rows(table.rows)
        write_table(exported_table, destination)
    return outcome


def build_reviewed_table(output_directory: Path) -> bytes:
    """Return the cohort.csv of `output_directory` with every result's edits applied."""

    def load_reviewed_summary(entry: ResultEntry) -> Summary:
        directory = output_directory / entry.directory_name
        if entry.content_id in entry.journal_ids:
            return load(directory, reviewed=True).summary
        return load_summary(directory)

    entries = _list_exportable_results(output_directory)
    table = read_table(output_directory)
    _update_reviewed_rows(table, entries, load_reviewed_summary)
    return table.format_csv()


def _list_exportable_results(output_directory: Path) -> list[ResultEntry]:
    entries = [entry for entry in list_results(output_directory) if entry.name is not None]
    if not entries:
        raise EctopyError(
            f"{output_directory}: holds no result directories. "
            "Give the directory that `ectopy analyze -o` wrote."
        )
    return entries


def _update_reviewed_rows(
    table: CohortTable,
    entries: Sequence[ResultEntry],
    get_summary: Callable[[ResultEntry], Summary],
) -> list[str]:
    """Put the reviewed figures of each entry in `table`, and return the errors."""
    rows, errors = [], []
    for entry in entries:
        row: Row = {"source_id": entry.source_id}
        try:
            summary = get_summary(entry)
        except EctopyError as error:
            errors.append(str(error))
            row |= {"status": "failed", "error": str(error)}
        else:
            review_cells = (
                get_review_status(summary),
                summary.get("edits", 0),
                summary.get("review_comment"),
            )
            row |= {"status": "ok", "folder": entry.directory_name, **build_summary_cells(summary)}
            row |= zip(REVIEW_COLUMNS, review_cells, strict=True)
        rows.append(row)
    table.add_columns(REVIEW_COLUMNS)
    table.update_rows(rows)
    return errors


def _open_exported_table(destination: Path, entries: Sequence[ResultEntry]) -> CohortTable:
    """Return the table in `destination`, having checked that no other result is overwritten."""
    table = read_table(destination)
    is_export = set(table.columns) >= set(REVIEW_COLUMNS)
    earlier_entries = {entry.directory_name: entry for entry in list_results(destination)}
    if not is_export and (earlier_entries or (destination / COHORT_FILE).exists()):
        raise EctopyError(
            f"{destination}: holds results that are no export, and they are not overwritten. "
            "Choose another directory with -o."
        )
    for entry in entries:
        earlier_entry = earlier_entries.get(entry.directory_name, entry)
        if not entry.content_id.startswith(earlier_entry.content_id):
            raise EctopyError(
                f"{destination / entry.directory_name}: holds the export of another recording, "
                "and is not overwritten. Choose another directory with -o."
            )
    # The columns mark the directory as an export, even if this one is interrupted.
    table.add_columns(REVIEW_COLUMNS)
    write_table(table, destination)
    return table


def _find_recording(
    source: Source, entry: ResultEntry, row: Row, output_directory: Path
) -> Recording | None:
    """Return the signal of a result, if a file at its `file` in cohort.csv has its content."""
    directory = output_directory / entry.directory_name
    for path in filter(is_file, list_input_candidates(row, output_directory)):
        identity = InputIdentity(path, compute_source_id(path))
        if identity.has_content(entry.content_id, entry, directory):
            with suppress(EctopyError):
                return read_source_recording(path, source)
    return None
