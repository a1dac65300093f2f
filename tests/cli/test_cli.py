import csv
import gzip
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from ecgs import draw_beat_times, load_excerpt, synthesize_ecg, write_csv
from stored_results import read_cohort_rows

from ectopy import analyze, load


def test_demo_analyses_and_credits_both_recordings(command, tmp_path):
    completed = command("demo")
    assert (completed.returncode, completed.stdout) == (0, "")
    assert "were trained on this record" in completed.stderr
    assert load(tmp_path / "ectopy-demo/holter").beats.counts()["V"] > 80
    assert load(tmp_path / "ectopy-demo/12-lead").anomaly.abnormal is False
    assert command("demo").returncode == 0


def test_bad_inputs_print_one_error_each_and_others_continue(command, tmp_path):
    (tmp_path / "empty.edf").touch()
    (tmp_path / "prices.csv").write_text("item,price\napple,1\npear,2\n")
    np.savetxt(tmp_path / "rateless.csv", load_excerpt()[:5000], "%.3f")
    write_csv(tmp_path / "good.csv")
    bad = ["missing.hea", "empty.edf", "prices.csv", "rateless.csv"]
    completed = command("analyze", *bad, "good.csv", "-o", "out", "--json")
    errors = [line for line in completed.stderr.splitlines() if line.startswith("error: ")]
    assert completed.returncode == 1
    assert [line.split(": ")[1] for line in errors] == bad
    assert "--fs" in errors[-1]
    assert json.loads(completed.stdout)[-1]["summary"] == load(tmp_path / "out/good").summary
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["cohort.csv", "good"]


def test_directory_run_accounts_for_every_possible_recording(command, tmp_path):
    study = write_csv(tmp_path / "study" / "records.csv", 10).parent
    (study / "notes.txt").write_text("Visit notes, in prose.")
    (study / "b.csv.gz").write_bytes(gzip.compress(write_csv(tmp_path / "b.csv", 11).read_bytes()))
    with zipfile.ZipFile(study / "visits.zip", "w") as archive:
        for duration_s in (12, 13):
            archive.write(write_csv(tmp_path / "c.csv", duration_s), f"{duration_s}/c.csv")
    assert "skipped: study/notes.txt: " in command("analyze", "study", "-o", "out").stderr
    assert {row["folder"]: row["duration_s"] for row in read_cohort_rows(tmp_path / "out")} == {
        "b": "11.0",
        "records": "10.0",
        "c": "12.0",
        "c-2": "13.0",
    }
    study.rename(tmp_path / "moved")
    assert "not analysed again: 4" in command("analyze", "moved", "-o", "out").stderr


def test_truncated_file_is_analysed_with_a_note(command, tmp_path):
    np.rint(200 * load_excerpt()[:7200]).astype("<i2").tofile(tmp_path / "cut.dat")
    (tmp_path / "cut.hea").write_text("cut 1 360 650000\ncut.dat 16 200 12 0 0 0 0 II\n")
    completed = command("analyze", "cut")
    summary = load(tmp_path / "ectopy-results/cut").summary
    assert (completed.returncode, summary["duration_s"]) == (0, 20)
    assert f"Note: {summary['assumptions'][0]}" in completed.stderr


def test_options_reach_the_reader_and_the_findings(command, tmp_path):
    np.savetxt(tmp_path / "bare.txt", 1000 * load_excerpt()[:20000], "%d")
    options = ["--fs", 360, "--leads", "II", "--unit", "uV", "--limit", "tachycardia_bpm=150"]
    [result] = json.loads(command("analyze", "bare.txt", *options, "--json").stdout)
    summary = result["summary"]
    assert (summary["fs"], summary["leads"], summary["calibrated"]) == (360, ["II"], True)
    assert (summary["limits"]["tachycardia_bpm"], summary["events"]["tachycardia"]) == (150, 0)


def test_start_and_stop_keep_the_times_of_the_whole_recording(command, tmp_path):
    whole_s = analyze(write_csv(tmp_path / "a.csv", 40)).beats.time_s
    command("analyze", "a.csv", "--start", 10, "--stop", 30, "-o", "out")
    analysis = load(tmp_path / "out/a")
    assert (analysis.summary["start_s"], analysis.summary["duration_s"]) == (10, 20)
    time_s = analysis.beats.time_s
    assert time_s[(time_s > 11) & (time_s < 29)] == pytest.approx(
        whole_s[(whole_s > 11) & (whole_s < 29)], abs=0.01
    )


