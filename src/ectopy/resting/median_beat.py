"""The filtered signal and median beat of one window, shared by the anomaly and diagnosis models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.dsp.filters import apply_band_pass, interpolate_signals, resample_signal
from ectopy.dsp.running import compute_nanmedian

FS = 200
HIGH_PASS_HZ = 0.5
# Samples on either side of the QRS center.
SAMPLES_BEFORE, SAMPLES_AFTER = 80, 130
BEAT_TIME_S = (np.arange(-SAMPLES_BEFORE, SAMPLES_AFTER) / FS).astype(np.float32)

RR_RANGE_S = (0.3, 2.0)
PREMATURE_RR_RATIO = 0.85
MIN_COMPLETE_FRACTION = 0.75
MIN_QRS_CORRELATION = 0.8
# The QRS begins and ends where the spatial velocity crosses these fractions of its peak.
ONSET_VELOCITY_FRACTION, OFFSET_VELOCITY_FRACTION = 0.1, 0.12

_QRS_HALF_WIDTH = 24
_MAX_QRS_HALF_WIDTH = 32
_OFFSET_SAMPLES = slice(30, 170)
_QRS_OFFSETS = np.arange(-_QRS_HALF_WIDTH, _QRS_HALF_WIDTH + 1)
_QRS_TAPER = np.sqrt(np.cos(_QRS_OFFSETS / (2 * _QRS_HALF_WIDTH + 2) * np.pi))


@dataclass(frozen=True)
class MedianBeatWindow:
    """A window and its median beat, in mV at `FS`.

    Attributes
    ----------
    signal
        (time, 12), filtered.
    centers
        The fractional sample position of each QRS in `signal`.
    beat
        (210, 12), at the times `BEAT_TIME_S`.
    rr_s
        The median RR interval, limited to `RR_RANGE_S`.
    """

    signal: Floats
    centers: Floats
    beat: Floats
    rr_s: float

    @cached_property
    def qrs_bounds(self) -> Floats:
        """The QRS onset and offset, (2, 1), as fractional sample positions in `beat`."""
        return find_qrs_bounds(self.beat[None])


def compute_median_beat(samples: Floats, fs: float, beat_s: Floats) -> MedianBeatWindow:
    """Filter a window, and average the middle third of its beats at each sample.

    Only complete beats that are not premature and have the dominant QRS shape count.

    Parameters
    ----------
    samples
        (time, 12) in mV at `fs`, finite.
    beat_s
        QRS times in seconds. If it is empty, the middle of the window stands for a beat.
    """
    signal = apply_band_pass(resample_signal(samples, fs, FS), FS, HIGH_PASS_HZ)
    marks = beat_s * FS if len(beat_s) else np.array([len(signal) / 2])
    centers = np.sort(_find_qrs_centers(_compute_velocity(signal)[None], marks[None])[0])
    rr_s = np.diff(centers) / FS if len(centers) > 1 else np.ones(1)
    is_complete = (centers > SAMPLES_BEFORE * MIN_COMPLETE_FRACTION) & (
        centers < len(signal) - SAMPLES_AFTER * MIN_COMPLETE_FRACTION
    )
    is_on_time = np.append(True, rr_s > PREMATURE_RR_RATIO * rr_s.mean())[: len(centers)]
    masks = (is_complete & is_on_time, is_complete, centers >= 0)
    selected = next(centers[mask] for mask in masks if mask.any())
    positions = selected[:, None] + np.arange(-SAMPLES_BEFORE, SAMPLES_AFTER)
    beats = interpolate_signals(signal[None], positions.reshape(1, -1))
    beats = beats.reshape(*positions.shape, -1)
    beats -= beats[:, _OFFSET_SAMPLES].mean(axis=1, keepdims=True)
    ordered = np.sort(_select_dominant_beats(beats), axis=0)
    third = len(ordered) // 3
    beat = ordered[third : len(ordered) - third].mean(axis=0)
    return MedianBeatWindow(signal, centers, beat, float(compute_nanmedian(rr_s).clip(*RR_RANGE_S)))


def find_qrs_bounds(beats: Floats) -> Floats:
    """Return the QRS onsets and offsets of (beats, 210, 12), as (2, beats) sample positions."""
    velocity = _compute_velocity(beats)
    center = _find_qrs_centers(velocity, np.full((len(beats), 1), float(SAMPLES_BEFORE)))
    offsets = np.arange(-_MAX_QRS_HALF_WIDTH - 1, _MAX_QRS_HALF_WIDTH + 2)
    velocity = interpolate_signals(velocity[..., None], center + offsets)[..., 0]
    # All leads may peak at once within a QRS. The maximum of three samples bridges that minimum.
    velocity = np.maximum(np.maximum(velocity[:, :-2], velocity[:, 2:]), velocity[:, 1:-1])
    velocity /= velocity.max(axis=1, keepdims=True) + 1e-9
    before = _find_first_crossing(velocity[:, _MAX_QRS_HALF_WIDTH::-1], ONSET_VELOCITY_FRACTION)
    after = _find_first_crossing(velocity[:, _MAX_QRS_HALF_WIDTH:], OFFSET_VELOCITY_FRACTION)
    return np.array([center[:, 0] - before + 1, center[:, 0] + after - 1])


def _compute_velocity(signal: Floats) -> Floats:
    """Return the norm of the slope over the leads of (..., time, leads)."""
    slope = np.gradient(signal, axis=-2)
    return np.asarray(np.sqrt(np.einsum("...l,...l->...", slope, slope)))


def _find_qrs_centers(velocity: Floats, marks: Floats) -> Floats:
    """Move (count, marks) to the centroid of the squared `velocity`, (count, time), around each."""
    rows = np.arange(len(velocity))[:, None, None]
    for _ in range(3):
        indices = np.rint(marks).astype(np.intp)[..., None] + _QRS_OFFSETS
        indices = indices.clip(0, velocity.shape[1] - 1)
        weights = velocity[rows, indices] ** 2 * _QRS_TAPER + 1e-12
        marks = (weights * indices).sum(axis=-1) / weights.sum(axis=-1)
    return marks


def _select_dominant_beats(beats: Floats) -> Floats:
    """Return the beats whose QRS correlates with the one most similar to all others."""
    complexes = beats[:, SAMPLES_BEFORE - _QRS_HALF_WIDTH : SAMPLES_BEFORE + _QRS_HALF_WIDTH]
    complexes = (complexes - complexes.mean(axis=1, keepdims=True)).reshape(len(beats), -1)
    complexes /= np.linalg.norm(complexes, axis=1, keepdims=True) + 1e-9
    correlation = complexes @ complexes.T
    np.fill_diagonal(correlation, 1)
    return np.asarray(beats[correlation[correlation.sum(axis=1).argmax()] > MIN_QRS_CORRELATION])


def _find_first_crossing(rows: Floats, level: float) -> Floats:
    """Return the fractional index, from 2 on, at which each row first falls below `level`."""
    is_below = rows < level
    is_below[:, :3], is_below[:, -1] = False, True
    after = is_below.argmax(axis=1)
    high, low = (rows[np.arange(len(rows)), index] for index in (after - 1, after))
    return np.asarray(after - 1 + ((high - level) / np.maximum(high - low, 1e-9)).clip(0, 1))
