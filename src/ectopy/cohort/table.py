"""cohort.csv: a row for each input that has been analysed into an output directory."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import TypeAlias

from ectopy.core.beats import CLASSES
from ectopy.core.errors import EctopyError
from ectopy.core.events import EVENT_SPECS
from ectopy.core.summary import Summary
from ectopy.findings import statements
from ectopy.storage.file_names import COHORT_FILE
from ectopy.storage.identity import compute_source_id

Row: TypeAlias = dict[str, object]

_INTERVAL_KEYS = (
    *("p_ms", "pr_ms", "qrs_ms", "qt_ms", "qtc_ms", "qtc_bazett_ms"),
    *("p_axis_deg", "qrs_axis_deg", "t_axis_deg"),
)
# The keys that lead to each column's value in summary.json.
_SUMMARY_KEYS: dict[str, tuple[str, ...]] = {
    "duration_s": ("duration_s",),
    "fs": ("fs",),
    "readable_share": ("coverage", "readable_share"),
    **{label: ("beats", label) for label in CLASSES},
    **{key: ("heart_rate", key) for key in ("min_bpm", "mean_bpm", "max_bpm")},
    **{key: ("burden", key) for key in ("v_share", "s_share", "paced_share", "af_share")},
    **{f"{kind}_events": ("events", kind) for kind in EVENT_SPECS},
    **{key: ("hrv", key) for key in ("sdnn_ms", "rmssd_ms")},
    **{f"anomaly_{key}": ("anomaly", key) for key in ("score", "verdict")},
    "start_s": ("start_s",),
    "rhythm": ("rhythm", "name"),
    "strip_class": ("rhythm", "strip_class"),
    **{key: ("intervals", key) for key in _INTERVAL_KEYS},
    "verdict": ("verdict",),
    "lead_reversal": ("lead_reversal",),
    "device_classification": ("device", "classification"),
}
COLUMNS = (
    *("file", "status", "error", "folder", *_SUMMARY_KEYS),
    *("date", "diagnoses", "diagnosis_codes", "leads", "findings", "source_id"),
)
_RESULT_COLUMNS = [name for name in COLUMNS if name != "file"]
_REQUIRED_COLUMNS = {"file", "status", "folder", "source_id"}
_FORMULA_PREFIXES = ("=", "+", "-", "@")
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?")


@dataclass
class CohortTable:
    """The header and the rows of a cohort.csv, with text escaped as it is in the file."""

    columns: list[str] = field(default_factory=lambda: list(COLUMNS))
    rows: list[Row] = field(default_factory=list)

    def add_columns(self, names: Iterable[str]) -> None:
        """Append those of `names` that the table lacks."""
        self.columns += [name for name in names if name not in self.columns]

    def update_rows(self, rows: Iterable[Row]) -> None:
        """Add `rows`, each in place of the rows of the same input or of the same result.

        A replaced row keeps its position, its cells in columns that the user added, and its
        `file` if the new row has none.
        """
        index_by_key = {key: index for index, row in enumerate(self.rows) for key in _get_keys(row)}
        superseded_indices: set[int] = set()
        for row in rows:
            cells = dict.fromkeys(_RESULT_COLUMNS) | {name: escape_cell(row[name]) for name in row}
            indices = [index_by_key.pop(key) for key in _get_keys(cells) if key in index_by_key]
            if not indices:
                self.rows.append(cells)
                continue
            for key in _get_keys(self.rows[indices[0]]):
                index_by_key.pop(key, None)
            self.rows[indices[0]] |= cells
            superseded_indices |= set(indices) - {indices[0]}
        self.rows = [row for index, row in enumerate(self.rows) if index not in superseded_indices]

    def format_csv(self) -> bytes:
        """Return the table as UTF-8, with all text quoted so that no locale splits a cell."""
        text = io.StringIO()
        writer = csv.DictWriter(
            text, self.columns, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
        )
        writer.writeheader()
        writer.writerows(self.rows)
        return text.getvalue().encode()


def build_summary_cells(summary: Summary) -> Row:
    """Return the cells that come from `summary`; None for what was not examined or measured."""
    device, diagnoses = summary.get("device", {}), summary.get("diagnoses", [])
    names = (f"{diagnosis['certainty']} {diagnosis['name']}".strip() for diagnosis in diagnoses)
    return {
        **{column: _get_nested_value(summary, keys) for column, keys in _SUMMARY_KEYS.items()},
        # A date can identify a patient, so it is given only for a watch's series of ECGs.
        "date": device.get("date") if "classification" in device else None,
        "diagnoses": "; ".join(names),
        "diagnosis_codes": " ".join(diagnosis["code"] for diagnosis in diagnoses),
        "leads": " ".join(summary["leads"]),
        "findings": " ".join(statements(summary)),
    }


def read_table(output_directory: Path) -> CohortTable:
    """Return the table in `output_directory`, extended by any current columns that it lacks.

    Raises
    ------
    EctopyError
        If the file is not a table that ectopy can rewrite without loss.
    """
    path = output_directory / COHORT_FILE
    if not path.exists():
        return CohortTable()
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *records = filter(None, csv.reader(file))
        if not set(header) >= _REQUIRED_COLUMNS or len(set(header)) < len(header):
            raise ValueError("unexpected header")
        rows: list[Row] = [dict(zip(header, record, strict=True)) for record in records]
    except (ValueError, csv.Error):
        raise EctopyError(
            f"{path}: is not a comma-separated UTF-8 table with ectopy's columns, so it is not "
            "overwritten. Rename it, or choose another directory with -o."
        ) from None
    # Numbers are restored so that they are written unquoted again, with the same digits.
    numeric_columns = [name for name in header if name in _SUMMARY_KEYS]
    for row in rows:
        for name in numeric_columns:
            if row[name] and _NUMBER.fullmatch(text := str(row[name])):
                row[name] = Decimal(text)
    table = CohortTable(header, rows)
    table.add_columns(COLUMNS)
    return table


def write_table(table: CohortTable, output_directory: Path) -> None:
    """Replace cohort.csv atomically. The caller must hold the lock on `output_directory`."""
    partial_path = output_directory / f".{COHORT_FILE}.partial"
    partial_path.write_bytes(table.format_csv())
    partial_path.replace(output_directory / COHORT_FILE)


def locate_input(row: Row, output_directory: Path) -> Path | None:
    """Return the path that a row was made from, whether or not a file is still there.

    A relative `file` is tried from the working directory and from each ancestor of
    `output_directory`, and is verified against `source_id`. Returns None if none matches.
    """
    return next(
        (
            path
            for path in list_input_candidates(row, output_directory)
            if compute_source_id(path) == row["source_id"]
        ),
        None,
    )


def list_input_candidates(row: Row, output_directory: Path) -> list[Path]:
    """Return the paths that the `file` of a row may refer to."""
    file = _unescape_cell(row.get("file"))
    absolute_directory = output_directory.absolute()
    return [base / file for base in (Path(), absolute_directory, *absolute_directory.parents)]


def _unescape_cell(cell: object) -> str:
    """Return the text of a cell without the apostrophe that guards against formulas."""
    text = str(cell or "")
    return text[1:] if escape_cell(text[1:]) == text else text


def escape_cell(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES)
    return f"'{value}" if is_formula else value


def _get_keys(row: Row) -> list[tuple[str, object]]:
    return [(column, row[column]) for column in ("folder", "source_id") if row[column]]


def _get_nested_value(value: object, keys: Iterable[str]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
