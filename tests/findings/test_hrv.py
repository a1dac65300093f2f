import json

import numpy as np
import pytest
from findings.neurokit_figures import FIGURES_PATH, NEUROKIT_NAMES, SERIES, generate_series
from findings.rhythms import build_beats, build_summary
from report.analyses import build_analysis

import ectopy
from ectopy.core.errors import EctopyError
from ectopy.core.events import Event
from ectopy.findings import hrv_measures
from ectopy.findings.hrv import compute_hrv_table
from ectopy.findings.nn_intervals import NnSeries

SUMMARY_FIGURES = set(NEUROKIT_NAMES) - {"sample_entropy", "dfa_alpha1"}
SPECTRAL_FIGURES = {"vlf_ms2", "lf_ms2", "hf_ms2", "lf_hf"}


def compute_hrv(pattern, rr_s, *extra_events, fs=1000.0, **fields):
    return build_summary(build_beats(pattern, rr_s, fs=fs), extra_events, **fields)["hrv"]


def build_series_analysis(name):
    label, rr_ms = generate_series(name)
    return build_analysis(build_beats("".join(label), rr_ms / 1000), has_signal=False)


@pytest.mark.parametrize("name", SERIES)
def test_agrees_with_neurokit2(name):
    analysis = build_series_analysis(name)
    [row] = analysis.compute_hrv(library="polars").to_dicts()
    for figure, expected in json.loads(FIGURES_PATH.read_text())[name].items():
        tolerance = {"abs": 0.006 if figure in SUMMARY_FIGURES else 0.0002}
        if figure in SPECTRAL_FIGURES:
            tolerance = {"rel": 0.1 if figure == "vlf_ms2" else 0.05}
        assert row[figure] == pytest.approx(expected, **tolerance), figure
    assert all(row[figure] == analysis.summary["hrv"][figure] for figure in SUMMARY_FIGURES)
    assert row["lf_nu"] == pytest.approx(100 * row["lf_hf"] / (1 + row["lf_hf"]), abs=0.01)
    assert row["lf_nu"] + row["hf_nu"] == pytest.approx(100, abs=0.011)


@pytest.mark.parametrize(("hz", "band", "other"), [(0.1, "lf", "hf"), (0.2, "hf", "lf")])
def test_sine_power_is_in_its_band(hz, band, other):
    figures = compute_hrv("N" * 901, 0.9 + 0.02 * np.sin(2 * np.pi * hz * 0.9 * np.arange(900)))
    assert figures[f"{band}_ms2"] == pytest.approx(20**2 / 2, rel=0.03)
    assert figures[f"{other}_ms2"] < 1


def test_ectopy_gaps_pauses_and_af_add_no_variability():
    rr_s = np.full(299, 1.0)
    rr_s[[49, 50]], rr_s[[99, 100]], rr_s[150] = (0.5, 1.5), (0.6, 1.4), 4
    rr_s[200:220] = [0.7, 1.3] * 10
    pattern = "N" * 50 + "V" + "N" * 49 + "S" + "N" * 149 + "|" + "N" * 50
    figures = compute_hrv(pattern, rr_s, Event("af", 203.5, 223.5, ""))
    assert figures["nn_count"] == 299 - 2 - 2 - 1 - 20 - 1
    assert figures["sdnn_ms"] == figures["rmssd_ms"] == figures["sd2_ms"] == 0


def test_difference_of_exactly_50_ms_is_not_counted():
    assert compute_hrv("N" * 201, np.tile([290, 308], 100) / 360, fs=360.0)["pnn50_percent"] == 0


@pytest.mark.parametrize(
    ("duration_s", "expected"),
    [
        (10, {"mean_nn_ms"}),
        (30, {"mean_nn_ms", "rmssd_ms", "sd1_ms"}),
        (90, SUMMARY_FIGURES - SPECTRAL_FIGURES - {"sdann_ms"}),
        (200, SUMMARY_FIGURES - {"vlf_ms2", "sdann_ms"}),
        (300, SUMMARY_FIGURES - {"sdann_ms"}),
        (900, SUMMARY_FIGURES),
    ],
)
def test_short_recording_withholds_figures_with_reason(duration_s, expected):
    figures = compute_hrv("N" * duration_s, 1 + 0.02 * np.sin(np.arange(duration_s - 1)))
    assert {name for name in SUMMARY_FIGURES if figures[name] is not None} == expected
    assert set(figures["withheld"]) == SUMMARY_FIGURES - expected


def test_isolated_intervals_give_no_pair_figures():
    withheld = compute_hrv("NNV" * 500, 1.0)["withheld"]
    assert SUMMARY_FIGURES - set(withheld) == {"mean_nn_ms", "sdnn_ms"}


