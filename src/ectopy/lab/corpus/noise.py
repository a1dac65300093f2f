"""Recorded and synthetic noise, and signals that are not an ECG."""

from bisect import bisect
from collections.abc import Mapping
from functools import cache
from itertools import accumulate
from typing import TypeVar

import numpy as np
import soxr

from ectopy.core.arrays import Bools, Floats
from ectopy.datasets.nstdb import NOISE_FS, load_noise_record
from ectopy.lab.corpus.strip import FS

Key = TypeVar("Key")


@cache
def _load_recorded_noise(name: str) -> list[Floats]:
    """Return the training part of a noise record at several speeds, each channel with SD 1."""
    channels = []
    for speed in (0.7, 0.85, 1.0, 1.0, 1.2, 1.5):
        for channel in load_noise_record(name, "training").T:
            resampled = soxr.resample(channel - channel.mean(), NOISE_FS * speed, FS)
            channels.append((resampled / remove_baseline(resampled).std()).astype(np.float32))
    return channels


def draw_log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    """Return a value whose logarithm is uniform between those of `low` and `high`."""
    return float(low * (high / low) ** rng.random())


def draw_weighted(weights: Mapping[Key, float], rng: np.random.Generator) -> Key:
    """Return a key of `weights`, with a probability proportional to its value."""
    cumulative = list(accumulate(weights.values()))
    return list(weights)[bisect(cumulative, cumulative[-1] * rng.random())]


def remove_baseline(signal: Floats) -> Floats:
    """Subtract the one-second running mean, which approximates preprocessing."""
    return np.asarray(signal - compute_running_mean(signal, FS))


