"""Conversion of any reader's RawSignal to a Recording: rate, unit, leads and padding."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ectopy.core.arrays import Floats
from ectopy.core.errors import EctopyError, UnknownRateError
from ectopy.core.recording import Recording, validate_size
from ectopy.core.sample_sources import select_probe_spans
from ectopy.core.units import (
    MILLIVOLTS_PER_UNIT,
    describe_inferred_unit,
    infer_unit,
    parse_unit_argument,
    parse_voltage_unit,
)
from ectopy.formats.channels import NoEcgChannelError, format_names, is_waveform
from ectopy.formats.heart_rate_check import estimate_nonhuman_rate
from ectopy.formats.signal import FillFunction, RawSignal, ReadRequest

MISSING_RATE_MESSAGE = "the sampling rate is stated nowhere. Give it with --fs."
BLOCK_SAMPLES = 1 << 17  # decoded at a time, so that temporary arrays stay in the CPU cache

_MIN_PADDING_S, _MAX_PADDING_S = 0.25, 60.0
_MAX_PULSE_LEVELS, _MIN_PULSE_LEVEL_S = 3, 0.05


@contextmanager
def prefix_errors(path: Path | str) -> Iterator[None]:
    """Prefix each EctopyError's message with `path`, and convert OSError to EctopyError."""
    try:
        yield
    except EctopyError as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise EctopyError(
            f"{path}: cannot be read ({error.strerror or error}). Check the file and the disk."
        ) from error


def assemble_recording(
    signal: RawSignal, request: ReadRequest, origin: Path | str, name: str
) -> Recording:
    """Apply the user's options and the inferences that all formats share.

    `origin` prefixes the errors of later reads, and `name` is the Recording's name.
    """
    fs = _resolve_rate(signal.fs, request)
    validate_size(signal.sample_count, len(signal.channels), fs)
    spans = signal.get_present_spans()
    if not np.diff(spans).any():
        raise EctopyError("there are no samples. Export the recording again.")
    probes = [signal.read_samples(*span) for span in select_probe_spans(spans, fs)]
    if not all(channel.is_ecg for channel in signal.channels):
        columns = _find_waveform_columns(signal, probes, fs, request)
        signal, probes = _select_columns(signal, columns), [probe[:, columns] for probe in probes]
    units = _resolve_units(signal, probes, fs, request)
    if bpm := estimate_nonhuman_rate([probe[:, 0] for probe in probes], fs):
        request.add_assumption(
            f"The beats repeat at about {bpm:.0f} bpm, far faster than a human heart. Either the "
            "sampling rate is wrong or this is an animal's ECG; the findings do not apply."
        )
    source = _SignalSource(
        origin,
        (signal.sample_count, len(signal.channels)),
        signal.fill,
        np.array([MILLIVOLTS_PER_UNIT[unit or "mV"] for unit in units], np.float32),
        _find_padding_start(signal, fs, request) if signal.may_be_padded else signal.sample_count,
    )
    return Recording(
        source,
        fs,
        [channel.name for channel in signal.channels],
        calibrated=all(units),
        name=name,
        start=signal.start,
        assumptions=request.assumptions,
        device_measurements=signal.device_measurements,
        present_spans=spans,
    )


@dataclass(frozen=True)
class _SignalSource:
    origin: Path | str
    shape: tuple[int, int]
    fill: FillFunction
    scales: Floats
    padding_start: int

    def read(self, start: int, stop: int) -> Floats:
        samples = np.empty((stop - start, self.shape[1]), np.float32, order="F")
        needs_scaling = (self.scales != 1).any()
        with prefix_errors(self.origin), np.errstate(all="ignore"):
            for offset in range(0, len(samples), BLOCK_SAMPLES):
                block = samples[offset : offset + BLOCK_SAMPLES]
                self.fill(block, start + offset)
                if needs_scaling:
                    block *= self.scales
                if (is_infinite := np.isinf(block)).any():
                    block[is_infinite] = np.nan
        samples[max(self.padding_start - start, 0) :] = np.nan
        return samples


def _resolve_rate(stated_fs: float | None, request: ReadRequest) -> float:
    """Return the user's sampling rate if given, else the file's."""
    if request.fs is None:
        if stated_fs is None:
            raise UnknownRateError(MISSING_RATE_MESSAGE)
        return stated_fs
    if stated_fs is None:
        request.add_assumption(f"The file states no sampling rate; {request.fs:g} Hz was given.")
    elif not math.isclose(stated_fs, request.fs, rel_tol=1e-5):
        request.add_assumption(
            f"The file's sampling rate, {stated_fs:g} Hz, disagrees with the {request.fs:g} Hz "
            "given, which is used."
        )
    return request.fs


def _find_waveform_columns(
    signal: RawSignal, probes: Sequence[Floats], fs: float, request: ReadRequest
) -> list[int]:
    """Judge by their samples the channels whose names do not identify an ECG."""
    names = [channel.name for channel in signal.channels]
    columns = [
        column
        for column in range(len(names))
        if any(is_waveform(probe[:, column], fs) for probe in probes)
    ]
    if not columns:
        raise NoEcgChannelError.from_names(names)
    included = [names[column] for column in columns]
    request.add_assumption(f"No channel is named as an ECG; read as ECG: {format_names(included)}.")
    if excluded := [name for name in names if name not in included]:
        request.add_assumption(f"Excluded as not a waveform: {format_names(excluded)}.")
    return columns


def _select_columns(signal: RawSignal, columns: Sequence[int]) -> RawSignal:
    if len(columns) == len(signal.channels):
        return signal

    def fill(out: Floats, start: int) -> None:
        out[:] = signal.read_samples(start, start + len(out))[:, columns]

    return replace(signal, channels=[signal.channels[column] for column in columns], fill=fill)


def _resolve_units(
    signal: RawSignal, probes: Sequence[Floats], fs: float, request: ReadRequest
) -> list[str | None]:
    """Return each channel's voltage unit, or None where it is uncalibrated."""
    units = [parse_voltage_unit(channel.unit) for channel in signal.channels]
    if request.unit is not None:
        given = parse_unit_argument(request.unit)
        if stated := sorted({unit for unit in units if unit and unit != given}):
            request.add_assumption(
                f"The file's unit, {format_names(stated)}, disagrees with the {request.unit} "
                "given, which is used."
            )
        units = [given] * len(units)
    elif not any(channel.unit for channel in signal.channels):
        inferred = infer_unit(np.concatenate(probes), fs, signal.default_unit)
        if inferred != signal.default_unit:
            request.add_assumption(describe_inferred_unit(inferred))
        units = [inferred] * len(units)
    if not all(units):
        request.add_assumption(describe_inferred_unit(None))
    return units


def _find_padding_start(signal: RawSignal, fs: float, request: ReadRequest) -> int:
    """Return the index from which the signal is constant or a square calibration pulse."""
    first = max(signal.sample_count - round(_MAX_PADDING_S * fs), 0)
    tail = signal.read_samples(first, signal.sample_count)
    changes = np.flatnonzero((tail[1:] != tail[:-1]).any(axis=1)) + 1
    padding_start = len(tail)
    for change in changes[::-1][:_MAX_PULSE_LEVELS].tolist():
        if padding_start - change < _MIN_PULSE_LEVEL_S * fs:
            break
        padding_start = change
    length = len(tail) - padding_start
    if length < round(_MIN_PADDING_S * fs):
        return signal.sample_count
    request.add_assumption(
        f"The last {length / fs:.3g} s are padding or a calibration pulse, not ECG."
    )
    return signal.sample_count - length