@pytest.mark.parametrize("pause_s", [1.2, 3, 10])
def test_implausible_intervals_are_excluded_whatever_the_limits(pause_s):
    rr_s = np.tile([0.79, 0.81], 100)
    rr_s[[30, 90, 150]] = 1.4, 3.5, 0.4  # a blocked P wave, a false pause and a false beat
    figures = compute_hrv("N" * 201, rr_s, limits=ectopy.Limits(pause_s=pause_s))
    assert (figures["rmssd_ms"], figures["excluded_count"]) == (20, 3)
    assert figures["used_share"] == 197 / 200


def test_sinus_arrhythmia_is_kept():
    rr_s = 1 + 0.3 * np.sin(2 * np.pi * np.arange(300) / 6.3)
    assert compute_hrv("N" * 301, rr_s)["excluded_count"] == 0
    assert NnSeries.from_rr_intervals(1000 * rr_s).is_used.all()


def test_mostly_implausible_intervals_withhold_every_figure():
    figures = compute_hrv("N" * 901, np.tile([0.7, 0.7, 2.0], 300))
    assert set(figures["withheld"]) == SUMMARY_FIGURES
    assert "33.3%" in figures["withheld"]["rmssd_ms"]


def test_blocked_atrial_beats_of_mitdb_118(database):
    figures = ectopy.analyze(database("mitdb") / "118.hea").summary["hrv"]
    assert figures["rmssd_ms"] == pytest.approx(21, abs=3)


def test_windows_equal_the_same_spans_and_hold_only_their_own_intervals():
    analysis = build_series_analysis("slow")
    windows = analysis.compute_hrv(window_s=500, library="polars")
    spans_s = [(0, 500), (500, 1000), (1000, analysis.metadata.end_s)]
    assert windows.equals(analysis.compute_hrv(spans_s=spans_s, library="polars"))
    time_s = analysis.beats.time_s
    nn_ms = 1000 * np.diff(time_s[(time_s >= 500) & (time_s <= 1000)])
    assert windows["nn_count"][1] == len(nn_ms)
    assert windows["sdnn_ms"][1] == pytest.approx(nn_ms.std(ddof=1), abs=0.006)
    assert windows["vlf_ms2"][2] is None
    assert "vlf_ms2: needs 4 min" in windows["withheld"][2]


def test_span_without_beats_has_counts_and_no_figures():
    analysis = build_analysis(build_beats("NNN|NNN", break_s=100), has_signal=False)
    [row] = analysis.compute_hrv(spans_s=[(10, 90)], library="polars").to_dicts()
    assert (row["nn_count"], row["used_share"], row["rmssd_ms"]) == (0, None, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window_s": 0}, "window_s is 0"),
        ({"window_s": "300"}, "window_s is '300'"),
        ({"window_s": np.nan}, "window_s is nan"),
        ({"window_s": 60, "spans_s": [(0, 1)]}, "one of them"),
        ({"spans_s": (0, 60)}, "pairs"),
        ({"spans_s": [(0, 60), (3,)]}, "pairs"),
        ({"spans_s": []}, "pairs"),
        ({"spans_s": [(60, 0)]}, "from 60 to 0 s"),
        ({"spans_s": [(60_000, 90_000)]}, "outside the recording"),
    ],
)
def test_invalid_window_or_span(arguments, message):
    with pytest.raises(EctopyError, match=message):
        compute_hrv_table(NnSeries.from_rr_intervals([800] * 200), **arguments)


def test_unlabeled_intervals_exclude_premature_beats():
    rr_ms = np.tile([790.0, 810.0], 100)
    rr_ms[[50, 51]] = 570, 1030
    [row] = compute_hrv_table(NnSeries.from_rr_intervals(rr_ms), library="polars").to_dicts()
    assert (row["rmssd_ms"], row["excluded_count"]) == (20, 2)


@pytest.mark.parametrize("rr_ms", [[], [800, np.nan], [800, -1], [[800, 800]]])
def test_invalid_intervals(rr_ms):
    with pytest.raises(EctopyError, match="rr_ms"):
        NnSeries.from_rr_intervals(rr_ms)


def test_sampled_entropy_approximates_exact_entropy(monkeypatch):
    nn_ms = generate_series("ectopic")[1]
    exact = hrv_measures.compute_sample_entropy(nn_ms)
    monkeypatch.setattr(hrv_measures, "MAX_ENTROPY_PAIRS", 1)
    sampled = hrv_measures.compute_sample_entropy(nn_ms)
    assert sampled != exact
    assert sampled == pytest.approx(exact, rel=0.03)
