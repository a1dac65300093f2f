"""Batch and reuse examples whose generation costs more than a training step."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from ectopy.lab.loop import Batch, stack_examples

# With far fewer batches between two uses of an example, the network memorizes it.
BATCHES_PER_ROUND = 500


def replay_batches(
    examples: Iterable[Batch],
    batch_size: Callable[[Batch], int],
    uses: int,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Yield batches of one shape each: a round of new examples, then `uses - 1` reshuffles."""

    def group_by_shape(stream: Iterable[Batch]) -> Iterator[list[Batch]]:
        pending: dict[object, list[Batch]] = defaultdict(list)
        for example in stream:
            shape = example["usable"].shape
            pending[shape].append(example)
            if len(pending[shape]) == batch_size(example):
                yield pending.pop(shape)

    new = group_by_shape(examples)
    while True:
        seen: list[Batch] = []
        for group in islice(new, BATCHES_PER_ROUND):
            seen += group
            yield stack_examples(group)
        if not seen:
            return
        for _ in range(uses - 1):
            yield from map(
                stack_examples, group_by_shape(seen[index] for index in rng.permutation(len(seen)))
            )
