"""The detector's graph: four scores of a median beat, all learned from normal beats."""

import torch
from torch import Tensor, nn

from ectopy.resting.beat_grid import AVR, GRID_POINTS, QRS_PART, T_PART

COMPONENT_COUNT, NEIGHBOUR_COUNT = 64, 12
HIDDEN_WIDTH = 128
KNEE_MV = 0.05
INPUT_NOISE = 1.4
PART_WEIGHTS = {"measurements": 1.0, "lesion": 1.0, "apparent age": 0.4, "neighbours": 0.4}

# The map gives extra weight to two signs of small amplitude: an early QRS far below the normal one
# (an infarct's Q wave), and a low T wave. The limits are in standard deviations.
Q_POINTS = slice(QRS_PART.start + 1, QRS_PART.start + 4)
T_POINTS = slice(T_PART.start + 3, T_PART.start + 12)
Q_WEIGHT, Q_LIMIT, T_WEIGHT, T_LIMIT = 50.0, 2.0, 2.0, 1.5


def _compress_amplitude(mv: Tensor) -> Tensor:
    """Return asinh(mv / KNEE_MV), written out because the ONNX exporter lacks asinh."""
    size = mv.abs() / KNEE_MV
    return mv.sign() * torch.log(size + torch.sqrt(size * size + 1))


def _expand_amplitude(compressed: Tensor) -> Tensor:
    return KNEE_MV * (compressed.exp() - (-compressed).exp()) / 2


class Standardizer(nn.Module):
    def __init__(self, normals: Tensor) -> None:
        super().__init__()
        self.centre = nn.Buffer(normals.median(dim=0).values)
        self.spread = nn.Buffer(normals.std(dim=0) + 1e-3)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.centre) / self.spread


class LesionClassifier(nn.Module):
    """Predicts a beat's log-odds of having a lesion, and its apparent age."""

    def __init__(self, outlines: Tensor, measurements: Tensor) -> None:
        super().__init__()
        self.standardise = Standardizer(measurements)
        self.centre = nn.Buffer(self._build_features(outlines, measurements).mean(dim=0))
        self.layers = nn.Sequential(
            nn.Linear(len(self.centre), HIDDEN_WIDTH),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH),
            nn.GELU(),
            nn.Linear(HIDDEN_WIDTH, 2),
        )

    def forward(self, outline: Tensor, measurements: Tensor) -> Tensor:
        features = self._build_features(outline, measurements) - self.centre
        if self.training:
            # Strong noise masks an edit's artifacts, and leaves what it shares with real disease.
            features = features + INPUT_NOISE * torch.randn_like(features)
        return self.layers(features)  # type: ignore[no-any-return]

    def _build_features(self, outline: Tensor, measurements: Tensor) -> Tensor:
        waves = [_compress_amplitude(outline).flatten(1), 2 * outline[:, QRS_PART].flatten(1)]
        return torch.cat([*waves, self.standardise(measurements)], dim=1)


class NeighbourIndex(nn.Module):
    """A nearest-neighbour index of normal beats, stored as principal components."""

    def __init__(self, outlines: Tensor) -> None:
        super().__init__()
        normals = _compress_amplitude(outlines).flatten(1)
        self.centre = nn.Buffer(normals.mean(dim=0))
        self.basis = nn.Buffer(
            torch.linalg.eigh(normals.T.cov())[1][:, -COMPONENT_COUNT:].contiguous()
        )
        self.bank = nn.Buffer((normals - self.centre) @ self.basis)
        self.squared_norms = nn.Buffer(self.bank.square().sum(dim=1))

    def forward(self, compressed: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean distance to the nearest normal beats, and their mean."""
        centred = compressed.flatten(1) - self.centre
        overlap = (self.bank @ (centred @ self.basis).T).T
        squares = self.squared_norms - 2 * overlap + centred.square().sum(dim=1, keepdim=True)
        nearest, indices = squares.topk(min(NEIGHBOUR_COUNT, len(self.bank)), largest=False)
        normal = self.bank[indices].mean(dim=1) @ self.basis.T + self.centre
        return nearest.clamp(min=0).sqrt().mean(dim=1), normal.reshape(-1, GRID_POINTS, 12)


class Detector(nn.Module):
    """`held_out` are inputs of normal beats outside the training set. They set the scale."""

    def __init__(
        self, classifier: LesionClassifier, neighbours: NeighbourIndex, *held_out: Tensor
    ) -> None:
        super().__init__()
        self.classifier, self.neighbours = classifier, neighbours
        self.weights = torch.tensor(list(PART_WEIGHTS.values()))
        self.q_weight = torch.zeros(GRID_POINTS, 1)
        self.q_weight[Q_POINTS] = Q_WEIGHT
        self.upright_t = torch.zeros(GRID_POINTS, 12)
        self.upright_t[T_POINTS], self.upright_t[T_POINTS, AVR] = 1, -1
        with torch.no_grad():
            compressed = _compress_amplitude(held_out[0])
            parts, normal = self.compute_parts(*held_out)
            self.parts = Standardizer(parts)
            self.total = Standardizer(self.parts(parts) @ self.weights)
            self.points = Standardizer(compressed)
            self.differences = Standardizer(compressed - normal)

    def compute_parts(self, outline: Tensor, measurements: Tensor) -> tuple[Tensor, Tensor]:
        """Return (beats, 4) in the order of `PART_WEIGHTS`, and the compressed normal beat."""
        worst = self.classifier.standardise(measurements).logsumexp(dim=1, keepdim=True)
        distance, normal = self.neighbours(_compress_amplitude(outline))
        return torch.cat(
            [worst, self.classifier(outline, measurements), distance[:, None]], 1
        ), normal

    def forward(self, outline: Tensor, measurements: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the score, the nearest normal beat in mV, and each point's deviation."""
        parts, normal = self.compute_parts(outline, measurements)
        score, compressed = (
            self.total(self.parts(parts) @ self.weights),
            _compress_amplitude(outline),
        )
        below = -self.points(compressed)
        deviation = (
            self.differences(compressed - normal).abs()
            + self.q_weight * (below - Q_LIMIT).clamp(min=0).square()
            + T_WEIGHT * (below * self.upright_t - T_LIMIT).clamp(0, 2)
        )
        # Every normal beat deviates somewhere, so the map is attenuated if the score is low.
        attenuation = 0.2 + 0.8 * torch.sigmoid(2 * (score - 1))
        return score, _expand_amplitude(normal), deviation * attenuation[:, None, None]
