"""Training examples: real and synthetic signals, resampled, spliced and with added noise."""

import numpy as np
from numpy.random import Generator

from ectopy.core.arrays import Floats
from ectopy.datasets.rhythm_records import FOLD_COUNT
from ectopy.lab.corpus.noise import draw_log_uniform
from ectopy.lab.loop import Batch
from ectopy.lab.vf.signals import IS_BEATS, IS_NOISE, IS_VF, LabeledSignal, SignalCorpus
from ectopy.quality.defects import CELLS_PER_S
from ectopy.quality.preprocessing import CELL_SAMPLES, MODEL_FS, preprocess_chunk

EXAMPLE_S = 20
SAMPLE_COUNT, CELL_COUNT = EXAMPLE_S * MODEL_FS, EXAMPLE_S * CELLS_PER_S
TIME_S = np.arange(SAMPLE_COUNT) / MODEL_FS

# Each group's fraction of the examples, and its minimum and maximum playback speed.
GROUPS = {
    "vf": (0.32, 0.7, 1.4),
    "cudb": (0.09, 0.8, 1.2),
    "holter": (0.06, 0.8, 1.7),
    "v run": (0.09, 0.8, 1.15),
    "noisy": (0.07, 0.8, 1.5),
    "resting": (0.05, 0.85, 1.3),
    "confusable": (0.1, 0.85, 1.25),
    "noise": (0.09, 0.7, 1.5),
    "tachycardia": (0.07, 1, 1),
    "artificial": (0.09, 1, 1),
}
_GROUP_NAMES, _CUMULATIVE_FRACTIONS = (
    list(GROUPS),
    np.cumsum([fraction for fraction, _, _ in GROUPS.values()]),
)


def draw_batch(corpus: SignalCorpus, size: int, rng: Generator) -> Batch:
    """Return (size, time) `signal` and (size, seconds) `label`. A row uses one `fold` alone."""
    fold = np.arange(size) % FOLD_COUNT
    rows = [_draw_example(corpus, row_fold, rng) for row_fold in fold.tolist()]
    chunk = preprocess_chunk(np.stack([row.signal for row in rows], axis=1), MODEL_FS)
    label = np.stack([row.label for row in rows])
    label = np.where(chunk.usable, label, label & IS_VF | IS_NOISE)
    by_second = np.bitwise_or.reduce(label.reshape(size, EXAMPLE_S, CELLS_PER_S), axis=2)
    return {"signal": chunk.compute_scaled_signal(), "label": by_second, "fold": fold}


