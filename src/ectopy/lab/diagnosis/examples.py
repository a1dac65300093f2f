"""Network inputs and targets for PTB-XL's and cpsc2018's records."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.standard_leads import read_standard_leads
from ectopy.datasets.challenge import SNOMED_CLASSES, ChallengeEntry
from ectopy.datasets.ptbxl import ABNORMAL_RHYTHMS, DURATION_S, Entry
from ectopy.evaluation.resting_windows import build_window
from ectopy.resting.diagnosis.inputs import DECIMATION, OUTPUTS, compute_rr_features
from ectopy.resting.diagnosis.statements import CODES
from ectopy.resting.median_beat import compute_median_beat

UNKNOWN = -1.0
AUXILIARY_COUNT = 384
_ACUTE_STAGES = ("Stadium I", "Stadium I-II")
# The statements that a normal cpsc2018 record may have.
_NORMAL_VARIANTS = ("SR", "SBRAD", "STACH", "SARRH", "LVOLT", "HVOLT", "VCLVH", "ABQRS")


@dataclass(frozen=True)
class Examples:
    """Records of 10 s, in mV and half precision.

    Attributes
    ----------
    strips
        (records, 1000, 12), at 100 Hz.
    beats
        (records, 210, 12): the median beats, at 200 Hz.
    rr_features
        (records, `RR_FEATURE_COUNT`).
    rr_s
        (records,): the median RR intervals.
    """

    strips: Floats
    beats: Floats
    rr_features: Floats
    rr_s: Floats


def load_example(entry: Entry | ChallengeEntry) -> Examples:
    """Return the inputs of one record."""
    if isinstance(entry, Entry):
        recording = entry.read(100 if entry.path.exists() else 500)
    else:
        recording = entry.read_recording()
    samples, fs = np.nan_to_num(read_standard_leads(recording)), recording.fs
    beat_s = build_window(samples, fs).beat_s
    start_s = 0.0
    if len(beat_s) > 2:
        # A longer record is labelled for a premature beat anywhere in it, so center on that beat.
        premature_s = beat_s[np.diff(np.log(np.diff(beat_s))).argmin() + 2]
        start_s = max(min(premature_s - DURATION_S / 2, recording.duration_s - DURATION_S), 0)
    window = samples[int(start_s * fs) :][: round(DURATION_S * fs)]
    window = np.pad(window, [(0, round(DURATION_S * fs) - len(window)), (0, 0)], "edge")
    beat_s = beat_s[(beat_s >= start_s) & (beat_s < start_s + DURATION_S)] - start_s
    median = compute_median_beat(window, fs, beat_s)
    return Examples(
        median.signal[None, ::DECIMATION].astype(np.float16),
        median.beat[None].astype(np.float16),
        compute_rr_features(beat_s)[None],
        np.array([median.rr_s]),
    )


def build_targets(entries: Sequence[Entry | ChallengeEntry]) -> Floats:
    """Return (records, outputs + auxiliary outputs) of 0, 1 and `UNKNOWN`.

    The auxiliary targets are the commonest tags of PTB-XL's records: classes, axis, age, sex and
    the words of the report. They regularize the network and are not exported.
    """
    tags = {entry: _list_tags(entry) for entry in entries if isinstance(entry, Entry)}
    counts = Counter(tag for each in tags.values() for tag in each)
    columns = {
        tag: len(OUTPUTS) + index
        for index, (tag, _) in enumerate(counts.most_common(AUXILIARY_COUNT))
    }
    targets = np.full((len(entries), len(OUTPUTS) + AUXILIARY_COUNT), UNKNOWN, np.float32)
    for row, entry in zip(targets, entries, strict=True):
        if isinstance(entry, Entry):
            labels = _get_ptbxl_labels(entry)
            row[len(OUTPUTS) :] = 0
            row[[columns[tag] for tag in tags[entry] if tag in columns]] = 1
        else:
            labels = _get_cpsc_labels(entry)
        row[: len(OUTPUTS)] = [labels.get(name, UNKNOWN) for name in OUTPUTS]
    return targets


def _list_tags(entry: Entry) -> list[str]:
    tags = [f"superclass {name}" for name in entry.superclasses]
    tags += [f"subclass {name}" for name in entry.subclasses]
    tags += [f"age over {age}" for age in range(30, 90, 10) if (entry.age or 0) > age]
    tags += [f"axis {entry.heart_axis}", f"stage {entry.infarction_stage}", f"sex {entry.sex}"]
    return sorted({*tags, *re.findall(r"[^\W\d_]\w+", entry.report.lower())})


def _get_ptbxl_labels(entry: Entry) -> dict[str, bool]:
    labels = {code: code in entry.statements for code in CODES}
    labels["acute infarction"] = entry.infarction_stage in _ACUTE_STAGES
    if entry.is_abnormal is not None:
        labels["abnormal"] = entry.is_abnormal
    return labels


def _get_cpsc_labels(entry: ChallengeEntry) -> dict[str, bool]:
    """Return the known labels: a finding outside the nine classes is unlabelled, not absent."""
    if entry.is_normal:
        return {name: name == "NORM" for name in OUTPUTS if name not in _NORMAL_VARIANTS}
    labels, present = {"abnormal": True}, set[str]()
    for snomed_code, (_, codes) in SNOMED_CLASSES["cpsc2018"].items():
        if snomed_code not in entry.snomed_codes:
            labels |= dict.fromkeys(codes, False)
            continue
        present.update(codes)
        if len(codes) == 1:
            labels[codes[0]] = True
    if present <= ABNORMAL_RHYTHMS:
        # PTB-XL's NORM describes the waveform, whatever the rhythm.
        del labels["NORM"]
    return labels
