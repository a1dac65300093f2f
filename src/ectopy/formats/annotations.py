"""WFDB annotation files (MIT format), read and written without importing wfdb.

A file is 16-bit little-endian words: a code in the top 6 bits and, in the other 10, the samples
since the previous annotation. Codes from 59 extend an annotation, and a zero word ends the file.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ectopy.core.arrays import Ints, Labels
from ectopy.core.errors import EctopyError

# A symbol's index is its code; a space stands for a code that has no standard meaning.
SYMBOLS = np.array(list(' NLRaVFJASEj/Q~ | sT*D"=pB^t+u?![]en@xf()r'.ljust(59)))
COMMENT, SKIP, SUBTYPE, NOTE = 22, 59, 61, 63
MAX_STEP, MAX_SKIP, MAX_NOTE_BYTES = 2**10 - 1, 2**31 - 1, 255
RATE_PREFIX = "## time resolution: "
RATE_NOTE = re.compile(re.escape(RATE_PREFIX) + r"(\d+\.?\d*(?:[eE][-+]?\d+)?)")


@dataclass(frozen=True, init=False, eq=False)
class Annotations:
    """Annotations, sorted by sample. `fs` is None if the file does not state its rate.

    `note` is WFDB's aux text, such as `(AFIB` on a `+` annotation. By default, notes are empty
    and subtypes are 0.
    """

    sample: Ints
    symbol: Labels
    note: Labels
    subtype: Ints
    fs: float | None

    def __init__(
        self,
        sample: ArrayLike,
        symbol: ArrayLike,
        note: ArrayLike | None = None,
        subtype: ArrayLike | None = None,
        fs: float | None = None,
    ) -> None:
        sample = np.asarray(sample, np.int64)
        order = np.argsort(sample, kind="stable")
        self.__dict__.update(
            sample=sample[order],
            symbol=np.asarray(symbol, str)[order],
            note=np.full(len(order), "") if note is None else np.asarray(note, str)[order],
            subtype=np.zeros_like(order) if subtype is None else np.asarray(subtype, int)[order],
            fs=fs,
        )


def read_annotations(path: str | Path) -> Annotations:
    """Read an annotation file such as 100.atr. Raise EctopyError if it is invalid."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise EctopyError(f"{path}: {error.strerror}. Give an annotation file.") from error
    try:
        sample, code, note, subtype = _decode_annotations(content)
    except ValueError as error:
        raise EctopyError(
            f"{path}: not a complete WFDB annotation file. Give one such as 100.atr."
        ) from error
    # Comments that open the file and start with # describe the file, not the signal.
    is_definition = np.logical_and.accumulate(
        (sample == 0) & (code == COMMENT) & np.strings.startswith(note, "#")
    )
    rates = [float(match[1]) for text in note[is_definition] if (match := RATE_NOTE.match(text))]
    keep = ~is_definition & (code != 0)
    fs = rates[0] if rates and rates[0] else None
    return Annotations(sample[keep], SYMBOLS[code[keep]], note[keep], subtype[keep], fs)


def write_annotations(path: str | Path, annotations: Annotations) -> None:
    """Write an annotation file. Raise ValueError for content that the format cannot store."""
    sample, code = annotations.sample, _encode_symbols(annotations.symbol)
    if len(sample) and sample[0] < 0:
        raise ValueError("an annotation lies before the first sample")
    header = np.empty(0, "<u2")
    if annotations.fs:
        # As WFDB does: the comment, then a step back and a null annotation to end the header.
        rate = _encode_note(f"{RATE_PREFIX}{float(annotations.fs)!r}".removesuffix(".0"))
        header = np.r_[COMMENT << 10, rate, SKIP << 10, 0xFFFF, 0xFFFF, 1]
    words, ends = _encode_annotations(np.diff(sample, prepend=0), code, annotations.subtype)
    note_indices = np.flatnonzero(annotations.note != "")
    parts = [header]
    for part, index in zip(np.split(words, ends[note_indices]), [*note_indices, None], strict=True):
        parts += [part] if index is None else [part, _encode_note(annotations.note[index])]
    Path(path).write_bytes(np.concatenate([*parts, [0]]).astype("<u2").tobytes())


def _decode_annotations(content: bytes) -> tuple[Ints, Ints, Labels, Ints]:
    """Return each annotation's sample, code, note and subtype, or raise ValueError."""
    words = np.frombuffer(content, "<u2").tolist()
    samples: list[int] = []
    codes: list[int] = []
    notes: list[str] = []
    subtypes: list[int] = []
    index = position = 0
    try:
        while word := words[index]:
            code, value = divmod(word, 1024)
            index += 1
            if code < SKIP:
                position += value
                samples.append(position)
                codes.append(code)
                notes.append("")
                subtypes.append(0)
            elif code == SKIP:
                position += _sign_extend(words[index] << 16 | words[index + 1], 32)
                index += 2
            elif code == SUBTYPE:
                subtypes[-1] = _sign_extend(value & 0xFF, 8)
            elif code == NOTE:
                size = value & 0xFF
                notes[-1] = (
                    content[2 * index : 2 * index + size].partition(b"\0")[0].decode("latin-1")
                )
                index += (size + 1) // 2
    except IndexError as error:
        raise ValueError("the end marker is missing") from error
    if any(words[index:]) or min(samples, default=0) < 0:
        raise ValueError("data follows the end marker, or a sample is negative")
    return np.array(samples, int), np.array(codes, int), np.array(notes, str), np.array(subtypes)


def _sign_extend(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


def _encode_symbols(symbol: Labels) -> Ints:
    order = np.argsort(SYMBOLS)
    code = order[np.searchsorted(SYMBOLS[order], symbol).clip(max=len(order) - 1)]
    if (unknown := (SYMBOLS[code] != symbol) | (symbol == " ")).any():
        raise ValueError(f"WFDB has no symbol {str(symbol[unknown][0])!r}")
    return np.asarray(code)


def _encode_annotations(step: Ints, code: Ints, subtype: Ints) -> tuple[Ints, Ints]:
    """Return the words, without notes, and the index at which each annotation's words end."""
    needs_skip = step > MAX_STEP
    skip_counts = np.where(needs_skip, -(-step // MAX_SKIP), 0)
    has_subtype = subtype != 0
    ends = np.cumsum(3 * skip_counts + 1 + has_subtype)
    words = np.zeros(ends[-1] if len(ends) else 0, "<u2")
    code_index = ends - 1 - has_subtype
    words[code_index] = code << 10 | np.where(needs_skip, 0, step)
    words[code_index[has_subtype] + 1] = SUBTYPE << 10 | subtype[has_subtype] & 0xFF
    for number in range(skip_counts.max(initial=0)):
        has_skip = skip_counts > number
        length = np.minimum(step[has_skip] - number * MAX_SKIP, MAX_SKIP)
        index = code_index[has_skip] - 3 * (number + 1)
        words[index], words[index + 1], words[index + 2] = SKIP << 10, length >> 16, length & 0xFFFF
    return words, ends


def _encode_note(note: str) -> Ints:
    text = note.encode("latin-1")
    if len(text) > MAX_NOTE_BYTES:
        raise ValueError(f"a note holds at most {MAX_NOTE_BYTES} characters")
    padded = np.frombuffer(text + b"\0" * (len(text) % 2), "<u2")
    return np.append(NOTE << 10 | len(text), padded)
