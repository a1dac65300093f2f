"""Regroup beats that arrive in parts into the classifier's overlapping pages."""

from collections.abc import Iterator
from typing import TypeAlias

from ectopy.beats.features import MARGIN_BEATS, PAGE_BEATS
from ectopy.beats.windows import BeatWindows
from ectopy.core.arrays import concatenate_fields

Page: TypeAlias = tuple[BeatWindows, slice]
"""A page, and the beats of it that it labels. The others are context."""


class Paginator:
    """Yield pages that label every beat once, and that do not depend on how the input is split."""

    def __init__(self) -> None:
        self._buffer: BeatWindows | None = None
        self._labeled_count = 0

    def push_windows(self, windows: BeatWindows) -> Iterator[Page]:
        """Append `windows`, and yield each page that is complete."""
        buffer = windows if self._buffer is None else concatenate_fields([self._buffer, windows])
        while len(buffer) > (start := max(self._labeled_count - MARGIN_BEATS, 0)) + PAGE_BEATS:
            # The page stays in the buffer, so that the last page can be as long as the others.
            buffer = buffer[start:]
            yield buffer[:PAGE_BEATS], slice(self._labeled_count - start, PAGE_BEATS - MARGIN_BEATS)
            self._labeled_count = PAGE_BEATS - MARGIN_BEATS
        self._buffer = buffer

    def flush_pages(self) -> Iterator[Page]:
        """Yield the last page, unless there were no beats."""
        if self._buffer:
            start = max(len(self._buffer) - PAGE_BEATS, 0)
            yield self._buffer[start:], slice(self._labeled_count - start, None)
