"""Model inputs for test records. Every record is scored, whatever its signal quality."""

from collections.abc import Sequence

import numpy as np

from ectopy.beats.detection import find_beats
from ectopy.core.arrays import Floats
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.recording import Recording
from ectopy.datasets.ptbxl import Entry
from ectopy.models import Model
from ectopy.resting.anomaly.assessment import score_window
from ectopy.resting.anomaly.window_score import WindowScore
from ectopy.resting.windows import Window


def build_window(samples: Floats, fs: float, lead_count: int = 12) -> Window:
    """Return (time, 12) `samples` in mV as a window of the first `lead_count` standard leads.

    The beats are detected in those leads alone.
    """
    recording = Recording(samples[:, :lead_count], fs, STANDARD_LEADS[:lead_count], unit="mV")
    is_examined = np.arange(len(STANDARD_LEADS)) < lead_count
    return Window(samples * is_examined, fs, find_beats(recording) / fs)


def score_samples(model: Model, samples: Floats, fs: float) -> WindowScore:
    """Score (time, 12) `samples` in mV with an anomaly model."""
    return score_window(model, build_window(samples, fs))


def score_entries(model: Model, entries: Sequence[Entry], fs: int) -> tuple[Floats, Floats]:
    """Return an anomaly model's scores, (records,), and its maps, (records, time, 12)."""
    scored = [score_samples(model, entry.read(fs).read(), fs) for entry in entries]
    return np.array([each.score for each in scored]), np.stack([each.map for each in scored])
