"""Signal that cannot be read gives no beats and no findings, and says so."""

import numpy as np
import pytest
from ecgs import EXCERPT_FS, draw_beat_times, load_excerpt, synthesize_ecg
from hypothesis import given, settings
from hypothesis import strategies as st

from ectopy import Recording, analyze
from ectopy.core.events import get_event_spans
from ectopy.core.spans import compute_overlap, is_inside
from ectopy.datasets.nstdb import NOISE_FS, load_noise_record
from ectopy.findings import statements

FS = 250
BEAT_S = draw_beat_times(110)
CLEAN = synthesize_ecg(BEAT_S)
NOISE = np.random.default_rng(0).normal(size=len(CLEAN))
TIME_S = np.arange(len(CLEAN)) / FS
BAD_SIGNALS = {
    "missing": np.nan * CLEAN,
    "infinite": np.inf + CLEAN,
    "flat": 0 * CLEAN,
    "saturated": 0 * CLEAN + 10,
    "noise": NOISE,
}


def get_kinds(analysis):
    return {event.kind for event in analysis.events}


@settings(max_examples=25)
@given(st.sampled_from(list(BAD_SIGNALS)), st.sampled_from([0, 20.3, 41.7]), st.floats(5, 50))
def test_bad_span_is_only_unreadable(kind, start_s, length_s):
    span = np.array([[start_s, min(start_s + length_s, TIME_S[-1])]])
    analysis = analyze(Recording(np.where(is_inside(TIME_S, span), BAD_SIGNALS[kind], CLEAN), FS))
    beats, unreadable = analysis.beats, get_event_spans(analysis.events, "unreadable")
    assert get_kinds(analysis) == {"unreadable"}
    assert compute_overlap(*span.T, unreadable) > np.diff(span) - 2
    assert not is_inside(beats.time_s, span + np.array([1, -1])).any()
    assert len(beats) >= np.sum(~is_inside(BEAT_S, span + np.array([-2, 2])))
    assert np.nanmax(beats.rr_ms) < 1700


@pytest.mark.parametrize("kind", BAD_SIGNALS)
def test_bad_recording_is_not_reported_as_normal(kind):
    analysis = analyze(Recording(BAD_SIGNALS[kind], FS))
    assert (len(analysis.beats), analysis.summary["coverage"]["readable_share"]) == (0, 0)
    assert statements(analysis.summary)[0].startswith("Too little readable signal")


@pytest.mark.parametrize("kind", BAD_SIGNALS)
def test_bad_lead_is_excluded_and_the_other_is_used(kind):
    analysis = analyze(Recording(np.column_stack([BAD_SIGNALS[kind], CLEAN]), FS))
    assert (analysis.beats.counts()["N"], analysis.events) == (len(BEAT_S), ())
    assert analysis.summary["lead_usable_share"] == pytest.approx([0, 1], abs=0.05)


def test_short_gaps_are_bridged_and_reported():
    samples = CLEAN.copy()
    samples[137::1000] = np.nan
    analysis = analyze(Recording(samples, FS))
    assert (len(analysis.beats), analysis.events) == (len(BEAT_S), ())
    assert f"{np.isnan(samples).sum()}." in analysis.summary["assumptions"][0]


@pytest.mark.parametrize("pause_s", [3.2, 9])
def test_true_pause_is_reported(pause_s):
    times_s = BEAT_S + (np.arange(len(BEAT_S)) > 50) * (pause_s - 0.8)
    analysis = analyze(Recording(synthesize_ecg(times_s), FS))
    assert analysis.summary["longest_pause"]["duration_s"] == pytest.approx(pause_s, abs=0.03)
    assert "unreadable" not in get_kinds(analysis)


LOOSE_LEADS = {
    "hum": np.sin(2 * np.pi * 50 * TIME_S) / 2 + NOISE / 100,
    "hiss": NOISE / 15,
    "drift": np.sin(2 * np.pi * 0.15 * TIME_S) / 4 + NOISE / 100,
    "interpolated": TIME_S / 30 - 1,
}


@pytest.mark.parametrize("kind", LOOSE_LEADS)
def test_loose_lead_is_not_a_pause(kind):
    is_detached = is_inside(TIME_S, BEAT_S[[30, 40]] + 0.5)
    assert get_kinds(analyze(Recording(np.where(is_detached, LOOSE_LEADS[kind], CLEAN), FS))) == {
        "unreadable"
    }


@pytest.mark.parametrize("span_s", [(0, 8), (80, 90), (30, 55)])
def test_asystole_leads_the_findings(span_s):
    samples = synthesize_ecg(BEAT_S[~is_inside(BEAT_S, np.array(span_s))], duration_s=TIME_S[-1])
    assert "asystole" in statements(analyze(Recording(samples, FS)).summary)[0].lower()


def test_blocked_p_waves_do_not_hide_a_pause():
    samples = CLEAN.copy()
    for time_s in BEAT_S[40:46]:
        is_blocked = is_inside(TIME_S, time_s + np.array([-0.07, 0.5]))
        samples[is_blocked] = NOISE[is_blocked] / 100
    assert analyze(Recording(samples, FS)).summary["events"]["pause"] == 1


def test_blocked_amplifier_is_not_a_pause():
    analysis = analyze(Recording(load_excerpt(), EXCERPT_FS))
    assert is_inside(np.array([211]), get_event_spans(analysis.events, "unreadable"))
    assert "pause" not in get_kinds(analysis)


@pytest.mark.parametrize("n_samples", [1, 20, 250, 600])
def test_very_short_recording_gives_partial_result(n_samples):
    summary = analyze(Recording(CLEAN[:n_samples], FS)).summary
    assert sum(summary["beats"].values()) <= 3
    assert "Too little readable signal" in statements(summary)[0]


def test_end_just_past_a_cell_edge_is_readable():
    assert (
        analyze(Recording(synthesize_ecg(BEAT_S[:37], fs=513.625, duration_s=30), 513.625)).events
        == ()
    )


@pytest.mark.parametrize("name", ["em", "ma"])
def test_recorded_noise_is_unreadable(database, name):
    database("nstdb")
    analysis = analyze(Recording(load_noise_record(name, "training"), NOISE_FS))
    assert analysis.summary["coverage"]["readable_share"] < 0.1
    assert not get_kinds(analysis) & {"af", "vf", "pause"}
