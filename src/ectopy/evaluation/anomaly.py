"""Evaluate an anomaly model on `ptbxl-normal`: detection, localization and robustness."""

from collections.abc import Callable, Sequence

import numpy as np

from ectopy.core.arrays import Bools, Floats
from ectopy.core.standard_leads import FROM_INDEPENDENT, INDEPENDENT
from ectopy.datasets import ptbxl
from ectopy.dsp.filters import resample_signal
from ectopy.evaluation.figures import (
    Cell,
    Evaluation,
    Table,
    bootstrap_statistic,
    compute_auc,
    compute_gross_fraction,
)
from ectopy.evaluation.localization import build_localization_table
from ectopy.evaluation.resting_windows import score_entries, score_samples
from ectopy.models import Model
from ectopy.pipeline.batch import analyze

PROTOCOLS = {ptbxl.PROTOCOL: ptbxl.TEST_FOLD, "validation": ptbxl.VALIDATION_FOLD}
SUPERCLASSES = {
    "MI": "infarction",
    "STTC": "ST/T change",
    "CD": "conduction disturbance",
    "HYP": "hypertrophy",
}
AGES = {"under 40": (0, 40), "40 to 59": (40, 60), "60 to 74": (60, 75), "75 and over": (75, 200)}
# The frequency in Hz and amplitude in mV of sines that are added to every lead.
DISTURBANCES = {"50 Hz hum": (50, 0.2), "60 Hz hum": (60, 0.2), "baseline wander": (0.25, 0.5)}
ROBUSTNESS_RECORD_COUNT, DISTURBED_FS = 300, 500


def evaluate_anomaly(
    model: Model, protocol: str, command: str, progress: Callable[[float], object]
) -> Evaluation:
    """Score an `anomaly` or `mmae` model on the fold of `protocol`, a key of `PROTOCOLS`."""
    selection = ptbxl.load_normal_protocol()
    entries, fs = selection.list_fold(PROTOCOLS[protocol]), selection.fs
    source = f"Fold {PROTOCOLS[protocol]} of {selection.source}."
    scores, maps = score_entries(model, entries, fs)
    progress(0.3)
    tables = [_build_detection_table(model, entries, scores, source)]
    tables.append(build_localization_table(model, entries, fs, maps, source))
    progress(0.7)
    rows = [
        *_compare_rates(model, entries),
        *_measure_disturbances(model, entries, fs),
        _count_unassessed(model, entries[:ROBUSTNESS_RECORD_COUNT], fs),
    ]
    tables.append(Table("Steadiness", ["check", "figure"], rows, source))
    return Evaluation("12-lead anomalies", command, {model.name: model.version}, tables)


def _build_detection_table(
    model: Model, entries: Sequence[ptbxl.Entry], scores: Floats, source: str
) -> Table:
    is_abnormal = np.array([not entry.normal for entry in entries])
    all_patients = np.array([entry.patient_id for entry in entries])
    age = np.array([entry.age for entry in entries], float)

    def build_row(name: str, mask: Bools) -> list[Cell]:
        truth, score, patients = is_abnormal[mask], scores[mask], all_patients[mask]
        is_called = score > model.card["calibration"]["threshold"]
        return [
            name,
            bootstrap_statistic(lambda drawn: compute_auc(truth[drawn], score[drawn]), patients),
            compute_gross_fraction(is_called & truth, truth, patients, ".1%"),
            compute_gross_fraction(~is_called & ~truth, ~truth, patients, ".1%"),
        ]

    groups = {"all": np.ones(len(entries), bool)}
    for code, name in SUPERCLASSES.items():
        groups[f"{name} ({code})"] = ~is_abnormal | [code in e.superclasses for e in entries]
    for sex in ("female", "male"):
        groups[sex] = np.array([entry.sex == sex for entry in entries])
    for name, (low, high) in AGES.items():
        groups[f"age {name}"] = (age >= low) & (age < high)
    note = (
        f"{source} Each superclass stands against all normal records. The threshold was fixed on "
        f"the normal records of fold {ptbxl.VALIDATION_FOLD}, which the model did not train on."
    )
    rows = [build_row(name, mask) for name, mask in groups.items() if mask.any()]
    return Table("Detection", ["records", "AUC", "sensitivity", "specificity"], rows, note)


def _compare_rates(model: Model, entries: Sequence[ptbxl.Entry]) -> list[list[Cell]]:
    """Return a row for the records that are on disk at both rates, if there are any."""
    paired = [entry for entry in entries if entry.path.exists() and entry.path_500.exists()]
    paired = paired[:ROBUSTNESS_RECORD_COUNT]
    if len(paired) <= 2:
        return []
    low, high = (score_entries(model, paired, fs)[0] for fs in (100, 500))
    correlation = bootstrap_statistic(
        lambda drawn: np.corrcoef(_compute_ranks(low[drawn]), _compute_ranks(high[drawn]))[0, 1],
        [entry.patient_id for entry in paired],
    )
    return [[f"rank correlation of {len(paired)} records at 100 and 500 Hz", correlation]]


def _measure_disturbances(
    model: Model, entries: Sequence[ptbxl.Entry], fs: int
) -> list[list[Cell]]:
    threshold = model.card["calibration"]["threshold"]
    normals = [entry for entry in entries if entry.normal][:ROBUSTNESS_RECORD_COUNT]
    rng = np.random.default_rng(0)
    time_s = np.arange(ptbxl.DURATION_S * DISTURBED_FS)[:, None] / DISTURBED_FS
    calls = []
    for entry in normals:
        samples = resample_signal(entry.read(fs).read(), fs, DISTURBED_FS)
        # Interference enters at the electrodes, so it obeys Einthoven's law too.
        sines = [
            mv * np.sin(2 * np.pi * (hz * time_s + rng.random(len(INDEPENDENT)))) @ FROM_INDEPENDENT
            for hz, mv in [(0, 0), *DISTURBANCES.values()]
        ]
        versions = ((samples + sine).astype(np.float32) for sine in sines)
        calls.append([score_samples(model, v, DISTURBED_FS).score > threshold for v in versions])
    undisturbed, *disturbed = np.transpose(calls)
    patients = [entry.patient_id for entry in normals]
    return [
        [
            f"normal verdicts that {mv} mV of {name} turns abnormal",
            compute_gross_fraction(is_called & ~undisturbed, ~undisturbed, patients, ".1%"),
        ]
        for (name, (_, mv)), is_called in zip(DISTURBANCES.items(), disturbed, strict=True)
    ]


def _count_unassessed(model: Model, entries: Sequence[ptbxl.Entry], fs: int) -> list[Cell]:
    flags = [analyze(e.read(fs), model=model).summary["anomaly"]["score"] is None for e in entries]
    patients = [entry.patient_id for entry in entries]
    name = "records that `analyze` cannot assess, which the other tables include"
    return [name, compute_gross_fraction(flags, np.ones(len(flags)), patients, ".1%")]


def _compute_ranks(values: Floats) -> Floats:
    return np.searchsorted(np.sort(values), values).astype(float)
