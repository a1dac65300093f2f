"""A convolutional QRS detector for any number of leads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ectopy.beats.detection import FRAME_SAMPLES, NOISE_FRAMES

WIDTH = 32


class Residual(nn.Module):
    """Leads lie along the height of a 2-D convolution, which has the fastest CPU kernels."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, dilation), dilation=(1, dilation))

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.conv(features))


class QrsNetwork(nn.Module):
    """Independent of polarity, as it keeps only its filters' magnitudes, and of lead order.

    The attribute names are those of the exported weights, which `--start` loads.
    """

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv2d(
            1,
            WIDTH,
            (1, 4 * FRAME_SAMPLES),
            (1, FRAME_SAMPLES),
            padding=(0, 3 * FRAME_SAMPLES // 2),
            bias=False,
        )
        self.shape = nn.Sequential(nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, 1)), nn.ReLU())
        self.surroundings = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, (1, NOISE_FRAMES), (1, NOISE_FRAMES)),
            nn.ReLU(),
            *(Residual(dilation) for dilation in (1, 2, 4, 1)),
        )
        self.noise = nn.Conv2d(WIDTH, 1, 1)
        self.trust = nn.Conv2d(WIDTH, WIDTH, 1)
        self.rhythm = nn.Sequential(*(Residual(dilation) for dilation in (1, 3, 9, 14, 2, 1)))
        self.head = nn.Conv2d(WIDTH, 2, 1)
        with torch.no_grad():
            self.filters.weight.mul_(
                torch.hann_window(4 * FRAME_SAMPLES + 2, periodic=False)[1:-1] * 8
            )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, signal: Tensor, usable: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Run on (batch, leads, time) `signal` and (batch, leads, frames) `usable`.

        Returns each frame's QRS logit and its distance to that QRS in frames, both
        (batch, frames), and each lead's noise logit, (batch, leads, frames / NOISE_FRAMES).
        """
        magnitudes = torch.sqrt(self.filters(signal[:, None]).abs() + 0.04)
        shape = self.shape(magnitudes - 0.4)
        surroundings = self.surroundings(shape)
        trust = torch.sigmoid(self.trust(surroundings))
        trusted = shape * functional.interpolate(trust, scale_factor=(1, NOISE_FRAMES))
        frames = self.head(self.rhythm((trusted * usable[:, None]).amax(dim=2, keepdim=True)))
        return frames[:, 0, 0], frames[:, 1, 0], self.noise(surroundings)[:, 0]
