"""A text table's rows as numbers, parsed in batches by polars."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TextIO

import numpy as np
import polars as pl

from ectopy.core.arrays import Bools, Floats
from ectopy.core.errors import EctopyError
from ectopy.core.spans import find_runs
from ectopy.formats.signal import ReadRequest
from ectopy.formats.tables.cells import MISSING_PATTERN, NUMERIC_PATTERN, PADDING
from ectopy.formats.tables.time_column import TimeColumn
from ectopy.formats.tables.timestamps import parse_timestamps
from ectopy.formats.text.devices import LABCHART_LINE, parse_device_preamble
from ectopy.formats.text.dialect import WHITESPACE
from ectopy.formats.text.layout import Layout
from ectopy.formats.text.preamble import Preamble

BATCH_CHARACTERS = 8 << 20
MAX_LINE_CHARACTERS = 1 << 20

_MAX_SPACING_ROWS = 2  # a longer run of empty rows stands for missing samples
_SURPLUS_COLUMN = "surplus"


@dataclass(frozen=True)
class Batch:
    samples: Floats  # (rows, selected columns)
    timestamps: Floats | None
    block_preamble: Preamble | None = None  # set if a new block starts with this batch


class RowParser:
    """Parses the selected columns and the time column, and drops rows that are not samples."""

    def __init__(
        self,
        layout: Layout,
        indices: Sequence[int],
        time_column: TimeColumn | None,
        request: ReadRequest,
    ) -> None:
        self.layout, self.time_column, self.request = layout, time_column, request
        self.names = [str(index) for index in indices]
        self.dtypes: dict[str, pl.DataType] = dict.fromkeys(self.names, pl.Float32())
        if time_column and not time_column.first_timestamp:
            self.dtypes[str(time_column.index)] = pl.Float64()
        self.line_number = layout.header_line_count + 1  # of the current batch's first line
        self.pending_empty_count = 0
        self.pending_block_lines: list[str] = []

    def parse_batches(self, file: TextIO) -> Iterator[Batch]:
        """Parse `file` from its start."""
        if not self.layout.header_line_count and file.read(1) != "\ufeff":
            file.seek(0)
        for _ in range(self.layout.header_line_count):
            file.readline()
        while text := file.read(BATCH_CHARACTERS):
            rest = file.readline(MAX_LINE_CHARACTERS)
            if len(rest) == MAX_LINE_CHARACTERS:
                raise EctopyError(
                    f"a line is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "Use one line per sample."
                )
            if self.layout.preamble.has_blocks:
                yield from self._parse_blocks(text + rest, is_last=not rest)
            else:
                yield self._parse_batch(text + rest, is_last=not rest)

    def _parse_blocks(self, text: str, is_last: bool) -> Iterator[Batch]:
        """Split `text` at the preambles between blocks. One may continue in the next batch."""
        parts = LABCHART_LINE.split(text) if "=" in text else [text]
        for index, part in enumerate(parts):
            if index % 2 or (self.pending_block_lines and not re.search(r"\d", part)):
                self.pending_block_lines.append(part)
                self.line_number += index % 2 or part.count("\n")
            elif part:
                batch = self._parse_batch(part, is_last and index == len(parts) - 1)
                lines, self.pending_block_lines = self.pending_block_lines, []
                preamble = parse_device_preamble(lines, self.layout.separator) if lines else None
                yield replace(batch, block_preamble=preamble)

    def _parse_batch(self, text: str, is_last: bool) -> Batch:
        separator = self.layout.separator
        if separator == WHITESPACE and ("  " in text or "\n " in text or text[0] == " "):
            text = re.sub(r"(?m)^ +|(?<= ) +", "", text)
        header = separator.join([*map(str, range(self.layout.width)), _SURPLUS_COLUMN])
        content = f"{header}\n{text}".encode()
        try:
            table = self._parse_csv(content, self.dtypes)
        except pl.exceptions.PolarsError:
            table = self._parse_leniently(content, is_last)
        samples = table.select(self.names).to_numpy()
        is_empty = table.select(pl.all_horizontal(pl.col(self.names).is_null()))[:, 0].to_numpy()
        self._reject_surplus_cells(table, is_empty)
        self.line_number += len(table)
        if not self.time_column:
            return Batch(self._drop_spacing_rows(samples, is_empty), None)
        column, first = table[str(self.time_column.index)], self.time_column.first_timestamp
        timestamps = parse_timestamps(column, first) if first else column.to_numpy()
        has_time = np.isfinite(timestamps)
        is_empty = is_empty & ~has_time
        if is_last and len(last_two := np.flatnonzero(~is_empty)[-2:]) == 2:  # a row of totals
            is_empty[last_two[1]] = has_time[last_two[0]] and not has_time[last_two[1]]
        if is_empty.any():
            return Batch(samples[~is_empty], timestamps[~is_empty])
        return Batch(samples, timestamps)

    def _parse_csv(self, content: bytes, dtypes: dict[str, pl.DataType]) -> pl.DataFrame:
        names = {*self.dtypes, *([str(self.time_column.index)] if self.time_column else [])}
        return pl.read_csv(
            content,
            separator=self.layout.separator,
            columns=[*sorted(names, key=int), _SURPLUS_COLUMN],
            schema_overrides=dtypes,
            infer_schema=False,
            decimal_comma=self.layout.has_decimal_commas,
            truncate_ragged_lines=True,
        )

    def _parse_leniently(self, content: bytes, is_last: bool) -> pl.DataFrame:
        """Parse as strings first, which is slower, if some cells are not plain numbers."""
        try:
            cells = self._parse_csv(content, {})
        except pl.exceptions.PolarsError:
            raise EctopyError(
                f"a quotation mark at or after line {self.line_number:,} is unpaired. Remove it."
            ) from None
        cells = cells.with_columns(pl.all().str.strip_chars(PADDING).str.strip_chars_end(","))
        replacements = {"−": "-"} | ({",": "."} if self.layout.has_decimal_commas else {})
        table = cells.with_columns(
            pl.col(name).str.replace_many(replacements).cast(dtype, strict=False)
            for name, dtype in self.dtypes.items()
        )
        is_text = np.zeros(len(table), bool)
        for name in self.dtypes:
            rows = (table[name].is_null() & cells[name].is_not_null()).arg_true()
            unparsed = cells[name].gather(rows)
            is_missing = unparsed.str.contains(MISSING_PATTERN)
            is_text[rows.filter(~is_missing).to_numpy()] = True
            malformed = rows.filter(unparsed.str.contains(NUMERIC_PATTERN) & ~is_missing)
            if len(malformed) and not (is_last and malformed[0] >= len(table) - 1):
                # The digits are masked, since the cell may be an id or a date of birth.
                form = re.sub(r"\w", "#", cells[name][malformed[0]][:24])
                raise EctopyError(
                    f"line {self.line_number + malformed[0]:,} has a value of the form {form!r}, "
                    "which is not a plain number. Write numbers like -1234.5."
                )
            table = table.with_columns(
                table[name].scatter(rows.filter(is_missing & (unparsed != "")), float("nan"))
            )
        if is_text.any():
            self.request.add_assumption("Rows with text in place of numbers are read as empty.")
        return table.select(pl.when(~pl.Series(is_text)).then(pl.all()).name.keep())

    def _reject_surplus_cells(self, table: pl.DataFrame, is_empty: Bools) -> None:
        """Reject an extra number, which may follow a decimal comma or a lost line break."""
        surplus = table[_SURPLUS_COLUMN]
        if surplus.null_count() == len(table):
            return
        has_surplus = surplus.str.contains(NUMERIC_PATTERN).fill_null(False).to_numpy() & ~is_empty
        if has_surplus.any():
            raise EctopyError(
                f"line {self.line_number + int(has_surplus.argmax()):,} has more than the "
                f"{self.layout.width} columns of the first rows. Correct or remove that line."
            )

    def _drop_spacing_rows(self, samples: Floats, is_empty: Bools) -> Floats:
        """Drop short runs of empty rows, and keep long runs as missing samples."""
        if not self.pending_empty_count and not is_empty.any():
            return samples
        pending = np.full((self.pending_empty_count, samples.shape[1]), np.nan, np.float32)
        samples = np.concatenate([pending, samples])
        is_empty = np.r_[np.ones(self.pending_empty_count, bool), is_empty]
        runs = find_runs(is_empty)
        lengths = runs[:, 1] - runs[:, 0]
        is_at_end = runs[:, 1] == len(is_empty)
        self.pending_empty_count = int(lengths[is_at_end].sum())
        is_gap = (lengths > _MAX_SPACING_ROWS) & ~is_at_end
        if is_gap.any():
            self.request.add_assumption("Runs of empty rows are read as missing samples.")
        keep = ~is_empty
        keep[is_empty] = np.repeat(is_gap, lengths)
        return np.asarray(samples[keep])
