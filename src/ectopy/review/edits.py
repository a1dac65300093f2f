"""The edits that a reviewer can make. They name samples, not rows, so they survive reanalysis."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ectopy.core.arrays import Ints
from ectopy.core.events import EVENT_SPECS
from ectopy.core.wording import format_count

Action: TypeAlias = Literal[
    "relabel", "add", "delete", "unreadable", "reject", "mark", "reject_diagnosis"
]
BEAT_ACTIONS = ("relabel", "add", "delete")
SPAN_ACTIONS = ("unreadable", "reject", "mark")

BEAT_TOLERANCE_S = 0.075
"""An edit applies to the nearest beat within this distance of its sample."""

MARKABLE_KINDS = tuple(
    kind for kind, spec in EVENT_SPECS.items() if spec.rhythm_note or kind == "vf"
)
"""The rhythms that a reviewer can mark."""


@dataclass(frozen=True, eq=False)
class Edit:
    """One correction.

    Attributes
    ----------
    action
        `relabel`, `add` or `delete` beats; mark a span `unreadable`; `reject` an event; `mark` a
        missed rhythm; or `reject_diagnosis`.
    samples
        The beats' samples, a span's start and end sample, or none for a diagnosis.
    value
        The new label, the event's kind or the diagnosis's code.
    """

    action: Action
    samples: Ints
    value: str = ""

    def describe_action(self) -> str:
        """Return a short text for the list of edits."""
        beat_count = format_count(len(self.samples), "beat")
        name = EVENT_SPECS[self.value].name if self.value in EVENT_SPECS else self.value
        return {
            "relabel": f"{beat_count} relabelled {self.value}",
            "add": f"{self.value} beat added",
            "delete": f"{beat_count} deleted",
            "unreadable": "Span marked unreadable",
            "reject": f"Rejected: {name}",
            "mark": f"Marked: {name}",
            "reject_diagnosis": f"Rejected diagnosis: {name}",
        }[self.action]
