"""An ensemble of small networks over a strip's beats, its median beat and its statistics."""

import torch
from torch import Tensor, nn

from ectopy.beats.strip_features import BEAT_FEATURE_COUNT, STATISTIC_COUNT, STRIP_CLASSES
from ectopy.beats.windows import WINDOW_SAMPLES

MEMBER_COUNT = 10
BEAT_CHANNELS, SHAPE_CHANNELS, HIDDEN_SIZE = 16, 16, 64
DROPOUT = 0.15
MAX_Z_SCORE = 6


class EnsembleLinear(nn.Module):
    """One linear layer per member: (members, batch, inputs) to (members, batch, outputs)."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        weight = torch.randn(MEMBER_COUNT, input_size, output_size) / input_size**0.5
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(MEMBER_COUNT, 1, output_size))

    def forward(self, values: Tensor) -> Tensor:
        return values @ self.weight + self.bias


class StripNetwork(nn.Module):
    """The members share their standardized inputs, and nothing else."""

    def __init__(self) -> None:
        super().__init__()
        self.beat_norm = nn.BatchNorm1d(BEAT_FEATURE_COUNT, affine=False)
        self.statistic_norm = nn.BatchNorm1d(STATISTIC_COUNT, affine=False)
        self.beats = nn.Linear(BEAT_FEATURE_COUNT, MEMBER_COUNT * BEAT_CHANNELS)
        self.shape = nn.Sequential(EnsembleLinear(WINDOW_SAMPLES, SHAPE_CHANNELS), nn.ReLU())
        self.head = nn.Sequential(
            nn.Dropout(DROPOUT),
            EnsembleLinear(2 * BEAT_CHANNELS + SHAPE_CHANNELS + STATISTIC_COUNT, HIDDEN_SIZE),
            nn.ReLU(),
            EnsembleLinear(HIDDEN_SIZE, HIDDEN_SIZE // 2),
            nn.ReLU(),
            EnsembleLinear(HIDDEN_SIZE // 2, len(STRIP_CLASSES)),
        )

    def forward(self, median_beat: Tensor, beats: Tensor, statistics: Tensor) -> Tensor:
        """Return (batch, classes): the members' mean logits."""
        return self.compute_member_logits(median_beat, beats, statistics).mean(0)

    def compute_member_logits(
        self, median_beat: Tensor, beats: Tensor, statistics: Tensor
    ) -> Tensor:
        """Return (members, batch, classes) logits."""
        beats = self.beat_norm(beats.transpose(1, 2)).transpose(1, 2)
        hidden = torch.relu(self.beats(beats.clamp(-MAX_Z_SCORE, MAX_Z_SCORE)))
        pooled = [
            values.reshape(-1, MEMBER_COUNT, BEAT_CHANNELS).transpose(0, 1)
            for values in (hidden.mean(1), hidden.max(1).values / 2)
        ]
        shape = self.shape(3 * median_beat / torch.sqrt(0.05 + median_beat.abs()))
        statistics = self.statistic_norm(statistics).clamp(-MAX_Z_SCORE, MAX_Z_SCORE)
        features = torch.cat([*pooled, shape, statistics.expand(MEMBER_COUNT, -1, -1)], dim=2)
        return self.head(features)  # type: ignore[no-any-return]
