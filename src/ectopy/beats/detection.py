"""QRS positions and each lead's noise, from the `qrs` network."""

from dataclasses import dataclass

import numpy as np

from ectopy.core.arrays import Floats, Ints, compute_sigmoid
from ectopy.core.recording import Recording
from ectopy.core.spans import is_inside
from ectopy.models import Model, load_bundled_model
from ectopy.quality.defects import CELLS_PER_S, Defect
from ectopy.quality.gaps import mark_disturbed_gaps
from ectopy.quality.noise import mark_noise
from ectopy.quality.preprocessing import CELL_SAMPLES, MODEL_FS, PreprocessedChunk, preprocess_chunk

FRAME_SAMPLES = 6  # samples per network output
FRAME_S = FRAME_SAMPLES / MODEL_FS
NOISE_FRAMES = 8  # frames per noise output
REFRACTORY_S = 0.18
# The classifier, which sees the dominant beat, decides on the peaks between these probabilities.
CANDIDATE_THRESHOLD = 0.25
BEAT_THRESHOLD = 0.5

# A network runs on tiles that fit in the processor's cache. The margin exceeds its receptive field.
TILE_S, TILE_MARGIN_S = 240, 8


@dataclass(frozen=True)
class Detection:
    """Detected QRS complexes.

    Attributes
    ----------
    time_s, probability
        (beats,): the position from the chunk's start, and the detector's confidence.
    defects
        (leads, cells): the chunk's defects, with noise added.
    """

    time_s: Floats
    probability: Floats
    defects: Ints


def build_network_inputs(chunk: PreprocessedChunk) -> dict[str, Floats]:
    """Return one example: `signal` is (leads, time), and `usable` (leads, frames) of 0 and 1."""
    usable = chunk.usable.repeat(CELL_SAMPLES // FRAME_SAMPLES, axis=1).astype(np.float32)
    return {"signal": chunk.compute_scaled_signal(), "usable": usable}


def run_in_tiles(
    model: Model, inputs: dict[str, Floats], start_s: int = 0, end_s: int | None = None
) -> list[Floats]:
    """Return the outputs of `model` for `build_network_inputs`, from `start_s` to `end_s`."""
    duration_s = inputs["signal"].shape[1] // MODEL_FS
    end_s = duration_s if end_s is None else end_s
    tiles = []
    for tile_s in range(start_s, end_s, TILE_S):
        stop_s = min(tile_s + TILE_S, end_s)
        first_s, last_s = max(tile_s - TILE_MARGIN_S, 0), min(stop_s + TILE_MARGIN_S, duration_s)
        outputs = model(
            **{
                name: _crop_seconds(array, duration_s, first_s, last_s)[None]
                for name, array in inputs.items()
            }
        )
        tiles.append(
            [
                _crop_seconds(output[0], last_s - first_s, tile_s - first_s, stop_s - first_s)
                for output in outputs
            ]
        )
    return [np.concatenate(parts, axis=-1) for parts in zip(*tiles, strict=True)]


def find_peaks(
    chunk: PreprocessedChunk, inputs: dict[str, Floats], model: Model, threshold: float
) -> Detection:
    """Return the peaks whose probability exceeds `threshold`, including those in noise."""
    logit, offset, noise_logit = run_in_tiles(model, inputs)
    return Detection(*pick_peaks(logit, offset, threshold), mark_noise(chunk.defects, noise_logit))


def select_beats(chunk: PreprocessedChunk, peaks: Detection, arrhythmia_s: Floats) -> Detection:
    """Mark the disturbed intervals between `peaks`, and drop the peaks where no lead is usable.

    The spans `arrhythmia_s` are never noise: the detector takes a fast ventricular rhythm for it.
    """
    defects = mark_disturbed_gaps(
        peaks.defects, chunk, peaks.time_s[peaks.probability > BEAT_THRESHOLD]
    )
    if len(arrhythmia_s):
        is_arrhythmia = is_inside(np.arange(defects.shape[1]) / CELLS_PER_S, arrhythmia_s)
        is_unreadable = (defects != Defect.NONE).all(axis=0)
        defects = np.where(is_arrhythmia & is_unreadable, chunk.defects, defects)
    cells = (peaks.time_s * CELLS_PER_S).astype(np.int64).clip(0, defects.shape[1] - 1)
    is_kept = (defects[:, cells] == Defect.NONE).any(axis=0)
    is_kept &= (peaks.time_s >= 0) & (peaks.time_s < chunk.duration_s)
    return Detection(peaks.time_s[is_kept], peaks.probability[is_kept], defects)


def detect_beats(
    chunk: PreprocessedChunk, model: Model, threshold: float = BEAT_THRESHOLD
) -> Detection:
    """Return the QRS complexes wherever at least one lead is usable."""
    peaks = find_peaks(chunk, build_network_inputs(chunk), model, threshold)
    return select_beats(chunk, peaks, np.empty((0, 2)))


def find_beats(recording: Recording) -> Ints:
    """Return the QRS sample indices of a recording that is short enough to be read at once."""
    chunk = preprocess_chunk(recording.read(), recording.fs)
    return convert_to_samples(detect_beats(chunk, load_bundled_model("qrs")).time_s, recording)


def convert_to_samples(time_s: Floats, recording: Recording) -> Ints:
    """Return the index of the sample of `recording` that is nearest to each of `time_s`."""
    return np.round(time_s * recording.fs).astype(np.int64).clip(0, recording.n_samples - 1)


def pick_peaks(logit: Floats, offset: Floats, threshold: float) -> tuple[Floats, Floats]:
    """Return the times, in seconds, and the probabilities of the peaks in (frames,) `logit`."""
    padded = np.pad(compute_sigmoid(logit), 1)
    probability = padded[1:-1]
    is_peak = (probability > threshold) & (probability > padded[:-2]) & (probability >= padded[2:])
    peaks = np.flatnonzero(is_peak)
    # Each frame near a QRS predicts its offset. Their weighted mean is continuous across frames.
    frames = peaks[:, None] + np.arange(-1, 2)
    positions = frames + 0.5 + offset[frames.clip(0, len(offset) - 1)]
    weights = padded[frames + 1] ** 2
    time_s = (positions * weights).sum(axis=1) / weights.sum(axis=1) * FRAME_S
    while len(close := np.flatnonzero(np.diff(time_s) < REFRACTORY_S)):
        weaker = close + (logit[peaks[close + 1]] <= logit[peaks[close]])
        time_s, peaks = np.delete(time_s, weaker), np.delete(peaks, weaker)
    return time_s, probability[peaks]


def _crop_seconds(array: Floats, duration_s: int, start_s: int, end_s: int) -> Floats:
    values_per_s = array.shape[-1] // duration_s
    return array[..., start_s * values_per_s : end_s * values_per_s]
