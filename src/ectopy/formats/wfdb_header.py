"""WFDB headers, classic and JSON. Importing wfdb takes longer than reading 24 h of ECG."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any

from ectopy.core.errors import EctopyError
from ectopy.formats.containers import read_head

MAX_HEADER_BYTES = 4 << 20
NULL_NAME = "~"  # a segment or signal that has no file

_FORMAT_FIELD = re.compile(r"(\d+)(?:x(\d+))?(?::(\d+))?(?:\+(\d+))?")
_GAIN_FIELD = re.compile(r"([^(/]*)(?:\((-?\d*)\))?/?(.*)")
_PATH_SYNTAX = re.compile(r"[/\\:\x00-\x1f]|^\.*$")
_MAX_COUNT = 1 << 50
_MAX_GAIN = 1e20


@dataclass(frozen=True)
class SignalSpec:
    file: str
    format: int
    samples_per_frame: int
    skew: int
    byte_offset: int
    gain: float  # counts per unit; 0 if the signal is uncalibrated
    baseline: int
    unit: str
    initial_value: int
    checksum: int | None  # the sum of all samples, modulo 2**16
    name: str

    def __post_init__(self) -> None:
        validate_file_name(self.file)
        _validate_counts(self.samples_per_frame - 1, self.skew, self.byte_offset)
        _validate_counts(abs(self.baseline), abs(self.initial_value))
        if self.gain and not 1 / _MAX_GAIN < abs(self.gain) < _MAX_GAIN:
            raise ValueError(self.gain)


@dataclass(frozen=True)
class Header:
    fs: float | None  # frames per second; the format's default of 250 is not assumed
    frame_count: int  # 0 if not stated
    start: datetime | time | None
    signals: list[SignalSpec]
    segments: list[tuple[str, int]]  # (record name, frame count)

    def __post_init__(self) -> None:
        _validate_counts(self.frame_count, sum(frame_count for _, frame_count in self.segments))
        for record, frame_count in self.segments:
            validate_file_name(record)
            _validate_counts(frame_count)


def read_header(path: Path) -> Header:
    """Parse a .hea file, which may be a member of an archive."""
    content = read_head(path, MAX_HEADER_BYTES + 1)
    if len(content) > MAX_HEADER_BYTES:
        raise EctopyError(
            f"{path.name} is over the limit of {MAX_HEADER_BYTES >> 20} MB for a WFDB header. "
            "Check that it is one."
        )
    try:
        return _parse_header(content)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise EctopyError(
            f"{path.name} is not a valid WFDB header. Download or export the record again."
        ) from None


def read_header_if_valid(path: Path) -> Header | None:
    """Return the header, or None if it is missing or invalid, which `read` reports later."""
    with suppress(EctopyError, OSError):
        return read_header(path)
    return None


def validate_file_name(name: str) -> None:
    """Raise EctopyError unless a file name from a header stays in the header's directory."""
    if _PATH_SYNTAX.search(name):
        raise EctopyError(
            "the header names a file outside its own directory. "
            "Put the recording's files together, and name them without a path."
        )


@lru_cache(maxsize=4)  # analysing one record needs its header several times
def _parse_header(content: bytes) -> Header:
    text = content.decode("utf-8-sig", "replace")
    return _parse_json(json.loads(text)) if text.lstrip().startswith("{") else _parse_classic(text)


def _validate_counts(*counts: int) -> None:
    if not all(0 <= count < _MAX_COUNT for count in counts):
        raise ValueError(counts)


def _parse_classic(text: str) -> Header:
    lines = [line for line in map(str.strip, re.split(r"[\r\n]", text)) if line and line[0] != "#"]
    record, signal_count, fs, frame_count, base_time, base_date = _split_fields(lines[0], 6)
    _, is_segmented, segment_count = record.partition("/")
    count = int(segment_count if is_segmented else signal_count)
    if not 0 <= count < len(lines):
        raise ValueError(count)
    rows = lines[1 : 1 + count]
    return Header(
        float(re.split(r"[/(]", fs)[0]) if fs else None,
        int(frame_count or 0),
        _parse_start(base_time, base_date, "%d/%m/%Y"),
        [] if is_segmented else [_parse_signal_line(row) for row in rows],
        [(row.split()[0], int(row.split()[1])) for row in rows] if is_segmented else [],
    )


def _split_fields(line: str, count: int) -> list[str]:
    return (line.split(maxsplit=count - 1) + [""] * count)[:count]


def _parse_signal_line(line: str) -> SignalSpec:
    file, storage, scaling, _bits, zero, initial, checksum, _block, name = _split_fields(line, 9)
    format_match, gain_match = _FORMAT_FIELD.fullmatch(storage), _GAIN_FIELD.fullmatch(scaling)
    if not format_match or not gain_match:
        raise ValueError(line)
    code, per_frame, skew, offset = (int(number or 0) for number in format_match.groups())
    gain, baseline, unit = gain_match.groups()
    return SignalSpec(
        file,
        code,
        per_frame or 1,
        skew,
        offset,
        float(gain or 0),
        int(baseline or zero or 0),
        unit or "mV",
        int(initial or zero or 0),
        int(checksum) if re.fullmatch(r"-?[0-9]{1,20}", checksum) else None,
        name,
    )


def _parse_json(fields: dict[str, Any]) -> Header:
    signals = [
        SignalSpec(
            file.get("name", NULL_NAME),
            int(file["format"]),
            int(signal.get("samples_per_frame", 1)),
            int(signal.get("skew", 0)),
            int(file.get("byte_offset", 0)),
            float(signal.get("adc_gain", 0)),
            int(signal.get("baseline", signal.get("adc_zero", 0))),
            str(signal.get("units", "mV")),
            int(signal.get("initial_value", signal.get("adc_zero", 0))),
            int(signal["checksum"]) if "checksum" in signal else None,
            str(signal.get("name", "")),
        )
        for file in fields.get("files", [])
        for signal in file["signals"]
    ]
    return Header(
        float(fields["sampling_frequency"]) if "sampling_frequency" in fields else None,
        int(fields.get("number_of_frames", 0)),
        _parse_start(fields.get("base_time", ""), fields.get("base_date", ""), "%Y-%m-%d"),
        signals,
        [(s.get("record_name", NULL_NAME), int(s["length"])) for s in fields.get("segments", [])],
    )


def _parse_start(base_time: str, base_date: str, date_format: str) -> datetime | time | None:
    """Return as much of the start as is valid. Midnight without a date means "not recorded"."""
    start: datetime | time | None = None
    with suppress(ValueError):
        if ":" in base_time:
            *coarse, seconds = ["0", *base_time.split(":")][-3:]
            parts = [*(part.zfill(2) for part in coarse), f"{float(seconds):09.6f}"]
            start = time.fromisoformat(":".join(parts))
            start = datetime.combine(datetime.strptime(base_date, date_format), start)
    return None if start == time(0) else start
