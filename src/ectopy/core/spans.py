"""Half-open spans, as sorted and disjoint rows of (start, end), in samples or in seconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ectopy.core.arrays import Bools, Ints


def find_runs(mask: Bools) -> Ints:
    """Return the (count, 2) index spans in which a one-dimensional `mask` is true."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def merge_spans(spans: NDArray[Any], gap: float = 0) -> NDArray[Any]:
    """Sort any spans and join those that overlap or lie within `gap` of each other."""
    if not len(spans):
        return spans.reshape(0, 2)
    ordered = spans[np.argsort(spans[:, 0])]
    running_end = np.maximum.accumulate(ordered[:, 1])
    is_first = np.ones(len(spans), bool)
    is_first[1:] = ordered[1:, 0] - running_end[:-1] > gap
    return np.column_stack([ordered[is_first, 0], running_end[np.append(is_first[1:], True)]])


def is_inside(points: NDArray[Any], spans: NDArray[Any]) -> Bools:
    """Return whether each of `points` lies in a span."""
    return np.asarray(np.searchsorted(spans.ravel(), points, side="right") % 2 == 1)


def compute_overlap(starts: NDArray[Any], ends: NDArray[Any], spans: NDArray[Any]) -> NDArray[Any]:
    """Return the length that `spans` cover of each range from `starts` to `ends`."""
    if not len(spans) or not len(starts):
        return np.zeros(len(starts))
    total = np.cumsum(spans[:, 1] - spans[:, 0])
    cumulative = np.column_stack([np.append(0, total[:-1]), total]).ravel()
    edges = spans.ravel()
    return np.asarray(np.interp(ends, edges, cumulative) - np.interp(starts, edges, cumulative))


def subtract_spans(spans: NDArray[Any], removed: NDArray[Any]) -> NDArray[Any]:
    """Return the parts of `spans` outside `removed`."""
    if not len(spans) or not len(removed):
        return merge_spans(spans[spans[:, 0] < spans[:, 1]])
    edges = np.union1d(spans, removed)
    pieces = np.column_stack([edges[:-1], edges[1:]])
    return merge_spans(pieces[is_inside(edges[:-1], spans) & ~is_inside(edges[:-1], removed)])


def create_empty_spans() -> NDArray[np.float64]:
    return np.empty((0, 2))
