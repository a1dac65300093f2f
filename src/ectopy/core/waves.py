"""Wave boundaries by beat, intervals by minute, and their summary."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.dataframes import DataFrame, FrameLibrary, build_dataframe
from ectopy.core.leads import normalize_lead_name
from ectopy.core.standard_leads import FROM_INDEPENDENT, LIMB_LEADS

BOUNDARIES = ("p_onset_s", "p_offset_s", "qrs_onset_s", "qrs_offset_s", "t_offset_s")
P_ONSET, P_OFFSET, QRS_ONSET, QRS_OFFSET, T_OFFSET = range(len(BOUNDARIES))
AXES = ("p_axis_deg", "qrs_axis_deg", "t_axis_deg")

MEDIAN_FS = 100
MEDIAN_SAMPLES_BEFORE, MEDIAN_SAMPLES = 64, 160
MEDIAN_TIME_S = (np.arange(MEDIAN_SAMPLES) - MEDIAN_SAMPLES_BEFORE) / MEDIAN_FS


class Cause(IntEnum):
    """Why a value cannot be measured. A summary gives the name in lower case."""

    NONE = 0
    FEW_BEATS = 1
    NOISE = 2
    NO_P_WAVE = 3
    AF = 4
    DISSOCIATED = 5
    FLAT_T = 6
    NO_T_END = 7
    NO_LIMB_LEADS = 8
    UNCALIBRATED = 9
    INDETERMINATE = 10
    EDITED = 11


class Extreme(TypedDict):
    """A minute's value, and the time of a beat from which it was measured."""

    value: float
    time_s: float


class Range(TypedDict):
    min: Extreme
    max: Extreme


class Intervals(TypedDict):
    """`summary["intervals"]`: the medians over the measured minutes.

    A value that cannot be measured is None. Its key is then in `reasons`, with a clause for a
    reader, and in `causes`, with the name of a `Cause`. `extremes` is present for a recording of
    several minutes, by column of intervals.csv.
    """

    p_ms: float | None
    pr_ms: float | None
    qrs_ms: float | None
    qt_ms: float | None
    qtc_ms: float | None
    qtc_bazett_ms: float | None
    p_axis_deg: float | None
    qrs_axis_deg: float | None
    t_axis_deg: float | None
    rr_ms: float | None
    st_mv: dict[str, float | None]
    reasons: dict[str, str]
    causes: dict[str, str]
    extremes: NotRequired[dict[str, Range]]


@dataclass(frozen=True, eq=False)
class Waves:
    """The rows of waves.csv, one for each beat.

    Attributes
    ----------
    sample
        (beats,): as in `Beats`.
    boundaries_s
        (beats, 5): the times of `BOUNDARIES`, NaN where a wave is absent or unsure.
    """

    sample: Ints
    boundaries_s: Floats

    def __len__(self) -> int:
        return len(self.sample)

    def __getitem__(self, selection: slice | Bools | Ints) -> "Waves":
        return Waves(self.sample[selection], self.boundaries_s[selection])

    def get_columns(self) -> dict[str, ArrayLike]:
        return {"sample": self.sample, **dict(zip(BOUNDARIES, self.boundaries_s.T, strict=True))}

    def to_dataframe(self, library: FrameLibrary | None = None) -> DataFrame:
        """Return waves.csv as a pandas frame if pandas is installed, or else a polars frame."""
        return build_dataframe(self.get_columns(), library)


@dataclass(frozen=True, eq=False)
class MedianBeats:
    """Median beats and what is measured on them. The first axis of every array is the minute.

    Attributes
    ----------
    beat_samples
        (minutes, beats): the `sample` of each beat in the median, padded with -1.
    signal
        (minutes, leads, 160): at `MEDIAN_TIME_S` from the QRS; NaN for an unusable lead.
    boundaries_s
        (minutes, 5): the global `BOUNDARIES`, in seconds from the QRS.
    axes_deg
        (minutes, 3): the frontal axes of P, QRS and T.
    st_mv
        (minutes, leads): the level 60 ms after the QRS offset, relative to the PR segment.
    causes
        (minutes, 3): the `Cause` of an unmeasured P, QRS and T wave.
    """

    beat_samples: Ints
    signal: Floats
    boundaries_s: Floats
    axes_deg: Floats
    st_mv: Floats
    causes: Ints


