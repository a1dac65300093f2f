"""Score one annotator's files against another's: the implementation of `ectopy score`."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np

from ectopy.core.beats import CLASSES
from ectopy.core.errors import EctopyError
from ectopy.datasets.labeling import EC57_MAP, PAPERS_MAP, Labeling
from ectopy.evaluation.annotation_files import (
    BEATS_FILE,
    AnnotationFile,
    check_inferred_unit,
    read_annotation_file,
    resolve_rates,
)
from ectopy.evaluation.delay import TOLERANCE_S, estimate_delay
from ectopy.evaluation.ec57 import LEARNING_S, UNPAIRED, align_beats
from ectopy.evaluation.ec57_tables import BEAT_COLUMNS, Comparison
from ectopy.evaluation.figures import Cell, Evaluation, Table

# A directory's files are those of the first pattern that matches.
REFERENCE_PATTERNS = (BEATS_FILE, "*.atr", f"*/{BEATS_FILE}", "*.ect", "*.csv", "*.txt")
TEST_PATTERNS = (BEATS_FILE, f"*/{BEATS_FILE}", "*.ect", "*.qrs", "*.atr", "*.csv", "*.txt")
DEFAULT_MISMATCH_COUNT = 20


def score_annotations(
    reference: Path,
    test: Path,
    *,
    whole: bool = False,
    papers: bool = False,
    fs: float | None = None,
    annotator: str | None = None,
    delay_ms: float = 0.0,
    all_mismatches: bool = False,
) -> Evaluation:
    """Compare two files, or the records that two directories share.

    The keyword parameters are the options of `ectopy score`.
    """
    if not np.isfinite(delay_ms):
        raise EctopyError(f"--delay-ms is {delay_ms}. Give a finite number of milliseconds.")
    references = _find_records(reference, REFERENCE_PATTERNS)
    tests = _find_records(test, (f"*.{annotator.lstrip('.')}",) if annotator else TEST_PATTERNS)
    if all(path.is_file() or (path / BEATS_FILE).is_file() for path in (reference, test)):
        tests = dict(zip(references, tests.values(), strict=False))
    files = {
        name: [read_annotation_file(references[name]), read_annotation_file(tests[name])]
        for name in sorted(references.keys() & tests.keys())
    }
    if not files:
        raise EctopyError(f"{test}: no record has the name of one in {reference}. Name them alike.")
    start_s, classes = 0 if whole else LEARNING_S, PAPERS_MAP if papers else EC57_MAP
    records = {
        name: _build_labelings(pair, fs, classes, start_s, delay_ms / 1000)
        for name, pair in files.items()
    }
    comparison = Comparison(records, start_s)
    has_labels = all(file.has_labels for pair in files.values() for file in pair)

    note = "Whole records" if whole else "From 5:00"
    if has_labels:
        note += ", with the papers' classes." if papers else ", with EC57's classes."
    else:
        note += ". A file has no labels, so only detection is scored."
    for absent_side, names in (("test", references), ("reference", tests)):
        if unmatched := sorted(names.keys() - files.keys()):
            note += f" Not scored, without a {absent_side} file: {', '.join(unmatched)}."
    note += _describe_delay(comparison, delay_ms)
    class_names = ("QRS", "S", "V", "F") if has_labels else ("QRS",)
    tables = [Table("Beats", BEAT_COLUMNS, comparison.build_beat_rows(class_names), note)]
    if has_labels:
        tables += [
            comparison.build_confusion_table(),
            comparison.build_run_table(),
            comparison.build_episode_table(),
        ]
    if len(records) > 1:
        tables.append(comparison.build_record_table(class_names[:3]))
    tables.append(_build_mismatch_table(comparison, has_labels, all_mismatches))

    options = ["--whole"] * whole + ["--papers"] * papers + ["--fs", f"{fs}"] * (fs is not None)
    options += ["--annotator", annotator] if annotator else []
    options += ["--delay-ms", f"{delay_ms:g}"] if delay_ms else []
    options += ["--all-mismatches"] * all_mismatches
    command = shlex.join(["ectopy", "score", str(reference), str(test), *options])
    return Evaluation("EC57 comparison", command, {}, tables)


def _find_records(path: Path, patterns: tuple[str, ...]) -> dict[str, Path]:
    """Return each record's file by the record's name."""
    if not path.exists():
        raise EctopyError(
            f"{path}: not found. Give an annotation file, a beats.csv or a directory."
        )
    for files in [[path]] if path.is_file() else (list(path.glob(each)) for each in patterns):
        if files:
            return {f.resolve().parent.name if f.name == BEATS_FILE else f.stem: f for f in files}
    raise EctopyError(
        f"{path}: holds no {' or '.join(patterns)}. "
        "Give the files themselves, or the test files' suffix with --annotator."
    )


def _build_labelings(
    files: list[AnnotationFile],
    fs: float | None,
    classes: dict[str, str],
    start_s: float,
    delay_s: float,
) -> tuple[Labeling, Labeling]:
    """Return (reference, test), with the test's beats on the reference's samples, as `bxb` has."""
    rates = resolve_rates(files, fs)
    last_s = [
        float(file.compute_times(rate).max(initial=0))
        for file, rate in zip(files, rates, strict=True)
    ]
    check_inferred_unit(files[0], *last_s)
    check_inferred_unit(files[1], *last_s[::-1])
    end_s = files[0].end_s or files[1].end_s or max(last_s)
    if start_s and end_s <= start_s:
        raise EctopyError(
            f"{files[0].path}: the record ends at {end_s:.0f} s, within the 5:00 that EC57 leaves "
            "for learning. Add --whole to score all of it."
        )
    reference, test = (
        file.build_labeling(rate, end_s, classes) for file, rate in zip(files, rates, strict=True)
    )
    test_s = np.round((test.time_s - delay_s) * reference.fs) / reference.fs
    return reference, replace(test, time_s=test_s)


def _describe_delay(comparison: Comparison, removed_ms: float) -> str:
    """Return a sentence on the delay that most records share, or an empty string."""
    estimates = (estimate_delay(a.time_s, b.time_s) for a, b in comparison.records.values())
    delay_s = float(np.median([estimate or 0 for estimate in estimates]))
    if abs(delay_s) <= TOLERANCE_S:
        return ""
    return (
        f" The test's beats come a constant {abs(1000 * delay_s):.0f} ms "
        f"{'after' if delay_s > 0 else 'before'} the reference's. "
        f"--delay-ms {removed_ms + 1000 * delay_s:.0f} removes that."
    )


def _build_mismatch_table(comparison: Comparison, has_labels: bool, is_complete: bool) -> Table:
    names = [*(CLASSES if has_labels else ["beat"] * UNPAIRED), "no beat"]
    mismatches = []
    for record, pair in comparison.records.items():
        time_s, *classes = align_beats(*pair, comparison.start_s)
        expected, actual = np.take(names, classes)
        order = np.argsort(time_s)
        mismatches += [
            [record, f"{time_s[row]:.3f}", str(expected[row]), str(actual[row])]
            for row in order[(expected != actual)[order]]
        ]
    listed = mismatches if is_complete else mismatches[:DEFAULT_MISMATCH_COUNT]
    note = f"{len(mismatches):,} in all."
    if len(listed) < len(mismatches):
        note += f" These are the first {len(listed)}; --all-mismatches lists every one."
    rows: list[list[Cell]] = [[number, *row] for number, row in enumerate(listed, 1)]
    return Table("Mismatches", ["number", "record", "time_s", "reference", "test"], rows, note)
