"""The keys of particular devices' text exports. The samples go through the one table reader."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import polars as pl

from ectopy.core.errors import sanitize_text
from ectopy.core.units import COUNTS, parse_voltage_unit
from ectopy.formats.signal import Channel
from ectopy.formats.tables.cells import PADDING, parse_number
from ectopy.formats.tables.timestamps import parse_clock_time
from ectopy.formats.text.dialect import split_line
from ectopy.formats.text.preamble import (
    MAX_LINE_LENGTH,
    QUANTITY_PATTERN,
    Preamble,
    convert_interval_to_rate,
    parse_date_time,
    parse_preamble,
)

LABCHART_LINE = re.compile(r'(?m)^("?[A-Za-z]+=.*)\n')

_SEPARATORS_AND_PADDING = f",;{PADDING}"
_APPLE_WATCH_MODEL = re.compile(r"\bWatch\d+[,;\t]\d+")
_MAX_CLASSIFICATION_LENGTH = 60
_BIOPAC_INTERVAL = re.compile(r"([\d.,]+) (\w+)/sample")
_EXCEL_EPOCH = datetime(1899, 12, 30)


def parse_device_preamble(lines: Sequence[str], separator: str) -> Preamble:
    """Parse the common keys, and then those of the device that wrote `lines`, if it is known."""
    preamble = parse_preamble([line for line in lines if not line.startswith("# {")])
    _parse_opensignals(lines, preamble)
    _parse_labchart(lines, separator, preamble)
    trimmed = [line[:MAX_LINE_LENGTH].strip(_SEPARATORS_AND_PADDING) for line in lines]
    _parse_apple_watch(trimmed, preamble)
    _parse_biopac(trimmed, preamble)
    return preamble


def apply_device_keys(frame: pl.DataFrame) -> pl.DataFrame:
    """Name the lead and the unit that a known device's packet table leaves implicit."""
    names = {name.casefold(): name for name in frame.columns}
    if {"wearposition", "signal"} <= names.keys():  # Withings
        return frame.rename({names["signal"]: "I (uV)"})
    if {"datatype", "data"} <= names.keys():  # Polar Recorder, which also logs other sensors
        frame = frame.filter(pl.col(names["datatype"]) == "ECG")
        voltage, timestamp = (pl.element().struct.field(key) for key in ("voltage", "timeStamp"))
        sample = pl.struct(voltage.alias("ECG (uV)"), timestamp.alias("time (ns)"))
        with suppress(pl.exceptions.PolarsError):
            return frame.select(pl.col(names["data"]).list.eval(sample))
    return frame


def _parse_apple_watch(lines: Sequence[str], preamble: Preamble) -> None:
    """Parse by position, since the keys are translated.

    The classification follows the date, the rate follows the device, and the unit is last.
    """
    lines = [line for line in lines if re.search(r"\w", line)]
    device = next((i for i, line in enumerate(lines[:-1]) if _APPLE_WATCH_MODEL.search(line)), None)
    if device is None or not (rate := re.search(QUANTITY_PATTERN, lines[device + 1])):
        return
    preamble.fs = parse_number(rate["number"])
    unit = re.split(r"[,;\t]", lines[-1])[-1].strip(PADDING)
    preamble.columns = [Channel("I", unit if parse_voltage_unit(unit) else "")]
    # The last date, since a spreadsheet may add a time of day to the date of birth.
    for index in reversed(range(device)):
        if start := parse_date_time(lines[index]):
            cells = re.split(r"[,;\t]", lines[index + 1], maxsplit=1) if index + 1 < device else []
            classification = "".join(cells[1:]).strip(PADDING)[:_MAX_CLASSIFICATION_LENGTH]
            preamble.start = start
            preamble.device_measurements = {"classification": sanitize_text(classification)}
            return


def _parse_opensignals(lines: Sequence[str], preamble: Preamble) -> None:
    """Parse a JSON comment with one entry per device, whose columns are side by side."""
    text = next((line[2:] for line in lines if line.startswith("# {")), "")
    with suppress(
        ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError
    ):
        devices = sorted(json.loads(text).values(), key=lambda device: device.get("position", 0))
        columns: list[Channel | None] = []
        for device in devices:
            sensors = dict(zip(device["label"], device["sensor"], strict=True))
            unit = "" if device.get("convertedValues") else COUNTS
            columns += [
                Channel(str(name if sensors[name] == "RAW" else sensors[name]), unit)
                if name in sensors
                else None
                for name in device["column"]
            ]
        preamble.fs, preamble.columns = float(devices[0]["sampling rate"]), columns
        preamble.start = datetime.strptime(
            f"{devices[0]['date']} {devices[0]['time']}", "%Y-%m-%d %H:%M:%S.%f"
        )


def _parse_biopac(lines: Sequence[str], preamble: Preamble) -> None:
    """Parse the interval, the channel count, and then a name and a unit for each channel."""
    for index, line in enumerate(lines[:-1]):
        interval = _BIOPAC_INTERVAL.fullmatch(line)
        if interval and (count := re.match(r"(\d{1,3}) channels?", lines[index + 1], re.I)):
            pairs = lines[index + 2 : index + 2 + 2 * int(count[1])]
            preamble.fs = convert_interval_to_rate(parse_number(interval[1]), interval[2])
            preamble.columns = list(map(Channel, pairs[::2], pairs[1::2]))
            preamble.has_sample_count_row = True
            return


def _parse_labchart(lines: Sequence[str], separator: str, preamble: Preamble) -> None:
    """Parse lines of `Key=` followed by one cell per channel."""
    rows = (split_line(line, separator) for line in lines if "=" in line)
    cells = {row[0].casefold(): row[1:] for row in rows if row}
    if "interval=" not in cells or not (titles := cells.get("channeltitle=")):
        return
    # `UnitName` is `*` for a channel without unit conversion, whose unit is that of its range.
    ranges, unit_names = (
        cells.get(key, []) + [""] * len(titles) for key in ("range=", "unitname=")
    )
    preamble.columns = [
        Channel(title, unit_name.strip("*") or value_range.rpartition(" ")[2])
        for title, value_range, unit_name in zip(titles, ranges, unit_names, strict=False)
    ]
    preamble.has_blocks = True
    # The serial number gives the date unambiguously, and the text gives the precise time.
    serial, text, *_ = [*cells.get("exceldatetime=", []), "", ""]
    with suppress(ValueError, OverflowError):
        start = _EXCEL_EPOCH + timedelta(days=parse_number(serial))
        if clock := parse_clock_time(text):
            candidates = (datetime.combine(start + timedelta(days), clock) for days in (-1, 0, 1))
            preamble.start = min(candidates, key=lambda candidate: abs(candidate - start))
        else:
            preamble.start = start
