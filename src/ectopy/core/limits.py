"""The user-adjustable thresholds of the findings."""

from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from ectopy.core.errors import EctopyError


def _define_limit(default: float, minimum: float, maximum: float, description: str) -> Any:
    return field(default=default, metadata={"help": description, "range": (minimum, maximum)})


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Thresholds of the findings. Each field's metadata holds its `help` text and its `range`."""

    pause_s: float = _define_limit(3.0, 1, 60, "Minimum RR interval of a pause, in seconds.")
    bradycardia_bpm: float = _define_limit(50.0, 10, 150, "Bradycardia is a rate under this.")
    tachycardia_bpm: float = _define_limit(100.0, 50, 350, "Tachycardia is a rate over this.")
    sustained_s: float = _define_limit(
        15.0, 3, 3600, "Minimum duration of bradycardia or tachycardia, in seconds."
    )
    pattern_beats: int = _define_limit(
        3, 2, 100, "Minimum count of ectopic beats in bigeminy or trigeminy."
    )

    def __post_init__(self) -> None:
        for limit in fields(self):
            value, (minimum, maximum) = getattr(self, limit.name), limit.metadata["range"]
            is_integer = limit.type is int
            is_in_range = isinstance(value, Real) and minimum <= value <= maximum
            if isinstance(value, bool) or not is_in_range or (is_integer and value % 1):
                raise EctopyError(
                    f"the limit {limit.name} is {value!r}. "
                    f"Give a {'whole ' if is_integer else ''}number from {minimum} to {maximum}."
                )
            object.__setattr__(self, limit.name, int(value) if is_integer else float(value))
        if self.bradycardia_bpm >= self.tachycardia_bpm:
            raise EctopyError(
                f"the limit bradycardia_bpm ({self.bradycardia_bpm:g}) is not under "
                f"tachycardia_bpm ({self.tachycardia_bpm:g}). "
                "Lower bradycardia_bpm or raise tachycardia_bpm."
            )
