"""Assertions and file edits for the readers' tests."""

import numpy as np
import pytest

from ectopy.core.errors import EctopyError
from ectopy.formats import read


def assert_close(actual, expected, atol=1e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=atol, rtol=1e-6)


def has_assumption(recording, words):
    return any(words in sentence for sentence in recording.assumptions)


def get_read_error(path, **options):
    """Return the error message of `read`, without the path that it must start with."""
    with pytest.raises(EctopyError) as caught:
        read(path, **options)
    message = str(caught.value)
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return message.removeprefix(f"{path}: ")


def truncate_file(path, size):
    path.write_bytes(path.read_bytes()[:size])


def patch_file(path, offset, replacement):
    data = bytearray(path.read_bytes())
    data[offset : offset + len(replacement)] = replacement
    path.write_bytes(data)


def format_rows(*columns, separator=","):
    cells = [np.asarray(column).tolist() for column in columns]
    return [separator.join(map(str, row)) for row in zip(*cells, strict=True)]


def write_table(directory, *rows, encoding="utf-8", end="\n"):
    (directory / "table.csv").write_bytes((end.join(rows) + end).encode(encoding))
    return directory / "table.csv"
