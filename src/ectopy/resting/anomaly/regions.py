"""Describe the anomaly map in words, with one event for all the repeats of a region."""

from collections.abc import Iterator

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.events import Event
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.standard_leads import format_leads
from ectopy.core.wording import format_count, format_list
from ectopy.resting.anomaly.detector import find_beat_starts
from ectopy.resting.anomaly.window_score import MAP_FS
from ectopy.resting.windows import WINDOW_S

PART_NAMES = ("P-PR", "QRS", "ST-T")
# A mark is isolated if it exceeds this multiple of the median over beats of its part and lead.
ISOLATED_RATIO = 3.0


def find_regions(points: Floats, threshold: float, qrs_spans_s: Floats) -> list[tuple[str, Event]]:
    """Return each region of the map that reaches `threshold`, in words and as an event.

    The regions are in descending order of their count of marked points.

    Parameters
    ----------
    points
        The map, (time, 12) at `MAP_FS`, with NaN where nothing was scored.
    qrs_spans_s
        (beats, 2): the onset and offset of each QRS, in time order. There are at least two.
    """
    is_point_marked = points >= threshold
    if not is_point_marked.any():
        return []
    edges = _find_part_edges(qrs_spans_s * MAP_FS, len(points))
    lengths = np.diff(edges, append=len(points))
    peaks = np.maximum.reduceat(np.fmax(points, 0), edges) * (lengths > 0)[:, None]
    peaks = peaks.reshape(-1, len(PART_NAMES), len(STANDARD_LEADS))
    groups = _group_marks(peaks, threshold, edges[:: len(PART_NAMES)] / MAP_FS)
    regions = []
    for cause, selected in groups:
        leads = [STANDARD_LEADS[index] for index in np.flatnonzero(selected.any(axis=(0, 1)))]
        parts = [PART_NAMES[index] for index in np.flatnonzero(selected.any(axis=(0, 2)))]
        words = f"{format_leads(leads)}, {format_list(parts)}"
        if cause == "isolated":
            words += f", in {format_count(int(selected.any(axis=(1, 2)).sum()), 'beat')}"
        in_region = is_point_marked & selected.reshape(len(edges), -1).repeat(lengths, axis=0)
        first, last = np.flatnonzero(in_region.any(axis=1))[[0, -1]].tolist()
        reason = f"Unlike normal ECGs: {words}; the map reaches {peaks[selected].max():.1f}."
        event = Event("anomaly", first / MAP_FS, (last + 1) / MAP_FS, reason, cause)
        regions.append((int(in_region.sum()), words, event))
    return [(words, event) for _, words, event in sorted(regions, key=lambda region: -region[0])]


def _find_part_edges(qrs_spans: Floats, point_count: int) -> Ints:
    """Return the first map index of each part of each beat, and of one more beat at either end."""
    rr = np.median(np.diff(qrs_spans[:, 0]))
    spans = np.vstack([qrs_spans[0] - rr, qrs_spans, qrs_spans[-1] + rr])
    beat_starts = np.append(0, find_beat_starts(spans.mean(axis=1), MAP_FS))
    edges = np.maximum.accumulate(np.column_stack([beat_starts, spans]).ravel())
    return edges.round().astype(np.intp).clip(0, point_count - 1)


def _group_marks(peaks: Floats, threshold: float, beat_s: Floats) -> Iterator[tuple[str, Bools]]:
    """Yield the cause and the mask of each region in `peaks`, which is (beats, parts, 12)."""
    is_marked = peaks >= threshold
    is_isolated = is_marked & (peaks > ISOLATED_RATIO * np.sort(peaks, axis=0)[len(peaks) // 2])
    is_repeating = is_marked & ~is_isolated
    # Parts that have the same leads form one region.
    masks: dict[bytes, Bools] = {}
    for part in np.flatnonzero(is_repeating.any(axis=(0, 2))):
        key = is_repeating[:, part].any(axis=0).tobytes()
        masks.setdefault(key, np.zeros_like(is_marked))[:, part] = is_repeating[:, part]
    yield from (("repeating", mask) for mask in masks.values())

    beats = np.flatnonzero(is_isolated.any(axis=(1, 2)))
    breaks = np.flatnonzero(np.diff(beat_s[beats]) > WINDOW_S) + 1
    for cluster in np.split(beats, breaks) if len(beats) else []:
        yield "isolated", is_isolated & np.isin(np.arange(len(peaks)), cluster)[:, None, None]
