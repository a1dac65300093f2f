"""The inputs of the `strip` network: a strip's beat sequence, its median beat and statistics."""

import numpy as np

from ectopy.beats.classification import ClassifiedBeats
from ectopy.beats.features import QRS_WINDOW, compute_normalizing_gain
from ectopy.beats.windows import SAMPLES_BEFORE_QRS, WINDOW_SAMPLES
from ectopy.core.arrays import Bools, Floats
from ectopy.core.summary import StripClass
from ectopy.dsp.running import compute_nanmedian
from ectopy.quality.defects import CELLS_PER_S
from ectopy.quality.preprocessing import MODEL_FS, PreprocessedChunk

STRIP_CLASSES: tuple[StripClass, ...] = ("normal", "af", "other", "noisy")
BEAT_FEATURE_COUNT, STATISTIC_COUNT = 20, 69
MIN_BEAT_COUNT = 3
MAX_COUNT = 24  # of intervals, above which a strip has enough
RATE_LIMITS_BPM = np.array([45, 50, 55, 60, 90, 100, 110])
BAND_EDGES_HZ = np.array([0.5, 2, 4, 6, 9, 14, 22, 35])
_P_WAVE = slice(SAMPLES_BEFORE_QRS - 29, SAMPLES_BEFORE_QRS - 6)
_SEGMENT_COUNT = 5
_VENTRICULAR = slice(2, 4)  # of `CLASSES`


