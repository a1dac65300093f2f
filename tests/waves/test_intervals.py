from dataclasses import replace

import numpy as np
import pytest
import soxr
from ecgs import draw_beat_times, load_twelve_lead, synthesize_ecg

from ectopy import Event, Recording, analyze, read
from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.standard_leads import INDEPENDENT
from ectopy.core.waves import P_ONSET, QRS_OFFSET, QRS_ONSET
from ectopy.models import load_bundled_model
from ectopy.pipeline import assembly
from ectopy.waves.boundaries import find_waves
from ectopy.waves.intervals import update_intervals, update_waves
from ectopy.waves.segmentation import P_WAVE, QRS, WAVE_FS, prepare_signal, segment_signal
from ectopy.waves.summary import summarize_intervals

KEYS = ("pr_ms", "qrs_ms", "qt_ms")


def measure_samples(samples, fs=1000, leads=STANDARD_LEADS, **options):
    return analyze(Recording(samples, fs, leads, **options)).summary["intervals"]


def get_intervals(intervals):
    return np.array([intervals[key] for key in KEYS], float)


@pytest.fixture(scope="module")
def resting():
    return measure_samples(load_twelve_lead())


@pytest.fixture(scope="module")
def holter():
    """Five minutes of one repeated 12-lead, with 0.2 mV of ST elevation in V2 from 120 s."""
    samples = np.tile(soxr.resample(load_twelve_lead()[:, [1, 7]], 1000, 250), (30, 1))
    sample = analyze(Recording(samples, 250)).beats.sample
    for position in sample[sample > 120 * 250][:-1]:
        samples[position + 5 : position + 55, 1] += 0.2 * np.hanning(50) ** 0.25
    return analyze(Recording(samples, 250, ["II", "V2"]))


def test_mortara_intervals_and_axis_agree_with_cart(resting):
    assert (np.abs(get_intervals(resting) - [161, 75, 368]) <= [12, 12, 20]).all()
    assert resting["qrs_axis_deg"] == pytest.approx(52, abs=15)
    rr_s = resting["rr_ms"] / 1000
    assert resting["qtc_ms"] == pytest.approx(resting["qt_ms"] / rr_s ** (1 / 3), abs=1)
    assert resting["qtc_bazett_ms"] == pytest.approx(resting["qt_ms"] / rr_s**0.5, abs=1)
    assert resting["reasons"] == {}


def test_muse_intervals_agree_with_cart(samples):
    intervals = analyze(samples / "ge_muse/muse_mac55.xml").summary["intervals"]
    assert (np.abs(get_intervals(intervals) - [158, 78, 364]) <= [12, 12, 20]).all()


def test_eight_lead_file_has_st_in_derived_limb_leads(resting):
    leads = [STANDARD_LEADS[index] for index in INDEPENDENT]
    intervals = measure_samples(load_twelve_lead()[:, INDEPENDENT], leads=leads)
    assert intervals["st_mv"] == pytest.approx(resting["st_mv"], abs=0.005)


@pytest.mark.parametrize("fs", [100, 130.165, 500])
def test_intervals_are_nearly_invariant_to_sampling_rate(resting, fs):
    resampled = measure_samples(soxr.resample(load_twelve_lead(), 1000, fs), fs)
    np.testing.assert_allclose(get_intervals(resampled), get_intervals(resting), atol=4)


@pytest.mark.parametrize(("hz", "mv", "tolerance_ms"), [(50, 0.3, 4), (60, 0.3, 4), (0.2, 0.5, 8)])
def test_hum_and_wander_barely_change_intervals_or_st(resting, hz, mv, tolerance_ms):
    interference = mv * np.sin(2 * np.pi * hz * np.arange(10_000) / 1000)[:, None]
    disturbed = measure_samples(load_twelve_lead() + interference)
    np.testing.assert_allclose(get_intervals(disturbed), get_intervals(resting), atol=tolerance_ms)
    assert disturbed["st_mv"] == pytest.approx(resting["st_mv"], abs=0.04)


def test_uncalibrated_signal_has_intervals_but_no_st_or_axes(resting):
    intervals = measure_samples(200 * load_twelve_lead() + 1024, calibrated=False)
    np.testing.assert_allclose(get_intervals(intervals), get_intervals(resting), atol=1)
    assert set(intervals["st_mv"].values()) == {None}
    assert intervals["causes"]["st_mv"] == intervals["causes"]["qrs_axis_deg"] == "uncalibrated"


