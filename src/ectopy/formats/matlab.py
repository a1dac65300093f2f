"""MATLAB .mat files of versions 4 to 7, through SciPy. Version 7.3 is HDF5."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ectopy.formats.libraries import import_extra, translate_library_errors
from ectopy.formats.matlab_validation import validate_matlab_file
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.variables import convert_variables


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    scipy_io = import_extra("scipy.io", "MATLAB")
    with translate_library_errors("MATLAB"), path.open("rb") as file:
        content = scipy_io.loadmat(validate_matlab_file(file), simplify_cells=True)
        return convert_variables(dict(_flatten_struct(content, "")), request)


def _flatten_struct(
    struct: Mapping[str, object], prefix: str
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield each array with its path. Struct arrays are numbered from 1, as in MATLAB."""
    for name, value in struct.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            value = {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flatten_struct(value, f"{prefix}{name}/")
        elif isinstance(value, np.ndarray | str | int | float):
            yield prefix + name, np.asarray(value)
