"""The stages that read samples, applied to one chunk of a recording."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ectopy.beats.detection import (
    CANDIDATE_THRESHOLD,
    Detection,
    build_network_inputs,
    find_peaks,
    select_beats,
)
from ectopy.beats.windows import BeatWindows, extract_windows
from ectopy.core.arrays import Floats, Ints
from ectopy.core.recording import Recording
from ectopy.core.spans import compute_overlap, is_inside, merge_spans
from ectopy.models import Model
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.quality.preprocessing import MODEL_FS, preprocess_chunk
from ectopy.rhythm.evidence import RhythmEvidence, build_empty_evidence, collect_evidence
from ectopy.rhythm.screening import MINUTE_S, find_sinus_minutes
from ectopy.rhythm.vf import detect_vf, has_steady_beats
from ectopy.rhythm.wide_tachycardia import find_fast_spans

# Context read on each side of a chunk. It exceeds every stage's receptive field and is a whole
# number of 2 s blocks, so results do not depend on the chunk boundaries.
MARGIN_S = 40


@dataclass(frozen=True)
class ChunkResult:
    """What later stages need of one chunk. Times count from the recording's first sample.

    Attributes
    ----------
    windows
        The candidate beats.
    defects
        (leads, cells): the `Defect` of each quarter second.
    vf_s
        (episodes, 2): the spans of ventricular fibrillation.
    evidence
        One row for each second that the chunk contains or ends in.
    bridged_gap_count
        The number of gaps short enough to be interpolated.
    """

    windows: BeatWindows
    defects: Ints
    vf_s: Floats
    evidence: RhythmEvidence
    bridged_gap_count: int


def process_chunk(
    recording: Recording, start_s: int, end_s: float, models: Mapping[str, Model]
) -> ChunkResult:
    """Process `recording` from `start_s`, an even number of seconds, to `end_s`.

    `models` has the tasks `qrs` and `rhythm`. A model of the task `vf`, if present, detects VF in
    place of the rhythm network.
    """
    fs, end_s = recording.fs, min(end_s, recording.duration_s)
    if not compute_overlap(
        np.array([start_s * fs - 1]), np.array([end_s * fs + 1]), recording.find_present_spans()
    )[0]:
        return _build_missing_result(end_s - start_s, len(recording.leads))
    origin_s = max(start_s - MARGIN_S, 0)
    first_sample = round(origin_s * fs)
    samples = recording.read(first_sample, round((end_s + MARGIN_S) * fs))
    if np.isnan(samples[0]).all() and np.isnan(samples).all():
        return _build_missing_result(end_s - start_s, len(recording.leads))
    chunk = preprocess_chunk(samples, fs)
    inputs = build_network_inputs(chunk)
    peaks = find_peaks(chunk, inputs, models["qrs"], CANDIDATE_THRESHOLD)
    sinus_minutes_s = find_sinus_minutes(inputs, peaks, -origin_s % MINUTE_S, models["rhythm"])
    evidence = collect_evidence(chunk, inputs, models["rhythm"], sinus_minutes_s)
    vf_s = detect_vf(chunk, evidence, models.get("vf"))
    detection = select_beats(
        chunk, peaks, merge_spans(np.concatenate([vf_s, find_fast_spans(evidence)]))
    )
    windows = extract_windows(chunk, detection, vf_s)

    core_s = np.array([[start_s, end_s]]) - origin_s
    windows = windows[is_inside(windows.time_s, core_s)]
    cells = np.arange(*np.ceil(core_s[0] * CELLS_PER_S).astype(int))
    defects = detection.defects[:, cells]
    # Steady beats during VF indicate a tremor or a pacemaker, so the span is unreadable.
    is_doubtful = has_steady_beats(vf_s, peaks.time_s)
    defects[(defects == Defect.NONE) & is_inside(cells / CELLS_PER_S, vf_s[is_doubtful])] = (
        Defect.NOISE
    )
    vf_s = vf_s[~is_doubtful].clip(*core_s[0])
    return ChunkResult(
        replace(windows, time_s=windows.time_s + first_sample / fs),
        defects,
        vf_s[vf_s[:, 0] < vf_s[:, 1]] + origin_s,
        evidence[start_s - origin_s : math.ceil(end_s - origin_s)],
        int(is_inside(chunk.bridged_s, core_s).sum()),
    )


def _build_missing_result(duration_s: float, lead_count: int) -> ChunkResult:
    """Return the result of a chunk without samples, without running any stage on its length."""
    return ChunkResult(
        _build_empty_windows(lead_count),
        np.full((lead_count, math.ceil(duration_s * CELLS_PER_S)), Defect.MISSING, np.int8),
        np.empty((0, 2)),
        build_empty_evidence(math.ceil(duration_s), lead_count),
        0,
    )


@cache
def _build_empty_windows(lead_count: int) -> BeatWindows:
    """Return a table of no beats, with the shapes and types of any other chunk's."""
    chunk = preprocess_chunk(np.full((1, lead_count), np.nan, np.float32), MODEL_FS)
    no_beats = Detection(np.empty(0), np.empty(0, np.float32), chunk.defects)
    return extract_windows(chunk, no_beats, np.empty((0, 2)))
