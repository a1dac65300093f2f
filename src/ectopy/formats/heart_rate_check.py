"""Detection of beats too fast for a human heart: an animal's ECG, or a wrong sampling rate."""

from collections.abc import Sequence

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.spans import find_runs, merge_spans

MAX_HUMAN_BPM = 350.0

_SLOPE_LAG_S = 0.004
_SPIKE_QUANTILE, _SPIKE_THRESHOLD_FRACTION = 0.99, 0.5
_MAX_SPIKE_WIDTH_S = 0.03
# Fibrillation, flutter and mains interference are steep for longer than this fraction of a cycle.
_MAX_DUTY_CYCLE = 0.3
_MIN_SPIKE_COUNT = 20
_INTERVAL_TOLERANCE, _MIN_REGULAR_FRACTION = 0.2, 0.85


def estimate_nonhuman_rate(probes: Sequence[Floats], fs: float) -> float | None:
    """Return the rate in bpm if most `probes` show regular spikes faster than `MAX_HUMAN_BPM`.

    Parameters
    ----------
    probes
        Excerpts of one lead, each of shape (time,), in any unit.
    fs
        Sampling rate in Hz.
    """
    rates = [rate for probe in probes if (rate := _estimate_spike_rate(probe, fs)) > MAX_HUMAN_BPM]
    return float(np.median(rates)) if len(rates) * 2 > len(probes) else None


def _estimate_spike_rate(samples: Floats, fs: float) -> float:
    """Return the rate in bpm of narrow, regular spikes that span `samples`, or 0."""
    lag = max(round(_SLOPE_LAG_S * fs), 1)
    slope = np.nan_to_num(samples[lag:] - samples[:-lag])
    if len(slope) < fs:
        return 0.0
    rank = int(_SPIKE_QUANTILE * len(slope))
    threshold = _SPIKE_THRESHOLD_FRACTION * np.partition(np.abs(slope), rank)[rank]
    is_rising, is_falling = slope > threshold, slope < -threshold
    steep = merge_spans(find_runs(is_rising | is_falling), _MAX_SPIKE_WIDTH_S * fs)
    if len(steep) < _MIN_SPIKE_COUNT or np.diff(steep).sum() > _MAX_DUTY_CYCLE * len(slope):
        return 0.0
    # One direction only, so that the two strokes of a wide complex do not count as two beats.
    strokes = find_runs(max(is_rising, is_falling, key=np.count_nonzero))
    spikes = merge_spans(strokes, _MAX_SPIKE_WIDTH_S * fs)
    if len(spikes) < _MIN_SPIKE_COUNT:
        return 0.0
    intervals = np.diff(spikes[:, 0])
    median = np.sort(intervals)[len(intervals) // 2]
    regular = intervals[np.abs(intervals - median) <= _INTERVAL_TOLERANCE * median]
    if regular.sum() < _MIN_REGULAR_FRACTION * len(slope):
        return 0.0
    return float(60 * fs / regular.mean())
