"""`ectopy score`."""

from pathlib import Path
from typing import Annotated

import typer

from ectopy.cli.options import JsonOption
from ectopy.cli.output import print_evaluation

INPUT_HELP = "A WFDB annotation file, a beats.csv, a list of R times, or a directory of these."


def run_score(
    reference: Annotated[Path, typer.Argument(help=f"The true beats. {INPUT_HELP}")],
    test: Annotated[Path, typer.Argument(help=f"The beats to be scored. {INPUT_HELP}")],
    whole: Annotated[
        bool, typer.Option("--whole", help="Score the first five minutes too.")
    ] = False,
    papers: Annotated[
        bool, typer.Option("--papers", help="Count escape beats as N, as papers do, not as S.")
    ] = False,
    fs: Annotated[
        float | None, typer.Option(metavar="HZ", help="The rate of files that state none.")
    ] = None,
    annotator: Annotated[
        str | None, typer.Option(metavar="SUFFIX", help="Which files of a TEST directory to score.")
    ] = None,
    delay_ms: Annotated[
        float, typer.Option(metavar="MS", help="Subtract this delay from the test's beat times.")
    ] = 0.0,
    all_mismatches: Annotated[
        bool, typer.Option("--all-mismatches", help="List every mismatch, not only the first 20.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Compare beats, runs and episodes with a reference, by ANSI/AAMI EC57."""
    from ectopy.evaluation.scoring import score_annotations

    evaluation = score_annotations(
        reference,
        test,
        whole=whole,
        papers=papers,
        fs=fs,
        annotator=annotator,
        delay_ms=delay_ms,
        all_mismatches=all_mismatches,
    )
    print_evaluation(evaluation, as_json)
