"""The real records that train the QRS detector and the rhythm network, grouped by content."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import TypeAlias

import numpy as np
import soxr

from ectopy.beats.detection import find_beats
from ectopy.core.arrays import Bools, Floats
from ectopy.core.spans import find_runs, is_inside, merge_spans
from ectopy.datasets import ptbxl
from ectopy.datasets.databases import (
    get_data_directory,
    get_patient_number,
    list_records,
    locate_data,
)
from ectopy.datasets.reference import load_reference
from ectopy.datasets.rhythm_records import (
    ALARM_WINDOW_S,
    AV_BLOCK_STATEMENTS,
    FOLD_COUNT,
    PTBXL_REGRESSION_IDS,
    SVT_STATEMENTS,
    VF_NOTES,
    Alarm,
    assign_folds,
    find_rhythm_spans,
    load_alarms,
)
from ectopy.formats import read
from ectopy.formats.annotations import read_annotations
from ectopy.lab.corpus.holters import list_training_records, load_holter
from ectopy.lab.corpus.resting import load_resting
from ectopy.lab.corpus.strip import FS, UNKNOWN, F, N, Q, S, Strip, V
from ectopy.lab.rhythm import labels
from ectopy.lab.rhythm.labels import (
    RhythmStrip,
    build_unmarked_strip,
    compute_cell_times,
    label_uniformly,
    select_cells,
)
from ectopy.models import load_bundled_model
from ectopy.quality.defects import CELLS_PER_S, repair_defects
from ectopy.quality.preprocessing import MODEL_FS
from ectopy.rhythm.periodicity import measure_periodicity

MAX_PATIENT_DURATION_S = 80 * 60  # of cpsc2021, where one patient has up to a day
MAX_SPANS_PER_RECORD = 12
MIN_UNMARKED_BLOCK_RR_S = 1.4  # cpsc2021 has AV block, and no marks for it
MAX_BLOCK_BPM = 100
MIN_SVT_BEATS, MIN_SVT_BPM = 6, 130
MIN_ASYSTOLE_RR_S = 3.0
# The databases' marks do not separate tachycardia from fibrillation consistently. An episode is
# tachycardia where it is periodic and slow enough, whatever its mark.
MIN_VT_CORRELATION, MAX_VT_BPM = 0.75, 210
MAX_VF_CORRELATION, MIN_VF_BPM = 0.65, 250
WIDE_STATEMENTS = {"CLBBB", "CRBBB"}
CONDUCTION_STATEMENTS = {"IVCD", "WPW", "ILBBB", "IRBBB", "LAFB", "LPFB", "PACE"}
# The rhythms that are most easily confused with a dangerous one.
CONFUSABLE_STATEMENTS = {"SBRAD", "STACH", "SARRH", "PAC", "1AVB", "AFIB", "PACE", *WIDE_STATEMENTS}
REQUIRED_BY_ALARM = {
    "Asystole": labels.ASYSTOLE,
    "Ventricular_Tachycardia": labels.VENTRICULAR | labels.VF,
    "Ventricular_Flutter_Fib": labels.VENTRICULAR | labels.VF,
}


@dataclass(frozen=True)
class Source:
    """A record, and the span of it in seconds on which excerpts are centered."""

    record: RhythmStrip
    start_s: float = 0
    end_s: float = np.inf


Sources: TypeAlias = dict[str, list[Source]]
Loader: TypeAlias = Callable[[], Sources]


def list_loaders(protocol: str) -> list[Loader]:
    """Return independent tasks that together load all sources, the slowest first.

    cpsc2021 and cinc2015 take part only if they are in the data directory.
    """
    loaders: list[Loader] = [load_resting_sources]
    loaders += [partial(load_holter_sources, [name]) for name in list_training_records(protocol)]
    if (get_data_directory() / "cpsc2021").exists():
        names = sorted(list_records("cpsc2021", "training"), key=get_patient_number)
        loaders += [
            partial(load_holter_sources, list(group))
            for _, group in groupby(names, get_patient_number)
        ]
    for database in ("cudb", "vfdb"):
        loaders += [
            partial(load_ventricular_sources, *item) for item in assign_folds(database).items()
        ]
    if (get_data_directory() / "cinc2015").exists():
        folds = assign_folds("cinc2015")
        loaders += [
            partial(load_alarm_sources, alarm, folds[alarm.name]) for alarm in load_alarms()
        ]
    return [*loaders, load_rare_resting_sources]


def load_holter_sources(names: list[str]) -> Sources:
    """Load one patient's records, which have beat labels, up to `MAX_PATIENT_DURATION_S`.

    The records with flutter, which is rare, are loaded first.
    """
    sources: Sources = defaultdict(list)
    remaining_s = float(MAX_PATIENT_DURATION_S)
    marks_by_name = {name: read_annotations(locate_data(f"{name}.atr")) for name in names}
    for name in sorted(names, key=lambda name: "(AFL" not in marks_by_name[name].note):
        if remaining_s < 60:
            break
        strip = load_holter(name).crop_time(0, remaining_s)
        remaining_s -= strip.duration_s
        if strip.duration_s < 20 or len(strip.time_s) < 10:
            continue
        header = read(locate_data(f"{name}.hea"))
        flutter_s, vf_s = (
            find_rhythm_spans(marks_by_name[name], header.fs, strip.duration_s, *notes)
            for notes in (["(AFL"], VF_NOTES)
        )
        record = _label_from_beats(strip, flutter_s, vf_s)
        # Records of mitdb and svdb have more arrhythmia and better labels than those of cpsc2021.
        group = "wearable" if name.startswith("cpsc2021") else "holter"
        sources[group] += [Source(record)] * int(np.ceil(strip.duration_s / 300))
        if group == "wearable":
            for index in np.flatnonzero(np.diff(strip.time_s) > MIN_UNMARKED_BLOCK_RR_S):
                cells = record.allowed[select_cells(*strip.time_s[index : index + 2])]
                cells |= (labels.AV_BLOCK * (cells & labels.OTHER)).astype(cells.dtype)
        spans_s = {
            "noisy": strip.noisy,
            "ventricular run": _find_label_spans(record, labels.VENTRICULAR),
            "supraventricular": _find_label_spans(record, labels.SVT | labels.FLUTTER),
            "holter flutter": _find_label_spans(record, labels.FLUTTER),
            "long interval": _find_long_intervals(strip),
        }
        for group, spans in spans_s.items():
            step = len(spans) // max(MAX_SPANS_PER_RECORD // len(names), 1) + 1
            sources[group] += [Source(record, *span) for span in spans[::step].tolist()]
    return sources


def load_resting_sources() -> Sources:
    """Load PTB-XL's design folds, with beats that the bundled detector finds."""
    entries = ptbxl.load_entries()
    excluded = {
        e.patient_id
        for e in entries
        if e.statements & AV_BLOCK_STATEMENTS or e.ecg_id in PTBXL_REGRESSION_IDS
    }
    statements = {
        f"ptbxl/{e.ecg_id}": e.statements for e in entries if e.patient_id not in excluded
    }
    sources: Sources = defaultdict(list)
    for strip in load_resting(load_bundled_model("qrs"), ptbxl.DESIGN_FOLDS):
        if (codes := statements.get(strip.name)) is None:
            continue
        record = label_uniformly(strip, _label_statements(codes), _label_width(codes))
        _label_ventricular_beats(record)
        source = Source(record)
        sources["resting"].append(source)
        if codes & CONFUSABLE_STATEMENTS or len(strip.time_s) < 9:
            sources["confusable"].append(source)
        if "STACH" in codes:
            sources["sinus tachycardia"].append(source)
        if (strip.label == V).any():
            sources["ventricular donor"].append(source)
        if (strip.label == Q).any():
            sources["paced donor"].append(source)
        if (record.allowed == labels.OTHER).all() and (strip.label == N).sum() >= 5:
            sources["sinus"].append(source)
    return sources


