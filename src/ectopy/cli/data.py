"""`ectopy data`."""

from pathlib import Path
from typing import Annotated

import typer

from ectopy.cli.options import DataOption, OutputOption
from ectopy.cli.output import print_message
from ectopy.core.errors import EctopyError
from ectopy.datasets.databases import get_data_directory
from ectopy.datasets.downloads import SOURCES, UNFINISHED, download_database

data = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="The public databases.")


@data.command("list")
def list_databases() -> None:
    """Show which databases are present under ECTOPY_DATA."""
    typer.echo(f"In {get_data_directory()}:")
    for name, source in SOURCES.items():
        directory = get_data_directory() / source.directory
        count = sum(1 for _ in directory.glob(source.headers))
        state = f"{count:,} records" if count else "absent"
        state += ", unfinished" * (directory / UNFINISHED).exists()
        typer.echo(f"  {name:10} {source.about:38} {state}")


@data.command("get")
def download_databases(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=", ".join(SOURCES))],
) -> None:
    """Download from PhysioNet the files that are not here yet."""
    if set(names) - set(SOURCES):
        raise typer.BadParameter(f"choose {', '.join(SOURCES)}.", param_hint="NAME")
    for name in names:
        print_message(
            f"{name}: fetched {download_database(name, get_data_directory()):,} files; "
            "it is complete."
        )


@data.command("export")
def export_split(
    protocol: Annotated[str, typer.Argument(help="Such as kaggle or window187-patients.")],
    out: OutputOption,
    data_directory: DataOption = None,
) -> None:
    """Write a single-beat protocol's training.csv, validation.csv and test.csv."""
    import numpy as np

    from ectopy.datasets.beat_splits import load_split

    paths = [out / f"{part}.csv" for part in ("training", "validation", "test")]
    if existing := next(filter(Path.exists, paths), None):
        raise EctopyError(f"{existing}: exists, and is not overwritten. Choose another directory.")
    split = load_split(protocol, data_directory)
    out.mkdir(parents=True, exist_ok=True)
    for path, beats in zip(paths, (split.training, split.validation, split.test), strict=True):
        np.savetxt(path, np.column_stack([beats.rows, beats.label]), "%.7g", ",")
    print_message(split.source, f"Written to {out}, with each beat's class, 0 to 4, last.")
