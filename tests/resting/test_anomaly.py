import numpy as np
import pytest
import soxr
from ecgs import load_twelve_lead
from hypothesis import given, settings
from hypothesis import strategies as st
from resting.recordings import FS, V2, V3, analyze_samples, replace_v3, shift_st_segment

from ectopy import analyze, read
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.standard_leads import INDEPENDENT, format_leads
from ectopy.findings import statements
from ectopy.resting.anomaly.regions import find_regions


@pytest.fixture(scope="module")
def normal():
    return analyze_samples(load_twelve_lead())


def test_normal_record_scores_under_threshold(normal):
    summary = normal.summary["anomaly"]
    assert (summary["verdict"], summary["abnormal"], len(normal.events)) == ("normal", False, 0)
    assert summary["score"] < summary["threshold"]
    assert 0 < summary["percentile"] < 100 * summary["specificity"]
    assert normal.anomaly.map.shape == (10 * summary["map_fs"], 12)


def test_repeated_change_is_one_region_with_its_leads():
    analysis = analyze_samples(shift_st_segment({"V2": -0.5, "V3": -0.5}))
    assert analysis.anomaly.abnormal
    assert set(np.argsort(analysis.anomaly.map.mean(axis=0))[-2:]) == {V2, V3}
    assert analysis.summary["anomaly"]["regions"][0].startswith("V2, V3, ")
    assert "ST-T" in analysis.summary["anomaly"]["regions"][0]
    events = [event for event in analysis.events if event.kind == "anomaly"]
    assert 1 <= len(events) <= 4
    assert max(event.end_s - event.start_s for event in events) > 8


def test_change_in_one_beat_peaks_at_its_time(normal):
    points = analyze_samples(shift_st_segment({"V2": 1, "V3": 1}, slice(4, 5))).anomaly.map
    index, lead = np.unravel_index(points.argmax(), points.shape)
    assert lead in (V2, V3)
    assert 0.03 < index / 100 - normal.beats.time_s[4] < 0.26


def test_regions_separate_repeating_from_isolated_marks():
    points, qrs_s = np.ones((1000, 12)), np.arange(0.5, 10)[:, None] + [-0.04, 0.04]
    points.reshape(10, 100, 12)[:, 65:80, 8:] = 12
    points[348:352, 1] = 40
    (words, repeating), (other_words, isolated) = find_regions(points, 10, qrs_s)
    assert (words, other_words) == ("V3 to V6, ST-T", "II, QRS, in 1 beat")
    assert (repeating.start_s, repeating.end_s, repeating.cause) == (0.65, 9.8, "repeating")
    assert (isolated.start_s, isolated.end_s, isolated.cause) == (3.48, 3.52, "isolated")


@given(st.integers(0, 2**32 - 1), st.floats(2, 9))
def test_regions_cover_every_mark_with_at_most_four_events(seed, threshold):
    rng = np.random.default_rng(seed)
    points = rng.exponential(size=(1000, 12))
    qrs_s = np.sort(rng.uniform(0, 10, 8))[:, None] + [-0.04, 0.05]
    events = [event for _, event in find_regions(points, threshold, qrs_s)]
    marked_s = np.flatnonzero((points >= threshold).any(axis=1)) / 100
    assert len(events) <= 4
    assert all(any(e.start_s <= time_s < e.end_s for e in events) for time_s in marked_s)


def test_format_leads_abbreviates_three_adjacent_chest_leads():
    assert format_leads(["V6", "aVF", "V1", "II", "V4", "V5", "V2"]) == "II, aVF, V1, V2, V4 to V6"


@pytest.mark.parametrize("padding", [0, 3, np.nan])
def test_padding_is_never_marked(padding):
    samples = shift_st_segment({"V2": -0.5, "V3": -0.5})
    samples[:400], samples[8300:] = padding, padding
    analysis = analyze_samples(samples)
    assert analysis.anomaly.abnormal
    assert np.isnan(analysis.anomaly.map[np.r_[:40, 831:1000]]).all()
    spans = [(event.start_s, event.end_s) for event in analysis.events if event.kind == "anomaly"]
    assert 0.4 <= np.min(spans) < np.max(spans) <= 8.31


