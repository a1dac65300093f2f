"""Dangerous rhythms on synthetic ECGs, and the episodes that follow from beats alone."""

from dataclasses import replace

import numpy as np
import pytest
from ecgs import P_WAVE, draw_beat_times, synthesize_ecg
from hypothesis import given
from hypothesis import strategies as st

from ectopy import Recording, analyze
from ectopy.core.beats import CLASSES, Beats
from ectopy.core.events import Event
from ectopy.core.spans import is_inside
from ectopy.pipeline.chunks import process_chunk
from ectopy.pipeline.model_set import ModelSet
from ectopy.quality.defects import Defect
from ectopy.rhythm.beat_episodes import derive_beat_episodes
from ectopy.rhythm.classes import RhythmClass
from ectopy.rhythm.evidence import build_empty_evidence
from ectopy.rhythm.periodicity import measure_periodicity
from ectopy.rhythm.series import smooth_series
from ectopy.rhythm.standstill import find_p_wave_runs

FS = 250.0


def build_ecg(qrs_s, p_wave_s, duration_s, label="N"):
    """Return QRS and T waves at `qrs_s`, and the P waves of beats at `p_wave_s`."""
    signal = synthesize_ecg(qrs_s, label * len(qrs_s), duration_s=duration_s)
    time_s, (delay_s, width_s, height_mv) = np.arange(len(signal)) / FS, P_WAVE
    for sign, centers_s in ((-(label == "N"), qrs_s), (1, p_wave_s)):
        for center_s in centers_s:
            near = slice(*np.searchsorted(time_s, [center_s - 0.4, center_s]))
            signal[near] += (
                sign
                * height_mv
                * np.exp(-0.5 * ((time_s[near] - center_s - delay_s) / width_s) ** 2)
            )
    return signal


def detect_rhythms(samples):
    events = analyze(Recording(samples, FS, unit="mV")).events
    return {event.kind: event for event in events}


def build_beats(rr_s, labels):
    rr_s, label = np.array(rr_s, float), np.array(list(labels), "U1")
    sample = np.round(np.cumsum(rr_s) * FS).astype(int)
    rr_ms = np.r_[np.nan, 1000 * rr_s[1:]][: len(rr_s)]
    return Beats(FS, sample, label, (label[:, None] == CLASSES) * 1.0, rr_ms, 0 * sample)


def summarize_rhythm(events):
    return [(event.kind, event.cause, round(event.rate_bpm)) for event in events]


@pytest.mark.parametrize("has_p_waves", [True, False])
@pytest.mark.parametrize("duration_s", [12, 300])
def test_standstill_of_any_length_is_asystole(duration_s, has_p_waves):
    p_wave_s = draw_beat_times(int((duration_s + 60) / 0.8))
    qrs_s = p_wave_s[~is_inside(p_wave_s, np.array([30, 30 + duration_s]))]
    event = detect_rhythms(build_ecg(qrs_s, p_wave_s if has_p_waves else qrs_s, duration_s + 60))[
        "asystole"
    ]
    assert event.cause == "closed"
    assert event.end_s - event.start_s == pytest.approx(duration_s, abs=2)


def test_strip_of_p_waves_has_no_beats_and_is_asystole():
    analysis = analyze(Recording(build_ecg([], draw_beat_times(12), 10), FS, unit="mV"))
    assert len(analysis.beats) == 0
    assert summarize_rhythm(analysis.events) == [("asystole", "unclosed", 0)]


@pytest.mark.parametrize("gain", [0.1, 0.25])
def test_drop_in_gain_keeps_its_beats(gain):
    beat_s = draw_beat_times(150)
    samples = synthesize_ecg(beat_s)
    samples[round((beat_s[50] + 0.5) * FS) :] *= gain
    analysis = analyze(Recording(samples, FS, unit="mV"))
    assert len(analysis.beats) >= 149  # the first beat after an abrupt step may be missed
    assert analysis.events == ()


