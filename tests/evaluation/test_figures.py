import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy.evaluation.figures import (
    Evaluation,
    Table,
    bootstrap_statistic,
    compute_auc,
    compute_gross_fraction,
)


def test_interval_of_a_mean_matches_theory_and_is_deterministic():
    values = np.random.default_rng(0).normal(size=400)
    figure = bootstrap_statistic(lambda at: values[at].mean(), range(400))
    assert figure.value == values.mean()
    reach = 1.96 * values.std() / 20
    assert figure.interval == pytest.approx(values.mean() + np.array([-reach, reach]), abs=0.015)
    assert figure == bootstrap_statistic(lambda at: values[at].mean(), range(400))


def test_more_cases_of_the_same_patients_do_not_narrow_the_interval():
    hits = np.array([1, 0, 1, 1, 0, 1])
    once = compute_gross_fraction(hits, np.ones(6), range(6))
    often = compute_gross_fraction(hits.repeat(50), np.ones(300), np.arange(6).repeat(50))
    assert often.interval == pytest.approx(once.interval)
    assert often.counts == (200, 300)


def test_no_cases_is_undefined_and_one_patient_has_no_interval():
    assert (
        str(compute_gross_fraction([0, 0], [0, 0], ["a", "b"]))
        == str(compute_gross_fraction([], [], []))
        == "undefined"
    )
    assert str(compute_gross_fraction([1500], [2000], ["a"])) == "75.00% (1,500/2,000)"


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1))
def test_auc_is_the_share_of_pairs_in_the_right_order(cases):
    positive, score = map(np.array, zip(*cases, strict=True))
    if len(set(positive)) == 2:
        order = np.sign(score[positive, None] - score[~positive])
        assert compute_auc(positive, score) == pytest.approx((order.mean() + 1) / 2)
    else:
        assert math.isnan(compute_auc(positive, score))


def test_an_evaluation_names_its_command_and_models_in_both_forms():
    rows = [
        ["a|b", compute_gross_fraction([1, 3], [2, 4], [0, 1]), 1200],
        ["c", compute_gross_fraction([0], [0], [0]), 0],
    ]
    tables = [Table("Beats", ["class", "Se", "n"], rows)]
    evaluation = Evaluation("Figures", "ectopy evaluate", {"qrs": "abc123"}, tables)
    text = evaluation.format_markdown()
    assert "`ectopy evaluate`. Models: qrs abc123." in text
    assert r"| a\|b  | 66.67% [50.00, 75.00] (4/6) | 1,200 |" in text
    beats = json.loads(json.dumps(evaluation.figures, allow_nan=False))["tables"]["Beats"]
    assert beats["a|b"]["Se"] == {"value": 4 / 6, "interval": [0.5, 0.75], "counts": [4, 6]}
    assert beats["c"]["Se"]["value"] is None
