"""A fixed pool of examples, generated in parallel and held on the training device."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from operator import call
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from ectopy.lab.loop import Batch
from ectopy.lab.rhythm.examples import draw_examples
from ectopy.lab.rhythm.sources import Sources, list_loaders
from ectopy.quality.preprocessing import MAX_SCALED_AMPLITUDE

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARD_EXAMPLES = 2000
MAX_WORKERS = 8
GAIN_JITTER = 0.15  # standard deviation of the log gain, drawn anew at each use of an example
_worker_sources: Sources = {}


def load_sources(protocol: str, worker_count: int) -> Sources:
    """Load all sources that `protocol` may train on."""
    sources: Sources = defaultdict(list)
    for part in _map_in_processes(call, list_loaders(protocol), {}, worker_count):
        for group, members in part.items():
            sources[group] += members
    return sources


def list_record_names(sources: Sources) -> list[str]:
    """Return the sorted names of the records in `sources`."""
    return sorted({source.record.strip.name for group in sources.values() for source in group})


def generate_examples(sources: Sources, count: int, seed: int, worker_count: int) -> Batch:
    """Return `count` examples. The result does not depend on `worker_count`."""
    shards = [
        (seed, start, min(SHARD_EXAMPLES, count - start))
        for start in range(0, count, SHARD_EXAMPLES)
    ]
    examples: Batch = {}
    results = _map_in_processes(_generate_shard, shards, sources, worker_count)
    for (_, start, size), shard in zip(shards, results, strict=True):
        for name, array in shard.items():
            if name not in examples:
                examples[name] = np.empty((count, *array.shape[1:]), array.dtype)
            examples[name][start : start + size] = array
    return examples


@dataclass(frozen=True)
class ExamplePool:
    """Examples on a device. Batches are drawn there, with PyTorch's seeded generator."""

    tensors: dict[str, Tensor]

    @staticmethod
    def copy_to_device(examples: Batch, device: torch.device) -> "ExamplePool":
        """Return a pool of `examples` on `device`."""
        return ExamplePool(
            {name: torch.as_tensor(array, device=device) for name, array in examples.items()}
        )

    def iterate_batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        """Yield empty batches: a task's loss draws its own with `draw_batch`."""
        return repeat({})

    def draw_batch(self, candidates: Tensor, size: int) -> dict[str, Tensor]:
        """Draw `size` examples from the row indices `candidates`, each with a new gain."""
        rows = candidates[torch.randint(len(candidates), (size,), device=candidates.device)]
        batch = {name: tensor[rows] for name, tensor in self.tensors.items()}
        gain = torch.exp(
            GAIN_JITTER * torch.randn((*batch["signal"].shape[:-1], 1), device=rows.device)
        )
        batch["signal"] = (batch["signal"] * gain).clamp(
            -MAX_SCALED_AMPLITUDE, MAX_SCALED_AMPLITUDE
        )
        batch["usable"] = batch["usable"].float()
        return batch


def _generate_shard(shard: tuple[int, int, int]) -> Batch:
    seed, start, size = shard
    return draw_examples(_worker_sources, size, np.random.default_rng([seed, start]))


def _set_worker_sources(sources: Sources) -> None:
    _worker_sources.clear()
    _worker_sources.update(sources)


def _map_in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], sources: Sources, worker_count: int
) -> Iterator[Result]:
    if worker_count == 1 or len(items) == 1:
        _set_worker_sources(sources)
        yield from map(function, items)
        _set_worker_sources({})
        return
    with ProcessPoolExecutor(
        min(worker_count, MAX_WORKERS), initializer=_set_worker_sources, initargs=(sources,)
    ) as executor:
        yield from executor.map(function, items)
