"""Read an open recording's signal in the form that the page draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.errors import EctopyError
from ectopy.pipeline.analysis import Analysis
from ectopy.report.leads import LeadView
from ectopy.review.session import ReviewSession, ReviewState

TILE_S = 30
MAX_TILE_FS = 500
# A lead's lane fits this fraction of its beats.
AMPLITUDE_QUANTILE = 0.95
MIN_AMPLITUDE_MV = 0.4


@dataclass(frozen=True)
class SignalDisplay:
    """The signal of a recording, without baseline wander.

    Attributes
    ----------
    view
        All leads.
    amplitudes_mv
        (leads, 2): how far each lead's beats extend above and below the baseline.
    """

    view: LeadView
    amplitudes_mv: Floats

    @classmethod
    def from_analysis(cls, analysis: Analysis) -> Self:
        view = LeadView.from_analysis(analysis, range(len(analysis.metadata.leads)))
        windows_mv = np.nan_to_num(view.read_beat_windows(analysis.beats.sample))
        amplitudes_mv = np.ones((len(view.leads), 2))
        if len(windows_mv):
            extremes_mv = [windows_mv.max(axis=1), -windows_mv.min(axis=1)]
            amplitudes_mv = np.quantile(extremes_mv, AMPLITUDE_QUANTILE, axis=1).T
        return cls(view, amplitudes_mv.clip(MIN_AMPLITUDE_MV))

    def encode_tile(self, index: int, leads: Sequence[int]) -> bytes:
        """Return `TILE_S` seconds from ``index * TILE_S``, as (time, leads) float32 in mV.

        A rate of twice `MAX_TILE_FS` or more is decimated, keeping each step's extreme value.
        """
        signal = self._select_leads(leads).read_window(index * TILE_S, TILE_S)
        step = max(int(self.view.recording.fs // MAX_TILE_FS), 1)
        steps = signal[: len(signal) // step * step].reshape(-1, step, len(leads))
        extreme_index = np.abs(np.nan_to_num(steps)).argmax(axis=1, keepdims=True)
        return np.take_along_axis(steps, extreme_index, axis=1).astype("<f4").tobytes()

    def encode_beat_windows(self, samples: Ints, leads: Sequence[int]) -> bytes:
        """Return `LeadView.read_beat_windows` of `samples` as float32."""
        return self._select_leads(leads).read_beat_windows(samples).astype("<f4").tobytes()

    def _select_leads(self, leads: Sequence[int]) -> LeadView:
        if len(set(leads) & set(self.view.leads)) < len(leads):
            raise EctopyError(f"leads must be distinct indices under {len(self.view.leads)}.")
        return replace(self.view, leads=tuple(leads), factors=self.view.factors[list(leads)])


class OpenRecording:
    """A review session, and the display of its signal."""

    def __init__(self, session: ReviewSession) -> None:
        self.session = session
        self._display: SignalDisplay | None = None

    def get_state(self) -> tuple[ReviewState, SignalDisplay]:
        """Return the current state. The display is rebuilt only after a new analysis."""
        state, display = self.session.get_state(), self._display
        if display is None or display.view.recording is not state.analysis.recording:
            display = self._display = SignalDisplay.from_analysis(state.analysis)
        return state, display
