"""The atrial part of a synthetic rhythm: P waves of several foci, and the waves of AF."""

from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.lab.corpus.fibrillation import extract_fibrillation_waves
from ectopy.lab.corpus.noise import compute_running_mean, draw_log_uniform
from ectopy.lab.corpus.rhythms import Origin, Rhythm
from ectopy.lab.corpus.strip import FS
from ectopy.lab.corpus.templates import (
    SAMPLE_OFFSETS,
    WaveTemplates,
    draw_examples,
    draw_variations,
    measure_mean_amplitude,
    warp_waves,
)

_SINUS = (Origin.SINUS, Origin.BLOCKED_SINUS, Origin.BUNDLE, Origin.FUSION)
_ECTOPIC = (Origin.ATRIAL, Origin.BLOCKED_ATRIAL, Origin.ABERRANT)
_AF_ONSET_SAMPLES = 24  # samples from the first wave of AF to its first beat


@dataclass(frozen=True)
class Atria:
    """One patient's P waves: `sinus` is (leads, time), and `foci` (foci, leads, time)."""

    waves: WaveTemplates
    sinus: Floats
    foci: Floats

    @staticmethod
    def draw_foci(waves: WaveTemplates, rng: np.random.Generator) -> "Atria":
        """Return the sinus P wave of `waves`, with one to three random ectopic foci."""
        sinus = waves.p.mean(axis=0) * (rng.uniform(0.05, 0.7) if rng.random() < 0.25 else 1)
        dissimilarity = rng.choice([0.25, 0.6, 1.0], rng.choice([1, 1, 1, 2, 3]), p=[0.2, 0.3, 0.5])
        foci = [
            _draw_ectopic_p_wave(sinus, each, rng) * (rng.random() > 0.1) for each in dissimilarity
        ]
        return Atria(waves, sinus, np.stack(foci))

    def synthesize_p_waves(self, rhythm: Rhythm, rng: np.random.Generator) -> Floats:
        """Return (impulses, leads, time): each impulse's P wave, relative to its QRS."""
        origin, rr_s = np.array(rhythm.origin), np.array(rhythm.rr_s)
        shapes = draw_variations(self.waves.p, len(origin), rng)
        hidden_in_v = (origin == Origin.VENTRICULAR) & (np.roll(origin, 1) == Origin.SINUS)
        hidden_in_v &= np.less(rhythm.extra_pr_s, -0.04)
        sinus, ectopic = np.isin(origin, _SINUS) | hidden_in_v, np.isin(origin, _ECTOPIC)
        ectopic |= (origin == Origin.AF) & (np.roll(origin, 1) == Origin.SINUS)
        shapes[sinus] += self.sinus
        if rng.random() < 0.3 and sinus.sum() > 4:  # the pacemaker site shifts with the rate
            rate = compute_running_mean(np.log(rr_s[sinus]), 3)
            fraction = np.tanh(np.abs(rate - rng.choice([rate.min(), rate.max()])) / 0.3)
            moved = _draw_ectopic_p_wave(self.sinus, 0.5, rng) - self.sinus
            shapes[sinus] += fraction[:, None, None] * moved
        shapes[ectopic] += draw_examples(self.foci, ectopic.sum(), rng)
        escape_p_waves = [0 * self.sinus, self.sinus, _draw_ectopic_p_wave(self.sinus, 1, rng)]
        if not rhythm.dissociated_pp_s:
            shapes[origin == Origin.ESCAPE] += escape_p_waves[rng.integers(3)]
        first_degree_s = rng.uniform(0, 0.12) * (rng.random() < 0.15) * min(np.median(rr_s), 1)
        return warp_waves(
            shapes, SAMPLE_OFFSETS + FS * (np.array(rhythm.extra_pr_s)[:, None] + first_degree_s)
        )

    def synthesize_dissociated_p_waves(
        self, pp_s: float, sample_count: int, rng: np.random.Generator
    ) -> Floats:
        """Return (leads, time): sinus P waves about `pp_s` apart, as in complete block."""
        intervals = FS * pp_s * np.exp(rng.normal(0, 0.03, int(sample_count / FS / pp_s) + 2))
        positions = (np.cumsum(intervals) - rng.uniform(0, intervals[0])).astype(int)
        impulses = np.bincount(positions, minlength=sample_count)[:sample_count]
        return np.array([np.convolve(impulses, lead, "same") for lead in self.sinus])

    def synthesize_af_waves(
        self,
        rhythm: Rhythm,
        positions: Ints,
        af: Bools,
        sample_count: int,
        rng: np.random.Generator,
    ) -> Floats:
        """Return (leads, time), for impulses at sample `positions`, of which `af` are in AF."""
        origin, clock = np.array(rhythm.origin), np.arange(sample_count)
        is_af_origin = np.isin(origin, (Origin.AF, Origin.FLUTTER))
        flutter_weight = np.interp(
            clock, positions[is_af_origin], origin[is_af_origin] == Origin.FLUTTER
        )
        signal = np.zeros((len(self.sinus), sample_count))
        if Origin.AF in origin:
            signal += (1 - flutter_weight) * self._synthesize_fibrillation(sample_count, rng)
        if Origin.FLUTTER in origin:
            conducted = (positions - FS * np.array(rhythm.extra_pr_s))[origin == Origin.FLUTTER]
            cycles = _compute_flutter_phase(conducted, FS * rhythm.flutter.cycle_s, sample_count)
            signal += flutter_weight * self._synthesize_flutter(cycles, rng)
        # Between two beats of AF, and briefly before the first and after the last.
        following = positions.searchsorted(clock).clip(max=len(af) - 1)
        last = (following - 1).clip(0)
        is_active = af[last] & (af[following] | (clock - positions[last] < rng.integers(35)))
        is_active |= af[following] & (positions[following] - clock < _AF_ONSET_SAMPLES)
        return np.asarray(signal * compute_running_mean(is_active, 6))

    def _synthesize_fibrillation(self, sample_count: int, rng: np.random.Generator) -> Floats:
        if self.waves.af_donor and rng.random() < 0.75:
            real = extract_fibrillation_waves(self.waves.af_donor, sample_count, rng)
            return real * measure_mean_amplitude(self.waves.qrst) * draw_log_uniform(0.6, 2, rng)
        rate, modulation = (
            compute_running_mean(rng.standard_normal(sample_count), 25) * 5 for _ in range(2)
        )
        cycles = np.cumsum(rng.uniform(4.5, 8) + 1.3 * rate, dtype=float) / FS
        amplitude = measure_mean_amplitude(self.waves.p) * draw_log_uniform(0.08, 0.8, rng)
        return np.asarray(_synthesize_harmonics(cycles, amplitude, rng) * (1 + 0.5 * modulation))

    def _synthesize_flutter(self, cycles: Floats, rng: np.random.Generator) -> Floats:
        """Return a sawtooth, or the P waves of a very fast focus."""
        # Regular flutter without visible waves cannot be told from other regular rhythms.
        amplitude = np.maximum(
            measure_mean_amplitude(self.waves.p), 0.07 * measure_mean_amplitude(self.waves.qrst)
        )
        amplitude *= draw_log_uniform(0.6, 2.2, rng)
        if rng.random() < 0.55 or not self.foci[0].any():
            return _synthesize_harmonics(cycles, amplitude, rng)
        impulses = np.diff(np.floor(cycles), append=np.floor(cycles[-1]))
        focus = self.foci[0] * amplitude.max() / np.ptp(self.foci[0])
        return np.array([np.convolve(impulses, lead, "same") for lead in focus])


