import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ecgs import EXCERPT_FS, load_excerpt, load_twelve_lead
from hypothesis import given
from hypothesis import strategies as st
from stored_results import read_files

from ectopy import EctopyError, Event, Recording, analyze, load, save
from ectopy.core.leads import STANDARD_LEADS
from ectopy.formats.annotations import read_annotations
from ectopy.storage import list_result_files, render_result_file, writing
from ectopy.storage.csv_columns import Column, write_columns

CORE_FILES = ["beats.csv", "events.csv", "report.html", "summary.json"]


@pytest.fixture(scope="module")
def holter():
    return analyze(Recording(load_excerpt(), EXCERPT_FS, "II", name="holter"))


@pytest.fixture(scope="module")
def resting():
    return analyze(Recording(load_twelve_lead(), 1000, STANDARD_LEADS, name="resting"))


@pytest.fixture(scope="module")
def blank():
    return analyze(Recording(np.zeros((5000, 12)), 500, STANDARD_LEADS))


@pytest.mark.parametrize("name", ["holter", "resting", "blank"])
def test_save_load_roundtrip(name, request, tmp_path):
    analysis = request.getfixturevalue(name)
    loaded = load(save(analysis, tmp_path / "first"))
    assert loaded.summary == analysis.summary
    for column in ("sample", "label", "model_label", "label_source"):
        assert getattr(loaded.beats, column).tolist() == getattr(analysis.beats, column).tolist()
    assert loaded.beats.probabilities == pytest.approx(analysis.beats.probabilities, abs=1e-4)
    assert [(event.reason, event.cause) for event in loaded.events] == [
        (event.reason, event.cause) for event in analysis.events
    ]
    assert loaded.waves.boundaries_s == pytest.approx(
        analysis.waves.boundaries_s, abs=1e-4, nan_ok=True
    )
    np.testing.assert_equal(vars(loaded.intervals.medians), vars(analysis.intervals.medians))
    assert loaded.resting == analysis.resting
    assert read_files(save(loaded, tmp_path / "second")) == read_files(tmp_path / "first")
    assert all(
        render_result_file(loaded, name) == (tmp_path / "first" / name).read_bytes()
        for name in list_result_files(loaded)
    )


def test_result_copied_without_hidden_files_loads_whole(resting, tmp_path):
    files = read_files(save(resting, tmp_path / "first"))
    (tmp_path / "first" / ".checksums.json").unlink()
    assert read_files(save(load(tmp_path / "first"), tmp_path / "second")) == files


def test_wave_tables_have_their_documented_columns_and_agree_with_the_summary(resting, tmp_path):
    waves, [minute] = (
        list(csv.DictReader((save(resting, tmp_path) / name).read_text().splitlines()))
        for name in ("waves.csv", "intervals.csv")
    )
    assert ",".join(waves[0]) == "sample,p_onset_s,p_offset_s,qrs_onset_s,qrs_offset_s,t_offset_s"
    assert [int(row["sample"]) for row in waves] == resting.beats.sample.tolist()
    intervals = resting.summary["intervals"]
    assert [int(minute[key]) for key in ("pr_ms", "qt_ms")] == [
        intervals["pr_ms"],
        intervals["qt_ms"],
    ]
    assert float(minute["st_V2_mv"]) == pytest.approx(intervals["st_mv"]["V2"], abs=0.005)


def test_event_cause_and_rate_roundtrip(holter, tmp_path):
    events = (Event("vt", 1.0, 9.5, 'a "quoted", reason', "nonsustained", 171.5),)
    assert load(save(replace(holter, events=events), tmp_path)).events == events


@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1, max_size=20), st.integers(0, 4))
def test_numbers_are_written_rounded_to_their_decimals(tmp_path_factory, values, decimals):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    write_columns(
        path, {"a,b": Column(np.array(values), decimals), "i": Column(np.ones(len(values)))}
    )
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["a,b", "i"]
    for value, (cell, _) in zip(values, rows, strict=True):
        if np.isnan(value):
            assert cell == ""
        else:
            assert cell == f"{float(cell):.{decimals}f}"
            assert abs(float(cell) - value) <= 0.501 * 10**-decimals


