"""Run the `beats` network on one page of detected beats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ectopy.beats.features import (
    BLOCK_BEATS,
    PAGE_LATE_FRACTION,
    build_network_inputs,
    compute_block_indices,
    select_late_beats,
)
from ectopy.beats.windows import SAMPLES_BEFORE_QRS, BeatWindows
from ectopy.core.arrays import Floats, compute_sigmoid, compute_softmax, concatenate_fields
from ectopy.core.beats import CLASSES
from ectopy.dsp.running import compute_running_median
from ectopy.models import Model

# A nearly constant RR interval is flutter with fixed conduction, or far more often sinus
# tachycardia. The training data does not have that prior, so AF's logit is lowered there.
REGULAR_AF_PENALTY, MAX_REGULAR_CHANGE, REGULARITY_HALF_WIDTH = 4, 0.008, 20
MAX_SHAPE_LEADS, SHAPE_SAMPLES = 3, 26
MAX_SHAPE_AMPLITUDE = 100
_SHAPE_START = SAMPLES_BEFORE_QRS - 32
_SHAPE = slice(_SHAPE_START, _SHAPE_START + 2 * SHAPE_SAMPLES, 2)


@dataclass(frozen=True)
class ClassifiedBeats:
    """The classifier's outputs, one row per beat.

    Attributes
    ----------
    time_s, af_probability
        (beats,).
    probabilities
        (beats, 5), in the order of `CLASSES`.
    shapes
        (beats, leads, SHAPE_SAMPLES) at 48 Hz, with the QRS at index 16 and relative to the median
        beat's amplitude, for clustering and the relabeling rules.
    """

    time_s: Floats
    probabilities: Floats
    af_probability: Floats
    shapes: Floats

    @staticmethod
    def join_parts(parts: Sequence["ClassifiedBeats"]) -> "ClassifiedBeats":
        """Concatenate `parts`, of which there may be none."""
        if parts:
            return concatenate_fields(parts)
        probabilities, shapes = np.empty((0, len(CLASSES))), np.empty((0, 1, SHAPE_SAMPLES))
        return ClassifiedBeats(np.empty(0), probabilities, np.empty(0), shapes)


def classify_beats(page: BeatWindows, labeled: slice, model: Model) -> ClassifiedBeats:
    """Classify the `labeled` beats of `page`, and drop the candidates that are not beats."""
    logits = merge_blocks(model(**build_network_inputs(page))[0], len(page))[labeled]
    calibration = model.card["calibration"]
    logits = logits * np.float32(calibration["scale"]) + np.float32(calibration["offset"])
    if len(page) >= BLOCK_BEATS and (logits[:, -1] > 0).any():
        change = np.abs(np.diff(np.log(page.rr_s), prepend=np.nan))
        is_regular = compute_running_median(change, REGULARITY_HALF_WIDTH) < MAX_REGULAR_CHANGE
        logits[is_regular[labeled], -1] -= REGULAR_AF_PENALTY
    is_beat = compute_softmax(logits[:, :-1])[:, -1] < 0.5
    shapes = page.signal[labeled, :MAX_SHAPE_LEADS, _SHAPE][is_beat]
    # Half precision cannot represent every unit's range, so shapes are normalized.
    late = select_late_beats(page.rr_s[None], PAGE_LATE_FRACTION)[0]
    amplitude = max(np.median(np.ptp(page.signal[late], axis=2).max(axis=1)), 1e-30)
    return ClassifiedBeats(
        page.time_s[labeled][is_beat],
        compute_softmax(logits[is_beat, : len(CLASSES)]),
        compute_sigmoid(logits[is_beat, -1]),
        (shapes / amplitude).clip(-MAX_SHAPE_AMPLITUDE, MAX_SHAPE_AMPLITUDE).astype(np.float16),
    )


def merge_blocks(block_values: Floats, beat_count: int) -> Floats:
    """Average (blocks, beats, values) into (beats, values), weighting each block's center most."""
    blocks = compute_block_indices(beat_count)
    offsets = np.arange(blocks.shape[1], dtype=np.float32)
    weights = np.minimum(offsets + 1, offsets[::-1] + 1)[:, None] ** 2
    total = np.zeros((beat_count, block_values.shape[2]), np.float32)
    total_weight = np.zeros((beat_count, 1), np.float32)
    for start, values in zip(blocks[:, 0].tolist(), block_values, strict=True):
        total[start : start + len(values)] += values * weights
        total_weight[start : start + len(values)] += weights
    return total / total_weight
