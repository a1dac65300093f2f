"""Extract and classify single beats, in the row formats of the published classifiers."""

from dataclasses import dataclass

import numpy as np
import soxr

from ectopy.core.arrays import Floats, Ints, compute_softmax
from ectopy.core.beats import CLASSES
from ectopy.core.errors import EctopyError
from ectopy.core.recording import Recording
from ectopy.core.spans import find_runs
from ectopy.models import Model
from ectopy.quality.defects import bridge_spans


@dataclass(frozen=True)
class RowFormat:
    """A row holds `length` samples at `fs` of each lead in turn, `before` of them before R."""

    leads: int
    length: int
    before: int
    fs: int
    description: str

    @property
    def width(self) -> int:
        return self.leads * self.length


ROW_FORMATS = {
    "kaggle": RowFormat(1, 187, 0, 125, "start at R, lie within 0 and 1, and end in zeros"),
    "window187": RowFormat(1, 187, 90, 360, "are centred on R, with mean 0 and deviation 1"),
    "window240": RowFormat(2, 240, 120, 360, "are two leads centred on R, in mV"),
}
KAGGLE_WINDOW_S, KAGGLE_INTERVALS = 10, 1.2
_CHUNK_S, _MARGIN_S = 1800, 2
_BATCH_SIZE = 512


def cut_rows(name: str, recording: Recording, time_s: Floats) -> Floats:
    """Return (beats, width) rows of format `name` at sorted `time_s`, lead II first if present."""
    row_format = ROW_FORMATS[name]
    leads = sorted(
        range(len(recording.leads)), key=lambda n: recording.leads[n] not in ("MLII", "II")
    )
    leads = (leads * 2)[: row_format.leads]
    rows = [np.empty((0, row_format.width), np.float32)]
    chunks = time_s // _CHUNK_S
    for chunk in np.unique(chunks):
        first = max(round((chunk * _CHUNK_S - _MARGIN_S) * recording.fs), 0)
        samples = recording.read(first, first + round((_CHUNK_S + 2 * _MARGIN_S) * recording.fs))[
            :, leads
        ]
        for lead in samples.T:
            bridge_spans(lead, find_runs(~np.isfinite(lead)))
        if recording.fs != row_format.fs:
            samples = soxr.resample(samples, recording.fs, row_format.fs)
        marks = np.rint((time_s[chunks == chunk] - first / recording.fs) * row_format.fs).astype(
            int
        )
        indices = marks[:, None] + np.arange(row_format.length) - row_format.before
        windows = samples[indices.clip(0, len(samples) - 1)].transpose(0, 2, 1)
        rows.append(_scale_rows(name, windows.reshape(len(marks), -1), time_s[chunks == chunk]))
    return np.concatenate(rows)


def _scale_rows(name: str, rows: Floats, time_s: Floats) -> Floats:
    if name == "window187":
        rows = (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-9)
    elif name == "kaggle":
        kept = np.arange(rows.shape[1]) < _compute_kaggle_lengths(time_s)[:, None]
        # The paper scales 10 s at a time, but each of Kaggle's own rows reaches both 0 and 1.
        rows = rows - rows.min(axis=1, where=kept, initial=np.inf, keepdims=True)
        rows = kept * rows / (rows.max(axis=1, where=kept, initial=0, keepdims=True) + 1e-12)
    return rows.astype(np.float32)


def _compute_kaggle_lengths(time_s: Floats) -> Ints:
    windows = np.split(time_s, np.flatnonzero(np.diff(time_s // KAGGLE_WINDOW_S)) + 1)
    rr_s = [np.median(np.diff(window)) if len(window) > 1 else 1.0 for window in windows]
    lengths = KAGGLE_INTERVALS * ROW_FORMATS["kaggle"].fs * np.array(rr_s)
    return np.repeat(lengths.astype(int).clip(2), [len(window) for window in windows])


def get_input_kind(model: Model) -> str:
    if model.task != "single_beat":
        raise EctopyError(
            f"{model.weights}: is not a single-beat classifier. Give mlp, resnet or such a run."
        )
    return str(model.card["input_kind"])


def describe_format_mismatch(name: str, rows: Floats) -> str | None:
    """Return why `rows` are not of format `name`, or None. Two formats differ only in values."""
    in_unit_range = (rows.min(axis=1) >= -0.01) & (rows.max(axis=1) <= 1.01)
    standard = (np.abs(rows.mean(axis=1)) < 0.05) & (np.abs(rows.std(axis=1) - 1) < 0.05)
    fits = {"kaggle": in_unit_range, "window187": standard}.get(name)
    if fits is None or fits.mean() > 0.9:
        return None
    return (
        f"this model takes `{name}` rows, which {ROW_FORMATS[name].description}, and these do not"
    )


def classify_rows(model: Model, rows: Floats) -> Floats:
    """Return the (rows, 5) class probabilities of (rows, width) `rows`."""
    starts = range(0, len(rows), _BATCH_SIZE)
    parts = [
        model(rows=rows[start : start + _BATCH_SIZE].astype(np.float32))[0] for start in starts
    ]
    return compute_softmax(np.concatenate([np.empty((0, len(CLASSES))), *parts]))
