"""Measure and augment the leads of a strip."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.dsp.running import compute_nanmedian
from ectopy.lab.corpus.strip import FS, Strip


def draw_leads(strip: Strip, count: int, rng: np.random.Generator) -> Strip:
    """Return `count` random leads, sometimes blended to simulate other electrode positions."""
    lead_count = len(strip.signal)
    selected = rng.permutation(lead_count)[:count]
    if lead_count == 12 and count == 1 and rng.random() < 0.25:
        selected[0] = 0  # lead I, which watches record
    signal = strip.signal[selected].astype(np.float32)
    if lead_count > 1 and rng.random() < 0.3:
        others = strip.signal[(selected + rng.integers(1, lead_count)) % lead_count]
        signal += rng.normal(0, 0.5, (count, 1)).astype(np.float32) * others
    return strip.replace_signal(signal)


def measure_qrs_amplitude(strip: Strip) -> Floats:
    """Return (leads, 1): each lead's median peak-to-peak QRS amplitude."""
    if not len(strip.time_s):
        return np.asarray(np.ptp(strip.signal, axis=1, keepdims=True) + 1e-6)
    amplitudes = np.ptp(
        extract_beat_windows(strip.signal, strip.time_s[:: len(strip.time_s) // 32 + 1], 8), axis=2
    )
    return compute_nanmedian(amplitudes)[:, None] + 1e-6


def measure_qrs_width_s(signal: Floats, time_s: Floats) -> float:
    """Return the duration of the middle 80% of the mean beat's spatial path length."""
    beat = extract_beat_windows(signal, time_s, 16).mean(axis=1, dtype=np.float32)
    path = np.cumsum(np.linalg.norm(np.diff(beat, axis=1), axis=0))
    start, end = np.interp([0.1, 0.9], path / path[-1], np.arange(len(path)))
    return float((end - start) / FS)


def extract_beat_windows(signal: Floats, time_s: Floats, half_width: int) -> Floats:
    """Return (leads, beats, 2 * half_width + 1) samples around `time_s`."""
    indices = np.round(time_s * FS).astype(int)[:, None] + np.arange(-half_width, half_width + 1)
    return signal[:, indices.clip(0, signal.shape[1] - 1)]


def center_annotations(strip: Strip) -> Floats:
    """Return each mark's time at the main QRS deflection, since databases differ in this."""
    half_width = 11
    wide = extract_beat_windows(strip.signal, strip.time_s, 2 * half_width)
    windows = wide[..., half_width:-half_width] - compute_nanmedian(wide)[..., None]
    windows /= measure_qrs_amplitude(strip)[..., None]
    weights = (windows**2).sum(axis=0) ** 3 * np.hanning(2 * half_width + 3)[1:-1] + 1e-20
    shift = weights @ np.arange(-half_width, half_width + 1) / weights.sum(axis=1)
    return np.asarray((np.round(strip.time_s * FS) + shift) / FS)


def add_tall_t_waves(strip: Strip, rng: np.random.Generator) -> Strip:
    """Add to each beat a wave of up to one and a half times its QRS."""
    if len(strip.time_s) < 3:
        return strip
    delay_s = rng.uniform(0.22, 0.33) * np.sqrt(np.median(np.diff(strip.time_s)))
    peaks = np.round((strip.time_s + delay_s) * FS).astype(int)
    impulses = np.zeros(strip.signal.shape[1], np.float32)
    impulses[peaks[peaks < len(impulses)]] = 1
    offsets = np.arange(-25, 26) / (rng.uniform(0.033, 0.07) * FS)
    wave = np.exp(-0.5 * np.where(offsets < 0, offsets / 1.25, offsets) ** 2)
    heights = rng.uniform(-1.5, 1.5, (len(strip.signal), 1)) * measure_qrs_amplitude(strip)
    added = heights * np.convolve(impulses, wave, "same")
    return strip.replace_signal(strip.signal + added.astype(np.float32))


def add_gain_drift(strip: Strip, rng: np.random.Generator, spread: float) -> Strip:
    """Modulate each lead's gain, as breathing and posture do. `spread` is its log SD."""
    sample_count = strip.signal.shape[1]
    knots = np.arange(0, sample_count + 1, FS * rng.choice([1.0, 2.0, 8.0]))
    clock = np.arange(sample_count)
    gains = [np.interp(clock, knots, rng.normal(0, spread, len(knots))) for _ in strip.signal]
    level = np.median(strip.signal[:, ::7], axis=1, keepdims=True)
    return strip.replace_signal((strip.signal - level) * np.exp(np.array(gains, np.float32)))
