"""The arrhythmias that synthetic rhythms are made of.

Each scenario is a generator. It draws one patient's parameters, and then appends one episode to the
rhythm at every step.
"""

from collections.abc import Callable, Collection, Iterator
from typing import TypeAlias

import numpy as np

from ectopy.beats.features import BLOCK_BEATS
from ectopy.lab.corpus.noise import draw_log_uniform, draw_weighted
from ectopy.lab.corpus.rhythms import Origin, Rhythm

Episodes: TypeAlias = Iterator[None]
Scenario: TypeAlias = Callable[[Rhythm], Episodes]

# Cardiologists annotate a shorter burst of AF as a run of S beats.
MIN_AF_BEATS = 6
ASHMAN_FRACTION = 0.3  # of the patients with AF
MIN_SINUS_RR_RATIO = 0.76  # of an interval to the previous one


def draw_rhythm(count: int, shapes: Collection[Origin], rng: np.random.Generator) -> Rhythm:
    """Return `count` impulses, weighted toward the rhythms that the databases have few of."""
    sinus_rr_s = np.exp(rng.normal(-0.13, 0.29)).clip(0.38, 1.8)
    rhythm = Rhythm(rng, rng.uniform(0.42, 0.62) if rng.random() < 0.13 else sinus_rr_s, shapes)
    has_v = Origin.VENTRICULAR in shapes
    combinable: dict[Scenario, float] = {
        _generate_pauses: 0.24,
        _generate_escape_rhythm: 0.13,
        _generate_variable_sinus: 0.12,
        _generate_rate_ramps: 0.25,
        _generate_respiratory_arrhythmia: 0.2,
        _generate_atrial_ectopy: 0.58,
        _generate_aberrant_ectopy: 0.45,
        _generate_paroxysmal_af: 0.28,
        _generate_ventricular_ectopy: 0.65 * has_v,
        _generate_bundle_branch_block: 0.14 * (Origin.BUNDLE in shapes),
    }
    exclusive: dict[Scenario, float] = {
        _generate_atrial_majority: 0.3,
        _generate_persistent_af: 0.16,
        _generate_complete_block: 0.05,
        _generate_second_degree_block: 0.06,
        _generate_svt: 0.14,
        _generate_vt: 0.14 * has_v,
        _generate_demand_pacing: 20.0 * (Origin.PACED in shapes),
    }
    scenarios = [draw_weighted(combinable | exclusive, rng)]
    while scenarios[0] in combinable and len(scenarios) < 3 and rng.random() < 0.42:
        scenarios.append(draw_weighted(combinable, rng))
    generators = [scenario(rhythm) for scenario in scenarios]
    if scenarios[0] in combinable:
        rhythm.add_sinus(1 if scenarios[0] is _generate_rate_ramps else int(rng.integers(1, 12)))
    while len(rhythm) < count:
        next(generators[rng.integers(len(generators))])
    del rhythm.origin[count:], rhythm.rr_s[count:], rhythm.extra_pr_s[count:]
    if Origin.AF in rhythm.origin and rng.random() < ASHMAN_FRACTION:
        _add_ashman_beats(rhythm)
    return rhythm


def _add_ashman_beats(rhythm: Rhythm) -> None:
    """Conduct aberrantly the AF beats that end a short interval after a long one."""
    max_rr_s, max_ratio = rhythm.rng.uniform(0.38, 0.52), rhythm.rng.uniform(0.55, 0.75)
    for index in range(1, len(rhythm)):
        is_af = rhythm.origin[index - 1 : index + 1] == [Origin.AF, Origin.AF]
        if is_af and rhythm.rr_s[index] < min(max_rr_s, max_ratio * rhythm.rr_s[index - 1]):
            rhythm.origin[index] = Origin.ABERRANT_AF


