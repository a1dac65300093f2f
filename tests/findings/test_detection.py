from dataclasses import fields

import numpy as np
import pytest
from findings.rhythms import build_beats, generate_beats
from hypothesis import given

from ectopy.core.errors import EctopyError
from ectopy.findings import Limits, find_events


def detect_events(pattern, rr_s=0.8, **limits):
    """Return each event as (kind, first beat, last beat)."""
    beats = build_beats(pattern, rr_s)
    return [
        (event.kind, *beats.time_s.searchsorted([event.start_s, event.end_s]).tolist())
        for event in find_events(beats, Limits(**limits))
    ]


def detect_in_normal_beats(*parts, **limits):
    """Return the events of N beats whose intervals are given as (interval_s, count) parts."""
    rr_s = np.concatenate([np.full(count, interval_s) for interval_s, count in parts])
    return detect_events("N" * (len(rr_s) + 1), rr_s, **limits)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("", []),
        ("V", []),
        ("NNVNNNSNN", []),
        ("NVVN", [("v_couplet", 1, 2)]),
        ("VVVNSS", [("v_run", 0, 2), ("s_couplet", 4, 5)]),
        ("NSSSSVV", [("s_run", 1, 4), ("v_couplet", 5, 6)]),
        ("NVFVN", [("v_run", 1, 3)]),
        ("NVSVQN", []),
        ("NVNVNVN", [("v_bigeminy", 1, 5)]),
        ("NVNVNN", []),
        ("NVNVNVVN", [("v_couplet", 5, 6)]),
        ("VNNVNNVNNV", [("v_trigeminy", 0, 9)]),
        ("VNVNVNNVNNV", [("v_bigeminy", 0, 4), ("v_trigeminy", 4, 10)]),
        ("NV|VN", []),
        ("VV|VV", [("v_couplet", 0, 1), ("v_couplet", 2, 3)]),
        ("VNV|NVN", []),
    ],
)
def test_ectopic_patterns(pattern, expected):
    assert detect_events(pattern) == expected


def test_run_reports_length_and_rate():
    [run] = find_events(build_beats("NVVVVN", [0.5, 0.3, 0.4, 0.5, 1]), Limits())
    assert run.reason == "4 ventricular beats in a row at 150 bpm."


def test_pause_threshold_is_inclusive():
    assert detect_events("NNNN", [0.8, 2.999, 3.0], bradycardia_bpm=10) == [("pause", 2, 3)]
    assert detect_events("NNN", [0.8, 2.0], pause_s=2) == [("pause", 1, 2)]


def test_rate_episode_spans_first_to_last_interval():
    assert detect_in_normal_beats((0.8, 40), (1.5, 20), (0.8, 40)) == [("bradycardia", 40, 60)]
    assert detect_in_normal_beats((0.8, 40), (0.4, 60), (0.8, 40)) == [("tachycardia", 40, 100)]


def test_rate_at_limit_is_no_event():
    assert detect_in_normal_beats((1.2, 100)) == detect_in_normal_beats((0.6, 100)) == []


def test_single_pause_or_moderate_burst_is_no_rate_episode():
    assert detect_in_normal_beats((1.1, 40), (9, 1), (1.1, 40)) == [("pause", 40, 41)]
    assert detect_in_normal_beats((0.65, 40), (0.45, 20), (0.65, 40)) == []


def test_alternating_intervals_use_mean_rate():
    [(kind, first, last)] = detect_events("N" * 61, [0.9, 1.7] * 30)
    assert (kind, last - first) == ("bradycardia", 59)


def test_short_recording_is_one_window():
    assert detect_in_normal_beats((1.5, 6)) == [("bradycardia", 0, 6)]
    assert detect_in_normal_beats((0.5, 18)) == [("tachycardia", 0, 18)]
    assert detect_in_normal_beats((0.5, 4)) == []


def test_custom_limits():
    assert detect_in_normal_beats((1.25, 50)) == [("bradycardia", 0, 50)]
    assert detect_in_normal_beats((1.25, 50), bradycardia_bpm=40) == []
    assert detect_in_normal_beats((0.8, 99), (1.25, 20), sustained_s=60) == []
    assert detect_events("VNVNV", pattern_beats=4) == []


@given(generate_beats())
def test_events_of_one_kind_are_disjoint_and_unbroken(beats):
    ends = {}
    for event in find_events(beats, Limits()):
        first, last = beats.time_s.searchsorted([event.start_s, event.end_s])
        assert first < last
        if event.kind == "bradycardia":
            assert event.rate_bpm < Limits().bradycardia_bpm
        elif event.kind == "tachycardia":
            assert event.rate_bpm > Limits().tachycardia_bpm
        else:
            assert np.isfinite(beats.rr_ms[first + 1 : last + 1]).all()
        assert event.start_s >= ends.get(event.kind, 0)
        ends[event.kind] = event.end_s


@pytest.mark.parametrize("name", [limit.name for limit in fields(Limits)])
@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, 10**9, "3", None, True])
def test_invalid_limit_names_the_field(name, value):
    with pytest.raises(EctopyError, match=name):
        Limits(**{name: value})


def test_limits_are_ordered_and_counts_are_integers():
    with pytest.raises(EctopyError, match="not under"):
        Limits(bradycardia_bpm=110)
    with pytest.raises(EctopyError, match="whole"):
        Limits(pattern_beats=2.5)
    assert repr(Limits(pattern_beats=3.0, pause_s=np.float32(3))) == repr(Limits())


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ((1.55, 4), [("bradycardia", 40, 44)]),
        ((1.55, 3), []),
        ((1.5, 4), []),
        ((0.42, 16), [("tachycardia", 40, 56)]),
        ((0.42, 15), []),
        ((0.44, 16), []),
    ],
)
def test_extreme_rate_needs_no_minimum_duration(part, expected):
    assert detect_in_normal_beats((0.8, 40), part, (0.8, 40)) == expected


@pytest.mark.parametrize("lost_s", [0, 1.3])
def test_dropouts_do_not_hide_bradycardia(lost_s):
    beats = build_beats("N" * 40 + "|NNNNNN" * 10, [0.8] * 39 + [1.3] * 60, break_s=lost_s)
    [event] = find_events(beats, Limits())
    assert (event.kind, event.end_s) == ("bradycardia", beats.time_s[-1])
    assert event.start_s == pytest.approx(beats.time_s[40])
    assert event.rate_bpm == pytest.approx(60 / 1.3, abs=0.01)


def test_long_gap_ends_rate_episode():
    events = detect_events("N" * 20 + "|" + "N" * 20, 1.3)
    assert events == [("bradycardia", 0, 19), ("bradycardia", 20, 39)]


def test_episode_mean_is_past_limit_when_union_of_windows_is_not():
    # Each 15 s window with two long intervals is slow, but the whole series averages 52 bpm.
    beats = build_beats("N" * 121, np.tile([2.9, 2.9, *[0.8] * 10], 10))
    events = find_events(beats, Limits())
    assert events
    for event in events:
        first, last = beats.time_s.searchsorted([event.start_s, event.end_s])
        assert 60 * (last - first) / (event.end_s - event.start_s) < 50


def test_printed_mean_does_not_round_to_limit():
    [event] = find_events(build_beats("N" * 30, 1.201), Limits())
    assert event.reason.endswith("with a mean of 49.9 bpm.")
