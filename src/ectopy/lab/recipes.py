"""The models that can be trained. Importing this module needs neither PyTorch nor numpy."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ectopy.core.errors import EctopyError
from ectopy.datasets.databases import FOLDS


@dataclass(frozen=True)
class Recipe:
    """The first protocol is that of the model's shipped or published form.

    `startable` are the protocols whose first stage may be taken from another run.
    """

    package: str
    protocols: tuple[str, ...]
    variants: tuple[str, ...] = ()
    takes_data: bool = False
    startable: tuple[str, ...] = ()


def _build_single_beat_recipe(published: str, *variants: str) -> Recipe:
    kinds = dict.fromkeys([published, "kaggle", "window187", "window240"])
    protocols = tuple(kind + split for kind in kinds for split in ("", "-patients"))
    return Recipe("single", protocols, variants, takes_data=True)


RECIPES = {
    "qrs": Recipe("qrs", ("all", "validation"), startable=("all",)),
    "rhythm": Recipe("rhythm", ("all",)),
    "beats": Recipe(
        "beats",
        ("all", "ds1", "qtdb", *FOLDS, "validation"),
        takes_data=True,
        startable=("all", "qtdb", *FOLDS, "validation"),
    ),
    "strip": Recipe("strip", ("all", "validation")),
    "vf": Recipe("vf", ("cudb",)),
    "waves": Recipe("waves", ("all", "fold-1", "fold-2", "fold-3")),
    "diagnosis": Recipe("diagnosis", ("ptbxl",)),
    "anomaly": Recipe("anomaly", ("ptbxl-normal",)),
    "mmae": Recipe("mmae", ("ptbxl-normal",), ("paper",)),
    "mlp": _build_single_beat_recipe("kaggle", "weighted", "classic-momentum"),
    "abcnn": _build_single_beat_recipe("window240", "no-attention"),
    "cnn-lstm": _build_single_beat_recipe("window187"),
    "resnet": _build_single_beat_recipe("kaggle"),
}


def require_pytorch() -> None:
    if not all(map(find_spec, ("torch", "onnx", "safetensors"))):
        raise EctopyError("this needs PyTorch. In the checkout, run: pip install '.[lab]'")


def train_model(model: str, protocol: str, directory: Path, **options: Any) -> None:
    """`options` are those of `Run`."""
    require_pytorch()
    from ectopy.lab.run import Run

    run = Run(model, protocol, directory, **options)
    run.claim_directory()
    try:
        import_module(f"ectopy.lab.{RECIPES[model].package}.recipe").train_model(run)
    except EctopyError:
        run.release_directory()
        raise
