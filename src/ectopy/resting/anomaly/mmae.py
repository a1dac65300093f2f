"""Score a window of 10 s at 500 Hz with the masked autoencoder."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.dsp.filters import apply_band_pass, resample_signal, smooth_signal
from ectopy.models import Model
from ectopy.resting.anomaly.window_score import MAP_FS, WindowScore
from ectopy.resting.windows import Window

MIN_DURATION_S = 9.5
FS = 500
SEGMENTS, SEGMENT_SAMPLES = 40, 125
WINDOW_SAMPLES = SEGMENTS * SEGMENT_SAMPLES
# This gain gives a normal record a standard deviation of about 1.
UNITS_PER_MV = 4
SMOOTHING_POINTS = 15


def preprocess_window(window: Floats, fs: float) -> Floats:
    """Filter (time, 12) in mV to (5000, 12) as the papers do, but without scaling each lead."""
    signal = apply_band_pass(resample_signal(window, fs, FS), FS, low_hz=1, high_hz=25, notch_hz=35)
    padding = max(WINDOW_SAMPLES - len(signal), 0)
    return UNITS_PER_MV * np.pad(signal[:WINDOW_SAMPLES], [(0, padding), (0, 0)], "edge")


def score_window(model: Model, window: Window) -> WindowScore:
    """Score a window of 12 leads. The beats are not used."""
    score, errors = model(signal=preprocess_window(window.samples, window.fs))
    points = errors.reshape(-1, FS // MAP_FS, errors.shape[1]).mean(axis=1)
    return WindowScore(float(score), np.sqrt(smooth_signal(points, SMOOTHING_POINTS)))
