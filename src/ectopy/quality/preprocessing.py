"""Convert any ECG to the models' input form, for training and inference alike."""

import math
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.dsp.running import build_centered_windows
from ectopy.quality.defects import (
    CELLS_PER_BLOCK,
    CELLS_PER_S,
    SCALE_HALF_WIDTH_BLOCKS,
    Defect,
    repair_defects,
)

# Resampling to this rate keeps the band under 44 Hz. It removes 50 and 60 Hz mains interference,
# and gives a 100 Hz file the same spectrum as a 2,000 Hz one.
MODEL_FS = 96
CELL_SAMPLES = MODEL_FS // CELLS_PER_S
BLOCK_SAMPLES = CELL_SAMPLES * CELLS_PER_BLOCK
MAX_SCALED_AMPLITUDE = 6.0
# Under 15 bpm most blocks have no beat, so the scale is at least a fraction of an upper quantile.
UPPER_QUANTILE, MIN_SCALE_FRACTION = 0.7, 0.4

_BLOCKS_BEFORE = slice(SCALE_HALF_WIDTH_BLOCKS - 2, SCALE_HALF_WIDTH_BLOCKS + 1)
_BLOCKS_AFTER = slice(SCALE_HALF_WIDTH_BLOCKS, SCALE_HALF_WIDTH_BLOCKS + 3)
_KNOT_SAMPLES = MODEL_FS // 8
_SMOOTHING_TAPS = (np.hanning(14)[1:-1] / np.hanning(14).sum()).astype(np.float32)
_RAMP = (np.arange(_KNOT_SAMPLES, dtype=np.float32) + 0.5) / _KNOT_SAMPLES


@dataclass(frozen=True)
class PreprocessedChunk:
    """A chunk of ECG at `MODEL_FS`, padded to whole 2 s blocks.

    Attributes
    ----------
    signal
        (leads, time), in the recording's units, without baseline wander, and zero at defects.
    wander, raw_range
        (leads, cells): the removed baseline, and the peak-to-peak amplitude in the file.
    scale
        (leads, blocks): the median peak-to-peak amplitude around each block.
    defects
        (leads, cells): each quarter second's `Defect`. The padding is `MISSING`.
    duration_s
        Without the padding.
    bridged_s
        The start of each gap that was short enough to be interpolated.
    """

    signal: Floats
    wander: Floats
    raw_range: Floats
    scale: Floats
    defects: Ints
    duration_s: float
    bridged_s: Floats

    @property
    def usable(self) -> Bools:
        """(leads, cells): whether the lead has no defect."""
        return np.asarray(self.defects == Defect.NONE)

    def compute_scaled_signal(self) -> Floats:
        """Return the (leads, time) signal in units of `scale`, which is independent of gain."""
        blocks = self.signal.reshape(*self.scale.shape, BLOCK_SAMPLES) / self.scale[..., None]
        return blocks.clip(-MAX_SCALED_AMPLITUDE, MAX_SCALED_AMPLITUDE, out=blocks).reshape(
            self.signal.shape
        )


def preprocess_chunk(samples: Floats, fs: float) -> PreprocessedChunk:
    """Repair, resample and filter (time, leads) `samples` at `fs` Hz.

    Each output depends on at most 25 s to either side.
    """
    sample_count, lead_count = samples.shape
    block_count = math.ceil(sample_count / fs * MODEL_FS / BLOCK_SAMPLES)
    signal = np.empty((lead_count, block_count * BLOCK_SAMPLES), np.float32)
    defects = np.full((lead_count, block_count * CELLS_PER_BLOCK), Defect.MISSING, np.int8)
    raw_range = np.zeros(defects.shape, np.float32)
    bridged = []
    padded = np.empty(math.ceil((block_count * BLOCK_SAMPLES / MODEL_FS + 0.5) * fs), np.float32)
    for index in range(lead_count):
        padded[:sample_count] = samples[:, index]
        lead_defects, cell_range, bridged_starts = repair_defects(padded[:sample_count], fs)
        raw_range[index, : len(cell_range)] = cell_range
        defects[index, : len(lead_defects)] = lead_defects
        # The end may extend into another cell by less than a sample.
        defects[index, len(lead_defects) : math.ceil((sample_count + 1) / fs * CELLS_PER_S)] = (
            lead_defects[-1]
        )
        bridged.append(bridged_starts / fs)
        # The resampler assumes zeros beyond the ends, so avoid a step at either end.
        padded[sample_count:] = padded[sample_count - 1]
        padded -= padded[0]
        signal[index] = soxr.resample(padded, fs, MODEL_FS, "MQ")[: signal.shape[1]]

    wander = estimate_baseline(signal)
    signal -= wander
    signal.reshape(lead_count, -1, CELL_SAMPLES)[defects != Defect.NONE] = 0
    return PreprocessedChunk(
        signal,
        wander[:, CELL_SAMPLES // 2 :: CELL_SAMPLES].copy(),
        raw_range,
        _compute_scale(signal, defects),
        defects,
        sample_count / fs,
        np.concatenate(bridged),
    )


def estimate_baseline(signal: Floats) -> Floats:
    """Return the zero-phase band under about 0.6 Hz of (leads, time) `signal` at `MODEL_FS`."""
    lead_count = len(signal)
    means = signal.reshape(lead_count, -1, _KNOT_SAMPLES) @ np.full(
        _KNOT_SAMPLES, 1 / _KNOT_SAMPLES, np.float32
    )
    half_width = len(_SMOOTHING_TAPS) // 2
    means = np.concatenate(
        [means[:, half_width - 1 :: -1], means, means[:, : -half_width - 1 : -1]], axis=1
    )
    knots = np.stack([np.convolve(lead, _SMOOTHING_TAPS, "valid") for lead in means])
    lines = sliding_window_view(knots, 2, axis=1).copy() @ np.stack([1 - _RAMP, _RAMP])
    return np.asarray(lines.reshape(lead_count, -1))


def _compute_scale(signal: Floats, defects: Ints) -> Floats:
    block_range = np.ptp(signal.reshape(len(signal), -1, BLOCK_SAMPLES), axis=2)
    is_mostly_usable = (
        np.mean(defects.reshape(*block_range.shape, -1) == Defect.NONE, axis=2) >= 0.5
    )
    windows = build_centered_windows(
        np.where(is_mostly_usable, block_range, np.nan), SCALE_HALF_WIDTH_BLOCKS
    )
    counts = np.count_nonzero(~np.isnan(windows), axis=2, keepdims=True)
    indices = np.concatenate(
        [(counts - 1) // 2, counts // 2, (UPPER_QUANTILE * counts).astype(int)], axis=2
    )
    low, high, upper = np.moveaxis(np.take_along_axis(np.sort(windows), indices, axis=2), 2, 0)
    # Beside a long artefact the upper quantile is large too, but only on one side of the block.
    before, after = (
        np.fmax.reduce(windows[..., _BLOCKS_BEFORE], axis=2),
        np.fmax.reduce(windows[..., _BLOCKS_AFTER], axis=2),
    )
    usual = np.fmax(
        (low + high) / 2, MIN_SCALE_FRACTION * np.minimum(upper, np.minimum(before, after))
    )
    usual = np.where(usual > 0, usual, block_range)
    return np.where(usual > 0, usual, np.float32(1))
