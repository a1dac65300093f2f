"""Read either side of a comparison: WFDB annotations, a table of beats, or bare R times."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.beats import CLASSES
from ectopy.core.errors import EctopyError
from ectopy.core.events import EVENT_SPECS, Event
from ectopy.core.recording import MAX_FS, MIN_FS
from ectopy.datasets.labeling import Labeling, convert_annotations, convert_events
from ectopy.evaluation.csv_tables import CsvTable, read_csv_table
from ectopy.formats.annotations import Annotations, read_annotations
from ectopy.formats.wfdb_header import read_header

BEATS_FILE, EVENTS_FILE = "beats.csv", "events.csv"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
POSITION_COLUMNS = ("sample", "time_s", "time_ms")
# The unit of an unnamed column is accepted only if its last beat falls near the other side's.
END_RATIO_RANGE = (0.7, 1.1)
MAX_TIME_DECIMALS = 4


@dataclass(frozen=True)
class AnnotationFile:
    """One file's content. `fs` and `end_s` are None unless it or its header states them."""

    path: Path
    content: Annotations | CsvTable
    fs: float | None = None
    end_s: float | None = None
    is_unit_inferred: bool = False

    @property
    def has_labels(self) -> bool:
        return isinstance(self.content, Annotations) or "label" in self.content.columns

    def compute_times(self, fs: float) -> Floats:
        """Return the time of each row in seconds."""
        if isinstance(self.content, Annotations):
            return self.content.sample / fs
        if "sample" in self.content.columns:
            return self.content.parse_numbers("sample", is_integer=True) / fs
        if "time_s" in self.content.columns:
            return self.content.parse_numbers("time_s")
        return self.content.parse_numbers("time_ms") / 1000

    def build_labeling(self, fs: float, end_s: float, classes: dict[str, str]) -> Labeling:
        """Return the beats and episodes. Bare R times get the placeholder label N."""
        if isinstance(self.content, Annotations):
            return convert_annotations(self.content, fs, end_s, classes)
        time_s = self.compute_times(fs)
        label = np.full(len(time_s), "N")
        if self.has_labels:
            label = self.content.parse_choices("label", CLASSES)
        order = np.argsort(time_s, kind="stable")
        return convert_events(fs, time_s[order], label[order], _read_sibling_events(self.path))


def read_annotation_file(path: Path) -> AnnotationFile:
    """Read a WFDB annotation file, or a table with one of `POSITION_COLUMNS` or a single column."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        table = read_csv_table(path, POSITION_COLUMNS, allow_single_column=True)
        if table.columns.keys() & POSITION_COLUMNS:
            return AnnotationFile(path, table)
        [(name, cells)] = table.columns.items()
        unit = "time_s" if (table.parse_numbers(name) % 1).any() else "sample"
        return AnnotationFile(path, replace(table, columns={unit: cells}), is_unit_inferred=True)
    annotations = read_annotations(path)
    if not path.with_suffix(".hea").is_file():
        return AnnotationFile(path, annotations, annotations.fs)
    header = read_header(path.with_suffix(".hea"))
    end_s = header.frame_count / header.fs if header.fs and header.frame_count else None
    return AnnotationFile(path, annotations, annotations.fs or header.fs, end_s)


def resolve_rates(files: list[AnnotationFile], given_fs: float | None) -> list[float]:
    """Return each file's sampling rate: its own, else `given_fs`, else the other file's."""
    default_fs = given_fs
    if default_fs is None:
        candidates = [file.fs for file in files] + [_infer_rate(file, None) for file in files]
        default_fs = next(filter(None, candidates), None)
    rates = []
    for file in files:
        fs = _infer_rate(file, default_fs) or default_fs
        if fs is None:
            raise EctopyError(
                f"{file.path}: no sampling rate is stated. Put its .hea beside it or give --fs."
            )
        if not MIN_FS <= fs <= MAX_FS:
            raise EctopyError(
                f"{file.path}: a rate of {fs:g} Hz is outside {MIN_FS:g} to {MAX_FS:g} Hz. "
                "Correct it, in samples a second."
            )
        rates.append(fs)
    if given_fs is not None and given_fs not in rates:
        raise EctopyError(
            f"{files[0].path}: its rate is {rates[0]:g} Hz, not {given_fs:g}. Leave out --fs."
        )
    return rates


def check_inferred_unit(file: AnnotationFile, last_s: float, other_last_s: float) -> None:
    """Raise `EctopyError` if an unnamed column's inferred unit disagrees with the other side."""
    low, high = END_RATIO_RANGE
    if file.is_unit_inferred and not low * other_last_s <= last_s <= high * other_last_s:
        raise EctopyError(
            f"{file.path}: its column has no known name, and would end at {last_s:.0f} s where "
            f"the other file ends at {other_last_s:.0f} s. Add a first line that gives the unit: "
            f"{', '.join(POSITION_COLUMNS)}."
        )


def _infer_rate(file: AnnotationFile, expected_fs: float | None) -> float | None:
    """Return the rate that relates a table's `sample` to its `time_s`, else the stated rate.

    `expected_fs` is preferred if it reproduces `time_s` to the last printed digit.
    """
    table = file.content
    if not isinstance(table, CsvTable) or not {"sample", "time_s"} <= table.columns.keys():
        return file.fs
    sample, time_s = table.parse_numbers("sample", is_integer=True), table.parse_numbers("time_s")
    if not sample @ time_s:
        return None
    decimals = next(
        (n for n in range(MAX_TIME_DECIMALS) if (time_s.round(n) == time_s).all()),
        MAX_TIME_DECIMALS,
    )
    resolution_s = 10.0**-decimals
    if expected_fs and np.abs(sample / expected_fs - time_s).max() <= resolution_s:
        return expected_fs
    median_fs = np.median(sample[time_s > 0] / time_s[time_s > 0])
    is_inconsistent = np.abs(sample / median_fs - time_s) > resolution_s + time_s / 100
    if is_inconsistent.any():
        row = int(is_inconsistent.argmax())
        raise table.build_error("time_s", row, "Make it agree with the row's sample.")
    return float(sample @ sample / (sample @ time_s))


def _read_sibling_events(beats_path: Path) -> list[Event]:
    path = beats_path.with_name(EVENTS_FILE)
    if beats_path.name != BEATS_FILE or not path.is_file():
        return []
    table = read_csv_table(path, ["kind"], ["start_s"], ["end_s"])
    kinds = table.parse_choices("kind", EVENT_SPECS).tolist()
    rows = zip(kinds, table.parse_numbers("start_s"), table.parse_numbers("end_s"), strict=True)
    return [Event(kind, start_s, end_s, "") for kind, start_s, end_s in rows]
