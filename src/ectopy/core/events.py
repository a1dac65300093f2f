"""Events, and the registry that describes each kind of event."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from ectopy.core.arrays import Floats

EventKind: TypeAlias = str
"""A key of `EVENT_SPECS`."""


@dataclass(frozen=True)
class Event:
    """One row of events.csv.

    Attributes
    ----------
    kind
        A key of `EVENT_SPECS`.
    start_s, end_s
        Seconds from the recording's first sample.
    reason
        The evidence, for a reader. No code parses it.
    cause
        The subtype or the causes, as space-separated identifiers such as ``flat noise``.
    rate_bpm
        The mean ventricular rate, where the event has one.
    """

    kind: EventKind
    start_s: float
    end_s: float
    reason: str
    cause: str = ""
    rate_bpm: float | None = None


@dataclass(frozen=True)
class EventSpec:
    """How every output treats one kind of event.

    Attributes
    ----------
    name
        The noun used in sentences and labels.
    severity
        `critical` and `major` events lead the findings; `technical` ones are no rhythm finding.
    color, lane
        The CSS color of its marks, and its row in a trend plot.
    source
        `signal` events are kept when a reviewer edits beats; `beats` events are derived again.
    is_episode
        Whether `summary.episodes` gives its total and its longest duration.
    rhythm_note
        The note of its ``+`` mark in a WFDB annotation file, if it has one.
    supersedes
        The less specific kinds, whose sentence is omitted where an event of this kind covers them.
    parent
        The kind of the events that always contain an event of this kind.
    """

    name: str
    severity: Literal["critical", "major", "minor", "technical"]
    color: str
    lane: str
    source: Literal["signal", "beats"]
    is_episode: bool = False
    rhythm_note: str | None = None
    supersedes: tuple[EventKind, ...] = ()
    parent: EventKind | None = None


_RED, _BLUE, _PURPLE, _AMBER, _GRAY = "#b3261e", "#0b5cad", "#5f3d99", "#8a4b00", "#56616d"

_FAST_KINDS = ("v_run", "tachycardia", "wide_tachycardia")

EVENT_SPECS: dict[EventKind, EventSpec] = {
    "vf": EventSpec(
        "ventricular fibrillation or flutter",
        "critical",
        _RED,
        "VF",
        "signal",
        True,
        supersedes=_FAST_KINDS,
    ),
    "asystole": EventSpec(
        "asystole",
        "critical",
        _PURPLE,
        "Pauses",
        "beats",
        True,
        "(ASYS",
        supersedes=("pause", "bradycardia"),
    ),
    "vt": EventSpec(
        "ventricular tachycardia",
        "critical",
        _RED,
        "VT",
        "beats",
        True,
        "(VT",
        supersedes=(*_FAST_KINDS, "idioventricular"),
    ),
    "av_block_3": EventSpec(
        "third-degree AV block",
        "critical",
        _PURPLE,
        "AV block",
        "signal",
        True,
        "(B3",
        supersedes=("bradycardia",),
    ),
    "wide_tachycardia": EventSpec(
        "wide-complex tachycardia",
        "critical",
        _RED,
        "VT",
        "signal",
        True,
        "(WCT",
        supersedes=("tachycardia", "s_run", "v_run", "svt"),
    ),
    "av_block_2": EventSpec(
        "second-degree AV block",
        "major",
        _PURPLE,
        "AV block",
        "signal",
        True,
        "(BII",
        supersedes=("bradycardia",),
    ),
    "idioventricular": EventSpec(
        "idioventricular rhythm",
        "major",
        _RED,
        "V",
        "beats",
        True,
        "(IVR",
        supersedes=("v_run", "bradycardia"),
    ),
    "v_run": EventSpec("ventricular run", "major", _RED, "V", "beats"),
    "pause": EventSpec("pause", "major", _PURPLE, "Pauses", "beats"),
    "svt": EventSpec(
        "supraventricular tachycardia",
        "major",
        _BLUE,
        "S",
        "beats",
        True,
        "(SVTA",
        supersedes=("s_run", "tachycardia"),
    ),
    "flutter": EventSpec(
        "atrial flutter",
        "major",
        _AMBER,
        "AF",
        "signal",
        True,
        "(AFL",
        supersedes=("af", "af_burst"),
        parent="af",
    ),
    "af": EventSpec(
        "atrial fibrillation or flutter", "major", _AMBER, "AF", "signal", True, "(AFIB"
    ),
    "af_burst": EventSpec("AF-like burst", "minor", _AMBER, "AF bursts", "signal", True),
    "bradycardia": EventSpec("bradycardia", "minor", _GRAY, "Rate", "beats", True),
    "tachycardia": EventSpec("tachycardia", "minor", _GRAY, "Rate", "beats", True),
    "s_run": EventSpec("supraventricular run", "minor", _BLUE, "S", "beats"),
    "v_couplet": EventSpec("ventricular couplet", "minor", _RED, "V", "beats"),
    "v_bigeminy": EventSpec("ventricular bigeminy", "minor", _RED, "V", "beats"),
    "v_trigeminy": EventSpec("ventricular trigeminy", "minor", _RED, "V", "beats"),
    "s_couplet": EventSpec("supraventricular couplet", "minor", _BLUE, "S", "beats"),
    "anomaly": EventSpec("12-lead anomaly", "technical", _AMBER, "Anomaly", "signal"),
    "unreadable": EventSpec("unreadable signal", "technical", _GRAY, "Unreadable", "signal"),
}
"""Every kind of event, in descending order of importance."""


def get_event_spans(events: Iterable[Event], *kinds: EventKind) -> Floats:
    """Return the (start_s, end_s) rows of the events of `kinds`, in time order."""
    rows = sorted((event.start_s, event.end_s) for event in events if event.kind in kinds)
    return np.array(rows, dtype=float).reshape(-1, 2)
