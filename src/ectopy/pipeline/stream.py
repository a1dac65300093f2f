"""Analyse a recording while it is being acquired."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Floats
from ectopy.core.beats import CLASSES, Beats
from ectopy.core.errors import EctopyError
from ectopy.core.events import Event
from ectopy.core.limits import Limits
from ectopy.core.recording import Recording, validate_size
from ectopy.pipeline.analysis import Analysis
from ectopy.pipeline.assembly import assemble_analysis
from ectopy.pipeline.model_set import load_model_set
from ectopy.pipeline.processor import ChunkProcessor
from ectopy.pipeline.provisional import ProvisionalAnalyzer

GROWTH_FACTOR = 1.5


@dataclass(frozen=True)
class Update:
    """The provisional beats and events that no earlier update of the stream contained."""

    beats: Beats
    events: tuple[Event, ...]


class Stream:
    """Analyse samples as they arrive, and finish with the result of `ectopy.analyze`.

    A stream keeps its samples in memory, 4 bytes each. Use it from one thread at a time.

    Parameters
    ----------
    fs, leads, unit, calibrated, name, start
        As for `ectopy.Recording`. Without `leads`, the stream has one lead.
    model, limits
        As for `ectopy.analyze`.
    """

    def __init__(
        self,
        fs: float,
        leads: Sequence[str] | None = None,
        *,
        unit: str | None = None,
        calibrated: bool = True,
        name: str = "recording",
        start: datetime | time | None = None,
        model: str | PathLike[str] | None = None,
        limits: Limits | None = None,
    ) -> None:
        lead_count = 1 if leads is None or isinstance(leads, str) else len(leads)
        self._unit, self._calibrated = unit, calibrated
        # Constructing a recording validates the arguments.
        self._header = Recording(
            np.zeros((1, lead_count)), fs, leads, unit=unit or "mV", name=name, start=start
        )
        self._samples: Floats = np.empty((0, lead_count), np.float32)
        self._sample_count = 0
        self._models, self._limits = load_model_set(model), limits or Limits()
        self._processor = ChunkProcessor(self._models)
        self._provisional = ProvisionalAnalyzer(self._models, self._limits)
        self._empty_update = Update(_create_empty_beats(self._header.fs), ())
        self._is_finished = False

    @property
    def duration_s(self) -> float:
        """The time pushed so far, gaps included."""
        return self._sample_count / self._header.fs

    def push_samples(self, samples: ArrayLike) -> Update:
        """Append a packet of any length.

        Parameters
        ----------
        samples
            (time,) or (time, leads). NaN or a mask marks a missing sample.
        """
        packet, lead_count = np.asanyarray(samples), len(self._header.leads)
        if packet.ndim == 1 and (lead_count == 1 or not packet.size):
            packet = packet.reshape(-1, lead_count)
        if packet.dtype.kind not in "iuf" or packet.shape[1:] != (lead_count,):
            raise EctopyError(
                f"the packet has dtype {packet.dtype} and shape {packet.shape}. "
                f"Give numbers of shape (time, {lead_count})."
            )
        self._extend_samples(len(packet))[:] = np.ma.filled(packet.astype(np.float32), np.nan)
        return self._compute_update()

    def push_gap(self, duration_s: float) -> Update:
        """Append `duration_s` seconds of missing samples, such as those of lost packets."""
        if not 0 <= duration_s < math.inf:
            raise EctopyError(f"duration_s is {duration_s}. Give a finite, non-negative time.")
        self._extend_samples(round(duration_s * self._header.fs))[:] = np.nan
        return self._compute_update()

    def finish_analysis(self, *, waves: bool = False) -> Analysis:
        """End the stream, and return what `ectopy.analyze` gives for all of its samples."""
        self._check_open()
        recording = self._build_recording(self._unit)
        self._is_finished = True
        # An inferred unit rescales the samples, so the chunks processed so far do not apply.
        processor = ChunkProcessor(self._models) if recording.assumptions else self._processor
        return assemble_analysis(recording, processor, self._models, self._limits, waves=waves)

    def _check_open(self) -> None:
        if self._is_finished:
            raise EctopyError("the stream is finished. Create another Stream for further samples.")

    def _extend_samples(self, count: int) -> Floats:
        """Append `count` uninitialized samples, and return a view of them."""
        self._check_open()
        first, stop = self._sample_count, self._sample_count + count
        validate_size(max(stop, 1), len(self._header.leads), self._header.fs)
        if stop > len(self._samples):
            capacity = max(stop, int(GROWTH_FACTOR * len(self._samples)))
            grown = np.empty((capacity, len(self._header.leads)), np.float32)
            grown[:first] = self._samples[:first]
            self._samples = grown
        self._sample_count = stop
        return self._samples[first:stop]

    def _build_recording(self, unit: str | None) -> Recording:
        header = self._header
        return Recording(
            self._samples[: self._sample_count],
            header.fs,
            header.leads,
            unit=unit,
            calibrated=self._calibrated,
            name=header.name,
            start=header.start,
        )

    def _compute_update(self) -> Update:
        if not self._provisional.is_due(self.duration_s):
            return self._empty_update
        recording = self._build_recording(self._unit or "mV")
        self._processor.process_ready_chunks(recording)
        return Update(*self._provisional.find_new_results(recording))


def _create_empty_beats(fs: float) -> Beats:
    indices, probabilities = np.empty(0, int), np.empty((0, len(CLASSES)))
    return Beats(fs, indices, np.empty(0, "U1"), probabilities, np.empty(0), indices)
