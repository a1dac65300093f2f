"""Short records with a label for the whole record, and model-labelled beats.

Cardiologists stated what each record contains, but not where. The QRS detector finds the beats in
all leads, and a beat gets a label only where its shape and timing agree with those statements.
"""

import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import soxr

from ectopy.beats.detection import Detection, detect_beats
from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.standard_leads import INDEPENDENT
from ectopy.datasets import ptbxl
from ectopy.datasets.cinc2017 import load_strip_classes
from ectopy.datasets.databases import list_records, locate_data
from ectopy.formats import read
from ectopy.lab.corpus.leads import measure_qrs_width_s
from ectopy.lab.corpus.parallel import map_in_processes
from ectopy.lab.corpus.strip import FS, UNKNOWN, N, Q, S, Strip, V
from ectopy.models import Model
from ectopy.quality.preprocessing import preprocess_chunk

ECTOPY_STATEMENTS = {"PVC", "PAC", "BIGU", "TRIGU", "PRC(S)"}
AMBIGUOUS_RHYTHM_STATEMENTS = {"SVARR", "SVTAC", "PSVT", "2AVB", "3AVB"}
POSSIBLE_AF_STATEMENTS = {"PACE", "SVTAC", "PSVT", "SVARR"}
RARE_STATEMENTS = {
    *ECTOPY_STATEMENTS,
    *AMBIGUOUS_RHYTHM_STATEMENTS,
    *ptbxl.AF_STATEMENTS,
    *("PACE", "SARRH", "STACH", "CLBBB", "CRBBB", "WPW"),
}
# cpsc2018's SNOMED codes that add what PTB-XL has few of, as PTB-XL's statements.
CPSC2018_STATEMENTS = {"284470004": "PAC", "164884008": "PVC"}
SNOMED_AF = "164889003"
MAX_CPSC2018_DURATION_S = 30
CERTAIN_QRS, CANDIDATE_QRS = 0.8, 0.15  # the detector's probability
MIN_BEAT_COUNT, EDGE_S = 5, 0.25
ALIGNMENT_SHIFTS_S = (-0.012, -0.006, 0, 0.006, 0.012)
SAME_SHAPE, OTHER_SHAPE = 0.35, 0.65  # distance from the dominant QRS, relative to its norm
# RR intervals, relative to the sinus interval.
PREMATURE_RATIO, ON_TIME_RATIO, SINUS_ARRHYTHMIA_RATIO = 0.82, 0.93, 0.7
MIN_PACED_QRS_S, MAX_PACED_RR_CHANGE_S = 0.11, 0.03
MIN_DOMINANT_FRACTION = 0.4

_load_detector = cache(Model)


def load_resting(detector: Model, folds: range, common_stride: int = 1) -> list[Strip]:
    """Return the 12-leads of PTB-XL's `folds` in which every QRS is certain.

    Of the records without any of `RARE_STATEMENTS`, one in `common_stride` is loaded.
    """
    entries = [
        entry
        for entry in ptbxl.load_entries()
        if entry.fold in folds
        and (entry.statements & RARE_STATEMENTS or entry.ecg_id % common_stride == 0)
    ]
    return list(filter(None, map_in_processes(partial(_load_ptbxl, detector.weights), entries)))


def load_cpsc2018(detector: Model) -> list[Strip]:
    """Return the training 12-leads with one of `CPSC2018_STATEMENTS` and no uncertain QRS."""
    names = list_records("cpsc2018", "training")
    return list(filter(None, map_in_processes(partial(_load_cpsc2018, detector.weights), names)))


def load_cinc2017(detector: Model, names: Sequence[str]) -> list[Strip]:
    """Return the strips `names`. Only N beats are labelled: one lead is too little for more."""
    classes = load_strip_classes()
    records = [(name, classes[name]) for name in names]
    return list(filter(None, map_in_processes(partial(_load_cinc2017, detector.weights), records)))


def _load_ptbxl(weights: Path, entry: ptbxl.Entry) -> Strip | None:
    name = f"ptbxl/{entry.ecg_id}"
    return _label_twelve_lead(name, entry.read(FS).read(), entry.statements, weights)


def _load_cpsc2018(weights: Path, name: str) -> Strip | None:
    codes = re.findall(r"\d{9}", locate_data(f"{name}.hea").read_text().partition("Dx:")[2])
    statements = frozenset(filter(None, map(CPSC2018_STATEMENTS.get, codes)))
    if not statements:
        return None
    statements |= {"AFIB"} if SNOMED_AF in codes else set()
    samples = _read_resampled(name)[: MAX_CPSC2018_DURATION_S * FS]
    return _label_twelve_lead(name, samples, statements, weights)


def _load_cinc2017(weights: Path, record: tuple[str, str]) -> Strip | None:
    name, strip_class = record
    samples = _read_resampled(name)
    detection = _detect_candidates(samples, weights)
    time_s, is_certain = detection.time_s, detection.probability > CERTAIN_QRS
    if len(time_s) < MIN_BEAT_COUNT:
        return None
    label = np.full(len(time_s), UNKNOWN)
    if strip_class == "normal":
        # Whatever its shape: noise that distorts a beat must not make it ectopic.
        rr_s = np.diff(time_s, prepend=np.nan)
        label[~(rr_s < PREMATURE_RATIO * np.nanmedian(rr_s))] = N
    elif strip_class != "noisy":
        statement = "AFIB" if strip_class == "af" else "BIGU"
        label = _label_beats(samples.T, time_s, frozenset({statement}))
    label[~is_certain] = UNKNOWN
    af = np.full(len(time_s), int(strip_class == "af"))
    return Strip(name, samples.T.astype(np.float16), time_s, label, af)


