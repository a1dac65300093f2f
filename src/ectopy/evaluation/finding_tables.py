"""Tables for the findings that EC57 does not cover: pauses, AF on a strip, and signal quality."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.events import get_event_spans
from ectopy.core.recording import Recording
from ectopy.core.spans import compute_overlap, merge_spans, subtract_spans
from ectopy.datasets import ptbxl
from ectopy.datasets.nstdb import NOISE_FS, NoisePart, load_noise_record
from ectopy.datasets.reference import Reference
from ectopy.evaluation.episodes import compare_episodes
from ectopy.evaluation.figures import (
    Cell,
    Figure,
    Table,
    bootstrap_statistic,
    compute_auc,
    compute_gross_fraction,
)
from ectopy.findings import Limits
from ectopy.models import Model
from ectopy.pipeline.analysis import Analysis

Analyzer: TypeAlias = Callable[[Recording], Analysis]

MIN_PLAUSIBLE_PAUSE_S = 2.85


def build_pause_table(references: Sequence[Reference], analyses: Mapping[str, Analysis]) -> Table:
    """Count the reference, detected and false pauses and VF episodes."""
    limit_s = Limits().pause_s
    marked = found = false = 0
    vf = np.zeros(4, int)
    for reference in references:
        time_s = reference.sample / reference.recording.fs
        intervals = np.column_stack([time_s[:-1], time_s[1:]])
        rr_s = np.diff(time_s)
        pauses = merge_spans(get_event_spans(analyses[reference.name].events, "pause"))
        episodes = merge_spans(get_event_spans(analyses[reference.name].events, "vf"))
        vf += compare_episodes(reference.vf, episodes, start_s=0)["episodes"].astype(int)
        long_s = intervals[(rr_s >= limit_s) & (_measure_overlap_s(intervals, reference.vf) == 0)]
        marked += len(long_s)
        found += int(np.sum(_measure_overlap_s(long_s, pauses) > limit_s / 2))
        plausible = merge_spans(intervals[rr_s >= MIN_PLAUSIBLE_PAUSE_S])
        false += int(np.sum(_measure_overlap_s(pauses, plausible) <= limit_s / 2))
    note = f"A pause is false where the reference's interval is under {MIN_PLAUSIBLE_PAUSE_S} s."
    vf_found, vf_marked, vf_correct, vf_called = vf.tolist()
    rows: list[list[Cell]] = [
        [f"pauses of {limit_s:g} s or more", marked, found, false],
        ["episodes of VF", vf_marked, vf_found, vf_called - vf_correct],
    ]
    return Table("Pauses and VF", ["events", "in the reference", "found", "false"], rows, note)


def load_vf_tables(model: Model) -> Table:
    """Return the cross-validated figures that training stored in the card of a `vf` model."""
    rows: list[list[Cell]] = [
        [
            name,
            *(
                Figure(
                    np.nan if f["value"] is None else f["value"], f["interval"], f["counts"], ".1%"
                )
                for f in row.values()
            ),
        ]
        for name, row in model.card["figures"]["cudb"].items()
    ]
    note = f"Cross-validated by record, by `{model.card['command']}`."
    return Table("VF on cudb", ["VF", "Se", "+P"], rows, note)


def build_strip_table(analyze: Analyzer, fold: int) -> Table:
    """Score AF detection on lead I of one PTB-XL fold."""
    entries = [entry for entry in ptbxl.load_entries() if entry.fold == fold]
    fs = 500 if all(entry.path_500.exists() for entry in entries) else 100
    analyses = (analyze(Recording(entry.read(fs).read()[:, 0], fs, ["I"])) for entry in entries)
    score, called = np.array(
        [
            (each.af_probability.sum() / max(len(each.beats), 1), each.summary["events"]["af"] > 0)
            for each in analyses
        ]
    ).T
    af = np.array([bool(entry.statements & ptbxl.AF_STATEMENTS) for entry in entries])
    has_ectopy = ~af & [
        bool(entry.statements & {"PAC", "PVC", "BIGU", "TRIGU"}) for entry in entries
    ]
    patients = [entry.patient_id for entry in entries]
    groups = {"those with AF or flutter": af, "all others": ~af, "others with ectopy": has_ectopy}
    rows: list[list[Cell]] = [
        ["AUC", bootstrap_statistic(lambda drawn: compute_auc(af[drawn], score[drawn]), patients)]
    ]
    for name, group in groups.items():
        rows.append(
            [f"called, of {name}", compute_gross_fraction(called * group, group, patients, ".1%")]
        )
    note = (
        f"Lead I alone of PTB-XL's fold {fold}: {len(entries):,} records of 10 s at {fs} Hz. "
        "The score is the beats' mean probability of AF."
    )
    return Table("AF on a single-lead strip", ["AF", "figure"], rows, note)


def build_quality_table(
    references: Sequence[Reference],
    analyses: Mapping[str, Analysis],
    analyze: Analyzer,
    part: NoisePart,
) -> Table:
    """Measure how much clean signal, noisy signal and pure noise is called unreadable."""
    seconds = []
    for reference in references:
        analysis, duration_s = analyses[reference.name], reference.recording.duration_s
        whole = np.array([[0, duration_s]])
        kinds = (whole, subtract_spans(whole, reference.noisy), reference.noisy)
        unreadable = _get_unreadable_spans(analysis)
        excluded_s = duration_s * (1 - min(analysis.summary["lead_usable_share"]))
        seconds.append(
            [(_measure_overlap_s(spans, unreadable).sum(), np.diff(spans).sum()) for spans in kinds]
            + [(excluded_s, duration_s)]
        )
    names = ("all time", "time marked clean", "time marked noisy in a lead", "the worse lead alone")
    rows: list[list[Cell]] = [
        [name, compute_gross_fraction(counts[0], counts[1], range(len(references)))]
        for name, counts in zip(names, np.transpose(seconds, (1, 2, 0)), strict=True)
    ]
    for name in ("em", "ma", "bw"):
        recording = Recording(load_noise_record(name, part), NOISE_FS)
        unreadable_s, duration_s = (
            np.diff(_get_unreadable_spans(analyze(recording))).sum(),
            recording.duration_s,
        )
        counts = (round(unreadable_s), round(duration_s))
        rows.append(
            [f"`{name}` alone", Figure(unreadable_s / duration_s, counts=counts, style=".2%")]
        )
    note = (
        "In seconds, by the reference's noise marks; then nstdb's noise records with no ECG "
        f"({'their unseen last third' if part == 'test' else 'the part that the models saw'})."
    )
    return Table("Signal quality", ["signal", "called unreadable"], rows, note)


def _measure_overlap_s(spans: Floats, others: Floats) -> Floats:
    return compute_overlap(spans[:, 0], spans[:, 1], others)


def _get_unreadable_spans(analysis: Analysis) -> Floats:
    return merge_spans(get_event_spans(analysis.events, "unreadable"))
