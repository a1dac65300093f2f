"""Extract windows that start between samples."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ectopy.core.arrays import Floats


def extract_fractional_windows(signal: Floats, starts: Floats, length: int) -> Floats:
    """Return (count, leads, length) windows of (leads, time), by cubic interpolation.

    `starts` are (count,) fractional sample positions, from 1 to ``time - length - 2``.
    """
    below = starts.astype(np.int64)
    neighbors = sliding_window_view(signal, length + 3, axis=1).transpose(1, 0, 2)[below - 1]
    # The Lagrange weights of the samples at -1, 0, 1 and 2.
    a, b, c, d = (starts - below).astype(np.float32) - np.arange(-1, 3, dtype=np.float32)[:, None]
    weights = np.stack([-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6], axis=1)
    windows: Floats = np.einsum("blwt,bt->blw", sliding_window_view(neighbors, 4, axis=2), weights)
    return windows
