"""Derive the beat-based events and the summary, after an analysis and after each review edit."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ectopy.core.beats import Beats
from ectopy.core.event_table import EventTable
from ectopy.core.events import EVENT_SPECS, Event
from ectopy.core.limits import Limits
from ectopy.findings import compute_summary, find_events
from ectopy.pipeline.analysis import Analysis
from ectopy.resting.interpretation import interpret_resting
from ectopy.rhythm.beat_episodes import derive_beat_episodes
from ectopy.rhythm.strip import reconcile_strip_class
from ectopy.waves.intervals import update_intervals, update_waves
from ectopy.waves.summary import summarize_intervals

# The kinds detected from the signal. The others are derived from the beats.
SIGNAL_KINDS = tuple(kind for kind, spec in EVENT_SPECS.items() if spec.source == "signal")


def derive_events(
    beats: Beats,
    signal_events: Sequence[Event],
    limits: Limits,
    start_s: float,
    end_s: float,
    keep: Callable[[Event], bool] = lambda event: True,
) -> list[Event]:
    """Return `signal_events` and the beat-based events that `keep` accepts, in time order."""
    derived = find_events(beats, limits) + derive_beat_episodes(
        beats, signal_events, start_s, end_s
    )
    events = [*signal_events, *filter(keep, derived)]
    return sorted(events, key=lambda event: (event.start_s, event.end_s))


def derive_findings(
    basis: Analysis,
    keep: Callable[[Event], bool] = lambda event: True,
    rejected_diagnoses: Collection[str] = (),
) -> Analysis:
    """Complete an analysis from its beats, its metadata and its events of `SIGNAL_KINDS`.

    Parameters
    ----------
    basis
        Its summary is ignored. It needs no recording.
    keep
        Returns False for a derived event that the reviewer rejected.
    rejected_diagnoses
        The SCP codes that the reviewer rejected.
    """
    beats, metadata = basis.beats, basis.metadata
    events = derive_events(
        beats, basis.events, metadata.limits, metadata.start_s, metadata.end_s, keep
    )
    waves = update_waves(basis.waves, beats, events) if basis.waves is not None else None
    table, intervals = basis.intervals, None
    if table is not None:
        table = update_intervals(table, beats, events, basis.recording)
        intervals = summarize_intervals(table, metadata.fs, metadata.calibrated)
    strip_class = basis.strip_class and reconcile_strip_class(basis.strip_class, events)
    summary = compute_summary(beats, events, metadata, strip_class=strip_class, intervals=intervals)
    anomaly, interpretation = basis.anomaly, None
    if basis.resting:
        interpretation = interpret_resting(
            basis.resting,
            anomaly=anomaly,
            intervals=intervals,
            rhythm=summary["rhythm"],
            beats=beats,
            events=events,
            rejected_codes=rejected_diagnoses,
        )
        summary.update(basis.resting)  # type: ignore[typeddict-item]
        summary.update(interpretation)  # type: ignore[typeddict-item]
    if anomaly:
        has_event = any(EVENT_SPECS[event.kind].severity != "technical" for event in events)
        has_finding = bool(has_event or (beats.label != "N").any())
        anomaly = anomaly.reconcile_verdict(interpretation, has_rhythm_finding=has_finding)
        summary["anomaly"] = anomaly.summary
    return replace(
        basis,
        events=EventTable(events),
        summary=summary,
        anomaly=anomaly,
        waves=waves,
        intervals=table,
    )
