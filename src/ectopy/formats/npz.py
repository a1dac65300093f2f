"""NumPy .npz archives. Pickles are never loaded."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from ectopy.formats.libraries import translate_library_errors
from ectopy.formats.signal import RawSignal, ReadRequest
from ectopy.formats.tables.columns import validate_loaded_size
from ectopy.formats.tables.variables import convert_variables


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    with translate_library_errors(".npz"), path.open("rb") as file, np.load(file) as archive:
        validate_loaded_size(sum(member.file_size for member in archive.zip.infolist()))
        variables = {}
        for name in archive.files:
            with suppress(ValueError):  # an array of pickled objects
                variables[name] = archive[name]
        return convert_variables(variables, request)
