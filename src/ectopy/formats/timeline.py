"""Stored segments of signal, positioned at their true times with NaN between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.spans import merge_spans
from ectopy.core.wording import format_count
from ectopy.formats.signal import Channel, FillFunction, RawSignal, ReadRequest

# Separates segments whose relative time is unknown, so that no RR interval spans both.
UNKNOWN_GAP_S = 1.0


@dataclass(frozen=True)
class Timeline:
    """Sorted, disjoint segments: segment i covers samples `starts[i]` to `stops[i]`."""

    starts: Ints
    stops: Ints
    fill_segment: Callable[[int, Floats, int], None]  # (segment, out, index within the segment)

    @classmethod
    def from_rows(cls, fill: FillFunction, rows: Ints, lengths: Ints, starts: Ints) -> "Timeline":
        """Build segments of one stored signal: `lengths[i]` rows from `rows[i]`, at `starts[i]`."""

        def fill_segment(segment: int, out: Floats, offset: int) -> None:
            fill(out, int(rows[segment]) + offset)

        return cls(starts, starts + lengths, fill_segment)

    def fill(self, out: Floats, start: int) -> None:
        stop = start + len(out)
        first_segment = self.stops.searchsorted(start, "right")
        filled = start
        for segment in range(first_segment, self.starts.searchsorted(stop)):
            segment_start = int(self.starts[segment])
            first, last = max(segment_start, start), min(int(self.stops[segment]), stop)
            if first < last:
                out[filled - start : first - start] = np.nan
                self.fill_segment(segment, out[first - start : last - start], first - segment_start)
                filled = last
        out[filled - start :] = np.nan

    def build_signal(
        self,
        channels: Sequence[Channel],
        fs: float | None,
        start: datetime | time | None,
        request: ReadRequest,
    ) -> RawSignal:
        """Return the timeline as a signal, and report its gaps."""
        spans = merge_spans(np.column_stack([self.starts, self.stops]))
        report_gaps(spans, fs, request)
        return RawSignal(channels, int(self.stops[-1]), fs, self.fill, start, present_spans=spans)


def report_gaps(present_spans: Ints, fs: float | None, request: ReadRequest) -> None:
    """Add an assumption with the number and total duration of the gaps, if there are any."""
    gaps = present_spans[:, 0] - np.r_[0, present_spans[:-1, 1]]
    if (count := int(np.count_nonzero(gaps))) and (fs := request.fs or fs):
        request.add_assumption(
            f"The recording has {format_count(count, 'gap')} of {gaps.sum() / fs:.6g} s in total; "
            "true time is kept."
        )
