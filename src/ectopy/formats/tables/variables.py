"""A signal from named arrays, as stored in .npz, MATLAB and HDF5 files."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ectopy.core.errors import EctopyError
from ectopy.core.recording import MAX_LEADS
from ectopy.formats.channels import (
    format_names,
    is_ecg_name,
    is_other_signal,
    reject_single_beat_table,
)
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.column_names import (
    is_rate_name,
    parse_column_name,
    parse_time_unit,
)
from ectopy.formats.tables.columns import Column, convert_columns, validate_loaded_size
from ectopy.formats.tables.file_array import FileArray
from ectopy.formats.tables.time_column import is_time_name

_MIN_SAMPLE_COUNT = 100
_MAX_COLUMN_COUNT = 256
_LEAD_LIST_NAMES = ("leads", "lead_names", "labels", "channels", "ch_names", "sig_name", "columns")
_UNIT_LIST_NAMES = ("unit", "units")


class Array(Protocol):
    """A NumPy array, or an HDF5 dataset that is not yet loaded."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, key: tuple[()], /) -> Any: ...


def convert_variables(variables: Mapping[str, Array], request: ReadRequest) -> RawSignal:
    """Find the ECG, and its rate, lead names and units, among arrays keyed by `group/name`."""
    if "datastart" in variables:  # all channels and blocks are concatenated in one vector
        raise EctopyError("this is LabChart's MATLAB export. Export it from LabChart as text.")
    signals = {path: array for path, array in variables.items() if _is_signal(array)}
    if not signals:
        raise EctopyError(
            f"it holds no numeric array of shape (time,) or (time, leads) with at least "
            f"{_MIN_SAMPLE_COUNT} samples. Save one recording per file."
        )
    main, request = _select_main_variable(signals, request)
    paths = [path for path in signals if path == main or _is_companion(path, main, signals)]
    loaded = [signals[path] for path in paths if not isinstance(signals[path], FileArray)]
    validate_loaded_size(sum(math.prod(array.shape) * array.dtype.itemsize for array in loaded))
    columns = [column for path in paths for column in _load_columns(path, variables)]
    return convert_columns(columns, _find_rate(_collect_metadata(variables, main)), request)


def _is_companion(path: str, main: str, signals: Mapping[str, Array]) -> bool:
    """Return whether `path` is another column of the table that `main` belongs to."""
    length = max(signals[main].shape)
    if _get_group(path) != _get_group(main) or not _is_vector(signals[path], length):
        return False
    # A matrix holds all the leads, so only its time vector is added.
    return _is_vector(signals[main], length) or is_time_name(parse_column_name(_get_name(path)))


def _get_group(path: str) -> str:
    return path.rpartition("/")[0]


def _get_name(path: str) -> str:
    return path.rpartition("/")[2]


def _is_vector(array: Array, length: int) -> bool:
    return max(array.shape) == math.prod(array.shape) == length


def _is_signal(array: Array) -> bool:
    sizes = sorted(size for size in array.shape if size != 1)
    is_numeric = array.dtype.kind in "iuf" or bool(array.dtype.names)
    return is_numeric and len(sizes) in (1, 2) and sizes[-1] >= _MIN_SAMPLE_COUNT


def _select_main_variable(
    signals: Mapping[str, Array], request: ReadRequest
) -> tuple[str, ReadRequest]:
    """Return the ECG's variable, and the request, less `leads` if that names the variable."""
    requested = [lead.casefold() for lead in request.leads or ()]
    for path, array in signals.items():
        if requested == [path.casefold()] and (
            "/" in path or not _is_vector(array, max(array.shape))
        ):
            return path, replace(request, leads=None)
    channels = {path: parse_column_name(_get_name(path)) for path in signals}
    unknown = [p for p, c in channels.items() if not is_other_signal(c) and not is_time_name(c)]
    candidates = (
        [path for path in signals if channels[path].name.casefold() in requested]
        or [path for path in signals if is_ecg_name(channels[path].name)]
        or [path for path in unknown if is_ecg_name(_get_name(_get_group(path)))]
        or unknown
        or list(signals)
    )
    length = max(max(signals[path].shape) for path in candidates)
    longest = [path for path in candidates if max(signals[path].shape) == length]
    matrices = [path for path in longest if not _is_vector(signals[path], length)]
    if len(matrices) > 1 or len(set(map(_get_group, candidates))) > 1:
        raise EctopyError(
            f"it holds several recordings: {format_names(candidates)}. Select one with --leads."
        )
    main = (matrices or longest)[0]
    if others := [path for path in candidates if path not in longest]:
        request.add_assumption(f"Excluded as shorter than {main}: {format_names(others)}.")
    return main, request


