"""Beats labeled S that are better explained by a change in the sinus rate.

An ectopic atrial rhythm starts abruptly, or has another P wave. Exercise and respiratory sinus
arrhythmia do neither.
"""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints, Labels
from ectopy.core.spans import find_runs, is_inside
from ectopy.dsp.running import compute_nanmedian
from ectopy.rhythm.tachycardia import BOUNDARY_BEATS, TachycardiaEpisode

MIN_RUN_BEATS, MIN_LONG_RUN_BEATS = 3, 8
RAMP_BEATS, MIN_RAMP_RATIO = 2000, 1.1  # how far to search for slower beats, and how much slower
MIN_NEIGHBOR_COUNT, NEIGHBOR_COUNT = 8, 32  # N beats around a run
MAX_ECTOPIC_ONSET_RATIO = 0.6  # of the first interval to the previous one
MAX_SINUS_P_DISTANCE = 0.8  # from the neighbors' median P wave, relative to its norm
MIN_ARRHYTHMIA_SD = 0.1  # of the neighbors' log intervals
# In sinus arrhythmia the P wave varies with the rate, so a similar one suffices for a beat whose
# interval is near the neighbors' short ones, and any P wave if it is no shorter than those.
MIN_ARRHYTHMIA_P_CORRELATION, MIN_ARRHYTHMIA_RR_RATIO = 0.6, 0.85
MIN_ABRUPT_CHANGE = 0.15  # between consecutive log intervals
P_WAVE_SAMPLES = np.arange(2, 12)  # of `ClassifiedBeats.shapes`
_LINEAR_BASIS = np.linalg.qr(np.vander(P_WAVE_SAMPLES, 2))[0].astype(np.float32)


def remove_linear_trend(p_waves: Floats) -> Floats:
    """Return (..., P_WAVE_SAMPLES) without the slope that the previous T wave leaves."""
    return np.asarray(p_waves - p_waves @ _LINEAR_BASIS @ _LINEAR_BASIS.T)


def find_sinus_p_wave_runs(rr_s: Floats, label: Labels, shapes: Floats) -> Bools:
    """Return the S beats that have the P wave of the N beats around them, and no abrupt onset.

    Runs under `MIN_RUN_BEATS` count only in sinus arrhythmia. In a regular rhythm, such a premature
    beat is ectopic whatever its P wave.
    """
    is_normal, runs = label == "N", find_runs(label == "S")
    normal = np.flatnonzero(is_normal[1:] & is_normal[:-1] & np.isfinite(rr_s[1:])) + 1
    runs = runs[~(rr_s[runs[:, 0]] < MAX_ECTOPIC_ONSET_RATIO * rr_s[runs[:, 0] - 1])]
    if len(normal) < MIN_NEIGHBOR_COUNT or not len(runs):
        return np.zeros(len(label), bool)
    count = min(NEIGHBOR_COUNT, len(normal))
    starts = (normal.searchsorted(runs[:, 0]) - count // 2).clip(0, len(normal) - count)
    neighbors = normal[starts[:, None] + np.arange(count)]
    is_arrhythmia = np.log(rr_s[neighbors]).std(axis=1) > MIN_ARRHYTHMIA_SD
    is_candidate = is_arrhythmia | (runs[:, 1] - runs[:, 0] >= MIN_RUN_BEATS)
    runs, neighbors = runs[is_candidate], neighbors[is_candidate]
    members = np.linspace(runs[:, 0], runs[:, 1], count, endpoint=False, axis=1).astype(int)
    actual, expected = (_compute_median_p_wave(shapes, each) for each in (members, neighbors))
    distance, actual_norm, norm = np.linalg.norm([actual - expected, actual, expected], axis=(2, 3))
    is_similar = (actual * expected).sum(
        axis=(1, 2)
    ) > MIN_ARRHYTHMIA_P_CORRELATION * actual_norm * norm
    short_rr_s = np.sort(rr_s[neighbors])[:, count // 16]
    min_ratio = np.where(is_similar, MIN_ARRHYTHMIA_RR_RATIO, 1)
    is_sinus = is_arrhythmia[is_candidate] & (rr_s[members].min(axis=1) >= min_ratio * short_rr_s)
    is_sinus |= distance < MAX_SINUS_P_DISTANCE * norm
    return is_inside(np.arange(len(label)), runs[is_sinus])


def _compute_median_p_wave(shapes: Floats, indices: Ints) -> Floats:
    """Return (rows, leads, time): the median P wave of each row of beat `indices`."""
    p_waves = shapes[..., P_WAVE_SAMPLES[0] : P_WAVE_SAMPLES[-1] + 1][indices].astype(np.float32)
    return compute_nanmedian(np.moveaxis(remove_linear_trend(p_waves), 1, -1))


def find_gradual_runs(rr_s: Floats, label: Labels, episodes: list[TachycardiaEpisode]) -> Bools:
    """Return the S runs that have slower beats nearby, but no abrupt change at either end.

    At a high rate the T wave distorts the P wave, so its shape is no evidence. A short run counts
    only inside a tachycardia. A run is kept if that tachycardia starts or stops abruptly.
    """
    selected, runs = np.zeros(len(label), bool), find_runs(label == "S")
    fast = np.array([(each.first, each.stop) for each in episodes], int).reshape(-1, 2)
    min_lengths = np.where(is_inside(runs[:, 0], fast), MIN_RUN_BEATS, MIN_LONG_RUN_BEATS)
    runs = runs[runs[:, 1] - runs[:, 0] >= min_lengths]
    if not len(runs):
        return selected
    is_abrupt = np.abs(np.diff(np.log(rr_s), prepend=np.nan)) > MIN_ABRUPT_CHANGE
    is_v = label == "V"  # its coupling interval and its pause say nothing of the atrial rate
    is_abrupt &= ~(is_v | np.roll(is_v, 1) | np.roll(is_v, 2))
    for first, stop in runs.tolist():
        nearby_s = rr_s[max(first - RAMP_BEATS, 0) : stop + RAMP_BEATS]
        is_slower = nearby_s > MIN_RAMP_RATIO * compute_nanmedian(rr_s[first:stop])
        ends = np.add.outer([first, stop], np.arange(-2, 3))
        has_abrupt_end = is_abrupt.take(ends, mode="clip").any()
        selected[first:stop] = is_slower.sum() >= BOUNDARY_BEATS and not has_abrupt_end
    for episode in episodes:
        selected[episode.beats] &= not episode.is_abrupt.any()
    return selected
