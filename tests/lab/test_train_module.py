import json

import numpy as np
import pytest
import torch
from torch import nn

from ectopy import EctopyError
from ectopy.datasets.beat_splits import load_split
from ectopy.lab.single import train_module
from ectopy.models import load_run


@pytest.fixture
def train_network(toy_data, tmp_path):
    def train(network=None, **options):
        torch.manual_seed(0)
        network = network or nn.Linear(187, 5)
        options = {"epochs": 1} | options
        return train_module(
            network, "window187", tmp_path / "run", data=toy_data / "svdb", **options
        )

    return train


def build_pooled_network(size):
    layers = [nn.Unflatten(1, (1, 187)), nn.AdaptiveAvgPool1d(size), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(size, 5))


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (nn.Linear(100, 5), {}, r"fails on the protocol's rows.*\(batch, 187\)"),
        (nn.Linear(187, 3), {}, r"returns \(\d+, 3\)"),
        (build_pooled_network(8), {}, "cannot be exported to ONNX"),
        (None, {"class_weights": [1, 2]}, "five non-negative"),
        (None, {"loss": nn.CrossEntropyLoss(), "class_weights": [1] * 5}, "a loss a beat"),
        (None, {"epochs": 0}, "at least 1"),
    ],
)
def test_invalid_input_is_rejected_before_training(
    train_network, tmp_path, network, options, message
):
    with pytest.raises(EctopyError, match=message):
        train_network(network, **options)
    assert not (tmp_path / "run").exists()


def test_class_weights_scale_each_beat_by_its_class(train_network, toy_data):
    weights = np.array([1, 10, 100, 0, 0])
    metrics = train_network(loss=lambda logits, label: 1 + 0 * logits[:, 0], class_weights=weights)
    label = load_split("window187", toy_data / "svdb").validation.label
    assert metrics["history"][0]["validation_loss"] == pytest.approx(weights[label].mean())


def test_custom_loss_is_minimized(train_network):
    metrics = train_network(loss=lambda logits, label: 7 + 0 * logits.sum())
    assert metrics["history"][0]["loss"] == pytest.approx(7)


def test_finished_run_is_extended_by_more_epochs(train_network, tmp_path):
    first = train_network()["history"]
    with pytest.raises(EctopyError, match="Raise epochs"):
        train_network()
    with pytest.raises(EctopyError, match="another network"):
        train_network(build_pooled_network(17), epochs=3)
    with pytest.raises(EctopyError, match="other settings"):
        train_network(epochs=3, batch_size=7)
    assert load_run(tmp_path / "run").task == "single_beat"
    extended = train_network(epochs=3)["history"]
    assert (extended[:1], len(extended)) == (first, 3)


def test_recorded_command_reproduces_run(train_network, toy_data, tmp_path, monkeypatch):
    import ectopy

    metrics = train_network(class_weights=np.array([1, 2, 1, 1, 1]))
    command = json.loads((tmp_path / "run/custom.json").read_text())["command"]
    monkeypatch.chdir(toy_data)
    torch.manual_seed(0)
    names = {"ectopy": ectopy, "network": nn.Linear(187, 5), "RUN": tmp_path / "again"}
    assert eval(command, names)["macro_auc"] == metrics["macro_auc"]
