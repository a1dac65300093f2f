"""Evaluate a single-beat model, or a file of predictions, on a protocol's test set."""

from pathlib import Path

import numpy as np

from ectopy.beats.single import classify_rows
from ectopy.core.arrays import Floats
from ectopy.core.beats import CLASSES
from ectopy.core.errors import EctopyError
from ectopy.datasets.beat_splits import Split, load_split
from ectopy.evaluation.class_metrics import Scores
from ectopy.evaluation.figures import Evaluation
from ectopy.formats.beat_rows import read_beat_rows
from ectopy.models import Model


def compute_scores(split: Split, probabilities: Floats) -> Scores:
    rare_q = split.by_patient and np.mean(split.test.label == CLASSES.index("Q")) < 0.001
    return Scores(split.test.label, probabilities, split.test.patient, without_q=bool(rare_q))


def evaluate_run(model: Model, command: str, data: Path | None) -> Evaluation:
    """Evaluate `model` on its own split, since any other test set holds its training beats."""
    split = load_split(model.card["protocol"], data)
    if split.source != model.card["training_records"]:
        raise EctopyError(
            f"{model.weights}: was trained on other rows ({model.card['training_records']}) "
            "Give the same --data, or use `ectopy predict`."
        )
    tables = compute_scores(split, classify_rows(model, split.test.rows)).build_tables(split.source)
    return Evaluation(f"Single beats: {model.name}", command, {model.name: model.version}, tables)


def evaluate_predictions(path: Path, protocol: str, command: str, data: Path | None) -> Evaluation:
    """Evaluate a table with a row a test beat, in order: five probabilities, or a class."""
    table = read_beat_rows(path, len(CLASSES), 0)
    split = load_split(protocol, data)
    if len(table.values) != len(split.test):
        raise EctopyError(
            f"{path}: has {len(table.values):,} rows for {len(split.test):,} test beats. "
            f"Give a row for each in test.csv of `ectopy data export {protocol}`."
        )
    probabilities = table.values
    if not probabilities.shape[1]:
        if table.label is None:
            raise EctopyError(f"{path}: holds no classes. Give 0 to 4, or five probabilities.")
        probabilities = np.eye(len(CLASSES))[table.label]
    tables = compute_scores(split, probabilities).build_tables(split.source)
    return Evaluation("Single beats: your predictions", command, {}, tables)
