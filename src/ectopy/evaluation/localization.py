"""Measure how well an anomaly model's map localizes abnormal signal."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Bools, Floats
from ectopy.core.errors import EctopyError
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.spans import is_inside, merge_spans
from ectopy.datasets.databases import get_data_directory
from ectopy.datasets.ptbxl import Entry
from ectopy.evaluation.anomaly_edits import apply_synthetic_edit
from ectopy.evaluation.figures import (
    Cell,
    Figure,
    Table,
    bootstrap_statistic,
    build_binned_auc,
    compute_auc,
)
from ectopy.evaluation.resting_windows import build_window, score_samples
from ectopy.models import Model
from ectopy.pipeline.batch import analyze
from ectopy.resting.anomaly.window_score import MAP_FS
from ectopy.resting.windows import WINDOW_S

INFERIOR, ANTERIOR = {"IMI", "ILMI", "IPMI", "IPLMI"}, {"AMI", "ASMI", "ALMI"}
INFERIOR_LEADS = [STANDARD_LEADS.index(lead) for lead in ("II", "III", "aVF")]
ANTERIOR_LEADS = [STANDARD_LEADS.index(lead) for lead in ("V1", "V2", "V3", "V4")]
ECTOPIC_SPAN_S = (-0.08, 0.36)  # from the QRS to the end of the T wave
BENCHMARK_FILES = ("benchmark_data.npy", "benchmark_label.npy")


def build_localization_table(
    model: Model, entries: Sequence[Entry], fs: int, maps: Floats, source: str
) -> Table:
    """Return the localization figures. `maps` are those of `entries`, (records, time, 12)."""
    rows = [
        *_score_synthetic_edits(model, entries, fs),
        _score_ectopic_beats(entries, fs, maps),
        _score_territories(entries, maps),
    ]
    note = f"{source} (a) to (c) are stand-ins for annotated points."
    if benchmark := _score_benchmark(model):
        rows.append(benchmark)
    else:
        note += f" The published annotations ({' and '.join(BENCHMARK_FILES)}) were not present."
    return Table("Localization", ["what the map must find", "records", "AUC"], rows, note)


def _compute_point_auc(maps: Floats, truth: Bools, patients: ArrayLike) -> Figure:
    """Return the AUC over every sample and lead of (records, time, 12) `maps`."""
    if not len(maps):
        return Figure(np.nan)
    records = np.arange(len(maps)).repeat(maps[0].size)
    return bootstrap_statistic(build_binned_auc(maps.ravel(), np.ravel(truth), records), patients)


def _score_synthetic_edits(model: Model, entries: Sequence[Entry], fs: int) -> list[list[Cell]]:
    rng = np.random.default_rng(0)
    normals = [entry for entry in entries if entry.normal]
    maps, changed, every_beat = [], [], []
    for entry in normals:
        samples = entry.read(fs).read()
        edited = apply_synthetic_edit(samples, fs, build_window(samples, fs).beat_s, rng)
        maps.append(score_samples(model, edited.samples, fs).map)
        changed.append(edited.changed[:: fs // MAP_FS])
        every_beat.append(edited.every_beat)
    arrays = [np.array(each) for each in (maps, changed, [e.patient_id for e in normals])]
    groups = {
        "(a) synthetic local changes in normal records": np.ones(len(normals), bool),
        "those in one beat": ~np.array(every_beat),
        "those in every beat": np.array(every_beat),
    }
    return [
        [name, int(mask.sum()), _compute_point_auc(*(array[mask] for array in arrays))]
        for name, mask in groups.items()
    ]


def _score_ectopic_beats(entries: Sequence[Entry], fs: int, maps: Floats) -> list[Cell]:
    time_s = np.arange(maps.shape[1]) / MAP_FS
    truth = np.zeros(maps.shape, bool)
    for marked, entry in zip(truth, entries, strict=True):
        if "PVC" in entry.statements:
            beats = analyze(entry.read(fs)).beats
            spans = merge_spans(beats.time_s[beats.label == "V", None] + ECTOPIC_SPAN_S)
            marked[is_inside(time_s, spans)] = True
    mask = truth.any(axis=(1, 2))
    patients = np.array([entry.patient_id for entry in entries])[mask]
    name = "(b) model-labelled V beats in records with PVCs"
    return [name, int(mask.sum()), _compute_point_auc(maps[mask], truth[mask], patients)]


def _score_territories(entries: Sequence[Entry], maps: Floats) -> list[Cell]:
    inferior, anterior = (
        np.array([bool(entry.statements & codes) for entry in entries])
        for codes in (INFERIOR, ANTERIOR)
    )
    mask = inferior != anterior
    weights = maps[mask].mean(axis=1)
    ratios = weights[:, INFERIOR_LEADS].mean(axis=1) / weights[:, ANTERIOR_LEADS].mean(axis=1)
    truth, patients = inferior[mask], np.array([e.patient_id for e in entries])[mask]
    figure = bootstrap_statistic(lambda drawn: compute_auc(truth[drawn], ratios[drawn]), patients)
    return ["(c) territory: inferior against anterior infarcts", int(mask.sum()), figure]


def _score_benchmark(model: Model) -> list[Cell] | None:
    paths = [get_data_directory() / "ptbxl" / name for name in BENCHMARK_FILES]
    if not all(path.exists() for path in paths):
        return None
    try:
        signals, labels = (np.load(path, mmap_mode="r") for path in paths)
        fs, remainder = divmod(signals.shape[1], WINDOW_S)
        is_valid = signals.shape == labels.shape and signals.shape[2] == len(STANDARD_LEADS)
    except (OSError, ValueError, IndexError, EOFError):
        is_valid = False
    if not is_valid or remainder or fs % MAP_FS:
        raise EctopyError(
            f"{paths[0]}: it and {paths[1].name} must be arrays of one shape, such as "
            "(400, 5000, 12). Download them again."
        )
    maps = np.stack([score_samples(model, each.astype(np.float32), fs).map for each in signals])
    figure = _compute_point_auc(maps.repeat(fs // MAP_FS, axis=1), labels > 0, range(len(maps)))
    return ["annotated points (Jiang et al.), read as mV", len(maps), figure]
