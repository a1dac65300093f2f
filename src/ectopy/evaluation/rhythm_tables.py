"""The tables of `ectopy evaluate rhythm`."""

import csv
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Floats
from ectopy.core.events import Event, EventKind, get_event_spans
from ectopy.core.recording import Recording
from ectopy.core.spans import compute_overlap, merge_spans, subtract_spans
from ectopy.datasets import ptbxl
from ectopy.datasets.databases import get_patient_number, locate_data
from ectopy.datasets.reference import load_reference
from ectopy.datasets.rhythm_records import (
    ALARM_WINDOW_S,
    AV_BLOCK_STATEMENTS,
    FOLD_COUNT,
    SVT_STATEMENTS,
    VF_NOTES,
    AlarmKind,
    assign_folds,
    find_rhythm_spans,
    load_alarms,
)
from ectopy.datasets.synthetic_blocks import CONTEXT_S, EditedRecording, cut_block
from ectopy.evaluation.figures import (
    Cell,
    Figure,
    Table,
    bootstrap_statistic,
    compute_gross_fraction,
    divide_or_nan,
)
from ectopy.formats import read

Detector: TypeAlias = Callable[[Recording], Sequence[Event]]

STANDSTILL_DURATIONS_S = (10, 30, 60, 300)
BLOCK_DURATION_S, STRIP_S = 60, 10
MIN_COVERED_FRACTION = 0.5
MISSED_ALARM_WEIGHT = 5
SECONDS_PER_DAY = 86_400
BLOCK_KINDS = ("av_block_2", "av_block_3")
VENTRICULAR_KINDS = ("vt", "v_run", "wide_tachycardia", "vf")
CRITICAL_KINDS = ("asystole", "vf", "av_block_3")
ALARM_EVENT_KINDS: dict[AlarmKind, tuple[EventKind, ...]] = {
    "Asystole": ("asystole", "pause"),
    "Bradycardia": ("asystole", "pause", "bradycardia", "av_block_3", "idioventricular"),
    "Tachycardia": ("tachycardia", "svt", "wide_tachycardia"),
    "Ventricular_Tachycardia": VENTRICULAR_KINDS,
    "Ventricular_Flutter_Fib": ("vf",),
}
CROSS_VALIDATION_NOTE = (
    f"{FOLD_COUNT}-fold cross-validation by record. The decision thresholds were chosen on the "
    "same folds, so the figures are optimistic."
)


def build_cut_table(names: Sequence[str], detect: Detector) -> Table:
    """Score standstill and 2:1 block, cut into each patient's first suitable record of `names`."""
    cases = [(f"standstill of {each} s", each, 1, "asystole") for each in STANDSTILL_DURATIONS_S]
    cases.append((f"2:1 block of {BLOCK_DURATION_S} s", BLOCK_DURATION_S, 2, "av_block_2"))
    results: dict[str, list[tuple[str, list[bool]]]] = {}
    for patient, records in groupby(sorted(names, key=_get_patient), _get_patient):
        references = [load_reference(name) for name in records]
        for title, duration_s, period, kind in cases:
            cuts = (cut_block(reference, duration_s, period) for reference in references)
            if not (cut := next(filter(None, cuts), None)):
                continue
            result = patient, _find_in_each_montage(cut, kind, detect)
            for row in (title, "standstill, all") if kind == "asystole" else (title,):
                results.setdefault(row, []).append(result)
            if kind == "av_block_2":
                start_s = CONTEXT_S + 2 * STRIP_S
                strip = EditedRecording(
                    cut.recording.crop_time(start_s, start_s + STRIP_S), start_s, start_s + STRIP_S
                )
                result = patient, _find_in_each_montage(strip, kind, detect)
                results.setdefault(f"2:1 block, a {STRIP_S} s strip", []).append(result)
    rows: list[list[Cell]] = []
    for title in sorted(
        results, key=lambda title: (title[0].isdigit(), "," in title, len(title), title)
    ):
        patients, found = zip(*results[title], strict=True)
        rows.append(
            [title, *(_compute_fraction(column, patients) for column in np.transpose(found))]
        )
    note = (
        "Synthetic: QRS and T waves are replaced by a line with a little noise, and the P waves "
        "remain. A cut is found if `asystole` or `av_block_2` events cover at least half of it."
    )
    return Table("Blocks cut into sinus rhythm", ["cut", "two leads", "first lead"], rows, note)


