"""DICOM waveforms (PS3.3 C.10.9), through pydicom."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import cast

import numpy as np
import pydicom
from pydicom.filereader import read_file_meta_info
from pydicom.uid import DeflatedExplicitVRLittleEndian
from pydicom.valuerep import DT

from ectopy.core.errors import EctopyError
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.recording import DeviceMeasurements
from ectopy.core.units import COUNTS
from ectopy.formats.channels import format_names
from ectopy.formats.lead_groups import LeadSegment, align_lead_groups
from ectopy.formats.libraries import translate_library_errors
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.timeline import UNKNOWN_GAP_S

_DTYPES = {"SB": "i1", "UB": "u1", "SS": "i2", "US": "u2", "SL": "i4", "UL": "u4"}
# SCP-ECG and MDC codes end in the same lead number; the text beside a code may be translated.
_LEAD_CODE = re.compile(r"(?:5\.6\.3-9-|2:)(\d+)")
_LEAD_BY_NUMBER = dict(zip((1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8), STANDARD_LEADS, strict=True))
_UNUSABLE_STATUSES = frozenset({"INVALID", "DISCONNECTED"})
_REPORTED_STATUSES = ("INVALID", "DISCONNECTED", "UNCALIBRATED", "QUESTIONABLE", "TEST DATA")
# By SCP-ECG code and by MDC code.
_MEASUREMENT_KEYS = {
    "5.10.2.5-1": "heart_rate_bpm", "2:16770": "heart_rate_bpm",
    "5.13.5-7": "pr_ms", "2:15872": "pr_ms",
    "5.13.5-9": "qrs_ms", "2:16156": "qrs_ms",
    "5.13.5-11": "qt_ms", "2:16160": "qt_ms",
    "5.10.2.5-5": "qtc_ms", "2:15880": "qtc_ms", "2:15892": "qtc_ms",
    "5.10.3-11": "p_axis_deg", "2:16128": "p_axis_deg",
    "5.10.3-13": "qrs_axis_deg", "2:16132": "qrs_axis_deg",
    "5.10.3-15": "t_axis_deg", "2:16136": "t_axis_deg",
}  # fmt: skip
_UNDEFINED_MEASUREMENT = 1000  # devices write 0, or a value beyond this, for "not measured"


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    with translate_library_errors("DICOM"):
        if read_file_meta_info(path).get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
            # Its size is unknown until it is inflated.
            raise EctopyError("this DICOM file is deflated. Export it uncompressed.")
        # Unlike a file, BytesIO does not allocate the length that a damaged element declares.
        dataset = pydicom.dcmread(io.BytesIO(path.read_bytes()))
        byte_order = "<" if dataset.original_encoding[1] else ">"
        groups = _select_rhythm_groups(dataset)
        segments = [_read_group(group, byte_order, request) for group in groups]
        return replace(
            align_lead_groups(_apply_group_offsets(groups, segments, request), request),
            start=_parse_start(dataset),
            device_measurements=_read_measurements(dataset),
        )


def _select_rhythm_groups(dataset: pydicom.Dataset) -> list[pydicom.Dataset]:
    """Return the multiplex groups, without median beats and derived copies of the rhythm."""
    groups = [
        group
        for group in dataset.get("WaveformSequence", [])
        if "MEDIAN" not in str(group.get("MultiplexGroupLabel", "")).upper()
    ]
    if not groups:
        raise EctopyError(
            "this DICOM file holds no rhythm waveform; it may be an image or a PDF of one. "
            "Export the ECG as a DICOM waveform."
        )
    originals = [group for group in groups if group.get("WaveformOriginality") != "DERIVED"]
    original_names = {name for group in originals for name in _list_channel_names(group)}
    return [
        group
        for group in groups
        if group.get("WaveformOriginality") != "DERIVED"
        or not original_names.intersection(_list_channel_names(group))
    ]


def _list_channel_names(group: pydicom.Dataset) -> list[str]:
    return [_build_channel(definition).name for definition in group.ChannelDefinitionSequence]


def _read_group(group: pydicom.Dataset, byte_order: str, request: ReadRequest) -> list[LeadSegment]:
    """Return a multiplex group's channels, with start times relative to the group."""
    definitions = group.ChannelDefinitionSequence
    dtype = np.dtype(byte_order + _DTYPES[group.WaveformSampleInterpretation])
    declared_count, width = int(group.NumberOfWaveformSamples), int(group.NumberOfWaveformChannels)
    if width != len(definitions):
        raise ValueError(width)
    sample_count = min(declared_count, len(group.WaveformData) // (width * dtype.itemsize))
    request.report_truncation(declared_count, sample_count)
    frames = np.frombuffer(group.WaveformData, dtype, sample_count * width).reshape(-1, width)
    padding = group.get("WaveformPaddingValue")
    invalid = int(np.frombuffer(padding, dtype, 1)[0]) if padding else None
    fs = _get_number(group, "SamplingFrequency") or None

    segments = []
    names_by_status: dict[str, list[str]] = {}
    for definition, values in zip(definitions, frames.T, strict=True):
        channel = replace(_build_channel(definition), fs=fs)
        stated = definition.get("ChannelStatus") or ""
        statuses = [status for status in _REPORTED_STATUSES if status in stated]
        for status in statuses:
            names_by_status.setdefault(status, []).append(channel.name)
        if "UNCALIBRATED" in statuses:
            channel = replace(channel, unit=COUNTS)
        step = _get_number(definition, "ChannelSensitivity") or 1
        step *= _get_number(definition, "ChannelSensitivityCorrectionFactor") or 1
        zero = -_get_number(definition, "ChannelBaseline") / step
        skew_s = _get_number(definition, "ChannelTimeSkew")
        if not skew_s and fs:
            skew_s = _get_number(definition, "ChannelSampleSkew") / fs
        start_s = skew_s + _get_number(definition, "ChannelOffset")
        step = np.nan if _UNUSABLE_STATUSES.intersection(statuses) else step
        segments.append(LeadSegment(channel, values, start_s, zero, step, invalid))
    for status, names in names_by_status.items():
        effect = ", and they are read as missing" if status in _UNUSABLE_STATUSES else ""
        request.add_assumption(
            f"The device marks these leads as {status.lower()}{effect}: {format_names(names)}."
        )
    return segments


def _apply_group_offsets(
    groups: Sequence[pydicom.Dataset], segments: Sequence[list[LeadSegment]], request: ReadRequest
) -> list[list[LeadSegment]]:
    """Shift each group by its time offset. Groups without one are not assumed simultaneous."""
    offsets_s = [_get_number(group, "MultiplexGroupTimeOffset") / 1000 for group in groups]
    has_ecg = [any(segment.channel.is_ecg for segment in group) for group in segments]
    timed = [index for index in range(len(groups)) if has_ecg[index] or not any(has_ecg)]
    if len(timed) > 1 and all(groups[i].get("MultiplexGroupTimeOffset") is None for i in timed):
        request.add_assumption(
            f"The {len(timed)} waveform groups state no start times, so they are read in the "
            f"file's order, {UNKNOWN_GAP_S:g} s apart."
        )
        end_s = 0.0
        for index in timed:
            first = segments[index][0]
            offsets_s[index] = end_s
            end_s += len(first.values) / (first.channel.fs or request.fs or 1) + UNKNOWN_GAP_S
    return [
        [replace(segment, start_s=segment.start_s + offset_s) for segment in group]
        for group, offset_s in zip(segments, offsets_s, strict=True)
    ]


def _get_number(dataset: pydicom.Dataset, keyword: str) -> float:
    return float(dataset.get(keyword) or 0)


def _build_channel(definition: pydicom.Dataset) -> Channel:
    source = (definition.get("ChannelSourceSequence") or [{}])[0]
    code = _LEAD_CODE.fullmatch(str(source.get("CodeValue", "")))
    name = _LEAD_BY_NUMBER.get(int(code[1])) if code else None
    name = name or definition.get("ChannelLabel") or source.get("CodeMeaning") or ""
    units = definition.get("ChannelSensitivityUnitsSequence")
    unit = units[0].CodeValue if units and definition.get("ChannelSensitivity") else COUNTS
    return Channel(str(name), str(unit), is_ecg=bool(code))


def _parse_start(dataset: pydicom.Dataset) -> datetime | None:
    with suppress(ValueError, AttributeError):
        start = DT(dataset.AcquisitionDateTime)
        return datetime.combine(start.date(), start.time())
    return None


def _read_measurements(dataset: pydicom.Dataset) -> DeviceMeasurements:
    """Return the annotations that apply to all channels and to the whole recording."""
    measurements: dict[str, float] = {}
    for annotation in dataset.get("WaveformAnnotationSequence", []):
        if "NumericValue" not in annotation or "TemporalRangeType" in annotation:
            continue
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            key = _MEASUREMENT_KEYS[annotation.ConceptNameCodeSequence[0].CodeValue]
            value = float(annotation.NumericValue)
            if annotation.MeasurementUnitsCodeSequence[0].CodeValue == "s":
                value *= 1000
            is_defined = abs(value) < _UNDEFINED_MEASUREMENT and (value or key.endswith("_deg"))
            if is_defined and annotation.ReferencedWaveformChannels[1] == 0:
                measurements.setdefault(key, value)
    return cast(DeviceMeasurements, measurements)
