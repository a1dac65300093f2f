"""Decoded samples, held in memory up to a limit and in an unlinked temporary file beyond it."""

import weakref
from bisect import bisect_left, bisect_right
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError
from ectopy.formats.assemble import BLOCK_SAMPLES
from ectopy.formats.signal import RawSignal
from ectopy.formats.timeline import Timeline

MAX_MEMORY_BYTES = 32 << 20


class SampleBuffer:
    """An append-only table of float32 rows. Each appended batch is stored column by column."""

    def __init__(self, column_count: int) -> None:
        self.column_count = column_count
        self._batch_edges = [0]
        self._file = SpooledTemporaryFile(MAX_MEMORY_BYTES)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    @property
    def row_count(self) -> int:
        return self._batch_edges[-1]

    def append_rows(self, samples: Floats) -> None:
        """Append float32 `samples`, shape (rows, column_count)."""
        try:
            for column in samples.T:
                self._file.write(np.ascontiguousarray(column).data)
        except OSError as error:
            raise EctopyError(
                f"its samples cannot be written to a temporary file ({error.strerror}). "
                "Set TMPDIR to a directory with more free space."
            ) from error
        self._batch_edges.append(self.row_count + len(samples))

    def fill(self, out: Floats, start: int) -> None:
        edges, stop = self._batch_edges, start + len(out)
        for batch in range(bisect_right(edges, start) - 1, bisect_left(edges, stop)):
            batch_start, length = edges[batch], edges[batch + 1] - edges[batch]
            first, last = max(start, batch_start), min(stop, batch_start + length)
            for column, target in enumerate(out[first - start : last - start].T):
                position = batch_start * self.column_count + column * length + first - batch_start
                with self._lock:
                    self._file.seek(position * out.itemsize)
                    self._file.readinto(target.data)


def buffer_signal(signal: RawSignal) -> RawSignal:
    """Return a copy of `signal` that no longer reads its files. Gaps use no space."""
    spans = signal.get_present_spans()
    buffer = SampleBuffer(len(signal.channels))
    block = np.empty((BLOCK_SAMPLES, len(signal.channels)), np.float32, order="F")
    for start, stop in spans.tolist():
        for first in range(start, stop, BLOCK_SAMPLES):
            rows = block[: stop - first]
            signal.fill(rows, first)
            buffer.append_rows(rows)
    lengths = spans[:, 1] - spans[:, 0]
    timeline = Timeline.from_rows(buffer.fill, np.cumsum(lengths) - lengths, lengths, spans[:, 0])
    return replace(signal, fill=timeline.fill)
