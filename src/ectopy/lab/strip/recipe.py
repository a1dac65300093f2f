"""Train the strip classifier on the shipped detector's and beat classifier's outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ectopy.beats.strip_features import BEAT_FEATURE_COUNT, STATISTIC_COUNT, STRIP_CLASSES
from ectopy.beats.windows import WINDOW_SAMPLES
from ectopy.datasets.cinc2017 import load_strip_classes
from ectopy.datasets.databases import CREDITS, is_validation_record, list_records
from ectopy.lab.beats.examples import ExampleSource
from ectopy.lab.beats.recipe import DATABASES, load_first_stage_source, load_holters
from ectopy.lab.corpus.holters import list_training_records
from ectopy.lab.corpus.parallel import map_in_processes
from ectopy.lab.loop import Batch, convert_to_tensors, fit_network, stack_examples
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.lab.strip.examples import (
    draw_annotated_examples,
    load_cinc2017_example,
    load_ptbxl_example,
    select_ptbxl_records,
)
from ectopy.lab.strip.network import StripNetwork
from ectopy.models import Model, load_bundled_model
from ectopy.models.card import Shapes

SCHEDULE = Schedule(4, 300, learning_rate=6e-3, weight_decay=0.3)
BATCH_SIZE = 128
BATCH_BEATS = 64  # for batching, each example's beats are repeated or cut to this count
CLASS_WEIGHTS = (1.0, 0.85, 1.3, 1.5)  # in the order of STRIP_CLASSES
INPUTS: Shapes = {
    "median_beat": ("strips", WINDOW_SAMPLES),
    "beats": ("strips", "beats", BEAT_FEATURE_COUNT),
    "statistics": ("strips", STATISTIC_COUNT),
}


@dataclass(frozen=True)
class StripTask:
    """`training` is the output of `stack_strips`; `validation` keeps each example's length."""

    training: Batch
    validation: Sequence[Batch]

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        while True:
            rows = rng.integers(len(self.training["label"]), size=BATCH_SIZE)
            yield {name: array[rows] for name, array in self.training.items()}

    def compute_loss(self, network: StripNetwork, batch: dict[str, Tensor]) -> Tensor:
        logits = network.compute_member_logits(*(batch[name] for name in INPUTS))
        label, weight = batch["label"].repeat(len(logits)), logits.new_tensor(CLASS_WEIGHTS)
        return functional.cross_entropy(logits.flatten(0, 1), label, weight)

    def compute_validation_metrics(
        self, network: StripNetwork, device: torch.device
    ) -> dict[str, float]:
        if not self.validation:
            return {}
        batch = convert_to_tensors(stack_strips(self.validation), device)
        predicted = network(*(batch[name] for name in INPUTS)).argmax(1)
        labels = torch.stack([batch["label"], predicted]).cpu().numpy()
        return {
            f"{name}_f1": 2 * (labels == index).all(axis=0).sum() / max((labels == index).sum(), 1)
            for index, name in enumerate(STRIP_CLASSES)
        }


def stack_strips(examples: Sequence[Batch]) -> Batch:
    """Return the examples as one batch with `BATCH_BEATS` beats each."""
    rows = np.arange(BATCH_BEATS)
    return stack_examples(
        [each | {"beats": each["beats"].take(rows, axis=0, mode="wrap")} for each in examples]
    )


def load_examples(protocol: str, seed: int) -> tuple[list[Batch], list[Batch]]:
    """Return the training and the validation examples. Protocol `all` has no validation ones."""
    classes, names = load_strip_classes(), list_records("cinc2017", "training")
    examples = map_in_processes(load_cinc2017_example, [(name, classes[name]) for name in names])
    training: list[Batch] = []
    validation: list[Batch] = []
    for name, example in zip(names, examples, strict=True):
        is_held_out = protocol == "validation" and is_validation_record(name)
        if example:
            (validation if is_held_out else training).append(example)
    rng = np.random.default_rng(seed)
    training += filter(None, map_in_processes(load_ptbxl_example, select_ptbxl_records(rng)))
    source = load_first_stage_source()
    holters = [*source.holters, *load_holters(list_training_records("all"))]
    source = ExampleSource(holters, source.resting)
    return training + draw_annotated_examples(source, 3 * len(names) // 4, rng), validation


def train_model(run: Run) -> None:
    """Train the ensemble, and export it."""
    training, validation = load_examples(run.protocol, run.seed)
    torch.manual_seed(run.seed)
    network, schedule = StripNetwork(), run.adjust_schedule(SCHEDULE)
    task = StripTask(stack_strips(training), validation)
    history = fit_network(network, task, schedule, run.directory, run.device)
    export_model(run, network, training)
    run.write_results(schedule, history, {})


def export_model(run: Run, network: StripNetwork, training: Sequence[Batch]) -> Model:
    """Write the ONNX weights and the card."""
    return run.export_model(
        network,
        stack_examples(training[:1]),
        inputs=INPUTS,
        outputs={"logits": ("strips", len(STRIP_CLASSES))},
        card={
            "purpose": f"Classifies a short strip. The logits: {', '.join(STRIP_CLASSES)}.",
            "input_contract": "ectopy.beats.strip_features.build_strip_inputs",
            "input_models": {name: load_bundled_model(name).version for name in ("qrs", "beats")},
            "protocol": run.protocol,
            "training_records": f"{len(training)} strips of cinc2017's training split, PTB-XL's "
            "folds 1 to 8, and the beat classifier's Holters and synthetic rhythms",
            "credits": [CREDITS[name] for name in DATABASES if name != "qtdb"],
        },
    )
