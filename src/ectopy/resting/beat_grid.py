"""The grid of 44 points on which median beats are compared, and clinical measurements on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.dsp.filters import interpolate_signals
from ectopy.resting.median_beat import FS

# Seconds from the QRS onset. The ST-T part is for an RR interval of 1 s, and scales with its root.
P_GRID_S = np.arange(-0.3, -0.01, 0.02)
QRS_GRID_S = np.arange(0, 0.145, 0.01)
T_GRID_S = np.linspace(0.01, 0.33, 14)
P_PART, QRS_PART, T_PART = slice(0, 15), slice(15, 30), slice(30, 44)
GRID_POINTS = T_PART.stop
LEAD_I, II, III, AVR, AVL, AVF, V1, V2, V3, V4, V5, V6 = range(12)

_FIXED_GRID_S = np.concatenate([P_GRID_S, QRS_GRID_S, np.full_like(T_GRID_S, QRS_GRID_S[-1])])
_SCALED_GRID_S = np.pad(T_GRID_S, (T_PART.start, 0))


@dataclass(frozen=True)
class GriddedBeats:
    """Beats on the grid.

    Attributes
    ----------
    mv
        (beats, 44, 12), relative to `baseline`.
    positions
        (beats, 44): the fractional sample position of each point in its beat.
    baseline
        (beats, 1, 12): the level just before the QRS, in mV.
    qrs_s, rr_s
        (beats,): the QRS duration and the RR interval.
    """

    mv: Floats
    positions: Floats
    baseline: Floats
    qrs_s: Floats
    rr_s: Floats

    @cached_property
    def measurements(self) -> Floats:
        """(beats, 21), each signed so that a higher value is more abnormal.

        None has a fixed limit: the models learn the spread of each.
        """
        return _compute_measurements(self)


def project_to_grid(beats: Floats, qrs_bounds: Floats, rr_s: Floats) -> GriddedBeats:
    """Sample (beats, 210, 12) on the grid. `qrs_bounds` comes from `find_qrs_bounds`."""
    onset, offset = qrs_bounds
    positions = onset[:, None] + FS * (_FIXED_GRID_S + _SCALED_GRID_S * np.sqrt(rr_s)[:, None])
    before_onset = interpolate_signals(beats, onset[:, None] - np.arange(1.0, 4))
    baseline = before_onset.mean(axis=1, keepdims=True)
    mv = interpolate_signals(beats, positions) - baseline
    return GriddedBeats(mv, positions, baseline, (offset - onset) / FS, rr_s)


def compress_amplitude(mv: Floats, knee_mv: float = 0.1) -> Floats:
    """Scale linearly up to `knee_mv` and logarithmically above, so that small waves count."""
    return np.asarray(np.arcsinh(mv / np.float32(knee_mv)))


def _compute_measurements(beats: GriddedBeats) -> Floats:
    p, qrs, st_t = (beats.mv[:, part] for part in (P_PART, QRS_PART, T_PART))
    r, s = qrs[:, :9].max(axis=1).clip(0), -qrs.min(axis=1).clip(None, 0)
    qrs_mv = r + s + 1e-3
    q = qrs[:, 1:4].mean(axis=1)
    st = st_t[:, :3].mean(axis=1)
    t = st_t[:, 3:12].max(axis=1) + st_t[:, 3:12].min(axis=1).clip(None, 0)
    left_leads = [LEAD_I, II, V4, V5, V6]
    measurements = {
        "inferior Q": -compress_amplitude(q[:, II] + q[:, AVF]),
        "Q to QRS in aVF": -q[:, AVF] / (qrs_mv[:, AVF] + 0.3),
        "lost R in aVF": -compress_amplitude(qrs[:, 2:5, AVF].mean(axis=1)),
        "anterior Q": -compress_amplitude(q[:, [V2, V3]].mean(axis=1)),
        "lost R in V3": -compress_amplitude(r[:, V3]),
        "low lateral T": -compress_amplitude(t[:, [LEAD_I, II, V5, V6]].mean(axis=1)),
        "lowest T of V4 to V6": -compress_amplitude(t[:, V4:].min(axis=1)),
        "low T in I": -compress_amplitude(t[:, LEAD_I]),
        "low T in II": -compress_amplitude(t[:, II]),
        "T to QRS": -t[:, left_leads].sum(axis=1) / qrs_mv[:, left_leads].sum(axis=1),
        "ST depression": -st[:, [LEAD_I, II, V5, V6]].mean(axis=1),
        "Sokolow-Lyon voltage": s[:, V1] + r[:, V5:].max(axis=1),
        "Cornell voltage": r[:, AVL] + s[:, V3],
        "R in aVL": r[:, AVL],
        "left axis": -compress_amplitude(
            qrs[:, :11, II].sum(axis=1) / qrs_mv[:, :V1].mean(axis=1), 3
        ),
        "QRS duration": beats.qrs_s,
        "late slopes": compress_amplitude(
            np.linalg.norm(np.diff(qrs[:, 8:12], axis=1), axis=(1, 2))
        ),
        "late R in V1": compress_amplitude(qrs[:, 6:10, V1].max(axis=1)),
        "early P": compress_amplitude(
            p[:, 3:7, II].mean(axis=1) - p[:, 9:13, II].mean(axis=1), 0.03
        ),
        "tall P": np.ptp(p[:, 6:, II], axis=1),
        "heart rate": -np.log(beats.rr_s),
    }
    return np.column_stack(list(measurements.values())).astype(np.float32)
