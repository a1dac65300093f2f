"""Access to an input file that fails if the file changes after it was opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ectopy.core.errors import EctopyError


class InputFile:
    """A file in the state in which its header was parsed.

    No descriptor is kept, since a multi-segment record has thousands of files. Nothing is
    memory-mapped, since a mapped file that shrinks terminates the process.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._state = self._get_state()
        self.size = self._state[0]

    @contextmanager
    def verify_unchanged(self) -> Iterator[None]:
        """Raise EctopyError on exit if the file has changed, in place of any error it caused."""
        try:
            yield
        finally:
            try:
                problem = None if self._get_state() == self._state else "modified or replaced"
            except FileNotFoundError:
                problem = "deleted or moved"
            if problem:
                raise EctopyError(
                    f"{self.path.name} was {problem} after it was opened. "
                    "Run again once the file is complete."
                ) from None

    def read_bytes(self, offset: int, size: int) -> NDArray[np.uint8]:
        """Return `size` bytes from `offset`. The range must lie within `self.size`."""
        content = np.empty(size, np.uint8)
        with self.verify_unchanged(), self.path.open("rb") as file:
            file.seek(offset)
            if file.readinto(content.data) != size:
                raise EctopyError(f"{self.path.name} ends before its stated size. Copy it again.")
        return content

    def _get_state(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ino
