"""The signals that the delineator learns from, with a target for each sample of each lead."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from ectopy.beats.detection import find_beats
from ectopy.core.arrays import Floats
from ectopy.core.recording import Recording
from ectopy.core.spans import compute_overlap, find_runs, is_inside, merge_spans
from ectopy.core.standard_leads import INDEPENDENT
from ectopy.datasets import ptbxl
from ectopy.datasets.cinc2017 import load_strip_classes
from ectopy.datasets.databases import list_records, locate_data
from ectopy.datasets.reference import load_reference
from ectopy.datasets.wave_annotations import LeadWaves, load_wave_record
from ectopy.formats import read
from ectopy.models import Model
from ectopy.waves.segmentation import (
    BASELINE,
    CLASS_COUNT,
    P_WAVE,
    QRS,
    ST_T,
    WAVE_FS,
    prepare_signal,
    segment_signal,
)

# Strips are stored oversampled, so that linear interpolation can warp their time.
STRIP_FS = 3 * WAVE_FS
CONTEXT_S = 3.0
MAX_QT_S = 0.9
EXCERPT_S = 10
# Rhythms and shapes that ludb and qtdb have too few of, and how many records of each to label.
RARE_STATEMENTS = ("AFIB", "AFLT", "PACE", "PVC", "STACH", "CLBBB", "CRBBB", "1AVB", "WPW", "LNGQT")
RECORDS_PER_STATEMENT, OTHER_RECORD_COUNT = 60, 300
STRIP_RECORD_COUNT = 300
SINUS_STATEMENTS = {"SR", "STACH", "SBRAD", "SARRH", "1AVB"}
SINUS_P_ODDS = 3.0  # The factor on the odds of P in a known sinus rhythm.
SURE_QRS_S, UNSURE_BEAT_S = 0.02, 0.5


@dataclass(frozen=True)
class WaveStrip:
    """`signal` is (leads, time) and `target` (leads, time, classes), zero where unknown."""

    signal: Floats
    target: Floats


@dataclass(frozen=True)
class UnlabeledStrip:
    """A strip without wave annotations, and whether its rhythm is known to be AF or sinus."""

    recording: Recording
    is_af: bool
    is_sinus: bool = False


def load_annotated_strips(name: str) -> list[WaveStrip]:
    """Return the parts of a record of ludb or qtdb that hold its annotations."""
    record = load_wave_record(name)
    spans_s = np.concatenate([lead.annotated_s for lead in record.leads])
    strips = []
    for start_s, end_s in merge_spans(np.add(spans_s, [-CONTEXT_S, CONTEXT_S])).tolist():
        excerpt = record.recording.crop_time(max(int(start_s), 0), end_s)
        signal = _oversample_signal(prepare_signal(excerpt.read(), excerpt.fs))
        time_s = excerpt.offset_s + np.arange(signal.shape[1]) / STRIP_FS
        target = np.stack([_rasterize_waves(lead, time_s) for lead in record.leads])
        strips.append(WaveStrip(signal, target.astype(np.float16)))
    return strips


def iterate_unlabeled_strips(rng: np.random.Generator) -> Iterator[UnlabeledStrip]:
    """Yield a sample of the training splits of PTB-XL, cinc2017 and cpsc2021."""
    entries = [entry for entry in ptbxl.load_entries() if entry.fold != ptbxl.TEST_FOLD]
    entries = [entries[index] for index in rng.permutation(len(entries))]
    selected = {entry.ecg_id: entry for entry in entries[:OTHER_RECORD_COUNT]}
    for code in RARE_STATEMENTS:
        count = RECORDS_PER_STATEMENT * (4 if code == "AFIB" else 1)
        selected |= {e.ecg_id: e for e in [e for e in entries if code in e.statements][:count]}
    for entry in selected.values():
        recording = Recording(entry.read().read()[:, INDEPENDENT], WAVE_FS, unit="mV")
        is_af = bool(entry.statements & ptbxl.AF_STATEMENTS)
        yield UnlabeledStrip(
            recording, is_af, not is_af and bool(entry.statements & SINUS_STATEMENTS)
        )
    classes = load_strip_classes()
    names = [name for name in list_records("cinc2017", "training") if classes[name] != "noisy"]
    names.sort(key=lambda name: rng.random() * (0.3 if classes[name] == "af" else 1))
    for name in names[:STRIP_RECORD_COUNT]:
        recording = read(locate_data(f"{name}.hea"))
        excerpt = recording.crop_time(max(recording.duration_s - EXCERPT_S, 0))
        yield UnlabeledStrip(excerpt, classes[name] == "af", classes[name] == "normal")
    for name in list_records("cpsc2021", "training")[::2]:
        reference = load_reference(name)
        start_s = rng.uniform(0, max(reference.recording.duration_s - EXCERPT_S, 0))
        [af_s] = compute_overlap(np.array([start_s]), np.array([start_s + EXCERPT_S]), reference.af)
        if not af_s or np.isclose(af_s, EXCERPT_S):
            excerpt = reference.recording.crop_time(start_s, start_s + EXCERPT_S)
            yield UnlabeledStrip(excerpt, bool(af_s))


def label_strip(strip: UnlabeledStrip, model: Model) -> WaveStrip:
    """Label a strip with `model`, corrected by its known rhythm and by the QRS detector."""
    signal = prepare_signal(strip.recording.read(), strip.recording.fs)
    target = segment_signal(signal, model).transpose(0, 2, 1).copy()
    if strip.is_af:
        target[..., BASELINE] += target[..., P_WAVE]
        target[..., P_WAVE] = 0
    if strip.is_sinus:
        target[..., P_WAVE] *= SINUS_P_ODDS
        target /= target.sum(axis=2, keepdims=True)
    is_qrs = target[..., QRS].mean(axis=0) > 0.5
    time_s = np.arange(len(is_qrs)) / WAVE_FS
    beat_s = find_beats(strip.recording) / strip.recording.fs
    qrs_s = find_runs(is_qrs) / WAVE_FS
    missed_s = beat_s[~is_inside(beat_s, merge_spans(qrs_s + np.array([-1, 1]) * SURE_QRS_S))]
    distance_s = np.abs(time_s[:, None] - missed_s).min(axis=1, initial=np.inf)
    target[:, distance_s < UNSURE_BEAT_S] = 0
    target[:, distance_s <= SURE_QRS_S, QRS] = 1
    for start_s, end_s in qrs_s:
        is_before = (time_s > start_s - UNSURE_BEAT_S) & (time_s < start_s - SURE_QRS_S)
        if strip.is_sinus and not (target[:, is_before, P_WAVE].mean(axis=0) > 0.5).any():
            target[:, is_before] = 0  # The model has missed this P wave.
        if not (np.abs(beat_s - (start_s + end_s) / 2) < 0.1).any():
            target[:, (time_s > start_s - SURE_QRS_S) & (time_s < end_s + UNSURE_BEAT_S)] = 0
    oversampled = _oversample_signal(signal)
    # Target sample i is centered on signal sample i, so it is repeated to both sides of it.
    rows = np.rint(np.arange(oversampled.shape[1]) * WAVE_FS / STRIP_FS).astype(int)
    return WaveStrip(oversampled, target.astype(np.float16).take(rows, axis=1, mode="clip"))


def _oversample_signal(signal: Floats) -> Floats:
    centered = signal - signal[:, :1]
    return np.ascontiguousarray(soxr.resample(centered.T, WAVE_FS, STRIP_FS, "VHQ").T)


def _rasterize_waves(waves: LeadWaves, time_s: Floats) -> Floats:
    """Return (time, classes): the fraction of each network sample that each class covers."""
    qrs_s = waves.qrs[np.isfinite(waves.qrs).all(axis=1)]
    # ST-T starts at the QRS offset, so that qtdb's missing T onsets do not matter.
    previous = np.searchsorted(qrs_s[:, 2], waves.t[:, 1]) - 1
    st_t_s = np.column_stack([np.append(qrs_s[:, 2], np.nan)[previous], waves.t[:, 2]])
    spans_s = {
        P_WAVE: waves.p[:, ::2],
        QRS: qrs_s[:, ::2],
        ST_T: st_t_s[np.diff(st_t_s)[:, 0] < MAX_QT_S],
    }
    target = np.zeros((len(time_s), CLASS_COUNT))
    half_s = 0.5 / WAVE_FS
    for index, rows in spans_s.items():
        complete = merge_spans(rows[np.isfinite(rows).all(axis=1)])
        target[:, index] = WAVE_FS * compute_overlap(time_s - half_s, time_s + half_s, complete)
    target[:, BASELINE] = (1 - target.sum(axis=1)).clip(0)
    # A wave that lacks a boundary leaves its surroundings unknown.
    all_waves = np.concatenate([waves.p, waves.qrs, waves.t[:, [1, 1, 2]]])
    incomplete_s = all_waves[np.isnan(all_waves).any(axis=1), 1:2] + [-0.15, 0.15]
    is_known = is_inside(time_s, waves.annotated_s) & ~is_inside(time_s, merge_spans(incomplete_s))
    return np.asarray(target * is_known[:, None])
