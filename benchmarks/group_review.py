"""What a few group relabellings can do on DS2. Prints docs/figures/review.md."""

from dataclasses import replace

import numpy as np

import ectopy
from ectopy.core.beats import CLASSES
from ectopy.datasets.databases import DS2
from ectopy.datasets.reference import Reference, load_reference
from ectopy.evaluation.ec57 import pair_beats
from ectopy.evaluation.figures import Evaluation
from ectopy.evaluation.holter import build_beat_table, compare_records
from ectopy.review.application import apply_edits
from ectopy.review.edits import Edit

MAX_EDIT_COUNT = 10


def choose_edits(analysis: ectopy.Analysis, reference: Reference) -> list[Edit]:
    """Relabel each group with its most common reference label, the largest gains first."""
    beats = analysis.beats
    marked, found = pair_beats(reference.sample / beats.fs, beats.time_s)
    gains = []
    for group in np.unique(beats.group):
        truth, members = reference.label[marked[beats.group[found] == group]], beats.group == group
        label = max(CLASSES, key=lambda name: np.sum(truth == name))
        gain = np.sum(truth == label) - np.sum(truth == beats.label[members][0])
        gains.append((gain, Edit("relabel", beats.sample[members], label)))
    gains.sort(key=lambda each: -each[0])
    return [edit for gain, edit in gains[:MAX_EDIT_COUNT] if gain > 0]


def main() -> None:
    references = [load_reference(name) for name in DS2]
    analyses, count = {}, 0
    for reference in references:
        analysis = ectopy.analyze(reference.recording)
        edits = choose_edits(analysis, reference)
        analyses[reference.name], count = apply_edits(analysis, edits), count + len(edits)
    table = build_beat_table(compare_records(references, analyses))
    note = (
        "**Not automatic figures.** The reference's labels stand in for a reviewer, who may "
        f"relabel up to {MAX_EDIT_COUNT} beat groups a record. That took {count} edits in all."
    )
    table = replace(table, title="After relabelling groups", rows=table.rows[1:5], note=note)
    print(
        Evaluation(
            "Review on DS2", "make figures", analysis.summary["models"], [table]
        ).format_markdown(),
        end="",
    )


if __name__ == "__main__":
    main()
