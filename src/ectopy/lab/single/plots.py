"""A single-beat run's curves and example beats."""

import numpy as np
import torch
from markupsafe import Markup
from torch import nn

from ectopy.beats.single import ROW_FORMATS
from ectopy.core.arrays import Floats
from ectopy.core.beats import CLASSES
from ectopy.datasets.beat_splits import Split
from ectopy.evaluation.class_metrics import Scores
from ectopy.lab.report import Pictures, plot_curve
from ectopy.lab.single.networks import Abcnn, CnnLstm
from ectopy.report.svg import build_canvas, build_element

EXAMPLE_COUNT, CURVE_POINTS = 4, 200
_WIDTH_MM, _HEIGHT_MM = 45, 24


def build_plots(network: nn.Module, split: Split, scores: Scores) -> Pictures:
    roc, precision_recall, examples = {}, {}, {}
    rng = np.random.default_rng(0)
    has_attention = False
    for k, name in enumerate(CLASSES):
        members = np.flatnonzero(scores.label == k)
        if not 0 < len(members) < len(scores.label):
            continue
        hits = (scores.label == k)[np.argsort(-scores.probabilities[:, k], kind="stable")].cumsum()
        steps = np.searchsorted(hits, np.linspace(1, len(members), CURVE_POINTS))
        recall, others = hits[steps] / len(members), len(scores.label) - len(members)
        false_positive_rate = (steps + 1 - hits[steps]) / others
        roc[name] = plot_curve(
            np.r_[0, false_positive_rate, 1], np.r_[0, recall, 1], "false positives", unit=True
        )
        precision_recall[name] = plot_curve(recall, hits[steps] / (steps + 1), "recall", unit=True)
        for number, index in enumerate(rng.permutation(members)[:EXAMPLE_COUNT], 1):
            row, predicted = split.test.rows[index], scores.probabilities[index]
            weights = _compute_attention(network, row)
            has_attention = weights is not None
            caption = (
                f"{name} {number}: called {CLASSES[predicted.argmax()]}, {predicted.max():.0%}"
            )
            examples[caption] = _draw_beat(row.reshape(ROW_FORMATS[split.kind].leads, -1), weights)
    title = "Test beats of each class" + ", under the model's attention" * has_attention
    return {"ROC curves": roc, "Precision against recall": precision_recall, title: examples}


def _compute_attention(network: nn.Module, row: Floats) -> Floats | None:
    if not isinstance(network, Abcnn | CnnLstm):
        return None
    with torch.no_grad():
        weights = network.compute_attention(torch.from_numpy(row[None]))
    return None if weights is None else np.asarray(weights[0])


def _draw_beat(leads: Floats, weights: Floats | None) -> Markup:
    marks = []
    if weights is not None:
        step_mm = _WIDTH_MM / len(weights)
        for step, weight in enumerate(weights / weights.max()):
            box = {"x": step * step_mm, "width": step_mm, "height": _HEIGHT_MM}
            marks.append(build_element("rect", **box, fill="#f07c00", opacity=0.6 * weight))
    lane_mm, x_mm = _HEIGHT_MM / len(leads), np.linspace(0, _WIDTH_MM, leads.shape[1])
    for lane, lead in enumerate(leads):
        y_mm = (lane + 0.95 - 0.9 * (lead - lead.min()) / (np.ptp(lead) or 1)) * lane_mm
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(x_mm, y_mm, strict=True))
        marks.append(build_element("polyline", points=points, class_="mean"))
    return build_canvas(_WIDTH_MM, _HEIGHT_MM, *marks, title="A test beat")