def build_alarm_table(by_fold: Sequence[Detector]) -> Table:
    """Score cinc2015's alarms from the ECG leads alone."""
    alarms, folds = load_alarms(), assign_folds("cinc2015")
    window_s = np.array([ALARM_WINDOW_S])
    is_raised = np.array(
        [
            _measure_overlap(
                window_s,
                _get_spans(
                    by_fold[folds[alarm.name]](read(locate_data(f"{alarm.name}.hea"))),
                    *ALARM_EVENT_KINDS[alarm.kind],
                ),
            )
            > 0
            for alarm in alarms
        ]
    )
    is_true, kinds = (
        np.array([alarm.is_true for alarm in alarms]),
        np.array([alarm.kind for alarm in alarms]),
    )
    groups = {"all": np.ones(len(alarms), bool)}
    groups |= {kind.replace("_", " ").lower(): kinds == kind for kind in ALARM_EVENT_KINDS}
    rows: list[list[Cell]] = []
    for title, is_member in groups.items():
        truth, raised = is_true[is_member], is_raised[is_member]
        correct, weight = truth == raised, np.where(truth & ~raised, MISSED_ALARM_WEIGHT, 1)
        score = bootstrap_statistic(
            lambda drawn, c=correct, w=weight: 100 * divide_or_nan(c[drawn].sum(), w[drawn].sum()),  # type: ignore[misc]
            np.arange(len(truth)),
            ".1f",
        )
        rows.append(
            [title, score, _compute_fraction(raised[truth]), _compute_fraction(raised[~truth])]
        )
    note = (
        f"{CROSS_VALIDATION_NOTE} An alarm is raised if a matching event overlaps 4:44 to 5:00. "
        f"The score is 100 (TP + TN) / (TP + TN + FP + {MISSED_ALARM_WEIGHT} FN)."
    )
    return Table(
        "cinc2015", ["alarms", "score", "true ones raised", "false ones raised"], rows, note
    )


def build_ventricular_table(by_fold: Sequence[Detector]) -> Table:
    """Score the time in VT and VF on vfdb, and the time in VF on cudb."""
    seconds: dict[str, list[tuple[float, float]]] = {}
    vt_by_record = []
    for name, fold in (assign_folds("vfdb") | assign_folds("cudb")).items():
        reference = load_reference(name)
        recording = reference.recording
        events = by_fold[fold](recording)
        vf_s = _get_spans(events, "vf")
        if name.startswith("cudb"):
            title, marked_s, found_s = "cudb: VF", reference.vf, vf_s
        else:
            vt_s, marked_s, ignored_s = (
                find_rhythm_spans(reference.marks, recording.fs, recording.duration_s, *notes)
                for notes in (["(VT"], ["(VT", *VF_NOTES], ["(NOISE", "(HGEA"])
            )
            title, found_s = (
                "vfdb: VT, flutter or VF",
                subtract_spans(_get_spans(events, *VENTRICULAR_KINDS), ignored_s),
            )
            called_s, total_s = _measure_overlap(vt_s, vf_s), float(np.diff(vt_s).sum())
            seconds.setdefault("vfdb: VT called `vf`", []).append((called_s, total_s))
            if called_s >= BLOCK_DURATION_S:
                vt_by_record.append(f"{name} ({called_s:.0f} of {total_s:.0f} s)")
        common_s = _measure_overlap(marked_s, found_s)
        seconds.setdefault(f"{title}, Se", []).append((common_s, np.diff(marked_s).sum()))
        seconds.setdefault(f"{title}, +P", []).append((common_s, np.diff(found_s).sum()))
    rows: list[list[Cell]] = [
        [title, compute_gross_fraction(pairs[:, 0], pairs[:, 1], range(len(pairs)), ".1%")]
        for title, pairs in zip(seconds, map(np.array, seconds.values()), strict=True)
    ]
    note = f"{CROSS_VALIDATION_NOTE} In seconds; vfdb's NOISE and HGEA are left out."
    if vt_by_record:
        note += f" Most of the VT called `vf` is in {', '.join(vt_by_record)}."
    return Table("Ventricular tachycardia and fibrillation", ["time", "figure"], rows, note)