def load_rare_resting_sources() -> Sources:
    """Load PTB-XL's flutter, SVT and AV block outside the test fold, without beat positions."""
    groups = {"av block": AV_BLOCK_STATEMENTS, "flutter": {"AFLT"}, "svt": SVT_STATEMENTS}
    sources: Sources = defaultdict(list)
    for entry in ptbxl.load_entries():
        group = next((name for name, codes in groups.items() if entry.statements & codes), None)
        if group and entry.fold != ptbxl.TEST_FOLD and entry.ecg_id not in PTBXL_REGRESSION_IDS:
            strip = build_unmarked_strip(f"ptbxl/{entry.ecg_id}", entry.read(FS).read().T)
            fold = entry.patient_id % FOLD_COUNT if group == "av block" else labels.NO_FOLD
            record = label_uniformly(
                strip, _label_statements(entry.statements), _label_width(entry.statements), fold
            )
            if "2AVB" in entry.statements:
                # PTB-XL also gives this statement to flutter and atrial tachycardia with 2:1
                # conduction, which is normal at those atrial rates.
                rate_bpm = 60 * len(find_beats(entry.read(FS))) / ptbxl.DURATION_S
                if "AFLT" in entry.statements or rate_bpm > MAX_BLOCK_BPM:
                    record.allowed[:] = labels.FLUTTER | labels.SVT
                else:
                    record = replace(record, required=labels.AV_BLOCK)
            sources[group].append(Source(record))
    return sources


