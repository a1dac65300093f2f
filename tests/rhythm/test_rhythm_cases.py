"""The regression inputs of cases/rhythms, and the real records that were once misread."""

import numpy as np
import pytest

from ectopy import Recording, analyze, read
from ectopy.core.events import get_event_spans
from ectopy.core.spans import compute_overlap, is_inside, merge_spans
from ectopy.datasets.reference import load_reference
from ectopy.datasets.rhythm_records import find_rhythm_spans
from ectopy.findings import statements


def select_events(analysis, *kinds):
    return [event for event in analysis.events if event.kind in kinds]


def get_kinds(analysis):
    return {event.kind for event in analysis.events}


def measure_duration_s(analysis, kind):
    return np.diff(get_event_spans(analysis.events, kind)).sum()


@pytest.mark.parametrize("leads", [slice(None), 0], ids=["all leads", "first lead"])
@pytest.mark.parametrize(
    ("name", "start_s", "end_s"),
    [
        ("standstill_30s", 60, 90),
        ("standstill_60s", 60, 120),
        ("asystole_60s", 60.8, 120.8),
        ("lost_capture", 31.2, 43.2),
    ],
)
def test_span_without_qrs_is_asystole(cases, name, start_s, end_s, leads):
    recording = read(cases / "rhythms" / f"{name}.edf")
    analysis = analyze(Recording(recording.read()[:, leads], recording.fs))
    [event] = select_events(analysis, "asystole")
    assert (event.start_s, event.end_s) == pytest.approx((start_s, end_s), abs=1.5)
    assert not is_inside(analysis.beats.time_s, np.array([start_s + 1, end_s - 1])).any()
    assert not get_kinds(analysis) & {"unreadable", "v_run", "vf"}
    assert "asystole" in statements(analysis.summary)[0].lower()


@pytest.mark.parametrize("span_s", [(0, None), (20, 30)], ids=["whole", "strip"])
@pytest.mark.parametrize(
    ("name", "kind", "cause", "rate_bpm"),
    [
        ("block_2_to_1", "av_block_2", "two_to_one", 55),
        ("complete_block", "av_block_3", "dissociation", 32),
    ],
)
def test_av_block_has_its_degree_type_and_rate(cases, name, kind, cause, rate_bpm, span_s):
    recording = read(cases / "rhythms" / f"{name}.edf").crop_time(*span_s)
    analysis = analyze(recording)
    events = select_events(analysis, "av_block_2", "av_block_3")
    assert {(event.kind, event.cause) for event in events} == {(kind, cause)}
    assert events[0].rate_bpm == pytest.approx(rate_bpm, abs=3)
    assert measure_duration_s(analysis, kind) > 0.7 * recording.duration_s
    assert "af" not in get_kinds(analysis)


def test_escape_rhythm_of_15_bpm_keeps_its_intervals(cases):
    analysis = analyze(cases / "rhythms" / "escape_15_bpm.edf")
    assert analysis.beats.rr_ms[1:] == pytest.approx([4000] * 6, abs=100)
    [event] = select_events(analysis, "idioventricular")
    assert (event.cause, round(event.rate_bpm)) == ("escape", 15)


def test_dropouts_do_not_hide_bradycardia(cases):
    analysis = analyze(cases / "rhythms" / "bradycardia_with_dropouts.csv")
    assert measure_duration_s(analysis, "bradycardia") > 90
    assert measure_duration_s(analysis, "unreadable") < 8
    assert "asystole" not in get_kinds(analysis)


def test_exercise_is_sinus_tachycardia(cases):
    analysis = analyze(cases / "rhythms" / "exercise_sinus.csv")
    assert len(analysis.beats) == 344
    assert "tachycardia" in get_kinds(analysis)
    assert not get_kinds(analysis) & {"svt", "flutter", "wide_tachycardia", "vt"}


def test_noise_has_no_beats_and_no_rhythm(cases):
    analysis = analyze(cases / "rhythms" / "noise_only.edf")
    assert (len(analysis.beats), get_kinds(analysis)) == (0, {"unreadable"})


@pytest.mark.parametrize(
    ("ecg_id", "kind"),
    [
        (959, "av_block_3"),
        (1222, "av_block_2"),
        (2047, "av_block_3"),
        (14286, "svt"),
    ],
)
def test_resting_ecg_has_its_rhythm(database, ecg_id, kind):
    directory = database("ptbxl") / "records100" / f"{ecg_id // 1000 * 1000:05}"
    kinds = get_kinds(analyze(directory / f"{ecg_id:05}_lr.hea"))
    assert kind in kinds
    assert "af" not in kinds


def test_strip_of_vt_is_one_episode(database):
    analysis = analyze(read(database("mitdb") / "223").crop_time(1043, 1082))
    [event] = select_events(analysis, "vt")
    assert (event.cause, event.rate_bpm) == ("sustained", pytest.approx(110, abs=10))
    assert "v_bigeminy" not in get_kinds(analysis)


def test_real_second_degree_block_is_detected(database):
    database("mitdb")
    reference = load_reference("mitdb/231")
    recording = reference.recording
    marked_s = find_rhythm_spans(reference.marks, recording.fs, recording.duration_s, "(BII")
    detected_s = merge_spans(get_event_spans(analyze(recording).events, "av_block_2"))
    common_s = compute_overlap(*marked_s.T, detected_s).sum()
    assert common_s > 0.8 * max(np.diff(marked_s).sum(), np.diff(detected_s).sum())


@pytest.mark.parametrize(
    "name", ["mitdb/118", "qtdb/sel16539", "qtdb/sel308", "qtdb/sel310", "qtdb/sele0409"]
)
def test_blocked_atrial_beats_and_sinus_rhythms_are_not_block_or_flutter(database, name):
    directory, record = name.split("/")
    kinds = get_kinds(analyze(database(directory) / f"{record}.hea"))
    assert not kinds & {"av_block_2", "av_block_3", "asystole", "flutter", "wide_tachycardia"}


def test_electrode_hookup_is_not_asystole(samples):
    analysis = analyze(read(samples / "edf" / "holter_2ch_edfplus.edf").crop_time(0, 240))
    assert get_kinds(analysis) == {"unreadable", "tachycardia"}
    assert all("beatless" not in event.cause for event in analysis.events)
