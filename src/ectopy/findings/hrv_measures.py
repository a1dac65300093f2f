"""The spectral and nonlinear measures of an NN interval series."""

import math
from functools import cache, lru_cache

import numpy as np

from ectopy.core.arrays import Floats

BANDS_HZ = np.array([(0.0033, 0.04), (0.04, 0.15), (0.15, 0.4)])
"""VLF, LF and HF."""

SEGMENT_S = 300.0
RESAMPLING_HZ = 4.0
MIN_SEGMENT_COVERAGE = 0.8
FFT_SIZE_STEP = 40  # zero padding to a multiple of this avoids slow prime sizes
SEGMENT_BLOCK_SIZE = 256  # bounds the memory of a multi-day spectrum

ENTROPY_TOLERANCE_SD = 0.2
# Beyond this many template pairs, sample entropy is estimated from evenly spaced templates.
MAX_ENTROPY_PAIRS = 25_000_000
MIN_ENTROPY_TEMPLATES = 512
EXACT_BLOCK_SIZE, SAMPLED_BLOCK_SIZE = 512, 4
DFA_SCALES = np.arange(4, 12)  # beats
_CENTERED_LOG_SCALES = np.log(DFA_SCALES) - np.log(DFA_SCALES).mean()
_DFA_SLOPE_WEIGHTS = _CENTERED_LOG_SCALES / np.sum(_CENTERED_LOG_SCALES**2)


