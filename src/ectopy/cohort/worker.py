"""Set-up of a local worker process."""

import multiprocessing
import os
import signal
import threading


def initialize_worker() -> None:
    """Leave Ctrl-C to the parent process, and exit as soon as the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)  # saves are transactions, so this leaves no partial result
