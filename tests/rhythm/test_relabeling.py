"""The relabeling rules, on classifier outputs that are given and not computed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ectopy.beats.classification import ClassifiedBeats
from ectopy.core.beats import encode_labels
from ectopy.rhythm.bundle_branch_block import find_bundle_branch_block
from ectopy.rhythm.classified_episodes import detect_classified_episodes
from ectopy.rhythm.relabeling import RULES, apply_rules
from ectopy.rhythm.spans import RhythmSpans
from ectopy.rhythm.tachycardia import find_tachycardia_episodes, is_svt, propagate_boundary_labels

NO_BREAKS = np.empty((0, 2))
QRS_SHAPE = np.sinc(np.arange(32) / 4 - 4)


def build_beats(labels, rr_s, af_probability=0.0):
    count = len(labels)
    return ClassifiedBeats(
        np.cumsum(np.broadcast_to(rr_s, count)),
        np.eye(5)[encode_labels(np.array(list(labels)))],
        np.full(count, af_probability, float),
        np.tile(QRS_SHAPE, (count, 1, 1)),
    )


def run_stages(beats, strip_class=None, **spans):
    spans = RhythmSpans(**{name: np.array([span], float) for name, span in spans.items()})
    duration_s = beats.time_s[-1] + 1
    episodes = detect_classified_episodes(beats, NO_BREAKS, duration_s, spans, strip_class)
    return apply_rules(beats, episodes), [event.kind for event in episodes.events]


@pytest.mark.parametrize(
    "rr_s",
    [
        np.r_[[0.9] * 50, np.linspace(0.9, 0.4, 60), [0.4] * 200, np.linspace(0.4, 0.9, 90)],
        np.r_[[1.0] * 50, [0.5] * 200, [1.0] * 50],
        np.r_[[0.9] * 50, np.random.default_rng(0).uniform(0.3, 0.6, 200), [0.9] * 50],
        np.full(300, 0.4),
    ],
    ids=["exercise", "2:1 block", "irregular", "fast throughout"],
)
def test_other_fast_rhythms_are_not_svt(rr_s):
    is_s = np.arange(len(rr_s)) == 20
    assert {is_svt(episode, rr_s, is_s) for episode in find_tachycardia_episodes(rr_s)} == {False}


@pytest.mark.parametrize(
    ("outside_s", "onset_is_v", "offset_is_v", "polarity", "expected"),
    [
        (0.9, True, True, -1, 300),
        (0.9, False, False, -1, 0),
        (0.9, True, False, 1, 300),
        (0.9, False, True, -1, 300),
        (0.9, False, True, 1, 0),
        (0.5, True, True, -1, 180),
    ],
    ids=["VT", "SVT", "V at onset", "V at offset", "V at offset, dominant QRS", "gradual"],
)
def test_long_tachycardia_inherits_boundary_label(
    outside_s, onset_is_v, offset_is_v, polarity, expected
):
    rr_s = np.r_[[0.9] * 20, [outside_s] * 30, [0.4] * 300, [outside_s] * 30, [0.9] * 20]
    rr_s[:20], rr_s[-20:] = np.linspace(0.9, outside_s, 20), np.linspace(outside_s, 0.9, 20)
    is_v = np.repeat(
        [False, onset_is_v, False, True, offset_is_v, False], [50, 40, 120, 100, 40, 50]
    )
    shapes = np.where(rr_s == 0.4, polarity, 1)[:, None, None] * np.sinc(np.arange(32) / 2 - 8)
    actual = propagate_boundary_labels(find_tachycardia_episodes(rr_s), is_v, shapes)
    assert actual.sum() == expected


@pytest.mark.parametrize("onset", "SN")
def test_long_regular_tachycardia_is_flutter_unless_its_onset_is_s(onset):
    lengths = [50, 40, 300, 50]
    labels, rr_s = (
        np.repeat(["N", onset, "N", "N"], lengths),
        np.repeat([0.9, 0.4, 0.4, 0.9], lengths),
    )
    relabeled, kinds = run_stages(
        build_beats(labels, rr_s, np.repeat([0, onset == "N", 1, 0], lengths))
    )
    assert (np.sum(relabeled.label == "S"), kinds) == ((340, []) if onset == "S" else (0, ["af"]))
    assert np.sum(relabeled.label_source == "abrupt_tachycardia") == 300 * (onset == "S")


@pytest.mark.parametrize(("rr_s", "expected"), [(0.49, 0), (0.35, 300)])
def test_alternating_labels_of_one_shape_are_v_only_above_sinus_rates(rr_s, expected):
    relabeled, _ = run_stages(build_beats(("V" * 50 + "N" * 50) * 6, rr_s))
    assert np.sum(relabeled.label == "V") == expected


@pytest.mark.parametrize("has_p_waves", [True, False])
def test_wide_runs_are_bundle_branch_block_only_after_the_dominant_p_wave(has_p_waves):
    label = np.array(list("N" * 20 + "V" * 10 + "N" * 20 + "V" + "N" * 9 + "V" + "N" * 5))
    rr_s = np.where(np.arange(len(label)) == 60, 0.5, 0.8)
    clock, is_wide = (np.arange(32) - 16) / 48, (label == "V")[:, None]
    qrs = np.where(is_wide, -np.exp(-((clock / 0.05) ** 2)), np.exp(-((clock / 0.02) ** 2)))
    shapes = qrs + 0.12 * np.exp(-(((clock + 0.17) / 0.03) ** 2)) * (has_p_waves | ~is_wide)
    selected = np.flatnonzero(find_bundle_branch_block(rr_s, label, shapes[:, None]))
    assert selected.tolist() == [*range(20, 30), 50] * has_p_waves


@pytest.mark.parametrize(
    ("span_name", "expected", "source"),
    [
        ("ventricular_s", "VVVVVVVV", "ventricular_rhythm"),
        ("non_ventricular_s", "NNSNNNNS", "non_ventricular_run"),
        ("svt_s", "NSSVVVSS", "svt"),
        ("av_block_s", "NNNVVVNS", "av_block"),
    ],
)
def test_rhythm_spans_relabel_their_beats(span_name, expected, source):
    relabeled, _ = run_stages(build_beats("NNSVVVNS", 1.0), **{span_name: (1.5, 7.5)})
    assert "".join(relabeled.label) == expected
    assert set(relabeled.label_source) == {"model", source}


@pytest.mark.parametrize(
    ("af_probability", "span_name", "expected"),
    [(0, "flutter_s", ["af"]), (1, "av_block_s", []), (1, "svt_s", [])],
)
def test_rhythm_spans_override_af_probability(af_probability, span_name, expected):
    beats = build_beats("N" * 200, 1.0, af_probability)
    assert run_stages(beats, **{span_name: (0, 201)})[1] == expected


@pytest.mark.parametrize(
    ("strip_class", "af_beat_count", "expected"),
    [
        ("af", 0, ["af"]),
        ("other", 100, []),
        ("normal", 35, ["af"]),
        ("noisy", 35, []),
        (None, 100, ["af"]),
    ],
)
def test_strip_class_decides_af_that_lasts_throughout(strip_class, af_beat_count, expected):
    beats = build_beats("N" * 100, 1.0, np.arange(100) < af_beat_count)
    assert run_stages(beats, strip_class)[1] == expected


def test_noisy_strip_has_no_ectopic_label():
    relabeled, _ = run_stages(build_beats("NVVVSN", 1.0), "noisy")
    assert "".join(relabeled.label) == "NNNNNN"
    assert "".join(relabeled.model_label) == "NVVVSN"


@given(st.integers(0, 2**32 - 1))
def test_label_source_names_a_rule_exactly_where_the_label_changed(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 120, 8)
    labels = rng.choice(list("NSVFQ"), 8).repeat(lengths)
    rr_s, af_probability = (rng.uniform(0.3, 1, (2, 8)) - [[0], [0.3]]).repeat(lengths, axis=1)
    relabeled, _ = run_stages(build_beats(labels, rr_s, af_probability))
    assert (relabeled.model_label == labels).all()
    assert ((relabeled.label_source == "model") == (relabeled.label == labels)).all()
    assert set(relabeled.label_source) <= {"model", *RULES}
    assert relabeled.probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("run_rr_s", "p_polarity", "expected"),
    [(0.75, 1, "sinus_p_wave"), (0.75, -1, "model"), (0.5, 1, "model")],
    ids=["sinus P wave", "inverted P wave", "abrupt onset"],
)
def test_s_run_needs_abrupt_onset_or_changed_p_wave(run_rr_s, p_polarity, expected):
    lengths = [20, 5, 20]
    beats = build_beats(np.repeat(list("NSN"), lengths), np.repeat([1, run_rr_s, 1], lengths))
    beats.shapes[:, 0, 6:8] += np.repeat([1, p_polarity, 1], lengths)[:, None]
    assert set(run_stages(beats)[0].label_source[20:25]) == {expected}


def test_long_s_run_on_a_smooth_rate_ramp_is_sinus():
    rr_s = np.interp(np.arange(400), [0, 150, 250, 400], [0.9, 0.4, 0.4, 0.9])
    beats = build_beats("N" * 140 + "S" * 120 + "N" * 140, rr_s)
    beats.shapes[140:260, 0, 6:8] -= 1
    assert set(run_stages(beats)[0].label_source[140:260]) == {"gradual_onset"}
