"""Resampling, zero-phase filtering and interpolation of windows of about ten seconds."""

from functools import lru_cache

import numpy as np
import soxr

from ectopy.core.arrays import Floats

# The gain is zero from `STOP_HZ` up. This removes mains hum, and makes the 100 Hz and 500 Hz
# versions of a record equivalent.
STOP_HZ = 45.0
TAPER_HZ = 8.0
NOTCH_WIDTH_HZ = 1.2
# The transform is several times slower at a length with a large prime factor.
_FFT_LENGTH_STEP = 250


def resample_signal(samples: Floats, fs: float, to_fs: float) -> Floats:
    """Resample (time, leads) from `fs` to `to_fs`, in Hz.

    The line through the first and last samples is removed first, so that an offset does not ring.
    """
    if fs == to_fs:
        return samples
    length = round(len(samples) * to_fs / fs)
    # Time is the fastest axis throughout, which numpy and soxr both process fastest.
    detrended = np.subtract(samples.T, _build_line(samples, len(samples)), order="C")
    resampled: Floats = soxr.resample(detrended.T, fs, to_fs)[:length]
    return np.add(resampled.T, _build_line(samples, len(resampled)), order="C").T


def _build_line(samples: Floats, length: int) -> Floats:
    """Return the (leads, length) line from the first to the last of (time, leads) `samples`."""
    first, last = samples[[0, -1], :, None].astype(np.float32)
    line = (last - first) * np.linspace(0, 1, length, dtype=np.float32)
    line += first
    return np.asarray(line)


def apply_band_pass(
    samples: Floats, fs: float, low_hz: float, high_hz: float = np.inf, notch_hz: float = np.inf
) -> Floats:
    """Filter (time, leads) with the gain of second-order Butterworth filters run both ways.

    The gain is applied to the spectrum of the mirrored signal, so the ends have no transient.
    """
    leads = samples.T
    if padding := -len(samples) % _FFT_LENGTH_STEP:
        leads = np.pad(leads, [(0, 0), (0, padding)], "symmetric")
    leads = np.concatenate([leads, leads[:, ::-1]], axis=1)
    spectrum = np.fft.rfft(leads) * _compute_gain(leads.shape[1], fs, low_hz, high_hz, notch_hz)
    return np.ascontiguousarray(np.fft.irfft(spectrum)[:, : len(samples)].T)


@lru_cache(maxsize=8)
def _compute_gain(length: int, fs: float, low_hz: float, high_hz: float, notch_hz: float) -> Floats:
    hz = np.fft.rfftfreq(length, 1 / fs)
    gain = hz**4 / (hz**4 + low_hz**4) / (1 + (hz / high_hz) ** 4)
    gain *= 1 - 1 / (1 + (2 * (hz - notch_hz) / NOTCH_WIDTH_HZ) ** 2)
    gain *= np.sin(np.pi / 2 * np.clip((STOP_HZ - hz) / TAPER_HZ, 0, 1)) ** 2
    return np.asarray(gain, np.float32)


def smooth_signal(points: Floats, width: int) -> Floats:
    """Return the moving mean of (time, leads) over `width` samples, an odd number."""
    ends = [points[:1].repeat(width // 2 + 1, axis=0), points[-1:].repeat(width // 2, axis=0)]
    totals = np.concatenate([ends[0], points, ends[1]]).cumsum(axis=0, dtype=float)
    return np.asarray(((totals[width:] - totals[:-width]) / width).astype(np.float32))


def interpolate_signals(signals: Floats, positions: Floats) -> Floats:
    """Interpolate (count, time, leads) linearly at (count, points) fractional sample positions.

    A position outside a signal takes its first or last value.
    """
    count, length, lead_count = signals.shape
    positions = positions.clip(0, length - 1.001)
    below = positions.astype(np.intp)
    fraction = (positions - below).astype(np.float32)[..., None]
    rows = below + length * np.arange(count)[:, None]
    flat = signals.reshape(-1, lead_count)
    low = flat.take(rows, axis=0)
    return np.asarray(low + fraction * (flat.take(rows + 1, axis=0) - low))