def compute_band_powers(end_s: Floats, nn_ms: Floats) -> Floats | None:
    """Estimate the power in each of `BANDS_HZ` by Welch's method.

    Parameters
    ----------
    end_s, nn_ms
        (intervals,) end time and length of each NN interval.

    Returns
    -------
    ndarray or None
        (3,) in ms², or None if NN intervals cover `MIN_SEGMENT_COVERAGE` of no segment. Segments
        last `SEGMENT_S`, or half of the series if that is shorter, and overlap by half.
    """
    sample_count = math.ceil((end_s[-1] - end_s[0]) * RESAMPLING_HZ)
    size = min(int(SEGMENT_S * RESAMPLING_HZ), sample_count // 2)
    starts_s = end_s[0] + np.arange(0, sample_count - size + 1, size // 2) / RESAMPLING_HZ
    offsets_s = np.arange(size) / RESAMPLING_HZ
    elapsed_s = np.append(0, nn_ms.cumsum() / 1000)
    covered_s = (
        elapsed_s[end_s.searchsorted(starts_s + offsets_s[-1])]
        - elapsed_s[end_s.searchsorted(starts_s)]
    )
    starts_s = starts_s[covered_s >= MIN_SEGMENT_COVERAGE * size / RESAMPLING_HZ]
    if not len(starts_s):
        return None

    blocks = np.split(starts_s, range(SEGMENT_BLOCK_SIZE, len(starts_s), SEGMENT_BLOCK_SIZE))
    segments_ms = (np.interp(block[:, None] + offsets_s, end_s, nn_ms) for block in blocks)
    return np.asarray(sum(map(_sum_band_powers, segments_ms)) / len(starts_s))


def _sum_band_powers(segments_ms: Floats) -> Floats:
    """Return the (3,) band powers of (segments, samples) `segments_ms`, summed over segments."""
    mean_ms = segments_ms.mean(axis=1, keepdims=True)
    taper, fft_size, hz, band_weights = _plan_periodogram(segments_ms.shape[1])
    spectrum = np.fft.rfft((segments_ms - mean_ms) * taper, fft_size)[:, : len(hz)]
    # Linear interpolation attenuates the HF band. This gain gives the spectrum of a quadratic
    # spline through the intervals, without the spline's overshoot across gaps.
    phase = np.pi * hz * mean_ms / 1000
    spline_gain = np.sin(phase) / phase / (0.75 + 0.25 * np.cos(2 * phase))
    return np.asarray(band_weights @ np.square(np.abs(spectrum) * spline_gain).sum(axis=0))


@lru_cache(maxsize=32)
def _plan_periodogram(size: int) -> tuple[Floats, int, Floats, Floats]:
    """Return the taper, the FFT size, the bin frequencies and the (3, bins) band weights."""
    taper = np.hanning(size)
    fft_size = math.ceil(size / FFT_SIZE_STEP) * FFT_SIZE_STEP
    bin_hz = RESAMPLING_HZ / fft_size
    hz = np.arange(0, BANDS_HZ.max() + bin_hz, bin_hz)
    # Each bin is weighted by the part of its width that lies in the band.
    edges_hz = np.append(hz, hz[-1] + bin_hz) - bin_hz / 2
    weights = np.diff(edges_hz.clip(BANDS_HZ[:, :1], BANDS_HZ[:, 1:]))
    density_scale = 2 / (RESAMPLING_HZ * np.sum(taper**2))
    return taper, fft_size, np.maximum(hz, 1e-9), weights * density_scale


def compute_sample_entropy(nn_ms: Floats) -> float:
    """Return the sample entropy (m = 2, r = 0.2 SD) of (intervals,) `nn_ms`; NaN if undefined."""
    tolerance_ms = ENTROPY_TOLERANCE_SD * nn_ms.std(ddof=1)
    # Values within the tolerance of each other have ranks in one range. With unsigned wraparound,
    # one subtraction and one comparison of small integers test it.
    dtype, ordered = np.min_scalar_type(2 * len(nn_ms)), np.sort(nn_ms)
    rank = ordered.searchsorted(nn_ms).astype(dtype)
    low = ordered.searchsorted(nn_ms - tolerance_ms).astype(dtype)[:, None]
    width = ordered.searchsorted(nn_ms + tolerance_ms, "right").astype(dtype)[:, None] - low

    # Templates are compared in consecutive blocks, which share their pointwise comparisons.
    template_count = len(nn_ms) - 2
    query_count = max(MAX_ENTROPY_PAIRS // template_count, MIN_ENTROPY_TEMPLATES)
    block_size = step = EXACT_BLOCK_SIZE
    if query_count < template_count:
        block_size, step = SAMPLED_BLOCK_SIZE, SAMPLED_BLOCK_SIZE * template_count // query_count
    short_count = long_count = 0
    for start in range(0, template_count, step):
        rows = slice(start, start + block_size + 2)
        is_close = rank - low[rows] < width[rows]
        is_match = is_close[:-2, :-2] & is_close[1:-1, 1:-1]
        short_count += int(np.count_nonzero(is_match)) - len(is_match)  # less the self-matches
        long_count += int(np.count_nonzero(is_match & is_close[2:, 2:])) - len(is_match)
    return float(np.log(short_count / long_count)) if long_count and tolerance_ms else np.nan


def compute_dfa_alpha1(nn_ms: Floats) -> float:
    """Return the short-term exponent of detrended fluctuation analysis; NaN if undefined.

    As in NeuroKit2, the boxes hold 4 to 11 intervals and overlap by half, and exactly linear boxes
    are ignored.
    """
    count = len(nn_ms)
    profile = np.append(np.cumsum(nn_ms - nn_ms.mean()), np.zeros(DFA_SCALES[-1]))
    position = np.arange(count)[:, None]
    # The residual energy of a box of every scale is computed at every position.
    projection, summation = _build_detrending_matrices()
    energy = np.square(profile[position + np.arange(DFA_SCALES[-1])] @ projection) @ summation
    energy *= (position % (DFA_SCALES // 2) == 0) & (position < count - DFA_SCALES)
    box_counts = (energy > 1e-8 * np.maximum(energy.max(axis=0), 1)).sum(axis=0)
    if not box_counts.all():
        return np.nan
    log_fluctuation = np.log(energy.sum(axis=0) / (DFA_SCALES * box_counts)) / 2
    return float(_DFA_SLOPE_WEIGHTS @ log_fluctuation)


@cache
def _build_detrending_matrices() -> tuple[Floats, Floats]:
    """Return the matrices that map a box to its residuals, and sum these by scale.

    The residuals are in an orthonormal basis of the complement of the straight lines.
    """
    bases = [
        np.linalg.svd(np.vander(np.arange(scale), 2))[0][:, 2:] for scale in DFA_SCALES.tolist()
    ]
    padded = [np.pad(basis, ((0, DFA_SCALES[-1] - len(basis)), (0, 0))) for basis in bases]
    return np.hstack(padded), np.eye(len(DFA_SCALES)).repeat(DFA_SCALES - 2, axis=0)
