import json
from datetime import datetime, time

import numpy as np
import pytest
from findings.rhythms import build_beats, build_metadata, build_summary, generate_beats
from hypothesis import given
from hypothesis import strategies as st

from ectopy.core.events import EVENT_SPECS, Event
from ectopy.core.metadata import Metadata
from ectopy.core.summary import Hour, Summary
from ectopy.findings import compute_summary, invalidate_intervals


def test_extreme_rates_and_their_times():
    rr_s = np.r_[[1.0] * 30, [1.5] * 4, [1.0] * 30, [0.5] * 12, [1.0] * 30]
    rate = build_summary(build_beats("N" * 107, rr_s))["heart_rate"]
    assert (rate["min_bpm"], rate["min_at_s"]) == (40, 33.5)
    assert (rate["max_bpm"], rate["max_at_s"]) == (120, 69.5)
    assert rate["mean_bpm"] == pytest.approx(60 * 106 / 102, abs=0.05)


def test_gap_is_no_interval():
    summary = build_summary(build_beats("N" * 20 + "|" + "N" * 20, 1.0))
    assert summary["heart_rate"]["min_bpm"] == summary["heart_rate"]["mean_bpm"] == 60
    assert summary["longest_rr"]["duration_s"] == 1
    assert summary["longest_pause"] is None
    assert summary["coverage"] == {"readable_s": 40, "readable_share": 40 / 45}


def test_burden_is_relative_to_readable_time():
    extra_events = [Event("af", 10, 50, ""), Event("unreadable", 40, 100, "")]
    summary = build_summary(build_beats("NNNVSSQQQQ" * 4), extra_events, duration_s=100)
    assert summary["burden"] == {
        "v_share": 0.1,
        "s_share": 0.2,
        "paced_share": 0.4,
        "af_share": 0.75,
    }


def test_longest_and_fastest_run():
    summary = build_summary(build_beats("NVVVVNVVVN", [1, 0.5, 0.5, 0.5, 1, 1, 0.3, 0.3, 1]))
    longest, fastest = summary["longest_v_run"], summary["fastest_v_run"]
    assert (longest["beats"], longest["bpm"], longest["start_s"]) == (4, 120, 1.5)
    assert (fastest["beats"], fastest["bpm"], fastest["start_s"]) == (3, 200, 5)
    assert summary["longest_s_run"] is None


@pytest.mark.parametrize(
    ("start", "clocks", "lengths_s"),
    [
        (None, ["+0:00", "+1:00"], [3600, 1400]),
        (time(23, 45), ["23:45", "00:00 (day 2)", "01:00 (day 2)"], [900, 3600, 500]),
        (datetime(9999, 12, 31, 23), ["23:00", "00:00 (day 2)"], [3600, 1400]),
    ],
)
def test_hours_follow_clock(start, clocks, lengths_s):
    hourly = build_summary(build_beats("N" * 5000, 1.0), start=start)["hourly"]
    assert [hour["clock"] for hour in hourly] == clocks
    assert [hour["beats"] for hour in hourly] == lengths_s


def test_unreadable_hour_has_no_figures():
    unreadable = [Event("unreadable", 100, 7200, "")]
    first, second = build_summary(build_beats("N" * 100, 1.0), unreadable, duration_s=7200)[
        "hourly"
    ]
    assert (first["readable_s"], first["V"], first["mean_bpm"]) == (100, 0, 60)
    known = {name for name, value in second.items() if value is not None}
    assert known == {"clock", "start_s", "end_s", "readable_s"}


@pytest.mark.parametrize("pattern", ["", "N", "NV", "NVN"])
def test_three_beats_give_partial_result_with_reason(pattern):
    summary = build_summary(build_beats(pattern), duration_s=3)
    assert summary["heart_rate"]["mean_bpm"] is summary["burden"]["af_share"] is None
    assert f"{len(pattern)} beat" in summary["heart_rate"]["reason"]
    assert summary["burden"]["v_share"] == (pattern.count("V") / len(pattern) if pattern else None)


@given(generate_beats(), st.none() | st.times().map(lambda clock: clock.replace(minute=59)))
def test_summary_is_strict_json_and_consistent(beats, start):
    summary = build_summary(beats, start=start)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary

    def sum_hourly(name):
        return sum(hour[name] or 0 for hour in summary["hourly"])

    assert sum_hourly("beats") == sum(group["beats"] for group in summary["groups"]) == len(beats)
    assert sum_hourly("V") == summary["beats"]["V"]
    assert sum_hourly("v_run") == summary["events"]["v_run"]
    assert sum_hourly("readable_s") == pytest.approx(summary["coverage"]["readable_s"], abs=0.01)
    rate = summary["heart_rate"]
    assert rate["reason"] or rate["min_bpm"] <= rate["mean_bpm"] <= rate["max_bpm"]


