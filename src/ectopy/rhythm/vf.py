"""Episodes of ventricular fibrillation or flutter, from each second's probability of it."""

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints, compute_sigmoid, compute_softmax
from ectopy.core.spans import compute_overlap, find_runs, merge_spans
from ectopy.models import Model
from ectopy.quality.preprocessing import PreprocessedChunk
from ectopy.rhythm.classes import RhythmClass
from ectopy.rhythm.evidence import VENTRICULAR_CLASSES, RhythmEvidence
from ectopy.rhythm.periodicity import measure_periodicity

# The classes of a `vf` network, which labels one lead at a time. NOISE is anything but an ECG.
VF, BEATS, NOISE = range(3)

# Hysteresis: an episode has `MIN_ONSET_S` above the first probability, and extends back while above
# the second.
ONSET_PROBABILITY, SUSTAIN_PROBABILITY = 0.85, 0.1
MIN_ONSET_S = 4
# Compressions and artefact hide fibrillation, so an episode continues until beats return, the
# amplitude falls, or the probability stays low.
ENDING_BEATS_S, ENDING_QUIET_S, MAX_HIDDEN_S = 5, 5, 25
MAX_TRAILING_S = 3  # an episode ends at most this long after its last likely second
QUIET_FRACTION = 0.2  # of the amplitude at the onset
# Chest compressions are regular too, but faster. Steady beats fill at most 25% of a true episode.
STEADY_RR_BOUNDS_S, MAX_STEADY_RR_CHANGE, MIN_STEADY_FRACTION = (0.6, 2.0), 0.12, 0.33
MIN_MONOMORPHIC_CORRELATION = 0.7


def detect_vf(
    chunk: PreprocessedChunk, evidence: RhythmEvidence, vf_model: Model | None = None
) -> Floats:
    """Return the (episodes, 2) spans of VF, in seconds from the start of `chunk`.

    The probabilities come from `evidence`, or from `vf_model` if one is given.
    """
    if vf_model:
        # One lead at a time fits in the processor's cache.
        logits = [vf_model(signal=lead[None])[0] for lead in chunk.compute_scaled_signal()]
        return decode_episodes(*combine_leads(np.concatenate(logits), chunk), chunk)
    vf = evidence.sum_probabilities(RhythmClass.VF)
    ventricular = evidence.sum_probabilities(*VENTRICULAR_CLASSES)
    organized = set(RhythmClass) - {*VENTRICULAR_CLASSES, RhythmClass.ASYSTOLE, RhythmClass.NOISE}
    beats = evidence.sum_probabilities(*organized)
    # A ventricular rhythm ends an episode only if it is monomorphic.
    if (vf > ONSET_PROBABILITY).any():
        seconds = np.flatnonzero(ventricular > SUSTAIN_PROBABILITY)
        seconds = seconds[
            measure_periodicity(chunk.signal, seconds)[1] > MIN_MONOMORPHIC_CORRELATION
        ]
        beats[seconds] += (ventricular - vf)[seconds]
    return decode_episodes(vf, beats, chunk)


def decode_episodes(vf: Floats, beats: Floats, chunk: PreprocessedChunk) -> Floats:
    """Return spans in seconds, from each second's probability of `vf` and of `beats`."""
    onsets = _select_long_runs(vf > ONSET_PROBABILITY, MIN_ONSET_S)
    if not len(onsets):
        return np.empty((0, 2))
    likely = find_runs(vf > SUSTAIN_PROBABILITY)
    extended = merge_spans(np.add(likely, [0, MAX_HIDDEN_S]))
    amplitude = np.ptp(chunk.signal.reshape(len(chunk.signal), len(vf), -1), axis=2)
    beat_starts = _select_long_runs(beats > 1 - SUSTAIN_PROBABILITY, ENDING_BEATS_S)[:, 0]
    spans = [(0, 0)]
    for first, last in onsets:
        if last <= spans[-1][1]:
            continue
        start, end = _find_span(likely, first)[0], min(_find_span(extended, first)[1], len(vf))
        onset_amplitude = np.median(amplitude[:, first:last], axis=1, keepdims=True)
        is_active = (amplitude[:, last:end] > QUIET_FRACTION * onset_amplitude).any(axis=0)
        quiet_starts = _select_long_runs(~is_active, ENDING_QUIET_S)[:, 0]
        length = np.r_[len(is_active), beat_starts[beat_starts >= last] - last, quiet_starts].min()
        possible = np.flatnonzero((is_active & (beats[last:end] < 0.5))[:length])
        possible = possible[
            possible
            <= np.flatnonzero(vf[last:end][:length] > SUSTAIN_PROBABILITY).max(initial=-1)
            + MAX_TRAILING_S
        ]
        spans.append((start, last + 1 + possible.max(initial=-1)))
    return np.asarray(np.minimum(merge_spans(np.array(spans[1:])), chunk.duration_s))


def has_steady_beats(episodes_s: Floats, beat_s: Floats) -> Bools:
    """Return whether a regular rhythm continues through each episode, as it does through tremor."""
    rr_s = np.diff(beat_s)
    is_steady = (rr_s > STEADY_RR_BOUNDS_S[0]) & (rr_s < STEADY_RR_BOUNDS_S[1])
    is_steady &= np.abs(np.diff(rr_s, prepend=np.nan)) < MAX_STEADY_RR_CHANGE * rr_s
    start_s, end_s = episodes_s.T
    steady_s = compute_overlap(start_s, end_s, beat_s[find_runs(is_steady)])
    return np.asarray(steady_s > MIN_STEADY_FRACTION * (end_s - start_s))


def combine_leads(logits: Floats, chunk: PreprocessedChunk) -> tuple[Floats, Floats]:
    """Return each second's probability of VF and of beats, from (leads, 3, seconds) `logits`.

    The readable lead with the highest odds of beats weighs as much as the one with the highest
    odds of VF, because one loose electrode can disturb any number of leads.
    """
    is_usable = chunk.usable.reshape(len(logits), logits.shape[2], -1).any(axis=2)
    ecg_probability = is_usable * (1 - compute_softmax(logits, axis=1)[:, NOISE])
    highest = ecg_probability.max(axis=0)
    log_odds = np.where(ecg_probability >= highest / 2, logits[:, VF] - logits[:, BEATS], np.nan)
    vf = highest * compute_sigmoid((np.fmax.reduce(log_odds) + np.fmin.reduce(log_odds)) / 2)
    return vf, highest - vf


def _select_long_runs(mask: Bools, min_length: int) -> Ints:
    runs = find_runs(mask)
    return runs[runs[:, 1] - runs[:, 0] >= min_length]


def _find_span(spans: Ints, second: int) -> Ints:
    """Return the span that contains `second`."""
    return np.asarray(spans[np.searchsorted(spans[:, 0], second, side="right") - 1])