def _draw_example(corpus: SignalCorpus, fold: int, rng: Generator) -> LabeledSignal:
    source = _draw_source(corpus, fold, rng)
    signal, label = source.signal, source.label
    if rng.random() < 0.25:
        other, (first, last) = (
            _draw_source(corpus, fold, rng),
            np.sort(rng.integers(-20, CELL_COUNT + 20, 2)),
        )
        cells = (np.arange(CELL_COUNT) >= first) & (np.arange(CELL_COUNT) < last)
        signal = np.where(
            cells.repeat(CELL_SAMPLES), other.signal * draw_log_uniform(0.25, 2.5, rng), signal
        )
        label = np.where(cells, other.label, label)
    variate = rng.random()
    if variate < 0.3:
        noise = (
            _draw_excerpt(corpus, "noise", fold, rng).signal
            if variate < 0.2
            else _draw_non_ecg(rng)
        )
        level = draw_log_uniform(0.05, 0.7 if (label & IS_VF).any() else 2.5, rng)
        signal = signal + level * noise
        label = label | IS_NOISE * (level > 0.5)
    elif variate < 0.42 and not (label & IS_VF).any() and (label == IS_BEATS).any():
        # Tremor, or the waves of atrial flutter or fibrillation, between the beats.
        level = draw_log_uniform(0.1, 0.8, rng)
        signal = signal + level * _draw_periodic_wave(rng, rng.uniform(3, 8), rng.uniform(0, 0.2))
    if rng.random() < 0.3:  # recorders differ in their filters
        signal = np.convolve(signal, [side := rng.uniform(-0.3, 0.5), 1, side], "same")
    if rng.random() < 0.15:  # a short strip, or a gap
        first = rng.integers(SAMPLE_COUNT // 3, SAMPLE_COUNT)
        signal = signal.copy()
        signal[first : first + rng.choice([MODEL_FS // 4, MODEL_FS, SAMPLE_COUNT])] = np.nan
    return LabeledSignal(signal, label)


def _draw_source(corpus: SignalCorpus, fold: int, rng: Generator) -> LabeledSignal:
    group = _GROUP_NAMES[
        np.searchsorted(_CUMULATIVE_FRACTIONS, rng.random() * _CUMULATIVE_FRACTIONS[-1])
    ]
    if group == "tachycardia":
        beats = corpus.beats[fold]
        return LabeledSignal(
            _synthesize_tachycardia(beats[rng.integers(len(beats))], rng),
            np.full(CELL_COUNT, IS_BEATS),
        )
    if group == "artificial":
        return LabeledSignal(_draw_non_ecg(rng), np.full(CELL_COUNT, IS_NOISE))
    source = _draw_excerpt(corpus, group, fold, rng)
    if group == "vf" and rng.random() < 0.5:
        # There are few patients with VF. A phase shift or a second wavefront adds variety.
        shifted = np.fft.irfft(np.fft.rfft(source.signal) * np.exp(1j * rng.uniform(0, np.pi)))
        other = _draw_excerpt(corpus, group, fold, rng)
        is_both_vf = (source.label & other.label == IS_VF).repeat(CELL_SAMPLES)
        source = LabeledSignal(
            shifted + is_both_vf * rng.uniform(0, 0.8) * other.signal, source.label
        )
    return source


def _draw_excerpt(corpus: SignalCorpus, group: str, fold: int, rng: Generator) -> LabeledSignal:
    """Return an excerpt at a random speed. A source that is too short is repeated."""
    sources = corpus.signals[group, fold]
    source = sources[rng.integers(len(sources))]
    speed = draw_log_uniform(*GROUPS[group][1:], rng) if rng.random() < 0.75 else 1.0
    start = rng.integers(max(len(source.signal) - round(SAMPLE_COUNT * speed), MODEL_FS))
    position = (start + speed * np.arange(SAMPLE_COUNT)) % (len(source.signal) - 1)
    previous = position.astype(int)
    slope = source.signal[previous + 1] - source.signal[previous]
    return LabeledSignal(
        source.signal[previous] + (position - previous) * slope,
        source.label[previous[::CELL_SAMPLES] // CELL_SAMPLES],
    )


def _synthesize_tachycardia(beat: Floats, rng: Generator) -> Floats:
    """Repeat `beat` at 130 to 250 bpm, regularly or as in AF. Only its T wave is compressed."""
    qrs_end = len(beat) // 3
    is_wide = np.abs(beat[:qrs_end]).sum() > 0.09 * MODEL_FS * np.abs(beat).max()
    rr_s = 60 / rng.uniform(130, 180 if is_wide else 250)
    t_wave = np.arange(qrs_end, len(beat) - 1, (0.8 / rr_s) ** 0.5)
    shape = np.interp(np.append(np.arange(qrs_end), t_wave), np.arange(len(beat)), beat)
    shape -= np.linspace(shape[0], shape[-1], len(shape))
    shape[qrs_end:] *= np.linspace(1, rng.uniform(0.7, 2), len(t_wave))
    intervals = rr_s * np.exp(rng.normal(0, rng.choice([0.01, 0.15]), 5 * EXAMPLE_S))
    pulses = np.bincount(
        (np.cumsum(intervals) * MODEL_FS).astype(int), minlength=SAMPLE_COUNT + MODEL_FS
    )
    return np.convolve(pulses, shape)[MODEL_FS : MODEL_FS + SAMPLE_COUNT] + rng.normal(
        0, 0.005, SAMPLE_COUNT
    )


def _draw_non_ecg(rng: Generator) -> Floats:
    """Return a signal that is no ECG. None is a sine of 3 to 9 Hz, which would be flutter."""
    match rng.integers(8):
        case 0 | 1:  # breathing, a pulse wave, steps
            signal = _draw_periodic_wave(rng, rng.uniform(0.15, 2.7), rng.uniform(0, 0.1))
        case 2:  # hum, its aliases, alpha waves
            signal = _draw_periodic_wave(
                rng, draw_log_uniform(9.5, 44, rng), rng.choice([0, 0.1]), harmonics=1
            )
        case 3 | 4:  # a calibration signal, as a sum of the harmonics that this rate can hold
            per_s = rng.choice([draw_log_uniform(0.3, 10, rng), rng.uniform(2, 10)])
            odd = np.arange(1, 44 / per_s, 2)[:, None]
            signal = (np.sin(2 * np.pi * per_s * odd * (TIME_S + rng.random())) / odd).sum(axis=0)
        case 5:  # intermittent electrode contact
            impulses = rng.normal(size=SAMPLE_COUNT) * (
                rng.random(SAMPLE_COUNT) < draw_log_uniform(0.5, 10, rng) / MODEL_FS
            )
            signal = np.convolve(
                impulses, np.exp(-np.arange(MODEL_FS) / draw_log_uniform(2, 40, rng)), "same"
            )
        case _:  # noise of any colour, through any recorder's filters
            frequency_hz = np.fft.rfftfreq(SAMPLE_COUNT, 1 / MODEL_FS) + 0.05
            gain = frequency_hz ** rng.uniform(-1.6, 0.3) / (
                1 + (frequency_hz / draw_log_uniform(10, 80, rng)) ** 4
            )
            gain *= frequency_hz / np.hypot(frequency_hz, draw_log_uniform(0.05, 1.5, rng))
            signal = np.fft.irfft(np.fft.rfft(rng.normal(size=SAMPLE_COUNT)) * gain)
    signal = signal / (4 * signal.std() + 1e-9)
    return np.asarray(signal + rng.normal(0, draw_log_uniform(0.001, 0.1, rng), SAMPLE_COUNT))


def _draw_periodic_wave(
    rng: Generator, frequency_hz: float, jitter: float, harmonics: int = 3
) -> Floats:
    """Return a periodic wave, about 1 from peak to peak, whose rate and amplitude vary."""
    rate, size = (
        1 + np.interp(TIME_S, range(EXAMPLE_S), rng.normal(0, jitter, EXAMPLE_S)) for _ in "ab"
    )
    phase = 2 * np.pi * frequency_hz * np.cumsum(rate) / MODEL_FS
    decay = rng.uniform(0, 0.6)
    waves = (decay**k * np.sin((k + 1) * phase + rng.uniform(0, 7)) for k in range(harmonics))
    return np.asarray(size * sum(waves) / 2)