def _synthesize_harmonics(cycles: Floats, amplitude: Floats, rng: np.random.Generator) -> Floats:
    """Return (leads, time): three harmonics of the phase `cycles`."""
    phase = (2 * np.pi * (cycles % 1 + rng.random(amplitude.shape))).astype(np.float32)
    wave = np.sin(phase)
    for harmonic in (2, 3):
        shift = rng.uniform(0, 2 * np.pi)
        wave += rng.uniform(0, 1.2 / harmonic) * np.sin(harmonic * phase + shift)
    return np.asarray(wave * amplitude * rng.uniform(0.25, 1.1, amplitude.shape))


def _compute_flutter_phase(conducted: Floats, cycle: float, sample_count: int) -> Floats:
    """Return the flutter phase in cycles, which is an integer at each sample of `conducted`."""
    knots = np.r_[
        conducted[0] - sample_count * cycle, conducted, conducted[-1] + sample_count * cycle
    ]
    counts = np.cumsum(np.round(np.diff(knots, prepend=knots[0]) / cycle).clip(1))
    return np.asarray(np.interp(np.arange(sample_count), knots, counts))


def _draw_ectopic_p_wave(sinus_p: Floats, dissimilarity: float, rng: np.random.Generator) -> Floats:
    """Return a P wave with another axis, amplitude, width and PR interval."""
    amplitude = np.ptp(sinus_p, axis=1, keepdims=True)
    peak = SAMPLE_OFFSETS[np.abs(sinus_p).sum(axis=0).argmax()]
    gains = 1 + dissimilarity * rng.uniform(-2, 0.4, amplitude.shape)
    other = np.sin((SAMPLE_OFFSETS - peak) / 3.2 + rng.uniform(0, 2 * np.pi, amplitude.shape))
    other *= (
        np.exp(-0.5 * ((SAMPLE_OFFSETS - peak) / 3.2) ** 2)
        * amplitude
        * dissimilarity
        * rng.uniform(0, 0.7)
    )
    shift, stretch = dissimilarity * rng.uniform(-5, 5), np.exp(dissimilarity * rng.normal(0, 0.15))
    changed = (gains * sinus_p + other).astype(np.float32)
    return np.asarray(
        warp_waves(changed[None], peak + (SAMPLE_OFFSETS - peak - shift) * stretch)[0]
    )