def test_quiet_signal_after_an_artefact_is_only_possible_asystole():
    samples = synthesize_ecg(draw_beat_times(40), duration_s=90)
    samples[32 * 250 : 38 * 250] = np.random.default_rng(0).normal(size=6 * 250)
    events = analyze(Recording(samples, FS, unit="mV")).events
    assert [(event.kind, event.cause) for event in events] == [
        ("unreadable", "noise"),
        ("unreadable", "beatless"),
    ]


P_WAVE_S = draw_beat_times(40, rr_s=0.75)
STEP = np.arange(40) % 4
STRIPS = {
    ("av_block_2", "two_to_one"): (P_WAVE_S[::2], P_WAVE_S, "N"),
    ("av_block_2", "mobitz_2"): (P_WAVE_S[STEP < 3], P_WAVE_S, "N"),
    ("av_block_2", "wenckebach"): (
        (P_WAVE_S + np.array([0, 0.11, 0.17, 0])[STEP])[STEP < 3],
        P_WAVE_S,
        "N",
    ),
    ("av_block_3", "dissociation"): (np.arange(0.4, 30, 1.68), P_WAVE_S, "N"),
    ("vt", "throughout"): (np.arange(0.2, 30, 0.35), [], "V"),
    ("svt", "throughout"): (np.arange(0.2, 30, 0.31), [], "N"),
}


@pytest.mark.parametrize(("kind", "cause"), STRIPS)
def test_strip_of_one_rhythm_is_named(kind, cause):
    qrs_s, p_wave_s, label = STRIPS[kind, cause]
    rhythms = detect_rhythms(build_ecg(qrs_s, p_wave_s, 30, label)[: 10 * 250])
    assert rhythms[kind].cause == cause
    assert rhythms[kind].rate_bpm == pytest.approx(60 / np.diff(qrs_s).mean(), rel=0.15)
    assert not rhythms.keys() & {"af", "vf", "asystole", "unreadable"}


def test_sinus_pauses_and_slow_sinus_rhythm_are_not_block():
    for beat_s in (P_WAVE_S[STEP < 3], P_WAVE_S[::2]):
        assert not detect_rhythms(build_ecg(beat_s, beat_s, 30)).keys() & {
            "av_block_2",
            "av_block_3",
        }


def test_flutter_is_also_af():
    samples = build_ecg(np.arange(0.3, 40, 0.84), [], 40)
    phase = 2 * np.pi * np.arange(len(samples)) / FS / 0.21
    rhythms = detect_rhythms(samples + 0.12 * np.sin(phase) + 0.05 * np.sin(2 * phase))
    assert (rhythms["flutter"].cause, round(rhythms["flutter"].rate_bpm)) == ("regular", 71)
    assert rhythms["af"].start_s <= rhythms["flutter"].start_s


def test_chunk_of_missing_samples_runs_no_model():
    result = process_chunk(Recording(np.full((2500, 2), np.nan), FS), 0, 1800, models={})
    assert (len(result.windows), len(result.evidence), result.defects.shape) == (0, 10, (2, 40))
    assert (result.defects == Defect.MISSING).all()


@pytest.mark.parametrize(
    ("label", "rr_s", "count", "expected"),
    [
        ("V", 0.4, 2, []),
        ("V", 0.4, 3, [("vt", "nonsustained", 150)]),
        ("V", 0.6, 52, [("vt", "sustained", 100)]),
        ("V", 0.8, 5, [("idioventricular", "accelerated", 75)]),
        ("V", 2.0, 5, [("idioventricular", "escape", 30)]),
        ("S", 0.4, 5, []),
        ("S", 0.4, 8, [("svt", "nonsustained", 150)]),
        ("S", 0.52, 20, []),
        ("S", 0.52, 70, [("svt", "sustained", 115)]),
        ("N", 9.0, 1, []),
        ("N", 10.0, 1, [("asystole", "closed", 0)]),
    ],
)
def test_run_is_named_by_rate_and_duration(label, rr_s, count, expected):
    beats = build_beats([1] * 20 + [rr_s] * count + [1] * 20, "N" * 20 + label * count + "N" * 20)
    assert summarize_rhythm(derive_beat_episodes(beats, [], 0, beats.time_s[-1] + 1)) == expected


