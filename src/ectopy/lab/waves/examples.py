"""Training batches: strips with warped waves, synthetic block, other leads and noise."""

from collections.abc import Iterator, Sequence

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.spans import find_runs
from ectopy.lab.corpus.noise import draw_interference, draw_log_uniform
from ectopy.lab.loop import Batch, stack_examples
from ectopy.lab.waves.corpus import STRIP_FS, WaveStrip
from ectopy.waves.segmentation import BASELINE, CLASS_COUNT, P_WAVE, QRS, ST_T, WAVE_FS

# (leads, samples, examples) of a batch. The short ones stand for median beats.
BATCH_SHAPES = ((1, 400, 48), (2, 400, 32), (4, 320, 20), (12, 320, 8), (8, 160, 20), (2, 160, 64))
# The standard deviation of the log duration of baseline, P, QRS and ST-T, and of all together.
CLASS_WARP, GLOBAL_WARP = np.array([0.35, 0.06, 0.12, 0.12]), 0.07
WARP_PROBABILITY, TACHYCARDIA_PROBABILITY, BLOCK_PROBABILITY = 0.6, 0.15, 0.1
NOISE_PROBABILITY, MAX_NOISE = 0.4, 0.15  # Noise is relative to the lead's peak-to-peak size.
DEAD_LEAD_PROBABILITY = 0.02
MAX_P_SHIFT_S, MAX_T_OVERLAP_S, P_GAIN_RANGE = 0.22, 0.08, (0.5, 1.3)
OVERSAMPLING = STRIP_FS // WAVE_FS


def iterate_batches(
    groups: Sequence[tuple[Sequence[WaveStrip], float]],
    p_shift_probability: float,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Yield batches from groups of strips, each group with its weight."""
    groups = [(strips, weight) for strips, weight in groups if strips]
    strips = [strip for members, _ in groups for strip in members]
    weights = np.concatenate([[weight / len(members)] * len(members) for members, weight in groups])
    lead_counts = np.array([len(strip.signal) for strip in strips])
    while True:
        lead_count, length, size = BATCH_SHAPES[rng.integers(len(BATCH_SHAPES))]
        # Strips of 8 independent leads may fill 12 with blends, but 2 leads may not.
        odds = weights * (2 * lead_counts > lead_count)
        chosen = rng.choice(len(strips), size, p=odds / odds.sum())
        yield stack_examples(
            [
                _draw_example(
                    strips[i], lead_count, length, rng.random() < p_shift_probability, rng
                )
                for i in chosen
            ]
        )


def _draw_example(
    strip: WaveStrip, lead_count: int, length: int, shifts_p: bool, rng: np.random.Generator
) -> Batch:
    leads = np.resize(rng.permutation(len(strip.signal)), lead_count)
    # Twice the length leaves room for warping.
    source_length = min(2 * OVERSAMPLING * length, strip.signal.shape[1])
    start = rng.integers(strip.signal.shape[1] - source_length + 1)
    signal = strip.signal[leads, start : start + source_length]
    target = strip.target[leads, start : start + source_length].astype(np.float32)
    if shifts_p:
        _shift_p_waves(signal, target, rng)
    if rng.random() < BLOCK_PROBABILITY:
        _block_beats(signal, target, rng)
    positions = _draw_positions(target.mean(axis=0), length, rng)
    below = positions.astype(int).clip(max=source_length - 2)
    fraction = (positions - below).astype(np.float32)
    signal = signal[:, below] * (1 - fraction) + signal[:, below + 1] * fraction
    target = target[:, below] + (target[:, below + 1] - target[:, below]) * fraction[:, None]

    signal -= np.median(signal, axis=1, keepdims=True)
    signal *= rng.choice(np.array([-1, 1], np.float32), (lead_count, 1), p=[0.35, 0.65])
    if rng.random() < NOISE_PROBABILITY:
        level = draw_log_uniform(0.005, MAX_NOISE, rng)
        for lead in signal:
            lead += np.ptp(lead) * level * rng.random() * draw_interference(length, rng)
    if lead_count > 1:
        is_dead = rng.random(lead_count) < DEAD_LEAD_PROBABILITY
        signal[is_dead], target[is_dead] = 0, 0
    return {"signal": signal, "target": target}


def _shift_p_waves(signal: Floats, target: Floats, rng: np.random.Generator) -> None:
    """Scale the P waves and move them toward the T waves, in place, as first-degree block does."""
    shift, gain = int(rng.uniform(0, MAX_P_SHIFT_S) * STRIP_FS), rng.uniform(*P_GAIN_RANGE)
    ventricular = np.flatnonzero(target[..., [QRS, ST_T]].sum(axis=2).mean(axis=0) > 0.5)
    for start, stop in find_runs(target[..., P_WAVE].max(axis=0) > 0.3):
        earliest = ventricular[ventricular < start].max(initial=-shift) - MAX_T_OVERLAP_S * STRIP_FS
        first = max(start - shift, int(earliest))
        if first < 0 or not start or stop == signal.shape[1]:
            continue
        line = np.linspace(signal[:, start - 1], signal[:, stop], stop - start, axis=1)
        wave, label = signal[:, start:stop] - line, target[:, start:stop, P_WAVE, None].copy()
        signal[:, start:stop] = line
        target[:, start:stop, BASELINE] += label[..., 0]
        target[:, start:stop, P_WAVE] = 0
        moved = slice(first, first + stop - start)
        signal[:, moved] += gain * wave
        target[:, moved] += label * (np.eye(CLASS_COUNT)[P_WAVE] - target[:, moved])


def _block_beats(signal: Floats, target: Floats, rng: np.random.Generator) -> None:
    """Replace some QRS complexes and T waves by a line, in place, which leaves their P waves."""
    is_ventricular = target[..., [QRS, ST_T]].sum(axis=2).max(axis=0) > 0.1
    probability = rng.choice([0.3, 0.6, 0.9])
    for start, stop in find_runs(is_ventricular):
        if rng.random() < probability and start and stop < signal.shape[1]:
            line = np.linspace(signal[:, start - 1], signal[:, stop], stop - start, axis=1)
            signal[:, start:stop] = line
            target[:, start:stop] = np.eye(CLASS_COUNT)[BASELINE]


def _draw_positions(target: Floats, length: int, rng: np.random.Generator) -> Floats:
    """Return `length` source positions, along which each class has its own time stretch."""
    stretch = np.full(CLASS_COUNT, np.exp(rng.normal(0, GLOBAL_WARP)))
    if rng.random() < WARP_PROBABILITY:
        stretch *= np.exp(rng.normal(0, CLASS_WARP))
    if rng.random() < TACHYCARDIA_PROBABILITY:
        stretch[[BASELINE, ST_T]] *= rng.uniform([0.2, 0.65], [0.6, 0.9])
    warped = np.cumsum(1 + target @ (stretch - 1))
    needed = OVERSAMPLING * length
    start = rng.uniform(0, max(warped[-1] - needed, 0))
    step = OVERSAMPLING * min(warped[-1] / needed, 1)
    return np.asarray(np.interp(start + step * np.arange(length), warped, np.arange(len(warped))))
