"""The numerical parts of the diagnosis recipe and its evaluation, against independent oracles."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from ectopy.core.arrays import compute_sigmoid
from ectopy.evaluation.diagnosis import compute_macro_auc
from ectopy.lab.diagnosis.calibration import fit_platt_scaling
from ectopy.lab.diagnosis.feature_models import fit_discriminant
from ectopy.lab.muon import Muon


def test_macro_auc_matches_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    truth = rng.random((80, 4)) < 0.3
    scores = (truth + rng.normal(size=truth.shape)).round(1)
    figure = compute_macro_auc(truth, scores, range(80))
    assert figure.value == pytest.approx(roc_auc_score(truth, scores))
    assert figure.interval[0] < figure.value < figure.interval[1]


def test_platt_scaling_recovers_slope_and_intercept():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 20_000)
    is_positive = rng.random(len(logits)) < compute_sigmoid(0.6 * logits - 1)
    assert fit_platt_scaling(logits, is_positive) == pytest.approx((0.6, -1), abs=0.05)


def test_discriminant_learns_class_from_twelve_examples():
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(2000, 20, generator=generator)
    targets = torch.arange(2000)[:, None] % 80 < 1
    features[:, 0] += 3 * targets[:, 0]
    weights, biases = fit_discriminant(features[:960], targets[:960])
    assert roc_auc_score(targets[960:], features[960:] @ weights + biases) > 0.95


def test_muon_matches_pytorch():
    generator = torch.Generator().manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(24, 16)) for _ in range(2))
    optimizers = [
        Muon([ours], weight_decay=0.1),
        torch.optim.Muon([theirs], weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(24, 16, generator=generator)
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - 1).norm()
