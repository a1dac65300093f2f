"""Draw ECG paper and traces. Lengths are in millimetres, with y downward."""

from functools import cache, lru_cache

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from ectopy.core.arrays import Floats, Ints
from ectopy.core.spans import find_runs
from ectopy.report.svg import build_canvas, build_element

MM_PER_S = 25.0
MM_PER_MV = 10.0
PAGE_WIDTH_MM = 193  # between the margins of A4, which is narrower than Letter

STEPS_PER_MM = 50  # integer coordinates keep a path short
COLUMNS_PER_S = 125  # a column is then as wide as the stroke
MAX_DEFLECTION_MM = 1000
MAX_TABULATED_STEP = 999


def draw_paper(width_mm: float, height_mm: float, *marks: str, title: str) -> Markup:
    """Draw a 1 mm and a 5 mm grid that prints at true scale, and clip `marks` to it."""
    return build_canvas(width_mm, height_mm, _draw_grid(width_mm, height_mm), *marks, title=title)


def draw_trace(
    signal: Floats,
    fs: float,
    x_mm: float,
    y_mm: float,
    *,
    mm_per_mv: float = MM_PER_MV,
    style: str = "trace",
) -> Markup:
    """Draw one lead at 25 mm/s.

    Parameters
    ----------
    signal
        (time,) in mV. NaN interrupts the line.
    fs
        Sampling rate in Hz.
    x_mm, y_mm
        Position of the first sample, and of 0 mV.
    """
    subpaths = []
    for start, stop in find_runs(np.isfinite(signal)).tolist():
        index = start + _select_extremes(signal[start:stop], int(fs // COLUMNS_PER_S))
        deflection_mm = signal[index].astype(float) * mm_per_mv
        points_mm = np.empty((len(index), 2))
        points_mm[:, 0] = x_mm + index * (MM_PER_S / fs)
        points_mm[:, 1] = y_mm - deflection_mm.clip(-MAX_DEFLECTION_MM, MAX_DEFLECTION_MM)
        points = np.rint(points_mm * STEPS_PER_MM).astype(int)
        steps = _format_steps((points[1:] - points[:-1]).ravel()) or "0 0"
        subpaths.append(f"M{points[0, 0]} {points[0, 1]}l{steps}")
    return Markup(
        f'<path d="{"".join(subpaths)}" transform="scale({1 / STEPS_PER_MM})" '
        f'class="{style}"></path>'
    )


def draw_calibration(x_mm: float, y_mm: float, mm_per_mv: float = MM_PER_MV) -> Markup:
    """Draw the 1 mV pulse, 4 mm wide, on the baseline `y_mm`."""
    outline = f"M{x_mm:g} {y_mm:g}h.75v{-mm_per_mv:g}h2.5v{mm_per_mv:g}h.75"
    return build_element("path", d=outline, class_="pulse")


def format_scale(mm_per_mv: float, is_calibrated: bool, mm_per_s: float = MM_PER_S) -> str:
    """Describe the paper speed and the gain."""
    if not is_calibrated:
        return f"{mm_per_s:g} mm/s, amplitude uncalibrated"
    suffix = " (reduced to fit)" if mm_per_mv < MM_PER_MV else ""
    return f"{mm_per_s:g} mm/s, {mm_per_mv:.3g} mm/mV{suffix}"


@lru_cache(maxsize=64)
def _draw_grid(width_mm: float, height_mm: float) -> Markup:
    paths = []
    for step_mm, style in ((1, "grid-fine"), (5, "grid-bold")):
        vertical = f"v{height_mm:g}m{step_mm} {-height_mm:g}" * (int(width_mm // step_mm) + 1)
        horizontal = f"h{width_mm:g}m{-width_mm:g} {step_mm}" * (int(height_mm // step_mm) + 1)
        paths.append(build_element("path", d=f"M0 0{vertical}M0 0{horizontal}", class_=style))
    return Markup().join(paths)


def _format_steps(steps: Ints) -> str:
    """Format integers as path data. A lookup table is several times faster than `str`."""
    if np.abs(steps).max(initial=0) > MAX_TABULATED_STEP:
        return "".join(map(_format_step, steps.tolist()))
    return _tabulate_steps()[steps + MAX_TABULATED_STEP].tobytes().replace(b"\0", b"").decode()


def _format_step(step: int) -> str:
    return f"{step: d}"  # the minus sign doubles as the separator


@cache
def _tabulate_steps() -> NDArray[np.bytes_]:
    return np.array(
        list(map(_format_step, range(-MAX_TABULATED_STEP, MAX_TABULATED_STEP + 1))), "S4"
    )


def _select_extremes(signal: Floats, block_size: int) -> Ints:
    """Return the index of each block's minimum and maximum, so that decimation loses no peak."""
    if block_size <= 2:
        return np.arange(len(signal))
    padding = np.full(-len(signal) % block_size, signal[-1])
    blocks = np.concatenate([signal, padding]).reshape(-1, block_size)
    lowest, highest = blocks.argmin(axis=1), blocks.argmax(axis=1)
    index = np.column_stack([np.minimum(lowest, highest), np.maximum(lowest, highest)])
    return np.asarray((index + np.arange(len(blocks))[:, None] * block_size).ravel())
