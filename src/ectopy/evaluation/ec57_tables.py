"""EC57's tables for any set of records: gross figures, and each record's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import CLASSES
from ectopy.datasets.labeling import Labeling
from ectopy.evaluation.ec57 import compare_beats, count_matches
from ectopy.evaluation.episodes import compare_episodes
from ectopy.evaluation.figures import (
    Cell,
    Figure,
    Table,
    bootstrap_statistic,
    compute_gross_fraction,
    divide_or_nan,
)
from ectopy.evaluation.runs import RUN_CLASSES, RUN_KINDS, compare_runs

BEAT_COLUMNS = ("beats", "Se", "+P", "F1")


@dataclass(frozen=True)
class Comparison:
    """Each record's (reference, test) by its name, scored from `start_s`."""

    records: Mapping[str, tuple[Labeling, Labeling]]
    start_s: float

    def compute_confusions(self) -> Ints:
        return np.stack([compare_beats(*pair, self.start_s) for pair in self.records.values()])

    def build_beat_rows(self, names: Sequence[str] = ("QRS", "S", "V", "F")) -> list[list[Cell]]:
        confusions = self.compute_confusions()
        return [[name, *compute_beat_figures(count_matches(confusions, name))] for name in names]

    def build_confusion_table(self) -> Table:
        counts = self.compute_confusions().sum(axis=0).tolist()
        rows = [[name, *row] for name, row in zip([*CLASSES, "no beat"], counts, strict=True)]
        columns = ["reference", *CLASSES, "missed"]
        return Table("Confusion matrix", columns, rows, "Each column is what the test called.")

    def build_record_table(self, names: Sequence[str] = ("QRS", "S", "V")) -> Table:
        """Return each record's Se and +P, and their averages as `sumstats` computes them."""
        rows: list[list[Cell]] = [[record] for record in (*self.records, "average")]
        confusions = self.compute_confusions()
        for name in names:
            hits, *totals = count_matches(confusions, name).T.tolist()
            for total in totals:
                counts = list(zip(hits, total, strict=True))
                column = [Figure(divide_or_nan(*pair), counts=pair, style=".2%") for pair in counts]
                defined = [figure.value for figure in column if not np.isnan(figure.value)]
                column.append(Figure(divide_or_nan(sum(defined), len(defined)), style=".2%"))
                for row, figure in zip(rows, column, strict=True):
                    row.append(figure)
        columns = [f"{name} {figure}" for name in names for figure in ("Se", "+P")]
        note = "The average weighs alike each record in which the figure is defined."
        return Table("By record", ["record", *columns], rows, note)

    def build_run_table(self) -> Table:
        rows: list[list[Cell]] = []
        for name in RUN_CLASSES:
            counts = [compare_runs(*pair, name, self.start_s) for pair in self.records.values()]
            rows += [[f"{name} {kind}", *compute_match_figures(counts, kind)] for kind in RUN_KINDS]
        note = "F beats count in V runs. VF counts as a long V run, and AF as a long S run."
        return Table("Runs", ["runs", "Se", "+P"], rows, note)

    def build_episode_table(self) -> Table:
        pairs, start_s = self.records.values(), self.start_s
        kinds = {
            "AF": [compare_episodes(a.fibrillation, b.fibrillation, start_s) for a, b in pairs],
            "AF or flutter": [compare_episodes(a.af, b.af, start_s) for a, b in pairs],
            "VF": [compare_episodes(a.vf, b.vf, start_s) for a, b in pairs],
        }
        rows: list[list[Cell]] = [
            [f"{kind} {measure}", *compute_match_figures(counts, measure)]
            for kind, counts in kinds.items()
            for measure in ("episodes", "duration")
        ]
        note = (
            "Durations are in seconds. The AF and VF rows follow epicmp's defaults, so flutter "
            "is not AF. The rows for AF or flutter depart from epicmp, and count the two as one."
        )
        return Table("Episodes", ["rhythm", "Se", "+P"], rows, note)


def compute_beat_figures(counts: Ints) -> list[Figure]:
    """Return Se, +P and F1 from (patients, 3) rows of `count_matches`."""
    hits, beats, calls = counts.T
    patients, both = range(len(hits)), beats + calls
    f1 = bootstrap_statistic(
        lambda drawn: divide_or_nan(2 * hits[drawn].sum(), both[drawn].sum()), patients, ".4f"
    )
    return [
        compute_gross_fraction(hits, beats, patients),
        compute_gross_fraction(hits, calls, patients),
        f1,
    ]


def compute_match_figures(counts: Sequence[Mapping[str, Ints | Floats]], key: str) -> list[Figure]:
    """Return Se and +P from each patient's counts of `compare_runs` or `compare_episodes`."""
    matched_reference, reference, matched_test, test = np.transpose(
        [patient[key] for patient in counts]
    )
    patients = range(len(counts))
    return [
        compute_gross_fraction(matched_reference, reference, patients, ".1%"),
        compute_gross_fraction(matched_test, test, patients, ".1%"),
    ]
