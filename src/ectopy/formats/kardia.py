"""AliveCor Kardia .atc files: a 12-byte header, then blocks of (id, length, content, checksum)."""

import struct
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.units import COUNTS
from ectopy.formats.lead_groups import LeadSegment, align_lead_groups
from ectopy.formats.signal import Channel, RawSignal, ReadRequest

MAX_BYTES = 64 << 20

_HEADER_BYTES = 12
_BLOCK_HEADER = struct.Struct("<4sI")
_CHECKSUM_BYTES = 4
_MAX_BLOCK_COUNT = 256
_FORMAT_BLOCK = struct.Struct("<BHH")  # sample format, rate in Hz, nV per count
_INT16_FORMAT = 1
_LEAD_BY_BLOCK_ID = {
    f"ecg{digit}".encode(): lead for digit, lead in zip(" 23456789abc", STANDARD_LEADS, strict=True)
}


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    if path.stat().st_size > MAX_BYTES:
        raise EctopyError(
            f"it is over the limit of {MAX_BYTES >> 20} MB for .atc files. Export it as EDF."
        )
    blocks = _read_blocks(path.read_bytes(), request)
    format_block = blocks.get(b"fmt ", b"")
    if len(format_block) < _FORMAT_BLOCK.size or format_block[0] != _INT16_FORMAT:
        raise EctopyError("its .atc format block is missing or damaged. Export it again.")
    _, fs, step_nv = _FORMAT_BLOCK.unpack_from(format_block)
    segments = [
        LeadSegment(
            Channel(lead, "mV" if step_nv else COUNTS, fs or None, is_ecg=True),
            np.frombuffer(blocks[block_id], "<i2", len(blocks[block_id]) // 2),
            step=step_nv / 1e6 or 1,
        )
        for block_id, lead in _LEAD_BY_BLOCK_ID.items()
        if block_id in blocks
    ]
    start = None
    with suppress(ValueError):
        start = datetime.fromisoformat(blocks.get(b"info", b"")[:19].decode("ascii"))
    return replace(align_lead_groups([segments], request), start=start)


def _read_blocks(content: bytes, request: ReadRequest) -> dict[bytes, bytes]:
    """Return each block's content by id. The checksum is the sum of a block's other bytes."""
    blocks = {}
    offset = _HEADER_BYTES
    for _ in range(_MAX_BLOCK_COUNT):
        if offset + _BLOCK_HEADER.size > len(content):
            break
        block_id, size = _BLOCK_HEADER.unpack_from(content, offset)
        end = offset + _BLOCK_HEADER.size + size
        blocks[block_id] = content[end - size : end]
        checksum = int.from_bytes(content[end : end + _CHECKSUM_BYTES], "little")
        if end > len(content):
            request.report_truncation(size // 2, len(blocks[block_id]) // 2)
        elif np.frombuffer(content[offset:end], np.uint8).sum(dtype=np.uint32) != checksum:
            request.add_assumption("A checksum does not match, so the file may be damaged.")
        offset = end + _CHECKSUM_BYTES
    return blocks
