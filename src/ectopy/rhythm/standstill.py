"""Runs of P waves that the detector took for beats, after an abrupt loss of the QRS.

Narrow P waves at full scale resemble QRS complexes, and the rhythm network recognizes only some of
their seconds. After a drop in gain it finds asystole in none, so a run is judged as a whole.
"""

import numpy as np

from ectopy.core.arrays import Bools, Floats
from ectopy.rhythm.classes import RhythmClass
from ectopy.rhythm.evidence import RhythmEvidence

# Fractions of the preceding beats' amplitude: a run starts under the first in every lead, and ends
# over the second in any.
ONSET_AMPLITUDE_FRACTION, ENDING_AMPLITUDE_FRACTION = 0.25, 0.5
# The seconds of the first P waves may still contain the last QRS or T wave.
TRANSITION_BEAT_COUNT = 3
REFERENCE_BEAT_COUNT, MIN_RUN_BEATS = 8, 3
MIN_ASYSTOLE_PROBABILITY = 0.15  # the network's mean over a run
SEARCH_BEAT_COUNT = 256


def find_p_wave_runs(beat_s: Floats, evidence: RhythmEvidence) -> Bools:
    """Return which of the detections at `beat_s`, in seconds, lie in a run of P waves."""
    seconds = beat_s.astype(int).clip(0, len(evidence) - 1)
    amplitude, lag = evidence.amplitude[seconds], TRANSITION_BEAT_COUNT
    is_drop = (amplitude[lag:] < ONSET_AMPLITUDE_FRACTION * amplitude[:-lag]).all(axis=1)
    is_p_wave, stop = np.zeros(len(beat_s), bool), 0
    for first in (np.flatnonzero(is_drop) + lag).tolist():
        if first < max(stop, REFERENCE_BEAT_COUNT + lag):
            continue
        qrs_amplitude = np.median(
            amplitude[first - lag - REFERENCE_BEAT_COUNT : first - lag], axis=0
        )
        if (amplitude[first] >= ONSET_AMPLITUDE_FRACTION * qrs_amplitude).any():
            continue
        stop = _find_run_end(amplitude, first, ENDING_AMPLITUDE_FRACTION * qrs_amplitude)
        run = evidence.probabilities[seconds[first] : seconds[stop - 1] + 1, RhythmClass.ASYSTOLE]
        if stop - first >= MIN_RUN_BEATS and run.mean(dtype=float) > MIN_ASYSTOLE_PROBABILITY:
            is_p_wave[first:stop] = True
    return is_p_wave


def _find_run_end(amplitude: Floats, first: int, limit: Floats) -> int:
    """Return the first row of (beats, leads) `amplitude` after `first` that exceeds `limit`."""
    for start in range(first, len(amplitude), SEARCH_BEAT_COUNT):
        is_large = (amplitude[start : start + SEARCH_BEAT_COUNT] > limit).any(axis=1)
        if is_large.any():
            return start + int(is_large.argmax())
    return len(amplitude)
