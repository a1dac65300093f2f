import numpy as np
import pytest
from ecgs import draw_beat_times, synthesize_ecg

from ectopy import Recording, analyze
from ectopy.core.events import Event
from ectopy.evaluation.sinus_rhythms import draw_ramp_beats, draw_respiratory_beats
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.rhythm.strip import mark_noisy_gaps, reconcile_strip_class

FS = 250


def get_strip_class(signal):
    return analyze(Recording(signal, FS)).summary["rhythm"].get("strip_class")


def test_sinus_strip_is_normal_up_to_two_minutes():
    signal = synthesize_ecg(draw_beat_times(160), duration_s=125)
    assert [get_strip_class(signal[: length_s * FS]) for length_s in (10, 30, 120, 125)] == [
        *["normal"] * 3,
        None,
    ]


@pytest.mark.parametrize(
    ("rr_s", "labels"),
    [
        ([0.8, 0.5, 1.1] * 12, "NVN" * 12),
        ([0.34] * 80, "V" * 80),
        ([0.8] * 15 + [6] + [0.8] * 15, None),
        ([0.8] * 15 + [14] + [0.8] * 5, None),
        ([1.7] * 18, None),
    ],
    ids=["trigeminy", "VT", "pause", "asystole", "bradycardia"],
)
def test_clean_strip_with_a_finding_is_other(rr_s, labels):
    assert get_strip_class(synthesize_ecg(np.cumsum(rr_s), labels)) == "other"


def test_noise_alone_is_noisy_and_has_no_beats(cases):
    analysis = analyze(cases / "rhythms/noise_only.edf")
    assert analysis.summary["rhythm"]["strip_class"] == "noisy"
    assert len(analysis.beats) == analysis.summary["events"]["pause"] == 0


def test_long_gaps_of_a_noisy_strip_become_unreadable():
    defects = mark_noisy_gaps(np.zeros((1, 10 * CELLS_PER_S), np.int8), np.array([1, 2, 3, 8, 9.0]))
    cell_s = np.flatnonzero(defects[0] == Defect.NOISE) / CELLS_PER_S
    assert cell_s[[0, -1]].tolist() == [3.25, 7.5]


@pytest.mark.parametrize(
    ("strip_class", "kind", "expected"),
    [
        ("normal", "unreadable", "normal"),
        ("normal", "pause", "other"),
        ("normal", "af", "af"),
        ("af", "unreadable", "other"),
        ("noisy", "tachycardia", "noisy"),
    ],
)
def test_strip_class_agrees_with_the_events(strip_class, kind, expected):
    assert reconcile_strip_class(strip_class, [Event(kind, 0, 5, "")]) == expected


@pytest.mark.parametrize("draw_beats", [draw_ramp_beats, draw_respiratory_beats])
@pytest.mark.parametrize("seed", range(3))
def test_rate_ramps_and_sinus_arrhythmia_have_no_s_run(draw_beats, seed):
    signal = synthesize_ecg(draw_beats(np.random.default_rng(seed)), fs=100)
    events = analyze(Recording(signal, 100)).summary["events"]
    assert events["s_run"] == events["af"] == 0
