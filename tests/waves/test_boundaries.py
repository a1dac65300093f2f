import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core.spans import compute_overlap
from ectopy.datasets.wave_annotations import LeadWaves
from ectopy.evaluation.wave_scores import PredictedWaves, score_record
from ectopy.waves.boundaries import combine_leads, match_waves
from ectopy.waves.leads import LEAD_VECTORS, compute_axes

NAN = np.nan


def build_probabilities(p, qrs, st_t, length=300):
    """Return the (1, 4, length) fractions of each sample that the spans cover."""
    centers = np.arange(length)
    spans = (np.reshape(each, (-1, 2)) for each in (p, qrs, st_t))
    waves = np.stack([compute_overlap(centers - 0.5, centers + 0.5, each) for each in spans])
    return np.r_[[1 - waves.sum(axis=0)], waves][None]


@given(st.floats(20, 100), st.floats(7, 14), st.floats(4, 20), st.floats(7, 18), st.floats(18, 45))
def test_boundaries_are_recovered_between_samples(start, p, segment, qrs, st_t):
    edges = start + np.cumsum([0, p, segment, qrs, st_t])
    probabilities = build_probabilities(edges[:2], edges[2:4], edges[3:])
    found = match_waves(np.r_[probabilities, probabilities], np.array([edges[2] + 3]))
    np.testing.assert_allclose(found[:, 0], [edges / 100] * 2, atol=1e-9)


def test_p_wave_of_previous_beat_is_not_reused():
    probabilities = build_probabilities([20, 30], [36, 44, 66, 76], [44, 60, 76, 100])
    [found] = match_waves(probabilities, np.array([40.0, 70, 200]))
    assert np.isfinite(found).tolist() == [[True] * 5, [False] * 2 + [True] * 3, [False] * 5]


def test_wave_cut_by_signal_end_has_no_boundary():
    [[found]] = match_waves(build_probabilities([], [270, 280], [280, 400]), np.array([275.0]))
    np.testing.assert_allclose(found, [NAN, NAN, 2.7, 2.8, NAN])


def test_global_boundaries_resist_one_outlying_lead():
    by_lead = np.tile([NAN, NAN, 0.30, 0.40, 0.70], (1, 8, 1))
    by_lead[0, 0] = [0.1, 0.2, 0.25, 0.50, 0.90]
    np.testing.assert_allclose(combine_leads(by_lead), [[NAN, NAN, 0.30, 0.40, 0.70]])


@given(st.floats(-179, 179))
def test_axis_follows_from_einthoven_leads(axis_deg):
    first, second = np.cos(np.radians([axis_deg, axis_deg - 60]))
    area = np.array([[[first, second, second - first, -(first + second) / 2, NAN, NAN]]])
    assert compute_axes(area, np.abs(area), LEAD_VECTORS)[0, 0] == pytest.approx(axis_deg, abs=1e-4)


def test_scorer_counts_missed_and_false_waves_and_errors():
    qrs = np.array([[1.0, 1.05, 1.1], [2.0, 2.05, 2.1], [3.0, 3.05, 3.1]])
    reference = LeadWaves(qrs - 0.2, qrs, qrs + 0.3, np.array([[0.8, 3.4]]))
    p = np.array([[0.1, 0.2], [0.79, 0.9], [1.5, 1.6], [2.81, 2.9]])
    score = score_record([reference], [PredictedWaves(p, qrs[:, ::2], qrs[:, ::2] + 0.32)])
    assert score.counts["P"].tolist() == [2, 3, 1]
    np.testing.assert_allclose(score.errors_ms["P onset"], [-10, 10])
    assert score.interval_errors_ms["QT"] == pytest.approx(20)
