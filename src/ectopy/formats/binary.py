"""Conversion of stored integers to physical values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ectopy.core.arrays import Floats, Ints


def decode_int24(triples: NDArray[np.uint8]) -> Ints:
    """Decode little-endian 24-bit integers from bytes of shape (n, 3)."""
    words = np.zeros((len(triples), 4), np.uint8)
    words[:, 1:] = triples
    return np.asarray(words.view("<i4")[:, 0] >> 8)


def convert_to_physical(
    out: Floats, digital: NDArray[Any], zero: float, step: float, invalid: float | None = None
) -> None:
    """Write `(digital - zero) * step` into `out`, shape (time,), with NaN for `invalid` values."""
    # float32 would round away the signal of a 32-bit converter that has an offset.
    if digital.itemsize > 2:
        out[:] = (digital.astype(np.float64) - zero) * step
    else:
        out[:] = digital
        out -= zero
        out *= step
    if invalid is not None and (is_missing := digital == invalid).any():
        out[is_missing] = np.nan


def fill_from_frames(
    out: Floats,
    frames: NDArray[Any],
    columns: Sequence[tuple[int, float, float]],
    invalid: float | None = None,
) -> None:
    """Convert `columns`, each (index, zero, step), of `frames`, shape (time, channels)."""
    for lead, (index, zero, step) in enumerate(columns):
        convert_to_physical(out[:, lead], frames[:, index], zero, step, invalid)
