"""Trained models: `NAME.onnx` beside its card `NAME.json`, bundled or in a training run."""

import hashlib
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ectopy.core.errors import EctopyError
from ectopy.models.card import read_card

BUNDLED_DIRECTORY = Path(__file__).parent
METRICS_FILE = "metrics.json"
"""The last file that a training run writes, so its presence marks the run as finished."""


class Model:
    """An ONNX graph and its card. A call uses one core, and several threads may call at once."""

    def __init__(self, weights: Path) -> None:
        self.weights = weights
        self.card = read_card(weights.with_suffix(".json"))

    @property
    def name(self) -> str:
        return self.weights.stem

    @property
    def task(self) -> str:
        return self.card["task"]

    @property
    def version(self) -> str:
        return self.card["version"]

    @property
    def is_bundled(self) -> bool:
        return self.weights.parent == BUNDLED_DIRECTORY

    @cached_property
    def _session(self) -> Any:
        runtime = _load_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.use_env_allocators", "1")
        return runtime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Return the graph's outputs, in the card's order."""
        outputs: list[NDArray[Any]] = self._session.run(None, inputs)
        return outputs


@cache
def _load_runtime() -> Any:
    """Import onnxruntime, and register one memory arena that all models share."""
    import onnxruntime

    # The program may have imported onnxruntime before ectopy set ORT_DISABLE_TELEMETRY.
    onnxruntime.disable_telemetry_events()
    arena = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(arena, onnxruntime.OrtArenaCfg({}))
    return onnxruntime


@cache
def load_bundled_model(name: str) -> Model:
    return Model(BUNDLED_DIRECTORY / f"{name}.onnx")


def load_run(directory: str | PathLike[str]) -> Model:
    """Load the model that `ectopy train` wrote to `directory`."""
    weights = sorted(Path(directory).glob("*.onnx"))
    metrics = Path(directory, METRICS_FILE)
    if len(weights) != 1 or not metrics.is_file():
        raise EctopyError(
            f"{directory}: not a finished training run. Give a directory from `ectopy train`."
        )
    model = _load_cached_model(weights[0].resolve(), metrics.stat().st_mtime)
    if model.version != compute_version(model.weights):
        raise EctopyError(f"{weights[0]}: does not match its card. Copy or train the run again.")
    return model


def load_model(name: str) -> Model:
    """Load a run's model by its directory, or a bundled model by its name."""
    names = sorted(path.stem for path in BUNDLED_DIRECTORY.glob("*.onnx"))
    if name in names and not Path(name, METRICS_FILE).exists():
        return load_bundled_model(name)
    if not Path(name).exists():
        raise EctopyError(
            f"{name}: not found. Give a run's directory, or one of {', '.join(names)}."
        )
    return load_run(name)


def compute_version(weights: Path) -> str:
    """Return the first 12 digits of the SHA-256 of the file `weights`."""
    return hashlib.sha256(weights.read_bytes()).hexdigest()[:12]


@cache
def _load_cached_model(weights: Path, modification_time: float) -> Model:
    return Model(weights)
