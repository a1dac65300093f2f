"""The feature vector of a median beat, for the ensemble's perceptron and discriminant."""

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.standard_leads import INDEPENDENT, LIMB_LEADS
from ectopy.resting.beat_grid import P_PART, QRS_PART, T_PART, GriddedBeats, compress_amplitude

OUTLINE_KNEE_MV, EXTREME_KNEE_MV = 0.15, 0.3
# The gains that bring T and P waves to the scale of the QRS.
T_GAIN, P_GAIN = 3, 5
# The beat's envelope is sampled every 15 ms, relative to its level 100 ms before the QRS center.
_ENVELOPE_STEP, _ENVELOPE_BASELINE = 3, slice(20, 22)
_SHAPE_POINTS = 12


def compute_beat_features(beats: Floats, gridded: GriddedBeats, rr_features: Floats) -> Floats:
    """Return (beats, features): the outline, wave extremes, clinical measurements and envelopes.

    `beats` is (beats, 210, 12) in mV, and `gridded` is their projection. The constants added
    before a logarithm or a division are noise floors in mV.
    """
    outline = gridded.mv
    p, qrs, st_t = (outline[:, part] for part in (P_PART, QRS_PART, T_PART))
    qrs_range = np.ptp(qrs, axis=1)
    extremes = [qrs.max(axis=1), qrs.min(axis=1), qrs_range, P_GAIN * np.ptp(p, axis=1)]
    extremes += [T_GAIN * st_t.max(axis=1), T_GAIN * st_t.min(axis=1)]
    leads = beats[:, ::_ENVELOPE_STEP, INDEPENDENT]
    leads = leads - leads[:, _ENVELOPE_BASELINE].mean(axis=1, keepdims=True)
    magnitudes = [
        qrs_range.reshape(len(beats), -1, len(LIMB_LEADS)).max(axis=2) + 0.05,
        np.linalg.norm(leads, axis=2) + 0.03,
        np.linalg.norm(np.diff(leads, axis=1), axis=2) + 0.01,
        np.linalg.norm(np.diff(outline, axis=1), axis=2) + 0.01,
    ]
    parts = [
        compress_amplitude(outline, OUTLINE_KNEE_MV),
        compress_amplitude(np.hstack(extremes), EXTREME_KNEE_MV),
        np.log(np.hstack(magnitudes)),
        qrs[:, :_SHAPE_POINTS] / (qrs_range[:, None] + 0.2),
        gridded.measurements,
        rr_features,
    ]
    return np.hstack([part.reshape(len(beats), -1) for part in parts], dtype=np.float32)
