"""Name the rhythm that takes up most of a recording."""

import numpy as np

from ectopy.core.events import EVENT_SPECS, EventKind
from ectopy.core.spans import is_inside
from ectopy.core.summary import Rhythm, Summary
from ectopy.core.waves import Cause
from ectopy.findings.episodes import NAMED_RHYTHM_KINDS, SERIOUS_KINDS, EventIndex
from ectopy.findings.rates import RrSeries

DOMINANT_FRACTION = 0.5
MIN_READABLE_FRACTION = 0.5
MIN_WIDE_QRS_MS = 120
_RHYTHM_BY_LABEL = {
    "Q": "paced rhythm",
    "V": "ventricular rhythm",
    "S": "ectopic supraventricular rhythm",
}


def is_conclusive(summary: Summary) -> bool:
    """Return whether enough was readable for the absence of a finding to be reported."""
    return (
        summary["coverage"]["readable_share"] >= MIN_READABLE_FRACTION
        and summary["burden"]["af_share"] is not None
        and summary["rhythm"].get("strip_class") != "noisy"
    )


def has_wide_qrs(summary: Summary) -> bool:
    intervals = summary.get("intervals")
    return bool(intervals and (intervals["qrs_ms"] or 0) >= MIN_WIDE_QRS_MS)


def build_rhythm(
    name: str | None = None,
    kind: EventKind | None = None,
    rate_bpm: float | None = None,
    *,
    is_sinus: bool = False,
) -> Rhythm:
    """Build `summary["rhythm"]`; by default that of an unknown rhythm."""
    return {"name": name, "kind": kind, "rate_bpm": rate_bpm, "is_sinus": is_sinus}


def find_dominant_rhythm(summary: Summary, series: RrSeries, index: EventIndex) -> Rhythm:
    """Name the dominant rhythm, given the other keys of `summary`."""
    # A result that an earlier version stored was not examined for every rhythm.
    if not summary["events"].keys() >= set(SERIOUS_KINDS):
        return build_rhythm()
    if named := _find_dominant_episode(summary):
        return named
    mean_bpm, limits = summary["heart_rate"]["mean_bpm"], summary["limits"]
    if mean_bpm is None or not is_conclusive(summary):
        return build_rhythm()
    # The rate is that outside the named rhythms: an asystole must not make sinus bradycardia.
    is_named = is_inside(
        (series.start_s + series.end_s) / 2, index.merge_kinds(*NAMED_RHYTHM_KINDS)
    )
    if is_named.any() and not is_named.all():
        mean_samples = np.diff(series.elapsed_samples)[~is_named].mean()
        mean_bpm = round(float(60 * series.fs / mean_samples), 1)
    for label, name in _RHYTHM_BY_LABEL.items():
        # In a short strip, bigeminy can exceed half of the beats by one.
        if summary["beats"][label] > DOMINANT_FRACTION * sum(summary["beats"].values()) + 1:
            return build_rhythm(name, None, mean_bpm)
    kind = None
    if mean_bpm < limits["bradycardia_bpm"]:
        kind = "bradycardia"
    elif mean_bpm > limits["tachycardia_bpm"]:
        kind = "tachycardia"
    intervals = summary.get("intervals")
    if intervals and intervals["pr_ms"] is None:
        if kind == "tachycardia" and has_wide_qrs(summary):
            return build_rhythm(EVENT_SPECS["wide_tachycardia"].name, kind, mean_bpm)
        is_p_absent = intervals["causes"].get("pr_ms") == Cause.NO_P_WAVE.name.lower()
        # A watch's P wave is often too small to measure. The strip model then vouches for it.
        if is_p_absent and summary["rhythm"].get("strip_class") != "normal":
            return build_rhythm(f"{kind or 'rhythm'} without visible P waves", kind, mean_bpm)
    return build_rhythm(f"sinus {kind or 'rhythm'}", kind, mean_bpm, is_sinus=True)


def _find_dominant_episode(summary: Summary) -> Rhythm | None:
    """Return the named rhythm that has a majority, or that outlasts the unnamed remainder."""
    readable_s = summary["coverage"]["readable_s"]
    named = {
        kind: totals
        for kind, totals in summary["episodes"].items()
        if totals and kind in SERIOUS_KINDS
    }
    if not named:
        return None
    # The registry lists a specific kind before the general one: flutter before AF.
    majority = (kind for kind in named if named[kind]["total_s"] > DOMINANT_FRACTION * readable_s)
    kind = next(majority, max(named, key=lambda kind: named[kind]["total_s"]))
    unnamed_s = readable_s - sum(
        totals["total_s"] for other, totals in named.items() if not EVENT_SPECS[other].parent
    )
    if named[kind]["total_s"] <= unnamed_s:
        return None
    return build_rhythm(EVENT_SPECS[kind].name, kind, named[kind]["rate_bpm"])
