"""Stack leads vertically on ECG paper."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.report.paper import MM_PER_MV, draw_trace
from ectopy.report.svg import build_text

MAX_LANE_MM = 50
MIN_ABOVE_MM, MIN_BELOW_MM = 11, 4  # the 1 mV pulse must fit
MAX_FITTED_MV = 4.9  # a larger deflection is an artefact, and must not reduce the gain further
OUTLIER_FRACTION = 0.002  # of the samples at each extreme, which may be clipped


@dataclass(frozen=True)
class Lanes:
    """One lane per lead, each as high as its signal needs."""

    mm_per_mv: float
    baselines_mm: list[int]
    height_mm: int

    @classmethod
    def fit_signal(cls, signal: Floats, max_height_mm: float) -> Self:
        """Fit the first lead of (time, leads) `signal`, and as many more as the height allows."""
        ordered = np.sort(
            np.r_[
                np.nan_to_num(signal).clip(-MAX_FITTED_MV, MAX_FITTED_MV),
                np.zeros((1, signal.shape[1])),
            ].T
        )
        outlier_count = int(OUTLIER_FRACTION * ordered.shape[1])
        levels = ordered[:, [0, outlier_count, -1 - outlier_count, -1]].T
        for lead_count in range(signal.shape[1], 1, -1):
            lanes = cls._stack_leads(levels[:, :lead_count], MAX_LANE_MM)
            if lanes.height_mm <= max_height_mm:
                return lanes
        return cls._stack_leads(levels[:, :1], min(MAX_LANE_MM, max_height_mm))

    @classmethod
    def _stack_leads(cls, levels: Floats, max_lane_mm: float) -> Self:
        """Halve the gain until every lead, less its outliers, fits `max_lane_mm`."""
        minimum, low, high, maximum = levels
        excess = float((high - low).max()) * MM_PER_MV / max_lane_mm
        mm_per_mv = MM_PER_MV / 2 ** math.ceil(math.log2(max(excess, 1)))
        margin = ((max_lane_mm - 2) / mm_per_mv - (high - low)) / 2
        above_mm = np.maximum(np.minimum(maximum, high + margin) * mm_per_mv + 1, MIN_ABOVE_MM)
        below_mm = np.maximum(-np.maximum(minimum, low - margin) * mm_per_mv + 1, MIN_BELOW_MM)
        edges_mm = np.cumsum(np.column_stack([above_mm, below_mm]).round().astype(int))
        return cls(mm_per_mv, edges_mm[::2].tolist(), int(edges_mm[-1]))

    def draw_traces(
        self, signal: Floats, fs: float, x_mm: float, y_mm: float, style: str = "trace"
    ) -> Markup:
        """Draw (time, leads) `signal` with the top left corner at (`x_mm`, `y_mm`)."""
        return Markup().join(
            draw_trace(lead, fs, x_mm, y_mm + baseline_mm, mm_per_mv=self.mm_per_mv, style=style)
            for lead, baseline_mm in zip(signal.T, self.baselines_mm, strict=False)
        )

    def draw_names(self, names: list[str], y_mm: float) -> Markup:
        return Markup().join(
            build_text(0.6, y_mm + baseline_mm + 3.2, name, "halo bold")
            for name, baseline_mm in zip(names, self.baselines_mm, strict=False)
        )
