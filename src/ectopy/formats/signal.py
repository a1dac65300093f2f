"""The input and the output of a format's reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import TypeAlias

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.recording import DeviceMeasurements

# Writes the samples from an index onward into a float32 (time, channels) array whose columns
# are contiguous. Must be thread-safe.
FillFunction: TypeAlias = Callable[[Floats, int], None]


@dataclass(frozen=True)
class ReadRequest:
    """The user's options, and the assumptions recorded while reading."""

    fs: float | None = None
    leads: Sequence[str] | None = None
    unit: str | None = None
    assumptions: list[str] = field(default_factory=list)

    def add_assumption(self, sentence: str) -> None:
        if sentence not in self.assumptions:
            self.assumptions.append(sentence)

    def report_truncation(self, declared_count: int, stored_count: int) -> None:
        """Add an assumption if a header declares more samples than the file stores."""
        if declared_count > stored_count:
            self.add_assumption(
                f"The file is truncated: it holds {stored_count:,} of the {declared_count:,} "
                "samples that its header declares."
            )


@dataclass(frozen=True)
class Channel:
    """A channel as the file describes it. `name` and `unit` are empty if the file omits them."""

    name: str
    unit: str = ""
    fs: float | None = None
    is_ecg: bool = False  # established by the format or the user, regardless of `name`
    is_non_ecg: bool = False
    alias: str = ""  # matched by `leads`, but never output: it may be personal data


@dataclass(frozen=True)
class RawSignal:
    """The selected channels, in the file's units."""

    channels: Sequence[Channel]
    sample_count: int
    fs: float | None
    fill: FillFunction
    start: datetime | time | None = None
    may_be_padded: bool = False
    present_spans: Ints | None = None  # None if the file has no gaps
    default_unit: str | None = None  # the format's convention, for channels without a unit
    device_measurements: DeviceMeasurements | None = None

    def get_present_spans(self) -> Ints:
        spans = self.present_spans
        return np.array([[0, self.sample_count]]) if spans is None else spans

    def read_samples(self, start: int, stop: int) -> Floats:
        samples = np.empty((stop - start, len(self.channels)), np.float32, order="F")
        self.fill(samples, start)
        return samples
