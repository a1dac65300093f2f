"""Terminal output. Messages and progress go to standard error, and results to standard output."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ectopy.core.errors import sanitize_text

if TYPE_CHECKING:
    from ectopy.evaluation.figures import Evaluation

_SIGNAL_EXIT_STATUS_BASE = 128


def print_message(*lines: str) -> None:
    """Print `lines` to standard error, with control characters replaced."""
    print(*map(sanitize_text, lines), sep="\n", file=sys.stderr)


def print_error(message: str) -> None:
    """Print `message` as an error line."""
    print_message(f"error: {message}")


def print_lock_notice(directory: Path) -> None:
    """Say that the command is waiting for the lock on `directory`."""
    print_message(f"Waiting for another ectopy command that is writing to {directory}.")


def print_json(result: object) -> None:
    """Print `result` to standard output as JSON."""
    print(json.dumps(result, indent=1))


def print_evaluation(evaluation: "Evaluation", as_json: bool) -> None:
    """Print `evaluation` to standard output, as JSON or as Markdown."""
    if as_json:
        print_json(evaluation.figures)
    else:
        print(evaluation.format_markdown(), end="")


@contextmanager
def report_interrupt(message: str) -> Iterator[None]:
    """Print `message` if Ctrl-C interrupts the block."""
    try:
        yield
    except KeyboardInterrupt:
        print_message(message)
        raise


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into SystemExit within the block, so that its clean-up runs."""
    previous_handler = signal.signal(
        signal.SIGTERM, lambda number, frame: sys.exit(_SIGNAL_EXIT_STATUS_BASE + number)
    )
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


@contextmanager
def show_progress(title: str, total: float) -> Iterator[Callable[[float], object]]:
    """Yield a function that sets the completed amount of a bar, which only a terminal shows."""
    if not sys.stderr.isatty():
        yield lambda completed: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(title, total=total)
        yield lambda completed: progress.update(task, completed=completed)
