"""Episodes and bursts of atrial fibrillation or flutter, from each beat's AF probability."""

from collections.abc import Iterator

import numpy as np

from ectopy.core.arrays import Bools, Floats
from ectopy.core.events import Event, EventKind, get_event_spans
from ectopy.core.spans import compute_overlap, find_runs, merge_spans, subtract_spans
from ectopy.core.summary import StripClass

MIN_EPISODE_S = 30.0  # the clinical convention; in a shorter strip, half of the strip
MIN_BEAT_COUNT = 6
MAX_INTERRUPTION_S = 8.0  # of readable signal, within one episode
# Coarse fibrillation waves can pass for P waves. But AF has not ended while the RR intervals stay
# irregular without ectopic beats.
MAX_IRREGULAR_INTERRUPTION_S, MIN_IRREGULAR_FRACTION, MIN_IRREGULAR_CHANGE = 300.0, 0.6, 0.05
THRESHOLD = 0.5
MIN_BURST_PROBABILITY = 0.7  # the mean over its beats


def find_irregular_beats(rr_s: Floats, is_normal: Bools) -> Bools:
    """Return the beats whose interval differs from the previous one, between three N beats."""
    has_changed = np.abs(np.diff(np.log(rr_s), prepend=np.nan)) > MIN_IRREGULAR_CHANGE
    return np.asarray(has_changed & is_normal & np.roll(is_normal, 1) & np.roll(is_normal, 2))


def detect_af(
    time_s: Floats, probability: Floats, is_irregular: Bools, breaks_s: Floats, duration_s: float
) -> list[Event]:
    """Return the `af` and `af_burst` events.

    Parameters
    ----------
    time_s, probability, is_irregular
        (beats,): each beat's time, its AF probability, and the result of `find_irregular_beats`.
    breaks_s
        (spans, 2): the spans without beats. No event covers one, but an episode may resume after.
    duration_s
        The recording's duration.
    """
    if not (is_af := probability > THRESHOLD).any():
        return []
    # Each beat represents the time between the midpoints to its two neighbors.
    edges_s = np.r_[0, (time_s[1:] + time_s[:-1]) / 2, duration_s]
    likely = subtract_spans(edges_s[find_runs(is_af)], breaks_s)
    gaps = likely.ravel()[1:-1].reshape(-1, 2)
    readable_s = gaps[:, 1] - gaps[:, 0] - compute_overlap(gaps[:, 0], gaps[:, 1], breaks_s)
    indices = time_s.searchsorted(gaps)
    irregular_count = np.diff(np.append(0, is_irregular.cumsum())[indices])[:, 0]
    is_irregular_gap = irregular_count > MIN_IRREGULAR_FRACTION * np.diff(indices)[:, 0]
    max_gap_s = np.where(is_irregular_gap, MAX_IRREGULAR_INTERRUPTION_S, MAX_INTERRUPTION_S)
    episodes = merge_spans(np.r_[likely, gaps[readable_s <= max_gap_s]])
    min_episode_s = min(MIN_EPISODE_S, (duration_s - np.diff(breaks_s).sum()) / 2)
    is_long = compute_overlap(episodes[:, 0], episodes[:, 1], likely) >= min_episode_s
    episodes = episodes[is_long & (np.diff(time_s.searchsorted(episodes))[:, 0] >= MIN_BEAT_COUNT)]

    events = [
        _build_event("af", start_s, end_s, time_s[first:stop], probability[first:stop])
        for start_s, end_s, first, stop in _iterate_beat_spans(
            subtract_spans(episodes, breaks_s), time_s
        )
    ]
    return events + [
        _build_event("af_burst", start_s, end_s, time_s[first:stop], probability[first:stop])
        for start_s, end_s, first, stop in _iterate_beat_spans(
            subtract_spans(likely, episodes), time_s
        )
        if stop - first >= MIN_BEAT_COUNT
        and probability[first:stop].mean() >= MIN_BURST_PROBABILITY
    ]


def apply_strip_verdict(
    events: list[Event],
    strip_class: StripClass,
    time_s: Floats,
    breaks_s: Floats,
    duration_s: float,
) -> list[Event]:
    """Return the AF `events` of a strip, changed where they contradict its `strip_class`.

    The strip classifier is the more accurate on a rhythm that lasts throughout. It is not trained
    on shorter episodes, so those stand unless the strip is noisy.
    """
    readable_s = subtract_spans(np.array([[0, duration_s]]), breaks_s)
    af_s = np.diff(get_event_spans(events, "af")).sum()
    if strip_class == "af" and not af_s and len(time_s) >= MIN_BEAT_COUNT:
        reason = "The rhythm and atrial activity of the whole strip fit fibrillation or flutter."
        return [
            Event("af", start_s, end_s, reason, rate_bpm=_compute_rate_bpm(time_s[first:stop]))
            for start_s, end_s, first, stop in _iterate_beat_spans(readable_s, time_s)
        ]
    is_contradicted = strip_class != "af" and af_s >= 0.5 * np.diff(readable_s).sum()
    return [] if strip_class == "noisy" or is_contradicted else events


def _iterate_beat_spans(spans_s: Floats, time_s: Floats) -> Iterator[tuple[float, float, int, int]]:
    """Yield the start, the end and the beat index range of each span with two or more beats."""
    indices = np.searchsorted(time_s, spans_s).tolist()
    for (start_s, end_s), (first, stop) in zip(spans_s.tolist(), indices, strict=True):
        if stop - first >= 2:
            yield start_s, end_s, first, stop


def _compute_rate_bpm(time_s: Floats) -> float:
    return float(60 / np.diff(time_s).mean())


def _build_event(
    kind: EventKind, start_s: float, end_s: float, time_s: Floats, probability: Floats
) -> Event:
    rate_bpm = _compute_rate_bpm(time_s)
    reason = (
        f"{len(time_s):,} beats at {rate_bpm:.0f} bpm whose rhythm and atrial activity fit "
        f"fibrillation or flutter (mean probability {probability.mean():.2f})."
    )
    return Event(kind, start_s, end_s, reason, rate_bpm=rate_bpm)