def test_summary_has_exactly_the_declared_keys():
    summary = build_summary(build_beats("NNVN" * 40))
    assert summary.keys() == Summary.__required_keys__
    for key, value in (("hrv", summary["hrv"]), ("heart_rate", summary["heart_rate"])):
        assert value.keys() == Summary.__annotations__[key].__required_keys__
    assert summary["hourly"][0].keys() == Hour.__required_keys__


def test_metadata_roundtrip():
    metadata = build_metadata(10.0, edits=2, review_comment="")
    summary = compute_summary(build_beats("N" * 9), [], metadata)
    assert Metadata.from_summary(json.loads(json.dumps(summary))) == metadata


def test_rejected_pause_sets_no_rate():
    beats = build_beats("N" * 101, [0.8] * 50 + [4.0] + [0.8] * 49)
    assert build_summary(beats)["heart_rate"]["min_bpm"] < 50
    summary = build_summary(invalidate_intervals(beats, beats.time_s[None, 50:52]))
    assert summary["heart_rate"]["min_bpm"] == summary["heart_rate"]["mean_bpm"] == 75
    assert summary["longest_rr"]["duration_s"] == 0.8
    assert summary["events"]["pause"] == summary["events"]["bradycardia"] == 0


@pytest.mark.parametrize("kind", ["af", "vt"])
def test_interrupted_episode_counts_once(kind):
    starts_s = range(0, 280, 20)
    parts = [Event(kind, start_s, start_s + 19.8, "") for start_s in starts_s]
    gaps = [Event("unreadable", start_s + 19.8, start_s + 20, "") for start_s in starts_s]
    beats = build_beats("N" * 400)
    summary = build_summary(beats, parts + gaps)
    assert summary["events"][kind] == 1
    assert summary["episodes"][kind]["longest"] == pytest.approx(
        {"start_s": 0, "end_s": 279.8, "duration_s": 14 * 19.8, "rate_bpm": 75}
    )
    assert build_summary(beats, parts)["events"][kind] == 14


def test_sinus_rhythm_between_episodes_separates_them():
    events = [Event("af", 0, 40, ""), Event("unreadable", 40, 41, ""), Event("af", 60, 99, "")]
    assert build_summary(build_beats("N" * 125), events)["events"]["af"] == 2


def test_isolated_beats_exclude_couplets_and_runs():
    summary = build_summary(build_beats("NVNVVNVFNSNSSSNV"))
    assert summary["isolated_beats"] == {"V": 2, "S": 1}


@pytest.mark.parametrize(
    ("pattern", "rr_s", "events", "expected"),
    [
        ("N" * 100, 0.8, [], "sinus rhythm"),
        ("NV" * 50 + "V", 0.8, [], "sinus rhythm"),
        ("N" * 100, 0.5, [], "sinus tachycardia"),
        ("N" * 100, 1.4, [], "sinus bradycardia"),
        ("Q" * 100, 0.8, [], "paced rhythm"),
        ("N" * 100, 0.8, [("af", 0, 30)], "sinus rhythm"),
        ("N" * 100, 0.8, [("af", 0, 50)], "atrial fibrillation or flutter"),
        ("N" * 100, 0.8, [("af", 0, 80), ("flutter", 0, 60)], "atrial flutter"),
        ("N" * 100, 0.8, [("af", 0, 35), ("vt", 40, 70)], "atrial fibrillation or flutter"),
        ("N" * 100, 0.8, [("unreadable", 10, 80)], None),
        ("NN", 0.8, [], None),
    ],
)
def test_dominant_rhythm(pattern, rr_s, events, expected):
    summary = build_summary(build_beats(pattern, rr_s), [Event(*event, "") for event in events])
    assert summary["rhythm"]["name"] == expected
    assert summary["rhythm"]["is_sinus"] == (expected or "").startswith("sinus")


def test_asystole_does_not_lower_rate_of_dominant_rhythm():
    beats = build_beats("N" * 150, [0.8] * 74 + [70] + [0.8] * 74)
    summary = build_summary(beats, [Event("asystole", *beats.time_s[[74, 75]], "")])
    assert summary["heart_rate"]["mean_bpm"] < 50
    assert (summary["rhythm"]["name"], summary["rhythm"]["rate_bpm"]) == ("sinus rhythm", 75)


def test_cropped_range_keeps_whole_recording_times():
    beats = build_beats("N" * 1000, 1.0, first_s=3000.5)
    summary = build_summary(beats, [Event("vt", 3590, 3620, "")], start_s=3000, duration_s=1000)
    assert summary["coverage"] == {"readable_s": 1000, "readable_share": 1}
    hours = [(hour["clock"], hour["beats"], hour["episodes_s"]) for hour in summary["hourly"]]
    assert hours == [("+0:50", 600, {"vt": 10}), ("+1:00", 400, {"vt": 20})]


def test_unexamined_kinds_are_absent():
    examined = [kind for kind in EVENT_SPECS if kind != "av_block_3"]
    summary = build_summary(build_beats("N" * 40), examined_kinds=examined)
    assert list(summary["events"]) == examined
    assert summary["rhythm"]["name"] is None
