"""Intermittent bundle branch block: runs of wide beats that still follow the sinus P wave.

They differ from the dominant beat as much as ventricular beats do. But each follows the dominant P
wave at the dominant PR interval, which ventricular beats do only by chance.
"""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Labels
from ectopy.core.spans import find_runs
from ectopy.dsp.running import compute_nanmedian
from ectopy.rhythm.sinus_arrhythmia import P_WAVE_SAMPLES, remove_linear_trend
from ectopy.rhythm.tachycardia import compute_template_correlation

MIN_RUN_BEATS, MIN_TOTAL_BEATS, NEIGHBOR_COUNT = 3, 8, 16
MIN_RR_S = 0.5  # at shorter intervals, the previous T wave hides the P wave
MIN_P_AMPLITUDE = 0.03  # relative to the dominant QRS
# Relative to the dominant P wave. In DS1 and svdb, no V run of over 3 beats is this close.
MAX_P_DISTANCE = 0.55
MIN_RR_RATIO, MIN_QRS_CORRELATION = 0.92, 0.85
# In samples of `ClassifiedBeats.shapes`. A wide QRS moves the mark by up to 40 ms.
_MARK_SHIFTS = np.arange(-2, 1.1, 0.5)


def find_bundle_branch_block(rr_s: Floats, label: Labels, shapes: Floats) -> Bools:
    """Return the V beats of such runs, and the other V beats of their shape that are on time."""
    selected, is_v, normal = np.zeros(len(label), bool), label == "V", np.flatnonzero(label == "N")
    if len(normal) < MIN_RUN_BEATS:
        return selected
    runs = find_runs(is_v)
    for first, stop in runs[runs[:, 1] - runs[:, 0] >= MIN_RUN_BEATS]:
        if compute_nanmedian(rr_s[first:stop]) >= MIN_RR_S:
            start = max(normal.searchsorted(first) - NEIGHBOR_COUNT, 0)
            neighbors = shapes[normal[start : start + 2 * NEIGHBOR_COUNT]]
            distance = _measure_p_wave_distance(shapes[first:stop], neighbors)
            selected[first:stop] = distance < MAX_P_DISTANCE
    if selected.sum() < MIN_TOTAL_BEATS:
        return np.zeros_like(selected)
    is_same = np.zeros(len(label), bool)
    correlation = compute_template_correlation(shapes[is_v], shapes[selected])
    is_same[is_v] = correlation > MIN_QRS_CORRELATION
    expected_rr_s = np.fmin(np.roll(rr_s, 1), compute_nanmedian(rr_s[selected]))
    return np.asarray(is_same & (selected | (rr_s >= MIN_RR_RATIO * expected_rr_s)))


def _measure_p_wave_distance(wide: Floats, normal: Floats) -> float:
    """Return the distance between two sets' median P waves, relative to the normal one's norm."""
    actual, median = (np.median(beats.astype(np.float32), axis=0) for beats in (wide, normal))
    expected = _extract_p_wave(median, 0)
    if np.ptp(expected) < MIN_P_AMPLITUDE:
        return np.inf
    distances = [np.linalg.norm(_extract_p_wave(actual, each) - expected) for each in _MARK_SHIFTS]
    return float(min(distances) / np.linalg.norm(expected))


def _extract_p_wave(beat: Floats, shift: float) -> Floats:
    """Return the (leads, time) P wave of `beat`, read `shift` samples later."""
    waves = [np.interp(P_WAVE_SAMPLES + shift, np.arange(len(lead)), lead) for lead in beat]
    return remove_linear_trend(np.array(waves))