def test_unmeasurable_values_are_null_with_reasons():
    flat_t = measure_samples(synthesize_ecg(draw_beat_times(30), t_wave_mv=0), 250, ["ECG"])
    assert (flat_t["qt_ms"], flat_t["qtc_ms"], flat_t["qrs_axis_deg"]) == (None, None, None)
    assert flat_t["qrs_ms"] > 0
    assert flat_t["causes"]["qrs_axis_deg"] == "no_limb_leads"
    assert "T wave" in flat_t["reasons"]["qt_ms"]
    noise = measure_samples(np.random.default_rng(0).normal(0, 0.3, 5000), 250, ["II"])
    assert np.isnan(get_intervals(noise)).all()
    assert set(KEYS) <= noise["reasons"].keys()


def test_af_has_no_p_waves_or_pr(database):
    analysis = analyze(read(database("mitdb") / "203.hea").crop_time(0, 60))
    intervals = analysis.summary["intervals"]
    assert (intervals["pr_ms"], intervals["causes"]["pr_ms"]) == (None, "af")
    assert np.isfinite(analysis.waves.boundaries_s[:, P_ONSET]).mean() < 0.05


def test_p_waves_without_qrs_are_found(cases):
    """The QRS complexes stop 4.5 s into this excerpt, and eight more P waves follow."""
    recording = read(cases / "rhythms/standstill_30s.edf").crop_time(56, 66)
    signal = prepare_signal(recording.read(), recording.fs)
    waves = find_waves(segment_signal(signal, load_bundled_model("waves"))[:1])
    assert [np.sum(waves[wave][:, 0] > 4.4 * WAVE_FS) for wave in (P_WAVE, QRS)] == [8, 0]


def test_tables_have_a_row_per_beat_and_minute(holter):
    waves, intervals = holter.waves.to_dataframe("polars"), holter.intervals.to_dataframe("polars")
    assert waves["sample"].to_list() == holter.beats.sample.tolist()
    assert (np.diff(waves.drop("sample").drop_nulls().to_numpy()) >= 0).all()
    onset_s, offset_s = holter.waves.boundaries_s[:, [QRS_ONSET, QRS_OFFSET]].T
    assert np.mean((onset_s < holter.beats.time_s) & (holter.beats.time_s < offset_s)) > 0.99
    assert intervals["start_s"].to_list() == [0, 60, 120, 180, 240]


def test_st_trend_shows_elevation_in_its_lead_and_time(holter):
    second, v2 = holter.intervals.medians.st_mv.T
    np.testing.assert_allclose(v2 - v2[0], [0, 0, 0.2, 0.2, 0.2], atol=0.03)
    assert np.ptp(second) < 0.02
    assert holter.summary["intervals"]["extremes"]["st_V2_mv"]["max"]["time_s"] > 120


def test_long_recording_has_beat_waves_only_on_request(monkeypatch):
    monkeypatch.setattr(assembly, "MAX_DEFAULT_WAVES_S", 5)
    recording = Recording(load_twelve_lead()[:, 1], 1000)
    assert analyze(recording).waves is None
    assert len(analyze(recording, waves=True).waves) > 5


def test_intervals_follow_relabeled_beats(holter):
    table, beats = holter.intervals, holter.beats
    is_relabeled = np.isin(beats.sample, table.medians.beat_samples[1])
    edited = replace(beats, label=np.where(is_relabeled, "V", beats.label))
    remeasured = update_intervals(table, edited, [], holter.recording).medians
    assert not np.isin(remeasured.beat_samples, beats.sample[is_relabeled]).any()
    np.testing.assert_allclose(remeasured.boundaries_s, table.medians.boundaries_s, atol=0.01)
    without_signal = update_intervals(table, edited, [], None).compute_measurements()
    assert np.isnan(without_signal["qrs_ms"]).tolist() == [False, True, False, False, False]


def test_marked_af_removes_p_waves_and_pr(holter):
    events = [Event("af", 0, 300, "")]
    table = update_intervals(holter.intervals, holter.beats, events, None)
    assert summarize_intervals(table, 250, True)["causes"]["pr_ms"] == "af"
    waves = update_waves(holter.waves, holter.beats[::2], events)
    assert np.isnan(waves.boundaries_s[:, P_ONSET]).all()
    np.testing.assert_array_equal(waves.boundaries_s[:, 2:], holter.waves.boundaries_s[::2, 2:])
