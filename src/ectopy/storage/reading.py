"""Load a result directory."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.core.event_table import EventTable
from ectopy.core.metadata import Metadata
from ectopy.core.resting_summary import RestingResult
from ectopy.core.summary import Summary
from ectopy.pipeline.analysis import Analysis
from ectopy.resting.anomaly import Anomaly
from ectopy.resting.anomaly.window_score import BeatComparison
from ectopy.storage.file_names import (
    ANOMALY_MAP_FILE,
    BEATS_FILE,
    EVENTS_FILE,
    MEDIAN_BEATS_FILE,
    REPORT_FILE,
    SUMMARY_FILE,
    TYPICAL_BEAT_FILE,
    WAVES_FILE,
)
from ectopy.storage.migration import migrate_summary
from ectopy.storage.summary_file import StoredSummary, list_stored_files, read_stored_summary
from ectopy.storage.tables import read_beats, read_events
from ectopy.storage.wave_tables import read_median_beats, read_waves


def load_analysis(directory: Path) -> Analysis:
    """Return the analysis saved in `directory`, without its signal and without review edits.

    Raises
    ------
    EctopyError
        If `directory` holds no result, a damaged one, or one of a later format version.
    """
    while True:
        stored_summary = _require_stored_summary(directory)
        try:
            analysis = _read_files(directory, stored_summary)
        except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
            problem = str(error).partition("\n")[0]
            raise EctopyError(
                f"{directory}: a file is missing or was changed ({problem}). "
                "Analyse the recording again with --force."
            ) from error
        # If another process replaced the result meanwhile, the files may be a mixture.
        if read_stored_summary(directory) == stored_summary:
            return analysis


def load_summary(directory: Path) -> Summary:
    """Return the summary of `load_analysis` without reading the other files."""
    return migrate_summary(_require_stored_summary(directory), directory)


def _require_stored_summary(directory: Path) -> StoredSummary:
    if stored_summary := read_stored_summary(directory):
        return stored_summary
    raise EctopyError(
        f"{directory}: holds no saved analysis. Give the directory that contains {SUMMARY_FILE}."
    )


def _read_files(directory: Path, stored_summary: StoredSummary) -> Analysis:
    version = stored_summary["format_version"]
    summary = migrate_summary(stored_summary, directory)
    file_names = list_stored_files(directory, stored_summary)
    beats, af_probability = read_beats(directory / BEATS_FILE, summary["fs"], version)
    waves = read_waves(directory / WAVES_FILE) if WAVES_FILE in file_names else None
    intervals = None
    if "intervals" in summary:
        intervals = read_median_beats(directory / MEDIAN_BEATS_FILE, summary["leads"])
    return Analysis(
        beats=beats,
        events=EventTable(read_events(directory / EVENTS_FILE, version)),
        metadata=Metadata.from_summary(summary),
        summary=summary,
        af_probability=af_probability,
        waves=waves,
        intervals=intervals,
        anomaly=_read_anomaly(directory, summary, file_names),
        resting=_get_resting_result(summary),
        strip_class=summary["rhythm"].get("strip_class"),
        stored_report=(directory / REPORT_FILE).read_text("utf-8"),
    )


def _get_resting_result(summary: Summary) -> RestingResult | None:
    if "resting" not in summary:
        return None
    return {
        "resting": summary["resting"],
        "diagnosis_probabilities": summary["diagnosis_probabilities"],
        "lead_reversal": summary["lead_reversal"],
    }


def _read_anomaly(directory: Path, summary: Summary, file_names: Collection[str]) -> Anomaly | None:
    if "anomaly" not in summary:
        return None
    anomaly_map, typical_beats = (
        np.load(directory / name) if name in file_names else None
        for name in (ANOMALY_MAP_FILE, TYPICAL_BEAT_FILE)
    )
    comparison = None if typical_beats is None else BeatComparison(*typical_beats)
    return Anomaly(summary["anomaly"], anomaly_map, comparison)
