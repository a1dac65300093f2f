"""Synthetic local changes at known positions, as a substitute for annotated ones.

They are independent of the lesions that the shipped detector trains on: they are simple shapes,
added to the raw signal of a few leads, in one beat or in every beat.
"""

from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Bools, Floats

_LEAD_GROUPS = ([1, 2, 5], [0, 4], [6, 7], [7, 8, 9], [10, 11])
# Each change's span, in seconds from the QRS.
SPANS_S = {
    "ST shift": (0.06, 0.22),
    "inverted T": (0.14, 0.38),
    "QRS gain": (-0.05, 0.05),
    "extra wave": (-0.24, -0.1),
}
CHANGED_MV = 0.05


@dataclass(frozen=True)
class EditedSignal:
    """`changed` marks the points of `samples` that moved by `CHANGED_MV` or more."""

    samples: Floats
    changed: Bools
    kind: str
    every_beat: bool


def apply_synthetic_edit(
    samples: Floats, fs: float, beat_s: Floats, rng: np.random.Generator
) -> EditedSignal:
    """Apply one random change to (time, 12) `samples` in mV, whose QRS times are `beat_s`."""
    kind = list(SPANS_S)[rng.integers(len(SPANS_S))]
    leads = _LEAD_GROUPS[rng.integers(len(_LEAD_GROUPS))]
    every_beat = bool(rng.integers(2))
    height_mv = rng.choice([-1, 1]) * rng.uniform(0.15, 0.4)
    gain = rng.choice([0.2, 2.2])
    spans = np.rint((beat_s[:, None] + SPANS_S[kind]) * fs).astype(int)
    spans = spans[(spans[:, 0] >= 0) & (spans[:, 1] <= len(samples))]
    change = np.zeros_like(samples)
    for start, stop in spans if every_beat else rng.permutation(spans)[:1]:
        segment = samples[start:stop, leads]
        wave = segment - np.linspace(segment[0], segment[-1], len(segment))
        arch = np.sin(np.linspace(0, np.pi, len(segment)))[:, None]
        change[start:stop, leads] = {
            "ST shift": height_mv * np.minimum(2 * arch, 1),
            "inverted T": -2 * wave,
            "QRS gain": (gain - 1) * wave,
            "extra wave": height_mv * arch**2,
        }[kind]
    return EditedSignal(samples + change, np.abs(change) >= CHANGED_MV, kind, every_beat)