def test_capture_beat_does_not_split_vt():
    beats = build_beats([0.4] * 101, "V" * 50 + "N" + "V" * 50)
    assert summarize_rhythm(derive_beat_episodes(beats, [], 0, 41)) == [("vt", "sustained", 150)]


@pytest.mark.parametrize(
    ("unreadable_s", "expected_s"),
    [
        ([], [(5, 20)]),
        ([(8, 20)], []),
        ([(10, 20)], [(5, 10)]),
        ([(10, 10.25)], [(5, 20)]),
        ([(6, 15)], [(15, 20)]),
    ],
)
def test_unclosed_asystole_needs_four_readable_seconds(unreadable_s, expected_s):
    signal_events = [Event("unreadable", *span_s, "") for span_s in unreadable_s]
    events = derive_beat_episodes(build_beats([1] * 5, "N" * 5), signal_events, 0, 20)
    assert [(event.start_s, event.end_s) for event in events] == expected_s


@given(st.lists(st.tuples(st.floats(0.25, 12), st.sampled_from("NSVVV")), max_size=60))
def test_beat_episodes_of_one_kind_are_disjoint_and_inside_the_recording(rows):
    beats = build_beats([rr_s for rr_s, _ in rows], [label for _, label in rows])
    end_s = beats.time_s.max(initial=0) + 1
    events = derive_beat_episodes(beats, [], 0, end_s)
    for kind in {event.kind for event in events}:
        edges_s = [edge for e in events if e.kind == kind for edge in (e.start_s, e.end_s)]
        assert [0, *edges_s, end_s] == sorted([0, *edges_s, end_s])
    assert all(event.rate_bpm >= 99.5 for event in events if event.kind in ("vt", "svt"))


@given(st.floats(100, 300))
def test_periodicity_gives_the_fundamental_rate(rate_bpm):
    phase = 2 * np.pi * rate_bpm / 60 * np.arange(960) / 96
    signal = (np.sin(phase) + 0.5 * np.sin(2 * phase))[None]
    measured_bpm, correlation = measure_periodicity(signal, np.array([0, 5, 9]))
    assert measured_bpm == pytest.approx(rate_bpm, rel=0.04)
    assert (correlation > 0.9).all()


def test_only_steady_sinus_minutes_skip_the_network():
    p_wave_s = draw_beat_times(320, rr_s=0.75)
    qrs_s = np.delete(p_wave_s, [200, 204])
    recording = Recording(build_ecg(qrs_s, p_wave_s, 240), FS, unit="mV")
    evidence = process_chunk(recording, 0, 240, ModelSet().load_chunk_models()).evidence
    assert evidence.is_labeled[60:180:60].tolist() == [False, True]
    assert summarize_rhythm(analyze(recording).events)[0][:2] == ("av_block_2", "mobitz_2")


def test_asystole_ends_where_a_long_gap_starts():
    samples = synthesize_ecg(draw_beat_times(40), duration_s=200)
    samples[45 * 250 : 150 * 250] = np.nan
    events = analyze(Recording(samples, FS, unit="mV")).events
    assert [(event.kind, event.cause, round(event.end_s)) for event in events] == [
        ("asystole", "unclosed", 45),
        ("unreadable", "missing", 150),
        ("unreadable", "beatless", 200),
    ]


@given(st.integers(1, 30), st.integers(1, 12))
def test_smoothing_keeps_a_constant_series_constant(length, half_width_s):
    assert smooth_series(np.full(length, 0.5, np.float32), half_width_s) == pytest.approx(0.5)


@pytest.mark.parametrize(("probability", "expected"), [(0.3, range(30, 70)), (0.02, [])])
def test_run_of_small_waves_is_dropped_only_if_partly_called_asystole(probability, expected):
    evidence = build_empty_evidence(100, 1)
    evidence.probabilities[30:70, RhythmClass.ASYSTOLE] = probability
    amplitude = np.where(is_inside(np.arange(100), np.array([30, 70])), 0.1, 1)[:, None]
    is_p_wave = find_p_wave_runs(np.arange(100) + 0.5, replace(evidence, amplitude=amplitude))
    assert np.flatnonzero(is_p_wave).tolist() == list(expected)