def test_waves_of_over_an_hour_are_written_on_request(command, tmp_path):
    samples = np.full(3660 * 250, np.nan, np.float32)
    ecg = synthesize_ecg(draw_beat_times(50)).ravel()
    samples[: len(ecg)] = ecg
    np.save(tmp_path / "a.npy", samples)
    command("analyze", "a.npy", "--fs", 250, "-o", "out")
    assert load(tmp_path / "out/a").waves is None
    command("analyze", "a.npy", "--fs", 250, "-o", "out", "--waves")
    assert len(load(tmp_path / "out/a").waves.sample) == 50


def test_hrv_of_a_recording_equals_hrv_of_its_result(command, tmp_path):
    np.savetxt(tmp_path / "a.txt", synthesize_ecg(draw_beat_times(160)), "%.3f")
    command("analyze", "a.txt", "--fs", 250, "-o", "out")
    rows = list(
        csv.DictReader(command("hrv", "a.txt", "--fs", 250, "--window", 60).stdout.splitlines())
    )
    [row] = json.loads(command("hrv", "out/a", "--span", "60:120", "--json").stdout)
    assert [float(row["start_s"]) for row in rows] == [0, 60, 120]
    expected_ms = 1000 * np.diff(draw_beat_times(160)[75:150], 2).std()
    assert float(rows[1]["rmssd_ms"]) == pytest.approx(expected_ms, abs=1)
    assert row["rmssd_ms"] == pytest.approx(float(rows[1]["rmssd_ms"]), abs=0.1)


def test_hrv_of_an_rr_interval_file(command, tmp_path):
    np.savetxt(tmp_path / "rr.txt", np.tile([790, 810], 100), "%d")
    [row] = json.loads(command("hrv", "rr.txt", "--json").stdout)
    assert (row["mean_nn_ms"], row["rmssd_ms"]) == pytest.approx((800, 20), abs=0.1)
    assert "ectopy hrv" in command("analyze", "rr.txt").stderr


def test_info_prints_inferred_values_and_writes_nothing(command, tmp_path):
    write_csv(tmp_path / "a.csv")
    assert "timestamps give a sampling rate of 360 Hz" in command("info", "a.csv").stdout
    completed = command("info", "a.csv", "b.csv", "--json")
    assert [row.get("fs") for row in json.loads(completed.stdout)] == [360, None]
    assert (completed.returncode, [path.name for path in tmp_path.iterdir()]) == (1, ["a.csv"])


def test_beats_csv_scores_perfectly_against_its_annotation_file(command, tmp_path):
    command("analyze", write_csv(tmp_path / "a.csv", 60), "-o", "out")
    completed = command("score", "out/a/a.ect", "out/a/beats.csv", "--whole", "--json")
    assert json.loads(completed.stdout)["tables"]["Beats"]["V"]["F1"]["value"] == 1


@pytest.mark.parametrize(
    ("arguments", "exit_status", "message"),
    [
        ("analyze", 2, "PATH"),
        ("analyze a.csv --limit pause=2", 2, "pause_s"),
        ("analyze a.csv --limit pause_s=0", 2, "from 1 to 60"),
        ("analyze a.csv --model .", 1, "not a finished training run"),
        ("analyze a.csv --start 5 --stop 5", 2, "not after the start"),
        ("analyze a.csv --start 5", 1, "a.csv: "),
        ("hrv a.csv --span 5-9", 2, "START:STOP"),
        ("export . -o reviewed", 1, "holds no result"),
        ("analyze a.csv -o a.csv", 1, "Choose another directory"),
        ("train lstm -o run", 2, "qrs, rhythm, beats"),
        ("train qrs -o .", 1, "holds other files"),
        ("evaluate nowhere", 1, "anomaly, beats"),
        ("evaluate beats --protocol validation", 1, "was trained on"),
    ],
)
def test_usage_errors_name_their_cause(command, tmp_path, arguments, exit_status, message):
    write_csv(tmp_path / "a.csv", 2)
    completed = command(*arguments.split())
    assert completed.returncode == exit_status
    assert message in completed.stderr


@pytest.mark.parametrize(
    ("arguments", "forbidden_modules"),
    [("--help", {"numpy"}), ("demo", {"torch", "scipy", "pandas", "wfdb", "polars", "sleepecg"})],
)
def test_heavy_modules_are_not_imported(tmp_path, arguments, forbidden_modules):
    process = [sys.executable, "-X", "importtime", "-m", "ectopy", arguments]
    log = subprocess.run(process, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & forbidden_modules
