"""Each test is named after a rule of EC57's beat-by-beat comparison."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy.datasets.labeling import EC57_MAP, PAPERS_MAP, Labeling, convert_annotations
from ectopy.evaluation.ec57 import compare_beats, count_matches, pair_beats
from ectopy.formats.annotations import Annotations

SAMPLES = st.lists(st.integers(0, 1200), max_size=25).map(sorted)


def build_annotations(time_s, labels=None, fs=360.0, **spans):
    episodes = {name: np.array(rows, float) for name, rows in spans.items()}
    label = np.array(list(labels or "N" * len(time_s)), str)
    return Labeling(fs, np.array(time_s, float), label, **episodes)


def count_class_matches(reference, test, name="QRS", start_s=0, **options):
    return count_matches(compare_beats(reference, test, start_s), name, **options).tolist()


def pair_times(reference, test):
    return np.transpose(pair_beats(np.array(reference, float), np.array(test, float))).tolist()


@pytest.mark.parametrize(("fs", "window"), [(360, 54), (250, 38), (128, 19), (1000, 150)])
@pytest.mark.parametrize("at", [1000, 31_104_007])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_window_is_150_ms_inclusive_in_whole_samples(fs, window, at, sign):
    reference = build_annotations([at / fs], fs=fs)
    assert count_class_matches(reference, build_annotations([(at + sign * window) / fs])) == [
        1,
        1,
        1,
    ]
    assert count_class_matches(reference, build_annotations([(at + sign * (window + 1)) / fs])) == [
        0,
        1,
        1,
    ]


def test_closer_candidate_is_paired():
    assert pair_times([1.0], [0.9, 1.05]) == pair_times([1.0], [0.9, 0.95]) == [[0, 1]]
    assert pair_times([1.0], [0.95, 1.1]) == [[0, 0]]
    assert pair_times([0.9, 1.05], [1.0]) == [[1, 0]]


def test_tie_pairs_the_later_candidate():
    assert pair_times([1.0], [0.9, 1.1]) == [[0, 1]]


def test_closer_beat_with_a_better_match_keeps_the_pair():
    assert pair_times([1.0, 1.25], [1.14, 1.3]) == [[0, 0], [1, 1]]


def pair_samples(reference, test, window):
    """The rule, applied to every beat in turn and in exact integers."""
    left = [list(enumerate(reference)), list(enumerate(test))]
    found = []
    while all(left):
        first, second = left[::-1] if left[1][0][1] < left[0][0][1] else left
        gap = second[0][1] - first[0][1]
        gives_way = len(first) > 1 and (rival := abs(first[1][1] - second[0][1])) <= gap
        if gives_way and len(second) > 1 and abs(first[1][1] - second[1][1]) < rival:
            gives_way = False
        if gap <= window and not gives_way:
            found.append([left[0][0][0], left[1][0][0]])
            second.pop(0)
        first.pop(0)
    return found


@given(SAMPLES, SAMPLES)
def test_beats_pair_one_to_one_in_time_order(reference, test):
    found = pair_times(np.divide(reference, 360), np.divide(test, 360))
    assert found == pair_samples(reference, test, 54)
    assert np.all(np.diff(np.reshape(found, (-1, 2)), axis=0) > 0)


@given(SAMPLES, SAMPLES)
def test_every_beat_is_counted_once(reference, test):
    sides = build_annotations(np.divide(reference, 360)), build_annotations(np.divide(test, 360))
    assert count_class_matches(*sides)[1:] == [len(reference), len(test)]


def test_scoring_starts_at_five_minutes():
    confusion = compare_beats(
        build_annotations([100, 299, 300, 301]), build_annotations([200, 300, 302])
    )
    assert count_matches(confusion, "QRS").tolist() == [1, 2, 2]


def test_a_pair_across_the_start_counts_only_if_its_reference_does():
    assert count_class_matches(
        build_annotations([300.05, 301]), build_annotations([299.95, 301]), start_s=300
    ) == [2, 2, 2]
    assert count_class_matches(
        build_annotations([299.95, 301]), build_annotations([300.05, 301]), start_s=300
    ) == [1, 1, 1]


def test_qrs_figures_ignore_the_class():
    assert count_class_matches(
        build_annotations([1, 2, 3], "NVQ"), build_annotations([1, 2, 3], "VSN")
    ) == [3, 3, 3]


def test_v_on_reference_f_or_q_is_not_false():
    reference, test = (
        build_annotations([1, 2, 3, 4, 5], "VFQNS"),
        build_annotations([1, 2, 3, 4, 5, 6], "VVVVVV"),
    )
    assert count_class_matches(reference, test, "V") == [1, 1, 4]
    assert count_class_matches(reference, test, "V", exemptions=False) == [1, 1, 6]


def test_s_on_reference_q_is_not_false():
    assert count_class_matches(
        build_annotations([1, 2, 3], "SFQ"), build_annotations([1, 2, 3], "SSS"), "S"
    ) == [1, 1, 2]


def test_everything_in_reference_vf_is_ignored():
    reference = build_annotations([1, 3, 6], vf=[[2, 5]])
    assert count_class_matches(reference, build_annotations([1, 2, 2.5, 4, 5, 6])) == [2, 2, 2]


@pytest.mark.parametrize("kind", ["unreadable", "vf"])
def test_beats_missed_in_the_tests_own_episodes_are_still_missed(kind):
    assert count_class_matches(
        build_annotations([1, 3, 6]), build_annotations([1, 6], **{kind: [[2, 5]]})
    ) == [2, 3, 2]


def test_beats_called_in_reference_shutdown_are_still_false():
    assert count_class_matches(
        build_annotations([1], unreadable=[[2, 5]]), build_annotations([1, 3])
    ) == [1, 1, 2]


@pytest.mark.parametrize(("classes", "escapes"), [(EC57_MAP, "SSS"), (PAPERS_MAP, "NNN")])
def test_symbols_map_to_five_classes_and_other_marks_are_no_beats(classes, escapes):
    symbols = list("NLRBejnAaJSVErF/fQ?+~|x!")
    labelling = convert_annotations(Annotations(range(len(symbols)), symbols), 360, 1, classes)
    assert "".join(labelling.label) == f"NNNN{escapes}SSSSVVVFQQQQ"
