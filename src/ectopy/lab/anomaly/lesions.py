"""Synthetic lesions: normal beats edited to match textbook descriptions of disease.

They use no abnormal record. The edits apply to I, II and V1 to V6, and the other limb leads are
derived, so that the network cannot detect an edit by a violation of Einthoven's law.
"""

from collections.abc import Callable

import numpy as np

from ectopy.core.arrays import Floats, compute_sigmoid
from ectopy.core.standard_leads import FROM_INDEPENDENT, INDEPENDENT
from ectopy.dsp.filters import interpolate_signals
from ectopy.resting.median_beat import BEAT_TIME_S, FS, SAMPLES_BEFORE, find_qrs_bounds

_TIME_S = BEAT_TIME_S[:, None]
_CHEST = np.arange(6, dtype=np.float32)
_RIGHT_BUNDLE = np.array([-0.35, -0.2, 1, 0.7, 0.1, -0.3, -0.35, -0.3], np.float32)


def add_lesions(beats: Floats, rr_s: Floats, rng: np.random.Generator) -> Floats:
    """Return a copy of (beats, 210, 12) in mV, with one random lesion in each beat."""
    weights = np.array(list(_LESION_WEIGHTS.values()))
    kinds = rng.choice(len(weights), len(beats), p=weights / weights.sum())
    edited = np.empty_like(beats)
    for kind, lesion in enumerate(_LESION_WEIGHTS):
        if (selected := kinds == kind).any():
            edited[selected] = (
                lesion(_LesionEditor(beats[selected], rr_s[selected], rng)) @ FROM_INDEPENDENT
            )
    return edited


def _build_step(center_s: Floats, rise_s: float) -> Floats:
    return compute_sigmoid((_TIME_S - center_s) / rise_s)


def _build_gaussian(center_s: Floats, width_s: Floats | float) -> Floats:
    # The exponent is limited because subnormal numbers are slow.
    return np.asarray(np.exp(-0.5 * np.minimum(((_TIME_S - center_s) / width_s) ** 2, 30)))


