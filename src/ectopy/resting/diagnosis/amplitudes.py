"""The wave amplitudes of a median beat, which the evidence of a diagnosis quotes."""

import math

import numpy as np

from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.resting_summary import LeadAmplitudes
from ectopy.resting.median_beat import FS, MedianBeatWindow

# A smaller positive deflection does not end a Q wave.
MIN_R_MV = 0.03
# Sample offsets at 200 Hz: the baseline and the P wave from the QRS onset, the others from its end.
_BASELINE_OFFSET, _P_OFFSET, _ST_OFFSET, _T_OFFSET = -3, -48, 12, 16
# The T wave is sought up to this long after the QRS, for an RR interval of 1 s.
_T_SEARCH_S = 0.32


def measure_amplitudes(median: MedianBeatWindow, lead_count: int) -> dict[str, LeadAmplitudes]:
    """Measure the first `lead_count` standard leads, relative to the level before the QRS."""
    onset, offset = (round(bound) for bound in median.qrs_bounds[:, 0].tolist())
    beat = median.beat[:, :lead_count]
    beat = beat - beat[onset + _BASELINE_OFFSET : onset].mean(axis=0)
    qrs = beat[onset : offset + 1]
    is_initial = ~np.logical_or.accumulate(qrs > MIN_R_MV)
    t_end = offset + round(_T_SEARCH_S * math.sqrt(median.rr_s) * FS)
    t_wave = beat[offset + _T_OFFSET : t_end]
    columns = [
        beat[max(onset + _P_OFFSET, 0) : onset + _BASELINE_OFFSET].max(axis=0),
        (is_initial & (qrs < -MIN_R_MV / 2)).sum(axis=0) * 1000 / FS,
        np.abs((qrs * is_initial).min(axis=0).clip(None, 0)),
        qrs.max(axis=0).clip(0),
        np.abs((qrs * ~is_initial).min(axis=0).clip(None, 0)),
        beat[offset + _ST_OFFSET],
        t_wave[np.abs(t_wave).argmax(axis=0), np.arange(lead_count)],
    ]
    rows = np.array(columns).T.round(2).tolist()
    return {
        lead: {"p_mv": p, "q_ms": q_ms, "q_mv": q, "r_mv": r, "s_mv": s, "st_mv": st, "t_mv": t}
        for lead, (p, q_ms, q, r, s, st, t) in zip(STANDARD_LEADS, rows, strict=False)
    }
