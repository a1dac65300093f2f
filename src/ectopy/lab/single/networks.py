"""The single-beat networks. Each maps (batch, width) rows to (batch, 5) logits.

One with attention also has `compute_attention(rows)`: its weights, (batch, steps along the beat).
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from ectopy.beats.single import RowFormat
from ectopy.core.beats import CLASSES


class Mlp(nn.Module):
    """187 → 128 → 64 → 5, as bare matrices with He initialisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        sizes = [width, 128, 64, len(CLASSES)]
        self.weights = nn.ParameterList(
            torch.randn(inputs, outputs) * (2 / inputs) ** 0.5
            for inputs, outputs in pairwise(sizes)
        )
        self.biases = nn.ParameterList(torch.zeros(outputs) for outputs in sizes[1:])

    def forward(self, rows: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = torch.addmm(bias, rows.relu() if layer else rows, weight)
        return rows


class Abcnn(nn.Module):
    """Liu and Zhang (arXiv:2108.10226): multi-head attention over the raw window, then their CNN.

    The attention is our own design, since their released script has none. Patches of the window
    attend to each other, and the result is added to the window.
    """

    PATCH, WIDTH, HEADS = 12, 32, 4

    def __init__(self, kind: RowFormat, training_rows: Tensor, *, attend: bool) -> None:
        super().__init__()
        self.kind, self.attend = kind, attend
        self.mean = nn.Buffer(training_rows.mean(dim=0))
        self.deviation = nn.Buffer(training_rows.std(dim=0) + 1e-6)
        self.patches = -(-kind.length // self.PATCH)
        if attend:
            self.embed = nn.Linear(kind.leads * self.PATCH, self.WIDTH)
            self.positions = nn.Parameter(torch.randn(self.patches, self.WIDTH))
            self.project = nn.Linear(self.WIDTH, 3 * self.WIDTH)
            self.restore = nn.Linear(self.WIDTH, kind.leads * self.PATCH)
        self.convolutions = nn.Sequential(
            *(
                nn.Sequential(
                    nn.Conv2d(*filters, 2, padding=(1, 2)), nn.ReLU(), nn.MaxPool2d((1, 2))
                )
                for filters in ((1, 4), (4, 8))
            ),
            nn.Flatten(),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        size = self.convolutions(torch.zeros(1, 1, kind.leads, kind.length)).shape[1]
        self.dense = nn.Sequential(
            nn.Linear(size, 200), nn.ReLU(), nn.Dropout(0.2), nn.Linear(200, len(CLASSES))
        )

    def forward(self, rows: Tensor) -> Tensor:
        window = self._standardize_rows(rows)
        if self.attend:
            weights, values = self._attend_patches(window)
            added = self.restore((weights @ values).transpose(1, 2).flatten(2))
            added = added.reshape(-1, self.patches, self.kind.leads, self.PATCH).transpose(1, 2)
            window = window + added.flatten(2)[..., : self.kind.length]
        return self.dense(self.convolutions(window[:, None]))  # type: ignore[no-any-return]

    def compute_attention(self, rows: Tensor) -> Tensor | None:
        return (
            self._attend_patches(self._standardize_rows(rows))[0].mean(dim=(1, 2))
            if self.attend
            else None
        )

    def _standardize_rows(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) / self.deviation).reshape(-1, self.kind.leads, self.kind.length)

    def _attend_patches(self, window: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (batch, heads, patches, patches) weights, and the values."""
        padded = nn.functional.pad(window, (0, self.patches * self.PATCH - self.kind.length))
        patches = padded.reshape(-1, self.kind.leads, self.patches, self.PATCH).transpose(1, 2)
        tokens = self.project(self.embed(patches.flatten(2)) + self.positions)
        size = self.WIDTH // self.HEADS
        query, key, value = tokens.reshape(-1, self.patches, 3, self.HEADS, size).permute(
            2, 0, 3, 1, 4
        )
        return (query @ key.transpose(2, 3) / size**0.5).softmax(dim=3), value


def _build_convolution(inputs: int, outputs: int, taps: int, stride: int = 1) -> nn.Module:
    """Return a 1-D convolution with batch norm, as a 2-D layer for its faster CPU kernels."""
    layer = nn.Conv2d(inputs, outputs, (1, taps), (1, stride), (0, taps // 2), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class CnnLstm(nn.Module):
    """Three convolution blocks, a two-layer BiLSTM, attention pooling, and 256 → 128 → 5."""

    def __init__(self, kind: RowFormat) -> None:
        super().__init__()
        self.kind = kind
        self.blocks = nn.Sequential(
            *(
                nn.Sequential(_build_convolution(*filters, taps), nn.ReLU(), nn.MaxPool2d((1, 2)))
                for filters, taps in zip(
                    pairwise([kind.leads, 32, 64, 128]), (7, 5, 3), strict=True
                )
            )
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.lstm = nn.LSTM(128, 128, num_layers=2, batch_first=True, bidirectional=True)
        self.score = nn.Linear(256, 1)
        self.head = nn.Sequential(
            nn.Linear(256, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, len(CLASSES))
        )

    def forward(self, rows: Tensor) -> Tensor:
        steps = self._encode_steps(rows)
        return self.head((self.score(steps).softmax(dim=1) * steps).sum(dim=1))  # type: ignore[no-any-return]

    def compute_attention(self, rows: Tensor) -> Tensor:
        return torch.softmax(self.score(self._encode_steps(rows))[..., 0], dim=1)

    def _encode_steps(self, rows: Tensor) -> Tensor:
        features = self.blocks(rows.reshape(-1, self.kind.leads, 1, self.kind.length))
        return self.lstm(features[:, :, 0].transpose(1, 2))[0]  # type: ignore[no-any-return]


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _build_convolution(width, width, 3)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.layer(features))


class Resnet(nn.Module):
    """A small residual network on the beat and its compressed slopes, with no global pooling."""

    def __init__(self, kind: RowFormat) -> None:
        super().__init__()
        self.kind = kind
        layers = [_build_convolution(2 * kind.leads, 32, 11, stride=3), nn.ReLU()]
        for inputs, outputs in pairwise([32, 48, 64, 96]):
            layers += [
                _build_convolution(inputs, outputs, 5, stride=2),
                nn.ReLU(),
                _Residual(outputs),
            ]
        self.body = nn.Sequential(*layers, nn.Flatten())
        self.body.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.head = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(96 * -(-kind.length // 24), 128),
            nn.ReLU(),
            nn.Linear(128, len(CLASSES)),
        )

    def forward(self, rows: Tensor) -> Tensor:
        window = rows.reshape(-1, self.kind.leads, 1, self.kind.length)
        if self.kind.before:  # Kaggle's zero padding encodes the beat's length.
            window = window - window.mean(dim=3, keepdim=True)
        slope = nn.functional.pad(window[..., 1:] - window[..., :-1], (1, 0))
        compressed = slope / (slope.abs() + 0.01).sqrt()
        return self.head(self.body(torch.cat([window, compressed], dim=1)))  # type: ignore[no-any-return]