class _LesionEditor:
    """Every array has the axes (beats, time, leads), some of length one. Times are in seconds."""

    def __init__(self, beats: Floats, rr_s: Floats, rng: np.random.Generator) -> None:
        self.rng = rng
        bounds = ((find_qrs_bounds(beats) - SAMPLES_BEFORE) / FS).astype(np.float32)
        self.onset, self.offset = bounds[..., None, None]
        self.rr = rr_s.astype(np.float32)[:, None, None]
        self.t_end = self.onset + 0.4 * np.sqrt(self.rr)
        level = interpolate_signals(beats, SAMPLES_BEFORE + FS * self.onset[:, 0] - 2)
        self.mv = (beats - level)[..., INDEPENDENT]
        self.after_qrs = _build_step(self.offset + 0.01, 0.01)
        self.qrs = _build_step(self.onset - 0.01, 0.004) * (1 - self.after_qrs)

    def draw_uniform(self, low: float, high: float, leads: int = 1) -> Floats:
        return self.rng.uniform(low, high, (len(self.mv), 1, leads)).astype(np.float32)

    def draw_flags(self, probability: float) -> Floats:
        return (self.draw_uniform(0, 1) < probability).astype(np.float32)

    def project_frontal(self, degrees: Floats) -> Floats:
        """Return the lead gains of a vector at `degrees` in the frontal plane."""
        gains = np.cos(np.radians(degrees - np.array([0, 60], np.float32)))
        return np.pad(gains, ((0, 0), (0, 0), (0, 6)))

    def project_chest(self, center: Floats | float, width: Floats | float) -> Floats:
        """Return the lead gains of a vector under the chest lead `center`; 0 is V1."""
        gains = np.exp(-0.5 * ((_CHEST - center) / width) ** 2) * np.ones_like(self.rr)
        return np.pad(gains, ((0, 0), (0, 0), (2, 0)))

    def draw_wall(self, inferior: float = 0, anterior: float = 0, lateral: float = 0) -> Floats:
        """Return the lead gains of one ventricular wall, drawn with the given probabilities."""
        draw_uniform = self.draw_uniform
        walls = [
            0.8 * self.project_frontal(draw_uniform(75, 120))
            + draw_uniform(0, 0.5) * self.project_chest(5, draw_uniform(1, 2))
            - draw_uniform(0, 0.6) * self.project_chest(1, 1),
            draw_uniform(0, 0.25) * self.project_frontal(draw_uniform(-70, 10))
            + 1.5 * self.project_chest(draw_uniform(0.5, 2.8), draw_uniform(0.8, 1.8)),
            draw_uniform(0.3, 0.9) * self.project_frontal(draw_uniform(-40, 50))
            + draw_uniform(0.5, 1.2) * self.project_chest(draw_uniform(3.5, 5), draw_uniform(1, 2))
            - draw_uniform(0, 0.5) * self.project_chest(0, 1),
        ]
        selected = self.rng.choice(3, len(self.mv), p=[inferior, anterior, lateral])
        return np.asarray(np.stack(walls)[selected, np.arange(len(selected))])

    def draw_t_wave(self) -> Floats:
        peak = self.t_end - self.draw_uniform(0.07, 0.11)
        return (
            _build_gaussian(peak, np.where(peak > _TIME_S, self.draw_uniform(0.04, 0.07), 0.035))
            * self.after_qrs
        )

    def draw_st_segment(self) -> Floats:
        end = self.t_end - self.draw_uniform(0.05, 0.12)
        return _build_step(self.offset - 0.005, 0.006) * (1 - _build_step(end, 0.025))

    def measure_component(self, force: Floats) -> Floats:
        """Return the coefficient of the projection of each beat onto `force`."""
        product, norm = (np.einsum("btl,btl->b", force, other) for other in (self.mv, force))
        return np.asarray(product / norm)[:, None, None]

    def warp_time(self, source_s: Floats) -> Floats:
        return interpolate_signals(self.mv, SAMPLES_BEFORE + FS * source_s[..., 0])

    def add_infarct(self) -> Floats:
        wall = self.draw_wall(inferior=0.55, anterior=0.36, lateral=0.09)
        early = _build_gaussian(
            self.onset + self.draw_uniform(0.018, 0.034), self.draw_uniform(0.009, 0.015)
        )
        force = wall * early * _build_step(self.onset, 0.003)
        q_wave = self.measure_component(force).clip(0) * self.draw_uniform(
            0.8, 1.1
        ) + self.draw_uniform(0.08, 0.37)
        mv = self.mv - force * q_wave
        facing = wall.clip(0) / np.abs(wall).max(axis=2, keepdims=True)
        mv -= facing * self.draw_uniform(0, 0.7) * self.qrs * mv.clip(0)
        injury = self.draw_flags(0.15) * self.draw_uniform(0, 0.15) * self.draw_st_segment()
        return np.asarray(
            mv
            + wall
            * (injury - self.draw_flags(0.5) * self.draw_uniform(0, 0.3) * self.draw_t_wave())
        )

    def flatten_t_wave(self) -> Floats:
        spared = self.draw_flags(0.6) * (0.5 - 0.5 * np.tanh(_CHEST - self.draw_uniform(0.5, 3)))
        chest = (1 - spared) * self.draw_uniform(0.7, 1)
        lost = np.pad(chest, ((0, 0), (0, 0), (2, 0)), constant_values=1) * self.draw_uniform(
            0.55, 1.1
        )
        mv = self.mv * (1 - lost * self.after_qrs * (1 - _build_step(self.t_end + 0.02, 0.015)))
        return (
            mv
            - self.draw_wall(lateral=1)
            * self.draw_flags(0.5)
            * self.draw_uniform(0, 0.06)
            * self.draw_st_segment()
        )

    def invert_t_wave(self) -> Floats:
        wall = self.draw_wall(inferior=0.25, anterior=0.25, lateral=0.5)
        force = wall * self.draw_t_wave()
        mv = self.mv - force * (
            self.measure_component(force).clip(0) + self.draw_uniform(-0.03, 0.25)
        )
        return np.asarray(
            mv - wall * self.draw_flags(0.5) * self.draw_uniform(0, 0.08) * self.draw_st_segment()
        )

    def shift_st_segment(self) -> Floats:
        shift = np.where(
            self.draw_flags(0.3), self.draw_uniform(0.12, 0.3), -self.draw_uniform(0.07, 0.2)
        )
        wall = self.draw_wall(inferior=0.25, anterior=0.25, lateral=0.5)
        return self.mv + wall * shift * self.draw_st_segment()

    def widen_qrs(self) -> Floats:
        stretch = self.draw_uniform(1.25, 1.8)
        delay = (_TIME_S - self.onset).clip(0, (self.offset - self.onset) * stretch) * (
            1 - 1 / stretch
        )
        mv = self.warp_time(_TIME_S - delay * (1 - 0.6 * _build_step(self.onset + 0.24, 0.05)))
        area = (self.mv * self.qrs).sum(axis=1, keepdims=True)
        return np.asarray(
            mv - area * self.draw_flags(0.6) * self.draw_uniform(0, 0.08) * self.draw_t_wave()
        )

    def add_right_bundle_block(self) -> Floats:
        degree = self.draw_uniform(0, 1)
        gains = (_RIGHT_BUNDLE + self.draw_uniform(-0.25, 0.25, leads=8)) * self.draw_uniform(
            0.7, 1.4
        )
        late = _build_gaussian(
            self.offset + self.draw_uniform(-0.012, 0) + 0.025 * degree, 0.01 + 0.011 * degree
        )
        return self.mv + gains * (0.25 + 0.6 * degree) * (
            late - self.draw_uniform(0, 0.3) * self.draw_t_wave()
        )

    def add_fascicular_block(self) -> Floats:
        left = self.draw_flags(0.85)
        axis = self.project_frontal(
            np.where(left, self.draw_uniform(-100, -65), self.draw_uniform(110, 160))
        )
        late = _build_gaussian(
            self.onset + self.draw_uniform(0.042, 0.058), self.draw_uniform(0.013, 0.02)
        )
        late *= _build_step(self.onset + 0.015, 0.004)
        size = self.draw_uniform(0.3, 1) - self.measure_component(axis * late).clip(None, 0)
        return np.asarray(
            self.mv
            + (axis - left * self.draw_uniform(0, 0.6) * self.project_chest(3.7, 1.5)) * late * size
        )

    def add_hypertrophy(self) -> Floats:
        qrs = self.mv * self.qrs
        voltage = qrs[..., 6:].max(axis=(1, 2)) - qrs[..., 2].min(axis=1)
        growth = (self.draw_uniform(3.3, 5) / (voltage[:, None, None] + 0.01)).clip(1.2, 2.5) - 1
        strain = (
            self.draw_uniform(0, 0.45) * self.draw_t_wave()
            + self.draw_uniform(0, 0.08) * self.draw_st_segment()
        )
        mv = self.mv + qrs * growth * self.draw_uniform(0.5, 1.2, leads=8)
        return np.asarray(mv - self.draw_flags(0.5) * self.draw_wall(lateral=1) * strain)

    def lengthen_pr(self) -> Floats:
        earlier = np.minimum(
            _TIME_S + self.draw_uniform(0.05, 0.13), np.maximum(_TIME_S, self.onset - 0.02)
        )
        return self.warp_time(earlier)

    def remove_p_wave(self) -> Floats:
        this, following = (
            _build_step(onset - 0.24, 0.01) * (1 - _build_step(onset - 0.01, 0.004))
            for onset in (self.onset, self.onset + self.rr)
        )
        return self.mv * (1 - this - following)

    def lengthen_qt(self) -> Floats:
        return self.warp_time(
            _TIME_S - (_TIME_S - self.offset).clip(0, 0.2) * self.draw_uniform(0.3, 0.55)
        )

    def add_extra_wave(self) -> Floats:
        gains = self.draw_uniform(0, 1) * self.project_frontal(self.draw_uniform(0, 360))
        gains += self.draw_uniform(-1.3, 1.3) * self.project_chest(
            self.draw_uniform(0, 5), self.draw_uniform(0.7, 2)
        )
        sharp = self.draw_uniform(0.5, 1.2) * _build_gaussian(
            self.draw_uniform(-0.03, 0.05), self.draw_uniform(0.008, 0.02)
        )
        slow = self.draw_uniform(0.2, 0.5) * _build_gaussian(
            self.draw_uniform(-0.2, 0.35), self.draw_uniform(0.02, 0.06)
        )
        return self.mv + gains * np.where(self.draw_flags(0.5), sharp, slow)


_LESION_WEIGHTS: dict[Callable[[_LesionEditor], Floats], float] = {
    _LesionEditor.add_infarct: 5.5,
    _LesionEditor.flatten_t_wave: 3,
    _LesionEditor.invert_t_wave: 2,
    _LesionEditor.shift_st_segment: 1,
    _LesionEditor.widen_qrs: 1,
    _LesionEditor.add_right_bundle_block: 1.5,
    _LesionEditor.add_fascicular_block: 1.5,
    _LesionEditor.add_hypertrophy: 1.5,
    _LesionEditor.lengthen_pr: 0.5,
    _LesionEditor.remove_p_wave: 0.5,
    _LesionEditor.lengthen_qt: 0.3,
    _LesionEditor.add_extra_wave: 0.7,
}
