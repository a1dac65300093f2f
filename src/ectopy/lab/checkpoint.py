"""The state from which a run resumes after an epoch, in one safetensors file."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ectopy.core.errors import EctopyError
from ectopy.lab.schedule import History, Schedule

CHECKPOINT_FILE = "checkpoint.safetensors"
CHECKPOINT_VERSION = "1"


@dataclass(frozen=True)
class Checkpoint:
    """`tensors` are by owner (`network`, `best` or `optimizer`), and then by name."""

    schedule: Schedule
    history: History
    tensors: dict[str, dict[str, Tensor]]

    @staticmethod
    def read_directory(directory: Path) -> "Checkpoint | None":
        path = directory / CHECKPOINT_FILE
        if not path.exists():
            return None
        tensors: dict[str, dict[str, Tensor]] = {"network": {}, "best": {}, "optimizer": {}}
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
            for key, value in load_file(path).items():
                owner, _, name = key.partition("/")
                tensors[owner][name] = value
        except SafetensorError as error:
            raise EctopyError(f"{path}: is damaged. Delete it to train from the start.") from error
        if (version := metadata.get("format_version")) != CHECKPOINT_VERSION:
            raise EctopyError(
                f"{path}: has format version {version}, not {CHECKPOINT_VERSION}. Upgrade ectopy."
            )
        schedule = Schedule(**json.loads(metadata["schedule"]))
        return Checkpoint(schedule, json.loads(metadata["history"]), tensors)

    def matches_network(self, network: nn.Module) -> bool:
        stored, expected = (
            {name: value.shape for name, value in weights.items()}
            for weights in (self.tensors["network"], network.state_dict())
        )
        return stored == expected


def load_checkpoint(directory: Path, network: nn.Module) -> Checkpoint | None:
    """Return the checkpoint in `directory`, if any. Raise if it is of another architecture."""
    checkpoint = Checkpoint.read_directory(directory)
    if checkpoint and not checkpoint.matches_network(network):
        raise EctopyError(
            f"{directory}: holds a run of another network. "
            "Repeat its command to resume it, or choose another directory."
        )
    return checkpoint


@dataclass
class TrainingState:
    """`best` holds the weights of the epoch with the lowest validation loss."""

    network: nn.Module
    optimizers: list[torch.optim.Optimizer]
    schedule: Schedule
    history: History = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    def save_checkpoint(self, directory: Path) -> None:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in self.best.items()}
        for first, optimizer in self._enumerate_optimizers():
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer/{first + index}/{name}": state[name] for name in state}
        metadata = {
            "format_version": CHECKPOINT_VERSION,
            "schedule": json.dumps(asdict(self.schedule)),
            "history": json.dumps(self.history),
        }
        directory.mkdir(parents=True, exist_ok=True)
        partial = directory / f"{CHECKPOINT_FILE}.partial"
        save_file(
            {name: each.cpu().contiguous() for name, each in tensors.items()}, partial, metadata
        )
        partial.replace(directory / CHECKPOINT_FILE)

    def restore_checkpoint(self, stored: Checkpoint) -> None:
        self.network.load_state_dict(stored.tensors["network"])
        for first, optimizer in self._enumerate_optimizers():
            state = optimizer.state_dict()
            for key, value in stored.tensors["optimizer"].items():
                index, _, name = key.partition("/")
                if 0 <= int(index) - first < _count_parameters(optimizer):
                    state["state"].setdefault(int(index) - first, {})[name] = value
            optimizer.load_state_dict(state)
        self.history, self.best = stored.history, stored.tensors["best"]

    def _enumerate_optimizers(self) -> Iterator[tuple[int, torch.optim.Optimizer]]:
        """Yield each optimizer with the global index of its first parameter."""
        return zip(
            accumulate(map(_count_parameters, self.optimizers), initial=0),
            self.optimizers,
            strict=False,
        )


def _count_parameters(optimizer: torch.optim.Optimizer) -> int:
    return sum(len(group["params"]) for group in optimizer.param_groups)
