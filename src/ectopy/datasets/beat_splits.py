"""The published protocols for single beats, each split by beat as published and by patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ectopy.beats.single import ROW_FORMATS, cut_rows
from ectopy.core.arrays import Floats, Ints, Labels
from ectopy.core.beats import encode_labels
from ectopy.core.errors import EctopyError
from ectopy.datasets.databases import DS1, DS2, PACED, get_data_directory, list_user_records
from ectopy.datasets.reference import load_reference
from ectopy.formats.beat_rows import read_beat_rows

BY_PATIENT = "-patients"
PROTOCOLS = tuple(kind + split for split in ("", BY_PATIENT) for kind in ROW_FORMATS)
KAGGLE_FILES = ("kaggle_heartbeat/mitbih_train.csv", "kaggle_heartbeat/mitbih_test.csv")
WINDOW240_BEATS = 96_000
TEST_FRACTION = 0.2
VALIDATION_FRACTIONS = {"kaggle": 0.08, "window187": 0.1, "window240": 0.08}
# Of DS1, one record in each kind of ectopy that the others also have.
VALIDATION_PATIENTS = ("mitdb/106", "mitdb/118", "mitdb/205", "mitdb/220")


@dataclass(frozen=True)
class BeatSet:
    """`rows` is (beats, width) and `label` 0 to 4. `patient` is empty where none is named."""

    rows: Floats
    label: Ints
    patient: Labels

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, indices: Ints) -> "BeatSet":
        return BeatSet(self.rows[indices], self.label[indices], self.patient[indices])


@dataclass(frozen=True)
class Split:
    """`source` says where the rows came from, and what their split can show."""

    kind: str
    training: BeatSet
    validation: BeatSet
    test: BeatSet
    source: str
    by_patient: bool


def load_split(protocol: str, data: Path | None = None) -> Split:
    """Return the protocol's deterministic split of mitdb, or of the WFDB records in `data`."""
    if protocol not in PROTOCOLS:
        raise EctopyError(f"there is no protocol {protocol!r}. Choose {', '.join(PROTOCOLS)}.")
    kind, by_patient = protocol.removesuffix(BY_PATIENT), protocol.endswith(BY_PATIENT)
    rng = np.random.default_rng(0)
    if (
        protocol == "kaggle"
        and not data
        and all((get_data_directory() / f).exists() for f in KAGGLE_FILES)
    ):
        beats, parts = _read_kaggle_files(rng)
        source = "Kaggle's mitbih_train.csv and mitbih_test.csv"
    else:
        names = list_user_records(data) if data else sorted(DS1 + DS2 + PACED * (not by_patient))
        beats = _extract_beats(kind, names)
        source = f"{len(names)} records of {'your own' if data else 'MIT-BIH'}"
        if kind == "kaggle" and not data:
            source = f"Kaggle's rows, rebuilt from {source}"
        if protocol == "window240":
            beats = beats[np.sort(rng.permutation(len(beats))[:WINDOW240_BEATS])]
        parts = (
            _split_by_record(beats, names, rng)
            if by_patient
            else _split_by_beat(kind, beats.label, rng)
        )
    if len(set(parts.tolist())) < 3:
        raise EctopyError(
            f"{data}: too few beats or records to train, validate and test. Add more."
        )
    source += (
        ", split by patient: the test patients are unseen."
        if by_patient
        else ", split by beat: the same patients are on both sides, so the figures overstate how "
        "the model does on new ones."
    )
    training, validation, test = (beats[np.flatnonzero(parts == part)] for part in range(3))
    return Split(kind, training, validation, test, source, by_patient)


def _extract_beats(kind: str, names: Sequence[str]) -> BeatSet:
    """Return every annotated beat whose window lies within its record."""
    row_format = ROW_FORMATS[kind]
    rows, labels, patients = [], [], []
    for reference in map(load_reference, names):
        recording = reference.recording
        time_s = reference.sample / recording.fs
        end_s = (
            recording.duration_s
            - (0 if kind == "kaggle" else row_format.length - row_format.before) / row_format.fs
        )
        is_complete = (time_s >= row_format.before / row_format.fs) & (time_s <= end_s)
        if kind == "kaggle":  # Kaggle's 109,446 rows omit each record's last beat.
            is_complete[-1:] = False
        rows.append(cut_rows(kind, recording, time_s)[is_complete])
        labels.append(encode_labels(reference.label[is_complete]))
        patients.append(np.full(is_complete.sum(), reference.name))
    return BeatSet(np.concatenate(rows), np.concatenate(labels), np.concatenate(patients))


def _split_by_beat(kind: str, label: Ints, rng: np.random.Generator) -> Ints:
    """Return 0 (training), 1 (validation) or 2 (test) a beat, stratified except in window240."""
    parts = np.zeros(len(label), int)
    strata = label * (kind != "window240")
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        parts[members[: round(len(members) * (TEST_FRACTION + VALIDATION_FRACTIONS[kind]))]] = 1
        parts[members[: round(len(members) * TEST_FRACTION)]] = 2
    return parts


def _split_by_record(beats: BeatSet, names: Sequence[str], rng: np.random.Generator) -> Ints:
    test, validation = list(DS2), list(VALIDATION_PATIENTS)
    if not set(test) <= set(names):
        order = rng.permutation(names).tolist()
        count = max(round(len(names) * TEST_FRACTION), 1)
        test, validation = order[:count], order[count : count + (count + 1) // 2]
    return 2 * np.isin(beats.patient, test) + np.isin(beats.patient, validation)


def _read_kaggle_files(rng: np.random.Generator) -> tuple[BeatSet, Ints]:
    rows, labels = [], []
    for path in (get_data_directory() / name for name in KAGGLE_FILES):
        table = read_beat_rows(path, ROW_FORMATS["kaggle"].width)
        if table.label is None:
            raise EctopyError(f"{path}: has no column of classes. Download it again.")
        rows.append(table.values)
        labels.append(table.label)
    is_validation = rng.permutation(len(labels[0])) < len(labels[0]) // 10
    parts = np.r_[is_validation, np.full(len(labels[1]), 2)]
    return BeatSet(np.concatenate(rows), np.concatenate(labels), np.full(len(parts), "")), parts
