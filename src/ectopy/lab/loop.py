"""The one training loop: seeded, resumable after every epoch, on any device."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from ectopy.core.errors import EctopyError
from ectopy.lab.checkpoint import TrainingState, load_checkpoint
from ectopy.lab.schedule import History, Schedule, count_stalled_epochs

Batch: TypeAlias = dict[str, NDArray[Any]]


class Task(Protocol):
    """The batches, the loss and the validation of a training stage."""

    def iterate_batches(
        self, rng: np.random.Generator
    ) -> Iterator[Mapping[str, NDArray[Any] | Tensor]]:
        """Yield at least an epoch of batches, using only `rng`, so that resuming is exact."""

    def compute_loss(self, network: Any, batch: dict[str, Tensor]) -> Tensor: ...

    def compute_validation_metrics(self, network: Any, device: torch.device) -> dict[str, float]:
        """Return metrics on the validation patients, for the history."""


def choose_device(name: str) -> torch.device:
    """Return the device `name`; `auto` is the accelerator if there is one, else the CPU."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    choices = ["cpu", accelerator.type] if accelerator else ["cpu"]
    if name.partition(":")[0] not in choices:
        raise EctopyError(f"there is no device {name!r} here. Choose auto, {', '.join(choices)}.")
    return torch.device(name)


def fit_network(
    network: nn.Module,
    task: Task,
    schedule: Schedule,
    directory: Path,
    device: str = "auto",
    *,
    can_extend: bool = False,
) -> History:
    """Train `network`, and leave it on the CPU in evaluation mode.

    If `directory` has a checkpoint, training resumes on the checkpoint's schedule, so a run
    survives a change of its recipe. With `can_extend`, `schedule` still sets the epoch count.
    """
    target = choose_device(device)
    network.to(target)
    if checkpoint := load_checkpoint(directory, network):
        epochs = schedule.epochs if can_extend else checkpoint.schedule.epochs
        schedule = replace(checkpoint.schedule, epochs=epochs)
    state = TrainingState(network, schedule.create_optimizers(network), schedule)
    if checkpoint:
        state.restore_checkpoint(checkpoint)
    history, steps = state.history, schedule.steps_per_epoch
    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Training", total=schedule.epochs * steps)
        while not schedule.is_over(history):
            start_cpu_s, epoch = time.process_time(), len(history)
            rng = np.random.default_rng([schedule.seed, epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            network.train()
            losses = []
            for step, batch in enumerate(islice(task.iterate_batches(rng), steps), epoch * steps):
                losses.append(
                    _take_step(
                        state, task.compute_loss(network, convert_to_tensors(batch, target)), step
                    )
                )
                progress.update(bar, completed=step + 1)
            network.eval()
            with torch.no_grad():
                figures = {"loss": torch.stack(losses).float().mean().item()}
                figures |= task.compute_validation_metrics(network, target)
            history.append(
                {"epoch": epoch + 1, **figures, "cpu_s": time.process_time() - start_cpu_s}
            )
            if schedule.patience and count_stalled_epochs(history)[-1] == 0:
                state.best = {name: each.clone() for name, each in network.state_dict().items()}
            state.save_checkpoint(directory)
            line = "  ".join(f"{name} {value:.4g}" for name, value in history[-1].items())
            progress.console.print(line, soft_wrap=True)
    if state.best:
        network.load_state_dict(state.best)
    network.cpu().eval()
    return history


def _take_step(state: TrainingState, loss: Tensor, step: int) -> Tensor:
    state.network.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    if state.schedule.max_gradient_norm:
        nn.utils.clip_grad_norm_(state.network.parameters(), state.schedule.max_gradient_norm)
    for optimizer in state.optimizers:
        for group in optimizer.param_groups:
            group["lr"] = state.schedule.compute_learning_rate(step, state.history)
        optimizer.step()
    return loss.detach()


def has_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has bfloat16 in hardware. Emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def enable_mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def compute_masked_cross_entropy(logit: Tensor, target: Tensor) -> Tensor:
    """Return the binary cross-entropy, with zero weight on negative (unknown) targets."""
    known = (target >= 0).float()
    return nn.functional.binary_cross_entropy_with_logits(logit, target.clamp(min=0), known)


def stack_examples(examples: Sequence[Batch]) -> Batch:
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


def convert_to_tensors(
    batch: Mapping[str, NDArray[Any] | Tensor], device: torch.device
) -> dict[str, Tensor]:
    return {name: torch.as_tensor(array, device=device) for name, array in batch.items()}
