"""An anomaly model's result for one window."""

from dataclasses import dataclass

from ectopy.core.arrays import Floats

MAP_FS = 100


@dataclass(frozen=True)
class BeatComparison:
    """The median beat and the mean of its nearest normal beats: (time, 12) in mV at 200 Hz."""

    beat: Floats
    normal: Floats


@dataclass(frozen=True)
class WindowScore:
    """Higher values are more abnormal. `map` is (time, 12) at `MAP_FS`."""

    score: float
    map: Floats
    comparison: BeatComparison | None = None
