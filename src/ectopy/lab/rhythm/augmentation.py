"""Noise, artefacts, gain changes and detached leads, added to a training strip."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ectopy.core.arrays import Bools, Floats
from ectopy.lab.corpus import noise
from ectopy.lab.corpus.strip import FS
from ectopy.lab.rhythm.synthesis import draw_narrowband_noise

# Noise RMS as a fraction of the QRS amplitude. Between the two, the noise label is unknown.
MAX_READABLE_NOISE, MIN_UNREADABLE_NOISE = 0.25, 0.7


@dataclass(frozen=True)
class CorruptedSignal:
    """Each array is (leads, time).

    Attributes
    ----------
    noise_fraction
        The RMS of the added noise as a fraction of the QRS amplitude.
    is_hidden
        Where no ECG is left in the lead.
    """

    signal: Floats
    noise_fraction: Floats
    is_hidden: Bools


def change_gain(signal: Floats, rng: Generator) -> Floats:
    """Return `signal` with a step in gain, as a change of posture or of the amplifier causes."""
    start = int(rng.integers(signal.shape[1]))
    gain = np.exp(rng.uniform(-2.2, 2.2) + rng.normal(0, 0.3, (len(signal), 1)))
    ramp = ((np.arange(signal.shape[1]) - start) / rng.choice([1, FS, 3 * FS])).clip(0, 1)
    centered = signal - np.median(signal[:, ::7], axis=1, keepdims=True)
    return np.asarray(centered * gain**ramp, np.float32)


def corrupt_signal(
    clean: Floats, amplitude: Floats, has_beats: bool, rng: Generator
) -> CorruptedSignal:
    """Add noise to (leads, time) `clean`, in proportion to each lead's (leads, 1) `amplitude`.

    Tremor, which resembles ventricular fibrillation, is added only if the strip `has_beats`.
    """
    signal, sample_count = clean.copy(), clean.shape[1]
    fraction, is_hidden = np.zeros_like(signal), np.zeros(signal.shape, bool)
    if rng.random() < 0.09:
        signal, is_hidden = noise.add_transient_artifacts(signal, amplitude, rng)
        disturbed, hidden = (
            np.stack([noise.compute_running_mean(lead, 2 * FS) for lead in mask])
            for mask in (signal != clean, is_hidden)
        )
        fraction[:] = np.select([hidden > 0.6, disturbed > 0], [np.inf, MAX_READABLE_NOISE])
    is_noisy, is_detached = rng.random() < 0.45, rng.random() < 0.06
    has_tremor = has_beats and rng.random() < 0.05
    shared_envelope = noise.draw_burst_envelope(sample_count, rng)
    shared_span = _draw_span(sample_count, rng)
    for index, (lead, size) in enumerate(zip(signal, amplitude[:, 0], strict=True)):
        if rng.random() < 0.05:
            lead[:] = lead.clip(*np.quantile(lead, [rng.uniform(0, 0.02), rng.uniform(0.97, 1)]))
        if has_tremor or (is_noisy and rng.random() < 0.85):
            if has_tremor:
                added = draw_narrowband_noise((1, sample_count), rng)[0] * noise.draw_log_uniform(
                    0.03, 1.5 if index else 0.2, rng
                )
            else:
                added = noise.draw_interference(sample_count, rng) * noise.draw_log_uniform(
                    0.01, 0.5, rng
                )
            if rng.random() < 0.4:
                added *= 2 * (
                    shared_envelope
                    if rng.random() < 0.6
                    else noise.draw_burst_envelope(sample_count, rng)
                )
            lead += size * added
            power = noise.compute_running_mean(noise.remove_baseline(added) ** 2, 2 * FS).clip(0)
            fraction[index] = np.maximum(fraction[index], np.sqrt(power))
        if is_detached or rng.random() < 0.05:
            span = shared_span if is_detached else _draw_span(sample_count, rng)
            # Either loud or constant: faint noise in every lead cannot be told from asystole.
            level = noise.draw_log_uniform(0.12 if is_detached else 0.02, 3, rng) * (
                rng.random() > 0.15
            )
            lead[span] = (
                lead[span.start] + size * level * noise.draw_non_ecg(sample_count, rng)[span]
            )
            fraction[index, span], is_hidden[index, span] = np.inf, True
    if rng.random() < 0.2:  # recorders differ in their filters
        side = rng.uniform(-0.2, 0.5)
        signal[:, 1:-1] = (signal[:, 1:-1] + side * (signal[:, 2:] + signal[:, :-2])) / (
            1 + 2 * side
        )
    return CorruptedSignal(signal, fraction, is_hidden)


def _draw_span(sample_count: int, rng: Generator) -> slice:
    if rng.random() < 0.55:
        return slice(0, sample_count)
    start = int(rng.integers(sample_count - 3 * FS))
    return slice(start, start + int(rng.uniform(3, 20) * FS))
