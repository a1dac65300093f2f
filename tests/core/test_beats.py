import numpy as np
import pytest

from ectopy import EctopyError
from ectopy.core.beats import Beats

BEATS = Beats(
    100.0,
    np.array([50, 110, 200]),
    np.array(list("NSV")),
    np.eye(5)[:3],
    np.array([np.nan, 600, 900]),
    np.arange(3),
)


@pytest.mark.parametrize("selection", [BEATS.label != "N", slice(1, None), [1, 2]])
def test_selection_keeps_every_column(selection):
    selected = BEATS[selection]
    assert selected.time_s.tolist() == [1.1, 2]
    assert selected.rr_ms.tolist() == [600, 900]
    assert selected.model_label.tolist() == ["S", "V"]
    assert selected.label_source.tolist() == ["model", "model"]


def test_mask_of_another_length_is_refused():
    with pytest.raises(EctopyError, match="3 beats"):
        BEATS[np.ones(2, bool)]


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_dataframe_has_the_csv_columns(library):
    module = pytest.importorskip(library)
    frame = BEATS.to_dataframe(library)
    assert isinstance(frame, module.DataFrame)
    assert list(frame["p_S"]) == [0, 1, 0]
    assert list(frame["label_source"]) == ["model"] * 3
    assert len(BEATS[[]].to_dataframe(library)) == 0


def test_unknown_dataframe_library_is_refused():
    with pytest.raises(EctopyError, match="'pandas' or 'polars'"):
        BEATS.to_dataframe("arrow")
