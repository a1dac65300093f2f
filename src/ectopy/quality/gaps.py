"""Intervals of a few seconds without beats: a pause, or beats that an artefact hides."""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.spans import compute_overlap, find_runs, is_inside
from ectopy.dsp.running import compute_running_median
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.quality.preprocessing import BLOCK_SAMPLES, CELL_SAMPLES, MODEL_FS, PreprocessedChunk

# An interval is long at this multiple of its neighbors' median, limited to these bounds.
MISSED_BEAT_RATIO, LONG_INTERVAL_BOUNDS_S = 1.7, (1.3, 2.5)
NEIGHBOR_COUNT = 4
# From this length, `rhythm.asystole` judges an interval against the whole recording.
MIN_BEATLESS_S = 4.0
BASELINE_OFFSETS_S = np.array([0.65, -0.2])  # from the T wave's end to the next QRS onset
CONTEXT_S = 12

# Limits on the baseline of a pause, as fractions of the QRS amplitude. The pauses of the training
# records stay under 0.2; the rest of MAX_PAUSE_RANGE allows for P waves.
MAX_PAUSE_RANGE, MAX_PAUSE_WANDER = 0.55, 0.45
MAX_NOISE_FLOOR, MAX_ROUGH_RANGE, MAX_DRIFT = 0.13, 0.15, 0.2
# Limits as multiples of the same measure between the neighboring beats.
MAX_NOISE_FLOOR_RATIO, MIN_ROUGHNESS_RATIO, MAX_ROUGHNESS_RATIO = 1.7, 0.02, 2.2
# These quantiles of the cells exclude P waves inside an interval, and beats outside it.
INSIDE_QUANTILE, OUTSIDE_QUANTILE = 0.3, 0.15


