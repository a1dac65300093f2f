"""The ensemble's members that read the feature vector: a perceptron and a linear discriminant."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ectopy.core.arrays import Floats
from ectopy.lab.diagnosis.examples import Examples
from ectopy.lab.diagnosis.task import compute_statement_auc, compute_weighted_loss
from ectopy.lab.loop import Batch
from ectopy.resting.beat_grid import project_to_grid
from ectopy.resting.diagnosis.features import compute_beat_features
from ectopy.resting.diagnosis.inputs import LEAD_COUNTS
from ectopy.resting.median_beat import find_qrs_bounds

BATCH_SIZE = 256
HIDDEN_WIDTH = 256
INPUT_NOISE = 0.5
LEAD_SET_FRACTIONS = (0.6, 0.2, 0.2)
# Added to the diagonal of the covariance of the standardized features.
SHRINKAGE = 0.3
_MIN_SD = 1e-3
_CHUNK_RECORDS = 2048


def build_feature_table(examples: Examples) -> Floats:
    """Return the features of every record for each lead set, as (3, records, features)."""

    def compute_chunk(rows: slice, lead_count: int) -> Floats:
        beats = examples.beats[rows].astype(np.float32) * (np.arange(12) < lead_count)
        gridded = project_to_grid(beats, find_qrs_bounds(beats), examples.rr_s[rows])
        return compute_beat_features(beats, gridded, examples.rr_features[rows])

    starts = range(0, len(examples.beats), _CHUNK_RECORDS)
    return np.stack(
        [
            np.concatenate([compute_chunk(slice(i, i + _CHUNK_RECORDS), count) for i in starts])
            for count in LEAD_COUNTS.values()
        ]
    )


def fit_discriminant(features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Fit a shrinkage linear discriminant to standardized `features` and binary `targets`.

    It needs only each class's mean, so it learns a statement from a dozen examples, where
    gradient descent does not. Return the weights and biases of scores with unit variance.
    """
    mean = features.mean(dim=0)
    centered = features - mean
    covariance = (centered.T @ centered).double() / len(features)
    class_means = centered.T @ targets.float() / targets.sum(dim=0).clamp(min=1)
    shrunk = covariance + SHRINKAGE * torch.eye(len(covariance))
    weights = torch.linalg.solve(shrunk, class_means.double()).float()
    weights /= (centered @ weights).std(dim=0).clamp(min=_MIN_SD)
    return weights, -mean @ weights


class Perceptron(nn.Module):
    """`table`, from `build_feature_table`, sets the standardization of each lead set."""

    def __init__(self, table: Tensor, prior_logits: Tensor) -> None:
        super().__init__()
        self.mean = nn.Buffer(table.mean(dim=1))
        # The features of absent leads are constant, and get a scale of zero.
        sd = table.std(dim=1)
        self.scale = nn.Buffer((sd > _MIN_SD) / sd.clamp(min=_MIN_SD))
        self.lead_set_bias = nn.Parameter(torch.zeros(len(table), HIDDEN_WIDTH))
        self.first = nn.Linear(table.shape[2], HIDDEN_WIDTH)
        self.second = nn.Sequential(
            nn.GELU(), nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH), nn.GELU(), nn.Dropout(0.2)
        )
        self.output_weight = nn.Parameter(torch.zeros(len(prior_logits), HIDDEN_WIDTH))
        self.output_bias = nn.Parameter(prior_logits.clone())

    def standardize_features(self, features: Tensor, lead_set: Tensor) -> Tensor:
        return (features - self.mean[lead_set]) * self.scale[lead_set]

    def forward(self, features: Tensor, lead_set: Tensor) -> Tensor:
        """Return logits for (records, features) and (records,) indices into `LEAD_COUNTS`."""
        standardized = self.standardize_features(features, lead_set)
        if self.training:
            is_varying = self.scale[lead_set] > 0
            standardized = standardized + INPUT_NOISE * torch.randn_like(features) * is_varying
        hidden: Tensor = self.second(self.first(standardized) + self.lead_set_bias[lead_set])
        return hidden @ self.output_weight.T + self.output_bias


class PerceptronTask:
    """The tables come from `build_feature_table`, and the targets from `build_targets`."""

    def __init__(
        self, table: Floats, targets: Floats, validation_table: Floats, validation_targets: Floats
    ) -> None:
        self.table, self.targets = table, targets
        self.validation_features = torch.from_numpy(validation_table[0])
        self.validation_targets = validation_targets

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        while True:
            rows = rng.integers(len(self.targets), size=BATCH_SIZE)
            lead_set = rng.choice(len(self.table), BATCH_SIZE, p=LEAD_SET_FRACTIONS)
            features, targets = self.table[lead_set, rows], self.targets[rows]
            yield {"features": features, "lead_set": lead_set, "targets": targets}

    def compute_loss(self, network: Perceptron, batch: dict[str, Tensor]) -> Tensor:
        logits, targets = network(batch["features"], batch["lead_set"]), batch["targets"]
        return compute_weighted_loss(logits, targets.clamp(min=0), (targets >= 0).float())

    def compute_validation_metrics(
        self, network: Perceptron, device: torch.device
    ) -> dict[str, float]:
        features = self.validation_features.to(device)
        logits = network(features, torch.zeros(len(features), dtype=torch.long, device=device))
        return {
            "validation_auc": compute_statement_auc(logits.cpu().numpy(), self.validation_targets)
        }
