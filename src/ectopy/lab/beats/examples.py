"""Training blocks for the classifier, found by the QRS detector in augmented strips."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ectopy.beats.detection import CANDIDATE_THRESHOLD, Detection, detect_beats
from ectopy.beats.features import BLOCK_BEATS, build_network_inputs, compute_block_indices
from ectopy.beats.windows import BeatWindows, extract_windows
from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import CLASSES
from ectopy.datasets.databases import get_patient_id
from ectopy.evaluation.ec57 import pair_beats
from ectopy.lab.corpus import noise
from ectopy.lab.corpus.fibrillation import is_donor
from ectopy.lab.corpus.leads import (
    add_gain_drift,
    add_tall_t_waves,
    center_annotations,
    draw_leads,
    measure_qrs_amplitude,
    measure_qrs_width_s,
)
from ectopy.lab.corpus.rhythms import Origin
from ectopy.lab.corpus.simulator import draw_simulator_waves
from ectopy.lab.corpus.strip import FS, UNKNOWN, F, N, Q, S, Strip, V
from ectopy.lab.corpus.synthesis import synthesize_strip
from ectopy.lab.corpus.templates import (
    MIN_SOURCE_RR_S,
    WaveTemplates,
    extract_templates,
    extract_wide_beats,
)
from ectopy.lab.loop import Batch, stack_examples
from ectopy.models import load_bundled_model

Shard: TypeAlias = list[Batch]
"""Stacked blocks: one entry for each combination of beat count and lead count."""

NOT_A_BEAT = len(CLASSES)
BLOCK_LENGTHS = (BLOCK_BEATS, 28, 10, 5)
EDGE_S = 0.3  # unpaired detections this close to an end of a strip have no label
SIMULATOR_FRACTION = 0.05  # of strips that are as clean as a patient simulator's
GRAFT_PROBABILITIES = {Origin.VENTRICULAR: 0.7, Origin.BUNDLE: 0.3, Origin.PACED: 0.1}
WIDE_QRS_S = 0.09  # as `measure_qrs_width_s` measures it
QTDB_VARIABILITY_WEIGHT = 10
# The relative frequency of each kind of strip, where its source is present.
HOLTER_WEIGHTS = {"holter": 1.2, "short_holter": 1.3, "resynthesized_holter": 0.5}
RESTING_WEIGHTS = {"resting": 1.9, "grafted": 4.4, "simulator": 0.45}
SINGLE_LEAD_WEIGHTS = {"single_lead": 1.2}
# The probability of each beat count of a synthetic strip.
SYNTHETIC_BEAT_COUNTS = {7: 0.04, 13: 0.22, 32: 0.16, 148: 0.18, 240: 0.32, 345: 0.08}


@dataclass(frozen=True)
class ExampleSource:
    """Draws labeled blocks from Holters, resting 12-leads and single-lead strips.

    Without `uses_detector`, beats are taken at the reference's marks.
    """

    holters: Sequence[Strip]
    resting: Sequence[Strip] = ()
    single_leads: Sequence[Strip] = ()
    uses_detector: bool = True

    def generate_shard(self, beat_count: int, rng: np.random.Generator) -> Shard:
        """Return new blocks with at least `beat_count` beats in total."""
        groups: dict[tuple[int, ...], list[Batch]] = defaultdict(list)
        while beat_count > 0:
            for block in self._draw_blocks(rng):
                groups[block["usable"].shape].append(block)
                beat_count -= len(block["label"])
        return [stack_examples(blocks) for blocks in groups.values()]

    def _draw_blocks(self, rng: np.random.Generator) -> Iterator[Batch]:
        weights = HOLTER_WEIGHTS.copy() if self.holters else {}
        weights |= RESTING_WEIGHTS if self.resting else {}
        weights |= SINGLE_LEAD_WEIGHTS if self.single_leads else {}
        kind = noise.draw_weighted(weights, rng)
        is_simulated = rng.random() < (0.7 if kind == "simulator" else SIMULATOR_FRACTION)
        strip = self.draw_strip(kind, is_simulated, rng)
        if strip is None:
            return
        strip = _add_white_noise(strip, rng) if is_simulated else _augment_strip(strip, rng)
        speed = float(np.exp(rng.normal(0, 0.1)))
        page, label, af = build_labeled_page(strip, self.uses_detector, speed)
        length = next((length for length in BLOCK_LENGTHS if length <= len(page)), 0)
        if not length:
            return
        blocks = compute_block_indices(len(page))
        if len(blocks) > 1 and blocks[-1, 0] - blocks[-2, 0] < BLOCK_BEATS // 2:
            blocks = blocks[:-1]  # nearly the same beats as the previous block
        inputs = build_network_inputs(page) | {"label": label[blocks], "af": af[blocks]}
        for row in range(len(blocks)):
            start = rng.integers(blocks.shape[1] - length + 1)
            yield _slice_block(inputs, row, slice(start, start + length))

    def draw_strip(self, kind: str, is_simulated: bool, rng: np.random.Generator) -> Strip | None:
        """Return a strip of `kind` without added noise, or None if its source is unsuitable."""
        if kind == "resting":
            strip = _draw_record(self.resting, self._resting_weights, rng)
            return draw_leads(strip, 8 if rng.random() < 0.15 else 2, rng)
        if kind == "single_lead":
            strip = _draw_record(self.single_leads, self._single_lead_weights, rng)
            return strip.draw_excerpt(10 if rng.random() < 0.25 else 60, rng)
        if kind == "grafted":
            waves = self._draw_grafted_waves(rng)
        elif kind == "simulator":
            waves = draw_simulator_waves(rng)
        else:
            beat_count = {
                "holter": int(rng.choice([235, 340, 440, 650])),
                "short_holter": int(rng.choice([6, 11, 12, 13, 34, 34])),
                "resynthesized_holter": 60,
            }[kind]
            lead_count = 1 if rng.random() < (0.6 if kind == "short_holter" else 0.15) else 2
            holter = _draw_record(self.holters, self._holter_weights, rng)
            strip = draw_leads(_draw_excerpt(holter, beat_count, rng), lead_count, rng)
            if kind != "resynthesized_holter":
                return strip
            waves = extract_templates(strip)
            if waves and self._donor_weights[Origin.AF].any():
                donor = _draw_record(self.resting, self._donor_weights[Origin.AF], rng)
                waves = replace(waves, af_donor=draw_leads(donor, len(strip.signal), rng))
        if not waves:
            return None
        waves = waves.average_examples() if is_simulated else waves
        impulse_count = noise.draw_weighted(SYNTHETIC_BEAT_COUNTS, rng)
        return synthesize_strip("synthetic", waves, impulse_count, rng)

    def _draw_grafted_waves(self, rng: np.random.Generator) -> WaveTemplates | None:
        """Return one patient's waves, with other patients' wide beats and AF in the same leads."""
        lead_count, lead_seed = 1 if rng.random() < 0.35 else 2, rng.integers(2**31)

        def draw_donor(origin: Origin) -> Strip:
            strip = _draw_record(self.resting, self._donor_weights[origin], rng)
            return draw_leads(strip, lead_count, np.random.default_rng(lead_seed))

        waves = extract_templates(draw_donor(Origin.SINUS))
        for origin, probability in GRAFT_PROBABILITIES.items():
            if waves and rng.random() < probability and self._donor_weights[origin].any():
                wide = extract_wide_beats(draw_donor(origin), origin)
                waves = replace(waves, wide=wide | waves.wide)
        if waves and self._donor_weights[Origin.AF].any():
            waves = replace(waves, af_donor=draw_donor(Origin.AF))
        return waves

    # All weights below are cumulative.

    @cached_property
    def _is_wide(self) -> Ints:
        """For each resting record, 1 if its N beats are wide: the hard cases of that class."""
        return np.array(
            [
                N in strip.label and measure_qrs_width_s(strip.signal, strip.time_s) > WIDE_QRS_S
                for strip in self.resting
            ],
            int,
        )

    @cached_property
    def _donor_weights(self) -> dict[Origin, Floats]:
        has_v = np.array([V in strip.label for strip in self.resting], int)
        is_slow_sinus = [
            strip.af[0] == 0 and np.median(np.diff(strip.time_s)) > MIN_SOURCE_RR_S
            for strip in self.resting
        ]
        return {
            Origin.SINUS: np.cumsum(is_slow_sinus * (1 + 2 * has_v + 3 * self._is_wide)),
            Origin.VENTRICULAR: np.cumsum(has_v),
            Origin.BUNDLE: np.cumsum(self._is_wide),
            Origin.AF: np.cumsum([is_donor(strip) for strip in self.resting]),
            Origin.PACED: np.cumsum([Q in strip.label for strip in self.resting]),
        }

    @cached_property
    def _holter_weights(self) -> Floats:
        """Patients weigh the same whatever their record count, and more if they have ectopy."""
        beat_counts = np.array([len(strip.label) for strip in self.holters])
        patient_ids = [get_patient_id(strip.name) for strip in self.holters]
        patient = np.unique(patient_ids, return_inverse=True)[1]
        ectopic = np.array([np.isin(strip.label, (S, V, F)).mean() for strip in self.holters])
        # mitdb has the most bundle branch block, fusion and pacing, and the most exact labels.
        is_mitdb = np.array([strip.name.startswith("mitdb") for strip in self.holters])
        # qtdb has the healthy patients, whose varying sinus rate is the main cause of false S.
        variability = [
            QTDB_VARIABILITY_WEIGHT * np.log(np.diff(strip.time_s) + 0.1).std()
            if strip.name.startswith("qtdb")
            else 0
            for strip in self.holters
        ]
        fraction = beat_counts / np.bincount(patient, beat_counts)[patient]
        return np.cumsum(fraction * (0.2 + np.sqrt(ectopic) + variability) * (1 + is_mitdb))

    @cached_property
    def _resting_weights(self) -> Floats:
        weights = [
            1 + 5 * np.isin(strip.label, (S, V, Q)).any() + 2 * (strip.af[0] == 1)
            for strip in self.resting
        ]
        return np.cumsum(weights + 3.0 * self._is_wide)

    @cached_property
    def _single_lead_weights(self) -> Floats:
        return np.cumsum([1.0 + 2 * (strip.af[0] == 1) for strip in self.single_leads])


def build_labeled_page(
    strip: Strip, uses_detector: bool, speed: float = 1.0
) -> tuple[BeatWindows, Ints, Ints]:
    """Return the detected or else the annotated beats, with each one's class and AF label."""
    chunk = strip.preprocess_signal(speed)
    if uses_detector:
        detection = detect_beats(chunk, load_bundled_model("qrs"), CANDIDATE_THRESHOLD)
    else:
        marks_s = np.unique(center_annotations(strip).clip(0, strip.duration_s - 1 / FS)) / speed
        detection = Detection(marks_s, np.ones(len(marks_s)), chunk.defects)
    page = extract_windows(chunk, detection, strip.unmarked / speed)
    time_s = page.time_s * speed
    label, af = np.full(len(page), NOT_A_BEAT), np.full(len(page), UNKNOWN)
    label[(time_s < EDGE_S) | (time_s > strip.duration_s - EDGE_S)] = UNKNOWN
    reference, paired = pair_beats(strip.time_s, time_s)
    label[paired], af[paired] = strip.label[reference], strip.af[reference]
    return page, label, af


