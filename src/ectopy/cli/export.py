"""`ectopy export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ectopy.cli.output import print_error, print_lock_notice, print_message, show_progress


def run_export(
    output_directory: Annotated[
        Path, typer.Argument(metavar="OUT", help="The output directory of `analyze` or `serve`.")
    ],
    destination: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIRECTORY", help="Where the copies go.")
    ],
) -> None:
    """Copy every result with its review edits applied, and write a reviewed cohort.csv."""
    from ectopy.cohort.export import export_results
    from ectopy.core.wording import format_count
    from ectopy.storage.file_names import COHORT_FILE

    with show_progress("Exporting", 1) as progress:
        outcome = export_results(
            output_directory, destination, progress, partial(print_lock_notice, destination)
        )
    for notice in outcome.notices:
        print_message(notice)
    for error in outcome.errors:
        print_error(error)
    table_path = destination / COHORT_FILE
    print_message(f"Exported {format_count(outcome.count, 'result')}. Table: {table_path}")
    if outcome.errors:
        raise typer.Exit(1)
