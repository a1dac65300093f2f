"""Generate training blocks in worker processes, and draw batches of them on the device."""

from collections import deque
from collections.abc import Mapping
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ectopy.lab.beats.examples import ExampleSource, Shard
from ectopy.lab.loop import convert_to_tensors

BATCH_BEATS = 1536
NEW_BEATS_PER_BATCH = 400
# With many fewer shards between two uses of a block, the network memorizes it.
MIN_SHARD_COUNT, MAX_SHARD_COUNT = 4, 32
PENDING_SHARD_COUNT = 5
LEAD_DROPOUT_FRACTION = 0.25  # of blocks

_worker_sources: dict[str, ExampleSource] = {}


def create_executor(sources: Mapping[str, ExampleSource], worker_count: int) -> Executor:
    """Return an executor whose workers can generate shards from each of `sources`."""
    executor_type = ProcessPoolExecutor if worker_count > 1 else ThreadPoolExecutor
    return executor_type(worker_count, initializer=_set_worker_sources, initargs=(sources,))


def _set_worker_sources(sources: Mapping[str, ExampleSource]) -> None:
    _worker_sources.update(sources)


def _generate_shard(source_name: str, beat_count: int, seed: list[int]) -> Shard:
    return _worker_sources[source_name].generate_shard(beat_count, np.random.default_rng(seed))


@dataclass(eq=False)
class BlockPool:
    """A sliding window over one source's sequence of shards.

    Shard `i` depends on `seed` and `i` alone, and one is added every `steps_per_shard` batches.
    So results do not depend on the number of workers, or on where a run was resumed.
    """

    executor: Executor
    source_name: str
    seed: int
    steps_per_shard: int
    device: torch.device
    shards: deque[list[dict[str, Tensor]]] = field(default_factory=deque)
    pending: deque[Future[Shard]] = field(default_factory=deque)
    next_index: int = 0
    draw_count: int = 0

    def add_due_shards(self) -> None:
        """Add the shards that are due at `draw_count`."""
        last_index = self.draw_count // self.steps_per_shard + MIN_SHARD_COUNT - 1
        if not self.shards:
            self.next_index = max(last_index + 1 - MAX_SHARD_COUNT, 0)
        while self.next_index <= last_index:
            self.add_shard()

    def submit_jobs(self) -> None:
        """Keep `PENDING_SHARD_COUNT` shards in progress."""
        beat_count = self.steps_per_shard * NEW_BEATS_PER_BATCH
        while len(self.pending) < PENDING_SHARD_COUNT:
            seed = [self.seed, self.next_index + len(self.pending)]
            self.pending.append(
                self.executor.submit(_generate_shard, self.source_name, beat_count, seed)
            )

    def add_shard(self) -> None:
        """Wait for the next shard, and move it to the device."""
        self.submit_jobs()
        shard = self.pending.popleft().result()
        self.next_index += 1
        self.shards.append([convert_to_tensors(group, self.device) for group in shard])
        if len(self.shards) > MAX_SHARD_COUNT:
            self.shards.popleft()

    def draw_batch(self, rng: np.random.Generator) -> dict[str, Tensor]:
        """Return blocks of one shape from one shard, with fresh augmentation."""
        self.add_due_shards()
        self.draw_count += 1
        groups = self.shards[int(rng.integers(len(self.shards)))]
        weights = np.array([group["label"].numel() for group in groups]) ** 0.7
        group = groups[rng.choice(len(groups), p=weights / weights.sum())]
        row_count, beat_count = group["label"].shape
        size = min(BATCH_BEATS // beat_count, row_count)
        rows = torch.rand(row_count, device=self.device).argsort()[:size]
        return _augment_batch({name: tensor[rows].float() for name, tensor in group.items()})


def _augment_batch(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Perturb the gain, blend, noise and presence of the leads, so that no two uses are equal."""
    beats, usual = batch["beats"], batch["usual"]
    gain, blend, noise = torch.randn(3, len(usual), usual.shape[1], 1, 1, device=usual.device)
    gain, blend, noise = 1 + 0.07 * gain, 0.12 * blend, 0.005 * noise
    usual = gain * usual + blend * usual.roll(1, dims=1)
    beats = gain.transpose(1, 2) * beats + blend.transpose(1, 2) * beats.roll(1, dims=2)
    return batch | {
        "beats": beats + noise.transpose(1, 2) * torch.randn_like(beats),
        "usual": usual,
        "usable": _drop_leads(batch["usable"]),
        "rhythm": batch["rhythm"] + 0.02 * torch.randn_like(batch["rhythm"]),
    }


def _drop_leads(usable: Tensor) -> Tensor:
    """Mask random leads of (blocks, beats, leads) `usable`, but never a block's last one."""
    coverage = usable.mean(1, keepdim=True)
    scores = torch.rand_like(coverage) * coverage
    best = scores.amax(2, keepdim=True)
    is_dropping = torch.rand_like(best) < LEAD_DROPOUT_FRACTION
    return usable * (scores >= best * is_dropping * (0.5 + torch.rand_like(best)).clamp(max=1))
