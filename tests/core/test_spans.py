import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core.spans import compute_overlap, find_runs, is_inside, merge_spans, subtract_spans

masks = st.lists(st.booleans(), min_size=30, max_size=30).map(np.array)
POINTS = np.arange(30)


@given(masks)
def test_runs_hold_exactly_the_true_points(mask):
    assert (is_inside(POINTS, find_runs(mask)) == mask).all()


@given(masks, masks)
def test_merge_is_union_and_without_is_difference(first, second):
    assert (
        merge_spans(np.r_[find_runs(first), find_runs(second)]).tolist()
        == find_runs(first | second).tolist()
    )
    assert (
        subtract_spans(find_runs(first), find_runs(second)).tolist()
        == find_runs(first & ~second).tolist()
    )


@given(masks, masks)
def test_covered_counts_the_shared_points(first, second):
    assert compute_overlap(*find_runs(first).T, find_runs(second)).sum() == (first & second).sum()
