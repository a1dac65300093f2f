"""Analyse inputs into an output directory, and maintain its cohort.csv."""

import shutil
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ectopy.cohort import executors
from ectopy.cohort.catalog import list_results
from ectopy.cohort.jobs import Job, Options, Progress, load_current_result, run_job
from ectopy.cohort.output_directories import assign_output_directories
from ectopy.cohort.table import Row, read_table, write_table
from ectopy.core.errors import EctopyError
from ectopy.core.limits import Limits
from ectopy.core.threads import count_cores
from ectopy.formats.assemble import prefix_errors
from ectopy.models import load_model
from ectopy.storage.identity import compute_file_stamp, compute_prefix_id, compute_source_id
from ectopy.storage.locks import lock_output_directory
from ectopy.storage.summary_file import get_source, read_stored_summary

# With fewer inputs, threads finish before worker processes have started.
MIN_INPUTS_FOR_PROCESSES = 16


def analyze_files(
    paths: Sequence[Path],
    output_directory: Path,
    options: Options,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda finished_count: None,
    on_wait: Callable[[], object] = lambda: None,
) -> Generator[Job, None, None]:
    """Analyse each input, and yield its job as it finishes.

    The generator holds the lock on `output_directory` until it is exhausted or closed.

    Parameters
    ----------
    paths
        The inputs.
    output_directory
        Receives a directory for each input, and cohort.csv.
    options
        Apply to every input.
    jobs
        The number of worker processes; by default one a core, from 16 inputs up.
    scheduler
        The address of a Dask scheduler to run on instead.
    progress
        Called with the number of finished inputs, which may be fractional.
    on_wait
        Called if another run holds the lock, before waiting for it.
    """
    if options.model:
        load_model(str(options.model))  # fails once, not for every input
    rows: dict[Path, Row] = {}
    with lock_output_directory(output_directory, on_wait):
        pending_jobs = assign_output_directories(paths, output_directory)
        finished_jobs = _run_jobs(
            pending_jobs, options, jobs, scheduler, lambda fraction: progress(len(rows) + fraction)
        )
        try:
            with closing(finished_jobs):
                for job in finished_jobs:
                    rows[job.path] = job.build_row()
                    progress(len(rows))
                    yield job
        finally:
            # After an interruption, workers may have saved results that they did not report.
            for job in pending_jobs:
                with suppress(OSError, EctopyError):
                    if job.path not in rows and (saved_job := load_current_result(job, options)):
                        rows[job.path] = saved_job.build_row()
            _store_rows([rows[path] for path in paths if path in rows], output_directory)
    if len(paths) >= MIN_INPUTS_FOR_PROCESSES:
        list_results(output_directory)  # refreshes the cache, so that the worklist opens at once


def prepare_result(
    path: Path,
    output_directory: Path,
    fs: float | None = None,
    progress: Progress = lambda fraction: None,
) -> Job:
    """Return the finished job of one input, analysing it only if it has no result.

    A result of any options or version counts, unless `fs` is given. A new analysis uses the
    options of the same recording's earlier one.
    """
    with suppress(OSError, EctopyError):
        # An unchanged input needs no lock, so it opens while a long run holds that.
        key = compute_source_id(path), compute_file_stamp(path)
        for entry in list_results(output_directory) if fs is None else []:
            if (entry.source_id, entry.file_stamp) == key:
                job = Job(path, output_directory / entry.directory_name)
                if finished_job := load_current_result(job, None):
                    return finished_job
    with lock_output_directory(output_directory):
        [job] = assign_output_directories([path], output_directory)
        with prefix_errors(path):
            finished_job = load_current_result(job, None) if fs is None else None
            if finished_job is None:
                options = _recover_options(job)
                finished_job = run_job(job, replace(options, fs=fs or options.fs), None, progress)
        _store_rows([finished_job.build_row()], output_directory)
    return finished_job


def remove_result(path: Path, output_directory: Path) -> None:
    """Delete the result directory of the input at `path`, edits included, and its row."""
    source_id = compute_source_id(path)
    with lock_output_directory(output_directory):
        table = read_table(output_directory)
        for entry in list_results(output_directory):
            if entry.source_id == source_id:
                shutil.rmtree(output_directory / entry.directory_name)
        remaining_rows = [row for row in table.rows if row["source_id"] != source_id]
        if len(remaining_rows) < len(table.rows):
            write_table(replace(table, rows=remaining_rows), output_directory)


def _run_jobs(
    jobs: Sequence[Job],
    options: Options,
    worker_count: int | None,
    scheduler: str | None,
    progress: Progress,
) -> Generator[Job, None, None]:
    if scheduler:
        open_cluster = partial(executors.connect_cluster, scheduler)
        return executors.run_on_pool(open_cluster, jobs, options, threads=1)
    if worker_count is None:
        worker_count = count_cores() if len(jobs) >= MIN_INPUTS_FOR_PROCESSES else 1
    worker_count = executors.limit_worker_count(min(worker_count, len(jobs)))
    if worker_count > 1:
        open_pool = partial(executors.create_process_pool, worker_count)
        threads = max(count_cores() // worker_count, 1)
        return executors.run_on_pool(open_pool, jobs, options, threads)
    return (run_job(job, options, None, progress) for job in jobs)


def _store_rows(rows: Sequence[Row], output_directory: Path) -> None:
    table = read_table(output_directory)  # read again, as the user may have edited it meanwhile
    table.update_rows(rows)
    write_table(table, output_directory)


def _recover_options(job: Job) -> Options:
    """Return the options of the job's earlier result, unless that is of another recording."""
    summary = read_stored_summary(job.directory)
    source = get_source(summary)
    if not summary or not source or not source["content"].startswith(compute_prefix_id(job.path)):
        return Options()
    if source["own_model"]:
        raise EctopyError("has changed since you analysed it with --model. Run that command again.")
    return Options(
        **source["read"],
        crop_s=source.get("crop_s"),
        limits=Limits(**summary["limits"]),
        waves=source.get("waves", False),
    )
