"""The masked autoencoder's batches and loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ectopy.core.arrays import Ints
from ectopy.core.leads import STANDARD_LEADS
from ectopy.datasets.ptbxl import Entry
from ectopy.lab.loop import Batch, convert_to_tensors, enable_mixed_precision, has_bfloat16
from ectopy.lab.mmae.network import (
    SEGMENT_OF_SLOT,
    TOKEN_VALUES,
    WINDOWS,
    MaskedAutoencoder,
    draw_slots,
    normalize_segments,
)
from ectopy.resting.anomaly.mmae import SEGMENTS, preprocess_window

VALIDATION_RECORD_COUNT = 256


def load_segments(entries: Sequence[Entry], fs: int) -> Tensor:
    """Return (records, 40, 1500) in bfloat16, which halves the memory and the time of a step."""
    segments = torch.empty(len(entries), SEGMENTS, TOKEN_VALUES, dtype=torch.bfloat16)
    for row, entry in zip(segments, entries, strict=True):
        row.copy_(torch.from_numpy(preprocess_window(entry.read(fs).read(), fs).reshape(row.shape)))
    return segments


@dataclass
class RestorationTask:
    """The first `training_count` records of `segments` train, and the others validate.

    Each batch is rotated in time by up to `max_shift` samples.
    """

    segments: Tensor
    training_count: int
    batch_size: int
    max_shift: int

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        batch_count = max(1, self.training_count // self.batch_size)
        while True:
            for records in np.array_split(rng.permutation(self.training_count), batch_count):
                yield _draw_masks(rng, records[: self.batch_size], self.max_shift)

    def compute_loss(self, network: MaskedAutoencoder, batch: dict[str, Tensor]) -> Tensor:
        device = batch["visible"].device
        self.segments = self.segments.to(device)
        precision = torch.bfloat16 if has_bfloat16(device) else torch.float32
        records = self.segments[batch["records"]].flatten(1)
        records = records.roll(int(batch["shift"]) * len(STANDARD_LEADS), dims=1)
        visible, masked = (
            functional.embedding(batch[rows], records.view(-1, TOKEN_VALUES)).to(precision)
            for rows in ("visible_rows", "masked_rows")
        )
        with enable_mixed_precision(device):
            restored = network(network.embed(visible), batch["visible"], batch["masked"])
        return functional.mse_loss(restored, normalize_segments(masked))

    def compute_validation_metrics(
        self, network: MaskedAutoencoder, device: torch.device
    ) -> dict[str, float]:
        records = np.arange(self.training_count, len(self.segments))[:VALIDATION_RECORD_COUNT]
        batch = convert_to_tensors(_draw_masks(np.random.default_rng(0), records, 0), device)
        return {"validation_loss": self.compute_loss(network, batch).item()}


def _draw_masks(rng: np.random.Generator, records: Ints, max_shift: int) -> Batch:
    slots = draw_slots(rng, rng.integers(WINDOWS, size=len(records)))
    masked, visible = slots[:, 0], slots[:, 1:].reshape(len(records), -1)
    first_row = SEGMENTS * np.arange(len(records))[:, None]
    return {
        "records": records,
        "shift": np.array(rng.integers(max_shift + 1)),
        "visible": visible,
        "masked": masked,
        "visible_rows": first_row + SEGMENT_OF_SLOT[visible],
        "masked_rows": first_row + SEGMENT_OF_SLOT[masked],
    }
