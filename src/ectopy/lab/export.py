"""Export a network to ONNX."""

import warnings
from pathlib import Path

import torch
from torch import nn

from ectopy.lab.loop import Batch, convert_to_tensors
from ectopy.models.card import Shapes

OPSET_VERSION = 18


def export_onnx(
    network: nn.Module, example: Batch, inputs: Shapes, outputs: Shapes, path: Path
) -> None:
    """Trace `network` on `example` and write it to `path`. `inputs` are in `forward`'s order."""
    tensors = convert_to_tensors(example, torch.device("cpu"))
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter keeps an LSTM's sequence length dynamic and stores no source paths.
        torch.onnx.export(
            network.eval(),
            tuple(tensors[name] for name in inputs),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={
                name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
                for name, shape in (inputs | outputs).items()
            },
            opset_version=OPSET_VERSION,
            dynamo=False,
        )
