"""Build the worklist's rows from the recordings and their stored results."""

import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from ectopy.cohort.catalog import ResultEntry, find_results, list_results
from ectopy.formats.containers import locate_on_disk
from ectopy.web.registry import Listing, RecordingFile, RecordingRegistry

_DATE_FORMAT = "%Y-%m-%d %H:%M"
_DATE_LENGTH = len("2000-01-01 00:00")
_VERDICT_BY_SEVERITY = {"major": "abnormal", "minor": "minor findings", None: "no events"}


class UploadFacts(TypedDict):
    """`id` is the hash of an upload. Members of one archive have the same `file`."""

    id: str
    file: str


class WorklistRow(TypedDict):
    """One recording. `date` is the file's modification time if `is_file_date`."""

    key: str
    name: str
    date: str
    is_file_date: bool
    duration_s: float | None
    verdict: str | None
    headline: str | None
    status: str
    comment: str
    upload: UploadFacts | None


class Worklist:
    """Joins the recordings of `registry` with the results in `output_directory`."""

    def __init__(self, registry: RecordingRegistry, output_directory: Path) -> None:
        self._registry, self._output_directory = registry, output_directory
        self._lock = threading.Lock()
        self._matched: tuple[Listing, list[ResultEntry]] | None = None
        self._served_entries: list[ResultEntry | None] = []

    def build_rows(self, errors: Mapping[str, str]) -> tuple[list[WorklistRow], Listing]:
        """Return a row for each upload and then for each served recording, and their listing.

        `errors` gives, by key, why a recording could not be analysed.
        """
        rows = []
        if uploads := self._registry.list_uploads():
            for file, entry in zip(uploads, self._find_entries(uploads), strict=True):
                path = locate_on_disk(file.path).relative_to(self._registry.upload_directory)
                upload = UploadFacts(id=path.parts[0], file=path.as_posix())
                rows.append(_build_row(file, entry, errors.get(file.key), upload))
        listing, entries = self.match_served_results()
        for file, entry in zip(listing.recordings.values(), entries, strict=True):
            rows.append(_build_row(file, entry, errors.get(file.key), None))
        return rows, listing

    def match_served_results(self) -> tuple[Listing, list[ResultEntry | None]]:
        """Return the served recordings and the result of each, matched again only on a change."""
        with self._lock:
            listing, results = self._registry.list_served(), list_results(self._output_directory)
            if not self._matched or self._matched[0] is not listing or self._matched[1] != results:
                self._served_entries = self._find_entries(listing.recordings.values())
                self._matched = listing, results
            return listing, self._served_entries

    def _find_entries(self, files: Iterable[RecordingFile]) -> list[ResultEntry | None]:
        return find_results([file.path for file in files], self._output_directory)


def _build_row(
    file: RecordingFile, entry: ResultEntry | None, error: str | None, upload: UploadFacts | None
) -> WorklistRow:
    recorded_at = entry and entry.recorded_at
    date = recorded_at or time.strftime(_DATE_FORMAT, time.localtime(file.modified_at))
    return {
        "key": file.key,
        "name": file.name,
        "date": date[:_DATE_LENGTH].replace("T", " "),
        "is_file_date": not recorded_at,
        "duration_s": entry.duration_s if entry else None,
        "verdict": _choose_verdict(entry) if entry else None,
        "headline": entry.headline if entry else error,
        "status": entry.review_status if entry else "failed" if error else "not analysed",
        "comment": entry.comment if entry else "",
        "upload": upload,
    }


def _choose_verdict(entry: ResultEntry) -> str:
    """Return a resting ECG's verdict, or for other recordings the most severe event's level."""
    if entry.duration_s is None:
        return "cannot assess"  # the stored result cannot be read
    if entry.severity == "critical":
        return "critical"
    return entry.verdict or _VERDICT_BY_SEVERITY[entry.severity]
