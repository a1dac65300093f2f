"""Labeled strips, as the shipped detector and beat classifier see them."""

from dataclasses import replace

import numpy as np

from ectopy.beats.classification import classify_beats
from ectopy.beats.detection import CANDIDATE_THRESHOLD, detect_beats
from ectopy.beats.strip_features import MIN_BEAT_COUNT, STRIP_CLASSES, build_strip_inputs
from ectopy.beats.windows import extract_windows
from ectopy.core.arrays import Floats
from ectopy.core.standard_leads import INDEPENDENT
from ectopy.core.summary import StripClass
from ectopy.datasets import ptbxl
from ectopy.datasets.databases import locate_data
from ectopy.formats import read
from ectopy.lab.beats.examples import WIDE_QRS_S, ExampleSource
from ectopy.lab.corpus.leads import measure_qrs_width_s
from ectopy.lab.corpus.noise import draw_weighted
from ectopy.lab.corpus.strip import FS, N, Strip
from ectopy.lab.loop import Batch
from ectopy.models import load_bundled_model
from ectopy.quality.preprocessing import preprocess_chunk

OTHER_RHYTHM_STATEMENTS = frozenset(
    {"PVC", "PAC", "BIGU", "TRIGU", "SVTAC", "PSVT", "STACH", "PACE", "2AVB", "3AVB", "CLBBB"}
)
NORMAL_STATEMENTS = frozenset({"NORM", "SR", "SARRH"})
PTBXL_COUNTS: dict[StripClass, int] = {"normal": 400, "af": 200, "other": 300}
KIND_WEIGHTS = {"short_holter": 0.52, "holter": 0.12, "grafted": 0.32, "simulator": 0.04}
DURATION_WEIGHTS = {10: 0.5, 20: 0.1, 30: 0.2, 60: 0.1, 120: 0.1}  # by seconds
SIMULATOR_FRACTION = 0.15  # of the synthetic strips
MIN_NORMAL_BPM, MAX_NORMAL_BPM, MAX_NORMAL_RR_S = 50, 100, 2.0
MIN_AF_FRACTION = 0.6  # of the beats that are known to be in AF, or known not to be


def load_cinc2017_example(record: tuple[str, StripClass]) -> Batch | None:
    """Return the example of a (record name, class) pair, or None if it has too few beats."""
    recording = read(locate_data(f"{record[0]}.hea"))
    return _build_example(recording.read(), recording.fs, record[1])


def select_ptbxl_records(rng: np.random.Generator) -> list[tuple[ptbxl.Entry, StripClass]]:
    """Return up to `PTBXL_COUNTS` training records of each class."""
    entries = [entry for entry in ptbxl.load_entries() if entry.fold < ptbxl.VALIDATION_FOLD]
    records = []
    for name, count in PTBXL_COUNTS.items():
        members = [entry for entry in entries if _classify_statements(entry.statements) == name]
        records += [(members[index], name) for index in rng.permutation(len(members))[:count]]
    return records


def load_ptbxl_example(record: tuple[ptbxl.Entry, StripClass]) -> Batch | None:
    """Return the example of one, two or eight leads of an (entry, class) pair."""
    entry, strip_class = record
    rng = np.random.default_rng(entry.ecg_id)
    leads = rng.permutation(INDEPENDENT)[: rng.choice([1, 2, 8])]
    return _build_example(entry.read(FS).read()[:, leads], FS, strip_class)


def draw_annotated_examples(
    source: ExampleSource, count: int, rng: np.random.Generator
) -> list[Batch]:
    """Return up to `count` excerpts of Holters and of synthetic rhythms.

    They show that a clean strip with a pause, a block or a wide rhythm is `other` and not `noisy`,
    and that frequent ectopy in 10 s is not AF.
    """
    examples = []
    for _ in range(count):
        kind = draw_weighted(KIND_WEIGHTS, rng)
        if strip := source.draw_strip(kind, rng.random() < SIMULATOR_FRACTION, rng):
            strip = strip.draw_excerpt(draw_weighted(DURATION_WEIGHTS, rng), rng)
            if strip_class := _classify_annotations(strip):
                examples.append(_build_example(strip.signal.T, FS, strip_class))
    return list(filter(None, examples))


def _classify_statements(statements: frozenset[str]) -> StripClass | None:
    if statements & ptbxl.AF_STATEMENTS:
        return "af"
    if statements & OTHER_RHYTHM_STATEMENTS:
        return "other"
    return "normal" if statements <= NORMAL_STATEMENTS else None


def _classify_annotations(strip: Strip) -> StripClass | None:
    """Return the class that the beat labels imply, or None if it is ambiguous."""
    if len(strip.time_s) < MIN_BEAT_COUNT:
        return None
    if (strip.af == 1).any() or np.mean(strip.af == 0) < MIN_AF_FRACTION:
        return "af" if np.mean(strip.af == 1) >= MIN_AF_FRACTION else None
    rr_s = np.diff(strip.time_s)
    has_normal_rate = MIN_NORMAL_BPM <= 60 / rr_s.mean() <= MAX_NORMAL_BPM
    if (strip.label > N).any() or not has_normal_rate or rr_s.max() > MAX_NORMAL_RR_S:
        return "other"
    # Blocked P waves, escape beats and bundle branch block are also of class N.
    is_regular = np.abs(np.diff(np.log(rr_s))).max() < 0.2
    is_narrow = measure_qrs_width_s(strip.signal, strip.time_s) <= WIDE_QRS_S
    return "normal" if is_regular and is_narrow else None


def _build_example(samples: Floats, fs: float, strip_class: StripClass) -> Batch | None:
    chunk = preprocess_chunk(samples, fs)
    detection = detect_beats(chunk, load_bundled_model("qrs"), CANDIDATE_THRESHOLD)
    page = extract_windows(chunk, detection, np.empty((0, 2)))
    if len(page) < MIN_BEAT_COUNT:
        return None
    beats = classify_beats(page, slice(None), load_bundled_model("beats"))
    if len(beats.time_s) < MIN_BEAT_COUNT:
        return None
    inputs = build_strip_inputs(replace(chunk, defects=detection.defects), beats)
    return inputs | {"label": np.array(STRIP_CLASSES.index(strip_class))}