def load_ventricular_sources(name: str, fold: int) -> Sources:
    """Load a record of cudb or vfdb. Its beat marks are not used, so the detector never sees it."""
    reference = load_reference(name)
    strip, is_defective = _load_unmarked_strip(name)
    find_spans = partial(
        find_rhythm_spans, reference.marks, reference.recording.fs, strip.duration_s
    )
    cell_s = compute_cell_times(strip)
    record = label_uniformly(strip, labels.CONDUCTED | labels.NOISE, fold=fold)
    episodes_s = merge_spans(np.concatenate([reference.vf, find_spans("(VT", *VF_NOTES)]))
    if name.startswith("cudb"):  # ventricular tachycardia is mostly unmarked
        record.allowed[:] |= labels.VENTRICULAR | labels.ASYSTOLE | labels.AV_BLOCK
    record.allowed[is_inside(cell_s, find_spans("(HGEA", "(VER", "(SBR", "(NOD"))] = (
        labels.ANY & ~labels.VF
    )
    record.allowed[is_inside(cell_s, find_spans("(NOISE"))] = labels.ANY
    record.allowed[is_inside(cell_s, find_spans("(ASYS"))] = labels.ASYSTOLE | labels.NOISE
    record.allowed[is_inside(cell_s, merge_spans(np.add(episodes_s, [-0.5, 0.5])))] = labels.ANY
    _label_ventricular_arrhythmia(
        record, episodes_s, merge_spans(np.concatenate([reference.vf, find_spans(*VF_NOTES)]))
    )
    record.allowed[is_defective[: len(cell_s)]] = labels.ANY
    sources: Sources = {"resuscitation": [Source(record)], "ventricular arrhythmia": []}
    # Each record's weight is the square root of its total duration, so no patient dominates.
    durations_s = np.diff(episodes_s)[:, 0]
    for span, duration_s in zip(episodes_s.tolist(), durations_s, strict=True):
        weight = 10 * duration_s / np.sqrt(durations_s.sum())
        sources["ventricular arrhythmia"] += [Source(record, *span)] * int(np.ceil(weight))
    return sources


