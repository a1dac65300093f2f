"""Train the rhythm network, and one network for each cross-validation fold.

The first stage omits the cross-validated records. Each final network continues from it.
"""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ectopy.beats.detection import FRAME_SAMPLES
from ectopy.core.threads import count_cores
from ectopy.datasets.databases import CREDITS
from ectopy.datasets.rhythm_records import FOLD_COUNT, get_fold_directory
from ectopy.lab.loop import (
    choose_device,
    compute_masked_cross_entropy,
    enable_mixed_precision,
    fit_network,
)
from ectopy.lab.rhythm.labels import NO_FOLD
from ectopy.lab.rhythm.network import RhythmNetwork
from ectopy.lab.rhythm.pool import ExamplePool, generate_examples, list_record_names, load_sources
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.quality.preprocessing import MODEL_FS
from ectopy.rhythm.classes import RhythmClass

FIRST_STAGE = Schedule(
    13, 400, learning_rate=6e-3, weight_decay=0.05, optimizer="muon", decay="none"
)
SECOND_STAGE = replace(FIRST_STAGE, epochs=6, learning_rate=5e-3, decay="cosine")
BATCH_SIZE = 64
EXAMPLE_COUNT = 160_000
# The loss weights of the classes required by a weak label, the QRS width and the wave positions.
REQUIRED_WEIGHT, WIDTH_WEIGHT, WAVE_WEIGHT = 0.4, 0.3, 1.5


@dataclass(frozen=True)
class RhythmTask(ExamplePool):
    """Train on the rows `candidates`."""

    candidates: Tensor
    batch_size: int

    def compute_loss(self, network: RhythmNetwork, _: dict[str, Tensor]) -> Tensor:
        batch = self.draw_batch(self.candidates, self.batch_size)
        with enable_mixed_precision(batch["signal"].device):
            outputs = network.run_padded(batch["signal"], batch["usable"])
        logits, wide_logit, wave_logits = (output.float() for output in outputs)
        log_probability = logits.log_softmax(dim=1)
        allowed = _sum_classes(log_probability, batch["allowed"])
        required = _sum_classes(log_probability, batch["required"][..., None]).amax(dim=1)
        waves = torch.stack([batch["qrs"], batch["p_wave"]], dim=1)
        return (
            -allowed.mean()
            - REQUIRED_WEIGHT * (required * (batch["required"] != 0)).mean()
            + WIDTH_WEIGHT * compute_masked_cross_entropy(wide_logit, batch["wide"].float())
            + WAVE_WEIGHT * compute_masked_cross_entropy(wave_logits, waves.float())
        )

    def compute_validation_metrics(
        self, network: RhythmNetwork, device: torch.device
    ) -> dict[str, float]:
        return {}


def train_model(run: Run) -> None:
    """Train on all patients. `ectopy evaluate` scores the run with its fold networks."""
    schedule = run.adjust_schedule(FIRST_STAGE)
    sources = load_sources("all", count_cores())
    count = min(EXAMPLE_COUNT, schedule.epochs * schedule.steps_per_epoch * BATCH_SIZE)
    examples = generate_examples(sources, count, run.seed, count_cores())
    tensors = ExamplePool.copy_to_device(examples, choose_device(run.device)).tensors
    network = fit_first_stage(run, schedule, tensors)
    record_names = list_record_names(sources)
    for fold in range(FOLD_COUNT + 1):
        train_second_stage(
            run, run.adjust_schedule(SECOND_STAGE), network, tensors, fold, record_names
        )


def fit_first_stage(run: Run, schedule: Schedule, tensors: dict[str, Tensor]) -> RhythmNetwork:
    """Return a network trained on the examples that belong to no fold."""
    torch.manual_seed(run.seed)
    network = RhythmNetwork()
    task = RhythmTask(tensors, (tensors["fold"] == NO_FOLD).nonzero()[:, 0], BATCH_SIZE)
    fit_network(network, task, schedule, run.directory / "first-stage", run.device)
    return network


def train_second_stage(
    run: Run,
    schedule: Schedule,
    start: RhythmNetwork,
    tensors: dict[str, Tensor],
    omitted_fold: int,
    record_names: list[str],
) -> None:
    """Train and export a copy of `start` on the examples outside `omitted_fold`.

    With `FOLD_COUNT` no fold is omitted: that network is the run's model, and finishes the run.
    """
    is_allowed = tensors["fold"] != omitted_fold
    # The examples that the first stage omitted are drawn twice as often.
    candidates = torch.cat(
        [is_allowed.nonzero(), (is_allowed & (tensors["fold"] != NO_FOLD)).nonzero()]
    )[:, 0]
    network, task = deepcopy(start), RhythmTask(tensors, candidates, BATCH_SIZE)
    if omitted_fold < FOLD_COUNT:
        run = replace(run, directory=get_fold_directory(run.directory, omitted_fold))
    history = fit_network(network, task, schedule, run.directory, run.device)
    if omitted_fold < FOLD_COUNT:
        export_network(run, network, {"training_records": f"all but fold {omitted_fold}"})
    else:
        export_network(run, network, describe_records(record_names))
        run.write_results(schedule, history, {})


def describe_records(record_names: list[str]) -> dict[str, object]:
    """Return the card's keys that name and credit the training data."""
    databases = sorted({name.partition("/")[0] for name in record_names} | {"nstdb"})
    resting_count = sum(name.startswith("ptbxl/") for name in record_names)
    return {
        "training_records": " ".join(
            name for name in record_names if not name.startswith("ptbxl/")
        ),
        "model_labelled_records": f"{resting_count} of PTB-XL outside fold 10",
        "synthetic_data": "rhythms built from those records' waves, and blocks cut into them",
        "noise": "the first two thirds of nstdb's bw, em and ma, and synthetic noise",
        "credits": [CREDITS[database] for database in databases],
    }


def export_network(run: Run, network: RhythmNetwork, card: dict[str, object]) -> None:
    """Write `network` as ONNX, with `card` added to its card."""
    shape = (1, 2, 4 * MODEL_FS)
    run.export_model(
        network,
        {
            "signal": np.zeros(shape, np.float32),
            "usable": np.ones(shape, np.float32)[..., ::FRAME_SAMPLES].copy(),
        },
        inputs={"signal": ("batch", "leads", "time"), "usable": ("batch", "leads", "frames")},
        outputs={
            "rhythm_logits": ("batch", len(RhythmClass), "seconds"),
            "wide_logit": ("batch", "seconds"),
        },
        card={
            "purpose": "Labels the rhythm of each second, from any number of leads.",
            "input_contract": f"ectopy.beats.detection.build_network_inputs, at {MODEL_FS} Hz",
            "classes": [each.name.lower() for each in RhythmClass],
            **card,
        },
    )


def _sum_classes(log_probability: Tensor, class_bits: Tensor) -> Tensor:
    """Return the log probability of each (batch, seconds) set of classes."""
    shifts = torch.arange(len(RhythmClass), device=class_bits.device)[:, None]
    is_excluded = (class_bits[:, None].long() >> shifts & 1) == 0
    return log_probability.masked_fill(is_excluded, -50).logsumexp(dim=1)
