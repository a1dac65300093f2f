"""EDF, EDF+ and BDF.

edfio parses the header. The data records are sliced here, because edfio loads a whole BDF file and
memory-maps an EDF file, which terminates the process if the file shrinks.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import accumulate
from pathlib import Path

import edfio
import numpy as np
from numpy.typing import NDArray

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.core.recording import validate_size
from ectopy.core.units import COUNTS
from ectopy.formats.binary import convert_to_physical, decode_int24
from ectopy.formats.channels import select_channels
from ectopy.formats.input_file import InputFile
from ectopy.formats.libraries import translate_library_errors
from ectopy.formats.signal import Channel, FillFunction, RawSignal, ReadRequest
from ectopy.formats.timeline import Timeline

_HEADER_BLOCK_BYTES = 256  # the fixed part, and each signal's part
_RECORD_COUNT_FIELD, _SIGNAL_COUNT_FIELD = slice(236, 244), slice(252, 256)
_RECORD_DURATION_FIELD = slice(244, 252)
# edfio hides signals labelled `EDF Annotations`, whose positions in a record are needed here.
_TIMEKEEPING_LABEL = "EDF timekeeping"
_ONSET = re.compile(rb"[+-]\d+(\.\d*)?(?=\x14)")
_MAX_ONSET_BYTES = 32
_ONSET_BATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class _DataRecords:
    """Signal i occupies bytes `edges[i]` to `edges[i + 1]` of each record."""

    file: InputFile
    offset: int
    edges: list[int]

    @property
    def count(self) -> int:
        return (self.file.size - self.offset) // self.edges[-1]

    def read_records(self, first: int, last: int) -> NDArray[np.uint8]:
        size = self.edges[-1]
        content = self.file.read_bytes(self.offset + first * size, (last - first) * size)
        return content.reshape(-1, size)

    def slice_signal(self, records: NDArray[np.uint8], index: int) -> NDArray[np.uint8]:
        return records[:, self.edges[index] : self.edges[index + 1]]


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    with translate_library_errors("EDF"):
        return _read_signal(InputFile(path), request)


def _read_signal(file: InputFile, request: ReadRequest) -> RawSignal:
    header = _read_header(file.path)
    sample_bytes = 2 if header.startswith(b"0") else 3
    edf = _parse_header(header)
    lengths = [signal.samples_per_data_record for signal in edf.signals]
    timekeeping = [i for i, signal in enumerate(edf.signals) if signal.label == _TIMEKEEPING_LABEL]
    indices = [index for index in range(len(lengths)) if index not in timekeeping]
    if indices and (edf.data_record_duration <= 0 or min(lengths) < 0):
        raise ValueError(edf.data_record_duration, lengths)
    selected = select_channels([_build_channel(edf.signals[i]) for i in indices], request)
    scalings = {indices[i]: _compute_scaling(edf.signals[indices[i]]) for i in selected}
    channels, length = list(selected.values()), lengths[next(iter(scalings))]

    edges = [sample_bytes * edge for edge in accumulate(lengths, initial=0)]
    records = _DataRecords(file, len(header), edges)
    declared_count = int(float(header[_RECORD_COUNT_FIELD]))  # -1 or 0 if never closed
    request.report_truncation(declared_count * length, records.count * length)
    if 0 < declared_count < records.count:
        request.add_assumption(
            f"The header declares {declared_count:,} data records; all {records.count:,} were read."
        )

    def fill(out: Floats, start: int) -> None:
        first, skip = divmod(start, length)
        content = records.read_records(first, -(-(start + len(out)) // length))
        for lead, (index, (zero, step)) in enumerate(scalings.items()):
            raw = records.slice_signal(content, index)
            if sample_bytes == 2:
                digital = raw.view("<i2").reshape(-1)[skip : skip + len(out)]
            else:
                digital = decode_int24(raw.reshape(-1, 3)[skip : skip + len(out)])
            convert_to_physical(out[:, lead], digital, zero, step)

    fs, start = length / edf.data_record_duration, _get_start(edf)
    if edf.reserved[1:5] != "DF+D" or not timekeeping or not records.count:
        return RawSignal(channels, records.count * length, fs, fill, start, may_be_padded=True)
    validate_size(records.count * length, len(channels), request.fs or fs)
    timeline = _build_timeline(_read_onsets_s(records, timekeeping[0]) * fs, length, fill)
    return replace(timeline.build_signal(channels, fs, start, request), may_be_padded=True)


def _read_header(path: Path) -> bytes:
    """Return the header, with the NUL padding and decimal commas of some recorders corrected."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BLOCK_BYTES)
        size = _HEADER_BLOCK_BYTES * (1 + max(int(header[_SIGNAL_COUNT_FIELD].strip(b"\0")), 0))
        header += file.read(size - _HEADER_BLOCK_BYTES)
    if len(header) != size:
        raise ValueError(size)
    return re.sub(rb"(?<=\d),(?=\d)", b".", header.replace(b"\0", b" "))


