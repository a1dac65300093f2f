"""Evaluate a `diagnosis` model end to end, on PTB-XL and on two other hospitals' records."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.recording import Recording
from ectopy.core.resting_summary import LeadSet
from ectopy.core.standard_leads import read_standard_leads
from ectopy.core.summary import Summary
from ectopy.datasets import ptbxl
from ectopy.datasets.challenge import SNOMED_CLASSES, ChallengeEntry, load_challenge_entries
from ectopy.evaluation.figures import (
    Cell,
    Evaluation,
    Figure,
    Table,
    bootstrap_statistic,
    compute_auc,
    compute_gross_fraction,
)
from ectopy.models import Model
from ectopy.pipeline.batch import analyze
from ectopy.resting.diagnosis.inputs import LEAD_COUNTS
from ectopy.resting.diagnosis.statements import CODES, STATEMENTS
from ectopy.resting.lead_reversal import REVERSALS, build_reversal_matrix

PROTOCOLS = {"ptbxl": ptbxl.TEST_FOLD, "validation": ptbxl.VALIDATION_FOLD}
STATEMENT_SETS = {"all 71": slice(None), "44 diagnostic": slice(44), "12 rhythms": slice(-12, None)}
MIN_CLASS_COUNT = 5
REVERSED_RECORD_COUNT, RARE_SWAP_RECORD_COUNT = 400, 100
VERDICTS = ("normal", "abnormal", "cannot assess")


def evaluate_diagnosis(
    model: Model, protocol: str, command: str, progress: Callable[[float], object]
) -> Evaluation:
    """Score fold 10 and any external databases present, or with `validation` fold 9 alone."""
    selection = ptbxl.select_entries(ptbxl.load_entries(), [PROTOCOLS[protocol]])
    entries, fs = selection.list_fold(PROTOCOLS[protocol]), selection.fs
    source = f"Fold {PROTOCOLS[protocol]} of {selection.source}"
    summaries = {}
    for index, (lead_set, lead_count) in enumerate(LEAD_COUNTS.items()):
        summaries[lead_set] = _analyze_all(model, (e.read(fs) for e in entries), lead_count)
        progress(0.2 * (index + 1))
    tables = [
        _build_auc_table(entries, summaries, source),
        _build_statement_table(entries, summaries["12 leads"], source),
    ]
    verdict_rows = [
        _count_verdicts(
            f"PTB-XL, {lead_set}: {name}",
            [s for s, e in zip(results, entries, strict=True) if e.is_abnormal is is_abnormal],
            [entry.patient_id for entry in entries if entry.is_abnormal is is_abnormal],
        )
        for lead_set, results in summaries.items()
        for name, is_abnormal in (("normal", False), ("abnormal", True))
    ]
    external = {
        database: load_challenge_entries(database, "test") if protocol == "ptbxl" else []
        for database in ("cpsc2018", "chapman")
    }
    for database, records in external.items():
        if not records:
            continue
        results = _analyze_all(model, (record.read_recording() for record in records))
        tables.append(_build_external_table(database, records, results))
        for name in ("normal", "abnormal") if database == "cpsc2018" else ():
            pairs = zip(results, records, strict=True)
            chosen = [s for s, record in pairs if record.is_normal == (name == "normal")]
            verdict_rows.append(_count_verdicts(f"{database}: {name}", chosen, range(len(chosen))))
    progress(0.8)
    note = (
        "A PTB-XL record is normal if its only superclass is NORM and it has no abnormal rhythm or "
        "premature beat. A cpsc2018 record is normal if it has no other class."
    )
    tables.append(Table("Verdict", ["records", *VERDICTS], verdict_rows, note))
    if external["chapman"]:
        recordings, source = [each.read_recording() for each in external["chapman"]], "chapman"
    else:
        recordings = [entry.read(fs) for entry in entries[:REVERSED_RECORD_COUNT]]
    tables.append(_build_reversal_table(model, recordings, source))
    return Evaluation("Resting ECG diagnoses", command, {model.name: model.version}, tables)


def _analyze_all(
    model: Model,
    recordings: Iterable[Recording],
    lead_count: int = 12,
    reversal: str | None = None,
) -> list[Summary]:
    """Analyse the first `lead_count` standard leads of each recording, with `reversal` applied."""
    summaries = []
    for recording in recordings:
        samples = read_standard_leads(recording)
        samples = samples @ build_reversal_matrix(reversal) if reversal else samples
        leads = STANDARD_LEADS[:lead_count]
        selected = Recording(samples[:, :lead_count], recording.fs, leads, unit="mV")
        summaries.append(analyze(selected, model=model).summary)
    return summaries


def _stack_probabilities(summaries: Sequence[Summary]) -> Floats:
    """Return (records, 71). A record that was not assessed gets the median of the others."""
    missing = dict.fromkeys(CODES, np.nan)
    rows = np.array([[*(s["diagnosis_probabilities"] or missing).values()] for s in summaries])
    return np.where(np.isnan(rows), np.nanmedian(rows, axis=0), rows)


def compute_macro_auc(truth: Bools, scores: Floats, patients: Sequence[int]) -> Figure:
    """Return the mean AUC over those columns of (records, classes) that have both labels."""
    order = np.argsort(scores.T, axis=1)
    ordered = np.take_along_axis(scores.T, order, axis=1)
    classes, records = np.nonzero(truth.T)
    # For each positive case, the range of sorted positions that have its score.
    low, high = (
        np.concatenate(
            [np.searchsorted(row, scores[truth[:, i], i], side) for i, row in enumerate(ordered)]
        )
        for side in ("left", "right")
    )
    is_negative = ~np.take_along_axis(truth.T, order, axis=1)

    def compute_mean(drawn: Ints) -> float:
        weights = np.bincount(drawn, minlength=len(scores))
        negatives = np.pad((weights[order] * is_negative).cumsum(axis=1), [(0, 0), (1, 0)])
        wins = weights[records] * (negatives[classes, low] + negatives[classes, high]) / 2
        pair_counts = np.bincount(classes, weights[records], len(order)) * negatives[:, -1]
        is_defined = pair_counts > 0
        areas = np.bincount(classes, wins, len(order))[is_defined] / pair_counts[is_defined]
        return float(areas.mean()) if len(areas) else np.nan

    return bootstrap_statistic(compute_mean, patients)


def _build_auc_table(
    entries: Sequence[ptbxl.Entry], summaries: dict[LeadSet, list[Summary]], source: str
) -> Table:
    truth = np.array([[code in entry.statements for code in CODES] for entry in entries])
    patients = [entry.patient_id for entry in entries]
    rows: list[list[Cell]] = []
    for lead_set, results in summaries.items():
        scores = _stack_probabilities(results)
        areas = [
            compute_macro_auc(truth[:, columns], scores[:, columns], patients)
            for columns in STATEMENT_SETS.values()
        ]
        rows.append([lead_set, *areas, sum(s["diagnosis_probabilities"] is None for s in results)])
    note = (
        f"{source}: {len(entries):,} records, through `analyze`. A statement counts whatever its "
        "likelihood. A record that was not assessed gets each statement's median probability."
    )
    return Table("Macro AUC", ["leads", *STATEMENT_SETS, "not assessed"], rows, note)


def _build_statement_table(
    entries: Sequence[ptbxl.Entry], summaries: Sequence[Summary], source: str
) -> Table:
    patients = [entry.patient_id for entry in entries]
    scores = dict(zip(CODES, _stack_probabilities(summaries).T, strict=True))
    reported = [{each["code"] for each in summary["diagnoses"]} for summary in summaries]
    rows: list[list[Cell]] = []
    for code in filter(scores.__contains__, STATEMENTS):
        is_true = np.array([code in entry.statements for entry in entries])
        is_called = np.array([code in codes for codes in reported])
        if is_called.any():
            rows.append(
                [
                    f"{STATEMENTS[code].name} ({code})",
                    Figure(compute_auc(is_true, scores[code])),
                    compute_gross_fraction(is_called & is_true, is_true, patients, ".0%"),
                    compute_gross_fraction(is_called & is_true, is_called, patients, ".0%"),
                ]
            )
    note = (
        f"{source}, from 12 leads. The AUC is of the probability; the other columns are of "
        "`diagnoses`, against the same code. A finding that is reported under a neighbouring code, "
        "or that a measurement shows and the label omits, counts as an error."
    )
    return Table(
        "Reported statements", ["statement", "AUC", "sensitivity", "precision"], rows, note
    )


def _build_external_table(
    database: str, records: Sequence[ChallengeEntry], summaries: Sequence[Summary]
) -> Table:
    probabilities = dict(zip(CODES, _stack_probabilities(summaries).T, strict=True))
    names, truths, scores = [], [], []
    for snomed_code, (name, codes) in SNOMED_CLASSES[database].items():
        is_true = np.array([snomed_code in record.snomed_codes for record in records])
        if is_true.sum() >= MIN_CLASS_COUNT:
            names.append(f"{name} ({' + '.join(codes)})")
            truths.append(is_true)
            scores.append(sum(probabilities[code] for code in codes))
    truth, score, patients = np.array(truths).T, np.array(scores).T, range(len(records))
    rows: list[list[Cell]] = [["macro", len(records), compute_macro_auc(truth, score, patients)]]
    rows += [
        [name, int(truth[:, i].sum()), compute_macro_auc(truth[:, [i]], score[:, [i]], patients)]
        for i, name in enumerate(names)
    ]
    note = (
        f"The test records of {database}. A class with at least {MIN_CLASS_COUNT} records is "
        "scored by the sum of the probabilities of the statements that it maps to."
    )
    return Table(database, ["class", "records", "AUC"], rows, note)


def _count_verdicts(name: str, summaries: Sequence[Summary], patients: Sequence[int]) -> list[Cell]:
    verdicts = np.array([summary["verdict"] for summary in summaries])
    return [name, *(_compute_fraction(verdicts == verdict, patients) for verdict in VERDICTS)]


def _build_reversal_table(model: Model, recordings: Sequence[Recording], source: str) -> Table:
    rows: list[list[Cell]] = []
    for reversal in (None, *REVERSALS):
        chosen = recordings if reversal in (None, "LA/RA") else recordings[:RARE_SWAP_RECORD_COUNT]
        found = [s["lead_reversal"] for s in _analyze_all(model, chosen, reversal=reversal)]
        flags = ([each == reversal for each in found], [each is not None for each in found])
        cells = (_compute_fraction(np.array(each), range(len(found))) for each in flags)
        rows.append([reversal or "none", *cells])
    note = f"{source}, as recorded and with each swap computed. Rarer swaps use the first records."
    return Table("Lead reversal", ["swap", "named correctly", "any swap reported"], rows, note)


def _compute_fraction(flags: Bools, patients: Sequence[int]) -> Figure:
    return compute_gross_fraction(flags, np.ones(len(flags)), patients, ".1%")
