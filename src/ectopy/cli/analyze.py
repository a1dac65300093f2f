"""`ectopy analyze`."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ectopy.cli.options import (
    DEFAULT_OUTPUT_DIRECTORY,
    FsOption,
    JsonOption,
    LeadsOption,
    OutputOption,
    PathsArgument,
    UnitOption,
    parse_lead_names,
)
from ectopy.cli.output import (
    exit_on_sigterm,
    print_error,
    print_json,
    print_lock_notice,
    print_message,
    report_interrupt,
    show_progress,
)
from ectopy.core.defaults import DEFAULT_TIMEOUT_S
from ectopy.core.errors import EctopyError

if TYPE_CHECKING:
    from ectopy.cohort import Job
    from ectopy.core.limits import Limits
    from ectopy.core.summary import Summary
    from ectopy.formats.discovery import SkippedFile

MAX_DETAILED_INPUTS = 5
MAX_NAMED_SKIPPED_FILES = 20


def run_analyze(
    paths: PathsArgument,
    output_directory: OutputOption = DEFAULT_OUTPUT_DIRECTORY,
    fs: FsOption = None,
    leads: LeadsOption = None,
    unit: UnitOption = None,
    start_s: Annotated[
        float | None,
        typer.Option("--start", metavar="S", min=0, help="Analyse from this second on."),
    ] = None,
    stop_s: Annotated[
        float | None,
        typer.Option("--stop", metavar="S", min=0, help="Analyse up to this second."),
    ] = None,
    waves: Annotated[
        bool, typer.Option("--waves", help="Write waves.csv also for a recording over an hour.")
    ] = False,
    limit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Set pause_s, bradycardia_bpm, tachycardia_bpm, sustained_s or pattern_beats.",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN", help="A trained run, in place of the shipped model of its kind."
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Worker processes. Default: one a core, from 16 files."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Analyse unchanged inputs again.")] = False,
    timeout: Annotated[
        float, typer.Option(metavar="S", min=1, help="Abandon a file that stalls for this long.")
    ] = DEFAULT_TIMEOUT_S,
    as_json: JsonOption = False,
) -> None:
    """Label every beat, measure the intervals, find the rhythms and write a report."""
    from ectopy.cohort import Options, analyze_files
    from ectopy.formats import discover_recordings
    from ectopy.storage.file_names import COHORT_FILE

    if stop_s is not None and not stop_s > (start_s or 0):
        message = f"{stop_s:g} s is not after the start, {start_s or 0:g} s."
        raise typer.BadParameter(message, param_hint="--stop")
    options = Options(
        fs=fs,
        leads=parse_lead_names(leads),
        unit=unit,
        crop_s=None if start_s is None and stop_s is None else (start_s, stop_s),
        model=model,
        limits=_parse_limits(limit or []),
        waves=waves,
        force=force,
        timeout_s=timeout,
    )
    discovery = discover_recordings(paths)
    inputs = discovery.recordings
    json_by_path: dict[Path, object] = {}
    failed_count = unchanged_count = 0
    with (
        exit_on_sigterm(),
        report_interrupt("Stopped. Finished results are kept, and the same command resumes."),
        show_progress("Analysing", len(inputs)) as progress,
        closing(
            analyze_files(
                inputs,
                output_directory,
                options,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
                on_wait=partial(print_lock_notice, output_directory),
            )
        ) as finished_jobs,
    ):
        for job in finished_jobs:
            _print_job(job, is_detailed=len(inputs) <= MAX_DETAILED_INPUTS)
            failed_count += job.error is not None
            unchanged_count += job.skipped
            if as_json:
                json_by_path[job.path] = {
                    "file": str(job.path),
                    "folder": str(job.directory) if job.summary else None,
                    "error": job.error,
                    "summary": job.summary,
                }
    _print_skipped_files(discovery.skipped)
    if len(inputs) > 1:
        print_message(
            f"Analysed {len(inputs) - failed_count:,} of {len(inputs):,} files. "
            f"Table: {output_directory / COHORT_FILE}"
        )
    if unchanged_count:
        print_message(f"Unchanged, so not analysed again: {unchanged_count:,} (see --force).")
    if as_json:
        print_json([json_by_path[path] for path in inputs])
    if failed_count:
        raise typer.Exit(1)


def describe_summary(path: Path | str, summary: "Summary") -> list[str]:
    """Return the lines that report one result: its size, its findings and its assumptions."""
    from ectopy.core.wording import format_count, format_duration
    from ectopy.findings import statements

    beat_counts = summary["beats"]
    by_label = ", ".join(f"{count:,} {label}" for label, count in beat_counts.items() if count)
    start = f" from {summary['start_s']:g} s" if summary["start_s"] else ""
    facts = [
        format_duration(summary["duration_s"]) + start,
        format_count(len(summary["leads"]), "lead"),
        f"{summary['fs']:g} Hz",
        format_count(sum(beat_counts.values()), "beat") + (f" ({by_label})" if by_label else ""),
    ]
    return [
        f"{path}: {', '.join(facts)}",
        *(f"  {sentence}" for sentence in statements(summary)),
        *(f"  Note: {sentence}" for sentence in summary["assumptions"]),
    ]


def _print_job(job: "Job", is_detailed: bool) -> None:
    from ectopy.findings import statements
    from ectopy.storage.file_names import REPORT_FILE, get_journal_file_name

    if job.summary is None:
        print_error(str(job.error))
    elif is_detailed:
        lines = describe_summary(job.path, job.summary)
        print_message(*lines, f"  Report: {job.directory / REPORT_FILE}")
        if (job.directory / get_journal_file_name(job.summary["source"]["content"])).exists():
            print_message("  Your edits are stored apart from this result: see `ectopy export`.")
    else:
        print_message(f"{job.path}: {statements(job.summary)[0]}")
    for notice in job.notices:
        print_message(f"  {notice}")


def _print_skipped_files(skipped_files: "Iterable[SkippedFile]") -> None:
    paths_by_reason: dict[str, list[Path]] = {}
    for path, reason in skipped_files:
        paths_by_reason.setdefault(reason, []).append(path)
    for reason, paths in paths_by_reason.items():
        names = ", ".join(map(str, paths[:MAX_NAMED_SKIPPED_FILES]))
        remaining_count = len(paths) - MAX_NAMED_SKIPPED_FILES
        others = f" and {remaining_count:,} more" if remaining_count > 0 else ""
        print_message(f"skipped: {names}{others}: {reason}.")


def _parse_limits(settings: list[str]) -> "Limits":
    from ectopy.core.limits import Limits

    try:
        pairs = (setting.split("=") for setting in settings)
        return Limits(**{name.strip(): float(value) for name, value in pairs})  # type: ignore[arg-type]
    except (ValueError, TypeError) as error:
        names = ", ".join(field.name for field in fields(Limits))
        message = f"expected NAME=NUMBER, where NAME is one of {names}."
        raise typer.BadParameter(message, param_hint="--limit") from error
    except EctopyError as error:
        raise typer.BadParameter(str(error), param_hint="--limit") from error
