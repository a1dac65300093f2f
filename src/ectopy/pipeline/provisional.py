"""Provisional beats and events of a growing recording, from its most recent signal."""

import numpy as np

from ectopy.core.beats import Beats
from ectopy.core.events import EVENT_SPECS, Event, EventKind
from ectopy.core.limits import Limits
from ectopy.core.recording import Recording
from ectopy.pipeline.derivation import derive_events
from ectopy.pipeline.labeling import label_signal
from ectopy.pipeline.model_set import ModelSet
from ectopy.pipeline.processor import ChunkProcessor

UPDATE_INTERVAL_S = 2.0
MIN_DURATION_S = 4.0
# Each update analyses this much signal before the last reported beat, so that an asystole is
# judged against the beats before it.
CONTEXT_S, MAX_CONTEXT_S = 60, 360
# A beat's label depends on the interval after it. A beat is reported once the next one is seen,
# or once that is overdue.
MIN_LOOKAHEAD_S, MAX_LOOKAHEAD_S = 0.3, 1.5
# A QRS position may move by this much from one update to the next.
SAME_BEAT_S = 0.15
# The rules for short strips would take a few beats for a rhythm, so until then only critical
# events are reported.
MIN_RHYTHM_S = 10.0
# An event is new only if it ends this close to the previous update.
MAX_EVENT_LAG_S = 15.0
# Chunks start on this grid.
BLOCK_S = 2


class ProvisionalAnalyzer:
    """Run the batch stages on a sliding window, and report each beat and event once."""

    def __init__(self, models: ModelSet, limits: Limits) -> None:
        self._models, self._limits = models, limits
        self._analyzed_s = 0.0
        self._last_beat_s = -np.inf
        self._event_end_s: dict[tuple[EventKind, str], float] = {}

    def is_due(self, duration_s: float) -> bool:
        return duration_s >= max(self._analyzed_s + UPDATE_INTERVAL_S, MIN_DURATION_S)

    def find_new_results(self, recording: Recording) -> tuple[Beats, tuple[Event, ...]]:
        """Return the beats and events of `recording` that no earlier call returned."""
        start_s = max(self._last_beat_s - CONTEXT_S, self._analyzed_s - MAX_CONTEXT_S, 0)
        window = recording.crop_time(start_s // BLOCK_S * BLOCK_S)
        processed = ChunkProcessor(self._models).finish_recording(window)
        labeled = label_signal(window, processed, self._models, is_provisional=True)
        events = derive_events(
            labeled.beats, labeled.events, self._limits, window.offset_s, recording.duration_s
        )
        new_beats = self._select_new_beats(labeled.beats, recording.duration_s)
        new_events = tuple(e for e in events if self._register_event(e, recording.duration_s))
        self._analyzed_s = recording.duration_s
        return new_beats, new_events

    def _select_new_beats(self, beats: Beats, end_s: float) -> Beats:
        time_s = beats.time_s
        is_ready = np.append(time_s[1:], np.inf)[: len(beats)] <= end_s - MIN_LOOKAHEAD_S
        is_ready |= time_s <= end_s - MAX_LOOKAHEAD_S
        new_beats = beats[is_ready & (time_s > self._last_beat_s + SAME_BEAT_S)]
        self._last_beat_s = new_beats.time_s.max(initial=self._last_beat_s)
        return new_beats

    def _register_event(self, event: Event, end_s: float) -> bool:
        """Record how far `event` extends, and return whether it continues no reported event."""
        is_premature = end_s < MIN_RHYTHM_S and EVENT_SPECS[event.kind].severity != "critical"
        if is_premature or event.end_s < self._analyzed_s - MAX_EVENT_LAG_S:
            return False
        key = event.kind, event.cause
        reported_end_s = self._event_end_s.get(key, -np.inf)
        self._event_end_s[key] = max(reported_end_s, event.end_s)
        return event.start_s > reported_end_s
