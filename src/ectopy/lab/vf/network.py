"""A small convolutional network that tells VF, beats and noise apart in one lead."""

import torch
from torch import Tensor, nn

from ectopy.lab.rhythm.network import build_wavelets

FILTER_COUNT, WIDTH = 32, 32
STRIDES = (8, 3, 4)  # from `MODEL_FS` down to 1 Hz
TAP_COUNT = 40


def _build_layer(inputs: int, taps: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    """Return a layer. Leads lie along the height of a 2-D convolution, for the fastest kernels."""
    padding = (0, dilation * (taps - stride) // 2)
    convolution = nn.Conv2d(
        inputs, WIDTH, (1, taps), (1, stride), padding, (1, dilation), bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(WIDTH))


class VfNetwork(nn.Module):
    """Independent of polarity, as it keeps only its filters' magnitudes. It spans about 12 s."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv2d(
            1,
            FILTER_COUNT,
            (1, TAP_COUNT),
            (1, STRIDES[0]),
            (0, (TAP_COUNT - STRIDES[0]) // 2),
            bias=False,
        )
        self.shape = nn.Sequential(
            _build_layer(FILTER_COUNT, STRIDES[1], STRIDES[1]),
            nn.ReLU(),
            _build_layer(WIDTH, STRIDES[2], STRIDES[2]),
            nn.ReLU(),
        )
        self.context = nn.ModuleList(
            _build_layer(WIDTH, 3, dilation=dilation) for dilation in (1, 3, 1)
        )
        self.head = nn.Conv2d(WIDTH, 3, 1)
        with torch.no_grad():
            self.filters.weight.copy_(build_wavelets(FILTER_COUNT, TAP_COUNT)[:, None, None])
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, signal: Tensor) -> Tensor:
        """Return the (leads, classes, seconds) logits of (leads, time) `signal`."""
        features = self.shape(torch.sqrt(self.filters(signal[None, None]).abs() + 0.02))
        for layer in self.context:
            features = torch.relu(features + layer(features))
        logits: Tensor = self.head(features)
        return logits[0].transpose(0, 1)
