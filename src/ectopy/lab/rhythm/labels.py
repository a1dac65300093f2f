"""Partial rhythm labels: each is the set of classes that would be correct, one bit a class."""

from dataclasses import dataclass, replace

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.lab.corpus.strip import FS, UNKNOWN, Strip
from ectopy.quality.defects import CELLS_PER_S
from ectopy.rhythm.classes import RhythmClass

OTHER, FIBRILLATION, FLUTTER, SVT, VENTRICULAR, VF = (1 << each for each in list(RhythmClass)[:6])
TWO_TO_ONE, WENCKEBACH, MOBITZ_2, COMPLETE_BLOCK, ASYSTOLE, NOISE = (
    1 << each for each in list(RhythmClass)[6:]
)
ANY = (1 << len(RhythmClass)) - 1
CONDUCTED = OTHER | FIBRILLATION | FLUTTER | SVT
SECOND_DEGREE = TWO_TO_ONE | WENCKEBACH | MOBITZ_2
AV_BLOCK = SECOND_DEGREE | COMPLETE_BLOCK
NO_FOLD = -1
SAMPLES_PER_CELL = FS // CELLS_PER_S


@dataclass(frozen=True)
class RhythmStrip:
    """A strip with a rhythm label for each quarter second.

    Attributes
    ----------
    allowed
        (cells,): the bit set of the classes that would be correct.
    wide
        (cells,): 1 where the QRS lasts 120 ms or more, 0 where it does not, else `UNKNOWN`.
    fold
        The cross-validation fold, or `NO_FOLD` if every network may train on the strip.
    required
        The bit set of which one class must occur somewhere in the strip, or 0.
    p_wave_s, p_amplitude
        The times of the P waves and each lead's peak-to-peak P amplitude, where known.
    """

    strip: Strip
    allowed: Ints
    wide: Ints
    fold: int = NO_FOLD
    required: int = 0
    p_wave_s: Floats | None = None
    p_amplitude: Floats | None = None

    def crop_time(self, start_s: float, duration_s: float) -> "RhythmStrip":
        """Return `duration_s` from `start_s`, which is moved onto a cell edge inside the strip."""
        count = int(np.ceil(duration_s * CELLS_PER_S))
        first = max(min(round(start_s * CELLS_PER_S), len(self.allowed) - count), 0)
        return replace(
            self,
            strip=self.strip.crop_time(first / CELLS_PER_S, count / CELLS_PER_S),
            allowed=self.allowed[first : first + count].copy(),
            wide=self.wide[first : first + count].copy(),
        )


def compute_cell_times(strip: Strip) -> Floats:
    """Return the center of each whole quarter second of `strip`, in seconds."""
    return (np.arange(strip.signal.shape[1] // SAMPLES_PER_CELL) + 0.5) / CELLS_PER_S


def label_uniformly(
    strip: Strip, allowed: int, wide: int = UNKNOWN, fold: int = NO_FOLD
) -> RhythmStrip:
    """Return `strip` with one label throughout."""
    count = len(compute_cell_times(strip))
    return RhythmStrip(
        strip, np.full(count, allowed, np.int16), np.full(count, wide, np.int8), fold
    )


def build_unmarked_strip(name: str, signal: Floats) -> Strip:
    """Return a strip of (leads, time) `signal` whose beat positions are unknown."""
    no_labels = np.empty(0, np.int64)
    return Strip(name, signal, np.empty(0), no_labels, no_labels, np.array([[-1, np.inf]]))


def select_cells(start_s: float, end_s: float) -> slice:
    """Return the cells whose centers lie from `start_s` to `end_s`."""
    return slice(max(round(start_s * CELLS_PER_S), 0), max(round(end_s * CELLS_PER_S), 0))
