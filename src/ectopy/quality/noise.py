"""Noise spans from the detector's noise output, and the events in which no lead is usable."""

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.events import Event
from ectopy.core.spans import find_runs, merge_spans
from ectopy.quality.defects import CELLS_PER_S, Defect

# Hysteresis: a noise span has cells above the first logit, and extends while above the second.
ONSET_LOGIT, SUSTAIN_LOGIT = 2.0, 0.0
MIN_ONSET_CELLS = 6
MIN_CLEAN_CELLS = 8
MIN_CAUSE_FRACTION = 0.25  # of the most frequent defect's cells, for a defect to be named

REASONS = {
    Defect.MISSING: "samples are missing",
    Defect.FLAT: "the signal is flat",
    Defect.SATURATED: "the signal is saturated",
    Defect.NOISE: "no ECG can be made out in the noise",
    Defect.BEATLESS: "no beat is seen: asystole or a loose lead",
}


def mark_noise(defects: Ints, noise_logit: Floats) -> Ints:
    """Return (leads, cells) `defects` with the noise spans of (leads, steps) `noise_logit`."""
    marked = defects.copy()
    by_cell = noise_logit.repeat(defects.shape[1] // noise_logit.shape[1], axis=1)
    for lead, logit in zip(marked, by_cell, strict=True):
        is_intact = lead == Defect.NONE
        is_onset = is_intact & (logit > ONSET_LOGIT)
        if not is_onset.any():
            continue
        spans = merge_spans(find_runs(~is_intact | (logit > SUSTAIN_LOGIT)), MIN_CLEAN_CELLS)
        for start, end in spans:
            if is_onset[start:end].sum() >= MIN_ONSET_CELLS:
                lead[start:end][is_intact[start:end]] = Defect.NOISE
    return marked


def build_unreadable_events(defects: Ints, duration_s: float) -> list[Event]:
    """Return an event for each span of (leads, cells) `defects` in which no lead is usable.

    A possible asystole is an event of its own, so that its duration is known.
    """
    is_unreadable = (defects != Defect.NONE).all(axis=0)
    is_beatless = is_unreadable & (defects == Defect.BEATLESS).any(axis=0)
    spans = [(start, end, [Defect.BEATLESS]) for start, end in find_runs(is_beatless).tolist()]
    for start, end in find_runs(is_unreadable & ~is_beatless).tolist():
        counts = np.array(
            [np.count_nonzero(defects[:, start:end] == each.value) for each in Defect]
        )
        codes = np.flatnonzero(counts >= MIN_CAUSE_FRACTION * counts.max())
        spans.append((start, end, [Defect(code) for code in codes.tolist()]))
    return [
        Event(
            "unreadable",
            start / CELLS_PER_S,
            float(min(end / CELLS_PER_S, duration_s)),
            "; ".join(REASONS[cause] for cause in causes),
            " ".join(cause.name.lower() for cause in causes),
        )
        for start, end, causes in sorted(spans)
    ]
