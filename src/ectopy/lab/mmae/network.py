"""MMAE-ECG (Zhou et al., arXiv:2502.05494): restore masked segments from a global and a local view.

A token is a quarter of a second of all 12 leads. The global view is the record's 40 tokens, the
local view four in a row; a quarter of each is masked. Each of these 76 slots (40 global, then 36
local) has position embeddings of its own.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ectopy.core.arrays import Ints
from ectopy.core.leads import STANDARD_LEADS
from ectopy.resting.anomaly.mmae import SEGMENT_SAMPLES, SEGMENTS

WIDTH = 64
TOKEN_VALUES = SEGMENT_SAMPLES * len(STANDARD_LEADS)
WINDOWS, WINDOW_TOKENS = 9, 4
MASKS = 4
MASKED = (SEGMENTS + WINDOW_TOKENS) // MASKS
SEGMENT_OF_SLOT = np.r_[np.arange(SEGMENTS), 1 + np.arange(WINDOWS * WINDOW_TOKENS)]


def draw_slots(rng: np.random.Generator, windows: Ints) -> Ints:
    """Partition both views' slots at random into four masks: (len(windows), 4, 11)."""
    global_slots = rng.permuted(np.tile(np.arange(SEGMENTS), (len(windows), 1)), axis=1)
    local = SEGMENTS + WINDOW_TOKENS * windows[:, None] + np.arange(WINDOW_TOKENS)
    local = rng.permuted(local, axis=1)
    return np.concatenate([global_slots.reshape(len(windows), MASKS, -1), local[..., None]], axis=2)


class Block(nn.Module):
    """A pre-norm Transformer block that computes its first `keep` tokens only."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH)
        self.key = nn.Linear(WIDTH, WIDTH)
        self.value = nn.Linear(WIDTH, WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, tokens: Tensor, keep: int | None = None) -> Tensor:
        normed = self.norm(tokens)
        query = self._split_heads(self.query(normed[:, :keep])) * (self.heads / WIDTH) ** 0.5
        # With keys down the rows, heads of four values run twice as fast as in the fused kernel.
        weights = (self._split_heads(self.key(normed)).transpose(2, 3) @ query).softmax(2)
        attended = (self._split_heads(self.value(normed)) @ weights).flatten(1, 2).transpose(1, 2)
        tokens = tokens[:, :keep] + self.mix(attended)
        return tokens + self.feed_forward(tokens)  # type: ignore[no-any-return]

    def _split_heads(self, tokens: Tensor) -> Tensor:
        """Reshape to (batch, heads, values, tokens)."""
        batch, count, _ = tokens.shape
        return tokens.transpose(1, 2).reshape(batch, self.heads, WIDTH // self.heads, count)


class MaskedAutoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        slots = len(SEGMENT_OF_SLOT)
        self.embed = nn.Linear(TOKEN_VALUES, WIDTH)
        self.auxiliary = nn.Parameter(0.02 * torch.randn(WIDTH))
        self.encoder_positions = nn.Parameter(0.02 * torch.randn(slots, WIDTH))
        self.encoder = nn.Sequential(*(Block(heads=16) for _ in range(3)), nn.LayerNorm(WIDTH))
        self.bridge = nn.Linear(WIDTH, WIDTH)
        self.mask = nn.Parameter(0.02 * torch.randn(WIDTH))
        self.decoder_positions = nn.Parameter(0.02 * torch.randn(slots, WIDTH))
        self.decoder = Block(heads=2)
        self.restore = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, TOKEN_VALUES))

    def forward(self, embedded: Tensor, visible: Tensor, masked: Tensor) -> Tensor:
        """Restore the masked segments, (batch, 11, 1500), from the visible, (batch, 33, 64)."""
        tokens = embedded + functional.embedding(visible, self.encoder_positions)
        auxiliary = self.auxiliary.expand_as(tokens[:, :1])
        encoded = self.bridge(self.encoder(torch.cat([auxiliary, tokens], dim=1)))
        known = encoded[:, 1:] + functional.embedding(visible, self.decoder_positions)
        queries = self.mask + functional.embedding(masked, self.decoder_positions)
        decoded = self.decoder(torch.cat([queries, known], dim=1), keep=MASKED)
        return self.restore(decoded)  # type: ignore[no-any-return]


def normalize_segments(segments: Tensor) -> Tensor:
    """Return the restoration targets: each segment with zero mean and unit variance."""
    return functional.layer_norm(segments, (TOKEN_VALUES,))


class Scorer(nn.Module):
    """The exported graph: the error under `windows` local views × 4 masks, which are drawn once."""

    def __init__(self, network: MaskedAutoencoder, windows: int = WINDOWS) -> None:
        super().__init__()
        self.network = network
        slots = draw_slots(np.random.default_rng(0), np.arange(windows))
        others = [np.delete(slots, mask, axis=1) for mask in range(MASKS)]
        self.masked = torch.from_numpy(slots.reshape(-1, MASKED))
        self.visible = torch.from_numpy(np.stack(others, axis=1).reshape(len(self.masked), -1))
        self.visible_segments = torch.from_numpy(SEGMENT_OF_SLOT)[self.visible]
        self.masked_segments = torch.from_numpy(SEGMENT_OF_SLOT)[self.masked].flatten()
        is_masked = functional.one_hot(self.masked_segments, SEGMENTS).T.float()
        self.average = is_masked / is_masked.sum(dim=1, keepdim=True)

    def forward(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        """Return the score and each point's squared error for a preprocessed (5000, 12) signal."""
        segments = signal.reshape(SEGMENTS, TOKEN_VALUES)
        embedded = self.network.embed(segments)[self.visible_segments]
        restored = self.network(embedded, self.visible, self.masked).flatten(0, 1)
        errors = (restored - normalize_segments(segments)[self.masked_segments]).square()
        points = self.average @ errors
        # Normalization hides a large beat and amplifies a quiet baseline, so the map undoes it.
        return points.mean(), (points * segments.var(dim=1, keepdim=True)).reshape(signal.shape)
