"""What the recording-level rhythm stages keep of each second of the signal."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from ectopy.beats.detection import run_in_tiles
from ectopy.core.arrays import Bools, Floats, Ints, compute_sigmoid, compute_softmax
from ectopy.core.spans import find_runs
from ectopy.models import Model
from ectopy.quality.defects import CELLS_PER_S
from ectopy.quality.preprocessing import MODEL_FS, PreprocessedChunk
from ectopy.rhythm.classes import RhythmClass
from ectopy.rhythm.periodicity import measure_periodicity
from ectopy.rhythm.screening import MINUTE_S

MAX_STRIP_S = 60  # a longer recording is a Holter
VENTRICULAR_CLASSES = (RhythmClass.VENTRICULAR, RhythmClass.VF)
MIN_MEASURED_PROBABILITY = 0.3  # of a ventricular rhythm, for its rate to be measured
MIN_CORRELATION = 0.25  # for the waveform to have a rate
# A calibration square wave is periodic, with a mean magnitude over a sine's 0.32 of its range.
MIN_SQUARE_FORM_FACTOR, MIN_SQUARE_CORRELATION = 0.35, 0.95
MIN_CONTINUOUS_FRACTION = 0.3  # of the nearby amplitude, in both halves of a second


@dataclass(frozen=True)
class RhythmEvidence:
    """Each array has one row for each second.

    Attributes
    ----------
    probabilities
        (seconds, classes), by `RhythmClass`. All are 0 where no lead is usable.
    is_labeled
        (seconds,): whether the network ran on the second, which it does not in steady sinus rhythm.
    wide_probability
        (seconds,): that the QRS lasts 120 ms or more.
    waveform_bpm
        (seconds,): the waveform's rate where it is continuous and likely ventricular, else 0.
    amplitude, noise_floor, baseline
        (seconds, leads), in the recording's units: the filtered peak-to-peak amplitude, the
        smallest unfiltered one of any quarter second, and the level of the baseline.
    """

    probabilities: Floats
    is_labeled: Bools
    wide_probability: Floats
    waveform_bpm: Floats
    amplitude: Floats
    noise_floor: Floats
    baseline: Floats

    def __len__(self) -> int:
        return len(self.probabilities)

    def __getitem__(self, seconds: slice) -> "RhythmEvidence":
        return RhythmEvidence(
            *(getattr(self, field.name)[seconds].copy() for field in fields(self))
        )

    def sum_probabilities(self, *classes: RhythmClass) -> Floats:
        """Return each second's probability of any of `classes`."""
        return np.asarray(
            np.sum([self.probabilities[:, each] for each in classes], axis=0, dtype=np.float32)
        )


def build_empty_evidence(second_count: int, lead_count: int) -> RhythmEvidence:
    """Return the evidence of missing signal."""
    by_second = np.zeros(second_count, np.float16)
    by_lead = np.zeros((second_count, lead_count), np.float32)
    probabilities = np.zeros((second_count, len(RhythmClass)), np.float16)
    return RhythmEvidence(
        probabilities, np.zeros(second_count, bool), by_second, by_second, by_lead, by_lead, by_lead
    )


def collect_evidence(
    chunk: PreprocessedChunk,
    inputs: dict[str, Floats],
    model: Model,
    sinus_minutes_s: Iterable[int] = (),
) -> RhythmEvidence:
    """Run the `rhythm` network on `inputs`, and measure each lead of `chunk`.

    The minutes that start at `sinus_minutes_s` are labelled `RhythmClass.OTHER` without it.
    """
    lead_count = len(chunk.signal)
    is_usable = np.asarray(chunk.usable.reshape(lead_count, -1, CELLS_PER_S).any(axis=(0, 2)))
    is_labeled = np.ones(len(is_usable), np.bool_)
    for start_s in sinus_minutes_s:
        is_labeled[start_s : start_s + MINUTE_S] = False
    probabilities = np.zeros((len(RhythmClass), len(is_usable)), np.float32)
    probabilities[RhythmClass.OTHER] = 1
    wide_probability = np.zeros(len(is_usable), np.float16)
    for start_s, end_s in find_runs(is_labeled).tolist():
        logits, wide_logit = run_in_tiles(model, inputs, start_s, end_s)
        probabilities[:, start_s:end_s] = compute_softmax(logits, axis=0) * is_usable[start_s:end_s]
        wide_probability[start_s:end_s] = compute_sigmoid(wide_logit)
    amplitude = np.ptp(chunk.signal.reshape(lead_count, -1, MODEL_FS), axis=2)
    waveform_bpm = np.zeros(len(is_usable), np.float16)
    ventricular = probabilities[list(VENTRICULAR_CLASSES)].sum(axis=0)
    if len(seconds := np.flatnonzero(ventricular > MIN_MEASURED_PROBABILITY)):
        waveform_bpm[seconds], is_square = _measure_waveforms(chunk.signal, amplitude, seconds)
        probabilities[:, seconds[is_square]] = np.eye(len(RhythmClass))[:, [RhythmClass.NOISE]]
    return RhythmEvidence(
        probabilities.T.astype(np.float16),
        is_labeled,
        wide_probability,
        waveform_bpm,
        amplitude.T,
        np.minimum.reduce([chunk.raw_range[:, cell::CELLS_PER_S] for cell in range(CELLS_PER_S)]).T,
        chunk.wander[:, CELLS_PER_S // 2 :: CELLS_PER_S].T,
    )


def _measure_waveforms(signal: Floats, amplitude: Floats, seconds: Ints) -> tuple[Floats, Bools]:
    """Return, for each of `seconds`, `RhythmEvidence.waveform_bpm` and whether it is a square wave.

    `signal` is (leads, time), and `amplitude` is (leads, seconds).
    """
    lead_count, second_count = amplitude.shape
    windows = signal.reshape(lead_count, second_count, MODEL_FS)[:, seconds]
    # A slow rhythm has baseline between its complexes, so in some seconds one half is quiet.
    quieter_half = np.ptp(windows.reshape(lead_count, -1, 2, MODEL_FS // 2), axis=3).min(axis=2)
    nearby = (seconds[:, None] + [-1, 0, 1]).clip(0, second_count - 1)
    is_active = quieter_half > MIN_CONTINUOUS_FRACTION * amplitude[:, nearby].max(axis=2)
    rate_bpm, correlation = measure_periodicity(signal, seconds)
    has_rate = (2 * is_active.sum(axis=0) >= lead_count) & (correlation > MIN_CORRELATION)
    form_factor = (np.abs(windows).mean(axis=2) / (amplitude[:, seconds] + 1e-30)).max(axis=0)
    is_square = (form_factor > MIN_SQUARE_FORM_FACTOR) & (correlation > MIN_SQUARE_CORRELATION)
    return rate_bpm * has_rate, is_square
