"""Classify each sample of each lead as P wave, QRS complex, ST-T or baseline."""

import numpy as np

from ectopy.core.arrays import Floats, compute_softmax
from ectopy.core.spans import find_runs
from ectopy.dsp.filters import resample_signal
from ectopy.models import Model
from ectopy.quality.defects import bridge_spans

# Resampling to this rate removes mains hum, and makes every input rate equivalent. Boundaries are
# still finer than a sample, because they are integrals of the class probabilities.
WAVE_FS = 100
BASELINE, P_WAVE, QRS, ST_T = range(4)
CLASS_COUNT = 4
STRIDE = 8  # The network's input length is a multiple of this.
WINDOW_SAMPLES, MARGIN_SAMPLES = 1024, 112
MAX_BATCH_VALUES = 16_000  # Keeps the activations in the processor's cache.


def prepare_signal(samples: Floats, fs: float) -> Floats:
    """Convert (time, leads) at `fs` to (leads, time) at `WAVE_FS`, bridging gaps in place."""
    if not np.isfinite(samples).all():
        for lead in samples.T:
            bridge_spans(lead, find_runs(~np.isfinite(lead)))
    return np.ascontiguousarray(resample_signal(samples, fs, WAVE_FS).T, np.float32)


def segment_windows(windows: Floats, model: Model) -> Floats:
    """Return (count, leads, classes, time) probabilities of (count, leads, time) at `WAVE_FS`."""
    length = windows.shape[2]
    if padding := -length % STRIDE:
        windows = np.pad(windows, [(0, 0), (0, 0), (0, padding)], "edge")
    step = max(MAX_BATCH_VALUES // windows[0].size, 1)
    batches = (windows[start : start + step] for start in range(0, len(windows), step))
    logits = (model(signal=np.ascontiguousarray(batch, np.float32))[0] for batch in batches)
    probabilities = np.concatenate([compute_softmax(batch, axis=1) for batch in logits])
    return probabilities.transpose(0, 2, 1, 3)[..., :length]


def segment_signal(signal: Floats, model: Model) -> Floats:
    """Return (leads, classes, time) probabilities of (leads, time) at `WAVE_FS`, of any length."""
    length = signal.shape[1]
    if length <= WINDOW_SAMPLES:
        return np.asarray(segment_windows(signal[None], model)[0])
    last_start = length - WINDOW_SAMPLES
    starts = [*range(0, last_start, WINDOW_SAMPLES - 2 * MARGIN_SAMPLES), last_start]
    windows = np.stack([signal[:, start : start + WINDOW_SAMPLES] for start in starts])
    probabilities = np.empty((len(signal), CLASS_COUNT, length), np.float32)
    for start, window in zip(starts, segment_windows(windows, model), strict=True):
        margin = MARGIN_SAMPLES if start else 0
        probabilities[..., start + margin : start + WINDOW_SAMPLES] = window[..., margin:]
    return probabilities
