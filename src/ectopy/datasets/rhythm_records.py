"""Reference rhythms: WFDB rhythm marks, cinc2015's alarms, and cross-validation folds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, cast

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.spans import merge_spans
from ectopy.datasets.databases import list_records, locate_data
from ectopy.datasets.labeling import compute_state_spans
from ectopy.formats.annotations import Annotations

AlarmKind: TypeAlias = Literal[
    "Asystole", "Bradycardia", "Tachycardia", "Ventricular_Tachycardia", "Ventricular_Flutter_Fib"
]

FOLD_COUNT = 4
ALARM_WINDOW_S = (284, 300)
AV_BLOCK_STATEMENTS = frozenset({"2AVB", "3AVB"})
SVT_STATEMENTS = frozenset({"PSVT", "SVTAC"})
# The PTB-XL records that are regression tests. No model of rhythm trains on them.
PTBXL_REGRESSION_IDS = frozenset({959, 1222, 2047, 14286})
VF_NOTES = ("(VF", "(VFIB", "(VFL")


@dataclass(frozen=True)
class Alarm:
    """A cinc2015 record, whose monitor raised an alarm of `kind` at 5:00."""

    name: str
    kind: AlarmKind
    is_true: bool


def load_alarms() -> list[Alarm]:
    """Return cinc2015's alarms, sorted by kind and then by truth, so that folds are stratified."""
    alarms = []
    for name in list_records("cinc2015"):
        lines = locate_data(f"{name}.hea").read_text(encoding="utf-8").splitlines()
        kind, truth = (line.lstrip("# ") for line in lines if line.startswith("#"))
        alarms.append(Alarm(name, cast(AlarmKind, kind), truth.startswith("True")))
    return sorted(alarms, key=lambda alarm: (alarm.kind, alarm.is_true))


def assign_folds(database: str) -> dict[str, int]:
    """Return the cross-validation fold of each record of cudb, vfdb or cinc2015."""
    names = (
        [alarm.name for alarm in load_alarms()]
        if database == "cinc2015"
        else list_records(database)
    )
    return {name: index % FOLD_COUNT for index, name in enumerate(names)}


def get_fold_directory(model_directory: Path, fold: int) -> Path:
    """Return the directory of the rhythm network that never trained on the records of `fold`."""
    return model_directory / "folds" / str(fold)


def find_rhythm_spans(marks: Annotations, fs: float, end_s: float, *notes: str) -> Floats:
    """Return the (spans, 2) seconds in which the rhythm mark is one of `notes`."""
    is_rhythm = marks.symbol == "+"
    is_selected = np.isin(marks.note[is_rhythm], notes)
    return merge_spans(compute_state_spans(marks.sample[is_rhythm] / fs, is_selected, end_s))
