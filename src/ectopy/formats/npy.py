"""NumPy .npy arrays, which state neither a rate nor a unit. Pickles are never loaded."""

import io
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.core.recording import MAX_LEADS
from ectopy.formats.binary import fill_from_frames
from ectopy.formats.channels import reject_single_beat_table, select_channels
from ectopy.formats.input_file import InputFile
from ectopy.formats.libraries import translate_library_errors
from ectopy.formats.signal import Channel, RawSignal, ReadRequest

_MAX_HEADER_BYTES = 16 << 10


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    file = InputFile(path)
    head = io.BytesIO(file.read_bytes(0, min(file.size, _MAX_HEADER_BYTES)).tobytes())
    with translate_library_errors(".npy"):
        if npy_format.read_magic(head) > (1, 0):
            shape, is_fortran_order, dtype = npy_format.read_array_header_2_0(head)
        else:
            shape, is_fortran_order, dtype = npy_format.read_array_header_1_0(head)
    if len(shape) == 2 and shape[0] > MAX_LEADS:
        reject_single_beat_table(shape[1])
    sizes = sorted(size for size in shape if size != 1)
    has_valid_shape = len(sizes) == 1 or (len(sizes) == 2 and sizes[0] <= MAX_LEADS)
    if dtype.kind not in "iuf" or not has_valid_shape:
        raise EctopyError(
            f"it holds {dtype.name} of shape {shape}. "
            f"Save one recording as numbers of shape (time, leads), with up to {MAX_LEADS} leads."
        )
    lead_count, declared_count = [1, *sizes][-2:]
    is_transposed = lead_count > 1 and shape.index(lead_count) < shape.index(declared_count)
    if is_transposed:
        request.add_assumption("The array is read as (leads, time): its second axis is longer.")
    selected = select_channels([Channel("")] * lead_count, request)
    offset = head.tell()
    value_count = (file.size - offset) // dtype.itemsize
    is_interleaved = lead_count == 1 or is_transposed == is_fortran_order
    sample_count = min(declared_count, value_count // lead_count if is_interleaved else value_count)
    request.report_truncation(declared_count * lead_count, value_count)

    def read_values(first: int, count: int) -> Floats:
        return file.read_bytes(offset + first * dtype.itemsize, count * dtype.itemsize).view(dtype)

    def fill(out: Floats, start: int) -> None:
        if is_interleaved:
            frames = read_values(start * lead_count, len(out) * lead_count).reshape(-1, lead_count)
            fill_from_frames(out, frames, [(index, 0, 1) for index in selected])
            return
        out[:] = np.nan
        for lead, index in enumerate(selected):
            first = index * declared_count + start
            if (count := min(len(out), value_count - first)) > 0:
                out[:count, lead] = read_values(first, count)

    return RawSignal(list(selected.values()), max(sample_count, 0), None, fill)
