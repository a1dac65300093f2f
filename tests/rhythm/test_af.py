import numpy as np
import pytest
from ecgs import NARROW_QRS, draw_beat_times, synthesize_ecg
from hypothesis import given
from hypothesis import strategies as st

from ectopy import Recording, analyze, read
from ectopy.core.events import get_event_spans
from ectopy.core.spans import compute_overlap, is_inside, merge_spans
from ectopy.datasets.reference import load_reference
from ectopy.rhythm.af import detect_af, find_irregular_beats

FS = 250
NO_BREAKS = np.empty((0, 2))


def detect_regular_af(time_s, probability, breaks_s, duration_s):
    return detect_af(time_s, probability, np.zeros(len(time_s), bool), breaks_s, duration_s)


def synthesize_af(seconds):
    """Return irregular beats without P waves, on frequency-modulated fibrillation waves."""
    rng = np.random.default_rng(1)
    clock = np.arange(seconds * FS) / FS
    signal = 0.04 * np.sin(2 * np.pi * np.cumsum(rng.normal(6, 8, len(clock))) / FS)
    for time_s in np.cumsum(0.35 + rng.gamma(4, 0.09, 2 * seconds)):
        for delay, width, height in [*NARROW_QRS, (0.24, 0.045, 0.25)]:
            signal += height * np.exp(-0.5 * ((clock - time_s - delay) / width) ** 2)
    return signal + rng.normal(0, 0.01, len(clock))


def test_30_s_strip_has_af_burden():
    assert analyze(Recording(synthesize_af(30), FS)).summary["burden"]["af_share"] > 0.9
    assert (
        analyze(Recording(synthesize_ecg(draw_beat_times(37)), FS)).summary["burden"]["af_share"]
        == 0
    )


def test_episode_boundaries_and_no_s_inside():
    sinus = synthesize_ecg(draw_beat_times(100), duration_s=80)
    analysis = analyze(Recording(np.r_[sinus, synthesize_af(100), sinus], FS))
    episodes = get_event_spans(analysis.events, "af")
    assert episodes == pytest.approx(np.array([[80, 180]]), abs=4)
    assert "S" not in analysis.beats.label[is_inside(analysis.beats.time_s, episodes)]


@pytest.mark.parametrize("ectopic", "SV")
def test_frequent_ectopy_is_not_af(ectopic):
    rng = np.random.default_rng(0)
    labels = "".join("N" * rng.integers(1, 4) + ectopic for _ in range(40))
    rr_s = [
        rng.uniform(0.45, 0.62) if label == ectopic else 1.05 if previous == ectopic else 0.85
        for previous, label in zip("N" + labels, labels, strict=False)
    ]
    assert (
        analyze(Recording(synthesize_ecg(np.cumsum(rr_s), labels), FS)).summary["events"]["af"] == 0
    )


@pytest.mark.parametrize(
    ("beats", "probability", "kinds"),
    [(5, 1, []), (25, 0.6, []), (25, 1, ["af_burst"]), (35, 0.6, ["af"])],
)
def test_episode_needs_30_s_and_burst_needs_high_probability(beats, probability, kinds):
    time_s = np.arange(300.0)
    probabilities = probability * ((time_s > 99) & (time_s < 100 + beats))
    assert [
        event.kind for event in detect_regular_af(time_s, probabilities, NO_BREAKS, 300)
    ] == kinds


def test_burst_is_reported_and_is_not_an_s_run():
    sinus = synthesize_ecg(draw_beat_times(50), duration_s=40)
    analysis = analyze(Recording(np.r_[sinus, synthesize_af(10), sinus], FS))
    assert get_event_spans(analysis.events, "af_burst") == pytest.approx(
        np.array([[40, 50]]), abs=2.5
    )
    assert analysis.summary["events"]["s_run"] == analysis.summary["burden"]["af_share"] == 0


@given(st.integers(0, 2**32 - 1))
def test_episodes_and_bursts_overlap_neither_each_other_nor_unreadable_signal(seed):
    rng = np.random.default_rng(seed)
    breaks_s = merge_spans(rng.uniform(0, 390, (3, 1)) + np.array([0, 5]))
    time_s = np.cumsum(rng.uniform(0.4, 1.2, 400))
    time_s = time_s[~is_inside(time_s, breaks_s)]
    probability = rng.random(60).repeat(rng.integers(7, 30, 60))[: len(time_s)]
    spans_s = get_event_spans(
        detect_regular_af(time_s, probability, breaks_s, 500),
        "af",
        "af_burst",
    )
    assert (spans_s[1:, 0] >= spans_s[:-1, 1]).all()
    assert compute_overlap(*spans_s.T, breaks_s).sum() == pytest.approx(0)


def test_no_episode_covers_unreadable_signal():
    time_s = np.r_[0:100.0, 104:200]
    events = detect_regular_af(time_s, np.ones(len(time_s)), np.array([[100.0, 103.5]]), 200)
    assert get_event_spans(events, "af").tolist() == [[0, 100], [103.5, 200]]


@pytest.mark.parametrize(("sinus_duration_s", "kind"), [(0, "af"), (10, "af_burst")])
def test_only_readable_time_interrupts_an_episode(sinus_duration_s, kind):
    breaks_s = np.arange(0, 350, 50)[:, None] + np.array([24.5, 49.5])
    time_s = np.arange(350.0)
    time_s = time_s[~is_inside(time_s, breaks_s)]
    events = detect_regular_af(time_s, 1.0 * (time_s % 50 >= sinus_duration_s), breaks_s, 350)
    assert [event.kind for event in events] == [kind] * 7


@pytest.mark.parametrize(
    ("gap", "episode_count"), [("irregular", 1), ("regular", 2), ("ectopic", 2)]
)
def test_episode_continues_through_irregular_rhythm_without_ectopy(gap, episode_count):
    is_gap = np.repeat([False, True, False], 60)
    rr_s = np.where(is_gap & (gap == "regular"), 1, np.random.default_rng(0).uniform(0.5, 1.3, 180))
    is_irregular = find_irregular_beats(rr_s, ~(is_gap & (gap == "ectopic") & (rr_s < 0.8)))
    events = detect_af(rr_s.cumsum(), 1.0 - is_gap, is_irregular, NO_BREAKS, rr_s.sum())
    assert [event.kind for event in events] == ["af"] * episode_count


def test_real_af_is_found(database):
    actual = get_event_spans(analyze(read(database("mitdb") / "201")).events, "af")
    expected = load_reference("mitdb/201").af
    assert compute_overlap(*actual.T, expected).sum() > 0.9 * max(
        np.diff(actual).sum(), np.diff(expected).sum()
    )
