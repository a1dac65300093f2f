"""Train a single-beat classifier as its source did, and score it on its protocol's test set."""

from collections.abc import Callable

import torch
from torch import nn

from ectopy.beats.single import ROW_FORMATS, classify_rows
from ectopy.core.beats import CLASSES
from ectopy.datasets.beat_splits import Split, load_split
from ectopy.datasets.databases import CREDITS
from ectopy.evaluation.figures import Cell, Figure, Table
from ectopy.evaluation.single_beat import compute_scores
from ectopy.lab.loop import fit_network
from ectopy.lab.run import Metrics, Run, write_json
from ectopy.lab.schedule import History, Schedule
from ectopy.lab.single import plots
from ectopy.lab.single.networks import Abcnn, CnnLstm, Mlp, Resnet
from ectopy.lab.single.task import BeatTask
from ectopy.models.card import Shapes

MLP_RATES = (0.01, 0.1, 0.5)


def train_model(run: Run) -> None:
    recipes = {
        "mlp": _train_mlp,
        "abcnn": _train_abcnn,
        "cnn-lstm": _train_cnn_lstm,
        "resnet": _train_resnet,
    }
    recipes[run.model](run, load_split(run.protocol, run.data))


def _train_network(
    run: Run, build: Callable[[], nn.Module], task: BeatTask, schedule: Schedule
) -> None:
    torch.manual_seed(run.seed)
    network, schedule = build(), run.adjust_schedule(schedule)
    history = fit_network(network, task, schedule, run.directory, run.device)
    finish_run(run, network, task.split, schedule, history)


def _train_mlp(run: Run, split: Split) -> None:
    task = BeatTask(split, 128, balance=float(run.variant == "weighted"))
    trials = []
    for rate in MLP_RATES:
        torch.manual_seed(run.seed)
        network = Mlp(ROW_FORMATS[split.kind].width)
        schedule = Schedule(
            30,
            task.steps_per_epoch,
            rate,
            weight_decay=1e-4,
            max_gradient_norm=None,
            optimizer="momentum" if run.variant == "classic-momentum" else "averaged momentum",
            decay="none",
            patience=30,
        )
        schedule = run.adjust_schedule(schedule)
        history = fit_network(network, task, schedule, run.directory / f"rate-{rate}", run.device)
        best = min(history, key=lambda epoch: epoch["validation_loss"])
        trials.append((best, network, schedule, history))
    rows: list[list[Cell]] = [
        [
            f"{schedule.learning_rate}",
            int(best["epoch"]),
            Figure(best["validation_loss"], style=".4f"),
            Figure(best["validation_accuracy"], style=".2%"),
        ]
        for best, _, schedule, _ in trials
    ]
    sweep = Table("Learning rates", ["rate", "best epoch", "validation loss", "accuracy"], rows)
    seconds = sum(epoch["cpu_s"] for *_, history in trials for epoch in history)
    _, network, schedule, history = min(trials, key=lambda trial: trial[0]["validation_loss"])
    finish_run(run, network, split, schedule, history, sweep, training_s=seconds)


def _train_abcnn(run: Run, split: Split) -> None:
    task = BeatTask(split, 256)
    rows, attend = torch.from_numpy(split.training.rows), run.variant != "no-attention"
    schedule = Schedule(
        1000,
        task.steps_per_epoch,
        1e-3,
        0,
        max_gradient_norm=None,
        optimizer="adam",
        decay="none",
        patience=6,
    )
    _train_network(run, lambda: Abcnn(ROW_FORMATS[split.kind], rows, attend=attend), task, schedule)


def _train_cnn_lstm(run: Run, split: Split) -> None:
    task = BeatTask(split, 64, balance=1, focal_gamma=0.5, is_mixed_precision=True)
    schedule = Schedule(
        100, task.steps_per_epoch, 1e-3, 1e-4, optimizer="adam", decay="plateau", patience=15
    )
    _train_network(run, lambda: CnnLstm(ROW_FORMATS[split.kind]), task, schedule)


def _train_resnet(run: Run, split: Split) -> None:
    task = BeatTask(split, 128, balance=0.3, is_augmented=True, is_mixed_precision=True)
    schedule = Schedule(24, task.steps_per_epoch, 4e-3, weight_decay=0.05)
    _train_network(run, lambda: Resnet(ROW_FORMATS[split.kind]), task, schedule)


def build_shapes(split: Split) -> tuple[Shapes, Shapes]:
    """Return the shapes of a single-beat model's inputs and outputs."""
    return {"rows": ("batch", ROW_FORMATS[split.kind].width)}, {"logits": ("batch", len(CLASSES))}


def finish_run(
    run: Run,
    network: nn.Module,
    split: Split,
    schedule: Schedule,
    history: History,
    *more_tables: Table,
    training_s: float | None = None,
) -> Metrics:
    """Export the trained network, score it on the test set and write the report."""
    model = run.export_model(
        network,
        {"rows": split.training.rows[:2]},
        *build_shapes(split),
        card={
            "task": "single_beat",
            "purpose": "Labels single beats; the logits are N, S, V, F and Q.",
            "input_kind": split.kind,
            "protocol": run.protocol,
            "training_records": split.source,
            "credits": [] if run.data else [CREDITS["mitdb"]],
        },
    )
    scores = compute_scores(split, classify_rows(model, split.test.rows))
    tables = [*scores.build_tables(split.source), *more_tables]
    figures: Metrics = {
        name: figure.to_json()["value"] for name, figure in scores.headlines.items()
    }
    write_json(model.weights.with_suffix(".json"), {**model.card, "figures": figures})
    figures["training_cpu_s"] = training_s or sum(epoch["cpu_s"] for epoch in history)
    figures["tables"] = {table.title: table.to_json() for table in tables}
    return run.write_results(
        schedule, history, figures, tables, plots.build_plots(network, split, scores)
    )
