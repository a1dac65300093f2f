"""The classifier's inputs: each beat, the recording's median beat, and the rhythm around it.

Beats are processed in pages, which the network reads in overlapping blocks. The median beat is
taken over the beats that end the longest intervals. Ectopic beats are premature, so it is a sinus
beat even where those are the minority.
"""

import numpy as np

from ectopy.beats.windows import SAMPLES_BEFORE_QRS, BeatWindows
from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.dsp.running import build_centered_windows, compute_nanmedian, compute_running_median

BLOCK_BEATS = 128
MARGIN_BEATS = 12  # beats at each end of a block that are context only
PAGE_BEATS = 8 * (BLOCK_BEATS - 2 * MARGIN_BEATS) + 2 * MARGIN_BEATS
BLOCK_LATE_FRACTION, PAGE_LATE_FRACTION = 1 / 3, 1 / 8  # of the beats, for the median beat
MIN_LATE_BEATS = 10
RHYTHM_FEATURE_COUNT = 18
QRS_WINDOW = slice(SAMPLES_BEFORE_QRS - 10, SAMPLES_BEFORE_QRS + 11)


def compute_block_indices(beat_count: int) -> Ints:
    """Return (blocks, beats) indices of overlapping blocks. The last ends with the page."""
    last_start = max(beat_count - BLOCK_BEATS, 0)
    starts = np.append(np.arange(0, last_start, BLOCK_BEATS - 2 * MARGIN_BEATS), last_start)
    return np.asarray(starts[:, None] + np.arange(min(beat_count, BLOCK_BEATS)))


def build_network_inputs(page: BeatWindows) -> dict[str, Floats]:
    """Return the inputs of the `beats` network, which are the same at any gain and polarity.

    Returns
    -------
    dict
        `beats` (blocks, beats, leads, time) and `usual` (blocks, leads, 2, time), the block's and
        the page's median beat, both in units of the block's upright median QRS; `usable` (blocks,
        beats, leads); `late` (blocks, beats), the beats of the median; and `rhythm` (blocks, beats,
        RHYTHM_FEATURE_COUNT).
    """
    blocks = compute_block_indices(len(page))
    signal, usable = page.signal[blocks], page.usable[blocks]
    late = select_late_beats(page.rr_s[blocks], BLOCK_LATE_FRACTION)
    block_median = _compute_median_beat(signal, usable, late)
    page_late = select_late_beats(page.rr_s[None], PAGE_LATE_FRACTION)
    page_median = _compute_median_beat(page.signal[None], page.usable[None], page_late)

    # A lead that is unusable at every late beat has no reference, so it is unusable throughout.
    usable = usable & ~np.isnan(block_median[:, None, :, 0])
    page_median = np.nan_to_num(np.where(np.isnan(page_median), block_median, page_median))
    block_median = np.nan_to_num(block_median)
    gain = compute_normalizing_gain(block_median)
    is_late = np.zeros(blocks.shape, np.float32)
    np.put_along_axis(is_late, late, 1, axis=1)
    signal *= gain[:, None]
    return {
        "beats": signal,
        "usual": np.stack([block_median * gain, page_median * gain], axis=2),
        "usable": usable.astype(np.float32),
        "late": is_late,
        "rhythm": _compute_rhythm_features(page)[blocks],
    }


def compute_normalizing_gain(median_beat: Floats) -> Floats:
    """Return the (..., 1) factor that makes each (..., time) QRS upright and of amplitude 1."""
    qrs = median_beat[..., QRS_WINDOW]
    amplitude = np.ptp(qrs, axis=-1, keepdims=True)
    skew = ((qrs / (amplitude + 1e-30)) ** 3).sum(axis=-1, keepdims=True)
    gain = np.where(skew < 0, -1, 1) / np.where(amplitude > 0, amplitude, np.inf)
    return np.asarray(gain, np.float32)


def select_late_beats(rr_s: Floats, fraction: float) -> Ints:
    """Return, for each row of `rr_s`, the indices of the `fraction` with the longest intervals."""
    beat_count = rr_s.shape[1]
    count = max(int(beat_count * fraction), min((beat_count + 1) // 2, MIN_LATE_BEATS))
    return np.argsort(-np.round(rr_s, 4), axis=1, kind="stable")[:, :count]


def _compute_median_beat(signal: Floats, usable: Bools, selected: Ints) -> Floats:
    """Return (rows, leads, time) from (rows, beats, leads, time)."""
    rows = np.arange(len(selected))[:, None]
    beats = signal[rows, selected]
    beats[~usable[rows, selected]] = np.nan
    return compute_nanmedian(np.ascontiguousarray(beats.transpose(0, 2, 3, 1)))


def _compute_rhythm_features(page: BeatWindows) -> Floats:
    """Return (beats, RHYTHM_FEATURE_COUNT). Intervals are logarithms: differences are ratios."""
    rr = np.log(page.rr_s).astype(np.float32)
    window = build_centered_windows(rr, 16)
    previous, following = window[:, 15], window[:, 17]
    near_median, wide_median = compute_nanmedian(window[:, 12:21]), compute_nanmedian(window)
    past_median, future_median = map(compute_nanmedian, (window[:, 9:16], window[:, 18:25]))
    slow = -np.sort(-window, axis=1)[:, min(4, len(page) // 6)]
    change = np.abs(rr - previous)
    near_change, wide_change = (compute_running_median(change, width) + 0.01 for width in (5, 20))
    pair_mean = np.log((np.exp(rr) + np.exp(following)) / 2)
    ratios = [
        rr - previous,
        following - rr,
        rr - wide_median,
        rr - near_median,
        rr - past_median,
        rr - future_median,
        rr - slow,
        rr - compute_nanmedian(rr),
        following - wide_median,
        pair_mean - past_median,
    ]
    # The constants scale each feature to about unit range.
    features = [
        *(np.arcsinh(10 * np.array(ratios)) / 2),
        np.arcsinh((rr - past_median) / wide_change) / 2,
        np.log(near_change / 0.04) / 2,
        np.log(wide_change / 0.04) / 2,
        2 * rr + 0.5,
        2 * wide_median + 0.5,
        np.isnan(rr),
        np.isnan(following),
        np.log(1.02 - page.certainty) / 2 + 1.5,
    ]
    return np.nan_to_num(np.stack(features, axis=1, dtype=np.float32))
