"""Synthetic rhythms as times of P waves, QRS complexes and pacing spikes, without waveforms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.random import Generator

from ectopy.core.arrays import Floats
from ectopy.lab.corpus.noise import draw_log_uniform
from ectopy.lab.rhythm import labels

Shape: TypeAlias = Literal["conducted", "ventricular", "paced"]
MIN_ASYSTOLE_S = 3.5
MIN_FIBRILLATION_JITTER = 0.1  # of the atrial cycle length; flutter has less
# The numbers of flutter waves per QRS in each pattern of conduction, and each pattern's fraction.
FLUTTER_RATIOS = [[2], [4], [3], [2, 2, 3], [2, 3, 4], [2, 4], [3, 4, 4, 5, 6]]
FLUTTER_RATIO_FRACTIONS = [0.36, 0.12, 0.05, 0.14, 0.15, 0.09, 0.09]
MAX_TWO_TO_ONE_FLUTTER_BPM = 165


@dataclass
class Segment:
    """One rhythm, from time 0.

    A P wave's time is that of the QRS mark that would follow it after the patient's own PR
    interval. `marks` are (start_s, end_s, allowed) labels that override `allowed`.
    """

    allowed: int
    qrs_s: Floats
    sinus_p_s: Floats = field(default_factory=lambda: np.empty(0))
    ectopic_p_s: Floats = field(default_factory=lambda: np.empty(0))
    premature_s: Floats = field(default_factory=lambda: np.empty(0))
    spike_s: Floats = field(default_factory=lambda: np.empty(0))
    shape: Shape = "conducted"
    atrial_cycle_s: float = 0
    atrial_jitter: float = 0
    marks: list[tuple[float, float, int]] = field(default_factory=list)


def draw_train(interval_s: float, jitter: float, duration_s: float, rng: Generator) -> Floats:
    """Return two or more times whose intervals vary with breathing by the fraction `jitter`."""
    count = max(int(duration_s / interval_s) + 1, 2)
    breathing = np.sin(np.arange(count) * interval_s * rng.uniform(1, 2.2) + rng.uniform(0, 7))
    variation = jitter * (breathing + rng.normal(0, 0.5, count))
    return np.cumsum(interval_s * np.exp(variation))


def _draw_sinus_train(min_bpm: float, max_bpm: float, duration_s: float, rng: Generator) -> Floats:
    interval_s = 60 / draw_log_uniform(min_bpm, max_bpm, rng)
    jitter = draw_log_uniform(0.004, 0.06, rng) * min(interval_s, 1)
    return draw_train(interval_s, jitter, duration_s, rng)


def _draw_pr_delay(p_wave_s: Floats, rng: Generator) -> float:
    limit_s = min(0.28, 0.33 * (p_wave_s[1] - p_wave_s[0]))
    return rng.uniform(0, limit_s) * (rng.random() < 0.3)


def _draw_fibrillation_train(mean_s: float, duration_s: float, rng: Generator) -> Floats:
    variation = rng.normal(0, rng.uniform(0.1, 0.3), int(duration_s / mean_s) + 2)
    return np.cumsum((mean_s * np.exp(variation)).clip(0.28, 3))


def _mark_dropped_beats(segment: Segment, dropped_s: Floats, allowed: int) -> Segment:
    edges_s = np.r_[0, segment.qrs_s, max(segment.qrs_s[-1], *segment.sinus_p_s[-1:])]
    for index in np.unique(np.searchsorted(edges_s, dropped_s)).clip(1, len(edges_s) - 1):
        segment.marks.append((edges_s[index - 1], edges_s[index], allowed))
    return segment


def draw_sinus(duration_s: float, rng: Generator) -> Segment:
    """Draw sinus rhythm at any rate, with or without first-degree block."""
    limits_bpm = [(25, 55), (50, 105), (100, 175)][rng.choice(3, p=[0.3, 0.35, 0.35])]
    interval_s = 60 / rng.uniform(*limits_bpm)
    jitter = draw_log_uniform(0.005, 0.2, rng) * min(interval_s, 1) ** 2
    p_wave_s = draw_train(interval_s, jitter, duration_s, rng)
    return Segment(labels.OTHER, p_wave_s + _draw_pr_delay(p_wave_s, rng), p_wave_s)


def draw_sinus_pauses(duration_s: float, rng: Generator) -> Segment:
    """Draw long intervals that are no AV block: exit block, or blocked or conducted ectopy."""
    p_wave_s = _draw_sinus_train(50, 110, duration_s + 3, rng)
    period = rng.choice([2, 3, 4, 6, 9])
    is_replaced = np.arange(len(p_wave_s)) % period == 1
    is_replaced[-1] = False
    previous_s, kept_s = p_wave_s[np.roll(is_replaced, -1)], p_wave_s[~is_replaced]
    segment = Segment(labels.OTHER, kept_s, kept_s)
    coupling = rng.uniform(0.45, 0.8) * np.exp(rng.normal(0, 0.02, len(previous_s)))
    early_s = previous_s + coupling * (p_wave_s[is_replaced] - previous_s)
    match rng.choice(4, p=[0.25, 0.4, 0.15, 0.2]):
        case 1:
            segment.ectopic_p_s = early_s
        case 2:
            segment.ectopic_p_s, segment.qrs_s = early_s, np.sort(np.r_[kept_s, early_s + 0.03])
        case 3:
            segment.sinus_p_s, segment.premature_s = p_wave_s, early_s
    return segment


def draw_two_to_one(duration_s: float, rng: Generator) -> Segment:
    """Draw 2:1 or 3:1 block. A PP interval that contains a QRS is shorter by up to 8%."""
    p_wave_s = _draw_sinus_train(52, 140, duration_s + 2, rng)
    ratio = 2 if rng.random() < 0.88 else 3
    p_wave_s[1::ratio] -= rng.uniform(0, 0.05) * (p_wave_s[1] - p_wave_s[0])
    qrs_s = p_wave_s[::ratio] + _draw_pr_delay(p_wave_s, rng)
    return Segment(labels.TWO_TO_ONE if ratio == 2 else labels.MOBITZ_2, qrs_s, p_wave_s)


def draw_dropped_beats(duration_s: float, rng: Generator) -> Segment:
    """Draw Wenckebach or Mobitz II block."""
    p_wave_s = _draw_sinus_train(48, 135, duration_s + 3, rng)
    is_wenckebach = rng.random() < 0.6
    # Cycles of two P waves, which are 2:1 block, occur only between longer ones.
    shortest = rng.choice([2, 2, 3, 3, 4, 5, 6, 7])
    lengths = shortest + rng.integers(0, max(rng.choice([1, 2, 5]), 4 - shortest), len(p_wave_s))
    position = np.concatenate([np.arange(length) - length + 1 for length in lengths])[
        : len(p_wave_s)
    ]
    is_dropped = position == 0
    step = np.concatenate([np.arange(length) for length in lengths])[: len(p_wave_s)]
    delay_s = np.full(len(step), _draw_pr_delay(p_wave_s, rng) * 0.7)
    if is_wenckebach:
        limit_s = rng.uniform(0.12, 0.4) * min(p_wave_s[1] - p_wave_s[0], 0.9)
        delay_s += limit_s * (1 - rng.uniform(0.4, 0.75) ** step + rng.normal(0, 0.03, len(step)))
    allowed = labels.WENCKEBACH if is_wenckebach else labels.MOBITZ_2
    segment = Segment(allowed | labels.OTHER, (p_wave_s + delay_s)[~is_dropped], p_wave_s)
    if not is_wenckebach and rng.random() < 0.3:  # an escape beat precedes the next conducted one
        after_drop = np.roll(is_dropped, 1)[~is_dropped]
        segment.qrs_s[after_drop] -= rng.uniform(0.08, 0.25)
    allowed |= labels.TWO_TO_ONE * int(shortest == 2)
    return _mark_dropped_beats(segment, p_wave_s[is_dropped], allowed)


def draw_complete_block(duration_s: float, rng: Generator) -> Segment:
    """Draw P waves and a slower, independent junctional or ventricular escape rhythm.

    The escape rhythm may be unsteady, and may have premature ventricular beats.
    """
    escape_bpm = draw_log_uniform(28, 76, rng) if rng.random() < 0.88 else rng.uniform(16, 28)
    jitter = draw_log_uniform(0.002, 0.025, rng) if rng.random() < 0.8 else rng.uniform(0.03, 0.09)
    qrs_s = draw_train(60 / escape_bpm, jitter, duration_s, rng)
    p_wave_s = _draw_sinus_train(max(1.2 * escape_bpm, 50), 140, qrs_s[-1] + 1, rng) - rng.random()
    ratio = np.diff(qrs_s).mean() / np.diff(p_wave_s).mean()
    allowed = labels.COMPLETE_BLOCK
    if abs(ratio - round(ratio)) < 0.03 or jitter > 0.03:
        allowed |= labels.SECOND_DEGREE
    # From 58 bpm, wide complexes that ignore the P waves are those of a pacemaker.
    is_wide = escape_bpm < 56 and rng.random() < 0.4
    segment = Segment(allowed, qrs_s, p_wave_s, shape="ventricular" if is_wide else "conducted")
    if rng.random() < 0.15:
        segment.premature_s = qrs_s[:-1][rng.random(len(qrs_s) - 1) < 0.25] + rng.uniform(0.45, 0.6)
    return segment


def draw_escape_rhythm(duration_s: float, rng: Generator) -> Segment:
    """Draw a junctional or ventricular rhythm whose P waves are absent or retrograde."""
    is_ventricular = rng.random() < 0.55
    interval_s = 60 / (draw_log_uniform(12, 100, rng) if is_ventricular else rng.uniform(25, 90))
    qrs_s = draw_train(interval_s, draw_log_uniform(0.003, 0.05, rng), duration_s, rng)
    segment = Segment(labels.OTHER, qrs_s)
    if is_ventricular:
        segment.shape, segment.allowed = "ventricular", labels.VENTRICULAR
    if interval_s > 3:
        segment.allowed |= labels.ASYSTOLE
    if rng.random() < 0.35:
        segment.ectopic_p_s = qrs_s + rng.uniform(0.06, 0.36)
    return segment


def draw_asystole(duration_s: float, rng: Generator) -> Segment:
    """Draw no QRS, with P waves, pacing spikes, atrial fibrillation or flutter, or nothing."""
    segment = Segment(labels.ASYSTOLE, np.empty(0))
    kind = rng.choice(5, p=[0.5, 0.15, 0.2, 0.08, 0.07])
    if kind in (0, 3):
        segment.sinus_p_s = _draw_sinus_train(40, 130, duration_s, rng)
    if kind in (2, 3):
        segment.spike_s = draw_train(60 / rng.uniform(45, 100), 0, duration_s, rng)
        if rng.random() < 0.25:
            segment.spike_s = np.r_[segment.spike_s, segment.spike_s - rng.uniform(0.12, 0.25)]
    if kind == 4:
        segment.atrial_cycle_s, segment.atrial_jitter = (
            rng.uniform(0.13, 0.25),
            rng.choice([0, 0.2]),
        )
        segment.allowed |= labels.VF | labels.NOISE
    return segment


def draw_pacing(duration_s: float, rng: Generator) -> Segment:
    """Draw ventricular, dual-chamber or atrial pacing."""
    qrs_s = draw_train(60 / rng.uniform(58, 110), 0, duration_s, rng)
    segment = Segment(labels.OTHER, qrs_s, spike_s=qrs_s - rng.uniform(0.04, 0.1), shape="paced")
    match rng.integers(4):
        case 0:
            segment.sinus_p_s = _draw_sinus_train(55, 110, duration_s, rng)
        case 1:
            segment.sinus_p_s, segment.spike_s = qrs_s, np.r_[segment.spike_s, qrs_s - 0.25]
        case 2:
            segment.sinus_p_s, segment.spike_s, segment.shape = qrs_s, qrs_s - 0.23, "conducted"
    return segment


def draw_flutter(duration_s: float, rng: Generator) -> Segment:
    """Draw typical or atypical atrial flutter, with fixed or variable conduction."""
    cycle_s = 60 / float(np.clip(rng.normal(295, 40), 215, 390))
    ratios = FLUTTER_RATIOS[rng.choice(len(FLUTTER_RATIOS), p=FLUTTER_RATIO_FRACTIONS)]
    counts = rng.choice(ratios, int(duration_s / (cycle_s * np.mean(ratios))) + 2)
    qrs_s = cycle_s * (np.cumsum(counts) + rng.random())
    qrs_s += rng.normal(0, 0.002 if len(ratios) == 1 else rng.uniform(0.01, 0.04), len(qrs_s))
    if rng.random() < 0.15:  # discrete waves with a baseline between them
        return Segment(labels.FLUTTER, qrs_s, ectopic_p_s=np.arange(0, qrs_s[-1], cycle_s))
    jitter = rng.uniform(0, 0.05) * (len(ratios) > 1) * (rng.random() < 0.5)
    return Segment(labels.FLUTTER, qrs_s, atrial_cycle_s=cycle_s, atrial_jitter=jitter)


def draw_fibrillation(duration_s: float, rng: Generator) -> Segment:
    """Draw atrial fibrillation at any ventricular rate."""
    qrs_s = _draw_fibrillation_train(60 / draw_log_uniform(35, 185, rng), duration_s, rng)
    return Segment(
        labels.FIBRILLATION,
        qrs_s,
        atrial_cycle_s=rng.uniform(0.12, 0.18),
        atrial_jitter=rng.uniform(0.15, 0.3),
    )


def draw_svt(duration_s: float, rng: Generator) -> Segment:
    """Draw a regular supraventricular tachycardia whose P waves are hidden or retrograde."""
    qrs_s = draw_train(
        60 / rng.uniform(140, 250), draw_log_uniform(0.002, 0.015, rng), duration_s, rng
    )
    # At the rate of 2:1 flutter, one or two leads may hide the flutter waves.
    may_be_flutter = 60 / np.diff(qrs_s).mean() < MAX_TWO_TO_ONE_FLUTTER_BPM
    segment = Segment(labels.SVT | labels.FLUTTER * int(may_be_flutter), qrs_s)
    if rng.random() < 0.4:
        segment.ectopic_p_s = qrs_s + rng.uniform(0.15, 0.3)
    return segment


def draw_vt(duration_s: float, rng: Generator) -> Segment:
    """Draw ventricular tachycardia, with dissociated P waves in half of the cases."""
    rate_bpm = rng.uniform(100, 235)
    qrs_s = draw_train(60 / rate_bpm, draw_log_uniform(0.003, 0.07, rng), duration_s, rng)
    segment = Segment(labels.VENTRICULAR | labels.VF * (rate_bpm > 215), qrs_s, shape="ventricular")
    if rng.random() < 0.5:
        segment.sinus_p_s = _draw_sinus_train(60, 110, duration_s, rng)
    return segment


Scenario: TypeAlias = Callable[[float, Generator], Segment]
SCENARIO_WEIGHTS: dict[Scenario, float] = {
    draw_sinus: 17,
    draw_sinus_pauses: 11,
    draw_two_to_one: 9,
    draw_dropped_beats: 12,
    draw_complete_block: 14,
    draw_escape_rhythm: 8,
    draw_asystole: 8,
    draw_pacing: 4,
    draw_flutter: 10,
    draw_fibrillation: 4,
    draw_svt: 4,
    draw_vt: 9,
}


def draw_segments(duration_s: float, rng: Generator) -> list[tuple[Segment, float]]:
    """Return consecutive segments, each with its minimum duration, that cover `duration_s`.

    One scenario either lasts throughout or alternates with a background rhythm.
    """
    weights = np.array(list(SCENARIO_WEIGHTS.values()))
    scenario = list(SCENARIO_WEIGHTS)[rng.choice(len(weights), p=weights / weights.sum())]
    if rng.random() < (0.3 if scenario in (draw_asystole, draw_vt) else 0.65):
        return [(scenario(duration_s, rng), duration_s)]
    backgrounds = [draw_sinus] * 5 + [draw_fibrillation, draw_pacing]
    background = backgrounds[rng.integers(7 if scenario in (draw_asystole, draw_vt) else 5)]
    background_seed, segments, total_s = rng.integers(2**31), [], 0.0
    while total_s < duration_s:
        first_s = rng.uniform(2, 10)
        second_s = (
            draw_log_uniform(1.3, 8, rng)
            if scenario is draw_vt
            else draw_log_uniform(MIN_ASYSTOLE_S, 28, rng)
        )
        segments.append((background(first_s, np.random.default_rng(background_seed)), first_s))
        segments.append((scenario(second_s, rng), second_s))
        total_s += first_s + second_s
    return segments
