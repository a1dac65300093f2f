"""A U-Net that segments each lead, and mixes in the mean over all leads."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ectopy.waves.segmentation import CLASS_COUNT, WAVE_FS

WIDTHS = (16, 24, 32, 40)
BOTTOM_DILATIONS = (2, 4, 7)
BASELINE_STEP = (
    8  # The baseline is a moving mean over about a second of means of this many samples.
)
COMPRESSION_KNEE = 0.05


def _build_convolution(
    inputs: int, outputs: int, taps: int, stride: int = 1, dilation: int = 1
) -> nn.Module:
    """Return a convolution along time. Leads are the height of a 2-D layer, which is faster."""
    padding = dilation * (taps - stride) // 2
    layer = nn.Conv2d(
        inputs, outputs, (1, taps), (1, stride), (0, padding), (1, dilation), bias=False
    )
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    """A residual convolution, in which each lead also sees the mean of all leads."""

    def __init__(self, width: int, taps: int, dilation: int = 1) -> None:
        super().__init__()
        self.convolution = _build_convolution(width, width, taps, dilation=dilation)
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        mixed = self.mix(features.mean(dim=2, keepdim=True))
        return torch.relu(features + self.convolution(features) + mixed)


class WaveNetwork(nn.Module):
    """Map (batch, leads, time) of any gain and offset to (batch, classes, leads, time) logits."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _build_convolution(3, WIDTHS[0], 7)
        self.downsamplers = nn.ModuleList(
            _build_convolution(fine, coarse, 4, stride=2) for fine, coarse in pairwise(WIDTHS)
        )
        self.encoders = nn.ModuleList(_Block(width, 3) for width in WIDTHS[1:])
        self.bottom = nn.Sequential(
            *(_Block(WIDTHS[-1], 3, dilation) for dilation in BOTTOM_DILATIONS)
        )
        self.projections = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(WIDTHS)
        )
        self.decoders = nn.ModuleList(
            _Block(width, 5 if level < 2 else 3) for level, width in enumerate(WIDTHS[:-1])
        )
        self.head = nn.Conv2d(WIDTHS[0], CLASS_COUNT, (1, 3), padding=(0, 1))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, signal: Tensor) -> Tensor:
        features = torch.relu(self.stem(_normalize_signal(signal)))
        skipped = []
        for downsampler, encoder in zip(self.downsamplers, self.encoders, strict=True):
            skipped.append(features)
            features = encoder(torch.relu(downsampler(features)))
        features = self.bottom(features)
        for level in reversed(range(len(skipped))):
            upsampled = functional.interpolate(
                self.projections[level](features), scale_factor=(1, 2)
            )
            features = self.decoders[level](skipped[level] + upsampled)
        return self.head(features)  # type: ignore[no-any-return]


def _normalize_signal(signal: Tensor) -> Tensor:
    """Return (batch, 3, leads, time): each lead at unit size, compressed, and its slope."""
    signal = signal - signal.mean(dim=2, keepdim=True)
    signal = signal / (signal.abs().amax(dim=2, keepdim=True) + 1e-20)
    taps = WAVE_FS // BASELINE_STEP + 1
    means = functional.avg_pool1d(signal, BASELINE_STEP)
    means = functional.avg_pool1d(means, taps, 1, taps // 2, count_include_pad=False)
    signal = signal - functional.interpolate(means, scale_factor=BASELINE_STEP, mode="linear")
    power = signal * signal
    signal = signal / (2.5 * (power * power).mean(dim=2, keepdim=True).sqrt().sqrt() + 1e-6)
    slope = functional.pad(signal[..., 2:] - signal[..., :-2], (1, 1))
    compressed = [each / (COMPRESSION_KNEE + each.abs()).sqrt() for each in (signal, slope)]
    return torch.stack([signal, *compressed], dim=-1).permute(0, 3, 1, 2)
