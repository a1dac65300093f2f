"""WFDB records, single-segment and multi-segment, with the ECG at its own sampling rate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.core.recording import MAX_FS
from ectopy.core.units import COUNTS, MILLIVOLTS_PER_UNIT, parse_voltage_unit
from ectopy.formats.binary import convert_to_physical
from ectopy.formats.channels import format_names, select_channels
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.timeline import Timeline
from ectopy.formats.wfdb_header import NULL_NAME, Header, SignalSpec, read_header
from ectopy.formats.wfdb_signals import FLAC_BITS, open_signal_file

# Verifying checksums reads every sample, so a larger record is opened without it.
MAX_VERIFIED_BYTES = 256 << 20

_DEFAULT_GAIN = 200.0  # the format's value for an uncalibrated signal


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    header = read_header(path)
    if header.segments:
        return _read_multi_segment(path.parent, header, request)
    selected = _select_signals(header, header.signals, request)
    specs = [header.signals[index] for index in selected]
    segment = _Segment(path.parent, header, specs, specs)
    sample_count = segment.count_samples(header.frame_count, request)
    _verify_checksums([segment], request)
    channels = list(selected.values())
    return RawSignal(channels, sample_count, channels[0].fs, segment.fill, header.start)


def _select_signals(
    header: Header, specs: Sequence[SignalSpec], request: ReadRequest
) -> dict[int, Channel]:
    channels = [
        Channel(
            spec.name,
            spec.unit if spec.gain else COUNTS,
            header.fs * spec.samples_per_frame if header.fs else None,
        )
        for spec in specs
    ]
    selected = select_channels(channels, request)
    per_frame = {specs[index].samples_per_frame for index in selected}
    if len(per_frame) > 1 or max(per_frame) > MAX_FS:
        raise EctopyError("the header gives its leads no usable sampling rate. Correct it.")
    return selected


class _Segment:
    """The signal files of one header. A lead whose spec is None is absent from the segment."""

    def __init__(
        self,
        directory: Path,
        header: Header,
        specs: Sequence[SignalSpec | None],
        layout: Sequence[SignalSpec],
    ) -> None:
        self.specs, self.frame_count = specs, header.frame_count
        self.per_frame = layout[0].samples_per_frame
        self.files = {
            name: open_signal_file(directory, [s for s in header.signals if s.file == name])
            for name in dict.fromkeys(spec.file for spec in specs if spec)
        }
        self.columns = [self._find_column(spec) if spec else 0 for spec in specs]
        self.steps = [
            _get_scale(spec) / _get_scale(common) / (spec.gain or _DEFAULT_GAIN) if spec else 0
            for spec, common in zip(specs, layout, strict=True)
        ]

    def _find_column(self, spec: SignalSpec) -> int:
        """Return the signal's first column in a frame. Two specs may be equal, so use identity."""
        signals = self.files[spec.file].signals
        index = next(index for index, signal in enumerate(signals) if signal is spec)
        return sum(signal.samples_per_frame for signal in signals[:index])

    def count_samples(self, declared_frames: int, request: ReadRequest) -> int:
        stored = [file.frame_count for file in self.files.values()] or [declared_frames]
        request.report_truncation(declared_frames * self.per_frame, min(stored) * self.per_frame)
        return min(declared_frames or max(stored), max(stored)) * self.per_frame

    def find_checksum_failures(self) -> list[str]:
        """Return the names of the failing leads. FLAC verifies its own checksums in decoding."""
        failures, sums = [], {}
        for spec, column in zip(self.specs, self.columns, strict=True):
            if not spec or spec.checksum is None or spec.format in FLAC_BITS:
                continue
            if 0 < self.frame_count <= self.files[spec.file].frame_count:
                if spec.file not in sums:
                    sums[spec.file] = self.files[spec.file].sum_columns(self.frame_count)
                total = int(sums[spec.file][column : column + self.per_frame].sum())
                if (total - spec.checksum) % (1 << 16):
                    failures.append(spec.name or "an unnamed signal")
        return failures

    def fill(self, out: Floats, start: int) -> None:
        first, skip = divmod(start, self.per_frame)
        last = -(-(start + len(out)) // self.per_frame)
        decoded = {}
        for lead, spec in enumerate(self.specs):
            filled = 0
            if spec and first + spec.skew < (file := self.files[spec.file]).frame_count:
                if (key := (spec.file, spec.skew)) not in decoded:
                    stop = min(last + spec.skew, file.frame_count)
                    decoded[key] = file.read_frames(first + spec.skew, stop)
                column = self.columns[lead]
                digital = decoded[key][:, column : column + self.per_frame].reshape(-1)
                digital = digital[skip : skip + len(out)]
                filled = len(digital)
                step = self.steps[lead]
                convert_to_physical(out[:filled, lead], digital, spec.baseline, step, file.invalid)
            out[filled:, lead] = np.nan


def _get_scale(spec: SignalSpec) -> float:
    return MILLIVOLTS_PER_UNIT[parse_voltage_unit(spec.unit) or "mV"]


def _verify_checksums(segments: Sequence[_Segment], request: ReadRequest) -> None:
    size = sum(file.file.size for segment in segments for file in segment.files.values())
    if size > MAX_VERIFIED_BYTES:
        return
    names = [name for segment in segments for name in segment.find_checksum_failures()]
    if names:
        request.add_assumption(
            f"The header's checksum does not match {format_names(list(dict.fromkeys(names)))}: "
            "the file was edited or damaged, or its writer did not compute the checksum."
        )


def _read_multi_segment(directory: Path, header: Header, request: ReadRequest) -> RawSignal:
    @cache
    def read_segment_header(record: str) -> Header | None:
        path = directory / f"{record}.hea"
        if record == NULL_NAME:
            return None
        if not path.is_file():
            request.add_assumption("Some segments' headers are missing; they are read as gaps.")
            return None
        return read_header(path)

    # The first segment names the signals, in both a variable and a fixed layout.
    segment_headers = (read_segment_header(record) for record, _ in header.segments)
    layout = next((segment.signals for segment in segment_headers if segment), None)
    if layout is None:
        raise EctopyError("its segments are missing. Put their files beside the header.")
    selected = _select_signals(header, layout, request)
    selected_specs = [layout[index] for index in selected]
    is_variable_layout = header.segments[0][1] == 0

    def find_spec(signals: Sequence[SignalSpec], index: int) -> SignalSpec | None:
        spec = layout[index]
        if is_variable_layout:
            signals = [signal for signal in signals if signal.name == spec.name]
            index = sum(signal.name == spec.name for signal in layout[:index])
        if index >= len(signals) or signals[index].file == NULL_NAME:
            return None
        if signals[index].samples_per_frame != spec.samples_per_frame:
            raise EctopyError("its segments differ in sampling rate. Read them one by one.")
        return signals[index]

    @cache
    def open_segment(record: str) -> _Segment | None:
        if not (segment_header := read_segment_header(record)):
            return None
        specs = [find_spec(segment_header.signals, index) for index in selected]
        if not all((directory / spec.file).is_file() for spec in specs if spec):
            request.add_assumption(
                "Some segments' signal files are missing; they are read as gaps."
            )
            return None
        return _Segment(directory, segment_header, specs, selected_specs) if any(specs) else None

    segments, spans, position = [], [], 0
    for record, frame_count in header.segments:
        if frame_count and (segment := open_segment(record)):
            segments.append(segment)
            spans.append((position, position + segment.count_samples(frame_count, request)))
        position += frame_count * selected_specs[0].samples_per_frame
    if not segments:
        raise EctopyError("no segment holds its ECG. Put the segments' files beside the header.")
    _verify_checksums(list(dict.fromkeys(segments)), request)
    starts, stops = np.array(spans, np.float64).clip(max=2.0**62).astype(np.int64).T
    timeline = Timeline(starts, stops, lambda index, out, start: segments[index].fill(out, start))
    # A layout header's gain is nominal: the segments determine whether a lead is calibrated.
    channels = []
    for lead, channel in enumerate(selected.values()):
        is_calibrated = all(spec.gain for segment in segments if (spec := segment.specs[lead]))
        channels.append(
            replace(channel, unit=selected_specs[lead].unit if is_calibrated else COUNTS)
        )
    return timeline.build_signal(channels, channels[0].fs, header.start, request)
