"""A synthetic rhythm: the time and the origin of each impulse, without waveforms."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np

from ectopy.lab.corpus.flutter import Flutter
from ectopy.lab.corpus.noise import draw_log_uniform

MIN_RR_S = 0.25


class Origin(IntEnum):
    """The source of an impulse, and how it is conducted."""

    SINUS = auto()
    ATRIAL = auto()
    ESCAPE = auto()  # late and supraventricular, so of class N
    VENTRICULAR = auto()
    FUSION = auto()
    ABERRANT = auto()  # atrial, while a bundle branch is still refractory
    BUNDLE = auto()  # a sinus beat during intermittent bundle branch block
    PACED = auto()
    PACED_FUSION = auto()
    AF = auto()
    ABERRANT_AF = auto()  # a short interval after a long one in AF (Ashman), of class N
    FLUTTER = auto()
    BLOCKED_SINUS = auto()  # a P wave with no QRS
    BLOCKED_ATRIAL = auto()


@dataclass
class Rhythm:
    """A sequence of impulses, to which scenarios append. Each list has one value per impulse.

    `rr_s` is the interval since the previous impulse, and `extra_pr_s` the PR interval's difference
    from the patient's normal one.
    """

    rng: np.random.Generator
    sinus_rr_s: float
    shapes: Collection[Origin]  # of VENTRICULAR, BUNDLE and PACED, those that have a waveform
    origin: list[Origin] = field(default_factory=list)
    rr_s: list[float] = field(default_factory=list)
    extra_pr_s: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        rng = self.rng
        self._respiratory_depth = (
            rng.uniform(0, 0.22) if rng.random() < 0.3 else rng.uniform(0, 0.04)
        )
        self._respiratory_depth *= min(self.sinus_rr_s / 0.8, 1) ** 3  # less variable at high rates
        self._beats_per_breath = rng.uniform(3, 9)
        self._jitter = draw_log_uniform(0.003, 0.03, rng) + self._respiratory_depth / 5
        self._drift_rate = draw_log_uniform(0.002, 0.03, rng)
        self._drift = 0.0
        self._av_decrement = rng.uniform(0, 0.5) * (rng.random() < 0.5)
        self._escape_pr_s = -rng.uniform(0, 0.28)
        self._escape_pr_scatter_s = rng.choice([0, 0.05])
        # In complete block, the interval of the P waves, which are unrelated to the impulses.
        self.dissociated_pp_s: float | None = None
        self.flutter = Flutter.draw_parameters(rng)

    def __len__(self) -> int:
        return len(self.rr_s)

    @property
    def current_rr_s(self) -> float:
        """The sinus interval, with its current drift."""
        return float(self.sinus_rr_s * np.exp(self._drift))

    def add_sinus(self, count: int, first_delay: float = 1.0) -> None:
        """Append `count` sinus beats. `first_delay` multiplies the first one's interval."""
        for step, (jitter, drift_step) in enumerate(self.rng.normal(size=(count, 2)).tolist()):
            self._drift = 0.97 * self._drift + self._drift_rate * drift_step
            respiration = self._respiratory_depth * np.sin(
                2 * np.pi * len(self) / self._beats_per_breath
            )
            rr_s = self.current_rr_s * np.exp(respiration + self._jitter * jitter)
            self.add_impulse(Origin.SINUS, rr_s * (1 if step else first_delay))

    def add_run(
        self, origin: Origin, count: int, first_rr_s: float, rr_s: float, variability: float
    ) -> None:
        """Append `count` impulses. `variability` is the SD of their log intervals."""
        for step, jitter in enumerate(self.rng.normal(0, variability, count).tolist()):
            self.add_impulse(origin, (rr_s if step else first_rr_s) * np.exp(jitter))

    def add_fibrillation(self, count: int, mean_s: float, spread: float) -> None:
        """Append AF beats, whose log intervals are gamma-distributed with SD `spread`."""
        for jitter in self.rng.gamma(5, spread / np.sqrt(5), count).tolist():
            self.add_impulse(Origin.AF, max(mean_s * np.exp(jitter - spread * np.sqrt(5)), 0.29))

    def add_flutter(self, count: int, mean_s: float, spread: float) -> None:
        """Append flutter beats. `spread` is the SD of the AV node's log refractory period."""
        for rr_s, delay_s in self.flutter.generate_beats(count, 0.65 * mean_s, spread, self.rng):
            self.add_impulse(Origin.FLUTTER, rr_s, delay_s)

    def add_impulse(self, origin: Origin, rr_s: float, extra_pr_s: float = 0.0) -> None:
        """Append one impulse. Ectopic and escape origins set their own `extra_pr_s`."""
        rr_s = max(float(rr_s), MIN_RR_S)
        if origin in (Origin.ATRIAL, Origin.ABERRANT):  # decremental conduction in the AV node
            extra_pr_s = self._av_decrement * max(0.6 - rr_s, 0)
        elif origin == Origin.ESCAPE:  # the P wave is just before, in or after the QRS
            extra_pr_s = min(self.rng.normal(self._escape_pr_s, self._escape_pr_scatter_s), 0)
        elif origin in (Origin.VENTRICULAR, Origin.FUSION):  # the sinus node is not reset
            extra_pr_s = min(rr_s - self.current_rr_s, 0)
        self.origin.append(origin)
        self.rr_s.append(rr_s)
        self.extra_pr_s.append(extra_pr_s)
