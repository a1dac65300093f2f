"""User-facing errors."""


class EctopyError(Exception):
    """Input that cannot be used. The message is one line: the file, the problem and the fix."""


class UnknownRateError(EctopyError):
    """The input states no sampling rate, and none was given."""


def sanitize_text(text: str) -> str:
    """Replace each unprintable character, so that any file name or header can be stored."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