def _collect_metadata(variables: Mapping[str, Array], path: str) -> dict[str, NDArray[Any]]:
    """Return the small variables by lower-case name. Those nearer to `path` take precedence."""
    metadata = {}
    for key in sorted(variables, key=lambda key: key.count("/")):
        group, array = _get_group(key), variables[key]
        is_in_scope = not group or f"{path}/".startswith(f"{group}/")
        if is_in_scope and math.prod(array.shape) <= _MAX_COLUMN_COUNT:
            metadata[_get_name(key).casefold()] = np.ravel(array[()])
    return metadata


def _get_strings(metadata: Mapping[str, NDArray[Any]], names: tuple[str, ...]) -> list[str]:
    for name in names:
        if name in metadata and metadata[name].dtype.kind in "SUO":
            values = metadata[name].tolist()
            texts = (v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values)
            return [text.strip() for text in texts]
    return []


def _find_rate(metadata: Mapping[str, NDArray[Any]]) -> float | None:
    scalars = {
        name: float(values[0])
        for name, values in metadata.items()
        if values.dtype.kind in "iuf" and len(set(values.tolist())) == 1 and values[0] > 0
    }
    if rates := [name for name in scalars if is_rate_name(name)]:
        return scalars[rates[0]]
    # BIOPAC's export states the interval between samples.
    unit_s = parse_time_unit("".join(_get_strings(metadata, ("isi_units",))))
    return round(1 / (scalars["isi"] * unit_s), 6) if unit_s and "isi" in scalars else None


def _load_columns(path: str, variables: Mapping[str, Array]) -> list[Column]:
    metadata = _collect_metadata(variables, path)
    names, units = (
        _get_strings(metadata, _LEAD_LIST_NAMES),
        _get_strings(metadata, _UNIT_LIST_NAMES),
    )
    array = variables[path]
    if array.dtype.names:
        table = array[()]
        fields = [name for name in array.dtype.names if array.dtype[name].kind in "iuf"]
        return [Column(parse_column_name(name), table[name].ravel()) for name in fields]
    shape = tuple(size for size in array.shape if size != 1)
    if len(shape) == 1:
        is_generic = len(names) == 1 and not is_time_name(parse_column_name(_get_name(path)))
        names = names if is_generic else [_get_name(path)]
    else:
        if shape[0] > MAX_LEADS:
            reject_single_beat_table(shape[1])
        if min(shape) > (_MAX_COLUMN_COUNT if len(names) == min(shape) else MAX_LEADS):
            raise EctopyError(
                f"{path} has shape {shape}. Save one recording with shape (time, leads), "
                f"with up to {MAX_LEADS} leads."
            )
    if isinstance(array, FileArray):
        rows = array.list_columns()
    else:
        values = np.atleast_2d(np.squeeze(array[()]))
        rows = list(values if values.shape[0] < values.shape[1] else values.T)
    names = names if len(names) == len(rows) else [""] * len(rows)
    units = units if len(units) == len(rows) else units[:1] * len(rows) if len(units) == 1 else []
    channels = [parse_column_name(name) for name in names]
    return [
        Column(replace(channel, unit=channel.unit or unit), row)
        for channel, unit, row in zip(channels, units or [""] * len(rows), rows, strict=True)
    ]