def _generate_pauses(rhythm: Rhythm) -> Episodes:
    """Sinus arrest and blocked P waves: irregular, but with no premature beat."""
    rng = rhythm.rng
    kinds = ["arrest", "av block", "wenckebach", "blocked atrial"]
    kind = rng.choice(kinds, p=[0.3, 0.2, 0.15, 0.35])
    spacing = rng.uniform(10, 40) if kind == "arrest" else draw_log_uniform(1.5, 25, rng)
    coupling, max_extra_pr_s = rng.uniform(0.35, 0.6), rng.uniform(0.05, 0.18)
    while True:
        delay = 1.0
        if kind == "arrest":
            delay = 1.3 * 7 ** rng.random() ** 1.5
        elif kind == "av block":
            for _ in range(rng.geometric(0.2)):
                rhythm.add_impulse(Origin.BLOCKED_SINUS, rhythm.current_rr_s)
                rhythm.add_sinus(1)
        elif kind == "wenckebach":
            extra_s = max_extra_pr_s * (1 - 0.5 ** np.arange(rng.integers(2, 6)))
            for step_s, pr_s in zip(np.diff(extra_s), extra_s[1:], strict=True):
                rhythm.add_impulse(Origin.SINUS, rhythm.current_rr_s + step_s, pr_s)
            rhythm.add_impulse(Origin.BLOCKED_SINUS, rhythm.current_rr_s - extra_s[-1])
        else:
            for _ in range(rng.geometric(0.8)):
                rhythm.add_impulse(Origin.BLOCKED_ATRIAL, rhythm.current_rr_s * coupling)
            delay = rng.uniform(1, 1.5)
        rhythm.add_sinus(int(rng.geometric(1 / spacing)) + 3 * (kind == "arrest"), delay)
        yield


def _generate_escape_rhythm(rhythm: Rhythm) -> Episodes:
    """Junctional or ventricular escape beats and runs, when the sinus node slows."""
    rng = rhythm.rng
    ventricular = Origin.VENTRICULAR in rhythm.shapes and rng.random() < 0.35
    origin = Origin.VENTRICULAR if ventricular else Origin.ESCAPE
    slowing, variability = rng.uniform(1.05, 1.65), draw_log_uniform(0.01, 0.07, rng)
    length, spacing = draw_log_uniform(1.2, 25, rng), draw_log_uniform(2, 30, rng)
    while True:
        slow_s = rhythm.sinus_rr_s * slowing
        rhythm.add_run(
            origin, rng.geometric(1 / length), slow_s * rng.uniform(1, 1.3), slow_s, variability
        )
        # A sinus beat that captures the ventricles is premature, but of class N.
        rhythm.add_sinus(1 + int(rng.geometric(1 / spacing)), rng.uniform(0.85, slowing))
        yield


def _generate_variable_sinus(rhythm: Rhythm) -> Episodes:
    """A sinus rate that changes within a few beats, with occasional sinus arrest."""
    rng, resting_s = rhythm.rng, rhythm.sinus_rr_s
    amplitude, arrest_probability, max_ramp_beats = (
        rng.uniform(0.08, 0.22),
        rng.choice([0, 0, 0.2]),
        rng.choice([15, 25, 90]),
    )
    while True:
        level, target = np.log(rhythm.sinus_rr_s / resting_s), rng.normal(0, amplitude)
        beats = max(int(rng.integers(5, max_ramp_beats)), int(abs(target - level) / 0.06))
        delay = rng.uniform(2, 9) if rng.random() < arrest_probability else 1.0
        for step in np.linspace(level, target, beats).tolist():
            rhythm.sinus_rr_s = max(resting_s * np.exp(step), 0.35)
            rhythm.add_sinus(1, delay)
            delay = 1.0
        yield


def _generate_rate_ramps(rhythm: Rhythm) -> Episodes:
    """Exercise and recovery: the sinus rate changes smoothly between rest and up to 200 bpm."""
    rng, rest_s = rhythm.rng, rhythm.sinus_rr_s
    peak_s = min(rng.uniform(0.3, 0.58), 0.8 * rest_s)
    jitter, pr_shortening_s = draw_log_uniform(0.002, 0.02, rng), rng.uniform(0, 0.06)
    depth = np.log(peak_s / rest_s)
    load = float(rng.random() < 0.35 and len(rhythm) < 2)
    if load:  # the strip begins at the peak rate
        rhythm.rr_s[0] = peak_s
    while True:
        target = float(load < 0.5) if rng.random() < 0.75 else rng.random()
        ramp_count = max(draw_log_uniform(10, 220, rng), abs((target - load) * depth) / 0.035)
        progress = np.linspace(0, 1, int(ramp_count))
        # Linear, or fast at first as the rate follows a step in the load.
        progress = 1 - (1 - progress) ** rng.uniform(1, 1.8)
        progress = np.append(progress, np.ones(int(draw_log_uniform(1, 120, rng))))
        for level in (load + (target - load) * progress).tolist():
            rhythm.sinus_rr_s = rest_s * np.exp(depth * level)
            rr_s = rhythm.current_rr_s * np.exp(rng.normal(0, jitter * (1.5 - level)))
            rhythm.add_impulse(Origin.SINUS, rr_s, -pr_shortening_s * level)
            if rng.random() < 0.04:
                yield
        load = target


