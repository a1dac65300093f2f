"""The signal around each detected QRS: all that the classifier keeps of the samples."""

from dataclasses import dataclass, fields

import numpy as np

from ectopy.beats.detection import Detection
from ectopy.core.arrays import Bools, Floats
from ectopy.core.spans import compute_overlap, find_runs, is_inside, merge_spans
from ectopy.dsp.interpolation import extract_fractional_windows
from ectopy.dsp.running import compute_nanmedian
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.quality.preprocessing import CELL_SAMPLES, MODEL_FS, PreprocessedChunk

# At MODEL_FS: from the P wave of a long PR interval to the end of the T wave.
SAMPLES_BEFORE_QRS, WINDOW_SAMPLES = 40, 80


@dataclass(frozen=True)
class BeatWindows:
    """One row per candidate beat.

    Attributes
    ----------
    time_s, rr_s, certainty
        (beats,): the QRS time, the interval since the previous beat (NaN across a break), and the
        detector's probability.
    signal
        (beats, leads, WINDOW_SAMPLES), in the recording's units; zero in an unusable lead.
    usable
        (beats, leads).
    """

    time_s: Floats
    rr_s: Floats
    certainty: Floats
    signal: Floats
    usable: Bools

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, selection: slice | Bools) -> "BeatWindows":
        return BeatWindows(*(getattr(self, field.name)[selection] for field in fields(self)))


def compute_rr_intervals(time_s: Floats, breaks_s: Floats) -> Floats:
    """Return the seconds since the previous beat; NaN if a span of `breaks_s` lies between them."""
    rr_s = np.diff(time_s, prepend=np.nan)
    rr_s[1:][compute_overlap(time_s[:-1], time_s[1:], breaks_s) > 1e-6] = np.nan
    return rr_s


def extract_windows(chunk: PreprocessedChunk, detection: Detection, vf_s: Floats) -> BeatWindows:
    """Return the windows of the detected beats outside the (spans, 2) `vf_s`."""
    is_readable = detection.defects == Defect.NONE
    position = detection.time_s * MODEL_FS
    padded = np.pad(chunk.signal, [(0, 0), (SAMPLES_BEFORE_QRS + 1, WINDOW_SAMPLES)])
    # A QRS changes by a fifth of its amplitude in half a sample, so windows are interpolated.
    signal = extract_fractional_windows(padded, position + 1, WINDOW_SAMPLES)
    signal -= compute_nanmedian(signal[..., ::4])[..., None]
    usable = is_readable[:, position.astype(np.int64) // CELL_SAMPLES].T
    signal[~usable] = 0
    unreadable_s = find_runs(~is_readable.any(axis=0)) / CELLS_PER_S
    rr_s = compute_rr_intervals(detection.time_s, merge_spans(np.r_[unreadable_s, vf_s]))
    windows = BeatWindows(detection.time_s, rr_s, detection.probability, signal, usable)
    return windows[~is_inside(detection.time_s, vf_s)] if len(vf_s) else windows
