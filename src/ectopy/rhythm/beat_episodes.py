"""The rhythms that follow from the beats, and are derived again after a reviewer edits them."""

from collections.abc import Iterator, Sequence

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.beats import Beats
from ectopy.core.events import Event, get_event_spans
from ectopy.core.spans import compute_overlap, find_runs, merge_spans, subtract_spans
from ectopy.core.wording import format_duration
from ectopy.dsp.running import compute_running_median
from ectopy.quality.gaps import MIN_BEATLESS_S
from ectopy.rhythm.series import compute_span_rates
from ectopy.rhythm.ventricular import MAX_LAPSE_S, MIN_RUN_BEATS, MIN_TACHYCARDIA_BPM

MIN_CLOSED_ASYSTOLE_S = 10.0
MAX_DROPOUT_S = 1.0  # shorter unreadable signal does not split an asystole
MIN_SUSTAINED_S = 30.0
MIN_STRIP_FRACTION = 0.8  # of a shorter recording, for an episode to last throughout
MAX_ESCAPE_BPM = 50
# A run this long is split where its rate crosses 100 bpm, and continues across a capture beat.
MIN_LONG_RUN_BEATS = 8
RATE_HALF_WIDTH_BEATS = 8
RATE_TOLERANCE_BPM = 10  # a VT that slows this far under 100 bpm is still one episode
# A run of S beats is an SVT if it is sustained, or if it is this fast and a long run.
MIN_SHORT_SVT_BPM = 130


def derive_beat_episodes(
    beats: Beats, signal_events: Sequence[Event], start_s: float, end_s: float
) -> list[Event]:
    """Return the `asystole`, `vt`, `idioventricular` and `svt` events.

    Parameters
    ----------
    signal_events
        The events whose source is the signal. Those without countable beats bound an asystole.
    start_s, end_s
        The analysed time range.
    """
    beat_s, rr_s = beats.time_s, beats.rr_ms / 1000
    blank_s = merge_spans(get_event_spans(signal_events, "unreadable", "vf", "wide_tachycardia"))
    events = list(_find_asystoles(beat_s, blank_s, start_s, end_s))
    duration_s = end_s - start_s
    for runs in _split_by_rate(beat_s, rr_s, np.isin(beats.label, ("V", "F"))):
        for count, first_s, last_s, rate_bpm in _describe_runs(beat_s, rr_s, runs):
            reason = f"{count:,} beats of ventricular origin at {rate_bpm:.0f} bpm."
            if round(rate_bpm) >= MIN_TACHYCARDIA_BPM:
                kind, cause = "vt", _classify_duration(last_s - first_s, duration_s)
            else:
                kind, cause = (
                    "idioventricular",
                    "escape" if rate_bpm < MAX_ESCAPE_BPM else "accelerated",
                )
            events.append(Event(kind, first_s, last_s, reason, cause, rate_bpm))
    s_runs = _join_long_runs(beat_s, _find_beat_runs(rr_s, beats.label == "S"))
    for count, first_s, last_s, rate_bpm in _describe_runs(beat_s, rr_s, s_runs):
        cause = _classify_duration(last_s - first_s, duration_s)
        min_bpm = MIN_SHORT_SVT_BPM if cause == "nonsustained" else MIN_TACHYCARDIA_BPM
        if count >= MIN_LONG_RUN_BEATS and rate_bpm >= min_bpm:
            reason = f"{count:,} beats of supraventricular ectopic origin at {rate_bpm:.0f} bpm."
            events.append(Event("svt", first_s, last_s, reason, cause, rate_bpm))
    return events


