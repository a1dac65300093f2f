"""Importing the optional reader libraries, and translating their errors."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from ectopy.core.errors import EctopyError

_REQUIREMENTS = {"ecgdatakit": "'ecgdatakit>=2.0.3,<2.1'"}


def import_extra(module: str, format_name: str) -> ModuleType:
    """Import a module of the extra `formats`, or raise EctopyError with its install command."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError:
        raise EctopyError(
            f"{format_name} files need the extra `formats`. "
            f"Run: pip install {_REQUIREMENTS.get(package, package)}"
        ) from None


@contextmanager
def translate_library_errors(format_name: str) -> Iterator[None]:
    """Replace a parser's exceptions with EctopyError, and suppress its warnings.

    Parsers raise arbitrary types on damaged input, and their messages may quote patient data.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (EctopyError, PermissionError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a Rust library's panic is not an Exception
        raise EctopyError(
            f"this {format_name} file is damaged, truncated or of an unsupported version. "
            "Export the recording again."
        ) from None