@settings(max_examples=6)
@given(st.permutations(range(12)), st.booleans())
def test_leads_match_by_name_and_limb_leads_are_derived(normal, order, has_only_eight):
    order = [lead for lead in order if lead in INDEPENDENT or not has_only_eight]
    names = [STANDARD_LEADS[lead].upper() for lead in order]
    score = analyze_samples(load_twelve_lead()[:, order], leads=names).anomaly.score
    assert score == pytest.approx(normal.anomaly.score, abs=0.1)


@pytest.mark.parametrize("fs", [100, 257.3, 2000])
def test_result_is_independent_of_sampling_rate(normal, fs):
    analysis = analyze_samples(soxr.resample(load_twelve_lead().copy(), FS, fs), fs)
    assert analysis.anomaly.score == pytest.approx(normal.anomaly.score, abs=0.2)
    expected = normal.summary["diagnosis_probabilities"]
    assert analysis.summary["diagnosis_probabilities"] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("hz", "mv"), [(50, 0.3), (60, 0.3), (0.2, 0.7)])
def test_hum_and_wander_leave_verdict_normal(hz, mv):
    sine = mv * np.sin(2 * np.pi * hz * np.arange(10 * FS)[:, None] / FS + np.arange(12))
    analysis = analyze_samples(load_twelve_lead() + sine)
    assert (analysis.anomaly.abnormal, analysis.summary["verdict"]) == (False, "normal")


@pytest.mark.parametrize(
    ("samples", "options", "reason"),
    [
        (replace_v3(0), {}, "V3 is flat"),
        (replace_v3(np.nan), {}, "V3 is missing"),
        (replace_v3(np.random.default_rng(0).normal(0, 0.3, 10 * FS)), {}, "V3 is only noise"),
        (load_twelve_lead()[:, :11], {"leads": STANDARD_LEADS[:11]}, "no lead is named V6"),
        (load_twelve_lead(), {"leads": None}, "no lead is named I,"),
        (load_twelve_lead(), {"calibrated": False}, "uncalibrated"),
        (load_twelve_lead() * 1000, {}, "unit or gain"),
        (load_twelve_lead()[:1500], {}, "it lasts 1.5 s"),
        (load_twelve_lead() * 0, {}, "are flat"),
    ],
)
def test_faulty_recording_gives_reason_and_is_never_normal(samples, options, reason):
    summary = analyze_samples(samples, **options).summary
    assert (summary["anomaly"]["verdict"], summary["anomaly"]["abnormal"]) == (
        "cannot assess",
        None,
    )
    assert summary["verdict"] == "cannot assess"
    assert reason in summary["anomaly"]["reason"]
    assert reason in summary["verdict_reason"]
    assert not statements(summary)[0].startswith("No ")


def test_anomaly_verdict_is_not_normal_beside_bradycardia():
    summary = analyze_samples(load_twelve_lead(), fs=FS * 0.7).summary
    assert summary["verdict"] == "abnormal"
    assert summary["anomaly"]["verdict"] != "normal"


def test_five_minutes_are_scored_in_windows_and_longer_is_not(normal):
    first, last = normal.beats.sample[[0, -1]]
    tiled = np.tile(load_twelve_lead()[first:last:8], (36, 1))
    samples = tiled[: 45 * 125].copy()
    samples[2550:3500, V3] = np.nan
    anomaly = analyze_samples(samples, 125).anomaly
    assert (anomaly.abnormal, anomaly.summary["assessed_s"]) == (False, 35)
    assert np.flatnonzero(np.isnan(anomaly.map[:, 0])).tolist() == list(range(2000, 3000))
    longer = analyze_samples(tiled, 125)
    assert longer.anomaly is None
    assert "verdict" not in longer.summary


def test_incomplete_device_file_names_missing_lead(samples):
    assert "V1" in analyze(read(samples / "edf/gpl3_contec_12lead.edf")).anomaly.summary["reason"]


@pytest.mark.parametrize("name", ["sequential_2x6.scp", "4x3_rhythm.dcm"])
def test_sequential_leads_cannot_be_assessed(cases, name):
    summary = analyze(cases / "files" / name).summary
    assert summary["verdict"] == summary["anomaly"]["verdict"] == "cannot assess"
    assert "one after another" in summary["verdict_reason"]


def test_offset_leads_are_assessed_where_they_overlap(cases):
    summary = analyze(cases / "files/channel_offset.dcm").summary
    assert summary["verdict"] == "normal"
    assert summary["anomaly"]["assessed_s"] == pytest.approx(9.8, abs=0.02)
