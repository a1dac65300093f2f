"""The MLP's gradients, derived by hand, against autograd's."""

import numpy as np
import torch

from ectopy.beats.single import ROW_FORMATS
from ectopy.core.arrays import Floats, Ints, compute_softmax
from ectopy.core.beats import CLASSES
from ectopy.lab.single.networks import Mlp
from ectopy.lab.single.task import compute_cross_entropies

TOLERANCE = 1e-9
BATCH_SIZE = 32


def compute_manual_gradients(
    weights: list[Floats], biases: list[Floats], rows: Floats, label: Ints
) -> dict[str, Floats]:
    """Return the gradient of the mean cross-entropy, by each parameter's name."""
    inputs = [rows]
    for weight, bias in zip(weights, biases, strict=True):
        sums = inputs[-1] @ weight + bias
        inputs.append(np.maximum(sums, 0))
    # The derivative of softmax with cross-entropy is the probability minus the one-hot label.
    error = (compute_softmax(sums) - np.eye(len(CLASSES))[label]) / len(rows)
    gradients: dict[str, Floats] = {}
    for layer in reversed(range(len(weights))):
        gradients[f"weights.{layer}"] = inputs[layer].T @ error
        gradients[f"biases.{layer}"] = error.sum(axis=0)
        error = error @ weights[layer].T * (inputs[layer] > 0)
    return gradients


def compute_gradient_errors(seed: int = 0) -> dict[str, float]:
    """Return each parameter's largest error relative to its largest gradient, in float64."""
    torch.manual_seed(seed)
    network = Mlp(ROW_FORMATS["kaggle"].width).double()
    for bias in network.biases:
        torch.nn.init.normal_(bias, std=0.1)  # zeros would hide a bias that was left out
    rows = torch.rand(BATCH_SIZE, ROW_FORMATS["kaggle"].width, dtype=torch.float64)
    label = torch.randint(len(CLASSES), (BATCH_SIZE,))
    compute_cross_entropies(network(rows), label).mean().backward()  # type: ignore[no-untyped-call]
    weights, biases = ([p.detach().numpy() for p in ps] for ps in (network.weights, network.biases))
    manual = compute_manual_gradients(weights, biases, rows.numpy(), label.numpy())
    automatic = {name: np.asarray(p.grad) for name, p in network.named_parameters()}
    return {
        name: float(np.abs(manual[name] - gradient).max() / np.abs(gradient).max())
        for name, gradient in automatic.items()
    }
