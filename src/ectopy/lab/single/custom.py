"""Train a user's own single-beat network."""

import tempfile
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import nn

from ectopy.core.arrays import Floats
from ectopy.core.beats import CLASSES
from ectopy.core.errors import EctopyError
from ectopy.datasets.beat_splits import load_split
from ectopy.lab.checkpoint import load_checkpoint
from ectopy.lab.export import export_onnx
from ectopy.lab.loop import convert_to_tensors, fit_network
from ectopy.lab.run import Metrics, Run
from ectopy.lab.schedule import Schedule
from ectopy.lab.settings import Options
from ectopy.lab.single.recipe import build_shapes, finish_run
from ectopy.lab.single.task import BeatTask, Loss, compute_cross_entropies

CHECK_ROW_COUNT = 8
EXPORT_TOLERANCE = 1e-3


@dataclass(frozen=True, kw_only=True)
class _ModuleRun(Run):
    """A run of `train_module`. `arguments` are its further keyword arguments, as Python source."""

    arguments: dict[str, str]

    @property
    def options(self) -> Options:
        return super().options | self.arguments

    @property
    def command(self) -> str:
        data = self.options["data"]
        arguments = {"data": repr(data), "epochs": self.epochs, "seed": self.seed, **self.arguments}
        given = ", ".join(f"{k}={v}" for k, v in arguments.items() if v != "None")
        return f"ectopy.lab.single.train_module(network, {self.protocol!r}, RUN, {given})"


def train_module(
    network: nn.Module,
    protocol: str,
    output_directory: str | PathLike[str],
    *,
    data: str | PathLike[str] | None = None,
    epochs: int = 20,
    learning_rate: float = 3e-3,
    batch_size: int = 128,
    loss: Loss | None = None,
    class_weights: Sequence[float] | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Metrics:
    """Train a single-beat classifier, export it and score it on the protocol's test set.

    Parameters
    ----------
    network
        Maps (batch, width) rows to (batch, 5) logits of N, S, V, F and Q.
    protocol
        A single-beat protocol, such as ``window187-patients``.
    output_directory
        The run's directory. The same call resumes it, and one with more `epochs` extends it.
    data
        A directory of annotated WFDB records, in place of MIT-BIH.
    loss
        Maps (batch, 5) logits and (batch,) class indices to a scalar, or to a loss a beat.
        The default is cross-entropy.
    class_weights
        Five factors on each beat's loss, by its class.

    Returns
    -------
    dict
        The content of metrics.json.

    Raises
    ------
    EctopyError
        Before training, if the network or the loss has other shapes or cannot be exported.
    """
    if min(epochs, batch_size) < 1:
        raise EctopyError(f"epochs ({epochs}) and batch_size ({batch_size}) must be at least 1.")
    weights = _parse_class_weights(class_weights)
    data_directory = None if data is None else Path(data)
    task = BeatTask(
        load_split(protocol, data_directory),
        batch_size,
        loss_function=loss or compute_cross_entropies,
        class_weights=weights,
    )
    trial_network = deepcopy(network).cpu().eval()
    _check_shapes(trial_network, task)
    _check_export(trial_network, task)
    arguments = {
        "learning_rate": repr(learning_rate),
        "batch_size": repr(batch_size),
        "loss": getattr(loss, "__name__", type(loss).__name__) if loss else "None",
        "class_weights": repr(None if weights is None else weights.tolist()),
    }
    run = _ModuleRun(
        "custom",
        protocol,
        Path(output_directory),
        seed,
        device,
        epochs,
        data=data_directory,
        arguments=arguments,
    )
    schedule = run.adjust_schedule(Schedule(epochs, task.steps_per_epoch, learning_rate))
    load_checkpoint(run.directory, network)  # Refuse another network before changing the directory.
    run.claim_directory(can_extend=True)
    history = fit_network(network, task, schedule, run.directory, device, can_extend=True)
    return finish_run(run, network, task.split, schedule, history)


def _parse_class_weights(class_weights: Sequence[float] | None) -> Floats | None:
    if class_weights is None:
        return None
    weights = np.asarray(class_weights)
    is_numeric = weights.dtype.kind in "iuf" and weights.shape == (len(CLASSES),)
    if not is_numeric or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise EctopyError(
            f"class_weights is {class_weights!r}. "
            f"Give five non-negative numbers, for {', '.join(CLASSES)}."
        )
    return weights.astype(float)


def _check_shapes(network: nn.Module, task: BeatTask) -> None:
    batch = next(task.iterate_batches(np.random.default_rng(0)))
    tensors = convert_to_tensors(batch, torch.device("cpu"))
    row_count, width = batch["rows"].shape
    expected = f"Map (batch, {width}) rows to (batch, {len(CLASSES)}) logits."
    try:
        logits = network(tensors["rows"])
    except (RuntimeError, ValueError, IndexError) as error:
        raise EctopyError(
            f"the network fails on the protocol's rows: {error}. {expected}"
        ) from error
    shape = tuple(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
    if shape != (row_count, len(CLASSES)):
        raise EctopyError(f"the network returns {shape} for {row_count} rows. {expected}")
    loss_shape = tuple(task.loss_function(logits, tensors["label"]).shape)
    if loss_shape != (row_count,) and (loss_shape or task.class_weights is not None):
        raise EctopyError(
            f"loss returns shape {loss_shape} for {row_count} rows. Return a loss a beat "
            '(reduction="none"), or a scalar without class_weights.'
        )


def _check_export(network: nn.Module, task: BeatTask) -> None:
    """Export the untrained network, and run it on another batch size than it was traced on."""
    rows = task.split.training.rows[:CHECK_ROW_COUNT]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "trial.onnx")
        try:
            export_onnx(network, {"rows": rows[:2]}, *build_shapes(task.split), path)
            [exported] = onnxruntime.InferenceSession(path).run(None, {"rows": rows})
        except Exception as error:  # The two libraries' errors share no narrower base class.
            cause = str(error).strip().splitlines()[0].partition("[Caused by")[0]
            raise EctopyError(
                f"the network cannot be exported to ONNX: {cause.strip()} Replace that layer. "
                "An adaptive pool's output size must divide its input's length."
            ) from error
    with torch.no_grad():
        expected = network(torch.from_numpy(rows)).numpy()
    tolerance = EXPORT_TOLERANCE * (1 + np.abs(expected).max())
    if exported.shape != expected.shape or np.abs(exported - expected).max() > tolerance:
        raise EctopyError(
            "the network's ONNX export gives other logits than the network. "
            "Remove from forward() any randomness and any branch on the data or the batch size."
        )
