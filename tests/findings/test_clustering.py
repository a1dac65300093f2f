import numpy as np
from ecgs import synthesize_ecg
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ectopy.beats.clustering import cluster_beats


def build_shape(label):
    """Return one beat of the synthetic ECG, at 48 Hz."""
    return synthesize_ecg([16 / 48], label, fs=480.0)[:320:10]


N, S, V = map(build_shape, "NSV")


def find_groups(*kinds, transform=lambda shapes: shapes):
    """Return the set of groups for each (label, shapes of two leads, interval, count)."""
    rng = np.random.default_rng(0)
    kind = rng.permutation(np.repeat(np.arange(len(kinds)), [spec[3] for spec in kinds]))
    labels, shapes, rr_ms = (np.array([spec[part] for spec in kinds])[kind] for part in range(3))
    shapes = shapes * rng.uniform(0.85, 1.15, (len(kind), 1, 1)) + rng.normal(0, 0.01, shapes.shape)
    groups = cluster_beats(transform(shapes).astype(np.float16), labels, rr_ms)
    return [set(groups[kind == number].tolist()) for number in range(len(kinds))]


MIXED = (
    ("N", (N, N), 800.0, 5000),
    ("V", (V, V), 500.0, 300),
    ("N", (V, N), 800.0, 200),
    ("V", (V, -V), 500.0, 20),
)


def test_groups_by_label_and_shape_in_order_of_size():
    assert find_groups(*MIXED) == [{0}, {1}, {2}, {3}]


def test_invariant_to_gain_polarity_and_lead_order():
    def transform(shapes):
        return shapes[:, ::-1] * [[-2000], [0.01]]

    assert find_groups(*MIXED, transform=transform) == find_groups(*MIXED)


def test_lead_dropout_creates_no_group():
    def transform(shapes):
        shapes[:2000, 0] = 0
        return shapes

    assert find_groups(*MIXED[:2], transform=transform) == [{0}, {1}]


def test_s_beats_split_by_p_wave_and_prematurity():
    kinds = ("S", (S, S), 500.0, 90), ("S", (N, N), 500.0, 60), ("S", (S, S), 1100.0, 30)
    assert find_groups(MIXED[0], *kinds) == [{0}, {1}, {2}, {3}]


def test_outliers_share_one_group():
    outliers = [
        ("N", np.random.default_rng(seed).normal(size=(2, 32)), 800.0, 1) for seed in range(30)
    ]
    assert find_groups(MIXED[0], *outliers) == [{0}] + [{1}] * 30


@given(st.data(), st.integers(0, 60), st.integers(1, 3))
def test_groups_are_few_single_label_and_sorted(data, count, leads):
    sizes = data.draw(arrays(float, (count, leads, 1), elements=st.sampled_from([0, 1e-6, 1, 6e4])))
    shapes = (sizes * np.random.default_rng(count).uniform(-1, 1, (count, leads, 32))).astype("f2")
    labels = data.draw(arrays("U1", count, elements=st.sampled_from("NSVFQ")))
    rr_ms = data.draw(arrays(float, count, elements=st.just(np.nan) | st.floats(200, 5000)))
    groups = cluster_beats(shapes, labels, rr_ms)
    counts = np.bincount(groups).tolist()
    assert counts == sorted(counts, reverse=True)
    assert len(counts) == len(set(zip(groups, labels, strict=True))) <= 21
