"""The keys and values that precede a text table's samples."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from ectopy.core.recording import DeviceMeasurements
from ectopy.core.units import is_count_unit, parse_voltage_unit
from ectopy.formats.channels import is_ecg_name
from ectopy.formats.signal import Channel
from ectopy.formats.tables.cells import parse_number
from ectopy.formats.tables.column_names import RATE_NAME_PATTERN, parse_time_unit

MAX_LINE_LENGTH = 300
QUANTITY_PATTERN = r"(?P<number>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)\"?[\s,;]*(?P<suffix>[^\W\d]*)"

_AFTER_KEY = r"\s*(?:[(\[](?P<unit>\w+)[)\]])?[\s\"']*(?:[:=,;\t]|\s)[\s:=,;\"']*"
_RATE = re.compile(
    rf"\b(?:{RATE_NAME_PATTERN}|messrate|abtast\w+|échantillonnage|muestreo|campionamento)"
    rf"{_AFTER_KEY}{QUANTITY_PATTERN}",
    re.I,
)
_INTERVAL = re.compile(
    rf"(?:\bsampl(?:e|ing)[ _](?:interval|period)|^\W*interval(?==)){_AFTER_KEY}{QUANTITY_PATTERN}",
    re.I,
)
_UNIT = re.compile(
    rf"\b(?:units?|einheit|unité|unidad|unità){_AFTER_KEY}(?P<value>[^\s,;\"']+)", re.I
)
_LEAD = re.compile(
    rf"^\W*(?:lead|labels?|ableitung|dérivation){_AFTER_KEY}(?P<value>[^,;\"']+)", re.I
)
_START_KEY = re.compile(r"^\W*(recorded|recording|created|start)", re.I)
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?")
_RATE_ROUNDING_TOLERANCE = 1e-5  # of an interval written with six digits


@dataclass
class Preamble:
    fs: float | None = None
    unit: str = ""
    lead: str = ""
    start: datetime | None = None
    device_measurements: DeviceMeasurements | None = None
    # A device's own list of the last numeric columns; None marks one that is not a signal.
    columns: list[Channel | None] | None = None
    has_sample_count_row: bool = False
    has_blocks: bool = False  # the preamble recurs before each block of samples
    other_lines: list[str] = field(default_factory=list)  # may include the column names


def parse_preamble(lines: Sequence[str]) -> Preamble:
    """Parse the keys that are common to many devices."""
    preamble = Preamble()
    for line in lines:
        if not _parse_line(line[:MAX_LINE_LENGTH], preamble):
            preamble.other_lines.append(line)
    return preamble


def parse_date_time(text: str) -> datetime | None:
    """Return the first ISO date and time in `text`, or None."""
    with suppress(ValueError):
        return datetime.fromisoformat(match[0]) if (match := _DATE_TIME.search(text)) else None
    return None


def convert_interval_to_rate(interval: float, unit: str) -> float | None:
    """Return the rate in Hz for a sampling `interval`, which may have been rounded."""
    interval_s = interval * (parse_time_unit(unit) or 0)
    if not 1e-9 < interval_s < 1e9:
        return None
    fs = 1 / interval_s
    return float(round(fs)) if abs(fs - round(fs)) < _RATE_ROUNDING_TOLERANCE * fs else fs


def _parse_line(line: str, preamble: Preamble) -> bool:
    """Store the values in `line`, which may hold several, and return whether there were any."""
    before = (preamble.fs, preamble.unit, preamble.lead, preamble.start)
    if rate := _RATE.search(line):
        is_khz = "khz" in (rate["suffix"].lower(), (rate["unit"] or "").lower())
        preamble.fs = parse_number(rate["number"]) * (1000 if is_khz else 1)
    elif interval := _INTERVAL.search(line):
        value, time_unit = parse_number(interval["number"]), interval["unit"] or interval["suffix"]
        preamble.fs = preamble.fs or convert_interval_to_rate(value, time_unit)
    unit = _UNIT.search(line)
    if unit and (parse_voltage_unit(unit["value"]) or is_count_unit(unit["value"])):
        preamble.unit = unit["value"]
    # `Lead I,Lead II` is a row of column names, whereas `Lead,Lead I` is a key and a value.
    lead = _LEAD.match(line) if re.match(r"\W*\w+\W*[:,;\t]", line) else None
    if lead and not line[lead.end() :].strip(",;\t\"' ") and is_ecg_name(lead["value"]):
        preamble.lead = lead["value"].strip()
    if _START_KEY.match(line):
        preamble.start = preamble.start or parse_date_time(line)
    return before != (preamble.fs, preamble.unit, preamble.lead, preamble.start)
