"""The reader for text tables of samples."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from ectopy.core.errors import EctopyError, UnknownRateError
from ectopy.core.recording import validate_size
from ectopy.formats.assemble import MISSING_RATE_MESSAGE
from ectopy.formats.channels import is_ecg_name, select_channels
from ectopy.formats.sample_buffer import SampleBuffer
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.tables.cells import CellKind, classify_cell
from ectopy.formats.tables.columns import validate_loaded_size
from ectopy.formats.tables.timing import TableTiming, reject_interval_table
from ectopy.formats.text.decoding import open_text
from ectopy.formats.text.dialect import WHITESPACE, detect_separator, split_line
from ectopy.formats.text.layout import MAX_COLUMNS, NO_TABLE_MESSAGE, Layout, detect_layout
from ectopy.formats.text.packets import find_packet_row, read_packets
from ectopy.formats.text.preamble import Preamble
from ectopy.formats.text.rows import MAX_LINE_CHARACTERS, Batch, RowParser
from ectopy.formats.timeline import UNKNOWN_GAP_S, Timeline

_HEAD_CHARACTERS = 64 << 10


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    with path.open("rb") as file:
        return read_table(file, request)


def read_table(binary: BinaryIO, request: ReadRequest) -> RawSignal:
    """Read a table with one row per sample or per packet, or with all samples in one row."""
    with open_table(binary) as (file, lines, size):
        if (first_row := find_packet_row(lines)) is not None:
            validate_loaded_size(size)
            return read_packets(file, first_row, request)
        estimated_row_count = size * len(lines) // max(sum(map(len, lines)) + len(lines), 1)
        return _read_rows(file, detect_layout(lines), estimated_row_count, request)


@contextmanager
def open_table(binary: BinaryIO) -> Iterator[tuple[TextIO, list[str], int]]:
    """Yield the text at its start, its first lines, and its size in bytes.

    A table with all its values in one long row is yielded as one column.
    """
    size = binary.seek(0, io.SEEK_END)
    binary.seek(0)
    with open_text(binary) as file:
        lines = _read_head_lines(file)
        if (row := _find_long_row(lines)) is None:
            yield file, lines, size
            return
        validate_loaded_size(size)
        header = "".join(file.readline() for _ in range(row))
        content = (header + _transpose_row(file.read())).encode()
    with io.TextIOWrapper(io.BytesIO(content), "utf-8") as file:
        yield file, _read_head_lines(file), len(content)


def _read_head_lines(file: TextIO) -> list[str]:
    head = file.read(_HEAD_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS)
    file.seek(0)
    return head.removeprefix("\ufeff").removesuffix("\n").split("\n")


def _find_long_row(lines: Sequence[str]) -> int | None:
    """Return the index of the first line that has over `MAX_COLUMNS` numbers, or None."""
    for index, line in enumerate(lines):
        if len(line) > 2 * MAX_COLUMNS and max(map(line.count, ",;\t| ")) >= MAX_COLUMNS:
            head = line[: _HEAD_CHARACTERS // 4].strip("[] ")
            cells = split_line(head, detect_separator([head]))[1 : MAX_COLUMNS + 1]
            if sum(classify_cell(cell) is not CellKind.TEXT for cell in cells) == MAX_COLUMNS:
                return index
    return None


def _transpose_row(text: str) -> str:
    row, *rest = text.removeprefix("\ufeff").split("\n")
    if any(re.search(r"\d", line) for line in rest):
        raise EctopyError(
            f"a row has over {MAX_COLUMNS} values. Use one row per sample and one column per lead."
        )
    row = row.strip("[] ")
    separator = detect_separator([row])
    return "\n".join(row.split()) if separator == WHITESPACE else row.replace(separator, "\n")


def _read_rows(
    file: TextIO, layout: Layout, estimated_row_count: int, request: ReadRequest
) -> RawSignal:
    indices, channels = _select_columns(layout, request)
    time_column = layout.time_columns[0] if layout.time_columns else None
    batches = RowParser(layout, indices, time_column, request).parse_batches(file)
    if layout.has_packet_rows:
        batches = map(_flatten_packets, batches)
    if (first := next(batches, None)) is None:
        raise EctopyError(NO_TABLE_MESSAGE)
    preamble, timing = layout.preamble, None
    if time_column and first.timestamps is not None:
        reject_interval_table(first.timestamps, first.samples[:, 0])
        timing = TableTiming(time_column, first.timestamps, preamble.fs, request)
    estimated_fs = request.fs or (timing.estimated_fs if timing else preamble.fs)
    if not estimated_fs:
        raise UnknownRateError(MISSING_RATE_MESSAGE)
    # The margins keep an estimate from rejecting a table that is within the limits.
    validate_size(estimated_row_count // 4 + 1, len(channels), estimated_fs * 1.0001)

    buffer, blocks = SampleBuffer(len(channels)), [(0, preamble)]
    for batch in chain([first], batches):
        if batch.block_preamble:
            blocks.append((buffer.row_count, batch.block_preamble))
        buffer.append_rows(batch.samples)
        if timing and batch.timestamps is not None:
            timing.clock.add_timestamps(batch.timestamps)
    start = next((column.start for column in layout.time_columns if column.start), preamble.start)
    rows = RawSignal(channels, buffer.row_count, preamble.fs, buffer.fill, start)
    rows = replace(rows, device_measurements=preamble.device_measurements)
    if len(blocks) > 1:
        return _position_blocks(rows, blocks, estimated_fs, request)
    return timing.apply_timeline(rows) if timing and buffer.row_count else rows


def _select_columns(layout: Layout, request: ReadRequest) -> tuple[list[int], list[Channel]]:
    """Return the indices of the columns to parse, and the leads that they hold."""
    indices, columns = list(layout.signals), list(layout.signals.values())
    if layout.has_packet_rows:
        request.add_assumption(
            f"Each row is read as {len(indices)} consecutive samples of one lead."
        )
        name = columns[0].name.rstrip("_ 0123456789")
        channel = Channel(name if is_ecg_name(name) else "", columns[0].unit)
        return indices, list(select_channels([channel], request).values())
    selected = select_channels(columns, request)
    return [indices[index] for index in selected], list(selected.values())


def _flatten_packets(batch: Batch) -> Batch:
    size = batch.samples.shape[1]
    timestamps = None if batch.timestamps is None else np.repeat(batch.timestamps, size)
    return Batch(batch.samples.reshape(-1, 1), timestamps)


def _position_blocks(
    rows: RawSignal, blocks: Sequence[tuple[int, Preamble]], fs: float, request: ReadRequest
) -> RawSignal:
    """Position each block, given as its first row and its preamble, at its start time."""
    first_rows, first = np.array([row for row, _ in blocks]), blocks[0][1]
    lengths = np.diff(first_rows, append=rows.sample_count)
    starts = [0]
    for number, ((_, block), previous_length) in enumerate(
        zip(blocks[1:], lengths, strict=False), 2
    ):
        if (block.fs, block.columns) != (first.fs, first.columns):
            raise EctopyError(
                f"block {number} differs from the first in rate, channels or units. "
                "Export the blocks separately."
            )
        end = starts[-1] + int(previous_length)
        start = 0
        if block.start and first.start:
            start = round((block.start - first.start).total_seconds() * fs)
        if start < end:
            start = end + round(UNKNOWN_GAP_S * fs)
            request.add_assumption(
                f"Blocks without a usable start time follow after a gap of {UNKNOWN_GAP_S:g} s."
            )
        starts.append(start)
    timeline = Timeline.from_rows(rows.fill, first_rows, lengths, np.array(starts))
    return timeline.build_signal(rows.channels, rows.fs, rows.start, request)
