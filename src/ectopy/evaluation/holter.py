"""The whole analysis of annotated records, from their files, against the reference annotations."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from ectopy.core.errors import EctopyError
from ectopy.core.recording import Recording
from ectopy.datasets import ptbxl
from ectopy.datasets.databases import (
    DOMINANT_IN_S,
    DS2,
    FOLDS,
    QTDB_SINUS_RECORDS,
    get_held_out_records,
    get_patient_id,
    list_records,
)
from ectopy.datasets.labeling import EC57_MAP, PAPERS_MAP, Labeling, convert_events
from ectopy.datasets.nstdb import NoisePart, add_noise, load_noise_record
from ectopy.datasets.record_ids import compute_record_id
from ectopy.datasets.reference import Reference, load_reference
from ectopy.evaluation import finding_tables
from ectopy.evaluation.ec57 import LEARNING_S, count_matches
from ectopy.evaluation.ec57_tables import BEAT_COLUMNS, Comparison, compute_beat_figures
from ectopy.evaluation.figures import Cell, Evaluation, Table, compute_gross_fraction
from ectopy.evaluation.sinus_rhythms import build_sinus_table
from ectopy.models import Model
from ectopy.pipeline.analysis import Analysis
from ectopy.pipeline.batch import analyze

NOISE_DB = 6
PROTOCOLS = ("ds2", "cpsc2021", "qtdb", "validation", *FOLDS)
# These also get the first lead alone, added noise, signal quality and PTB-XL's strips.
EXTENDED_PROTOCOLS = ("ds2", "validation", *FOLDS)
RECORD_GAP_S = 10  # between the concatenated records of one patient

Analyzer = Callable[[Recording], Analysis]


@dataclass(frozen=True)
class Protocol:
    """The records of an evaluation, and the parts of PTB-XL and nstdb that it may use."""

    title: str
    records: Sequence[str]
    resting_fold: int = ptbxl.VALIDATION_FOLD
    noise_part: NoisePart = "training"


def get_protocol(name: str) -> Protocol:
    """Return the protocol `name`, one of `PROTOCOLS`."""
    if name == "ds2":
        return Protocol("MIT-BIH DS2", DS2, ptbxl.TEST_FOLD, "test")
    if name == "cpsc2021":
        return Protocol("CPSC 2021's test patients", list_records(name, "test"))
    return Protocol(f"the patients of `{name}`", get_held_out_records(name))


def evaluate_holter(
    model: Model, name: str, command: str, progress: Callable[[float], object]
) -> Evaluation:
    """Score the analysis with `model` on the protocol `name`. Raise if it trained on a record."""
    protocol = get_protocol(name)
    references = [load_reference(record) for record in protocol.records]
    if seen := find_training_records(model, references):
        fix = f" Train a run with --protocol {name}." if get_held_out_records(name) else ""
        raise EctopyError(
            f"{model.weights}: was trained on {seen[0]} of {protocol.title}, "
            f"so they cannot score it.{fix}"
        )
    run, analyses = partial(analyze, model=model), {}
    for reference in references:
        analyses[reference.name] = run(reference.recording)
        progress(len(analyses) / len(references) * (0.3 if name in EXTENDED_PROTOCOLS else 1))

    comparison = compare_records(references, analyses)
    tables = [
        build_beat_table(comparison),
        build_false_s_table(comparison),
        comparison.build_run_table(),
        comparison.build_episode_table(),
    ]
    if name in EXTENDED_PROTOCOLS:
        tables += [
            _build_condition_table(references, analyses, run, protocol.noise_part),
            build_sinus_table(run, protocol.resting_fold),
            finding_tables.build_pause_table(references, analyses),
            *([finding_tables.load_vf_tables(model)] if model.name == "vf" else []),
            finding_tables.build_strip_table(run, protocol.resting_fold),
            finding_tables.build_quality_table(references, analyses, run, protocol.noise_part),
        ]
    tables += [comparison.build_confusion_table(), comparison.build_record_table()]
    models = next(iter(analyses.values())).summary["models"]
    return Evaluation(f"Beats and rhythm on {protocol.title}", command, models, tables)


def find_training_records(model: Model, references: Iterable[Reference]) -> list[str]:
    """Return the names of the `references` that `model` was trained on, under any name."""
    ids = set(model.card.get("training_record_ids", ()))
    # A card without ids can only be matched by file name.
    stems = set(re.findall(r"/(\w+)", str(model.card["training_records"])))
    return [
        reference.name
        for reference in references
        if compute_record_id(reference.sample / reference.recording.fs) in ids
        or PurePosixPath(reference.name).name in (() if ids else stems)
    ]


def compare_records(
    references: Sequence[Reference],
    analyses: Mapping[str, Analysis],
    classes: dict[str, str] = PAPERS_MAP,
    start_s: float = 0,
) -> Comparison:
    """Pair each reference with the analysis of its name. Each patient's records count as one."""
    tests = {}
    for reference in references:
        beats, events = analyses[reference.name].beats, analyses[reference.name].events
        tests[reference.name] = convert_events(beats.fs, beats.time_s, beats.label, events)
    return compare_labelings(references, tests, classes, start_s)