def mark_disturbed_gaps(defects: Ints, chunk: PreprocessedChunk, beat_s: Floats) -> Ints:
    """Return (leads, cells) `defects` with each long interval as noise, unless a lead is quiet.

    Otherwise the beats that an artefact, a loose lead or a blocked amplifier hides would make a
    pause. Intervals of `MIN_BEATLESS_S` or more are left unchanged.
    """
    rr_s = np.diff(beat_s)
    if not len(rr_s):
        return defects
    limit_s = np.clip(
        MISSED_BEAT_RATIO * compute_running_median(rr_s, NEIGHBOR_COUNT), *LONG_INTERVAL_BOUNDS_S
    )
    gaps = np.flatnonzero((rr_s > limit_s) & (rr_s < MIN_BEATLESS_S))
    if not len(gaps):
        return defects
    spans_s = np.column_stack([beat_s[gaps], beat_s[gaps + 1]]).clip(0, chunk.duration_s)
    baseline_s = spans_s + BASELINE_OFFSETS_S
    # The scale is under the QRS amplitude at a very slow rate, and over it beside an artefact.
    first_qrs, last_qrs = (
        _measure_range(chunk.signal, (edge_s[:, None] + [-0.1, 0.1]) * MODEL_FS)
        for edge_s in spans_s.T
    )
    blocks = (baseline_s.mean(axis=1) * MODEL_FS // BLOCK_SAMPLES).astype(int)
    amplitude = chunk.scale[:, blocks].clip(
        np.minimum(first_qrs, last_qrs), np.maximum(first_qrs, last_qrs)
    )
    is_disturbed = _measure_range(chunk.signal, baseline_s * MODEL_FS) > MAX_PAUSE_RANGE * amplitude
    is_disturbed |= (
        _measure_range(chunk.wander, spans_s * CELLS_PER_S) > MAX_PAUSE_WANDER * amplitude
    )
    is_disturbed |= _reduce_spans(np.maximum, defects, baseline_s * CELLS_PER_S) != Defect.NONE
    for gap in np.flatnonzero((rr_s[gaps] > LONG_INTERVAL_BOUNDS_S[1]) & ~is_disturbed.all(axis=0)):
        is_disturbed[:, gap] |= _has_changed_baseline(chunk, baseline_s[gap], amplitude[:, gap])
    is_noise = is_disturbed.all(axis=0) | is_surrounded_by_noise(spans_s, defects)
    marked = defects.copy()
    for start, end in (spans_s[is_noise] * CELLS_PER_S).astype(int):
        cells = marked[:, start + 2 : end - 1]
        # An interval that already contains unreadable signal cannot become a pause.
        if (cells == Defect.NONE).any(axis=0).all():
            cells[cells == Defect.NONE] = Defect.NOISE
    return marked


def is_surrounded_by_noise(spans_s: Floats, defects: Ints, min_fraction: float = 0.5) -> Bools:
    """Return whether `min_fraction` of the `CONTEXT_S` on both sides of each span is noise.

    Noise has quiet intervals, and the peaks that bound one are not beats.
    """
    is_noise = (defects != Defect.NONE).all(axis=0) & (defects == Defect.NOISE).any(axis=0)
    noise_s = find_runs(is_noise) / CELLS_PER_S
    start_s, end_s = spans_s.T
    before_s = compute_overlap(start_s - CONTEXT_S, start_s, noise_s)
    after_s = compute_overlap(end_s, end_s + CONTEXT_S, noise_s)
    remaining_s = defects.shape[1] / CELLS_PER_S - end_s
    context_s = np.minimum(start_s, CONTEXT_S) + np.minimum(remaining_s, CONTEXT_S)
    return np.asarray(before_s + after_s > min_fraction * context_s)


def _has_changed_baseline(chunk: PreprocessedChunk, span_s: Floats, amplitude: Floats) -> Bools:
    """Return whether each lead's baseline in `span_s` differs from that between nearby beats."""
    first, last = int(span_s[0] * CELLS_PER_S) + 1, int(span_s[1] * CELLS_PER_S)
    start = max(first - CONTEXT_S * CELLS_PER_S, 0)
    cells = slice(start, last + CONTEXT_S * CELLS_PER_S)
    signal = chunk.signal.reshape(len(amplitude), -1, CELL_SAMPLES)[:, cells]
    is_gap = is_inside(np.arange(signal.shape[1]) + start, np.array([[first, last]]))

    def compute_floors(by_cell: Floats) -> tuple[Floats, Floats]:
        inside = np.quantile(by_cell[:, is_gap], INSIDE_QUANTILE, 1)
        return inside, np.quantile(by_cell[:, ~is_gap], OUTSIDE_QUANTILE, 1)

    floor, usual_floor = compute_floors(chunk.raw_range[:, cells])
    roughness, usual_roughness = compute_floors(np.abs(np.diff(signal, 2)).mean(axis=2))
    has_hum = (floor > MAX_NOISE_FLOOR * amplitude) & (floor > MAX_NOISE_FLOOR_RATIO * usual_floor)
    is_rough = roughness > MAX_ROUGHNESS_RATIO * usual_roughness
    is_rough &= np.ptp(signal[:, is_gap], axis=(1, 2)) > MAX_ROUGH_RANGE * amplitude
    has_drift = np.ptp(chunk.wander[:, first + 1 : last - 1], axis=1) > MAX_DRIFT * amplitude
    is_interpolated = roughness < MIN_ROUGHNESS_RATIO * usual_roughness
    return np.asarray(has_hum | is_rough | has_drift | is_interpolated)


def _reduce_spans(ufunc: np.ufunc, values: Floats | Ints, spans: Floats) -> Floats:
    """Reduce (leads, time) `values` over each index span, giving (leads, spans)."""
    edges = spans.astype(int).ravel().clip(0, values.shape[1] - 1)
    return np.asarray(ufunc.reduceat(values, edges, axis=1)[:, ::2])


def _measure_range(values: Floats, spans: Floats) -> Floats:
    return _reduce_spans(np.maximum, values, spans) - _reduce_spans(np.minimum, values, spans)
