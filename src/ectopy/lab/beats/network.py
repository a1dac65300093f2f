"""The beat classifier: each beat against the median beat, similar beats and the rhythm."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ectopy.beats.features import RHYTHM_FEATURE_COUNT
from ectopy.beats.windows import SAMPLES_BEFORE_QRS, WINDOW_SAMPLES
from ectopy.core.beats import CLASSES

CLASS_COUNT = len(CLASSES) + 1  # the last class is "not a beat"
LOGIT_COUNT = CLASS_COUNT + 1  # the last logit is that of AF
HIDDEN_SIZE, CHANNEL_COUNT = 64, 32
SEGMENT_SAMPLES = 8  # the total stride of the convolutions
SEGMENT_COUNT = WINDOW_SAMPLES // SEGMENT_SAMPLES
P_WAVE = slice(SAMPLES_BEFORE_QRS - 29, SAMPLES_BEFORE_QRS - 5)
QRS = slice(SAMPLES_BEFORE_QRS - 8, SAMPLES_BEFORE_QRS + 12)
T_WAVE = slice(QRS.stop, WINDOW_SAMPLES)
PREMATURITY_FEATURE_COUNT = 4  # the first rhythm features
# In units of the median QRS. Compression above the knee lets P waves count beside the QRS.
COMPRESSION_KNEE, MAX_AMPLITUDE = 0.05, 8


def _compress_amplitude(values: Tensor) -> Tensor:
    """Return `values` mapped linearly under `COMPRESSION_KNEE`, and by a square root above it."""
    return values / torch.sqrt(COMPRESSION_KNEE + values.abs())


def _average_beats(values: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted mean over axis 1."""
    return (values * weights).sum(1, keepdim=True) / (weights.sum(1, keepdim=True) + 1e-3)


def _remove_mean(waves: Tensor) -> Tensor:
    return waves - waves.mean(-1, keepdim=True)


def _compute_energy(waves: Tensor) -> Tensor:
    return (waves * waves).sum(-1, keepdim=True)


