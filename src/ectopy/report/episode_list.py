"""List the episodes of a long recording with their start, end and rate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ectopy.core.beats import Beats
from ectopy.core.events import EVENT_SPECS, EventKind
from ectopy.findings.episodes import EventIndex
from ectopy.findings.periods import RATE_WINDOW_S
from ectopy.findings.rates import RrSeries

MAX_ROW_COUNTS = {"critical": 20, "major": 20, "minor": 5}


@dataclass(frozen=True)
class EpisodeRow:
    """One episode. The extreme rates are over windows of `RATE_WINDOW_S`."""

    start_s: float
    end_s: float
    duration_s: float
    min_bpm: float | None
    mean_bpm: float | None
    max_bpm: float | None


@dataclass(frozen=True)
class EpisodeList:
    """The longest episodes of one kind in time order, and the count of the others."""

    kind: EventKind
    rows: list[EpisodeRow]
    omitted_count: int


def list_episodes(beats: Beats, index: EventIndex) -> Iterator[EpisodeList]:
    """Yield a list for each episode kind, without the episodes that another kind supersedes."""
    series = RrSeries.from_beats(beats)
    start, stop = series.find_time_windows(RATE_WINDOW_S * series.fs)
    window_bpm = series.compute_bpm(start, stop)
    window_start_s, window_end_s = series.start_s[start], series.end_s[stop - 1]
    for kind in (kind for kind in index.found_kinds if EVENT_SPECS[kind].is_episode):
        episodes = index.group_episodes(kind, beats, series)
        listed = np.flatnonzero(~index.select_superseded(kind, episodes.spans_s))
        max_count = MAX_ROW_COUNTS[EVENT_SPECS[kind].severity]
        longest = listed[np.argsort(-episodes.duration_s[listed], kind="stable")[:max_count]]
        rows = []
        for episode in np.sort(longest):
            start_s, end_s = episodes.spans_s[episode].tolist()
            mean_bpm = float(np.nan_to_num(episodes.rate_bpm[episode])) or None
            first, last = (
                window_start_s.searchsorted(start_s),
                window_end_s.searchsorted(end_s, "right"),
            )
            min_bpm = max_bpm = None
            if mean_bpm and first < last:
                min_bpm = min(float(window_bpm[first:last].min()), mean_bpm)
                max_bpm = max(float(window_bpm[first:last].max()), mean_bpm)
            duration_s = float(episodes.duration_s[episode])
            rows.append(EpisodeRow(start_s, end_s, duration_s, min_bpm, mean_bpm, max_bpm))
        if rows:
            yield EpisodeList(kind, rows, len(listed) - len(rows))