@dataclass(frozen=True, eq=False)
class IntervalTable:
    """The rows of intervals.csv, one for each minute.

    Attributes
    ----------
    leads
        The recording's leads.
    edges_s
        (minutes + 1,): the start of each minute, then the end of the last.
    rr_ms
        (minutes,): the mean RR interval, by which QT is corrected.
    is_af, is_dissociated
        (minutes,): whether the rhythm has no P wave, or none that is conducted.
    """

    leads: tuple[str, ...]
    edges_s: Floats
    rr_ms: Floats
    is_af: Bools
    is_dissociated: Bools
    medians: MedianBeats

    def __len__(self) -> int:
        return len(self.rr_ms)

    @property
    def boundaries_s(self) -> Floats:
        """(minutes, 5): those of `medians`, without the P waves that the rhythm rules out."""
        boundaries_s = self.medians.boundaries_s.astype(float)
        boundaries_s[self.is_af | self.is_dissociated, :QRS_ONSET] = np.nan
        return boundaries_s

    def compute_measurements(self) -> dict[str, Floats]:
        """Return the intervals and axes by their keys in `Intervals`, (minutes,) each."""
        p_onset, p_offset, qrs_onset, qrs_offset, t_offset = 1000 * self.boundaries_s.T
        qt_ms, rr_s = t_offset - qrs_onset, self.rr_ms / 1000
        axes = dict(zip(AXES, self.medians.axes_deg.T.astype(float), strict=True))
        axes["p_axis_deg"][np.isnan(p_onset)] = np.nan
        return {
            "p_ms": p_offset - p_onset,
            "pr_ms": qrs_onset - p_onset,
            "qrs_ms": qrs_offset - qrs_onset,
            "qt_ms": qt_ms,
            "qtc_ms": qt_ms / np.cbrt(rr_s),
            "qtc_bazett_ms": qt_ms / np.sqrt(rr_s),
            **axes,
            "rr_ms": self.rr_ms,
        }

    def compute_st_levels(self) -> dict[str, Floats]:
        """Return the (minutes,) ST levels by lead, with the limb leads that a 12-lead omits."""
        st_mv = self.medians.st_mv.astype(float)
        levels = dict(zip(self.leads, st_mv.T, strict=True))
        columns = {normalize_lead_name(lead): index for index, lead in enumerate(self.leads)}
        if {"I", "II", "V1"} <= columns.keys():
            limb_mv = st_mv[:, [columns["I"], columns["II"]]] @ FROM_INDEPENDENT[:2]
            derived = zip(LIMB_LEADS, limb_mv.T, strict=False)
            levels |= {lead: level for lead, level in derived if lead not in columns}
        return levels

    def get_st_columns(self) -> dict[str, Floats]:
        """Return the ST levels by column name, such as ``st_V5_mv``."""
        return {f"st_{lead}_mv": mv.round(3) for lead, mv in self.compute_st_levels().items()}

    def get_columns(self) -> dict[str, ArrayLike]:
        return {
            "start_s": self.edges_s[:-1],
            "end_s": self.edges_s[1:],
            "beats": (self.medians.beat_samples >= 0).sum(axis=1),
            **{name: values.round() for name, values in self.compute_measurements().items()},
            **self.get_st_columns(),
        }

    def to_dataframe(self, library: FrameLibrary | None = None) -> DataFrame:
        """Return intervals.csv as a pandas frame if pandas is installed, or else a polars frame."""
        return build_dataframe(self.get_columns(), library)
