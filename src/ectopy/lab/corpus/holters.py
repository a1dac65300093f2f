"""The long records with beat annotations that shipped models may train on."""

from pathlib import Path

import numpy as np
import soxr

from ectopy.beats.features import BLOCK_BEATS
from ectopy.core.arrays import Floats, Ints
from ectopy.core.beats import encode_labels
from ectopy.core.spans import find_runs, is_inside, merge_spans
from ectopy.datasets.databases import DS1, PACED, get_held_out_records, list_records
from ectopy.datasets.reference import load_reference
from ectopy.dsp.running import build_centered_windows, compute_running_median
from ectopy.lab.corpus.strip import FS, UNKNOWN, N, S, Strip
from ectopy.quality.defects import repair_defects

SAME_RR_TOLERANCE = 0.04  # relative
# The fraction of nearby intervals that are equal. AF and sinus rhythm both occur between the two.
MIN_REGULARITY, CERTAIN_REGULARITY = 0.4, 0.6
# A beat annotated N under this fraction of the sinus interval is probably an unmarked S beat.
SVDB_PREMATURE_RATIO, CPSC2021_PREMATURE_RATIO = 0.85, 0.8
MIN_ECTOPIC_FRACTION = 0.01
MAX_BLOCKED_RR_S = 0.36  # cpsc2021 also uses `a` for a blocked P wave within the T wave


def list_training_records(protocol: str, *other_databases: str) -> list[str]:
    """Return mitdb without DS2, svdb and `other_databases`, less what `protocol` holds out."""
    if protocol == "ds1":
        return list(DS1)
    names = [*DS1, *PACED]
    for database in ("svdb", *other_databases):
        names += list_records(database)
    held_out = get_held_out_records(protocol)
    return [name for name in names if name not in held_out]


def load_holter(name: str) -> Strip:
    """Load an annotated record at `FS`, with unreliable labels set to `UNKNOWN`."""
    reference = load_reference(name)
    recording, database = reference.recording, name.partition("/")[0]
    leads = np.ascontiguousarray(recording.read().T)
    for lead in leads:
        if np.isnan(lead).any():
            repair_defects(lead, recording.fs)
    signal = np.stack([soxr.resample(lead - lead[0], recording.fs, FS) for lead in leads])
    time_s = reference.sample / recording.fs
    label = encode_labels(reference.label)
    label[reference.symbol == "Q"] = UNKNOWN  # unclassifiable, whereas the class Q is paced
    af = is_inside(time_s, reference.af).astype(int)
    if database == "svdb":
        label, af = mask_unreliable_labels(time_s, label, SVDB_PREMATURE_RATIO)
    elif database == "cpsc2021":
        is_masked = mask_unreliable_labels(time_s, label, CPSC2021_PREMATURE_RATIO)[0] == UNKNOWN
        # Without S beats in the record, short intervals are more likely from AV block.
        if np.mean(label == S) > MIN_ECTOPIC_FRACTION:
            label[is_masked & (label == N) & (af == 0)] = UNKNOWN
        is_blocked = (reference.symbol == "a") & (np.diff(time_s, prepend=0) < MAX_BLOCKED_RR_S)
        label[is_blocked] = UNKNOWN
    elif database != "qtdb" and "+" not in reference.marks.symbol:  # no rhythm annotations
        _, af = mask_unreliable_labels(time_s, label, SVDB_PREMATURE_RATIO)
    unmarked = merge_spans(np.concatenate([reference.vf, reference.unreadable]))
    name = Path(name).name if Path(name).is_absolute() else name
    return Strip(name, signal, time_s, label, af, unmarked, reference.noisy)


def mask_unreliable_labels(
    time_s: Floats, label: Ints, premature_ratio: float
) -> tuple[Ints, Ints]:
    """Mask N on premature beats, S in possible AF, and S far inside a long run.

    Returns
    -------
    label
        (beats,), with `UNKNOWN` at those beats.
    af
        (beats,): 0 where the rhythm rules out AF, and otherwise `UNKNOWN`.
    """
    rr_s, previous = np.diff(time_s, prepend=np.nan), np.roll(label, 1)
    log_nn = np.where((label == N) & (previous == N), np.log(rr_s), np.nan).astype(np.float32)
    window = build_centered_windows(log_nn, 12)
    # The sinus interval is the one that repeats most. In AF, none repeats.
    repeats = (np.abs(window[:, :, None] - window[:, None]) < SAME_RR_TOLERANCE).sum(axis=2)
    sinus_s = np.exp(window[np.arange(len(label)), repeats.argmax(axis=1)])
    known_count = np.isfinite(window).sum(axis=1)
    regularity = np.where(known_count >= 8, repeats.max(axis=1) / known_count.clip(1), np.nan)
    is_irregular = (regularity < MIN_REGULARITY).astype(float)
    is_near_irregular = (build_centered_windows(is_irregular, 10) == 1).any(axis=1)
    regularity = compute_running_median(regularity, 6)
    is_near_s = (build_centered_windows(label.astype(float), 6) == S).any(axis=1)
    is_not_af = ((regularity > CERTAIN_REGULARITY) | is_near_s) & ~is_near_irregular
    is_premature = (label == N) & np.isin(previous, (N, S)) & (rr_s < premature_ratio * sinus_s)
    is_premature &= np.roll(rr_s, -1) > sinus_s
    is_unreliable = np.where(regularity < MIN_REGULARITY, label == S, is_premature)
    for first, stop in find_runs(label == S):
        is_unreliable[first + BLOCK_BEATS // 2 : max(stop - BLOCK_BEATS // 2, 0)] = True
    return np.where(is_unreliable, UNKNOWN, label), np.where(is_not_af, 0, UNKNOWN)