def _generate_respiratory_arrhythmia(rhythm: Rhythm) -> Episodes:
    """Strong sinus arrhythmia: the rate rises over an inspiration, and falls abruptly."""
    rng = rhythm.rng
    rhythm.sinus_rr_s = max(rhythm.sinus_rr_s, rng.uniform(0.62, 1.0))
    depth, breath_s = rng.uniform(0.15, 0.55), rng.uniform(3.2, 11)
    inspiration, jitter = rng.uniform(0.45, 0.85), rng.uniform(0.01, 0.04)
    irregularity, elapsed_s = rng.uniform(0.05, 0.4), 0.0
    while True:
        period_s, amplitude = np.array([breath_s, depth]) * np.exp(rng.normal(0, irregularity, 2))
        while elapsed_s < period_s:
            level = np.interp(elapsed_s / period_s, [0, inspiration, 1], [0.5, -0.5, 0.5])
            rr_s = rhythm.current_rr_s * np.exp(
                min(amplitude, 0.65) * level + rng.normal(0, jitter)
            )
            # The sinus node speeds up more slowly than it slows down.
            rr_s = max(rr_s, MIN_SINUS_RR_RATIO * min(rhythm.rr_s[-1], 1.3 * rhythm.current_rr_s))
            rhythm.add_impulse(Origin.SINUS, rr_s)
            elapsed_s += rr_s
        elapsed_s = min(elapsed_s - period_s, 1.0)
        yield


def _generate_complete_block(rhythm: Rhythm) -> Episodes:
    """A slow junctional or ventricular escape rhythm under dissociated P waves."""
    rng = rhythm.rng
    rhythm.dissociated_pp_s, escape_s = rng.uniform(0.48, 1.0), rng.uniform(1.05, 2.2)
    is_ventricular = Origin.VENTRICULAR in rhythm.shapes and rng.random() < 0.15
    jitter = draw_log_uniform(0.004, 0.04, rng)
    while True:
        rhythm.add_run(Origin.ESCAPE, int(rng.geometric(0.1)), escape_s, escape_s, jitter)
        if is_ventricular:
            rhythm.add_impulse(Origin.VENTRICULAR, rng.uniform(0.5, 0.8))
        yield


def _generate_second_degree_block(rhythm: Rhythm) -> Episodes:
    """Continuous Wenckebach or Mobitz II block, with a conduction ratio that varies."""
    rng = rhythm.rng
    rhythm.sinus_rr_s = rng.uniform(0.5, 1.0)
    max_extra_pr_s = rng.uniform(0.06, 0.25) * (rng.random() < 0.65)
    max_conducted, second_block_probability = rng.integers(2, 7), rng.choice([0, 0, 0.3])
    while True:
        extra_pr_s = 0.0
        for index in range(rng.integers(1, max_conducted + 1)):
            step_s = max_extra_pr_s * (1 - 0.5**index) - extra_pr_s
            extra_pr_s += step_s
            rr_s = rhythm.current_rr_s * np.exp(rng.normal(0, 0.025))
            rhythm.add_impulse(Origin.SINUS, rr_s + step_s, extra_pr_s)
        rhythm.add_impulse(Origin.BLOCKED_SINUS, rhythm.current_rr_s - extra_pr_s)
        if rng.random() < second_block_probability:
            rhythm.add_impulse(Origin.BLOCKED_SINUS, rhythm.current_rr_s)
        yield


