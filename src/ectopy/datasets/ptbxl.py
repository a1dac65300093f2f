"""PTB-XL 1.0.1 and 1.0.3: its table, its signals and the protocol `ptbxl-normal`."""

import ast
import csv
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.recording import Recording
from ectopy.datasets.databases import locate_data

PROTOCOL = "ptbxl-normal"
DESIGN_FOLDS, VALIDATION_FOLD, TEST_FOLD = range(1, 9), 9, 10
AF_STATEMENTS = frozenset({"AFIB", "AFLT"})
ABNORMAL_RHYTHMS = AF_STATEMENTS.union(
    {"PACE", "SVTAC", "PSVT", "SVARR", "PVC", "PAC", "PRC(S)", "BIGU", "TRIGU"}
)
DURATION_S = 10
COUNTS_PER_MV = 1000
# Since 1.0.2, any age over 89 is stored as 300.
MAX_AGE = 90.0
# Version 1.0.3 lacks 0.2% of the records in the table of 1.0.1, which were duplicates.
MIN_PRESENT_FRACTION = 0.99


@dataclass(frozen=True)
class Entry:
    """A row of ptbxl_database.csv.

    `statements` holds every SCP code, whatever its likelihood. `path` and `path_500` are the
    headers at 100 Hz and at 500 Hz.
    """

    ecg_id: int
    patient_id: int
    fold: int
    statements: frozenset[str]
    superclasses: frozenset[str]
    age: float | None
    sex: Literal["male", "female"]
    path: Path
    path_500: Path
    subclasses: frozenset[str] = frozenset()
    report: str = ""
    heart_axis: str = ""
    infarction_stage: str = ""

    @property
    def normal(self) -> bool:
        return self.superclasses == {"NORM"}

    @property
    def is_abnormal(self) -> bool | None:
        """Whether the waveform or the rhythm is abnormal; None if the labels do not say."""
        if self.statements & ABNORMAL_RHYTHMS:
            return True
        return not self.normal if self.superclasses else None

    def get_header_path(self, fs: int) -> Path:
        return {100: self.path, 500: self.path_500}[fs]

    def read(self, fs: int = 100) -> Recording:
        """Read the signal at 100 or 500 Hz.

        All records have one layout, so the header is skipped, which is ten times as fast.
        """
        path = self.get_header_path(fs).with_suffix(".dat")
        if not path.exists() or path.stat().st_size != DURATION_S * fs * len(STANDARD_LEADS) * 2:
            raise EctopyError(f"{path}: is missing or truncated. Download ptbxl again.")
        counts = np.fromfile(path, "<i2").reshape(-1, len(STANDARD_LEADS))
        samples = counts / np.float32(COUNTS_PER_MV)
        return Recording(samples, fs, STANDARD_LEADS, name=path.stem, unit="mV")


def load_entries() -> list[Entry]:
    """Return the records that are on disk, at either rate."""
    diagnostic = {row[""]: row for row in _read_rows("scp_statements.csv") if row["diagnostic"]}
    directory = locate_data("ptbxl")
    entries = []
    for row in _read_rows("ptbxl_database.csv"):
        path, path_500 = (directory / f"{row[key]}.hea" for key in ("filename_lr", "filename_hr"))
        if path.exists() or path_500.exists():
            statements = frozenset(ast.literal_eval(row["scp_codes"]))
            classes = [diagnostic[code] for code in statements if code in diagnostic]
            entries.append(
                Entry(
                    ecg_id=int(row["ecg_id"]),
                    patient_id=int(float(row["patient_id"])),
                    fold=int(row["strat_fold"]),
                    statements=statements,
                    superclasses=frozenset(each["diagnostic_class"] for each in classes),
                    age=min(float(row["age"]), MAX_AGE) if row["age"] else None,
                    sex="female" if row["sex"] == "1" else "male",
                    path=path,
                    path_500=path_500,
                    subclasses=frozenset(each.get("diagnostic_subclass", "") for each in classes),
                    report=row.get("report", ""),
                    heart_axis=row.get("heart_axis", ""),
                    infarction_stage=row.get("infarction_stadium1", ""),
                )
            )
    return entries


@dataclass(frozen=True)
class Selection:
    """Records that are all on disk at the rate `fs`."""

    entries: tuple[Entry, ...]
    fs: int

    def list_normals(self, folds: Container[int]) -> list[Entry]:
        return [entry for entry in self.entries if entry.normal and entry.fold in folds]

    def list_fold(self, number: int) -> list[Entry]:
        return [entry for entry in self.entries if entry.fold == number]

    @property
    def source(self) -> str:
        """The description of the records that accompanies every figure."""
        return f"PTB-XL's {self.fs} Hz records"


def select_entries(entries: Sequence[Entry], required_folds: Iterable[int]) -> Selection:
    """Select the records at 500 Hz if nearly all are on disk, or else those at 100 Hz.

    Raises
    ------
    EctopyError
        If one of `required_folds` lacks normal or abnormal records.
    """
    for fold in required_folds:
        if len({entry.normal for entry in entries if entry.fold == fold}) < 2:
            raise EctopyError(
                f"{locate_data('ptbxl')}: fold {fold} is missing. Download ptbxl again."
            )
    present = tuple(entry for entry in entries if entry.path_500.exists())
    if len(present) >= MIN_PRESENT_FRACTION * len(entries):
        return Selection(present, 500)
    return Selection(tuple(entries), 100)


def load_normal_protocol() -> Selection:
    """Return the records of `ptbxl-normal` (Jiang et al., arXiv:2308.01639).

    They are the normal ones of folds 1 to 8, and all of folds 9 and 10 that have a superclass.
    """
    return select_entries(
        [
            entry
            for entry in load_entries()
            if entry.superclasses and (entry.normal or entry.fold not in DESIGN_FOLDS)
        ],
        (VALIDATION_FOLD, TEST_FOLD),
    )


def _read_rows(name: str) -> list[dict[str, str]]:
    with locate_data(f"ptbxl/{name}").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
