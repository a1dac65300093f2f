"""Providers of a Recording's samples: an array, or a shifted view of another provider."""

import math
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ectopy.core.arrays import Floats, Ints

_PROBE_COUNT = 12
_PROBE_S = 10.0


@runtime_checkable
class SampleSource(Protocol):
    """Samples that are decoded on demand."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Return (time, leads)."""

    def read(self, start: int, stop: int) -> Floats:
        """Return a new float32 array, shape (stop - start, leads), with NaN for missing samples.

        The caller guarantees `0 <= start < stop <= shape[0]`. Must be thread-safe.
        """


@dataclass(frozen=True)
class ArraySource:
    """An in-memory array, shape (time, leads), multiplied by `scale` as it is read."""

    samples: Floats
    scale: float = 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.samples.shape

    def read(self, start: int, stop: int) -> Floats:
        samples = self.samples[start:stop].astype(np.float32, order="F")
        if self.scale != 1:
            samples *= self.scale
        return samples


@dataclass(frozen=True)
class ShiftedSource:
    """Sample `i` is sample `i + shift` of `source`, or NaN where that index is negative."""

    source: SampleSource
    shift: int
    shape: tuple[int, ...]

    def read(self, start: int, stop: int) -> Floats:
        start, stop = start + self.shift, stop + self.shift
        if start >= 0:
            return self.source.read(start, stop)
        samples = np.full((stop - start, self.shape[1]), np.nan, np.float32, order="F")
        if stop > 0:
            samples[-start:] = self.source.read(0, stop)
        return samples


def select_probe_spans(present_spans: Ints, fs: float) -> list[tuple[int, int]]:
    """Return up to 12 sample spans of 10 s, evenly spaced over `present_spans`, shape (n, 2)."""
    lengths = present_spans[:, 1] - present_spans[:, 0]
    ends = np.cumsum(lengths)
    total, last_stop = int(ends[-1]), int(present_spans[-1, 1])
    length = min(round(_PROBE_S * fs), total)
    count = min(_PROBE_COUNT, math.ceil(total / length))
    positions = np.linspace(0, total - length, count).astype(np.int64)
    indices = ends.searchsorted(positions, "right")
    starts = present_spans[indices, 1] - (ends[indices] - positions)
    return [(start, min(start + length, last_stop)) for start in starts.tolist()]