def _generate_atrial_ectopy(rhythm: Rhythm, max_run_length: int = 70) -> Episodes:
    """Single premature atrial beats, bigeminy, trigeminy and runs."""
    rng = rhythm.rng
    coupling, variability = rng.uniform(0.5, 0.92), rng.uniform(0.01, 0.07)
    scatter = rng.choice([0, 0.06, 0.15], p=[0.5, 0.3, 0.2])
    # Each one resets the sinus node, with a delay that is nearly constant in one patient.
    delay = 1 + rng.uniform(0, 1) ** 1.5 * min(0.4, 1.1 - coupling)
    period = rng.choice([0, 1, 2], p=[0.65, 0.25, 0.1])
    run_length = 1 if period else rng.choice([1, 1.3, 3, 10, 30], p=[0.3, 0.25, 0.2, 0.15, 0.1])
    spacing = draw_log_uniform(1.3, 25, rng) + (run_length - 1) * rng.uniform(0.3, 2)
    max_coupling = 0.85 if run_length > 3 else 0.92
    pattern_probability = rng.choice([0.8, 0.93, 0.99])
    aberrant_under_s = rng.uniform(0.3, 0.55) * (rng.random() < 0.5)
    blocked_under_s = rng.uniform(0.35, 0.55) * (rng.random() < 0.15)
    while True:
        first_s = rhythm.current_rr_s * min(coupling * np.exp(rng.normal(0, scatter)), max_coupling)
        length = min(int(rng.geometric(1 / run_length)), max_run_length)
        rhythm.add_run(
            Origin.ATRIAL, length, first_s, first_s * rng.uniform(0.8, 1.05), variability
        )
        if rhythm.rr_s[-length] < aberrant_under_s * rng.uniform(0.9, 1.1):
            # The bundle branch may stay blocked for the first few beats of a run.
            for offset in range(min(int(rng.geometric(0.7)), length)):
                rhythm.origin[offset - length] = Origin.ABERRANT
        if length == 1 and first_s < blocked_under_s * rng.uniform(0.8, 1.2):
            rhythm.origin[-1] = Origin.BLOCKED_ATRIAL
        between = (
            period if period and rng.random() < pattern_probability else rng.geometric(1 / spacing)
        )
        between += 3 * (length > 8)  # so that the run cannot be taken for sinus rhythm
        rhythm.add_sinus(int(between), 1 + (delay - 1) * rng.uniform(0.6, 1.4))
        yield


def _generate_aberrant_ectopy(rhythm: Rhythm) -> Episodes:
    """Early atrial beats, of which the earlier are aberrant, and the earliest may be blocked."""
    rng = rhythm.rng
    rhythm.sinus_rr_s = max(rhythm.sinus_rr_s, rng.uniform(0.6, 0.9))
    coupling_s = min(rng.uniform(0.35, 0.6), 0.72 * rhythm.sinus_rr_s)
    scatter, delay = rng.uniform(0.02, 0.14), rng.uniform(0.98, 1.28)
    aberrant_under_s = coupling_s * np.exp(scatter * rng.normal(0.7, 1.2))
    blocked_under_s = coupling_s * np.exp(-scatter * rng.uniform(0.3, 2)) * (rng.random() < 0.3)
    spacing, run_length = draw_log_uniform(1.1, 15, rng), rng.choice([1, 1, 1.4, 3])
    while True:
        first_s = min(coupling_s * np.exp(rng.normal(0, scatter)), 0.88 * rhythm.current_rr_s)
        if first_s < blocked_under_s:
            rhythm.add_impulse(Origin.BLOCKED_ATRIAL, first_s)
        else:
            is_aberrant = first_s < aberrant_under_s
            for _ in range(rng.geometric(1 / run_length)):
                rhythm.add_impulse(Origin.ABERRANT if is_aberrant else Origin.ATRIAL, first_s)
                is_aberrant &= rng.random() < 0.35
                first_s = coupling_s * rng.uniform(0.85, 1.25)
        rhythm.add_sinus(int(rng.geometric(1 / spacing)), delay * np.exp(rng.normal(0, 0.03)))
        yield


def _generate_atrial_majority(rhythm: Rhythm) -> Episodes:
    """Atrial runs with only one or two slow sinus beats between them."""
    rng = rhythm.rng
    focus_s = rng.uniform(0.42, 0.9)
    rhythm.sinus_rr_s = focus_s * rng.uniform(1.4, 2.8)
    run_length, variability = rng.uniform(1.5, 7), draw_log_uniform(0.003, 0.06, rng)
    sinus_length, max_delay = rng.uniform(1, 2.5), rng.uniform(1.1, 1.7)
    fixed_length = 0
    if rng.random() < 0.6:  # grouped as in second-degree block, from which only the P wave differs
        fixed_length, sinus_length, max_delay = int(rng.integers(0, 6)), 1, 1
        rhythm.sinus_rr_s = focus_s * rng.uniform(1.7, 2.7)
    while True:
        rhythm.add_sinus(int(rng.geometric(1 / sinus_length)), rng.uniform(0.95, max_delay))
        length = fixed_length or int(rng.geometric(1 / run_length))
        rhythm.add_run(
            Origin.ATRIAL, length, focus_s * rng.uniform(0.95, 1.12), focus_s, variability
        )
        yield


