"""ISHNE Holter files: a fixed header, a block of free text, then interleaved 16-bit samples."""

import struct
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.units import COUNTS
from ectopy.formats.binary import fill_from_frames
from ectopy.formats.channels import select_channels
from ectopy.formats.input_file import InputFile
from ectopy.formats.signal import Channel, RawSignal, ReadRequest

_HEADER_BYTES = 522
_MAX_LEADS = 12
_LEAD_BY_CODE = dict(enumerate(("X", "Y", "Z", *STANDARD_LEADS, "ES", "AS", "AI"), 2))
_LEAD_FAULT = -32768
_DAMAGED_MESSAGE = "its ISHNE header is damaged or truncated. Export the recording again."


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    file = InputFile(path)
    if file.size < _HEADER_BYTES:
        raise EctopyError(_DAMAGED_MESSAGE)
    header = file.read_bytes(0, _HEADER_BYTES).tobytes()
    text_bytes, declared_count = struct.unpack_from("<2i", header, 10)
    lead_count, *codes = struct.unpack_from("<13h", header, 156)
    steps_nv = struct.unpack_from("<12h", header, 206)
    (fs,) = struct.unpack_from("<h", header, 272)
    offset = _HEADER_BYTES + text_bytes
    if text_bytes < 0 or offset > file.size or not 1 <= lead_count <= _MAX_LEADS:
        raise EctopyError(_DAMAGED_MESSAGE)

    channels = [
        Channel(_LEAD_BY_CODE.get(code, ""), "mV" if step_nv > 0 else COUNTS, is_ecg=True)
        for code, step_nv in zip(codes[:lead_count], steps_nv, strict=False)
    ]
    selected = select_channels(channels, request)
    columns = [(index, 0.0, max(steps_nv[index], 0) / 1e6 or 1) for index in selected]
    frame_bytes = 2 * lead_count
    sample_count = (file.size - offset) // frame_bytes
    if declared_count != sample_count * lead_count:  # some writers declare the sum over all leads
        request.report_truncation(declared_count, sample_count)

    def fill(out: Floats, start: int) -> None:
        raw = file.read_bytes(offset + start * frame_bytes, len(out) * frame_bytes)
        fill_from_frames(out, raw.view("<i2").reshape(-1, lead_count), columns, _LEAD_FAULT)

    stated_fs = fs if fs > 0 else None
    return RawSignal(list(selected.values()), sample_count, stated_fs, fill, _parse_start(header))


def _parse_start(header: bytes) -> datetime | time | None:
    start: datetime | time | None = None
    with suppress(ValueError):  # unknown fields hold -9
        start = time(*struct.unpack_from("<3h", header, 150))
        day, month, year = struct.unpack_from("<3h", header, 138)
        start = datetime.combine(datetime(year, month, day), start)
    return start
