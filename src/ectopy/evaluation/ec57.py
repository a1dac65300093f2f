"""ANSI/AAMI EC57's beat-by-beat comparison, by the rules of PhysioNet's `bxb`."""

import math

import numpy as np

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.beats import CLASSES, encode_labels
from ectopy.core.spans import is_inside
from ectopy.datasets.labeling import Labeling

WINDOW_S = 0.15
LEARNING_S = 300.0
# Far below a sample and far above rounding error, so times that are equal in samples stay equal.
EPSILON_S = 1e-7
# The class index of a beat that one side lacks: the confusion matrix's last row and column.
UNPAIRED = len(CLASSES)
# By test class, the reference classes on which it is not a false positive.
EXEMPT_CLASSES = {"V": "FQ", "S": "Q"}


def compute_match_window(fs: float) -> float:
    """Return the match window in seconds, rounded to whole samples at `fs`."""
    return math.floor(WINDOW_S * fs + 0.5) / fs


def pair_beats(
    reference_s: Floats, test_s: Floats, window_s: float = WINDOW_S
) -> tuple[Ints, Ints]:
    """Pair two sorted series of times one to one, and return (reference indices, test indices)."""
    window_s += EPSILON_S
    first = np.searchsorted(test_s, reference_s - window_s)
    candidate_count = np.searchsorted(test_s, reference_s + window_s, "right") - first
    has_shared_candidate = first[1:] < (first + candidate_count)[:-1]
    is_ambiguous = candidate_count > 1
    is_ambiguous[1:] |= has_shared_candidate
    is_ambiguous[:-1] |= has_shared_candidate
    # Nearly every beat has one candidate or none. Only the others need the sequential pass.
    partner = np.where((candidate_count == 1) & ~is_ambiguous, first, -1)
    if is_ambiguous.any():
        ambiguous = np.flatnonzero(is_ambiguous)
        candidates = np.unique(
            np.concatenate([first[i] + np.arange(candidate_count[i]) for i in ambiguous])
        )
        times = reference_s[ambiguous].tolist(), test_s[candidates].tolist()
        for i, j in _pair_sequentially(*times, window_s):
            partner[ambiguous[i]] = candidates[j]
    paired = np.flatnonzero(partner >= 0)
    return paired, partner[paired]


def align_beats(
    reference: Labeling, test: Labeling, start_s: float = LEARNING_S
) -> tuple[Floats, Ints, Ints]:
    """List every scored beat of either side.

    Returns
    -------
    time_s, reference_class, test_class
        (beats,) each: the reference's beats, then the unpaired test beats. A class is an index
        into `CLASSES`, or `UNPAIRED`.
    """
    window_s = compute_match_window(reference.fs)
    is_scored = ~is_inside(reference.time_s, reference.vf) & (reference.time_s >= start_s)
    reference_s = reference.time_s[is_scored]
    scored = np.flatnonzero(~is_inside(test.time_s, test.vf))
    scored = scored[_find_first_scored(reference_s, test.time_s[scored], start_s, window_s) :]
    test_s, test_class = test.time_s[scored], encode_labels(test.label[scored])

    reference_rows, test_rows = pair_beats(reference_s, test_s, window_s)
    paired_class = np.full(len(reference_s), UNPAIRED)
    paired_class[reference_rows] = test_class[test_rows]
    is_extra = ~_is_inside_closed(test_s, reference.vf)
    is_extra[test_rows] = False
    return (
        np.r_[reference_s, test_s[is_extra]],
        np.r_[encode_labels(reference.label[is_scored]), np.full(is_extra.sum(), UNPAIRED)],
        np.r_[paired_class, test_class[is_extra]],
    )


def compare_beats(reference: Labeling, test: Labeling, start_s: float = LEARNING_S) -> Ints:
    """Return the (6, 6) confusion matrix: a row a reference class, a column a test class."""
    _, reference_class, test_class = align_beats(reference, test, start_s)
    confusion = np.zeros((UNPAIRED + 1, UNPAIRED + 1), int)
    np.add.at(confusion, (reference_class, test_class), 1)
    return confusion


def count_matches(confusion: Ints, name: str, exemptions: bool = True) -> Ints:
    """Count the true positives, the reference beats and the test beats of one class.

    Parameters
    ----------
    confusion
        (..., 6, 6), from `compare_beats`.
    name
        A class, or ``QRS`` for all classes together.
    exemptions
        Whether `EXEMPT_CLASSES` apply.

    Returns
    -------
    numpy.ndarray
        (..., 3).
    """
    members = list(range(UNPAIRED)) if name == "QRS" else [CLASSES.index(name)]
    exempt = [CLASSES.index(other) for other in EXEMPT_CLASSES.get(name, "") if exemptions]
    test_counts = confusion[..., members].sum(axis=-1)
    return np.stack(
        [
            test_counts[..., members].sum(axis=-1),
            confusion[..., members, :].sum(axis=(-2, -1)),
            np.delete(test_counts, exempt, axis=-1).sum(axis=-1),
        ],
        axis=-1,
    )


def _pair_sequentially(
    reference_s: list[float], test_s: list[float], window_s: float
) -> list[tuple[int, int]]:
    """Pair the earliest remaining beat with the other side's next beat, or leave it unpaired.

    A beat stays unpaired if its successor is as close to the partner, unless that successor is
    closer still to the partner's own successor.
    """
    sides = ([*reference_s, math.inf], [*test_s, math.inf])
    cursor = [0, 0]
    pairs = []
    while cursor[0] < len(reference_s) and cursor[1] < len(test_s):
        earlier = int(sides[1][cursor[1]] < sides[0][cursor[0]] - EPSILON_S)
        later = 1 - earlier
        beat, successor = sides[earlier][cursor[earlier] : cursor[earlier] + 2]
        partner, next_partner = sides[later][cursor[later] : cursor[later] + 2]
        successor_distance = abs(partner - successor) - EPSILON_S
        distance = partner - beat
        if distance <= window_s and (
            distance < successor_distance or abs(next_partner - successor) < successor_distance
        ):
            pairs.append((cursor[0], cursor[1]))
            cursor[later] += 1
        cursor[earlier] += 1
    return pairs


def _find_first_scored(reference_s: Floats, test_s: Floats, start_s: float, window_s: float) -> int:
    """Return the first scored test index. A pair that straddles `start_s` follows its reference."""
    first = int(np.searchsorted(test_s, start_s))
    if not start_s or not len(reference_s):
        return first
    before, after, next_after = np.r_[-np.inf, test_s, np.inf, np.inf][first : first + 3]
    early, late, later = np.abs(reference_s[0] - [before, after, next_after])
    if early <= window_s + EPSILON_S and early < late - EPSILON_S:
        return first - 1
    return first + int(after - start_s <= window_s + EPSILON_S and later < late - EPSILON_S)


def _is_inside_closed(time_s: Floats, spans: Floats) -> Bools:
    """Return whether each time lies in a span, the span's end included."""
    return is_inside(time_s, spans) | is_inside(time_s - EPSILON_S, spans)
