"""WFDB signal files in every storage format, as integers of shape (frames, samples)."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ectopy.core.arrays import Ints
from ectopy.core.errors import EctopyError
from ectopy.formats.binary import decode_int24
from ectopy.formats.input_file import InputFile
from ectopy.formats.wfdb_header import SignalSpec

FLAC_BITS = {508: 8, 516: 16, 524: 24}
_CHECKPOINT_FRAMES = 1 << 16
_CHECKSUM_BLOCK_SAMPLES = 1 << 18
_FRAMES_PER_ROW = 128


def _sign_extend(values: NDArray[Any], bits: int) -> Ints:
    """Interpret the low `bits` bits of each value as two's complement."""
    return (values.astype(np.int16, copy=False) << (16 - bits)) >> (16 - bits)


def _unpack_212(raw: NDArray[np.uint8]) -> Ints:
    pairs = np.empty((len(raw) // 3, 2), np.int16)
    nibbles = raw[1::3].astype(np.int16)
    pairs[:, 0] = (nibbles << 12 >> 4) | raw[0::3]
    pairs[:, 1] = (nibbles >> 4 << 12 >> 4) | raw[2::3]
    return pairs


def _unpack_310(raw: NDArray[np.uint8]) -> Ints:
    first, second = raw.view("<u2").reshape(-1, 2).T
    third = (first >> 11) | (second >> 11 << 5)
    return _sign_extend(np.column_stack([first >> 1, second >> 1, third]), 10)


def _unpack_311(raw: NDArray[np.uint8]) -> Ints:
    words = raw.view("<u4")
    return _sign_extend(np.column_stack([words, words >> 10, words >> 20]), 10)


@dataclass(frozen=True)
class _Packing:
    bits: int
    group_samples: int
    group_bytes: int
    unpack: Callable[[NDArray[np.uint8]], Ints]


_PACKINGS = {
    8: _Packing(8, 1, 1, lambda raw: raw.view(np.int8)),
    16: _Packing(16, 1, 2, lambda raw: raw.view("<i2")),
    24: _Packing(24, 1, 3, lambda raw: decode_int24(raw.reshape(-1, 3))),
    32: _Packing(32, 1, 4, lambda raw: raw.view("<i4")),
    61: _Packing(16, 1, 2, lambda raw: raw.view(">i2")),
    80: _Packing(8, 1, 1, lambda raw: (raw ^ 0x80).view(np.int8)),
    160: _Packing(16, 1, 2, lambda raw: (raw.view("<u2") ^ 0x8000).view(np.int16)),
    212: _Packing(12, 2, 3, _unpack_212),
    310: _Packing(10, 3, 4, _unpack_310),
    311: _Packing(10, 3, 4, _unpack_311),
}


class SignalFile:
    """A file and the signals interleaved in it."""

    frame_count: int
    invalid: int | None  # the value that marks a missing sample

    def __init__(self, path: Path, signals: Sequence[SignalSpec]) -> None:
        self.file, self.signals = InputFile(path), signals
        self.width = sum(signal.samples_per_frame for signal in signals)

    def read_frames(self, start: int, stop: int) -> Ints:
        """Return digital values, shape (stop - start, width)."""
        raise NotImplementedError

    def sum_columns(self, frame_count: int) -> Ints:
        """Return each column's sum over the first `frame_count` frames, modulo 2**16."""
        sums = np.zeros(self.width, np.int16)
        step = max(_CHECKSUM_BLOCK_SAMPLES // self.width, 1)
        for start in range(0, frame_count, step):
            frames = self.read_frames(start, min(start + step, frame_count))
            # Summing long rows is several times faster than summing narrow frames.
            split = len(frames) // _FRAMES_PER_ROW * _FRAMES_PER_ROW
            rows = frames[:split].reshape(-1, _FRAMES_PER_ROW * self.width)
            for part in (rows.sum(axis=0, dtype=np.int16).reshape(-1, self.width), frames[split:]):
                sums += part.sum(axis=0, dtype=np.int16)
        return sums


class _PackedFile(SignalFile):
    def __init__(self, path: Path, signals: Sequence[SignalSpec]) -> None:
        super().__init__(path, signals)
        self.packing = _PACKINGS[signals[0].format]
        self.size = max(self.file.size - signals[0].byte_offset, 0)
        self.frame_count = (
            self.size * self.packing.group_samples // self.packing.group_bytes // self.width
        )
        self.invalid = -(1 << self.packing.bits - 1)

    def read_frames(self, start: int, stop: int) -> Ints:
        first, skip = divmod(start * self.width, self.packing.group_samples)
        last = -(-stop * self.width // self.packing.group_samples)
        begin, end = first * self.packing.group_bytes, last * self.packing.group_bytes
        raw = self.file.read_bytes(self.signals[0].byte_offset + begin, min(end, self.size) - begin)
        if end > self.size:  # the last group may be incomplete
            raw = np.pad(raw, (0, end - self.size))
        samples = self.packing.unpack(raw).ravel()
        return samples[skip : skip + (stop - start) * self.width].reshape(-1, self.width)


class _DifferenceFile(_PackedFile):
    """Format 8: first differences. Cumulative sums at checkpoints allow random access."""

    def __init__(self, path: Path, signals: Sequence[SignalSpec]) -> None:
        super().__init__(path, signals)
        self.invalid = None

    @cached_property
    def checkpoints(self) -> Ints:
        sums = [[signal.initial_value for signal in self.signals]]
        for stop in range(_CHECKPOINT_FRAMES, self.frame_count, _CHECKPOINT_FRAMES):
            sums.append(
                [part.sum() for part in self._read_differences(stop - _CHECKPOINT_FRAMES, stop)]
            )
        return np.cumsum(sums, axis=0)

    def read_frames(self, start: int, stop: int) -> Ints:
        checkpoint, skip = divmod(start, _CHECKPOINT_FRAMES)
        parts = zip(
            self.checkpoints[checkpoint], self._read_differences(start - skip, stop), strict=True
        )
        return np.hstack([base + part.cumsum().reshape(part.shape) for base, part in parts])[skip:]

    def _read_differences(self, start: int, stop: int) -> list[Ints]:
        edges = np.cumsum([signal.samples_per_frame for signal in self.signals[:-1]], dtype=int)
        return np.hsplit(super().read_frames(start, stop), edges)


class _FlacFile(SignalFile):
    """Formats 508, 516 and 524: one audio channel per signal."""

    def __init__(self, path: Path, signals: Sequence[SignalSpec]) -> None:
        import soundfile

        super().__init__(path, signals)
        self.invalid = -(1 << FLAC_BITS[signals[0].format] - 1)
        try:
            with path.open("rb") as file:
                is_flac = file.read(4) == b"fLaC"
            stream = soundfile.info(path) if is_flac else None
        except soundfile.SoundFileError:
            stream = None
        has_one_rate = len({signal.samples_per_frame for signal in signals}) == 1
        if not stream or stream.channels != len(signals) or not has_one_rate:
            raise self._build_error()
        self.bits = {"PCM_S8": 8, "PCM_16": 16}.get(stream.subtype, 24)
        declared_count = (
            max(stream.frames - signals[0].byte_offset, 0) // signals[0].samples_per_frame
        )
        is_complete = not declared_count or not self._is_undecodable(declared_count - 1)
        self.frame_count = (
            declared_count
            if is_complete
            else bisect_left(range(declared_count), True, key=self._is_undecodable)
        )

    def read_frames(self, start: int, stop: int) -> Ints:
        import soundfile

        per_frame, offset = self.signals[0].samples_per_frame, self.signals[0].byte_offset
        try:
            with self.file.verify_unchanged():
                count, first = (stop - start) * per_frame, offset + start * per_frame
                audio, _ = soundfile.read(self.file.path, count, first, dtype="int32")
            by_signal = audio.reshape(stop - start, per_frame, len(self.signals)).swapaxes(1, 2)
        except (soundfile.SoundFileError, ValueError):
            raise self._build_error() from None
        return np.asarray(by_signal.reshape(-1, self.width) >> 32 - self.bits)

    def _is_undecodable(self, frame: int) -> bool:
        try:
            self.read_frames(frame, frame + 1)
        except EctopyError:
            return True
        return False

    def _build_error(self) -> EctopyError:
        return EctopyError(f"{self.file.path.name} is damaged FLAC. Download the record again.")


def open_signal_file(directory: Path, signals: Sequence[SignalSpec]) -> SignalFile:
    """Open the file in `directory` that holds `signals`."""
    path, code = directory / signals[0].file, signals[0].format
    if code not in _PACKINGS and code not in FLAC_BITS:
        raise EctopyError(f"{code} is not a WFDB signal format. Check the header.")
    if not path.is_file():
        raise EctopyError(f"the signal file {path.name} is missing. Put it beside the header.")
    if code in FLAC_BITS:
        return _FlacFile(path, signals)
    return _DifferenceFile(path, signals) if code == 8 else _PackedFile(path, signals)
