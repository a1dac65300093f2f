"""Score any delineator's waves against those of ludb and qtdb."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.spans import is_inside, merge_spans
from ectopy.datasets.wave_annotations import LeadWaves
from ectopy.evaluation.ec57 import pair_beats
from ectopy.evaluation.figures import (
    Cell,
    Figure,
    Table,
    bootstrap_statistic,
    compute_gross_fraction,
    divide_or_nan,
)

PEAK_TOLERANCE_S = 0.075
MAX_PR_S, MAX_QT_S = 0.6, 0.9
WAVE_NAMES = {"P": "p", "QRS": "qrs", "T": "t"}
# Each boundary's wave, and its column: the first or the last.
BOUNDARY_NAMES = {
    "P onset": ("p", 0),
    "P offset": ("p", -1),
    "QRS onset": ("qrs", 0),
    "QRS offset": ("qrs", -1),
    "T offset": ("t", -1),
}
INTERVAL_NAMES = ("PR", "QRS", "QT")


@dataclass(frozen=True)
class PredictedWaves:
    """One lead's waves, (waves, 2) each: onset and offset in seconds, in time order."""

    p: Floats
    qrs: Floats
    t: Floats


@dataclass(frozen=True)
class RecordScore:
    """One record's comparison, over its leads.

    Attributes
    ----------
    counts
        By wave: (true positives, reference waves, false positives).
    errors_ms, reference_counts
        By boundary: the errors of the paired boundaries, and the number in the reference.
    interval_errors_ms
        By interval: the error of the record's median, NaN if either side has none.
    """

    counts: dict[str, Ints]
    errors_ms: dict[str, Floats]
    reference_counts: dict[str, int]
    interval_errors_ms: dict[str, float]


def score_record(
    references: Sequence[LeadWaves], predictions: Sequence[PredictedWaves]
) -> RecordScore:
    """Compare each lead's predicted waves with its reference."""
    pairs = list(zip(references, predictions, strict=True))
    counts = {
        name: np.sum([_count_waves(*pair, wave) for pair in pairs], axis=0)
        for name, wave in WAVE_NAMES.items()
    }
    errors_ms, reference_counts = {}, {}
    for name, (wave, column) in BOUNDARY_NAMES.items():
        errors, reference_counts[name] = [], 0
        for pair in pairs:
            expected, actual = (np.sort(getattr(side, wave)[:, column]) for side in pair)
            expected, actual = expected[np.isfinite(expected)], actual[np.isfinite(actual)]
            expected_rows, actual_rows = pair_beats(expected, actual)
            errors.append(1000 * (actual[actual_rows] - expected[expected_rows]))
            reference_counts[name] += len(expected)
        errors_ms[name] = np.concatenate(errors)
    expected_ms, actual_ms = (
        _compute_median_intervals([(pair[side], pair[0].annotated_s) for pair in pairs])
        for side in (0, 1)
    )
    interval_errors = dict(zip(INTERVAL_NAMES, (actual_ms - expected_ms).tolist(), strict=True))
    return RecordScore(counts, errors_ms, reference_counts, interval_errors)


def build_wave_table(title: str, scores: Sequence[RecordScore], note: str) -> Table:
    """Return the detection, boundary and interval figures, bootstrapped over records."""
    return Table(
        title, ["figure", "value", "mean error, ms", "paired"], [*_build_rows(scores)], note
    )


def _build_rows(scores: Sequence[RecordScore]) -> Iterator[list[Cell]]:
    records = range(len(scores))
    for name in WAVE_NAMES:
        yield [f"{name} F1", _bootstrap_f1(np.array([s.counts[name] for s in scores])), "", ""]
    for name in BOUNDARY_NAMES:
        errors = [score.errors_ms[name] for score in scores]
        expected = [score.reference_counts[name] for score in scores]
        paired = compute_gross_fraction([*map(len, errors)], expected, records, ".1%")
        yield [f"{name}, error SD in ms", *_describe_errors(errors), paired]
    for name in INTERVAL_NAMES:
        values = [np.array([score.interval_errors_ms[name]]) for score in scores]
        errors = [value[np.isfinite(value)] for value in values]
        yield [
            f"a record's {name}, error SD in ms",
            *_describe_errors(errors),
            sum(map(len, errors)),
        ]


def _bootstrap_f1(counts: Ints) -> Figure:
    def compute_f1(drawn: Ints) -> float:
        true_positives, reference_count, false_positives = counts[drawn].sum(axis=0)
        return divide_or_nan(2 * true_positives, reference_count + true_positives + false_positives)

    return bootstrap_statistic(compute_f1, range(len(counts)), ".4f")


def _describe_errors(errors: Sequence[Floats]) -> tuple[Figure, Figure]:
    """Return the SD and the mean of all records' errors."""
    moments = np.array([[len(each), each.sum(), each @ each] for each in errors])

    def compute_sd(drawn: Ints) -> float:
        count, total, squares = moments[drawn].sum(axis=0)
        return math.sqrt(abs(divide_or_nan(count * squares - total**2, count * (count - 1))))

    mean = divide_or_nan(moments[:, 1].sum(), moments[:, 0].sum())
    return bootstrap_statistic(compute_sd, range(len(errors)), ".1f"), Figure(mean, style="+.1f")


def _count_waves(reference: LeadWaves, prediction: PredictedWaves, wave: str) -> list[int]:
    peak_s, predicted = getattr(reference, wave)[:, 1], getattr(prediction, wave)
    predicted = predicted[np.isfinite(predicted).all(axis=1)]
    widened = predicted + np.array([-PEAK_TOLERANCE_S, PEAK_TOLERANCE_S])
    is_false = np.diff(np.searchsorted(peak_s, widened))[:, 0] == 0
    is_false &= is_inside(predicted.mean(axis=1), reference.annotated_s)
    return [is_inside(peak_s, merge_spans(widened)).sum(), len(peak_s), is_false.sum()]


def _compute_median_intervals(leads: Sequence[tuple[LeadWaves | PredictedWaves, Floats]]) -> Floats:
    """Return the median PR, QRS and QT in ms over the annotated beats of all leads."""
    rows = []
    for waves, annotated_s in leads:
        onset_s, offset_s = waves.qrs[is_inside(waves.qrs.mean(axis=1), annotated_s)][:, [0, -1]].T
        p_onset_s, t_offset_s = np.sort(waves.p[:, 0]), np.sort(waves.t[:, -1])
        pr_s = onset_s - np.r_[np.nan, p_onset_s][p_onset_s.searchsorted(onset_s)]
        qt_s = np.r_[t_offset_s, np.nan][t_offset_s.searchsorted(offset_s)] - onset_s
        pr_s[pr_s > MAX_PR_S], qt_s[qt_s > MAX_QT_S] = np.nan, np.nan
        rows.append(np.stack([pr_s, offset_s - onset_s, qt_s]))
    known = [values[np.isfinite(values)] for values in np.concatenate(rows, axis=1)]
    return np.array([1000 * np.median(values) if len(values) else np.nan for values in known])
