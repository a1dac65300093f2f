"""The real signals that train a `vf` network, cut into single leads and assigned to folds."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ectopy.core.arrays import Bools, Floats, Ints
from ectopy.core.spans import find_runs, is_inside, merge_spans
from ectopy.datasets import ptbxl
from ectopy.datasets.databases import DS1, PACED, list_records
from ectopy.datasets.nstdb import NOISE_FS, load_noise_record
from ectopy.datasets.reference import load_reference
from ectopy.datasets.rhythm_records import FOLD_COUNT
from ectopy.quality.defects import CELLS_PER_S
from ectopy.quality.preprocessing import CELL_SAMPLES, MODEL_FS, PreprocessedChunk, preprocess_chunk
from ectopy.rhythm.vf import BEATS, NOISE, VF

# A label is the set of classes that would be correct, one bit a class.
IS_VF, IS_BEATS, IS_NOISE = 1 << VF, 1 << BEATS, 1 << NOISE
NOT_VF = IS_BEATS | IS_NOISE
UNKNOWN = IS_VF | NOT_VF

CONFUSABLE_STATEMENTS = {"AFLT", "PSVT", "SVTAC", "PACE", "CLBBB", "CRBBB", "IVCD", "STACH", "WPW"}
VF_BAND_HZ = (1.9, 10)
MARGIN_S = 8
ONSET_TOLERANCE_S = 1.5
MAX_SPANS_PER_RECORD = 12
TEMPLATE_STEP_BEATS = 400


@dataclass(frozen=True)
class LabeledSignal:
    """One lead at `MODEL_FS`, about 1 from peak to peak, with a label for each quarter second."""

    signal: Floats
    label: Ints

    def crop_with_margin(self, start_s: float, end_s: float) -> "LabeledSignal":
        """Return the signal from `MARGIN_S` before `start_s` to `MARGIN_S` after `end_s`."""
        first = max(round((start_s - MARGIN_S) * CELLS_PER_S), 0)
        last = round((end_s + MARGIN_S) * CELLS_PER_S)
        return LabeledSignal(
            self.signal[first * CELL_SAMPLES : last * CELL_SAMPLES], self.label[first:last]
        )


@dataclass(frozen=True)
class ScoredRecord:
    """A whole record, scored by the network that omits its fold. `vf_s` is (episodes, 2)."""

    name: str
    fold: int
    chunk: PreprocessedChunk
    vf_s: Floats


class SignalCorpus:
    """`signals[group, fold]`, single `beats[fold]` for synthetic rhythms, and whole `records`."""

    def __init__(self) -> None:
        self.signals: dict[tuple[str, int], list[LabeledSignal]] = defaultdict(list)
        self.beats: dict[int, list[Floats]] = defaultdict(list)
        self.records: list[ScoredRecord] = []
        for names in (list_records("cudb"), DS1 + PACED, list_records("svdb")):
            for index, name in enumerate(names):
                self._add_record(name, index % FOLD_COUNT)
        self._add_noise_records()
        self._add_resting_records()

    def _add_record(self, name: str, fold: int) -> None:
        reference = load_reference(name)
        recording = reference.recording
        chunk = preprocess_chunk(recording.read(), recording.fs)
        self.records.append(ScoredRecord(name, fold, chunk, reference.vf))
        beat_s = reference.sample / recording.fs
        cell_s = (np.arange(chunk.usable.shape[1]) + 0.5) / CELLS_PER_S
        is_clean = is_inside(cell_s, merge_spans(beat_s[:, None] + [-1, 1]))
        is_clean &= ~is_inside(cell_s, reference.noisy)
        is_vf, is_near_vf = (
            is_inside(cell_s, merge_spans(np.add(reference.vf, [-margin_s, margin_s])))
            for margin_s in (0, ONSET_TOLERANCE_S)
        )
        runs = find_runs(np.isin(reference.label, ["V", "F"]))
        runs_s = beat_s[runs[runs[:, 1] - runs[:, 0] >= 3] - np.arange(2)]
        normal_s = beat_s[reference.label == "N"][1:-1]
        for signal, is_usable in zip(chunk.compute_scaled_signal(), chunk.usable, strict=True):
            label = np.select(
                [is_vf & _is_oscillating(signal), is_vf, is_near_vf, is_clean & is_usable],
                [IS_VF, IS_VF | IS_NOISE, UNKNOWN, IS_BEATS],
                NOT_VF,
            )
            lead = LabeledSignal(signal, label)
            for start_s, end_s in reference.vf:
                # The square root keeps long episodes from dominating the short ones.
                weight = round((end_s - start_s) ** 0.5 / len(chunk.signal))
                self.signals["vf", fold] += [lead.crop_with_margin(start_s, end_s)] * weight
            if name.startswith("cudb"):
                before_vf = lead.crop_with_margin(0, reference.vf.min(initial=recording.duration_s))
                self.signals["cudb", fold] += [before_vf, lead]
                continue
            self.signals["holter", fold].append(lead)
            for group, spans_s in (("v run", runs_s), ("noisy", reference.noisy)):
                self.signals[group, fold] += [
                    lead.crop_with_margin(*span_s) for span_s in spans_s[:MAX_SPANS_PER_RECORD]
                ]
            for sample in np.round(normal_s[::TEMPLATE_STEP_BEATS] * MODEL_FS).astype(int):
                self.beats[fold].append(signal[sample - MODEL_FS // 8 : sample + MODEL_FS // 2])

    def _add_noise_records(self) -> None:
        for name in ("em", "ma", "bw"):
            parts = np.array_split(load_noise_record(name, "training"), FOLD_COUNT)
            for fold, part in enumerate(parts):
                chunk = preprocess_chunk(part, NOISE_FS)
                self.records.append(ScoredRecord(f"nstdb/{name}", fold, chunk, np.empty((0, 2))))
                # Electrode motion is the noise that most resembles VF.
                weight = 3 if name == "em" else 1
                self.signals["noise", fold] += _label_leads(chunk, IS_NOISE) * weight

    def _add_resting_records(self) -> None:
        for entry in ptbxl.load_entries():
            is_confusable = bool(entry.statements & CONFUSABLE_STATEMENTS)
            is_selected = is_confusable or "AFIB" in entry.statements or entry.ecg_id % 8 == 0
            if is_selected and entry.fold != ptbxl.TEST_FOLD and entry.path.exists():
                recording = entry.read()
                leads = slice(None) if is_confusable else slice(entry.ecg_id % 3, None, 3)
                chunk = preprocess_chunk(recording.read()[:, leads], recording.fs)
                group = "confusable" if is_confusable else "resting"
                self.signals[group, entry.patient_id % FOLD_COUNT] += _label_leads(chunk, IS_BEATS)


def _label_leads(chunk: PreprocessedChunk, label: int) -> list[LabeledSignal]:
    labels = np.where(chunk.usable, label, NOT_VF)
    return list(map(LabeledSignal, chunk.compute_scaled_signal(), labels))


def _is_oscillating(signal: Floats) -> Bools:
    """Return the cells in which most of the power lies in `VF_BAND_HZ`.

    A marked episode also contains shocks, compressions and detached leads, which are not VF.
    """
    length = 2 * MODEL_FS
    padded = np.pad(signal, (length - CELL_SAMPLES) // 2)
    windows = sliding_window_view(padded, length)[::CELL_SAMPLES] * np.hanning(length)
    power = np.abs(np.fft.rfft(windows)) ** 2
    frequency_hz = np.fft.rfftfreq(length, 1 / MODEL_FS)
    is_in_band = (frequency_hz >= VF_BAND_HZ[0]) & (frequency_hz <= VF_BAND_HZ[1])
    return np.asarray(power[:, is_in_band].sum(axis=1) > power.sum(axis=1) / 2)