def compare_labelings(
    references: Sequence[Reference],
    tests: Mapping[str, Labeling],
    classes: dict[str, str] = PAPERS_MAP,
    start_s: float = 0,
) -> Comparison:
    """Pair each reference with the labeling of its name. Each patient's records count as one."""
    by_patient = defaultdict(list)
    for reference in references:
        by_patient[get_patient_id(reference.name)].append(reference)
    pairs = {}
    for patient, records in by_patient.items():
        durations_s = [record.recording.duration_s for record in records]
        pairs[patient] = (
            _concatenate_labelings(
                [record.build_labeling(classes) for record in records], durations_s
            ),
            _concatenate_labelings([tests[record.name] for record in records], durations_s),
        )
    return Comparison(pairs, start_s)


def _concatenate_labelings(parts: Sequence[Labeling], durations_s: Sequence[float]) -> Labeling:
    offsets_s = np.cumsum([0, *np.ceil(durations_s[:-1]) + RECORD_GAP_S])
    times = {
        field.name: np.concatenate(
            [getattr(part, field.name) + at for part, at in zip(parts, offsets_s, strict=True)]
        )
        for field in fields(Labeling)
        if field.name not in ("fs", "label")
    }
    return Labeling(parts[0].fs, label=np.concatenate([part.label for part in parts]), **times)


def build_beat_table(comparison: Comparison) -> Table:
    """Return Se, +P and F1 by class, with and without EC57's exemptions."""
    confusions = comparison.compute_confusions()
    variants = {
        f"S without {record}": count_matches(np.delete(confusions, index, axis=0), "S")
        for index, record in enumerate(comparison.records)
        if record in DOMINANT_IN_S
    }
    for name in "SV":
        variants[f"{name} without exemptions"] = count_matches(confusions, name, False)
    rows = comparison.build_beat_rows()
    rows += [[name, *compute_beat_figures(counts)] for name, counts in variants.items()]
    note = (
        "End to end: from the files, with ectopy's own detections and no label from the patient. "
        "Whole records, the papers' classes, EC57's pairing and its exemptions (V called on F or Q "
        "and S called on Q count against nothing)."
    )
    return Table("Beats", BEAT_COLUMNS, rows, note)


def build_false_s_table(comparison: Comparison) -> Table:
    """Return the fraction of the reference's N beats that are called S."""
    n_rows = comparison.compute_confusions()[:, 0]
    is_named = np.isin(list(comparison.records), QTDB_SINUS_RECORDS)
    groups = {
        "all": n_rows,
        ", ".join(QTDB_SINUS_RECORDS): n_rows[is_named],
        "the other records": n_rows[~is_named & is_named.any()],
    }
    rows: list[list[Cell]] = [
        [name, compute_gross_fraction(counts[:, 1], counts.sum(axis=1), range(len(counts)), ".3%")]
        for name, counts in groups.items()
        if len(counts)
    ]
    return Table("False S", ["records", "N called S"], rows, "0.1% is 1 per 1,000.")


def _build_condition_table(
    references: Sequence[Reference],
    analyses: Mapping[str, Analysis],
    run: Analyzer,
    noise_part: NoisePart,
) -> Table:
    noise, single_lead, noisy = load_noise_record("em", noise_part), {}, {}
    for reference in references:
        recording, normal = reference.recording, reference.sample[reference.label == "N"]
        single_lead[reference.name] = run(
            Recording(recording.read()[:, 0], recording.fs, unit="mV")
        )
        noisy[reference.name] = run(add_noise(recording, normal, noise, NOISE_DB))
    conditions = {
        "first lead alone": compare_records(references, single_lead),
        f"`em` added at {NOISE_DB} dB": compare_records(references, noisy),
        "EC57's classes, from 5:00": compare_records(references, analyses, EC57_MAP, LEARNING_S),
    }
    rows = [
        [f"{beats}, {condition}", *figures]
        for condition, comparison in conditions.items()
        for beats, *figures in comparison.build_beat_rows(("QRS", "S", "V"))
    ]
    note = "Beats in a span that is called unreadable count as missed."
    return Table("Under other conditions", BEAT_COLUMNS, rows, note)