def _find_asystoles(
    beat_s: Floats, blank_s: Floats, start_s: float, end_s: float
) -> Iterator[Event]:
    edges_s = np.r_[start_s, beat_s, end_s]
    gaps = np.flatnonzero(np.diff(edges_s) >= MIN_BEATLESS_S)
    for gap in gaps.tolist():
        gap_s = edges_s[gap : gap + 2]
        nearby_s = blank_s[
            np.searchsorted(blank_s[:, 1], gap_s[0]) : np.searchsorted(blank_s[:, 0], gap_s[1])
        ]
        is_closed = 0 < gap < len(beat_s) and not compute_overlap(gap_s[:1], gap_s[1:], nearby_s)[0]
        readable_s = subtract_spans(gap_s[None], nearby_s)
        min_duration_s = MIN_CLOSED_ASYSTOLE_S if is_closed else MIN_BEATLESS_S
        long_s = readable_s[readable_s[:, 1] - readable_s[:, 0] >= min_duration_s]
        spans_s = merge_spans(readable_s, MAX_DROPOUT_S)
        for first_s, last_s in spans_s[
            compute_overlap(spans_s[:, 0], spans_s[:, 1], long_s) > 0
        ].tolist():
            reason = f"No QRS for {format_duration(last_s - first_s)} on a live baseline"
            reason += (
                "." if is_closed else "; no beat bounds it on both sides, so it may be longer."
            )
            yield Event(
                "asystole", first_s, last_s, reason, "closed" if is_closed else "unclosed", 0.0
            )


def _find_beat_runs(rr_s: Floats, is_member: Bools) -> Ints:
    """Return the (first, last) beat indices of each unbroken run of `MIN_RUN_BEATS` or more."""
    runs = find_runs(is_member[:-1] & is_member[1:] & np.isfinite(rr_s[1:]))
    return runs[runs[:, 1] - runs[:, 0] + 1 >= MIN_RUN_BEATS]


def _split_by_rate(beat_s: Floats, rr_s: Floats, is_member: Bools) -> tuple[Ints, Ints]:
    """Return the fast and the slow runs of `is_member`, as (first, last) beat indices."""
    is_fast, is_slow = np.zeros((2, len(beat_s)), bool)
    for first, last in _find_beat_runs(rr_s, is_member).tolist():
        intervals_s = rr_s[first + 1 : last + 1]
        is_long = len(intervals_s) > 2 * RATE_HALF_WIDTH_BEATS
        usual_s = (
            compute_running_median(intervals_s, RATE_HALF_WIDTH_BEATS)
            if is_long
            else intervals_s.mean()
        )
        is_tachycardia = round(60 / intervals_s.mean()) >= MIN_TACHYCARDIA_BPM
        is_fast[first:last] = (
            60 / usual_s >= MIN_TACHYCARDIA_BPM - RATE_TOLERANCE_BPM * is_tachycardia
        )
        is_slow[first:last] = ~is_fast[first:last]
    fast, slow = (
        runs[runs[:, 1] - runs[:, 0] + 1 >= MIN_RUN_BEATS]
        for runs in map(find_runs, (is_fast, is_slow))
    )
    return _join_long_runs(beat_s, fast), _join_long_runs(beat_s, slow)


def _join_long_runs(beat_s: Floats, runs: Ints) -> Ints:
    """Join neighboring long runs that lie within `MAX_LAPSE_S` of each other."""
    is_long = runs[:, 1] - runs[:, 0] + 1 >= MIN_LONG_RUN_BEATS
    is_joined = (
        is_long[:-1] & is_long[1:] & (beat_s[runs[1:, 0]] - beat_s[runs[:-1, 1]] <= MAX_LAPSE_S)
    )
    lapses = np.column_stack([runs[:-1, 1], runs[1:, 0]])[is_joined]
    return merge_spans(np.concatenate([runs, lapses]))


def _describe_runs(
    beat_s: Floats, rr_s: Floats, runs: Ints
) -> Iterator[tuple[int, float, float, float]]:
    """Yield each run's beat count, first and last time in seconds, and rate in bpm."""
    if len(runs):
        rates_bpm = compute_span_rates(beat_s, rr_s, beat_s[runs]).tolist()
        for (first, last), rate_bpm in zip(runs.tolist(), rates_bpm, strict=True):
            yield last - first + 1, float(beat_s[first]), float(beat_s[last]), rate_bpm


def _classify_duration(episode_s: float, recording_s: float) -> str:
    if episode_s >= MIN_SUSTAINED_S:
        return "sustained"
    return "throughout" if episode_s >= MIN_STRIP_FRACTION * recording_s else "nonsustained"
