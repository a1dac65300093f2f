"""JSON lines, with one object per sample or per packet, and JSON documents of the same shapes."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ectopy.formats.libraries import translate_library_errors
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.columns import validate_loaded_size
from ectopy.formats.tables.frames import convert_frame
from ectopy.formats.text.decoding import open_text
from ectopy.formats.text.devices import apply_device_keys

if TYPE_CHECKING:
    from polars._typing import PolarsDataType

_BATCH_CHARACTERS = 8 << 20
_SCHEMA_LINES = 200


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    validate_loaded_size(path.stat().st_size)
    with translate_library_errors("JSON"), open_text(path.open("rb")) as file:
        first_line = file.readline().lstrip("\ufeff")
        if first_line.lstrip().startswith("{") and first_line.rstrip().endswith("}"):
            frames, lines = [], [first_line, *file.readlines(_BATCH_CHARACTERS)]
            while lines:
                frames += _parse_lines(lines, request)
                lines = file.readlines(_BATCH_CHARACTERS)
            frame = pl.concat(frames, how="diagonal_relaxed")
        else:
            frame = pl.read_json(_encode_json(first_line + file.read()), infer_schema_length=None)
        return convert_frame(apply_device_keys(frame), request)


def _parse_lines(lines: list[str], request: ReadRequest) -> list[pl.DataFrame]:
    """Return the frame of a batch of lines, or an empty list if none holds an object."""
    lines = [line for line in lines if not line.isspace()]
    if lines and not lines[-1].rstrip().endswith("}"):
        request.add_assumption("The file is truncated: its incomplete last line is ignored.")
        lines.pop()
    if not lines:
        return []
    # Inferring from every line would double the time. An odd step samples alternating sensors.
    sampled = _encode_json("".join(lines[:: len(lines) // _SCHEMA_LINES | 1]))
    inferred = pl.read_ndjson(sampled, infer_schema_length=None).schema
    schema = {name: _widen_integers(dtype) for name, dtype in inferred.items()}
    return [pl.read_ndjson(_encode_json("".join(lines)), schema=schema)]


def _encode_json(text: str) -> bytes:
    """Encode `text`, with null for the NaN and Infinity that Python writes and JSON forbids."""
    for token in ("NaN", "-Infinity", "Infinity"):
        text = text.replace(token, "null")
    return text.encode()


def _widen_integers(dtype: "PolarsDataType") -> "PolarsDataType":
    """Return `dtype` with floats for integers, since unsampled lines may hold floats."""
    if isinstance(dtype, pl.List):
        return pl.List(_widen_integers(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _widen_integers(field.dtype) for field in dtype.fields})
    return pl.Float64() if dtype.is_integer() or dtype == pl.Null else dtype
