"""Missing, flat and saturated signal, detected at the file's own sampling rate."""

from enum import IntEnum

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.spans import find_runs
from ectopy.dsp.running import compute_running_median

CELLS_PER_S = 4
CELLS_PER_BLOCK = 8  # 2 s contain a beat at any rate from 30 bpm
SCALE_HALF_WIDTH_BLOCKS = 10  # a pause of up to 20 s does not set the scale

MAX_BRIDGED_GAP_S = 0.025  # too short to hide a QRS
MIN_FLAT_CELLS = 5  # longer than the baseline between two slow beats
MAX_FLAT_FRACTION = 0.002  # of the usual range; a live baseline has more noise than this
MIN_SATURATION_FRACTION = 0.25  # of the usual range, beyond which a constant level is a rail


class Defect(IntEnum):
    """Why a lead is unusable in a cell, which is a quarter second."""

    NONE = 0
    MISSING = 1
    FLAT = 2
    SATURATED = 3
    NOISE = 4
    BEATLESS = 5  # low amplitude and no QRS: asystole or a loose lead


def bridge_spans(lead: Floats, spans: Ints) -> None:
    """Interpolate `lead` linearly across each of the (count, 2) sample `spans`, in place."""
    anchors = (spans + np.array([-1, 0])).ravel()
    anchors = anchors[(anchors >= 0) & (anchors < len(lead))]
    lengths = spans[:, 1] - spans[:, 0]
    indices = np.arange(lengths.sum()) + np.repeat(spans[:, 1] - np.cumsum(lengths), lengths)
    lead[indices] = np.interp(indices, anchors, lead[anchors]) if len(anchors) else 0


def repair_defects(lead: Floats, fs: float) -> tuple[Ints, Floats, Ints]:
    """Interpolate across a lead's defects in place, so that filters do not ring at them.

    Returns
    -------
    defects, cell_range
        (cells,): each cell's `Defect`, and its peak-to-peak amplitude in the units of `lead`.
    bridged_starts
        The first sample of each gap of up to `MAX_BRIDGED_GAP_S`, which is no defect.
    """
    starts = np.round(np.arange(0, len(lead) - 0.5, fs / CELLS_PER_S)).astype(np.int64)
    edges = np.append(starts, len(lead))
    low, high = np.minimum.reduceat(lead, starts), np.maximum.reduceat(lead, starts)
    is_missing = np.zeros(len(low), bool)
    bridged_starts: Ints = np.empty(0, np.int64)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        gaps = find_runs(~np.isfinite(lead))
        is_short = gaps[:, 1] - gaps[:, 0] <= MAX_BRIDGED_GAP_S * fs
        bridged_starts = gaps[is_short, 0]
        for first, last in np.searchsorted(edges, gaps[~is_short] - [0, 1], side="right") - 1:
            is_missing[first : last + 1] = True
        bridge_spans(lead, gaps)
        low, high = np.minimum.reduceat(lead, starts), np.maximum.reduceat(lead, starts)

    is_flat, is_saturated = _find_constant_cells(low, high, is_missing)
    defects = np.select(
        [is_missing, is_saturated, is_flat], [Defect.MISSING, Defect.SATURATED, Defect.FLAT]
    )
    if defects.any():
        bridge_spans(lead, edges[find_runs(defects > 0)])
    return defects.astype(np.int8), high - low, bridged_starts


def _find_constant_cells(low: Floats, high: Floats, is_missing: Bools) -> tuple[Bools, Bools]:
    """Return the flat cells and the saturated cells, from each cell's extremes."""
    cell_range = high - low
    cell_range[-1] = cell_range[-2:].max()  # the last cell may be a single sample
    is_flat, is_saturated = np.zeros_like(is_missing), np.zeros_like(is_missing)
    if cell_range.min() > MAX_FLAT_FRACTION * cell_range.max():
        return is_flat, is_saturated
    is_constant = (cell_range == 0) & ~is_missing
    block_starts = np.arange(0, len(low), CELLS_PER_BLOCK)

    def compute_usual_maximum(values: Floats) -> Floats:
        by_block = np.fmax.reduceat(
            np.where(is_constant | is_missing, np.nan, values), block_starts
        )
        usual = compute_running_median(by_block, SCALE_HALF_WIDTH_BLOCKS)
        return usual.repeat(CELLS_PER_BLOCK)[: len(low)]

    usual_range = compute_usual_maximum(cell_range)
    if is_constant.any():
        margin = MIN_SATURATION_FRACTION * usual_range
        is_above = high > compute_usual_maximum(high) + margin
        is_saturated = is_constant & (is_above | (-low > compute_usual_maximum(-low) + margin))
    runs = find_runs(is_constant | (~is_missing & (cell_range <= MAX_FLAT_FRACTION * usual_range)))
    for start, end in runs[runs[:, 1] - runs[:, 0] >= min(MIN_FLAT_CELLS, len(low))]:
        is_flat[start:end] = True
    return _dilate_mask(is_flat), _dilate_mask(is_saturated)


def _dilate_mask(mask: Bools) -> Bools:
    """Add the cell on each side of a run, which contains the step into the defect."""
    dilated = mask.copy()
    dilated[1:] |= mask[:-1]
    dilated[:-1] |= mask[1:]
    return dilated
