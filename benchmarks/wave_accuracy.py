"""Cross-validate the delineator beside the peers. Writes its card and docs/figures/waves.md.

python benchmarks/wave_accuracy.py PEERS_PYTHON RUNS
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ectopy import Recording
from ectopy.datasets.wave_annotations import WAVE_FOLDS, list_wave_records, load_wave_record
from ectopy.dsp.filters import resample_signal
from ectopy.evaluation.figures import Table
from ectopy.evaluation.protocols import evaluate_model
from ectopy.evaluation.wave_scores import PredictedWaves, score_record
from ectopy.evaluation.waves import build_database_tables, predict_waves, score_fold
from ectopy.lab.recipes import train_model
from ectopy.models import BUNDLED_DIRECTORY, METRICS_FILE, Model, load_bundled_model, load_run

HERE = Path(__file__).parent
PEER_FS, PEER_MARGIN_S = 500, 5


def load_folds(runs: Path) -> dict[str, Model]:
    for fold in WAVE_FOLDS:
        if not (runs / fold / METRICS_FILE).exists():
            train_model("waves", fold, runs / fold)
    return {fold: load_run(runs / fold) for fold in WAVE_FOLDS}


def compare_peers(peers_python: str, folds: dict[str, Model]) -> list[Table]:
    """Score every tool on one lead of each record: ludb's lead II, and qtdb's first."""
    signals, references, scores = {}, {}, {"ectopy": {}, "NeuroKit2": {}, "openecg": {}}
    for fold, model in folds.items():
        for record in map(load_wave_record, list_wave_records(fold)):
            lead = int(record.name.startswith("ludb"))
            recording, reference = record.recording, record.leads[lead]
            start_s = max(int(reference.annotated_s.min()) - PEER_MARGIN_S, 0)
            excerpt = recording.crop_time(start_s, reference.annotated_s.max() + PEER_MARGIN_S)
            resampled = resample_signal(excerpt.read()[:, [lead]], recording.fs, PEER_FS)
            signals[record.name], references[record.name] = resampled[:, 0], (reference, start_s)
            single = Recording(recording.read()[:, lead], recording.fs, unit="mV")
            waves = predict_waves(replace(record, recording=single), model)
            scores["ectopy"][record.name] = score_record([reference], waves)
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in ("signals.npz", "waves.npz")]
        np.savez(paths[0], **signals)
        subprocess.run([peers_python, HERE / "wave_peers.py", *paths], check=True)
        found = dict(np.load(paths[1]))
    for tool in ("NeuroKit2", "openecg"):
        for name, (reference, start_s) in references.items():
            waves = PredictedWaves(
                *(found[f"{tool} {name} {w}"] + start_s for w in ("p", "qrs", "t"))
            )
            scores[tool][name] = score_record([reference], [waves])
    note = (
        "Every tool is given one lead: II of ludb, the first of qtdb. NeuroKit2 uses its default "
        "`dwt` method. By its own README, openecg learned from ludb, so that is not unseen for it."
    )
    tables = []
    for by_tool in zip(*map(build_database_tables, scores.values()), strict=True):
        rows = [
            [cells[0][0], *(row[1] for row in cells)]
            for cells in zip(*(table.rows for table in by_tool), strict=True)
        ]
        title = f"{by_tool[0].title}, one lead, beside other tools"
        tables.append(Table(title, ["figure", *scores], rows, "" if tables else note))
    return tables


def main(peers_python: str, runs: str) -> None:
    folds = load_folds(Path(runs, "waves"))
    scores = {
        name: s for fold, model in folds.items() for name, s in score_fold(model, fold).items()
    }
    tables = build_database_tables(scores, f", cross-validated by record in {len(folds)} folds")
    tables += compare_peers(peers_python, folds)
    stored = [asdict(replace(t, rows=[[*map(str, row)] for row in t.rows])) for t in tables]
    path = BUNDLED_DIRECTORY / "waves.json"
    card = json.loads(path.read_bytes()) | {"figures": {"cross_validation": stored}}
    path.write_text(json.dumps(card, indent=1) + "\n", "utf-8")
    load_bundled_model.cache_clear()
    page = evaluate_model("waves", None).format_markdown()
    (HERE.parent / "docs" / "figures" / "waves.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
