"""A cached listing of the results in an output directory, with their review status."""

import json
import os
import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ectopy import __version__
from ectopy.core.errors import EctopyError
from ectopy.core.events import EVENT_SPECS
from ectopy.core.summary import Summary
from ectopy.findings import statements
from ectopy.review.loading import ReviewStatus, get_review_status, load
from ectopy.storage.file_names import (
    CATALOG_FILE,
    SUMMARY_FILE,
    get_journal_file_name,
    parse_journal_file_name,
)
from ectopy.storage.identity import (
    compute_file_stamp,
    compute_prefix_id,
    compute_source_ids,
    get_input_stem,
    has_file_stamp,
)
from ectopy.storage.migration import migrate_summary
from ectopy.storage.summary_file import get_source, read_stored_summary

# Below this many results, and without edits to apply, reading each summary is fast enough.
_MIN_CACHED_RESULTS = 100
# A directory can change again within one tick of its modification time without changing that time.
_TIMESTAMP_RESOLUTION_NS = 50_000_000
_MIN_READABLE_FRACTION = 0.5
_SEVERITIES = ("critical", "major", "minor")


class ResultEntry(NamedTuple):
    """One subdirectory of an output directory that holds a summary or a journal.

    Attributes
    ----------
    directory_name
        The subdirectory's name.
    revision
        Its modification time and the sizes of its journals when this entry was built.
    journal_ids
        The content ids of its journals.
    name
        The recording's name; None if there is no summary.
    source_id, file_stamp, content_id
        `id`, `files` and `content` of the summary's `source`; empty if it has none.
    modified_at
        When the summary was written, in seconds since the epoch.
    recorded_at
        The recording's start in ISO 8601, if its date is known.
    headline, verdict, severity
        The first statement, a resting ECG's verdict, and the highest severity among the events,
        with the edits applied.
    """

    directory_name: str
    revision: list[int]
    journal_ids: list[str]
    name: str | None = None
    source_id: str = ""
    file_stamp: str = ""
    content_id: str = ""
    modified_at: float = 0.0
    duration_s: float | None = None
    start_clock_s: float | None = None
    recorded_at: str | None = None
    headline: str = ""
    verdict: str | None = None
    severity: str | None = None
    review_status: ReviewStatus = "unreviewed"
    edit_count: int = 0
    comment: str = ""


_CACHE_VERSION = [__version__, *ResultEntry._fields]


def list_results(output_directory: Path) -> list[ResultEntry]:
    """Return the entries of `output_directory` by name, reading only results that changed."""
    if not output_directory.is_dir():
        return []
    cached_entries = _read_cache(output_directory)
    with os.scandir(output_directory) as children:
        names = sorted(child.name for child in children if child.is_dir())
    entries, changed_count = [], 0
    root = str(output_directory)
    for name in names:
        entry = cached_entries.get(name)
        with suppress(OSError):  # removed meanwhile, or not readable
            if not entry or entry.revision != _read_revision(f"{root}/{name}", entry.journal_ids):
                entry = _build_entry(output_directory / name)
                changed_count += entry is not None
            if entry:
                entries.append(entry)
    is_cache_useful = len(entries) >= _MIN_CACHED_RESULTS or any(e.journal_ids for e in entries)
    if is_cache_useful and (changed_count or len(entries) != len(cached_entries)):
        _write_cache(output_directory, entries)
    return entries


def find_results(paths: Sequence[Path], output_directory: Path) -> list[ResultEntry | None]:
    """Return the stored result of each input, or None if it has none or has changed since.

    A moved input is recognised by its name, size, modification time and first 64 kB. The whole
    content is hashed only when it is opened or analysed.
    """
    entries_by_stamp = defaultdict(list)
    entries = [entry for entry in list_results(output_directory) if entry.source_id]
    stems = {entry.name for entry in entries}
    entry_by_id = {entry.source_id: entry for entry in reversed(entries)}
    for entry in entries:
        entries_by_stamp[entry.file_stamp, entry.name].append(entry)

    def find_result(path: Path, source_id: str) -> ResultEntry | None:
        try:
            entry = entry_by_id.get(source_id)
            if entry and has_file_stamp(path, entry.file_stamp):
                return entry
            if (stem := get_input_stem(path)) not in stems:
                return None
            candidates = entries_by_stamp.get((compute_file_stamp(path), stem), [])
            return next(
                (e for e in candidates if e.content_id.startswith(compute_prefix_id(path))), None
            )
        except (OSError, EctopyError):
            return None

    if not entries:
        return [None] * len(paths)
    return list(map(find_result, paths, compute_source_ids(paths)))


