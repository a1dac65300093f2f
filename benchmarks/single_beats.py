"""The published single-beat models and ours. Prints docs/figures/single-beats.md.

python benchmarks/single_beats.py RUNS  # trains the runs that RUNS/single lacks
"""

import json
import sys
from pathlib import Path
from typing import Any

from ectopy.datasets.beat_splits import BY_PATIENT
from ectopy.evaluation.class_metrics import HEADLINES
from ectopy.evaluation.figures import Cell, Evaluation, Figure, Table
from ectopy.lab import recipes

# (model, protocol, variant), with what its source reports, in the order of HEADLINES.
MODELS: dict[tuple[str, str, str | None], list[str]] = {
    ("mlp", "kaggle", None): ["97.75%", "83.76%", "", "", ""],
    ("mlp", "kaggle", "classic-momentum"): [],
    ("resnet", "kaggle", None): [],
    ("cnn-lstm", "window187", None): ["", "90%", "0.985", "0.58", ""],
    ("resnet", "window187", None): [],
    ("abcnn", "window240", None): ["not available", "", "", "", ""],
    ("abcnn", "window240", "no-attention"): [],
    ("resnet", "window240", None): [],
}


def load_metrics(runs: Path, model: str, protocol: str, variant: str | None) -> dict[str, Any]:
    directory = runs / "single" / "-".join(filter(None, [model, protocol, variant]))
    if not (directory / "metrics.json").exists():
        recipes.train_model(model, protocol, directory, variant=variant)
    return json.loads((directory / "metrics.json").read_bytes())


def build_cells(metrics: dict[str, Any]) -> list[Cell]:
    figures = (metrics["tables"]["Overall"][name]["value"] for name in HEADLINES.values())
    styles = (".2%", ".1%", ".4f", ".3f", ".3f")
    shown = [
        Figure(f["value"], f["interval"], style=s) for f, s in zip(figures, styles, strict=True)
    ]
    return [*shown, f"{metrics['training_cpu_s'] / 60:.1f}"]


def main(runs: Path) -> None:
    rows: list[list[Cell]] = []
    for (model, protocol, variant), reported in MODELS.items():
        name = f"`{model}`{f' ({variant})' if variant else ''} on `{protocol}`"
        if reported:
            rows.append([name, "as reported", *reported, ""])
        rows.append([name, "by beat", *build_cells(load_metrics(runs, model, protocol, variant))])
        if not variant:
            unseen = load_metrics(runs, model, protocol + BY_PATIENT, None)
            rows.append([name, "**unseen patients**", *build_cells(unseen)])
    note = (
        "All from the reference's beat positions, with one seed. A split by beat has the same "
        "patients on both sides. Unseen patients are DS2, after training on DS1; their macro "
        "figures take N, S, V and F, and always answering N gets 89% of them right. `kaggle` is "
        "rebuilt from MIT-BIH. `resnet` is ours. Training time is in minutes of one core."
    )
    table = Table(
        "Three published models and ours",
        ["model", "split", *HEADLINES.values(), "training"],
        rows,
        note,
    )
    print(Evaluation("Single beats", "make single-beats", {}, [table]).format_markdown(), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
