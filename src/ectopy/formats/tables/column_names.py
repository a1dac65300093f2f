"""Interpretation of a column's name: its unit, and whether it denotes time or a sampling rate."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from ectopy.core.errors import EctopyError
from ectopy.core.leads import normalize_lead_name
from ectopy.core.recording import MAX_LEADS
from ectopy.core.units import is_count_unit, parse_voltage_unit
from ectopy.formats.channels import is_ecg_name
from ectopy.formats.signal import Channel

RATE_NAME_PATTERN = r"sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)(?:_hz)?|fs|sfreq|srate"

_SECONDS_BY_UNIT_PATTERN = {
    r"s|secs?|seconds?|sekunden|secondes": 1.0,
    r"ms|msecs?|millis|milli ?sec(ond)?s?": 1e-3,
    r"[uμ]s(ecs?)?|micros|micro ?sec(ond)?s?": 1e-6,
    r"ns|nsecs?|nanos|nano ?sec(ond)?s?": 1e-9,
    r"mins?|minutes?": 60.0,
    r"h|hours?": 3600.0,
}
_BRACKETED_UNIT = re.compile(r"(.*?) *[(\[]([^()\[\]]*)[)\]]")
_SUFFIXED_UNIT = re.compile(r"(.+?)(?: in |[ _/]+)([^ _/]+)")
_OTHER_UNITS = ("mmHg", "bpm", "%", "g", "Ohm")
_MAX_NAME_LENGTH = 100
_MIN_ROWS_PER_LEAD = 4


def parse_time_unit(unit: str) -> float | None:
    """Return the seconds per `unit`, or None if it is not a unit of time."""
    unit = unit.casefold()
    return next(
        (s for form, s in _SECONDS_BY_UNIT_PATTERN.items() if re.fullmatch(form, unit)), None
    )


def is_unit(text: str) -> bool:
    return bool(parse_voltage_unit(text) or is_count_unit(text) or parse_time_unit(text))


def is_rate_name(name: str) -> bool:
    """Return whether a column or variable named `name` holds the sampling rate in Hz."""
    return bool(re.fullmatch(rf"(?i){RATE_NAME_PATTERN}|freq(uency)?|rate|sr|hz", name))


def parse_column_name(name: str, unit: str = "") -> Channel:
    """Split `II (mV)`, `time_ms` or `ECG/uV` into name and unit. `unit` is from a row of units."""
    name = normalize("NFKC", name[:_MAX_NAME_LENGTH])
    if (parts := _BRACKETED_UNIT.fullmatch(name)) and is_unit(parts[2].strip()):
        return Channel(parts[1], parts[2].strip())
    parts = _SUFFIXED_UNIT.fullmatch(name)
    is_lead_v = parts and parts[2] in "Vv" and normalize_lead_name(name) == "V"
    if parts and (parse_voltage_unit(parts[2]) or parse_time_unit(parts[2])) and not is_lead_v:
        return Channel(parts[1], parts[2])
    if not unit and name != "V" and is_unit(name):
        return Channel(name, name)
    return Channel(name, unit if is_unit(unit) or unit in _OTHER_UNITS else "")


def reject_long_format(number: int, name: str, cells: Sequence[str], is_text: bool) -> None:
    """Raise EctopyError if column `number` names each row's lead, which would interleave leads."""
    values = set(cells)
    if not values or len(values) > MAX_LEADS or len(cells) <= _MIN_ROWS_PER_LEAD * len(values):
        return
    is_named_so = name.casefold() in ("lead", "channel", "variable")
    if (is_named_so and len(values) > 1) or (
        is_text and (is_named_so or all(map(is_ecg_name, values)))
    ):
        raise EctopyError(
            f"column {number} names each row's lead. Give each lead a column of its own."
        )
