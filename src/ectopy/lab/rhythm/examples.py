"""Ten-second training examples, with the targets of the QRS detector and the rhythm network."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from ectopy.beats.detection import FRAME_S, FRAME_SAMPLES, NOISE_FRAMES, build_network_inputs
from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.spans import is_inside
from ectopy.lab.corpus import noise
from ectopy.lab.corpus.leads import (
    add_gain_drift,
    add_tall_t_waves,
    center_annotations,
    draw_leads,
    extract_beat_windows,
    measure_qrs_amplitude,
)
from ectopy.lab.corpus.strip import FS, UNKNOWN, Q, Strip, V
from ectopy.lab.corpus.templates import HALF_WIDTH, extract_templates
from ectopy.lab.loop import Batch
from ectopy.lab.rhythm import labels
from ectopy.lab.rhythm.augmentation import (
    MAX_READABLE_NOISE,
    MIN_UNREADABLE_NOISE,
    change_gain,
    corrupt_signal,
)
from ectopy.lab.rhythm.labels import RhythmStrip, build_unmarked_strip, label_uniformly
from ectopy.lab.rhythm.sources import Sources
from ectopy.lab.rhythm.synthesis import (
    MIN_P_TO_NOISE,
    cut_beats,
    draw_narrowband_noise,
    synthesize_strip,
)
from ectopy.quality.defects import CELLS_PER_S
from ectopy.quality.preprocessing import BLOCK_SAMPLES, MODEL_FS

EXAMPLE_S = 10
EXCERPT_S = 30
LEAD_SLOTS = 4  # an example with fewer leads is padded with unusable ones
FRAMES_PER_S = MODEL_FS // FRAME_SAMPLES
# A P wave is visible if it exceeds this fraction of the QRS.
MIN_P_FRACTION = 0.025
MIN_QRS_AMPLITUDE_MV = 0.001
# Noise RMS, as a fraction of the QRS, that hides a live baseline, and that hides atrial waves.
MAX_BASELINE_NOISE, MAX_ATRIAL_NOISE = 0.05, 0.08
MAX_WIDTH_SPEED_CHANGE = 0.15  # a larger change of speed invalidates the QRS width label
# Under this fraction of the QRS amplitude, the input scale comes from P waves or from noise.
MAX_RESCALED_FRACTION = 0.45

# The relative number of excerpts from each group. A 30 s excerpt gives three examples.
GROUP_WEIGHTS = {
    "holter": 9,
    "wearable": 5,
    "noisy": 2,
    "ventricular run": 2,
    "supraventricular": 1.2,
    "long interval": 2.5,
    "resting": 12,
    "confusable": 14,
    "sinus tachycardia": 4,
    "flutter": 3.5,
    "holter flutter": 0.8,
    "svt": 1.5,
    "av block": 1.2,
    "ventricular arrhythmia": 10,
    "resuscitation": 3,
    "intensive care": 4,
    "true alarm": 3.5,
    "false alarm": 5,
    "synthetic": 28,
    "cut holter": 4,
    "cut resting": 6,
    "narrowband": 0.7,
    "noise": 2.5,
}
_SOURCE_GROUPS = {
    "synthetic": "sinus",
    "cut resting": "sinus",
    "cut holter": "holter",
    "narrowband": "holter",
    "noise": "holter",
}


def draw_examples(sources: Sources, count: int, rng: Generator) -> Batch:
    """Return `count` examples, stacked along the first axis. Empty groups are skipped."""
    groups = [group for group in GROUP_WEIGHTS if sources.get(_SOURCE_GROUPS.get(group, group))]
    weights = np.array([GROUP_WEIGHTS[group] for group in groups])
    parts: list[Batch] = []
    total = 0
    while total < count:
        for index in rng.choice(len(groups), 16, p=weights / weights.sum()):
            if drawn := _draw_excerpt(sources, groups[index], rng):
                parts.append(_build_examples(*drawn, rng))
                total += len(parts[-1]["fold"])
    return {name: np.concatenate([part[name] for part in parts])[:count] for name in parts[0]}


def _draw_excerpt(sources: Sources, group: str, rng: Generator) -> tuple[RhythmStrip, float] | None:
    """Return an excerpt with up to `LEAD_SLOTS` leads, and the speed at which to play it."""
    candidates = sources[_SOURCE_GROUPS.get(group, group)]
    source = candidates[rng.integers(len(candidates))]
    record = source.record
    lead_count = int(rng.choice([1, 2, LEAD_SLOTS], p=[0.35, 0.4, 0.25]))
    lead_count = min(lead_count, len(record.strip.signal))
    if group == "synthetic":
        synthetic = _draw_synthetic_strip(sources, record, lead_count, rng)
        return (synthetic, 1.0) if synthetic else None
    if group in ("narrowband", "noise"):
        shape = (lead_count, 2 * EXAMPLE_S * FS)
        is_vf = group == "narrowband"
        signal = (
            draw_narrowband_noise(shape, rng)
            if is_vf
            else np.stack([noise.draw_non_ecg(shape[1], rng) for _ in range(lead_count)])
        )
        strip = build_unmarked_strip(group, signal)
        if not is_vf:
            strip = replace(strip, unmarked=np.empty((0, 2)))
        return label_uniformly(strip, labels.VF if is_vf else labels.NOISE), 1.0

    duration_s = record.strip.duration_s
    spread = 0.17 if group in ("holter", "wearable", "noisy", "ventricular arrhythmia") else 0.09
    speed = float(np.exp(rng.normal(0.01, spread)).clip(0.65, 1.7)) if rng.random() < 0.65 else 1.0
    if group == "ventricular arrhythmia":  # its labels depend on the rate
        speed = float(np.clip(speed, 0.72, 1.2))
    speed = min(speed, duration_s / EXAMPLE_S)
    is_focused = source.end_s - source.start_s < EXAMPLE_S
    length_s = min((2 * EXAMPLE_S if is_focused else EXCERPT_S) * speed, duration_s)
    length_s = EXAMPLE_S * speed * int(length_s / (EXAMPLE_S * speed) + 1e-6)
    center_s = rng.uniform(source.start_s, min(source.end_s, duration_s)) + rng.uniform(-3, 3)
    record = record.crop_time(center_s - length_s / 2, length_s)
    strip = draw_leads(record.strip, lead_count, rng)
    if group == "ventricular arrhythmia" and rng.random() < 0.3:
        # Few patients have such episodes. A phase shift of all frequencies gives another waveform.
        spectrum = np.fft.rfft(strip.signal - strip.signal.mean(axis=1, keepdims=True))
        spectrum *= np.exp(1j * rng.uniform(-1, 1, (lead_count, 1)))
        strip = strip.replace_signal(
            np.fft.irfft(spectrum, strip.signal.shape[1]).astype(np.float32)
        )
    record = replace(record, strip=strip)
    return (cut_beats(record, rng) if group.startswith("cut") else record), speed


def _draw_synthetic_strip(
    sources: Sources, patient: RhythmStrip, lead_count: int, rng: Generator
) -> RhythmStrip | None:
    waves = extract_templates(draw_leads(patient.strip, lead_count, rng))
    if not waves:
        return None
    ventricular, paced = (
        _draw_donor_beat(sources, group, label, lead_count, rng)
        for group, label in (("ventricular donor", V), ("paced donor", Q))
    )
    if ventricular is None or paced is None:
        return None
    return synthesize_strip(
        waves, {"ventricular": ventricular, "paced": paced}, int(patient.wide.max()), EXCERPT_S, rng
    )


def _draw_donor_beat(
    sources: Sources, group: str, label: int, lead_count: int, rng: Generator
) -> Floats | None:
    """Return a (leads, time) beat of `label` that begins and ends at zero, if there is one."""
    for index in rng.integers(len(sources[group]), size=4) if sources.get(group) else ():
        strip = sources[group][index].record.strip
        next_rr_s = np.diff(strip.time_s, append=strip.duration_s)
        candidates_s = strip.time_s[(strip.label == label) & (next_rr_s > 0.65)]
        if len(candidates_s):
            signal = draw_leads(strip, lead_count, rng).signal
            window = extract_beat_windows(signal, rng.choice(candidates_s, 1), HALF_WIDTH)[:, 0]
            beat, span = np.zeros_like(window), slice(HALF_WIDTH - 13, HALF_WIDTH + 49)
            part = window[:, span]
            beat[:, span] = part - np.linspace(part[:, 0], part[:, -1], part.shape[1], axis=1)
            return beat
    return None


def _measure_amplitude(strip: Strip) -> Floats:
    """Return each lead's (leads, 1) QRS amplitude, or the median range of 2 s without beats."""
    if len(strip.time_s):
        return measure_qrs_amplitude(strip)
    blocks = strip.signal[:, : strip.signal.shape[1] // (2 * FS) * 2 * FS].reshape(
        len(strip.signal), -1, 2 * FS
    )
    return np.asarray(np.median(np.ptp(blocks, axis=2), axis=1, keepdims=True) + 1e-6)


