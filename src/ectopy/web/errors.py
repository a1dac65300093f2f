"""Word errors for the page."""

from pathlib import Path

from ectopy.core.errors import EctopyError, sanitize_text


def describe_error(error: EctopyError | OSError) -> str:
    """Return the message of `error`. An OSError is given without its number and its directory."""
    if isinstance(error, OSError):
        prefix = f"{Path(error.filename).name}: " if isinstance(error.filename, str) else ""
        return sanitize_text(f"{prefix}{error.strerror or error}. Check the file and its disk.")
    return sanitize_text(str(error))


def remove_directory_prefix(message: str, directory: Path) -> str:
    """Return `message` with each path under `directory` made relative to it."""
    for prefix in (directory.absolute() / "_", directory / "_"):
        message = message.replace(str(prefix).removesuffix("_"), "")
    return message
