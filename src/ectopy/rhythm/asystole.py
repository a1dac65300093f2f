"""Long spans without a QRS: asystole, a loose lead, or noise.

The networks scale their input to the signal within 20 s, so in a longer span they see P waves or
baseline noise at full scale. Here amplitudes are compared with the recording's own QRS instead.
"""

import math

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.spans import find_runs, merge_spans, subtract_spans
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.quality.gaps import (
    BASELINE_OFFSETS_S,
    CONTEXT_S,
    MAX_NOISE_FLOOR,
    MAX_NOISE_FLOOR_RATIO,
    MIN_BEATLESS_S,
    OUTSIDE_QUANTILE,
    is_surrounded_by_noise,
)
from ectopy.rhythm.classes import RhythmClass
from ectopy.rhythm.evidence import RhythmEvidence
from ectopy.rhythm.series import smooth_series
from ectopy.rhythm.standstill import find_p_wave_runs

REFERENCE_BEAT_COUNT = 16
# Amplitudes as multiples of the reference QRS amplitude of the same lead.
MAX_P_WAVE_FRACTION = 0.4
MAX_QUIET_FRACTION = 0.45
MIN_LIVE_FRACTION = 0.002  # an interpolated line has less
MAX_DRIFT_FRACTION_PER_S = 0.08
MIN_ARTEFACT_RATIO = 8
MAX_DRIFT_RATIO = 3  # to the drift between the reference beats
MAX_WAVE_RATIO = 1.5  # of a P wave or a spike, to the median amplitude of the nearby seconds
# The rhythm network's probability of asystole. From the first it outweighs the amplitude, as for
# pacing spikes; from the second it needs no reference QRS; from the third, no adjoining beat.
LIKELY_ASYSTOLE, MOSTLY_ASYSTOLE, SURE_ASYSTOLE = 0.5, 0.65, 0.9
MIN_ASYSTOLE = 0.15  # under this, the network sees a QRS
# Limits on its probability of noise, averaged over this half width.
LIKELY_NOISE, MAX_CLEAN_NOISE, NOISE_HALF_WIDTH_S = 0.5, 0.15, 10
MIN_ISOLATED_NOISE_FRACTION = 0.75  # of the signal around a beat
NEARBY_S = 3
MIN_SKIPPED_MISSING_S = 60
MAX_INTERRUPTION_S = 2  # of a live baseline, by an artefact
MAX_ONSET_LAG_S = 1.5  # from a beat to the live baseline that adjoins it
RECOVERY_S = 3  # of an amplifier after saturation


def find_false_beats(beat_s: Floats, evidence: RhythmEvidence, defects: Ints) -> Bools:
    """Return which detections are P waves, pacing spikes, baseline or isolated peaks in noise.

    `beat_s` is in seconds, and `defects` is (leads, cells).
    """
    seconds = beat_s.astype(int).clip(0, len(evidence) - 1)
    noise = _smooth_noise_probability(evidence)[seconds]
    is_false = _is_asystole_wave(seconds, evidence) | _is_out_of_scale(seconds, evidence, noise)
    is_false |= find_p_wave_runs(beat_s, evidence)
    if len(noisy := np.flatnonzero(noise > LIKELY_NOISE)):
        spans_s = beat_s[noisy, None].repeat(2, axis=1)
        is_false[noisy] |= is_surrounded_by_noise(spans_s, defects, MIN_ISOLATED_NOISE_FRACTION)
    return is_false


def _is_asystole_wave(seconds: Ints, evidence: RhythmEvidence) -> Bools:
    """Return which of the beats in `seconds` lie where the rhythm network finds asystole."""
    asystole = evidence.sum_probabilities(RhythmClass.ASYSTOLE)
    is_wave = np.minimum(asystole, smooth_series(asystole, 1))[seconds] > SURE_ASYSTOLE
    # The network is less sure of the first or last wave, which is no larger than the others.
    is_doubtful = (smooth_series(asystole, CONTEXT_S) > MOSTLY_ASYSTOLE) & (asystole > MIN_ASYSTOLE)
    for index in np.flatnonzero(is_doubtful[seconds]):
        context = slice(max(seconds[index] - CONTEXT_S, 0), seconds[index] + CONTEXT_S + 1)
        waves = evidence.amplitude[context][asystole[context] > LIKELY_ASYSTOLE]
        limit = MAX_WAVE_RATIO * np.median(waves, axis=0)
        is_wave[index] |= (evidence.amplitude[seconds[index]] <= limit).all()
    return np.asarray(is_wave)


