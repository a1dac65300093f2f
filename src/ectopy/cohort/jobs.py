"""The analysis of one input, in this process, in a worker process or on a cluster."""

import shutil
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ectopy import __version__
from ectopy.cohort.table import Row, build_summary_cells
from ectopy.core.defaults import DEFAULT_TIMEOUT_S
from ectopy.core.errors import EctopyError, UnknownRateError, sanitize_text
from ectopy.core.limits import Limits
from ectopy.core.source import ReadOptions, Source
from ectopy.core.summary import Summary
from ectopy.formats.assemble import prefix_errors
from ectopy.models import BUNDLED_DIRECTORY, load_model
from ectopy.pipeline.analysis import FORMAT_VERSION, Analysis
from ectopy.pipeline.batch import analyze
from ectopy.review.loading import describe_other_journals
from ectopy.storage.file_names import get_journal_file_name
from ectopy.storage.identity import (
    compute_content_id,
    compute_file_stamp,
    compute_header_id,
    compute_short_hash,
    compute_source_id,
    get_input_stem,
    has_file_stamp,
)
from ectopy.storage.migration import migrate_summary
from ectopy.storage.source_recording import read_cropped_recording
from ectopy.storage.summary_file import (
    get_source,
    has_all_files,
    read_stored_summary,
    update_source,
)
from ectopy.storage.writing import describe_backup, write_result

Progress = Callable[[float], object]

