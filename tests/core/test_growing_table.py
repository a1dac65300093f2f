from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core import growing_table
from ectopy.core.growing_table import GrowingTable, delete_rows


@dataclass
class Rows:
    index: np.ndarray
    values: np.ndarray


def build_rows(index):
    return Rows(index, np.outer([1.0, -1.0], index).T)


@given(st.lists(st.integers(0, 20), min_size=1, max_size=6))
def test_appended_parts_equal_their_concatenation(sizes):
    index, table = np.arange(sum(sizes)), GrowingTable()
    for part in np.split(index, np.cumsum(sizes)[:-1]):
        table.append_rows(build_rows(part))
    np.testing.assert_equal(vars(table.take_table()), vars(build_rows(index)))
    assert table.take_table() is None


@given(st.lists(st.booleans(), max_size=20))
def test_deleting_in_place_equals_masking(is_deleted):
    is_deleted, index = np.array(is_deleted, bool), np.arange(len(is_deleted))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(growing_table, "BLOCK_ROWS", 3)
        remaining = delete_rows(build_rows(index.copy()), is_deleted)
    np.testing.assert_equal(vars(remaining), vars(build_rows(index[~is_deleted])))
