"""Draw the shape of each beat group as an overlay of several of its beats."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from ectopy.core.arrays import Floats
from ectopy.pipeline.analysis import Analysis
from ectopy.report.lanes import Lanes
from ectopy.report.leads import LeadView
from ectopy.report.paper import MM_PER_S, draw_paper, format_scale

BEFORE_S, AFTER_S = 0.4, 0.6
MAX_OVERLAY_COUNT = 7
MAX_HEIGHT_MM = 60


@dataclass(frozen=True)
class BeatShapes:
    """An SVG image for each group number, and the scale that they share."""

    images: dict[int, Markup]
    scale: str


def draw_beat_shapes(analysis: Analysis, view: LeadView) -> BeatShapes:
    """Draw every group of `analysis`, which must have at least one beat."""
    fs, beats = view.recording.fs, analysis.beats
    overlays = {}
    for group in (row["group"] for row in analysis.summary["groups"]):
        times_s = beats.sample[beats.group == group] / fs
        count = min(len(times_s), MAX_OVERLAY_COUNT)
        sampled_s = times_s[((np.arange(count) + 0.5) * len(times_s) / count).astype(int)]
        overlays[group] = np.stack(
            [view.read_window(time_s - BEFORE_S, BEFORE_S + AFTER_S) for time_s in sampled_s]
        )
    # The medoid is a real beat, whereas the mean would smooth the QRS.
    medoids = {group: overlay[_find_medoid(overlay)] for group, overlay in overlays.items()}
    lanes = Lanes.fit_signal(np.concatenate(list(medoids.values())), MAX_HEIGHT_MM)
    images = {
        group: draw_paper(
            (BEFORE_S + AFTER_S) * MM_PER_S,
            lanes.height_mm,
            *(lanes.draw_traces(beat[::2], fs / 2, 0, 0, "overlay") for beat in overlay),
            lanes.draw_traces(medoids[group], fs, 0, 0),
            lanes.draw_names(view.names, 0),
            title=f"Beats of group {group}",
        )
        for group, overlay in overlays.items()
    }
    return BeatShapes(images, format_scale(lanes.mm_per_mv, view.recording.calibrated))


def _find_medoid(beats: Floats) -> int:
    """Return the index of the beat of (beats, time, leads) that is closest to their median."""
    beats = np.nan_to_num(beats)
    return int(np.abs(beats - np.median(beats, axis=0)).sum(axis=(1, 2)).argmin())
