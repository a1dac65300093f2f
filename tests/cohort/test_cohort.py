import csv
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import zipfile

import pytest
from ecgs import draw_beat_times, synthesize_ecg, write_csv
from stored_results import read_cohort_rows, read_files, run_analysis

from ectopy import EctopyError, Limits, load
from ectopy.cohort import Options, analyze_files, jobs
from ectopy.cohort.executors import limit_worker_count
from ectopy.formats import find_recordings


def test_inputs_with_one_stem_get_distinct_directories_across_runs(tmp_path):
    names = ["a/ecg.csv", "b/ECG.csv", "c/ecg.txt"]
    paths = [write_csv(tmp_path / name, 10 + n) for n, name in enumerate(names)]
    output_directory = tmp_path / "out"
    run_analysis(paths[:2], output_directory)
    run_analysis(paths[2:], output_directory)
    run_analysis(paths[::-1], output_directory)
    assert [row["folder"] for row in read_cohort_rows(output_directory)] == [
        "ecg",
        "ECG-2",
        "ecg-3",
    ]
    assert [
        load(output_directory / row["folder"]).summary["duration_s"]
        for row in read_cohort_rows(output_directory)
    ] == [10, 11, 12]


@pytest.mark.parametrize("start", "=+-@")
def test_formula_prefixes_are_escaped(tmp_path, monkeypatch, start):
    monkeypatch.chdir(tmp_path)
    path = write_csv(tmp_path / f"{start}1+1.csv", name=f"{start}ECG").relative_to(tmp_path)
    run_analysis([path], tmp_path / "out")
    run_analysis([write_csv(tmp_path / "other.csv")], tmp_path / "out")
    row = read_cohort_rows(tmp_path / "out")[0]
    assert (row["file"], row["folder"]) == (f"'{start}1+1.csv", f"'{start}1+1")
    assert not any(cell.startswith(start) for cell in row.values())


def test_non_utf8_file_name_is_sanitized(tmp_path):
    [job] = run_analysis([write_csv(tmp_path / os.fsdecode(b"m\xfcller.csv"))], tmp_path / "out")
    assert load(job.directory).summary["name"] == "m\ufffdller"


def test_unrelated_cohort_csv_is_not_overwritten(tmp_path):
    (tmp_path / "cohort.csv").write_text("patient,age\n")
    with pytest.raises(EctopyError, match="not overwritten"):
        run_analysis([write_csv(tmp_path / "a.csv")], tmp_path)
    assert (tmp_path / "cohort.csv").read_text() == "patient,age\n"


