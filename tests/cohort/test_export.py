import pytest
from ecgs import write_csv
from stored_results import build_edit, read_cohort_rows, read_files, run_analysis

from ectopy import EctopyError, load
from ectopy.cohort.export import build_reviewed_table, export_results
from ectopy.formats.annotations import read_annotations
from ectopy.review.session import ReviewSession


@pytest.fixture
def output_directory(tmp_path):
    """The results `a`, which is edited and marked reviewed, and `b`."""
    paths = [write_csv(tmp_path / "a.csv", 10), write_csv(tmp_path / "b.csv", 10, start_s=30)]
    job, _ = run_analysis(paths, tmp_path / "out")
    session = ReviewSession(job.path, job.directory)
    session.add_edit(build_edit("relabel", session.get_state().analysis.beats.sample[:3], "Q"))
    session.set_sign_off(True, "=paced")
    return tmp_path / "out"


def test_export_applies_edits_to_every_file_and_leaves_the_original(output_directory, command):
    files_before = read_files(output_directory / "a")
    assert command("export", "out", "-o", "reviewed").returncode == 0
    destination = output_directory.with_name("reviewed")
    assert load(destination / "a").beats.label_source[:4].tolist().count("reviewer") == 3
    assert (read_annotations(destination / "a" / "a.ect").symbol == "/").sum() == 3
    assert "=paced" in (destination / "a" / "report.html").read_text()
    columns = ("Q", "review_status", "edit_count", "review_comment")
    assert [[row[name] for name in columns] for row in read_cohort_rows(destination)] == [
        ["3", "reviewed", "1", "'=paced"],
        ["0", "unreviewed", "0", ""],
    ]
    assert build_reviewed_table(output_directory) == (destination / "cohort.csv").read_bytes()
    assert read_files(destination / "b") == read_files(output_directory / "b")
    assert read_files(output_directory / "a") == files_before


def test_export_works_without_the_recording_and_can_be_repeated(output_directory, tmp_path):
    export_results(output_directory, tmp_path / "reviewed")
    (tmp_path / "a.csv").unlink()
    outcome = export_results(output_directory, tmp_path / "reviewed")
    assert (outcome.count, outcome.errors) == (2, [])
    assert "recording was not found" in outcome.notices[0]
    assert "=paced" in (tmp_path / "reviewed" / "a" / "report.html").read_text()
    assert len(read_cohort_rows(tmp_path / "reviewed")) == 2


def test_damaged_result_fails_alone(output_directory, tmp_path):
    (output_directory / "a" / "beats.csv").write_text("x")
    outcome = export_results(output_directory, tmp_path / "reviewed")
    assert (outcome.count, len(outcome.errors)) == (1, 1)
    assert [row["status"] for row in read_cohort_rows(tmp_path / "reviewed")] == ["failed", "ok"]


def test_export_overwrites_no_other_results(output_directory, tmp_path):
    run_analysis([write_csv(tmp_path / "other" / "a.csv", 10, start_s=60)], tmp_path / "other-out")
    export_results(tmp_path / "other-out", tmp_path / "other-export")
    for name, message in [
        ("out", "unedited"),
        ("other-out", "no export"),
        ("other-export", "another"),
    ]:
        with pytest.raises(EctopyError, match=message):
            export_results(output_directory, tmp_path / name)