def _compute_offsets(marks_s: Floats, frame_s: Floats, speed: float) -> Floats:
    """Return the distance from each frame to the nearest mark, in frames."""
    marks_s = np.r_[-1e3, np.sort(marks_s), 1e3]
    nearest_s = marks_s[np.searchsorted((marks_s[1:] + marks_s[:-1]) / 2, frame_s)]
    return np.asarray((nearest_s - frame_s) / (FRAME_S * speed))


def _label_peaks(offset: Floats) -> Ints:
    return np.where(np.abs(offset) <= 0.9, 1, np.where(np.abs(offset) < 1.6, UNKNOWN, 0))


def _relax_labels(
    allowed: Ints, noise_fraction: Floats, has_hidden_p: Bools, is_ambiguous: Bools
) -> None:
    """Add to each frame's `allowed` the classes that its noise makes as plausible, in place.

    `is_ambiguous` marks the frames in which a baseline at full scale is all that is left.
    """
    allowed[(allowed & labels.AV_BLOCK != 0) & has_hidden_p] |= labels.OTHER | labels.VENTRICULAR
    is_noisy_baseline = is_ambiguous | (noise_fraction > MAX_BASELINE_NOISE)
    allowed[(allowed == labels.ASYSTOLE) & is_noisy_baseline] |= labels.NOISE
    needs_atrial_waves = allowed & (labels.FLUTTER | labels.AV_BLOCK) != 0
    allowed[needs_atrial_waves & (noise_fraction > MAX_ATRIAL_NOISE)] |= labels.CONDUCTED
    allowed[noise_fraction > MAX_READABLE_NOISE] |= labels.NOISE


