"""The batches and the loss of any single-beat classifier."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from ectopy.core.arrays import Floats
from ectopy.core.beats import CLASSES
from ectopy.datasets.beat_splits import Split
from ectopy.lab.loop import Batch, enable_mixed_precision

Loss: TypeAlias = Callable[[Tensor, Tensor], Tensor]


def compute_cross_entropies(logits: Tensor, label: Tensor) -> Tensor:
    return logits.logsumexp(dim=1) - logits.gather(1, label[:, None])[:, 0]


@dataclass(frozen=True)
class BeatTask:
    """A class's weight is in `class_weights`, or else its frequency to the power `-balance`."""

    split: Split
    batch_size: int
    balance: float = 0.0
    focal_gamma: float = 0.0
    is_augmented: bool = False
    is_mixed_precision: bool = False
    loss_function: Loss = compute_cross_entropies
    class_weights: Floats | None = None

    @property
    def steps_per_epoch(self) -> int:
        return max(len(self.split.training) // self.batch_size, 1)

    @cached_property
    def _weights(self) -> Floats:
        if self.class_weights is not None:
            return self.class_weights.astype(np.float32)
        counts = np.bincount(self.split.training.label, minlength=len(CLASSES))
        # A class with a handful of beats would otherwise outweigh all the others.
        weights = np.maximum(counts, counts.sum() / 200) ** -self.balance
        return np.asarray(weights * counts.sum() / (weights @ counts), np.float32)

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        beats = self.split.training
        while True:
            for indices in np.array_split(rng.permutation(len(beats)), self.steps_per_epoch):
                rows, label = beats.rows[indices], beats.label[indices]
                rows = self._augment_rows(rows, rng) if self.is_augmented else rows
                yield {"rows": rows, "label": label, "weight": self._weights[label]}

    def compute_loss(self, network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        with (
            enable_mixed_precision(batch["rows"].device)
            if self.is_mixed_precision
            else nullcontext()
        ):
            logits = network(batch["rows"])
        return self._reduce_loss(logits.float(), batch["label"], batch["weight"])

    def compute_validation_metrics(
        self, network: nn.Module, device: torch.device
    ) -> dict[str, float]:
        beats = self.split.validation
        label = torch.from_numpy(beats.label).to(device)
        logits = torch.cat(
            [network(rows.to(device)) for rows in torch.split(torch.tensor(beats.rows), 256)]
        )
        is_correct = (logits.argmax(dim=1) == label).float()
        recalls = torch.stack([is_correct[label == k].mean() for k in label.unique()])  # type: ignore[no-untyped-call]
        weight = torch.from_numpy(self._weights[beats.label]).to(device)
        return {
            "validation_loss": self._reduce_loss(logits, label, weight).item(),
            "validation_accuracy": is_correct.mean().item(),
            "validation_balanced_accuracy": recalls.mean().item(),
        }

    def _reduce_loss(self, logits: Tensor, label: Tensor, weight: Tensor) -> Tensor:
        losses = self.loss_function(logits, label)
        if self.focal_gamma:
            losses = losses * (1 - (-losses).exp()).clamp(min=1e-6) ** self.focal_gamma
        return (losses * weight).mean()

    def _augment_rows(self, rows: Floats, rng: np.random.Generator) -> Floats:
        """Add a random gain, tilt and noise. Kaggle's padding stays zero."""
        gain, tilt, noise = rng.normal(size=(3, len(rows), 1)).astype(np.float32)
        size = rows.std(axis=1, keepdims=True)
        added = 0.1 * tilt * np.linspace(-1, 1, rows.shape[1], dtype=np.float32)
        added += 0.02 * noise * rng.standard_normal(rows.shape, np.float32)
        return np.asarray(rows * np.exp(0.08 * gain) + size * added * (rows != 0))
