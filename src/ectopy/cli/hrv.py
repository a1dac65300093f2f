"""`ectopy hrv`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ectopy.cli.options import FsOption, JsonOption, LeadsOption, parse_lead_names
from ectopy.cli.output import print_json, print_message, show_progress

if TYPE_CHECKING:
    from ectopy.core.source import ReadOptions
    from ectopy.pipeline.analysis import Analysis

_RR_UNITS = ("ms", "s")


def run_hrv(
    path: Annotated[
        Path,
        typer.Argument(help="An ECG file, a result directory, or a file of RR intervals."),
    ],
    window_s: Annotated[
        float | None,
        typer.Option("--window", metavar="S", help="A row for each window of this length."),
    ] = None,
    spans: Annotated[
        list[str] | None,
        typer.Option(
            "--span", metavar="START:STOP", help="A row for this span, in seconds. Repeatable."
        ),
    ] = None,
    fs: FsOption = None,
    leads: LeadsOption = None,
    unit: Annotated[
        str | None,
        typer.Option(metavar="mV", help="As for `analyze`; ms or s for RR intervals."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print heart rate variability as CSV: for the whole recording, by window or by span."""
    from ectopy.findings.hrv import compute_hrv_table
    from ectopy.findings.nn_intervals import NnSeries
    from ectopy.formats.rr_intervals import RrIntervalFileError, read_rr_intervals

    if window_s is not None and spans:
        raise typer.BadParameter("give --window or --span, not both.", param_hint="--window")
    spans_s = [_parse_span(span) for span in spans] if spans else None
    analysis = None
    if unit not in _RR_UNITS:
        with suppress(RrIntervalFileError):
            analysis = _get_analysis(
                path, {"fs": fs, "leads": parse_lead_names(leads), "unit": unit}
            )
    if analysis:
        notes = analysis.summary["assumptions"]
        table = analysis.compute_hrv(window_s=window_s, spans_s=spans_s, library="polars")
    else:
        intervals = read_rr_intervals(path, unit=unit)
        notes = list(intervals.assumptions)
        series = NnSeries.from_rr_intervals(intervals.rr_ms)
        table = compute_hrv_table(series, window_s=window_s, spans_s=spans_s, library="polars")
    for note in notes:
        print_message(f"Note: {note}")
    if as_json:
        print_json(table.to_dicts())
    else:
        sys.stdout.write(table.write_csv())


def _get_analysis(path: Path, read_options: "ReadOptions") -> "Analysis":
    """Load a result directory with its edits, or analyse a recording."""
    from ectopy.core.wording import format_count
    from ectopy.formats import read
    from ectopy.pipeline.batch import analyze
    from ectopy.review.loading import load

    if path.is_dir():
        analysis = load(path, reviewed=True)
        if edit_count := analysis.metadata.edits:
            print_message(f"Note: {format_count(edit_count, 'review edit')} applied.")
        return analysis
    recording = read(path, **read_options)
    with show_progress("Analysing", 1) as progress:
        return analyze(recording, progress=progress)


def _parse_span(text: str) -> tuple[float, float]:
    try:
        start_s, stop_s = map(float, text.split(":"))
    except ValueError:
        message = f"expected START:STOP in seconds, such as 60:360, and got {text!r}."
        raise typer.BadParameter(message, param_hint="--span") from None
    return start_s, stop_s
