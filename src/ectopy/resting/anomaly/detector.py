"""The shipped detector: compare the median beat with normal beats, and each beat with it."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.dsp.filters import interpolate_signals, smooth_signal
from ectopy.dsp.running import compute_nanmedian
from ectopy.models import Model
from ectopy.resting.anomaly.window_score import MAP_FS, BeatComparison, WindowScore
from ectopy.resting.beat_grid import GRID_POINTS, GriddedBeats
from ectopy.resting.median_beat import FS, SAMPLES_BEFORE, MedianBeatWindow
from ectopy.resting.windows import Window

MIN_DURATION_S = 4.0
# Between normal beats, a lead varies by its noise and by a fraction of its amplitude.
MIN_NOISE_MV = 0.012
AMPLITUDE_FRACTION = 0.08
SMOOTHING_POINTS = 7
# A beat begins this long before its QRS, or at this fraction of a shorter RR interval.
_LEAD_IN_S, _LEAD_IN_RR_FRACTION = 0.28, 0.35
_MIN_OUTSIDE_SAMPLES = 10
_MEDIAN_STEP = 5


def build_network_inputs(beats: GriddedBeats) -> dict[str, Floats]:
    """Return `outline`, (beats, 44, 12) in mV, and `measurements`, (beats, 21)."""
    return {"outline": beats.mv, "measurements": beats.measurements}


def score_window(model: Model, window: Window) -> WindowScore:
    """Score a window of 12 leads."""
    median, gridded = window.median, window.gridded
    score, normal, deviation = model(**build_network_inputs(gridded))
    positions, grid_indices = gridded.positions[0], np.arange(GRID_POINTS)
    phase = _compute_phase(median)
    repeating = interpolate_signals(deviation, np.interp(phase, positions, grid_indices)[None])[0]
    repeating[(phase < positions[0]) | (phase > positions[-1])] = 0
    drawn = np.arange(positions[0], min(positions[-1], len(median.beat) - 1))
    comparison = BeatComparison(
        (interpolate_signals(median.beat[None], drawn[None]) - gridded.baseline)[0],
        interpolate_signals(normal, np.interp(drawn, positions, grid_indices)[None])[0],
    )
    points = np.sqrt(repeating**2 + _compute_residual(median, phase) ** 2)
    return WindowScore(float(score[0]), points, comparison)


def find_beat_starts(centers: Floats, fs: float) -> Floats:
    """Return where each beat but the first begins, from QRS `centers` in samples at `fs`."""
    lead_in = np.minimum(_LEAD_IN_S * fs, _LEAD_IN_RR_FRACTION * np.diff(centers))
    return np.asarray(centers[1:] - lead_in)


def _compute_phase(median: MedianBeatWindow) -> Floats:
    """Return, for each point of the map, the corresponding position in the median beat."""
    indices = np.arange(0, len(median.signal), FS // MAP_FS)
    # The P or T wave of a beat just outside the window can lie inside it.
    previous = min(median.centers[0] - median.rr_s * FS, -_MIN_OUTSIDE_SAMPLES)
    following = max(median.centers[-1] + median.rr_s * FS, indices[-1] + _MIN_OUTSIDE_SAMPLES)
    centers = np.concatenate([[previous], median.centers, [following]])
    beat_indices = np.searchsorted(find_beat_starts(centers, FS), indices)
    return np.asarray(indices - centers[beat_indices] + SAMPLES_BEFORE)


def _compute_residual(median: MedianBeatWindow, phase: Floats) -> Floats:
    """Return each point's distance from the median beat, in units of the usual distance."""
    expected = interpolate_signals(median.beat[None], phase[None])[0]
    difference = median.signal[:: FS // MAP_FS] - expected
    difference -= compute_nanmedian(difference[::_MEDIAN_STEP].T)
    distance = smooth_signal(np.abs(difference), SMOOTHING_POINTS)
    noise = compute_nanmedian(distance[::_MEDIAN_STEP].T) + MIN_NOISE_MV
    amplitude = smooth_signal(np.abs(expected), SMOOTHING_POINTS)
    return np.asarray(distance / (noise + AMPLITUDE_FRACTION * amplitude))
