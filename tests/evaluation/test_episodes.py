"""Each test is named after a rule of EC57's comparisons of runs and of episodes."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core.spans import find_runs
from ectopy.datasets.labeling import EC57_MAP, Labeling, convert_annotations
from ectopy.evaluation.episodes import compare_episodes
from ectopy.evaluation.runs import compare_runs
from ectopy.formats.annotations import Annotations

COUPLETS, SHORT, LONG = "couplets", "runs of 3 to 5", "runs of 6 or more"
MASK = st.lists(st.booleans(), min_size=20, max_size=20).map(np.array)


def build_spans(*rows):
    return np.array(rows, float).reshape(-1, 2)


def build_labeling(labels, shift_s=0.0, **episodes):
    """A beat a second, from 0 s; a dot is none."""
    label = np.array(list(labels))
    time_s = np.flatnonzero(label != ".") + shift_s
    return Labeling(360, time_s, label[label != "."], **episodes)


def count_runs(reference, test, name="V", start_s=0):
    sides = (build_labeling(side) if isinstance(side, str) else side for side in (reference, test))
    counts = compare_runs(*sides, name, start_s)
    return {kind: row.tolist() for kind, row in counts.items() if row.any()}


def test_couplet_is_found_by_two_or_more_beats_in_its_time():
    assert count_runs("NVVN", "NVVN") == {COUPLETS: [1, 1, 1, 1]}
    assert count_runs("NVVN", "NVNN") == count_runs("NVVN", "NV.N") == {COUPLETS: [0, 1, 0, 0]}
    assert count_runs("NVVNN", "NVVVN") == {COUPLETS: [1, 1, 0, 0], SHORT: [0, 0, 0, 1]}


def test_run_reaches_150_ms_beyond_its_ends():
    assert count_runs("NVVN", build_labeling("NVVN", 0.15)) == {COUPLETS: [1, 1, 1, 1]}
    assert count_runs("NVVN", build_labeling("NVVN", -0.16)) == {COUPLETS: [0, 1, 0, 1]}


def test_long_run_needs_six_beats_in_a_row():
    assert count_runs("NVVVVVVVN", "NVVVNVVVN") == {SHORT: [0, 0, 2, 2], LONG: [0, 1, 0, 0]}


def test_fusion_beats_count_in_v_runs_and_end_s_runs():
    assert count_runs("NVFN", "NFVN") == {COUPLETS: [1, 1, 1, 1]}
    assert count_runs("NSFSSN", "NSFSSN", "S") == {COUPLETS: [1, 1, 1, 1]}


def test_unreadable_signal_ends_a_run():
    assert count_runs(build_labeling("NV..VN", unreadable=build_spans(2, 3)), "NN..NN") == {}


def test_vf_is_a_long_v_run_and_af_a_long_s_run():
    vf, af = (
        build_labeling("N......N", vf=build_spans(1, 6)),
        build_labeling("NNNNNNNN", af=build_spans(0.5, 6.5)),
    )
    assert count_runs(vf, "NVVVVVVN") == count_runs(af, "NSSSSSSN", "S") == {LONG: [1, 1, 1, 1]}
    assert count_runs(vf, "NNVVNNNN") == {COUPLETS: [0, 0, 1, 1], LONG: [0, 1, 0, 0]}


def test_end_of_af_after_v_beat_opens_no_run():
    af = build_labeling("NNNNNNNVNN", af=build_spans(0.5, 7.5))
    assert count_runs(af, af, "S") == {LONG: [1, 1, 1, 1]}


def test_flutter_separates_af_episodes():
    labeling = build_labeling("N", af=build_spans(0, 30), flutter=build_spans(10, 20))
    counts = compare_episodes(labeling.fibrillation, build_spans(0, 30), 0)
    assert counts["episodes"].tolist() == [2, 2, 1, 1]
    assert counts["duration"].tolist() == [20, 20, 20, 30]


def test_runs_before_the_start_do_not_count():
    assert count_runs("VVNNVVN", "NNNNVVN", start_s=3) == {COUPLETS: [1, 1, 1, 1]}


def test_any_overlap_finds_an_episode_and_durations_are_summed():
    counts = compare_episodes(build_spans(0, 10, 20, 30), build_spans(9, 12, 14, 20), 0)
    assert counts["episodes"].tolist() == [1, 2, 1, 2]
    assert counts["duration"].tolist() == [1, 20, 1, 9]


def test_episodes_count_from_five_minutes():
    counts = compare_episodes(build_spans(10, 20, 290, 310), build_spans(280, 305))
    assert counts["episodes"].tolist() == [1, 1, 1, 1]
    assert counts["duration"].tolist() == [5, 10, 5, 5]


@given(MASK, MASK, MASK)
def test_reference_flutter_counts_neither_for_nor_against(reference, test, flutter):
    counts = compare_episodes(find_runs(reference), find_runs(test), 0, ignored=find_runs(flutter))
    both = np.sum(reference & test & ~flutter)
    expected = [both, np.sum(reference & ~flutter), both, np.sum(test & ~flutter)]
    assert counts["duration"].tolist() == expected


def test_marks_open_and_close_episodes_and_an_open_one_runs_to_the_end():
    rows = [
        (1, "+", "(AFIB", 0),
        (2, "+", "(AFL", 0),
        (3, "+", "(N", 0),
        (4, "~", "", 0x13),
        (5, "~", "", -1),
        (6, "~", "", 1),
        (7, "[", "", 0),
    ]
    labeling = convert_annotations(Annotations(*zip(*rows, strict=True)), 1, 9, EC57_MAP)
    found = [labeling.af, labeling.flutter, labeling.unreadable, labeling.vf]
    assert [each.tolist() for each in found] == [[[1, 3]], [[2, 3]], [[5, 6]], [[7, 9]]]
