"""The rate and regularity of a ventricular rhythm whose beats may not be separable."""

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.quality.preprocessing import MODEL_FS

WINDOW_S = 3
MAX_PERIOD_S = 0.7
MIN_PERIOD_S = 0.1
# The shortest lag whose peak reaches this fraction of the highest is the fundamental period.
FUNDAMENTAL_PEAK_FRACTION = 0.8


def measure_periodicity(signal: Floats, seconds: Ints) -> tuple[Floats, Floats]:
    """Measure the autocorrelation peak in a window centered on each of `seconds`.

    Parameters
    ----------
    signal
        (leads, time) at `MODEL_FS`, without baseline wander.
    seconds
        Indices of whole seconds.

    Returns
    -------
    rate_bpm, correlation
        One value for each of `seconds`, from its most periodic lead. A periodic signal has a
        correlation of 1.
    """
    length = min(WINDOW_S * MODEL_FS, signal.shape[1])
    starts = (seconds * MODEL_FS + (MODEL_FS - length) // 2).clip(0, signal.shape[1] - length)
    windows = signal[:, starts[:, None] + np.arange(length)]
    lags = np.arange(round(MIN_PERIOD_S * MODEL_FS), round(MAX_PERIOD_S * MODEL_FS))
    products = np.fft.irfft(np.abs(np.fft.rfft(windows, 2 * length)) ** 2)
    correlation = products[..., lags] / (products[..., :1] + 1e-20) * length / (length - lags)
    inner = correlation[..., 1:-1]
    peaks = np.where((inner > correlation[..., :-2]) & (inner >= correlation[..., 2:]), inner, 0)
    highest = peaks.max(axis=2)
    first = (peaks >= FUNDAMENTAL_PEAK_FRACTION * highest[..., None]).argmax(axis=2)
    best = highest.argmax(axis=0), np.arange(len(seconds))
    return 60 * MODEL_FS / lags[1:-1][first[best]], highest[best]
