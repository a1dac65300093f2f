"""Measured figures with their intervals, and the tables that show them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Bools, Floats, Ints

RESAMPLES = 1000
AUC_BINS = 1023


class FigureJson(TypedDict):
    value: float | None
    interval: list[float] | None
    counts: list[int] | None


TableJson: TypeAlias = dict[str, dict[str, FigureJson | int | str]]
"""The cells by row name, then by column name."""


class EvaluationJson(TypedDict):
    format_version: int
    command: str
    models: dict[str, str]
    tables: dict[str, TableJson]


@dataclass(frozen=True)
class Figure:
    """A measured value, NaN without cases. `style` is a format spec, such as ``.2%``."""

    value: float
    interval: tuple[float, float] | None = None
    counts: tuple[int, int] | None = None
    style: str = ".3f"

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "undefined"
        text = format(self.value, self.style)
        if self.interval:
            low, high = (format(end, self.style).removesuffix("%") for end in self.interval)
            text += f" [{low}, {high}]"
        if self.counts:
            text += f" ({self.counts[0]:,}/{self.counts[1]:,})"
        return text

    def to_json(self) -> FigureJson:
        return {
            "value": None if math.isnan(self.value) else self.value,
            "interval": list(self.interval) if self.interval else None,
            "counts": list(self.counts) if self.counts else None,
        }


Cell: TypeAlias = Figure | int | str


@dataclass(frozen=True)
class Table:
    """The first cell of a row names it. `note` gives the method."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def format_markdown(self) -> str:
        cells = [[_format_cell(cell) for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        grid = "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
        return "\n\n".join(filter(None, [f"## {self.title}", self.note, grid]))

    def to_json(self) -> TableJson:
        return {
            str(name): {
                column: cell.to_json() if isinstance(cell, Figure) else cell
                for column, cell in zip(self.columns[1:], cells, strict=True)
            }
            for name, *cells in self.rows
        }


@dataclass(frozen=True)
class Evaluation:
    """What one command measured. `models` gives each model's version by name."""

    title: str
    command: str
    models: Mapping[str, str]
    tables: Sequence[Table]

    def format_markdown(self) -> str:
        head = f"Written by `{self.command}`."
        if self.models:
            head += f" Models: {', '.join(f'{name} {v}' for name, v in self.models.items())}."
        cells = (cell for table in self.tables for row in table.rows for cell in row)
        if any(isinstance(cell, Figure) and cell.interval for cell in cells):
            head += "\nSquare brackets hold 95% intervals, bootstrapped over patients."
        parts = [f"# {self.title}", head, *(table.format_markdown() for table in self.tables)]
        return "\n\n".join(parts) + "\n"

    @property
    def figures(self) -> EvaluationJson:
        """The JSON form: a cell is at `["tables"][title][row][column]`."""
        return {
            "format_version": 1,
            "command": self.command,
            "models": dict(self.models),
            "tables": {table.title: table.to_json() for table in self.tables},
        }


def bootstrap_statistic(
    statistic: Callable[[Ints], float], patients: ArrayLike, style: str = ".3f", seed: int = 0
) -> Figure:
    """Return a statistic of all cases, with a 95% interval from resampling whole patients.

    `patients` names each case's patient. `statistic` takes the indices of the cases drawn, and
    gives NaN where it is undefined; such draws are left out. One patient gives no interval.
    """
    names, patient = np.unique(np.asarray(patients), return_inverse=True)
    cases = np.arange(len(patient))
    value = float(statistic(cases))
    if len(names) < 2 or math.isnan(value):
        return Figure(value, style=style)
    rng = np.random.default_rng(seed)
    draws = []
    for _ in range(RESAMPLES):
        multiplicity = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        draws.append(statistic(np.repeat(cases, multiplicity[patient])))
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return Figure(value, (float(low), float(high)), style=style)


def divide_or_nan(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan


def compute_gross_fraction(
    numerator: ArrayLike, denominator: ArrayLike, patients: ArrayLike, style: str = ".2%"
) -> Figure:
    """Return the sum of `numerator` over that of `denominator`, with both sums as counts."""
    above, below = np.asarray(numerator), np.asarray(denominator)
    figure = bootstrap_statistic(
        lambda drawn: divide_or_nan(above[drawn].sum(), below[drawn].sum()), patients, style
    )
    return replace(figure, counts=(round(float(above.sum())), round(float(below.sum()))))


def compute_auc(positive: Bools, score: Floats) -> float:
    """Return the probability that a positive case outscores a negative one; ties count half."""
    negatives, positives = np.sort(score[~positive]), score[positive]
    rank_sum = np.searchsorted(negatives, positives) + np.searchsorted(
        negatives, positives, "right"
    )
    return divide_or_nan(rank_sum.sum() / 2, len(negatives) * len(positives))


def build_binned_auc(score: Floats, positive: Bools, group: Ints) -> Callable[[Ints], float]:
    """Return a fast AUC function of drawn group indices, from scores binned by quantile."""
    step = max(len(score) // 1_000_000, 1)
    edges = np.quantile(score[::step], np.linspace(0, 1, AUC_BINS + 1)[1:-1])
    cells = np.searchsorted(edges, score) + AUC_BINS * (positive + 2 * group)
    counts = np.bincount(cells, None, 2 * AUC_BINS * (group.max() + 1)).reshape(-1, 2 * AUC_BINS)
    weights = counts.astype(float)

    def compute_area(drawn: Ints) -> float:
        negatives, positives = (np.bincount(drawn, None, len(counts)) @ weights).reshape(2, -1)
        concordant_count = positives @ (negatives.cumsum() - negatives / 2)
        return divide_or_nan(concordant_count, positives.sum() * negatives.sum())

    return compute_area


def _format_cell(cell: Cell) -> str:
    return f"{cell:,}" if isinstance(cell, int) else str(cell).replace("|", r"\|")
