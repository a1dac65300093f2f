"""The cardiologists' wave boundaries of ludb and qtdb."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.recording import Recording
from ectopy.core.spans import merge_spans
from ectopy.datasets.databases import list_records, locate_data
from ectopy.formats import read
from ectopy.formats.annotations import read_annotations

WAVE_FOLDS = ("fold-1", "fold-2", "fold-3")
# qtdb annotates selected beats. Two are consecutive if closer than this many usual intervals.
MAX_CONSECUTIVE_RR_RATIO = 1.5
MAX_RR_S = 2.5
ANNOTATED_MARGIN_S = 0.03


@dataclass(frozen=True)
class LeadWaves:
    """One lead's waves.

    Attributes
    ----------
    p, qrs, t
        (waves, 3): onset, peak and offset in seconds, NaN where a boundary is not annotated.
    annotated_s
        (spans, 2): the time in which every wave is annotated.
    """

    p: Floats
    qrs: Floats
    t: Floats
    annotated_s: Floats


@dataclass(frozen=True)
class WaveRecord:
    """A recording with each lead's waves. qtdb's two leads share one set."""

    name: str
    recording: Recording
    leads: list[LeadWaves]


def list_wave_records(fold: str | None = None) -> list[str]:
    """Return the records of ludb and qtdb, or those that `fold` holds out."""
    names = [*list_records("ludb"), *list_records("qtdb")]
    return names[WAVE_FOLDS.index(fold) :: len(WAVE_FOLDS)] if fold else names


def load_wave_record(name: str) -> WaveRecord:
    recording = read(locate_data(f"{name}.hea"))
    is_ludb = name.startswith("ludb")
    suffixes = [lead.lower() if is_ludb else "q1c" for lead in recording.leads]
    paths = [locate_data(f"{name}.{suffix}") for suffix in suffixes]
    return WaveRecord(name, recording, [_read_waves(p, recording.fs, is_ludb) for p in paths])


def _read_waves(path: Path, fs: float, is_contiguous: bool) -> LeadWaves:
    annotations = read_annotations(path)
    symbol = np.r_[[""], annotations.symbol, [""]]
    time_s = np.r_[np.nan, annotations.sample / fs, np.nan]

    def select_waves(peaks: list[str]) -> Floats:
        rows = np.flatnonzero(np.isin(symbol, peaks))
        onset_s = np.where(symbol[rows - 1] == "(", time_s[rows - 1], np.nan)
        offset_s = np.where(symbol[rows + 1] == ")", time_s[rows + 1], np.nan)
        return np.column_stack([onset_s, time_s[rows], offset_s])

    p, qrs, t = select_waves(["p"]), select_waves(list("NVABQ")), select_waves(["t"])
    if is_contiguous or len(qrs) < 2:
        annotated_s = np.reshape(time_s[[1, -2]] if len(qrs) else [], (-1, 2))
    else:
        annotated_s = _find_annotated_spans(p, qrs, t)
    return LeadWaves(p, qrs, t, annotated_s)


def _find_annotated_spans(p: Floats, qrs: Floats, t: Floats) -> Floats:
    """Return each beat's extent, joined to the next beat's if that follows directly."""
    start_s, end_s = np.nanmin(qrs, axis=1), np.nanmax(qrs, axis=1)
    rr_s = np.diff(qrs[:, 1])
    has_t = np.zeros(len(qrs), bool)
    p_beats = np.searchsorted(qrs[:, 1], p[:, 1]).clip(max=len(qrs) - 1)
    t_beats = (np.searchsorted(qrs[:, 1], t[:, 1]) - 1).clip(0)
    np.fmin.at(start_s, p_beats, p[:, 0] - ANNOTATED_MARGIN_S)
    np.fmax.at(end_s, t_beats, t[:, 2] + ANNOTATED_MARGIN_S)
    has_t[t_beats] = True
    # The lower quartile is the interval between consecutive beats even if most are skipped.
    usual_rr_s = float(np.quantile(rr_s, 0.25))
    is_joined = has_t[:-1] & (rr_s < min(MAX_CONSECUTIVE_RR_RATIO * usual_rr_s, MAX_RR_S))
    end_s[:-1][is_joined] = start_s[1:][is_joined]
    return merge_spans(np.column_stack([start_s, end_s]))
