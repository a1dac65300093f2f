"""The table of labeled beats."""

from dataclasses import dataclass, field, fields
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ectopy.core.arrays import Floats, Ints, Labels
from ectopy.core.dataframes import DataFrame, FrameLibrary, build_dataframe
from ectopy.core.errors import EctopyError

CLASSES = ("N", "S", "V", "F", "Q")
MODEL_SOURCE, REVIEWER_SOURCE = "model", "reviewer"

# References to a few shared `str` objects: 8 bytes a beat, whatever the length of a name.
LabelSources: TypeAlias = NDArray[np.object_]


def encode_labels(label: Labels) -> Ints:
    """Return each label's index in `CLASSES`."""
    return np.asarray((label[:, None] == np.array(CLASSES)).argmax(axis=1))


def decode_labels(probabilities: Floats) -> Labels:
    """Return the most probable class of each row of (beats, 5) `probabilities`."""
    return np.asarray(np.array(CLASSES)[probabilities.argmax(axis=1)])


def fill_label_sources(count: int, source: str = MODEL_SOURCE) -> LabelSources:
    """Return `count` references to one `source` string."""
    return np.array([source], object).repeat(count)


@dataclass(frozen=True, eq=False)
class Beats:
    """The columns of beats.csv, in time order.

    Attributes
    ----------
    fs
        The recording's sampling rate, in Hz.
    sample
        (beats,): the index of each QRS at that rate.
    label
        N (normal, bundle branch block included), S (supraventricular ectopic), V (ventricular
        ectopic), F (fusion of N and V) or Q (paced).
    probabilities
        (beats, 5), in that order.
    rr_ms
        The interval since the previous beat; NaN for the first beat and after a gap.
    group
        The morphology cluster; 0 is the largest.
    model_label
        The classifier's label, before rules and review. Defaults to `label`.
    label_source
        What set `label`: "model" (the default), a relabeling rule's name, or "reviewer".
    """

    fs: float
    sample: Ints
    label: Labels
    probabilities: Floats
    rr_ms: Floats
    group: Ints
    model_label: Labels = field(default_factory=lambda: np.empty(0, "U1"))
    label_source: LabelSources = field(default_factory=lambda: fill_label_sources(0))

    def __post_init__(self) -> None:
        if not len(self.model_label):
            object.__setattr__(self, "model_label", self.label.copy())
        if not len(self.label_source):
            object.__setattr__(self, "label_source", fill_label_sources(len(self.label)))

    def __len__(self) -> int:
        return len(self.sample)

    def __repr__(self) -> str:
        return f"<Beats {self.counts()}>"

    def __getitem__(self, selection: slice | ArrayLike) -> "Beats":
        """Return the beats selected by a boolean mask, a slice or indices.

        `rr_ms` keeps each beat's interval to its predecessor in the whole table.
        """
        if not isinstance(selection, slice):
            selection = np.atleast_1d(selection)
            if selection.dtype == bool and selection.shape != (len(self),):
                raise EctopyError(
                    f"the mask has shape {selection.shape}, but there are {len(self)} beats."
                )
            selection = selection if selection.size else slice(0)
        columns = (getattr(self, column.name)[selection] for column in fields(self)[1:])
        return Beats(self.fs, *columns)

    @property
    def time_s(self) -> Floats:
        """(beats,): the time of each QRS, in seconds."""
        return self.sample / self.fs

    def counts(self) -> dict[str, int]:
        """Return the number of beats of each class."""
        return {name: int(np.count_nonzero(self.label == name)) for name in CLASSES}

    def to_dataframe(self, library: FrameLibrary | None = None) -> DataFrame:
        """Return one row per beat, with the column names of beats.csv.

        Parameters
        ----------
        library
            "pandas" or "polars". The default is pandas if it is installed, and otherwise polars.
        """
        columns: dict[str, ArrayLike] = {
            "sample": self.sample,
            "time_s": self.time_s,
            "label": self.label,
            **{f"p_{name}": self.probabilities[:, index] for index, name in enumerate(CLASSES)},
            "rr_ms": self.rr_ms,
            "group": self.group,
            "model_label": self.model_label,
            "label_source": self.label_source if len(self) else np.empty(0, str),
        }
        return build_dataframe(columns, library)
