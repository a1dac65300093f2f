from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from ectopy import EctopyError
from ectopy.lab import checkpoint
from ectopy.lab.loop import choose_device, fit_network
from ectopy.lab.schedule import Schedule

SCHEDULE = Schedule(epochs=4, steps_per_epoch=30, learning_rate=0.05)


class LinearTask:
    """y = 3 x, which may be interrupted at the end of an epoch."""

    def __init__(self, epochs_allowed=99):
        self.epochs_allowed = epochs_allowed

    def iterate_batches(self, rng):
        while True:
            yield {"x": rng.normal(size=(16, 1)).astype(np.float32)}

    def compute_loss(self, network, batch):
        return (network(batch["x"]) - 3 * batch["x"]).square().mean()

    def compute_validation_metrics(self, network, device):
        self.epochs_allowed -= 1
        if self.epochs_allowed < 0:
            raise KeyboardInterrupt
        return {"at_one": network(torch.ones(1, 1)).item()}


def build_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(1, 16), nn.Linear(16, 16), nn.Dropout(0.1), nn.Linear(16, 1))


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_resumed_run_equals_uninterrupted_run(tmp_path, optimizer):
    schedule = replace(SCHEDULE, optimizer=optimizer)
    uninterrupted = fit_network(
        build_network(), LinearTask(), schedule, tmp_path / "uninterrupted", "cpu"
    )
    with pytest.raises(KeyboardInterrupt):
        fit_network(build_network(), LinearTask(2), schedule, tmp_path / "interrupted", "cpu")
    resumed = fit_network(build_network(), LinearTask(2), schedule, tmp_path / "interrupted", "cpu")
    assert [epoch["at_one"] for epoch in resumed] == [epoch["at_one"] for epoch in uninterrupted]
    assert resumed[-1]["at_one"] == pytest.approx(3, abs=0.2)


def test_checkpoint_of_another_network_is_rejected(tmp_path):
    fit_network(build_network(), LinearTask(), Schedule(1, 1, 0.1), tmp_path, "cpu")
    with pytest.raises(EctopyError, match="another network"):
        fit_network(nn.Linear(1, 1), LinearTask(), SCHEDULE, tmp_path, "cpu")


def test_checkpoint_of_later_format_is_rejected(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "CHECKPOINT_VERSION", "99")
        fit_network(build_network(), LinearTask(), Schedule(1, 1, 0.1), tmp_path, "cpu")
    with pytest.raises(EctopyError, match="format version 99"):
        fit_network(build_network(), LinearTask(), SCHEDULE, tmp_path, "cpu")


def test_resumed_run_keeps_stored_schedule(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit_network(build_network(), LinearTask(1), SCHEDULE, tmp_path, "cpu")
    history = fit_network(
        build_network(), LinearTask(), replace(SCHEDULE, epochs=9), tmp_path, "cpu"
    )
    assert len(history) == SCHEDULE.epochs


def test_unknown_device_error_lists_choices():
    with pytest.raises(EctopyError, match="auto, cpu"):
        choose_device("abacus")


def test_plateau_halves_learning_rate_and_early_stopping_restores_best_epoch(tmp_path):
    class Worsening(LinearTask):
        def compute_validation_metrics(self, network, device):
            figures = super().compute_validation_metrics(network, device)
            return figures | {"validation_loss": abs(self.epochs_allowed - 97)}

    schedule = Schedule(99, 2, 0.05, optimizer="adam", decay="plateau", patience=15)
    trained = build_network()
    history = fit_network(trained, Worsening(), schedule, tmp_path, "cpu")
    assert len(history) == 2 + 15
    assert trained(torch.ones(1, 1)).item() == history[1]["at_one"] != history[-1]["at_one"]
    assert [schedule.compute_learning_rate(0, history[:n]) for n in (8, 9, 16)] == [
        0.05,
        0.025,
        0.0125,
    ]
