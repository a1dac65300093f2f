"""The inputs of a summary that do not follow from the beats and events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, time
from typing import Any, Self, cast

from ectopy.core.events import EVENT_SPECS, EventKind
from ectopy.core.limits import Limits
from ectopy.core.source import Source
from ectopy.core.summary import Device, MetadataSummary, UserModel
from ectopy.core.wording import HOUR_S

_OPTIONAL_KEYS = ("device", "source", "edits", "demo", "review_comment", "user_model")


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """The properties of a recording and the settings of its analysis.

    Each attribute but `examined_kinds` is the summary key of the same name.

    Attributes
    ----------
    start_s, duration_s
        The analysed range, in seconds from the first sample of the whole recording.
    start_clock_s
        The time of day at 0 s, in seconds after midnight, or None if the file has no clock.
    examined_kinds
        The event kinds that the analysis searched for. They are the keys of `summary["events"]`.
    device, source, edits, demo, review_comment, user_model
        Absent from the summary when None.
    """

    format_version: int
    ectopy: str
    name: str
    fs: float
    leads: Sequence[str]
    start_s: float = 0.0
    duration_s: float
    start_clock_s: int | None
    calibrated: bool
    assumptions: Sequence[str]
    models: Mapping[str, str]
    limits: Limits
    lead_usable_share: Sequence[float]
    examined_kinds: Sequence[EventKind] = tuple(EVENT_SPECS)
    device: Device | None = None
    source: Source | None = None
    edits: int | None = None
    demo: bool | None = None
    review_comment: str | None = None
    user_model: UserModel | None = None

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any]) -> Self:
        """Parse the metadata of a stored summary of the current format version."""
        values = {field.name: summary[field.name] for field in fields(cls) if field.name in summary}
        values["limits"] = Limits(**summary["limits"])
        return cls(**values, examined_kinds=tuple(summary["events"]))

    def to_summary(self) -> MetadataSummary:
        """Return the summary keys of the metadata, as JSON types."""
        values = {
            key: list(value) if isinstance(value, list | tuple) else value
            for key, value in vars(self).items()
            if key != "examined_kinds" and not (key in _OPTIONAL_KEYS and value is None)
        }
        values |= {"models": dict(self.models), "limits": dict(vars(self.limits))}
        return cast(MetadataSummary, values)


def compute_clock_s(start: datetime | time | None) -> int | None:
    """Convert a recording's `start` to seconds after midnight."""
    return None if start is None else start.hour * HOUR_S + start.minute * 60 + start.second
