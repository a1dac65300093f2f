"""Temporary directories inside the output directory, for uploads and exports in progress."""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ectopy.core.errors import EctopyError

# Another server may share the output directory, so a directory is removed only once it is idle.
IDLE_TIMEOUT_S = 600
_TOKEN_BYTES = 8
_TOKEN_PATTERN = re.compile(rf"[0-9a-f]{{{2 * _TOKEN_BYTES}}}")


class ScratchSpace:
    """Directories named ``.TOKEN`` under `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._own_tokens: set[str] = set()

    def create_directory(self) -> str:
        """Create a directory, and return its token."""
        token = secrets.token_hex(_TOKEN_BYTES)
        (self._root / f".{token}").mkdir(parents=True, mode=0o700)
        self._own_tokens.add(token)
        return token

    @contextmanager
    def use_directory(self) -> Iterator[tuple[str, Path]]:
        """Yield the token and the path of a new directory, and then remove it."""
        token = self.create_directory()
        try:
            yield token, self.get_directory(token)
        finally:
            self.remove_directory(token)

    def get_directory(self, token: str) -> Path:
        """Return the directory of `token`. Raise EctopyError if it has been removed."""
        directory = self._root / f".{token}"
        if token not in self._own_tokens or not directory.is_dir():
            raise EctopyError("This transfer has expired. Start it again.")
        return directory

    def remove_directory(self, token: str) -> None:
        """Remove the directory of `token`, if this server created it."""
        if token in self._own_tokens:
            self._own_tokens.discard(token)
            shutil.rmtree(self._root / f".{token}", ignore_errors=True)

    def remove_own_directories(self) -> None:
        for token in list(self._own_tokens):
            self.remove_directory(token)

    def remove_expired_directories(self) -> None:
        """Remove each directory in which nothing has changed for `IDLE_TIMEOUT_S`."""
        for directory in self._root.glob(".*"):
            with suppress(OSError):  # its contents are changing, so it is not idle
                if _TOKEN_PATTERN.fullmatch(directory.name[1:]):
                    changed_at = max(p.stat().st_mtime for p in [directory, *directory.rglob("*")])
                    if time.time() - changed_at > IDLE_TIMEOUT_S:
                        shutil.rmtree(directory)