def test_beats_csv_has_no_interval_after_a_gap(tmp_path):
    samples = load_excerpt()[:10_800].copy()
    samples[3600:5400] = np.nan
    with (save(analyze(Recording(samples, EXCERPT_FS)), tmp_path) / "beats.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert ",".join(rows[0]).startswith("sample,time_s,label,p_N,p_S,p_V,p_F,p_Q,rr_ms,group,p_af")
    assert [row["rr_ms"] for row in rows].count("") == 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_wfdb_reads_the_annotation_file(holter, tmp_path):
    import wfdb

    save(holter, tmp_path)
    marks = wfdb.rdann(str(tmp_path / "holter"), "ect")
    is_beat = ~np.isin(marks.symbol, ["~", "+"])
    assert marks.fs == EXCERPT_FS
    assert marks.sample[is_beat].tolist() == holter.beats.sample.tolist()
    assert np.array(marks.symbol)[is_beat].tolist() == holter.beats.label.tolist()


def test_annotation_file_resumes_the_outer_rhythm_after_a_nested_one(holter, tmp_path):
    spans = [
        ("af", 10, 100),
        ("flutter", 10, 30),
        ("vt", 50, 55),
        ("svt", 100, 120),
        ("vf", 150, 160),
    ]
    save(replace(holter, events=tuple(Event(*span, "") for span in spans)), tmp_path)
    marks = read_annotations(tmp_path / "holter.ect")
    is_rhythm = marks.symbol == "+"
    assert dict(zip(marks.sample[is_rhythm] / EXCERPT_FS, marks.note[is_rhythm], strict=True)) == {
        10: "(AFL",
        30: "(AFIB",
        50: "(VT",
        55: "(AFIB",
        100: "(SVTA",
        120: "(N",
    }
    assert (marks.sample[np.isin(marks.symbol, ["[", "]"])] / EXCERPT_FS).tolist() == [150, 160]


def test_save_replaces_the_whole_earlier_result_and_keeps_other_files(holter, resting, tmp_path):
    expected = read_files(save(holter, tmp_path / "expected")) | {"notes.txt": b"mine"}
    directory = save(resting, tmp_path / "result")
    assert {"resting.ect", "anomaly.npy", "typical_beat.npy"} <= read_files(directory).keys()
    (directory / "notes.txt").write_text("mine")
    save(holter, directory)
    assert read_files(directory) == expected
    assert len(list(directory.iterdir())) == len(expected)


@pytest.mark.parametrize("name", [*CORE_FILES, "holter.ect", "anomaly.npy"])
def test_save_refuses_to_overwrite_another_programs_file(holter, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(EctopyError, match="not overwritten"):
        save(holter, tmp_path)
    assert read_files(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("name", [*CORE_FILES, "holter.ect", "resting.ect", "anomaly.npy"])
def test_changed_or_colliding_file_is_backed_up(holter, resting, tmp_path, caplog, name):
    with (save(holter, tmp_path) / name).open("ab") as file:
        file.write(b" \n")
    changed_content = (tmp_path / name).read_bytes()
    save(resting, tmp_path)
    assert (tmp_path / "backup-1" / name).read_bytes() == changed_content
    assert "backup-1" in caplog.text
    assert load(tmp_path).summary == resting.summary


def test_users_file_with_a_result_name_is_neither_deleted_nor_loaded(holter, tmp_path):
    (save(holter, tmp_path) / "anomaly.npy").write_text("mine")
    assert load(save(holter, tmp_path)).anomaly is None
    assert (tmp_path / "anomaly.npy").read_text() == "mine"


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_interrupted_save_changes_nothing(holter, resting, tmp_path, monkeypatch, error):
    files_before = read_files(save(resting, tmp_path / "old"))

    def raise_error(*_):
        raise error

    monkeypatch.setattr(writing, "write_annotation_file", raise_error)
    for name in ("old", "new"):
        with pytest.raises((KeyboardInterrupt, EctopyError)):
            save(holter, tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert read_files(tmp_path / "old") == files_before


KILLED_SAVE = """
import os, pathlib, sys, ectopy
analysis, moved_paths, replace = ectopy.load(sys.argv[1]), [], pathlib.Path.replace
def replace_or_exit(path, target):
    moved_paths.append(path)
    return replace(path, target) if len(moved_paths) < 3 else os._exit(9)
pathlib.Path.replace = replace_or_exit
ectopy.save(analysis, sys.argv[2])
"""


def test_save_killed_while_moving_files_is_completed_at_load(holter, resting, tmp_path):
    new, old = save(holter, tmp_path / "new"), save(resting, tmp_path / "old")
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, new, old]).returncode == 9
    assert load(old).summary == holter.summary
    assert read_files(old) == read_files(new)


def test_recording_name_cannot_escape_the_directory(holter, tmp_path):
    save(holter.replace_metadata(name="../../up"), tmp_path / "a" / "b")
    assert [path.parent for path in tmp_path.rglob("*.ect")] == [Path(tmp_path, "a", "b")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("summary.json", "", "no saved analysis"),
        ("summary.json", json.dumps({"format_version": 99, "ectopy": "9", "name": ""}), "Upgrade"),
        ("beats.csv", "sample;time_s\n1;0,5\n", "was changed"),
        ("beats.csv", "", "was changed"),
        ("events.csv", "kind,start_s\naf,x\n", "was changed"),
    ],
)
def test_damaged_or_later_result_raises_a_clear_error(holter, tmp_path, name, content, message):
    (save(holter, tmp_path) / name).write_text(content)
    with pytest.raises(EctopyError, match=message):
        load(tmp_path)