def _split_examples(count: int, array: Floats | Ints, per_s: int, dtype: type) -> Floats | Ints:
    """Cut (time,) or (leads, time) `array` into `count` rows, padding leads to `LEAD_SLOTS`."""
    rows = array[..., : count * EXAMPLE_S * per_s].reshape(*array.shape[:-1], count, -1)
    if array.ndim == 1:
        return rows.astype(dtype)
    padded: Floats | Ints = np.zeros((count, LEAD_SLOTS, rows.shape[2]), dtype)
    padded[:, : len(rows)] = rows.swapaxes(0, 1)
    return padded


def _build_examples(record: RhythmStrip, speed: float, rng: Generator) -> Batch:
    """Corrupt and preprocess an excerpt, and cut it into examples with their targets."""
    strip = record.strip
    amplitude = _measure_amplitude(strip)
    # In a flat lead, a QRS has no main deflection on which to center its mark.
    can_center = len(strip.time_s) and amplitude.min() > MIN_QRS_AMPLITUDE_MV
    marks_s = center_annotations(strip) if can_center else strip.time_s
    p_fraction = (
        np.zeros_like(amplitude)
        if record.p_amplitude is None
        else record.p_amplitude[:, None] / amplitude
    )
    is_plain = not (record.allowed & ~(labels.CONDUCTED | labels.NOISE)).any()
    if is_plain and rng.random() < 0.08:
        strip = add_tall_t_waves(strip, rng)
    if rng.random() < 0.2:
        strip = add_gain_drift(strip, rng, rng.uniform(0.1, 0.6))
    has_beats = not (record.allowed & (labels.VF | labels.ASYSTOLE) != 0).any()
    corrupted = corrupt_signal(strip.signal, amplitude, has_beats and len(marks_s) > 0, rng)
    signal = (
        change_gain(corrupted.signal, rng)
        if has_beats and rng.random() < 0.08
        else corrupted.signal
    )
    chunk = strip.replace_signal(signal).preprocess_signal(speed)
    inputs = build_network_inputs(chunk)
    is_usable = inputs["usable"] > 0

    # Each frame's targets are looked up at its time in the strip, before the change of speed.
    frame_s = (np.arange(is_usable.shape[1]) + 0.5) * FRAME_S * speed
    samples = (frame_s * FS).astype(int).clip(0, signal.shape[1] - 1)
    cells = (frame_s * CELLS_PER_S).astype(int).clip(0, len(record.allowed) - 1)
    allowed, noise_fraction = (
        record.allowed[cells].astype(np.int16),
        corrupted.noise_fraction[:, samples],
    )
    is_noise = allowed == labels.NOISE
    is_hidden = (corrupted.is_hidden[:, samples] | ~is_usable).all(axis=0)
    is_unmarked = is_inside(frame_s, strip.unmarked)
    is_p_visible = (p_fraction > MIN_P_FRACTION) & (p_fraction > MIN_P_TO_NOISE * noise_fraction)

    offset = _compute_offsets(marks_s, frame_s, speed)
    qrs = np.where(is_hidden, 0, _label_peaks(offset))
    edge_s = 0.1 if strip.duration_s > EXAMPLE_S else 0.25  # model labels are unsure at the ends
    qrs[is_unmarked | (frame_s < edge_s) | (frame_s > strip.duration_s - edge_s)] = UNKNOWN
    p_wave = np.full(len(frame_s), UNKNOWN)
    if record.p_wave_s is not None:
        p_offset = _compute_offsets(record.p_wave_s, frame_s, speed)
        p_wave = np.where(is_p_visible.any(axis=0), _label_peaks(p_offset), UNKNOWN)
        is_p_visible &= np.abs(p_offset) < FRAMES_PER_S

    scale = chunk.scale.repeat(BLOCK_SAMPLES // FRAME_SAMPLES, axis=1)
    is_rescaled = (scale < MAX_RESCALED_FRACTION * amplitude) | (len(marks_s) == 0)
    is_ambiguous = (allowed & labels.ASYSTOLE != 0) & is_rescaled & ~is_p_visible
    is_clean = (
        (noise_fraction < MAX_READABLE_NOISE) & ~is_inside(frame_s, strip.noisy) & ~is_ambiguous
    )
    noisy = np.where(
        (noise_fraction > MIN_UNREADABLE_NOISE) | is_noise, 1, np.where(is_clean, 0, UNKNOWN)
    )
    noisy[is_unmarked | ~is_usable] = UNKNOWN

    lowest_noise = np.where(is_usable, noise_fraction, np.inf).min(axis=0)
    has_hidden_p = np.asarray(~is_p_visible.any(axis=0) & (record.p_amplitude is not None))
    _relax_labels(allowed, lowest_noise, has_hidden_p, is_ambiguous.all(axis=0))
    allowed[is_hidden] = labels.NOISE
    allowed[~is_usable.any(axis=0)] = labels.ANY
    has_width = (lowest_noise < MAX_READABLE_NOISE) & (abs(speed - 1) < MAX_WIDTH_SPEED_CHANGE)
    wide = np.where(has_width, record.wide[cells], UNKNOWN)

    count = max(int(strip.duration_s / speed / EXAMPLE_S + 1e-3), 1)
    split_examples = partial(_split_examples, count)
    early, late = (slice(FRAMES_PER_S * eighths // 8, None, FRAMES_PER_S) for eighths in (2, 6))
    is_required = not is_hidden.any() and lowest_noise.max() < MAX_READABLE_NOISE
    return {
        "signal": split_examples(inputs["signal"], MODEL_FS, np.float16),
        "usable": split_examples(inputs["usable"], FRAMES_PER_S, np.int8),
        "qrs": split_examples(qrs, FRAMES_PER_S, np.int8),
        "offset": split_examples(offset.clip(-9, 9), FRAMES_PER_S, np.float16),
        "noisy": split_examples(
            noisy[:, NOISE_FRAMES // 2 :: NOISE_FRAMES], FRAMES_PER_S // NOISE_FRAMES, np.int8
        ),
        "p_wave": split_examples(p_wave, FRAMES_PER_S, np.int8),
        "allowed": split_examples(allowed[early] | allowed[late], 1, np.int16),
        "wide": split_examples(
            np.where(wide[early] == wide[late], wide[early], UNKNOWN), 1, np.int8
        ),
        "required": np.full(count, record.required * is_required, np.int16),
        "fold": np.full(count, record.fold, np.int8),
    }
