"""An inter-process lock on a directory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ectopy.core.errors import EctopyError
from ectopy.storage.file_names import LOCK_FILE


@contextmanager
def lock_directory(directory: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold an exclusive lock on `directory`, which the OS releases if the process dies.

    `on_wait` is called once before blocking, if another process or thread holds the lock.
    """
    from filelock import FileLock, Timeout

    path = directory / LOCK_FILE
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        # filelock retries when the inode that it locked was unlinked. On Windows this unlink
        # fails, and release() removes the file.
        with suppress(OSError):
            path.unlink()
        lock.release()


@contextmanager
def lock_output_directory(
    directory: Path, on_wait: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Create and lock an output directory, and report an OSError within as an EctopyError."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with lock_directory(directory, on_wait):
            yield
    except OSError as error:
        raise EctopyError(
            f"{directory}: cannot be written ({error.strerror}). Choose another directory with -o."
        ) from error
