"""Heart rate variability of a whole recording, and by window."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from numbers import Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Floats
from ectopy.core.dataframes import DataFrame, FrameLibrary, build_dataframe
from ectopy.core.errors import EctopyError
from ectopy.core.summary import Hrv
from ectopy.core.wording import format_duration, format_percent
from ectopy.findings import hrv_measures
from ectopy.findings.hrv_measures import SEGMENT_S
from ectopy.findings.nn_intervals import NnSeries

MIN_SEGMENT_COUNT = 3
MIN_PAIR_COUNT = 10
MIN_WINDOW_S = 10.0
# With more implausible N-N intervals than this, the rest are not a sinus rhythm either.
MAX_EXCLUDED_FRACTION = 0.25
NN50_MS = 50 + 1e-6  # at 360 Hz, 18 samples are exactly 50 ms and must not round up


class _InsufficientDataError(Exception):
    """A figure cannot be computed. The message states its requirement."""


class _HrvCalculator:
    """The NN intervals of one span, with the intermediate results that figures share."""

    def __init__(self, series: NnSeries) -> None:
        is_used, interval_ms = series.is_used, series.interval_ms
        is_pair = is_used[:-1] & is_used[1:]
        self.nn_ms, self.end_s = interval_ms[is_used], series.end_s[is_used]
        self.pairs_ms = interval_ms[1:][is_pair], interval_ms[:-1][is_pair]
        self.total_s = float(self.nn_ms.sum() / 1000)
        self.candidate_count = int(np.count_nonzero(series.is_candidate))
        self.excluded_count = self.candidate_count - len(self.nn_ms)
        self.used_fraction = len(self.nn_ms) / len(is_used) if len(is_used) else None

    def get_intervals(self, min_total_s: float) -> Floats:
        if self.excluded_count > MAX_EXCLUDED_FRACTION * self.candidate_count:
            excluded = format_percent(self.excluded_count / self.candidate_count)
            raise _InsufficientDataError(f"needs sinus rhythm; {excluded} of N-N is implausible")
        if self.total_s < min_total_s:
            duration = format_duration(min_total_s)
            raise _InsufficientDataError(f"needs {duration} of normal-to-normal intervals")
        return np.asarray(self.nn_ms)

    def combine_pairs(self, min_total_s: float, operation: np.ufunc) -> Floats:
        self.get_intervals(min_total_s)
        if len(self.pairs_ms[0]) < MIN_PAIR_COUNT:
            raise _InsufficientDataError(
                f"needs {MIN_PAIR_COUNT} pairs of successive normal-to-normal intervals"
            )
        return np.asarray(operation(*self.pairs_ms))

    def compute_pnn50(self) -> float:
        """Divide by the count of successive differences plus one: without gaps, the NN count."""
        differences_ms = self.combine_pairs(60, np.subtract)
        return 100 * np.count_nonzero(np.abs(differences_ms) > NN50_MS) / (len(differences_ms) + 1)

    def compute_sdann(self) -> float:
        """Use the five-minute segments that NN intervals cover by at least half."""
        nn_ms = self.get_intervals(0)
        segment = ((self.end_s - (self.end_s[:1] - nn_ms[:1] / 1000)) // SEGMENT_S).astype(int)
        total_ms = np.bincount(segment, nn_ms)
        is_covered = total_ms >= SEGMENT_S * 1000 / 2
        if is_covered.sum() < MIN_SEGMENT_COUNT:
            raise _InsufficientDataError(
                f"needs {MIN_SEGMENT_COUNT} five-minute segments of mostly normal beats"
            )
        return float(np.std(total_ms[is_covered] / np.bincount(segment)[is_covered], ddof=1))

    @cached_property
    def _band_powers(self) -> Floats | None:
        return hrv_measures.compute_band_powers(self.end_s, self.nn_ms)

    def get_band_power(self, band_index: int, min_total_s: float = 120) -> float:
        self.get_intervals(min_total_s)
        if self._band_powers is None:
            raise _InsufficientDataError("needs a segment with fewer ectopic beats and gaps")
        return float(self._band_powers[band_index])

    def compute_power_ratio(self, band_index: int, *reference_bands: int) -> float:
        reference_ms2 = sum(map(self.get_band_power, reference_bands))
        return self.get_band_power(band_index) / reference_ms2 if reference_ms2 > 1e-6 else np.nan


_VLF, _LF, _HF = range(3)
_SUMMARY_FIGURES: dict[str, Callable[[_HrvCalculator], float]] = {
    "mean_nn_ms": lambda nn: nn.get_intervals(5).mean(),
    "sdnn_ms": lambda nn: nn.get_intervals(60).std(ddof=1),
    "sdann_ms": lambda nn: nn.compute_sdann(),
    "rmssd_ms": lambda nn: np.sqrt(np.mean(nn.combine_pairs(20, np.subtract) ** 2)),
    "pnn50_percent": lambda nn: nn.compute_pnn50(),
    "vlf_ms2": lambda nn: nn.get_band_power(_VLF, 240),
    "lf_ms2": lambda nn: nn.get_band_power(_LF),
    "hf_ms2": lambda nn: nn.get_band_power(_HF),
    "lf_hf": lambda nn: nn.compute_power_ratio(_LF, _HF),
    "sd1_ms": lambda nn: nn.combine_pairs(20, np.subtract).std(ddof=1) / np.sqrt(2),
    "sd2_ms": lambda nn: nn.combine_pairs(60, np.add).std(ddof=1) / np.sqrt(2),
}
_TABLE_FIGURES = _SUMMARY_FIGURES | {
    "lf_nu": lambda nn: 100 * nn.compute_power_ratio(_LF, _LF, _HF),
    "hf_nu": lambda nn: 100 * nn.compute_power_ratio(_HF, _LF, _HF),
    "sample_entropy": lambda nn: hrv_measures.compute_sample_entropy(nn.get_intervals(100)),
    "dfa_alpha1": lambda nn: hrv_measures.compute_dfa_alpha1(nn.get_intervals(100)),
}
_RATIOS = ("lf_hf", "sample_entropy", "dfa_alpha1")


def compute_hrv_summary(series: NnSeries) -> Hrv:
    """Compute `summary["hrv"]` from all intervals of `series`."""
    values, withheld = _compute_figures(series, _SUMMARY_FIGURES)
    return cast(Hrv, {**values, "withheld": withheld})


def compute_hrv_table(
    series: NnSeries,
    *,
    window_s: float | None = None,
    spans_s: ArrayLike | None = None,
    library: FrameLibrary | None = None,
) -> DataFrame:
    """Compute HRV by window, by span, or for the whole series if neither is given.

    Parameters
    ----------
    series
        The intervals of a recording.
    window_s
        Length of consecutive windows, in seconds. The last one ends with the recording.
    spans_s
        (spans, 2) start and stop times in seconds. Spans may overlap.
    library
        "pandas" or "polars"; by default pandas if it is installed.

    Returns
    -------
    DataFrame
        One row per window or span, with `start_s`, `stop_s`, the interval counts and the figures.
        A figure is missing where the span has too few intervals, and `withheld` gives the reason.
    """
    spans = _build_spans(series.range_s, window_s, spans_s)
    results = [_compute_figures(series.crop_time(*span), _TABLE_FIGURES) for span in spans.tolist()]
    figures = {
        name: np.array([values[name] for values, _ in results], int if "count" in name else float)
        for name in results[0][0]
    }
    reasons = np.array([_format_withheld(withheld) for _, withheld in results], str)
    columns = {"start_s": spans[:, 0], "stop_s": spans[:, 1], **figures, "withheld": reasons}
    return build_dataframe(columns, library)


def _format_withheld(withheld: dict[str, str]) -> str:
    return "; ".join(
        f"{', '.join(name for name in withheld if withheld[name] == reason)}: {reason}"
        for reason in dict.fromkeys(withheld.values())
    )


def _compute_figures(
    series: NnSeries, figures: dict[str, Callable[[_HrvCalculator], float]]
) -> tuple[dict[str, float | None], dict[str, str]]:
    """Return the counts and `figures`, and the reason for each figure that is None."""
    calculator = _HrvCalculator(series)
    values: dict[str, float | None] = {
        "nn_count": len(calculator.nn_ms),
        "nn_s": round(calculator.total_s, 3),
        "excluded_count": calculator.excluded_count,
        "used_share": calculator.used_fraction and round(calculator.used_fraction, 4),
    }
    withheld = {}
    for name, compute_figure in figures.items():
        try:
            value = float(compute_figure(calculator))
            if math.isnan(value):
                raise _InsufficientDataError("is undefined for these intervals")
            values[name] = round(value, 4 if name in _RATIOS else 2)
        except _InsufficientDataError as error:
            values[name], withheld[name] = None, str(error)
    return values, withheld


def _build_spans(
    range_s: tuple[float, float], window_s: float | None, spans_s: ArrayLike | None
) -> Floats:
    """Validate the caller's `window_s` or `spans_s`, and return (spans, 2) times in seconds."""
    first_s, last_s = range_s
    if window_s is not None and spans_s is not None:
        raise EctopyError("both window_s and spans_s are given. Give one of them.")
    if window_s is not None:
        if not isinstance(window_s, Real) or not MIN_WINDOW_S <= window_s < math.inf:
            raise EctopyError(f"window_s is {window_s!r}. Give at least {MIN_WINDOW_S:g} seconds.")
        start_s = first_s + window_s * np.arange(
            max(math.ceil((last_s - first_s) / window_s - 1e-9), 1)
        )
        return np.column_stack([start_s, np.minimum(start_s + window_s, last_s)])
    if spans_s is None:
        return np.array([range_s])
    try:
        spans = np.array(list(spans_s) if isinstance(spans_s, Iterable) else spans_s, float)
    except (TypeError, ValueError):
        spans = np.empty(0)
    if spans.ndim != 2 or spans.shape[1] != 2 or not len(spans):
        raise EctopyError("spans_s must be a list of (start_s, stop_s) pairs, such as [(0, 300)].")
    for start_s, stop_s in spans.tolist():
        if not (start_s < stop_s and start_s < last_s and stop_s > first_s):
            raise EctopyError(
                f"the span from {start_s:g} to {stop_s:g} s is empty or outside the recording "
                f"({first_s:g} to {last_s:g} s). Give (start_s, stop_s) in seconds."
            )
    return spans
