"""`strip_class`, end to end, against the classes of the CinC 2017 strips."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ectopy.beats.strip_features import STRIP_CLASSES
from ectopy.core.arrays import Bools, Ints
from ectopy.core.errors import EctopyError
from ectopy.datasets.cinc2017 import load_strip_classes
from ectopy.datasets.databases import is_validation_record, list_records, locate_data
from ectopy.evaluation.figures import (
    Cell,
    Evaluation,
    Figure,
    Table,
    bootstrap_statistic,
    compute_gross_fraction,
    divide_or_nan,
)
from ectopy.models import Model
from ectopy.pipeline.batch import analyze

PROTOCOLS = ("cinc2017", "validation")
SCORED_CLASSES = ("normal", "af", "other")
ALARM_KINDS = ("af", "v_run", "pause")


def evaluate_strip(
    model: Model, protocol: str, command: str, progress: Callable[[float], object]
) -> Evaluation:
    """Score cinc2017's test split, or the validation strips of its training split."""
    if protocol == "validation" and model.card.get("protocol") != protocol:
        raise EctopyError(
            f"{model.weights}: was trained on the validation strips, so they cannot score it. "
            "Train a run with --protocol validation."
        )
    names = list_records("cinc2017", "test" if protocol == "cinc2017" else "training")
    names = tuple(name for name in names if protocol == "cinc2017" or is_validation_record(name))
    classes, summaries = load_strip_classes(), []
    for name in names:
        summaries.append(analyze(locate_data(f"{name}.hea"), model=model, threads=1).summary)
        progress(len(summaries) / len(names))
    expected = np.array([STRIP_CLASSES.index(classes[name]) for name in names])
    actual = np.array([STRIP_CLASSES.index(each["rhythm"]["strip_class"]) for each in summaries])
    has_event = {
        kind: np.array([each["events"][kind] > 0 for each in summaries]) for kind in ALARM_KINDS
    }
    tables = [
        _build_f1_table(expected, actual),
        _build_alarm_table(expected, has_event),
        _build_confusion_table(expected, actual),
    ]
    return Evaluation(f"Strip classes on {protocol}", command, summaries[0]["models"], tables)


def compute_mean_f1(expected: Ints, actual: Ints, names: Sequence[str]) -> Figure:
    """Return the mean F1 of the classes `names`, from each strip's index in `STRIP_CLASSES`."""
    is_class = np.array([STRIP_CLASSES.index(name) for name in names])[:, None, None] == np.stack(
        [expected, actual]
    )
    hits, totals = 2 * is_class.all(axis=1), is_class.sum(axis=1)

    def compute_statistic(drawn: Ints) -> float:
        sums = zip(hits[:, drawn].sum(axis=1), totals[:, drawn].sum(axis=1), strict=True)
        return float(np.mean([divide_or_nan(*pair) for pair in sums]))

    return bootstrap_statistic(compute_statistic, range(len(expected)))


def _build_f1_table(expected: Ints, actual: Ints) -> Table:
    score = partial(compute_mean_f1, expected, actual)
    rows: list[list[Cell]] = [["mean of normal, af and other", score(SCORED_CLASSES)]]
    rows += [[name, score([name])] for name in STRIP_CLASSES]
    note = (
        f"End to end, on {len(expected):,} strips, with version 3 of the challenge's labels. "
        "The database names no patients, so the intervals resample strips."
    )
    return Table("Classes", ["class", "F1"], rows, note)


def _build_alarm_table(expected: Ints, has_event: dict[str, Bools]) -> Table:
    rows: list[list[Cell]] = []
    for index, name in enumerate(STRIP_CLASSES):
        strips = np.flatnonzero(expected == index)
        ones = np.ones(len(strips), int)
        figures = (
            compute_gross_fraction(found[strips].astype(int), ones, strips, ".1%")
            for found in has_event.values()
        )
        rows.append([name, *figures])
    columns = ["reference", *(f"with `{kind}`" for kind in has_event)]
    return Table("Events", columns, rows, "The fraction of strips with such an event.")


def _build_confusion_table(expected: Ints, actual: Ints) -> Table:
    size = len(STRIP_CLASSES)
    counts = np.bincount(size * expected + actual, minlength=size**2).reshape(size, size).tolist()
    rows = [[name, *row] for name, row in zip(STRIP_CLASSES, counts, strict=True)]
    columns = ["reference", *STRIP_CLASSES]
    return Table("Confusion matrix", columns, rows, "Each column is a `strip_class`.")
