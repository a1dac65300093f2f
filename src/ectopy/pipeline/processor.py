"""The incremental processor that `analyze` and `Stream` share: chunks in, classified beats out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ectopy.beats.classification import ClassifiedBeats, classify_beats
from ectopy.beats.paging import Page, Paginator
from ectopy.core.arrays import Floats, Ints
from ectopy.core.growing_table import GrowingTable
from ectopy.core.recording import Recording
from ectopy.core.spans import merge_spans
from ectopy.core.threads import create_thread_pool, map_lazily
from ectopy.pipeline.chunks import MARGIN_S, process_chunk
from ectopy.pipeline.model_set import ModelSet
from ectopy.rhythm.evidence import RhythmEvidence

# Chunk lengths are whole minutes, so that all chunks share one grid of blocks.
MIN_CHUNK_S, MAX_CHUNK_S = 120, 1800
MAX_CHUNK_VALUES = 8_000_000  # Shortens the chunks of many leads at a high rate.
PENDING_PAGES_PER_THREAD = 8


@dataclass(frozen=True)
class ProcessedSignal:
    """The chunks' results, joined. The attributes are those of `ChunkResult`."""

    beats: ClassifiedBeats
    defects: Ints
    vf_s: Floats
    evidence: RhythmEvidence
    bridged_gap_count: int


class ChunkProcessor:
    """Process a recording chunk by chunk, as far as its samples reach.

    The result depends neither on the number of calls nor on `thread_count`. `progress` is called
    with the fraction of the recording that is done.
    """

    def __init__(
        self,
        models: ModelSet,
        thread_count: int = 1,
        progress: Callable[[float], object] = lambda fraction: None,
    ) -> None:
        self._models = models.load_chunk_models()
        self.thread_count, self._progress = thread_count, progress
        self._next_start_s = 0
        self._paginator = Paginator()
        self._beats = GrowingTable[ClassifiedBeats]()
        self._defects: list[Ints] = []
        self._vf_s: list[Floats] = []
        self._evidence = GrowingTable[RhythmEvidence]()
        self._bridged_gap_count = 0

    def process_ready_chunks(self, recording: Recording) -> None:
        """Process the new chunks of a growing `recording` that later samples cannot change."""
        last_start_s = recording.duration_s - MARGIN_S - _compute_chunk_s(recording)
        self._process_chunks(recording, math.floor(last_start_s), is_final=False)

    def finish_recording(self, recording: Recording) -> ProcessedSignal:
        """Process the remaining chunks of the complete `recording`, and join all results."""
        self._process_chunks(recording, math.ceil(recording.duration_s), is_final=True)
        beats, evidence = self._beats.take_table(), self._evidence.take_table()
        assert evidence is not None  # A recording has at least one chunk.
        return ProcessedSignal(
            beats or ClassifiedBeats.join_parts([]),
            np.concatenate(self._defects, axis=1),
            merge_spans(np.concatenate(self._vf_s)),
            evidence,
            self._bridged_gap_count,
        )

    def _process_chunks(self, recording: Recording, stop_s: int, *, is_final: bool) -> None:
        """Process the chunks that start before `stop_s`."""
        chunk_s = _compute_chunk_s(recording)
        starts_s = range(self._next_start_s, stop_s, chunk_s)
        thread_count = self.thread_count if len(starts_s) > 1 else 1
        with create_thread_pool(thread_count) as pool:

            def iterate_pages() -> Iterator[Page]:
                for chunk in map_lazily(
                    pool,
                    lambda start_s: process_chunk(
                        recording, start_s, start_s + chunk_s, self._models
                    ),
                    starts_s,
                    thread_count,
                ):
                    self._defects.append(chunk.defects)
                    self._vf_s.append(chunk.vf_s)
                    self._evidence.append_rows(chunk.evidence)
                    self._bridged_gap_count += chunk.bridged_gap_count
                    self._next_start_s += chunk_s
                    self._progress(min(self._next_start_s / recording.duration_s, 1))
                    yield from self._paginator.push_windows(chunk.windows)
                if is_final:
                    yield from self._paginator.flush_pages()

            for beats in map_lazily(
                pool,
                lambda page: classify_beats(*page, self._models["beats"]),
                iterate_pages(),
                PENDING_PAGES_PER_THREAD * thread_count,
            ):
                self._beats.append_rows(beats)


def _compute_chunk_s(recording: Recording) -> int:
    affordable_s = MAX_CHUNK_VALUES / (recording.fs * len(recording.leads))
    return min(max(int(affordable_s) // 60 * 60, MIN_CHUNK_S), MAX_CHUNK_S)
