"""Render synthetic rhythms with real patients' waves, and cut AV block into real sinus rhythm."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ectopy.core.arrays import Floats
from ectopy.datasets.synthetic_blocks import (
    compute_p_onsets,
    find_ventricular_spans,
    replace_by_lines,
)
from ectopy.lab.corpus import noise
from ectopy.lab.corpus.leads import extract_beat_windows, measure_qrs_amplitude
from ectopy.lab.corpus.strip import FS, UNKNOWN, N, Strip
from ectopy.lab.corpus.templates import HALF_WIDTH, WaveTemplates
from ectopy.lab.corpus.ventricles import add_bundle_branch_block
from ectopy.lab.rhythm import labels
from ectopy.lab.rhythm.labels import (
    RhythmStrip,
    build_unmarked_strip,
    label_uniformly,
    select_cells,
)
from ectopy.lab.rhythm.timelines import (
    MIN_ASYSTOLE_S,
    MIN_FIBRILLATION_JITTER,
    Segment,
    Shape,
    draw_segments,
)

OVERSAMPLING = 4  # waves are placed to a quarter of a sample
WAVE_HALF_WIDTH = 80  # samples; a T wave is longer at a slow rate than in its template
_WAVE_OFFSETS = (
    np.arange(-WAVE_HALF_WIDTH * OVERSAMPLING, WAVE_HALF_WIDTH * OVERSAMPLING) / OVERSAMPLING
)
MIN_P_TO_NOISE = 3.0  # a visible P wave's amplitude, as a multiple of the noise RMS
QRS_END = 7  # samples after the mark
LEAD_IN_S = 3  # rendered before the strip starts, so that it starts at any phase
P_WAVE_WINDOW = slice(4, 23)  # of a window of 30 samples to each side of a QRS mark


def synthesize_strip(
    waves: WaveTemplates,
    wide_shapes: dict[Shape, Floats],
    wide: int,
    duration_s: float,
    rng: Generator,
) -> RhythmStrip:
    """Return a synthetic strip.

    Parameters
    ----------
    waves, wide
        One patient's P waves and conducted beats, and the width label of those beats.
    wide_shapes
        (leads, time) ventricular and paced beats, from other patients.
    """
    sinus_p = waves.p.mean(axis=0) * noise.draw_log_uniform(0.55, 1.8, rng)
    conducted = waves.qrst.mean(axis=0) if rng.random() < 0.6 else waves.qrst[0]
    if rng.random() < 0.12:
        conducted, wide = (
            add_bundle_branch_block(conducted[None], rng)[0],
            1 if wide == 1 else UNKNOWN,
        )
    amplitude = np.ptp(conducted, axis=1, keepdims=True)
    shapes = {"conducted": _oversample_wave(conducted)}
    for name, shape in wide_shapes.items():
        gain = amplitude.mean() / (np.ptp(shape, axis=1).mean() + 1e-9)
        shapes[name] = _oversample_wave(shape * gain * noise.draw_log_uniform(0.5, 2.5, rng))
    ectopic_gain = rng.uniform(-1.3, 1.2, amplitude.shape)
    p_shapes = [
        _warp_wave(_oversample_wave(p), _WAVE_OFFSETS) for p in (sinus_p, sinus_p * ectopic_gain)
    ]
    p_peak_s = (np.abs(sinus_p).sum(axis=0).argmax() - HALF_WIDTH) / FS
    spike = (
        _draw_spike(rng)
        * amplitude.mean()
        * noise.draw_log_uniform(0.2, 4, rng)
        * rng.uniform(-1, 1, amplitude.shape)
    )

    sample_count = round(duration_s * FS)
    signal = np.zeros((len(conducted), sample_count), np.float32)
    record = label_uniformly(build_unmarked_strip("synthetic", signal), labels.ANY)
    beat_s, p_wave_s, start_s = [], [], -LEAD_IN_S * rng.uniform(0.5, 1)
    segments = draw_segments(duration_s + LEAD_IN_S, rng)
    for segment, minimum_s in segments:
        times_s = np.r_[segment.qrs_s, segment.sinus_p_s[segment.sinus_p_s < minimum_s]]
        end_s = start_s + (times_s.max() if len(segment.qrs_s) else minimum_s)
        for p_shape, relative_s in zip(
            p_shapes, (segment.sinus_p_s, segment.ectopic_p_s), strict=True
        ):
            absolute_s = start_s + relative_s[relative_s <= end_s - start_s + 1e-6]
            _add_waves(signal, p_shape, absolute_s, rng)
            p_wave_s.append(absolute_s + p_peak_s)
        for name, relative_s in (
            (segment.shape, segment.qrs_s),
            ("ventricular", segment.premature_s),
        ):
            if len(relative_s):
                rr_s = np.diff(np.r_[0, segment.qrs_s]).mean()
                _add_waves(
                    signal,
                    _adapt_to_rate(shapes[name], name, waves.rr_s / rr_s, rng),
                    start_s + relative_s,
                    rng,
                )
                beat_s.append(start_s + relative_s)
        _add_waves(signal, spike, start_s + segment.spike_s[segment.spike_s < end_s - start_s], rng)
        if segment.atrial_cycle_s:
            span = slice(*np.clip([round(start_s * FS), round(end_s * FS)], 0, sample_count))
            size = np.maximum(np.ptp(sinus_p, axis=1, keepdims=True), 0.05 * amplitude)
            signal[:, span] += size * _draw_atrial_waves(segment, signal[:, span].shape, rng)
        _label_segment(record, segment, start_s, end_s, wide)
        start_s = end_s
    _add_background_noise(signal, np.maximum(waves.noise[:, None], 0.002 * amplitude), rng)
    time_s = np.sort(np.concatenate([np.empty(0), *beat_s]))
    time_s = time_s[(time_s > 0) & (time_s < duration_s)]
    label = np.full(len(time_s), UNKNOWN)
    p_amplitude = np.ptp(sinus_p, axis=1)
    strip = Strip("synthetic", signal, time_s, label, label)
    return replace(
        record,
        strip=strip,
        p_wave_s=np.sort(np.concatenate(p_wave_s)),
        p_amplitude=p_amplitude * (p_amplitude > MIN_P_TO_NOISE * waves.noise),
    )


def cut_beats(record: RhythmStrip, rng: Generator) -> RhythmStrip:
    """Remove QRS and T waves from real sinus rhythm, for AV block, or whole beats, for a pause."""
    strip, time_s = record.strip, record.strip.time_s
    is_sinus = (record.allowed == labels.OTHER).all() and (strip.label == N).mean() > 0.75
    if not is_sinus or len(time_s) < 7 or np.diff(time_s).min() < 0.45:
        return record
    first = int(rng.integers(0, len(time_s) // 2)) * (rng.random() < 0.6)
    stop = len(time_s) - 1 if rng.random() < 0.5 else int(rng.integers(first + 3, len(time_s)))
    period = int(rng.choice([1, 2, 3, 4, 7], p=[0.4, 0.35, 0.1, 0.08, 0.07]))
    removed = np.arange(first, stop, period)
    spans_s = find_ventricular_spans(time_s, removed) + rng.uniform([-0.02, -0.02], [0.015, 0.05])
    keeps_p_waves = rng.random() < 0.7
    if not keeps_p_waves:
        spans_s[:, 0] = compute_p_onsets(time_s)[removed]
    signal = replace_by_lines(strip.signal, spans_s * FS)
    amplitude = measure_qrs_amplitude(strip)
    added = np.zeros_like(signal)
    _add_background_noise(added, amplitude * noise.draw_log_uniform(0.003, 0.02, rng), rng)
    signal += added * ((signal != strip.signal) if rng.random() < 0.5 else 1)

    kept = np.delete(np.arange(len(time_s)), removed)
    edges_s = np.r_[-0.5, time_s[kept]]
    block = labels.TWO_TO_ONE if period == 2 else labels.MOBITZ_2
    allowed = record.allowed | block * keeps_p_waves
    for index in np.unique(np.searchsorted(edges_s, time_s[removed])):
        start_s, end_s = edges_s[index - 1 : index + 1]
        if period == 1:
            allowed[select_cells(start_s, end_s)] |= labels.ASYSTOLE | labels.AV_BLOCK
            if end_s - start_s > MIN_ASYSTOLE_S:
                allowed[select_cells(start_s + 0.8, end_s - 0.4)] = labels.ASYSTOLE
        elif keeps_p_waves:
            allowed[select_cells(start_s, end_s)] = block
    p_wave = extract_beat_windows(strip.signal, time_s, 30).mean(axis=1)[:, P_WAVE_WINDOW]
    p_amplitude = np.ptp(
        p_wave - np.linspace(p_wave[:, 0], p_wave[:, -1], p_wave.shape[1], axis=1), axis=1
    )
    strip = replace(
        strip, signal=signal, time_s=time_s[kept], label=strip.label[kept], af=strip.af[kept]
    )
    return replace(record, strip=strip, allowed=allowed, p_amplitude=p_amplitude * keeps_p_waves)


def draw_narrowband_noise(shape: tuple[int, ...], rng: Generator) -> Floats:
    """Return (leads, time) noise of unit RMS around 3.5 to 7.5 Hz, like fibrillation or tremor."""
    frequency_hz = np.fft.rfftfreq(shape[1], 1 / FS)
    gain = np.exp(-(((frequency_hz - rng.uniform(3.5, 7.5)) / rng.uniform(0.3, 1.5)) ** 2))
    waves = np.fft.irfft(
        np.fft.rfft(rng.normal(size=shape)) * (gain + rng.uniform(0, 0.04)), shape[1]
    )
    waves += rng.normal() * waves[:1]
    return np.asarray(waves / (waves.std(axis=1, keepdims=True) + 1e-9), np.float32)


def _label_segment(
    record: RhythmStrip, segment: Segment, start_s: float, end_s: float, wide: int
) -> None:
    # The interval that leads into the segment may belong to either rhythm.
    onset_s = start_s + (segment.qrs_s[0] - 0.15 if len(segment.qrs_s) else 0.8)
    record.allowed[select_cells(onset_s, end_s + 0.2)] = segment.allowed
    if len(segment.qrs_s) and not len(segment.premature_s):
        record.wide[select_cells(onset_s, end_s)] = wide if segment.shape == "conducted" else 1
    if wide == 1 and segment.allowed & (labels.SVT | labels.FLUTTER):
        record.allowed[select_cells(onset_s, end_s + 0.2)] |= labels.VENTRICULAR
    for first_s, last_s, allowed in segment.marks:
        record.allowed[select_cells(start_s + first_s, start_s + last_s)] = allowed


def _oversample_wave(wave: Floats) -> Floats:
    return np.fft.irfft(np.fft.rfft(wave), OVERSAMPLING * wave.shape[1]) * OVERSAMPLING


def _warp_wave(oversampled: Floats, offsets: Floats) -> Floats:
    """Evaluate an oversampled template at `offsets`, in samples from its mark."""
    known = np.arange(oversampled.shape[1]) / OVERSAMPLING - HALF_WIDTH
    return np.array([np.interp(offsets, known, lead, 0, 0) for lead in oversampled], np.float32)


def _adapt_to_rate(oversampled: Floats, shape: Shape, speedup: float, rng: Generator) -> Floats:
    """Shorten or lengthen the T wave for a rate `speedup` times the template's."""
    compression = np.clip(speedup**0.45, 0.78, 2.2) * np.exp(rng.normal(0, 0.06))
    offsets = _WAVE_OFFSETS
    if shape == "ventricular":  # complexes in tachycardia and in a failing heart are wider
        offsets = offsets / rng.uniform(0.95, 1.55)
        compression *= rng.uniform(1, 1.3)
    return _warp_wave(
        oversampled, np.minimum(offsets, QRS_END) + (offsets - QRS_END).clip(0) * compression
    )