def _generate_svt(rhythm: Rhythm) -> Episodes:
    """SVT with an abrupt onset and offset, either of which may lie outside the strip."""
    rng = rhythm.rng
    rr_s, variability = rng.uniform(0.25, 0.52), rng.uniform(0.004, 0.02)
    rhythm.sinus_rr_s = max(rhythm.sinus_rr_s, 1.3 * rr_s)
    if rng.random() < 0.3:
        rhythm.add_run(Origin.ATRIAL, 2 * BLOCK_BEATS, rr_s, rr_s, variability)
    elif rng.random() < 0.6:
        rhythm.add_sinus(int(rng.integers(4, 40)))
    while True:
        rhythm.add_run(
            Origin.ATRIAL, int(rng.integers(20, BLOCK_BEATS)), 1.1 * rr_s, rr_s, variability
        )
        if Origin.VENTRICULAR in rhythm.shapes and rng.random() < 0.3:
            rhythm.origin[-int(rng.integers(3, 15))] = Origin.VENTRICULAR
        rhythm.add_sinus(int(rng.integers(4, 40)), rng.uniform(1, 1.6))
        yield


def _create_af_appender(
    rhythm: Rhythm, mean_s: float, min_refractory_spread: float
) -> Callable[[int], None]:
    """Return a function that appends `count` beats of one patient's fibrillation or flutter."""
    rng = rhythm.rng
    spread, flutter_probability = (
        rng.uniform(0.08, 0.31),
        rng.choice([0, 0.5, 1], p=[0.5, 0.17, 0.33]),
    )
    refractory_spread, has_v = (
        draw_log_uniform(min_refractory_spread, 0.4, rng),
        Origin.VENTRICULAR in rhythm.shapes,
    )
    ectopy, coupling_s = has_v * rng.choice([0, 0.05, 0.15]), min(rng.uniform(0.36, 0.6), mean_s)

    def append_af(count: int) -> None:
        level_s, is_flutter = (
            mean_s * np.exp(rng.normal(0, 0.08)),
            rng.random() < flutter_probability,
        )
        breaks = np.flatnonzero(rng.random(count) < ectopy)
        for index, part in enumerate(np.diff([0, *breaks, count])):
            if index:
                rhythm.add_run(
                    Origin.VENTRICULAR, rng.geometric(0.85), coupling_s, coupling_s, 0.05
                )
                rhythm.add_fibrillation(1, 1.2 * level_s, spread)
            if is_flutter:
                rhythm.add_flutter(part, level_s, refractory_spread)
            else:
                rhythm.add_fibrillation(part, level_s, spread)

    return append_af


def _generate_persistent_af(rhythm: Rhythm) -> Episodes:
    """Persistent AF or flutter."""
    # Flutter with a constant conduction ratio would cause false flutter in regular sinus rhythm.
    append_af = _create_af_appender(
        rhythm, draw_log_uniform(0.42, 1.35, rhythm.rng), min_refractory_spread=0.17
    )
    while True:
        append_af(int(rhythm.rng.geometric(1 / 40)))
        yield


def _generate_paroxysmal_af(rhythm: Rhythm) -> Episodes:
    """Bursts and episodes of AF, followed by a sinus pause and possibly junctional escapes."""
    rng = rhythm.rng
    mean_s = float(np.clip(rhythm.sinus_rr_s * rng.uniform(0.45, 0.95), 0.38, 0.95))
    append_af = _create_af_appender(rhythm, mean_s, min_refractory_spread=0.06)
    length, spacing = draw_log_uniform(4, 70, rng), draw_log_uniform(2, 50, rng)
    escape_probability, max_delay = rng.choice([0, 0.3, 0.9]), rng.uniform(1.1, 2.2)
    escape_length = draw_log_uniform(1.2, 10, rng)
    # The focus that triggers AF also causes single beats and short runs.
    triggers, fraction = (
        _generate_atrial_ectopy(rhythm, max_run_length=3),
        rng.choice([0, 0.5, 0.8]),
    )
    while True:
        while rng.random() < fraction:
            yield next(triggers)
        append_af(MIN_AF_BEATS - 1 + int(rng.geometric(1 / length)))
        delay = rng.uniform(1, max_delay)
        if rng.random() < escape_probability:
            slow_s = rhythm.sinus_rr_s * rng.uniform(1.1, 1.5)
            count = rng.geometric(1 / escape_length)
            rhythm.add_run(Origin.ESCAPE, count, slow_s * delay**0.5, slow_s, 0.05)
            delay = 1.0
        rhythm.add_sinus(int(rng.geometric(1 / spacing)), delay)
        yield