def compute_running_mean(signal: Floats, length: int) -> Floats:
    """Return the centered mean of `length` samples, reflecting `signal` at its ends."""
    padded = np.pad(signal, (length // 2 + 1, length - length // 2 - 1), "reflect")
    total = np.cumsum(padded, dtype=np.float64)
    return ((total[length:] - total[:-length]) / length).astype(np.float32)


def draw_recorded_noise(name: str, sample_count: int, rng: np.random.Generator) -> Floats:
    """Return an excerpt of `bw` (baseline wander), `em` (electrode motion) or `ma` (muscle)."""
    channels = _load_recorded_noise(name)
    channel = channels[rng.integers(len(channels))]
    start = rng.integers(len(channel))
    excerpt = channel.take(np.arange(start, start + sample_count), mode="wrap")
    return excerpt[:: 1 if rng.random() < 0.7 else -1] * (1 if rng.random() < 0.5 else -1)


def draw_interference(sample_count: int, rng: np.random.Generator) -> Floats:
    """Return additive noise of a random kind, with an SD of about 1."""
    kind = rng.choice(["em", "ma", "bw", "coloured", "pops"], p=[0.4, 0.25, 0.13, 0.12, 0.1])
    if kind == "coloured":
        return _draw_colored_noise(sample_count, rng)
    if kind == "pops":
        return _draw_electrode_pops(sample_count, rng)
    return draw_recorded_noise(kind, sample_count, rng)


def draw_non_ecg(sample_count: int, rng: np.random.Generator) -> Floats:
    """Return the signal of a loose lead or a non-ECG channel, with an SD of about 1."""
    if rng.random() < 0.7:
        return draw_interference(sample_count, rng) + 0.02 * _draw_colored_noise(sample_count, rng)
    clock = np.arange(sample_count) / FS
    kind = rng.choice(["tone", "square", "pulse", "quantization"])
    if kind == "tone":
        signal = np.sin(2 * np.pi * draw_log_uniform(0.1, 45, rng) * clock)
    elif kind == "square":
        signal = (clock * rng.uniform(0.3, 3) % 1 < rng.uniform(0.1, 0.5)).astype(float)
    elif kind == "pulse":
        phase = (
            2
            * np.pi
            * np.cumsum(
                rng.uniform(0.7, 2) + 0.3 * compute_running_mean(rng.normal(size=sample_count), FS)
            )
            / FS
        )
        signal = np.sin(phase) + rng.uniform(0.2, 0.5) * np.sin(2 * phase + rng.normal(0, 0.5))
    else:
        signal = np.round(rng.normal(0, rng.uniform(0.2, 0.6), sample_count))
    signal = signal / (signal.std() + 1e-6) + rng.uniform(0, 0.3) ** 2 * _draw_colored_noise(
        sample_count, rng
    )
    return np.asarray(signal.astype(np.float32))


def draw_burst_envelope(sample_count: int, rng: np.random.Generator) -> Floats:
    """Return an envelope that is 1 for a few seconds at a time, and otherwise 0."""
    clock = np.arange(sample_count)
    knots = np.arange(-rng.integers(FS), sample_count + 8 * FS, FS * rng.uniform(1, 6))
    level = np.interp(clock, knots, rng.normal(rng.uniform(-1, 0.3), 1, len(knots)))
    return (level * 5).clip(0, 1).astype(np.float32)


def add_transient_artifacts(
    signal: Floats, amplitudes: Floats, rng: np.random.Generator
) -> tuple[Floats, Bools]:
    """Return (leads, time) with brief artefacts above the QRS `amplitudes`, and where they mask it.

    A shared electrode or a movement affects all leads at once, so it resembles a beat.
    """
    signal, is_masked = signal.copy(), np.zeros(signal.shape, bool)
    lead_count, sample_count = signal.shape
    kind = rng.choice(["chatter", "motion", "saturation"], p=[0.4, 0.45, 0.15])
    is_affected = np.ones(lead_count, bool) if rng.random() < 0.65 else rng.random(lead_count) < 0.6
    rate_hz = 0.04 if kind == "saturation" else rng.uniform(0.04, 0.35)
    for start in rng.integers(sample_count, size=1 + rng.poisson(sample_count / FS * rate_hz)):
        max_length_s = 6 if kind == "saturation" else 1.6
        length = min(int(FS * max_length_s * np.exp(rng.uniform(-2.3, 0))), sample_count - start)
        span, clock = slice(start, start + length), np.arange(sample_count - start)
        heights = (
            amplitudes * rng.choice([-1, 1], amplitudes.shape) * rng.uniform(1, 5, amplitudes.shape)
        )[is_affected]
        if kind == "motion":
            burst = draw_recorded_noise(rng.choice(["em", "ma"]), length, rng) * np.hanning(length)
            signal[is_affected, span] += 0.4 * heights * burst
            continue
        if kind == "chatter":  # from rail to rail
            flips = np.cumsum(rng.random(length) < rng.uniform(0.03, 0.3)) % 2
            wave = flips - rng.uniform(0.2, 1) + rng.normal(0, rng.uniform(0, 0.3), length)
        else:  # the amplifier is driven to its rail, and drifts back
            decay = np.exp(-clock / (FS * rng.uniform(0.3, 2))) * (1 - np.exp(-clock / 8))
            signal[is_affected, start + length :] += heights * decay[length:]
            wave = decay[:length] + rng.normal(0, 0.002, length)
        signal[is_affected, span] = signal[is_affected, start, None] + heights * wave
        is_masked[is_affected, span] = True
    return signal, is_masked


def _draw_colored_noise(sample_count: int, rng: np.random.Generator) -> Floats:
    noise = rng.standard_normal(sample_count, np.float32)
    for _ in range(rng.integers(3)):
        noise = compute_running_mean(noise, int(rng.integers(2, 12)))
    return np.asarray(noise / noise.std())


def _draw_electrode_pops(sample_count: int, rng: np.random.Generator) -> Floats:
    """Return decaying steps and spikes, as from a brief loss of electrode contact."""
    impulses = np.zeros(sample_count, np.float32)
    count = rng.poisson(sample_count / FS * rng.uniform(0.05, 0.5)) + 1
    impulses[rng.integers(sample_count, size=count)] = rng.normal(0, 5, count)
    decay = np.exp(-np.arange(2 * FS) / draw_log_uniform(0.3, 40, rng))
    return np.convolve(impulses, decay.astype(np.float32))[:sample_count]
