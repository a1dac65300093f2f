"""Each recipe from its databases to a model that runs, and each evaluation to its tables."""

import json
from dataclasses import asdict

import numpy as np
import pytest
import torch
from ecgs import load_twelve_lead
from lab import toy_databases

from ectopy import EctopyError, Recording, analyze
from ectopy.core.leads import STANDARD_LEADS
from ectopy.datasets.wave_annotations import list_wave_records
from ectopy.evaluation.protocols import evaluate_model
from ectopy.evaluation.waves import build_database_tables, score_fold
from ectopy.lab import recipes
from ectopy.lab.beats.network import BeatNetwork
from ectopy.lab.checkpoint import Checkpoint, TrainingState
from ectopy.lab.run import Run
from ectopy.lab.schedule import Schedule
from ectopy.models import load_bundled_model, load_run

HALF_PRECISION_MODELS = ("anomaly", "diagnosis")

pytestmark = pytest.mark.usefixtures("use_toy_data")


# The recipes of qrs and rhythm have their own tests.
@pytest.mark.parametrize(
    "name", [name for name in recipes.RECIPES if name not in ("qrs", "rhythm")]
)
def test_run_is_used_by_analyze_and_its_onnx_agrees_with_pytorch(name, tmp_path, monkeypatch):
    networks = []
    export = Run.export_model

    def record_export(run, network, *arguments, **options):
        networks.append(network)
        return export(run, network, *arguments, **options)

    monkeypatch.setattr(Run, "export_model", record_export)
    recipes.train_model(
        name, recipes.RECIPES[name].protocols[-1], tmp_path, device="cpu", epochs=1, steps=2
    )
    model = load_run(tmp_path)
    assert len(json.loads((tmp_path / "metrics.json").read_text())["history"]) == 1
    assert model.card["command"] in (tmp_path / "report.html").read_text()

    # The inputs of a real analysis have other lengths than those that the export was traced with.
    calls, session = [], model._session
    run = session.run
    monkeypatch.setattr(session, "run", lambda _, inputs: calls.append(inputs) or run(None, inputs))
    summary = analyze(Recording(load_twelve_lead(), 1000, STANDARD_LEADS), model=tmp_path).summary
    assert summary["models"][name] == model.version
    inputs = calls[0]
    with torch.no_grad():
        expected = networks[-1](*(torch.tensor(inputs[key]) for key in model.card["inputs"]))
    tolerance = 2e-2 if name in HALF_PRECISION_MODELS else 2e-3
    expected = expected if isinstance(expected, tuple) else [expected]
    for exported, original in zip(model(**inputs), expected, strict=True):
        np.testing.assert_allclose(exported, original.numpy(), atol=tolerance, rtol=tolerance)


def test_train_command_rejects_directory_of_another_run(command):
    arguments = ["train", "anomaly", "-o", "run", "--epochs", 1, "--steps", 2]
    assert command(*arguments).returncode == 0
    assert "finished" in command(*arguments).stderr
    assert "other settings" in command(*arguments, "--seed", 1).stderr
    assert "## Detection" in command("evaluate", "run", "--protocol", "validation").stdout


def test_first_stage_is_reusable_across_protocols(tmp_path):
    def train_beats(protocol, name, **options):
        recipes.train_model("beats", protocol, tmp_path / name, epochs=1, steps=2, **options)
        return load_run(tmp_path / name).version

    train_beats("all", "whole")
    with pytest.raises(EctopyError, match="first stage"):
        train_beats("fold-1", "reused", start=tmp_path)
    assert train_beats("fold-1", "reused", start=tmp_path / "whole") == train_beats(
        "fold-1", "fold"
    )


@pytest.mark.parametrize("recipe", [["waves"], ["beats", "--protocol", "ds1"]])
def test_recipe_without_reusable_stage_rejects_start(command, recipe):
    result = command("train", *recipe, "--start", "other", "-o", "run")
    assert (result.returncode, "no first stage" in result.stderr) == (2, True)


def test_unfinished_first_stage_keeps_stored_schedule(tmp_path):
    network, schedule = BeatNetwork(), Schedule(2, 1, 1e-3)
    Run("beats", "all", tmp_path, epochs=1, steps=2).claim_directory()
    TrainingState(network, schedule.create_optimizers(network), schedule).save_checkpoint(
        tmp_path / "first-stage"
    )
    recipes.train_model("beats", "all", tmp_path, epochs=1, steps=2)
    assert len(Checkpoint.read_directory(tmp_path / "first-stage").history) == 2


def test_unfinished_run_keeps_stored_schedule(tmp_path):
    network, schedule = BeatNetwork(), Schedule(1, 2, 1e-3)
    Run("beats", "ds1", tmp_path).claim_directory()
    TrainingState(network, schedule.create_optimizers(network), schedule).save_checkpoint(tmp_path)
    recipes.train_model("beats", "ds1", tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["schedule"] == asdict(schedule)


def test_holter_evaluation_counts_every_reference_beat():
    evaluation = evaluate_model("vf", None)
    beats = evaluation.figures["tables"]["Beats"]
    assert evaluation.models["beats"] == load_bundled_model("beats").version
    assert {"VF on cudb", "Pauses and VF"} <= evaluation.figures["tables"].keys()
    assert beats["QRS"]["Se"]["counts"] == [22 * len(toy_databases.HOLTER_BEATS)] * 2
    assert beats["V"]["Se"]["counts"] == [22 * 6] * 2
    assert beats["S without mitdb/232"]["Se"]["counts"][1] == 63


def test_anomaly_evaluation_reads_published_annotations(toy_data, tmp_path, monkeypatch):
    signals = np.stack([load_twelve_lead()[::2]] * 2)
    labels = np.zeros(signals.shape, bool)
    labels[:, 2000:2100, 7] = True
    np.save(toy_data / "ptbxl/benchmark_data.npy", signals + labels)
    np.save(toy_data / "ptbxl/benchmark_label.npy", labels)
    tables = evaluate_model("anomaly", None).figures["tables"]
    assert tables["Detection"]["all"]["AUC"]["value"] == 1
    [annotated] = [row for name, row in tables["Localization"].items() if "Jiang" in name]
    assert annotated["AUC"]["value"] > 0.95


def test_wave_evaluation_scores_held_out_records_only(tmp_path):
    recipes.train_model("waves", "fold-1", tmp_path, epochs=1, steps=1)
    assert not set(list_wave_records("fold-1")) & set(
        load_run(tmp_path).card["training_records"].split()
    )
    with pytest.raises(EctopyError, match="was trained on"):
        evaluate_model(str(tmp_path), "fold-2")
    tables = build_database_tables(score_fold(load_bundled_model("waves"), "fold-1"))
    assert [row[1].value for row in tables[0].rows[:3]] == pytest.approx([1, 1, 1], abs=0.06)