def _generate_ventricular_ectopy(rhythm: Rhythm) -> Episodes:
    """Single beats, bigeminy, fusion, and runs both fast and slow."""
    rng = rhythm.rng
    coupling, scatter = rng.uniform(0.45, 0.95), rng.choice([0, 0, 0.12])
    run_length = rng.choice([1, 1.5, 4, 20], p=[0.4, 0.25, 0.2, 0.15])
    spacing, resets = rng.choice([1, 1.2, 3, 12]), rng.random() < 0.15
    interpolated = coupling < 0.62 and rhythm.sinus_rr_s > 0.85 and rng.random() < 0.6
    while True:
        fraction = min(coupling * np.exp(rng.normal(0, scatter)), 0.95)
        first_s, delay = (
            rhythm.current_rr_s * fraction,
            rng.uniform(1, 1.25) if resets else 2 - fraction,
        )
        if fraction > 0.8 and rng.random() < 0.3:
            rhythm.add_impulse(Origin.FUSION, rhythm.current_rr_s * rng.uniform(0.93, 1))
            delay = 1.03
        elif interpolated and fraction < 0.62 and rng.random() < 0.8:
            rhythm.add_impulse(Origin.VENTRICULAR, first_s)
            # The next sinus beat has a short RR and a long PR interval, and is of class N.
            slowed_s = rng.uniform(0.02, 0.13)
            rhythm.add_impulse(Origin.SINUS, rhythm.current_rr_s - first_s + slowed_s, slowed_s)
            delay = 1 - slowed_s / rhythm.current_rr_s
        else:
            length = min(int(rng.geometric(1 / run_length)), 50)
            rhythm.add_run(
                Origin.VENTRICULAR, length, first_s, first_s * rng.uniform(0.7, 1.1), 0.03
            )
        rhythm.add_sinus(int(rng.geometric(1 / (spacing + run_length - 1))), delay)
        yield


def _generate_vt(rhythm: Rhythm) -> Episodes:
    """VT so long that the strip has few sinus beats, or none."""
    rng = rhythm.rng
    rr_s, variability = rng.uniform(0.3, 0.58), draw_log_uniform(0.001, 0.03, rng)
    rhythm.sinus_rr_s = max(rhythm.sinus_rr_s, 1.25 * rr_s)
    rhythm.add_sinus(int(rng.choice([0, 3, 15, 40])))
    while True:
        rhythm.add_run(Origin.VENTRICULAR, int(rng.integers(50, 130)), rr_s, rr_s, variability)
        rhythm.add_sinus(int(rng.choice([0, 10, 40])), rng.uniform(1, 1.6))
        yield


def _generate_bundle_branch_block(rhythm: Rhythm) -> Episodes:
    """Runs of wide beats that keep their P waves. The block may resolve at a lower rate."""
    rng = rhythm.rng
    narrow, wide = rng.choice([3, 15, 50], 2)
    slowed_by_av_block = rng.random() < 0.3
    while True:
        length = 1 + int(rng.geometric(1 / wide))
        rhythm.add_sinus(length)
        rhythm.origin[-length:] = [Origin.BUNDLE] * length
        for _ in range(rng.geometric(1 / narrow)):
            if slowed_by_av_block:
                rhythm.add_impulse(Origin.BLOCKED_SINUS, rhythm.current_rr_s)
            rhythm.add_sinus(1)
        yield


def _generate_demand_pacing(rhythm: Rhythm) -> Episodes:
    """A pacemaker that fires when no intrinsic beat occurs within its escape interval."""
    rng = rhythm.rng
    escape_s = 60 / rng.choice([50, 60, 60, 70, 70, 75, 80])
    intrinsic, variability = (Origin.AF, 0.2) if rng.random() < 0.5 else (Origin.SINUS, 0.025)
    ectopy = rng.choice([0, 0.03, 0.15]) * (Origin.VENTRICULAR in rhythm.shapes)
    level, drift = rng.uniform(-0.2, 0.2), 0.0
    while True:
        drift = 0.96 * drift + rng.normal(0, 0.035)
        intrinsic_s = escape_s * np.exp(level + drift + rng.normal(0, variability))
        if rng.random() < ectopy:
            rhythm.add_impulse(Origin.VENTRICULAR, rng.uniform(0.45, 0.65))
        elif intrinsic_s < 0.98 * escape_s:
            rhythm.add_impulse(intrinsic, intrinsic_s)
        else:
            rhythm.add_impulse(
                Origin.PACED if intrinsic_s > 1.03 * escape_s else Origin.PACED_FUSION, escape_s
            )
        yield
