"""Evaluate the delineator: boundaries on ludb and qtdb, intervals on chapman, and P waves in AF."""

import csv
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.core.spans import is_inside
from ectopy.core.waves import P_ONSET, QRS_OFFSET, QRS_ONSET
from ectopy.datasets.databases import get_data_directory, list_records, locate_data
from ectopy.datasets.reference import load_reference
from ectopy.datasets.wave_annotations import (
    WAVE_FOLDS,
    WaveRecord,
    list_wave_records,
    load_wave_record,
)
from ectopy.evaluation.figures import (
    Cell,
    Evaluation,
    Table,
    bootstrap_statistic,
    compute_gross_fraction,
)
from ectopy.evaluation.wave_scores import (
    PredictedWaves,
    RecordScore,
    build_wave_table,
    score_record,
)
from ectopy.models import Model
from ectopy.pipeline.batch import analyze
from ectopy.waves.boundaries import find_waves
from ectopy.waves.delineation import delineate_waves
from ectopy.waves.segmentation import WAVE_FS, prepare_signal, segment_signal

PROTOCOLS = ("all", *WAVE_FOLDS)
NOTES = {
    "ludb": "Each of the 12 leads is scored between its first and last annotation.",
    "qtdb": "Both leads are given, and the boundaries of waves.csv are scored against q1c.",
}
SINUS_RHYTHMS = ("SR", "SB", "ST", "SA", "SI")
AXIS_TOLERANCE_DEG = 15
AF_EXCERPT_S = 60
QTDB_MARGIN_S = 5


def evaluate_waves(
    model: Model, protocol: str, command: str, progress: Callable[[float], object]
) -> Evaluation:
    """Score a fold's held-out records, or with `all` the databases that train nothing.

    A model trained on all records has no held-out ones. Its cross-validated tables are those that
    its card keeps.
    """
    if protocol in WAVE_FOLDS:
        if model.card["protocol"] != protocol:
            raise EctopyError(f"{model.weights}: was trained on the records of {protocol}.")
        tables = build_database_tables(score_fold(model, protocol))
    else:
        stored = model.card["figures"]["cross_validation"] if "figures" in model.card else []
        tables = [Table(**table) for table in stored]
        if (get_data_directory() / "chapman" / "measurements.csv").exists():
            tables.append(_build_cart_table(model))
        progress(0.5)
        if (get_data_directory() / "cpsc2021").exists():
            tables.append(_build_af_table(model))
    return Evaluation("Waves and intervals", command, {model.name: model.version}, tables)


def score_fold(model: Model, fold: str) -> dict[str, RecordScore]:
    """Return the score of each record that `fold` holds out."""
    records = map(load_wave_record, list_wave_records(fold))
    return {
        record.name: score_prediction(record, predict_waves(record, model)) for record in records
    }


def score_prediction(record: WaveRecord, predictions: Sequence[PredictedWaves]) -> RecordScore:
    return score_record(record.leads[: len(predictions)], predictions)


def predict_waves(record: WaveRecord, model: Model) -> list[PredictedWaves]:
    """Return each lead's waves of a ludb record, or the one global set of a qtdb record."""
    recording = record.recording
    if record.name.startswith("ludb"):
        probabilities = segment_signal(prepare_signal(recording.read(), recording.fs), model)
        by_lead = (find_waves(lead[None]).values() for lead in probabilities)
        return [PredictedWaves(*(spans / WAVE_FS for spans in waves)) for waves in by_lead]
    annotated_s = record.leads[0].annotated_s
    excerpt = recording.crop_time(
        max(annotated_s.min() - QTDB_MARGIN_S, 0), annotated_s.max() + QTDB_MARGIN_S
    )
    boundaries_s = delineate_waves(recording, analyze(excerpt).beats, model).boundaries_s
    return [PredictedWaves(*(boundaries_s[:, i : i + 2] for i in (P_ONSET, QRS_ONSET, QRS_OFFSET)))]


def build_database_tables(scores: Mapping[str, RecordScore], suffix: str = "") -> list[Table]:
    tables = []
    for database, note in NOTES.items():
        selected = [score for name, score in scores.items() if name.startswith(database)]
        tables.append(
            build_wave_table(database + suffix, selected, f"{len(selected)} records. {note}")
        )
    return tables


def _build_cart_table(model: Model) -> Table:
    with locate_data("chapman/measurements.csv").open(newline="") as file:
        by_record = {row["record"]: row for row in csv.DictReader(file)}
    keys, errors = ("qrs_ms", "qt_ms", "qrs_axis_deg"), []
    for name in list_records("chapman"):
        cart = by_record.get(name.rpartition("/")[2])
        if cart and cart["rhythm"] in SINUS_RHYTHMS:
            summary = analyze(locate_data(f"{name}.hea"), model=model).summary
            measured = np.array([summary["intervals"].get(key) for key in keys], float)
            errors.append(measured - [float(cart[key]) for key in keys])
    qrs_ms, qt_ms, axis_deg = np.transpose(errors)
    records = range(len(errors))

    def describe_errors(errors_ms: Floats) -> list[Cell]:
        absolute = np.nan_to_num(np.abs(errors_ms), nan=1e3)
        median = bootstrap_statistic(
            lambda drawn: float(np.median(absolute[drawn])), records, ".0f"
        )
        return [median, f"{np.nanmedian(errors_ms):+.0f}", int(np.isnan(errors_ms).sum())]

    is_close = np.abs((axis_deg + 180) % 360 - 180) <= AXIS_TOLERANCE_DEG
    close = compute_gross_fraction(is_close, np.ones(len(errors)), records, ".1%")
    rows: list[list[Cell]] = [
        ["QRS, median absolute error in ms", *describe_errors(qrs_ms)],
        ["QT, median absolute error in ms", *describe_errors(qt_ms)],
        [f"QRS axis within {AXIS_TOLERANCE_DEG}°", close, "", int(np.isnan(axis_deg).sum())],
    ]
    note = (
        f"{len(errors)} sinus rhythms, end to end, against the cart's machine-measured values. "
        "An unmeasured value counts as a miss."
    )
    return Table("chapman", ["figure", "value", "median error", "unmeasured"], rows, note)


def _build_af_table(model: Model) -> Table:
    counts, patients = [], []
    for name in list_records("cpsc2021", "test"):
        reference = load_reference(name)
        if not len(reference.af):
            continue
        start_s, end_s = reference.af[np.diff(reference.af).argmax()]
        excerpt = reference.recording.crop_time(start_s, min(start_s + AF_EXCERPT_S, end_s))
        analysis = analyze(excerpt, model=model)
        is_af = is_inside(analysis.beats.time_s, reference.af)
        unmasked = delineate_waves(reference.recording, analysis.beats, model)
        tables = [waves for waves in (analysis.waves, unmasked) if waves is not None]
        found = [np.isfinite(waves.boundaries_s[is_af, P_ONSET]).sum() for waves in tables]
        counts.append([*found, is_af.sum()])
        patients.append(name.split("_")[-2])
    *found_counts, beat_count = np.transpose(counts)
    rows: list[list[Cell]] = [
        [name, compute_gross_fraction(count, beat_count, patients)]
        for name, count in zip(("waves.csv", "the delineator alone"), found_counts, strict=True)
    ]
    note = (
        f"Up to {AF_EXCERPT_S} s of the longest episode of AF or flutter in each record of "
        "cpsc2021's test patients. waves.csv also drops the P waves in detected AF."
    )
    return Table("P waves found in AF", ["output", "beats with a P wave"], rows, note)
