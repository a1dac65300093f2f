"""Cut a resting ECG into windows of up to 10 s, without its padding and its faulty parts."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.recording import Recording
from ectopy.core.spans import find_runs
from ectopy.core.standard_leads import INDEPENDENT, find_standard_columns, read_standard_leads
from ectopy.quality.defects import CELLS_PER_S, bridge_spans
from ectopy.resting.beat_grid import GriddedBeats, project_to_grid
from ectopy.resting.median_beat import MedianBeatWindow, compute_median_beat
from ectopy.resting.validation import MIN_DURATION_S, find_recording_fault, find_window_fault

WINDOW_S = 10
MIN_PADDING_S = 0.03
MIN_UNPADDED_FRACTION = 0.45
# A remainder shorter than this gets no window of its own.
_MIN_REMAINDER_S = 0.01
SEQUENTIAL_REASON = (
    "the leads were recorded in groups one after another, and the models need them simultaneously"
)


@dataclass(frozen=True)
class Window:
    """Up to `WINDOW_S` seconds of a recording.

    Attributes
    ----------
    samples
        (time, 12) in mV at `fs`, finite. A lead that is not examined is zero.
    beat_s
        QRS times, in seconds from the window's start.
    start_s
        The window's start in the recording.
    """

    samples: Floats
    fs: float
    beat_s: Floats
    start_s: float = 0.0

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.fs

    @cached_property
    def median(self) -> MedianBeatWindow:
        return compute_median_beat(self.samples, self.fs, self.beat_s)

    @cached_property
    def gridded(self) -> GriddedBeats:
        median = self.median
        return project_to_grid(median.beat[None], median.qrs_bounds, np.array([median.rr_s]))


def select_standard_defects(recording: Recording, defects: Ints) -> Ints:
    """Reorder (recording's leads, cells) as (12, cells). An absent lead has no defects."""
    standard = np.zeros((len(STANDARD_LEADS), defects.shape[1]), defects.dtype)
    for lead, column in find_standard_columns(recording).items():
        standard[STANDARD_LEADS.index(lead)] = defects[column]
    return standard


def cut_windows(
    recording: Recording, beat_s: Floats, defects: Ints, lead_count: int
) -> list[Window] | str:
    """Return the usable windows, or the reason if they are not a majority.

    Parameters
    ----------
    beat_s
        QRS times in seconds.
    defects
        (12, cells), from `select_standard_defects`.
    lead_count
        How many of the standard leads to examine: 12, 6 or 1.
    """
    if fault := find_recording_fault(recording, lead_count):
        return fault
    fs, samples = recording.fs, read_standard_leads(recording)
    samples[:, lead_count:] = 0
    is_finite = bool(np.isfinite(samples).all())
    if not is_finite and _is_sequential(samples, fs):
        return SEQUENTIAL_REASON
    windows, faults = [], []
    for start, stop in _list_window_spans(*_find_unpadded_span(samples, fs, is_finite), fs):
        start_s, stop_s, part = start / fs, stop / fs, samples[start:stop]
        if not is_finite:
            part = part.copy()
            for lead in part.T:
                bridge_spans(lead, find_runs(~np.isfinite(lead)))
        window_beat_s = beat_s[(beat_s >= start_s) & (beat_s < stop_s)] - start_s
        cells = defects[:lead_count, int(start_s * CELLS_PER_S) : math.ceil(stop_s * CELLS_PER_S)]
        if fault := find_window_fault(part[:, :lead_count], cells, len(window_beat_s)):
            faults.append(fault)
        else:
            windows.append(Window(part, fs, window_beat_s, start_s))
    return windows if len(windows) > len(faults) else max(faults, key=faults.count)


def _is_sequential(samples: Floats, fs: float) -> bool:
    """Return whether every lead has data, but all have it together for less than a second."""
    is_present = np.isfinite(samples[:, INDEPENDENT])
    return bool(is_present.sum(axis=0).min() > fs > is_present.all(axis=1).sum())


def _find_unpadded_span(samples: Floats, fs: float, is_finite: bool) -> tuple[int, int]:
    """Return the sample span without the ends in which a lead is absent or all are constant.

    If too little would remain, return the whole span, so that validation names the defect.
    """
    min_padding = max(round(MIN_PADDING_S * fs), 2)
    ends = samples[:min_padding], samples[-min_padding:]
    if is_finite and all((end != end[0]).any() for end in ends):
        return 0, len(samples)
    is_changing = (samples[1:] != samples[:-1]).any(axis=1)
    is_present = np.asarray(np.isfinite(samples[:, INDEPENDENT]).all(axis=1))
    live = np.flatnonzero(is_changing & is_present[1:] & is_present[:-1])
    # The first and last changes can be the steps to the padding, so their outer samples are cut.
    start, stop = (int(live[0]) + 1, int(live[-1]) + 1) if len(live) else (0, 0)
    if stop - start < max(MIN_DURATION_S * fs, MIN_UNPADDED_FRACTION * len(samples)):
        return 0, len(samples)
    return start * (start >= min_padding), stop if len(samples) - stop > 1 else len(samples)


def _list_window_spans(start: int, stop: int, fs: float) -> list[tuple[int, int]]:
    """Return the windows' sample spans. The last ends at `stop`, so it can overlap another."""
    length = round(WINDOW_S * fs)
    last = max(stop - length, start)
    starts = [*range(start, last - round(_MIN_REMAINDER_S * fs), length), last]
    return [(first, min(first + length, stop)) for first in starts]
