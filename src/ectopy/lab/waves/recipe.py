"""Train the delineator on ludb and qtdb, and then also on strips that it has labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ectopy.datasets.databases import CREDITS
from ectopy.datasets.wave_annotations import WAVE_FOLDS, list_wave_records
from ectopy.lab.loop import Batch, fit_network
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.lab.waves.corpus import (
    WaveStrip,
    iterate_unlabeled_strips,
    label_strip,
    load_annotated_strips,
)
from ectopy.lab.waves.examples import iterate_batches
from ectopy.lab.waves.network import WaveNetwork
from ectopy.models import Model
from ectopy.waves.segmentation import CLASS_COUNT, WAVE_FS

FIRST_STAGE = Schedule(epochs=4, steps_per_epoch=250, learning_rate=1e-2, weight_decay=0.05)
SECOND_STAGE = replace(FIRST_STAGE, epochs=8, learning_rate=6e-3)
LUDB_WEIGHT, QTDB_WEIGHT, MODEL_LABELED_WEIGHT = 1.0, 0.4, 0.6
P_SHIFT_PROBABILITY = 0.3  # In the second stage.


@dataclass(frozen=True)
class WaveTask:
    groups: Sequence[tuple[Sequence[WaveStrip], float]]
    p_shift_probability: float = 0.0

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        return iterate_batches(self.groups, self.p_shift_probability, rng)

    def compute_loss(self, network: WaveNetwork, batch: dict[str, Tensor]) -> Tensor:
        log_probabilities = network(batch["signal"]).permute(0, 2, 3, 1).log_softmax(dim=3)
        loss: Tensor = -(batch["target"] * log_probabilities).sum() / (batch["target"].sum() + 1)
        return loss

    def compute_validation_metrics(
        self, network: WaveNetwork, device: torch.device
    ) -> dict[str, float]:
        return {}


def train_model(run: Run) -> None:
    held_out = list_wave_records(run.protocol) if run.protocol in WAVE_FOLDS else []
    names = [name for name in list_wave_records() if name not in held_out]
    groups: list[tuple[Sequence[WaveStrip], float]] = [
        ([s for name in names if database in name for s in load_annotated_strips(name)], weight)
        for database, weight in (("ludb", LUDB_WEIGHT), ("qtdb", QTDB_WEIGHT))
    ]
    torch.manual_seed(run.seed)
    network, first = WaveNetwork(), replace(run, directory=run.directory / "first-stage")
    fit_network(
        network, WaveTask(groups), run.adjust_schedule(FIRST_STAGE), first.directory, run.device
    )
    # Each run labels with its own first stage, so no held-out record informs its labels.
    teacher = _export_network(first, network, names, 0)
    unlabeled = iterate_unlabeled_strips(np.random.default_rng(run.seed))
    labeled = [label_strip(strip, teacher) for strip in unlabeled]
    task = WaveTask([*groups, (labeled, MODEL_LABELED_WEIGHT)], P_SHIFT_PROBABILITY)
    schedule = run.adjust_schedule(SECOND_STAGE)
    history = fit_network(network, task, schedule, run.directory, run.device)
    _export_network(run, network, names, len(labeled))
    run.write_results(schedule, history, {})


def _export_network(run: Run, network: WaveNetwork, names: list[str], labeled_count: int) -> Model:
    databases = ("ludb", "qtdb", "ptbxl", "cinc2017", "cpsc2021", "nstdb")
    return run.export_model(
        network,
        {"signal": np.zeros((2, 3, 160), np.float32)},
        inputs={"signal": ("batch", "leads", "time")},
        outputs={"logits": ("batch", CLASS_COUNT, "leads", "time")},
        card={
            "purpose": "Classifies each sample of each lead as baseline, P wave, QRS or ST-T.",
            "input_contract": f"ectopy.waves.segmentation.prepare_signal, at {WAVE_FS} Hz",
            "protocol": run.protocol,
            "training_records": " ".join(names),
            "model_labelled_records": f"{labeled_count} strips of the training splits of PTB-XL, "
            "cinc2017 and cpsc2021",
            "synthetic": "warped waves, shifted P waves, and P waves whose QRS and T are removed",
            "credits": [CREDITS[name] for name in databases],
        },
    )
