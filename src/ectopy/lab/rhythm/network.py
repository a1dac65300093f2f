"""A convolutional network that labels the rhythm of each second, from any number of leads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ectopy.beats.detection import FRAME_SAMPLES
from ectopy.rhythm.classes import RhythmClass

WIDTH, CONTEXT_WIDTH = 32, 64
FILTER_FRAMES = 5
WEIGHT_FRAMES = 8  # frames per lead weight


class Layer(nn.Module):
    """A convolution along time, and batch normalization.

    Leads lie along the height of a 2-D convolution, which has the fastest CPU kernels. The weight
    is stored as a matrix, as the Muon optimizer requires.
    """

    def __init__(
        self, inputs: int, outputs: int, taps: int, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, taps * inputs) / (taps * inputs) ** 0.5)
        self.norm = nn.BatchNorm2d(outputs)
        self.shape, self.stride, self.dilation = (outputs, 1, taps, inputs), stride, dilation
        self.padding = dilation * (taps - stride) // 2

    def forward(self, features: Tensor) -> Tensor:
        weight = self.weight.view(self.shape).permute(0, 3, 1, 2)
        convolved = functional.conv2d(
            features, weight, None, (1, self.stride), (0, self.padding), (1, self.dilation)
        )
        normalized: Tensor = self.norm(convolved)
        return normalized


class Residual(nn.Module):
    """A `Layer` of three taps whose output is added to its input, followed by a ReLU."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.layer = Layer(width, width, 3, dilation=dilation)
        nn.init.constant_(self.layer.norm.weight, 0.5)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.layer(features))


class RhythmNetwork(nn.Module):
    """Its output depends on about 6 s to either side, and not on the leads' polarity or order."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv2d(
            FRAME_SAMPLES, WIDTH, (1, FILTER_FRAMES), padding=(0, FILTER_FRAMES // 2), bias=False
        )
        self.waves = nn.Sequential(Layer(WIDTH, WIDTH, 4, 2), nn.ReLU())  # from 16 Hz to 8 Hz
        self.lead_weights = nn.Sequential(  # 2 Hz
            Layer(WIDTH, WIDTH, 4, 4),
            nn.ReLU(),
            Residual(WIDTH, 1),
            Residual(WIDTH, 2),
            nn.Conv2d(WIDTH, WIDTH, 1),
            nn.Sigmoid(),
        )
        self.beats = nn.Sequential(Residual(WIDTH, 1), Residual(WIDTH, 2))
        self.context = nn.Sequential(
            Residual(WIDTH, 4),
            Residual(WIDTH, 7),
            Layer(WIDTH, CONTEXT_WIDTH, 4, 4),  # 2 Hz
            nn.ReLU(),
            Residual(CONTEXT_WIDTH, 1),
            Residual(CONTEXT_WIDTH, 2),
            Layer(CONTEXT_WIDTH, CONTEXT_WIDTH, 2, 2),  # 1 Hz
            nn.ReLU(),
            Residual(CONTEXT_WIDTH, 1),
        )
        self.head = nn.Conv2d(CONTEXT_WIDTH, len(RhythmClass) + 1, 1)
        self.wave_head = nn.Conv2d(WIDTH, 4, 1)
        with torch.no_grad():
            wavelets = build_wavelets(WIDTH, FILTER_FRAMES * FRAME_SAMPLES).reshape(
                WIDTH, FILTER_FRAMES, FRAME_SAMPLES
            )
            self.filters.weight.copy_(wavelets.transpose(1, 2)[:, :, None])
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, signal: Tensor, usable: Tensor) -> tuple[Tensor, Tensor]:
        """Label (batch, leads, time) `signal`, given (batch, leads, frames) `usable` of 0 and 1.

        Returns the (batch, classes, seconds) rhythm logits, and the (batch, seconds) logit of a
        wide QRS.
        """
        pooled = self._encode_leads(signal, usable).amax(dim=2, keepdim=True)
        return self._classify_seconds(self.beats(pooled))

    def run_padded(self, signal: Tensor, usable: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Run on examples that are padded with unusable leads, without computing those leads.

        Returns the outputs of `forward`, and the (batch, 2, frames) logits of a QRS and of a P
        wave, which serve as auxiliary targets.
        """
        rows, leads = usable.any(dim=2).nonzero(as_tuple=True)
        features = self._encode_leads(signal[rows, leads][:, None], usable[rows, leads][:, None])
        features = features.permute(0, 2, 3, 1)
        pooled = features.new_zeros(len(signal), *features.shape[1:])
        pooled = pooled.scatter_reduce(
            0, rows[:, None, None, None].expand_as(features), features, "amax"
        )
        beats = self.beats(pooled.permute(0, 3, 1, 2))
        waves = self.wave_head(beats)[:, :, 0].unflatten(1, (2, 2)).transpose(2, 3).flatten(2)
        return *self._classify_seconds(beats), waves

    def _encode_leads(self, signal: Tensor, usable: Tensor) -> Tensor:
        """Return non-negative (batch, WIDTH, leads, time) features at 8 Hz, 0 where unusable."""
        frames = signal.reshape(signal.shape[0], signal.shape[1], -1, FRAME_SAMPLES)
        waves = self.waves(torch.sqrt(self.filters(frames.permute(0, 3, 1, 2)).abs() + 0.01) - 0.4)
        weights = self.lead_weights(waves) * usable[:, None, :, ::WEIGHT_FRAMES].to(waves.dtype)
        weighted: Tensor = waves * functional.interpolate(
            weights, scale_factor=(1, WEIGHT_FRAMES // 2)
        )
        return weighted

    def _classify_seconds(self, beats: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.head(self.context(beats))
        return outputs[:, :-1, 0], outputs[:, -1, 0]


def build_wavelets(filter_count: int, tap_count: int) -> Tensor:
    """Return (filter_count, tap_count) initial filters: sine and cosine pairs, 2.5 to 27 Hz."""
    cycles = torch.logspace(-1.6, -0.55, filter_count // 2).repeat_interleave(2)[:, None]
    phase = torch.arange(filter_count)[:, None] % 2 * torch.pi / 2
    offsets = torch.arange(tap_count) - (tap_count - 1) / 2
    envelope = torch.exp(-0.5 * (offsets / (0.5 / cycles).clamp(3, tap_count / 4)) ** 2)
    wavelets: Tensor = envelope * torch.cos(2 * torch.pi * cycles * offsets + phase)
    return functional.normalize(wavelets, dim=1)
