"""Measure the intervals of every minute, and keep them true to a reviewer's edits."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints, concatenate_fields
from ectopy.core.beats import Beats
from ectopy.core.events import Event, get_event_spans
from ectopy.core.recording import Recording
from ectopy.core.spans import is_inside, merge_spans
from ectopy.core.threads import create_thread_pool, map_lazily
from ectopy.core.waves import Cause, IntervalTable, MedianBeats, Waves
from ectopy.models import Model, load_bundled_model
from ectopy.waves.delineation import remove_p_waves
from ectopy.waves.median_beats import MIN_BEAT_COUNT, measure_median_beats
from ectopy.waves.selection import (
    assign_minutes,
    compute_mean_rr_ms,
    compute_minute_edges,
    find_eligible_beats,
    select_median_beats,
)

MAX_BATCH_VALUES = 2_000_000  # Of samples in a batch of minutes.
# A median beat stands while this fraction of its beats keeps the minute's dominant label.
MIN_KEPT_FRACTION = 2 / 3
AF_KINDS = ("af", "af_burst", "flutter")
DISSOCIATED_KINDS = ("av_block_3", "vt", "idioventricular")


def measure_intervals(
    recording: Recording,
    beats: Beats,
    start_s: float,
    model: Model,
    is_usable: Bools,
    thread_count: int = 1,
) -> IntervalTable:
    """Measure the median beat of each minute from `start_s`. `update_intervals` completes it.

    `is_usable` is (beats, leads): whether each beat is readable in each lead.
    """
    edges_s = compute_minute_edges(start_s, recording.duration_s)
    rows = select_median_beats(beats, edges_s)
    medians = _measure_rows(recording, beats, rows, model, is_usable, thread_count)
    unset = np.zeros(len(rows), bool)
    return IntervalTable(
        recording.leads, edges_s, np.full(len(rows), np.nan), unset, unset, medians
    )


def update_intervals(
    table: IntervalTable,
    beats: Beats,
    events: Sequence[Event],
    recording: Recording | None,
) -> IntervalTable:
    """Return `table` for the current beats and events.

    A minute whose median beat no longer stands is measured again, with the bundled model.
    Without `recording` it becomes unmeasured instead.
    """
    edges_s, medians = table.edges_s, table.medians
    eligible = find_eligible_beats(beats, edges_s)
    eligible_count = np.bincount(assign_minutes(beats, edges_s)[eligible], minlength=len(table))
    used_count = (medians.beat_samples >= 0).sum(axis=1)
    kept_count = _is_member(medians.beat_samples, beats.sample[eligible]).sum(axis=1)
    is_stale = kept_count < MIN_KEPT_FRACTION * used_count
    is_stale |= (used_count < MIN_BEAT_COUNT) & (eligible_count >= MIN_BEAT_COUNT)
    if is_stale.any():
        if recording:
            rows = select_median_beats(beats, edges_s)[is_stale]
            is_usable = np.ones((len(beats), len(table.leads)), bool)
            update = _measure_rows(
                recording, beats, rows, load_bundled_model("waves"), is_usable, 1
            )
        else:
            update = None
        medians = _replace_rows(medians, is_stale, update)

    def is_mostly_inside(kinds: Sequence[str]) -> Bools:
        spans_s = merge_spans(get_event_spans(events, *kinds))
        inside_count = is_inside(medians.beat_samples / beats.fs, spans_s).sum(axis=1)
        return np.asarray(2 * inside_count > (medians.beat_samples >= 0).sum(axis=1))

    return replace(
        table,
        rr_ms=compute_mean_rr_ms(beats, edges_s),
        is_af=is_mostly_inside(AF_KINDS),
        is_dissociated=is_mostly_inside(DISSOCIATED_KINDS),
        medians=medians,
    )


def update_waves(waves: Waves, beats: Beats, events: Sequence[Event]) -> Waves:
    """Return a row for each of `beats`, empty for a new beat, and without P waves in AF."""
    rows = np.where(
        _is_member(beats.sample, waves.sample), waves.sample.searchsorted(beats.sample), -1
    )
    boundaries_s: Floats = np.pad(waves.boundaries_s, [(0, 1), (0, 0)], constant_values=np.nan)
    is_af = is_inside(beats.time_s, merge_spans(get_event_spans(events, *AF_KINDS)))
    return remove_p_waves(Waves(beats.sample, boundaries_s[rows]), is_af)


def _is_member(values: Ints, sorted_values: Ints) -> Bools:
    return np.asarray(
        sorted_values.searchsorted(values, "right") > sorted_values.searchsorted(values)
    )


def _measure_rows(
    recording: Recording,
    beats: Beats,
    rows: Ints,
    model: Model,
    is_usable: Bools,
    thread_count: int,
) -> MedianBeats:
    """Measure the median beats of (minutes, beats) indices, padded with -1."""
    beat_samples = np.append(beats.sample, -1)[rows]
    usable = np.pad(is_usable, [(0, 1), (0, 0)])[rows]
    step = max(int(MAX_BATCH_VALUES / (60 * recording.fs * len(recording.leads))), 1)
    batches = [slice(start, start + step) for start in range(0, len(rows), step)]
    with create_thread_pool(min(thread_count, len(batches))) as pool:
        parts = map_lazily(
            pool,
            lambda batch: measure_median_beats(
                recording, beat_samples[batch], usable[batch], model
            ),
            batches,
            thread_count,
        )
        return concatenate_fields(list(parts))


def _replace_rows(
    medians: MedianBeats, is_replaced: Bools, update: MedianBeats | None
) -> MedianBeats:
    """Return a copy with the rows of `is_replaced` from `update`, or unmeasured without one."""
    empty = {"beat_samples": -1, "causes": Cause.EDITED}
    columns = {field.name: getattr(medians, field.name).copy() for field in fields(medians)}
    for name, column in columns.items():
        column[is_replaced] = getattr(update, name) if update else empty.get(name, np.nan)
    return MedianBeats(**columns)