def load_alarm_sources(alarm: Alarm, fold: int) -> Sources:
    """Load a record of cinc2015, whose only label says whether its alarm was true."""
    strip, is_defective = _load_unmarked_strip(alarm.name)
    required = REQUIRED_BY_ALARM.get(alarm.kind, 0)
    allowed = labels.CONDUCTED | labels.NOISE
    if alarm.is_true and alarm.kind != "Tachycardia":
        allowed |= required | labels.VENTRICULAR
        if alarm.kind in ("Asystole", "Bradycardia"):
            allowed |= labels.AV_BLOCK | labels.ASYSTOLE
    record = label_uniformly(strip, allowed, fold=fold)
    record.allowed[is_defective[: len(record.allowed)]] = labels.ANY
    start_s, end_s = ALARM_WINDOW_S
    record.allowed[end_s * CELLS_PER_S + 8 :] = labels.ANY
    sources = {"intensive care": [Source(record, 0, end_s)]}
    if alarm.is_true and required:
        # A monitor raises its alarm within 10 s of the event's onset.
        window = replace(record, required=required).crop_time(end_s - 10.5, 12)
        sources["true alarm"] = [Source(window)]
    elif not alarm.is_true:
        sources["false alarm"] = [Source(record.crop_time(start_s - 2, 20))] * (
            2 if required else 1
        )
    return sources


def _load_unmarked_strip(name: str) -> tuple[Strip, Bools]:
    """Return a record at `FS`, and the cells in which every lead is missing, flat or saturated."""
    recording = read(locate_data(f"{name}.hea"))
    leads = np.ascontiguousarray(recording.read().T)
    is_defective = np.all([repair_defects(lead, recording.fs)[0] for lead in leads], axis=0)
    signal = np.stack([soxr.resample(lead - lead[0], recording.fs, FS) for lead in leads])
    return build_unmarked_strip(name, signal), np.asarray(is_defective)


def _label_statements(codes: frozenset[str]) -> int:
    if "3AVB" in codes:
        return (
            labels.COMPLETE_BLOCK
            | labels.SECOND_DEGREE  # the statement also covers high-grade block
            | labels.FIBRILLATION * ("AFIB" in codes)
            | labels.OTHER * ("PACE" in codes)
        )
    if "2AVB" in codes:
        return labels.AV_BLOCK | labels.CONDUCTED
    if "AFLT" in codes:
        return labels.FLUTTER | labels.SVT * bool(codes & SVT_STATEMENTS)
    if codes & SVT_STATEMENTS:
        return labels.SVT | labels.FIBRILLATION * ("AFIB" in codes)
    if "AFIB" in codes:
        return labels.FIBRILLATION | labels.OTHER * ("PACE" in codes)
    return labels.CONDUCTED if codes & {"PACE", "SVARR"} else labels.OTHER


def _label_width(codes: frozenset[str]) -> int:
    return 1 if codes & WIDE_STATEMENTS else UNKNOWN if codes & CONDUCTION_STATEMENTS else 0


def _label_from_beats(strip: Strip, flutter_s: Floats, vf_s: Floats) -> RhythmStrip:
    record = label_uniformly(strip, labels.OTHER)
    allowed, cell_s, time_s = record.allowed, compute_cell_times(strip), strip.time_s
    nearest = np.searchsorted((time_s[1:] + time_s[:-1]) / 2, cell_s)
    allowed[strip.af[nearest] == UNKNOWN] = labels.CONDUCTED
    allowed[strip.af[nearest] == 1] = labels.FIBRILLATION
    allowed[is_inside(cell_s, flutter_s)] = labels.FLUTTER
    allowed[strip.label[nearest] == Q] |= labels.OTHER
    for count, start_s, end_s in _iterate_runs(strip, strip.label == S):
        is_svt = count >= MIN_SVT_BEATS and 60 * (count - 1) / (end_s - start_s) >= MIN_SVT_BPM
        allowed[select_cells(start_s - 0.2, end_s + 0.2)] = (
            labels.SVT | labels.FLUTTER if is_svt else labels.CONDUCTED
        )
    for index in np.flatnonzero(np.diff(time_s) > MIN_ASYSTOLE_RR_S):
        allowed[select_cells(time_s[index], time_s[index + 1])] |= labels.ASYSTOLE | labels.NOISE
    _label_ventricular_beats(record)
    allowed[is_inside(cell_s, strip.noisy)] |= labels.NOISE
    allowed[is_inside(cell_s, strip.unmarked)] = labels.ANY
    _label_ventricular_arrhythmia(record, vf_s, vf_s)
    return record


