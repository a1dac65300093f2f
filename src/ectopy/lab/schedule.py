"""The optimizer, the learning rate over time, and the stopping rule."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import torch
from torch import nn

from ectopy.lab.muon import Muon

History: TypeAlias = list[dict[str, float]]

PLATEAU_EPOCHS = 7
MOMENTUM = 0.9


@dataclass(frozen=True)
class Schedule:
    """By default AdamW, with a linear warm-up and then a cosine decay to zero.

    `plateau` halves the rate after 7 epochs with no lower validation loss. With `patience`,
    training stops after that many such epochs, and the best epoch's weights are kept.
    Weight decay spares biases and norms. `muon` updates the hidden layers' matrices, and leaves the
    rest to AdamW.
    """

    epochs: int
    steps_per_epoch: int
    learning_rate: float
    weight_decay: float = 0.01
    warmup_share: float = 0.03
    max_gradient_norm: float | None = 1.0
    seed: int = 0
    optimizer: Literal["adamw", "adam", "muon", "momentum", "averaged momentum"] = "adamw"
    decay: Literal["cosine", "plateau", "none"] = "cosine"
    patience: int | None = None

    def compute_learning_rate(self, step: int, history: History) -> float:
        if self.decay == "none":
            return self.learning_rate
        if self.decay == "plateau":
            halvings = sum(
                count > 0 and count % PLATEAU_EPOCHS == 0 for count in count_stalled_epochs(history)
            )
            return self.learning_rate * 0.5**halvings
        progress = (step + 0.5) / (self.epochs * self.steps_per_epoch)
        if progress < self.warmup_share:
            return self.learning_rate * progress / self.warmup_share
        decayed = (progress - self.warmup_share) / (1 - self.warmup_share)
        return self.learning_rate * (1 + math.cos(math.pi * decayed)) / 2

    def is_over(self, history: History) -> bool:
        stalled = self.patience and history and count_stalled_epochs(history)[-1] >= self.patience
        return bool(stalled) or len(history) >= self.epochs

    def create_optimizers(self, network: nn.Module) -> list[torch.optim.Optimizer]:
        def is_hidden_matrix(parameter: nn.Parameter) -> bool:
            return self.optimizer == "muon" and parameter.ndim == 2 and min(parameter.shape) >= 16

        rest = [each for each in network.parameters() if not is_hidden_matrix(each)]
        groups: list[dict[str, Any]] = [
            {"params": [each for each in rest if each.ndim > 1], "weight_decay": self.weight_decay},
            {"params": [each for each in rest if each.ndim <= 1], "weight_decay": 0.0},
        ]
        if "momentum" in self.optimizer:
            dampening = MOMENTUM if self.optimizer == "averaged momentum" else 0
            return [torch.optim.SGD(groups, momentum=MOMENTUM, dampening=dampening, fused=True)]
        adam = torch.optim.Adam(groups, decoupled_weight_decay=self.optimizer != "adam", fused=True)
        if self.optimizer != "muon":
            return [adam]
        matrices = filter(is_hidden_matrix, network.parameters())
        return [adam, Muon(matrices, self.weight_decay)]


def count_stalled_epochs(history: History) -> list[int]:
    """Return, for each epoch, the number of epochs since the lowest validation loss."""
    lowest, counts = math.inf, [-1]
    for epoch in history:
        counts.append(0 if epoch["validation_loss"] < lowest else counts[-1] + 1)
        lowest = min(lowest, epoch["validation_loss"])
    return counts[1:]
