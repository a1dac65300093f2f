"""The model card: the JSON file that describes the ONNX weights beside it."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypeAlias, TypedDict

from ectopy.core.errors import EctopyError

CARD_VERSION = 1
# What release 0.4.0 applied to the logits of every `beats` model, whose card did not state it.
_UNSTATED_BEATS_CALIBRATION = {"scale": 1, "offset": [0, 0, 0, -0.8, 0, 0, 0]}

Shapes: TypeAlias = dict[str, tuple[str | int, ...]]
"""Array shapes by name. An axis given as a string may have any length."""


class ModelCard(TypedDict):
    """The keys of every card, and the optional ones that several tasks read.

    `task` says which pipeline stage runs the model. `version` is a prefix of the weights' SHA-256.
    `calibration` and `figures` are JSON whose structure belongs to the task.
    """

    format_version: int
    name: str
    task: str
    version: str
    command: str
    inputs: Shapes
    outputs: Shapes
    purpose: str
    training_records: str
    credits: list[str]
    input_contract: NotRequired[str]
    input_kind: NotRequired[str]
    protocol: NotRequired[str]
    training_record_ids: NotRequired[list[str]]
    calibration: NotRequired[Any]
    figures: NotRequired[Any]


def read_card(path: Path) -> ModelCard:
    """Read a card, and migrate one that names no task or calibration."""
    try:
        card: ModelCard = json.loads(path.read_bytes())
        format_version = card["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EctopyError(f"{path}: no readable model card. Train the run again.") from error
    if format_version != CARD_VERSION:
        raise EctopyError(
            f"{path}: the card has format version {format_version}, not {CARD_VERSION}. "
            "Upgrade ectopy."
        )
    card.setdefault("task", "single_beat" if "input_kind" in card else path.stem)
    if card["task"] == "beats":
        card.setdefault("calibration", _UNSTATED_BEATS_CALIBRATION)
    return card
