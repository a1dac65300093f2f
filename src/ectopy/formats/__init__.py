"""Readers that turn an ECG file, a data frame or an MNE Raw into a Recording."""

import re
from collections.abc import Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path

import numpy as np

from ectopy.core.errors import EctopyError, UnknownRateError
from ectopy.core.recording import Recording, validate_size
from ectopy.formats.assemble import assemble_recording, prefix_errors
from ectopy.formats.channels import NoEcgChannelError
from ectopy.formats.containers import (
    list_table_members,
    list_zip_members,
    locate_on_disk,
    strip_compression_suffix,
    unpack_files,
)
from ectopy.formats.discovery import discover_recordings, find_recordings
from ectopy.formats.identification import ARCHIVE, COMPRESSED, TEXT, identify_format
from ectopy.formats.input_file import InputFile
from ectopy.formats.recording_files import list_recording_files
from ectopy.formats.signal import RawSignal, ReadRequest

__all__ = ["discover_recordings", "find_recordings", "read"]


def read(
    path: str | PathLike[str] | object,
    *,
    fs: float | None = None,
    leads: Sequence[str] | None = None,
    unit: str | None = None,
) -> Recording:
    """Open an ECG. The format is identified from the content, and samples are decoded on demand.

    Parameters
    ----------
    path
        A file, a member of an archive (`export.zip/ecg.csv`), an MNE Raw, or a pandas or polars
        DataFrame. A WFDB record may be named by any of its files, or without a suffix.
    fs
        The sampling rate in Hz, if the input states none or a wrong one.
    leads
        The leads to read, in any letter case; or names for the columns of an input that has none.
    unit
        V, mV, uV or counts, if the input states none or a wrong one.

    Raises
    ------
    EctopyError
        If the input cannot be read. The message names the file, the problem and the fix.
    """
    request = ReadRequest(fs, [leads] if isinstance(leads, str) else leads, unit)
    # Absurd header values overflow; the checks on the results reject them.
    with np.errstate(all="ignore"):
        if isinstance(path, str | PathLike):
            with prefix_errors(path := Path(path)):
                signal, name = _read_path(path, request)
                return assemble_recording(signal, request, path, name)
        origin = type(path).__name__
        if hasattr(path, "get_data") and hasattr(path, "n_times"):
            convert = import_module(f"{__name__}.mne_raw").convert_raw
        elif origin in ("Series", "LazyFrame") or hasattr(path, "columns"):
            convert = import_module(f"{__name__}.tables.frames").convert_data_frame
        else:
            raise EctopyError(
                f"{origin} is not a path, a DataFrame or an MNE Raw. Samples need their rate: "
                "pass ectopy.Recording(samples, fs=...)."
            )
        try:
            return assemble_recording(convert(path, request), request, origin, "recording")
        except EctopyError as error:  # its fix must name arguments, not command-line options
            message = re.sub(r"--(fs|leads)", r"ectopy.read(data, \1=...)", str(error))
            raise type(error)(f"{origin}: {message}") from None


def _read_path(path: Path, request: ReadRequest) -> tuple[RawSignal, str]:
    """Return the signal that `path` names, and the recording's name."""
    file_format, file = identify_format(path)
    on_disk = locate_on_disk(file)
    if file_format == ARCHIVE and on_disk == file:
        return _read_path(_get_only_member(file), request)
    if file_format == TEXT and list_table_members(file):
        return _read_path(_get_only_member(file), request)
    with InputFile(on_disk).verify_unchanged():
        if file_format == COMPRESSED or on_disk != file:
            return _read_packed_file(file, request), strip_compression_suffix(file).stem
        return _read_file(file_format, file, request), file.stem


def _get_only_member(container: Path) -> Path:
    members = find_recordings([container])
    if members == [container]:
        list_zip_members(container)  # reports damage
        raise EctopyError("the archive holds no recording. Give an ECG file.")
    if len(members) > 1:
        raise EctopyError(
            f"it holds {len(members):,} recordings. Give the file to `ectopy analyze` for all of "
            f"them, or name one, such as {members[0]}"
        )
    return members[0]


def _read_packed_file(file: Path, request: ReadRequest) -> RawSignal:
    """Read from a temporary copy, which is deleted before this function returns."""
    from tempfile import TemporaryDirectory

    from ectopy.formats.sample_buffer import buffer_signal

    with TemporaryDirectory(prefix="ectopy-") as directory:
        file_format, copy = identify_format(
            unpack_files(list_recording_files(file), Path(directory))
        )
        if file_format in (ARCHIVE, COMPRESSED):
            raise EctopyError("this is an archive inside another. Unpack the outer one.")
        signal = _read_file(file_format, copy, request)
        if file_format == TEXT:  # parsed already
            return signal
        if fs := request.fs or signal.fs:
            validate_size(signal.sample_count, len(signal.channels), fs)
        return buffer_signal(signal)


def _read_file(file_format: str, file: Path, request: ReadRequest) -> RawSignal:
    # Imported on demand, since some readers have slow imports.
    reader = import_module(f"{__name__}.{file_format}")
    try:
        signal: RawSignal = reader.read_signal(file, request)
    except (NoEcgChannelError, UnknownRateError):
        if file_format == TEXT:
            from ectopy.formats.rr_intervals import reject_rr_interval_file

            reject_rr_interval_file(file)
        raise
    return signal
