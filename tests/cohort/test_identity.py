"""A recording keeps its result and its edits wherever it lies, and no other recording gets them."""

import os
import shutil

import numpy as np
import pytest
from ecgs import load_excerpt, write_csv
from stored_results import build_edit, read_cohort_rows, run_analysis

import ectopy
from ectopy.cohort import jobs, prepare_result, remove_result
from ectopy.cohort.catalog import find_results
from ectopy.review.session import ReviewSession


def relabel_first_beat(job):
    session = ReviewSession(job.path, job.directory)
    session.add_edit(build_edit("relabel", session.get_state().analysis.beats.sample[0], "Q"))


def count_edits(job):
    return ectopy.load(job.directory, reviewed=True).summary.get("edits", 0)


def write_wfdb(directory, samples, fs=360):
    directory.mkdir(exist_ok=True)
    np.rint(200 * samples).astype("<i2").tofile(directory / "a.dat")
    (directory / "a.hea").write_text(f"a 1 {fs}\na.dat 16 200 12 0 0 0 0 II\n")
    return directory / "a.hea"


@pytest.fixture
def edited_job(tmp_path):
    [job] = run_analysis([write_csv(tmp_path / "study" / "a.csv", 10)], tmp_path / "out")
    relabel_first_beat(job)
    return job


@pytest.mark.parametrize("transfer", [os.rename, shutil.copytree])
def test_moved_study_keeps_its_result_row_and_edits(edited_job, tmp_path, transfer):
    transfer(tmp_path / "study", tmp_path / "moved")
    path = tmp_path / "moved" / "a.csv"
    assert find_results([path], tmp_path / "out")[0].edit_count == 1
    [job] = run_analysis([path], tmp_path / "out")
    assert (job.directory, job.skipped, count_edits(job)) == (edited_job.directory, True, 1)
    assert [row["file"] for row in read_cohort_rows(tmp_path / "out")] == [str(path)]
    assert len(ReviewSession(path, job.directory).get_state().edits) == 1


def test_renamed_file_takes_its_result_directory_along(edited_job, tmp_path):
    [job] = run_analysis([edited_job.path.rename(tmp_path / "b.csv")], tmp_path / "out")
    assert (job.directory.name, job.summary["name"], count_edits(job)) == ("b", "b", 1)
    assert not edited_job.directory.exists()
    assert [row["folder"] for row in read_cohort_rows(tmp_path / "out")] == ["b"]


def test_copy_under_another_name_gets_its_own_result_and_the_edits(edited_job, tmp_path):
    [job] = run_analysis([shutil.copy(edited_job.path, tmp_path / "b.csv")], tmp_path / "out")
    assert (job.directory.name, count_edits(job), count_edits(edited_job)) == ("b", 1, 1)
    assert "edits to this recording were copied" in job.notices[0]


def test_swapped_file_names_swap_the_edits(edited_job, tmp_path):
    paths = [edited_job.path, write_csv(tmp_path / "b.csv", 10, start_s=30)]
    run_analysis(paths, tmp_path / "out")
    for path, content in zip(paths, [path.read_bytes() for path in paths[::-1]], strict=True):
        path.write_bytes(content)
    assert [count_edits(job) for job in run_analysis(paths, tmp_path / "out")] == [0, 1]


def test_save_over_a_result_keeps_its_link_to_the_recording(edited_job, tmp_path):
    ectopy.save(ectopy.analyze(edited_job.path), edited_job.directory)
    assert count_edits(edited_job) == 1
    assert prepare_result(edited_job.path, tmp_path / "out").directory == edited_job.directory
    assert run_analysis([edited_job.path], tmp_path / "out")[0].directory == edited_job.directory


def test_saving_another_recording_over_a_result_loses_neither(edited_job, tmp_path):
    other = ectopy.analyze(write_csv(tmp_path / "other.csv", 10, start_s=30))
    ectopy.save(other, edited_job.directory)
    assert count_edits(edited_job) == 0
    [job] = run_analysis([edited_job.path], tmp_path / "out")
    assert (job.directory.name, count_edits(job)) == ("a-2", 1)
    assert ectopy.load(edited_job.directory).summary == other.summary


