"""The name of every file in a result directory and in an output directory."""

import re

SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
BEATS_FILE = "beats.csv"
EVENTS_FILE = "events.csv"
WAVES_FILE = "waves.csv"
INTERVALS_FILE = "intervals.csv"
MEDIAN_BEATS_FILE = "median_beats.npy"
ANOMALY_MAP_FILE = "anomaly.npy"
TYPICAL_BEAT_FILE = "typical_beat.npy"
CHECKSUMS_FILE = ".checksums.json"
JOURNAL_PATTERN = "edits-*.jsonl"
BACKUP_PREFIX = "backup-"

COHORT_FILE = "cohort.csv"
CATALOG_FILE = ".catalog.json"
LOCK_FILE = ".lock"

RESERVED_FILES = (
    SUMMARY_FILE,
    REPORT_FILE,
    BEATS_FILE,
    EVENTS_FILE,
    WAVES_FILE,
    INTERVALS_FILE,
    MEDIAN_BEATS_FILE,
    ANOMALY_MAP_FILE,
    TYPICAL_BEAT_FILE,
)
"""The fixed names that a result may use."""

_MAX_NAME_BYTES = 200


def sanitize_file_name(name: str) -> str:
    """Return `name` as a non-hidden file name that is valid on every platform."""
    safe_name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", name).strip(". ")
    return safe_name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") or "recording"


def get_annotation_file_name(recording_name: str) -> str:
    """Return the name of the WFDB annotation file of a recording."""
    return f"{sanitize_file_name(recording_name)}.ect"


def get_journal_file_name(content_id: str) -> str:
    """Return the name of the edit journal of the recording with `content_id`."""
    return JOURNAL_PATTERN.replace("*", content_id)


def parse_journal_file_name(file_name: str) -> str | None:
    """Return the content id in a journal's file name, or None for any other file."""
    match = re.fullmatch(get_journal_file_name("([0-9a-f]+)"), file_name)
    return match[1] if match else None
