"""One sentence of the findings, and the time phrases that sentences share."""

from dataclasses import dataclass
from typing import Self

from ectopy.core.events import EventKind
from ectopy.core.summary import Summary
from ectopy.core.wording import format_time

MAX_STRIP_S = 61.0
"""The report draws all of a recording up to this duration, so its findings need no times."""


@dataclass(frozen=True)
class Statement:
    """One sentence, with the data that locates its evidence.

    Attributes
    ----------
    text
        The sentence.
    kind
        The event kind that it reports.
    time_s
        The start of the most notable occurrence.
    code
        The SCP code of a diagnosis.
    leads
        The leads that show the finding.
    label
        The beat label that it counts.
    mentioned_times_s
        Every time that `text` prints.
    """

    text: str
    kind: EventKind | None = None
    time_s: float | None = None
    code: str | None = None
    leads: tuple[str, ...] = ()
    label: str | None = None
    mentioned_times_s: tuple[float, ...] = ()

    @classmethod
    def from_event(cls, text: str, kind: EventKind | None, *times_s: float) -> Self:
        """Create a statement that prints `times_s`, of which the first is the most notable."""
        return cls(text, kind, times_s[0], mentioned_times_s=tuple(dict.fromkeys(times_s)))


def is_strip(summary: Summary) -> bool:
    return summary["duration_s"] <= MAX_STRIP_S


def format_when(summary: Summary, time_s: float, preposition: str = "at") -> str:
    """Return `` at 03:15:00``, or an empty string for a strip."""
    if is_strip(summary):
        return ""
    return f" {preposition} {format_time(time_s, summary['start_clock_s'])}"
