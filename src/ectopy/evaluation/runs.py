"""EC57's run-by-run comparison, by the rules of PhysioNet's `rxr`."""

from enum import IntEnum

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.spans import compute_overlap, find_runs, is_inside
from ectopy.datasets.labeling import Labeling
from ectopy.evaluation.ec57 import EPSILON_S, LEARNING_S, compute_match_window

RUN_CLASSES = {"V": ["V", "F"], "S": ["S"]}
LONG_RUN_BEATS = 6
# The minimum and the maximum length of each kind of run. Lengths are capped at LONG_RUN_BEATS.
RUN_KINDS = {
    "couplets": (2, 2),
    "runs of 3 to 5": (3, 5),
    "runs of 6 or more": (LONG_RUN_BEATS, LONG_RUN_BEATS),
}


class _Mark(IntEnum):
    """The effect of an annotation on a run. Fibrillation is VF for V runs and AF for S runs."""

    TERMINATOR = 0
    MEMBER = 1
    FIBRILLATION_START = 2
    FIBRILLATION_END = 3


def compare_runs(
    reference: Labeling, test: Labeling, label: str, start_s: float = LEARNING_S
) -> dict[str, Ints]:
    """Count the runs that the other side matches with a run of the same kind or a longer one.

    Parameters
    ----------
    reference, test
        The two annotators' beats and episodes.
    label
        ``V`` or ``S``.
    start_s
        The end of the learning period.

    Returns
    -------
    dict
        By key of `RUN_KINDS`: (matched reference runs, reference runs, matched test runs,
        test runs).
    """
    window_s = compute_match_window(reference.fs) + EPSILON_S
    lengths = []
    for side, other in ((reference, test), (test, reference)):
        first_s, last_s, length = _list_runs(side, label, start_s).T
        other_length = _measure_longest_runs(other, label, first_s - window_s, last_s + window_s)
        lengths.append((length, other_length))
    counts = {}
    for kind, (min_length, max_length) in RUN_KINDS.items():
        matches = [
            other_length[(length >= min_length) & (length <= max_length)] >= min_length
            for length, other_length in lengths
        ]
        counts[kind] = np.array([(matched.sum(), len(matched)) for matched in matches]).ravel()
    return counts


def _list_runs(side: Labeling, label: str, start_s: float) -> Floats:
    """Return (first_s, last_s, length) of each run of two or more beats.

    The start of fibrillation opens a long run unless a run is in progress. Its end extends a run
    in progress and opens none.
    """
    runs = []
    first_s, last_s, length = 0.0, 0.0, 0
    time_s, marks = _list_marks(side, label, start_s)
    for mark_s, mark in zip([*time_s, np.inf], [*marks.tolist(), _Mark.TERMINATOR], strict=True):
        if mark == _Mark.TERMINATOR:
            if length > 1:
                runs.append((first_s, last_s, min(length, LONG_RUN_BEATS)))
            length = 0
        elif length:
            length += mark == _Mark.MEMBER
            last_s = mark_s
        elif mark != _Mark.FIBRILLATION_END:
            first_s = last_s = mark_s
            length = 1 if mark == _Mark.MEMBER else LONG_RUN_BEATS
    return np.reshape(runs, (-1, 3))


def _measure_longest_runs(side: Labeling, label: str, first_s: Floats, last_s: Floats) -> Ints:
    """Return the length of the longest run within each time window."""
    time_s, marks = _list_marks(side, label, 0)
    bounds = time_s.searchsorted(np.column_stack([first_s, last_s]))
    longest = np.array(
        [np.diff(find_runs(marks[a:b] == _Mark.MEMBER)).max(initial=0) for a, b in bounds], int
    )
    longest[compute_overlap(first_s, last_s, _get_fibrillation(side, label)) > 0] = LONG_RUN_BEATS
    return longest


def _list_marks(side: Labeling, label: str, start_s: float) -> tuple[Floats, Ints]:
    """Return the time and the `_Mark` of each annotation from `start_s`, in time order."""
    fibrillation_s = _get_fibrillation(side, label)
    fibrillation_s = np.maximum(fibrillation_s[fibrillation_s[:, 1] > start_s], start_s)
    is_member = np.isin(side.label, RUN_CLASSES[label])
    if label == "S":
        is_member |= (side.label == "N") & is_inside(side.time_s, fibrillation_s)
    time_s = np.r_[fibrillation_s.ravel(), side.time_s, side.unreadable[:, 0]]
    marks = np.r_[
        np.tile([_Mark.FIBRILLATION_START, _Mark.FIBRILLATION_END], len(fibrillation_s)),
        np.where(is_member, _Mark.MEMBER, _Mark.TERMINATOR),
        np.full(len(side.unreadable), _Mark.TERMINATOR),
    ]
    order = np.argsort(time_s, kind="stable")
    order = order[time_s[order] >= start_s]
    return time_s[order], marks[order]


def _get_fibrillation(side: Labeling, label: str) -> Floats:
    return side.vf if label == "V" else side.af
