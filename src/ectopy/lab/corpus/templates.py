"""Split one patient's beats into their P waves and their QRS and T waves."""

from dataclasses import dataclass, replace

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.lab.corpus.leads import extract_beat_windows
from ectopy.lab.corpus.rhythms import Origin
from ectopy.lab.corpus.strip import FS, F, N, Q, S, Strip, V

HALF_WIDTH = 60  # samples to either side of a mark
SAMPLE_OFFSETS = np.arange(-HALF_WIDTH, HALF_WIDTH + 1, dtype=np.float32)
MIN_SOURCE_RR_S = 0.62  # at shorter intervals, the P wave overlaps the T wave
LABELS = {
    Origin.ATRIAL: S,
    Origin.ABERRANT: S,
    Origin.VENTRICULAR: V,
    Origin.FUSION: F,
    Origin.PACED: Q,
    Origin.PACED_FUSION: Q,
}


@dataclass(frozen=True)
class WaveTemplates:
    """Each wave is (examples, leads, 2 * HALF_WIDTH + 1), and zero outside its own segment."""

    p: Floats
    qrst: Floats
    wide: dict[Origin, Floats]
    rr_s: float
    noise: Floats
    af_donor: Strip | None = None  # another patient's AF, in the same leads

    def average_examples(self) -> "WaveTemplates":
        """Return the waves of a patient simulator: identical beats, and no noise."""
        p, qrst = (waves.mean(axis=0, keepdims=True) for waves in (self.p, self.qrst))
        wide = {origin: waves[:1] for origin, waves in self.wide.items()}
        return replace(self, p=p, qrst=qrst, wide=wide, noise=0 * self.noise)


def extract_templates(strip: Strip) -> WaveTemplates | None:
    """Return the waves of the regular sinus beats, or None if there are fewer than three."""
    if len(strip.time_s) < 6:
        return None
    rr_s = np.diff(strip.time_s, prepend=np.nan)
    after_s = np.append(rr_s[1:], np.nan)
    sinus = (strip.label == N) & (strip.af == 0)
    sinus &= np.roll(sinus, 1) & (np.minimum(rr_s, after_s) >= MIN_SOURCE_RR_S)
    if sinus.sum() < 3:
        return None
    median_rr_s = float(np.median(rr_s[sinus]))
    sinus &= np.minimum(rr_s, after_s) >= 0.9 * median_rr_s
    if sinus.sum() < 3:
        return None
    beats = extract_beat_windows(strip.signal, strip.time_s[sinus], HALF_WIDTH).transpose(1, 0, 2)
    speed = np.linalg.norm(np.diff(beats.mean(axis=0), axis=1), axis=0)
    is_flat = np.maximum(speed[:-1], speed[1:]) < 0.12 * speed.max()
    onset = next((offset for offset in range(-3, -12, -1) if is_flat[HALF_WIDTH + offset - 2]), -12)
    p_start = -round(min(0.32, 0.4 * median_rr_s) * FS)
    t_end = min(round(median_rr_s * FS) + p_start, HALF_WIDTH)
    # Noise inside the waves but not between them would identify synthetic strips.
    residual = beats - np.median(beats, axis=0)
    noise = _isolate_segment(residual, p_start, onset)[
        ..., HALF_WIDTH + p_start : HALF_WIDTH + onset
    ].std(axis=(0, 2))
    beats = beats - 0.6 * residual
    wide = extract_wide_beats(strip, Origin.VENTRICULAR)
    return WaveTemplates(
        _isolate_segment(beats, p_start, onset),
        _isolate_segment(beats, onset, t_end),
        wide,
        median_rr_s,
        noise,
    )


def extract_wide_beats(strip: Strip, origin: Origin) -> dict[Origin, Floats]:
    """Return the beats of `origin` that overlap no neighbor, or an empty dict."""
    rr_s = np.diff(strip.time_s, prepend=np.nan)
    is_isolated = (strip.label == LABELS.get(origin, N)) & (rr_s > 0.42)
    is_isolated &= np.append(rr_s[1:], np.nan) > 0.65
    beats = extract_beat_windows(strip.signal, strip.time_s[is_isolated], HALF_WIDTH).transpose(
        1, 0, 2
    )
    return {origin: _isolate_segment(beats, -12, 48)} if is_isolated.any() else {}


def warp_waves(waves: Floats, clock: Floats) -> Floats:
    """Resample (beats, leads, time) at `clock`: offsets from the mark, shared or per beat."""
    position = np.broadcast_to(clock + HALF_WIDTH, (len(waves), len(SAMPLE_OFFSETS))).clip(
        0, 2 * HALF_WIDTH - 1e-3
    )
    floor = position.astype(int)[:, None]
    fraction = (position[:, None] - floor).astype(np.float32)
    index = floor + len(SAMPLE_OFFSETS) * np.arange(waves[..., 0].size).reshape(*waves.shape[:2], 1)
    return np.asarray(waves.take(index) * (1 - fraction) + waves.take(index + 1) * fraction)


def draw_examples(examples: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return `count` rows of `examples`, drawn with replacement."""
    return examples[rng.integers(len(examples), size=count)]


def measure_mean_amplitude(examples: Floats) -> Floats:
    """Return (leads, 1): the peak-to-peak amplitude of the examples' mean."""
    return np.asarray(np.ptp(examples.mean(axis=0), axis=1, keepdims=True))


def draw_variations(examples: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return `count` Gaussian deviations from the examples' mean, with their covariance."""
    weights = rng.standard_normal((count, len(examples)), np.float32) / len(examples) ** 0.5
    deviations = (examples - examples.mean(axis=0)) * rng.uniform(0.6, 2)
    return np.asarray(np.tensordot(weights, deviations, 1))


def _isolate_segment(beats: Floats, start: int, end: int) -> Floats:
    """Return the offsets `start` to `end`, detrended to zero at both, and zero elsewhere."""
    segment = beats[..., HALF_WIDTH + start : HALF_WIDTH + end + 1]
    result = np.zeros_like(beats)
    line = np.linspace(segment[..., 0], segment[..., -1], segment.shape[-1], axis=-1)
    result[..., HALF_WIDTH + start : HALF_WIDTH + end + 1] = segment - line
    return result
