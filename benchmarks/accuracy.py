"""ectopy and its peers on DS2, with one scorer. Prints docs/figures/peers.md.

python benchmarks/accuracy.py PEERS_PYTHON RUNS

It trains the classifier on DS1 alone into RUNS/ds1, and caches the peers' beats in RUNS/peers.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from peer_excerpts import BEAT_TOOLS, build_peer_table, run_peer

import ectopy
from ectopy.beats.classification import ClassifiedBeats, classify_beats
from ectopy.beats.detection import Detection
from ectopy.beats.paging import Paginator
from ectopy.beats.windows import extract_windows
from ectopy.datasets.databases import DS2
from ectopy.datasets.labeling import Labeling
from ectopy.datasets.reference import Reference, load_reference
from ectopy.evaluation.figures import Evaluation
from ectopy.evaluation.holter import build_beat_table, compare_labelings, compare_records
from ectopy.lab import recipes
from ectopy.lab.corpus.holters import load_holter
from ectopy.lab.corpus.leads import center_annotations
from ectopy.models import Model, load_run
from ectopy.quality.preprocessing import preprocess_chunk
from ectopy.rhythm.classified_episodes import detect_classified_episodes
from ectopy.rhythm.relabeling import apply_rules
from ectopy.rhythm.spans import RhythmSpans

DS1_EPOCHS = 24


def classify_reference_beats(reference: Reference, model: Model) -> Labeling:
    """Label the beats at the reference's positions, without the detector."""
    recording, no_spans, paginator = reference.recording, np.empty((0, 2)), Paginator()
    chunk = preprocess_chunk(recording.read(), recording.fs)
    marks_s = np.unique(center_annotations(load_holter(reference.name)))
    detection = Detection(marks_s, np.ones(len(marks_s)), chunk.defects)
    pages = list(paginator.push_windows(extract_windows(chunk, detection, no_spans)))
    pages += paginator.flush_pages()
    beats = ClassifiedBeats.join_parts([classify_beats(*page, model) for page in pages])
    episodes = detect_classified_episodes(beats, no_spans, recording.duration_s, RhythmSpans())
    return Labeling(recording.fs, beats.time_s, apply_rules(beats, episodes).label)


def main(python: str, runs: Path) -> None:
    references = [load_reference(name) for name in DS2]
    leads = {
        each.name: ectopy.Recording(each.recording.read()[:, 0], each.recording.fs, unit="mV")
        for each in references
    }
    analyses = {name: ectopy.analyze(lead) for name, lead in leads.items()}
    tools = {"ectopy": compare_records(references, analyses)}
    for tool, title in (BEAT_TOOLS | {"xqrs": "wfdb's XQRS"}).items():
        outputs = run_peer(python, tool, leads, runs / "peers" / "ds2")
        labelings = {
            name: Labeling(lead.fs, np.array(beats["time_s"]), np.array(beats["label"], str))
            for (name, lead), beats in zip(leads.items(), outputs, strict=True)
        }
        tools[title] = compare_labelings(references, labelings)
    note = (
        "The first lead alone, whole records, each tool's defaults, and the versions in "
        "`benchmarks/peers.txt`. openecg is given the lead at its own 500 Hz, through `report`; "
        "its README gives a V F1 of 0.929."
    )
    peers = build_peer_table("Other tools", tools, note)

    if not (runs / "ds1" / "metrics.json").exists():
        recipes.train_model("beats", "ds1", runs / "ds1", epochs=DS1_EPOCHS)
    model = load_run(runs / "ds1")
    labelings = {each.name: classify_reference_beats(each, model) for each in references}
    table = build_beat_table(compare_labelings(references, labelings))
    note = (
        f"The same design trained on DS1 alone (`{model.card['command']}`), with nstdb's noise "
        "added, and scored **from the reference's beat positions**, each centred on its QRS."
    )
    papers = replace(table, title="As the papers train and score", rows=table.rows[1:], note=note)
    evaluation = Evaluation("DS2 beside others", "make comparisons", {}, [peers, papers])
    print(evaluation.format_markdown(), end="")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
