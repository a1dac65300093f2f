import shutil

import numpy as np
import pytest
from ecgs import load_twelve_lead, write_csv
from stored_results import STORED_DIRECTORY, build_edit, run_analysis

from ectopy import EctopyError, Limits, load
from ectopy.core.leads import STANDARD_LEADS
from ectopy.report import render
from ectopy.review.journal import Journal
from ectopy.review.session import ReviewSession


@pytest.fixture(scope="module")
def analyzed_job(tmp_path_factory):
    directory = tmp_path_factory.mktemp("analyzed")
    return run_analysis([write_csv(directory / "a.csv", 40)], directory / "out")[0]


@pytest.fixture
def session(analyzed_job, tmp_path):
    return ReviewSession(analyzed_job.path, shutil.copytree(analyzed_job.directory, tmp_path / "a"))


def get_beats(session):
    return session.get_state().analysis.beats


def test_repeated_delete_is_stored_once_so_one_undo_restores_the_beat(session):
    sample = get_beats(session).sample
    edit_id = session.add_edit(build_edit("delete", sample[3]))
    assert session.add_edit(build_edit("delete", sample[3])) is None
    session.undo_edit(edit_id)
    assert get_beats(session).sample.tolist() == sample.tolist()


def test_redo_restores_an_edit_at_its_original_position(session):
    sample = get_beats(session).sample[3]
    first_id, second_id = (session.add_edit(build_edit("relabel", sample, label)) for label in "SQ")
    session.undo_edit(first_id)
    assert list(session.get_state().undone) == [first_id]
    session.redo_edit(first_id)
    revision = session.get_state().revision
    session.redo_edit(first_id)
    state = ReviewSession(session.path, session.directory).get_state()
    assert (list(state.edits), state.undone, state.revision) == (
        [first_id, second_id],
        {},
        revision,
    )
    assert state.analysis.beats.label[3] == "Q"


def test_group_edit_survives_other_edits_in_another_tab(session):
    state = session.get_state()
    members = np.flatnonzero(state.analysis.beats.group == 0)
    other_tab = ReviewSession(session.path, session.directory)
    other_tab.add_edit(build_edit("relabel", state.analysis.beats.sample[members[0]], "F"))
    session.add_group_edit("relabel", 0, state.revision, "Q")
    assert "".join(get_beats(session).label[members]) == "F" + "Q" * (len(members) - 1)
    assert other_tab.add_group_edit("relabel", 0, state.revision, "Q") is None


def test_group_edit_is_refused_after_the_group_was_relabelled_elsewhere(session):
    revision = session.get_state().revision
    session.add_group_edit("relabel", 0, revision, "Q")
    with pytest.raises(EctopyError, match="relabelled elsewhere"):
        session.add_group_edit("delete", 0, revision)


@pytest.mark.parametrize(
    ("action", "samples", "value", "message"),
    [
        ("relabel", [5], "X", "needs one of N, S"),
        ("mark", [5, 900], "v_couplet", "needs one of"),
        ("mark", [5], "af", "needs 2 sample"),
        ("add", [14_400], "N", "outside the recording"),
        ("unreadable", [9, 9], "", "span is empty"),
        ("reject", [5, 900], "unreadable", "cannot be rejected"),
    ],
)
def test_invalid_edit_is_refused(session, action, samples, value, message):
    with pytest.raises(EctopyError, match=message):
        session.add_edit(build_edit(action, samples, value))
    assert session.get_state().edits == {}


def test_intervals_and_diagnoses_follow_edits_with_and_without_the_signal(tmp_path):
    header = "Sampling rate,500 Hz\n" + ",".join(f"{lead} (mV)" for lead in STANDARD_LEADS)
    np.savetxt(tmp_path / "a.csv", load_twelve_lead()[::2], "%.3f", ",", header=header, comments="")
    [job] = run_analysis([tmp_path / "a.csv"], tmp_path / "out")
    assert (job.summary["verdict"], job.summary["intervals"]["pr_ms"] > 120) == ("normal", True)
    session = ReviewSession(job.path, job.directory)
    session.add_edit(build_edit("mark", [0, 5000], "af"))
    reviewed = load(job.directory, reviewed=True)
    assert reviewed.summary == session.get_state().analysis.summary
    assert (reviewed.summary["verdict"], reviewed.summary["intervals"]["pr_ms"]) == (
        "abnormal",
        None,
    )
    assert np.isnan(reviewed.waves.boundaries_s[:, 0]).all()
    code = reviewed.summary["diagnoses"][0]["code"]
    assert session.add_edit(build_edit("reject_diagnosis", value=code))
    assert session.add_edit(build_edit("reject_diagnosis", value=code)) is None
    diagnoses = load(job.directory, reviewed=True).summary["diagnoses"]
    assert code not in [diagnosis["code"] for diagnosis in diagnoses]


def test_report_prints_the_sign_off_comment_as_text(session):
    session.set_sign_off(True, "Seen <b>twice</b>")
    assert load(session.directory, reviewed=True).summary["review_comment"] == "Seen <b>twice</b>"
    assert "Seen &lt;b&gt;twice" in render(session.get_state().analysis)
    session.set_sign_off(False, "Seen")
    assert "review_comment" not in session.get_state().analysis.summary


def test_sign_off_expires_only_when_reanalysis_changes_the_findings(session, tmp_path):
    session.set_sign_off(True, "Fine")
    run_analysis([session.path], tmp_path, force=True)
    assert session.get_state().sign_off.is_reviewed
    run_analysis([session.path], tmp_path, limits=Limits(bradycardia_bpm=140, tachycardia_bpm=150))
    sign_off = session.get_state().sign_off
    assert (sign_off.is_reviewed, sign_off.comment) == (False, "Fine")


def test_truncated_journal_line_loses_no_other_edit(tmp_path):
    journal = Journal(tmp_path, "0")
    for sample in (1, 2):
        journal.append_edit(build_edit("delete", sample))
    journal.path.write_bytes(journal.path.read_bytes()[:-4])
    edit_id = journal.append_edit(build_edit("delete", 3))
    journal.append_edit(build_edit("delete", 4))
    journal.append_undo(edit_id)
    assert [edit.samples.tolist() for edit in journal.read_state().edits.values()] == [[1], [4]]


def test_version_1_journal_opens_and_a_later_version_is_refused(tmp_path):
    journal, stored = Journal(tmp_path, "0"), (STORED_DIRECTORY / "edits-1.jsonl").read_text()
    journal.path.write_text(stored)
    actions = [edit.action for edit in journal.read_state().edits.values()]
    assert actions == ["relabel", "add", "unreadable", "reject"]
    journal.path.write_text(stored.replace('"format_version":1', '"format_version":3'))
    with pytest.raises(EctopyError, match="Upgrade"):
        journal.read_state()