def test_saving_a_reviewed_analysis_over_itself_backs_up_the_unedited_one(edited_job):
    ectopy.save(ectopy.load(edited_job.directory, reviewed=True), edited_job.directory)
    assert ectopy.load(edited_job.directory / "backup-1").summary == edited_job.summary


def test_result_that_lost_its_summary_is_found_by_its_journal(edited_job, tmp_path):
    (edited_job.directory / "summary.json").unlink()
    [job] = run_analysis([edited_job.path], tmp_path / "out")
    assert (job.directory, count_edits(job)) == (edited_job.directory, 1)


@pytest.mark.parametrize("second_directory", ["first", "second"])
def test_recordings_with_the_same_flat_start_do_not_share_edits(tmp_path, second_directory):
    def analyze_part(directory, start):
        samples = np.r_[np.zeros(36_000), load_excerpt()[start : start + 3600]]
        return run_analysis([write_wfdb(tmp_path / directory, samples)], tmp_path / "out")[0]

    relabel_first_beat(analyze_part("first", 0))
    assert count_edits(analyze_part(second_directory, 3600)) == 0
    assert count_edits(analyze_part("first", 0)) == 1


def test_corrected_wfdb_header_is_analysed_again_and_keeps_the_edits(tmp_path):
    relabel_first_beat(
        *run_analysis([write_wfdb(tmp_path, load_excerpt()[:3600], 350)], tmp_path / "out")
    )
    [job] = run_analysis([write_wfdb(tmp_path, load_excerpt()[:3600], 360)], tmp_path / "out")
    assert (job.summary["fs"], count_edits(job)) == (360, 1)


def test_rerun_hashes_a_touched_file_once_and_an_unchanged_one_never(edited_job, monkeypatch):
    os.utime(edited_job.path, (0, 0))
    assert run_analysis([edited_job.path], edited_job.directory.parent)[0].skipped
    monkeypatch.setattr(jobs, "compute_content_id", None)
    monkeypatch.setattr("ectopy.cohort.matching.compute_content_id", None)
    assert run_analysis([edited_job.path], edited_job.directory.parent)[0].skipped
    assert not list(edited_job.directory.glob("backup-*"))


def test_catalog_follows_edits_sign_off_and_changed_inputs(edited_job, tmp_path):
    paths = [edited_job.path, write_csv(tmp_path / "new.csv", 10, start_s=30)]
    entry, missing_entry = find_results(paths, tmp_path / "out")
    assert (entry.review_status, entry.duration_s, missing_entry) == ("edited", 10, None)
    session = ReviewSession(edited_job.path, edited_job.directory)
    session.add_edit(build_edit("mark", [0, 3600], "av_block_3"))
    session.set_sign_off(True, "Call the ward")
    entry = find_results(paths, tmp_path / "out")[0]
    assert (entry.review_status, entry.comment) == ("reviewed", "Call the ward")
    assert (entry.severity, "AV block" in entry.headline) == ("critical", True)
    write_csv(edited_job.path, 11)
    assert find_results(paths, tmp_path / "out") == [None, None]


def test_prepare_result_reuses_the_earlier_options(tmp_path):
    path, limits = write_csv(tmp_path / "a.csv"), ectopy.Limits(pause_s=2)
    [job] = run_analysis([path], tmp_path / "out", limits=limits, crop_s=(5, 15))
    assert prepare_result(path, tmp_path / "out").skipped
    (job.directory / "beats.csv").unlink()
    assert prepare_result(path, tmp_path / "out").summary == job.summary


def test_remove_result_deletes_its_directory_and_row(edited_job, tmp_path):
    remove_result(edited_job.path, tmp_path / "out")
    assert (edited_job.directory.exists(), read_cohort_rows(tmp_path / "out")) == (False, [])
