from dataclasses import replace

import numpy as np
import pytest
from ecgs import draw_beat_times, synthesize_ecg
from hypothesis import given
from hypothesis import strategies as st
from stored_results import build_edit

from ectopy import Event, Recording, analyze
from ectopy.core.beats import decode_labels
from ectopy.core.events import get_event_spans
from ectopy.core.spans import is_inside
from ectopy.report import render
from ectopy.review.application import apply_edits
from ectopy.review.edits import MARKABLE_KINDS

FS = 250
GAP_S = (130, 140)


@pytest.fixture(scope="module")
def unedited():
    samples = synthesize_ecg(draw_beat_times(200))
    samples[GAP_S[0] * FS : GAP_S[1] * FS] = np.nan
    return analyze(Recording(samples, FS))


def build_span_edit(action, start_s, end_s, kind=""):
    return build_edit(action, np.rint(np.array([start_s, end_s]) * FS), kind)


def get_spans(analysis, kind):
    return get_event_spans(analysis.events, kind).tolist()


def test_relabel_updates_events_totals_and_provenance(unedited):
    reviewed = apply_edits(unedited, [build_edit("relabel", unedited.beats.sample[3:8], "V")])
    assert reviewed.summary["longest_v_run"]["beats"] == reviewed.summary["beats"]["V"] == 5
    assert np.flatnonzero(reviewed.beats.label_source == "reviewer").tolist() == [3, 4, 5, 6, 7]
    assert reviewed.beats.model_label.tolist() == unedited.beats.model_label.tolist()
    assert "reviewer" in render(reviewed)


def test_cancelling_edits_give_the_unedited_result(unedited):
    sample = unedited.beats.sample[5]
    reviewed = apply_edits(unedited, [build_edit("relabel", sample, label) for label in "SN"])
    assert reviewed.events == unedited.events
    assert reviewed.summary == unedited.summary | {"edits": 2}


def test_edits_apply_to_beats_that_reanalysis_shifted(unedited):
    sample = unedited.beats.sample
    edits = [build_edit("delete", sample[4]), build_edit("relabel", sample[9], "Q")]
    edits.append(build_edit("add", sample[12], "V"))
    shifted = replace(unedited, beats=replace(unedited.beats, sample=sample + 7))
    labels = apply_edits(shifted, edits).beats.label
    assert (len(labels), labels[8], labels[11]) == (len(sample) - 1, "Q", "V")


def test_beat_deleted_and_added_60_ms_later_stays_where_added(unedited):
    sample = unedited.beats.sample[5]
    edits = [build_edit("delete", sample), build_edit("add", sample + 15, "N")]
    beats = apply_edits(unedited, [*edits, build_edit("relabel", sample + 15, "S")]).beats
    assert (beats.sample[5], beats.label[5], beats.model_label[5]) == (sample + 15, "S", "")
    assert len(beats) == len(unedited.beats)


def test_deleted_beats_make_a_pause_and_an_unreadable_span_does_not(unedited):
    sample = unedited.beats.sample[5:14]
    assert apply_edits(unedited, [build_edit("delete", sample)]).summary["events"]["pause"] == 1
    reviewed = apply_edits(unedited, [build_edit("unreadable", sample[[0, -1]] + [-9, 9])])
    assert reviewed.summary["events"]["pause"] == 0
    assert len(reviewed.beats) == len(unedited.beats) - 9


def test_rejected_pause_sets_no_rate_longest_rr_or_hrv(unedited):
    sample = unedited.beats.sample
    edits = [build_edit("delete", sample[6:11]), build_edit("reject", sample[[5, 11]], "pause")]
    summary = apply_edits(unedited, edits).summary
    assert summary["events"]["pause"] == 0
    assert summary["longest_rr"]["duration_s"] < 0.9
    assert summary["heart_rate"]["min_bpm"] > 70
    assert summary["hrv"]["rmssd_ms"] == pytest.approx(unedited.summary["hrv"]["rmssd_ms"], abs=1)


def test_pieces_of_a_split_episode_do_not_claim_all_its_beats(unedited):
    episodes = tuple(Event("af", start_s, start_s + 40.0, "70 beats") for start_s in (10.0, 80.0))
    edit = build_span_edit("unreadable", 20, 25)
    events = apply_edits(replace(unedited, events=episodes), [edit]).events
    reasons = [event.reason for event in events if event.kind == "af"]
    assert reasons == ["Part of 70 beats", "Part of 70 beats", "70 beats"]


def test_beat_added_in_unreadable_signal_has_no_interval(unedited):
    beats = apply_edits(unedited, [build_edit("add", 135 * FS, "V")]).beats
    row = beats.sample.searchsorted(135 * FS)
    assert beats.label[row] == "V"
    assert np.isnan(beats.rr_ms[row : row + 2]).all()


