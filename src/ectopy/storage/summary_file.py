"""summary.json, which marks a directory as a result and identifies its input."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias, cast

from ectopy.core.source import Source
from ectopy.storage.file_names import (
    ANOMALY_MAP_FILE,
    BEATS_FILE,
    EVENTS_FILE,
    INTERVALS_FILE,
    MEDIAN_BEATS_FILE,
    REPORT_FILE,
    SUMMARY_FILE,
    TYPICAL_BEAT_FILE,
    WAVES_FILE,
    get_annotation_file_name,
)
from ectopy.storage.transaction import open_transaction, read_checksums, recover_directory

StoredSummary: TypeAlias = dict[str, Any]
"""The parsed JSON of a summary.json of any format version."""

_REQUIRED_KEYS = {"format_version", "ectopy", "name"}


def read_stored_summary(directory: Path) -> StoredSummary | None:
    """Return the unmigrated summary in `directory`, or None if it holds no result."""
    try:
        recover_directory(directory)
        summary = json.loads((directory / SUMMARY_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return summary if isinstance(summary, dict) and summary.keys() >= _REQUIRED_KEYS else None


def write_summary(summary: Mapping[str, object], path: Path) -> None:
    """Write `summary` as strict JSON."""
    text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", "utf-8")


def get_source(summary: StoredSummary | None) -> Source | None:
    """Return the `source` of a stored summary; None if `ectopy.save` wrote it without one."""
    source = summary.get("source") if summary else None
    is_valid = isinstance(source, dict) and source.keys() >= Source.__required_keys__
    return cast(Source, source) if is_valid else None


def update_source(directory: Path, summary: StoredSummary, source: Source) -> StoredSummary:
    """Store and return `summary` with a new `source`, leaving the result's other files alone."""
    summary = summary | {"source": source}
    with open_transaction(directory) as transaction:
        write_summary(summary, transaction.staging_directory / SUMMARY_FILE)
        transaction.replace_summary()
    return summary


def list_stored_files(directory: Path, summary: StoredSummary) -> list[str]:
    """Return the names of the files that were saved with `summary`, present or not."""
    if checksums := read_checksums(directory):
        return list(checksums)
    # Format version 1 has no checksums, and copying a result may omit the hidden file.
    names = [SUMMARY_FILE, BEATS_FILE, EVENTS_FILE, REPORT_FILE]
    names.append(get_annotation_file_name(summary["name"]))
    if "intervals" in summary:
        names += [INTERVALS_FILE, MEDIAN_BEATS_FILE]
        names += [WAVES_FILE] * (directory / WAVES_FILE).exists()
    if summary.get("anomaly", {}).get("score") is not None:
        names.append(ANOMALY_MAP_FILE)
        names += [TYPICAL_BEAT_FILE] * (directory / TYPICAL_BEAT_FILE).exists()
    return names


def has_all_files(directory: Path, summary: StoredSummary) -> bool:
    """Return whether every file that was saved with `summary` still exists."""
    return all((directory / name).exists() for name in list_stored_files(directory, summary))
