import json
import shutil

import numpy as np
import pytest
from stored_results import (
    STORED_DIRECTORY,
    copy_version_1_study,
    read_cohort_rows,
    read_files,
    run_analysis,
)

from ectopy import load, save
from ectopy.cohort import prepare_result
from ectopy.cohort.export import export_results
from ectopy.findings import statements
from ectopy.review.session import ReviewSession

VERSION_1_RESULTS = ["analysis-1", "output-1/holter"]
VERSION_2_KINDS = {"asystole", "av_block_2", "av_block_3", "vt", "svt", "flutter"}


def assert_no_claim_about_new_findings(summary):
    assert not VERSION_2_KINDS & summary["events"].keys()
    assert summary["rhythm"]["name"] is None
    assert not any(summary.get(key) for key in ("intervals", "verdict", "diagnoses"))
    assert not any(word in " ".join(statements(summary)) for word in ("block", "inus", "QT"))


@pytest.mark.parametrize("name", VERSION_1_RESULTS)
def test_version_1_result_loads_whole(name, tmp_path):
    stored = json.loads((STORED_DIRECTORY / name / "summary.json").read_text())
    analysis = load(STORED_DIRECTORY / name)
    assert analysis.beats.counts() == stored["beats"]
    assert len(analysis.events) == sum(stored["events"].values()) > 0
    assert analysis.summary["heart_rate"].items() >= stored["heart_rate"].items()
    assert set(analysis.beats.label_source) == {"unknown"}
    assert_no_claim_about_new_findings(analysis.summary)
    saved_again = load(save(analysis, tmp_path))
    assert (saved_again.summary, saved_again.events) == (analysis.summary, analysis.events)


def test_version_1_anomaly_map_loads():
    anomaly = load(STORED_DIRECTORY / "analysis-1").anomaly
    assert anomaly.map.shape == (500, 12)
    assert anomaly.comparison.beat.shape[1] == 12


def test_version_1_unreadable_events_gain_their_cause():
    events = load(STORED_DIRECTORY / "output-1/holter").events
    assert [event.cause for event in events] == ["", "", "flat", "missing"]


def test_version_1_journal_gives_what_version_1_showed():
    reviewed = load(STORED_DIRECTORY / "output-1/holter", reviewed=True)
    assert reviewed.beats.counts() == {"N": 71, "S": 0, "V": 5, "F": 0, "Q": 0}
    assert [(event.kind, event.start_s, event.end_s) for event in reviewed.events] == [
        ("v_run", 16.6, 18.208),
        ("pause", 24.592, 28.608),
        ("unreadable", 44.75, 57.25),
        ("unreadable", 60.0, 62.0),
        ("unreadable", 68.0, 70.0),
    ]
    assert_no_claim_about_new_findings(reviewed.summary)


def test_version_1_cohort_table_keeps_every_cell(tmp_path):
    _, output_directory = copy_version_1_study(tmp_path)
    old_rows = read_cohort_rows(output_directory)
    run_analysis([tmp_path / "missing.edf"], output_directory)
    rows = read_cohort_rows(output_directory)
    assert len(rows) == 3
    for row, old_row in zip(rows, old_rows, strict=False):
        assert list(row.items())[: len(old_row)] == list(old_row.items())
        assert row["vt_events"] == row["verdict"] == row["pr_ms"] == ""


def test_reanalysis_of_a_moved_version_1_study_keeps_directory_row_and_edits(tmp_path):
    path, output_directory = copy_version_1_study(tmp_path)
    old_files = read_files(output_directory / "holter")
    [job] = run_analysis([path], output_directory)
    assert (job.directory.name, job.skipped) == ("holter", False)
    assert [row["folder"] for row in read_cohort_rows(output_directory)] == ["", "holter"]
    reviewed = load(job.directory, reviewed=True)
    assert (reviewed.summary["edits"], reviewed.summary["events"]["v_run"]) == (4, 1)
    assert len(list(job.directory.glob("edits-*"))) == 1
    assert read_files(job.directory / "backup-1").items() < old_files.items()
    assert load(job.directory / "backup-1").beats.counts()["N"] == 77


def test_review_page_opens_a_moved_version_1_study_with_its_edits(tmp_path):
    path, output_directory = copy_version_1_study(tmp_path)
    job = prepare_result(path, output_directory)
    assert len(ReviewSession(path, job.directory).get_state().edits) == 4


def test_version_1_edits_do_not_pass_to_a_recording_with_the_same_flat_start(tmp_path):
    path, output_directory = copy_version_1_study(tmp_path)
    signal = np.fromfile(path.with_suffix(".dat"), "<i2")
    flat_count = 40_000  # more than the 64 kB that version 1 hashed
    np.r_[np.zeros(flat_count, "<i2"), signal].tofile(path.with_suffix(".dat"))
    path.write_text("holter 1 125\nholter.dat 16 200 12 0 0 0 0 II\n")
    [job] = run_analysis([path], tmp_path / "first")
    # Recreate what version 1 stored for it: the prefix hash alone, and a journal of that name.
    prefix_id = job.summary["source"]["content"][:12]
    summary_path = job.directory / "summary.json"
    summary_path.write_text(
        summary_path.read_text().replace(job.summary["source"]["content"], prefix_id)
    )
    [journal] = output_directory.glob("holter/edits-*")
    shutil.copy(journal, job.directory / f"edits-{prefix_id}.jsonl")
    np.r_[np.zeros(flat_count, "<i2"), signal[::-1][:-9]].tofile(path.with_suffix(".dat"))
    [job] = run_analysis([path], tmp_path / "first")
    summary = load(job.directory, reviewed=True).summary
    assert "edits" not in summary
    assert "are not applied" in summary["assumptions"][-1]


def test_version_1_study_exports_with_its_edits(tmp_path):
    _, output_directory = copy_version_1_study(tmp_path)
    outcome = export_results(output_directory, tmp_path / "reviewed")
    assert (outcome.count, outcome.errors, outcome.notices) == (1, [], [])
    failed_row, row = read_cohort_rows(tmp_path / "reviewed")
    assert failed_row["status"] == "failed"
    assert (row["file"], row["V"], row["edit_count"]) == ("study/holter.hea", "5", "4")
    assert row["vt_events"] == row["rhythm"] == ""