def _read_resampled(name: str) -> Floats:
    recording = read(locate_data(f"{name}.hea"))
    samples = np.nan_to_num(recording.read())
    return np.asarray(soxr.resample(samples - samples[0], recording.fs, FS))


def _detect_candidates(samples: Floats, weights: Path) -> Detection:
    return detect_beats(preprocess_chunk(samples, FS), _load_detector(weights), CANDIDATE_QRS)


def _label_twelve_lead(
    name: str, samples: Floats, statements: frozenset[str], weights: Path
) -> Strip | None:
    detection = _detect_candidates(samples[:, INDEPENDENT], weights)
    signal, time_s = samples.T, detection.time_s
    is_interior = (time_s > EDGE_S) & (time_s < len(samples) / FS - EDGE_S)
    if len(time_s) < MIN_BEAT_COUNT or (detection.probability[is_interior] < CERTAIN_QRS).any():
        return None
    label = _label_beats(signal[INDEPENDENT], time_s, statements)
    label[~is_interior] = UNKNOWN
    af = int(bool(statements & ptbxl.AF_STATEMENTS))
    if not af and statements & POSSIBLE_AF_STATEMENTS:
        af = UNKNOWN
    return Strip(name, signal.astype(np.float16), time_s, label, np.full(len(time_s), af))


def _label_beats(signal: Floats, time_s: Floats, statements: frozenset[str]) -> Ints:
    label = np.full(len(time_s), UNKNOWN)
    rr_s = np.diff(time_s, prepend=np.nan)
    distance = _measure_distance_from_dominant(signal, time_s, rr_s)
    is_same, is_other = distance < SAME_SHAPE, distance > OTHER_SHAPE

    if "PACE" in statements:
        # Atrial pacing leaves the QRS narrow, and such beats are N.
        is_wide = measure_qrs_width_s(signal, time_s[~is_other]) >= MIN_PACED_QRS_S
        if is_wide and _is_regular(rr_s, ~is_other):
            label[~is_other & ~(rr_s < PREMATURE_RATIO * np.nanmedian(rr_s))] = Q
        return label

    if is_same.mean() < MIN_DOMINANT_FRACTION:
        return label
    ratio = rr_s / _estimate_sinus_interval(rr_s, is_same)
    if statements & ptbxl.AF_STATEMENTS:
        label[is_same] = N
    elif not statements & AMBIGUOUS_RHYTHM_STATEMENTS:
        label[is_same & (ratio >= ON_TIME_RATIO)] = N
        if "PAC" in statements:
            # Without PVCs in the record, a premature beat of another shape is aberrant.
            label[(is_same | ("PVC" not in statements)) & (ratio < PREMATURE_RATIO)] = S
        elif not statements & ECTOPY_STATEMENTS:
            min_ratio = SINUS_ARRHYTHMIA_RATIO if "SARRH" in statements else PREMATURE_RATIO
            label[is_same & ~(ratio < min_ratio)] = N
    if "PVC" in statements:
        label[is_other & (ratio < 1)] = V
    return label


def _measure_distance_from_dominant(signal: Floats, time_s: Floats, rr_s: Floats) -> Floats:
    """Return each QRS's relative distance from the medoid of those after the longer intervals."""
    smoothed = (signal + (np.roll(signal, 1, axis=1) + np.roll(signal, -1, axis=1)) / 2) / 2
    # (beats, shifts, samples). Interpolation between samples makes equal beats agree.
    positions = FS * np.add.outer(time_s, ALIGNMENT_SHIFTS_S)[..., None] + np.arange(-8, 11)
    clock = np.arange(signal.shape[1])
    windows = np.stack([np.interp(positions, clock, lead) for lead in smoothed], axis=2)
    shifted = (windows - windows.mean(axis=3, keepdims=True)).reshape(*positions.shape[:2], -1)
    shapes = shifted[:, len(ALIGNMENT_SHIFTS_S) // 2]
    late = np.flatnonzero(rr_s >= np.nanmedian(rr_s))
    distances = np.linalg.norm(shapes[late, None, None] - shifted, axis=3).min(axis=2)
    medoid = distances[:, late].sum(axis=1).argmin()
    return np.asarray(distances[medoid] / np.linalg.norm(shapes[late[medoid]]))


def _estimate_sinus_interval(rr_s: Floats, is_same: Bools) -> float:
    """Return the interval between dominant beats that repeats most, or else the mean one."""
    intervals_s, mean_s = rr_s[1:][is_same[1:] & is_same[:-1]], float(np.nanmean(rr_s))
    is_similar = np.abs(np.log(intervals_s[:, None] / intervals_s)) < 0.06
    support = is_similar.sum(axis=1) * (intervals_s >= 0.95 * mean_s)
    return float(intervals_s[support.argmax()]) if len(support) >= 3 and support.any() else mean_s


def _is_regular(rr_s: Floats, is_same: Bools) -> bool:
    intervals_s = rr_s[1:][is_same[1:] & is_same[:-1]]
    return len(intervals_s) >= 3 and np.median(np.abs(np.diff(intervals_s))) < MAX_PACED_RR_CHANGE_S
