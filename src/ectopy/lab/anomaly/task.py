"""The training task: distinguish normal beats from their edited copies, and predict age."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ectopy.core.arrays import Floats
from ectopy.lab.anomaly.lesions import add_lesions
from ectopy.lab.anomaly.network import LesionClassifier
from ectopy.lab.loop import Batch, convert_to_tensors
from ectopy.resting.anomaly.detector import build_network_inputs
from ectopy.resting.beat_grid import project_to_grid
from ectopy.resting.median_beat import find_qrs_bounds

PAIR_COUNT = 128
MEAN_AGE, AGE_SD = 52, 17
AGE_WEIGHT = 0.3


def _build_inputs(beats: Floats, rr_s: Floats) -> Batch:
    return build_network_inputs(project_to_grid(beats, find_qrs_bounds(beats), rr_s))


@dataclass(frozen=True)
class NormalBeats:
    """Median beats, (records, 210, 12). An unknown age is NaN."""

    beats: Floats
    rr_s: Floats
    age: Floats

    def build_inputs(self) -> Batch:
        return _build_inputs(self.beats, self.rr_s)

    def draw_pairs(self, rng: np.random.Generator) -> Batch:
        """Return a batch of `PAIR_COUNT` random beats, followed by their copies with a lesion."""
        rows = rng.integers(len(self.beats), size=PAIR_COUNT)
        beats, rr_s = self.beats[rows], self.rr_s[rows]
        both = np.concatenate([beats, add_lesions(beats, rr_s, rng)])
        age = ((self.age[rows] - MEAN_AGE) / AGE_SD).astype(np.float32)
        return {**_build_inputs(both, np.tile(rr_s, 2)), "age": age}


@dataclass(frozen=True)
class LesionTask:
    training: NormalBeats
    validation: NormalBeats

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        while True:
            yield self.training.draw_pairs(rng)

    def compute_loss(self, network: LesionClassifier, batch: dict[str, Tensor]) -> Tensor:
        lesion, age = network(batch["outline"], batch["measurements"]).T
        edited = (torch.arange(2 * PAIR_COUNT, device=lesion.device) >= PAIR_COUNT).float()
        age_error = (age[:PAIR_COUNT] - batch["age"].nan_to_num()) * batch["age"].isfinite()
        lesion_loss = functional.binary_cross_entropy_with_logits(lesion, edited)
        return lesion_loss.add(age_error.square().mean(), alpha=AGE_WEIGHT)

    def compute_validation_metrics(
        self, network: LesionClassifier, device: torch.device
    ) -> dict[str, float]:
        batch = convert_to_tensors(self.validation.draw_pairs(np.random.default_rng(0)), device)
        return {"validation_loss": self.compute_loss(network, batch).item()}
