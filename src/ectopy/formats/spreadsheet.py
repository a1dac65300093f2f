"""Workbooks (.xlsx, .xls, .ods), through fastexcel. A sheet is then read as a text table."""

import io
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import polars as pl

from ectopy.core.errors import EctopyError
from ectopy.formats.libraries import import_extra, translate_library_errors
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.columns import validate_loaded_size
from ectopy.formats.text.reader import read_table


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    fastexcel = import_extra("fastexcel", "Excel")
    with translate_library_errors("Excel"):
        if is_zipfile(path):
            with ZipFile(path) as archive:
                validate_loaded_size(sum(member.file_size for member in archive.infolist()))
        workbook = fastexcel.read_excel(path.read_bytes())
        sheets = [
            workbook.load_sheet(index, header_row=None, dtypes="string")
            for index in range(len(workbook.sheet_names))
        ]
        index = max(range(len(sheets)), key=lambda index: sheets[index].height)
        if not sheets[index].height:
            raise EctopyError("the workbook is empty. Export the recording again.")
        content = io.BytesIO()
        pl.DataFrame(sheets[index]).write_csv(content, include_header=False, separator="\t")
    if sum(bool(sheet.height) for sheet in sheets) > 1:
        request.add_assumption(
            f"Of {len(sheets)} sheets, the longest was read: number {index + 1}."
        )
    content.seek(0)
    return read_table(content, request)