@pytest.mark.parametrize(("kind", "cause"), [("vf", ""), ("wide_tachycardia", "unresolved_beats")])
def test_rejected_rhythm_without_beats_becomes_unreadable(unedited, kind, cause):
    with_rhythm = replace(unedited, events=(Event(kind, 20, 30, "", cause),))
    reviewed = apply_edits(with_rhythm, [build_span_edit("reject", 20, 30, kind)])
    assert get_spans(reviewed, "unreadable") == [[20, 30]]
    assert reviewed.summary["events"][kind] == reviewed.summary["events"]["pause"] == 0


@pytest.mark.parametrize("kind", MARKABLE_KINDS)
def test_marked_rhythm_is_reported_once_and_can_be_rejected(unedited, kind):
    mark = build_span_edit("mark", 20, 60, kind)
    reviewed = apply_edits(unedited, [mark])
    assert get_spans(reviewed, kind) == [[20, 60]]
    assert reviewed.summary["episodes"][kind]["total_s"] == 40
    rejected = apply_edits(unedited, [mark, build_span_edit("reject", 20, 60, kind)])
    assert get_spans(rejected, kind) == []
    assert len(rejected.beats) == len(unedited.beats)


def test_marked_af_merges_with_detected_af_and_skips_unreadable_signal(unedited):
    with_af = replace(unedited, events=(*unedited.events, Event("af", 60.0, 110.0, "")))
    [(gap_start_s, gap_end_s)] = get_spans(unedited, "unreadable")
    reviewed = apply_edits(with_af, [build_span_edit("mark", 100, 150, "af")])
    assert get_spans(reviewed, "af") == [[60, gap_start_s], [gap_end_s, 150]]
    assert reviewed.summary["rhythm"]["rate_bpm"] == pytest.approx(75, abs=1)


def test_marked_flutter_is_also_af_and_is_rejected_with_it(unedited):
    mark = build_span_edit("mark", 20, 60, "flutter")
    assert get_spans(apply_edits(unedited, [mark]), "af") == [[20, 60]]
    reviewed = apply_edits(unedited, [mark, build_span_edit("reject", 20, 60, "af")])
    assert reviewed.events == unedited.events


def test_asystole_marked_over_unreadable_signal_replaces_it(unedited):
    reviewed = apply_edits(unedited, [build_span_edit("mark", 129, 141, "asystole")])
    assert (get_spans(reviewed, "asystole"), get_spans(reviewed, "unreadable")) == (
        [[129, 141]],
        [],
    )


@pytest.mark.parametrize("kind", ["asystole", "vf"])
def test_rejecting_a_mark_restores_the_unreadable_signal_under_it(unedited, kind):
    edits = [build_span_edit(action, 129, 141, kind) for action in ("mark", "reject")]
    assert apply_edits(unedited, edits).events == unedited.events


any_sample = st.integers(0, 10_000)
any_span = st.builds(
    lambda start, length: [start, start + length], any_sample, st.integers(1, 50_000)
)
any_label = st.sampled_from("NSVFQ")
any_edit = st.one_of(
    st.builds(
        build_edit,
        st.sampled_from(["relabel", "delete"]),
        st.lists(any_sample, min_size=1, max_size=30),
        any_label,
    ),
    st.builds(build_edit, st.just("add"), any_sample, any_label),
    st.builds(build_edit, st.just("unreadable"), any_span),
    st.builds(
        build_edit, st.sampled_from(["mark", "reject"]), any_span, st.sampled_from(MARKABLE_KINDS)
    ),
)


@given(st.lists(any_edit, min_size=1, max_size=8))
def test_any_edits_leave_a_consistent_analysis(unedited, edits):
    reviewed = apply_edits(unedited, edits)
    beats = reviewed.beats
    assert (np.diff(beats.sample) > 0).all()
    for kind in ("unreadable", *MARKABLE_KINDS):
        assert (np.diff(get_event_spans(reviewed.events, kind).ravel()) >= 0).all()
    assert not is_inside(beats.time_s, get_event_spans(reviewed.events, "unreadable")).any()
    assert decode_labels(beats.probabilities).tolist() == beats.label.tolist()
    assert all(len(set(beats.label[beats.group == group])) == 1 for group in set(beats.group))
    is_known = np.isfinite(beats.rr_ms[1:])
    expected_ms = 1000 * np.diff(beats.time_s)[is_known]
    assert beats.rr_ms[1:][is_known] == pytest.approx(expected_ms, abs=1000 / FS)