def build_resting_table(
    detect: Detector, by_fold: Sequence[Detector], fold: int = ptbxl.TEST_FOLD
) -> Table:
    """Score all of PTB-XL's AV blocks, and the other rhythms of `fold`."""
    results: dict[str, list[tuple[int, list[bool]]]] = {}
    for entry in ptbxl.load_entries():
        is_block = bool(entry.statements & AV_BLOCK_STATEMENTS)
        if entry.fold != fold and not is_block:
            continue
        detector = by_fold[entry.patient_id % FOLD_COUNT] if is_block else detect
        recording = entry.read()
        found = [
            {event.kind for event in detector(each)}
            for each in (recording, _select_lead(recording, 1))
        ]
        checks = {
            "second- or third-degree block, named as block": (is_block, BLOCK_KINDS),
            "flutter, named `flutter`": ("AFLT" in entry.statements, ("flutter",)),
            "SVT, named `svt` or `flutter`": (
                bool(entry.statements & SVT_STATEMENTS),
                ("svt", "flutter"),
            ),
            "no block, named as block": (not is_block, BLOCK_KINDS),
            "no flutter, named `flutter`": ("AFLT" not in entry.statements, ("flutter",)),
            "normal, with any of these rhythms": (
                entry.normal,
                (*BLOCK_KINDS, *VENTRICULAR_KINDS, "asystole", "svt", "flutter"),
            ),
        }
        for title, (applies, kinds) in checks.items():
            cases = results.setdefault(title, [])
            if applies and (not is_block or title.startswith("second")):
                cases.append((entry.patient_id, [not each.isdisjoint(kinds) for each in found]))
    rows: list[list[Cell]] = [
        [
            title,
            *(
                _compute_fraction(
                    [found[column] for _, found in cases], [patient for patient, _ in cases]
                )
                for column in (0, 1)
            ),
        ]
        for title, cases in results.items()
    ]
    note = (
        f"10 s at 100 Hz. The blocks are those of all folds, in {FOLD_COUNT}-fold cross-validation "
        f"by patient; the other rows are fold {fold}."
    )
    return Table("PTB-XL", ["records", "12 leads", "lead II"], rows, note)


def build_flutter_table(detect: Detector) -> Table:
    """Score chapman's atrial flutter, which its table calls `AF`."""
    with locate_data("chapman/measurements.csv").open(encoding="utf-8", newline="") as file:
        rhythms = {row["record"]: row["rhythm"] for row in csv.DictReader(file)}
    found = [
        {event.kind for event in detect(read(locate_data(f"chapman/{name}.hea")))}
        for name in rhythms
    ]
    names = np.array(list(rhythms.values()))
    groups = {
        "flutter": names == "AF",
        "fibrillation": names == "AFIB",
        "sinus rhythms": ~np.isin(names, ("AF", "AFIB")),
    }
    rows: list[list[Cell]] = [
        [
            title,
            *(
                _compute_fraction(np.array([kind in each for each in found])[is_member])
                for kind in ("af", "flutter")
            ),
        ]
        for title, is_member in groups.items()
    ]
    return Table("chapman", ["records", "called `af`", "named `flutter`"], rows, "10 s, 12 leads.")