def _is_out_of_scale(seconds: Ints, evidence: RhythmEvidence, noise: Floats) -> Bools:
    """Return which of the beats in `seconds` are far smaller or larger than the reference QRS.

    An amplitude counts only where the rhythm network sees no QRS either, or, by each beat's
    probability `noise`, sees noise. So a change in gain keeps its beats.
    """
    no_qrs = evidence.sum_probabilities(RhythmClass.ASYSTOLE, RhythmClass.NOISE)
    is_suspect = np.maximum(no_qrs, smooth_series(no_qrs, NEARBY_S))[seconds] > LIKELY_ASYSTOLE
    # One or two detections alone in a span without beats are suspect too.
    padded = np.r_[-np.inf, -np.inf, seconds, np.inf, np.inf]
    is_suspect |= np.minimum(seconds - padded[:-4], padded[4:] - seconds) > CONTEXT_S
    is_noisy = noise >= MAX_CLEAN_NOISE
    trusted = _select_trusted(seconds[~is_suspect], ~is_noisy[~is_suspect])
    is_small, is_large = np.zeros((2, len(seconds)), bool)
    for first, stop in find_runs(is_suspect | is_noisy).tolist():
        if len(reference := _select_reference_seconds(trusted, seconds[first])):
            qrs_amplitude = np.median(evidence.amplitude[reference], axis=0)
            amplitude = evidence.amplitude[seconds[first:stop]]
            is_small[first:stop] = (amplitude <= MAX_P_WAVE_FRACTION * qrs_amplitude).all(axis=1)
            is_large[first:stop] = (amplitude > MIN_ARTEFACT_RATIO * qrs_amplitude).all(axis=1)
    return np.asarray((is_small & is_suspect) | (is_large & is_noisy))


def mark_beatless_spans(
    defects: Ints, beat_s: Floats, arrhythmia_s: Floats, evidence: RhythmEvidence, duration_s: float
) -> Ints:
    """Judge each span of `MIN_BEATLESS_S` or more without a beat, outside `arrhythmia_s`.

    Returns
    -------
    Ints
        (leads, cells) `defects`, in which such a span is readable only where it is asystole. A
        quiet span that may as well be a loose lead is `Defect.BEATLESS`, and the rest is noise.
    """
    marked = defects.copy()
    edges_s = np.r_[0, beat_s, duration_s]
    gaps = np.flatnonzero(np.diff(edges_s) >= MIN_BEATLESS_S)
    if not len(gaps):
        return marked
    gaps_s = np.column_stack([edges_s[gaps], edges_s[gaps + 1]])
    # Long missing spans are cut out, so that the cost follows the samples that are present.
    missing_s = find_runs(np.asarray((defects == Defect.MISSING.value).all(axis=0))) / CELLS_PER_S
    missing_s = missing_s[missing_s[:, 1] - missing_s[:, 0] >= MIN_SKIPPED_MISSING_S]
    if len(excluded_s := merge_spans(np.concatenate([arrhythmia_s, missing_s]))):
        gaps_s = np.concatenate([subtract_spans(gap_s[None], excluded_s) for gap_s in gaps_s])
        gaps_s = gaps_s[gaps_s[:, 1] - gaps_s[:, 0] >= MIN_BEATLESS_S]
    beat_seconds = beat_s.astype(int).clip(0, len(evidence) - 1)
    noise = _smooth_noise_probability(evidence)
    beat_seconds = _select_trusted(beat_seconds, noise[beat_seconds] < MAX_CLEAN_NOISE)
    for span_s, is_noisy in zip(gaps_s, is_surrounded_by_noise(gaps_s, defects), strict=True):
        has_neighbor = np.array([span_s[0] > 0, span_s[1] < duration_s])
        has_neighbor &= ~np.isin(span_s, missing_s)
        baseline_s = span_s + BASELINE_OFFSETS_S * has_neighbor
        first = math.ceil(span_s[0] * CELLS_PER_S)
        stop = int(span_s[1] * CELLS_PER_S) if span_s[1] < duration_s else defects.shape[1]
        cells = marked[:, first:stop]
        is_judged = (cells == Defect.NONE) | (cells == Defect.NOISE)
        if not is_judged.any():
            continue
        # A second that contains part of a neighboring beat takes the verdict of the next one.
        start_second = min(math.ceil(baseline_s[0]), len(evidence) - 1)
        stop_second = max(int(baseline_s[1]), start_second + 1)
        rows = (np.arange(first, first + cells.shape[1]) // CELLS_PER_S).clip(
            start_second, stop_second - 1
        ) - start_second
        reference = _select_reference_seconds(beat_seconds, start_second)
        is_quiet, is_live, is_sure = _classify_seconds(
            evidence, slice(start_second, stop_second), reference
        )
        is_quiet, is_live = (mask.T[:, rows] & is_judged for mask in (is_quiet, is_live))
        # An amplifier that saturated stays blocked for seconds, so that neighbor is no evidence.
        recovery = defects[:, max(first - RECOVERY_S * CELLS_PER_S, 0) : first + CELLS_PER_S]
        has_neighbor[0] &= not (recovery == Defect.SATURATED).any(axis=1).all()
        is_asystole = _select_asystole(is_live.any(axis=0), is_sure[rows], has_neighbor & ~is_noisy)
        if len(reference) or noise[start_second:stop_second].mean() > LIKELY_NOISE:
            cells[is_judged] = Defect.NOISE
        is_possible = np.zeros(cells.shape[1], bool)
        for start, end in find_runs(is_quiet.any(axis=0) & ~is_asystole):
            is_possible[start:end] = end - start >= (MIN_BEATLESS_S - 1) * CELLS_PER_S
        cells[(is_quiet & is_possible) | (cells == Defect.NONE)] = Defect.BEATLESS
        cells[is_live & is_asystole] = Defect.NONE
    return marked


