"""The ventricular part of a synthetic rhythm: each impulse's QRS and T wave."""

import numpy as np

from ectopy.core.arrays import Floats, compute_sigmoid
from ectopy.core.spans import find_runs
from ectopy.lab.corpus.noise import compute_running_mean
from ectopy.lab.corpus.rhythms import Origin, Rhythm
from ectopy.lab.corpus.templates import (
    SAMPLE_OFFSETS,
    WaveTemplates,
    draw_examples,
    draw_variations,
    measure_mean_amplitude,
    warp_waves,
)

# By origin: the wide shape that is blended into the dominant one, and the range of its weight.
_BLENDS = {
    Origin.VENTRICULAR: (Origin.VENTRICULAR, 1.0, 1.0),
    Origin.FUSION: (Origin.VENTRICULAR, 0.25, 0.5),
    Origin.BUNDLE: (Origin.BUNDLE, 1.0, 1.0),
    Origin.PACED: (Origin.PACED, 1.0, 1.0),
    Origin.PACED_FUSION: (Origin.PACED, 0.4, 0.8),
}
_QRS_END = 7
_LONG_RUN_BEATS = 12  # a run this long of nearly the dominant shape is usually SVT


def synthesize_qrst_waves(waves: WaveTemplates, rhythm: Rhythm, rng: np.random.Generator) -> Floats:
    """Return (impulses, leads, time), centered on each QRS."""
    origin, rr_s = np.array(rhythm.origin), np.array(rhythm.rr_s)
    # Repolarization follows the rate with a lag.
    effective_rr_s = 0.7 * compute_running_mean(rr_s, min(24, len(rr_s) - 2)) + 0.3 * rr_s
    dominant = waves.qrst.mean(axis=0, keepdims=True)
    beats = dominant + draw_variations(waves.qrst, len(origin), rng)
    beats += _compute_prematurity(rr_s, np.percentile(rr_s, 70)) * _draw_premature_change(
        dominant, rng
    )
    beats += _compute_prematurity(effective_rr_s, waves.rr_s) * _draw_rate_change(dominant, rng)

    shapes = dict(waves.wide)
    v_runs = np.diff(find_runs(origin == Origin.VENTRICULAR))
    if len(v_runs) and v_runs.max() < _LONG_RUN_BEATS and rng.random() < 0.35:
        weight = rng.uniform(0.42, 0.9)  # a focus near the conduction system
        shapes[Origin.VENTRICULAR] = weight * shapes[Origin.VENTRICULAR] + (1 - weight) * dominant
    for blended_origin, (shape, min_weight, max_weight) in _BLENDS.items():
        if (rows := origin == blended_origin).any():
            weights = rng.uniform(min_weight, max_weight, (rows.sum(), 1, 1))
            beats[rows] += weights * (draw_examples(shapes[shape], rows.sum(), rng) - beats[rows])
    if (rows := np.isin(origin, (Origin.ABERRANT, Origin.ABERRANT_AF))).any():
        # The block is nearly complete in some patients, and deepens with prematurity in others.
        aberrant = _draw_aberrant_beat(dominant, shapes.get(Origin.BUNDLE), rng)
        depth = rng.normal(0, 0.1, rows.sum()) - rng.uniform(0, 3) * np.log(
            rr_s[rows] / rr_s[rows].min()
        )
        weights = (rng.uniform(0.5, 1.5) + depth).clip(0.15, 1)[:, None, None]
        beats[rows] += weights * (aberrant - dominant)

    compression = np.clip(waves.rr_s / effective_rr_s, 0.85, 2.4)[:, None] ** 0.45
    return warp_waves(
        beats,
        np.minimum(SAMPLE_OFFSETS, _QRS_END) + (SAMPLE_OFFSETS - _QRS_END).clip(0) * compression,
    )


def _draw_aberrant_beat(dominant: Floats, donor: Floats | None, rng: np.random.Generator) -> Floats:
    """Return a beat that starts as `dominant` does, and ends with a bundle branch block.

    The block is that of the (examples, leads, time) `donor`, or else a synthetic one.
    """
    if donor is not None and rng.random() < 0.8:
        blocked = donor.mean(axis=0, keepdims=True)
        blocked = blocked * (np.ptp(dominant) / np.ptp(blocked) * rng.uniform(0.6, 1.3))
        blocked = warp_waves(blocked, SAMPLE_OFFSETS - rng.uniform(0, 3))
    else:  # often with a fascicular block, which turns the axis
        amplitude = measure_mean_amplitude(dominant)
        rotation = amplitude * rng.normal(0, 0.5, amplitude.shape) * (rng.random() < 0.6)
        blocked = add_bundle_branch_block(dominant, rng)
        blocked = blocked + rotation * _compute_gaussian(rng.uniform(0, 3), rng.uniform(1.3, 2.3))
    weight = compute_sigmoid((SAMPLE_OFFSETS - rng.uniform(-2.5, 1)) / 0.7)
    return np.asarray(dominant + weight * (blocked - dominant), np.float32)


def _compute_prematurity(rr_s: Floats, reference_s: float) -> Floats:
    """Return (impulses, 1, 1): the fraction by which each interval is under `reference_s`."""
    return np.asarray((1 - rr_s / reference_s).clip(0, 0.5)[:, None, None], np.float32)


def _draw_premature_change(dominant: Floats, rng: np.random.Generator) -> Floats:
    """Return the change in a premature beat, from incomplete filling and recovery."""
    aberrancy = 0.4 * rng.random() ** 3 * (add_bundle_branch_block(dominant, rng) - dominant)
    return dominant * rng.normal(0, 0.26, (dominant.shape[1], 1)) + aberrancy


def _draw_rate_change(dominant: Floats, rng: np.random.Generator) -> Floats:
    """Return the change at a sustained high rate: an axis rotation and an ST shift."""
    amplitude = np.ptp(dominant, axis=2, keepdims=True)
    shift = (
        amplitude * rng.normal(0, 0.5, amplitude.shape) * _compute_gaussian(rng.uniform(10, 18), 6)
    )
    rotation = (
        amplitude * rng.normal(0, 0.5, amplitude.shape) * _compute_gaussian(rng.uniform(-2, 2), 1.5)
    )
    return np.asarray((shift + rotation) * rng.random() ** 1.5)


def _compute_gaussian(center: float, width: float) -> Floats:
    return np.asarray(np.exp(-0.5 * ((SAMPLE_OFFSETS - center) / width) ** 2))


def add_bundle_branch_block(qrst: Floats, rng: np.random.Generator) -> Floats:
    """Return the beats with a slow terminal QRS deflection, and a T wave discordant with it."""
    amplitude = measure_mean_amplitude(qrst)
    height = (
        amplitude * rng.uniform(0.15, 0.8, amplitude.shape) * rng.choice([-1, 1], amplitude.shape)
    )
    late = _compute_gaussian(rng.uniform(4, 7.5), rng.uniform(1.6, 2.8)) - rng.uniform(
        0.1, 0.35
    ) * _compute_gaussian(27, 7)
    slowed_by = rng.choice([1, rng.uniform(1.2, 1.7)])
    clock = SAMPLE_OFFSETS - (SAMPLE_OFFSETS + 3).clip(0, 10 * slowed_by) * (1 - 1 / slowed_by)
    blocked = warp_waves(qrst, clock) * rng.uniform(0.6, 1.1, amplitude.shape) + height * late
    return np.asarray(blocked, np.float32)
