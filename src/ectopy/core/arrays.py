"""Array types used in signatures, and array functions that numpy lacks."""

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Table = TypeVar("Table", bound="DataclassInstance")
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[np.str_]


def compute_sigmoid(logit: Floats) -> Floats:
    """Return the logistic function of `logit`, computed with tanh so that it cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(logit / 2))


def compute_softmax(logits: Floats, axis: int = -1) -> Floats:
    """Return the probabilities that `logits` give along `axis`."""
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return np.asarray(odds / odds.sum(axis=axis, keepdims=True))


def concatenate_fields(parts: Sequence[Table]) -> Table:
    """Concatenate instances of one dataclass, field by field, along the first axis."""
    columns = (
        np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0])
    )
    return type(parts[0])(*columns)