def _draw_record(
    strips: Sequence[Strip], cumulative_weights: Floats, rng: np.random.Generator
) -> Strip:
    position = cumulative_weights[-1] * rng.random()
    return strips[int(cumulative_weights.searchsorted(position, "right"))]


def _draw_excerpt(holter: Strip, beat_count: int, rng: np.random.Generator) -> Strip:
    """Return about `beat_count` beats, half of the time around an ectopic one."""
    ectopic = np.flatnonzero(holter.label == rng.choice([S, V, F], p=[0.45, 0.4, 0.15]))
    is_around_ectopy = len(ectopic) and rng.random() < 0.5
    center = rng.choice(ectopic) if is_around_ectopy else rng.integers(len(holter.time_s))
    last_start = max(len(holter.time_s) - beat_count - 3, 0)
    first = np.clip(center - rng.integers(beat_count), 0, last_start)
    start_s, end_s = holter.time_s.take(np.array([first, first + beat_count + 2]), mode="clip")
    return holter.crop_time(start_s, end_s - start_s)


def _augment_strip(strip: Strip, rng: np.random.Generator) -> Strip:
    if rng.random() < 0.04:
        strip = add_tall_t_waves(strip, rng)
    if rng.random() < 0.3:
        strip = add_gain_drift(strip, rng, rng.uniform(0.03, 0.2))
    signal, amplitudes = strip.signal.copy(), measure_qrs_amplitude(strip)
    if rng.random() < 0.08:
        signal = noise.add_transient_artifacts(signal, amplitudes, rng)[0]
    sample_count = signal.shape[1]
    is_noisy, envelope = rng.random() < 0.5, noise.draw_burst_envelope(sample_count, rng)
    for lead, amplitude in zip(signal, amplitudes[:, 0], strict=True):
        # A noise floor everywhere, so that a clean baseline does not identify synthetic strips.
        floor = noise.draw_recorded_noise("ma", sample_count, rng)
        lead += amplitude * rng.uniform(0.002, 0.012) * floor
        if is_noisy and rng.random() < 0.8:
            level = amplitude * noise.draw_log_uniform(0.01, 0.22, rng)
            interference = level * noise.draw_interference(sample_count, rng)
            lead += interference * (2 * envelope if rng.random() < 0.5 else 1)
    if len(signal) == 2 and rng.random() < 0.03:
        signal[1] = amplitudes[1] * noise.draw_non_ecg(sample_count, rng)
    return strip.replace_signal(signal)


def _add_white_noise(strip: Strip, rng: np.random.Generator) -> Strip:
    level = measure_qrs_amplitude(strip) * noise.draw_log_uniform(3e-4, 0.02, rng)
    white = rng.standard_normal(strip.signal.shape, np.float32)
    return strip.replace_signal(strip.signal + level * white)


def _slice_block(inputs: Batch, row: int, beats: slice) -> Batch:
    """Return one block in compact types. A single lead is padded with an unusable second one."""
    block = {
        name: array[row] if name == "usual" else array[row, beats] for name, array in inputs.items()
    }
    if len(block["usual"]) == 1:
        for name, axis in (("usual", 0), ("beats", 1), ("usable", 1)):
            block[name] = np.concatenate([block[name], np.zeros_like(block[name])], axis)
    if S in block["label"] and N not in block["label"]:
        # With neither end of the run in the block, it cannot be told from sinus tachycardia.
        block["label"] = np.where(block["label"] == S, UNKNOWN, block["label"])
    return {
        name: array.astype(np.int8)
        if name in ("label", "af")
        else array.clip(-100, 100).astype(np.float16)
        for name, array in block.items()
    }
