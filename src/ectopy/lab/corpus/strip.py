"""A segment of ECG with its beat labels."""

from dataclasses import dataclass, field, replace

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import CLASSES
from ectopy.core.spans import create_empty_spans
from ectopy.quality.preprocessing import PreprocessedChunk, preprocess_chunk

FS = 100
UNKNOWN = -1
N, S, V, F, Q = range(len(CLASSES))


@dataclass(frozen=True)
class Strip:
    """`signal` is (leads, time) at `FS`; `time_s`, `label` and `af` have one value per beat.

    `label` indexes `CLASSES` and `af` is 0 or 1; either may be `UNKNOWN`. Beats are not marked in
    the `unmarked` spans, and some lead may be unreadable in the `noisy` ones.
    """

    name: str
    signal: Floats
    time_s: Floats
    label: Ints
    af: Ints
    unmarked: Floats = field(default_factory=create_empty_spans)
    noisy: Floats = field(default_factory=create_empty_spans)

    @property
    def duration_s(self) -> float:
        return float(self.signal.shape[1] / FS)

    def crop_time(self, start_s: float, duration_s: float) -> "Strip":
        """Return the given time range, with times relative to its start."""
        first = round(start_s * FS)
        start_s = first / FS
        beats = slice(*np.searchsorted(self.time_s, [start_s, start_s + duration_s]))
        return Strip(
            self.name,
            self.signal[:, first : first + round(duration_s * FS)].astype(np.float32),
            self.time_s[beats] - start_s,
            self.label[beats],
            self.af[beats],
            self.unmarked - start_s,
            self.noisy - start_s,
        )

    def draw_excerpt(self, duration_s: float, rng: np.random.Generator) -> "Strip":
        return self.crop_time(rng.uniform(0, max(self.duration_s - duration_s, 0)), duration_s)

    def replace_signal(self, signal: Floats) -> "Strip":
        return replace(self, signal=signal)

    def preprocess_signal(self, speed: float = 1.0) -> PreprocessedChunk:
        """Return the preprocessed signal, played `speed` times as fast."""
        return preprocess_chunk(self.signal.T, FS * speed)
