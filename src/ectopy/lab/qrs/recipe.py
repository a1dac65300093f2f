"""Train the QRS detector on the rhythm network's examples that have beat positions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from ectopy.beats.detection import BEAT_THRESHOLD, FRAME_SAMPLES, build_network_inputs, pick_peaks
from ectopy.core.errors import EctopyError
from ectopy.core.spans import is_inside
from ectopy.core.threads import count_cores
from ectopy.datasets.databases import get_held_out_records
from ectopy.evaluation.ec57 import pair_beats
from ectopy.lab.corpus.holters import load_holter
from ectopy.lab.corpus.strip import UNKNOWN, Strip
from ectopy.lab.loop import (
    Batch,
    choose_device,
    compute_masked_cross_entropy,
    convert_to_tensors,
    fit_network,
    stack_examples,
)
from ectopy.lab.qrs.network import QrsNetwork
from ectopy.lab.rhythm.examples import LEAD_SLOTS
from ectopy.lab.rhythm.labels import NO_FOLD
from ectopy.lab.rhythm.pool import ExamplePool, generate_examples, list_record_names, load_sources
from ectopy.lab.rhythm.recipe import EXAMPLE_COUNT, describe_records
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.models import Model, load_run
from ectopy.quality.preprocessing import MODEL_FS

SCHEDULE = Schedule(epochs=28, steps_per_epoch=1000, learning_rate=4e-3, weight_decay=0.03)
FINE_TUNING = Schedule(epochs=5, steps_per_epoch=500, learning_rate=1.2e-3)  # with `--start`
BATCH_SIZE = 48
QRS_WEIGHT, OFFSET_WEIGHT, NOISE_WEIGHT = 10, 3, 1
MAX_OFFSET_FRAMES = 1.5
# Their examples have no beat positions, so the detector never trains on these databases.
UNMARKED_DATABASES = ("cudb/", "vfdb/", "cinc2015/")


@dataclass(frozen=True)
class QrsTask(ExamplePool):
    """Train on the rows `candidates`, by lead count, and count the errors on `validation`."""

    candidates: dict[int, Tensor]
    batch_size: int
    validation: Sequence[Strip] = ()

    def compute_loss(self, network: QrsNetwork, _: dict[str, Tensor]) -> Tensor:
        # All examples of a batch have one lead count, so that no padding is computed.
        sizes = torch.tensor([len(rows) for rows in self.candidates.values()], dtype=torch.float32)
        lead_count = list(self.candidates)[int(torch.multinomial(sizes, 1))]
        drawn = self.draw_batch(self.candidates[lead_count], self.batch_size)
        batch = {
            name: (tensor[:, :lead_count] if tensor.ndim == 3 else tensor).float()
            for name, tensor in drawn.items()
        }
        logit, offset, noise_logit = network(batch["signal"], batch["usable"])
        error = functional.smooth_l1_loss(offset, batch["offset"], reduction="none", beta=0.05)
        has_offset = (batch["offset"].abs() < MAX_OFFSET_FRAMES) & (batch["qrs"] != 0)
        is_usable = batch["usable"].reshape(*noise_logit.shape, -1).amax(dim=3) > 0
        return (
            QRS_WEIGHT * compute_masked_cross_entropy(logit, batch["qrs"])
            + OFFSET_WEIGHT * (error * has_offset).mean()
            + 2
            * NOISE_WEIGHT
            * compute_masked_cross_entropy(noise_logit, batch["noisy"].where(is_usable, UNKNOWN))
        )

    def compute_validation_metrics(
        self, network: QrsNetwork, device: torch.device
    ) -> dict[str, float]:
        if not self.validation:
            return {}
        missed_count = false_count = 0
        for strip in self.validation:
            inputs = convert_to_tensors(
                stack_examples([build_network_inputs(strip.preprocess_signal())]), device
            )
            logit, offset, _ = (output[0].cpu().numpy() for output in network(**inputs))
            time_s, _ = pick_peaks(logit, offset, BEAT_THRESHOLD)
            time_s = time_s[~is_inside(time_s, strip.unmarked)]
            paired_count = len(pair_beats(strip.time_s, time_s)[0])
            missed_count += len(strip.time_s) - paired_count
            false_count += len(time_s) - paired_count
        return {"missed": missed_count, "false": false_count}


def train_model(run: Run) -> None:
    """Train on the patients that `run.protocol` does not hold out."""
    schedule = run.adjust_schedule(FINE_TUNING if run.start else SCHEDULE)
    torch.manual_seed(run.seed)
    network = load_detector(load_run(run.start)) if run.start else QrsNetwork()
    sources = load_sources(run.protocol, count_cores())
    count = min(EXAMPLE_COUNT, schedule.epochs * schedule.steps_per_epoch * BATCH_SIZE)
    examples = generate_examples(sources, count, run.seed, count_cores())
    fit_detector(run, network, schedule, examples, list_record_names(sources))


def load_detector(model: Model) -> QrsNetwork:
    """Return a network with the weights of the exported detector `model`."""
    if model.task != "qrs":
        raise EctopyError(f"--start must be a run of qrs, not of {model.task}.")
    network = QrsNetwork()
    initializers = onnx.load(model.weights).graph.initializer
    network.load_state_dict(
        {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in initializers}
    )
    return network


def fit_detector(
    run: Run, network: QrsNetwork, schedule: Schedule, examples: Batch, record_names: list[str]
) -> None:
    """Train and export `network`."""
    tensors = ExamplePool.copy_to_device(examples, choose_device(run.device)).tensors
    is_marked = (tensors["fold"] == NO_FOLD) & (tensors["qrs"] != UNKNOWN).any(dim=1)
    slots = torch.arange(1, LEAD_SLOTS + 1, device=is_marked.device)
    lead_counts = (tensors["usable"].amax(dim=2) * slots).amax(dim=1)
    candidates = {
        count: (is_marked & (lead_counts == count)).nonzero()[:, 0] for count in slots.tolist()
    }
    validation = [load_holter(name) for name in get_held_out_records(run.protocol)]
    task = QrsTask(tensors, candidates, BATCH_SIZE, validation)
    history = fit_network(network, task, schedule, run.directory, run.device)
    shape = (1, 2, 4 * MODEL_FS)
    run.export_model(
        network,
        {
            "signal": np.zeros(shape, np.float32),
            "usable": np.ones(shape, np.float32)[..., ::FRAME_SAMPLES].copy(),
        },
        inputs={"signal": ("batch", "leads", "time"), "usable": ("batch", "leads", "frames")},
        outputs={
            "qrs_logit": ("batch", "frames"),
            "qrs_offset": ("batch", "frames"),
            "noise_logit": ("batch", "leads", "half_seconds"),
        },
        card={
            "purpose": "Finds QRS complexes in any number of leads, and judges each lead's noise.",
            "input_contract": f"ectopy.beats.detection.build_network_inputs, at {MODEL_FS} Hz",
            **describe_records(
                [name for name in record_names if not name.startswith(UNMARKED_DATABASES)]
            ),
        },
    )
    run.write_results(schedule, history, {})
