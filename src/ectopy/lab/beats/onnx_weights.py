"""Load a network's parameters from the ONNX file that it was exported to."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError

_PYTORCH_GATE_ORDER = [0, 2, 3, 1]  # ONNX stores an LSTM's gates as i, o, f, c; PyTorch i, f, c, o


def load_onnx_weights(path: Path, network: nn.Module) -> None:
    """Set the parameters of `network`, whose layers must be defined in their order of execution."""
    arrays, parameters = list(_iterate_parameters(path)), list(network.parameters())
    if [array.shape for array in arrays] != [parameter.shape for parameter in parameters]:
        raise EctopyError(f"{path}: holds another network than {type(network).__name__}.")
    with torch.no_grad():
        for parameter, array in zip(parameters, arrays, strict=True):
            parameter.copy_(torch.tensor(array))


def _iterate_parameters(path: Path) -> Iterator[Floats]:
    graph = onnx.load(path).graph
    initializers = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        arrays = [initializers[name] for name in node.input if name in initializers]
        if node.op_type == "LSTM":
            for input_weight, hidden_weight, biases in zip(*arrays, strict=True):  # by direction
                for array in (input_weight, hidden_weight, *np.split(biases, 2)):
                    gates = array.reshape(4, -1, *array.shape[1:])
                    yield gates[_PYTORCH_GATE_ORDER].reshape(array.shape)
        else:
            yield from (array.T if node.op_type == "MatMul" else array for array in arrays)
