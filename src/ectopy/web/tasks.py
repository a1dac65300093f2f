"""Run long requests in a thread, while the page polls their status."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from ectopy.core.errors import EctopyError, UnknownRateError
from ectopy.web.errors import describe_error

# Most tasks finish within this time, which saves the page from polling.
INITIAL_WAIT_S = 0.5


@dataclass
class TaskStatus:
    """A task's progress: `done` of `total` units. `needs_rate` qualifies its `error`."""

    is_running: bool = True
    done: float = 0.0
    total: int = 1
    error: str | None = None
    needs_rate: bool = False

    def set_progress(self, done: float) -> None:
        self.done = done


def start_task(status: TaskStatus, run_task: Callable[[], object]) -> TaskStatus:
    """Call `run_task` in a thread, and record its end and its error in `status`."""

    def run_and_record() -> None:
        try:
            run_task()
        except (EctopyError, OSError) as error:
            status.error = describe_error(error)
            status.needs_rate = isinstance(error, UnknownRateError)
        except Exception as error:
            status.error = f"ectopy failed ({error!r}). Please report this."
            raise
        finally:
            status.is_running = False

    thread = threading.Thread(target=run_and_record, daemon=True)
    thread.start()
    thread.join(INITIAL_WAIT_S)
    return status
