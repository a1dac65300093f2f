"""`ectopy predict`."""

from pathlib import Path
from typing import Annotated

import typer

from ectopy.cli.options import JsonOption
from ectopy.cli.output import print_json, print_message
from ectopy.core.errors import EctopyError


def run_predict(
    model: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's directory, or mlp or resnet.")
    ],
    beats: Annotated[Path, typer.Argument(metavar="BEATS.csv", help="A beat in each row.")],
    as_json: JsonOption = False,
) -> None:
    """Classify rows of single beats, and print a CSV of their classes and probabilities."""
    import numpy as np

    from ectopy.beats.single import (
        ROW_FORMATS,
        classify_rows,
        describe_format_mismatch,
        get_input_kind,
    )
    from ectopy.core.beats import CLASSES
    from ectopy.formats.beat_rows import read_beat_rows
    from ectopy.models import load_model

    classifier = load_model(model)
    kind = get_input_kind(classifier)
    table = read_beat_rows(beats, ROW_FORMATS[kind].width)
    if problem := describe_format_mismatch(kind, table.values):
        raise EctopyError(f"{beats}: {problem}. Use a run of the protocol that made them.")
    probabilities, names = classify_rows(classifier, table.values), np.array(CLASSES)
    columns = {"row": np.arange(1, len(probabilities) + 1), "label": names[probabilities.argmax(1)]}
    columns |= {f"p_{name}": p.round(4) for name, p in zip(CLASSES, probabilities.T, strict=True)}
    if table.label is not None:
        columns["true_label"] = names[table.label]
        correct_count = np.count_nonzero(columns["label"] == columns["true_label"])
        print_message(f"{correct_count:,} of {len(probabilities):,} agree with the file's classes.")
    rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        typer.echo("\n".join(",".join(map(str, row)) for row in [columns, *rows]))