class ShapeEncoder(nn.Module):
    """Encodes one lead of each beat. All leads share it, so their count and order are free."""

    def __init__(self) -> None:
        super().__init__()
        feature_count = HIDDEN_SIZE + 2 * SEGMENT_COUNT + 3
        self.convolutions = nn.Sequential(
            nn.Conv2d(3, CHANNEL_COUNT, (1, 12), (1, 4), padding=(0, 4)),
            nn.ReLU(),
            nn.Conv2d(CHANNEL_COUNT, CHANNEL_COUNT, (1, 4), (1, 2), padding=(0, 1)),
            nn.ReLU(),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.dense = nn.Sequential(
            nn.Linear(CHANNEL_COUNT * SEGMENT_COUNT, HIDDEN_SIZE), nn.LayerNorm(HIDDEN_SIZE)
        )
        self.beat = nn.Linear(feature_count, HIDDEN_SIZE)
        self.reference = nn.Linear(feature_count, HIDDEN_SIZE, bias=False)
        self.output = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE + 1)
        with torch.no_grad():
            self.reference.weight.copy_(-0.7 * self.beat.weight)

    def forward(
        self, beats: Tensor, difference: Tensor, usual: Tensor, reference: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return (batch, beats, leads, HIDDEN_SIZE) features, and each lead's attention logit."""
        block_median, page_median = usual[:, None, :, 0], usual[:, None, :, 1]
        differences, shape = [difference, beats - page_median], beats.shape[:3]
        views = torch.stack([beats, *differences], dim=-1).flatten(1, 2).permute(0, 3, 1, 2)
        hidden = self.convolutions(2 * _compress_amplitude(views)).permute(0, 2, 3, 1)
        hidden = self.dense(hidden.reshape(*shape, CHANNEL_COUNT * SEGMENT_COUNT))

        measures = []
        for values in differences:
            segments = values.reshape(*shape, SEGMENT_COUNT, SEGMENT_SAMPLES)
            measures.append(torch.log((segments * segments).mean(-1) + 2e-5) / 3 + 2)
        for wave in (P_WAVE, QRS, T_WAVE):
            own, median = _remove_mean(beats[..., wave]), _remove_mean(block_median[..., wave])
            norm = torch.sqrt(_compute_energy(own) * _compute_energy(median) + 1e-8)
            measures.append(-torch.log(1.02 - (own * median).sum(-1, keepdim=True) / norm) / 2)
        features = torch.cat([torch.relu(hidden), *measures], dim=-1)
        relative = self.beat(features) + self.reference(_average_beats(features, reference))
        output = self.output(torch.relu(relative))
        return torch.relu(output[..., :-1]), output[..., -1:]


def compute_similarity_kernel(
    differences: Tensor, usable: Tensor, reference: Tensor
) -> tuple[Tensor, Tensor]:
    """Compare one wave between all beats of a block, each lead scaled by its own noise.

    Returns
    -------
    kernel
        (batch, beats, beats): normalized weights on the other beats with a similar wave.
    distances
        (batch, beats, 3): log distances to those beats, the previous beat and the next beat.
    """
    waves = _remove_mean(differences) * usable
    log_noise = _average_beats(torch.log(_compute_energy(waves) + 2e-4), reference)
    waves = (waves * torch.exp(-0.5 * log_noise)).flatten(2)
    # One product gives all the squared distances: |a|^2 + |b|^2 - 2ab, plus a floor.
    energy = _compute_energy(waves)
    ones = torch.ones_like(energy)
    left = torch.cat([-2 * waves, energy + 0.1, ones], dim=-1)
    distance = left @ torch.cat([waves, ones, energy], dim=-1).transpose(1, 2)
    index = torch.arange(waves.shape[1], device=waves.device)
    similarity = (index[:, None] != index).float() / distance.clamp(min=0.1)
    similarity = similarity * similarity
    similarity = similarity * similarity
    total = similarity.sum(-1, keepdim=True) + 1e-24
    padded = functional.pad(waves, (0, 0, 1, 1))
    steps = _compute_energy(padded[:, 1:] - padded[:, :-1]) + 0.1
    distances = torch.cat([total**-0.25, steps[:, :-1], steps[:, 1:]], dim=-1)
    return similarity / total, torch.log(distances / usable.sum(2).clamp(min=1)).clamp(max=8) / 2


class BeatNetwork(nn.Module):
    """Labels a block twice. The second pass reads the first pass's labels of similar beats."""

    def __init__(self) -> None:
        super().__init__()
        self.shape = ShapeEncoder()
        merged_size = 2 * HIDDEN_SIZE + RHYTHM_FEATURE_COUNT + 2 * (3 + PREMATURITY_FEATURE_COUNT)
        self.merge = nn.Sequential(nn.Linear(merged_size, HIDDEN_SIZE), nn.ReLU())
        self.first = nn.LSTM(HIDDEN_SIZE, HIDDEN_SIZE // 2, batch_first=True, bidirectional=True)
        self.first_head = nn.Linear(HIDDEN_SIZE, LOGIT_COUNT)
        self.feedback = nn.Linear(HIDDEN_SIZE + 2 * LOGIT_COUNT, HIDDEN_SIZE)
        self.normal_feedback = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE, bias=False)
        self.second = nn.LSTM(HIDDEN_SIZE, HIDDEN_SIZE // 2, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, LOGIT_COUNT)
        )

    def forward(
        self, beats: Tensor, usual: Tensor, usable: Tensor, late: Tensor, rhythm: Tensor
    ) -> Tensor:
        """Return (batch, beats, LOGIT_COUNT) logits."""
        return self.compute_pass_logits(beats, usual, usable, late, rhythm)[0]

    def compute_pass_logits(
        self, beats: Tensor, usual: Tensor, usable: Tensor, late: Tensor, rhythm: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the logits of the second pass and of the first."""
        usable = usable[..., None]
        reference = usable * late[..., None, None]
        beats = beats.clamp(-MAX_AMPLITUDE, MAX_AMPLITUDE)
        difference = beats - usual[:, None, :, 0]
        shapes, lead_logits = self.shape(beats, difference, usual, reference)
        lead_weights = torch.softmax(lead_logits + 30 * (usable - 1), dim=2)
        shapes = shapes * usable
        features = [(shapes * lead_weights).sum(2), shapes.amax(2), rhythm]

        kernels = []
        for wave in (P_WAVE, QRS):
            # The distances are small differences of large sums, so they need float32.
            with torch.autocast(beats.device.type, enabled=False):
                kernel, distances = compute_similarity_kernel(
                    difference[..., wave], usable, reference
                )
            kernels.append(kernel)
            features += [distances, kernel @ rhythm[..., :PREMATURITY_FEATURE_COUNT]]

        hidden = self.merge(torch.cat(features, dim=-1))
        hidden = hidden + self.first(hidden)[0]
        first = self.first_head(hidden)
        votes = torch.cat([torch.softmax(first[..., :-1], -1), torch.sigmoid(first[..., -1:])], -1)
        votes = votes.detach()
        feedback = self.feedback(torch.cat([hidden, *(kernel @ votes for kernel in kernels)], -1))
        normal = self.normal_feedback(_average_beats(hidden, votes[..., :1]))
        hidden = hidden + torch.relu(feedback + normal)
        return self.head(hidden + self.second(hidden)[0]), first
