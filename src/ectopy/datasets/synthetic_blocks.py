"""Ventricular standstill and 2:1 block, cut into annotated sinus rhythm."""

from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.recording import Recording
from ectopy.core.spans import compute_overlap, merge_spans
from ectopy.datasets.reference import Reference

# Bounds on the time from the onset of a P wave to its QRS mark.
MAX_P_ONSET_S, MAX_P_ONSET_RR_FRACTION = 0.3, 0.4
QRS_ONSET_S = 0.07
CONTEXT_S = 60  # of unchanged rhythm on each side of the cut
MIN_SINUS_FRACTION = 0.95
LINE_NOISE_FRACTION = 0.006  # RMS, as a fraction of the lead's QRS amplitude


@dataclass(frozen=True)
class EditedRecording:
    """An excerpt whose block lasts from `start_s` to `end_s`."""

    recording: Recording
    start_s: float
    end_s: float


def cut_block(reference: Reference, duration_s: float, period: int) -> EditedRecording | None:
    """Remove every `period`-th QRS and T wave for `duration_s`, and keep the P waves.

    The first excerpt in sinus rhythm without noise marks is used. Returns None if there is none.
    """
    source, length_s = reference.recording, duration_s + 2 * CONTEXT_S
    time_s = reference.sample / source.fs
    excluded_s = merge_spans(np.concatenate([reference.af, reference.vf, reference.noisy]))
    starts_s = np.arange(0, source.duration_s - length_s, CONTEXT_S)
    for start_s in starts_s[compute_overlap(starts_s, starts_s + length_s, excluded_s) == 0]:
        beats = slice(*np.searchsorted(time_s, [start_s, start_s + length_s]))
        is_sinus, beat_s = reference.label[beats] == "N", time_s[beats] - start_s
        if len(beat_s) < length_s / 2 or is_sinus.mean() < MIN_SINUS_FRACTION:
            continue
        first, stop = np.searchsorted(beat_s, [CONTEXT_S, CONTEXT_S + duration_s])
        removed = np.arange(first, stop, period)
        spans_s = find_ventricular_spans(beat_s, removed)
        # An ectopic beat has no sinus P wave to keep.
        spans_s[:, 0] = np.where(
            is_sinus[removed], spans_s[:, 0], compute_p_onsets(beat_s)[removed]
        )
        signal = source.read(round(start_s * source.fs), round((start_s + length_s) * source.fs)).T
        edited = replace_by_lines(signal, spans_s * source.fs)
        rms = LINE_NOISE_FRACTION * np.ptp(np.nanquantile(signal, [0.005, 0.995], axis=1), axis=0)
        noise = np.random.default_rng(0).normal(0, rms[:, None], signal.shape)
        samples = np.where(edited == signal, signal, edited + noise).T.astype(np.float32)
        recording = Recording(samples, source.fs, source.leads, calibrated=source.calibrated)
        return EditedRecording(recording, beat_s[first - 1], beat_s[removed[-1] + 1])
    return None


def compute_p_onsets(beat_s: Floats) -> Floats:
    """Return a time before each sinus beat's P wave and after the previous T wave, in seconds."""
    rr_s = np.diff(beat_s, prepend=-np.inf)
    return np.asarray(beat_s - np.minimum(MAX_P_ONSET_S, MAX_P_ONSET_RR_FRACTION * rr_s))


def find_ventricular_spans(beat_s: Floats, indices: Ints) -> Floats:
    """Return the seconds from the QRS onset of each beat of `indices` to the next P wave."""
    return np.column_stack([beat_s[indices] - QRS_ONSET_S, compute_p_onsets(beat_s)[indices + 1]])


def replace_by_lines(signal: Floats, spans: Floats) -> Floats:
    """Return (leads, time) `signal` with a straight line across each span, given in samples."""
    edited = signal.copy()
    for start, end in np.round(spans).astype(int).clip(0, signal.shape[1] - 1).tolist():
        if end > start:
            rise = np.arange(end - start) / (end - start)
            edited[:, start:end] = signal[:, [start]] * (1 - rise) + signal[:, [end]] * rise
    return edited
