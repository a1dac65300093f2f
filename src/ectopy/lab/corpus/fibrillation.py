"""Extract one patient's fibrillation waves, without QRS and T, for use in synthetic AF."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.lab.corpus.leads import measure_qrs_amplitude
from ectopy.lab.corpus.noise import compute_running_mean
from ectopy.lab.corpus.strip import FS, N, Strip

MIN_BEAT_COUNT, MIN_RR_CHANGE = 7, 0.06
_QRS_HALF_WIDTH, _T_END, _SEGMENT_SAMPLES = 7, 45, 2 * FS  # in samples


def is_donor(strip: Strip) -> bool:
    """Return whether `strip` is irregular AF of one QRS shape. Regular flutter would cancel."""
    if len(strip.time_s) < MIN_BEAT_COUNT or strip.af[0] != 1 or (strip.label[1:-1] != N).any():
        return False
    return bool(np.median(np.abs(np.diff(np.log(np.diff(strip.time_s))))) > MIN_RR_CHANGE)


def extract_fibrillation_waves(donor: Strip, sample_count: int, rng: np.random.Generator) -> Floats:
    """Return (leads, time) in QRS amplitudes: random segments, crossfaded at constant power."""
    waves, half = _cancel_qrst(donor), _SEGMENT_SAMPLES // 2
    starts = rng.integers(waves.shape[1] - _SEGMENT_SAMPLES, size=sample_count // half + 2)
    fade = np.sin(np.pi * (np.arange(_SEGMENT_SAMPLES) + 0.5) / _SEGMENT_SAMPLES)
    segments = waves[:, starts[:, None] + np.arange(_SEGMENT_SAMPLES)] * fade
    joined = segments[:, :-1, half:] + segments[:, 1:, :half]
    return np.asarray(joined.reshape(len(joined), -1)[:, :sample_count])


def _cancel_qrst(strip: Strip) -> Floats:
    clock, marks = np.arange(strip.signal.shape[1]), strip.time_s * FS
    # The QRS is interpolated over, since the residue of a subtraction would resemble beats.
    is_outside_qrs = np.abs(clock[:, None] - marks).min(axis=1) > _QRS_HALF_WIDTH
    elapsed = clock - np.r_[-np.inf, marks][marks.searchsorted(clock)]
    in_t_wave = is_outside_qrs & (elapsed < _T_END)
    phase = elapsed[in_t_wave].round().astype(int)
    waves = []
    for lead in strip.signal:
        residual = lead - compute_running_mean(
            np.interp(clock, clock[is_outside_qrs], lead[is_outside_qrs]), FS
        )
        t_wave = np.bincount(phase, residual[in_t_wave]) / np.bincount(phase).clip(1)
        residual[in_t_wave] -= t_wave[phase]
        residual = np.interp(clock, clock[is_outside_qrs], residual[is_outside_qrs])
        waves.append(compute_running_mean(residual, 3) - compute_running_mean(residual, FS // 3))
    return np.asarray(np.array(waves) / measure_qrs_amplitude(strip))
