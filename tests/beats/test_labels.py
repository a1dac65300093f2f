"""Beat labels through `analyze`, with the shipped models."""

import numpy as np
import pytest
from ecgs import EXCERPT_FS, draw_beat_times, load_excerpt, synthesize_ecg

from ectopy import Recording, analyze, read
from ectopy.datasets.databases import DS2, is_test_record
from ectopy.datasets.labeling import convert_events
from ectopy.datasets.reference import load_reference
from ectopy.evaluation.ec57 import compare_beats, count_matches
from ectopy.models import BUNDLED_DIRECTORY, compute_version, load_bundled_model

FS = 250.0


def analyze_synthetic(times_s, labels=None, **options):
    return analyze(Recording(synthesize_ecg(times_s, labels, **options), options.get("fs", FS)))


@pytest.mark.parametrize("fs", [100, 250, 2000])
def test_beat_positions_use_the_recording_rate(fs):
    times_s = draw_beat_times(40)
    beats = analyze_synthetic(times_s, fs=fs).beats
    assert beats.sample / fs == pytest.approx(times_s, abs=0.01)
    assert beats.rr_ms[1:] == pytest.approx(1000 * np.diff(times_s), abs=4)


def test_premature_beats_are_labeled_at_their_positions():
    labels = "N" * 12 + "V" + "N" * 12 + "S" + "N" * 12
    times_s = draw_beat_times(len(labels))
    times_s[12] -= 0.3
    times_s[25:] -= 0.25
    beats = analyze_synthetic(times_s, labels).beats
    assert "".join(beats.label) == "".join(beats.model_label) == labels
    assert set(beats.label_source) == {"model"}
    assert beats.time_s == pytest.approx(times_s, abs=0.02)
    assert beats.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_s_beats_are_found_when_they_are_the_majority():
    labels = "NSSS" * 30
    times_s = np.cumsum([1.5 if label == "N" else 0.7 for label in labels])
    assert np.mean(analyze_synthetic(times_s, labels).beats.label == list(labels)) > 0.95


def test_t_wave_taller_than_r_is_not_a_beat():
    assert len(analyze_synthetic(draw_beat_times(40), t_wave_mv=1.5).beats) == 40


def test_svt_of_many_minutes_is_one_s_run():
    labels = "N" * 100 + "S" * 1500 + "N" * 100
    times_s = np.cumsum([0.9 if label == "N" else 0.4 for label in labels])
    assert analyze_synthetic(times_s, labels).summary["longest_s_run"]["beats"] > 1490


def test_v_beat_of_another_shape_stays_v_in_long_svt():
    labels = "N" * 60 + ("S" * 150 + "V") * 3 + "S" * 150 + "N" * 60
    times_s = np.cumsum([{"N": 0.9, "S": 0.46, "V": 0.36}[label] for label in labels])
    assert analyze_synthetic(times_s, labels).beats.counts()["V"] == 3


def test_strip_of_fast_vt_is_v_and_wide_sinus_tachycardia_is_not(samples):
    assert set(analyze_synthetic(draw_beat_times(80, 0.34), "V" * 80).beats.label) == {"V"}
    assert analyze(samples / "wfdb/03700181.hea").summary["events"]["v_run"] == 0


def test_long_slow_vt_between_sinus_beats_stays_v():
    labels = "N" * 40 + "V" * 100 + "N" * 40
    times_s = np.cumsum([0.8 if label == "N" else 0.5 for label in labels])
    assert analyze_synthetic(times_s, labels).summary["longest_v_run"]["beats"] >= 90


def test_real_excerpt_matches_annotated_beat_counts():
    # Record 208 from 19:35: 509 beats, 93 of them V. A few are lost where the amplifier saturates.
    counts = analyze(Recording(load_excerpt(), EXCERPT_FS)).beats.counts()
    assert 495 <= sum(counts.values()) <= 512
    assert 85 <= counts["V"] <= 115


@pytest.mark.parametrize(("record", "label"), [("119", "V"), ("209", "S"), ("107", "Q")])
def test_accuracy_floors_on_training_records(database, record, label):
    beats = analyze(read(database("mitdb") / record)).beats
    actual = convert_events(beats.fs, beats.time_s, beats.label, [])
    confusion = compare_beats(load_reference(f"mitdb/{record}").build_labeling(), actual, 0)
    for name, floor in (("QRS", 0.998), (label, 0.93)):
        hit_count, *totals = count_matches(confusion, name)
        assert hit_count / max(totals) > floor


def test_shipped_models_are_small_match_their_cards_and_exclude_test_records():
    models = [load_bundled_model(path.stem) for path in BUNDLED_DIRECTORY.glob("*.onnx")]
    assert sum(model.weights.stat().st_size for model in models) < 12e6
    for model in models:
        assert model.version == compute_version(model.weights)
        # The two single-beat models are the exception, and `analyze` never uses them by default.
        assert model.task == "single_beat" or not any(
            record in str(model.card["training_records"]) for record in DS2
        )
    assert not any(
        map(is_test_record, load_bundled_model("beats").card["training_records"].split())
    )
