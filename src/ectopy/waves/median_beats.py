"""Compute median beats, delineate them, and measure their axes and ST levels."""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.recording import Recording
from ectopy.core.waves import (
    MEDIAN_SAMPLES,
    MEDIAN_SAMPLES_BEFORE,
    MEDIAN_TIME_S,
    P_OFFSET,
    P_ONSET,
    QRS_OFFSET,
    QRS_ONSET,
    T_OFFSET,
    Cause,
    MedianBeats,
)
from ectopy.dsp.interpolation import extract_fractional_windows
from ectopy.dsp.running import compute_nanmedian
from ectopy.models import Model
from ectopy.waves.boundaries import combine_leads, match_waves
from ectopy.waves.leads import compute_axes, find_limb_leads, select_independent_leads
from ectopy.waves.segmentation import WAVE_FS, prepare_signal, segment_windows

MIN_BEAT_COUNT = 3
READ_MARGIN_S = 1.2  # Covers a median beat and the resampler's transient.
ST_DELAY_S = 0.06
# The isoelectric level is that of the PR segment, this long before the QRS onset.
ISOELECTRIC_LEAD_S = 0.02
# Relative to a lead's QRS amplitude: the largest standard error of a usable median beat, and the
# smallest T wave whose end can be placed.
MAX_NOISE_FRACTION, MIN_T_FRACTION = 0.12, 0.035
MIN_T_TO_NOISE = 2.0
# Anything shorter is only a part of the wave.
MIN_P_S, MIN_ST_T_S = 0.06, 0.1

_QRS_WINDOW = np.abs(MEDIAN_TIME_S) <= 0.1
_BEAT_WINDOW = (MEDIAN_TIME_S >= -0.25) & (MEDIAN_TIME_S <= 0.45)


def measure_median_beats(
    recording: Recording, beat_samples: Ints, is_usable: Bools, model: Model
) -> MedianBeats:
    """Measure one median beat for each row of `beat_samples`.

    No high-pass filter is applied, since it would bend the ST segment. Baseline wander cancels in
    the median instead.

    Parameters
    ----------
    beat_samples
        (minutes, beats): QRS positions in `recording`, padded with -1.
    is_usable
        (minutes, beats, leads): whether each beat is readable in each lead.
    """
    is_present = beat_samples >= 0
    has_beats = is_present.sum(axis=1) >= MIN_BEAT_COUNT
    signal = np.full((len(beat_samples), len(recording.leads), MEDIAN_SAMPLES), np.nan, np.float32)
    noise = np.zeros(signal.shape[:2])
    boundaries_s = np.full((len(signal), 5), np.nan)
    is_t_flat = np.zeros(len(signal), bool)
    if has_beats.any():
        windows = _read_windows(recording, beat_samples[has_beats], is_usable[has_beats])
        signal[has_beats], noise[has_beats] = _reduce_windows(windows)
        leads = select_independent_leads(recording)
        boundaries_s[has_beats], is_t_flat[has_beats] = _delineate_medians(
            signal[has_beats][:, leads], noise[has_beats][:, leads], model
        )
    level = _interpolate_level(signal, boundaries_s[:, QRS_ONSET] - ISOELECTRIC_LEAD_S)
    signal -= np.nan_to_num(level)[..., None]
    st_mv = _interpolate_level(signal, boundaries_s[:, QRS_OFFSET] + ST_DELAY_S)
    axes_deg = _measure_axes(recording, signal, boundaries_s)
    if not recording.calibrated:
        st_mv[:], axes_deg[:] = np.nan, np.nan

    causes = np.zeros((len(signal), 3), np.int8)
    causes[np.isnan(boundaries_s[:, P_ONSET]), 0] = Cause.NO_P_WAVE
    causes[np.isnan(boundaries_s[:, T_OFFSET]), 2] = Cause.NO_T_END
    causes[is_t_flat, 2] = Cause.FLAT_T
    causes[np.isnan(boundaries_s[:, QRS_ONSET])] = Cause.NOISE
    causes[~has_beats] = Cause.FEW_BEATS
    return MedianBeats(beat_samples, signal, boundaries_s, axes_deg, st_mv, causes)


