"""Resting-ECG formats, through ecgdatakit: SCP-ECG, HL7 aECG, GE MUSE and Philips Sierra."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, cast
from xml.etree import ElementTree

from ectopy.core.errors import EctopyError
from ectopy.core.recording import DeviceMeasurements
from ectopy.core.units import COUNTS
from ectopy.formats.lead_groups import LeadSegment, align_lead_groups
from ectopy.formats.libraries import import_extra, translate_library_errors
from ectopy.formats.signal import Channel, RawSignal, ReadRequest

if TYPE_CHECKING:
    from ecgdatakit import ECGRecord

MAX_BYTES = 64 << 20

_FORMAT_NAME = "SCP-ECG or XML"
# ecgdatakit raises these as plain UserWarning, and they may quote patient data. The first
# matching pattern gives the assumption; None marks a warning that does not affect the rhythm leads.
_ASSUMPTION_BY_WARNING = {
    r"median|representative|repbeats|not an integer|sequence sets|rhythm series found": None,
    r"left (as|in) raw|unscaled|value ignored|wrong tag length": None,
    r"truncat": "A part of the file is truncated.",
    r"ignored|not loaded|skipped": "The file holds further leads or waveforms that were not read.",
    r"not applied": "The file states lead offsets or baselines that were not applied.",
    r"": "The file deviates from its format's standard, so it may be damaged.",
}
_MEASUREMENT_FIELDS = {
    "heart_rate_bpm": "heart_rate", "pr_ms": "pr_interval", "qrs_ms": "qrs_duration",
    "qt_ms": "qt_interval", "p_axis_deg": "p_axis", "qrs_axis_deg": "qrs_axis",
    "t_axis_deg": "t_axis",
}  # fmt: skip
# SCP-ECG stores the median beat's wave boundaries in place of these intervals.
_INTERVAL_BOUNDARIES = {
    "pr_ms": ("p_onset", "qrs_onset"),
    "qrs_ms": ("qrs_onset", "qrs_offset"),
    "qt_ms": ("qrs_onset", "t_offset"),
}
_SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0, "h": 3600.0}


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    if path.stat().st_size > MAX_BYTES:
        raise EctopyError(
            f"it is over the limit of {MAX_BYTES >> 20} MB for XML and SCP-ECG. "
            "Export a long recording as EDF, ISHNE or WFDB."
        )
    import_extra("ecgdatakit", "SCP-ECG and XML")
    content = path.read_bytes()
    if b"<!ENTITY" in content.replace(b"\0", b""):  # also in UTF-16
        raise EctopyError("it declares XML entities, which are never expanded. Export it again.")
    with translate_library_errors(_FORMAT_NAME):
        record = _parse_record(path, request)
        if record.source_format == "hl7_aecg":
            groups = list(_read_aecg_groups(record, content, request))
        else:
            groups = [_build_segments(record, _find_lead_starts_s(record, content))]
        signal = align_lead_groups(groups, request)
        measurements = _get_measurements(record)
    return replace(signal, start=record.recording.date, device_measurements=measurements)


def _parse_record(path: Path, request: ReadRequest) -> "ECGRecord":
    """Parse a file, and convert the library's warnings to assumptions."""
    import ecgdatakit

    with warnings.catch_warnings(record=True, action="always") as caught:
        record = ecgdatakit.FileParser.parse(path, units="mV")
    for warning in caught or []:
        if issubclass(warning.category, ecgdatakit.ChecksumWarning):
            request.add_assumption("A checksum does not match, so the file may be damaged.")
        elif issubclass(warning.category, UserWarning):
            message = str(warning.message).replace(path.name, "")
            pattern = next(p for p in _ASSUMPTION_BY_WARNING if re.search(p, message, re.I))
            if assumption := _ASSUMPTION_BY_WARNING[pattern]:
                request.add_assumption(assumption)
    return record


def _parse_xml(content: bytes) -> ElementTree.Element:
    """Parse as ecgdatakit does: without entity expansion, and with namespaces removed."""
    from ecgdatakit.parsing.helpers.xml import parse_xml_root

    return parse_xml_root(content)


def _get_exact_rate(record: "ECGRecord") -> float | None:
    """Return the rate that ecgdatakit rounded to an integer, for formats that store a period."""
    if interval_us := record.raw_metadata.get("rhythm_sample_interval_us"):
        return 1e6 / float(interval_us)
    fs = record.raw_metadata.get("rhythm_time", {}).get("sampling_rate_exact")
    return round(float(fs), 3) if fs else None


