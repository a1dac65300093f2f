"""Atrial flutter: which of its waves the AV node conducts, and with what delay."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ectopy.lab.corpus.noise import draw_log_uniform

RECOVERY_S = 0.12


@dataclass(frozen=True)
class Flutter:
    """One patient's flutter. A recovered node conducts faster, which gives Wenckebach grouping."""

    cycle_s: float
    variability: float  # of the cycle: none in macro-reentry, some in focal tachycardia
    max_delay_s: float
    waves_per_attempt: int  # 2 if the upper AV node blocks every second wave

    @staticmethod
    def draw_parameters(rng: np.random.Generator) -> "Flutter":
        """Return a flutter with random parameters."""
        return Flutter(
            cycle_s=rng.uniform(0.16, 0.3),
            variability=draw_log_uniform(0.002, 0.12, rng),
            max_delay_s=rng.uniform(0.02, 0.18),
            waves_per_attempt=1 + (rng.random() < 0.2),
        )

    def generate_beats(
        self, count: int, refractory_s: float, refractory_spread: float, rng: np.random.Generator
    ) -> Iterator[tuple[float, float]]:
        """Yield each beat's RR interval and its additional conduction delay, in seconds."""
        delay_s = 0.0
        for _ in range(count):
            recovery_s, required_s = (
                -delay_s,
                refractory_s * np.exp(rng.normal(0, refractory_spread)),
            )
            while recovery_s < max(required_s, 0.2):
                recovery_s += (
                    self.waves_per_attempt * self.cycle_s * np.exp(rng.normal(0, self.variability))
                )
            delay_s = self.max_delay_s * np.exp((required_s - recovery_s) / RECOVERY_S)
            yield recovery_s + delay_s, delay_s
