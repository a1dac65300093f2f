"""beats.csv and events.csv."""

import csv
from dataclasses import fields
from pathlib import Path

from ectopy.core.arrays import Floats
from ectopy.core.beats import CLASSES, Beats
from ectopy.core.events import EVENT_SPECS, Event
from ectopy.pipeline.analysis import Analysis
from ectopy.storage.csv_columns import Column, read_columns, require_columns, write_columns
from ectopy.storage.migration import migrate_beat_table, migrate_event_row

_PROBABILITY_COLUMNS = [f"p_{label}" for label in CLASSES]
_LABEL_COLUMNS = ("label", "model_label")
_REQUIRED_BEAT_COLUMNS = (
    *_LABEL_COLUMNS,
    *_PROBABILITY_COLUMNS,
    "sample",
    "rr_ms",
    "group",
    "p_af",
    "label_source",
)
_BEAT_COLUMN_TYPES: dict[str, type] = {
    "sample": int,
    "group": int,
    **dict.fromkeys([*_LABEL_COLUMNS, "label_source"], str),
}


def write_beats(analysis: Analysis, path: Path) -> None:
    """Write beats.csv."""
    beats = analysis.beats
    probabilities = zip(_PROBABILITY_COLUMNS, beats.probabilities.T, strict=True)
    columns = {
        "sample": Column(beats.sample),
        "time_s": Column(beats.time_s, 4),
        "label": Column(beats.label),
        **{name: Column(values, 4) for name, values in probabilities},
        "rr_ms": Column(beats.rr_ms, 1),
        "group": Column(beats.group),
        "p_af": Column(analysis.af_probability, 3),
        "model_label": Column(beats.model_label),
        "label_source": Column(beats.label_source),
    }
    write_columns(path, columns)


def read_beats(path: Path, fs: float, version: int) -> tuple[Beats, Floats]:
    """Return the beats in a beats.csv of format `version`, and each one's probability of AF.

    Raises
    ------
    ValueError
        If a column is missing or a cell is invalid.
    """
    table = migrate_beat_table(read_columns(path, _BEAT_COLUMN_TYPES), version)
    require_columns(table, _REQUIRED_BEAT_COLUMNS, path)
    if table["sample"].has_nulls() or table["group"].has_nulls():
        raise ValueError(f"{path.name} has a row without sample or group")
    if not table["label"].fill_null("").is_in(CLASSES).all():
        raise ValueError(f"{path.name} has a label other than {', '.join(CLASSES)}")
    label, model_label = (
        table[name].fill_null("").to_numpy().astype("U1") for name in _LABEL_COLUMNS
    )
    beats = Beats(
        fs=fs,
        sample=table["sample"].to_numpy(),
        label=label,
        probabilities=table[_PROBABILITY_COLUMNS].to_numpy(),
        rr_ms=table["rr_ms"].to_numpy(),
        group=table["group"].to_numpy(),
        model_label=model_label,
        label_source=table["label_source"].fill_null("").to_numpy(),
    )
    return beats, table["p_af"].to_numpy()


def write_events(analysis: Analysis, path: Path) -> None:
    """Write events.csv."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(field.name for field in fields(Event))
        writer.writerows(
            (
                event.kind,
                f"{event.start_s:.4f}",
                f"{event.end_s:.4f}",
                event.reason,
                event.cause,
                "" if event.rate_bpm is None else f"{event.rate_bpm:.1f}",
            )
            for event in analysis.events
        )


def read_events(path: Path, version: int) -> tuple[Event, ...]:
    """Return the events in an events.csv of format `version`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [migrate_event_row(row, version) for row in csv.DictReader(file, restval="")]
    if unknown_kinds := {row["kind"] for row in rows} - EVENT_SPECS.keys():
        raise ValueError(f"{path.name} has the unknown kind {min(unknown_kinds)!r}")
    return tuple(
        Event(
            kind=row["kind"],
            start_s=float(row["start_s"]),
            end_s=float(row["end_s"]),
            reason=row["reason"],
            cause=row["cause"],
            rate_bpm=float(row["rate_bpm"]) if row["rate_bpm"] else None,
        )
        for row in rows
    )
