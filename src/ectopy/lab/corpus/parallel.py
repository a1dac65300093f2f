"""Load many records in worker processes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from ectopy.core.threads import count_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PROCESS_COUNT = 5
MIN_ITEMS_PER_PROCESS = 100  # fewer do not repay the start of a process


def map_in_processes(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `function` of each item, in order. `function` must be picklable."""
    process_count = min(count_cores(), MAX_PROCESS_COUNT, len(items) // MIN_ITEMS_PER_PROCESS)
    if process_count <= 1:
        return list(map(function, items))
    with ProcessPoolExecutor(process_count) as executor:
        return list(executor.map(function, items, chunksize=MIN_ITEMS_PER_PROCESS // 2))