def _parse_header(header: bytes) -> edfio.Edf:
    """Parse an EDF or BDF header, whose layouts are identical, as a file with no data records."""
    content = bytearray(re.sub(rb"[EB]DF Annotations", _TIMEKEEPING_LABEL.encode(), header))
    content[_RECORD_COUNT_FIELD] = b"0".ljust(8)
    if float(header[_RECORD_DURATION_FIELD]) == 0:  # valid only for a file of annotations
        raise EctopyError("it contains no signal. Export the recording with its ECG.")
    return edfio.read_edf(bytes(content), header_encoding="latin-1")


def _is_scaled(signal: edfio.EdfSignal) -> bool:
    with suppress(ValueError):
        has_physical_range = signal.physical_min != signal.physical_max
        return has_physical_range and signal.digital_min != signal.digital_max
    return False


def _build_channel(signal: edfio.EdfSignal) -> Channel:
    unit = signal.physical_dimension.strip()
    if not unit.isascii():  # the standard requires ASCII, but µ is written in several encodings
        from ectopy.formats.text.decoding import decode_text

        unit = decode_text(unit.encode("latin-1").ljust(9)).strip()
    unit = unit if _is_scaled(signal) else COUNTS
    return Channel(signal.label.strip(), unit, signal.sampling_frequency)


def _compute_scaling(signal: edfio.EdfSignal) -> tuple[float, float]:
    """Return the digital value of physical zero, and the physical size of one count."""
    if not _is_scaled(signal):
        return 0, 1
    step = (signal.physical_max - signal.physical_min) / (signal.digital_max - signal.digital_min)
    return signal.digital_min - signal.physical_min / step, step


def _get_start(edf: edfio.Edf) -> datetime | time | None:
    start: datetime | time | None = None
    with suppress(ValueError):  # also raised for an anonymized date
        start = edf.starttime
        start = datetime.combine(edf.startdate, start)
    return start


def _read_onsets_s(records: _DataRecords, index: int) -> Floats:
    """Return each record's start relative to the first, from timekeeping signal `index`."""
    onsets = np.empty(records.count)
    batch_size = max(_ONSET_BATCH_BYTES // records.edges[-1], 1)
    for first in range(0, len(onsets), batch_size):
        content = records.read_records(first, min(first + batch_size, len(onsets)))
        annotations = records.slice_signal(content, index)[:, :_MAX_ONSET_BYTES]
        for record, annotation in enumerate(annotations, first):
            if not (onset := _ONSET.match(annotation.tobytes())):
                raise EctopyError(
                    f"data record {record + 1} has no timestamp. Export the recording again."
                )
            onsets[record] = float(onset[0])
    return np.asarray(onsets - onsets[0])


def _build_timeline(positions: Floats, length: int, fill: FillFunction) -> Timeline:
    """Merge records of `length` samples whose `positions` are contiguous to within one sample."""
    jumps = np.diff(positions) - length
    if (jumps < -1).any():
        raise EctopyError("its data records overlap in time. Export the recording again.")
    rows = np.r_[0, np.flatnonzero(jumps > 1) + 1] * length
    gaps = np.rint(np.cumsum(np.r_[0, jumps[jumps > 1]]).clip(max=2.0**60)).astype(np.int64)
    lengths = np.diff(rows, append=len(positions) * length)
    return Timeline.from_rows(fill, rows, lengths, rows + gaps)
