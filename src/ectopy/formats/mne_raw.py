"""MNE Raw objects, and the files that MNE reads: FIF, BrainVision and EEGLAB."""

from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from ectopy.core.arrays import Floats, Ints
from ectopy.core.errors import EctopyError
from ectopy.core.spans import merge_spans, subtract_spans
from ectopy.formats.channels import select_channels
from ectopy.formats.containers import read_head
from ectopy.formats.input_file import InputFile
from ectopy.formats.libraries import import_extra, translate_library_errors
from ectopy.formats.matlab_validation import validate_matlab_file
from ectopy.formats.recording_files import list_brainvision_files
from ectopy.formats.signal import Channel, RawSignal, ReadRequest
from ectopy.formats.timeline import Timeline

if TYPE_CHECKING:
    from mne.io import BaseRaw

_FORMAT_NAME = "FIF, BrainVision or EEGLAB"
_UNSPECIFIC_TYPES = ("ecg", "misc", "bio")  # any other type is an ECG only if its name says so
# Annotations that mark a join. BAD annotations other than BAD_ACQ_SKIP describe the EEG.
_JOIN_PREFIXES = ("bad boundary", "edge boundary", "boundary", "new segment")
_JOIN_HALF_WIDTH_S = 0.125  # removed on each side of a join, so that no RR interval spans it


def read_signal(path: Path, request: ReadRequest) -> RawSignal:
    mne_io = import_extra("mne.io", "FIF, BrainVision and EEGLAB")
    with translate_library_errors(_FORMAT_NAME):
        if path.suffix.lower() == ".set":
            read_raw = mne_io.read_raw_eeglab
            with path.open("rb") as header:
                validate_matlab_file(header)
        elif read_head(path, 1) == b"\0":
            read_raw = mne_io.read_raw_fif
        else:
            read_raw = mne_io.read_raw_brainvision
            for file in list_brainvision_files(path)[:1]:
                if not file.is_file():
                    raise EctopyError(f"{file.name} is missing. Put it beside the header.")
        raw = read_raw(path, verbose="critical")
        directory = path.absolute().parent.resolve()
        if any(Path(name).parent.resolve() != directory for name in raw.filenames if name):
            raise EctopyError("it names a file outside its own directory. Put its files together.")
        return _build_signal(raw, request)


def convert_raw(raw: "BaseRaw", request: ReadRequest) -> RawSignal:
    """Return the ECG channels of `raw`. Time 0 is its first sample, as in `raw.times`.

    The result is independent of later changes to `raw`, which MNE's methods make in place.
    """
    return _build_signal(raw if raw.preload else raw.copy(), request)


def _build_signal(raw: "BaseRaw", request: ReadRequest) -> RawSignal:
    fs, sample_count = float(raw.info["sfreq"]), int(raw.n_times)
    channels = [
        Channel(name, is_ecg=kind == "ecg", is_non_ecg=kind not in _UNSPECIFIC_TYPES)
        for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True)
    ]
    selected = select_channels(channels, request)
    picks, lock = list(selected), Lock()
    files = [] if raw.preload else [InputFile(Path(name)) for name in set(raw.filenames) if name]
    loaded = raw.get_data(picks, verbose="critical").astype(np.float32) if raw.preload else None

    def fill(out: Floats, start: int) -> None:
        if loaded is not None:
            out[:] = loaded[:, start : start + len(out)].T
            return
        with lock, ExitStack() as stack:
            for file in files:
                stack.enter_context(file.verify_unchanged())
            with translate_library_errors(_FORMAT_NAME):
                out[:] = raw.get_data(picks, start, start + len(out), verbose="critical").T

    start = raw.info["meas_date"]
    start = start and start.replace(tzinfo=None) + timedelta(seconds=raw.first_time)
    spans = subtract_spans(np.array([[0, sample_count]]), _find_discontinuities(raw))
    if not len(spans):
        raise EctopyError("every sample is annotated as not acquired. Give another recording.")
    starts, stops = spans.T
    timeline = Timeline.from_rows(fill, starts, stops - starts, starts)
    signal = timeline.build_signal(list(selected.values()), fs, start, request)
    return replace(signal, sample_count=sample_count, default_unit="V")


def _find_discontinuities(raw: "BaseRaw") -> Ints:
    """Return the sample spans, shape (n, 2), that are annotated as skipped or as a join."""
    annotations, fs = raw.annotations, raw.info["sfreq"]
    spans_s = []
    for onset_s, duration_s, description in zip(
        annotations.onset - raw.first_time,
        annotations.duration,
        annotations.description,
        strict=True,
    ):
        description = description.casefold()
        if description.startswith("bad_acq_skip"):
            spans_s.append((onset_s, onset_s + duration_s))
        elif description.startswith(_JOIN_PREFIXES) and onset_s * fs > 1:
            spans_s.append((onset_s - _JOIN_HALF_WIDTH_S, onset_s + _JOIN_HALF_WIDTH_S))
    return merge_spans(np.rint(np.array(spans_s) * fs).astype(np.int64))
