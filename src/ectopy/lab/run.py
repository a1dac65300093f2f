"""A training run: its options, and the model, card and metrics that it writes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from torch import nn

from ectopy.core.errors import EctopyError
from ectopy.evaluation.figures import Table
from ectopy.lab.checkpoint import Checkpoint
from ectopy.lab.export import export_onnx
from ectopy.lab.loop import Batch
from ectopy.lab.report import Pictures, render_run
from ectopy.lab.schedule import History, Schedule
from ectopy.lab.settings import SETTINGS_FILE, Options, read_options, write_settings
from ectopy.models import METRICS_FILE, Model, compute_version
from ectopy.models.card import CARD_VERSION, Shapes

METRICS_VERSION = 1

Metrics: TypeAlias = dict[str, Any]
"""The JSON of metrics.json."""


@dataclass(frozen=True)
class Run:
    """The options of `ectopy train`. `epochs` and `steps` override the recipe's schedule."""

    model: str
    protocol: str
    directory: Path
    seed: int = 0
    device: str = "auto"
    epochs: int | None = None
    steps: int | None = None
    variant: str | None = None
    data: Path | None = None
    start: Path | None = None

    @property
    def options(self) -> Options:
        """The options that affect the result. Directories appear by name, not by path."""
        values = {
            "model": self.model,
            "protocol": self.protocol,
            "seed": self.seed,
            "epochs": self.epochs,
            "steps": self.steps,
            "variant": self.variant,
            "data": self.data and self.data.resolve().name,
            "start": self.start and self.start.resolve().name,
        }
        return {name: None if value is None else str(value) for name, value in values.items()}

    @property
    def command(self) -> str:
        given = [f"--{k} {v}" for k, v in self.options.items() if v is not None and k != "model"]
        return f"ectopy train {self.model} {' '.join(given)} -o RUN"

    def adjust_schedule(self, schedule: Schedule) -> Schedule:
        """Return the recipe's `schedule` with this run's seed, epochs and steps."""
        return replace(
            schedule,
            seed=self.seed,
            epochs=self.epochs or schedule.epochs,
            steps_per_epoch=self.steps or schedule.steps_per_epoch,
        )

    def claim_directory(self, *, can_extend: bool = False) -> None:
        """Take the directory, which must be empty or hold this run unfinished.

        With `can_extend`, it may also hold this run with fewer epochs, finished or not.
        """
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            if any(self.directory.iterdir()):
                self._check_stored_run(can_extend)
                (self.directory / METRICS_FILE).unlink(missing_ok=True)
            write_settings(self.directory, self.command, self.options)
        except OSError as error:
            raise EctopyError(f"{self.directory}: {error}. Choose another directory.") from error

    def release_directory(self) -> None:
        """Empty a directory that holds no work yet, so that a corrected command can use it."""
        if [path.name for path in self.directory.iterdir()] == [SETTINGS_FILE]:
            (self.directory / SETTINGS_FILE).unlink()

    def export_model(
        self,
        network: nn.Module,
        example: Batch,
        inputs: Shapes,
        outputs: Shapes,
        card: Mapping[str, object],
    ) -> Model:
        """Write the network as ONNX, with its card.

        Parameters
        ----------
        example
            The arrays on which the network is traced.
        inputs, outputs
            Each array's shape; `inputs` in the order of `forward`.
        card
            The recipe's keys of `ModelCard`. The default `task` is the model's name.
        """
        self.directory.mkdir(parents=True, exist_ok=True)
        weights = self.directory / f"{self.model}.onnx"
        export_onnx(network, example, inputs, outputs, weights)
        header = {
            "format_version": CARD_VERSION,
            "name": self.model,
            "task": self.model,
            "version": compute_version(weights),
            "command": self.command,
            "inputs": inputs,
            "outputs": outputs,
        }
        write_json(weights.with_suffix(".json"), {**header, **card})
        return Model(weights)

    def write_results(
        self,
        schedule: Schedule,
        history: History,
        figures: Mapping[str, object],
        tables: Sequence[Table] = (),
        pictures: Pictures | None = None,
    ) -> Metrics:
        """Write report.html, and then metrics.json, which marks the run as finished."""
        if checkpoint := Checkpoint.read_directory(self.directory):
            schedule = checkpoint.schedule
        metrics = {"format_version": METRICS_VERSION, "command": self.command, **figures}
        metrics |= {"schedule": asdict(schedule), "history": history}
        card = Model(self.directory / f"{self.model}.onnx").card
        report = render_run(metrics, card, tables, pictures or {})
        (self.directory / "report.html").write_text(report, encoding="utf-8")
        write_json(self.directory / METRICS_FILE, metrics)
        return metrics

    def _check_stored_run(self, can_extend: bool) -> None:
        stored = read_options(self.directory) or {"model": None}
        differing = {name for name, value in stored.items() if self.options.get(name) != value}
        if (
            can_extend
            and differing == {"epochs"}
            and int(stored["epochs"] or 0) < (self.epochs or 0)
        ):
            return
        if differing:
            raise EctopyError(
                f"{self.directory}: holds other files or a run with other settings. "
                "Repeat that run's command to resume it, or choose another directory."
            )
        if (self.directory / METRICS_FILE).exists():
            fix = "Raise epochs to extend it," if can_extend else "Delete it"
            raise EctopyError(
                f"{self.directory}: holds this run, finished. {fix} or choose another directory."
            )


def write_json(path: Path, content: Mapping[str, object]) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
