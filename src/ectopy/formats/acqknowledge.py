"""BIOPAC AcqKnowledge .acq files, through bioread."""

import logging
from pathlib import Path

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.formats.binary import convert_to_physical
from ectopy.formats.channels import select_channels
from ectopy.formats.libraries import import_extra, translate_library_errors
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.tables.columns import validate_loaded_size

_MAX_COMPRESSION_RATIO = 1032  # of zlib


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    bioread = import_extra("bioread", "AcqKnowledge")
    logging.getLogger("bioread").disabled = True  # it logs tracebacks to stderr
    with translate_library_errors("AcqKnowledge"), path.open("rb") as file:
        headers = bioread.read_headers(file)
        channels = [Channel(c.name, c.units, c.samples_per_second) for c in headers.channels]
        selected = select_channels(channels, request)
        byte_count = sum(channel.data_length for channel in headers.channels)
        max_ratio = _MAX_COMPRESSION_RATIO if headers.is_compressed else 1
        if byte_count > path.stat().st_size * max_ratio:
            raise EctopyError("this AcqKnowledge file is truncated. Export the recording again.")
        validate_loaded_size(sum(headers.channels[index].data_length for index in selected))
        file.seek(0)
        stored = bioread.read(file, channel_indexes=list(selected)).channels
        leads = [stored[index] for index in selected]
        scalings = [(-c.raw_offset / c.raw_scale_factor, c.raw_scale_factor) for c in leads]
        sample_count = min(len(lead.raw_data) for lead in leads)

    def fill(out: Floats, start: int) -> None:
        for column, (lead, scaling) in enumerate(zip(leads, scalings, strict=True)):
            convert_to_physical(out[:, column], lead.raw_data[start : start + len(out)], *scaling)

    return RawSignal(list(selected.values()), sample_count, leads[0].samples_per_second, fill)
