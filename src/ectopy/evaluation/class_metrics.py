"""The metrics of the single-beat papers, from true classes and predicted probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ectopy.core.arrays import Floats, Ints, Labels
from ectopy.core.beats import CLASSES
from ectopy.evaluation.figures import (
    Cell,
    Figure,
    Table,
    bootstrap_statistic,
    build_binned_auc,
    compute_auc,
    divide_or_nan,
)

HEADLINES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_auc": "macro AUC",
    "macro_f1": "macro F1",
    "weighted_f1": "weighted F1",
}


@dataclass(frozen=True)
class Scores:
    """`probabilities` is (beats, 5). Macro figures take the classes that the test set holds.

    By patient they leave out Q, of which DS1 and DS2 hold 15 beats together.
    """

    label: Ints
    probabilities: Floats
    patient: Labels
    without_q: bool = False

    @cached_property
    def _patients(self) -> Ints:
        return np.unique(self.patient, return_inverse=True)[1]

    @cached_property
    def _confusions(self) -> Ints:
        """(patients, true class, predicted class)."""
        counts = np.zeros((self._patients.max() + 1, len(CLASSES), len(CLASSES)), int)
        np.add.at(counts, (self._patients, self.label, self.probabilities.argmax(axis=1)), 1)
        return counts

    @cached_property
    def _averaged(self) -> list[int]:
        present = np.unique(self.label).tolist()
        return [k for k in present if not (self.without_q and CLASSES[k] == "Q")]

    @cached_property
    def _aucs(self) -> list[Callable[[Ints], float]]:
        return [
            build_binned_auc(self.probabilities[:, k], self.label == k, self._patients)
            for k in range(len(CLASSES))
        ]

    def _bootstrap_measure(self, measure: Callable[[Ints], float], style: str) -> Figure:
        """Return a measure of the confusion matrix, bootstrapped over patients."""
        confusions = self._confusions
        return bootstrap_statistic(
            lambda drawn: measure(confusions[drawn].sum(axis=0)), range(len(confusions)), style
        )

    def _bootstrap_auc(self, classes: list[int]) -> Figure:
        figure = bootstrap_statistic(
            lambda drawn: _compute_defined_mean([self._aucs[k](drawn) for k in classes]),
            range(len(self._confusions)),
            ".4f",
        )
        exact = [compute_auc(self.label == k, self.probabilities[:, k]) for k in classes]
        return replace(figure, value=_compute_defined_mean(exact))

    @cached_property
    def headlines(self) -> dict[str, Figure]:
        def build_macro_average(measure: Callable[[Ints, int], float]) -> Callable[[Ints], float]:
            return lambda counts: _compute_defined_mean(
                [measure(counts, k) for k in self._averaged]
            )

        def compute_weighted_f1(counts: Ints) -> float:
            f1 = np.nan_to_num([_compute_f1(counts, k) for k in range(len(CLASSES))])
            return divide_or_nan(f1 @ counts.sum(axis=1), counts.sum())

        correct_count = int(np.trace(self._confusions.sum(axis=0)))
        accuracy = self._bootstrap_measure(
            lambda counts: divide_or_nan(np.trace(counts), counts.sum()), ".2%"
        )
        return {
            "accuracy": replace(accuracy, counts=(correct_count, len(self.label))),
            "balanced_accuracy": self._bootstrap_measure(
                build_macro_average(_compute_recall), ".2%"
            ),
            "macro_auc": self._bootstrap_auc(self._averaged),
            "macro_f1": self._bootstrap_measure(build_macro_average(_compute_f1), ".3f"),
            "weighted_f1": self._bootstrap_measure(compute_weighted_f1, ".3f"),
        }

    def build_tables(self, source: str) -> list[Table]:
        overall: list[list[Cell]] = [[HEADLINES[key], f] for key, f in self.headlines.items()]
        always_n = self._bootstrap_measure(
            lambda counts: divide_or_nan(counts[0].sum(), counts.sum()), ".2%"
        )
        overall.append(["accuracy of always answering N", always_n])
        averaged = ", ".join(CLASSES[k] for k in self._averaged)
        note = f"{source} From the reference's beat positions. Macro figures take {averaged}."
        counts = self._confusions.sum(axis=0).tolist()
        return [
            Table("Overall", ["figure", "value"], overall, note),
            Table(
                "By class",
                ["class", "beats", "precision", "recall", "F1", "AUC"],
                [self._build_class_row(k, sum(row)) for k, row in enumerate(counts)],
                "A class's accuracy is its recall.",
            ),
            Table(
                "Confusion matrix",
                ["true class", *CLASSES],
                [[name, *row] for name, row in zip(CLASSES, counts, strict=True)],
                "Each column is a predicted class.",
            ),
        ]

    def _build_class_row(self, k: int, beats: int) -> list[Cell]:
        return [
            CLASSES[k],
            beats,
            self._bootstrap_measure(lambda counts: _compute_recall(counts.T, k), ".1%"),
            self._bootstrap_measure(lambda counts: _compute_recall(counts, k), ".1%"),
            self._bootstrap_measure(lambda counts: _compute_f1(counts, k), ".3f"),
            self._bootstrap_auc([k]),
        ]


def _compute_recall(counts: Ints, k: int) -> float:
    return divide_or_nan(counts[k, k], counts[k].sum())


def _compute_f1(counts: Ints, k: int) -> float:
    return divide_or_nan(2 * counts[k, k], counts[k].sum() and counts[k].sum() + counts[:, k].sum())


def _compute_defined_mean(values: list[float]) -> float:
    """Return the mean of the values that are not NaN."""
    known = [value for value in values if not np.isnan(value)]
    return divide_or_nan(sum(known), len(known))