def test_users_columns_and_rows_survive_a_rerun(tmp_path):
    path = write_csv(tmp_path / "a.csv", 10)
    run_analysis([path], tmp_path)
    [row] = read_cohort_rows(tmp_path)
    note_row = dict.fromkeys(row, "") | {"file": "checked on Monday", "arm": ""}
    with (tmp_path / "cohort.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([[*row, "arm"], [*row.values(), "007"], note_row.values()])
    run_analysis([write_csv(path, 11)], tmp_path)
    new_row, new_note_row = read_cohort_rows(tmp_path)
    assert (new_row["duration_s"], new_row["arm"], new_note_row) == ("11.0", "007", note_row)


def test_apple_health_export_has_a_row_with_date_and_classification_for_each_ecg(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for day, classification in [(11, "Sinus Rhythm"), (12, "Inconclusive")]:
            lines = ["Name,PRIVATE-NAME", f"Recorded Date,2024-01-{day} 08:00:00 +0100"]
            lines += [
                f"Classification,{classification}",
                'Device,"Watch6,2"',
                "Sample Rate,250 hertz",
            ]
            microvolts = 1000 * synthesize_ecg(draw_beat_times(37, seed=day))
            lines += ["Lead,Lead I", "Unit,µV", "", *(f"{value:.1f}" for value in microvolts)]
            archive.writestr(f"health/electrocardiograms/ecg_{day}.csv", "\n".join(lines))
    run_analysis(find_recordings([tmp_path / "export.zip"]), tmp_path / "out")
    rows = read_cohort_rows(tmp_path / "out")
    assert [(row["folder"], row["date"], row["device_classification"]) for row in rows] == [
        ("ecg_11", "2024-01-11T08:00:00", "Sinus Rhythm"),
        ("ecg_12", "2024-01-12T08:00:00", "Inconclusive"),
    ]
    assert (rows[0]["rhythm"], rows[0]["strip_class"]) == ("sinus rhythm", "normal")
    assert 120 < float(rows[0]["pr_ms"]) < 220
    assert not any(b"PRIVATE" in path.read_bytes() for path in tmp_path.glob("out/**/*.*"))


def test_rows_of_earlier_runs_are_rewritten_unchanged(tmp_path):
    run_analysis([write_csv(tmp_path / "a.csv", 10)], tmp_path)
    content = (tmp_path / "cohort.csv").read_bytes()
    run_analysis([tmp_path / "missing.csv"], tmp_path)
    assert (tmp_path / "cohort.csv").read_bytes().startswith(content)


def test_second_run_on_one_output_directory_waits_for_the_first(tmp_path):
    paths = [write_csv(tmp_path / name / "a.csv", 10, 30 * n) for n, name in enumerate("xyz")]
    first_run = analyze_files(paths[:2], tmp_path / "out", Options())
    next(first_run)
    is_waiting = threading.Event()
    second_run = analyze_files(paths[2:], tmp_path / "out", Options(), on_wait=is_waiting.set)
    thread = threading.Thread(target=list, args=[second_run])
    thread.start()
    assert is_waiting.wait(60)
    list(first_run)
    thread.join()
    assert [row["folder"] for row in read_cohort_rows(tmp_path / "out")] == ["a", "a-2", "a-3"]


def test_input_replaced_during_its_analysis_fails(tmp_path, monkeypatch):
    path, real_analyze = write_csv(tmp_path / "a.csv", 10), jobs.analyze

    def analyze_and_replace_input(*arguments, **options):
        analysis = real_analyze(*arguments, **options)
        write_csv(path, 11)
        return analysis

    monkeypatch.setattr(jobs, "analyze", analyze_and_replace_input)
    assert "changed during its analysis" in run_analysis([path], tmp_path / "out")[0].error
    assert not (tmp_path / "out" / "a").exists()


@pytest.mark.parametrize(("platform", "expected_count"), [("win32", 61), ("linux", 128)])
def test_worker_count_is_capped_on_windows(monkeypatch, platform, expected_count):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        worker_count = limit_worker_count(128)
    assert worker_count == expected_count


def test_unexpected_exception_fails_one_input_only(tmp_path, monkeypatch):
    real_read = jobs.read_cropped_recording
    monkeypatch.setattr(
        jobs,
        "read_cropped_recording",
        lambda path, *options: 1 / 0 if path.stem == "a" else real_read(path, *options),
    )
    run_analysis([write_csv(tmp_path / f"{name}.csv") for name in "ab"], tmp_path / "out")
    assert [row["status"] for row in read_cohort_rows(tmp_path / "out")] == ["failed", "ok"]


def test_interrupted_run_lists_finished_inputs(tmp_path):
    paths = [write_csv(tmp_path / f"{name}.csv") for name in "abc"]
    finished_jobs = analyze_files(paths, tmp_path / "out", Options())
    next(finished_jobs)
    finished_jobs.close()
    assert [row["folder"] for row in read_cohort_rows(tmp_path / "out")] == ["a"]


def test_process_pool_matches_serial_run_after_a_worker_is_killed(tmp_path):
    paths = [write_csv(tmp_path / f"{n}.csv", start_s=20 * n) for n in range(6)]
    run_analysis(paths, tmp_path / "serial")
    finished_jobs = analyze_files(paths, tmp_path / "workers", Options(), jobs=2)
    next(finished_jobs)
    multiprocessing.active_children()[0].kill()
    assert len(list(finished_jobs)) == 5
    assert read_cohort_rows(tmp_path / "workers") == read_cohort_rows(tmp_path / "serial")


def test_rerun_skips_only_complete_unchanged_results(tmp_path):
    paths, output_directory = (
        [write_csv(tmp_path / f"{name}.csv") for name in "abc"],
        tmp_path / "out",
    )
    run_analysis(paths, output_directory)
    first = read_cohort_rows(output_directory)
    write_csv(paths[1], 21)
    (output_directory / "c" / "report.html").unlink()
    assert [job.skipped for job in run_analysis(paths, output_directory)] == [True, False, False]
    assert read_cohort_rows(output_directory)[::2] == first[::2]
    for options in ({"force": True}, {"limits": Limits(pause_s=2)}, {"fs": 350.0}):
        assert not run_analysis(paths[:1], output_directory, **options)[0].skipped


def test_changed_wfdb_signal_file_is_analysed_again(tmp_path):
    (tmp_path / "a.hea").write_text("a 1 360\nb.dat 16 200 12 0 0 0 0 II\n")
    for size in (8000, 9000):
        (tmp_path / "b.dat").write_bytes(bytes(size))
        assert not run_analysis([tmp_path / "a.hea"], tmp_path / "out")[0].skipped


def test_failed_rerun_keeps_and_reports_the_earlier_result(tmp_path):
    path = write_csv(tmp_path / "a.csv")
    run_analysis([path], tmp_path / "out")
    path.write_text("")
    assert "earlier run's" in run_analysis([path], tmp_path / "out")[0].error
    assert load(tmp_path / "out" / "a").summary["duration_s"] == 20


def test_timed_out_input_fails_alone_and_never_saves(tmp_path, monkeypatch):
    real_read, released, stalled_threads = jobs.read_cropped_recording, threading.Event(), []

    def read_or_block(path, *options):
        if path.stem == "a":
            stalled_threads.append(threading.current_thread())
            released.wait()
        return real_read(path, *options)

    monkeypatch.setattr(jobs, "read_cropped_recording", read_or_block)
    run_analysis(
        [write_csv(tmp_path / f"{name}.csv") for name in "ab"], tmp_path / "out", timeout_s=6
    )
    released.set()
    stalled_threads[0].join()
    assert [
        (row["status"], "no progress" in row["error"]) for row in read_cohort_rows(tmp_path / "out")
    ] == [
        ("failed", True),
        ("ok", False),
    ]
    assert not (tmp_path / "out" / "a").exists()


def test_dask_cluster_matches_serial_run_after_a_worker_is_killed(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")  # differs from the workers' working directory
    paths = [write_csv(tmp_path / "work" / f"{n}.csv", 60, 20 * n) for n in range(10)]
    paths = [path.relative_to(tmp_path / "work") for path in paths]
    scheduler_file, log = tmp_path / "scheduler.json", tmp_path / "dask.log"

    def start_dask(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            *local,
            "--scheduler-file",
            scheduler_file,
        ]
        with log.open("a") as file:
            return subprocess.Popen(command, cwd=tmp_path, stdout=file, stderr=file)

    cluster = [start_dask("scheduler", "--port", "0")]
    cluster += [start_dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        deadline = time.monotonic() + 120
        while log.read_text().count("Registered to") < 2:
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        address = json.loads(scheduler_file.read_text())["address"]
        finished_jobs = analyze_files(paths, tmp_path / "cluster", Options(), scheduler=address)
        next(finished_jobs)
        cluster[1].kill()
        assert len(list(finished_jobs)) == 9
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    run_analysis(paths, tmp_path / "serial")
    assert read_cohort_rows(tmp_path / "cluster") == read_cohort_rows(tmp_path / "serial")
    for directory in (tmp_path / "serial").glob("*/"):
        assert read_files(tmp_path / "cluster" / directory.name) == read_files(directory)