def _label_ventricular_beats(record: RhythmStrip) -> None:
    """Label runs of V beats, and widen the QRS label at V and paced beats, in place."""
    strip = record.strip
    for time_s in strip.time_s[~np.isin(strip.label, (N, S))].tolist():
        record.wide[select_cells(time_s - 0.5, time_s + 0.5)] = UNKNOWN
    for _, start_s, end_s in _iterate_runs(strip, strip.label == Q):
        record.wide[select_cells(start_s, end_s)] = 1
    for _, start_s, end_s in _iterate_runs(strip, np.isin(strip.label, (V, F))):
        record.allowed[select_cells(start_s - 0.15, end_s + 0.3)] = labels.VENTRICULAR
        record.wide[select_cells(start_s, end_s)] = 1


def _label_ventricular_arrhythmia(record: RhythmStrip, episodes_s: Floats, vf_s: Floats) -> None:
    """Label `episodes_s` as tachycardia, fibrillation or either, in place.

    `vf_s` are those of them that are marked as fibrillation or flutter.
    """
    cell_s = compute_cell_times(record.strip)
    cells = np.flatnonzero(is_inside(cell_s, episodes_s))
    if not len(cells):
        return
    signal = record.strip.preprocess_signal().signal
    seconds, inverse = np.unique(cells // CELLS_PER_S, return_inverse=True)
    rate_bpm, correlation = measure_periodicity(signal, seconds)
    # Episodes also hold shocks, compressions and detached leads, whose power is at low rates.
    power = np.abs(np.fft.rfft(signal.reshape(len(signal), -1, MODEL_FS)[:, seconds])) ** 2
    is_oscillating = (power[..., 2:11].sum(axis=2) > power.sum(axis=2) / 2).any(axis=0)
    is_vt = (correlation > MIN_VT_CORRELATION) & (rate_bpm < MAX_VT_BPM)
    is_marked_vf, is_periodic = is_inside(seconds + 0.5, vf_s), correlation >= MAX_VF_CORRELATION
    is_vf = np.where(
        is_marked_vf, ~is_periodic | (rate_bpm > MAX_VT_BPM), (rate_bpm > MIN_VF_BPM) & ~is_periodic
    )
    either = labels.VENTRICULAR | labels.VF
    by_second = np.select(
        [~is_oscillating, is_vt, is_vf],
        [either | labels.NOISE, labels.VENTRICULAR, labels.VF],
        either,
    )
    record.allowed[cells] = by_second[inverse]


def _iterate_runs(strip: Strip, is_member: Bools) -> Iterator[tuple[int, float, float]]:
    """Yield the beat count, start and end of each run of three or more beats."""
    for first, stop in find_runs(is_member).tolist():
        if stop - first >= 3:
            yield stop - first, strip.time_s[first], strip.time_s[stop - 1]


def _find_label_spans(record: RhythmStrip, classes: int) -> Floats:
    return find_runs(record.allowed & ~classes == 0) / CELLS_PER_S


def _find_long_intervals(strip: Strip) -> Floats:
    """Return the intervals between N beats that resemble those of a dropped beat."""
    rr_s, is_normal = np.diff(strip.time_s), strip.label == N
    indices = 1 + np.flatnonzero((rr_s[1:] > 1.5 * rr_s[:-1]) & is_normal[1:-1] & is_normal[2:])
    return np.column_stack([strip.time_s[indices], strip.time_s[indices + 1]])
