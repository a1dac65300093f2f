"""Run the stages that follow chunk processing, and assemble the `Analysis`."""

from dataclasses import replace
from datetime import datetime
from typing import cast

import numpy as np

from ectopy import __version__
from ectopy.beats.clustering import cluster_beats
from ectopy.core.arrays import Ints
from ectopy.core.event_table import EventTable
from ectopy.core.limits import Limits
from ectopy.core.metadata import Metadata, compute_clock_s
from ectopy.core.recording import Recording
from ectopy.core.summary import Device, Summary
from ectopy.pipeline.analysis import FORMAT_VERSION, Analysis
from ectopy.pipeline.derivation import derive_findings
from ectopy.pipeline.labeling import label_signal, shift_events
from ectopy.pipeline.model_set import ModelSet
from ectopy.pipeline.processor import ChunkProcessor
from ectopy.quality.defects import CELLS_PER_S, MAX_BRIDGED_GAP_S, Defect
from ectopy.resting.assessment import assess_resting
from ectopy.rhythm.strip import MAX_STRIP_S
from ectopy.waves.delineation import delineate_waves
from ectopy.waves.intervals import measure_intervals

# Delineating every beat costs several times the rest of an analysis.
MAX_DEFAULT_WAVES_S = 3600


def assemble_analysis(
    recording: Recording,
    processor: ChunkProcessor,
    models: ModelSet,
    limits: Limits,
    *,
    waves: bool,
) -> Analysis:
    """Finish `processor` on the complete `recording`, and return the analysis."""
    processed = processor.finish_recording(recording)
    labeled = label_signal(recording, processed, models)
    metadata = _build_metadata(
        recording, labeled.defects, processed.bridged_gap_count, models, limits
    )
    del processed  # Release the per-second evidence before clustering.
    group = cluster_beats(labeled.shapes, labeled.beats.label, labeled.beats.rr_ms)
    # The shapes are the largest array of a long recording, and no later stage needs them.
    labeled = replace(labeled, beats=replace(labeled.beats, group=group), shapes=np.empty(0))
    resting = assess_resting(recording, labeled.beat_s, labeled.defects, models.user_model)
    anomaly_events = shift_events(resting.events if resting else [], recording.offset_s)
    timeline, delineator = recording.restore_timeline(), models.load_model("waves")
    beats, thread_count = labeled.beats, processor.thread_count
    cells = (labeled.beat_s * CELLS_PER_S).astype(int)
    is_usable = labeled.defects.take(cells, axis=1, mode="clip").T == Defect.NONE
    intervals = measure_intervals(
        timeline, beats, recording.offset_s, delineator, is_usable, thread_count
    )
    beat_waves = None
    if waves or recording.duration_s <= MAX_DEFAULT_WAVES_S:
        beat_waves = delineate_waves(timeline, beats, delineator, is_usable, thread_count)
    return derive_findings(
        Analysis(
            beats=beats,
            events=EventTable([*labeled.events, *anomaly_events]),
            summary=cast(Summary, {}),
            metadata=metadata,
            af_probability=labeled.af_probability,
            anomaly=resting.anomaly if resting else None,
            resting=resting.result if resting else None,
            waves=beat_waves,
            intervals=intervals,
            strip_class=labeled.strip_class,
            recording=timeline,
        )
    )


def _describe_device(recording: Recording) -> Device | None:
    device = cast(Device, dict(recording.device_measurements))
    if isinstance(recording.start, datetime):
        device["date"] = recording.start.isoformat()
    return device or None


def _build_metadata(
    recording: Recording, defects: Ints, bridged_gap_count: int, models: ModelSet, limits: Limits
) -> Metadata:
    is_strip = recording.duration_s <= MAX_STRIP_S
    assumptions = list(recording.assumptions)
    if bridged_gap_count:
        assumptions.append(
            f"Gaps of up to {1000 * MAX_BRIDGED_GAP_S:g} ms were bridged with straight lines: "
            f"{bridged_gap_count:,}."
        )
    return Metadata(
        format_version=FORMAT_VERSION,
        ectopy=__version__,
        name=recording.name,
        fs=recording.fs,
        leads=list(recording.leads),
        start_s=recording.offset_s,
        duration_s=recording.duration_s,
        start_clock_s=compute_clock_s(recording.start),
        calibrated=recording.calibrated,
        assumptions=assumptions,
        models=models.list_versions("strip") if is_strip else models.list_versions(),
        limits=limits,
        lead_usable_share=(defects == Defect.NONE).mean(axis=1).round(4).tolist(),
        device=_describe_device(recording),
        user_model=models.describe_user_model(),
    )
