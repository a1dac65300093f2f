"""Group events into episodes, and find the events that a more specific kind supersedes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ectopy.core.arrays import Bools, Floats
from ectopy.core.beats import Beats
from ectopy.core.events import EVENT_SPECS, Event, EventKind
from ectopy.core.spans import compute_overlap, merge_spans
from ectopy.findings.rates import MIN_INTERVAL_COUNT, RrSeries

# Events on both sides of unreadable signal are one episode unless more beats lie between them.
MAX_INTERRUPTING_BEATS = 2
MIN_SUPERSEDED_FRACTION = 0.8

SERIOUS_KINDS = tuple(
    kind for kind, spec in EVENT_SPECS.items() if spec.severity in ("critical", "major")
)
NAMED_RHYTHM_KINDS = tuple(kind for kind in SERIOUS_KINDS if EVENT_SPECS[kind].is_episode)


@dataclass(frozen=True, eq=False)
class Episodes:
    """The occurrences of one event kind, in time order.

    Attributes
    ----------
    spans_s
        (episodes, 2) start and end times.
    duration_s
        (episodes,) time in the episode's events, which excludes the interruptions between them.
    rate_bpm
        (episodes,) mean ventricular rate; NaN where unknown.
    """

    spans_s: Floats
    duration_s: Floats
    rate_bpm: Floats

    def __len__(self) -> int:
        return len(self.spans_s)


@dataclass(frozen=True, eq=False)
class EventIndex:
    """The events of a recording by kind.

    Attributes
    ----------
    events
        For each kind of `EVENT_SPECS`, its events in time order.
    spans_s
        For each kind, the (events, 2) start and end times.
    """

    events: dict[EventKind, list[Event]]
    spans_s: dict[EventKind, Floats]

    @classmethod
    def from_events(cls, events: Iterable[Event]) -> Self:
        by_kind: dict[EventKind, list[Event]] = {kind: [] for kind in EVENT_SPECS}
        for event in sorted(events, key=lambda event: event.start_s):
            by_kind[event.kind].append(event)
        spans_s = {
            kind: np.array([(event.start_s, event.end_s) for event in group], float).reshape(-1, 2)
            for kind, group in by_kind.items()
        }
        return cls(by_kind, spans_s)

    @property
    def found_kinds(self) -> list[EventKind]:
        return [kind for kind, events in self.events.items() if events]

    def merge_kinds(self, *kinds: EventKind) -> Floats:
        """Return the (spans, 2) union of the events of `kinds`, in seconds."""
        return merge_spans(
            np.concatenate([np.empty((0, 2)), *map(self.spans_s.__getitem__, kinds)])
        )

    def select_superseded(self, kind: EventKind, spans_s: Floats) -> Bools:
        """Return which `spans_s` of `kind` lie within events of more specific kinds."""
        specific_kinds = [other for other, spec in EVENT_SPECS.items() if kind in spec.supersedes]
        overlap_s = compute_overlap(spans_s[:, 0], spans_s[:, 1], self.merge_kinds(*specific_kinds))
        return np.asarray(overlap_s > MIN_SUPERSEDED_FRACTION * (spans_s[:, 1] - spans_s[:, 0]))

    def group_episodes(self, kind: EventKind, beats: Beats, series: RrSeries) -> Episodes:
        """Join the events of an episode kind that only unreadable signal separates.

        `kind` must have at least one event. For other kinds each event is one occurrence.
        """
        spans_s = self.spans_s[kind]
        duration_s = spans_s[:, 1] - spans_s[:, 0]
        rate_bpm = np.array([event.rate_bpm for event in self.events[kind]], float)
        if not EVENT_SPECS[kind].is_episode:
            return Episodes(spans_s, duration_s, rate_bpm)

        measured_bpm = series.compute_span_bpm(spans_s)
        has_enough_beats = measured_bpm * duration_s / 60 > MIN_INTERVAL_COUNT - 0.5
        rate_bpm = np.where(np.isnan(rate_bpm) & has_enough_beats, measured_bpm, rate_bpm)

        gap_start_s, gap_end_s = spans_s[:-1, 1], spans_s[1:, 0]
        time_s = beats.time_s
        beat_count = time_s.searchsorted(gap_end_s) - time_s.searchsorted(gap_start_s, "right")
        is_continued = compute_overlap(gap_start_s, gap_end_s, self.merge_kinds("unreadable")) > 0
        is_continued &= beat_count <= MAX_INTERRUPTING_BEATS
        first = np.flatnonzero(np.r_[True, ~is_continued])
        return Episodes(
            np.column_stack([spans_s[first, 0], np.maximum.reduceat(spans_s[:, 1], first)]),
            np.add.reduceat(duration_s, first),
            compute_weighted_rates(rate_bpm, duration_s, first.tolist()),
        )


def compute_weighted_rates(rate_bpm: Floats, duration_s: Floats, first: list[int]) -> Floats:
    """Average the known rates by duration, from each index in `first` to the next."""
    total_s = np.add.reduceat(np.where(np.isnan(rate_bpm), 0, duration_s), first)
    weighted = np.add.reduceat(np.nan_to_num(rate_bpm) * duration_s, first)
    return np.asarray(weighted / np.where(total_s > 0, total_s, np.nan))
