"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUTPUT_DIRECTORY = Path("ectopy-results")

PathsArgument = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="ECG files, archives, or directories of them."),
]
OutputOption = Annotated[
    Path, typer.Option("--out", "-o", metavar="OUT", help="The output directory.")
]
FsOption = Annotated[
    float | None,
    typer.Option(
        metavar="HZ", min=1, help="The sampling rate, if the file states none or a wrong one."
    ),
]
LeadsOption = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="The leads to read, or names for columns that have none."),
]
UnitOption = Annotated[
    str | None,
    typer.Option(
        metavar="mV", help="V, mV, uV or counts, if the file states no unit or a wrong one."
    ),
]
DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIRECTORY", help="Your own WFDB records, each with its .atr."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def parse_lead_names(leads: str | None) -> list[str] | None:
    """Split the value of --leads at its commas."""
    return None if leads is None else [name.strip() for name in leads.split(",") if name.strip()]
