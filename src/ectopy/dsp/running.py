"""Running statistics along the last axis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ectopy.core.arrays import Floats

BLOCK_LENGTH = 1 << 14  # Bounds the sorted copy of the windows of a long series.


def compute_nanmedian(values: Floats) -> Floats:
    """Return the median of the last axis without its NaNs, much faster than `np.nanmedian`."""
    ordered = np.sort(values, axis=-1)  # NaN sorts last
    if not np.isnan(ordered[..., -1]).any():
        count = values.shape[-1]
        return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)
    finite_count = np.count_nonzero(~np.isnan(values), axis=-1)[..., None]
    low = np.take_along_axis(ordered, (finite_count - 1) // 2, axis=-1)
    high = np.take_along_axis(ordered, finite_count // 2, axis=-1)
    return np.asarray((low + high)[..., 0] / 2)


def build_centered_windows(values: Floats, half_width: int) -> Floats:
    """Return (..., n, 2 * half_width + 1) windows around each value, NaN beyond the ends."""
    padded = np.full((*values.shape[:-1], values.shape[-1] + 2 * half_width), np.nan, values.dtype)
    padded[..., half_width:-half_width] = values
    return sliding_window_view(padded, 2 * half_width + 1, axis=-1)


def compute_running_median(values: Floats, half_width: int) -> Floats:
    """Return the median of each value and its `half_width` neighbors on each side."""
    windows = build_centered_windows(values, half_width)
    if values.shape[-1] <= BLOCK_LENGTH:
        return compute_nanmedian(windows)
    blocks = np.array_split(windows, values.shape[-1] // BLOCK_LENGTH + 1, axis=-2)
    return np.concatenate([compute_nanmedian(block) for block in blocks], axis=-1)