def build_strip_inputs(chunk: PreprocessedChunk, beats: ClassifiedBeats) -> dict[str, Floats]:
    """Return one example, which is the same at any gain and polarity.

    Parameters
    ----------
    chunk
        Only its first lead is read.
    beats
        At least `MIN_BEAT_COUNT` beats, classified from all leads.

    Returns
    -------
    dict
        `median_beat` (WINDOW_SAMPLES,), `beats` (beats, BEAT_FEATURE_COUNT) and `statistics`
        (STATISTIC_COUNT,).
    """
    signal = chunk.compute_scaled_signal()[0, : round(chunk.duration_s * MODEL_FS)]
    offsets = np.arange(WINDOW_SAMPLES) - SAMPLES_BEFORE_QRS
    windows = np.interp(beats.time_s[:, None] * MODEL_FS + offsets, np.arange(len(signal)), signal)
    windows -= compute_nanmedian(windows)[:, None]
    median_beat = compute_nanmedian(windows.T)
    gain = compute_normalizing_gain(median_beat).clip(-100, 100)
    windows, median_beat = gain * windows, gain * median_beat

    rr = np.log(np.diff(beats.time_s))
    median_rr = compute_nanmedian(rr)
    relative_rr = np.r_[0, rr - median_rr, 0]
    residual = (windows - median_beat).reshape(len(windows), _SEGMENT_COUNT, -1)
    probabilities = np.vstack([beats.probabilities.T[1:], beats.af_probability])
    shape_features = np.vstack(
        [
            *(_measure_similarity(windows[:, w], median_beat[w]) for w in (_P_WAVE, QRS_WINDOW)),
            np.log(np.ptp(windows[:, QRS_WINDOW], axis=1) + 0.05),
            np.log(residual.std(axis=2).T + 0.005),
        ]
    )
    log_probabilities = np.log(probabilities[[0, 1, 4]] + 1e-3)
    beat_features = [
        np.arcsinh(10 * np.array([relative_rr[:-1], relative_rr[1:], np.diff(relative_rr)])),
        relative_rr[:-1] + median_rr,
        shape_features,
        probabilities,
        log_probabilities,
    ]
    statistics = [
        _compute_rhythm_statistics(rr),
        _compute_normal_statistics(rr, beats.probabilities[:, _VENTRICULAR].sum(axis=1) < 0.5),
        _compute_signal_statistics(signal),
        compute_nanmedian(shape_features),
        np.sort(shape_features[:2])[:, len(windows) // 5],
        probabilities.mean(axis=1),
        np.log(probabilities[:2].sum(axis=1) + 0.05),
        log_probabilities.mean(axis=1),
        log_probabilities.max(axis=1),
        _measure_qrs_widths(median_beat),
        np.log(np.abs(gain) + 0.01),
        chunk.usable[0, : int(chunk.duration_s * CELLS_PER_S)].mean(),
        np.ptp(beats.time_s) / chunk.duration_s,
    ]
    return {
        "median_beat": median_beat.astype(np.float32),
        "beats": np.vstack(beat_features, dtype=np.float32).T,
        "statistics": np.hstack(statistics, dtype=np.float32),
    }


def _measure_similarity(rows: Floats, template: Floats) -> Floats:
    """Return each row's correlation with `template`, on a scale that resolves values near 1."""
    rows, template = rows - rows.mean(axis=1, keepdims=True), template - template.mean()
    norms = np.linalg.norm(rows, axis=1) * np.linalg.norm(template)
    return np.asarray(-np.log(1.02 - rows @ template / (norms + 1e-9)))


def _select_quantiles(values: Floats, *fractions: float) -> Floats:
    indices = [round(fraction * (len(values) - 1)) for fraction in fractions]
    return np.sort(values)[indices]


def _compute_rhythm_statistics(rr: Floats) -> Floats:
    """Return the rate and the variability of the log RR intervals `rr`."""
    median_rr, change = compute_nanmedian(rr), np.abs(np.diff(rr))
    centered = rr - rr.mean()
    autocorrelation = [
        centered[lag:] @ centered[:-lag] / (centered @ centered + 1e-6) for lag in (1, 2)
    ]
    return np.hstack(
        [
            np.tanh((60 / np.exp(median_rr) - RATE_LIMITS_BPM) / 5),
            median_rr,
            rr.mean(),
            np.arcsinh(10 * (_select_quantiles(rr, 0, 0.1, 0.9, 1) - median_rr)),
            np.log(_select_quantiles(change, 0.25, 0.5, 0.8, 1) + 0.005),
            np.log(rr.std() + 0.005),
            np.mean(np.abs(rr[:, None] - rr) < 0.04),
            autocorrelation,
        ]
    )


def _compute_normal_statistics(rr: Floats, is_conducted: Bools) -> Floats:
    """Return the count and the variability of the log intervals `rr` that adjoin no V beat.

    Only those are evidence of AF, and a short strip with frequent V beats has few.
    """
    conducted = np.where(is_conducted[1:] & is_conducted[:-1], rr, np.nan)
    known = conducted[np.isfinite(conducted)]
    deviation = np.abs(known - compute_nanmedian(known)) if len(known) else np.zeros(1)
    counts = np.minimum([len(rr), len(known), np.isfinite(np.diff(conducted)).sum()], MAX_COUNT)
    return np.log(np.hstack([counts + 1, _select_quantiles(deviation, 0.5, 0.8) + 0.005]))


def _compute_signal_statistics(signal: Floats) -> Floats:
    """Return the spectrum, the peakedness and the amplitude range, which measure noise."""
    power = np.abs(np.fft.rfft(signal)) ** 2
    edges = np.ceil(BAND_EDGES_HZ * len(signal) / MODEL_FS).astype(int)
    bands = np.add.reduceat(power, edges) / (power.sum() + 1e-9)
    seconds = signal[: len(signal) // MODEL_FS * MODEL_FS].reshape(-1, MODEL_FS)
    return np.log(
        np.hstack(
            [
                bands,
                _select_quantiles(np.abs(signal), 0.5, 0.8),
                _select_quantiles(np.abs(np.diff(signal)), 0.5, 0.8),
                _select_quantiles(np.ptp(seconds, axis=1), 0.2, 0.85),
            ]
        )
        + 1e-3
    )


def _measure_qrs_widths(median_beat: Floats) -> Floats:
    """Return the samples that cover the middle 60%, 80% and 90% of the QRS's squared slope."""
    energy = np.cumsum(np.diff(median_beat[SAMPLES_BEFORE_QRS - 12 : SAMPLES_BEFORE_QRS + 14]) ** 2)
    levels = energy[-1] * np.array([[0.2, 0.1, 0.05], [0.8, 0.9, 0.95]])
    return np.asarray(np.diff(np.interp(levels, energy, np.arange(len(energy))), axis=0)[0])
