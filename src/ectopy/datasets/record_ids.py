"""Identify an annotated record by its content, so that a renamed copy is recognized."""

import hashlib

import numpy as np

from ectopy.core.arrays import Floats

ID_LENGTH = 10


def compute_record_id(time_s: Floats) -> str:
    """Return a hash of the intervals, in milliseconds, between the annotated beats at `time_s`."""
    intervals_ms = np.rint(1000 * np.diff(time_s)).astype("<i8")
    return hashlib.sha256(intervals_ms.tobytes()).hexdigest()[:ID_LENGTH]
