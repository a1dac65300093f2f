"""`ectopy evaluate`."""

from typing import Annotated

import typer

from ectopy.cli.options import DataOption, JsonOption
from ectopy.cli.output import print_evaluation, show_progress


def run_evaluate(
    model: Annotated[
        str,
        typer.Argument(help="A run's directory, a bundled model's name, or a CSV of predictions."),
    ] = "beats",
    protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Default: the model's test set. See docs/training.md."),
    ] = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a model on its test set, and print the tables as Markdown."""
    from ectopy.evaluation.protocols import evaluate_model

    with show_progress("Evaluating", 1) as progress:
        result = evaluate_model(model, protocol, progress, data)
    print_evaluation(result, as_json)