def _build_segments(record: "ECGRecord", starts_s: list[float]) -> list[LeadSegment]:
    exact_fs = _get_exact_rate(record)
    segments = []
    for lead, start_s in zip(record.leads, starts_s, strict=True):
        unit, fs = COUNTS if lead.is_raw else lead.units, exact_fs or lead.sampling_rate or None
        channel = Channel(lead.label, unit, fs, is_ecg=True)
        segments.append(LeadSegment(channel, lead.samples, start_s))
    return segments


def _find_lead_starts_s(record: "ECGRecord", content: bytes) -> list[float]:
    """Return each lead's start: MUSE states it in ms, and SCP-ECG as a 1-based sample number."""
    if "muse" in record.source_format:
        offsets_ms = {
            (lead.findtext("LeadID") or "").strip().casefold(): lead.findtext("LeadTimeOffset")
            for waveform in _parse_xml(content).iterfind("Waveform")
            if "median" not in (waveform.findtext("WaveformType") or "").casefold()
            for lead in waveform.iterfind("LeadData")
        }
        return [float(offsets_ms.get(lead.label.casefold()) or 0) / 1000 for lead in record.leads]
    fs = _get_exact_rate(record) or 1
    return [(int(lead.annotations.get("start_sample", 1)) - 1) / fs for lead in record.leads]


def _read_aecg_groups(
    record: "ECGRecord", content: bytes, request: ReadRequest
) -> Iterator[list[LeadSegment]]:
    """Yield every rhythm sequence set. ecgdatakit reads only a document's first one."""
    yield _build_segments(record, [0.0] * len(record.leads))
    sequence_sets = [
        (series, sequence_set)
        for series in _parse_xml(content).iterfind("component/series")
        if series.find("code[@code='REPRESENTATIVE_BEAT']") is None
        for sequence_set in series.iterfind("component/sequenceSet")
    ]
    for series, sequence_set in sequence_sets[1:]:
        document = ElementTree.Element("AnnotatedECG")
        single = ElementTree.SubElement(ElementTree.SubElement(document, "component"), "series")
        single.extend(series.findall("effectiveTime"))
        ElementTree.SubElement(single, "component").append(sequence_set)
        with TemporaryDirectory() as directory:
            path = Path(directory) / "sequence_set.xml"
            path.write_bytes(ElementTree.tostring(document))
            part = _parse_record(path, request)
        start_s = _get_aecg_start_s(part, record) - _get_aecg_start_s(record, record)
        yield _build_segments(part, [start_s] * len(part.leads))


def _get_aecg_start_s(part: "ECGRecord", whole: "ECGRecord") -> float:
    """Return the time of the first sample of `part`, in seconds from an arbitrary origin."""
    timing = part.raw_metadata["rhythm_time"]
    if timing["code"].upper() == "TIME_ABSOLUTE":
        start = datetime.strptime(timing["head"][:12], "%Y%m%d%H%M")
        offset_s = float(re.split(r"[-+Z]", timing["head"][12:])[0] or 0)
    else:
        start = part.recording.date or whole.recording.date or datetime(2000, 1, 1)
        offset_s = float(timing["head"] or 0) * _SECONDS_PER_UNIT[timing["head_unit"] or "s"]
    return (start.replace(tzinfo=None) - datetime(2000, 1, 1)).total_seconds() + offset_s


def _get_measurements(record: "ECGRecord") -> DeviceMeasurements:
    stated = record.measurements
    values = {key: getattr(stated, field) for key, field in _MEASUREMENT_FIELDS.items()}
    for key, boundaries in _INTERVAL_BOUNDARIES.items():
        with suppress(KeyError, ValueError):
            first, last = (float(record.annotations[f"median_{name}_ms"]) for name in boundaries)
            values[key] = values[key] or last - first
    # The device's primary QTc, whose formula may be unstated, takes precedence.
    values["qtc_ms"] = (
        record.annotations.get("QTCorrected")
        or record.annotations.get("MDC_ECG_TIME_PD_QTc", "").partition(" ")[0]
        or record.raw_metadata.get("qtc_ms")
        or stated.qtc_bazett
        or stated.qtc_fridericia
    )
    measurements = {}
    for key, value in values.items():
        with suppress(TypeError, ValueError):
            if float(value) > 0 or (key.endswith("_deg") and abs(float(value)) <= 360):
                measurements[key] = float(value)
    return cast(DeviceMeasurements, measurements)