def build_false_event_table(names: Sequence[str], detect: Detector) -> Table:
    """Count the critical events that the reference annotations of `names` contradict."""
    counts, days = [], []
    for name in names:
        reference = load_reference(name)
        recording = reference.recording
        events = detect(recording)
        edges_s = np.r_[0, reference.sample / recording.fs, recording.duration_s]
        intervals_s = np.column_stack([edges_s[:-1], edges_s[1:]])
        find_spans = (reference.marks, recording.fs, recording.duration_s)
        true_s = {
            "asystole": subtract_spans(intervals_s[np.diff(edges_s) >= 4], reference.unreadable),
            "vf": reference.vf,
            "av_block_3": find_rhythm_spans(*find_spans, "(B3"),
            "av_block_2": find_rhythm_spans(*find_spans, "(BII"),
        }
        counts.append(
            [
                sum(
                    not _measure_overlap(event_s[None], spans_s)
                    for event_s in get_event_spans(events, kind)
                )
                for kind, spans_s in true_s.items()
            ]
        )
        days.append(recording.duration_s / SECONDS_PER_DAY)
    by_kind = dict(
        zip(
            (f"`{kind}`" for kind in (*CRITICAL_KINDS, "av_block_2")),
            np.transpose(counts),
            strict=True,
        )
    )
    by_kind = {
        "`asystole`, `vf` and `av_block_3`": np.sum(np.transpose(counts)[:3], axis=0)
    } | by_kind
    patients = [_get_patient(name) for name in names]
    rows: list[list[Cell]] = []
    for title, column in by_kind.items():
        rate = compute_gross_fraction(column, days, patients, ".2f")
        rows.append([title, int(column.sum()), Figure(rate.value, rate.interval, style=".2f")])
    databases = " and ".join(dict.fromkeys(name.partition("/")[0] for name in names))
    note = (
        f"{24 * sum(days):.0f} hours of {len(set(patients))} test patients of {databases}. An "
        "event is false unless it overlaps a matching rhythm mark or, for asystole, 4 s without "
        "a reference beat. cpsc2021 has no marks for block, so any block there counts as false."
    )
    return Table("False events", ["kinds", "count", "per day"], rows, note)


def _find_in_each_montage(cut: EditedRecording, kind: EventKind, detect: Detector) -> list[bool]:
    """Return whether events of `kind` cover `cut`, from all leads and from the first alone."""
    results = []
    for recording in (cut.recording, _select_lead(cut.recording, 0)):
        shift_s = cut.recording.offset_s - recording.offset_s
        covered_s = _measure_overlap(
            np.array([[cut.start_s, cut.end_s]]), _get_spans(detect(recording), kind) + shift_s
        )
        results.append(covered_s >= MIN_COVERED_FRACTION * (cut.end_s - cut.start_s))
    return results


def _select_lead(recording: Recording, index: int) -> Recording:
    return Recording(
        recording.read()[:, index],
        recording.fs,
        [recording.leads[index]],
        calibrated=recording.calibrated,
    )


def _get_patient(name: str) -> str:
    return f"cpsc2021/{get_patient_number(name)}" if name.startswith("cpsc2021") else name


def _get_spans(events: Sequence[Event], *kinds: EventKind) -> Floats:
    return merge_spans(get_event_spans(events, *kinds))


def _measure_overlap(spans_s: Floats, others_s: Floats) -> float:
    return float(compute_overlap(spans_s[:, 0], spans_s[:, 1], others_s).sum())


def _compute_fraction(is_found: ArrayLike, patients: ArrayLike | None = None) -> Figure:
    """Return the fraction of cases found. Without `patients`, each case is its own patient."""
    found = np.asarray(is_found)
    return compute_gross_fraction(
        found, np.ones(len(found)), np.arange(len(found)) if patients is None else patients, ".1%"
    )
