"""Build a pandas or polars data frame. pandas is an optional dependency."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, TypeAlias, get_args

from numpy.typing import ArrayLike

from ectopy.core.errors import EctopyError

FrameLibrary: TypeAlias = Literal["pandas", "polars"]
DataFrame: TypeAlias = Any  # a pandas.DataFrame or a polars.DataFrame


def build_dataframe(
    columns: Mapping[str, ArrayLike], library: FrameLibrary | None = None
) -> DataFrame:
    """Return a data frame of `columns`.

    Parameters
    ----------
    columns
        One-dimensional arrays of equal length, by name. NaN becomes null in a polars frame.
    library
        "pandas" or "polars". The default is pandas if it is installed, and otherwise polars.
    """
    library = library or ("pandas" if find_spec("pandas") else "polars")
    if library not in get_args(FrameLibrary):
        raise EctopyError(f"library must be 'pandas' or 'polars', not {library!r}.")
    if not find_spec(library):
        raise EctopyError(f"library={library!r} is not installed. Run: pip install {library}")
    options = {"nan_to_null": True} if library == "polars" else {}
    return import_module(library).DataFrame(dict(columns), **options)
