"""Parametric waves, like those of ECG simulators, which users test their setups with."""

from collections.abc import Sequence

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.lab.corpus.rhythms import Origin
from ectopy.lab.corpus.strip import FS
from ectopy.lab.corpus.templates import SAMPLE_OFFSETS, WaveTemplates

# A row a Gaussian: the ranges of its center and its SD, in seconds, and of its height.
_P_WAVE = [(-0.2, -0.12, 0.016, 0.03, 0.06, 0.3)]
_NARROW_QRST = [
    (-0.04, -0.022, 0.007, 0.012, -0.2, 0),
    (0, 0, 0.009, 0.016, 0.8, 1.3),
    (0.022, 0.04, 0.007, 0.014, -0.4, -0.05),
    (0.2, 0.32, 0.035, 0.065, 0.1, 0.5),
]
_WIDE_QRST = [
    (0, 0, 0.025, 0.045, 0.9, 2),
    (0.05, 0.09, 0.02, 0.04, -0.6, 0),
    (0.22, 0.32, 0.045, 0.075, -0.7, -0.2),
]


def draw_simulator_waves(rng: np.random.Generator) -> WaveTemplates:
    """Return one noiseless lead whose waves are sums of Gaussians."""
    p, qrst, wide = (_draw_gaussians(rows, rng) for rows in (_P_WAVE, _NARROW_QRST, _WIDE_QRST))
    ventricular = {Origin.VENTRICULAR: wide * (1 if rng.random() < 0.4 else -1)}
    return WaveTemplates(p, qrst, ventricular, rng.uniform(0.45, 1), np.zeros(1))


def _draw_gaussians(rows: Sequence[tuple[float, ...]], rng: np.random.Generator) -> Floats:
    ranges = np.array(rows).reshape(-1, 3, 2)
    center_s, sd_s, height = rng.uniform(ranges[..., 0], ranges[..., 1]).T[..., None]
    waves = height * np.exp(-0.5 * ((SAMPLE_OFFSETS / FS - center_s) / sd_s) ** 2)
    return np.asarray(waves.sum(axis=0)[None, None], np.float32)
