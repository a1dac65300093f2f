import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from ecgs import EXCERPT_FS, load_excerpt
from hypothesis import given
from hypothesis import strategies as st

from ectopy import EctopyError, Recording, analyze
from ectopy.beats.single import classify_rows, cut_rows, describe_format_mismatch
from ectopy.datasets import beat_splits
from ectopy.datasets.databases import DS2
from ectopy.evaluation.class_metrics import Scores
from ectopy.evaluation.protocols import evaluate_model
from ectopy.formats.beat_rows import read_beat_rows
from ectopy.lab import recipes
from ectopy.lab.single import gradcheck, train_module
from ectopy.models import load_bundled_model

toy = pytest.mark.usefixtures("use_toy_data")


@toy
@pytest.mark.parametrize("protocol", beat_splits.PROTOCOLS)
def test_splits_share_no_beat_and_patient_splits_no_patient(protocol):
    split = beat_splits.load_split(protocol)
    parts = (split.training, split.validation, split.test)
    assert len(np.unique(np.concatenate([part.rows for part in parts]), axis=0)) == sum(
        map(len, parts)
    )
    shared = set(split.training.patient) & set(split.test.patient)
    assert bool(shared) != split.by_patient == ("unseen" in split.source)
    assert not split.by_patient or set(split.test.patient) == set(DS2)
    assert describe_format_mismatch(split.kind, split.test.rows) is None


@pytest.mark.parametrize(
    ("protocol", "total", "test"),
    [("kaggle", 109_446, 21_890), ("window187", 109_466, 21_892), ("window240", 96_000, 19_200)],
)
def test_the_real_protocols_have_the_published_sizes(database, protocol, total, test):
    database("mitdb")
    split = beat_splits.load_split(protocol)
    assert (len(split.training) + len(split.validation), len(split.test)) == (total - test, test)


def test_rebuilt_rows_resemble_kaggle_rows_and_are_classified(database):
    database("mitdb")
    real = read_beat_rows(database("kaggle_heartbeat") / "mitbih_test_part.csv", 187)
    ours = beat_splits.load_split("kaggle").test
    described = []
    for rows in (real.values[real.label == 0], ours.rows[ours.label == 0]):
        lengths = 187 - (rows[:, ::-1] != 0).argmax(axis=1)
        described.append([np.median(lengths) / 187, np.mean(rows.max(axis=1) == 1), rows.mean()])
    assert described[0] == pytest.approx(described[1], abs=0.03)
    for name, floor in (("mlp", 0.75), ("resnet", 0.85)):
        assert (
            np.mean(
                classify_rows(load_bundled_model(name), real.values).argmax(axis=1) == real.label
            )
            > floor
        )


def test_kaggle_files_are_read_if_present(tmp_path, monkeypatch):
    monkeypatch.setenv("ECTOPY_DATA", str(tmp_path))
    (tmp_path / "kaggle_heartbeat").mkdir()
    for name, count in zip(beat_splits.KAGGLE_FILES, (50, 7), strict=True):
        rows = np.random.default_rng(0).random((count, 187))
        np.savetxt(tmp_path / name, np.c_[rows, np.arange(count) % 5], delimiter=",")
    split = beat_splits.load_split("kaggle")
    assert [len(split.training), len(split.validation), len(split.test)] == [45, 5, 7]
    assert "rebuilt" not in split.source


@given(st.integers(0, 99), st.integers(2, 5))
def test_figures_follow_their_definitions_and_an_absent_class_is_undefined(seed, n_classes):
    rng = np.random.default_rng(seed)
    label = np.r_[np.arange(n_classes), rng.integers(n_classes, size=60)]
    probabilities = rng.dirichlet(np.ones(5), len(label))
    called = probabilities.argmax(axis=1)
    scores = Scores(label, probabilities, np.full(len(label), ""))
    recalls = [np.mean(called[label == k] == k) for k in range(n_classes)]
    f1 = [
        2 * np.sum((called == k) & (label == k)) / np.sum([called == k, label == k])
        for k in range(n_classes)
    ]
    expected = [
        np.mean(called == label),
        np.mean(recalls),
        np.mean(f1),
        np.mean(np.take(f1, label)),
    ]
    names = ("accuracy", "balanced_accuracy", "macro_f1", "weighted_f1")
    assert [scores.headlines[name].value for name in names] == pytest.approx(expected)
    absent = scores.build_tables("")[1].rows[n_classes:]
    assert {str(cell) for row in absent for cell in row[3:]} <= {"undefined"}