def _read_revision(directory: str, journal_ids: Sequence[str]) -> list[int]:
    # Paths are strings here: pathlib would triple the time for 10,000 results.
    journals = [f"{directory}/{get_journal_file_name(content_id)}" for content_id in journal_ids]
    try:
        return [os.stat(directory).st_mtime_ns, *map(os.path.getsize, journals)]  # noqa: PTH116
    except FileNotFoundError:
        return [-1]


def _build_entry(directory: Path) -> ResultEntry | None:
    modified_at_ns = directory.stat().st_mtime_ns
    journal_ids = sorted(
        filter(None, (parse_journal_file_name(p.name) for p in directory.iterdir()))
    )
    revision = _read_revision(str(directory), journal_ids)
    if (
        revision[0] != modified_at_ns
        or abs(time.time_ns() - modified_at_ns) < _TIMESTAMP_RESOLUTION_NS
    ):
        revision = []
    entry = ResultEntry(directory.name, revision, journal_ids)
    stored_summary = read_stored_summary(directory)
    if stored_summary is None:
        return entry if journal_ids else None
    entry = entry._replace(
        name=stored_summary["name"], modified_at=(directory / SUMMARY_FILE).stat().st_mtime
    )
    if source := get_source(stored_summary):
        entry = entry._replace(
            source_id=source["id"], file_stamp=source["files"], content_id=source["content"]
        )
    try:
        if entry.content_id in journal_ids:
            return _add_findings(entry, load(directory, reviewed=True).summary)
        return _add_findings(entry, migrate_summary(stored_summary, directory))
    except (EctopyError, KeyError, TypeError, ValueError):
        return entry._replace(headline="The stored result cannot be read.")


def _add_findings(entry: ResultEntry, summary: Summary) -> ResultEntry:
    severity = _get_severity(summary)
    return entry._replace(
        duration_s=summary["duration_s"],
        start_clock_s=summary["start_clock_s"],
        recorded_at=summary.get("device", {}).get("date"),
        headline=statements(summary)[0],
        verdict=summary.get("verdict") or _get_fallback_verdict(summary, severity),
        severity=severity,
        review_status=get_review_status(summary),
        edit_count=summary.get("edits", 0),
        comment=summary.get("review_comment", ""),
    )


def _get_severity(summary: Summary) -> str | None:
    is_urgent = any(diagnosis["is_urgent"] for diagnosis in summary.get("diagnoses", []))
    if is_urgent or summary["possible_asystole"]:
        return "critical"
    severities = {EVENT_SPECS[kind].severity for kind, count in summary["events"].items() if count}
    return next((name for name in _SEVERITIES if name in severities), None)


def _get_fallback_verdict(summary: Summary, severity: str | None) -> str | None:
    """Return the verdict of a result that has none: a Holter, or one of format version 1.

    It is never "normal", which only a full interpretation can establish.
    """
    if "anomaly" in summary and summary["anomaly"]["verdict"] in ("abnormal", "cannot assess"):
        return summary["anomaly"]["verdict"]
    is_mostly_unreadable = summary["coverage"]["readable_share"] < _MIN_READABLE_FRACTION
    return "cannot assess" if is_mostly_unreadable and severity in (None, "minor") else None


def _read_cache(output_directory: Path) -> dict[str, ResultEntry]:
    try:
        version, rows = json.loads((output_directory / CATALOG_FILE).read_bytes())
        return {row[0]: ResultEntry(*row) for row in rows} if version == _CACHE_VERSION else {}
    except (OSError, ValueError, TypeError):
        return {}


def _write_cache(output_directory: Path, entries: list[ResultEntry]) -> None:
    """Write the cache if possible. It needs no lock, as each entry is validated when read."""
    partial_path = output_directory / f"{CATALOG_FILE}.{secrets.token_hex(4)}"
    with suppress(OSError):
        try:
            partial_path.write_text(json.dumps([_CACHE_VERSION, entries]))
            partial_path.replace(output_directory / CATALOG_FILE)
        finally:
            partial_path.unlink(missing_ok=True)
