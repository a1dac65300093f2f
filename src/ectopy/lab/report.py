"""A training run's report.html: its figures, its pictures and its training curves."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from ectopy.evaluation.figures import Table
from ectopy.models.card import ModelCard
from ectopy.report.environment import load_templates
from ectopy.report.svg import build_canvas, build_element, build_text

Pictures: TypeAlias = dict[str, dict[str, Markup]]
"""By section, and then by caption."""

_LEFT_MM, _SIDE_MM = 8, 27


def render_run(
    metrics: Mapping[str, Any], card: ModelCard, tables: Sequence[Table], pictures: Pictures
) -> str:
    history = metrics["history"]
    curves = {
        name.replace("_", " "): plot_curve(
            range(1, len(history) + 1), [e[name] for e in history], "epoch"
        )
        for name in history[0]
        if name not in ("epoch", "cpu_s")
    }
    figures = {} if tables else {k: v for k, v in metrics.items() if isinstance(v, float)}
    return (
        load_templates()
        .get_template("run.html")
        .render(
            command=metrics["command"],
            card=card,
            tables=tables,
            pictures=pictures | {"Training curves": curves},
            settings=figures | metrics["schedule"],
        )
    )


def plot_curve(x: ArrayLike, y: ArrayLike, x_name: str, *, unit: bool = False) -> Markup:
    """Return an SVG line plot. With `unit`, both axes run from 0 to 1."""
    values = np.nan_to_num(np.array([x, y], float))
    low, high = (np.zeros(2), np.ones(2)) if unit else (values.min(axis=1), values.max(axis=1))
    x_mm, y_mm = (values - low[:, None]) / np.where(high > low, high - low, 1)[:, None] * _SIDE_MM
    right_mm, bottom_mm = _LEFT_MM + _SIDE_MM, _SIDE_MM + 2
    points = (f"{_LEFT_MM + a:.2f},{bottom_mm - b:.2f}" for a, b in zip(x_mm, y_mm, strict=True))
    return build_canvas(
        right_mm + 1,
        bottom_mm + 4,
        build_element("rect", x=_LEFT_MM, y=2, width=_SIDE_MM, height=_SIDE_MM, class_="rule"),
        build_element("polyline", points=" ".join(points), class_="mean"),
        build_text(_LEFT_MM - 0.7, 3.5, f"{high[1]:.3g}", "end faint"),
        build_text(_LEFT_MM - 0.7, bottom_mm, f"{low[1]:.3g}", "end faint"),
        build_text(_LEFT_MM, bottom_mm + 3, f"{low[0]:g}", "faint"),
        build_text(_LEFT_MM + _SIDE_MM / 2, bottom_mm + 3, x_name, "middle faint"),
        build_text(right_mm, bottom_mm + 3, f"{high[0]:g}", "end faint"),
        title=f"A curve against {x_name}",
    )
