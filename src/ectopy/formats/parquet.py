"""Parquet files, through polars."""

from pathlib import Path

import polars as pl

from ectopy.formats.libraries import translate_library_errors
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.columns import validate_loaded_size
from ectopy.formats.tables.frames import convert_frame


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    # An open file, unlike a path, is never expanded as a glob or a URL.
    with translate_library_errors("Parquet"), path.open("rb") as file:
        table = pl.scan_parquet(file)
        row_count = table.select(pl.len()).collect().item()
        validate_loaded_size(4 * row_count * len(table.collect_schema()))
        return convert_frame(table.collect(), request)