_POLL_INTERVAL_S = 1.0
_SAVE_TIMEOUT_S = 5.0


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of a run, which apply to every input.

    Attributes
    ----------
    fs, leads, unit
        As for `ectopy.read`.
    crop_s
        The start and stop of the span to analyse; None for either end of the recording.
    model, limits, waves
        As for `ectopy.analyze`.
    force
        Whether to analyse an input whose result is current.
    timeout_s
        Seconds without progress after which an input is abandoned.
    """

    fs: float | None = None
    leads: Sequence[str] | None = None
    unit: str | None = None
    crop_s: Sequence[float | None] | None = None
    model: Path | None = None
    limits: Limits | None = None
    waves: bool = False
    force: bool = False
    timeout_s: float = DEFAULT_TIMEOUT_S

    def get_read_options(self) -> ReadOptions:
        """Return the keyword arguments of `ectopy.read`."""
        leads = None if self.leads is None else list(self.leads)
        return {"fs": self.fs, "leads": leads, "unit": self.unit}


@dataclass(frozen=True)
class Job:
    """An input and its result directory. A finished job has either a `summary` or an `error`.

    Attributes
    ----------
    journal_path
        An existing journal of edits to this recording, which a new result inherits.
    needs_rate
        Whether the error is that the sampling rate is unknown.
    skipped
        Whether the stored result was current, so that the input was not analysed.
    notices
        What was done with the earlier result and its edits.
    """

    path: Path
    directory: Path
    journal_path: Path | None = None
    summary: Summary | None = None
    error: str | None = None
    needs_rate: bool = False
    skipped: bool = False
    notices: tuple[str, ...] = ()

    def add_error(self, message: str) -> "Job":
        """Return this job as failed with `message`."""
        if read_stored_summary(self.directory):
            message += f" The result in {self.directory} is an earlier run's."
        return replace(self, error=sanitize_text(message))

    def build_row(self) -> Row:
        """Return the row of this finished job in cohort.csv."""
        row: Row = {
            "file": sanitize_text(str(self.path)),
            "source_id": compute_source_id(self.path),
        }
        if self.summary is None:
            return row | {"status": "failed", "error": self.error}
        cells = build_summary_cells(self.summary)
        return row | {"status": "ok", "folder": self.directory.name, **cells}


def load_current_result(job: Job, options: Options | None) -> Job | None:
    """Return `job` as finished if its directory holds a complete result of the same content.

    The result must also have been made with `options`, unless that is None. If the input was only
    moved or touched, the stored `source` is updated so that it need not be hashed again.
    """
    summary = read_stored_summary(job.directory)
    source = get_source(summary)
    if not summary or not source or not has_all_files(job.directory, summary):
        return None
    if options and source["settings"] != _compute_settings_id(job.path, options):
        return None
    source_id = compute_source_id(job.path)
    if source["id"] != source_id or not has_file_stamp(job.path, source["files"]):
        file_stamp = compute_file_stamp(job.path)
        if not _is_same_input(job.path, summary["name"], source):
            return None
        summary = update_source(
            job.directory, summary, {**source, "id": source_id, "files": file_stamp}
        )
    return replace(job, summary=migrate_summary(summary, job.directory), skipped=True)


def run_job(
    job: Job, options: Options, threads: int | None = 1, progress: Progress = lambda fraction: None
) -> Job:
    """Analyse one input and return its finished job. A bad input never raises.

    The work runs in a daemon thread, which is abandoned if it reports no progress for
    `options.timeout_s`. An abandoned thread never saves.
    """
    finished_jobs: list[Job] = []
    last_progress_at, abandoned = time.monotonic(), threading.Event()

    def report_progress(fraction: float) -> None:
        nonlocal last_progress_at
        if abandoned.is_set():
            raise EctopyError("the job was abandoned")
        last_progress_at = time.monotonic()
        progress(fraction)

    def execute_job() -> None:
        try:
            finished_job = _analyze_input(job, options, threads, report_progress)
        except EctopyError as error:
            needs_rate = isinstance(error, UnknownRateError)
            finished_job = replace(job.add_error(str(error)), needs_rate=needs_rate)
        except Exception as error:
            message = f"{job.path}: ectopy failed ({error!r}). Please report this."
            finished_job = job.add_error(message)
        finished_jobs.append(finished_job)

    thread = threading.Thread(target=execute_job, daemon=True)
    thread.start()
    try:
        while thread.is_alive() and time.monotonic() - last_progress_at < options.timeout_s:
            thread.join(min(options.timeout_s, _POLL_INTERVAL_S))
    except (KeyboardInterrupt, SystemExit):
        abandoned.set()
        thread.join(_SAVE_TIMEOUT_S)  # lets a save that has begun finish
        raise
    abandoned.set()
    if finished_jobs:
        return finished_jobs[0]
    return job.add_error(
        f"{job.path}: no progress for {options.timeout_s:g} s. Check its disk, or raise --timeout."
    )


def _analyze_input(job: Job, options: Options, threads: int | None, progress: Progress) -> Job:
    with prefix_errors(job.path):
        if not options.force and (finished_job := load_current_result(job, options)):
            return finished_job
        file_stamp = compute_file_stamp(job.path)
    recording = read_cropped_recording(job.path, options.get_read_options(), options.crop_s)
    analysis = analyze(
        recording,
        model=options.model,
        limits=options.limits,
        waves=options.waves,
        threads=threads,
        progress=progress,
    )
    with prefix_errors(job.path):
        source = _build_source(job.path, file_stamp, options)
        if not has_file_stamp(job.path, file_stamp):
            raise EctopyError("the file changed during its analysis. Run the command again.")
    analysis = analysis.replace_metadata(source=source)
    progress(1)
    notices = _save_with_journal(analysis, job, source["content"])
    return replace(job, summary=analysis.summary, notices=tuple(notices))


def _save_with_journal(analysis: Analysis, job: Job, content_id: str) -> list[str]:
    """Save `analysis` with the journal that `job` inherits, and return notices for the user."""
    journal_path = job.directory / get_journal_file_name(content_id)
    inherited_path = None if journal_path.exists() else job.journal_path
    notices = []
    if inherited_path:
        job.directory.mkdir(exist_ok=True)
        partial_path = journal_path.with_name(f".{journal_path.name}")
        shutil.copyfile(inherited_path, partial_path).replace(journal_path)
    if backup_directory := write_result(analysis, job.directory):
        notices.append(describe_backup(backup_directory))
    if inherited_path and inherited_path.parent == job.directory:
        inherited_path.unlink()  # its version 1 name, which the replaced summary referred to
    elif inherited_path:
        notices.append(f"The edits to this recording were copied from {inherited_path.parent}.")
    if note := describe_other_journals(analysis, job.directory):
        notices.append(note)
    return notices


def _is_same_input(path: Path, recording_name: str, source: Source) -> bool:
    return (
        recording_name == get_input_stem(path)
        and source.get("header") == compute_header_id(path)
        and source["content"] == compute_content_id(path)
    )


def _build_source(path: Path, file_stamp: str, options: Options) -> Source:
    source: Source = {
        "id": compute_source_id(path),
        "content": compute_content_id(path),
        "header": compute_header_id(path),
        "files": file_stamp,
        "settings": _compute_settings_id(path, options),
        "read": options.get_read_options(),
        "own_model": options.model is not None,
        "waves": options.waves,
    }
    if options.crop_s is not None:
        source["crop_s"] = list(options.crop_s)
    return source


def _compute_settings_id(path: Path, options: Options) -> str:
    """Return a hash of everything but the signal that determines a result."""
    settings = [
        __version__,
        FORMAT_VERSION,
        _compute_bundled_models_id(),
        options.model and load_model(str(options.model)).card,
        options.limits or Limits(),
        options.get_read_options(),
        options.crop_s and list(options.crop_s),
        options.waves,
        get_input_stem(path),
    ]
    return compute_short_hash(repr(settings).encode())


@cache
def _compute_bundled_models_id() -> str:
    cards = sorted(BUNDLED_DIRECTORY.glob("*.json"))
    return compute_short_hash(b"".join(path.read_bytes() for path in cards))