@toy
@pytest.mark.parametrize(("name", "variant"), [("abcnn", None), ("mlp", "weighted")])
def test_run_writes_report_and_metrics(tmp_path, name, variant):
    recipes.train_model(
        name, recipes.RECIPES[name].protocols[0], tmp_path, epochs=2, variant=variant
    )
    report, metrics = (
        (tmp_path / "report.html").read_text(),
        json.loads((tmp_path / "metrics.json").read_text()),
    )
    for words in ("split by beat", "always answering N", "ROC curves", "undefined", "V 1: called"):
        assert words in report
    assert ("Learning rates" in report, "attention" in report) == (name == "mlp", name == "abcnn")
    overall = evaluate_model(str(tmp_path), None).figures["tables"]["Overall"]
    assert overall["macro AUC"]["value"]["value"] == metrics["macro_auc"]


def test_custom_network_trains_on_user_records_and_analyzes(toy_data, tmp_path):
    shutil.copytree(toy_data / "svdb", tmp_path / "mine")
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(187, 32), torch.nn.ReLU(), torch.nn.Linear(32, 5))
    metrics = train_module(network, "window187-patients", tmp_path / "run", data=tmp_path / "mine")
    assert metrics["accuracy"] > 0.95
    assert "custom" in analyze(tmp_path / "mine/801.hea", model=tmp_path / "run").summary["models"]
    with pytest.raises(EctopyError, match="finished"):
        train_module(network, "window187-patients", tmp_path / "run", data=tmp_path / "mine")


@toy
def test_user_predictions_are_scored(command, tmp_path):
    assert command("data", "export", "kaggle", "-o", "rows").returncode == 0
    label = read_beat_rows(tmp_path / "rows/test.csv", 187).label
    (tmp_path / "letters.csv").write_text("\n".join(["label", *("NSVFQ"[k] for k in label)]))
    np.savetxt(
        tmp_path / "always_n.csv", np.tile([0.6, 0.1, 0.1, 0.1, 0.1], (len(label), 1)), "%g", ","
    )
    for name, accuracy in (("letters.csv", 1), ("always_n.csv", np.mean(label == 0))):
        overall = evaluate_model(str(tmp_path / name), "kaggle").figures["tables"]["Overall"]
        assert overall["accuracy"]["value"]["value"] == accuracy
    with pytest.raises(EctopyError, match="test beats"):
        evaluate_model(str(tmp_path / "letters.csv"), "kaggle-patients")


def test_predict_labels_rows_and_refuses_those_of_the_other_kind(command, tmp_path):
    recording = Recording(load_excerpt(), EXCERPT_FS)
    beats = analyze(recording).beats
    for kind in ("kaggle", "window187"):
        np.savetxt(tmp_path / f"{kind}.csv", cut_rows(kind, recording, beats.time_s), "%.5f", ",")
    rows = json.loads(command("predict", "resnet", "kaggle.csv", "--json").stdout)
    assert np.mean([row["label"] for row in rows] == beats.label) > 0.85
    done = command("predict", "mlp", "window187.csv")
    assert (done.returncode, done.stdout) == (1, "")
    assert "takes `kaggle` rows" in done.stderr


def test_gradcheck_passes_and_can_fail(command, monkeypatch):
    assert command("gradcheck").stdout.count("differs by") == 6
    assert max(gradcheck.compute_gradient_errors().values()) < gradcheck.TOLERANCE
    monkeypatch.setattr(torch.Tensor, "relu", torch.Tensor.tanh)
    assert max(gradcheck.compute_gradient_errors().values()) > 0.01


def test_a_run_of_the_released_format_is_used_and_resumed(toy_data, tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "stored/run-1", tmp_path / "run")
    history = json.loads((run / "metrics.json").read_text())["history"]
    assert "custom" in analyze(toy_data / "svdb/801", model=run).summary["models"]
    (run / "metrics.json").unlink()
    metrics = train_module(
        torch.nn.Linear(187, 5), "window187", run, data=toy_data / "svdb", epochs=2
    )
    assert metrics["history"] == history
