"""The diagnosis network: encoders of a crop and of the median beat, RR features and one head."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ectopy.resting.diagnosis.inputs import BEAT_SAMPLES, RR_FEATURE_COUNT

LEAD_COUNT = 12
STRIP_WIDTHS, BEAT_WIDTHS = (32, 48, 64, 96), (32, 48, 64, 64)
KERNEL_SIZE = 5
EMBEDDING_WIDTH, CONTEXT_WIDTH, HIDDEN_WIDTH = 192, 64, 256
# The probability that training hides the median beat. It hides the crop half as often.
BRANCH_DROPOUT = 0.1


class Convolution(nn.Module):
    """A convolution over time of (batch, channels, 1, time), then batch normalization.

    The weight is a matrix, so that Muon optimizes it. Two-dimensional kernels are used because
    cuDNN and onnxruntime have faster implementations of them.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.weight = nn.Parameter(torch.randn(outputs, kernel * inputs) / (kernel * inputs) ** 0.5)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, signal: Tensor) -> Tensor:
        weight = self.weight.view(len(self.weight), 1, self.kernel, -1).permute(0, 3, 1, 2)
        output = functional.conv2d(signal, weight, None, (1, self.stride), (0, self.kernel // 2))
        return self.norm(output)  # type: ignore[no-any-return]


class ResidualBlock(nn.Module):
    """Two convolutions and a shortcut, which halve the length."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.first = Convolution(inputs, outputs, kernel, stride=2)
        self.second = Convolution(outputs, outputs, kernel)
        self.shortcut = Convolution(inputs, outputs, 1, stride=2)

    def forward(self, signal: Tensor) -> Tensor:
        return functional.relu(self.second(self.first(signal).relu()) + self.shortcut(signal))


class ResidualEncoder(nn.Module):
    """(batch, time, 12) to (batch, widths[-1], frames)."""

    def __init__(self, widths: tuple[int, ...], stride: int) -> None:
        super().__init__()
        self.stem = Convolution(LEAD_COUNT, widths[0], 7, stride)
        self.blocks = nn.Sequential(
            *(ResidualBlock(*pair, KERNEL_SIZE) for pair in pairwise(widths))
        )

    def forward(self, signal: Tensor) -> Tensor:
        features: Tensor = self.blocks(self.stem(signal[:, None].permute(0, 3, 1, 2)).relu())
        return features.flatten(2)


class DiagnosisNetwork(nn.Module):
    """`prior_logits` initialize the output biases, one for each output."""

    def __init__(self, prior_logits: Tensor) -> None:
        super().__init__()
        self.strip_encoder = ResidualEncoder(STRIP_WIDTHS, stride=2)
        self.strip_projection = nn.Linear(2 * STRIP_WIDTHS[-1], EMBEDDING_WIDTH)
        self.beat_encoder = ResidualEncoder(BEAT_WIDTHS, stride=1)
        self.beat_projection = nn.Linear(BEAT_WIDTHS[-1] * BEAT_SAMPLES // 8, EMBEDDING_WIDTH)
        self.context_encoder = nn.Sequential(
            nn.Linear(RR_FEATURE_COUNT + LEAD_COUNT, CONTEXT_WIDTH),
            nn.GELU(),
            nn.Linear(CONTEXT_WIDTH, CONTEXT_WIDTH),
        )
        self.hidden = nn.Sequential(
            nn.BatchNorm1d(2 * EMBEDDING_WIDTH + CONTEXT_WIDTH),
            nn.GELU(),
            nn.Linear(2 * EMBEDDING_WIDTH + CONTEXT_WIDTH, HIDDEN_WIDTH),
            nn.GELU(),
            nn.Dropout(0.1),
        )
        # With three axes, AdamW optimizes it. Muon would amplify the noise of rare outputs.
        self.output_weight = nn.Parameter(torch.zeros(len(prior_logits), HIDDEN_WIDTH, 1))
        self.output_bias = nn.Parameter(prior_logits.clone())

    def forward(self, crops: Tensor, beat: Tensor, rr_features: Tensor, mask: Tensor) -> Tensor:
        """Return logits of shape (records, crops, outputs).

        `crops` is (records, crops, time, 12), `beat` is (records, time, 12), and `mask` is
        (records, 12), with 1 for each lead that is present.
        """
        frames = self.strip_encoder((crops * mask[:, None, None]).flatten(0, 1))
        strip = self.strip_projection(torch.cat([frames.mean(dim=2), frames.amax(dim=2)], dim=1))
        strip = strip.reshape(crops.shape[0], crops.shape[1], EMBEDDING_WIDTH)
        median = self.beat_projection(self.beat_encoder(beat * mask[:, None]).flatten(1))
        if self.training:
            draw = torch.rand(len(median), 1, device=median.device)
            median = median * (draw > BRANCH_DROPOUT)
            strip = strip * (draw < 1 - BRANCH_DROPOUT / 2)[:, None]
        shared = torch.cat([median, self.context_encoder(torch.cat([rr_features, mask], 1))], 1)
        features = torch.cat([strip, shared[:, None].expand(-1, crops.shape[1], -1)], dim=2)
        logits: Tensor = self.hidden(features.flatten(0, 1)) @ self.output_weight.flatten(1).T
        return (logits.float() + self.output_bias).reshape(crops.shape[0], crops.shape[1], -1)


def pool_crops(logits: Tensor) -> Tensor:
    """Return the logarithm of the crops' mean odds, so that an event in one crop counts."""
    return logits.exp().mean(dim=1).log()
