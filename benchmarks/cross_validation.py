"""The classifier, cross-validated by record. Prints docs/figures/cross-validation.md.

python benchmarks/cross_validation.py RUNS

It trains the folds that RUNS lacks, and RUNS/beats from random weights for their first stage.
"""

import sys
from dataclasses import replace
from pathlib import Path

import ectopy
from ectopy.datasets.databases import FOLDS, get_held_out_records
from ectopy.datasets.reference import load_reference
from ectopy.evaluation.figures import Evaluation
from ectopy.evaluation.holter import build_beat_table, compare_records
from ectopy.lab import recipes


def main(runs: Path) -> None:
    references, analyses = [], {}
    if not (runs / "beats" / "metrics.json").exists():
        recipes.train_model("beats", "all", runs / "beats")
    for fold in FOLDS:
        if not (runs / fold / "metrics.json").exists():
            recipes.train_model("beats", fold, runs / fold, start=runs / "beats")
        for reference in map(load_reference, get_held_out_records(fold)):
            references.append(reference)
            analyses[reference.name] = ectopy.analyze(reference.recording, model=runs / fold)
    references.sort(key=lambda reference: reference.name)
    tables = []
    for title, database in (("svdb", "svdb"), ("DS1", "mitdb"), ("qtdb", "qtdb")):
        selected = [reference for reference in references if reference.name.startswith(database)]
        table = build_beat_table(compare_records(selected, analyses))
        note = (
            f"{len(selected)} records, each labelled by one of {len(FOLDS)} classifiers that did "
            "not train on it. The shared first stage sees none of them. "
            "The QRS detector has seen these records, and the design was chosen on them."
        )
        tables.append(replace(table, title=title, rows=table.rows[1:], note=note))
    tables.append(compare_records(references, analyses).build_record_table())
    print(Evaluation("Cross-validation", "make comparisons", {}, tables).format_markdown(), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