def _smooth_noise_probability(evidence: RhythmEvidence) -> Floats:
    return smooth_series(evidence.sum_probabilities(RhythmClass.NOISE), NOISE_HALF_WIDTH_S)


def _select_trusted(beat_seconds: Ints, is_clean: Bools) -> Ints:
    """Return the beats far from noise, or all beats if there are too few of those."""
    return beat_seconds[is_clean] if is_clean.sum() >= REFERENCE_BEAT_COUNT else beat_seconds


def _select_reference_seconds(beat_seconds: Ints, second: int) -> Ints:
    """Return the seconds of the beats before `second`, or of the first beats if few precede."""
    stop = max(int(np.searchsorted(beat_seconds, second)), REFERENCE_BEAT_COUNT)
    return beat_seconds[max(stop - REFERENCE_BEAT_COUNT, 0) : stop]


def _classify_seconds(
    evidence: RhythmEvidence, seconds: slice, reference: Ints
) -> tuple[Bools, Bools, Bools]:
    """Compare `seconds` with the `reference` seconds, which contain beats.

    Returns
    -------
    is_quiet, is_live
        (seconds, leads): the lead has no wave as large as a QRS; its baseline is also that of a
        connected electrode.
    is_sure
        (seconds,): the rhythm network alone establishes asystole.
    """
    amplitude = evidence.amplitude[seconds]
    asystole = smooth_series(
        evidence.probabilities[seconds, RhythmClass.ASYSTOLE].astype(np.float32), 2
    )
    is_likely, is_sure = asystole[:, None] > LIKELY_ASYSTOLE, asystole > SURE_ASYSTOLE
    if not len(reference):
        is_quiet = np.broadcast_to(is_likely, amplitude.shape)
        return is_quiet, is_quiet, asystole > MOSTLY_ASYSTOLE
    qrs_amplitude = np.median(evidence.amplitude[reference], axis=0)
    is_quiet = (amplitude < MAX_QUIET_FRACTION * qrs_amplitude) | is_likely
    is_quiet &= evidence.noise_floor[seconds] < qrs_amplitude
    usual_floor = np.quantile(evidence.noise_floor[reference], OUTSIDE_QUANTILE, axis=0)
    max_floor = np.maximum(MAX_NOISE_FLOOR * qrs_amplitude, MAX_NOISE_FLOOR_RATIO * usual_floor)
    drift = np.abs(
        np.diff(evidence.baseline[seconds], axis=0, prepend=evidence.baseline[seconds][:1])
    )
    baseline = evidence.baseline
    usual_drift = np.abs(baseline[reference] - baseline[(reference - 1).clip(0)]).mean(axis=0)
    is_live = is_quiet & (amplitude > MIN_LIVE_FRACTION * qrs_amplitude)
    for values, limit in (
        (evidence.noise_floor[seconds], max_floor),
        (
            drift,
            np.maximum(MAX_DRIFT_FRACTION_PER_S * qrs_amplitude, MAX_DRIFT_RATIO * usual_drift),
        ),
    ):
        is_live &= is_sure[:, None] | (
            np.column_stack([smooth_series(lead, 2) for lead in values.T]) < limit
        )
    return is_quiet, is_live, is_sure


def _select_asystole(is_live: Bools, is_sure: Bools, has_neighbor: Bools) -> Bools:
    """Return the cells of those live runs that adjoin a beat or VF, or that the network confirms.

    An electrode detaches with an artefact, so a quiet span after one is no evidence of asystole.
    """
    is_asystole = np.zeros(len(is_live), bool)
    max_lag = MAX_ONSET_LAG_S * CELLS_PER_S
    for start, end in merge_spans(find_runs(is_live), MAX_INTERRUPTION_S * CELLS_PER_S).tolist():
        adjoins = has_neighbor & [start < max_lag, end > len(is_live) - max_lag]
        is_asystole[start:end] = adjoins.any() or is_sure[start:end].mean() > 0.5
    return is_asystole & is_live
