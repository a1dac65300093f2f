"""`ectopy train` and `ectopy gradcheck`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ectopy.cli.options import DataOption, JsonOption
from ectopy.cli.output import print_json, print_message, report_interrupt
from ectopy.core.errors import EctopyError
from ectopy.lab import recipes


def run_train(
    model: Annotated[str, typer.Argument(help=f"One of {', '.join(recipes.RECIPES)}.")],
    output_directory: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="RUN", help="The run's directory; repeat to resume."),
    ],
    protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What to train on. Default: as shipped or published."),
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="See docs/training.md."),
    ] = None,
    data: DataOption = None,
    start: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="beats, qrs: start from this run's weights."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1)] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
    epochs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Default: the recipe's.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Steps an epoch. Default: the recipe's.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model and export it as ONNX, with its card, figures and report."""
    _check_choice("MODEL", model, tuple(recipes.RECIPES))
    recipe = recipes.RECIPES[model]
    _check_choice("--protocol", protocol, recipe.protocols)
    _check_choice("--variant", variant, recipe.variants)
    if data and not recipe.takes_data:
        raise typer.BadParameter(f"{model} trains on the public databases.", param_hint="--data")
    protocol = protocol or recipe.protocols[0]
    if start and protocol not in recipe.startable:
        raise typer.BadParameter("this recipe has no first stage to take.", param_hint="--start")
    options = {"seed": seed, "device": device, "epochs": epochs, "steps": steps, "start": start}
    with report_interrupt("Stopped. The same command resumes after the last whole epoch."):
        recipes.train_model(
            model, protocol, output_directory, variant=variant, data=data, **options
        )
    metrics = json.loads((output_directory / "metrics.json").read_bytes())
    figures = [f"  {name} {value:.4g}" for name, value in metrics.items() if type(value) is float]
    if recipe.package == "single":
        figures.append(
            f"  {json.loads((output_directory / f'{model}.json').read_bytes())['training_records']}"
        )
    print_message(f"Trained {model}.", *figures, f"  Report: {output_directory / 'report.html'}")
    if as_json:
        print_json(metrics)


def _check_choice(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        advice = f"choose {', '.join(choices)}." if choices else "this model has none."
        raise typer.BadParameter(advice, param_hint=option)


def run_gradcheck(seed: Annotated[int, typer.Option(metavar="N", min=0)] = 0) -> None:
    """Compare the MLP's hand-derived gradients with autograd's, layer by layer."""
    recipes.require_pytorch()
    from ectopy.lab.single.gradcheck import TOLERANCE, compute_gradient_errors

    found = compute_gradient_errors(seed)
    for name, difference in found.items():
        typer.echo(f"{name:10} differs by {difference:.1e} of its largest gradient")
    if not max(found.values()) < TOLERANCE:
        raise EctopyError(f"the gradients differ by more than {TOLERANCE:g}.")
    typer.echo("The gradients agree.")
