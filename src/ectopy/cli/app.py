"""The list of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from ectopy import __version__
from ectopy.cli.analyze import run_analyze
from ectopy.cli.data import data
from ectopy.cli.demo import run_demo
from ectopy.cli.evaluate import run_evaluate
from ectopy.cli.export import run_export
from ectopy.cli.hrv import run_hrv
from ectopy.cli.info import run_info
from ectopy.cli.predict import run_predict
from ectopy.cli.score import run_score
from ectopy.cli.serve import run_serve
from ectopy.cli.train import run_gradcheck, run_train

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": run_demo,
    "analyze": run_analyze,
    "info": run_info,
    "hrv": run_hrv,
    "serve": run_serve,
    "export": run_export,
    "score": run_score,
    "train": run_train,
    "evaluate": run_evaluate,
    "predict": run_predict,
    "gradcheck": run_gradcheck,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)
app.add_typer(data, name="data")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"ectopy {__version__}")
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Read an ECG file: beats, intervals, rhythms, diagnoses and a report. Not a medical device."""
