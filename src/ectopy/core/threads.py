"""Thread pools, and a parallel map with bounded look-ahead."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.pool import AsyncResult, ThreadPool

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def create_thread_pool(thread_count: int) -> "Iterator[ThreadPool | None]":
    """Yield a pool, or None for one thread. Its threads are daemons, so none blocks the exit."""
    if thread_count <= 1:
        yield None
        return
    from multiprocessing.pool import ThreadPool

    pool = ThreadPool(thread_count)
    try:
        yield pool
    finally:
        # A thread still inside onnxruntime at the interpreter's exit aborts the process.
        pool.terminate()
        pool.join()


def map_lazily(
    pool: "ThreadPool | None",
    function: Callable[[Item], Result],
    items: Iterable[Item],
    max_pending: int,
) -> Iterator[Result]:
    """Map in order, with at most `max_pending` results held, so that memory stays bounded."""
    if pool is None:
        yield from map(function, items)
        return
    pending: deque[AsyncResult[Result]] = deque()
    for item in items:
        pending.append(pool.apply_async(function, [item]))
        if len(pending) > max_pending:
            yield pending.popleft().get()
    while pending:
        yield pending.popleft().get()
