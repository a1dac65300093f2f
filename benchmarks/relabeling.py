"""Each rule's effect, and the classifier's calibration. Prints docs/figures/relabeling.md.

python benchmarks/relabeling.py RUNS

It scores the shipped models on DS2 and CPSC 2021's test patients, and RUNS/beats-qtdb on qtdb.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import ectopy
from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import CLASSES, MODEL_SOURCE
from ectopy.core.spans import is_inside
from ectopy.datasets.reference import load_reference
from ectopy.evaluation.ec57 import pair_beats
from ectopy.evaluation.figures import Cell, Evaluation, Figure, Table
from ectopy.evaluation.holter import get_protocol
from ectopy.rhythm.relabeling import RULES

PROBABILITY_EDGES = np.array([0, 0.1, 0.5, 0.7, 0.9, 0.99, 1])


def score_protocol(name: str, model: Path | None) -> tuple[Counter[tuple[str, bool]], Floats]:
    """Compare the analyses of protocol `name` with the reference.

    Returns
    -------
    changes
        By (rule, is the new label right), the count of changes to or from the reference's label.
    outcomes
        (2, 3, beats): the probability and the truth, of S, V and AF.
    """
    changes: Counter[tuple[str, bool]] = Counter()
    outcomes = []
    for reference in map(load_reference, get_protocol(name).records):
        analysis, labeling = (
            ectopy.analyze(reference.recording, model=model),
            reference.build_labeling(),
        )
        reference_rows, rows = pair_beats(labeling.time_s, analysis.beats.time_s)
        beats, expected = analysis.beats[rows], labeling.label[reference_rows]
        is_changed = beats.label_source != MODEL_SOURCE
        for is_right, label in ((True, beats.label), (False, beats.model_label)):
            sources = beats.label_source[is_changed & (label == expected)]
            changes.update((source, is_right) for source in sources)
        probabilities = [beats.probabilities[:, CLASSES.index(each)] for each in "SV"]
        truths = [expected == "S", expected == "V", is_inside(beats.time_s, labeling.af)]
        outcomes.append([[*probabilities, analysis.af_probability[rows]], truths])
    return changes, np.concatenate(outcomes, axis=2)


def build_calibration_table(outcomes: Floats) -> Table:
    """Return, for each range of probabilities, how often the class is the reference's."""
    bins: Ints = np.digitize(outcomes[0], PROBABILITY_EDGES[1:-1])
    rows: list[list[Cell]] = []
    for index in range(len(PROBABILITY_EDGES) - 1):
        selections = (truth[row == index] for row, truth in zip(bins, outcomes[1], strict=True))
        counts = [(int(truth.sum()), len(truth)) for truth in selections]
        figures = [
            Figure(hits / max(total, 1), None, (hits, total), ".1%") for hits, total in counts
        ]
        rows.append(["{:g} to {:g}".format(*PROBABILITY_EDGES[index : index + 2]), *figures])
    note = "On DS2 and CPSC 2021's test patients: the fraction of such beats that are of the class."
    return Table("Calibration", ["probability", "S", "V", "AF"], rows, note)


def build_rule_table(names: Sequence[str], changes: Sequence[Counter[tuple[str, bool]]]) -> Table:
    """Return the labels that each rule corrects and corrupts in each protocol."""
    rows: list[list[Cell]] = [
        [f"`{rule}`", *(f"{each[rule, True]:,} / {each[rule, False]:,}" for each in changes)]
        for rule in RULES
    ]
    note = (
        "Labels corrected / corrupted, by `label_source`: what removing the rule would undo, "
        "unless a later rule makes the same change. qtdb's classifier did not train on it."
    )
    return Table("Rules", ["rule", *names], rows, note)


def main(runs: Path) -> None:
    models = {"cpsc2021": None, "ds2": None, "qtdb": runs / "beats-qtdb"}
    changes, outcomes = zip(*(score_protocol(*each) for each in models.items()), strict=True)
    tables = [
        build_rule_table(list(models), changes),
        build_calibration_table(np.concatenate(outcomes[:2], axis=2)),
    ]
    print(
        Evaluation("Rules and calibration", "make comparisons", {}, tables).format_markdown(),
        end="",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