def _read_windows(recording: Recording, beat_samples: Ints, is_usable: Bools) -> Floats:
    """Return (minutes, beats, leads, time) at `WAVE_FS`, NaN where a beat is unusable."""
    margin, is_present = round(READ_MARGIN_S * recording.fs), beat_samples >= 0
    starts = np.where(is_present, beat_samples, recording.n_samples).min(axis=1) - margin
    stops = beat_samples.max(axis=1) + margin
    # The minutes' excerpts are joined, so that they are resampled in one call.
    offsets = np.append(0, np.cumsum(stops - starts))
    samples = np.full((offsets[-1], len(recording.leads)), np.nan, np.float32, order="F")
    for start, stop, offset in zip(starts.tolist(), stops.tolist(), offsets.tolist(), strict=False):
        excerpt = recording.read(start, stop)
        samples[offset + max(-start, 0) :][: len(excerpt)] = excerpt
    positions = np.where(is_present, beat_samples + (offsets[:-1] - starts)[:, None], margin)
    is_usable = is_usable & is_present[..., None] & np.isfinite(samples[positions])
    first_positions = positions.ravel() * (WAVE_FS / recording.fs) - MEDIAN_SAMPLES_BEFORE
    signal = prepare_signal(samples, recording.fs)
    windows = extract_fractional_windows(signal, first_positions, MEDIAN_SAMPLES)
    windows = windows.reshape(*is_usable.shape, MEDIAN_SAMPLES)
    windows -= windows[..., _BEAT_WINDOW].mean(axis=3, keepdims=True)
    windows[~is_usable] = np.nan
    return windows


def _reduce_windows(windows: Floats) -> tuple[Floats, Floats]:
    """Return the (minutes, leads, time) medians, NaN if noisy, and their standard errors."""
    beats_last = np.ascontiguousarray(windows.transpose(0, 2, 3, 1))
    median = compute_nanmedian(beats_last)
    # Differences between adjacent sampled points leave out the wander, which the median cancels.
    residual = (windows - median[:, None])[..., _BEAT_WINDOW][..., ::4]
    deviation = np.abs(np.diff(residual)).mean(axis=3).transpose(0, 2, 1)
    noise = compute_nanmedian(deviation) / np.sqrt(np.isfinite(deviation).sum(axis=2).clip(1))
    median[~(noise < MAX_NOISE_FRACTION * np.ptp(median[..., _QRS_WINDOW], axis=2))] = np.nan
    return median, noise


def _delineate_medians(signal: Floats, noise: Floats, model: Model) -> tuple[Floats, Bools]:
    """Return the (minutes, 5) global boundaries, and whether T is too flat in every lead."""
    probabilities = segment_windows(np.nan_to_num(signal), model)
    rows = probabilities.reshape(-1, *probabilities.shape[2:])
    by_lead = match_waves(rows, np.array([MEDIAN_SAMPLES_BEFORE], float)) + MEDIAN_TIME_S[0]
    by_lead = by_lead.reshape(*signal.shape[:2], -1)
    by_lead[np.isnan(signal[..., 0])] = np.nan
    by_lead[by_lead[..., P_OFFSET] - by_lead[..., P_ONSET] < MIN_P_S, :QRS_ONSET] = np.nan
    by_lead[by_lead[..., T_OFFSET] - by_lead[..., QRS_OFFSET] < MIN_ST_T_S, T_OFFSET] = np.nan
    start_s = by_lead[..., QRS_OFFSET, None] + ST_DELAY_S
    is_t = (start_s <= MEDIAN_TIME_S) & (by_lead[..., T_OFFSET, None] + ST_DELAY_S >= MEDIAN_TIME_S)
    t_amplitude = signal.max(2, where=is_t, initial=-np.inf) - signal.min(
        2, where=is_t, initial=np.inf
    )
    qrs_amplitude = np.ptp(signal[..., _QRS_WINDOW], axis=2)
    has_t = np.isfinite(by_lead[..., T_OFFSET]).any(axis=1)
    is_clear = t_amplitude > np.maximum(MIN_T_FRACTION * qrs_amplitude, MIN_T_TO_NOISE * noise)
    by_lead[~is_clear, T_OFFSET] = np.nan
    return combine_leads(by_lead), has_t & ~is_clear.any(axis=1)


def _interpolate_level(signal: Floats, time_s: Floats) -> Floats:
    """Return the (minutes, leads) mean of about 20 ms around each minute's `time_s`."""
    weights = (1 - np.abs(MEDIAN_TIME_S - time_s[:, None]) * WAVE_FS / 2).clip(0) / 2
    return np.asarray(np.einsum("mlt,mt->ml", signal, weights))


def _measure_axes(recording: Recording, signal: Floats, boundaries_s: Floats) -> Floats:
    """Return the (minutes, 3) axes: P and T from their areas, QRS from its net amplitudes."""
    columns, vectors = find_limb_leads(recording)
    start_s = boundaries_s[:, [P_ONSET, QRS_ONSET, QRS_OFFSET], None]
    end_s = boundaries_s[:, [P_OFFSET, QRS_OFFSET, T_OFFSET], None]
    weights = (np.minimum(MEDIAN_TIME_S - start_s, end_s - MEDIAN_TIME_S) * WAVE_FS + 0.5).clip(
        0, 1
    )
    limb = signal[:, columns].transpose(0, 2, 1)
    net, absolute = weights @ limb, weights @ np.abs(limb)
    qrs = weights[:, 1, :, None] * limb
    net[:, 1], absolute[:, 1] = qrs.max(axis=1) + qrs.min(axis=1), np.ptp(qrs, axis=1)
    return compute_axes(net, absolute, vectors)
