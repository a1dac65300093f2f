"""Convert what format version 1 stored to the current version. It runs at load, in memory.

A migrated result lists only the event kinds that version 1 examined, and has no rhythm name,
intervals or diagnoses, so no output reports these as examined and not found.
"""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from ectopy.core.errors import EctopyError
from ectopy.core.summary import Summary
from ectopy.pipeline.analysis import FORMAT_VERSION
from ectopy.storage.summary_file import StoredSummary
from ectopy.storage.summary_migration import migrate_totals

if TYPE_CHECKING:
    import polars as pl

UNKNOWN_LABEL_SOURCE = "unknown"

# Version 1 described the causes of unreadable signal only in `reason`, joined by "; ".
_CAUSE_BY_VERSION_1_REASON = {
    "samples are missing": "missing",
    "the signal is flat": "flat",
    "the signal is saturated": "saturated",
    "no ECG can be made out in the noise": "noise",
    "no beat is seen: asystole or a loose lead": "beatless",
}


def check_format_version(version: object, current_version: int, path: Path) -> None:
    """Raise EctopyError unless `version` is between 1 and `current_version`."""
    if version not in range(1, current_version + 1):
        raise EctopyError(
            f"{path}: has format version {version}, and this ectopy reads up to version "
            f"{current_version}. Upgrade ectopy to open it."
        )


def migrate_summary(summary: StoredSummary, directory: Path) -> Summary:
    """Return the summary stored in `directory` in the current format."""
    check_format_version(summary["format_version"], FORMAT_VERSION, directory)
    if summary["format_version"] == 1:
        summary = migrate_totals(summary) | {"format_version": FORMAT_VERSION}
    return cast(Summary, summary)


def migrate_event_row(row: dict[str, str], version: int) -> dict[str, str]:
    """Return a row of an events.csv of format `version` with the current columns."""
    if version > 1:
        return row
    reasons = row["reason"].split("; ") if row["kind"] == "unreadable" else []
    causes = filter(None, map(_CAUSE_BY_VERSION_1_REASON.get, reasons))
    return row | {"cause": " ".join(causes), "rate_bpm": ""}


def migrate_beat_table(table: "pl.DataFrame", version: int) -> "pl.DataFrame":
    """Return a beats.csv of format `version` with the current columns.

    Version 1 did not record whether the classifier or a rule set a label.
    """
    import polars as pl

    if version > 1 or "label" not in table.columns:
        return table
    return table.with_columns(
        model_label=table["label"], label_source=pl.repeat(UNKNOWN_LABEL_SOURCE, len(table))
    )
