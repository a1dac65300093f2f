"""Detect the events that follow from the beats' labels and times alone."""

from collections.abc import Iterator

import numpy as np

from ectopy.core.arrays import Bools
from ectopy.core.beats import Beats
from ectopy.core.events import Event, EventKind
from ectopy.core.limits import Limits
from ectopy.core.spans import find_runs
from ectopy.findings.rate_episodes import detect_rate_episodes
from ectopy.findings.rates import RrSeries


def find_events(beats: Beats, limits: Limits) -> list[Event]:
    """Detect couplets, runs, bigeminy, trigeminy, pauses, bradycardia and tachycardia.

    Parameters
    ----------
    beats
        Labelled beats. An interval whose `rr_ms` is NaN is not used.
    limits
        The thresholds of the events.

    Returns
    -------
    list of Event
        In order of start time. Each starts and ends at a beat.
    """
    if len(beats) < 2:
        return []
    series = RrSeries.from_beats(beats)
    is_ventricular = select_ectopic(beats, "V")
    events = [
        *_detect_runs(beats, is_ventricular, "ventricular", "v_couplet", "v_run"),
        *_detect_runs(beats, select_ectopic(beats, "S"), "supraventricular", "s_couplet", "s_run"),
        *_detect_pattern(beats, is_ventricular, 2, "second", "v_bigeminy", limits),
        *_detect_pattern(beats, is_ventricular, 3, "third", "v_trigeminy", limits),
        *_detect_pauses(series, limits),
        *detect_rate_episodes(series, limits),
    ]
    return sorted(events, key=lambda event: event.start_s)


def select_ectopic(beats: Beats, label: str) -> Bools:
    """Return which beats count toward runs of `label`. As in EC57, F counts as V."""
    return np.asarray((beats.label == label) | ((beats.label == "F") & (label == "V")))


def select_isolated(beats: Beats, is_ectopic: Bools) -> Bools:
    """Return which of the `is_ectopic` beats are in no couplet or run."""
    is_pair = _select_pairs(beats, is_ectopic)
    return np.asarray(is_ectopic & ~(np.r_[False, is_pair] | np.r_[is_pair, False])[: len(beats)])


def _select_pairs(beats: Beats, is_selected: Bools) -> Bools:
    """Return whether each beat and the next are selected and have a valid interval."""
    return np.asarray(is_selected[:-1] & is_selected[1:] & np.isfinite(beats.rr_ms[1:]))


def _detect_runs(
    beats: Beats, is_ectopic: Bools, origin: str, couplet_kind: EventKind, run_kind: EventKind
) -> Iterator[Event]:
    runs = find_runs(_select_pairs(beats, is_ectopic))
    for (first, last), (start_s, end_s) in zip(
        runs.tolist(), (beats.sample[runs] / beats.fs).tolist(), strict=True
    ):
        beat_count, rate_bpm = last - first + 1, 60 * (last - first) / (end_s - start_s)
        reason = f"{beat_count} {origin} beats in a row at {rate_bpm:.0f} bpm."
        kind = couplet_kind if beat_count == 2 else run_kind
        yield Event(kind, start_s, end_s, reason, rate_bpm=round(rate_bpm, 3))


def _detect_pattern(
    beats: Beats, is_ectopic: Bools, period: int, ordinal: str, kind: EventKind, limits: Limits
) -> Iterator[Event]:
    index = np.flatnonzero(is_ectopic)
    is_isolated = select_isolated(beats, is_ectopic)[index]
    is_unbroken = np.diff(np.cumsum(np.isnan(beats.rr_ms))[index]) == 0
    chains = find_runs(
        (np.diff(index) == period) & is_isolated[:-1] & is_isolated[1:] & is_unbroken
    )
    chains = index[chains[chains[:, 1] - chains[:, 0] + 1 >= limits.pattern_beats]]
    for (first, last), (start_s, end_s) in zip(
        chains.tolist(), (beats.sample[chains] / beats.fs).tolist(), strict=True
    ):
        reason = f"Every {ordinal} beat is ventricular, for {last - first + 1} beats."
        rate_bpm = 60 * (last - first) / (end_s - start_s)
        yield Event(kind, start_s, end_s, reason, rate_bpm=round(rate_bpm, 3))


def _detect_pauses(series: RrSeries, limits: Limits) -> Iterator[Event]:
    rr_s = np.diff(series.elapsed_samples) / series.fs
    for index in np.flatnonzero(rr_s >= limits.pause_s):
        reason = f"No beat for {rr_s[index]:.2f} s; the limit is {limits.pause_s:g} s."
        yield Event("pause", float(series.start_s[index]), float(series.end_s[index]), reason)