def _add_waves(signal: Floats, wave: Floats, times_s: Floats, rng: Generator) -> None:
    """Add an oversampled wave at each of `times_s`, modulated by breathing, in place."""
    phase = times_s[:, None] * rng.uniform(1, 2.2) + rng.uniform(0, 7, len(signal))
    gains = 1 + rng.uniform(0, 0.16) * (np.sin(phase) + rng.normal(0, 0.4, phase.shape))
    starts = np.round((times_s * FS - WAVE_HALF_WIDTH) * OVERSAMPLING).astype(int)
    for start, gain in zip(starts.tolist(), gains[..., None], strict=True):
        first = max(-(-start // OVERSAMPLING), 0)
        samples = wave[:, first * OVERSAMPLING - start :: OVERSAMPLING][
            :, : max(signal.shape[1] - first, 0)
        ]
        signal[:, first : first + samples.shape[1]] += gain * samples


def _draw_spike(rng: Generator) -> Floats:
    """Return a band-limited pacing spike, which may be biphasic or have a polarization tail."""

    def compute_pulse(delay: float) -> Floats:
        offsets = _WAVE_OFFSETS - delay
        return np.asarray(np.sinc(offsets * cutoff) * np.exp(-((offsets / 4) ** 2)))

    cutoff = rng.uniform(0.75, 1)
    spike = compute_pulse(0) - compute_pulse(rng.uniform(0.4, 1)) * rng.random() * (
        rng.random() < 0.3
    )
    tail = (_WAVE_OFFSETS > 0) * np.exp(-np.abs(_WAVE_OFFSETS) / noise.draw_log_uniform(1, 12, rng))
    return np.asarray(spike + tail * rng.uniform(-0.25, 0.15) * (rng.random() < 0.5))


def _draw_atrial_waves(segment: Segment, shape: tuple[int, ...], rng: Generator) -> Floats:
    """Return flutter waves, or fibrillation waves if the segment's cycle length has jitter."""
    lead_count, sample_count = shape
    time_s = np.arange(sample_count) / FS
    knots_s = np.arange(0, sample_count / FS + 0.5, 0.3)
    rate, size = (
        1 + np.interp(time_s, knots_s, rng.normal(0, scale * segment.atrial_jitter, len(knots_s)))
        for scale in (1, 2)
    )
    phase = 2 * np.pi * np.cumsum(rate) / (FS * segment.atrial_cycle_s)
    harmonics = np.arange(1, 5)[:, None]
    weights = (rng.uniform(0.25, 0.75) ** (harmonics.T - 1)) * rng.uniform(
        0.6, 1.2, (lead_count, 4)
    )
    shifts = rng.uniform(0, 7, (lead_count, 1)) * harmonics.T + rng.normal(0, 0.7, (lead_count, 4))
    waves = ((weights * np.exp(1j * shifts)) @ np.exp(1j * harmonics * phase)).real
    level = noise.draw_log_uniform(
        *((0.08, 0.6) if segment.atrial_jitter > MIN_FIBRILLATION_JITTER else (0.22, 1.2)), rng
    )
    return np.asarray(waves * size * level * rng.uniform(0.4, 1, (lead_count, 1)))


def _add_background_noise(signal: Floats, rms: Floats, rng: Generator) -> None:
    """Add the muscle noise, wander and amplifier noise of a good recording, in place."""
    for lead, level in zip(signal, rms[:, 0], strict=True):
        for name in ("ma", "bw"):
            lead += level * rng.uniform(0.1, 1) * noise.draw_recorded_noise(name, len(lead), rng)
        lead += level * rng.uniform(0.05, 0.6) * rng.standard_normal(len(lead), np.float32)
