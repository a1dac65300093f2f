"""Apply edits to the beats."""

from collections.abc import Sequence

import numpy as np

from ectopy.beats.windows import compute_rr_intervals
from ectopy.core.arrays import Bools, Floats, Ints, Labels
from ectopy.core.beats import CLASSES, REVIEWER_SOURCE, Beats
from ectopy.core.spans import is_inside
from ectopy.pipeline.analysis import Analysis
from ectopy.review.edits import BEAT_ACTIONS, BEAT_TOLERANCE_S, Edit

_NO_MATCH = -1
# Deleted beats keep their rows during the replay, so several neighbours are candidates.
_NEIGHBOR_OFFSETS = np.arange(-3, 3)


def apply_beat_edits(
    analysis: Analysis, edits: Sequence[Edit], breaks_s: Floats
) -> tuple[Beats, Floats]:
    """Return the edited beats and their probability of AF.

    Parameters
    ----------
    analysis
        The unedited analysis.
    edits
        In the order in which they were made.
    breaks_s
        (spans, 2): the spans that hold no beat and that no RR interval crosses.
    """
    original = analysis.beats
    sample, original_row, label, is_edited = _replay_edits(original, edits)
    is_kept = ~is_inside(sample / original.fs, breaks_s)
    sample, original_row = sample[is_kept], original_row[is_kept]
    label, is_edited = label[is_kept], is_edited[is_kept]

    # An added beat has original_row -1, which selects the appended value.
    probabilities = np.r_[original.probabilities, np.zeros((1, len(CLASSES)))][original_row]
    probabilities[is_edited] = label[is_edited, None] == np.array(CLASSES)
    rr_ms = 1000 * compute_rr_intervals(sample / original.fs, breaks_s)
    # The detector's own intervals have sub-sample resolution.
    is_original_interval = (
        np.isfinite(rr_ms) & (np.diff(original_row, prepend=_NO_MATCH) == 1) & (original_row > 0)
    )
    rr_ms[is_original_interval] = original.rr_ms[original_row[is_original_interval]]
    is_relabeled = np.append(original.label, "")[original_row] != label
    label_source = np.append(original.label_source, REVIEWER_SOURCE)[original_row]
    label_source[is_edited] = REVIEWER_SOURCE
    beats = Beats(
        fs=original.fs,
        sample=sample,
        label=label,
        probabilities=probabilities,
        rr_ms=rr_ms,
        group=_split_groups(
            np.append(original.group, _NO_MATCH)[original_row], label, is_relabeled
        ),
        model_label=np.append(original.model_label, "")[original_row],
        label_source=label_source,
    )
    return beats, np.append(analysis.af_probability, np.nan)[original_row]


def find_nearest_rows(
    sample: Ints, targets: Ints, tolerance: float, is_present: Bools | None = None
) -> Ints:
    """Return the row of sorted `sample` nearest to each target; -1 if none is within `tolerance`.

    Rows where `is_present` is false are ignored.
    """
    if not len(sample):
        return np.full(len(targets), _NO_MATCH)
    rows = sample.searchsorted(targets).clip(max=len(sample) - 1)
    is_inexact = sample[rows] != targets
    if is_present is not None:
        is_inexact |= ~is_present[rows]
    candidates = (rows[is_inexact, None] + _NEIGHBOR_OFFSETS).clip(0, len(sample) - 1)
    distance = np.abs(sample[candidates] - targets[is_inexact, None]).astype(float)
    if is_present is not None:
        distance[~is_present[candidates]] = np.inf
    nearest = candidates[np.arange(len(candidates)), distance.argmin(axis=1)]
    rows[is_inexact] = np.where(distance.min(axis=1) <= tolerance, nearest, _NO_MATCH)
    return rows


def _replay_edits(original: Beats, edits: Sequence[Edit]) -> tuple[Ints, Ints, Labels, Bools]:
    """Return each remaining beat's sample, row in `original`, label and whether it was edited."""
    # Every beat that is ever added has a row from the start, so the replay moves no arrays.
    added = np.array([edit.samples[0] for edit in edits if edit.action == "add"], np.int64)
    added = np.unique(added[find_nearest_rows(original.sample, added, 0) == _NO_MATCH])
    insertion_rows = original.sample.searchsorted(added)
    sample = np.insert(original.sample, insertion_rows, added)
    original_row = np.insert(np.arange(len(original)), insertion_rows, _NO_MATCH)
    label = np.insert(original.label, insertion_rows, "N")
    is_present, is_edited = original_row != _NO_MATCH, np.zeros(len(sample), bool)
    for edit in edits:
        if edit.action not in BEAT_ACTIONS:
            continue
        rows = find_nearest_rows(sample, edit.samples, BEAT_TOLERANCE_S * original.fs, is_present)
        if edit.action == "add":
            # After reanalysis the detector may have found this beat itself.
            rows = np.where(rows == _NO_MATCH, sample.searchsorted(edit.samples), rows)
        rows = rows[rows != _NO_MATCH]
        is_present[rows] = edit.action != "delete"
        if edit.action != "delete":
            label[rows], is_edited[rows] = edit.value, True
    return sample[is_present], original_row[is_present], label[is_present], is_edited[is_present]


def _split_groups(group: Ints, label: Labels, is_relabeled: Bools) -> Ints:
    """Move relabelled beats to new groups, unless their whole group now shares one label."""
    group, next_number = group.copy(), group.max(initial=_NO_MATCH) + 1
    for number in np.unique(group[is_relabeled]):
        is_member = group == number
        labels = label[is_member]
        if number != _NO_MATCH and (labels == labels[0]).all():
            continue
        for new_label in np.unique(label[is_member & is_relabeled]):
            group[is_member & is_relabeled & (label == new_label)] = next_number
            next_number += 1
    return group
