"""Save an Analysis as a result directory."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.pipeline.analysis import Analysis
from ectopy.report import render
from ectopy.storage import file_names
from ectopy.storage.annotation_file import write_annotation_file
from ectopy.storage.summary_file import (
    StoredSummary,
    get_source,
    list_stored_files,
    read_stored_summary,
    write_summary,
)
from ectopy.storage.tables import read_beats, write_beats, write_events
from ectopy.storage.transaction import open_transaction
from ectopy.storage.wave_tables import write_median_beats, write_wave_table

# Two analyses are of one recording if this fraction of their beats agree within the tolerance.
_MIN_MATCHING_BEAT_FRACTION = 0.8
_BEAT_TOLERANCE_S = 0.03


def save(analysis: Analysis, directory: str | PathLike[str]) -> Path:
    """Write the files of `analysis` to a directory, replacing any analysis saved there before.

    The replacement is atomic. Review edits and unrelated files are kept. If a file of the earlier
    result was changed since it was saved, that result is first copied to ``backup-N/``.

    Parameters
    ----------
    analysis
        The result of `analyze` or `load`.
    directory
        The result directory, which is created if necessary.

    Returns
    -------
    Path
        The result directory.
    """
    directory = Path(directory)
    if backup_directory := write_result(analysis, directory):
        logging.getLogger("ectopy").warning(describe_backup(backup_directory))
    return directory


def write_result(analysis: Analysis, directory: Path) -> Path | None:
    """Save as `save` does, and return the backup directory if one was made."""
    try:
        earlier_summary = read_stored_summary(directory)
        earlier_names = []
        if earlier_summary:
            earlier_names = list_stored_files(directory, earlier_summary)
            analysis = _inherit_source(analysis, directory, earlier_summary)
        elif conflicts := find_conflicting_files(directory, analysis.summary["name"]):
            raise EctopyError(
                f"{directory / conflicts[0]}: belongs to no saved analysis, and is not "
                "overwritten. Choose another directory."
            )
        # Saving a reviewed analysis over its own unedited result would make the edits permanent.
        is_backup_required = "edits" in analysis.summary and _has_journal(directory)
        with open_transaction(directory) as transaction:
            for name, write_file in _get_file_writers(analysis).items():
                write_file(transaction.staging_directory / name)
            return transaction.replace_all_files(earlier_names, is_backup_required)
    except OSError as error:
        raise EctopyError(
            f"{directory}: cannot be written ({error.strerror}). Check the path and the disk."
        ) from error


def describe_backup(backup_directory: Path) -> str:
    """Return the notice that tells the user about a backup."""
    return f"The earlier result may hold your changes, so it was copied to {backup_directory}."


def find_conflicting_files(directory: Path, recording_name: str) -> list[str]:
    """Return another program's files that a save would overwrite in a directory with no result.

    A directory with an edit journal is a damaged result, whose files a save backs up.
    """
    if not directory.is_dir() or _has_journal(directory):
        return []
    names = [*file_names.RESERVED_FILES, file_names.get_annotation_file_name(recording_name)]
    return [name for name in names if (directory / name).exists()]


def list_result_files(analysis: Analysis) -> list[str]:
    """Return the names of the files that `save` writes for `analysis`."""
    return list(_get_file_writers(analysis))


def render_result_file(
    analysis: Analysis, name: str, scratch_directory: Path | None = None
) -> bytes:
    """Return the content of the file `name`, one of `list_result_files`, as `save` writes it.

    A temporary file is written under `scratch_directory`; by default the system's.
    """
    with tempfile.TemporaryDirectory(prefix=".", dir=scratch_directory) as directory:
        path = Path(directory, name)
        _get_file_writers(analysis)[name](path)
        return path.read_bytes()


def _get_file_writers(analysis: Analysis) -> dict[str, Callable[[Path], object]]:
    annotation_file = file_names.get_annotation_file_name(analysis.summary["name"])
    writers: dict[str, Callable[[Path], object]] = {
        file_names.SUMMARY_FILE: partial(write_summary, analysis.summary),
        file_names.REPORT_FILE: partial(_write_report, analysis),
        file_names.BEATS_FILE: partial(write_beats, analysis),
        file_names.EVENTS_FILE: partial(write_events, analysis),
        annotation_file: partial(write_annotation_file, analysis),
    }
    if analysis.waves is not None:
        writers[file_names.WAVES_FILE] = partial(write_wave_table, analysis.waves)
    if analysis.intervals is not None:
        writers[file_names.INTERVALS_FILE] = partial(write_wave_table, analysis.intervals)
        writers[file_names.MEDIAN_BEATS_FILE] = partial(write_median_beats, analysis.intervals)
    if analysis.anomaly and analysis.anomaly.map is not None:
        writers[file_names.ANOMALY_MAP_FILE] = partial(np.save, arr=analysis.anomaly.map)
    if analysis.anomaly and (comparison := analysis.anomaly.comparison):
        typical_beats = np.array([comparison.beat, comparison.normal], np.float32)
        writers[file_names.TYPICAL_BEAT_FILE] = partial(np.save, arr=typical_beats)
    return writers


def _write_report(analysis: Analysis, path: Path) -> None:
    path.write_text(analysis.stored_report or render(analysis), "utf-8")


def _has_journal(directory: Path) -> bool:
    return any(directory.glob(file_names.JOURNAL_PATTERN))


def _inherit_source(
    analysis: Analysis, directory: Path, earlier_summary: StoredSummary
) -> Analysis:
    """Give `analysis` the earlier result's `source`, if it has none and is of the same recording.

    An analysis made in Python does not know its input file, and without a `source` the result
    would lose its link to that file and to its edits.
    """
    source, summary = get_source(earlier_summary), dict(analysis.summary)
    if source is None or "source" in summary:
        return analysis
    if any(summary[key] != earlier_summary.get(key) for key in ("fs", "leads", "duration_s")):
        return analysis
    try:
        earlier_beats, _ = read_beats(
            directory / file_names.BEATS_FILE, analysis.beats.fs, earlier_summary["format_version"]
        )
    except (OSError, ValueError):
        return analysis
    windows_s = analysis.beats.time_s[:, None] + [-_BEAT_TOLERANCE_S, _BEAT_TOLERANCE_S]
    matching_count = np.count_nonzero(np.diff(earlier_beats.time_s.searchsorted(windows_s)))
    if matching_count < _MIN_MATCHING_BEAT_FRACTION * max(len(analysis.beats), len(earlier_beats)):
        return analysis
    return analysis.replace_metadata(source={**source, "settings": ""})
